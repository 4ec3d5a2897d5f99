//! Text to instructions, in the syntax of LLVM 22's assembler.
//!
//! Each form that the mnemonic has is tried in turn. What is encoded is then decoded, and must give back the operands
//! that were written, so the rules for a legal encoding stand only in the decoder.

mod cursor;
mod expression;
mod memory;
mod mnemonic;
mod modifiers;
mod operand;
mod scalar;
mod vector;

use std::fmt::Display;

use self::cursor::Cursor;
pub use self::cursor::is_name_character;
pub use self::expression::evaluate;
use self::modifiers::Modifiers;
use self::operand::{Value, Written};
use crate::table::{Form, Role, Row, Slot, accepts, has};
use crate::{Encoding, Instruction, Isa, Operand, decode};

/// The value of a symbol, if it has one yet.
pub type Symbols<'a> = &'a dyn Fn(&str) -> Option<i64>;

type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    /// In bytes, from the start of the text.
    pub offset: usize,
    pub cause: String,
    /// The text fitted this form, so there is no doubt that it was the one meant.
    is_certain: bool,
}

impl SyntaxError {
    fn new(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: cause.into(), is_certain: false }
    }
}

/// `; did you mean ...?`, or nothing if no name is near.
pub fn suggestion<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_WORD: usize = 80;
    let names = names.into_iter().filter(|name| !name.is_empty() && word.len() <= LONGEST_WORD);
    let distances =
        names.map(|name| (strsim::osa_distance(&word.to_ascii_lowercase(), &name.to_ascii_lowercase()), name));
    let nearest =
        distances.min_by_key(|(distance, _)| *distance).filter(|(distance, _)| *distance <= word.len().div_ceil(2));
    nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembled {
    pub instruction: Instruction,
    /// With zeros in the place of a symbol.
    pub bytes: Vec<u8>,
    /// How a backward branch was written, or a target or literal that only the linker could work out.
    pub symbol: Option<String>,
}

impl Assembled {
    /// In LLVM's own spelling.
    pub fn display(&self, isa: Isa) -> impl Display {
        self.instruction.display_with(isa, self.symbol.as_deref())
    }
}

/// Assembles one instruction, which has no label and no comment.
pub fn assemble(isa: Isa, text: &str, symbols: Symbols) -> Result<Assembled> {
    let mut cursor = Cursor::new(text, symbols);
    let start = cursor.at();
    let mnemonic = cursor.word().ok_or_else(|| cursor.unexpected("an instruction"))?;
    let mut best = SyntaxError::new(0, "");
    for row in mnemonic::rows(isa, mnemonic, start)? {
        for omitted in Omitted::choices(row) {
            let encoder = Encoder {
                isa,
                row,
                omitted,
                cursor,
                word: row.blank(),
                prefix: None,
                placed: Vec::new(),
                symbol: None,
            };
            match encoder.finish(start) {
                Ok(assembled) => return Ok(assembled),
                // The form that got furthest was the one meant. Of equals, VOP3 takes the most kinds of operand.
                Err(error) => {
                    let is_general =
                        row.form == Form::Vop3 && omitted == Omitted::Nothing && error.offset == best.offset;
                    if (error.is_certain, error.offset) > (best.is_certain, best.offset)
                        || is_general && !best.is_certain
                    {
                        best = error;
                    }
                }
            }
        }
    }
    Err(best)
}

/// Operands that a row has and the text may lack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Omitted {
    Nothing,
    ImpliedVcc,
    /// Of an atomic that returns nothing, or a load into the LDS.
    Result,
}

impl Omitted {
    fn choices(row: &Row) -> impl Iterator<Item = Omitted> {
        let implies_vcc = row.slots().iter().filter(|slot| slot.is_implied_vcc()).count() == 1;
        let may_lack_result = row.has(has::ATOMIC | has::LDS) && row.has_role(Role::Dst);
        let others = [implies_vcc.then_some(Omitted::ImpliedVcc), may_lack_result.then_some(Omitted::Result)];
        [Omitted::Nothing].into_iter().chain(others.into_iter().flatten())
    }
}

/// An operand in its slot.
#[derive(Clone, Copy)]
struct Placed<'a> {
    slot: Slot,
    operand: Operand,
    written: Written<'a>,
}

impl Placed<'_> {
    fn code(&self) -> u16 {
        self.operand.code()
    }

    fn chooses_agprs(&self) -> bool {
        matches!(self.operand, Operand::Agpr { .. }) && self.slot.accepts(accepts::VGPR)
    }
}

struct Encoder<'a> {
    isa: Isa,
    row: &'static Row,
    omitted: Omitted,
    cursor: Cursor<'a>,
    word: u64,
    /// Eight bytes that go first.
    prefix: Option<u64>,
    /// The operands of the row's slots, once they are read.
    placed: Vec<Placed<'a>>,
    symbol: Option<&'a str>,
}

impl<'a> Encoder<'a> {
    fn put(&mut self, low: u32, value: impl Into<u64>) {
        self.word |= value.into() << low;
    }

    fn flag(&mut self, modifiers: &mut Modifiers, modifier: u64, name: &'static str, bit: u32) -> Result<()> {
        let is_set = self.row.has(modifier) && modifiers.flag(name)?;
        self.put(bit, is_set);
        Ok(())
    }

