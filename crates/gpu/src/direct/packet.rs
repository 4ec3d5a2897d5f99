//! The AQL packet and the `amd_queue_t` that a kernel may read.

use crate::{Dispatch, PRIVATE_APERTURE, SHARED_APERTURE};

pub(super) const PACKET_SIZE: usize = 64;
const QUEUE_SIZE: usize = 256;

/// A kernel dispatch, with a barrier and system-scope acquire and release fences.
const HEADER: u16 = 2 | 1 << 8 | 2 << 9 | 2 << 11;

pub(super) fn packet(dispatch: &Dispatch, dimensions: u16) -> [u8; PACKET_SIZE] {
    record(&[
        (0, &HEADER.to_le_bytes()),
        (2, &dimensions.to_le_bytes()),
        (4, dispatch.workgroup.map(u16::to_le_bytes).as_flattened()),
        (12, dispatch.grid.map(u32::to_le_bytes).as_flattened()),
        (24, &dispatch.private_segment_size.to_le_bytes()),
        (28, &dispatch.group_segment_size.to_le_bytes()),
        (32, &dispatch.kernel_object.to_le_bytes()),
        (40, &dispatch.kernarg.to_le_bytes()),
    ])
}

/// Compiled code reads nothing from its queue but the apertures.
pub(super) fn queue() -> [u8; QUEUE_SIZE] {
    let high_half = |address: u64| ((address >> 32) as u32).to_le_bytes();
    record(&[(64, &high_half(SHARED_APERTURE)), (68, &high_half(PRIVATE_APERTURE))])
}

fn record<const N: usize>(fields: &[(usize, &[u8])]) -> [u8; N] {
    let mut bytes = [0; N];
    for &(offset, field) in fields {
        bytes[offset..][..field.len()].copy_from_slice(field);
    }
    bytes
}
