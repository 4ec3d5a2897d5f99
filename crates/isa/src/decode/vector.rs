//! Vector ALU and matrix instructions.

use super::operand::V0;
use super::{Decoder, Word, identify};
use crate::table::{Form, Role, Row, Slot, accepts, has};
use crate::{Class, Dpp, Fields, Instruction, Isa, MatrixFields, Modifiers, Operand, Part, Sdwa, Unused, sreg};

/// `v_mfma_scale_*`, which is encoded as `v_mfma_ld_scale_b32` and then a matrix instruction.
pub(super) fn scaled_matrix(isa: Isa, load_row: &'static Row, load: Word, multiply: Word) -> Option<Instruction> {
    let (Form::Vop3p, opcode) = identify(multiply)? else { return None };
    let row = Row::find(isa, Form::Vop3pScale, opcode)?;
    let mut instruction = Decoder { isa, row, word: multiply }.instruction()?;
    let Fields::Matrix(matrix) = &mut instruction.fields else { return None };
    let decoder = Decoder { isa, row: load_row, word: load };
    for (index, &slot) in load_row.slots().iter().enumerate() {
        let bit = |first: u32| u8::from(load.bit(first + index as u32));
        matrix.scale[index] = decoder.long_operand(Slot { accepts: accepts::VGPR | accepts::INLINE, ..slot })?;
        matrix.scale_byte[index] = bit(11) + 2 * bit(59);
    }
    Some(Instruction { word: load.0, ..instruction })
}

impl Decoder {
    pub(super) fn vector(self, instruction: &mut Instruction) -> Option<()> {
        let form = self.row.form;
        let long = matches!(form, Form::Vop3 | Form::Vop3p | Form::Vop3pScale);
        for &slot in self.row.slots() {
            instruction.set(slot.role, if long { self.long_operand(slot)? } else { self.short_operand(slot)? });
        }
        instruction.fields = match form {
            _ if self.row.has(has::CBSZ) => Fields::Matrix(self.matrix_fields()),
            Form::Vop3 => Fields::Vector(self.vop3_modifiers()),
            Form::Vop3p => Fields::Vector(self.packed_modifiers()),
            _ if form.is_sdwa() => Fields::Vector(self.sdwa_modifiers()?),
            _ if form.is_dpp() => Fields::Vector(self.dpp_modifiers()?),
            _ => Fields::Vector(Modifiers::default()),
        };
        Some(())
    }

    fn short_operand(self, slot: Slot) -> Option<Operand> {
        let (form, word) = (self.row.form, self.word);
        let scalar_if = |bit| if form.is_sdwa() && word.bit(bit) { 0 } else { V0 };
        let code = match (slot.role, form) {
            (Role::Dst, Form::Vintrp) => V0 + word.field(18, 8),
            (_, Form::Vintrp) => V0 + word.field(0, 8),
            (Role::Dst, _) => return self.register(slot, word.field(17, 8), false),
            (Role::Mask, Form::VopcSdwa) if word.bit(47) => word.field(40, 7),
            (Role::Mask, _) => sreg::VCC.into(),
            (Role::Src0, Form::Vop1 | Form::Vop2 | Form::Vopc) => word.field(0, 9),
            (Role::Src0, _) => scalar_if(55) + word.field(32, 8),
            _ => scalar_if(63) + word.field(9, 8),
        };
        self.operand(slot, code, false)
    }

    fn long_operand(self, mut slot: Slot) -> Option<Operand> {
        let (row, word) = (self.row, self.word);
        let Some(index) = slot.role.source_index() else {
            let beside_dst = slot.role == Role::Mask && row.has_role(Role::Dst);
            return self.register(slot, if beside_dst { word.field(8, 7) } else { word.field(0, 8) }, word.bit(15));
        };
        if row.has(has::FORMATS) && index < 2 {
            slot.count = match word.field([8, 61][index], 3) {
                2 | 3 => 6, // fp6 and bf6
                4 => 4,     // fp4
                _ => slot.count,
            };
        }
        // Interpolation has its attribute in the first field.
        let field = index as u32 + u32::from(row.op.class() == Class::Graphics);
        self.operand(slot, word.field(32 + 9 * field, 9), word.bit([59, 60, 15][index]))
    }

