//! Vector instructions on floats, from the manual's pseudocode.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use super::format::{BF16, DEFAULT_NAN, Direction, F16, F32, F64, Format, Rounder, is_signalling, quiet, two_to};
use super::integer::{U32, predicate};
use super::reference::{Denormals, Lane, Reference, Value};
use super::table::{Name, Type};

pub fn reference(stem: &str, name: &Name) -> Option<Reference> {
    let Type::Float(format) = name.source else { return from_integer(stem, name) };
    arithmetic(stem, name, format)
        .or_else(|| transcendental(stem, name, format))
        .or_else(|| ordering(stem, name, format))
        .or_else(|| conversion(stem, name, format))
}

fn from_integer(stem: &str, name: &Name) -> Option<Reference> {
    Some(match stem {
        "cvt" => name.float(|l| l.rounder.round(l.a as f64)),
        "cvt_off" => name.float(|l| l.a as f64 / 16.0),
        _ => return None,
    })
}

fn arithmetic(stem: &str, name: &Name, format: Format) -> Option<Reference> {
    let legacy_product = |l: &Lane| if l.x == 0.0 || l.y == 0.0 { 0.0 } else { l.rounder.multiply(l.x, l.y) };
    // For what is rounded on the way to the result.
    let inner = move |l: &Lane, format| Rounder { format, saturates: false, ..l.rounder };
    let unfused = move |l: &Lane, format: Format| format.flush(inner(l, format).multiply(l.x, l.y));
    let mixed = |reference: Reference| reference.taking([Type::Float(F32); 3]);
    let exponent = if format == F16 { Type::Signed(16) } else { Type::Signed(32) };
    Some(match stem {
        "add" => name.float(|l| l.rounder.add(l.x, l.y)),
        "sub" => name.float(|l| l.rounder.add(l.x, -l.y)),
        "mul" => name.float(|l| l.rounder.multiply(l.x, l.y)),
        "mul_legacy" => name.float(legacy_product),
        "fma" | "fmaak" | "fmamk" | "fma_legacy" => name.float(|l| l.rounder.fma(l.x, l.y, l.z)),
        "mad_legacy" if format == F32 => {
            name.float(move |l| l.rounder.add(F32.flush(legacy_product(l)), l.z)).with_denormals(Denormals::Flushed)
        }
        "mad" | "madak" | "madmk" | "mad_legacy" => {
            name.float(move |l| l.rounder.add(unfused(l, format), l.z)).with_denormals(Denormals::Flushed)
        }
        "fma_mix" | "fma_mixlo" | "fma_mixhi" => {
            mixed(name.float(move |l| l.rounder.round(inner(l, F32).fma(l.x, l.y, l.z))))
        }
        "mad_mix" | "mad_mixlo" | "mad_mixhi" => {
            mixed(name.float(move |l| l.rounder.round(inner(l, F32).add(unfused(l, F32), l.z))))
                .with_denormals(Denormals::Flushed)
        }
        "dot2" => name
            .value(move |l| {
                let half = |bits: i128, shift: u32| format.flush(format.decode((bits >> shift) as u16 as u64));
                let sum = half(l.a, 0) * half(l.b, 0) + half(l.a, 16) * half(l.b, 16) + l.z;
                Value::Chosen(if sum.is_nan() { DEFAULT_NAN } else { F32.nearest().round(sum) })
            })
            .taking([Type::Pair(format), Type::Pair(format), Type::Float(F32)])
            .with_denormals(Denormals::Flushed),

        "floor" => name.float(|l| l.x.floor()),
        "ceil" => name.float(|l| l.x.ceil()),
        "trunc" => name.float(|l| l.x.trunc()),
        "rndne" => name.float(|l| l.x.round_ties_even()),
        "fract" => name.float(move |l| match l.rounder.add(l.x, -l.x.floor()) {
            1.0 => format.decode(format.encode(1.0) - 1),
            fraction => fraction,
        }),
        "ldexp" => name.float(|l| l.rounder.scale(l.x, l.b)).with_source(1, exponent),
        "frexp_mant" => name.float(|l| l.rounder.scale(l.x, -binade(l.x))),
        "frexp_exp" => name.int(|l| binade(l.x)),
        "trig_preop" => name.value(trig_preop).with_source(1, U32),
        "div_scale" => name.flagged(move |l| div_scale(l, format)),
        "div_fmas" => name.value(move |l| div_fmas(l, format)),
        "div_fixup" | "div_fixup_legacy" => name.value(move |l| Value::Chosen(div_fixup(l, format))),

        "cubeid" => cube(name, |_| [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]),
        "cubesc" => cube(name, |l| [-l.z, l.z, l.x, l.x, l.x, -l.x]),
        "cubetc" => cube(name, |l| [-l.y, -l.y, l.z, -l.z, -l.y, -l.y]),
        "cubema" => cube(name, |l| [l.x, l.x, l.y, l.y, l.z, l.z].map(|major| l.rounder.multiply(major, 2.0))),
        _ => return None,
    })
}

