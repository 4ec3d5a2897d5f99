//! The device: workers, dispatches, queues, packets and signals.

mod allocation;
mod board;
mod checked;
mod device;
pub mod direct;
mod failure;
mod job;
mod platform;
pub mod queue;
mod stepping;
mod symbols;
mod task;
mod threads;
mod timed;
mod watch;
mod worker;

pub use allocation::Allocation;
pub use checked::{Allocated, Auditor, Finding, Location, Other, RUNTIME_KERNELS};
pub use device::{Device, Options, StartError};
pub use failure::{Failure, FailureKind};
pub use job::{Running, Statistics};
pub use symbols::{CodeFinder, short_name};
pub use threads::spawn_quiet;
pub use timed::{
    Copied, Direction, Listed, Observation, ObservedDispatch, Observer, Profiled, Profiler, SimulatedClock, Timing,
};
pub use watch::{Finished, OnModel, Recorder, Trace, UNNAMED, Underway, WaveChoice};
pub use wavetank_check::{Checker, Kind, Kinds, Options as CheckOptions, Writers};
pub use wavetank_exec::{
    AddressMap, BadAccess, Dispatch, Engine, Home, Host, PRIVATE_APERTURE, Reason, Region, SHARED_APERTURE, Word,
};
pub use wavetank_timing::{InstructionProfile, Measurement, REAL_TIME_MEGAHERTZ, Stall, Tally, Unmodelled};
