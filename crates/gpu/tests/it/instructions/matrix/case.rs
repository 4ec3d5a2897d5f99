//! One instruction with its operands and modifiers: its text, its inputs, and the registers that it should leave.

use std::fmt;

use fastrand::Rng;
use wavetank_isa::Isa;

use super::arithmetic::{Format, Values, dot};
use super::layout::{Place, Shape};

/// The registers in use in each file. Below, AGPRs are numbered after the VGPRs.
pub const FILE: usize = 96;
pub type Registers = Vec<[u32; 64]>;

/// Holds the indices of a sparse A. The scales of A and B follow.
const INDICES: usize = 80;
/// The assembler takes no constant as a scale, so this register is named and `encode_constant_scales` replaces it.
const STANDS_FOR_FOUR: usize = 83;
const CONSTANTS: [(&str, u32, u64); 4] = [
    ("0", 0, 0),
    ("-4.0", (-4f32).to_bits(), (-4f64).to_bits()),
    ("0.5", 0.5f32.to_bits(), 0.5f64.to_bits()),
    ("7", 7, 7),
];

#[derive(Clone, Copy)]
enum Accumulator {
    Register(usize),
    Constant(usize),
}

#[derive(Clone, Copy)]
enum Scale {
    Byte(usize),
    /// The constant 4.0.
    Four,
}

pub struct Case {
    pub shape: Shape,
    values: Values,
    a: usize,
    b: usize,
    c: Accumulator,
    d: usize,
    cbsz: usize,
    abid: usize,
    blgp: usize,
    scales: [Scale; 2],
    pub before: Registers,
}

pub fn read(registers: &Registers, first: usize, (lane, item): Place, bits: usize) -> u64 {
    let word = |next: usize| u64::from(registers[first + item * bits / 32 + next][lane]);
    let pair = if item * bits % 32 + bits > 32 { word(1) << 32 | word(0) } else { word(0) };
    pair >> (item * bits % 32) & u64::MAX >> (64 - bits)
}

fn write(registers: &mut Registers, first: usize, (lane, item): Place, bits: usize, code: u64) {
    let change = (read(registers, first, (lane, item), bits) ^ code) << (item * bits % 32);
    registers[first + item * bits / 32][lane] ^= change as u32;
    if change >> 32 != 0 {
        registers[first + item * bits / 32 + 1][lane] ^= (change >> 32) as u32;
    }
}

pub fn encode_constant_scales(code: &mut [u8]) {
    const FOUR: u32 = 246;
    let words = code.as_chunks_mut::<4>().0;
    for index in 1..words.len() {
        let (is_prefix, mut sources) = (words[index - 1][2..] == [0xac, 0xd3], u32::from_le_bytes(words[index]));
        for shift in [0, 9] {
            if is_prefix && sources >> shift & 0x1ff == 256 + STANDS_FOR_FOUR as u32 {
                sources = sources & !(0x1ff << shift) | FOUR << shift;
            }
        }
        words[index] = sources.to_le_bytes();
    }
}