/// The exponent that C's `frexp` gives.
fn binade(x: f64) -> i128 {
    match x {
        _ if x.is_subnormal() => binade(x * two_to(100)) - 100,
        _ if x.is_normal() => (F64.exponent_field(x) - 1022).into(),
        _ => 0,
    }
}

/// `by_face` gives the result for +x, -x, +y, -y, +z and -z.
fn cube(name: &Name, by_face: fn(&Lane) -> [f64; 6]) -> Reference {
    name.value(move |l| {
        let face = match (l.x.abs(), l.y.abs(), l.z.abs()) {
            (x, y, z) if z >= x && z >= y => 4 + usize::from(l.z < 0.0),
            (x, y, _) if y >= x => 2 + usize::from(l.y < 0.0),
            _ => usize::from(l.x < 0.0),
        };
        Value::Chosen(by_face(l)[face])
    })
}

/// The bits of 2/pi after the point, by Ramanujan's series: the sum of (42n + 5) C(2n, n)^3 / 2^(12n + 3).
static TWO_OVER_PI: LazyLock<Vec<bool>> = LazyLock::new(|| {
    // Digits of 32 bits. They may grow past that, until the carries at the end.
    let (mut term, mut sum) = ([0u128; 42], [0u128; 42]);
    term[0] = 1 << 29;
    for n in 0..220u128 {
        let mut remainder = 0;
        for (digit, total) in term.iter_mut().zip(&mut sum) {
            *total += (42 * n + 5) * *digit;
            let dividend = (remainder << 32) + *digit * (2 * n + 1).pow(3);
            let divisor = 512 * (n + 1).pow(3);
            (*digit, remainder) = (dividend / divisor, dividend % divisor);
        }
    }
    (1..sum.len()).rev().for_each(|digit| sum[digit - 1] += sum[digit] >> 32);
    (0..1201).map(|bit| sum[bit / 32] >> (31 - bit % 32) & 1 != 0).collect()
});

fn trig_preop(l: &Lane) -> Value {
    let exponent = i128::from(F64.exponent_field(l.x));
    let shift = 53 * (l.b & 31) + (exponent - 1077).max(0);
    let bit = |index: i128| f64::from(TWO_OVER_PI.get(index as usize) == Some(&true));
    let segment = (shift..shift + 53).fold(0.0, |bits, index| 2.0 * bits + bit(index));
    let power = -53 - shift + if exponent >= 1968 { 128 } else { 0 };
    Value::Float(l.rounder.toward(Direction::Zero).scale(segment, power))
}

/// The power of two by which a division's operands are scaled.
fn division_scale(format: Format) -> i128 {
    if format == F32 { 64 } else { 128 }
}

/// The manual's pseudocode gives no correct quotient for a huge denominator, so only whole divisions test that.
fn div_scale(l: &Lane, format: Format) -> (Value, bool) {
    let (value, denominator, numerator) = (l.x, l.y, l.z);
    let scaled_if =
        |is_scaled| Value::Float(format.nearest().scale(value, i128::from(is_scaled) * division_scale(format)));
    let (top, bottom) = (format.exponent_field(numerator), format.exponent_field(denominator));
    let (widest_gap, tiny_numerator) = if format == F32 { (96, 23) } else { (768, 53) };
    if numerator == 0.0 || denominator == 0.0 {
        (Value::Chosen(DEFAULT_NAN), false)
    } else if !numerator.is_finite() || bottom >= 2 * format.bias() - 1 {
        (Value::Unknown, false)
    } else if top - bottom >= widest_gap {
        (scaled_if(value == denominator), true)
    } else if bottom == 0 {
        (scaled_if(true), false)
    } else if format.nearest().round(numerator / denominator).abs() < format.min_normal() {
        (scaled_if(value == numerator), true)
    } else {
        (scaled_if(top <= tiny_numerator), false)
    }
}

