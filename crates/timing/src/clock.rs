//! What a timed wave learns of the hardware around it.

use std::cell::Cell;

use wavetank_exec::{Platform, WaveSync};

/// The rate of `s_memrealtime`, and so of `wall_clock64()`.
pub const REAL_TIME_MEGAHERTZ: u32 = 100;

/// The CU sets the time and the ids before each step.
pub struct Clock<'a> {
    pub now: Cell<u64>,
    pub hardware_ids: Cell<(u32, u32)>,
    pub megahertz: u32,
    pub wave_sync: Option<&'a WaveSync>,
}

impl Platform for Clock<'_> {
    fn cycles(&self) -> u64 {
        self.now.get()
    }

    fn real_time(&self) -> u64 {
        self.now.get() * u64::from(REAL_TIME_MEGAHERTZ) / u64::from(self.megahertz)
    }

    fn hardware_ids(&self, _: u64, _: u32) -> (u32, u32) {
        self.hardware_ids.get()
    }

    fn wave_sync(&self) -> Option<&WaveSync> {
        self.wave_sync
    }
}
