//! Scalar, LDS, flat, buffer and image accesses.

use super::Decoder;
use crate::table::{Constants, Form, Role, Slot, accepts, has};
use crate::{Fields, Instruction, MemoryFields, Op, Operand};

/// In the `saddr` field.
pub(crate) const NO_SADDR: u16 = 0x7f;

pub(crate) const SCALAR_OFFSET: Slot = Slot {
    role: Role::Soffset,
    accepts: accepts::SCALAR | accepts::M0 | accepts::EXEC,
    count: 1,
    constants: Constants::B32,
};

impl Decoder {
    pub(super) fn memory(self, instruction: &mut Instruction) -> Option<()> {
        let row = self.row;
        let fields = self.memory_fields()?;
        let has_acc_bit = self.isa.has_unified_vgprs() || matches!(row.form, Form::Mubuf | Form::Mimg);
        if self.acc_bit() && (fields.lds || !has_acc_bit) {
            return None;
        }
        instruction.fields = Fields::Memory(fields);
        for &slot in row.slots() {
            instruction.set(slot.role, self.memory_operand(slot, &fields)?);
        }
        // Outside the flat encodings, an atomic returns its result in its data registers.
        if row.has(has::ATOMIC) && fields.glc && !row.has_role(Role::Dst) {
            instruction.dst = instruction.src[0];
            if let Operand::Scalar { count, .. } | Operand::Vgpr { count, .. } | Operand::Agpr { count, .. } =
                &mut instruction.dst
                && row.has(has::COMPARES)
            {
                *count /= 2;
            }
        }
        if matches!(row.op, Op::S_ATC_PROBE | Op::S_ATC_PROBE_BUFFER) {
            instruction.src[0] = Operand::Int(self.word.byte(6, 7) as i8);
        }
        Some(())
    }

    fn memory_fields(self) -> Option<MemoryFields> {
        let (row, word) = (self.row, self.word);
        let flag = |modifier, bit| row.has(modifier) && word.bit(bit);
        let cached = |glc, slc, scc| MemoryFields {
            glc: flag(has::GLC, glc),
            slc: flag(has::SLC, slc),
            scc: flag(has::SCC, scc),
            ..MemoryFields::default()
        };
        let buffer = |cache| MemoryFields {
            offset: if row.has_role(Role::Base) { word.field(0, 12).into() } else { 0 },
            offen: word.bit(12),
            idxen: word.bit(13),
            ..cache
        };
        Some(match row.form {
            Form::Smem => self.scalar_memory_fields()?,
            Form::Ds => {
                MemoryFields { offset: word.field(0, 16).into(), gds: flag(has::GDS, 16), ..MemoryFields::default() }
            }
            Form::Flat => MemoryFields { offset: word.field(0, 12).into(), ..cached(16, 17, 25) },
            Form::Global | Form::Scratch => MemoryFields {
                offset: word.signed(0, 13),
                lds: row.has(has::TO_LDS) || flag(has::LDS, 13),
                ..cached(16, 17, 25)
            },
            Form::Mubuf => {
                MemoryFields { lds: flag(has::LDS, 16), tfe: flag(has::TFE, 55), ..buffer(cached(14, 17, 15)) }
            }
            Form::Mtbuf => {
                MemoryFields { dfmt: word.byte(19, 4), nfmt: word.byte(23, 3), ..buffer(cached(14, 54, 53)) }
            }
            _ => MemoryFields {
                glc: word.bit(13),
                slc: word.bit(25),
                scc: word.bit(7) && self.isa.is_cdna2_or_later(),
                tfe: word.bit(16) && !self.isa.is_cdna2_or_later(),
                ..MemoryFields::default()
            },
        })
    }

