//! Scalar, LDS, flat and buffer accesses.

use super::cursor::Cursor;
use super::modifiers::Modifiers;
use super::operand::Value;
use super::{Encoder, Placed, Result, SyntaxError};
use crate::decode::{NO_SADDR, SCALAR_OFFSET, V0};
use crate::names::{DATA_FORMATS, NUMBER_FORMATS, cache_policies};
use crate::table::{Form, Role, has};
use crate::{Op, Operand};

impl Encoder<'_> {
    pub(super) fn scalar_memory(&mut self) -> Result<()> {
        if matches!(self.row.op, Op::S_ATC_PROBE | Op::S_ATC_PROBE_BUFFER) {
            let probe = self.cursor.integer(0..=127)?;
            self.put(6, probe as u64);
            self.cursor.eat(",");
        }
        for operand in self.operands()? {
            match operand.slot.role {
                Role::Base => self.put(0, operand.code() / 2),
                _ => self.put(6, operand.code()),
            }
        }
        let is_buffer = self.row.slots().iter().any(|slot| slot.role == Role::Base && slot.count == 4);
        let range = if is_buffer { 0 } else { -(1 << 20) }..=(1 << 20) - 1;
        let (mut ahead, has_base) = (self.cursor, self.row.has_role(Role::Base));
        let (mut register, mut offset) = (None, has_base.then_some(0));
        match ahead.operand().map(|written| written.value) {
            Ok(Value::Named(_)) if has_base => register = Some(self.operand(SCALAR_OFFSET)?.code()),
            Ok(Value::Integer(_)) if has_base => offset = Some(self.cursor.integer(range.clone())?),
            _ => {}
        }
        self.cursor.eat(",");
        let mut modifiers = self.modifiers()?;
        if let Some(register) = register {
            offset = modifiers.integer("offset", range)?;
            self.put(14, offset.is_some());
            self.put(if offset.is_some() { 57 } else { 32 }, register);
        }
        self.put(17, offset.is_some());
        self.put(32, offset.unwrap_or(0) as u64 & 0x1f_ffff);
        self.flag(&mut modifiers, has::GLC, "glc", 16)?;
        modifiers.finish()
    }

    pub(super) fn vector_memory(&mut self) -> Result<()> {
        let operands = self.operands()?;
        operands.iter().for_each(|operand| self.memory_operand(operand));
        let mut modifiers = self.modifiers()?;
        match self.row.form {
            Form::Ds => self.lds(&mut modifiers)?,
            Form::Mubuf | Form::Mtbuf => self.buffer(&mut modifiers)?,
            _ => self.flat(&mut modifiers)?,
        }
        modifiers.finish()
    }

    fn memory_operand(&mut self, operand: &Placed) {
        let (form, number) = (self.row.form, operand.code() % V0);
        let is_buffer = matches!(form, Form::Mubuf | Form::Mtbuf);
        match operand.slot.role {
            Role::Base if is_buffer => self.put(48, number / 4),
            Role::Base => self.put(48, if operand.operand == Operand::None { NO_SADDR } else { number }),
            Role::Soffset => self.put(56, number),
            Role::Vaddr => {
                self.put(32, number);
                self.put(13, form == Form::Scratch && self.isa.is_cdna3_or_later() && operand.operand != Operand::None);
            }
            Role::Dst if !is_buffer => self.put(56, number),
            Role::Src1 => self.put(48, number),
            _ => self.put(40, number),
        }
        self.put(if form == Form::Ds { 25 } else { 55 }, matches!(operand.operand, Operand::Agpr { .. }));
    }

    fn cache_policy(&mut self, modifiers: &mut Modifiers, bits: [u32; 3]) -> Result<()> {
        let mut policies = [has::GLC, has::SLC, has::SCC].into_iter().zip(cache_policies(self.isa)).zip(bits);
        policies.try_for_each(|((modifier, name), bit)| self.flag(modifiers, modifier, name, bit))
    }

    fn lds(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        if self.row.has(has::TWO_OFFSETS) {
            self.put(0, modifiers.integer("offset0", 0..=255)?.unwrap_or(0) as u64);
            self.put(8, modifiers.integer("offset1", 0..=255)?.unwrap_or(0) as u64);
        } else if self.row.has(has::OFFSET)
            && let Some(mut offset) = modifiers.value("offset")?
        {
            let is_pattern = self.row.op == Op::DS_SWIZZLE_B32 && offset.eat_call("swizzle");
            self.put(0, if is_pattern { swizzle(&mut offset)? } else { offset.integer(0..=0xffff)? } as u64);
        }
        self.flag(modifiers, has::GDS, "gds", 16)
    }

    fn flat(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        let least = if self.row.form == Form::Flat { 0 } else { -4096 };
        self.put(0, modifiers.integer("offset", least..=4095)?.unwrap_or(0) as u64 & 0x1fff);
        self.flag(modifiers, has::LDS, "lds", 13)?;
        self.cache_policy(modifiers, [16, 17, 25])
    }

    fn buffer(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        if self.row.has_role(Role::Base) {
            self.put(0, modifiers.integer("offset", 0..=4095)?.unwrap_or(0) as u64);
        }
        if self.row.has_role(Role::Vaddr) {
            self.put(12, modifiers.flag("offen")?);
            self.put(13, modifiers.flag("idxen")?);
        }
        if self.row.form == Form::Mtbuf {
            self.put(19, modifiers.value("format")?.map_or(Ok(1), |mut cursor| buffer_format(&mut cursor))?);
            return self.cache_policy(modifiers, [14, 54, 53]);
        }
        self.flag(modifiers, has::LDS, "lds", 16)?;
        self.flag(modifiers, has::TFE, "tfe", 55)?;
        self.cache_policy(modifiers, [14, 17, 15])
    }
}