    fn modifiers(&self) -> Result<Modifiers<'a>> {
        Modifiers::read(self.cursor)
    }

    fn operands(&mut self) -> Result<Vec<Placed<'a>>> {
        for &slot in self.row.slots() {
            let placed = match self.omitted {
                Omitted::Result if slot.role == Role::Dst => continue,
                Omitted::ImpliedVcc if slot.is_implied_vcc() => {
                    let written = Written { at: self.cursor.at(), ..Cursor::new("vcc", &|_| None).operand()? };
                    Placed { slot, operand: Operand::VCC, written }
                }
                _ => self.operand(slot)?,
            };
            self.placed.push(placed);
        }
        Ok(self.placed.clone())
    }

    fn operand(&mut self, slot: Slot) -> Result<Placed<'a>> {
        let written = self.cursor.operand()?;
        let operand = written.resolve(slot)?;
        self.cursor.eat(",");
        if !self.could_be(slot, operand) {
            return Err(written.refusal(slot, operand));
        }
        for (is_written, first_modifier, sources, what) in [
            (written.neg, has::NEG0, 3, "a minus"),
            (written.abs, has::ABS0, 3, "`abs`"),
            (written.sext, has::SEXT0, 2, "`sext`"),
        ] {
            let allowed = self.row.having(first_modifier, sources);
            if is_written && slot.role.source_index().is_none_or(|index| allowed >> index & 1 == 0) {
                return Err(SyntaxError::new(written.at, format!("this operand cannot have {what}")));
            }
        }
        if let Value::Symbolic(text) = written.value {
            self.symbol = Some(text);
        }
        Ok(Placed { slot, operand, written })
    }

    /// Where modifiers decide how many registers there are, any number will do for now.
    fn could_be(&self, slot: Slot, operand: Operand) -> bool {
        let is_address = matches!(slot.role, Role::Vaddr | Role::Base)
            && !matches!(self.row.form, Form::Ds | Form::Flat | Form::Smem);
        let varies = is_address && slot.role == Role::Vaddr
            || self.row.has(has::FORMATS | has::TFE) && slot.accepts(accepts::VGPR);
        let count = if varies { operand.registers().len().max(1) as u8 } else { slot.count };
        let literal = if let Operand::Literal(bits) = operand { bits } else { 0 };
        let is_agpr = matches!(operand, Operand::Agpr { .. });
        // As in the decoder, the data of every flat access can be in AGPRs.
        let is_flat =
            matches!(self.row.form, Form::Flat | Form::Global | Form::Scratch) && self.isa.has_unified_vgprs();
        let also = if is_flat && matches!(slot.role, Role::Dst | Role::Src0) { accepts::AGPR } else { 0 };
        match operand {
            Operand::EXEC if slot.role == Role::Base && self.row.has(has::LDS) => is_address && slot.count == 2,
            Operand::None => is_address && slot.count < 4,
            _ => {
                decode::operand(Slot { count, accepts: slot.accepts | also, ..slot }, operand.code(), is_agpr, literal)
                    == Some(operand)
            }
        }
    }

    fn finish(mut self, start: usize) -> Result<Assembled> {
        use Encoding::*;
        match self.row.form.encoding() {
            Sop1 | Sop2 | Sopc | Sopk | Sopp => self.scalar(),
            Smem => self.scalar_memory(),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p => self.vector(),
            _ => self.vector_memory(),
        }?;
        let certain = |error| SyntaxError { is_certain: true, ..error };
        let literal =
            self.placed.iter().find_map(|it| if let Operand::Literal(bits) = it.operand { Some(bits) } else { None });
        let word = self.word | u64::from(literal.unwrap_or(0)) << 32;
        let mut bytes = Vec::from_iter(self.prefix.into_iter().chain([word]).flat_map(u64::to_le_bytes));
        let clash = || certain(SyntaxError::new(start, "these operands and modifiers do not go together"));
        let instruction = decode(self.isa, &bytes).map_err(|_| clash())?;
        if let Some(placed) = self.placed.iter().find(|placed| instruction.get(placed.slot.role) != placed.operand) {
            let (meant, text) = (instruction.get(placed.slot.role), placed.written.text);
            let cause = match meant {
                Operand::None if placed.slot.role == Role::Dst => {
                    format!("there is no result with these modifiers, so `{text:.40}` is one operand too many")
                }
                Operand::Literal(_) => "an instruction has room for only one literal".into(),
                _ => format!("`{text:.40}` does not go with the other operands and modifiers; did you mean `{meant}`?"),
            };
            return Err(certain(SyntaxError::new(placed.written.at, cause)));
        }
        if self.omitted == Omitted::Result && instruction.dst != Operand::None {
            return Err(SyntaxError::new(start, "with these modifiers, the first operand must take the result"));
        }
        let (result, addend) = (instruction.dst.registers(), instruction.src[2].registers());
        let is_dense_matrix = instruction.op.name().starts_with("v_mfma_") && result.len() > 4;
        if is_dense_matrix && result != addend && result.start < addend.end && addend.start < result.end {
            return Err(certain(SyntaxError::new(start, "the third source must be the result, or lie apart from it")));
        }
        bytes.truncate(instruction.size.into());
        Ok(Assembled { instruction, bytes, symbol: self.symbol.map(|text| text.split_whitespace().collect()) })
    }
}
