//! Buffers: the memory that the driver allocates or pins, at addresses that the program chooses.

use std::collections::HashMap;

use super::abi::{Allocate, MapMemory};
use super::{Kfd, VIRTUAL_MEMORY};
use crate::backing::{self, PAGE};
use crate::ioctl::{Errno, Result};
use crate::lock;

const VRAM: u32 = 1 << 0;
const GTT: u32 = 1 << 1;
const USER_POINTER: u32 = 1 << 2;
const DOORBELLS: u32 = 1 << 3;
const MMIO: u32 = 1 << 4;
const KIND: u32 = 0x1f;
const WRITABLE: u32 = 1 << 31;

#[derive(Clone, Copy)]
enum Pages {
    /// Its own part of the backing file, which may count against a GPU's VRAM.
    Owned {
        offset: u64,
        vram_of: Option<usize>,
    },
    Doorbells {
        offset: u64,
    },
    Program,
}

struct Buffer {
    /// 0 for a buffer that has no address yet.
    address: u64,
    len: u64,
    writable: bool,
    pages: Pages,
    /// One bit for each GPU. They share one address map, so the buffer is in it while any bit is set.
    mapped_to: u64,
}

#[derive(Default)]
pub(super) struct Buffers {
    by_handle: HashMap<u64, Buffer>,
    last_handle: u64,
    vram_in_use: HashMap<usize, u64>,
}

impl Kfd {
    pub(super) fn allocate(&self, args: &mut Allocate) -> Result {
        let gpu = self.gpu_index(args.gpu_id)?;
        let len = args.size.checked_next_multiple_of(PAGE).filter(|&len| len > 0).ok_or(Errno::INVALID)?;
        if !args.address.is_multiple_of(PAGE) || args.address.saturating_add(len - 1) > VIRTUAL_MEMORY[1] {
            return Err(Errno::INVALID);
        }
        let mut buffers = lock(&self.buffers);
        let pages = match args.flags & KIND {
            VRAM if len > self.vram_left(&buffers, gpu) => return Err(Errno::NO_MEMORY),
            GTT | MMIO if len > backing::host_memory_bytes() => return Err(Errno::NO_MEMORY),
            kind @ (VRAM | GTT | MMIO) => {
                args.mmap_offset = self.backing.allocate(len, PAGE)?;
                Pages::Owned { offset: args.mmap_offset, vram_of: (kind == VRAM).then_some(gpu) }
            }
            DOORBELLS if len == super::queues::DOORBELL_BYTES => {
                args.mmap_offset = self.gpus[gpu].doorbell_offset;
                Pages::Doorbells { offset: args.mmap_offset }
            }
            // Here `mmap_offset` is the host's address for the pages.
            USER_POINTER if args.mmap_offset != args.address => {
                return Err(crate::unsupported("giving host memory a second address (is HSA_USE_SVM=0 set?)"));
            }
            USER_POINTER if !backing::is_mapped(args.address, len) => return Err(Errno::FAULT),
            USER_POINTER => Pages::Program,
            _ => return Err(Errno::INVALID),
        };
        if let Pages::Owned { vram_of: Some(gpu), .. } = pages {
            *buffers.vram_in_use.entry(gpu).or_default() += len;
        }
        buffers.last_handle += 1;
        args.handle = buffers.last_handle;
        let writable = args.flags & WRITABLE != 0;
        buffers.by_handle.insert(args.handle, Buffer { address: args.address, len, writable, pages, mapped_to: 0 });
        Ok(())
    }

    pub(super) fn free(&self, handle: u64) -> Result {
        let mut buffers = lock(&self.buffers);
        let buffer = buffers.by_handle.remove(&handle).ok_or(Errno::INVALID)?;
        if buffer.mapped_to != 0 {
            self.memory.unmap(buffer.address, buffer.len);
        }
        if let Pages::Owned { offset, vram_of } = buffer.pages {
            if let Some(gpu) = vram_of {
                *buffers.vram_in_use.entry(gpu).or_default() -= buffer.len;
            }
            self.backing.release(offset, buffer.len)?;
        }
        Ok(())
    }

    pub(super) fn map(&self, args: &mut MapMemory) -> Result {
        self.change_mapping(args, |mapped_to, gpus| mapped_to | gpus)
    }

    pub(super) fn unmap(&self, args: &mut MapMemory) -> Result {
        self.change_mapping(args, |mapped_to, gpus| mapped_to & !gpus)
    }

    fn change_mapping(&self, args: &mut MapMemory, change: impl Fn(u64, u64) -> u64) -> Result {
        if !(1..=u64::BITS).contains(&args.count) {
            return Err(Errno::INVALID);
        }
        let mut gpus = 0;
        for id in args.gpu_ids.read_all(args.count as usize)? {
            gpus |= 1 << self.gpu_index(id)?;
        }
        let mut buffers = lock(&self.buffers);
        let buffer = buffers.by_handle.get_mut(&args.handle).filter(|buffer| buffer.address != 0);
        let buffer = buffer.ok_or(Errno::INVALID)?;
        let Buffer { address, len, writable, .. } = *buffer;
        let mapped_to = change(buffer.mapped_to, gpus);
        match (buffer.mapped_to != 0, mapped_to != 0, buffer.pages) {
            (false, true, Pages::Program) => backing::pin(&self.memory, address, len, writable),
            (false, true, Pages::Owned { offset, .. } | Pages::Doorbells { offset }) => {
                self.backing.expose(&self.memory, address, len, offset, writable)?;
            }
            (true, false, _) => self.memory.unmap(address, len),
            _ => {}
        }
        buffer.mapped_to = mapped_to;
        args.done = args.count;
        Ok(())
    }

    pub(super) fn available_vram(&self, gpu_id: u32) -> Result<u64> {
        Ok(self.vram_left(&lock(&self.buffers), self.gpu_index(gpu_id)?))
    }

    pub(super) fn buffer_address(&self, handle: u64, least_len: u64) -> Result<u64> {
        let buffers = lock(&self.buffers);
        let buffer = buffers.by_handle.get(&handle).filter(|buffer| buffer.len >= least_len);
        buffer.map(|buffer| buffer.address).ok_or(Errno::INVALID)
    }

    fn vram_left(&self, buffers: &Buffers, gpu: usize) -> u64 {
        self.gpus[gpu].device.machine().device().local_mem_size - buffers.vram_in_use.get(&gpu).unwrap_or(&0)
    }
}
