//! The three instructions around the Newton-Raphson steps of a correctly rounded division.
//!
//! The manual's pseudocode cannot be taken to the letter: it scales a huge denominator up, and has `v_div_fmas`
//! always multiply. The rules here are the reading under which LLVM's sequence gives the IEEE quotient.

use super::Float;
use crate::value::Kind;

/// The power of two by which operands are scaled.
#[inline(always)]
fn scale<T: Float>() -> i32 {
    if T::KIND == Kind::F32 { 64 } else { 128 }
}

/// Scales `value`, the numerator or the denominator, away from the ends of the range. The flag says that the two
/// were scaled unlike, so that the quotient must be scaled back.
#[inline(always)]
pub(crate) fn div_scale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let near_overflow = numerator.exponent() - denominator.exponent() >= (T::BIAS + 1) / 4 * 3;
    let tiny_denominator = denominator.abs() < T::MIN_NORMAL;
    let huge_denominator = denominator.abs() > T::two_to(T::BIAS - 1);
    let tiny_quotient = (numerator / denominator).abs() < T::MIN_NORMAL;
    let tiny_numerator = numerator.exponent() <= T::FRACTION_BITS + i32::from(T::KIND == Kind::F64);
    let (up, down) = (T::two_to(scale::<T>()), T::two_to(-scale::<T>()));
    let only = |operand: T, factor: T| (if value == operand { factor } else { T::ONE }, true);
    let (factor, unlike) = if (numerator == T::ZERO) | (denominator == T::ZERO) {
        (T::ONE, false)
    } else if near_overflow {
        only(denominator, up)
    } else if tiny_denominator {
        (up, false)
    } else if huge_denominator {
        if tiny_quotient { only(denominator, down) } else { (down, false) }
    } else if tiny_quotient {
        only(numerator, up)
    } else {
        (if tiny_numerator { up } else { T::ONE }, false)
    };
    let has_zero = (numerator == T::ZERO) | (denominator == T::ZERO);
    (if has_zero { T::DEFAULT_NAN } else { value * factor }, unlike)
}

/// The last step, `a * b + quotient`, scaled back if `scaled`, with one rounding even when the result is denormal.
#[inline(always)]
pub(crate) fn div_fmas<T: Float>(a: T, b: T, quotient: T, scaled: bool) -> T {
    let (up, down) = (T::two_to(scale::<T>()), T::two_to(-scale::<T>()));
    let sum = a.fma(b, quotient);
    let error = a.fma(b, quotient - sum);
    let half_step = T::two_to(scale::<T>() - T::BIAS - T::FRACTION_BITS);
    // Multiplying only the lanes that need it keeps denormals, which are slow on some hosts, out of the others.
    let small = if scaled { sum } else { T::ZERO };
    let false_tie = ((small - small * down * up).abs() == half_step) & (error != T::ZERO);
    let shrunk = (if false_tie { small + half_step.copysign(error) } else { small }) * down;
    let rescaled = if quotient.exponent() > T::BIAS { sum * up } else { shrunk };
    if scaled { rescaled } else { sum }
}

/// Gives the quotient its sign, and takes over where an operand is zero, infinite or a NaN.
#[inline(always)]
pub(crate) fn div_fixup<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let (top, bottom) = (numerator.abs(), denominator.abs());
    let underflows = numerator.exponent() - denominator.exponent() < -(T::BIAS + T::FRACTION_BITS);
    let magnitude = if (bottom == T::ZERO) | (top == T::INFINITY) {
        T::INFINITY
    } else if (bottom == T::INFINITY) | (top == T::ZERO) | underflows {
        T::ZERO
    } else if quotient.is_nan() {
        T::INFINITY
    } else {
        quotient.abs()
    };
    let invalid = (top == bottom) & ((top == T::ZERO) | (top == T::INFINITY));
    let signed = if numerator.is_negative() != denominator.is_negative() { -magnitude } else { magnitude };
    let result = if invalid { T::DEFAULT_NAN } else { signed };
    let result = if denominator.is_nan() { denominator.quiet() } else { result };
    if numerator.is_nan() { numerator.quiet() } else { result }
}
