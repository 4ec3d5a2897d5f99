//! What Linux knows of a page of device memory.
#![allow(unsafe_code)]

pub(crate) const PAGE: u64 = 4096;

/// Device memory takes no page until something touches it. If Linux cannot say, the answer is yes.
pub(crate) fn was_touched(page: u64) -> bool {
    let mut residence = 1;
    // SAFETY: this only asks, a bad address gives an error, and there is room for the answer about one page.
    unsafe { libc::mincore(std::ptr::without_provenance_mut((page * PAGE) as usize), 1, &raw mut residence) };
    residence & 1 != 0
}