fn buffer_format(cursor: &mut Cursor) -> Result<u64> {
    if !cursor.eat("[") {
        return Ok(cursor.integer(0..=127)? as u64);
    }
    let data_names = DATA_FORMATS.iter().map(|name| format!("BUF_DATA_FORMAT_{name}"));
    let names = Vec::from_iter(data_names.chain(NUMBER_FORMATS.iter().map(|name| format!("BUF_NUM_FORMAT_{name}"))));
    let (mut data, mut number) = (1, 0);
    while !cursor.eat("]") {
        match cursor.choice(&names)? {
            place @ ..16 => data = place,
            place => number = place - 16,
        }
        cursor.eat(",");
    }
    Ok(data | number << 4)
}

/// After `swizzle(`.
fn swizzle(cursor: &mut Cursor) -> Result<i64> {
    const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
    let masks = |and: i64, or: i64, xor: i64| and | or << 5 | xor << 10;
    let next =
        |cursor: &mut Cursor, least, greatest| cursor.expect(",").and_then(|()| cursor.integer(least..=greatest));
    let size = |cursor: &mut Cursor, least, greatest| match (cursor.at(), next(cursor, least, greatest)?) {
        (_, size) if size.count_ones() == 1 => Ok(size),
        (at, _) => Err(SyntaxError::new(at, "the size of a group must be a power of two")),
    };
    let pattern = match MODES[cursor.choice(&MODES)? as usize] {
        "QUAD_PERM" => (0..4).try_fold(0x8000, |pattern, lane| Ok(pattern | next(cursor, 0, 3)? << (2 * lane)))?,
        "BROADCAST" => size(cursor, 2, 32).and_then(|size| Ok(masks(32 - size, next(cursor, 0, size - 1)?, 0)))?,
        "SWAP" => masks(31, 0, size(cursor, 1, 16)?),
        "REVERSE" => masks(31, 0, size(cursor, 2, 32)? - 1),
        "FFT" => 0xe000 | next(cursor, 0, 31)?,
        "ROTATE" => 0xc000 | next(cursor, 0, 1)? << 10 | next(cursor, 0, 31)? << 5,
        _ => {
            cursor.expect(",")?;
            let wrong = cursor.unexpected("five of `0`, `1`, `p` and `i`, in quotes");
            let is_valid = |effects: &&str| effects.len() == 5 && effects.chars().all(|effect| "01pi".contains(effect));
            let effects = cursor.string().filter(is_valid).ok_or(wrong)?;
            let mask = |of: &str| effects.chars().fold(0, |mask, effect| mask << 1 | i64::from(of.contains(effect)));
            masks(mask("pi"), mask("1"), mask("i"))
        }
    };
    cursor.expect(")").map(|()| pattern)
}