    fn matrix_fields(self) -> MatrixFields {
        MatrixFields {
            cbsz: self.word.byte(8, 3),
            abid: self.modifier(has::ABID, 11, 4),
            blgp: self.modifier(has::BLGP | has::BLGP_NEGATES, 61, 3),
            ..MatrixFields::default()
        }
    }

    /// The field, or zero if the instruction ignores it.
    fn modifier(self, modifier: u64, low: u32, width: u32) -> u8 {
        if self.row.has(modifier) { self.word.byte(low, width) } else { 0 }
    }

    fn vop3_modifiers(self) -> Modifiers {
        let (row, word) = (self.row, self.word);
        let (neg, abs, omod) = (word.byte(61, 3), word.byte(8, 3), word.byte(59, 2));
        Modifiers {
            neg: neg & row.having(has::NEG0, 3),
            abs: abs & row.having(has::ABS0, 3),
            // `v_permlane*_swap` keep `fi` and `bound_ctrl` in the first two `op_sel` bits.
            op_sel: word.byte(11, 4) & row.having(has::OP_SEL0, 4) | self.modifier(has::FI, 11, 2),
            clamp: self.modifier(has::CLAMP, 15, 1) != 0,
            omod: self.modifier(has::OMOD, 59, 2),
            bitop3: if row.has(has::BITOP3) { neg | abs << 3 | omod << 6 } else { 0 },
            ..Modifiers::default()
        }
    }

    fn packed_modifiers(self) -> Modifiers {
        let (row, word) = (self.row, self.word);
        let sources = row.source_mask();
        let signs = |low| self.modifier(has::NEG_LO_HI | has::NEG0, low, 3) & sources;
        let op_sel_hi = if row.has(has::OP_SEL_HI) { word.byte(59, 2) | word.byte(14, 1) << 2 } else { u8::MAX };
        Modifiers { neg: signs(61), abs: signs(8), op_sel_hi: op_sel_hi & sources, ..self.vop3_modifiers() }
    }

    /// SDWA and DPP keep each source's `neg` and `abs` side by side.
    fn adjacent_signs(self, first: u32, second: u32) -> Modifiers {
        let pair = |offset| self.word.byte(first + offset, 1) | self.word.byte(second + offset, 1) << 1;
        Modifiers {
            neg: pair(0) & self.row.having(has::NEG0, 2),
            abs: pair(1) & self.row.having(has::ABS0, 2),
            ..Modifiers::default()
        }
    }

    fn sdwa_modifiers(self) -> Option<Modifiers> {
        let part = |used: bool, low| match self.word.byte(low, 3) {
            _ if !used => Some(Part::Dword),
            byte @ 0..=3 => Some(Part::Byte(byte)),
            word @ 4..=5 => Some(Part::Word(word - 4)),
            6 => Some(Part::Dword),
            _ => None,
        };
        let unused = usize::from(self.modifier(has::DST_SEL, 43, 2));
        let sdwa = Sdwa {
            src_sel: [part(self.row.has_role(Role::Src0), 48)?, part(self.row.has_role(Role::Src1), 56)?],
            sign_extend: [self.modifier(has::SEXT0, 51, 1) != 0, self.modifier(has::SEXT1, 59, 1) != 0],
            dst_sel: part(self.row.has(has::DST_SEL), 40)?,
            dst_unused: *[Unused::Pad, Unused::SignExtend, Unused::Preserve].get(unused)?,
        };
        Some(Modifiers {
            clamp: self.modifier(has::CLAMP, 45, 1) != 0,
            omod: self.modifier(has::OMOD, 46, 2),
            sdwa: Some(sdwa),
            ..self.adjacent_signs(52, 60)
        })
    }

    fn dpp_modifiers(self) -> Option<Modifiers> {
        let word = self.word;
        let control = word.field(40, 9);
        let legal = match control {
            0x150..=0x15f => self.isa.is_cdna2_or_later(),
            0x100 | 0x110 | 0x120 => false,
            0..=0x130 | 0x134 | 0x138 | 0x13c | 0x140..=0x143 => self.row.has(has::ANY_LANES),
            _ => false,
        };
        let dpp = Dpp { control, row_mask: word.byte(60, 4), bank_mask: word.byte(56, 4), bound_ctrl: word.bit(51) };
        legal.then(|| Modifiers { dpp: Some(dpp), ..self.adjacent_signs(52, 54) })
    }
}
