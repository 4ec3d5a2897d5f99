//! A CU's local data share: its banks, and the ports that pairs of SIMDs reach it through.

use wavetank_exec::{LANES, Touch};

use crate::cost::LdsAccess;
use crate::hardware::Hardware;
use crate::pipe::{Pipe, Span};

const MAX_BANKS: usize = 64;

/// Cycles in the banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BankCycles {
    pub total: u32,
    /// Of them, those lost to different addresses in one bank, and to atomics on one address.
    pub bank_conflicts: u32,
    pub address_conflicts: u32,
}

/// An instruction's last pattern of addresses. Conflicts do not change when every lane moves by the same amount, so
/// in most loops they are worked out once.
pub struct KnownConflicts {
    lanes: u64,
    offsets: [u32; LANES],
    cycles: BankCycles,
}

pub struct Lds {
    bank_count: u32,
    banks: Pipe,
    /// Inward and outward, for each pair of SIMDs.
    ports: Vec<[Pipe; 2]>,
    /// For a dword of every lane.
    row: Span,
    latency: u64,
}

impl Lds {
    pub fn new(hardware: &Hardware) -> Lds {
        Lds {
            bank_count: hardware.timing.lds_banks.next_power_of_two(),
            banks: Pipe::default(),
            ports: vec![Default::default(); hardware.simds.div_ceil(2)],
            row: Span::of(4.0 * LANES as f64 / f64::from(hardware.timing.lds_port_bytes)),
            latency: hardware.timing.lds_latency_cycles.into(),
        }
    }

    /// For an instruction that reaches no address, such as a permute.
    pub fn crossbar_cycles(&self) -> BankCycles {
        BankCycles { total: LANES as u32 / self.bank_count, ..BankCycles::default() }
    }

    #[inline]
    pub fn bank_cycles(&self, touch: &Touch, access: LdsAccess, known: &mut Option<Box<KnownConflicts>>) -> BankCycles {
        let origin = touch.offsets[touch.lanes.trailing_zeros() as usize % LANES] & !15;
        let is_same = |known: &&KnownConflicts| {
            let differences = known.offsets.iter().zip(&touch.offsets).map(|(old, new)| old ^ new.wrapping_sub(origin));
            known.lanes == touch.lanes && differences.fold(0, |any, difference| any | difference) == 0
        };
        if let Some(known) = known.as_deref().filter(is_same) {
            return known.cycles;
        }
        let cycles = bank_cycles(touch, access, self.bank_count);
        let pattern =
            KnownConflicts { lanes: touch.lanes, offsets: touch.offsets.map(|it| it.wrapping_sub(origin)), cycles };
        match known {
            Some(known) => **known = pattern,
            None => *known = Some(Box::new(pattern)),
        }
        cycles
    }

    /// Returns when the access began, and when it is done.
    #[inline]
    pub fn serve(&mut self, simd: usize, access: LdsAccess, cycles: u32, now: u64) -> (u64, u64) {
        let [inward, outward] = &mut self.ports[simd / 2];
        // The addresses go in by the same port as the data.
        let (going_in, coming_out) = (self.row.times(1 + access.dwords_in), self.row.times(access.dwords_out));
        let began = inward
            .book(now, going_in)
            .max(self.banks.book(now, Span::whole(cycles)))
            .max(outward.book(now, coming_out));
        (began, began + going_in.cycles() + u64::from(cycles).max(coming_out.cycles()) + self.latency)
    }
}

/// The banks serve as many lanes at once as their width allows. Within such a group, lanes that read one address
/// share it, and different addresses in one bank take turns.
fn bank_cycles(touch: &Touch, access: LdsAccess, banks: u32) -> BankCycles {
    let width = (u32::from(touch.bytes) / access.passes).next_power_of_two().max(4);
    let (group_size, width_shift) = ((4 * banks / width) as usize, width.ilog2());
    let interleaves = width == 16 && !touch.write && banks == 32;
    let mut cycles = BankCycles::default();
    for first in (0..LANES).step_by(group_size) {
        // For each run of banks as wide as the access: the lanes with distinct addresses there, their number, and the
        // number of all its lanes.
        let (mut distinct, mut counts) = ([0u64; MAX_BANKS], [[0u8; 2]; MAX_BANKS]);
        let (mut by_bank, mut by_lane) = (1, 1);
        let lanes = (first..first + group_size).map(|place| if interleaves { wide_read_lane(place) } else { place });
        for lane in lanes.filter(|lane| touch.lanes >> lane & 1 != 0) {
            let element = touch.offsets[lane] >> width_shift;
            let bank = element as usize & (group_size - 1);
            let mut others = distinct[bank];
            while others != 0 && touch.offsets[others.trailing_zeros() as usize] >> width_shift != element {
                others &= others - 1;
            }
            distinct[bank] |= u64::from(others == 0) << lane;
            let [addresses, all] = &mut counts[bank];
            (*addresses, *all) = (*addresses + u8::from(others == 0), *all + 1);
            (by_bank, by_lane) = (u32::from(*addresses).max(by_bank), u32::from(*all).max(by_lane));
        }
        let turns = if access.is_atomic { by_lane } else { by_bank };
        cycles.total += access.passes * turns;
        cycles.bank_conflicts += access.passes * (by_bank - 1);
        cycles.address_conflicts += access.passes * (turns - by_bank);
    }
    cycles
}

/// A 16-byte read serves lanes 0-3 with 20-23, 4-7 with 16-19, 8-11 with 28-31, 12-15 with 24-27, and so on from 32.
fn wide_read_lane(place: usize) -> usize {
    const QUADS: [usize; 8] = [0, 5, 1, 4, 2, 7, 3, 6];
    place / 32 * 32 + 4 * QUADS[place / 4 % 8] + place % 4
}

#[cfg(test)]
mod tests {
    use wavetank_exec::Space;

    use super::*;

    fn cycles(bytes: u8, lanes: u64, is_atomic: bool, address: impl Fn(u32) -> u32) -> [u32; 3] {
        let offsets = std::array::from_fn(|lane| address(lane as u32));
        let touch =
            Touch { space: Space::Lds, write: is_atomic, bytes, lanes, base: 0, deltas: [0, 4, 8, 12], offsets };
        let cycles = bank_cycles(&touch, LdsAccess { dwords_in: 0, dwords_out: 0, passes: 1, is_atomic }, 32);
        [cycles.total, cycles.bank_conflicts, cycles.address_conflicts]
    }

    #[test]
    fn consecutive_lanes_move_128_bytes_a_cycle_at_every_width() {
        for bytes in [4, 8, 16] {
            assert_eq!(cycles(bytes, u64::MAX, false, |lane| lane * u32::from(bytes)), [u32::from(bytes) / 2, 0, 0]);
        }
    }

    #[test]
    fn one_address_is_broadcast_to_reads_and_serial_for_atomics() {
        assert_eq!(cycles(4, u64::MAX, false, |_| 40), [2, 0, 0]);
        assert_eq!(cycles(4, u64::MAX, true, |_| 40), [64, 0, 62]);
    }

    #[test]
    fn a_stride_conflicts_by_the_factor_that_it_shares_with_the_banks() {
        for (stride, ways) in [(2, 2), (3, 1), (12, 4), (32, 32), (33, 1)] {
            assert_eq!(cycles(4, u64::MAX, false, |lane| 4 * stride * lane), [2 * ways, 2 * (ways - 1), 0]);
        }
    }
}