fn div_fmas(l: &Lane, format: Format) -> Value {
    let sum = l.rounder.fma(l.x, l.y, l.z);
    let power = if l.z.abs() >= 2.0 { division_scale(format) } else { -division_scale(format) };
    match l.rounder.scale(sum, power) {
        _ if !l.flag => Value::Float(sum),
        scaled if scaled.abs() > format.min_normal() && sum.abs() < two_to(format.bias()) => Value::Float(scaled),
        // It is rounded once, which only whole divisions test.
        _ => Value::Unknown,
    }
}

fn div_fixup(l: &Lane, format: Format) -> f64 {
    let (quotient, denominator, numerator) = (l.x, l.y, l.z);
    let sign = numerator.signum() * denominator.signum();
    let gap = format.exponent_field(numerator) - format.exponent_field(denominator);
    match (numerator.abs(), denominator.abs()) {
        _ if numerator.is_nan() => quiet(numerator),
        _ if denominator.is_nan() => quiet(denominator),
        (0.0, 0.0) | (f64::INFINITY, f64::INFINITY) => DEFAULT_NAN,
        (_, 0.0) | (f64::INFINITY, _) => sign * f64::INFINITY,
        (0.0, _) | (_, f64::INFINITY) => sign * 0.0,
        _ if format == F16 && quotient.is_nan() => quiet(quotient.copysign(sign)),
        _ if format != F16 && gap < if format == F32 { -150 } else { -1075 } => sign * 0.0,
        // The steps before it overflowed.
        _ if quotient.is_nan() => sign * f64::INFINITY,
        _ => quotient.copysign(sign),
    }
}

/// The host's function in f64, and then the manual's bounds: 1 ULP for f32 and 0.51 ULP for f16. Its bound for f64 is
/// far wider than the host's result, to which we hold those.
fn transcendental(stem: &str, name: &Name, format: Format) -> Option<Reference> {
    let function: fn(f64) -> f64 = match stem {
        "rcp" | "rcp_iflag" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsq" => |x| 1.0 / x.sqrt(),
        "exp" | "exp_legacy" => |x| if x.is_finite() { x.min(1000.0).exp2() } else { x.exp2() },
        "log" | "log_legacy" => f64::log2,
        "sin" => |turns| if turns != 0.0 && turns % 0.5 == 0.0 { 0.0 } else { (turns % 1.0 * TAU).sin() },
        "cos" => |turns| if turns.abs() % 0.5 == 0.25 { 0.0 } else { (turns % 1.0 * TAU).cos() },
        _ => return None,
    };
    let reference = name.float(move |l| match format {
        F16 => l.rounder.toward(Direction::Nearest).round(function(l.x) * (1.0 + [0.0, -4e-6, 4e-6][l.answer])),
        _ => l.rounder.toward([Direction::Nearest, Direction::Down, Direction::Up][l.answer]).round(function(l.x)),
    });
    let flushes = format == F32 && !matches!(stem, "sin" | "cos");
    Some(if flushes { reference.with_denormals(Denormals::Flushed) } else { reference })
}

/// `v_min` or `v_max`.
fn extreme(is_max: bool, ieee: bool, a: f64, b: f64) -> f64 {
    match () {
        _ if ieee && is_signalling(a) => quiet(a),
        _ if ieee && is_signalling(b) => quiet(b),
        _ if a.is_nan() => b,
        _ if b.is_nan() || a.total_cmp(&b).is_gt() == is_max => a,
        _ => b,
    }
}

fn extreme3(is_max: bool, l: &Lane) -> f64 {
    extreme(is_max, l.ieee, extreme(is_max, l.ieee, l.x, l.y), l.z)
}

fn median(l: &Lane) -> f64 {
    match extreme3(true, l) {
        _ if l.x.is_nan() || l.y.is_nan() || l.z.is_nan() => extreme3(false, l),
        max if max == l.x => extreme(true, l.ieee, l.y, l.z),
        max if max == l.y => extreme(true, l.ieee, l.x, l.z),
        _ => extreme(true, l.ieee, l.x, l.y),
    }
}

