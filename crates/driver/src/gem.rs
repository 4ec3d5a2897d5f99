//! The render node's buffer objects, through which the runtime maps a dma-buf at addresses of its own choice.

use std::collections::BTreeMap;
use std::os::fd::IntoRawFd;
use std::sync::Arc;

use crate::backing::{self, PAGE};
use crate::ioctl::{Errno, Ioctl, Result, UserPointer, structures};
use crate::kfd::{Kfd, pages_at};
use crate::memory::{Grant, Owner, Pages, ShareId, Span, VRAM};
use crate::{lock, unsupported};

const CLOSE: u8 = 0x09;
const HANDLE_TO_FD: u8 = 0x2d;
const FD_TO_HANDLE: u8 = 0x2e;
const MMAP_OFFSET: u8 = 0x41;
const METADATA: u8 = 0x46;
const CHANGE_MAPPING: u8 = 0x48;
const OPERATE: u8 = 0x50;
const CREATE_SYNC_OBJECT: u8 = 0xbf;
const DESTROY_SYNC_OBJECT: u8 = 0xc0;
const WAIT_ON_TIMELINE: u8 = 0xca;

const MAP: u32 = 1;
const UNMAP: u32 = 2;
const READABLE: u32 = 1 << 1;
const WRITABLE: u32 = 1 << 2;
const SET_METADATA: u32 = 1;
const GET_METADATA: u32 = 2;
const DESCRIBE: u32 = 0;
const GTT_DOMAIN: u64 = 2;
const VRAM_DOMAIN: u64 = 4;
/// Keeps the ids of our grants apart from those of KFD's buffers.
const GRANT_MARK: u64 = 1 << 63;

structures! {
    struct Prime { handle: u32, flags: u32, fd: u32 }
    struct Metadata { handle: u32, operation: u32, bytes: [u8; 276] }
    struct Operation { handle: u32, operation: u32, answer: UserPointer }
    struct ChangeMapping { handle: u32, pad: u32, operation: u32, flags: u32, address: u64, offset: u64, size: u64 }
}

/// All render nodes are one file, so they share handles, and a mapping is for every GPU.
#[derive(Default)]
pub(crate) struct Objects {
    by_handle: BTreeMap<u32, Object>,
    /// Importing the same pages again gives the same handle.
    handles: BTreeMap<ShareId, u32>,
}

struct Object {
    pages: Arc<Pages>,
    by_address: BTreeMap<u64, Mapping>,
}

struct Mapping {
    span: Span,
    /// The runtime maps once for each GPU that it gives access.
    count: u32,
    rights: u32,
}

/// `None` if the call is not about buffer objects.
pub(crate) fn ioctl(kfd: &Kfd, call: Ioctl) -> Option<Result> {
    let pages = |handle| lock(&kfd.objects).get(handle).map(|object| Arc::clone(&object.pages));
    Some(match call.number() {
        FD_TO_HANDLE => call.with(|args: &mut Prime| {
            args.handle = lock(&kfd.objects).add(kfd.pool.import_dma_buf(args.fd.cast_signed())?)?;
            Ok(())
        }),
        HANDLE_TO_FD => call.with(|args: &mut Prime| {
            args.fd = pages(args.handle)?.export_dma_buf()?.into_raw_fd().cast_unsigned();
            Ok(())
        }),
        CLOSE => call.with(|&mut handle| lock(&kfd.objects).close(kfd, handle)),
        // The answer takes the place of the handle.
        MMAP_OFFSET => call.with(|word: &mut u64| pages(*word as u32).map(|pages| *word = pages.mmap_offset)),
        METADATA => call.with(|args: &mut Metadata| match args.operation {
            SET_METADATA => pages(args.handle)?.write_metadata(&args.bytes),
            GET_METADATA => pages(args.handle)?.read_metadata(&mut args.bytes),
            _ => Err(Errno::INVALID),
        }),
        OPERATE => call.with(|args: &mut Operation| match (args.operation, pages(args.handle)?.extent) {
            (DESCRIBE, extent) => {
                let domain = if extent.flags & VRAM != 0 { VRAM_DOMAIN } else { GTT_DOMAIN };
                args.answer.write_all(&[extent.len, PAGE, domain, 0])
            }
            (other, _) => Err(unsupported(&format!("AMDGPU_GEM_OP {other}"))),
        }),
        CHANGE_MAPPING => call.with(|args: &mut ChangeMapping| lock(&kfd.objects).get(args.handle)?.change(kfd, args)),
        // The runtime waits on these for changes of mapping, and ours are complete when their ioctl returns.
        CREATE_SYNC_OBJECT => call.with(|handle: &mut u32| {
            *handle = 1;
            Ok(())
        }),
        DESTROY_SYNC_OBJECT | WAIT_ON_TIMELINE => Ok(()),
        _ => return None,
    })
}

impl Objects {
    fn get(&mut self, handle: u32) -> Result<&mut Object> {
        self.by_handle.get_mut(&handle).ok_or(Errno(libc::ENOENT))
    }

    fn add(&mut self, pages: Arc<Pages>) -> Result<u32> {
        // libdrm keeps an array by handle, so they must stay small.
        let count = self.by_handle.len() as u32;
        let free = || (1..=count + 1).rev().find(|handle| !self.by_handle.contains_key(handle)).unwrap_or(count + 1);
        let handle = *self.handles.entry(pages.share()?).or_insert_with(free);
        self.by_handle.entry(handle).or_insert(Object { pages, by_address: BTreeMap::new() });
        Ok(handle)
    }

    fn close(&mut self, kfd: &Kfd, handle: u32) -> Result {
        let object = self.by_handle.remove(&handle).ok_or(Errno::INVALID)?;
        object.by_address.values().for_each(|mapping| kfd.space.regrant(&mapping.span, grant_id(&mapping.span), 0));
        self.handles.remove(&object.pages.share()?);
        Ok(())
    }
}

impl Object {
    fn change(&mut self, kfd: &Kfd, args: &ChangeMapping) -> Result {
        match args.operation {
            MAP => self.map(kfd, args),
            UNMAP => {
                let mapping = self.by_address.get_mut(&args.address).ok_or(Errno(libc::ENOENT))?;
                mapping.count -= 1;
                if mapping.count == 0 {
                    kfd.space.regrant(&mapping.span, grant_id(&mapping.span), 0);
                    self.by_address.remove(&args.address);
                }
                Ok(())
            }
            other => Err(unsupported(&format!("AMDGPU_GEM_VA operation {other}"))),
        }
    }

    fn map(&mut self, kfd: &Kfd, args: &ChangeMapping) -> Result {
        let (span, (file, offset)) = (pages_at(args.address, args.size)?, self.pages.place());
        let fits = args.offset.saturating_add(span.end - span.start) <= self.pages.extent.len;
        if !fits || self.by_address.get(&span.start).is_some_and(|mapping| mapping.span != span) {
            return Err(Errno::INVALID);
        }
        backing::expose(file, offset + args.offset, &span)?;
        let mapping = self.by_address.entry(span.start).or_insert(Mapping { span, count: 0, rights: 0 });
        (mapping.count, mapping.rights) = (mapping.count + 1, mapping.rights | args.flags);
        if mapping.rights & (READABLE | WRITABLE) != 0 {
            let (id, writable) = (grant_id(&mapping.span), mapping.rights & WRITABLE != 0);
            let (owner, location) = (Owner::Driver, self.pages.location());
            kfd.space.grant(&mapping.span, Grant { id, gpus: u64::MAX, writable, owner, location });
        }
        Ok(())
    }
}

fn grant_id(span: &Span) -> u64 {
    GRANT_MARK | span.start
}
