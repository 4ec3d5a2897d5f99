//! Turns micro-ops into x86-64 code that uses AVX2. It only makes bytes: `exec` maps them and runs them.
//!
//! `gather` puts a program's vector instructions into segments. A segment is one loop over groups of eight lanes,
//! whose values stay in the host's registers. It is compiled for the masks and address patterns that it has met so far.
//! In any other case it calls back, and the handlers do its work while the `Profile` learns.

mod control;
mod frame;
mod gather;
mod graph;
mod liveness;
mod plan;
mod profile;
mod program;
mod scalar;
mod segment;
mod set;
mod vector;
mod x86;

pub use control::Code;
pub use frame::{Exit, Frame, Member, Window, layout};
pub use plan::{Plan, Task};
pub use profile::{Profile, Registers};
pub use program::*;
pub use set::Set;
