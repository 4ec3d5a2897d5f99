//! Every compute instruction has a test that asserts its result.

mod alu;
mod control;
mod cross_lane;
mod matrix;
mod memory;
mod narrow_floats;
