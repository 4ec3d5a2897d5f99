//! A code object in GPU memory.

use std::sync::Arc;

use wavetank_object::CodeObject;

use super::{Error, allocate};
use crate::{Allocation, Device};

/// Loaders give out whole pages, and compilers count on that when they widen a load.
const PAGE: u64 = 4096;

pub(super) struct Module {
    pub device: Arc<Device>,
    memory: Allocation,
}

impl Module {
    pub fn load(device: &Arc<Device>, code: &CodeObject) -> Result<Self, Error> {
        let memory = allocate(device, code.image_size()?.next_multiple_of(PAGE))?;
        for segment in code.image(memory.address())?.segments {
            memory.write(segment.offset, &segment.bytes).expect("the image's size covers its segments");
        }
        device.register_code(memory.address(), memory.len(), code.bytes().into());
        Ok(Self { device: Arc::clone(device), memory })
    }

    pub fn base(&self) -> u64 {
        self.memory.address()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.device.forget_code(self.base());
    }
}
