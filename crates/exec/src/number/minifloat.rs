//! Binary floating-point formats by their parameters, for the conversions to and from those of 8 bits and fewer.

use super::Float;
use super::integer::to_u32;

/// What a format does with the codes that IEEE keeps for infinities and NaNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// Only the largest magnitude is a NaN.
    LargestIsNan,
    /// "FNUZ": the code of -0 is the only NaN.
    MinusZeroIsNan,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

const fn format(exponent_bits: u32, fraction_bits: u32, bias: i32, specials: Specials) -> Format {
    Format { exponent_bits, fraction_bits, bias, specials }
}

impl Format {
    pub const F32: Format = format(8, 23, 127, Specials::Ieee);
    pub const F16: Format = format(5, 10, 15, Specials::Ieee);
    pub const BF16: Format = format(8, 7, 127, Specials::Ieee);
    /// gfx942's.
    pub const FP8_FNUZ: Format = format(4, 3, 8, Specials::MinusZeroIsNan);
    pub const BF8_FNUZ: Format = format(5, 2, 16, Specials::MinusZeroIsNan);
    /// gfx950's, which are those of the Open Compute Project.
    pub const FP8: Format = format(4, 3, 7, Specials::LargestIsNan);
    pub const BF8: Format = format(5, 2, 15, Specials::Ieee);
    pub const FP6: Format = format(2, 3, 1, Specials::None);
    pub const BF6: Format = format(3, 2, 3, Specials::None);
    pub const FP4: Format = format(2, 1, 1, Specials::None);

    /// Fits a micro-op's parameter.
    pub fn to_word(self) -> u32 {
        u32::from_le_bytes([self.exponent_bits as u8, self.fraction_bits as u8, self.bias as u8, self.specials as u8])
    }

    #[inline(always)]
    pub fn from_word(word: u32) -> Format {
        let specials = [Specials::Ieee, Specials::LargestIsNan, Specials::MinusZeroIsNan, Specials::None];
        format(word & 15, word >> 8 & 31, (word >> 16 & 127) as i32, specials[(word >> 24 & 3) as usize])
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline(always)]
    fn sign(self) -> u32 {
        1u32.wrapping_shl(self.bits() - 1)
    }

    /// The code of the largest finite magnitude.
    #[inline(always)]
    fn largest(self) -> u32 {
        let reserved = if self.specials == Specials::Ieee { 1 << self.fraction_bits } else { 0 };
        self.sign() - 1 - reserved - u32::from(self.specials == Specials::LargestIsNan)
    }

    /// The exact value of the low bits of `code`, for formats with fewer than 8 exponent bits.
    #[inline(always)]
    pub fn decode(self, code: u32) -> f32 {
        let (magnitude, is_negative) = (code & (self.sign() - 1), code & self.sign() != 0);
        let field = magnitude >> self.fraction_bits;
        let steps = magnitude - (field.saturating_sub(1) << self.fraction_bits);
        let finite = steps as i32 as f32 * f32::two_to(field.max(1) as i32 - self.bias - self.fraction_bits as i32);
        let is_infinite = (self.specials == Specials::Ieee) & (magnitude == self.largest() + 1);
        let is_nan = (magnitude > self.largest()) & !is_infinite
            | (self.specials == Specials::MinusZeroIsNan) & is_negative & (magnitude == 0);
        let value = if is_infinite { f32::INFINITY } else { finite };
        let value = if is_nan { f32::NAN } else { value };
        f32::from_bits(value.to_bits() | u32::from(is_negative) << 31)
    }

    /// Rounds to nearest even, or, given random bits, adds them below the last place and truncates.
    /// With `saturates`, and always in a format that has no NaN, a value too large becomes the largest number.
    #[inline(always)]
    pub fn encode(self, value: f64, random: Option<u32>, saturates: bool) -> u32 {
        let lowest = 1 - self.bias;
        let exponent = (value.exponent() - f64::BIAS).clamp(lowest, self.bias + 2);
        let steps = value.abs() * f64::two_to(self.fraction_bits as i32 - exponent);
        let rounded = match random {
            Some(random) => steps + f64::from(random >> 8) * f64::two_to(-24),
            None => steps.round_ties_even(),
        };
        let code = (((exponent - lowest) as u32) << self.fraction_bits).saturating_add(to_u32(rounded));

        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        let (nan, overflow) = match self.specials {
            Specials::Ieee => {
                (sign | (self.largest() + 1) | 1 << (self.fraction_bits - 1), sign | (self.largest() + 1))
            }
            Specials::LargestIsNan => (sign | (self.largest() + 1), sign | (self.largest() + 1)),
            Specials::MinusZeroIsNan => (self.sign(), self.sign()),
            Specials::None => (sign | self.largest(), sign | self.largest()),
        };
        // An infinity saturates only in the 8-bit formats.
        let is_spared = value.is_infinite() & (self.bits() > 8);
        let too_large = if saturates & !is_spared { sign | self.largest() } else { overflow };
        let number = if (code == 0) & (self.specials == Specials::MinusZeroIsNan) { 0 } else { sign | code };
        let number = if code > self.largest() { too_large } else { number };
        if value.is_nan() { nan } else { number }
    }
}
