//! The formats, and each way of rounding a dot product, one number at a time and in wide arithmetic.

use fastrand::Rng;
use wavetank_isa::Isa;

use super::layout::Shape;

/// The bits of the exponent and of the fraction, and the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(u32, u32, i32, &'static str);

/// What the inputs of a test are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    /// Within a few binary orders of one, so that every product counts.
    Ordinary,
    /// Few bits, many zeros and far apart: ties and cancellations.
    Scattered,
    /// Inputs or products near the denormals.
    Tiny,
    /// Any finite number, and now and then an infinity or a NaN.
    Wild,
    /// Factors with exponents from `least` to `most`, of which `zeros` in 256 are zero. Accumulators lie on both sides
    /// of the products, but not below 2^`floor`. `full` factors are positive and have every bit set, for the largest sums.
    Band { least: i32, most: i32, floor: i32, zeros: u8, full: bool },
}

fn two_to(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

impl Format {
    pub const F64: Format = Format(11, 52, 1023, "f64");
    pub const F32: Format = Format(8, 23, 127, "f32");
    pub const XF32: Format = Format(8, 23, 127, "xf32");
    pub const F16: Format = Format(5, 10, 15, "f16");
    pub const BF16: Format = Format(8, 7, 127, "bf16");
    pub const I8: Format = Format(0, 7, 0, "i8");
    pub const I32: Format = Format(0, 31, 0, "i32");
    pub const FP8_FNUZ: Format = Format(4, 3, 8, "fp8 fnuz");
    pub const BF8_FNUZ: Format = Format(5, 2, 16, "bf8 fnuz");
    pub const FP8: Format = Format(4, 3, 7, "fp8");
    pub const BF8: Format = Format(5, 2, 15, "bf8");
    /// In the order of their codes in `cbsz` and `blgp`.
    pub const MIXED: [Format; 5] =
        [Format::FP8, Format::BF8, Format(2, 3, 1, "fp6"), Format(3, 2, 3, "bf6"), Format(2, 1, 1, "fp4")];

    pub fn bits(self) -> usize {
        (1 + self.0 + self.1) as usize
    }

    pub fn decode(self, code: u64) -> f64 {
        let Format(exponent_bits, fraction_bits, bias, _) = self;
        let (field, fraction) = (code >> fraction_bits & ((1 << exponent_bits) - 1), code & ((1 << fraction_bits) - 1));
        let magnitude = match self {
            Format::F64 => return f64::from_bits(code),
            Format::XF32 => return f32::from_bits(code as u32 >> 13 << 13).into(),
            Format::I8 => return (code as i8).into(),
            Format::I32 => return (code as i32).into(),
            Format::FP8_FNUZ | Format::BF8_FNUZ if code == 0x80 => f64::NAN,
            Format::FP8 if code & 0x7f == 0x7f => f64::NAN,
            Format::F32 | Format::F16 | Format::BF16 | Format::BF8 if field + 1 == 1 << exponent_bits => {
                if fraction == 0 { f64::INFINITY } else { f64::NAN }
            }
            _ if field == 0 => fraction as f64 * two_to(1 - bias - fraction_bits as i32),
            _ => (fraction + (1 << fraction_bits)) as f64 * two_to(field as i32 - bias - fraction_bits as i32),
        };
        if code >> (exponent_bits + fraction_bits) == 1 { -magnitude } else { magnitude }
    }

    pub fn random(self, values: Values, rng: &mut Rng) -> u64 {
        let Format(exponent_bits, fraction_bits, bias, _) = self;
        let (top, fraction) = ((1 << exponent_bits) - 1, rng.u64(..1 << fraction_bits));
        let is_special = values == Values::Wild && rng.u8(..) < 2;
        if is_special && [Format::FP8_FNUZ, Format::BF8_FNUZ].contains(&self) {
            return 0x80;
        }
        let is_full = matches!(values, Values::Band { full: true, .. }) && self != Format::F32;
        let (field, fraction) = match values {
            _ if exponent_bits == 0 => (0, fraction),
            Values::Ordinary => (bias + rng.i32(-3..=3), fraction),
            Values::Scattered | Values::Tiny if rng.u8(..4) == 0 => (0, 0),
            Values::Scattered => (bias + rng.i32(-40..=40) / rng.i32(1..=4), fraction & fraction >> 1 & fraction >> 2),
            Values::Tiny => (rng.i32(-2..=3) + bias / 2 * rng.i32(0..=1), fraction),
            Values::Wild if is_special => (top, [0, fraction, (1 << fraction_bits) - 1][rng.usize(..3)]),
            Values::Wild => (rng.i32(0..=top) * rng.i32(2..=4) / 4, fraction),
            Values::Band { zeros, .. } if rng.u8(..) < zeros => (0, 0),
            Values::Band { least, most, floor, .. } if self == Format::F32 => {
                let exponent = rng.i32(2 * least..=2 * most) + rng.i32(-40..=40) / rng.i32(1..=4);
                (bias + exponent.max(floor), if rng.bool() { fraction } else { fraction >> 21 << 21 })
            }
            Values::Band { least, most, .. } => {
                ((bias + rng.i32(least..=most)).min(top - 1), if is_full { (1 << fraction_bits) - 1 } else { fraction })
            }
        };
        let magnitude = (field.clamp(0, top) as u64) << fraction_bits | fraction;
        let code = u64::from(rng.bool() && !is_full) << (exponent_bits + fraction_bits) | magnitude;
        if is_special || self.decode(code).is_finite() { code } else { self.random(values, rng) }
    }

    fn exponent(self, value: f64) -> i32 {
        if value == 0.0 { -126 } else { ((value.abs().to_bits() >> 52) as i32 - 1023).max(1 - self.2) }
    }

    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < two_to(1 - self.2) { value * 0.0 } else { value }
    }
}

