//! What a CU has left to give to workgroups.

use wavetank_machine::Allotment;

/// A SIMD keeps its slots in the bits of a word.
const MAX_SLOTS: u32 = u64::BITS;

/// Why a workgroup does not fit: how many SIMDs lack each of their resources, and whether the CU lacks each of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shortage(pub [u64; 5]);

#[derive(Clone, Copy)]
struct SimdRoom {
    /// A bit for each free slot.
    slots: u64,
    vgprs: u32,
    sgprs: u32,
}

impl SimdRoom {
    /// How many more waves it holds, by each resource.
    fn waves(&self, demand: &Allotment) -> [u32; 3] {
        [self.slots.count_ones(), self.vgprs / demand.vgprs, self.sgprs / demand.sgprs]
    }

    fn fits(&self, demand: &Allotment) -> u32 {
        self.waves(demand).into_iter().fold(u32::MAX, u32::min)
    }
}

pub struct Room {
    simds: Vec<SimdRoom>,
    lds: u32,
    barriers: u32,
    next_simd: usize,
}

impl Room {
    pub fn new(supply: &Allotment, simds: usize) -> Room {
        let simd = |simd: usize| {
            let slots = (supply.waves + (simds - 1 - simd) as u32) / simds as u32;
            let slots = u64::MAX.checked_shr(MAX_SLOTS.saturating_sub(slots)).unwrap_or(0);
            SimdRoom { slots, vgprs: supply.vgprs, sgprs: supply.sgprs }
        };
        Room { simds: (0..simds).map(simd).collect(), lds: supply.lds, barriers: supply.barriers, next_simd: 0 }
    }

    /// How many more workgroups fit.
    pub fn workgroups(&self, demand: &Allotment) -> u64 {
        let waves = self.simds.iter().map(|simd| simd.fits(demand)).sum();
        let needs = [(waves, demand.waves), (self.lds, demand.lds), (self.barriers, demand.barriers)];
        needs.into_iter().filter_map(|(left, each)| left.checked_div(each)).min().unwrap_or(0).into()
    }

    /// `None` if the workgroup fits.
    pub fn shortage(&self, demand: &Allotment) -> Option<Shortage> {
        let lacks_waves = self.simds.iter().map(|simd| simd.fits(demand)).sum::<u32>() < demand.waves;
        let (lacks_lds, lacks_barrier) = (self.lds < demand.lds, self.barriers < demand.barriers);
        let lacking = |resource: usize| {
            let is_short =
                |simd: &&SimdRoom| simd.waves(demand)[resource] < demand.waves.div_ceil(self.simds.len() as u32);
            if lacks_waves { self.simds.iter().filter(is_short).count() as u64 } else { 0 }
        };
        (lacks_waves || lacks_lds || lacks_barrier)
            .then(|| Shortage([lacking(0), lacking(1), lacking(2), lacks_lds.into(), lacks_barrier.into()]))
    }

    /// Takes what the whole of a workgroup that fits needs.
    pub fn take_group(&mut self, demand: &Allotment) {
        (self.lds, self.barriers) = (self.lds - demand.lds, self.barriers - demand.barriers);
    }

    pub fn free_group(&mut self, demand: &Allotment) {
        (self.lds, self.barriers) = (self.lds + demand.lds, self.barriers + demand.barriers);
    }

    /// Gives a wave of a workgroup that fits a SIMD and a slot. The SIMDs take turns.
    pub fn take_wave(&mut self, demand: &Allotment) -> (usize, u32) {
        let count = self.simds.len();
        let mut in_turn = (self.next_simd..self.next_simd + count).map(|simd| simd % count);
        let chosen = in_turn.find(|&simd| self.simds[simd].fits(demand) > 0).expect("the workgroup fits");
        self.next_simd = chosen + 1;
        let simd = &mut self.simds[chosen];
        let slot = simd.slots.trailing_zeros();
        *simd = SimdRoom {
            slots: simd.slots & !(1 << slot),
            vgprs: simd.vgprs - demand.vgprs,
            sgprs: simd.sgprs - demand.sgprs,
        };
        (chosen, slot)
    }

    pub fn free_wave(&mut self, simd: usize, slot: u32, demand: &Allotment) {
        let simd = &mut self.simds[simd];
        *simd = SimdRoom {
            slots: simd.slots | 1 << slot,
            vgprs: simd.vgprs + demand.vgprs,
            sgprs: simd.sgprs + demand.sgprs,
        };
    }
}
