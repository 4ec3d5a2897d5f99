//! Instructions to text, as LLVM 22's disassembler writes it.

mod graphics;
mod memory;
mod operand;
mod scalar;
mod vector;

use std::fmt::{self, Display, Formatter, Result};

use crate::table::{Form, Role, Row, Slot};
use crate::{Class, Encoding, Fields, Instruction, Isa, Operand, decode::Word};
use operand::OperandText;

impl Instruction {
    /// The instruction in LLVM's syntax. `isa` is the one that it was decoded for.
    pub fn display(&self, isa: Isa) -> impl Display + use<> {
        self.display_with(isa, None)
    }

    /// With `symbol` in the place of the literal or the branch's distance.
    pub fn display_with<'a>(&self, isa: Isa, symbol: Option<&'a str>) -> impl Display + use<'a> {
        let instruction = *self;
        fmt::from_fn(move |out| {
            let Some(row) = instruction.row(isa) else { return instruction.op.fmt(out) };
            Printer { instruction, word: Word(instruction.word), isa, row, out, symbol, separator: " " }.print()
        })
    }

    pub(crate) fn row(&self, isa: Isa) -> Option<&'static Row> {
        let extensions = match self.fields {
            Fields::Vector(modifiers) => (modifiers.dpp.is_some(), modifiers.sdwa.is_some()),
            _ => (false, false),
        };
        let same_form = |form: Form| form.encoding() == self.encoding && (form.is_dpp(), form.is_sdwa()) == extensions;
        self.op.rows().iter().find(|row| row.is_on(isa) && same_form(row.form))
    }

    pub(crate) fn get(&self, role: Role) -> Operand {
        match (role, &self.fields) {
            (Role::Dst, _) => self.dst,
            (Role::Mask, _) => self.mask_dst,
            (Role::Src0, _) => self.src[0],
            (Role::Src1, _) => self.src[1],
            (Role::Src2, _) => self.src[2],
            (Role::Vaddr, Fields::Memory(memory)) => memory.vaddr,
            (Role::Base, Fields::Memory(memory)) => memory.base,
            (Role::Soffset, Fields::Memory(memory)) => memory.soffset,
            (Role::Vaddr | Role::Base | Role::Soffset, _) => Operand::None,
        }
    }
}

struct Printer<'a, 'b> {
    instruction: Instruction,
    word: Word,
    isa: Isa,
    row: &'static Row,
    out: &'a mut Formatter<'b>,
    symbol: Option<&'a str>,
    /// What goes before the next operand.
    separator: &'static str,
}

impl<'a> Printer<'a, '_> {
    fn print(&mut self) -> Result {
        write!(self.out, "{}{}", self.instruction.op.name(), self.row.suffix())?;
        match self.instruction.fields {
            _ if self.instruction.op.class() == Class::Graphics => self.graphics(),
            Fields::None => self.all_operands(),
            Fields::Immediate(immediate) => self.with_immediate(immediate),
            Fields::Vector(modifiers) => self.vector(&modifiers),
            Fields::Matrix(matrix) => self.matrix(&matrix),
            Fields::Memory(memory) if self.instruction.encoding == Encoding::Smem => self.scalar_memory(&memory),
            Fields::Memory(memory) => self.vector_memory(&memory),
        }
    }

    fn operand(&mut self, text: impl Display) -> Result {
        write!(self.out, "{}{text}", std::mem::replace(&mut self.separator, ", "))
    }

    fn slot_text(&self, slot: Slot) -> OperandText<'a> {
        OperandText { operand: self.instruction.get(slot.role), constants: slot.constants, symbol: self.symbol }
    }

    fn slot(&mut self, slot: Slot) -> Result {
        self.operand(self.slot_text(slot))
    }

    fn all_operands(&mut self) -> Result {
        self.row.slots().iter().try_for_each(|slot| self.slot(*slot))
    }

    fn flag(&mut self, set: bool, text: impl Display) -> Result {
        if set { write!(self.out, " {text}") } else { Ok(()) }
    }

    /// `name:value`, unless the value is zero.
    fn number(&mut self, name: &str, value: impl Into<i32>) -> Result {
        let value = value.into();
        self.flag(value != 0, format_args!("{name}:{value}"))
    }
}

/// The items with commas between them.
fn listed<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |out| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(out, "{}{item}", if index == 0 { "" } else { "," }))
    })
}

/// Four lane numbers of two bits each.
fn quad_lanes(pattern: u16) -> impl Display {
    listed((0..4).map(move |lane| pattern >> (2 * lane) & 3))
}
