//! Gathers the lanes of a vector access into pieces of memory, and finds how long the L1 takes to look them up.
//!
//! The L1 serves four lanes a cycle. They take turns where their lines share a tag memory, or their words share a data
//! bank. An access of dwords goes four times as fast if each four lanes use one address, or consecutive ones.

use wavetank_exec::{Home, LANES, Touch};

use crate::hardware::PIECE;
use crate::memory::Place;

const QUAD: usize = 4;
const QUADS: usize = LANES / QUAD;
/// The address unit takes this long over a wave, however few lanes are active.
const LEAST_CYCLES: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub place: Place,
    /// A bit for each that is touched.
    pub dwords: u16,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Coalesced {
    /// In the order of the lanes. Only neighbouring lanes merge, so a piece can come again.
    pub pieces: Vec<Piece>,
    cycles: u32,
    /// Of the cycles, those lost to conflicts.
    pub conflict_cycles: u32,
    pub lookups: u32,
    /// Lanes; or groups of four, where the access goes at the faster rate.
    pub accesses: u32,
    pub is_fast: bool,
    /// The most lanes on one address.
    pub rounds: u32,
}

/// How the L1 is organised.
#[derive(Clone, Copy)]
pub struct Banking {
    /// The base-2 logarithm of a line's bytes.
    pub line_shift: u32,
    pub set_mask: u64,
}

/// An instruction's last pattern of addresses. When every lane moves by the same number of lines, only the pieces move.
pub struct KnownLanes {
    pattern: Pattern,
    /// The first lane's line, in pieces.
    origin: u32,
    coalesced: Coalesced,
}

#[derive(PartialEq, Eq)]
struct Pattern {
    lanes: u64,
    bytes: u8,
    deltas: [u32; 4],
    /// From the start of the first lane's line.
    offsets: [u32; LANES],
}

