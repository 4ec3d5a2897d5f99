//! Buffers: the memory that the driver allocates, pins or imports, at addresses that the program chooses.

use std::collections::HashMap;
use std::os::fd::IntoRawFd;
use std::sync::Arc;

use super::abi::{Allocate, DmaBufInfo, ExportDmaBuf, ExportHandle, ImportDmaBuf, ImportHandle, MapMemory};
use super::{Kfd, VIRTUAL_MEMORY};
use crate::backing::{self, PAGE};
use crate::ioctl::{Errno, Result};
use crate::lock;
use crate::memory::{GTT, Grant, Location, Owner, Pages, Span, VRAM};

const USER_POINTER: u32 = 1 << 2;
const DOORBELLS: u32 = 1 << 3;
const MMIO: u32 = 1 << 4;
const KIND: u32 = 0x1f;
const WRITABLE: u32 = 1 << 31;

enum Contents {
    Pages(Arc<Pages>),
    Doorbells { offset: u64 },
    Program,
}

struct Buffer {
    /// It starts at 0 for a buffer that has no address.
    span: Span,
    writable: bool,
    location: Location,
    contents: Contents,
    /// One bit for each GPU.
    mapped_to: u64,
}

#[derive(Default)]
pub(super) struct Buffers {
    by_handle: HashMap<u64, Buffer>,
    last_handle: u64,
}

/// The whole pages from an address on, if a GPU could reach them.
pub(crate) fn pages_at(address: u64, size: u64) -> Result<Span> {
    let end = size.checked_next_multiple_of(PAGE).and_then(|len| address.checked_add(len));
    let end = end.filter(|&end| size > 0 && address.is_multiple_of(PAGE) && end - 1 <= VIRTUAL_MEMORY[1]);
    Ok(address..end.ok_or(Errno::INVALID)?)
}

impl Kfd {
    pub(super) fn allocate(&self, args: &mut Allocate) -> Result {
        let (gpu, span) = (self.gpu_index(args.gpu_id)?, pages_at(args.address, args.size)?);
        let len = span.end - span.start;
        let contents = match args.flags & KIND {
            GTT | MMIO if len > backing::host_memory_bytes() => return Err(Errno::NO_MEMORY),
            VRAM | GTT | MMIO => {
                let pages = self.pool.allocate(len, args.gpu_id, args.flags, self.vram_size())?;
                args.mmap_offset = pages.mmap_offset;
                Contents::Pages(pages)
            }
            DOORBELLS if len == super::queues::DOORBELL_BYTES => {
                args.mmap_offset = self.gpus[gpu].doorbell_offset;
                Contents::Doorbells { offset: args.mmap_offset }
            }
            // Here `mmap_offset` is the host's address for the pages.
            USER_POINTER if args.mmap_offset != args.address => {
                return Err(crate::unsupported("giving host memory a second address (is HSA_USE_SVM=0 set?)"));
            }
            USER_POINTER if !backing::is_mapped(&span) => return Err(Errno::FAULT),
            USER_POINTER => Contents::Program,
            _ => return Err(Errno::INVALID),
        };
        args.handle = self.add_buffer(
            span,
            args.flags & WRITABLE != 0,
            Location::of_allocation(args.gpu_id, args.flags),
            contents,
        );
        Ok(())
    }

    fn add_buffer(&self, span: Span, writable: bool, location: Location, contents: Contents) -> u64 {
        let mut buffers = lock(&self.buffers);
        buffers.last_handle += 1;
        let handle = buffers.last_handle;
        buffers.by_handle.insert(handle, Buffer { span, writable, location, contents, mapped_to: 0 });
        handle
    }

