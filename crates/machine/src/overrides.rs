//! `--set KEY=VALUE`: one parameter of a machine, changed in its file before that is checked again.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::diagnostic::{excerpt, nearest, within};
use crate::file::{MachineFile, Node, Setting};
use crate::source::in_plain_words;
use crate::tree::Kind;
use crate::{Machine, links};

const DEVICE: &str = "vm.gpu.device";

/// A new value for a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    key: String,
    value: String,
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').map(|(key, value)| (key.trim(), value.trim())).unwrap_or_default();
        match key.is_empty() || value.is_empty() || text.contains(char::is_control) {
            true => Err("write KEY=VALUE, as in `l2_size_kb=8192`"),
            false => Ok(Self { key: key.to_ascii_lowercase(), value: value.into() }),
        }
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", excerpt(&self.key), excerpt(&self.value))
    }
}

/// Something that an [`Override`] can change.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its full dotted name. Any tail of that names it too.
    pub key: String,
    /// For components or links that differ, that of the first.
    pub value: Value,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    /// The key is its path in the file.
    Key,
    /// The count of enabled CUs, which the file gives in SIMDs.
    ComputeUnits,
    /// In the `config` of every component of a kind.
    Config(Kind),
    /// The latency of the rules with these indices.
    Links(Vec<usize>),
}

impl Machine {
    /// Everything that an [`Override`] can change, with its value.
    pub fn parameters(&self) -> Vec<Parameter> {
        let (file, tree) = (self.file(), self.tree());
        let mut all = Vec::new();
        let mut add = |prefix: &str, values: Value, place: Place| {
            for (name, value) in values.as_object().into_iter().flatten() {
                all.push(Parameter { key: format!("{prefix}{name}"), value: value.clone(), place: place.clone() });
            }
        };
        let mode = if self.is_clocked() { "clocked" } else { "functional" };
        let (threads, ticks) = (file.num_threads.unwrap_or(0), file.max_ticks.unwrap_or(0));
        add("", json!({ "exec_mode": mode, "max_ticks": ticks, "num_threads": threads }), Place::Key);
        add("vm.gpu.", json!({ "num_gpus": self.num_gpus() }), Place::Key);
        add("", json!({ "compute_units": self.compute_units() }), Place::ComputeUnits);
        add(&format!("{DEVICE}."), json!(self.device()), Place::Key);
        add("compute_unit.", json!(self.compute_unit()), Place::Config(Kind::ComputeUnit));
        if let Some(iod) = tree.of_kind(Kind::Iod).next() {
            add("iod.", json!({ "num_hbm_stacks": tree[iod].hbm_stacks }), Place::Config(Kind::Iod));
        }
        let mut rules = std::collections::BTreeMap::<_, (u64, Vec<usize>)>::new();
        for (index, rule) in file.topology.links.iter().flatten().enumerate() {
            if let Some(kinds) = links::kinds_joined(rule, tree) {
                rules.entry(kinds.map(Kind::name)).or_insert((rule.latency.unwrap_or(1), Vec::new())).1.push(index);
            }
        }
        for ([source, destination], (latency, indices)) in rules {
            add(&format!("links.{source}.{destination}."), json!({ "latency": latency }), Place::Links(indices));
        }
        add("timing.", json!(self.timing()), Place::Key);
        all
    }
}

impl Override {
    /// `parameters` are `machine`'s, and so is `file`, perhaps with other overrides applied.
    pub(crate) fn apply(
        &self,
        file: &MachineFile,
        machine: &Machine,
        parameters: &[Parameter],
    ) -> Result<MachineFile, String> {
        let Parameter { key, value: old, place } = self.find(parameters)?;
        let parsed = serde_json::from_str(&self.value.to_ascii_lowercase()).ok().filter(|_| !old.is_string());
        let value = parsed.filter(|value: &Value| !value.is_null()).unwrap_or_else(|| self.value.as_str().into());
        let whole = || value.as_u64().ok_or_else(|| format!("{} is not a whole number", excerpt(&value.to_string())));
        let simds = file.vm.gpu.as_ref().and_then(|gpu| gpu.device.as_ref()?.simd_per_cu);
        let simds = u64::from(simds.unwrap_or(machine.device().simd_per_cu)).max(1);

        let mut file = file.clone();
        let name = key.rsplit('.').next().unwrap_or(key);
        match place {
            Place::Key => put(&mut file, key, value.clone())?,
            Place::ComputeUnits => {
                let built = machine.tree().count(Kind::ComputeUnit).into();
                let count = within(whole()?, 1..=built)
                    .map_err(|message| message + "; for more, widen the tree that `wavetank gpu export` prints")?;
                put(&mut file, &format!("{DEVICE}.simd_count"), (count * simds).into())?;
            }
            Place::Config(kind) => configure(&mut file.topology.root, *kind, name, whole()?),
            Place::Links(indices) => {
                let (rules, latency) = (file.topology.links.get_or_insert_default(), whole()?);
                indices.iter().for_each(|&index| rules[index].latency = Some(latency));
            }
        }
        // A file says these twice, once to the runtime and once in the tree.
        let root = &mut file.topology.root;
        match name {
            "lds_size_kb" => {
                configure(root, Kind::ComputeUnit, name, whole()?);
                put(&mut file, &format!("{DEVICE}.{name}"), value)?;
            }
            "max_waves_per_simd" => configure(root, Kind::ComputeUnit, "num_wf_slots", whole()? * simds),
            "num_wf_slots" => {
                put(&mut file, &format!("{DEVICE}.max_waves_per_simd"), (whole()? / simds).clamp(1, 64).into())?
            }
            _ => {}
        }
        Ok(file)
    }

    pub(crate) fn is_named_in(&self, message: &str) -> bool {
        tails(&self.key).last().is_some_and(|name| message.contains(name))
    }

    fn find<'a>(&self, parameters: &'a [Parameter]) -> Result<&'a Parameter, String> {
        let is_named = |parameter: &&Parameter| tails(&parameter.key).any(|tail| tail == self.key);
        match *parameters.iter().filter(is_named).collect::<Vec<_>>() {
            [] => {
                let nearest = nearest(&self.key, parameters.iter().flat_map(|parameter| tails(&parameter.key)));
                Err(format!("no parameter has this name; the nearest is `{}`", nearest.unwrap_or_default()))
            }
            [only] => Ok(only),
            [first, ..] if self.key == "lds_size_kb" => Ok(first),
            ref several => {
                let keys = Vec::from_iter(several.iter().map(|parameter| parameter.key.as_str()));
                Err(format!("several parameters have this name; choose from {}", keys.join(", ")))
            }
        }
    }
}

/// `a.b.c`, `b.c` and `c`.
fn tails(key: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(key), |key| Some(key.split_once('.')?.1))
}

fn put(file: &mut MachineFile, path: &str, value: Value) -> Result<(), String> {
    let mut document = json!(file);
    *path.split('.').fold(&mut document, |object, key| &mut object[key]) = value;
    *file = serde_json::from_value(document).map_err(|error| in_plain_words(excerpt(&error.to_string())))?;
    Ok(())
}

fn configure(node: &mut Node, kind: Kind, key: &str, value: u64) {
    if node.kind.as_deref().map(Kind::parse) == Some(Ok(kind)) {
        let config = node.config.get_or_insert_default();
        let setting = Setting { key: key.into(), value: value.to_string().into() };
        match config.iter_mut().find(|old| old.key == key) {
            Some(old) => *old = setting,
            None => config.push(setting),
        }
    }
    node.children.iter_mut().flatten().for_each(|child| configure(child, kind, key, value));
}
