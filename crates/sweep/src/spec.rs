//! The sweep file.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::FORMAT_VERSION;

const MAX_BYTES: u64 = 1 << 20;
const MAX_POINTS: usize = 10_000;
const MAX_VARIABLES: usize = 64;
const KEYS: &str =
    "command, gpu, metrics, options, inputs, threads, roofline, format_version, [set], [args], [env] and [slurm]";
/// The results have columns of these names.
const RESERVED: [&str; 3] = ["gpu", "status", "folder"];

#[derive(Debug, PartialEq)]
pub struct Spec {
    /// The file's folder, where programs run and relative paths start.
    pub home: PathBuf,
    pub command: Vec<String>,
    /// The GPU first, and the others in the file's order.
    pub variables: Vec<Variable>,
    pub metrics: Vec<String>,
    /// More flags for `wavetank profile`.
    pub options: Vec<String>,
    /// Files that the program reads.
    pub inputs: Vec<String>,
    pub threads: NonZeroUsize,
    pub roofline: bool,
    pub slurm: SlurmOptions,
}

#[derive(Debug, PartialEq)]
pub struct Variable {
    pub kind: Kind,
    pub name: String,
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Gpu,
    Parameter,
    Argument,
    Environment,
}

#[derive(Debug, Default, PartialEq)]
pub struct SlurmOptions {
    pub partition: Option<String>,
    pub time: Option<String>,
    pub memory: Option<String>,
    /// How many points run at once.
    pub jobs: Option<NonZeroUsize>,
    /// The most tasks in one array.
    pub array_size: Option<NonZeroUsize>,
    /// More flags for `sbatch`.
    pub options: Vec<String>,
}

type Item<'a> = Spanned<DeValue<'a>>;

impl Spec {
    /// `check_metric` says what is wrong with a metric's name.
    pub fn read(path: &Path, check_metric: &dyn Fn(&str) -> Result<(), String>) -> Result<Spec> {
        let read = || {
            ensure!(path.metadata()?.is_file(), "it is not a regular file");
            ensure!(path.metadata()?.len() <= MAX_BYTES, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
            let mut text = String::new();
            encoding_rs_io::DecodeReaderBytesBuilder::new()
                .utf8_passthru(true)
                .strip_bom(true)
                .build(File::open(path)?)
                .read_to_string(&mut text)?;
            Ok((text, std::path::absolute(path)?.with_file_name("")))
        };
        let (text, home) = read().with_context(|| format!("cannot read {}", path.display()))?;
        Reader { path, text: &text }.spec(home, check_metric)
    }
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
}

impl<'a> Reader<'a> {
    fn error_at(&self, offset: usize, cause: impl Display) -> Error {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}, line {line}: {cause}", self.path.display())
    }

    fn error(&self, item: &Item, cause: impl Display) -> Error {
        self.error_at(item.span().start, cause)
    }

    fn spec(&self, home: PathBuf, check_metric: &dyn Fn(&str) -> Result<(), String>) -> Result<Spec> {
        let table =
            DeTable::parse(self.text).map_err(|it| self.error_at(it.span().unwrap_or_default().start, it.message()))?;
        let entries = self.entries(table.get_ref())?;
        if let Some((_, item)) = entries.iter().find(|(key, _)| key == "format_version") {
            let later = format!("this wavetank reads sweep files up to version {FORMAT_VERSION}; use a later release");
            ensure!(self.count(item)?.get() <= FORMAT_VERSION as usize, self.error(item, later));
        }
        let mut spec = Spec {
            home,
            command: Vec::new(),
            variables: vec![Variable { kind: Kind::Gpu, name: "gpu".into(), values: vec!["mi300x".into()] }],
            metrics: vec!["time".into()],
            options: Vec::new(),
            inputs: Vec::new(),
            threads: NonZeroUsize::MIN,
            roofline: false,
            slurm: SlurmOptions::default(),
        };
        for (key, item) in entries {
            match key.as_str() {
                "format_version" => {}
                "command" => spec.command = self.words(item)?,
                "gpu" => spec.variables[0].values = self.choices(item)?,
                "metrics" => {
                    spec.metrics = self.choices(item)?;
                    spec.metrics
                        .iter()
                        .try_for_each(|name| check_metric(name))
                        .map_err(|cause| self.error(item, cause))?;
                }
                "options" => spec.options = self.words(item)?,
                "inputs" => spec.inputs = self.list(item)?,
                "threads" => spec.threads = self.count(item)?,
                "roofline" => {
                    spec.roofline = item.get_ref().as_bool().ok_or_else(|| self.error(item, "write true or false"))?
                }
                "set" => self.variables(Kind::Parameter, "", item, &mut spec.variables)?,
                "args" => self.variables(Kind::Argument, "", item, &mut spec.variables)?,
                "env" => self.variables(Kind::Environment, "", item, &mut spec.variables)?,
                "slurm" => spec.slurm = self.slurm(item)?,
                _ => return Err(self.error(item, format!("`{key}` is no key of a sweep file; they are {KEYS}"))),
            }
        }
        check(&spec).with_context(|| self.path.display().to_string())?;
        Ok(spec)
    }