impl Case {
    /// The first variants are plain. Later ones have modifiers, constants and overlaps.
    pub fn new(mut shape: Shape, variant: usize, rng: &mut Rng) -> Case {
        use Values::*;
        let values = [Ordinary, Scattered, Tiny, Wild].get(variant).copied().unwrap_or(Ordinary);
        let is_plain = variant < 4;
        let (mut cbsz, mut abid, mut blgp) = (0, 0, 0);
        if shape.is_mixed() {
            (cbsz, blgp) = (variant % 5, (variant + variant / 5) % 5);
            (shape.a, shape.b) = (Format::MIXED[cbsz], Format::MIXED[blgp]);
        } else if shape.is_sparse() && !is_plain {
            (cbsz, abid) = (usize::from(variant.is_multiple_of(4)), (variant % 4).max(1));
        } else if !is_plain && (shape.a != Format::F64 || shape.isa != Isa::Gfx90a) {
            cbsz = if shape.a == Format::F64 { 0 } else { variant % (shape.blocks.ilog2() as usize + 1) };
            (abid, blgp) = (rng.usize(..1 << cbsz), rng.usize(..8));
        }
        let mut any_file = || if rng.bool() { FILE } else { 0 };
        let (a, b, file) = (any_file() + 64, any_file() + 72, if shape.isa == Isa::Gfx908 { FILE } else { any_file() });
        let (c, d) = match rng.u8(..if is_plain { 2 } else { 5 }) {
            0 => (Accumulator::Register(file), file),
            1 => (Accumulator::Register(file + 32), file),
            // The assembler takes no constant on gfx908.
            2 if shape.isa != Isa::Gfx908 => (Accumulator::Constant(rng.usize(..CONSTANTS.len())), file),
            3 if shape.registers()[2] <= 4 => (Accumulator::Register(file + 2), file + 4 * rng.usize(..2)),
            // Over A, B, the indices and the scales, if they are in this file.
            _ => (Accumulator::Register(file), file + 64),
        };
        let (c, d) = match shape.is_sparse() {
            true if d % FILE == 64 => (Accumulator::Register(file + 32), file + 32),
            true => (Accumulator::Register(d), d),
            false => (c, d),
        };
        let scales = [0; 2].map(|_| if rng.u8(..6) == 0 { Scale::Four } else { Scale::Byte(rng.usize(..4)) });
        let before = (0..2 * FILE).map(|_| [rng.u32(..); 64]).collect();
        let mut case = Case { shape, values, a, b, c, d, cbsz, abid, blgp, scales, before };
        case.fill(rng);
        case
    }

    pub fn refilled(mut self, values: Values, rng: &mut Rng) -> Case {
        self.values = values;
        self.fill(rng);
        self
    }

    fn result_format(&self) -> Format {
        match self.shape.a {
            Format::F64 => Format::F64,
            Format::I8 => Format::I32,
            _ => Format::F32,
        }
    }

    fn fill(&mut self, rng: &mut Rng) {
        let (shape, values, [a, b, d]) = (self.shape, self.values, self.shape.registers());
        let c = if let Accumulator::Register(first) = self.c { first } else { 32 };
        for lane in 0..64 {
            for (first, count, format) in [(self.a, a, shape.a), (self.b, b, shape.b), (c, d, self.result_format())] {
                for item in 0..count * 32 / format.bits() {
                    write(&mut self.before, first, (lane, item), format.bits(), format.random(values, rng));
                }
            }
            for item in 0..8 {
                let rising_pair = [0b0100, 0b1000, 0b1100, 0b1001, 0b1101, 0b1110][rng.usize(..6)];
                write(&mut self.before, INDICES, (lane, item), 4, rising_pair);
                let scale = match values {
                    Values::Wild => rng.u64(..256),
                    Values::Tiny => rng.u64(0..4) + 126 * rng.u64(0..2),
                    _ => rng.u64(124..131),
                };
                write(&mut self.before, INDICES + 1, (lane, item), 8, scale);
            }
        }
    }

    fn negated(&self, operand: usize, value: f64) -> f64 {
        if self.shape.a == Format::F64 && self.blgp >> operand & 1 == 1 { -value } else { value }
    }

    /// The k and the value of each stored element of a row of A.
    pub fn row(&self, block: usize, row: usize) -> Vec<(usize, f64)> {
        let shape = &self.shape;
        let source = if shape.blocks > 1 { (block >> self.cbsz << self.cbsz) + self.abid } else { block };
        let element = |term| {
            let (lane, item) = shape.left(source, row, term);
            let value = shape.a.decode(read(&self.before, self.a, (lane, item), shape.a.bits()));
            if !shape.is_sparse() {
                return (term, self.negated(0, value));
            }
            let per_set = shape.terms() * shape.size / 64;
            let set = if self.cbsz == 0 { self.abid % (16 / per_set) } else { 0 };
            (term / 2 * 4 + read(&self.before, INDICES, (lane, set * per_set + item), 2) as usize, value)
        };
        (0..shape.terms()).map(element).collect()
    }

    pub fn column(&self, block: usize, column: usize) -> Vec<f64> {
        let shape = &self.shape;
        let pattern = if shape.is_mixed() || shape.a == Format::F64 { 0 } else { self.blgp };
        let element = |k| {
            let (lane, item) = shape.right(block, column, k);
            let (half, quarter) = (lane % 32, lane % 16);
            let lane =
                [lane, half, half + 32, (lane + 16) % 64, quarter, quarter + 16, quarter + 32, quarter + 48][pattern];
            self.negated(1, shape.b.decode(read(&self.before, self.b, (lane, item), shape.b.bits())))
        };
        (0..shape.depth).map(element).collect()
    }

