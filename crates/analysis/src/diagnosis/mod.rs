//! What limits a kernel, and what to try.

mod types;

pub use types::*;