    /// With the keys in lower case.
    fn entries<'t>(&self, table: &'t DeTable<'a>) -> Result<Vec<(String, &'t Item<'a>)>> {
        let mut seen = HashSet::new();
        let entry = |(key, item): (&Spanned<toml::de::DeString>, &'t Item<'a>)| {
            let key = key.get_ref().to_lowercase();
            ensure!(seen.insert(key.clone()), self.error(item, format!("`{key}` is given twice")));
            Ok((key, item))
        };
        table.iter().map(entry).collect()
    }

    fn table<'t>(&self, item: &'t Item<'a>) -> Result<&'t DeTable<'a>> {
        item.get_ref().as_table().ok_or_else(|| {
            self.error(item, "this must be a table, with a line such as `name = [1, 2]` below its [heading]")
        })
    }

    /// A number keeps its spelling, but for `_`.
    fn scalar(&self, item: &Item) -> Result<String> {
        let text = match item.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(_) | DeValue::Float(_) => self.text[item.span()].replace('_', ""),
            DeValue::Boolean(_) | DeValue::Datetime(_) => self.text[item.span()].into(),
            DeValue::Array(_) | DeValue::Table(_) => return Err(self.error(item, "this must be a string or a number")),
        };
        ensure!(!text.contains('\0'), self.error(item, "a program cannot be given a NUL character"));
        Ok(text)
    }

    fn count(&self, item: &Item) -> Result<NonZeroUsize> {
        self.scalar(item)?.parse().map_err(|_| self.error(item, "this must be a whole number above 0"))
    }

    /// One value is a list of one.
    fn list(&self, item: &Item) -> Result<Vec<String>> {
        match item.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| self.scalar(item)).collect(),
            _ => Ok(vec![self.scalar(item)?]),
        }
    }

    fn choices(&self, item: &Item) -> Result<Vec<String>> {
        let (values, mut seen) = (self.list(item)?, HashSet::new());
        ensure!(!values.is_empty(), self.error(item, "the list is empty"));
        match values.iter().find(|value| !seen.insert(*value)) {
            Some(value) => Err(self.error(item, format!("`{value}` is in the list twice"))),
            None => Ok(values),
        }
    }

    /// One string is split as a shell would, but nothing in it is expanded.
    fn words(&self, item: &Item) -> Result<Vec<String>> {
        match item.get_ref() {
            DeValue::String(_) => {
                shlex::split(&self.scalar(item)?).ok_or_else(|| self.error(item, "a quote is not closed"))
            }
            _ => self.list(item),
        }
    }

    fn variables(&self, kind: Kind, prefix: &str, table: &Item<'a>, all: &mut Vec<Variable>) -> Result<()> {
        for (key, item) in self.table(table)? {
            let name = format!("{prefix}{}", key.get_ref());
            // TOML reads a parameter's dotted name as tables.
            if kind == Kind::Parameter && item.get_ref().is_table() {
                self.variables(kind, &format!("{name}."), item, all)?;
                continue;
            }
            let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
            ensure!(is_plain, self.error(item, "a variable's name has only letters, digits, `_`, `-` and `.`"));
            let is_taken = RESERVED.contains(&name.as_str()) || all.iter().any(|other| other.name == name);
            ensure!(
                !is_taken,
                self.error(item, format!("the results have a column `{name}` already; use another name"))
            );
            ensure!(all.len() < MAX_VARIABLES, self.error(item, format!("the limit is {MAX_VARIABLES} variables")));
            all.push(Variable { kind, name, values: self.choices(item)? });
        }
        Ok(())
    }

    fn slurm(&self, table: &Item<'a>) -> Result<SlurmOptions> {
        let mut slurm = SlurmOptions::default();
        for (key, item) in self.entries(self.table(table)?)? {
            match key.as_str() {
                "partition" => slurm.partition = Some(self.scalar(item)?),
                "time" => slurm.time = Some(self.scalar(item)?),
                "memory" | "mem" => slurm.memory = Some(self.scalar(item)?),
                "array_size" => slurm.array_size = Some(self.count(item)?),
                "jobs" => slurm.jobs = Some(self.count(item)?),
                "options" => slurm.options = self.words(item)?,
                _ => {
                    let keys = "partition, time, memory, jobs, array_size and options";
                    return Err(self.error(item, format!("`{key}` is no key of [slurm]; they are {keys}")));
                }
            }
        }
        Ok(slurm)
    }
}

fn check(Spec { command, variables, metrics, options, .. }: &Spec) -> Result<()> {
    // TOML takes such a key to be in the table above it.
    let is_misplaced = |it: &&Variable| {
        it.kind != Kind::Argument
            && ["command", "metrics", "options", "inputs", "threads", "roofline"].contains(&&*it.name)
    };
    if let Some(Variable { name, .. }) = variables.iter().find(is_misplaced) {
        bail!("`{name}` must come before the first [heading]");
    }
    ensure!(!command.is_empty(), "it names no program, as `command = [\"./gemm\", \"{{n}}\"]` would");
    for Variable { name, .. } in variables.iter().filter(|it| it.kind == Kind::Argument) {
        let place = format!("{{{name}}}");
        ensure!(
            command.iter().any(|word| word.contains(&place)),
            "[args] has `{name}`, but the command has no `{place}`; the sweep's own keys come before the first [heading]"
        );
    }
    ensure!(
        !options.iter().any(|it| it == "--set" || it.starts_with("--set=")),
        "`options` has --set; put that under [set]"
    );
    if let Some(Variable { name, .. }) = variables.iter().find(|it| metrics.contains(&it.name)) {
        bail!("`{name}` is both a variable and a metric; give the variable another name");
    }
    let points = variables.iter().fold(1usize, |points, variable| points.saturating_mul(variable.values.len()));
    ensure!(points <= MAX_POINTS, "it has more than {MAX_POINTS} points, which is the limit");
    Ok(())
}
