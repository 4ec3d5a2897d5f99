//! What instructions do: wave state, micro-ops, handlers and the address map.
//!
//! An instruction's meaning is one expression in `meaning`. `lower` wraps it in the micro-ops that fetch its
//! operands and apply its modifiers, `block` strings those together, and a [`Runner`] executes them.

mod block;
mod code_cache;
mod fault;
mod fuse;
mod grid;
mod host;
mod inspect;
mod lanewise;
mod lower;
mod matrix;
mod meaning;
mod memory;
mod micro_op;
mod mode;
mod native;
mod number;
mod recent;
mod runner;
mod value;
mod wave;
mod wave_sync;

pub use code_cache::{CodeCache, Settings, Watch};
pub use fault::{Cause, Fault};
pub use grid::{BadDispatch, Dispatch, Grid, Workgroup};
pub use host::Host;
pub use inspect::Understudy;
pub use matrix::{Element as MatrixElement, Shape as MatrixShape};
pub use memory::{
    Access, AddressMap, BadAccess, Footprint, Home, Mapping, PRIVATE_APERTURE, Piece, Reason, Region, SHARED_APERTURE,
    Space, Touch, Word,
};
pub use micro_op::Platform;
pub use native::Engine;
pub use runner::{Progress, Runner, Slice};
pub use wave::{LANES, Status, Wave, lanes_of};
pub use wave_sync::WaveSync;
