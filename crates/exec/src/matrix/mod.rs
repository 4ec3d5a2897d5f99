//! Matrix instructions. docs/matrix.md gives the layouts and the rounding, and their sources.
//!
//! `unpack` widens A and B to f32 in the workspace, in order of k, whatever their format and layout. One handler
//! of `sums`, `exact` or `aligned` then adds their product to the destination, a `tile` at a time. So each format
//! and each way of rounding is compiled once, and the destination may overlap any source.
//! Those handlers first offer the usual shapes to `host::products`, which gives the same bits sooner.

pub(crate) mod aligned;
pub(crate) mod double;
pub(crate) mod exact;
mod shape;
pub(crate) mod sums;
pub(crate) mod tile;
pub(crate) mod unpack;
mod workspace;

pub use shape::{Element, Shape};
pub(crate) use workspace::Side;
