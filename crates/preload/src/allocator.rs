//! Our own heap is glibc's, even if the program has replaced `malloc`.
//!
//! The program's allocator may call `munmap` in the middle of its work, and then our hook must not call it back.
//! glibc's allocator never passes through the hooks.

use std::alloc::{GlobalAlloc, Layout};

/// What glibc aligns each block to.
const ALIGNMENT: usize = 16;

unsafe extern "C" {
    fn __libc_malloc(size: usize) -> *mut u8;
    fn __libc_calloc(count: usize, size: usize) -> *mut u8;
    fn __libc_free(block: *mut u8);
}

struct Glibc;

#[global_allocator]
static ALLOCATOR: Glibc = Glibc;

/// Sanitizers replace `__libc_memalign` but not `__libc_free`. So a stricter alignment is found within a longer block,
/// whose address is kept just before it.
///
/// # Safety
/// `allocate` returns null, or a block of the given size that is aligned to [`ALIGNMENT`].
unsafe fn aligned(layout: Layout, allocate: impl FnOnce(usize) -> *mut u8) -> *mut u8 {
    if layout.align() <= ALIGNMENT {
        return allocate(layout.size());
    }
    let block = allocate(layout.size() + layout.align());
    if block.is_null() {
        return block;
    }
    // SAFETY: this skips from `ALIGNMENT` to `layout.align()` bytes, which the block has to spare.
    unsafe {
        let start = block.add(layout.align() - block.addr() % layout.align());
        start.cast::<*mut u8>().sub(1).write(block);
        start
    }
}

// SAFETY: each block is glibc's, is long enough for its layout, and goes back by the address that glibc gave.
unsafe impl GlobalAlloc for Glibc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: glibc's blocks are as `aligned` requires.
        unsafe { aligned(layout, |size| __libc_malloc(size)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { aligned(layout, |size| __libc_calloc(1, size)) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: `start` came from `aligned`, with this layout.
        unsafe { __libc_free(if layout.align() <= ALIGNMENT { start } else { start.cast::<*mut u8>().sub(1).read() }) }
    }
}
