//! What a wave learns of the hardware around it when no timing model runs: the host's time, and a nominal place.

use std::time::Instant;

use wavetank_exec::{Platform, WaveSync};
use wavetank_machine::Machine;
use wavetank_timing::REAL_TIME_MEGAHERTZ;

pub(crate) struct Untimed {
    started: Instant,
    megahertz: u64,
    xcds: u64,
    engines_per_xcd: u64,
    cus_per_xcd: u64,
    wave_sync: WaveSync,
}

impl Untimed {
    pub fn new(machine: &Machine) -> Untimed {
        let xcds = u64::from(machine.xcd_count().max(1));
        Untimed {
            started: Instant::now(),
            megahertz: machine.device().max_engine_clk_fcompute.into(),
            xcds,
            engines_per_xcd: u64::from(machine.device().num_shader_engines).max(1),
            cus_per_xcd: (u64::from(machine.compute_units()) / xcds).max(1),
            wave_sync: WaveSync::default(),
        }
    }

    fn ticks(&self, megahertz: u64) -> u64 {
        (self.started.elapsed().as_nanos() * u128::from(megahertz) / 1000) as u64
    }
}

impl Platform for Untimed {
    fn cycles(&self) -> u64 {
        self.ticks(self.megahertz)
    }

    fn real_time(&self) -> u64 {
        self.ticks(REAL_TIME_MEGAHERTZ.into())
    }

    /// Workgroups are dealt to the XCDs in turn, and there to the shader engines and their CUs.
    fn hardware_ids(&self, workgroup: u64, wave: u32) -> (u32, u32) {
        let (xcd, cu) = (workgroup % self.xcds, workgroup / self.xcds % self.cus_per_xcd);
        let (engine, cu) = ((cu % self.engines_per_xcd) as u32, (cu / self.engines_per_xcd) as u32);
        ((wave / 4) | (wave % 4) << 4 | (cu % 16) << 8 | (engine % 8) << 13, xcd as u32)
    }

    fn wave_sync(&self) -> Option<&WaveSync> {
        Some(&self.wave_sync)
    }
}
