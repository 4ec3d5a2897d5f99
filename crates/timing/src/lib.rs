//! When things happen: the dispatcher, the CU's pipelines, the caches and HBM.
//!
//! A memory instruction is run when it would issue. Whatever an instruction waits for is worked out at once, by booking
//! time on each [`pipe::Pipe`] on its way, so an idle cycle costs nothing. `docs/performance-model.md` describes the
//! hardware that this stands for.

mod cache;
mod clock;
mod cost;
mod counters;
mod cu;
mod dispatcher;
mod gpu;
mod hardware;
mod instruction_counts;
mod job;
mod measurement;
mod memory;
mod pipe;
mod prefetch;
mod sample;
mod site;

pub use clock::REAL_TIME_MEGAHERTZ;
pub use gpu::{Event, Gpu, JobId};
pub use hardware::Unmodelled;
pub use measurement::{InstructionProfile, Measurement};
pub use sample::Sample;
pub use wavetank_tally::{Stall, Tally};
