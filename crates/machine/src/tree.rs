//! `topology.root`: the component tree, with its name ranges expanded.

use std::collections::BTreeMap;
use std::ops::{Index, Range};

use serde::Serialize;

use crate::device::MAX_LDS_KB;
use crate::diagnostic::{KeyPath, Problem, excerpt, nearest, within};
use crate::file::{Node, Setting};
use crate::{limits, schema};

/// What a component is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Kind {
    Soc,
    Composite,
    GpuMemory,
    Iod,
    MemorySideCache,
    Xcd,
    L2Cache,
    CommandProcessor,
    ShaderEngine,
    ComputeUnit,
}

impl Kind {
    /// In the order of the declaration.
    const NAMES: [(Self, &'static str); 10] = [
        (Self::Soc, "soc"),
        (Self::Composite, "composite"),
        (Self::GpuMemory, "gpu_memory"),
        (Self::Iod, "iod"),
        (Self::MemorySideCache, "memory_side_cache"),
        (Self::Xcd, "xcd"),
        (Self::L2Cache, "l2_cache"),
        (Self::CommandProcessor, "command_processor"),
        (Self::ShaderEngine, "shader_engine"),
        (Self::ComputeUnit, "compute_unit"),
    ];

    /// The `type` that a file gives it.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        found.map(|&(kind, _)| kind).ok_or_else(|| {
            let nearest = nearest(text, Self::NAMES.map(|(_, name)| name)).unwrap_or_default();
            format!("unknown component type `{}`; the nearest known type is `{nearest}`", excerpt(text))
        })
    }
}

/// The resources of one CU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ComputeUnit {
    /// Resident waves, over all its SIMDs.
    pub num_wf_slots: u32,
    /// The scalar registers that one wave can name.
    pub sgprs_per_wf: u32,
    /// The depth of a SIMD's vector register file, all of which one wave may take.
    pub vgprs_per_wf: u32,
    pub lds_size_kb: u32,
}

/// A component's place in [`Tree::components`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ComponentId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    /// Such as `cu3`.
    pub name: String,
    /// The name as it was written, such as `cu[0:10]`. Siblings that share it are alike.
    pub written_name: String,
    pub kind: Kind,
    pub parent: Option<ComponentId>,
    /// In the file's order.
    pub children: Vec<ComponentId>,
    /// Present for a CU.
    pub compute_unit: Option<ComputeUnit>,
    /// Present for an I/O die.
    pub hbm_stacks: Option<u32>,
    children_by_name: BTreeMap<String, ComponentId>,
}

/// The components of one GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    components: Vec<Component>,
}

impl Index<ComponentId> for Tree {
    type Output = Component;

    fn index(&self, id: ComponentId) -> &Component {
        &self.components[id.0]
    }
}

impl Tree {
    pub const ROOT: ComponentId = ComponentId(0);

    pub(crate) fn expand(root: &Node, defaults: ComputeUnit, warnings: &mut Vec<Problem>) -> Result<Self, Problem> {
        let at = KeyPath::of("topology.root");
        let template = Checker { defaults, warnings, components: 0 }.check(root, at.clone(), 1, 1)?;
        if template.name.count() != 1 {
            return Err(at.key("name").problem("there is one root; for several GPUs, set `vm.gpu.num_gpus`"));
        }
        let mut tree = Self { components: Vec::new() };
        tree.stamp(&template, None)?;
        match tree.count(Kind::ComputeUnit) {
            0 => Err(at.problem("the tree has no component of type `compute_unit`")),
            _ => Ok(tree),
        }
    }

    fn stamp(&mut self, template: &Template, parent: Option<ComponentId>) -> Result<(), Problem> {
        for name in template.name.expand() {
            let id = ComponentId(self.components.len());
            if let Some(parent) = parent.map(|parent| &mut self.components[parent.0]) {
                parent.children.push(id);
                if parent.children_by_name.insert(name.clone(), id).is_some() {
                    return Err(template.at.key("name").problem(format!("`{}` already has a `{name}`", parent.name)));
                }
            }
            self.components.push(Component { name, parent, ..template.component.clone() });
            template.children.iter().try_for_each(|child| self.stamp(child, Some(id)))?;
        }
        Ok(())
    }

