//! The ways to address memory, and where the manuals put each lane's bytes. Addresses are in `v[0:1]`, a base or a
//! resource in `s[8:11]`, and a scalar offset in `s12`.

use wavetank_exec::{PRIVATE_APERTURE, SHARED_APERTURE};
use wavetank_isa::Isa;

use super::state::{Dice, LDS, LDS_BYTES, SCRATCH, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Global,
    GlobalFromBase,
    Flat,
    ScratchByVector,
    ScratchByScalar,
    ScratchByBoth,
    ScratchByNeither,
    Raw,
    Unbound,
    /// No address register, and a resource that adds the lane's number to the index.
    ByLane,
    Indexed,
    Structured,
    Swizzled,
    Lds,
}

use Way::*;

pub const BUFFER_WAYS: [Way; 6] = [Raw, Unbound, ByLane, Indexed, Structured, Swizzled];
pub const OTHER_WAYS: [Way; 7] =
    [Global, GlobalFromBase, Flat, ScratchByVector, ScratchByScalar, ScratchByBoth, ScratchByNeither];

/// What each lane moves.
#[derive(Clone, Copy)]
pub struct Element {
    pub bytes: usize,
    /// An atomic or a formatted element: it is aligned, and in range with all its dwords or with none.
    pub is_whole: bool,
}

/// The places of bytes in LDS. Each dword is in range or out of it.
pub fn in_lds(address: u32, bytes: usize) -> Vec<Option<usize>> {
    let fits = |byte: usize| address as usize + bytes.min(byte / 4 * 4 + 4) <= LDS_BYTES;
    (0..bytes).map(|byte| fits(byte).then_some(LDS + address as usize + byte)).collect()
}