    pub(super) fn free(&self, handle: u64) -> Result {
        let buffer = lock(&self.buffers).by_handle.remove(&handle).ok_or(Errno::INVALID)?;
        if buffer.mapped_to != 0 {
            self.space.regrant(&buffer.span, handle, 0);
        }
        self.forget_allocations(&buffer.span);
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
        let mut named = 0;
        for id in args.gpu_ids.read_all(args.count as usize)? {
            named |= 1 << self.gpu_index(id)?;
        }
        let mut buffers = lock(&self.buffers);
        let buffer = buffers.by_handle.get_mut(&args.handle).filter(|buffer| buffer.span.start != 0);
        let buffer = buffer.ok_or(Errno::INVALID)?;
        let (span, gpus) = (&buffer.span, change(buffer.mapped_to, named));
        if buffer.mapped_to != 0 {
            self.space.regrant(span, args.handle, gpus);
        } else if gpus != 0 {
            let expose = |(file, offset)| backing::expose(file, offset, span).map(|()| Owner::Driver);
            let owner = match &buffer.contents {
                Contents::Pages(pages) => expose(pages.place())?,
                Contents::Doorbells { offset } => expose((self.backing.file(), *offset))?,
                Contents::Program if backing::is_mapped(span) => Owner::Program,
                Contents::Program => return Err(Errno::FAULT),
            };
            let (writable, location) = (buffer.writable, buffer.location);
            self.space.grant(span, Grant { id: args.handle, gpus, writable, owner, location });
        }
        buffer.mapped_to = gpus;
        args.done = args.count;
        Ok(())
    }

    pub(super) fn available_vram(&self, gpu_id: u32) -> Result<u64> {
        self.gpu_index(gpu_id).map(|_| self.vram_size() - self.pool.vram_in_use(gpu_id))
    }

    pub(super) fn buffer_address(&self, handle: u64, least_len: u64) -> Result<u64> {
        let buffers = lock(&self.buffers);
        let span = buffers.by_handle.get(&handle).map(|buffer| &buffer.span);
        span.filter(|span| span.end - span.start >= least_len).map(|span| span.start).ok_or(Errno::INVALID)
    }

    fn vram_size(&self) -> u64 {
        self.machine().device().local_mem_size
    }

    /// As in the kernel, the program's own pages cannot be shared.
    fn shareable(&self, handle: u64) -> Result<Arc<Pages>> {
        match lock(&self.buffers).by_handle.get(&handle).map(|buffer| &buffer.contents) {
            Some(Contents::Pages(pages)) => Ok(Arc::clone(pages)),
            _ => Err(Errno::INVALID),
        }
    }

    fn add_import(&self, address: u64, pages: Arc<Pages>) -> Result<u64> {
        Ok(self.add_buffer(pages_at(address, pages.extent.len)?, true, pages.location(), Contents::Pages(pages)))
    }

    pub(super) fn export_handle(&self, args: &mut ExportHandle) -> Result {
        let pages = self.shareable(args.handle)?;
        args.share = pages.share()?;
        pages.write_metadata(&args.flags.to_le_bytes())
    }

    pub(super) fn import_handle(&self, args: &mut ImportHandle) -> Result {
        let (pages, mut flags) = (self.pool.import(args.share)?, [0; 4]);
        pages.read_metadata(&mut flags)?;
        (args.mmap_offset, args.flags) = (pages.mmap_offset, u32::from_le_bytes(flags));
        args.handle = self.add_import(args.address, pages)?;
        Ok(())
    }

    pub(super) fn export_dma_buf(&self, args: &mut ExportDmaBuf) -> Result {
        args.fd = self.shareable(args.handle)?.export_dma_buf()?.into_raw_fd().cast_unsigned();
        Ok(())
    }

    pub(super) fn describe_dma_buf(&self, args: &mut DmaBufInfo) -> Result {
        let extent = self.pool.import_dma_buf(args.fd.cast_signed())?.extent;
        // The exporter may be running on another machine file.
        args.gpu_id = self.gpus[self.gpu_index(extent.gpu_id).unwrap_or(0)].id;
        (args.size, args.flags, args.metadata_size) = (extent.len, extent.flags, 0);
        Ok(())
    }

    pub(super) fn import_dma_buf(&self, args: &mut ImportDmaBuf) -> Result {
        self.gpu_index(args.gpu_id)?;
        args.handle = self.add_import(args.address, self.pool.import_dma_buf(args.fd.cast_signed())?)?;
        Ok(())
    }
}