impl Coalesced {
    /// Does what `add` does to an empty one, but calls it only if the touch is unlike the known one.
    #[inline]
    pub fn recall(
        &mut self,
        known: &mut Option<Box<KnownLanes>>,
        touch: &Touch,
        (base, home): (u64, Home),
        banking: Banking,
        add: impl FnOnce(&mut Coalesced),
    ) {
        let &Touch { lanes, bytes, deltas, mut offsets, .. } = touch;
        let first = offsets[lanes.trailing_zeros() as usize % LANES];
        let address = base.wrapping_add(first.into());
        // Further apart, different distances could look alike in 32 bits.
        if offsets.iter().fold(0, |any, offset| any | offset) >> 30 != 0 || address >> 62 != 0 {
            return add(self);
        }
        let line = address >> banking.line_shift << banking.line_shift;
        let (origin, shift) = ((line / PIECE) as u32, ((address - line) as u32).wrapping_sub(first));
        offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_add(shift));
        let pattern = Pattern { lanes, bytes, deltas, offsets };
        match known {
            Some(known) if known.pattern == pattern => {
                self.copy(&known.coalesced);
                let moved = origin.wrapping_sub(known.origin);
                self.pieces
                    .iter_mut()
                    .for_each(|it| it.place = Place { piece: it.place.piece.wrapping_add(moved), home });
            }
            Some(known) => {
                add(self);
                (known.pattern, known.origin) = (pattern, origin);
                known.coalesced.copy(self);
            }
            None => {
                add(self);
                known
                    .insert(Box::new(KnownLanes { pattern, origin, coalesced: Coalesced::default() }))
                    .coalesced
                    .copy(self);
            }
        }
    }

    #[inline]
    fn copy(&mut self, other: &Coalesced) {
        self.pieces.clone_from(&other.pieces);
        *self = Coalesced { pieces: std::mem::take(&mut self.pieces), ..*other };
    }

    pub fn clear(&mut self) {
        self.pieces.clear();
        *self = Coalesced { pieces: std::mem::take(&mut self.pieces), ..Coalesced::default() };
    }

    pub fn cycles(&self) -> u32 {
        self.cycles.max(LEAST_CYCLES)
    }

    /// `base` is the physical address that the touch's offsets count from.
    pub fn add(&mut self, touch: &Touch, base: u64, home: Home, banking: Banking) {
        let bytes = u32::from(touch.bytes);
        if touch.is_adjacent() {
            return self.add_lanes(touch, base, bytes, home, banking);
        }
        for &delta in &touch.deltas[..bytes.div_ceil(4) as usize] {
            self.add_lanes(touch, base.wrapping_add(delta.into()), 4, home, banking);
        }
    }

    pub fn count_rounds(&mut self, touch: &Touch) {
        let mut offsets: Vec<u32> =
            (0..LANES).filter(|lane| touch.lanes >> lane & 1 != 0).map(|lane| touch.offsets[lane]).collect();
        offsets.sort_unstable();
        self.rounds = offsets.chunk_by(PartialEq::eq).fold(self.rounds, |most, run| most.max(run.len() as u32));
    }

    fn add_lanes(&mut self, touch: &Touch, base: u64, bytes: u32, home: Home, banking: Banking) {
        let mut quads = [Quad::IDLE; QUADS];
        let mut is_fast = bytes <= 4;
        // Lanes that carry on where the last left off are added as one run.
        let mut run = 0..0;
        for (number, offsets) in touch.offsets.as_chunks::<QUAD>().0.iter().enumerate() {
            let lanes = (touch.lanes >> (QUAD * number)) as u8 & 15;
            if lanes == 0 {
                continue;
            }
            let quad = &mut quads[number];
            *quad = Quad::of(offsets, lanes, bytes);
            is_fast &= quad.is_regular;
            for &offset in &quad.starts[..quad.count] {
                let start = base.wrapping_add(offset.into());
                if !(run.start..=run.end).contains(&start) {
                    self.add_bytes(std::mem::replace(&mut run, start..start), home);
                }
                run.end = run.end.max(start.saturating_add(quad.bytes.into()));
            }
        }
        self.add_bytes(run, home);

        self.is_fast = is_fast;
        let active = quads.iter().filter(|quad| quad.count > 0);
        self.accesses += if is_fast { active.clone().count() as u32 } else { touch.lanes.count_ones() };
        let line = |offset: u32| base.wrapping_add(offset.into()) >> banking.line_shift;
        let mut serve = |(lookups, cycles): (u32, u32)| {
            self.lookups += lookups;
            self.cycles += cycles;
            self.conflict_cycles += cycles.saturating_sub(1);
        };
        if is_fast {
            for group in quads.as_chunks::<QUAD>().0 {
                serve(turns(
                    group.iter().filter(|quad| quad.count > 0).map(|quad| line(quad.starts[0])),
                    banking.set_mask,
                ));
            }
            return;
        }
        for quad in active {
            if quad.is_regular {
                serve((1, 1));
                continue;
            }
            let starts = quad.starts[..quad.count].iter();
            let (lines, by_tags) = turns(starts.clone().map(|&offset| line(offset)), banking.set_mask);
            // Dwords come from four banks, and wider words from as many as fill a piece.
            let word_shift = bytes.next_power_of_two().max(4).ilog2();
            let bank_mask = if bytes <= 4 { 3 } else { (PIECE >> word_shift) - 1 };
            let (_, by_data) = turns(starts.map(|&offset| base.wrapping_add(offset.into()) >> word_shift), bank_mask);
            serve((lines, by_tags.max(by_data).max(if bytes <= 4 { lines.min(2) } else { 1 })));
        }
    }

    fn add_bytes(&mut self, bytes: std::ops::Range<u64>, home: Home) {
        let (mut dword, end) = (bytes.start / 4, bytes.end.div_ceil(4));
        while dword < end && !bytes.is_empty() {
            let count = (16 - dword % 16).min(end - dword);
            let (place, dwords) =
                (Place { piece: (dword / 16) as u32, home }, (((1u32 << count) - 1) << (dword % 16)) as u16);
            match self.pieces.iter_mut().rev().take(2 * QUAD).find(|piece| piece.place.piece == place.piece) {
                Some(piece) => piece.dwords |= dwords,
                None => self.pieces.push(Piece { place, dwords }),
            }
            dword += count;
        }
    }
}

/// Four neighbouring lanes, as `count` runs of so many bytes.
#[derive(Clone, Copy)]
struct Quad {
    starts: [u32; QUAD],
    count: usize,
    bytes: u32,
    /// Its active lanes use one address, or consecutive ones.
    is_regular: bool,
}

impl Quad {
    const IDLE: Quad = Quad { starts: [0; QUAD], count: 0, bytes: 0, is_regular: true };

    #[inline]
    fn of(offsets: &[u32; QUAD], lanes: u8, bytes: u32) -> Quad {
        let mut quad = Quad { starts: *offsets, count: QUAD, bytes, is_regular: false };
        if lanes != 15 {
            quad.count = 0;
            for lane in (0..QUAD).filter(|lane| lanes >> lane & 1 != 0) {
                quad.starts[quad.count] = offsets[lane];
                quad.count += 1;
            }
        }
        let step = if quad.count > 1 { quad.starts[1].wrapping_sub(quad.starts[0]) } else { 0 };
        let keeps_step =
            |lane: usize| lane >= quad.count || quad.starts[lane].wrapping_sub(quad.starts[lane - 1]) == step;
        if (step == 0 || step == bytes) && keeps_step(2) && keeps_step(3) {
            return Quad { count: 1, bytes: bytes + step * (quad.count as u32 - 1), is_regular: true, ..quad };
        }
        quad
    }
}

