//! Whoever records what the timing model measures.

use wavetank_exec::Grid;
use wavetank_timing::Measurement;

use crate::Device;

/// With a profiler, a device runs one dispatch at a time, as hardware does under AMD's.
pub trait Profiler: Send + Sync {
    /// Whether to time a dispatch. The others run on the fast engine, and take no simulated time.
    fn wants(&self, number: u64, kernel: &str) -> bool;

    /// Hears of each timed dispatch before its submitter does.
    fn record(&self, dispatch: &Profiled);

    /// Hears of each transfer by one of the device's copy engines, before its submitter does.
    fn record_copy(&self, _copy: &Copied) {}
}

/// Times are on the simulated clock, in nanoseconds. A fill counts as a copy from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Copied {
    pub start: u64,
    pub end: u64,
    pub bytes: u64,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    HostToHost,
    ToPeer,
    FromPeer,
}

pub struct Profiled<'a> {
    /// The device's dispatches are numbered from 0, in the order that they start.
    pub number: u64,
    pub kernel: &'a str,
    pub grid: &'a Grid,
    /// On the simulated clock, in nanoseconds.
    pub start: u64,
    pub end: u64,
    /// A sample of its workgroups, or an earlier dispatch like it, stands for it.
    pub is_extrapolated: bool,
    pub measurement: &'a Measurement,
}

impl Device {
    /// It has no effect unless the device is timed. The first one set stays.
    pub fn set_profiler(&self, profiler: Box<dyn Profiler>) {
        self.shared.profiler.get_or_init(|| profiler);
    }
}
