//! Tests that run kernels on the device.

mod code_reuse;
mod faults;
mod initial_state;
mod instructions;
mod progress;
mod rig;
mod stepping;
