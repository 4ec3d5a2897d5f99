//! Everything beyond the CUs: each die's L2, the fabric, the memory-side cache, HBM and the links to other devices.

mod channels;
mod fabric;
mod l2;
mod physical;

pub use l2::Memory;
pub use physical::{Physical, Place};
