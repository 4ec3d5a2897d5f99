//! Vector ALU and matrix instructions.

use std::fmt::Result;

use super::{Printer, listed, quad_lanes};
use crate::names::{PARTS, UNUSED};
use crate::table::{Form, Role, Slot, has};
use crate::{Dpp, MatrixFields, Modifiers, Operand, Part, Sdwa};

impl Printer<'_, '_> {
    pub(super) fn vector(&mut self, modifiers: &Modifiers) -> Result {
        for &slot in self.row.slots() {
            match slot.role.source_index() {
                Some(index) if !self.row.has(has::NEG_LO_HI) => self.source(slot, index, modifiers)?,
                _ => self.slot(slot)?,
            }
        }
        self.vector_modifiers(modifiers)
    }

    pub(super) fn source(&mut self, slot: Slot, index: usize, modifiers: &Modifiers) -> Result {
        let text = self.slot_text(slot);
        if let (true, Operand::Literal(bits)) = (slot.is_implied_literal() && text.symbol.is_none(), text.operand) {
            return self.operand(format_args!("{bits:#x}"));
        }
        let sign_extends = modifiers.sdwa.is_some_and(|sdwa| sdwa.sign_extend.get(index) == Some(&true));
        let (before, after) = match (modifiers.neg >> index & 1 != 0, modifiers.abs >> index & 1 != 0) {
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if matches!(text.operand, Operand::Int(_) | Operand::Float(_)) => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) if sign_extends => ("sext(", ")"),
            (false, false) => ("", ""),
        };
        self.operand(format_args!("{before}{text}{after}"))
    }

    pub(super) fn vector_modifiers(&mut self, modifiers: &Modifiers) -> Result {
        let row = self.row;
        match modifiers.bitop3 {
            table @ 0..=10 => self.number("bitop3", table)?,
            table => write!(self.out, " bitop3:{table:#x}")?,
        }
        if row.has(has::FI) {
            self.number("bound_ctrl", modifiers.op_sel >> 1)?;
            self.number("fi", modifiers.op_sel & 1)?;
        } else {
            self.bit_list("op_sel", modifiers.op_sel, row.having(has::OP_SEL0, 4), 0)?;
        }
        let sources = row.source_mask();
        if row.has(has::OP_SEL_HI) {
            let mixes_precisions = row.has(has::NEG0);
            self.bit_list("op_sel_hi", modifiers.op_sel_hi, sources, if mixes_precisions { 0 } else { sources })?;
        }
        if row.has(has::NEG_LO_HI) {
            self.bit_list("neg_lo", modifiers.neg, sources, 0)?;
            self.bit_list("neg_hi", modifiers.abs, sources, 0)?;
        }
        self.flag(modifiers.clamp, "clamp")?;
        self.flag(modifiers.omod != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.omod & 3)])?;
        if let Some(sdwa) = modifiers.sdwa {
            self.sdwa(sdwa)?;
        }
        modifiers.dpp.map_or(Ok(()), |dpp| self.dpp(dpp))
    }

    /// The bits of `value` that `shown` selects, unless the value is the default.
    pub(super) fn bit_list(&mut self, name: &str, value: u8, shown: u8, default: u8) -> Result {
        let bits = (0..4).filter(|bit| shown >> bit & 1 != 0).map(|bit| value >> bit & 1);
        self.flag(value != default, format_args!("{name}:[{}]", listed(bits)))
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> Result {
        if self.row.has(has::DST_SEL) {
            self.part("dst_sel", sdwa.dst_sel)?;
            write!(self.out, " dst_unused:{}", UNUSED[sdwa.dst_unused as usize])?;
        }
        for ((role, name), part) in [(Role::Src0, "src0_sel"), (Role::Src1, "src1_sel")].into_iter().zip(sdwa.src_sel) {
            if self.row.has_role(role) {
                self.part(name, part)?;
            }
        }
        Ok(())
    }

    fn part(&mut self, name: &str, part: Part) -> Result {
        let place = match part {
            Part::Byte(byte) => byte,
            Part::Word(word) => 4 + word,
            Part::Dword => 6,
        };
        write!(self.out, " {name}:{}", PARTS[usize::from(place)])
    }

    fn dpp(&mut self, dpp: Dpp) -> Result {
        let amount = dpp.control & 0xf;
        match dpp.control {
            0..=0xff => write!(self.out, " quad_perm:[{}]", quad_lanes(dpp.control)),
            0x100..=0x10f => write!(self.out, " row_shl:{amount}"),
            0x110..=0x11f => write!(self.out, " row_shr:{amount}"),
            0x120..=0x12f => write!(self.out, " row_ror:{amount}"),
            0x130 => write!(self.out, " wave_shl:1"),
            0x134 => write!(self.out, " wave_rol:1"),
            0x138 => write!(self.out, " wave_shr:1"),
            0x13c => write!(self.out, " wave_ror:1"),
            0x140 => write!(self.out, " row_mirror"),
            0x141 => write!(self.out, " row_half_mirror"),
            0x142 => write!(self.out, " row_bcast:15"),
            0x143 => write!(self.out, " row_bcast:31"),
            _ => write!(self.out, " row_newbcast:{amount}"),
        }?;
        write!(self.out, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
        self.number("bound_ctrl", dpp.bound_ctrl)
    }

    pub(super) fn matrix(&mut self, matrix: &MatrixFields) -> Result {
        self.all_operands()?;
        if self.row.form == Form::Vop3pScale {
            matrix.scale.iter().try_for_each(|scale| self.operand(scale))?;
            let [a, b] = matrix.scale_byte;
            self.bit_list("op_sel", a & 1 | (b & 1) << 1, 0b111, 0)?;
            self.bit_list("op_sel_hi", a >> 1 | b & 2, 0b111, 0b111)?;
        }
        self.number("cbsz", matrix.cbsz)?;
        self.number("abid", matrix.abid)?;
        if self.row.has(has::BLGP_NEGATES) {
            self.bit_list("neg", matrix.blgp, 0b111, 0)
        } else {
            self.number("blgp", matrix.blgp)
        }
    }
}
