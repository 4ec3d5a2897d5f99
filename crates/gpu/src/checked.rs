//! Runs dispatches under the checker, and puts names and source lines to what it finds.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wavetank_check::{Checker, Found, Inspection, Kernel, Kind, Kinds, Place};

use crate::device::Shared;
use crate::job::Job;
use crate::symbols::{Places, printable};
use crate::{Device, UNNAMED};

/// How the names of the runtime's own kernels begin.
pub const RUNTIME_KERNELS: &str = "__amd_rocclr_";

/// The first of the findings of one kind at one place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub kernel: String,
    /// Continues a sentence whose subject is the kernel.
    pub message: String,
    /// How many times a wave did it.
    pub count: u64,
    pub at: Location,
    pub other: Option<Other>,
    pub address: Option<u64>,
    pub allocation: Option<Allocated>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    /// Into the function, or else the address.
    pub offset: u64,
    pub instruction: String,
    pub workgroup: [u32; 3],
    pub wave: u32,
    pub lane: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Other {
    /// Such as "the other access".
    pub role: String,
    #[serde(flatten)]
    pub at: Location,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Allocated {
    pub address: u64,
    pub bytes: u64,
}

/// Chooses the kernels to check, and hears of each finding before its dispatch ends.
pub trait Auditor: Send + Sync {
    fn wants(&self, kernel: &str) -> bool;
    /// A finding comes again when it has a further count.
    fn hear(&self, finding: Finding);
}

impl Device {
    /// Only a device with a checker has anything to tell. The first auditor set stays.
    pub fn set_auditor(&self, auditor: Arc<dyn Auditor>) {
        self.shared.auditor.get_or_init(|| auditor);
    }

    /// A copy engine is about to write this.
    pub(crate) fn will_write(&self, start: u64, len: u64) {
        self.shared.checker.iter().for_each(|checker| checker.session().will_write(start..start.saturating_add(len)));
    }
}

/// The checking of one dispatch.
pub(crate) struct Audit {
    pub inspection: Inspection,
    kernel: Arc<str>,
    described: HashMap<usize, Finding>,
}

impl Audit {
    /// `None` if the dispatch is to run unchecked.
    pub fn begin(shared: &Shared, checker: &Checker, job: &Job) -> Option<Audit> {
        let (name, dispatch) = (shared.name_of(job), job.grid.dispatch());
        let is_wanted = shared.auditor.get().is_some_and(|auditor| auditor.wants(&name));
        // The runtime's fills and copies are watched all the same, to know just what they write.
        (is_wanted || name.starts_with(RUNTIME_KERNELS) || name.starts_with(UNNAMED)).then_some(())?;
        let kinds = if is_wanted { checker.options.kinds } else { Kinds::default() };
        let kernel = Kernel { isa: shared.isa, name: name.clone(), lds_bytes: dispatch.group_segment_size };
        let read_only = || {
            let Some((symbols, base)) = shared.symbols.at(dispatch.kernel_object, &shared.memory) else {
                return Vec::new();
            };
            symbols.read_only().iter().map(|it| base.saturating_add(it.start)..base.saturating_add(it.end)).collect()
        };
        Some(Audit {
            inspection: Inspection::new(checker, kernel, kinds, read_only),
            kernel: name,
            described: HashMap::new(),
        })
    }

    /// This reads memory, so no slice may be under way.
    pub fn report(&mut self, shared: &Shared) {
        let mut places = shared.places();
        for (number, found, count) in self.inspection.take_news() {
            let finding = self.described.entry(number).or_insert_with(|| describe(found, &self.kernel, &mut places));
            shared.auditor.get().into_iter().for_each(|auditor| auditor.hear(Finding { count, ..finding.clone() }));
        }
    }
}

fn describe(found: &Found, kernel: &str, places: &mut Places) -> Finding {
    let mut locate = |Place { pc, calls, instruction, workgroup, wave, lane, .. }| {
        let (function, own_line) = places.find(pc);
        // Without optimisation, even `__syncthreads` is a call.
        let mut lines = own_line.clone().into_iter().chain(calls.into_iter().filter_map(|call| places.find(call?).1));
        let line = lines.find(|line| !line.is_in_toolchain()).or(own_line);
        let (function, offset) = function.map_or((None, pc), |(name, offset)| (Some(printable(&name)), offset));
        let (file, line) = line.map(|line| (line.file, line.line)).unzip();
        Location { file, line, function, offset, instruction: places.text(&instruction), workgroup, wave, lane }
    };
    Finding {
        kind: found.kind,
        kernel: kernel.into(),
        message: found.message.clone(),
        count: 0,
        at: locate(found.place),
        other: found.other.map(|(role, place)| Other { role: role.into(), at: locate(place) }),
        address: found.address,
        allocation: found.allocation.map(|region| Allocated { address: region.start, bytes: region.len }),
    }
}
