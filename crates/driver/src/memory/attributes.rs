//! What the program has said about a range of its own memory.

pub(crate) const NOWHERE: u32 = u32::MAX;
const HOST_ACCESS_AND_COHERENT: u32 = 0b11;
const READ_ONLY: u32 = 1 << 3;

/// Nothing migrates, since the GPU's memory is the host's. Locations are kept for the program to read back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Attributes {
    pub preferred: u32,
    pub prefetched: u32,
    pub flags: u32,
    pub granularity: u32,
    /// One bit for each GPU.
    pub access: u64,
    pub access_in_place: u64,
}

impl Default for Attributes {
    fn default() -> Self {
        let (preferred, prefetched, flags) = (NOWHERE, NOWHERE, HOST_ACCESS_AND_COHERENT);
        Self { preferred, prefetched, flags, granularity: 9, access: 0, access_in_place: 0 }
    }
}

impl Attributes {
    pub fn is_writable(&self) -> bool {
        self.flags & READ_ONLY == 0
    }
}
