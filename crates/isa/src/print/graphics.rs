//! Image, interpolation and export instructions. Nothing executes them, so most of their fields are read only here.

use std::fmt::Result;

use super::Printer;
use crate::table::{Form, Role};
use crate::{Fields, MemoryFields, Modifiers, Op, Operand};

impl Printer<'_, '_> {
    pub(super) fn graphics(&mut self) -> Result {
        match self.instruction.fields {
            Fields::Memory(memory) => self.image(&memory),
            Fields::Vector(modifiers) => self.interpolation(&modifiers),
            _ => self.export(),
        }
    }

    fn image(&mut self, memory: &MemoryFields) -> Result {
        let word = self.word;
        self.all_operands()?;
        self.flag(word.field(8, 4) != 0, format_args!("dmask:{:#x}", word.field(8, 4)))?;
        self.flag(word.bit(12), "unorm")?;
        self.cache_policy(memory)?;
        self.flag(word.bit(15), "a16")?;
        self.flag(memory.tfe, "tfe")?;
        [(17, "lwe"), (14, "da"), (63, "d16")].into_iter().try_for_each(|(bit, name)| self.flag(word.bit(bit), name))
    }

    fn interpolation(&mut self, modifiers: &Modifiers) -> Result {
        let (word, long) = (self.word, self.row.form == Form::Vop3);
        let (attribute, channel, parameter) = if long {
            (word.field(32, 6), word.field(38, 2), word.field(41, 9))
        } else {
            (word.field(10, 6), word.field(8, 2), word.field(0, 8))
        };
        let source = |role| self.row.slots().iter().copied().find(|slot| slot.role == role);
        let (first, second) = (source(Role::Src0), source(Role::Src1));

        self.operand(self.instruction.dst)?;
        match (first, ["p10", "p20", "p0"].get(usize::from(parameter))) {
            (Some(slot), _) => self.source(slot, 1, modifiers)?,
            (None, Some(name)) => self.operand(name)?,
            (None, None) => self.operand(format_args!("invalid_param_{parameter}"))?,
        }
        self.operand(format_args!("attr{attribute}.{}", ['x', 'y', 'z', 'w'][usize::from(channel)]))?;
        if let Some(slot) = second {
            self.source(slot, 2, modifiers)?;
        }
        self.flag(long && word.bit(40), "high")?;
        if self.instruction.op == Op::V_INTERP_P2_F16 {
            self.flag(modifiers.clamp, "clamp")?;
            return self.bit_list("op_sel", modifiers.op_sel, 0b1111, 0);
        }
        self.vector_modifiers(modifiers)
    }

    fn export(&mut self) -> Result {
        let word = self.word;
        match word.field(4, 6) {
            target @ 0..=7 => write!(self.out, " mrt{target}"),
            8 => write!(self.out, " mrtz"),
            9 => write!(self.out, " null"),
            target @ 12..=15 => write!(self.out, " pos{}", target - 12),
            target @ 32.. => write!(self.out, " param{}", target - 32),
            target => write!(self.out, " invalid_target_{target}"),
        }?;
        let compressed = word.bit(10);
        for channel in 0..4 {
            let first = word.byte(32 + 8 * (channel >> u32::from(compressed)), 8);
            self.operand(if word.bit(channel) { Operand::Vgpr { first, count: 1 } } else { Operand::None })?;
        }
        [(11, "done"), (10, "compr"), (12, "vm")].into_iter().try_for_each(|(bit, name)| self.flag(word.bit(bit), name))
    }
}
