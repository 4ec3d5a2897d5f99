//! The forms that LLVM assembles, and the types that a mnemonic spells.

use wavetank_isa::Op;

use super::format::{BF16, F16, F32, F64, Format};

pub const PROCESSORS: [&str; 7] = ["gfx900", "gfx904", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"];

/// A row of the opcode table.
pub struct Row {
    pub op: Op,
    pub form: &'static str,
    pub processors: Vec<&'static str>,
    pub operands: Vec<Slot>,
    modifiers: Vec<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub role: &'static str,
    /// Letters for the kinds of operand, or `vcc`.
    pub accepts: &'static str,
    pub registers: usize,
}

impl Row {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn slot(&self, role: &str) -> Option<Slot> {
        self.operands.iter().copied().find(|slot| slot.role == role)
    }
}

pub fn rows() -> impl Iterator<Item = Row> {
    let lines = include_str!("../../../../../isa/data/opcodes.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter(|line| !line.contains("_dpp ")).map(|line| {
        let columns: Vec<_> = line.split(' ').collect();
        let is_listed = |name: &&str| columns[4].split(',').any(|target| target == "all" || target == &name[3..]);
        let slot = |text: &'static str| {
            let parts: Vec<_> = text.split(':').collect();
            Slot {
                role: parts[0],
                accepts: parts[1],
                registers: parts.get(2).map_or(2, |count| count.parse().unwrap()),
            }
        };
        Row {
            op: Op::by_name(columns[0]).unwrap(),
            form: columns[1],
            processors: PROCESSORS.into_iter().filter(is_listed).collect(),
            operands: columns[5].split(',').filter(|text| text.contains(':')).map(slot).collect(),
            modifiers: columns[6].split(',').collect(),
        }
    })
}

/// `v4`, or `v[4:5]`.
pub fn registers(file: char, first: usize, count: usize) -> String {
    if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + count - 1) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(Format),
    /// Two 16-bit floats.
    Pair(Format),
}

pub fn ones(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - width)
}

impl Type {
    fn parse(word: &str) -> Option<Type> {
        let floats = [("f16", F16), ("bf16", BF16), ("f32", F32), ("f64", F64)];
        if let Some((_, format)) = floats.into_iter().find(|(name, _)| *name == word) {
            return Some(Type::Float(format));
        }
        let width = word.strip_prefix(['i', 'u', 'b'])?.parse().ok()?;
        Some(if word.starts_with('i') { Type::Signed(width) } else { Type::Unsigned(width) })
    }

    pub fn width(self) -> u32 {
        match self {
            Type::Unsigned(width) | Type::Signed(width) => width,
            Type::Float(format) => format.width(),
            Type::Pair(_) => 32,
        }
    }

    /// The integer that the low bits stand for.
    pub fn read(self, bits: i128) -> i128 {
        let spare = 128 - self.width();
        if let Type::Signed(_) = self { bits << spare >> spare } else { bits & ones(self.width()) as i128 }
    }

    /// Element `index` of a register that is full of this type.
    pub fn element(self, bits: i128, index: u32) -> i128 {
        self.read(bits >> (index * self.width()))
    }

    pub fn saturate(self, value: i128) -> i128 {
        let min = if let Type::Signed(width) = self { -1 << (width - 1) } else { 0 };
        value.clamp(min, min + ones(self.width()) as i128)
    }
}

/// A mnemonic taken apart: `v_mul_hi_u32_u24` has the stem `mul_hi`, the result `u32` and the source `u24`.
pub struct Name {
    pub stem: String,
    pub result: Type,
    pub source: Type,
}

impl Name {
    pub fn of(op: Op) -> Name {
        let words = op.name().split('_').skip(1);
        let types: Vec<_> = words.clone().filter_map(Type::parse).collect();
        let stem = words.filter(|word| Type::parse(word).is_none()).collect::<Vec<_>>().join("_");
        let or_dword = |found: Option<&Type>| found.copied().unwrap_or(Type::Unsigned(32));
        Name { stem, result: or_dword(types.first()), source: or_dword(types.last()) }
    }
}
