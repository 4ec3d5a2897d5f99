//! What a tool that steps waves can ask of them.

use wavetank_isa::Operand;

use crate::wave::{LANES, TEMPORARY_ROWS, Wave};

impl Wave {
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
