//! Every compute instruction has a test that asserts its result.

mod narrow_floats;