    fn scale(&self, side: usize, lane: usize) -> f64 {
        match self.scales[side] {
            _ if !self.shape.is_scaled() => 1.0,
            Scale::Four => 4.0,
            Scale::Byte(byte) => match read(&self.before, INDICES + 1 + side, (lane, byte), 8) {
                0xff => f64::NAN,
                biased => 2f64.powi(biased as i32 - 127),
            },
        }
    }

    pub fn accumulator(&self, place: Place) -> f64 {
        let format = self.result_format();
        let code = match self.c {
            Accumulator::Register(first) => read(&self.before, first, place, format.bits()),
            Accumulator::Constant(index) if format == Format::F64 => CONSTANTS[index].2,
            Accumulator::Constant(index) => CONSTANTS[index].1.into(),
        };
        self.negated(2, format.decode(code))
    }

    pub fn expected(&self, fast: bool, flushes: bool) -> Registers {
        let (shape, format, mut after) = (&self.shape, self.result_format(), self.before.clone());
        let input = |value| if flushes && shape.a == Format::F32 { shape.a.flush(value) } else { value };
        for block in 0..shape.blocks {
            let columns: Vec<_> = (0..shape.size).map(|column| self.column(block, column)).collect();
            for i in 0..shape.size {
                let row = self.row(block, i);
                for (j, column) in columns.iter().enumerate() {
                    let pairs: Vec<_> = row.iter().map(|&(k, a)| (input(a), input(column[k]))).collect();
                    let scale = |first: usize| self.scale(0, first + i) * self.scale(1, first + j);
                    let scales: Vec<_> = (0..shape.depth / 32).map(|n| scale(n * shape.size % 64)).collect();
                    let place = shape.result(block, i, j);
                    let sum = dot(shape, fast, &pairs, &scales, self.accumulator(place));
                    let code = match format {
                        Format::I32 => (sum as i64 as u32).into(),
                        Format::F32 => {
                            if sum.is_nan() {
                                0xffc0_0000
                            } else {
                                (sum as f32).to_bits().into()
                            }
                        }
                        _ => {
                            if sum.is_nan() {
                                0xfff8 << 48
                            } else {
                                sum.to_bits()
                            }
                        }
                    };
                    write(&mut after, self.d, place, format.bits(), code);
                }
            }
        }
        after
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let tuple = |first: usize, count: usize| {
            format!("{}[{}:{}]", if first < FILE { 'v' } else { 'a' }, first % FILE, first % FILE + count - 1)
        };
        let (shape, [a, b, d]) = (&self.shape, self.shape.registers());
        let third = match self.c {
            _ if shape.is_sparse() => tuple(INDICES, 1),
            Accumulator::Register(first) => tuple(first, d),
            Accumulator::Constant(index) => CONSTANTS[index].0.to_owned(),
        };
        write!(f, "{} {}, {}, {}, {third}", shape.op, tuple(self.d, d), tuple(self.a, a), tuple(self.b, b))?;
        if shape.is_scaled() {
            let [(a, i), (b, j)] = [0, 1].map(|side| match self.scales[side] {
                Scale::Byte(byte) => (tuple(INDICES + 1 + side, 1), byte),
                Scale::Four => (tuple(STANDS_FOR_FOUR, 1), 0),
            });
            write!(f, ", {a}, {b} op_sel:[{},{},0] op_sel_hi:[{},{},0]", i % 2, j % 2, i / 2, j / 2)?;
        }
        for (name, value) in [("cbsz", self.cbsz), ("abid", self.abid), ("blgp", self.blgp)] {
            match name {
                _ if value == 0 => {}
                "blgp" if shape.a == Format::F64 => {
                    write!(f, " neg:[{},{},{}]", value & 1, value >> 1 & 1, value >> 2)?
                }
                _ => write!(f, " {name}:{value}")?,
            }
        }
        write!(f, " ; {:?} values", self.values)
    }
}