fn to_f32(value: f64) -> f64 {
    (value as f32).into()
}

/// `sum` plus the products of the pairs. `scales` has one factor for each 32 of them.
pub fn dot(shape: &Shape, fast: bool, pairs: &[(f64, f64)], scales: &[f64], sum: f64) -> f64 {
    let old_group = if shape.a == Format::BF16 && !shape.op.name().ends_with("1k") { 2 } else { 4 };
    match (shape.a, shape.isa) {
        (Format::F64 | Format::I8, _) => pairs.iter().fold(sum, |sum, (a, b)| a.mul_add(*b, sum)),
        _ if shape.is_scaled() || shape.is_mixed() && !fast => {
            let round = if fast { to_f32 } else { |wide| wide };
            let dots = pairs.chunks(32).map(|block| block.iter().fold(0.0, |sum, (a, b)| round(sum + a * b)));
            dots.zip(scales).fold(sum, |sum, (dot, scale)| to_f32(sum + dot * scale))
        }
        (format, _) if fast || format == Format::F32 => {
            pairs.iter().fold(sum as f32, |sum, &(a, b)| (a as f32).mul_add(b as f32, sum)).into()
        }
        (_, Isa::Gfx908) => pairs.chunks(old_group).fold(sum, exact),
        (format, Isa::Gfx90a) => {
            let add = |sum, group| Format::F32.flush(to_f32(sum + tree(format, group)));
            pairs.chunks(old_group).fold(Format::F32.flush(sum) + 0.0, add)
        }
        (format, _) => pairs.chunks(128 / format.bits()).fold(sum, |sum, group| aligned(shape, sum, group)),
    }
}

fn tree(format: Format, pairs: &[(f64, f64)]) -> f64 {
    let (left, right) = pairs.split_at(pairs.len() / 2);
    Format::F32.flush(to_f32(match pairs {
        [(a, b)] => format.flush(*a) * format.flush(*b),
        _ => tree(format, left) + tree(format, right),
    }))
}

/// Adds in an integer of 32-bit digits, wide enough for any product.
fn exact(sum: f64, pairs: &[(f64, f64)]) -> f64 {
    const LOWEST: i32 = -400;
    let terms = || pairs.iter().map(|(a, b)| a * b).chain([sum]);
    if terms().any(|term| !term.is_finite()) || terms().all(|term| term == 0.0) {
        return terms().sum();
    }
    let digits = |sign: f64| {
        let mut digits = [0i128; 24];
        for term in terms().filter(|&term| term != 0.0) {
            let last_place = Format::F64.exponent(term) - 52;
            let position = (last_place - LOWEST) as usize;
            digits[position / 32] += ((sign * term * two_to(-last_place)) as i128) << (position % 32);
        }
        for index in 0..23 {
            digits[index + 1] += digits[index] >> 32;
            digits[index] &= 0xffff_ffff;
        }
        digits
    };
    let (sign, digits) = Some((1.0, digits(1.0))).filter(|sum| sum.1[23] >= 0).unwrap_or_else(|| (-1.0, digits(-1.0)));
    let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
    let leading = digits[top] << 32 | digits[top - 1];
    let cut = (leading.ilog2() - 30) as i32;
    let sticky = leading % (1 << cut) != 0 || digits[..top - 1].iter().any(|&digit| digit != 0);
    to_f32(sign * (leading >> cut | i128::from(sticky)) as f64 * two_to(LOWEST + 32 * (top as i32 - 1) + cut))
}

fn aligned(shape: &Shape, sum: f64, pairs: &[(f64, f64)]) -> f64 {
    let products = || pairs.iter().map(|(a, b)| a * b);
    let overflows = products().map(to_f32).filter(|product| product.is_infinite());
    if let Some(special) = [sum + products().sum::<f64>(), overflows.sum()].into_iter().find(|sum| !sum.is_finite()) {
        return special;
    }
    let down = |value: f64, last_place: i32| (value * two_to(-last_place)).floor() * two_to(last_place);
    let fused = |first: usize, step: usize| {
        let pairs = || pairs.iter().skip(first).step_by(step);
        let exponent = pairs().map(|&(a, b)| shape.a.exponent(a) + shape.b.exponent(b)).max().unwrap();
        let units: f64 = pairs().map(|(a, b)| (a * b * two_to(24 - exponent)).trunc()).sum();
        (units * two_to(exponent - 24), exponent)
    };
    let is_8_bit = shape.a.bits() == 8;
    let (dot, exponent) = if is_8_bit {
        let (even, odd) = (fused(0, 2), fused(1, 2));
        let exponent = even.1.max(odd.1);
        (down(even.0, exponent - 24) + down(odd.0, exponent - 24), exponent)
    } else {
        fused(0, 1)
    };
    let exponent = exponent.max(Format::F32.exponent(sum));
    let sum = if is_8_bit && Format::F32.exponent(sum) < exponent - 25 { 0.0 } else { sum };
    to_f32(down(dot, exponent - 31) + down(sum, exponent - 24) + 0.0)
}
