//! What a tool that steps waves can ask of them.

use wavetank_isa::{Fields, Instruction, Op, Operand, sreg};

use crate::code_cache::Context;
use crate::wave::{LANES, TEMPORARY_ROWS, Wave};

impl Wave {
    /// The registers that an instruction writes, with M0 added where it indexes them.
    pub fn destination(&self, instruction: &Instruction) -> Operand {
        let index = Context::of(self).index;
        match (instruction.dst, instruction.fields) {
            (Operand::Vgpr { first, count }, Fields::Vector(_)) if index >> 15 != 0 => {
                Operand::Vgpr { first: first.saturating_add(index as u8), count }
            }
            (Operand::Scalar { first, count }, _)
                if matches!(instruction.op, Op::S_MOVRELD_B32 | Op::S_MOVRELD_B64) =>
            {
                Operand::Scalar {
                    first: first.saturating_add(self.scalar(sreg::M0) as u8).min(sreg::FLAT_SCRATCH),
                    count,
                }
            }
            (operand, _) => operand,
        }
    }

    /// A lane's value of the first register of an operand. It is 0 for anything but a register that the wave has.
    pub fn read(&self, register: Operand, lane: usize) -> u32 {
        let row = match register {
            Operand::Scalar { first, .. } => return self.scalar(first),
            Operand::Vgpr { first, .. } => u16::from(first),
            Operand::Agpr { first, .. } => self.registers.vgprs + u16::from(first),
            _ => return 0,
        };
        self.rows.get(usize::from(TEMPORARY_ROWS + row)).map_or(0, |row| row[lane % LANES])
    }
}
