//! Bit patterns of floating-point numbers that are worth testing.

use fastrand::Rng;

/// An IEEE 754 binary format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FloatFormat {
    pub bits: u32,
    pub fraction_bits: u32,
}

impl FloatFormat {
    pub const F16: Self = Self { bits: 16, fraction_bits: 10 };
    pub const F32: Self = Self { bits: 32, fraction_bits: 23 };
    pub const F64: Self = Self { bits: 64, fraction_bits: 52 };
    pub const ALL: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    pub fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    /// `1.fraction` times two to `power`, cut to a denormal below the range and held at the top of it.
    pub fn compose(self, power: i32, fraction: u64) -> u64 {
        let (exponent, fraction) = (power.min(self.bias()) + self.bias(), fraction & self.fraction_mask());
        match u64::try_from(exponent) {
            Ok(exponent @ 1..) => exponent << self.fraction_bits | fraction,
            _ => (1 << self.fraction_bits | fraction) >> (1 - exponent).min(63),
        }
    }

    /// Zeros, infinities, quiet NaNs, the ends of the normal and denormal ranges, and small integers and halves.
    pub fn special_values(self) -> Vec<u64> {
        let (normal, half) = (1 << self.fraction_bits, 1 << (self.fraction_bits - 1));
        let (one, infinity) = (self.compose(0, 0), self.sign_bit() - normal);
        let ends = [0, 1, normal - 1, normal, infinity - 1, infinity, infinity | half];
        let small = [one - normal, one - 1, one, one + 1, one + half, one + normal, one + normal + half];
        ends.into_iter().chain(small).flat_map(|value| [value, value | self.sign_bit()]).collect()
    }

    /// Half are random. The rest have the long runs of equal bits that lead to ties and carries.
    pub fn fraction(self, rng: &mut Rng) -> u64 {
        let (random, shift) = (rng.u64(..), rng.u32(..=self.fraction_bits));
        let pattern = match rng.u8(..8) {
            0 | 1 => random << shift,
            2 => (random & self.fraction_mask()) >> shift,
            3 => !((random & self.fraction_mask()) >> shift),
            _ => random,
        };
        pattern & self.fraction_mask()
    }

    /// Mostly of moderate size, but from the whole range and both its ends too.
    pub fn sample(self, rng: &mut Rng) -> u64 {
        let (bias, precision) = (self.bias(), self.fraction_bits as i32);
        let power = match rng.u8(..32) {
            0 => return rng.choice(self.special_values()).expect("there are special values"),
            1 | 2 => rng.i32(-bias - precision..=2 - bias),
            3 => rng.i32(bias - 2..=bias),
            4..8 => rng.i32(-bias..=bias),
            8..12 => rng.i32(-precision - 3..=precision + 3),
            12..18 => rng.i32(0..10),
            _ => rng.i32(-4..4),
        };
        self.compose(power, self.fraction(rng)) | if rng.bool() { self.sign_bit() } else { 0 }
    }
}
