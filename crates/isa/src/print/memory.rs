//! Scalar, LDS, flat and buffer accesses.

use std::fmt::{self, Result};

use super::operand::Immediate;
use super::{Printer, listed, quad_lanes};
use crate::decode::Word;
use crate::names::{DATA_FORMATS, NUMBER_FORMATS, cache_policies};
use crate::table::{Form, Role, has};
use crate::{MemoryFields, Op, Operand};

impl Printer<'_, '_> {
    pub(super) fn scalar_memory(&mut self, memory: &MemoryFields) -> Result {
        if let Operand::Int(probe) = self.instruction.src[0] {
            self.operand(Immediate(probe as u32))?;
        }
        self.all_operands()?;
        let sign = if memory.offset < 0 { "-" } else { "" };
        let offset = format_args!("{sign}{:#x}", memory.offset.unsigned_abs());
        if memory.soffset != Operand::None {
            self.operand(memory.soffset)?;
            self.flag(self.word.bit(17), format_args!("offset:{offset}"))?;
        } else if self.row.has_role(Role::Base) {
            self.operand(offset)?;
        }
        self.flag(memory.glc, "glc")
    }

    pub(super) fn vector_memory(&mut self, memory: &MemoryFields) -> Result {
        let row = self.row;
        for &slot in row.slots() {
            if slot.role != Role::Dst || self.instruction.dst != Operand::None {
                self.slot(slot)?;
            }
        }
        if row.form == Form::Mtbuf {
            self.buffer_format(memory)?;
        }
        self.flag(memory.idxen, "idxen")?;
        self.flag(memory.offen, "offen")?;
        match row.form {
            _ if row.op == Op::DS_SWIZZLE_B32 => self.swizzle(memory.offset as u16)?,
            _ if row.has(has::TWO_OFFSETS) => {
                self.number("offset0", memory.offset & 0xff)?;
                self.number("offset1", memory.offset >> 8)?;
            }
            // LLVM shows a thirteenth bit, which the hardware ignores.
            Form::Flat => self.number("offset", self.word.field(0, 13))?,
            _ => self.number("offset", memory.offset)?,
        }
        let stores_from_lds = row.op == Op::BUFFER_STORE_LDS_DWORD;
        self.flag(stores_from_lds, "lds")?;
        self.cache_policy(memory)?;
        self.flag(memory.lds && row.has(has::LDS) && !stores_from_lds, "lds")?;
        self.flag(memory.tfe, "tfe")?;
        self.flag(memory.gds, "gds")
    }

    pub(super) fn cache_policy(&mut self, memory: &MemoryFields) -> Result {
        let names = cache_policies(self.isa);
        [memory.glc, memory.slc, memory.scc].into_iter().zip(names).try_for_each(|(set, name)| self.flag(set, name))
    }

    fn buffer_format(&mut self, memory: &MemoryFields) -> Result {
        let data = (memory.dfmt != 1).then(|| ("DATA", DATA_FORMATS[usize::from(memory.dfmt & 15)]));
        let number = (memory.nfmt != 0).then(|| ("NUM", NUMBER_FORMATS[usize::from(memory.nfmt & 7)]));
        let names = data.iter().chain(&number);
        let names = names.map(|(kind, name)| fmt::from_fn(move |out| write!(out, "BUF_{kind}_FORMAT_{name}")));
        self.flag(data.or(number).is_some(), format_args!("format:[{}]", listed(names)))
    }

    fn swizzle(&mut self, pattern: u16) -> Result {
        let field = |low, width| Word(pattern.into()).field(low, width);
        let mut named = |text: fmt::Arguments| write!(self.out, " offset:swizzle({text})");
        let (and, or, xor) = (field(0, 5), field(5, 5), field(10, 5));
        let group = 32 - and;
        match pattern {
            0 => Ok(()),
            0xe000.. => named(format_args!("FFT,{}", field(0, 5))),
            0xc000.. => named(format_args!("ROTATE,{},{}", field(10, 1), field(5, 5))),
            0x8100.. => self.number("offset", pattern),
            0x8000.. => named(format_args!("QUAD_PERM,{}", quad_lanes(pattern))),
            _ if and == 31 && or == 0 && xor.is_power_of_two() => named(format_args!("SWAP,{xor}")),
            _ if and == 31 && or == 0 && xor > 0 && (xor + 1).is_power_of_two() => {
                named(format_args!("REVERSE,{}", xor + 1))
            }
            _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
                named(format_args!("BROADCAST,{group},{or}"))
            }
            _ => {
                // Each bit of the lane number is cleared, preserved, inverted or set.
                let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
                let effect =
                    |bit: u16| ['0', 'p', 'i', '1'][usize::from((from_zero >> bit & 1) * 2 + (from_one >> bit & 1))];
                named(format_args!("BITMASK_PERM,\"{}\"", (0..5).rev().map(effect).collect::<String>()))
            }
        }
    }
}
