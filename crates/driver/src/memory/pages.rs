//! The pages behind buffers, and how processes share them.
//!
//! Shared pages stay where they are, in their maker's memory file, which others open through `/proc`. A record in that
//! file describes them. Each importer holds a read lock on the record, and Linux drops it however the importer ends.
//! The maker reuses the pages only once it can lock the record for writing.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, Weak};

use super::{Location, Span};
use crate::backing::{self, Backing, Hold, MEMORY_FILE, PAGE};
use crate::ioctl::{Errno, Result};
use crate::{lock, report};

pub(crate) const VRAM: u32 = 1 << 0;
pub(crate) const GTT: u32 = 1 << 1;

/// The name of the file that stands for a dma-buf. It is as long as the buffer, and holds only a [`ShareId`].
const TICKET: &str = "wavetank-dma-buf";
/// A record is the nonce, offset, length, GPU and flags, and from here on whatever clients attach.
const METADATA: u64 = 64;
/// Imported pages get `mmap` offsets from here on, far beyond the end of any memory file.
const FIRST_ALIAS: u64 = 1 << 56;

/// The maker's process id, its descriptor of its memory file, the page that holds the record, and a nonce.
pub(crate) type ShareId = [u32; 4];

fn record_of([_, _, page, _]: ShareId) -> u64 {
    u64::from(page) * PAGE
}

pub(crate) struct Pool {
    backing: Arc<Backing>,
    /// No [`Pages`] may be dropped while this is locked.
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    vram_in_use: HashMap<u32, u64>,
    shared: HashMap<ShareId, Weak<Pages>>,
    by_alias: BTreeMap<u64, Weak<Pages>>,
    /// Ours, and freed here, but perhaps still in use in another process.
    lingering: Vec<(Extent, ShareId)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Extent {
    offset: u64,
    pub len: u64,
    pub gpu_id: u32,
    /// Those of the allocation.
    pub flags: u32,
}

pub(crate) struct Pages {
    pool: Arc<Pool>,
    pub extent: Extent,
    /// Where the program finds them in a device node.
    pub mmap_offset: u64,
    /// The memory file of another process, if they are in it.
    foreign: Option<File>,
    share: Mutex<Option<ShareId>>,
}

impl Pool {
    pub fn new(backing: Arc<Backing>) -> Arc<Self> {
        Arc::new(Self { backing, ledger: Mutex::default() })
    }

    /// Zeroed pages. `vram_size` is that of the GPU.
    pub fn allocate(self: &Arc<Self>, len: u64, gpu_id: u32, flags: u32, vram_size: u64) -> Result<Arc<Pages>> {
        let mut ledger = self.settled_ledger();
        let (in_use, charge) = (ledger.vram_in_use.entry(gpu_id).or_default(), if flags & VRAM != 0 { len } else { 0 });
        if charge > vram_size - *in_use {
            return Err(Errno::NO_MEMORY);
        }
        let offset = self.backing.allocate(len).map_err(out_of_memory)?;
        *in_use += charge;
        let (pool, extent) = (Arc::clone(self), Extent { offset, len, gpu_id, flags });
        Ok(Arc::new(Pages { pool, extent, mmap_offset: offset, foreign: None, share: Mutex::default() }))
    }

    pub fn vram_in_use(&self, gpu_id: u32) -> u64 {
        self.settled_ledger().vram_in_use.get(&gpu_id).copied().unwrap_or(0)
    }

    /// The same id gives the same pages, for as long as they are in use here.
    pub fn import(self: &Arc<Self>, id: ShareId) -> Result<Arc<Pages>> {
        let mut ledger = lock(&self.ledger);
        if let Some(pages) = ledger.shared.get(&id).and_then(Weak::upgrade) {
            return Ok(pages);
        }
        let (file, extent) = open_shared(id).map_err(|cause| {
            report(format_args!("warning: cannot open the GPU memory that process {} shared: {cause}", id[0]));
            Errno::INVALID
        })?;
        // No buffer is longer than the address space.
        let mmap_offset = (FIRST_ALIAS..).step_by(1 << 47).find(|alias| !ledger.by_alias.contains_key(alias));
        let mmap_offset = mmap_offset.filter(|&alias| alias < 1 << 63).ok_or(Errno::NO_MEMORY)?;
        let pool = Arc::clone(self);
        let pages = Arc::new(Pages { pool, extent, mmap_offset, foreign: Some(file), share: Mutex::new(Some(id)) });
        ledger.shared.insert(id, Arc::downgrade(&pages));
        ledger.by_alias.insert(mmap_offset, Arc::downgrade(&pages));
        Ok(pages)
    }

    pub fn import_dma_buf(self: &Arc<Self>, fd: RawFd) -> Result<Arc<Pages>> {
        let mut id = [[0; 4]; 4];
        let ticket = open_memory_file(&format!("/proc/thread-self/fd/{fd}"), TICKET);
        ticket.and_then(|ticket| ticket.read_exact_at(id.as_flattened_mut(), 0)).map_err(|_| Errno::INVALID)?;
        self.import(id.map(u32::from_le_bytes))
    }

