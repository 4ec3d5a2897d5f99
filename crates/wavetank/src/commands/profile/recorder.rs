//! Makes one process's recording from what its GPUs report.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use wavetank_gpu::{Listed, Observation, ObservedDispatch};
use wavetank_recording::{Architecture, Dispatch, Transfer, Writer, Written};

use super::filter::{Filter, Launched};
use crate::commands::disasm::source;

/// Makes a recorder for each process.
pub struct Recorders {
    pub staging: PathBuf,
    pub architecture: Architecture,
    pub filter: Filter,
    pub made: AtomicU64,
}

impl Recorders {
    pub fn make(&self, command: Vec<String>) -> Recorder {
        let folder = self.staging.join(self.made.fetch_add(1, Ordering::Relaxed).to_string());
        Recorder {
            process: Process { command, launched: BTreeMap::new(), has_chosen: false, written: Ok(None) },
            writer: Writer::create(folder, self.architecture),
            filter: self.filter.clone(),
            counters: Vec::new(),
            started: 0,
            ids: HashMap::new(),
        }
    }
}

pub struct Recorder {
    process: Process,
    /// After an error, such as a full disk, the program goes on unprofiled.
    writer: io::Result<Writer>,
    filter: Filter,
    counters: Vec<String>,
    started: u64,
    /// The process's number for each timed dispatch under way, by its GPU and its number there.
    ids: HashMap<(u64, u64), u64>,
}

/// What is left of a process.
pub struct Process {
    pub command: Vec<String>,
    pub launched: BTreeMap<String, Launched>,
    /// Some dispatch passed the filter.
    pub has_chosen: bool,
    /// `None` if none of those ended.
    pub written: io::Result<Option<Written>>,
}

impl Recorder {
    /// Hears of every dispatch as it starts, and says whether to time it.
    pub fn wants(&mut self, gpu: u64, number: u64, kernel: &str) -> bool {
        let id = self.started;
        self.started += 1;
        let this = Launched { count: 1, first: id, last: id };
        self.process.launched.entry(kernel.to_owned()).and_modify(|all| all.merge(&this)).or_insert(this);
        let is_wanted = self.writer.is_ok() && self.filter.passes(id, kernel);
        self.ids.extend(is_wanted.then_some(((gpu, number), id)));
        self.process.has_chosen |= is_wanted;
        is_wanted
    }

    pub fn note(&mut self, observation: Observation) {
        let Ok(writer) = &mut self.writer else { return };
        let outcome = match observation {
            Observation::Counters(names) => return self.counters = names,
            Observation::Function { code, name, instructions } => {
                let listed = instructions.into_iter().map(|Listed { offset, text, source }| (offset, text, source));
                return writer.code.list(code, &name, listed);
            }
            Observation::Copy { gpu, kind, bytes, start, end } => {
                writer.copy(&Transfer { kind, gpu, bytes, start_ns: start as f64, end_ns: end as f64 })
            }
            Observation::Dispatch(observed) => {
                let Some(id) = self.ids.remove(&(observed.gpu, observed.number)) else { return };
                writer.code.add(observed.code, &observed.kernel, &observed.tallies);
                writer.dispatch(&observed.kernel, &describe(id, &observed), &self.counters, &observed.counters)
            }
        };
        if let Err(error) = outcome {
            self.writer = Err(error);
        }
    }

    pub fn finish(self) -> Process {
        let written = self.writer.and_then(|writer| writer.finish(source::read));
        Process { written: written.map(|written| Some(written).filter(|it| it.dispatches > 0)), ..self.process }
    }
}

fn describe(id: u64, observed: &ObservedDispatch) -> Dispatch {
    Dispatch {
        id,
        kernel: 0,
        gpu: observed.gpu,
        start_ns: observed.start as f64,
        end_ns: observed.end as f64,
        grid_size: Some(observed.work_items),
        workgroup_size: Some(observed.workgroup_size.into()),
        lds_bytes: Some(observed.lds_bytes.into()),
        scratch_bytes: Some(observed.scratch_bytes.into()),
        arch_vgprs: Some(observed.arch_vgprs.into()),
        accum_vgprs: Some(observed.accum_vgprs.into()),
        sgprs: Some(observed.sgprs.into()),
        is_extrapolated: observed.is_extrapolated,
    }
}
