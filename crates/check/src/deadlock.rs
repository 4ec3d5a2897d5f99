//! Notices waves that go round a loop and change nothing: their registers and what they load are the same each time.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use wavetank_exec::Wave;

use crate::Place;
use crate::code::SiteId;
use crate::findings::Step;

/// Instructions between looks at a wave.
const INTERVAL: u32 = 1024;

#[derive(Default)]
pub(crate) struct Pulse {
    instructions: u32,
    /// A digest of what it has loaded since the last look.
    loaded: u64,
    last_load: Option<SiteId>,
    recent: [u64; 4],
    pub is_stuck: bool,
}

/// What has happened in a dispatch since anything last changed.
#[derive(Default)]
pub(crate) struct Standstill {
    pub has_moved: bool,
    /// The looks that found a wave as it was before.
    pub repeats: u64,
    /// A stuck wave's load, or its branch if it has none, and whether it is a load.
    pub place: Option<(Place, bool)>,
    /// A stuck wave reads memory that the host can write at any time.
    pub waits_for_host: bool,
}

impl Pulse {
    #[inline]
    pub fn count(&mut self) {
        self.instructions = self.instructions.saturating_add(1);
    }

    pub fn note_load(&mut self, step: &Step, wave: &Wave) {
        let values = wave.register(step.site.instruction.dst.registers().start);
        let value = values.get(usize::from(step.first_lane().unwrap_or(0))).or(values.first()).copied().unwrap_or(0);
        self.loaded = (self.loaded ^ u64::from(value)).wrapping_mul(step.site.fingerprint).rotate_left(23);
        self.last_load = Some(step.id);
    }

    /// For a wave that has just branched backwards. Says whether it was seen to be stuck.
    pub fn look(&mut self, step: &Step, wave: &Wave, standstill: &mut Standstill) -> bool {
        if self.instructions < INTERVAL {
            return false;
        }
        let mut hasher = FixedState::default().build_hasher();
        (wave.pc(), wave.scc(), wave.sgprs(), self.loaded).hash(&mut hasher);
        wave.vgprs().for_each(|row| row.hash(&mut hasher));
        self.is_stuck = self.recent.contains(&hasher.finish());
        if self.is_stuck {
            standstill.repeats += 1;
            let place = step.at(self.last_load.unwrap_or(step.id), step.wave, step.first_lane());
            standstill.place = standstill.place.filter(|(_, loads)| *loads).or(Some((place, self.last_load.is_some())));
        } else {
            self.recent.rotate_right(1);
            (self.recent[0], standstill.has_moved) = (hasher.finish(), true);
        }
        (self.instructions, self.loaded, self.last_load) = (0, 0, None);
        self.is_stuck
    }
}
