//! Operand codes: 0 to 127 are scalar registers, 128 to 255 constants and specials, and the rest vector registers.

use super::Decoder;
use crate::constant::FLOATS;
use crate::table::{Slot, accepts};
use crate::{Operand, Special, sreg};

pub(crate) const V0: u16 = 256;

/// `acc` is the bit that chooses AGPRs, for operands that can be in either file.
pub(crate) fn operand(slot: Slot, code: u16, acc: bool, literal: u32) -> Option<Operand> {
    let computed = if slot.count <= 2 { accepts::SCALAR | accepts::INLINE } else { 0 };
    let (operand, kind) = match code {
        _ if slot.is_implied_vcc() => return Some(Operand::Scalar { first: sreg::VCC, count: 2 }),
        _ if slot.is_implied_literal() => return Some(Operand::Literal(literal)),
        0..=127 => return scalar(slot, code as u8),
        V0.. => return vector(slot, code as u8, acc),
        128..=192 => (Operand::Int((code - 128) as i8), accepts::INLINE),
        193..=208 => (Operand::Int(-((code - 192) as i8)), accepts::INLINE),
        240..=248 => (Operand::Float(FLOATS[usize::from(code - 240)].inline), accepts::INLINE),
        255 => (Operand::Literal(literal), accepts::LITERAL),
        _ => match Special::ALL.into_iter().find(|special| special.code() == code)? {
            Special::LdsDirect => (Operand::Special(Special::LdsDirect), accepts::LDS_DIRECT),
            special => (Operand::Special(special), computed),
        },
    };
    slot.accepts(kind).then_some(operand)
}

impl Operand {
    pub(crate) fn code(self) -> u16 {
        match self {
            Operand::None => 0,
            Operand::Scalar { first, .. } => first.into(),
            Operand::Vgpr { first, .. } | Operand::Agpr { first, .. } => V0 + u16::from(first),
            Operand::Int(value) => u16::from(value.unsigned_abs()) + if value < 0 { 192 } else { 128 },
            Operand::Float(float) => 240 + float as u16,
            Operand::Literal(_) => 255,
            Operand::Special(special) => special.code(),
        }
    }
}

impl Decoder {
    pub(super) fn operand(self, slot: Slot, code: u16, acc: bool) -> Option<Operand> {
        operand(slot, code, acc, (self.word.0 >> 32) as u32)
    }

    /// For fields of 8 bits or fewer, which hold a register of the one kind that the operand takes.
    pub(super) fn register(self, slot: Slot, number: u16, acc: bool) -> Option<Operand> {
        self.operand(slot, if slot.accepts(accepts::SCALAR) { number } else { V0 + number }, acc)
    }
}

fn scalar(slot: Slot, code: u8) -> Option<Operand> {
    let count = slot.count;
    // A run of SGPRs or trap temporaries is aligned: the low bits of its number don't count.
    let aligned = code & !(count.min(4) - 1);
    let (first, fits) = match code {
        ..sreg::FLAT_SCRATCH => (aligned, aligned + count <= sreg::XNACK_MASK),
        sreg::TTMP0..sreg::M0 => (aligned, aligned + count <= sreg::M0),
        sreg::M0 => (code, count == 1 && slot.accepts(accepts::M0)),
        sreg::NULL => (code, count <= 2),
        _ => (code, count <= 2 && aligned == code && (code < sreg::EXEC || slot.accepts(accepts::EXEC))),
    };
    (fits && slot.accepts(accepts::SCALAR)).then_some(Operand::Scalar { first, count })
}

fn vector(slot: Slot, first: u8, acc: bool) -> Option<Operand> {
    let count = slot.count;
    first.checked_add(count - 1)?;
    if slot.accepts(accepts::ONLY_EVEN) && first % 2 == 1 {
        None
    } else if slot.accepts(accepts::AGPR) && (acc || !slot.accepts(accepts::VGPR)) {
        Some(Operand::Agpr { first, count })
    } else {
        slot.accepts(accepts::VGPR).then_some(Operand::Vgpr { first, count })
    }
}
