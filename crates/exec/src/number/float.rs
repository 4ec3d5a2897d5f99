//! What f32 and f64 instructions share.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::value::{Output, Value};

pub(crate) trait Float:
    Value
    + Output<Value = Self>
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const MIN_NORMAL: Self;
    /// What an invalid operation gives.
    const DEFAULT_NAN: Self;
    const FRACTION_BITS: i32;
    const BIAS: i32;

    fn is_nan(self) -> bool;
    fn is_signalling(self) -> bool;
    fn is_negative(self) -> bool;
    fn quiet(self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn fma(self, b: Self, c: Self) -> Self;
    /// The exponent field.
    fn exponent(self) -> i32;
    fn with_exponent(self, field: i32) -> Self;
    /// Whether `self` is below `other` when -0 counts as below +0. Neither may be a NaN.
    fn is_below(self, other: Self) -> bool;
    /// The largest number below one.
    fn almost_one() -> Self;

    /// For a power that is a normal number.
    #[inline(always)]
    fn two_to(power: i32) -> Self {
        Self::ZERO.with_exponent(power + Self::BIAS)
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.abs() < Self::INFINITY
    }

    #[inline(always)]
    fn flush(self) -> Self {
        if self.abs() < Self::MIN_NORMAL { Self::ZERO.copysign(self) } else { self }
    }

    #[inline(always)]
    fn repair_nan(self, a: Self, b: Self, c: Self) -> Self {
        let first = |x: Self, otherwise: Self| if x.is_nan() { x } else { otherwise };
        if self.is_nan() { first(a, first(b, first(c, Self::DEFAULT_NAN))).quiet() } else { self }
    }

    /// The lesser, ignoring a NaN. In IEEE mode a signalling NaN is not ignored, and comes out quiet.
    #[inline(always)]
    fn lesser<const IEEE: bool>(self, other: Self) -> Self {
        choose::<Self, IEEE>(self, other, self.is_below(other))
    }

    #[inline(always)]
    fn greater<const IEEE: bool>(self, other: Self) -> Self {
        choose::<Self, IEEE>(self, other, other.is_below(self))
    }

    #[inline(always)]
    fn median<const IEEE: bool>(self, b: Self, c: Self) -> Self {
        // The first that equals the greatest is left out, which decides the sign of a zero.
        let (first_leads, second_leads) = ((self >= b) & (self >= c), b >= c);
        let (one, other) = (if first_leads { b } else { self }, if first_leads | second_leads { c } else { b });
        let any_nan = self.is_nan() | b.is_nan() | c.is_nan();
        if any_nan { self.lesser::<IEEE>(b).lesser::<IEEE>(c) } else { one.greater::<false>(other) }
    }

    /// Below one even where the subtraction rounds up to it.
    #[inline(always)]
    fn fraction(self) -> Self {
        let fraction = self - self.floor();
        if fraction >= Self::ONE { Self::almost_one() } else { fraction }
    }

    /// A mantissa of magnitude in [0.5, 1) and its exponent. Zeros, infinities and NaNs stay, with exponent 0.
    #[inline(always)]
    fn frexp(self) -> (Self, i32) {
        let lift = if self.exponent() == 0 { 64 } else { 0 };
        let normal = self * Self::two_to(lift);
        let split = (normal.with_exponent(Self::BIAS - 1), normal.exponent() - lift - (Self::BIAS - 1));
        if self.is_finite() & (self != Self::ZERO) { split } else { (self, 0) }
    }

    /// Rounds once: the first product is exact, and only the second can leave the normal range.
    #[inline(always)]
    fn ldexp(self, power: i32) -> Self {
        let (mantissa, exponent) = self.frexp();
        let limit = 2 * (Self::BIAS - 3);
        let total = (exponent + power.clamp(-4 * limit, 4 * limit)).clamp(-limit, limit);
        mantissa * Self::two_to(total >> 1) * Self::two_to(total - (total >> 1))
    }

    /// The bit of `v_cmp_class` that this value answers to.
    #[inline(always)]
    fn class(self) -> u32 {
        let magnitude = self.abs();
        let rank = u32::from(magnitude > Self::ZERO)
            + u32::from(magnitude >= Self::MIN_NORMAL)
            + u32::from(magnitude == Self::INFINITY);
        class(self.is_nan(), self.is_signalling(), self.is_negative(), rank)
    }

    #[inline(always)]
    fn clamp_to_unit(self, nan_to_zero: bool) -> Self {
        let clamped = if self > Self::ONE { Self::ONE } else { self };
        if self.is_nan() & !nan_to_zero || clamped > Self::ZERO { clamped } else { Self::ZERO }
    }
}

/// `rank` counts from zero through denormal and normal to infinity.
#[inline(always)]
pub(super) fn class(is_nan: bool, is_signalling: bool, is_negative: bool, rank: u32) -> u32 {
    let number = if is_negative { 5 - rank } else { 6 + rank };
    if is_nan { u32::from(!is_signalling) } else { number }
}

#[inline(always)]
fn choose<T: Float, const IEEE: bool>(a: T, b: T, prefer_a: bool) -> T {
    let chosen = if !a.is_nan() & (b.is_nan() | prefer_a) { a } else { b };
    let chosen = if IEEE & b.is_signalling() { b.quiet() } else { chosen };
    if IEEE & a.is_signalling() { a.quiet() } else { chosen }
}

macro_rules! float {
    ($float:ty, $bits:ty, $signed:ty) => {
        impl Float for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = <$float>::INFINITY;
            const MIN_NORMAL: Self = <$float>::MIN_POSITIVE;
            const DEFAULT_NAN: Self = <$float>::from_bits(<$bits>::MAX << (Self::FRACTION_BITS - 1));
            const FRACTION_BITS: i32 = <$float>::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = <$float>::MAX_EXP - 1;

            #[inline(always)]
            fn is_nan(self) -> bool {
                self.is_nan()
            }

            #[inline(always)]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() & 1 << (Self::FRACTION_BITS - 1) == 0)
            }

            #[inline(always)]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }

            #[inline(always)]
            fn quiet(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::FRACTION_BITS - 1))
            }

            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn floor(self) -> Self {
                self.floor()
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                self.copysign(sign)
            }

            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }

            #[inline(always)]
            fn exponent(self) -> i32 {
                (self.abs().to_bits() >> Self::FRACTION_BITS) as i32
            }

            #[inline(always)]
            fn with_exponent(self, field: i32) -> Self {
                Self::from_bits(
                    self.to_bits() & !<$float>::INFINITY.to_bits() | (field as $bits) << Self::FRACTION_BITS,
                )
            }

            #[inline(always)]
            fn is_below(self, other: Self) -> bool {
                (self < other) | (self == other) & ((self.to_bits() as $signed) < other.to_bits() as $signed)
            }

            #[inline(always)]
            fn almost_one() -> Self {
                Self::next_down(1.0)
            }
        }
    };
}

float!(f32, u32, i32);
float!(f64, u64, i64);
