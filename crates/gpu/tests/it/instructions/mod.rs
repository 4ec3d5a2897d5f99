//! Every compute instruction has a test that asserts its result.

mod matrix;
mod narrow_floats;
