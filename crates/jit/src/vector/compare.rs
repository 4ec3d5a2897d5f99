//! Compares, whose names spell their meaning.

use wavetank_isa::Op;

use super::host::{Dwords, SIGN};
use crate::graph::Value;

/// In the order of the predicates of `vcmpps`.
const PREDICATES: [&str; 16] =
    ["eq", "lt", "le", "u", "neq", "nlt", "nle", "o", "nlg", "nge", "ngt", "f", "lg", "ge", "gt", "tru"];

pub(super) fn compute<'g>(op: Op, [a, b, ..]: [Dwords<'g>; 4]) -> Option<Value<'g>> {
    let (predicate, operands) = op.name().strip_prefix("v_cmp_")?.split_once('_')?;
    let on_floats = || PREDICATES.iter().position(|name| *name == predicate).map(|number| number as u8);
    let is_signed = operands.starts_with('i');
    let extend = |it: Dwords<'g>| if is_signed { (it.low << 16).shift_signed(16) } else { it.low & 0xffff };
    let on_dwords = |a: Value<'g>, b: Value<'g>| ordered(predicate, a, b, a.equals(b), |a, b| a.exceeds(b, is_signed));
    match operands {
        "f32" if predicate == "class" => Some(is_in_classes(a.low, b.low)),
        "f16" | "f32" => Some(a.low.is(on_floats()?, b.low)),
        "f64" => on_floats().map(|number| a.join().zip(b.join(), |a, b| a.compare_as(true, number, b)).split().low),
        "i16" | "u16" => on_dwords(extend(a), extend(b)),
        "i32" | "u32" => on_dwords(a.low, b.low),
        _ => {
            let are_equal = a.low.equals(b.low) & a.high.equals(b.high);
            ordered(predicate, a, b, are_equal, |a, b| a.join().exceeds(b.join(), is_signed))
        }
    }
}

fn ordered<'g, T>(
    predicate: &str,
    a: T,
    b: T,
    are_equal: Value<'g>,
    exceeds: impl Fn(T, T) -> Value<'g>,
) -> Option<Value<'g>> {
    Some(match predicate {
        "eq" => are_equal,
        "ne" => !are_equal,
        "gt" => exceeds(a, b),
        "lt" => exceeds(b, a),
        "le" => !exceeds(a, b),
        "ge" => !exceeds(b, a),
        _ => return None,
    })
}

fn is_in_classes<'g>(value: Value<'g>, classes: Value<'g>) -> Value<'g> {
    let above = |bits: u32| (value & !SIGN).exceeds(bits, true);
    // From 0 for a zero down to -3 for an infinity.
    let rank = above(0) + above(0x7f_ffff) + above(0x7f7f_ffff);
    let class = above(0x7f80_0000).select(above(0x7fbf_ffff) & 1, value.select(rank + 5, value.like(6) - rank));
    (classes >> class << 31).shift_signed(31)
}
