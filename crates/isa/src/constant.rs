//! Inline constants, and the literals that equal them.

use crate::table::Constants;
use crate::{InlineFloat, Operand};

/// An inline float's text and its bits in each format.
pub(crate) struct Float {
    pub inline: InlineFloat,
    pub text: &'static str,
    pub f16: u16,
    pub f32: u32,
}

const fn float(inline: InlineFloat, text: &'static str, f16: u16, f32: u32) -> Float {
    Float { inline, text, f16, f32 }
}

/// In the order of [`InlineFloat`], which is that of their operand codes.
pub(crate) const FLOATS: [Float; 9] = [
    float(InlineFloat::Half, "0.5", 0x3800, 0x3f00_0000),
    float(InlineFloat::MinusHalf, "-0.5", 0xb800, 0xbf00_0000),
    float(InlineFloat::One, "1.0", 0x3c00, 0x3f80_0000),
    float(InlineFloat::MinusOne, "-1.0", 0xbc00, 0xbf80_0000),
    float(InlineFloat::Two, "2.0", 0x4000, 0x4000_0000),
    float(InlineFloat::MinusTwo, "-2.0", 0xc000, 0xc000_0000),
    float(InlineFloat::Four, "4.0", 0x4400, 0x4080_0000),
    float(InlineFloat::MinusFour, "-4.0", 0xc400, 0xc080_0000),
    float(InlineFloat::InverseTwoPi, "0.15915494", 0x3118, 0x3e22_f983),
];

pub(crate) fn inline_integer(value: impl Into<i64>) -> Option<Operand> {
    let value = value.into();
    (-16..=64).contains(&value).then_some(Operand::Int(value as i8))
}

fn inline_float(matches: impl Fn(&Float) -> bool) -> Option<Operand> {
    FLOATS.iter().find(|float| matches(float)).map(|float| Operand::Float(float.inline))
}

pub(crate) fn inline_f64(value: f64) -> Option<Operand> {
    const INVERSE_TWO_PI: u64 = 0x3fc4_5f30_6dc9_c882;
    inline_integer(value.to_bits() as i64).or_else(|| {
        inline_float(|float| match float.inline {
            InlineFloat::InverseTwoPi => value.to_bits() == INVERSE_TWO_PI,
            _ => value == f32::from_bits(float.f32).into(),
        })
    })
}

/// The inline constant that an operand of this format reads as it does this literal.
pub(crate) fn inline_equivalent(bits: u32, constants: Constants) -> Option<Operand> {
    let (low, whole) = (bits as u16, inline_integer(bits as i32));
    match constants {
        Constants::F64 => inline_f64(f64::from_bits(u64::from(bits) << 32)),
        Constants::B64 => inline_integer(bits),
        Constants::B32 | Constants::I16 => whole.or_else(|| inline_float(|float| float.f32 == bits)),
        Constants::F16 => inline_integer(low as i16).or_else(|| inline_float(|float| float.f16 == low)),
        Constants::Bf16 => inline_integer(low as i16).or_else(|| inline_float(|float| float.f32 >> 16 == low.into())),
        Constants::PkF16 => whole.or_else(|| inline_float(|float| bits == float.f16.into())),
        Constants::PkBf16 => whole.or_else(|| inline_float(|float| bits == float.f32 >> 16)),
    }
}
