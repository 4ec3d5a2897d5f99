//! Launches with no runtime: this module is the loader and the queue, and fills in what HIP would.

mod error;
mod kernarg;
mod launch;
mod memory;
mod module;
mod packet;
mod program;
mod signature;

pub use error::Error;
pub use kernarg::Argument;
pub use launch::{DEFAULT_STACK_SIZE, Kernel, Launch};
pub use memory::{allocate, upload};
pub use program::{Program, misfit};
pub use signature::{Number, Parameter, ParameterKind};

use std::sync::Arc;

use wavetank_machine::Machine;

use crate::{AddressMap, Device, Options};

/// A device with an address space of its own.
pub fn device(machine: Machine, options: Options) -> Result<Arc<Device>, crate::StartError> {
    Device::new(machine, Arc::new(AddressMap::new()), options).map(Arc::new)
}
