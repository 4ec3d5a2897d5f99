//! The arguments that a function is tried on.

use fastrand::Rng;
use wavetank_testkit::FloatFormat;

/// Bit patterns, with zeros where a function takes fewer than four.
pub type Case = [u64; 4];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arguments {
    One,
    Two,
    Three,
    Four,
    WithInteger,
    // These add cases whose results are hard to round.
    Sum,
    Product,
    Quotient,
    Fused,
    Root,
}

use Arguments::*;

impl Arguments {
    pub fn names(self) -> &'static [&'static str] {
        match self {
            One | Root => &["x"],
            Two | Sum | Product | Quotient => &["x", "y"],
            Three | Fused => &["x", "y", "z"],
            Four => &["x", "y", "z", "w"],
            WithInteger => &["x", "n"],
        }
    }

    /// `count` cases, or more for operations whose rounding is the point. They start with special values.
    pub fn cases(self, format: FloatFormat, count: usize, rng: &mut Rng) -> Vec<Case> {
        let (arity, special) = (self.names().len(), format.special_values());
        if arity == 1 && format == FloatFormat::F16 && count >= 1 << 16 {
            return (0..1 << 16).map(|bits| [bits, 0, 0, 0]).collect();
        }
        let mut cases = Vec::new();
        for &first in &special {
            match (self, arity) {
                (WithInteger, _) => {
                    cases.extend([i32::MIN, -3, -2, -1, 0, 1, 2, 3, i32::MAX].map(|n| [first, n as u64, 0, 0]))
                }
                (_, 1) => cases.push([first, 0, 0, 0]),
                _ => {
                    let mut other = |slot| if slot < arity { special[rng.usize(..special.len())] } else { 0 };
                    cases.extend(special.iter().map(|&second| [first, second, other(2), other(3)]));
                }
            }
        }
        let count = count
            * if self == Quotient {
                32
            } else if self == Root {
                8
            } else {
                1
            };
        cases.extend((0..count).map(|_| self.case(format, rng)));
        cases
    }

    fn case(self, format: FloatFormat, rng: &mut Rng) -> Case {
        let mut case = match self {
            Sum | Product | Quotient | Fused | Root if rng.u8(..4) > 0 => self.hard_case(format, rng),
            WithInteger => {
                let reach = if rng.bool() { 12 } else { 3 * format.bias() };
                return [format.sample(rng), rng.i32(-reach..=reach) as u64, 0, 0];
            }
            _ => return std::array::from_fn(|slot| if slot < self.names().len() { format.sample(rng) } else { 0 }),
        };
        if self != Root {
            case[..self.names().len()].iter_mut().for_each(|value| *value |= u64::from(rng.bool()) * format.sign_bit());
        }
        case
    }

    /// Aims the result at the ends of the range, at cancellation, and at the midpoints between numbers.
    fn hard_case(self, format: FloatFormat, rng: &mut Rng) -> Case {
        let (bias, places) = (format.bias(), format.fraction_bits as i32);
        let least = 1 - bias - places;
        let result = match rng.u8(..4) {
            0 => rng.i32(least - 2..=2 - bias),
            1 => rng.i32(bias - 1..=bias + 1),
            _ => rng.i32(least..=bias),
        };
        let other = match rng.u8(..4) {
            0 => rng.i32(least..=2 - bias + places),
            1 => rng.i32(bias - 2..=bias),
            _ => rng.i32(least..=bias),
        };
        let (first, second) = (format.fraction(rng), format.fraction(rng));
        let significand = |fraction: u64| u128::from(fraction | 1 << places);
        // The number nearest to `exact` times two to `power`, or a neighbour.
        let near = |exact: u128, power: i32, rng: &mut Rng| {
            let top = exact.ilog2() as i32;
            (format.compose(top + power, (exact >> (top - places)) as u64) + rng.u64(..2)).min(format.compose(bias, !0))
        };
        // Halfway between two numbers at `result`, in units of 2^(result - places - 1).
        let lost = (1 - bias - result).clamp(0, places + 1);
        let midpoint = (significand(first) << 1 >> lost | 1) << lost;
        match self {
            Sum => [format.compose(result, first), format.compose(result - rng.i32(0..=places + 2), second), 0, 0],
            Quotient => {
                let other = other.clamp(least - result.min(0), bias - result.clamp(0, bias));
                let quotient = if rng.bool() { midpoint } else { significand(first) << 1 };
                let numerator = near(quotient * significand(second), result + other - 2 * places - 1, rng);
                [numerator, format.compose(other, second), 0, 0]
            }
            Root => [near(midpoint * midpoint, 2 * (result / 2 - places - 1), rng), 0, 0, 0],
            _ => {
                let other = other.clamp(result - bias, result - least);
                let addend = match rng.u8(..3) {
                    _ if self == Product => 0,
                    0 => near(significand(first) * significand(second), result - 2 * places, rng),
                    _ => format.compose(result + rng.i32(-3 * places..=places + 2), format.fraction(rng)),
                };
                [format.compose(result - other, first), format.compose(other, second), addend, 0]
            }
        }
    }
}
