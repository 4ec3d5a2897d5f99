//! GPU memory for buffers, code and arguments.

use std::io;

use super::Error;
use crate::{Allocation, Device};

/// Zeroed memory, if the simulated GPU could hold that much.
pub fn allocate(device: &Device, size: u64) -> Result<Allocation, Error> {
    let capacity = device.machine().device().local_mem_size;
    if size > capacity {
        let message = format!("{size} bytes is more than the GPU's {capacity}");
        return Err(Error::Memory(io::Error::new(io::ErrorKind::OutOfMemory, message)));
    }
    Allocation::new(device, size).map_err(Error::Memory)
}

/// New memory that holds `bytes`.
pub fn upload(device: &Device, bytes: &[u8]) -> Result<Allocation, Error> {
    let memory = allocate(device, bytes.len() as u64)?;
    memory.write(0, bytes).expect("the allocation is as long as the bytes");
    Ok(memory)
}
