//! The transcendental unit. The hardware's results are within one unit in the last place, by a method that is not
//! published. These are too, and are nearly always the correctly rounded ones.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::Float;

/// The Taylor coefficients of `exp(scale * x)`.
const fn exponential_series<const N: usize>(scale: f64) -> [f64; N] {
    let mut terms = [1.0; N];
    let mut power = 1;
    while power < N {
        terms[power] = terms[power - 1] * scale / power as f64;
        power += 1;
    }
    terms
}

/// Denormal results become zero.
#[inline(always)]
pub(crate) fn exp2(x: f32) -> f32 {
    const TERMS: [f64; 8] = exponential_series(LN_2);
    /// Adding this leaves an integer in the low bits.
    const SHIFTER: f32 = (3 << 22) as f32;
    let bounded = x.clamp(-160.0, 160.0);
    let whole = bounded.round_ties_even();
    let part = bounded - whole;
    let tail = TERMS[2..].iter().rev().fold(0.0, |sum: f32, &term| sum.mul_add(part, term as f32));
    let mantissa = part.mul_add(part.mul_add(tail, LN_2 as f32), 1.0);
    let power = (whole + SHIFTER).to_bits() as i16 as i32;
    let scaled = mantissa * f32::two_to(power >> 1) * f32::two_to(power - (power >> 1));
    if x < -126.0 { 0.0 } else { scaled }
}

/// A denormal counts as zero.
#[inline(always)]
pub(crate) fn log2(x: f32) -> f32 {
    let x = x.flush();
    let mantissa = x.with_exponent(127);
    let is_high = mantissa > SQRT_2 as f32;
    let mantissa = f64::from(if is_high { mantissa * 0.5 } else { mantissa });
    let exponent = x.exponent() - 127 + i32::from(is_high);
    // ln m = 2 atanh((m - 1) / (m + 1))
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = (0..6).rev().fold(0.0, |sum, term| (ratio * ratio).mul_add(sum, 1.0 / f64::from(2 * term + 1)));
    let logarithm = (2.0 * LOG2_E * ratio).mul_add(series, f64::from(exponent)) as f32;
    let positive = if x == f32::INFINITY { x } else { logarithm };
    let otherwise = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    if x > 0.0 { positive } else { otherwise }
}

/// A denormal counts as zero.
#[inline(always)]
pub(crate) fn rsq(x: f32) -> f32 {
    let x = x.flush();
    let estimate = 1.0 / x.sqrt();
    // Two roundings can be 1.5 units off. One Newton step on the exact residual mends that.
    let root = x * estimate;
    let residual = (-x.mul_add(estimate, -root)).mul_add(estimate, (-root).mul_add(estimate, 1.0));
    if residual.is_nan() { estimate } else { (0.5 * estimate).mul_add(residual, estimate) }
}

/// The sine of at most a quarter turn either way.
#[inline(always)]
fn sine_near_zero(turns: f64) -> f32 {
    const TERMS: [f64; 16] = exponential_series(TAU);
    (turns * (0..8).rev().fold(0.0, |sum, term| TERMS[2 * term + 1] - sum * (turns * turns))) as f32
}

/// The argument counts turns, not radians.
#[inline(always)]
pub(crate) fn sin(turns: f32) -> f32 {
    let part = f64::from(turns - turns.round_ties_even());
    let sine = sine_near_zero(if part.abs() > 0.25 { 0.5f64.copysign(part) - part } else { part });
    if turns == 0.0 { turns } else { sine }
}

#[inline(always)]
pub(crate) fn cos(turns: f32) -> f32 {
    sine_near_zero(0.25 - f64::from(turns - turns.round_ties_even()).abs())
}

/// The first 1,201 bits of 2/pi, which is all that the hardware holds.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The 53 bits of 2/pi that step `segment` of a Payne-Hanek reduction of `x` needs.
pub(crate) fn trig_preop(x: f64, segment: u32) -> f64 {
    let skipped = (segment % 32 * 53) as i32 + (x.exponent() - 1077).max(0);
    let word = |index: usize| u128::from(TWO_OVER_PI.get(skipped as usize / 64 + index).copied().unwrap_or(0));
    let bits = ((word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53)) as u64;
    let power = -53 - skipped + if x.exponent() >= 1968 { 128 } else { 0 };
    // The hardware cuts a denormal result towards zero.
    let lost = (-1074 - power).clamp(0, 63);
    ((bits >> lost << lost) as f64).ldexp(power)
}
