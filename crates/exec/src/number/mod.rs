//! The GPU's arithmetic, where it differs from Rust's. Functions here avoid branches and library calls, so that
//! lane loops over them vectorise and give the same bits on every host.

pub(crate) mod division;
mod float;
pub(crate) mod half;
pub(crate) mod integer;
pub(crate) mod minifloat;
pub(crate) mod transcendental;

pub(crate) use float::Float;
