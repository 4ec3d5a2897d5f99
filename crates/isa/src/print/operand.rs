//! Registers and constants.

use std::fmt::{Display, Formatter, Result};

use crate::constant::{FLOATS, inline_equivalent};
use crate::table::Constants;
use crate::{InlineFloat, Operand, sreg};

#[derive(Clone, Copy)]
pub(super) struct OperandText<'a> {
    pub operand: Operand,
    pub constants: Constants,
    /// Stands in the place of a literal.
    pub symbol: Option<&'a str>,
}

/// As a 32-bit operand.
impl Display for Operand {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        OperandText { operand: *self, constants: Constants::B32, symbol: None }.fmt(out)
    }
}

impl Display for OperandText<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self.operand {
            Operand::None => out.write_str("off"),
            Operand::Scalar { first, count } => scalar(out, first, count),
            Operand::Vgpr { first, count } => registers(out, "v", first, count),
            Operand::Agpr { first, count } => registers(out, "a", first, count),
            Operand::Int(value) => write!(out, "{value}"),
            Operand::Float(float) => match (float, self.constants) {
                (_, Constants::I16) => write!(out, "{:#x}", FLOATS[float as usize].f16),
                (InlineFloat::InverseTwoPi, Constants::B64 | Constants::F64) => out.write_str("0.15915494309189532"),
                _ => out.write_str(FLOATS[float as usize].text),
            },
            Operand::Literal(_) if let Some(symbol) = self.symbol => out.write_str(symbol),
            Operand::Literal(bits) => literal(out, bits, self.constants),
            Operand::Special(special) => out.write_str(special.name()),
        }
    }
}

fn registers(out: &mut Formatter<'_>, bank: &str, first: u8, count: u8) -> Result {
    if count == 1 {
        write!(out, "{bank}{first}")
    } else {
        write!(out, "{bank}[{first}:{}]", i32::from(first) + i32::from(count) - 1)
    }
}

fn scalar(out: &mut Formatter<'_>, first: u8, count: u8) -> Result {
    let pair = match first {
        ..sreg::FLAT_SCRATCH => return registers(out, "s", first, count),
        sreg::FLAT_SCRATCH..sreg::XNACK_MASK => "flat_scratch",
        sreg::XNACK_MASK..sreg::VCC => "xnack_mask",
        sreg::VCC..sreg::TTMP0 => "vcc",
        sreg::TTMP0..sreg::M0 => return registers(out, "ttmp", first - sreg::TTMP0, count),
        sreg::M0 => return out.write_str("m0"),
        sreg::NULL => return out.write_str("null"),
        sreg::EXEC.. => "exec",
    };
    write!(out, "{pair}{}", if count == 1 { ["_lo", "_hi"][usize::from(first % 2)] } else { "" })
}

/// `lit(...)` marks a literal that the assembler would otherwise turn into an inline constant.
fn literal(out: &mut Formatter<'_>, bits: u32, constants: Constants) -> Result {
    match (inline_equivalent(bits, constants), constants) {
        (Some(inline), Constants::F64) => inline.fmt(out),
        (Some(_), _) => write!(out, "lit({bits:#x})"),
        (None, Constants::I16 | Constants::F16) => write!(out, "{:#x}", bits as u16),
        (None, _) => write!(out, "{bits:#x}"),
    }
}

/// A 32-bit value that is not a source operand: as the inline constant that equals it, or in hexadecimal.
pub(super) struct Immediate(pub u32);

impl Display for Immediate {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match inline_equivalent(self.0, Constants::B32) {
            Some(inline) => inline.fmt(out),
            None => write!(out, "{:#x}", self.0),
        }
    }
}
