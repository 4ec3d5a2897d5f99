//! The GPUs' memory: where its pages are kept, and at which addresses each GPU may reach what.

mod attributes;
mod location;
mod offsets;
mod pages;
mod ranges;
mod space;
mod watchlist;

pub(crate) use attributes::{Attributes, NOWHERE};
pub(crate) use location::Location;
pub(crate) use offsets::Offsets;
pub(crate) use pages::{GTT, Pages, Pool, ShareId, VRAM};
pub(crate) use space::{Grant, Owner, Space, Suspension};

/// A range of addresses, or of a file.
pub(crate) type Span = std::ops::Range<u64>;
