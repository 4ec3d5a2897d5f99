//! Static throughput analysis, on LLVM's scheduling model.

mod demands;
mod pipeline;

pub use pipeline::{Cause, Issue, Pipeline};
