//! Brings what a CU is about to use into the host's caches, while the CUs before it run.
//!
//! Only the model's own state is fetched. The waves' registers are too many lines, most of which would go unused.

use super::resident::{Resident, Slot};
use super::{Cu, Simd};
use crate::prefetch::{prefetch, prefetch_start};

/// About as many instructions as a wave issues in a window.
const INSTRUCTIONS: usize = 16;

/// `upcoming` starts with the CU that is to run until `end`. Each step follows pointers that the one before it fetched.
#[inline]
pub fn warm(cus: &[Cu], upcoming: &[usize], end: u64) {
    let due = |distance: usize| upcoming.get(distance).map(|&cu| &cus[cu]).filter(|cu| cu.next < end);
    if let Some(cu) = due(4) {
        prefetch(cu);
        prefetch(&*cu.simds);
    }
    if let Some(cu) = due(3) {
        prefetch(&*cu.groups);
        cu.due_simds(end).for_each(|simd| prefetch(&*simd.slots));
    }
    if let Some(cu) = due(2) {
        cu.for_due_waves(end, |slot| prefetch_start(&*slot.wave, Resident::HEAD));
    }
    if let Some(cu) = due(1) {
        cu.for_due_waves(end, |slot| {
            let ahead = slot.wave.ahead.remaining();
            prefetch(&ahead[..ahead.len().min(INSTRUCTIONS)]);
            slot.wave.vector.prefetch();
            slot.wave.scalar_or_lds.prefetch();
        });
    }
}

impl Cu {
    #[inline]
    fn due_simds(&self, end: u64) -> impl Iterator<Item = &Simd> {
        self.simds.iter().filter(move |simd| simd.next < end)
    }

    #[inline(always)]
    fn for_due_waves(&self, end: u64, visit: impl Fn(&Slot)) {
        for simd in self.due_simds(end) {
            for slot in simd.slots.iter().filter(|slot| slot.ready < end) {
                visit(slot);
            }
        }
    }
}
