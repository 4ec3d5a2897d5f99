//! Static throughput analysis, on LLVM's scheduling model.

mod demands;
pub mod loops;
mod pipeline;
mod source;
mod views;

use pipeline::{Cause, Issue, Pipeline};
pub use source::{BadLines, MAX_SOURCE_BYTES, Program, Region, SourceError, declared_target};
pub use views::{Report, Target, TimelineLimits, TooLarge, Views};
