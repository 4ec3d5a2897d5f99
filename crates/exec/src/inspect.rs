//! What a tool that steps waves can ask of them.

use std::ops::Range;

use wavetank_isa::{FIRST_AGPR, FIRST_VGPR, Fields, Instruction, Op, Operand, SCC, sreg};

use crate::code_cache::Context;
use crate::wave::{LANES, TEMPORARY_ROWS, Wave, lanes_of, slot};

/// Spare registers, on which an instruction can be tried with other values.
pub struct Understudy(pub(crate) Wave);

impl Understudy {
    pub fn of(wave: &Wave) -> Self {
        Understudy(Wave::new(wave.registers, 0))
    }

    /// As for [`Wave::register`].
    pub fn register(&mut self, number: u16) -> &mut [u32] {
        self.0.register_mut(number)
    }
}

enum Place {
    Scalars(Range<usize>),
    Row(u16),
}

impl Wave {
    fn place_of(&self, number: u16) -> Place {
        let one = |slot: usize| Place::Scalars(slot..slot + 1);
        let (vector, accumulation) = (number.wrapping_sub(FIRST_VGPR), number.wrapping_sub(FIRST_AGPR));
        match number {
            SCC => one(slot::SCC.into()),
            _ if number < slot::ZERO.into() => one(number.into()),
            _ if vector < self.registers.vgprs.min(FIRST_AGPR - FIRST_VGPR) => Place::Row(TEMPORARY_ROWS + vector),
            _ if accumulation < self.registers.agprs => {
                Place::Row(TEMPORARY_ROWS + self.registers.vgprs + accumulation)
            }
            _ => Place::Scalars(0..0),
        }
    }

    /// A register as [`Operand::registers`] numbers it: a value for each lane, or just one, or none if the wave lacks it.
    pub fn register(&self, number: u16) -> &[u32] {
        match self.place_of(number) {
            Place::Scalars(slots) => &self.scalars[slots],
            Place::Row(row) => &self.row(row).0,
        }
    }

    fn register_mut(&mut self, number: u16) -> &mut [u32] {
        match self.place_of(number) {
            Place::Scalars(slots) => &mut self.scalars[slots],
            Place::Row(row) => &mut self.row_mut(row).0,
        }
    }

    pub(crate) fn clear(&mut self, operand: Operand, lanes: u64) {
        for number in operand.registers() {
            match self.register_mut(number) {
                [] => {}
                [scalar] => *scalar = 0,
                row => lanes_of(lanes).for_each(|lane| row[lane] = 0),
            }
        }
    }

    /// Whether M0 is added to the numbers of vector registers.
    pub fn indexes_registers(&self) -> bool {
        self.mode.indexes_registers()
    }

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
