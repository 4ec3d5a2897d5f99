//! Random encodings of every opcode value, whether or not it exists.
//!
//! Most random words are illegal. So each opcode takes a walk: change a field or a bit, note the result, and carry on
//! from it if it was legal. That gives dense legal encodings, and illegal ones that are one step from legal.

use std::ops::Range;

use fastrand::Rng;
use wavetank_isa::{Isa, decode};

struct Family {
    identity: u128,
    opcode: Range<u32>,
    /// The first word's bits from here up identify the family.
    identity_from: u32,
    /// The place and width of each operand field.
    fields: &'static [(u32, u32)],
}

const fn family(identity: u128, opcode: Range<u32>, identity_from: u32, fields: &'static [(u32, u32)]) -> Family {
    Family { identity, opcode, identity_from, fields }
}

const VOP3_FIELDS: &[(u32, u32)] = &[(0, 8), (8, 7), (32, 9), (41, 9), (50, 9)];
const MEMORY_FIELDS: &[(u32, u32)] = &[(0, 16), (32, 8), (40, 8), (48, 7), (56, 8)];
const SCALAR_FIELDS: &[(u32, u32)] = &[(0, 8), (8, 8), (16, 7), (0, 16)];
const SHORT_FIELDS: &[(u32, u32)] = &[(0, 9), (9, 8), (17, 8)];
const SDWA_FIELDS: &[(u32, u32)] = &[(32, 8), (9, 8), (17, 8), (40, 8)];
const DPP_FIELDS: &[(u32, u32)] = &[(32, 8), (9, 8), (17, 8), (40, 9)];
const SDWA: u128 = 0xf9;
const DPP: u128 = 0xfa;

const FAMILIES: &[Family] = &[
    family(0xbe80_0000, 8..16, 23, SCALAR_FIELDS),
    family(0x8000_0000, 23..30, 30, SCALAR_FIELDS),
    family(0xbf00_0000, 16..23, 23, SCALAR_FIELDS),
    family(0xbf80_0000, 16..23, 23, SCALAR_FIELDS),
    family(0xc000_0000, 18..26, 26, &[(0, 6), (6, 7), (32, 8), (32, 21), (57, 7)]),
    family(0x7e00_0000, 9..17, 25, SHORT_FIELDS),
    family(0x7e00_0000 | SDWA, 9..17, 25, SDWA_FIELDS),
    family(0x7e00_0000 | DPP, 9..17, 25, DPP_FIELDS),
    family(0, 25..31, 31, SHORT_FIELDS),
    family(SDWA, 25..31, 31, SDWA_FIELDS),
    family(DPP, 25..31, 31, DPP_FIELDS),
    family(0x7c00_0000, 17..25, 25, SHORT_FIELDS),
    family(0x7c00_0000 | SDWA, 17..25, 25, SDWA_FIELDS),
    family(0x7c00_0000 | DPP, 17..25, 25, DPP_FIELDS),
    family(0xd000_0000, 16..26, 26, VOP3_FIELDS),
    family(0xd800_0000, 17..25, 26, MEMORY_FIELDS),
    family(0xdc00_0000, 18..25, 26, MEMORY_FIELDS),
    family(0xdc00_4000, 18..25, 26, MEMORY_FIELDS),
    family(0xdc00_8000, 18..25, 26, MEMORY_FIELDS),
    family(0xe000_0000, 18..25, 26, MEMORY_FIELDS),
    family(0xe800_0000, 15..19, 26, MEMORY_FIELDS),
    family(0xf000_0000, 18..25, 26, MEMORY_FIELDS),
    family(0xd400_0000, 16..18, 26, &[(0, 8), (8, 8), (18, 8)]),
    family(0xc400_0000, 0..0, 26, MEMORY_FIELDS),
    // Every value of the six bits that choose an encoding, to cover the unused ones.
    family(0, 26..32, 32, MEMORY_FIELDS),
];

/// gfx950's scaled matrix instructions: `v_mfma_ld_scale_b32`, then VOP3P with its opcode left open.
const SCALED: Family = family(
    0xd380_0800 << 64 | 1 << 49 | 1 << 40 | 0xd3ac_0000,
    80..83,
    16,
    &[(32, 9), (41, 9), (64, 8), (72, 3), (96, 9), (105, 9), (114, 9), (125, 3)],
);

/// Literals that an inline constant could stand for in some format, and their neighbours.
const LITERALS: [u32; 16] = [
    0,
    64,
    65,
    0xffff_fff0,
    0xffff_ffef,
    0xfff0,
    0x3c00,
    0x3118,
    0x3f80,
    0x3e22,
    0x1_c400,
    0x3f80_0000,
    0x3e22_f983,
    0xc010_0000,
    0x3fc4_5f30,
    0x8000_0000,
];

pub fn for_every_opcode(isa: Isa, steps: usize, rng: &mut Rng) -> Vec<Vec<u8>> {
    let mut candidates = Vec::new();
    for family in FAMILIES {
        for opcode in 0..1 << family.opcode.len() {
            candidates.extend(family.walk(isa, opcode << family.opcode.start, 64, steps, rng));
        }
    }
    for opcode in 0x28..0x30 {
        candidates.extend(SCALED.walk(isa, opcode << SCALED.opcode.start, 128, 8 * steps, rng));
    }
    candidates
}

