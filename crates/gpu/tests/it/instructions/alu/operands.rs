//! Random operands that favour the values where instructions go wrong.

use fastrand::Rng;

use super::format::{F16, F32, F64, Format};
use super::table::{Type, ones};

pub fn float_bits(random: &mut Rng, format: Format) -> u64 {
    let (bias, one) = (format.bias(), 1 << format.fraction_bits);
    let fraction = match random.u8(..6) {
        0 => 0,
        1 => [1, one - 1, one / 2][random.usize(..3)],
        // Short fractions make ties.
        2 | 3 => random.u64(..one) << random.u32(..format.fraction_bits) & (one - 1),
        _ => random.u64(..one),
    };
    let exponent = match random.u8(..12) {
        0 => 0,
        1 => 2 * bias + 1,
        2 => random.i32(1..4),
        3 => 2 * bias - random.i32(0..3),
        4 | 5 => random.i32(1..=2 * bias),
        6 | 7 => bias + random.i32(-27..34),
        // The ends of the narrower formats and of the integers.
        8 => bias + [-150, -149, -127, -126, -25, -24, -15, -14, 7, 15, 16, 31, 32, 127][random.usize(..14)],
        _ => bias + random.i32(-3..4),
    };
    let exponent = if (0..=2 * bias + 1).contains(&exponent) { exponent } else { bias };
    u64::from(random.bool()) << (format.width() - 1) | (exponent as u64) << format.fraction_bits | fraction
}

fn integer_bits(random: &mut Rng, width: u32) -> u64 {
    let sign = 1u64 << (width - 1);
    match random.u8(..10) {
        0 => [0, 1, u64::MAX, sign, sign - 1, sign + 1][random.usize(..6)],
        1 => random.u64(..70),
        2 => (random.i64(-2200..2200) >> random.u32(..6)) as u64,
        3 => (random.i64(..) >> random.u32(..64)) as u64,
        // Byte selectors, bit fields and zero bytes.
        4 => random.u64(..) & [0x0f0f_0f0f, 0x3f_003f, 0xff00_00ff][random.usize(..3)],
        5 => 1 << random.u32(..width),
        _ => random.u64(..),
    }
}

/// Two registers full of a type.
pub fn register_pair(random: &mut Rng, kind: Type) -> u64 {
    let width = match kind {
        Type::Pair(_) => 16,
        _ if matches!(kind.width(), 16 | 64) => kind.width(),
        _ => 32,
    };
    let mut pair = 0;
    for index in 0..64 / width {
        let element = match kind {
            Type::Float(format) | Type::Pair(format) => float_bits(random, format),
            _ => integer_bits(random, width),
        };
        pair |= (element & ones(width) as u64) << (index * width);
    }
    pair
}

pub fn lane_mask(random: &mut Rng) -> u64 {
    [u64::MAX, u64::MAX, random.u64(..), random.u64(..) | random.u64(..), u64::MAX >> random.u32(..64)]
        [random.usize(..5)]
}

/// The text and the bits of an inline constant.
pub fn inline_constant(random: &mut Rng, kind: Type) -> (String, u64) {
    let format = match kind {
        Type::Float(format @ (F16 | F32 | F64)) | Type::Pair(format @ F16) => Some(format),
        Type::Unsigned(32) | Type::Signed(32) => Some(F32),
        Type::Unsigned(64) | Type::Signed(64) => Some(F64),
        _ => None,
    };
    let Some(format) = format.filter(|_| random.bool()) else {
        let value = random.i64(-16..=64);
        return (value.to_string(), value as u64);
    };
    let inverse_two_pi = if format == F64 { "0.15915494309189532" } else { "0.15915494" };
    let text = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", inverse_two_pi][random.usize(..9)];
    (text.into(), format.encode(text.parse().unwrap()))
}

/// The text and the bits of a literal, which a 64-bit operand pads or extends.
pub fn literal(random: &mut Rng, kind: Type) -> (String, u64) {
    let word = if kind.width() == 16 { random.u32(0x100..0xff00) } else { random.u32(0x100..0xffff_ff00) };
    let bits = match kind {
        Type::Float(F64) => u64::from(word) << 32,
        Type::Signed(64) => word as i32 as u64,
        _ => word.into(),
    };
    (format!("{word:#x}"), bits)
}
