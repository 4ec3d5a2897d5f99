//! Hints to the host's caches.
#![allow(unsafe_code)]

const LINE: usize = 64;

/// Asks for the first so many bytes of a value, and does not wait for them.
#[inline(always)]
pub fn prefetch_start<T: ?Sized>(value: &T, bytes: usize) {
    let start = std::ptr::from_ref(value).addr();
    let mut line = start / LINE * LINE;
    while line < start + bytes {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and a prefetch of any address is harmless.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(line));
        }
        line += LINE;
    }
}

#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_start(value, size_of_val(value));
}