impl Way {
    pub fn family(self) -> &'static str {
        match self {
            Global | GlobalFromBase => "global",
            Flat => "flat",
            ScratchByVector | ScratchByScalar | ScratchByBoth | ScratchByNeither => "scratch",
            Lds => "ds",
            _ => "buffer",
        }
    }

    pub fn exists_on(self, isa: Isa) -> bool {
        isa.is_cdna3_or_later() || !matches!(self, ScratchByBoth | ScratchByNeither)
    }

    pub fn offset(self) -> i32 {
        if matches!(self, Global | GlobalFromBase) { -24 } else { 8 }
    }

    /// Operands in assembly order. An absent `result` or `data` is empty.
    pub fn operands(self, result: &str, data: &str) -> String {
        let (address, rest) = match self {
            Global => ("v[0:1]", "off"),
            GlobalFromBase => ("v0", "s[8:9]"),
            Flat => ("v[0:1]", ""),
            ScratchByVector => ("v0", "off"),
            ScratchByScalar => ("off", "s12"),
            ScratchByBoth => ("v0", "s12"),
            ScratchByNeither => ("off", "off"),
            Raw | Unbound => ("v0", "s[8:11], s12 offen"),
            ByLane => ("off", "s[8:11], s12"),
            Indexed => ("v0", "s[8:11], s12 idxen"),
            Structured | Swizzled => ("v[0:1]", "s[8:11], s12 idxen offen"),
            Lds => ("v0", ""),
        };
        let all = if self.family() == "buffer" { [result, data, address, rest] } else { [result, address, data, rest] };
        let present: Vec<&str> = all.into_iter().filter(|operand| !operand.is_empty()).collect();
        format!("{} offset:{}", present.join(", "), self.offset())
    }

    /// Chooses addresses. Two lanes' elements are the same or are apart, so only the order of lanes matters.
    pub fn aim(self, state: &mut State, dice: &mut Dice, Element { bytes, is_whole }: Element) {
        let (step, is_ragged) = (bytes.next_power_of_two() as u32, dice.is_ragged());
        let skew = if is_ragged && !is_whole { dice.rng.u32(..8) } else { 0 };
        let slots = dice.slots(1536 / step);
        let lds_start = if is_ragged { LDS_BYTES as u32 - 768 } else { 0 };
        state.s[12] = 16;
        for (lane, slot) in slots.into_iter().enumerate() {
            let (offset, index) = (slot * step + skew, slot % 48);
            let arena = state.bases[usize::from(is_ragged && dice.rng.bool())];
            let address = match (self, if is_ragged { dice.rng.u8(..3) } else { 0 }) {
                (Global, _) => arena + u64::from(offset) + 24,
                (Flat, 1) => SHARED_APERTURE + u64::from(lds_start + offset),
                // Scratch interleaves dwords, so it has no wider atomic.
                (Flat, 2) if !is_whole || bytes == 4 => PRIVATE_APERTURE + u64::from(offset % 32),
                (Flat, _) => arena + u64::from(offset),
                (ScratchByVector | ScratchByBoth, _) => u64::from(offset % 24),
                (Lds, _) => u64::from(lds_start + offset),
                (Indexed | Structured | Swizzled, _) => u64::from(index) | u64::from(index % 2 * 8) << 32,
                _ => offset.into(),
            };
            state.set(0, 2, lane, address.into());
        }
        const DWORDS: u32 = 4 << 15;
        let records = |few: u32, all: u32| if is_ragged { few } else { all };
        let (stride, records, flags) = match self {
            GlobalFromBase => return state.set_pair(8, state.bases[1] + 24),
            ScratchByScalar => return state.s[12] += skew,
            Raw => (0, records(slots[20] * step + 8 + dice.rng.u32(..=step + skew), 2000), DWORDS),
            Unbound => (0, 2000, 0),
            ByLane => (16, 0, 1 << 23),
            Indexed | Structured => (32, records(24, 48), DWORDS),
            Swizzled => (32 | 1 << 15, records(24, 48), DWORDS | dice.rng.u32(..2) << 21),
            _ => return,
        };
        state.set_pair(8, state.bases[0] | stride << 48);
        (state.s[10], state.s[11]) = (records, flags);
    }

    pub fn places(self, state: &State, lane: usize, element: Element) -> Vec<Option<usize>> {
        let (wide, narrow) = (state.get(0, 2, lane) as u64, state.v[0][lane]);
        let from = |first: usize| (first..first + element.bytes).map(Some).collect();
        let global = |address: u64| from(state.global(address.wrapping_add_signed(self.offset().into())));
        let private = |address: u32| from(SCRATCH + 64 * lane + address as usize + 8);
        match (self, wide >> 32 << 32) {
            (Lds, _) | (Flat, SHARED_APERTURE) => in_lds(narrow + 8, element.bytes),
            (ScratchByVector, _) | (Flat, PRIVATE_APERTURE) => private(narrow),
            (Global | Flat, _) => global(wide),
            (GlobalFromBase, _) => global(state.pair(8) + u64::from(narrow)),
            (ScratchByScalar, _) => private(state.s[12]),
            (ScratchByBoth, _) => private(state.s[12] + narrow),
            (ScratchByNeither, _) => private(0),
            (Unbound, _) => vec![None; element.bytes],
            (Raw, _) => self.in_buffer(state, 0, narrow + 8, element),
            (ByLane, _) => self.in_buffer(state, lane as u32, 8, element),
            (Indexed, _) => self.in_buffer(state, narrow, 8, element),
            (Structured | Swizzled, _) => self.in_buffer(state, narrow, state.v[1][lane] + 8, element),
        }
    }

    fn in_buffer(self, state: &State, index: u32, offset: u32, element: Element) -> Vec<Option<usize>> {
        let base = (state.pair(8) & ((1 << 48) - 1)) + u64::from(state.s[12]);
        let (stride, records, indices) = (state.s[9] >> 16 & 0x3fff, state.s[10], 8 << (state.s[11] >> 21 & 3));
        let bytes = element.bytes as u32;
        let place = |byte: u32| {
            let is_in_range = match self {
                Raw => offset + if element.is_whole { bytes } else { bytes.min(byte / 4 * 4 + 4) } <= records,
                ByLane => true,
                _ => index < records,
            };
            let offset = offset + byte;
            let within = match self {
                Swizzled => (index / indices * stride + offset / 4 * 4) * indices + index % indices * 4 + offset % 4,
                _ => index * stride + offset,
            };
            is_in_range.then(|| state.global(base + u64::from(within)))
        };
        (0..bytes).map(place).collect()
    }
}
