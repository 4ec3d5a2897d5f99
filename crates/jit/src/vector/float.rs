//! Floating-point instructions, and conversions. The longer ones follow `exec::number` step by step.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use wavetank_isa::Op::{self, *};

use super::Outcome;
use super::host::Float::{self, *};
use super::host::{Dwords, Qwords, SIGN, is};
use crate::graph::Value;
use crate::x86::Vex;

pub(super) const EXPONENT: u32 = 0xff << 23;
pub(super) const HALF: u32 = 126 << 23;
const QUIET: u32 = 1 << 22;
const DEFAULT_NAN: u32 = 0xffc0_0000;
const FROM_INTEGER: Vex = Vex::new(0, 1, 0x5b);
pub(super) const TO_INTEGER: Vex = Vex::new(2, 1, 0x5b);
const DOUBLE_FROM_INTEGER: Vex = Vex::new(2, 1, 0xe6);
const WIDEN: Vex = Vex::new(0, 1, 0x5a);
const NARROW: Vex = Vex::new(1, 1, 0x5a);

pub(super) fn compute<'g>(op: Op, is_ieee: bool, sources: [Dwords<'g>; 4]) -> Option<Outcome<'g>> {
    let [a, b, c, d] = sources.map(|source| source.low);
    match op {
        V_DIV_SCALE_F32 => Some(div_scale(a, b, c)),
        V_DIV_FMAS_F32 => Some(div_fmas(a, b, c, d).into()),
        V_DIV_FIXUP_F32 => Some(div_fixup(a, b, c).into()),
        V_CVT_F32_F64 => Some(sources[0].join().narrow(NARROW).into()),
        _ => single(op, is_ieee, [a, b, c]).map(Outcome::from).or_else(|| Some(double(op, sources)?.split().into())),
    }
}

fn single<'g>(op: Op, is_ieee: bool, [a, b, c]: [Value<'g>; 3]) -> Option<Value<'g>> {
    let byte = |number: u32| ((a >> (8 * number)) & 0xff).unary(FROM_INTEGER, None);
    Some(match op {
        V_ADD_F32 | V_PK_ADD_F32 | V_ADD_F16 | V_PK_ADD_F16 => a.float(Add, b),
        V_SUB_F32 | V_SUB_F16 => a.float(Subtract, b),
        V_SUBREV_F32 | V_SUBREV_F16 => b.float(Subtract, a),
        V_MUL_F32 | V_PK_MUL_F32 | V_MUL_F16 | V_PK_MUL_F16 => a.float(Multiply, b),
        V_FMA_F32 | V_FMAMK_F32 | V_FMAAK_F32 | V_FMAC_F32 | V_PK_FMA_F32 => a.fma(b, c),
        V_FMA_MIX_F32 | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16 => a.fma(b, c),
        V_MIN_F32 => extreme(Least, is_ieee, a, b),
        V_MAX_F32 => extreme(Greatest, is_ieee, a, b),
        V_MIN3_F32 => extreme(Least, is_ieee, extreme(Least, is_ieee, a, b), c),
        V_MAX3_F32 => extreme(Greatest, is_ieee, extreme(Greatest, is_ieee, a, b), c),
        V_RNDNE_F32 => a.round_as(false, 0),
        V_FLOOR_F32 => a.round_as(false, 1),
        V_CEIL_F32 => a.round_as(false, 2),
        V_TRUNC_F32 => a.round_as(false, 3),
        V_LDEXP_F32 => ldexp(a, b),
        V_FREXP_MANT_F32 => frexp(a).0,
        V_FREXP_EXP_I32_F32 => frexp(a).1,
        V_RCP_F32 | V_RCP_IFLAG_F32 => flush(a.like(1.0).float(Divide, flush(a))),
        V_SQRT_F32 => flush(a).float(Root, a),
        V_RSQ_F32 => rsq(flush(a)),
        V_EXP_F32 => exp2(a),
        V_LOG_F32 => log2(a),

        // The stages around them convert, and make a NaN quiet.
        V_CVT_F16_F32 | V_CVT_F32_F16 => a,
        V_CVT_F32_I32 => a.unary(FROM_INTEGER, None),
        V_CVT_F32_U32 => (a >> 16).unary(FROM_INTEGER, None).fma(65536.0, (a & 0xffff).unary(FROM_INTEGER, None)),
        V_CVT_F32_UBYTE0 => byte(0),
        V_CVT_F32_UBYTE1 => byte(1),
        V_CVT_F32_UBYTE2 => byte(2),
        V_CVT_F32_UBYTE3 => byte(3),
        V_CVT_I32_F32 => (a.unary(TO_INTEGER, None) ^ a.is(is::AT_LEAST, two_to(31))) & a.is(is::ORDERED, a),
        V_CVT_U32_F32 => {
            let positive = a.float(Greatest, 0.0);
            let is_high = positive.is(is::AT_LEAST, two_to(31));
            let rest = positive.float(Subtract, is_high & two_to(31)).unary(TO_INTEGER, None);
            rest | is_high & SIGN | positive.is(is::AT_LEAST, two_to(32))
        }
        _ => return None,
    })
}

