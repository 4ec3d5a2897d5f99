//! A profiler that turns measurements into plain data, which means the same in another process and in another run.

use std::sync::{Arc, Mutex, Once, Weak};

use serde::{Deserialize, Serialize};

use super::listing::{Listed, Listings};
use super::{Copied, Direction, Profiled, Profiler};
use crate::Device;
use crate::device::Shared;
use crate::threads::lock;

/// Hears from all the GPUs of a process.
pub trait Observer: Send + Sync {
    /// Whether to time a dispatch. Each GPU numbers its own from 0.
    fn wants(&self, gpu: u64, number: u64, kernel: &str) -> bool;

    fn note(&self, observation: Observation);
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Observation {
    /// The names of [`ObservedDispatch::counters`]. They come before a GPU's first dispatch.
    Counters(Vec<String>),
    /// Instructions that the next dispatch's tallies may refer to.
    Function {
        code: u64,
        name: String,
        instructions: Vec<Listed>,
    },
    Dispatch(Box<ObservedDispatch>),
    /// By a copy engine. `kind` is such as `host to device`.
    Copy {
        gpu: u64,
        kind: String,
        bytes: u64,
        start: u64,
        end: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ObservedDispatch {
    pub gpu: u64,
    pub number: u64,
    pub kernel: String,
    /// On the simulated clock, in nanoseconds.
    pub start: u64,
    pub end: u64,
    pub is_extrapolated: bool,
    pub work_items: u64,
    pub workgroup_size: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub arch_vgprs: u32,
    pub accum_vgprs: u32,
    pub sgprs: u32,
    pub counters: Vec<u64>,
    /// A digest of the kernel's name and instructions, wherever they are loaded.
    pub code: u64,
    /// For each instruction that ran: its offset, and its [`crate::Tally::figures`].
    pub tallies: Vec<(u64, Vec<u64>)>,
}

struct Reporter {
    gpu: u64,
    /// It owns us.
    shared: Weak<Shared>,
    observer: Arc<dyn Observer>,
    naming: Once,
    listings: Mutex<Listings>,
}

impl Device {
    /// Makes a timed device report to `observer`, as the GPU with this number.
    pub fn observe(&self, gpu: u64, observer: Arc<dyn Observer>) {
        let (shared, listings) = (Arc::downgrade(&self.shared), Mutex::default());
        self.set_profiler(Box::new(Reporter { gpu, shared, observer, naming: Once::new(), listings }));
    }
}

impl Profiler for Reporter {
    fn wants(&self, number: u64, kernel: &str) -> bool {
        self.observer.wants(self.gpu, number, kernel)
    }

    fn record_copy(&self, &Copied { start, end, bytes, direction }: &Copied) {
        let kind = match direction {
            Direction::HostToDevice => "host to device",
            Direction::DeviceToHost => "device to host",
            Direction::DeviceToDevice => "device to device",
            Direction::HostToHost => "host to host",
            Direction::ToPeer => "to another GPU",
            Direction::FromPeer => "from another GPU",
        };
        self.observer.note(Observation::Copy { gpu: self.gpu, kind: kind.into(), bytes, start, end });
    }

    fn record(&self, profiled: &Profiled) {
        let Some(shared) = self.shared.upgrade() else { return };
        let &Profiled { number, kernel, grid, start, end, is_extrapolated, measurement, .. } = profiled;
        let (names, counters) = measurement.counters().into_iter().unzip();
        self.naming.call_once(|| self.observer.note(Observation::Counters(names)));
        let (code, base) = lock(&self.listings).cover(&shared, profiled, &*self.observer);
        let tallies =
            measurement.instructions.iter().map(|ran| (ran.pc.wrapping_sub(base), ran.tally.figures().into()));

        let (dispatch, descriptor) = (grid.dispatch(), grid.descriptor());
        let vgprs = descriptor.vgprs(shared.isa);
        // Where the two kinds have a file each, a wave gets as many of both.
        let arch_vgprs = if shared.isa.has_unified_vgprs() { descriptor.accum_offset().min(vgprs) } else { vgprs };
        self.observer.note(Observation::Dispatch(Box::new(ObservedDispatch {
            gpu: self.gpu,
            number,
            kernel: kernel.to_owned(),
            start,
            end,
            is_extrapolated,
            work_items: dispatch.grid.into_iter().map(u64::from).fold(1, u64::saturating_mul),
            workgroup_size: grid.workgroup_size(),
            lds_bytes: dispatch.group_segment_size,
            scratch_bytes: dispatch.private_segment_size,
            arch_vgprs,
            accum_vgprs: if shared.isa.has_unified_vgprs() { vgprs - arch_vgprs } else { vgprs },
            sgprs: descriptor.sgprs(shared.isa),
            counters,
            code,
            tallies: tallies.collect(),
        })));
    }
}