    /// Every component, each parent before its children.
    pub fn components(&self) -> &[Component] {
        &self.components
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = ComponentId> {
        (0..self.components.len()).map(ComponentId).filter(move |&id| self[id].kind == kind)
    }

    pub fn count(&self, kind: Kind) -> u32 {
        self.of_kind(kind).count() as u32
    }

    pub fn child(&self, parent: ComponentId, name: &str) -> Option<ComponentId> {
        self[parent].children_by_name.get(name).copied()
    }

    /// The nearest component of this kind around `id`.
    pub fn ancestor(&self, id: ComponentId, kind: Kind) -> Option<ComponentId> {
        std::iter::successors(self[id].parent, |&id| self[id].parent).find(|&id| self[id].kind == kind)
    }

    /// The name that links use, such as `xcd0.se1.cu2`. The root's is empty.
    pub fn path(&self, id: ComponentId) -> String {
        match self[id].parent {
            None => String::new(),
            Some(Self::ROOT) => self[id].name.clone(),
            Some(parent) => format!("{}.{}", self.path(parent), self[id].name),
        }
    }

    /// A GPU with no `xcd` is one die.
    pub fn xcd_count(&self) -> u32 {
        self.count(Kind::Xcd).max(1)
    }

    /// The CUs of each shader engine. Those that are in none count as one engine for their XCD.
    pub fn engines(&self) -> Vec<Vec<ComponentId>> {
        let mut engines = BTreeMap::<_, Vec<_>>::new();
        for cu in self.of_kind(Kind::ComputeUnit) {
            let engine = self.ancestor(cu, Kind::ShaderEngine).or_else(|| self.ancestor(cu, Kind::Xcd));
            engines.entry(engine).or_default().push(cu);
        }
        engines.into_values().collect()
    }

    pub(crate) fn widest_engine(&self) -> u32 {
        self.engines().iter().map(Vec::len).max().unwrap_or(0) as u32
    }

    /// The least of each resource over all CUs: what fits in this fits anywhere.
    pub(crate) fn smallest_compute_unit(&self) -> ComputeUnit {
        let least = |a: ComputeUnit, b: ComputeUnit| ComputeUnit {
            num_wf_slots: a.num_wf_slots.min(b.num_wf_slots),
            sgprs_per_wf: a.sgprs_per_wf.min(b.sgprs_per_wf),
            vgprs_per_wf: a.vgprs_per_wf.min(b.vgprs_per_wf),
            lds_size_kb: a.lds_size_kb.min(b.lds_size_kb),
        };
        self.components.iter().filter_map(|component| component.compute_unit).reduce(least).expect("a tree has a CU")
    }

    /// The first `count` CUs, taken from the dies and their engines in turn, as on a chip with some disabled.
    pub(crate) fn spread_compute_units(&self, count: u32) -> Vec<ComponentId> {
        let mut engines_seen = BTreeMap::new();
        let mut ranked = Vec::new();
        for engine in self.engines() {
            let seen = engines_seen.entry(self.ancestor(engine[0], Kind::Xcd)).or_insert(0);
            *seen += 1;
            ranked.extend(engine.into_iter().enumerate().map(|(position, cu)| (position, *seen, cu)));
        }
        ranked.sort_unstable();
        let mut chosen: Vec<_> = ranked.into_iter().take(count as usize).map(|(.., cu)| cu).collect();
        chosen.sort_unstable();
        chosen
    }
}

/// `prefix[start:end]suffix`, or a plain name.
struct Name<'a> {
    prefix: &'a str,
    range: Option<Range<u64>>,
    suffix: &'a str,
}

impl<'a> Name<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        if text.is_empty() || text.len() > limits::NAME_BYTES {
            return Err(format!("a name must have from 1 to {} bytes", limits::NAME_BYTES));
        }
        let malformed = || format!("`{text}` has a malformed range; write one `[start:end]`, as in `cu[0:10]`");
        let name = match text.split_once('[') {
            None => Self { prefix: text, range: None, suffix: "" },
            Some((prefix, rest)) => {
                let (inside, suffix) = rest.split_once(']').ok_or_else(malformed)?;
                let (start, end) = inside.split_once(':').ok_or_else(malformed)?;
                let bound = |digits: &str| digits.trim().parse::<u64>().map_err(|_| malformed());
                Self { prefix, range: Some(bound(start)?..bound(end)?), suffix }
            }
        };
        let has = |forbidden: fn(char) -> bool| name.prefix.contains(forbidden) || name.suffix.contains(forbidden);
        if has(|c| c == '[' || c == ']') {
            Err(malformed())
        } else if has(|c| c == '.' || c.is_control()) {
            Err(format!("`{text}` has a dot or a control character, which the path in a link could not name"))
        } else if name.count() == 0 {
            Err(format!("the range in `{text}` is empty; its end, which is excluded, must be above its start"))
        } else {
            Ok(name)
        }
    }

    fn count(&self) -> u64 {
        self.range.as_ref().map_or(1, |range| range.end.saturating_sub(range.start))
    }

    fn expand(&self) -> Vec<String> {
        match self.range.clone() {
            None => vec![self.prefix.into()],
            Some(range) => range.map(|number| format!("{}{number}{}", self.prefix, self.suffix)).collect(),
        }
    }
}

