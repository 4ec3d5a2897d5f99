//! Whose memory a range would be on a real machine, which decides how long a GPU takes to reach it.

use wavetank_gpu::Home;

use super::{Attributes, VRAM};

/// The flags of an allocation that make it fine-grained or uncached.
const COHERENT_ALLOCATION: u32 = 0b111 << 24;
const COHERENT_RANGE: u32 = 1 << 1;
/// How SVM attributes name the host.
const HOST: u32 = 0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Location {
    /// The id of a GPU, or `None` for the host.
    gpu_id: Option<u32>,
    coherent: bool,
}

impl Location {
    pub fn of_allocation(gpu_id: u32, flags: u32) -> Self {
        Self { gpu_id: (flags & VRAM != 0).then_some(gpu_id), coherent: flags & COHERENT_ALLOCATION != 0 }
    }

    /// The program's own pages are where it prefetched them. With XNACK they move to the GPU that `uses` them, unless
    /// the program prefers another place.
    pub fn of_range(attributes: &Attributes, gpu_ids: &[u32], uses: Option<u32>) -> Self {
        let is_gpu = |id: &u32| gpu_ids.contains(id);
        let gpu_id = match uses {
            None => Some(attributes.prefetched).filter(is_gpu),
            Some(_) if attributes.preferred == HOST => None,
            Some(user) => Some(attributes.preferred).filter(is_gpu).or(Some(user)),
        };
        Self { gpu_id, coherent: attributes.flags & COHERENT_RANGE != 0 }
    }

    /// A GPU's own memory, and not of a kind that is made for sharing with the host.
    pub fn is_plain_vram(self) -> bool {
        self.gpu_id.is_some() && !self.coherent
    }

    pub fn seen_from(self, gpu_id: u32) -> Home {
        match self.gpu_id {
            None => Home::Host { coherent: self.coherent },
            Some(owner) if owner == gpu_id => Home::Local,
            Some(_) => Home::Peer { coherent: self.coherent },
        }
    }
}