/// Of up to four numbers: how many differ, and the most different ones that agree under the mask.
#[inline]
fn turns(numbers: impl Iterator<Item = u64>, mask: u64) -> (u32, u32) {
    let (mut distinct, mut count, mut most) = ([0; QUAD], 0, 0);
    for number in numbers {
        if distinct[..count].iter().all(|&other| other != number) {
            most = most.max(1 + distinct[..count].iter().filter(|&&other| (other ^ number) & mask == 0).count());
            distinct[count] = number;
            count += 1;
        }
    }
    (count as u32, most as u32)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use wavetank_exec::Space;

    use super::*;

    fn coalesce(bytes: u8, lanes: u64, base: u64, offsets: [u32; LANES]) -> Coalesced {
        let touch = Touch { space: Space::Global, write: false, bytes, lanes, base, deltas: [0, 4, 8, 12], offsets };
        let mut coalesced = Coalesced::default();
        coalesced.add(&touch, base, Home::Local, Banking { line_shift: 6, set_mask: 3 });
        coalesced
    }

    #[test]
    fn the_pieces_hold_exactly_the_dwords_that_the_lanes_touch() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let bytes = random.choice([1, 2, 4, 8, 12, 16]).unwrap();
            let (stride, noise) =
                (random.choice([0, bytes.into(), 8, 64, 200]).unwrap(), random.choice([1, 1, 300]).unwrap());
            let offsets = std::array::from_fn(|lane| stride * lane as u32 + random.u32(..noise));
            let (lanes, base) = (if random.bool() { u64::MAX } else { random.u64(..) }, random.u64(..1000));
            let starts = (0..LANES).filter(|lane| lanes >> lane & 1 != 0).map(|lane| base + u64::from(offsets[lane]));
            let expected: BTreeSet<u64> =
                starts.flat_map(|start| start..start + u64::from(bytes)).map(|byte| byte / 4).collect();
            let pieces = coalesce(bytes, lanes, base, offsets).pieces;
            let dwords_of = |&Piece { place, dwords }| {
                (0..16).filter(move |bit| dwords >> bit & 1 != 0).map(move |bit| 16 * u64::from(place.piece) + bit)
            };
            assert_eq!(pieces.iter().flat_map(dwords_of).collect::<BTreeSet<_>>(), expected);
        }
    }

    #[test]
    fn a_recalled_access_is_the_same_as_one_that_is_worked_out() {
        let (mut random, mut known, mut recalled) = (fastrand::Rng::with_seed(3), None, 0);
        let banking = Banking { line_shift: 7, set_mask: 3 };
        for _ in 0..300 {
            let (bytes, stride) = (random.choice([1, 4, 8, 16]).unwrap(), random.choice([0, 4, 8, 16, 200]).unwrap());
            let (noise, lanes) =
                (random.choice([1, 300]).unwrap(), if random.bool() { u64::MAX } else { random.u64(1..) });
            let offsets: [u32; LANES] = std::array::from_fn(|lane| stride * lane as u32 + random.u32(..noise));
            for _ in 0..8 {
                let (base, moved) =
                    (64 * random.u64(..1 << 34), random.choice([4, 64, 128]).unwrap() * random.u32(..99));
                let (offsets, deltas) = (offsets.map(|offset| offset + moved), [0, 4, 8, 12]);
                let touch = Touch { space: Space::Global, write: false, bytes, lanes, base, deltas, offsets };
                let (mut ours, mut expected) = (Coalesced::default(), Coalesced::default());
                expected.add(&touch, base, Home::Local, banking);
                recalled += 1;
                ours.recall(&mut known, &touch, (base, Home::Local), banking, |ours| {
                    recalled -= 1;
                    ours.add(&touch, base, Home::Local, banking);
                });
                assert_eq!(ours, expected);
            }
        }
        assert!(recalled > 300, "only {recalled} were recalled");
    }

    /// An MI210 moves 59, 7.9 and 3.97 bytes a cycle at these strides of floats, and 31.8, 15.9 and 7.9 at these of doubles.
    #[test]
    fn strides_take_the_measured_cycles() {
        for (bytes, stride, cycles) in
            [(4, 0, 4), (4, 1, 4), (4, 2, 32), (4, 4, 64), (8, 1, 16), (8, 9, 16), (8, 4, 32), (8, 17, 32), (8, 16, 64)]
        {
            let offsets = std::array::from_fn(|lane| u32::from(bytes) * stride * lane as u32);
            assert_eq!(coalesce(bytes, u64::MAX, 0, offsets).cycles(), cycles, "{bytes} bytes, stride {stride}");
        }
    }
}