impl Family {
    fn walk(&self, isa: Isa, opcode: u128, bits: u32, steps: usize, rng: &mut Rng) -> Vec<Vec<u8>> {
        let blank = self.identity | opcode;
        let size = |word: u128| decode(isa, &word.to_le_bytes()).ok().map(|instruction| usize::from(instruction.size));
        let bytes = |word: u128| word.to_le_bytes()[..size(word).unwrap_or(nominal_size(word))].to_vec();

        let start = seeds()
            .map(|seed| blank | seed << (bits - 64) & !mask(self.opcode.clone()))
            .find(|word| size(*word) >= Some(bits as usize / 8 - 4));
        let Some(mut word) = start else {
            return [blank, self.step(blank, bits, rng)]
                .into_iter()
                .filter(|word| !trips_llvm(*word))
                .map(bytes)
                .collect();
        };
        let mut trail = vec![bytes(word)];
        for step in 0..4 * steps {
            let next = self.step(word, bits, rng);
            if trips_llvm(next) {
                continue;
            }
            if step % 4 == 3 {
                trail.push(bytes(next));
            }
            if size(next).is_some() {
                word = next;
            }
        }
        trail
    }

    fn step(&self, word: u128, bits: u32, rng: &mut Rng) -> u128 {
        let (low, width, value) = match rng.u8(..8) {
            _ if word as u8 == 0xff && rng.u8(..4) == 0 => (32, 32, rng.choice(LITERALS).unwrap()),
            0..4 => {
                let bit = rng.u32(..bits);
                (bit, 1, !(word >> bit) as u32)
            }
            _ => {
                let (low, width) = *rng.choice(self.fields).unwrap();
                (low, width, operand_code(rng))
            }
        };
        let kept = mask(self.opcode.clone()) | mask(self.identity_from..32);
        let changed = mask(low..low + width) & !kept;
        word & !changed | u128::from(value) << low & changed
    }
}

fn mask(bits: Range<u32>) -> u128 {
    ((1 << bits.len()) - 1) << bits.start
}

fn operand_code(rng: &mut Rng) -> u32 {
    match rng.u8(..8) {
        0 => rng.u32(96..128),
        1 => rng.u32(232..256),
        2 => rng.choice([0x7f, 0xff]).unwrap(),
        3 => 256 + 2 * rng.u32(..128),
        _ => rng.u32(..),
    }
}

/// Bits that make a blank instruction legal: vector sources, `gds` or `lds`, a 64-bit DPP pattern, an image channel,
/// a whole SDWA destination.
fn seeds() -> impl Iterator<Item = u128> {
    let [first, second, third] = [1 << 40, 1 << 49, 1 << 58];
    [0, 1 << 8, 1 << 16, first, second, first | second, second | third, first | second | third, 0x150 << 40, 3 << 8]
        .into_iter()
        .chain([6 << 40])
}

/// The length that the first word promises, without a literal.
fn nominal_size(word: u128) -> usize {
    let extended = matches!(word & (1 << 31 | 0x1ff), SDWA | DPP);
    match word as u32 >> 26 {
        _ if word as u32 >> 16 == 0xd3ac && word >> 64 != 0 => 16,
        0x35 => 4,
        0x30.. => 8,
        _ => 4 + 4 * usize::from(extended),
    }
}

/// Where LLVM 22 is no oracle. It crashes on a literal in an 8-byte instruction, on the values of SDWA selectors
/// that have no name, and on a scalar matrix of `f8f6f4`, for which it also wants 8 registers whatever the format.
/// It reads the constant of `v_madmk` and its like as an operand code if it can, so that 0x80 prints as 0.
/// It refuses some float atomics that return into AGPRs, and lets `src_scc` and its like stand for the VGPR pair of
/// `v_cvt_scalef32_sr_pk_fp4_f32`.
fn trips_llvm(word: u128) -> bool {
    let field = |low: u32, width: u32| word >> low & mask(0..width);
    let literal = |low| field(low, 9) == 0xff;
    match field(26, 6) {
        0x34 if field(16, 10) == 0x23e && matches!(field(32, 9), 235..=239 | 251..=253) => true,
        0x34 => {
            let scalar_dst = matches!(field(16, 10), ..0x100 | 0x289);
            let odd_matrix = |at: u32| {
                matches!(field(at + 16, 16), 0xd3ad | 0xd3ae)
                    && [32, 41].into_iter().any(|source| !(256..=504).contains(&field(at + source, 9)))
            };
            [32, 41, 50, 96, 105, 114].into_iter().any(literal)
                || scalar_dst && field(0, 8) == 0xff
                || [0, 64].into_iter().any(odd_matrix)
        }
        0x37 => matches!(field(18, 7), 77..=82) && field(16, 1) == 1 && field(55, 1) == 1,
        0x38 | 0x3a => field(56, 8) == 0xff,
        ..0x20 if field(0, 9) == SDWA => {
            let scalar_literal = |(code, scalar)| field(code, 8) == 0xff && field(scalar, 1) == 1;
            [40, 48, 56].into_iter().any(|low| field(low, 3) == 7)
                || field(43, 2) == 3
                || [(32, 55), (9, 63)].into_iter().any(scalar_literal)
        }
        _ => matches!(field(25, 7), 23 | 24 | 36 | 37) && (0x80..=0xff).contains(&field(32, 32)),
    }
}
