//! Binary floats of any width, by their definition.

/// The bits of the exponent and of the fraction. The sign lies above them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Float(pub u32, pub u32);

pub const F16: Float = Float(5, 10);
pub const BF16: Float = Float(8, 7);
pub const F32: Float = Float(8, 23);
pub const F64: Float = Float(11, 52);

impl Float {
    pub fn sign(self) -> u64 {
        1 << (self.0 + self.1)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.1)
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.1 - 1)
    }

    fn bias(self) -> i32 {
        (1 << (self.0 - 1)) - 1
    }

    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    pub fn value(self, bits: u64) -> f64 {
        let (exponent, fraction) = ((bits & self.infinity()) >> self.1, bits & ((1 << self.1) - 1));
        let magnitude = match bits & (self.sign() - 1) {
            _ if self == F64 => return f64::from_bits(bits),
            magnitude if magnitude == self.infinity() => f64::INFINITY,
            magnitude if magnitude > self.infinity() => f64::NAN,
            _ => {
                let power = exponent.max(1) as i32 - self.bias() - self.1 as i32;
                (fraction + (exponent.min(1) << self.1)) as f64 * 2f64.powi(power)
            }
        };
        if bits & self.sign() != 0 { -magnitude } else { magnitude }
    }

    /// The nearest to a value that is not a NaN.
    pub fn bits(self, value: f64) -> u64 {
        self.rounded(value, f64::round_ties_even)
    }

    pub fn rounded(self, value: f64, round: fn(f64) -> f64) -> u64 {
        if self == F64 {
            return value.to_bits();
        }
        let power = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - self.bias(), self.bias());
        let units = round(value.abs() / 2f64.powi(power - self.1 as i32)) as u64;
        let magnitude = (((power + self.bias() - 1) as u64) << self.1).saturating_add(units).min(self.infinity());
        magnitude | if value.is_sign_negative() { self.sign() } else { 0 }
    }
}
