//! Chooses a file's code for this GPU, and finds a kernel in it by name.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use wavetank_machine::{Machine, fitting_preset};
use wavetank_object::{CodeObject, Contents, name_rank};

use super::module::Module;
use super::{Error, Kernel, Launch};
use crate::Device;

/// How many kernels an error message lists.
const MAX_LISTED: usize = 12;

/// The kernels of one file that run on one device.
pub struct Program {
    device: Arc<Device>,
    /// Code for the very processor comes before generic code.
    units: Vec<Unit>,
}

/// A code object, which is loaded when one of its kernels is first asked for.
struct Unit {
    code: CodeObject<'static>,
    constructors: Vec<wavetank_object::Kernel>,
    kernels: Vec<wavetank_object::Kernel>,
    loaded: Mutex<Option<Arc<Module>>>,
}

struct Candidate<'a> {
    unit: &'a Unit,
    kernel: &'a wavetank_object::Kernel,
    demangled: String,
}

impl Program {
    /// `file` is a code object, an offload bundle, or a HIP executable or library.
    pub fn new(device: &Arc<Device>, file: &[u8]) -> Result<Self, Error> {
        let machine = device.machine();
        let (mut fitting, others): (Vec<_>, Vec<_>) =
            Contents::of(file)?.code_objects.into_iter().partition(|code| code.target().runs_on(&machine.target_id()));
        if fitting.is_empty() {
            return Err(Error::Code(wrong_target(&others, machine)));
        }
        fitting.sort_by_key(|code| code.target().processor.is_generic());
        Ok(Self { device: Arc::clone(device), units: fitting.into_iter().map(Unit::new).collect::<Result<_, _>>()? })
    }

    /// Each kernel's demangled name.
    pub fn kernel_names(&self) -> Vec<String> {
        self.candidates().into_iter().map(|candidate| candidate.demangled).collect()
    }

    /// Loads the kernel that `name` picks out; with no name, the only one.
    ///
    /// The name is mangled or demangled, and may leave out parameters, template arguments and namespaces.
    pub fn kernel(&self, name: Option<&str>) -> Result<Kernel, Error> {
        let candidates = self.candidates();
        if candidates.is_empty() {
            return Err(Error::Code("it has no kernels".into()));
        }
        let matches = name.map_or_else(|| candidates.iter().collect(), |name| best_matches(&candidates, name));
        let problem = match (name, &matches[..]) {
            (_, [only]) => return self.load(only),
            (None, _) => format!("it has several kernels:{}", list(matches)),
            (Some(name), []) => {
                let mut nearest: Vec<_> = candidates.iter().collect();
                nearest.sort_by_cached_key(|other| !other.demangled.to_lowercase().contains(&name.to_lowercase()));
                format!("there is no kernel `{name}`; there are:{}", list(nearest))
            }
            (Some(name), _) => format!("`{name}` could be any of these kernels:{}", list(matches)),
        };
        Err(Error::Launch(problem))
    }

    /// One for each symbol: source files repeat the templates that they share, and targets repeat everything.
    fn candidates(&self) -> Vec<Candidate<'_>> {
        let mut by_symbol = BTreeMap::new();
        for unit in &self.units {
            for kernel in &unit.kernels {
                if let Entry::Vacant(entry) = by_symbol.entry(&kernel.name) {
                    entry.insert(Candidate { unit, kernel, demangled: kernel.demangled_name() });
                }
            }
        }
        by_symbol.into_values().collect()
    }

    fn load(&self, Candidate { unit, kernel, demangled }: &Candidate) -> Result<Kernel, Error> {
        let is_file_local = kernel.name.starts_with("_ZL") || kernel.name.contains("_GLOBAL__N");
        let defines_it = |other: &&Unit| {
            other.code.target() == unit.code.target() && other.kernels.iter().any(|twin| twin.name == kernel.name)
        };
        if is_file_local && self.units.iter().filter(defines_it).count() > 1 {
            return Err(Error::Launch(format!("several source files each have their own `{demangled}`; rename one")));
        }
        Ok(Kernel::new(unit.module(&self.device)?, kernel))
    }
}

impl Unit {
    fn new(code: CodeObject) -> Result<Self, Error> {
        let (mut constructors, mut kernels) = (Vec::new(), Vec::new());
        for kernel in code.kernels()? {
            match kernel.metadata.as_ref().and_then(|metadata| metadata.kind.as_deref()) {
                Some("init") => constructors.push(kernel),
                Some("fini") => {}
                _ => kernels.push(kernel),
            }
        }
        Ok(Self { code: code.into_owned(), constructors, kernels, loaded: Mutex::new(None) })
    }

    fn module(&self, device: &Arc<Device>) -> Result<Arc<Module>, Error> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = &*loaded {
            return Ok(Arc::clone(module));
        }
        let module = Arc::new(Module::load(device, &self.code)?);
        for constructor in &self.constructors {
            Kernel::new(Arc::clone(&module), constructor).launch(&Launch::default())?;
        }
        Ok(Arc::clone(loaded.insert(module)))
    }
}

/// The kernels that match `name` in the fullest spelling that any does.
fn best_matches<'a>(candidates: &'a [Candidate<'a>], name: &str) -> Vec<&'a Candidate<'a>> {
    let rank = |candidate: &Candidate| name_rank(&candidate.kernel.name, &candidate.demangled, name);
    let best = candidates.iter().filter_map(rank).min();
    candidates.iter().filter(|candidate| best.is_some() && rank(candidate) == best).collect()
}

fn list(candidates: Vec<&Candidate>) -> String {
    let mut lines: String =
        candidates.iter().take(MAX_LISTED).map(|kernel| format!("\n  {}", kernel.demangled)).collect();
    if candidates.len() > MAX_LISTED {
        lines += &format!("\n  and {} more", candidates.len() - MAX_LISTED);
    }
    lines
}

/// Why a file's code cannot run on a machine, if that is so, and what to do about it.
pub fn misfit(file: &[u8], machine: &Machine) -> Option<String> {
    let Contents { code_objects, skipped } = Contents::of(file).ok()?;
    let fits = code_objects.iter().any(|code| code.target().runs_on(&machine.target_id()));
    // A runtime may be able to compile what we skipped.
    (!fits && skipped.is_empty()).then(|| wrong_target(&code_objects, machine))
}

fn wrong_target(code_objects: &[CodeObject], machine: &Machine) -> String {
    let (gpu, gpu_target) = (machine.origin(), machine.target_id());
    let mut targets: Vec<_> = code_objects.iter().map(|code| code.target().to_string()).collect();
    targets.sort();
    targets.dedup();
    let remedy = match code_objects.iter().find_map(|code| fitting_preset(&code.target())) {
        Some(preset) => format!("use `--gpu {preset}`"),
        None => format!("no preset runs it, so compile it for {}", gpu_target.processor.name),
    };
    format!("its code is for {}, but the GPU ({gpu}) is {gpu_target}; {remedy}", targets.join(", "))
}