fn double<'g>(op: Op, sources: [Dwords<'g>; 4]) -> Option<Qwords<'g>> {
    let (first, [a, b, c, _]) = (sources[0].low, sources.map(Dwords::join));
    let binary = |operation, a: Qwords<'g>, b| a.zip(b, |a, b| a.float_as(true, operation, b));
    let round = |direction| a.zip(a, |a, _| a.round_as(true, direction));
    let constant = |value| Qwords::constant(first, value);
    let from_integer = |value| Qwords::widen(value, DOUBLE_FROM_INTEGER);
    Some(match op {
        V_ADD_F64 => binary(Add, a, b),
        V_MUL_F64 => binary(Multiply, a, b),
        V_FMA_F64 | V_FMAC_F64 => Qwords([0, 1].map(|half| a.0[half].fma_as(true, b.0[half], c.0[half]))),
        V_RNDNE_F64 => round(0),
        V_FLOOR_F64 => round(1),
        V_CEIL_F64 => round(2),
        V_TRUNC_F64 => round(3),
        V_RCP_F64 => binary(Divide, constant(1.0), a),
        V_SQRT_F64 => binary(Root, a, a),
        V_RSQ_F64 => binary(Divide, constant(1.0), binary(Root, a, a)),
        V_CVT_F64_F32 => Qwords::widen(first, WIDEN),
        V_CVT_F64_I32 => from_integer(first),
        V_CVT_F64_U32 => binary(Add, from_integer(first ^ SIGN), constant(SIGN.into())),
        _ => return None,
    })
}

const fn two_to(power: i32) -> f32 {
    f32::from_bits(((power + 127) as u32) << 23)
}

pub(super) fn power_of_two(power: Value) -> Value {
    (power + 127) << 23
}

fn is_nan(value: Value) -> Value {
    value.is(is::UNORDERED, value)
}

pub(super) fn exponent(value: Value) -> Value {
    value << 1 >> 24
}

pub(super) fn flush(value: Value) -> Value {
    value.without((value & EXPONENT).equals(0) >> 1)
}

/// Both orders are needed to tell the two zeros apart.
pub(super) fn extreme_of_numbers<'g>(which: Float, a: Value<'g>, b: Value<'g>) -> Value<'g> {
    let (one, other) = (a.float(which, b), b.float(which, a));
    if matches!(which, Least) { one | other } else { one & other }
}

fn extreme<'g>(which: Float, is_ieee: bool, a: Value<'g>, b: Value<'g>) -> Value<'g> {
    let chosen = is_nan(a).select(b, is_nan(b).select(a, extreme_of_numbers(which, a, b)));
    let unless_signalling = |chosen, it: Value<'g>| is_nan(it).without(it << 9).select(it | QUIET, chosen);
    if is_ieee { [b, a].into_iter().fold(chosen, unless_signalling) } else { chosen }
}

pub(super) fn mantissa_of_normal(value: Value) -> Value {
    value & !EXPONENT | HALF
}

fn frexp(value: Value) -> (Value, Value) {
    let is_tiny = (value & EXPONENT).equals(0);
    let normal = value.float(Multiply, is_tiny.select(two_to(64), 1.0));
    let is_special = ((normal + (1 << 23)) & (0xfe << 23)).equals(0);
    let power = exponent(normal) - is_tiny.select(126 + 64, 126);
    (is_special.select(normal, mantissa_of_normal(normal)), power.without(is_special))
}

/// The greatest factor comes last, so if an earlier product is rounded, the result is zero or infinite anyway.
fn ldexp<'g>(value: Value<'g>, power: Value<'g>) -> Value<'g> {
    if power.choices().is_some_and(|powers| powers.iter().all(|&power| (-126..=127).contains(&(power as i32)))) {
        return value.float(Multiply, power_of_two(power));
    }
    let clamp = |field: Value<'g>| field.greatest(1, true).least(254, true);
    let sum = power.least(3 * 127, true) + 3 * 127;
    let last = clamp(sum - 2 * 127);
    let second = clamp(sum - last - 127);
    let first = (sum - last - second).greatest(1, true);
    [first, second, last].into_iter().fold(value, |value, field| value.float(Multiply, field << 23))
}

pub(super) fn log2_of_normal<'g>(x: Value<'g>) -> Value<'g> {
    let mantissa = x & 0x7f_ffff | 127 << 23;
    let is_high = mantissa.is(is::GREATER, SQRT_2 as f32);
    let mantissa = Qwords::widen(mantissa + (is_high << 23), WIDEN);
    let power = Qwords::widen(exponent(x) - 127 - is_high, DOUBLE_FROM_INTEGER);
    let logarithm = mantissa.zip(power, |mantissa, power| {
        let constant = |value: f64| Qwords::constant(x, value).0[0];
        let apply = |a: Value<'g>, operation, b| a.float_as(true, operation, b);
        let ratio = apply(apply(mantissa, Subtract, constant(1.0)), Divide, apply(mantissa, Add, constant(1.0)));
        let step = |sum, term| apply(ratio, Multiply, ratio).fma_as(true, sum, term);
        let series = (0..6).rev().map(|term| constant(1.0 / f64::from(2 * term + 1))).reduce(step).unwrap_or(ratio);
        apply(ratio, Multiply, constant(2.0 * LOG2_E)).fma_as(true, series, power)
    });
    logarithm.narrow(NARROW)
}

