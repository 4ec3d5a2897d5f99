//! Operand codes: 0 to 127 are scalar registers, 128 to 255 constants and specials, and the rest vector registers.

use super::Decoder;
use crate::table::{Slot, accepts};
use crate::{InlineFloat, Operand, Special, sreg};

pub(super) const V0: u16 = 256;

const INLINE_FLOATS: [InlineFloat; 9] = {
    use InlineFloat::*;
    [Half, MinusHalf, One, MinusOne, Two, MinusTwo, Four, MinusFour, InverseTwoPi]
};

impl Decoder {
    /// `acc` is the bit that chooses AGPRs, for operands that can be in either file.
    pub(super) fn operand(self, slot: Slot, code: u16, acc: bool) -> Option<Operand> {
        let literal = Operand::Literal((self.word.0 >> 32) as u32);
        let computed = if slot.count <= 2 { accepts::SCALAR | accepts::INLINE } else { 0 };
        let special = |special| (Operand::Special(special), computed);
        let (operand, kind) = match code {
            _ if slot.is_implied_vcc() => return Some(Operand::Scalar { first: sreg::VCC, count: 2 }),
            _ if slot.is_implied_literal() => return Some(literal),
            0..=127 => return scalar(slot, code as u8),
            V0.. => return vector(slot, code as u8, acc),
            128..=192 => (Operand::Int((code - 128) as i8), accepts::INLINE),
            193..=208 => (Operand::Int(-((code - 192) as i8)), accepts::INLINE),
            235 => special(Special::SharedBase),
            236 => special(Special::SharedLimit),
            237 => special(Special::PrivateBase),
            238 => special(Special::PrivateLimit),
            239 => special(Special::PopsExitingWaveId),
            240..=248 => (Operand::Float(INLINE_FLOATS[usize::from(code - 240)]), accepts::INLINE),
            251 => special(Special::Vccz),
            252 => special(Special::Execz),
            253 => special(Special::Scc),
            254 => (Operand::Special(Special::LdsDirect), accepts::LDS_DIRECT),
            255 => (literal, accepts::LITERAL),
            _ => return None,
        };
        slot.accepts(kind).then_some(operand)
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
