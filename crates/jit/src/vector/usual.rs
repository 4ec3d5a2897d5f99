//! Shorter ways to the same bits, for operands that are far from zero, infinity and NaN.
//!
//! Each says what it has assumed. A segment tests all its assumptions at once, before it stores anything.

use wavetank_isa::Op::*;

use super::Outcome;
use super::float::{self, EXPONENT, HALF, TO_INTEGER, exponent, power_of_two};
use super::host::Float::*;
use super::host::{Dwords, SIGN, is};
use crate::graph::{Form, Value};
use crate::x86::{Vex, avx};
use crate::{Arithmetic, Operation};

/// An assumption is a number that must not exceed this, as an unsigned one. So a mask serves too.
pub(crate) const LIMIT: u32 = 248;

pub(crate) fn compute<'g>(
    arithmetic: &Arithmetic,
    sources: [Dwords<'g>; 4],
    assumptions: &mut Vec<Value<'g>>,
) -> Option<Outcome<'g>> {
    let Operation::Instruction { op, .. } = arithmetic.operation else { return None };
    let [a, b, c, d] = sources.map(|source| source.low);
    let mut assume = |assumption: Value<'g>| assumptions.push(assumption);
    let mut extreme = |which, a: Value<'g>, b| {
        assume(a.is(is::UNORDERED, b));
        float::extreme_of_numbers(which, a, b)
    };
    let value = match op {
        V_MIN_F32 => extreme(Least, a, b),
        V_MAX_F32 => extreme(Greatest, a, b),
        V_MIN3_F32 | V_MAX3_F32 => {
            let which = if op == V_MIN3_F32 { Least } else { Greatest };
            let first = extreme(which, a, b);
            extreme(which, first, c)
        }
        V_FREXP_MANT_F32 | V_FREXP_EXP_I32_F32 => {
            assume(is_moderate(exponent(a)));
            if op == V_FREXP_MANT_F32 { float::mantissa_of_normal(a) } else { exponent(a) - 126 }
        }
        // Division scales by a difference of exponents. Other powers, as in `exp`, often make it underflow.
        V_LDEXP_F32 if b.made_by(avx::SUB, Form::Binary, None).is_some() => {
            assume(b + LIMIT / 2);
            a.float(Multiply, power_of_two(b))
        }
        V_RCP_F32 | V_RCP_IFLAG_F32 => {
            assume(if is_mantissa(a) { a.like(0) } else { is_moderate(exponent(a)) });
            a.like(1.0).float(Divide, a)
        }
        V_EXP_F32 => {
            assume(a.is(is::NOT_LESS, 127.0));
            let whole = a.round_as(false, 0);
            let scale = power_of_two(whole.unary(TO_INTEGER, None));
            float::exp2_near_zero(a.float(Subtract, whole)).float(Multiply, scale).without(a.is(is::LESS, -126.0))
        }
        V_LOG_F32 => {
            // The sign stays, so a negative number is out of range.
            assume(is_moderate(a >> 23));
            float::log2_of_normal(a)
        }
        V_DIV_SCALE_F32 => {
            need_no_scaling(b, c).into_iter().for_each(assume);
            let value = if a.id == b.id || a.id == c.id { a } else { a.float(Multiply, 1.0) };
            return Some(Outcome { mask: a.like(0), ..value.into() });
        }
        V_DIV_FMAS_F32 => {
            assume(d);
            a.fma(b, c)
        }
        V_DIV_FIXUP_F32 => {
            need_no_scaling(b, c).into_iter().for_each(assume);
            (a & !SIGN).least(f32::INFINITY, true) | (b ^ c) & SIGN
        }
        _ => return None,
    };
    Some(value.into())
}

/// The field is from 3 to 251, so the number and its reciprocal are normal.
fn is_moderate(field: Value) -> Value {
    field - 3
}

/// Whether it comes straight from `mantissa_of_normal`.
fn is_mantissa(value: Value) -> bool {
    fn operand<'g>(result: Value<'g>, vex: Vex, bits: u32) -> Option<Value<'g>> {
        result
            .made_by(vex, Form::Commutative, None)
            .filter(|[_, other, _]| other.constant() == Some(bits))
            .map(|it| it[0])
    }
    operand(value, avx::OR, HALF).and_then(|cleared| operand(cleared, avx::AND, !EXPONENT)).is_some()
}

/// With bits of the mantissa below the exponent, the limit is a narrower range: about 2^-31 to 2^31 for the denominator,
/// and 2^-67 to 2^57 for the numerator. Their exponents then differ by less than 96.
fn need_no_scaling<'g>(denominator: Value<'g>, numerator: Value<'g>) -> [Value<'g>; 2] {
    [(denominator << 1 >> 22) - 4 * 96, (numerator << 1 >> 23) - 2 * 60]
}
