//! Tests that run kernels on the device.

mod code_reuse;
mod device_maths;
mod engines;
mod faults;
mod initial_state;
mod instructions;
mod progress;
mod random_programs;
mod rig;
mod stepping;
mod timed;
