//! The scalar types, and their constants.

use std::fmt;

use fastrand::Rng;

use crate::FloatFormat;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Integer { signed: bool, bits: u32 },
    Float(FloatFormat),
}

impl Type {
    pub const U32: Type = Type::Integer { signed: false, bits: 32 };

    pub fn random(rng: &mut Rng) -> Type {
        if rng.u8(..5) < 2 {
            return Type::Float(pick(rng, &FloatFormat::ALL));
        }
        Type::Integer { signed: rng.bool(), bits: pick(rng, &[8, 8, 16, 16, 16, 32, 32, 32, 32, 32, 64, 64, 64, 128]) }
    }

    pub fn bits(self) -> u32 {
        match self {
            Type::Integer { bits, .. } | Type::Float(FloatFormat { bits, .. }) => bits,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::Float(_))
    }

    /// Which part of the inputs holds values of this type.
    pub fn pool(self) -> usize {
        FloatFormat::ALL.iter().position(|format| self == Type::Float(*format)).map_or(0, |index| index + 1)
    }

    pub fn constant(self, rng: &mut Rng) -> String {
        // These fit in an instruction, or become its modifiers.
        const INLINE: [&str; 10] = ["0.0", "-0.0", "0.5", "-0.5", "1", "-1", "2", "-2", "4", "0.15915494309189532"];
        match self {
            Type::Float(_) if rng.bool() => format!("{self}({})", pick(rng, &INLINE)),
            Type::Float(format) => format!("from_bits<{self}>({:#x})", format.sample(rng)),
            Type::Integer { .. } => format!("{self}({:#x}ull)", integer(rng)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let letter = match self {
            Type::Integer { signed: true, .. } => 'i',
            Type::Integer { signed: false, .. } => 'u',
            Type::Float(_) => 'f',
        };
        write!(formatter, "{letter}{}", self.bits())
    }
}

/// Of any length and either sign, and often next to a power of two.
pub(super) fn integer(rng: &mut Rng) -> u64 {
    let magnitude = match rng.u8(..8) {
        0 | 1 => rng.u64(..70),
        2 => (1 << pick(rng, &[7, 8, 15, 16, 23, 24, 31, 32, 53, 63])) + rng.u64(..3) - 1,
        3 => (1 << rng.u32(..64)) - rng.u64(..2),
        4 | 5 => rng.u64(..) >> rng.u32(..64),
        _ => rng.u64(..),
    };
    if rng.u8(..4) == 0 { magnitude.wrapping_neg() } else { magnitude }
}

pub(super) fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