fn log2(x: Value) -> Value {
    let number = exponent(x).equals(255).select(x, log2_of_normal(x));
    is_nan(x).select(x | QUIET, exponent(x).equals(0).select(f32::NEG_INFINITY, x.select(DEFAULT_NAN, number)))
}

fn rsq(x: Value) -> Value {
    let estimate = x.like(1.0).float(Divide, x.float(Root, x));
    let negated_root = x.float(Multiply, estimate) ^ SIGN;
    let residual = (x.fma(estimate, negated_root) ^ SIGN).fma(estimate, negated_root.fma(estimate, 1.0));
    is_nan(residual).select(estimate, estimate.float(Multiply, 0.5).fma(residual, estimate))
}

pub(super) fn exp2_near_zero(x: Value) -> Value {
    let terms = (1..8).scan(1.0, |term, power| {
        *term = *term * LN_2 / f64::from(power);
        Some(*term as f32)
    });
    let terms = Vec::from_iter(std::iter::once(1.0).chain(terms));
    terms[..7].iter().rev().fold(x.like(terms[7]), |sum, &term| x.fma(sum, term))
}

fn exp2(x: Value) -> Value {
    let bounded = x.float(Greatest, -126.0).float(Least, 128.0);
    let whole = bounded.round_as(false, 0);
    let mantissa = exp2_near_zero(bounded.float(Subtract, whole));
    let scaled = mantissa.float(Multiply, power_of_two(whole.float(Least, 127.0).unary(TO_INTEGER, None)));
    let scaled = whole.is(is::GREATER, 127.0).select(scaled.float(Add, scaled), scaled);
    is_nan(x).select(x | QUIET, scaled.without(x.is(is::LESS, -126.0)))
}

fn div_scale<'g>(value: Value<'g>, denominator: Value<'g>, numerator: Value<'g>) -> Outcome<'g> {
    let (up, down, bottom) = (two_to(64), two_to(-64), denominator & !SIGN);
    let near_overflow = (exponent(numerator) - exponent(denominator)).exceeds(95, true);
    let (is_tiny, is_huge) = (bottom.is(is::LESS, f32::MIN_POSITIVE), bottom.is(is::GREATER, two_to(126)));
    let tiny_quotient = (numerator.float(Divide, denominator) & !SIGN).is(is::LESS, f32::MIN_POSITIVE);
    let only = |operand: Value<'g>, factor: f32| value.is(is::EQUAL, operand).select(factor, 1.0);
    let ordinary = tiny_quotient.select(only(numerator, up), exponent(numerator).exceeds(23, true).select(1.0, up));
    let sized = is_tiny.select(up, is_huge.select(tiny_quotient.select(only(denominator, down), down), ordinary));
    let factor = near_overflow.select(only(denominator, up), sized);
    let has_zero = numerator.is(is::EQUAL, 0.0) | denominator.is(is::EQUAL, 0.0);
    let mask = (near_overflow | tiny_quotient.without(is_tiny)).without(has_zero);
    Outcome { mask, ..has_zero.select(DEFAULT_NAN, value.float(Multiply, factor)).into() }
}

fn div_fmas<'g>(a: Value<'g>, b: Value<'g>, quotient: Value<'g>, is_scaled: Value<'g>) -> Value<'g> {
    let (up, down, half_step) = (two_to(64), two_to(-64), two_to(64 - 127 - 23));
    let sum = a.fma(b, quotient);
    let (error, small) = (a.fma(b, quotient.float(Subtract, sum)), sum & is_scaled);
    let lost = small.float(Subtract, small.float(Multiply, down).float(Multiply, up)) & !SIGN;
    let is_false_tie = lost.is(is::EQUAL, half_step).without(error.is(is::EQUAL, 0.0));
    let shrunk = is_false_tie.select(small.float(Add, error & SIGN | half_step), small).float(Multiply, down);
    is_scaled.select(exponent(quotient).exceeds(127, true).select(sum.float(Multiply, up), shrunk), sum)
}

fn div_fixup<'g>(quotient: Value<'g>, denominator: Value<'g>, numerator: Value<'g>) -> Value<'g> {
    let (top, bottom, infinity) = (numerator & !SIGN, denominator & !SIGN, f32::INFINITY);
    let underflows = (exponent(denominator) - exponent(numerator)).exceeds(150, true);
    let (is_infinite, is_zero) = (bottom.equals(0) | top.equals(infinity), bottom.equals(infinity) | top.equals(0));
    let magnitude =
        is_infinite.select(infinity, (quotient & !SIGN).least(infinity, true).without(is_zero | underflows));
    let number = (is_infinite & is_zero).select(DEFAULT_NAN, magnitude | (numerator ^ denominator) & SIGN);
    [denominator, numerator].into_iter().fold(number, |result, it| is_nan(it).select(it | QUIET, result))
}
