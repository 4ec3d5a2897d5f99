//! The 16-bit field of SOPK and SOPP instructions.

use std::fmt::Result;

use super::operand::Immediate;
use super::{Printer, listed};
use crate::decode::Word;
use crate::{Class, Encoding, Op, Operand};

impl Printer<'_, '_> {
    pub(super) fn with_immediate(&mut self, immediate: u16) -> Result {
        let op = self.instruction.op;
        let field = Word(immediate.into());
        if matches!(op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32) {
            self.hardware_register(field)?;
            return match self.instruction.src[0] {
                Operand::Literal(bits) => self.operand(Immediate(bits)),
                _ => self.all_operands(),
            };
        }
        self.all_operands()?;
        match op {
            Op::S_GETREG_B32 => self.hardware_register(field),
            Op::S_WAITCNT => self.counters(field),
            Op::S_SENDMSG | Op::S_SENDMSGHALT => self.message(field),
            Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_MODE => self.index_mode(immediate),
            Op::S_ENDPGM => self.flag(immediate != 0, immediate),
            _ if op.class() == Class::Branch => self.operand(immediate),
            _ if self.instruction.encoding == Encoding::Sopk => self.operand(format_args!("{immediate:#x}")),
            _ if self.row.fixes_bit(0) => Ok(()),
            _ => self.operand(Immediate(immediate.into())),
        }
    }

    fn hardware_register(&mut self, field: Word) -> Result {
        const FROM_1: [&str; 7] = ["MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"];
        const FROM_15: [&str; 5] = ["SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI"];
        const SNAPSHOTS: [&str; 4] = ["DATA", "DATA1", "PC_LO", "PC_HI"];
        let cdna3 = self.isa.is_cdna3_or_later();
        match usize::from(field.field(0, 6)) {
            id @ 1..=7 => self.operand(format_args!("hwreg(HW_REG_{}", FROM_1[id - 1])),
            id @ 15..=19 => self.operand(format_args!("hwreg(HW_REG_{}", FROM_15[id - 15])),
            20 if cdna3 => self.operand("hwreg(HW_REG_XCC_ID"),
            id @ 21..=24 if cdna3 => self.operand(format_args!("hwreg(HW_REG_SQ_PERF_SNAPSHOT_{}", SNAPSHOTS[id - 21])),
            id => self.operand(format_args!("hwreg({id}")),
        }?;
        match (field.field(6, 5), field.field(11, 5) + 1) {
            (0, 32) => write!(self.out, ")"),
            (offset, width) => write!(self.out, ", {offset}, {width})"),
        }
    }

    /// A counter at its greatest value is not waited for, and is left out unless all are.
    fn counters(&mut self, field: Word) -> Result {
        let counters = [
            ("vmcnt", field.field(0, 4) | field.field(14, 2) << 4, 63),
            ("expcnt", field.field(4, 3), 7),
            ("lgkmcnt", field.field(8, 4), 15),
        ];
        let waits_for_none = counters.iter().all(|(_, count, greatest)| count == greatest);
        counters.iter().try_for_each(|(name, count, greatest)| {
            self.flag(waits_for_none || count != greatest, format_args!("{name}({count})"))
        })
    }

    fn message(&mut self, field: Word) -> Result {
        const MESSAGES: [&str; 10] = [
            "INTERRUPT",
            "GS",
            "GS_DONE",
            "SAVEWAVE",
            "STALL_WAVE_GEN",
            "HALT_WAVES",
            "ORDERED_PS_DONE",
            "EARLY_PRIM_DEALLOC",
            "GS_ALLOC_REQ",
            "GET_DOORBELL",
        ];
        const GS_OPERATIONS: [&str; 3] = ["CUT", "EMIT", "EMIT_CUT"];
        let [id, operation, stream] = [(0, 4), (4, 3), (8, 2)].map(|(low, width)| usize::from(field.field(low, width)));
        match (id, operation, stream) {
            (2 | 3, 1..=3, _) => {
                write!(self.out, " sendmsg(MSG_{}, GS_OP_{}, {stream})", MESSAGES[id - 1], GS_OPERATIONS[operation - 1])
            }
            (3, 0, 0) => self.operand("sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
            (1 | 4..=10, 0, 0) => write!(self.out, " sendmsg(MSG_{})", MESSAGES[id - 1]),
            (15, 1, 0) => self.operand("sendmsg(MSG_SYSMSG, SYSMSG_OP_ECC_ERR_INTERRUPT)"),
            (15, 2, 0) => self.operand("sendmsg(MSG_SYSMSG, SYSMSG_OP_REG_RD)"),
            (15, 4, 0) => self.operand("sendmsg(MSG_SYSMSG, SYSMSG_OP_TTRACE_PC)"),
            _ if field.0 & !0x37f == 0 => write!(self.out, " sendmsg({id}, {operation}, {stream})"),
            _ => self.operand(field.0),
        }
    }

    fn index_mode(&mut self, mode: u16) -> Result {
        if mode > 0xf {
            return self.operand(format_args!("{mode:#x}"));
        }
        let indexed = ["SRC0", "SRC1", "SRC2", "DST"].into_iter().zip(0..4).filter(|(_, bit)| mode >> bit & 1 != 0);
        self.operand(format_args!("gpr_idx({})", listed(indexed.map(|(name, _)| name))))
    }
}
