//! Bit fields, counts and saturating conversions.

use crate::value::Dwords;

/// The answer of a search for a bit that is not there.
const NOT_FOUND: u32 = u32::MAX;

#[inline(always)]
pub(crate) fn found(position: u32, width: u32) -> u32 {
    if position == width { NOT_FOUND } else { position }
}

/// A mask of `width % 32` bits.
#[inline(always)]
pub(crate) fn low_bits(width: u32) -> u32 {
    1u32.wrapping_shl(width) - 1
}

/// The low dword of `high:low >> count % 32`.
#[inline(always)]
pub(crate) fn funnel(high: u32, low: u32, count: u32) -> u32 {
    low.wrapping_shr(count) | (high << 1).wrapping_shl(!count)
}

#[inline(always)]
pub(crate) fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (a & b | (a | b) & !sum) >> 31 != 0)
}

#[inline(always)]
pub(crate) fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
    (difference, (!a & b | (!a | b) & difference) >> 31 != 0)
}

#[inline(always)]
pub(crate) fn or_on_carry((value, carry): (u32, bool), limit: u32) -> (u32, bool) {
    (if carry { limit } else { value }, carry)
}

/// `a << count % 64`.
#[inline(always)]
pub(crate) fn shift_left(Dwords(low, high): Dwords, count: u32) -> Dwords {
    let shifted = Dwords(low.wrapping_shl(count), high.wrapping_shl(count) | (low >> 1).wrapping_shr(!count));
    if count & 32 == 0 { shifted } else { Dwords(0, shifted.0) }
}

/// `(a << count) + b`, for a count below 32.
#[inline(always)]
pub(crate) fn shift_and_add(a: Dwords, count: u32, b: Dwords) -> Dwords {
    // Compilers use this for plain 64-bit sums too, and a uniform count is tested outside the lane loop.
    let Dwords(low, high) = if count == 0 { a } else { shift_left(a, count) };
    let low = low.wrapping_add(b.0);
    let carry = low < b.0;
    Dwords(low, high.wrapping_add(b.1).wrapping_add(carry.into()))
}

#[inline(always)]
pub(crate) fn product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

#[inline(always)]
pub(crate) fn signed_product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

#[inline(always)]
pub(crate) fn dot<const WIDTH: u32>(a: u32, b: u32) -> u64 {
    (0..32 / WIDTH).fold(0, |sum, index| sum + product(element(a, WIDTH, index), element(b, WIDTH, index)))
}

#[inline(always)]
pub(crate) fn signed_dot<const WIDTH: u32>(a: u32, b: u32) -> i64 {
    let term = |index| signed_product(signed_element(a, WIDTH, index), signed_element(b, WIDTH, index));
    (0..32 / WIDTH).fold(0, |sum, index| sum + term(index))
}

#[inline(always)]
pub(crate) fn low24(value: u32) -> u32 {
    value & 0xff_ffff
}

#[inline(always)]
pub(crate) fn signed24(value: i32) -> i32 {
    value << 8 >> 8
}

/// Element `index` of a dword that is cut into elements of `width` bits.
#[inline(always)]
pub(crate) fn element(value: u32, width: u32, index: u32) -> u32 {
    value << (32 - width * (index + 1)) >> (32 - width)
}

#[inline(always)]
pub(crate) fn signed_element(value: u32, width: u32, index: u32) -> i32 {
    (value as i32) << (32 - width * (index + 1)) >> (32 - width)
}

#[inline(always)]
pub(crate) fn pack(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}

#[inline(always)]
pub(crate) fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
pub(crate) fn saturate_u32(value: u64) -> u32 {
    value.min(u32::MAX.into()) as u32
}

#[inline(always)]
pub(crate) fn saturate_i32(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// Truncates and saturates, with 0 for a NaN, as `as` does. Unlike `as`, it vectorises.
#[inline(always)]
pub(crate) fn truncate(value: f64, min: f64, max: f64) -> u32 {
    /// Adding this leaves an integer in the low bits.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let number = if value.is_nan() { 0.0 } else { value };
    (number.clamp(min, max).trunc() + SHIFTER).to_bits() as u32
}

#[inline(always)]
pub(crate) fn to_u32(value: f64) -> u32 {
    truncate(value, 0.0, u32::MAX.into())
}

#[inline(always)]
pub(crate) fn to_i32(value: f64) -> u32 {
    truncate(value, i32::MIN.into(), i32::MAX.into())
}

/// The sum of the absolute differences of four bytes. `MASKED` leaves out those where `b` is zero.
#[inline(always)]
pub(crate) fn byte_distance<const MASKED: bool>(a: u32, b: u32) -> u32 {
    let distance = |index| {
        let (a, b) = (element(a, 8, index), element(b, 8, index));
        if MASKED & (b == 0) { 0 } else { a.abs_diff(b) }
    };
    distance(0) + distance(1) + distance(2) + distance(3)
}

/// Each byte of `selectors` picks a byte of `high:low`, the sign of one of its words, or a constant.
#[inline(always)]
pub(crate) fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let pick = |index: u32| {
        let selector = element(selectors, 8, index);
        let byte = (if selector & 4 == 0 { low } else { high }) >> (selector % 4 * 8);
        let sign = (if selector & 2 == 0 { low } else { high }) >> (selector % 2 * 16 + 15) & 1;
        let ones = if selector < 12 { sign } else { u32::from(selector > 12) };
        ((if selector < 8 { byte } else { ones.wrapping_neg() }) & 0xff) << (8 * index)
    };
    pick(0) | pick(1) | pick(2) | pick(3)
}

/// Any function of three bits, given by its truth table.
#[inline(always)]
pub(crate) fn bitop3(a: u32, b: u32, c: u32, table: u32) -> u32 {
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let select = |by: u32, clear: u32, set: u32| clear & !by | set & by;
    let by_c = |index: u32| select(c, entry(index), entry(index + 1));
    select(a, select(b, by_c(0), by_c(2)), select(b, by_c(4), by_c(6)))
}
