//! The public API. It wraps the internal crates, so that none of their types is a promise.

mod buffer;
mod error;
mod gpu;
mod launch;

pub use buffer::{Buffer, Element};
pub use error::{Error, ErrorKind};
pub use gpu::{Gpu, Module, Timing};
pub use launch::{Argument, Kernel, Launch, Statistics};
