//! An access between its two halves, as the checker sees it: its places are known, and no data has moved.

use super::access::{Extent, Memory, Part};
use super::{Mapping, Space};
use crate::wave::{LANES, Wave, lanes_of};

/// The bytes that one lane touches in one aligned dword.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The dword's address over four. In scratch, a lane's dwords are 64 apart.
    pub word: u64,
    /// A bit for each byte.
    pub bytes: u8,
    pub lane: u8,
    /// Where the dword's first byte would be in the lane's data.
    pub at: i8,
}

pub struct Access<'a, 'm> {
    pub(crate) memory: &'a mut Memory<'m>,
    pub(crate) wave: &'a Wave,
    /// The rows that a store takes its data from.
    pub(crate) data: Option<[u16; 4]>,
}

impl Access<'_, '_> {
    pub fn wave(&self) -> &Wave {
        self.wave
    }

    pub fn is_write(&self) -> bool {
        self.memory.shape.write
    }

    /// For each lane.
    pub fn bytes(&self) -> u8 {
        self.memory.shape.bytes
    }

    /// Lists what is touched in one space, a lane at a time. In the LDS, that includes what is out of range.
    pub fn pieces(&self, space: Space, into: &mut Vec<Piece>) {
        into.clear();
        for part in self.memory.parts.iter().filter(|part| self.memory.space_of(part) == space) {
            match (space, part.extent) {
                (Space::Lds, Extent::Whole) => self.list(part, part.lanes | self.memory.out_of_range, into),
                (Space::Lds, _) => {}
                _ => self.list(part, part.lanes, into),
            }
        }
    }

    fn list(&self, part: &Part, lanes: u64, into: &mut Vec<Piece>) {
        let (shape, offsets) = (self.memory.shape, &self.memory.offsets);
        let base = if part.private { 0 } else { part.base.addr() as u64 };
        let (width, words) = (shape.bytes.min(4), shape.words());
        // Nearly always, each dword of each lane is one whole piece.
        let skew = offsets.0.iter().chain(&part.deltas[..words]).fold(base as u32, |any, offset| any | offset) % 4;
        if width == 4 && skew == 0 && part.extent == Extent::Whole {
            let (first, deltas) = (base / 4, &part.deltas);
            return match words {
                1 => list_whole::<1>(first, &offsets.0, deltas, lanes, into),
                2 => list_whole::<2>(first, &offsets.0, deltas, lanes, into),
                3 => list_whole::<3>(first, &offsets.0, deltas, lanes, into),
                _ => list_whole::<4>(first, &offsets.0, deltas, lanes, into),
            };
        }
        let mask = (1u8 << width) - 1;
        for lane in lanes_of(lanes) {
            let start = base + u64::from(offsets[lane]);
            for word in (0..words).filter(|&word| !matches!(part.extent, Extent::Word(only) if word != only.into())) {
                let (address, lane) = (start + u64::from(part.deltas[word]), lane as u8);
                let skipped = address as u8 % 4;
                let (bytes, at) = (mask << skipped, 4 * word as i8 - skipped as i8);
                into.push(Piece { word: address / 4, bytes: bytes & 0xf, lane, at });
                if bytes > 0xf {
                    let stride = if part.extent == Extent::Bytes { part.deltas[1] / 4 } else { 1 };
                    into.push(Piece { word: address / 4 + u64::from(stride), bytes: bytes >> 4, lane, at: at + 4 });
                }
            }
        }
    }

    /// What a dword of global memory or of the LDS holds now.
    pub fn word(&mut self, space: Space, word: u64) -> u32 {
        if space == Space::Lds {
            return self.memory.lds_word((4 * word) as u32);
        }
        // The end of an allocation may lie within the dword.
        let mut bytes = [0; 4];
        (1..=4).rev().any(|len| self.read(4 * word, &mut bytes[..len]));
        u32::from_le_bytes(bytes)
    }

    /// Whether a store would leave a piece as it is.
    pub fn changes_nothing(&mut self, space: Space, piece: Piece) -> bool {
        let (Some(rows), old) = (self.data, self.word(space, piece.word).to_le_bytes()) else { return false };
        (0..4).filter(|byte| piece.bytes >> byte & 1 != 0).all(|byte| {
            let at = (piece.at + byte) as usize;
            self.wave.row(rows[at / 4])[piece.lane.into()].to_le_bytes()[at % 4] == old[byte as usize]
        })
    }

    /// Says whether the range is mapped.
    pub fn read(&mut self, address: u64, into: &mut [u8]) -> bool {
        self.memory.read(address, into).is_ok()
    }

    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        self.memory.mapping_at(address)
    }
}

/// Lists aligned dwords, which count from the `first`.
fn list_whole<const WORDS: usize>(
    first: u64,
    offsets: &[u32; LANES],
    deltas: &[u32; 4],
    lanes: u64,
    into: &mut Vec<Piece>,
) {
    let firsts: [u64; WORDS] = std::array::from_fn(|word| first + u64::from(deltas[word] / 4));
    let of_lane = |lane: usize| -> [Piece; WORDS] {
        let offset = u64::from(offsets[lane % LANES] / 4);
        std::array::from_fn(|word| Piece {
            word: firsts[word] + offset,
            bytes: 0xf,
            lane: lane as u8,
            at: 4 * word as i8,
        })
    };
    // With their number known beforehand, room is made only once.
    if lanes == u64::MAX {
        into.extend((0..LANES).flat_map(of_lane));
    } else {
        lanes_of(lanes).for_each(|lane| into.extend(of_lane(lane)));
    }
}
