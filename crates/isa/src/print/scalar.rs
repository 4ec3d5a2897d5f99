//! The 16-bit field of SOPK and SOPP instructions.

use std::fmt::Result;

use super::operand::Immediate;
use super::{Printer, listed};
use crate::decode::Word;
use crate::names::{GS_OPERATIONS, INDEXED_OPERANDS, MESSAGES, SYSTEM_OPERATIONS, hardware_register};
use crate::{Class, Encoding, Op, Operand, Waits};

impl Printer<'_, '_> {
    pub(super) fn with_immediate(&mut self, immediate: u16) -> Result {
        let op = self.instruction.op;
        let field = Word(immediate.into());
        if matches!(op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32) {
            self.hardware_register(field)?;
            return match self.instruction.src[0] {
                Operand::Literal(bits) if self.symbol.is_none() => self.operand(Immediate(bits)),
                _ => self.all_operands(),
            };
        }
        self.all_operands()?;
        match op {
            Op::S_GETREG_B32 => self.hardware_register(field),
            Op::S_WAITCNT => self.counters(Waits::decode(immediate)),
            Op::S_SENDMSG | Op::S_SENDMSGHALT => self.message(field),
            Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_MODE => self.index_mode(immediate),
            Op::S_ENDPGM => self.flag(immediate != 0, immediate),
            _ if let Some(symbol) = self.symbol => self.operand(symbol),
            _ if op.class() == Class::Branch => self.operand(immediate),
            _ if self.instruction.encoding == Encoding::Sopk => self.operand(format_args!("{immediate:#x}")),
            _ if self.row.fixes_bit(0) => Ok(()),
            _ => self.operand(Immediate(immediate.into())),
        }
    }

    fn hardware_register(&mut self, field: Word) -> Result {
        let id = field.field(0, 6);
        self.operand(format_args!("hwreg({}", hardware_register(self.isa, id.into()).unwrap_or(id.to_string())))?;
        match (field.field(6, 5), field.field(11, 5) + 1) {
            (0, 32) => write!(self.out, ")"),
            (offset, width) => write!(self.out, ", {offset}, {width})"),
        }
    }

    /// A counter at its greatest value is not waited for, and is left out unless all are.
    fn counters(&mut self, waits: Waits) -> Result {
        let mut counters = ["vmcnt", "expcnt", "lgkmcnt"].into_iter().zip(waits.0).zip(Waits::NONE.0);
        counters.try_for_each(|((name, count), greatest)| {
            self.flag(waits == Waits::NONE || count != greatest, format_args!("{name}({count})"))
        })
    }

    fn message(&mut self, field: Word) -> Result {
        let [id, operation, stream] = [(0, 4), (4, 3), (8, 2)].map(|(low, width)| usize::from(field.field(low, width)));
        let name = MESSAGES[id];
        match (id, operation, stream) {
            (2 | 3, 1..=3, _) => write!(self.out, " sendmsg({name}, {}, {stream})", GS_OPERATIONS[operation]),
            (3, 0, 0) => write!(self.out, " sendmsg({name}, {})", GS_OPERATIONS[0]),
            (1 | 4..=10, 0, 0) => write!(self.out, " sendmsg({name})"),
            (15, 1 | 2 | 4, 0) => write!(self.out, " sendmsg({name}, {})", SYSTEM_OPERATIONS[operation]),
            _ if field.0 & !0x37f == 0 => write!(self.out, " sendmsg({id}, {operation}, {stream})"),
            _ => self.operand(field.0),
        }
    }

    fn index_mode(&mut self, mode: u16) -> Result {
        if mode > 0xf {
            return self.operand(format_args!("{mode:#x}"));
        }
        let indexed = INDEXED_OPERANDS.into_iter().zip(0..4).filter(|(_, bit)| mode >> bit & 1 != 0);
        self.operand(format_args!("gpr_idx({})", listed(indexed.map(|(name, _)| name))))
    }
}
