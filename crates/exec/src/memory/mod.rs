//! Guest memory. It is shared and racy, so it is reached only here, through raw pointers, after a check.
#![allow(unsafe_code)]

mod access;
mod footprint;
mod format;
mod map;
mod shortcut;
mod transfer;
mod view;
mod watched;

pub(crate) use access::{ADJACENT, Buffer, Memory, Refusal, Shape};
pub use footprint::{Footprint, Space, Touch};
pub(crate) use format::Format;
pub use map::{AddressMap, BadAccess, Home, Mapping, Reason, Region, Word};
pub(crate) use shortcut::{SURVEYS, Shortcut, Survey};
pub(crate) use transfer::Element;
pub use watched::{Access, Piece};

/// Flat addresses in the 4 GiB from here reach the workgroup's LDS.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// Flat addresses in the 4 GiB from here reach the lane's private memory.
pub const PRIVATE_APERTURE: u64 = 2 << 48;
/// Where each wave sees its own scratch through a buffer resource. It fits their 48 bits, and is no user address.
pub(crate) const SCRATCH_BACKING: u64 = 0xffff << 32;
