//! What each instruction computes, as one expression. Operands and modifiers are the business of `lower`.

pub(crate) mod atomic;
mod compare;
mod convert;
mod float;
mod integer;
pub(crate) mod scalar;

use wavetank_isa::Op;

use crate::lanewise::Alu;
use crate::mode::Mode;

/// The meaning of a vector instruction whose lanes are independent.
pub(crate) fn vector(op: Op, mode: Mode) -> Option<Alu> {
    integer::meaning(op)
        .or_else(|| float::meaning(op, mode))
        .or_else(|| convert::meaning(op, mode))
        .or_else(|| compare::meaning(op))
}