/// IEEE 754's `minimum` or `maximum`.
fn propagating(is_max: bool, a: f64, b: f64) -> f64 {
    let nan = [a, b].into_iter().find(|&x| is_signalling(x)).or([a, b].into_iter().find(|x| x.is_nan()));
    nan.map_or(extreme(is_max, true, a, b), quiet)
}

fn class(x: f64, format: Format) -> u32 {
    let (negative, positive) = match x.abs() {
        _ if x.is_nan() => return u32::from(!is_signalling(x)),
        f64::INFINITY => (2, 9),
        0.0 => (5, 6),
        magnitude if magnitude < format.min_normal() => (4, 7),
        _ => (3, 8),
    };
    if x.is_sign_negative() { negative } else { positive }
}

fn ordering(stem: &str, name: &Name, format: Format) -> Option<Reference> {
    let is_max = stem.starts_with("max");
    // We never give a signalling f16.
    let chosen = move |x: f64| Value::Chosen(if format == F16 && x.is_nan() { quiet(x) } else { x });
    Some(match stem {
        "min" | "max" => name.value(move |l| chosen(extreme(is_max, l.ieee, l.x, l.y))),
        "min3" | "max3" => name.value(move |l| chosen(extreme3(is_max, l))),
        "med3" => name.value(move |l| chosen(median(l))),
        "minimum3" | "maximum3" => name.value(move |l| chosen(propagating(is_max, propagating(is_max, l.x, l.y), l.z))),
        "cmp_class" | "cmpx_class" => name
            .flagged(move |l| (Value::Nothing, l.b >> class(l.x, format) & 1 != 0))
            .with_source(1, Type::Unsigned(format.width().min(32)))
            .with_denormals(Denormals::Kept),
        _ => {
            let holds = predicate(stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpx_"))?)?;
            name.flagged(move |l| (Value::Nothing, holds(l.x.partial_cmp(&l.y))))
        }
    })
}

fn conversion(stem: &str, name: &Name, format: Format) -> Option<Reference> {
    let result = name.result;
    let integer = move |x: f64| result.saturate(x as i128);
    let normalised = move |x: f64| integer((x.clamp(-1.0, 1.0) * integer(f64::MAX) as f64).round_ties_even());
    let pair = |direction, narrow| {
        let rounded = move |l: &Lane, x: f64| if x.is_nan() { quiet(x) } else { l.rounder.toward(direction).round(x) };
        name.value(move |l| Value::Pair(rounded(l, l.x), rounded(l, l.y))).giving(Type::Pair(narrow))
    };
    Some(match (stem, result) {
        ("cvt", Type::Float(_)) if format == BF16 => {
            name.value(|l| Value::Chosen(F32.decode((l.a as u64) << 16))).with_source(0, Type::Unsigned(16))
        }
        ("cvt", Type::Float(_)) => name.float(|l| l.rounder.round(l.x)),
        ("cvt", _) => name.int(move |l| integer(l.x)),
        ("cvt_flr", _) => name.int(move |l| integer(l.x.floor())),
        ("cvt_rpi", _) => name.int(move |l| integer((l.x + 0.5).floor())),
        ("cvt_norm", _) => name.int(move |l| normalised(l.x)),
        ("cvt_pknorm", _) => name.int(move |l| normalised(l.x) & 0xffff | (normalised(l.y) & 0xffff) << 16).giving(U32),
        ("cvt_pk", Type::Float(narrow)) => pair(Direction::Nearest, narrow),
        ("cvt_pkrtz", _) => pair(Direction::Zero, F16),
        ("cvt_pk", _) => name
            .int(move |l| l.c & !(0xff << (l.b % 4 * 8)) | integer(l.x.round_ties_even()) << (l.b % 4 * 8))
            .taking([name.source, U32, U32])
            .giving(U32),
        ("pack", _) => name.value(|l| Value::Pair(l.x, l.y)).giving(Type::Pair(F16)),
        _ => {
            let byte: u32 = stem.strip_prefix("cvt_ubyte")?.parse().ok()?;
            name.float(move |l| (l.a >> (8 * byte) & 0xff) as f64).with_source(0, U32)
        }
    })
}
