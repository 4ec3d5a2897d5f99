//! f16 and bf16, held in the low half of a `u32`.

use super::Float;
use crate::mode::Rounding;

const SIGN: u32 = 0x8000;
pub(crate) const INFINITY: u32 = 0x7c00;
pub(crate) const BF16_INFINITY: u32 = 0x7f80;
const MIN_NORMAL: u32 = 0x400;
const QUIET: u32 = 0x200;
/// The difference of the two exponent biases, in an f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;

/// Exact, and a signalling NaN stays one.
#[inline(always)]
pub(crate) fn widen(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let normal = (magnitude << 13) + if magnitude >= INFINITY { 2 * REBIAS } else { REBIAS };
    let denormal = (magnitude as i32 as f32 * f32::two_to(-24)).to_bits();
    f32::from_bits((half & SIGN) << 16 | if magnitude < MIN_NORMAL { denormal } else { normal })
}

/// Rounds to nearest even.
#[inline(always)]
pub(crate) fn narrow(value: f32) -> u32 {
    let bits = value.abs().to_bits();
    let normal = (bits.wrapping_sub(REBIAS).wrapping_add(0xfff + (bits >> 13 & 1)) >> 13).min(INFINITY);
    // Adding a half lines the f16 denormal's last place up with the f32's.
    let denormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let number = if value.abs() < f32::two_to(-14) { denormal } else { normal };
    value.to_bits() >> 16 & SIGN | if value.is_nan() { INFINITY | QUIET | bits >> 13 & 0x1ff } else { number }
}

#[inline(always)]
pub(crate) fn narrow_toward(value: f32, rounding: Rounding) -> u32 {
    let nearest = narrow(value);
    let away_from_zero = match rounding {
        Rounding::NearestEven => return nearest,
        Rounding::Up => !value.is_negative(),
        Rounding::Down => value.is_negative(),
        Rounding::TowardZero => false,
    };
    let (rounded, exact) = (widen(nearest).abs(), value.abs());
    if away_from_zero { nearest + u32::from(rounded < exact) } else { nearest - u32::from(rounded > exact) }
}

/// Turns the infinity that `value` overflowed to into the largest number.
#[inline(always)]
pub(crate) fn saturate(half: u32, value: f32) -> u32 {
    half - u32::from((half & 0x7fff == INFINITY) & value.is_finite())
}

/// Flushes the low half; the high half is kept.
#[inline(always)]
pub(crate) fn flush(half: u32) -> u32 {
    if half & INFINITY == 0 { half & !0x3ff } else { half }
}

/// Works on the bits of an f16 or a bf16, whichever has this infinity.
#[inline(always)]
pub(crate) fn clamp_to_unit(half: u32, infinity: u32, nan_to_zero: bool) -> u32 {
    let one = infinity & infinity >> 1;
    let number = if half & SIGN == 0 { half.min(one) } else { 0 };
    let nan = if nan_to_zero { 0 } else { half };
    if half & 0x7fff > infinity { nan } else { number }
}

#[inline(always)]
pub(crate) fn class(half: u32) -> u32 {
    let magnitude = half & 0x7fff;
    let rank = u32::from(magnitude > 0) + u32::from(magnitude >= MIN_NORMAL) + u32::from(magnitude == INFINITY);
    super::float::class(magnitude > INFINITY, half & QUIET == 0, half & SIGN != 0, rank)
}

/// `a * b + c` of three widened halves, rounded to odd, so that narrowing it rounds as if only once.
#[inline(always)]
pub(crate) fn fma_to_odd(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    let truncated = sum.to_bits().wrapping_sub(u32::from(error.is_negative() != sum.is_negative()));
    if error.abs() > 0.0 { f32::from_bits(truncated | 1) } else { sum }
}

#[inline(always)]
pub(crate) fn widen_bf16(half: u32) -> f32 {
    f32::from_bits(half << 16)
}

/// Rounds to nearest even.
#[inline(always)]
pub(crate) fn narrow_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    (if value.is_nan() { value.quiet().to_bits() } else { bits.wrapping_add(0x7fff + (bits >> 16 & 1)) }) >> 16
}
