//! IEEE 754 in integers, for every format and rounding direction. Values travel as `f64`, NaN payloads included.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

pub const F16: Format = Format { exponent_bits: 5, fraction_bits: 10 };
pub const BF16: Format = Format { exponent_bits: 8, fraction_bits: 7 };
pub const F32: Format = Format { exponent_bits: 8, fraction_bits: 23 };
pub const F64: Format = Format { exponent_bits: 11, fraction_bits: 52 };

/// The manual's examples give this for an invalid operation.
pub const DEFAULT_NAN: f64 = f64::from_bits(0xfff8 << 48);
const QUIET: u64 = 1 << 51;

pub fn quiet(nan: f64) -> f64 {
    f64::from_bits(nan.to_bits() | QUIET)
}

pub fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET == 0
}

pub fn two_to(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

impl Format {
    pub fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    pub fn min_normal(self) -> f64 {
        two_to(1 - self.bias())
    }

    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < self.min_normal() { 0f64.copysign(value) } else { value }
    }

    pub fn exponent_field(self, value: f64) -> i32 {
        (self.encode(value.abs()) >> self.fraction_bits) as i32
    }

    pub fn decode(self, bits: u64) -> f64 {
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let exponent = ((bits & self.infinity()) >> self.fraction_bits) as i32;
        let magnitude = match exponent {
            _ if self.fraction_bits == 52 => return f64::from_bits(bits),
            _ if bits & self.infinity() == self.infinity() => {
                f64::from_bits(0x7ff << 52 | fraction << (52 - self.fraction_bits))
            }
            0 => fraction as f64 * two_to(1 - self.bias() - self.fraction_bits as i32),
            _ => {
                (fraction | 1 << self.fraction_bits) as f64 * two_to(exponent - self.bias() - self.fraction_bits as i32)
            }
        };
        if bits >> (self.width() - 1) & 1 == 1 { -magnitude } else { magnitude }
    }

    /// Rounds to nearest, and cuts a NaN's payload short.
    pub fn encode(self, value: f64) -> u64 {
        if value.is_finite() {
            return self.nearest().bits(Exact::of(value));
        }
        let payload = value.to_bits() << 12 >> (64 - self.fraction_bits);
        u64::from(value.is_sign_negative()) << (self.width() - 1) | self.infinity() | payload
    }

    pub fn nearest(self) -> Rounder {
        Rounder { format: self, direction: Direction::Nearest, saturates: false }
    }
}

/// `mantissa * 2^exponent`.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    mantissa: u128,
    exponent: i32,
}

impl Exact {
    fn of(value: f64) -> Exact {
        let (field, fraction) = (value.abs().to_bits() >> 52, value.to_bits() << 12 >> 12);
        let mantissa = (fraction | u64::from(field > 0) << 52).into();
        Exact { negative: value.is_sign_negative(), mantissa, exponent: field.max(1) as i32 - 1075 }
    }

    fn product(a: f64, b: f64) -> Exact {
        let (a, b) = (Exact::of(a), Exact::of(b));
        Exact {
            negative: a.negative != b.negative,
            mantissa: a.mantissa * b.mantissa,
            exponent: a.exponent + b.exponent,
        }
    }

    /// The power of two of the highest bit.
    fn top(self) -> i32 {
        self.mantissa.checked_ilog2().map_or(-10_000, |bit| bit as i32 + self.exponent)
    }

    /// Exact but for a sticky bit, far below any format's last place.
    fn plus(self, other: Exact, direction: Direction) -> Exact {
        let exponent = self.top().max(other.top()) - 124;
        let aligned = |term: Exact| {
            let shift = exponent.abs_diff(term.exponent);
            let magnitude = if term.exponent >= exponent {
                term.mantissa.unbounded_shl(shift)
            } else {
                let kept = term.mantissa.unbounded_shr(shift);
                kept | u128::from(kept.unbounded_shl(shift) != term.mantissa)
            };
            if term.negative { -(magnitude as i128) } else { magnitude as i128 }
        };
        let sum = aligned(self) + aligned(other);
        let zero_is_negative =
            if self.negative == other.negative { self.negative } else { direction == Direction::Down };
        Exact { negative: sum < 0 || sum == 0 && zero_is_negative, mantissa: sum.unsigned_abs(), exponent }
    }
}

/// In the order of the MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Nearest,
    Up,
    Down,
    Zero,
}

#[derive(Clone, Copy)]
pub struct Rounder {
    pub format: Format,
    pub direction: Direction,
    /// An overflow gives the largest number in every direction.
    pub saturates: bool,
}

impl Rounder {
    pub fn toward(self, direction: Direction) -> Rounder {
        Rounder { direction, ..self }
    }

    fn bits(self, Exact { negative, mantissa, exponent }: Exact) -> u64 {
        let (format, fraction_bits) = (self.format, self.format.fraction_bits as i32);
        let top = Exact { negative, mantissa, exponent }.top().max(1 - format.bias());
        let dropped = top - fraction_bits - exponent;
        let kept = mantissa.unbounded_shl((-dropped).max(0) as u32).unbounded_shr(dropped.max(0) as u32);
        let rest = if dropped > 0 { mantissa - kept.unbounded_shl(dropped as u32) } else { 0 };
        let half = 1u128 << (dropped - 1).clamp(0, 127);
        let is_away = self.direction == if negative { Direction::Down } else { Direction::Up };
        let is_nearest = self.direction == Direction::Nearest;
        let goes_up = if is_nearest { rest > half || rest == half && kept % 2 == 1 } else { is_away && rest > 0 };
        let magnitude = (((top + format.bias() - 1) as u128) << fraction_bits) + kept + u128::from(goes_up);
        let limit = format.infinity() - u64::from(self.saturates || !is_nearest && !is_away);
        u64::from(negative) << (format.width() - 1) | magnitude.min(limit.into()) as u64
    }

    fn finish(self, exact: Exact) -> f64 {
        self.format.decode(self.bits(exact))
    }

    pub fn round(self, value: f64) -> f64 {
        self.scale(value, 0)
    }

    /// `value * 2^power`.
    pub fn scale(self, value: f64, power: i128) -> f64 {
        let exact = Exact::of(value);
        let scaled = Exact { exponent: exact.exponent + power.clamp(-5000, 5000) as i32, ..exact };
        if value.is_finite() { self.finish(scaled) } else { value }
    }

    pub fn multiply(self, a: f64, b: f64) -> f64 {
        if a.is_finite() && b.is_finite() { self.finish(Exact::product(a, b)) } else { a * b }
    }

    pub fn add(self, a: f64, b: f64) -> f64 {
        self.fma(a, 1.0, b)
    }

    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        match a.is_finite() && b.is_finite() && c.is_finite() {
            true => self.finish(Exact::product(a, b).plus(Exact::of(c), self.direction)),
            false => a.mul_add(b, c),
        }
    }
}

#[test]
fn the_reference_rounds_as_the_host_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut operand = |format| super::operands::float_bits(&mut random, format);
        let [a, b, c] = [(); 3].map(|()| f64::from_bits(operand(F64)));
        let [x, y, z] = [(); 3].map(|()| f32::from_bits(operand(F32) as u32));
        for (ours, host) in [
            (F64.nearest().fma(a, b, c), a.mul_add(b, c)),
            (F32.nearest().round(a), f64::from(a as f32)),
            (F32.nearest().fma(x.into(), y.into(), z.into()), x.mul_add(y, z).into()),
        ] {
            assert!(ours.to_bits() == host.to_bits() || ours.is_nan() && host.is_nan(), "{ours:e} is not {host:e}");
        }
    }
}
