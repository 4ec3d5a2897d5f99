//! The program's changes to its address space. The GPUs lose a range before the program does, so that a kernel which
//! still uses it gets a fault report and the process no segmentation fault.
//!
//! Each function takes the real call as `forward`. Allocators make these calls too, so for a range that the GPUs have
//! nothing to do with, we allocate nothing and wait for nothing that does.

use std::os::fd::{AsRawFd, RawFd};

use crate::backing::{self, Limit, PAGE};
use crate::ioctl::{Errno, Result};
use crate::kfd::Kfd;
use crate::memory::{Span, Suspension};
use crate::process::Visit;

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// The arguments of `mmap`.
#[derive(Clone, Copy)]
pub struct Mmap {
    pub address: u64,
    pub len: u64,
    pub protection: i32,
    pub flags: i32,
    pub fd: RawFd,
    pub offset: u64,
}

pub fn mmap(call: Mmap, forward: impl FnOnce(Mmap) -> Result<u64>) -> Result<u64> {
    let Some(visit) = Visit::begin() else { return forward(call) };
    let kfd = visit.kfd;
    let is_device = call.flags & libc::MAP_ANONYMOUS == 0 && kfd.backing.is_behind(call.fd);
    let outcome = if is_device {
        map_device(kfd, call, forward)
    } else if call.flags & libc::MAP_FIXED != 0 {
        remove(kfd, span(call.address, call.len), || forward(call))
    } else {
        forward(call)
    };
    match outcome {
        Ok(start) if call.flags & libc::MAP_FIXED == 0 => forget_earlier_pages(kfd, &span(start, call.len)),
        Err(Errno::NO_MEMORY) if is_device || call.protection == libc::PROT_NONE => explain_address_limit(),
        _ => {}
    }
    outcome
}

pub fn munmap(address: u64, len: u64, forward: impl FnOnce() -> Result<u64>) -> Result<u64> {
    match Visit::begin() {
        Some(visit) => remove(visit.kfd, span(address, len), forward),
        None => forward(),
    }
}

pub fn mprotect(address: u64, len: u64, protection: i32, forward: impl FnOnce() -> Result<u64>) -> Result<u64> {
    let Some(visit) = Visit::begin().filter(|_| protection & READ_WRITE != READ_WRITE) else { return forward() };
    let (space, spans) = (&visit.kfd.space, [span(address, len)]);
    // The host's rights to device memory have no bearing on a GPU's, and we cannot take away one without the other.
    if space.has_record_in(&spans[0]) && space.is_all_the_drivers(&spans[0]) {
        return Ok(0);
    }
    let Some(mut suspension) = suspend(visit.kfd, &spans, protection & libc::PROT_READ != 0) else { return forward() };
    // Even a call that fails may have changed some pages.
    suspension.distrust(&spans[0]);
    forward()
}

/// `target` counts only with `MREMAP_FIXED`.
pub fn mremap(
    address: u64,
    [old_len, new_len]: [u64; 2],
    flags: i32,
    target: u64,
    forward: impl FnOnce() -> Result<u64>,
) -> Result<u64> {
    let Some(visit) = Visit::begin() else { return forward() };
    let old = span(address, old_len);
    let tail = span(address, new_len).end.clamp(old.start, old.end)..old.end;
    let may_move = flags & libc::MREMAP_MAYMOVE != 0 && (new_len > old_len || flags != libc::MREMAP_MAYMOVE);
    let replaced = if flags & libc::MREMAP_FIXED != 0 { span(target, new_len) } else { 0..0 };
    let spans = [if may_move { old.clone() } else { tail.clone() }, replaced];
    let suspension = suspend(visit.kfd, &spans, false);
    let start = forward()?;
    if let Some(mut suspension) = suspension {
        suspension.forget(if start == address { &tail } else { &old });
        suspension.forget(&spans[1]);
    }
    let new = span(start, new_len);
    forget_earlier_pages(visit.kfd, &if start == address { old.end.min(new.end)..new.end } else { new });
    Ok(start)
}

/// A GPU's accesses are the host's, so device memory is always mapped with all rights.
fn map_device(kfd: &Kfd, call: Mmap, forward: impl FnOnce(Mmap) -> Result<u64>) -> Result<u64> {
    let (call, part) = (Mmap { protection: call.protection | READ_WRITE, ..call }, span(call.offset, call.len));
    match kfd.pool.behind_alias(&part) {
        Some((pages, skipped)) => {
            let (file, offset) = pages.place();
            forward(Mmap { fd: file.as_raw_fd(), offset: offset + skipped, ..call })
        }
        None if part.end <= kfd.backing.len() => forward(call),
        None => Err(Errno::INVALID),
    }
}

fn remove(kfd: &Kfd, span: Span, forward: impl FnOnce() -> Result<u64>) -> Result<u64> {
    let spans = [span];
    let Some(mut suspension) = suspend(kfd, &spans, false) else { return forward() };
    let outcome = forward().inspect(|_| suspension.forget(&spans[0]));
    drop(suspension);
    outcome.inspect(|_| kfd.forget_allocations(&spans[0]))
}

fn suspend<'a>(kfd: &'a Kfd, spans: &'a [Span], readable: bool) -> Option<Suspension<'a>> {
    let matters = kfd.space.has_xnack() || spans.iter().any(|span| kfd.space.has_record_in(span));
    (matters && !is_our_thread()).then(|| kfd.space.suspend(spans, readable))
}

/// Linux has just handed out this span, so any record there is of pages that went by a way that we do not see.
fn forget_earlier_pages(kfd: &Kfd, span: &Span) {
    if kfd.space.has_record_in(span) && !is_our_thread() {
        kfd.space.forget(span);
        kfd.forget_allocations(span);
    }
}

/// Our threads come here only through the program's allocator, and perhaps with a hold on an address map.
fn is_our_thread() -> bool {
    backing::thread_name().starts_with(b"wavetank-")
}

/// Empty if Linux will refuse the call for its address.
fn span(address: u64, len: u64) -> Span {
    let end = address.checked_add(len).and_then(|end| end.checked_next_multiple_of(PAGE));
    address..end.filter(|_| address.is_multiple_of(PAGE)).unwrap_or(address)
}

fn explain_address_limit() {
    if let Some(bytes) = Limit::AddressSpace.bytes() {
        let limit = bytes >> 20;
        crate::report_once(format!(
            "warning: the program has reached its limit of {limit} MiB of addresses (`ulimit -v`)"
        ));
    }
}