    /// The imported pages that a span of a device node stands for, if it does, and how far into them it starts.
    pub fn behind_alias(&self, span: &Span) -> Option<(Arc<Pages>, u64)> {
        let (alias, pages) =
            lock(&self.ledger).by_alias.range(..=span.start).next_back().map(|(a, p)| (*a, p.clone()))?;
        pages.upgrade().filter(|pages| span.end - alias <= pages.extent.len).map(|pages| (pages, span.start - alias))
    }

    /// Takes back the pages that other processes have finished with.
    fn settled_ledger(&self) -> std::sync::MutexGuard<'_, Ledger> {
        let mut ledger = lock(&self.ledger);
        for (extent, id) in std::mem::take(&mut ledger.lingering) {
            self.release(&mut ledger, extent, Some(id));
        }
        ledger
    }

    fn release(&self, ledger: &mut Ledger, extent: Extent, share: Option<ShareId>) {
        if let Some(id) = share {
            let (file, record) = (self.backing.file(), record_of(id));
            if backing::hold(file, record, Hold::Alone).is_err() {
                return ledger.lingering.push((extent, id));
            }
            self.backing.release(record..record + PAGE);
            backing::hold(file, record, Hold::NoLonger).ok();
        }
        self.backing.release(extent.offset..extent.offset + extent.len);
        if extent.flags & VRAM != 0 {
            *ledger.vram_in_use.entry(extent.gpu_id).or_default() -= extent.len;
        }
    }
}

impl Pages {
    pub fn location(&self) -> Location {
        Location::of_allocation(self.extent.gpu_id, self.extent.flags)
    }

    /// The file that holds them, and their offset in it.
    pub fn place(&self) -> (&File, u64) {
        (self.foreign.as_ref().unwrap_or(self.pool.backing.file()), self.extent.offset)
    }

    pub fn share(self: &Arc<Self>) -> Result<ShareId> {
        let mut share = lock(&self.share);
        if let Some(id) = *share {
            return Ok(id);
        }
        let (Extent { offset, len, gpu_id, flags }, file) = (self.extent, self.place().0);
        let record = self.pool.backing.allocate(PAGE).map_err(out_of_memory)?;
        let page = u32::try_from(record / PAGE).map_err(|_| Errno::NO_MEMORY)?;
        let nonce = RandomState::new().hash_one(record) as u32 | 1;
        let fields = [nonce.into(), offset, len, gpu_id.into(), flags.into()].map(u64::to_le_bytes);
        file.write_all_at(fields.as_flattened(), record)?;
        let id = *share.insert([std::process::id(), file.as_raw_fd() as u32, page, nonce]);
        lock(&self.pool.ledger).shared.insert(id, Arc::downgrade(self));
        Ok(id)
    }

    pub fn export_dma_buf(self: &Arc<Self>) -> Result<OwnedFd> {
        let ticket = backing::nameless_file(TICKET)?;
        backing::resize(&ticket, self.extent.len).map_err(out_of_memory)?;
        ticket.write_all_at(self.share()?.map(u32::to_le_bytes).as_flattened(), 0)?;
        Ok(ticket.into())
    }

    /// Reads the bytes that a client in any process has attached, which start as zeros.
    pub fn read_metadata(self: &Arc<Self>, into: &mut [u8]) -> Result {
        Ok(self.place().0.read_exact_at(into, record_of(self.share()?) + METADATA)?)
    }

    pub fn write_metadata(self: &Arc<Self>, bytes: &[u8]) -> Result {
        Ok(self.place().0.write_all_at(bytes, record_of(self.share()?) + METADATA)?)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let (share, mut ledger) = (*lock(&self.share), lock(&self.pool.ledger));
        // Another thread may have imported them anew.
        if let Some(id) = share.filter(|id| ledger.shared.get(id).is_some_and(|pages| pages.strong_count() == 0)) {
            ledger.shared.remove(&id);
        }
        match self.foreign {
            Some(_) => drop(ledger.by_alias.remove(&self.mmap_offset)),
            None => self.pool.release(&mut ledger, self.extent, share),
        }
    }
}

fn open_shared(id @ [process, fd, _, nonce]: ShareId) -> std::io::Result<(File, Extent)> {
    let file = open_memory_file(&format!("/proc/{process}/fd/{fd}"), MEMORY_FILE)?;
    let mut fields = [[0; 8]; 5];
    let read = backing::hold(&file, record_of(id), Hold::Shared)
        .and_then(|()| file.read_exact_at(fields.as_flattened_mut(), record_of(id)));
    let [found, offset, len, gpu_id, flags] = fields.map(u64::from_le_bytes);
    if read.is_err() || found != u64::from(nonce) || len == 0 || offset.saturating_add(len) > file.metadata()?.len() {
        return Err(std::io::Error::other("it has been freed"));
    }
    Ok((file, Extent { offset, len, gpu_id: gpu_id as u32, flags: flags as u32 }))
}

/// A stale handle may name any descriptor, so we look before we open.
fn open_memory_file(link: &str, name: &str) -> std::io::Result<File> {
    if fs::read_link(link)?.as_os_str() != format!("/memfd:{name} (deleted)").as_str() {
        return Err(std::io::Error::other("the handle is not one of wavetank's"));
    }
    File::options().read(true).write(true).open(link)
}

fn out_of_memory(cause: std::io::Error) -> Errno {
    crate::report_once(format!("error: cannot allocate GPU memory: {cause}"));
    Errno::NO_MEMORY
}