/// A node of the file, checked once however many components it stands for.
struct Template<'a> {
    at: KeyPath,
    name: Name<'a>,
    component: Component,
    children: Vec<Template<'a>>,
}

struct Checker<'a> {
    defaults: ComputeUnit,
    warnings: &'a mut Vec<Problem>,
    components: u64,
}

impl Checker<'_> {
    fn check<'n>(&mut self, node: &'n Node, at: KeyPath, parents: u64, depth: usize) -> Result<Template<'n>, Problem> {
        if depth > limits::TREE_DEPTH {
            return Err(
                at.problem(format!("the nesting is too deep; the tree's limit is {} levels", limits::TREE_DEPTH))
            );
        }
        let name = Name::parse(&node.name).map_err(|message| at.key("name").problem(message))?;
        let copies = u128::from(parents) * u128::from(name.count());
        if copies > u128::from(limits::COMPONENTS - self.components) {
            let (name, limit) = (&node.name, limits::COMPONENTS);
            let message =
                format!("`{name}` expands to {copies} components, which takes the tree over its limit of {limit}");
            return Err(at.key("name").problem(message));
        }
        self.components += copies as u64;

        let kind = node.kind.as_deref().map_or(Ok(Kind::Composite), Kind::parse);
        let kind = kind.map_err(|message| at.key("type").problem(message))?;
        let mut component = Component {
            name: String::new(),
            written_name: node.name.clone(),
            kind,
            parent: None,
            children: Vec::new(),
            compute_unit: (kind == Kind::ComputeUnit).then_some(self.defaults),
            hbm_stacks: (kind == Kind::Iod).then_some(4),
            children_by_name: BTreeMap::new(),
        };
        self.configure(&mut component, node.config.as_deref().unwrap_or_default(), &at)?;

        let mut children = Vec::new();
        for (index, child) in node.children.iter().flatten().enumerate() {
            children.push(self.check(child, at.key("children").index(index), copies as u64, depth + 1)?);
        }
        Ok(Template { at, name, component, children })
    }

    fn configure(&mut self, component: &mut Component, config: &[Setting], node: &KeyPath) -> Result<(), Problem> {
        let mut parameters = Vec::new();
        let mut unused: &[&str] = &[];
        if let Some(cu) = &mut component.compute_unit {
            parameters.extend([
                ("num_wf_slots", &mut cu.num_wf_slots, 1..=1024),
                ("sgprs_per_wf", &mut cu.sgprs_per_wf, 1..=1024),
                ("vgprs_per_wf", &mut cu.vgprs_per_wf, 1..=8192),
                ("lds_size_kb", &mut cu.lds_size_kb, 1..=u64::from(MAX_LDS_KB)),
            ]);
            unused = &["functional_quantum", "memory_wait_diagnostics", "xcnt_diagnostics", "gws_wait_limit"];
        }
        parameters.extend(component.hbm_stacks.as_mut().map(|stacks| ("num_hbm_stacks", stacks, 0..=64)));
        let known: Vec<_> = parameters.iter().map(|&(key, ..)| key).chain(unused.iter().copied()).collect();

        let mut seen = Vec::new();
        for (index, Setting { key, value }) in config.iter().enumerate() {
            let at = |part| node.key("config").index(index).key(part);
            if let Some((_, parameter, range)) = parameters.iter_mut().find(|(known, ..)| known == key) {
                if seen.contains(&key) {
                    return Err(at("key").problem(format!("`{key}` is set twice")));
                }
                seen.push(key);
                let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok());
                let number = number.ok_or_else(|| format!("{} is not a whole number", excerpt(&value.to_string())));
                let number = number.and_then(|number| within(number, range.clone()));
                **parameter = number.map_err(|message| at("value").problem(format!("for `{key}`, {message}")))? as u32;
            } else if !known.contains(&key.as_str()) && self.warnings.len() <= limits::WARNINGS {
                let mut message = schema::ignored_key(key, known.iter().copied());
                if known.is_empty() {
                    message += &format!("; a component of type `{}` has no parameters", component.kind.name());
                }
                self.warnings.push(at("key").problem(message));
            }
        }
        Ok(())
    }
}
