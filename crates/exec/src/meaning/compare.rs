//! Vector compares. Their names spell their meaning: `v_cmp` or `v_cmpx`, a predicate, and a type.

use wavetank_isa::Op;

use crate::lanewise::{Alu, Denormals, common, lanes};
use crate::number::{Float, half};
use crate::value::{F16Bits, Kind, Value};

pub(super) fn meaning(op: Op) -> Option<Alu> {
    let (variant, rest) = op.name().strip_prefix("v_cmp")?.split_once('_')?;
    let (predicate, operands) = rest.split_once('_')?;
    let compare = match (predicate, operands) {
        ("class", "f16") => lanes(|F16Bits(a), classes: u16| u32::from(classes) >> half::class(a) & 1 != 0),
        (_, "f16") => on_floats::<f32>(predicate)?.on_halves(),
        (_, "f32") => on_floats::<f32>(predicate)?,
        (_, "f64") => on_floats::<f64>(predicate)?,
        (_, "i16") => ordered::<i16>(predicate)?,
        (_, "u16") => ordered::<u16>(predicate)?,
        (_, "i32") => ordered::<i32>(predicate)?,
        (_, "u32") => ordered::<u32>(predicate)?,
        (_, "i64") => ordered::<i64>(predicate)?,
        (_, "u64") => ordered::<u64>(predicate)?,
        _ => return None,
    };
    Some(Alu { writes_exec: variant == "x", ..compare })
}

fn ordered<T: Value + PartialOrd>(predicate: &str) -> Option<Alu> {
    Some(match predicate {
        "f" => constant::<false>(),
        "t" | "tru" => constant::<true>(),
        "eq" => compare(|a: T, b: T| a == b),
        "ne" | "neq" => compare(|a: T, b: T| a != b),
        "lt" => compare(|a: T, b: T| a < b),
        "le" => compare(|a: T, b: T| a <= b),
        "gt" => ordered::<T>("lt")?.reversed(),
        "ge" => ordered::<T>("le")?.reversed(),
        _ => return None,
    })
}

fn compare<T: Value>(predicate: impl Fn(T, T) -> bool + Copy) -> Alu {
    if const { matches!(T::KIND, Kind::Int16) } { lanes(predicate) } else { common(predicate) }
}

fn constant<const RESULT: bool>() -> Alu {
    lanes(|(): ()| RESULT)
}

#[expect(clippy::neg_cmp_op_on_partial_ord, reason = "these predicates are true of a NaN")]
fn on_floats<T: Float>(predicate: &str) -> Option<Alu> {
    Some(match predicate {
        "class" => lanes(|a: T, classes: u32| classes >> a.class() & 1 != 0).with_denormals(Denormals::Kept),
        "o" => lanes(|a: T, b: T| !a.is_nan() & !b.is_nan()),
        "u" => lanes(|a: T, b: T| a.is_nan() | b.is_nan()),
        "lg" => lanes(|a: T, b: T| (a < b) | (a > b)),
        "nlg" => lanes(|a: T, b: T| !(a < b) & !(a > b)),
        "nlt" => lanes(|a: T, b: T| !(a < b)),
        "nle" => lanes(|a: T, b: T| !(a <= b)),
        "ngt" => on_floats::<T>("nlt")?.reversed(),
        "nge" => on_floats::<T>("nle")?.reversed(),
        _ => return ordered::<T>(predicate),
    })
}