    fn scalar_memory_fields(self) -> Option<MemoryFields> {
        let word = self.word;
        let mut fields = MemoryFields { glc: self.row.has(has::GLC) && word.bit(16), ..MemoryFields::default() };
        if self.row.has_role(Role::Base) {
            let (has_immediate, has_soffset) = (word.bit(17), word.bit(14));
            if has_immediate {
                fields.offset = word.signed(32, 21);
            }
            if has_soffset || !has_immediate {
                fields.soffset =
                    self.operand(SCALAR_OFFSET, word.field(if has_soffset { 57 } else { 32 }, 7), false)?;
            }
        }
        Some(fields)
    }

    fn memory_operand(self, slot: Slot, fields: &MemoryFields) -> Option<Operand> {
        let (form, word) = (self.row.form, self.word);
        let flat = matches!(form, Form::Flat | Form::Global | Form::Scratch);
        let (number, count) = match (slot.role, form) {
            (Role::Base, Form::Smem) => (2 * word.field(0, 6), slot.count),
            (_, Form::Smem) => (word.field(6, 7), slot.count),
            (Role::Vaddr, _) => (word.field(32, 8), self.address_count(slot, fields)),
            (Role::Base, _) if flat => (word.field(48, 7), if word.field(48, 7) == NO_SADDR { 0 } else { slot.count }),
            (Role::Base, _) => (4 * word.field(48, 5), slot.count),
            (Role::Soffset, _) => (word.field(56, 8), slot.count),
            (_, Form::Mimg) if slot.accepts(accepts::SCALAR) => (4 * word.field(53, 5), slot.count),
            (_, Form::Mimg) => (word.field(40, 8), self.image_data_count(slot, fields)),
            (Role::Dst, _) if fields.lds || (self.row.has(has::ATOMIC) && !fields.glc) => (0, 0),
            (Role::Dst, _) if flat || form == Form::Ds => (word.field(56, 8), slot.count),
            (Role::Src1, _) => (word.field(48, 8), slot.count),
            _ => (word.field(40, 8), slot.count + u8::from(fields.tfe)),
        };
        if count == 0 {
            return Some(Operand::None);
        }
        let unified = self.isa.has_unified_vgprs();
        let widened = if unified && count > slot.count { accepts::ONLY_EVEN } else { 0 };
        let also = match slot.role {
            Role::Base if fields.lds => accepts::EXEC,
            // The table lacks this for a few atomics, whose returning form LLVM cannot read with AGPRs.
            Role::Dst | Role::Src0 if flat => accepts::AGPR,
            _ => 0,
        };
        let slot = Slot { count, accepts: slot.accepts | widened | also, ..slot };
        self.register(slot, number, self.acc_bit() && unified)
    }

    /// From gfx90a on, it puts the data in AGPRs. Before, it is `tfe` of buffers and images, and otherwise reserved.
    fn acc_bit(self) -> bool {
        match self.row.form {
            Form::Smem => false,
            Form::Ds => self.word.bit(25),
            Form::Mimg => self.word.bit(16),
            _ => self.word.bit(55),
        }
    }

    fn address_count(self, slot: Slot, fields: &MemoryFields) -> u8 {
        let no_saddr = self.word.field(48, 7) == NO_SADDR;
        match self.row.form {
            Form::Global => 1 + u8::from(no_saddr),
            Form::Scratch if self.isa.is_cdna3_or_later() => self.word.byte(13, 1),
            Form::Scratch => no_saddr.into(),
            Form::Mubuf | Form::Mtbuf => u8::from(fields.offen) + u8::from(fields.idxen),
            _ => slot.count,
        }
    }

    fn image_data_count(self, slot: Slot, fields: &MemoryFields) -> u8 {
        let gathers = slot.count == 4;
        let channels = if gathers { 4 } else { self.word.field(8, 4).count_ones().max(1) as u8 };
        let d16 = self.word.bit(63);
        let count = (if d16 { channels.div_ceil(2) } else { channels }) + u8::from(fields.tfe);
        // A count that the instruction cannot have reads as the least that it can.
        match count {
            3 if gathers => 2,
            _ if self.row.has(has::ATOMIC) && !(slot.count..=2 * slot.count + 1).contains(&count) => slot.count,
            _ => count,
        }
    }
}
