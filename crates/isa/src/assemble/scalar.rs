//! Scalar ALU and control instructions, with the many spellings of their 16-bit field.

use super::cursor::Cursor;
use super::{Encoder, Result, SyntaxError};
use crate::names::{GS_OPERATIONS, INDEXED_OPERANDS, MESSAGES, SYSTEM_OPERATIONS, hardware_register};
use crate::table::{Form, Role};
use crate::{Class, Op, Waits};

impl Encoder<'_> {
    pub(super) fn scalar(&mut self) -> Result<()> {
        let (op, form) = (self.row.op, self.row.form);
        let sets_register = matches!(op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32);
        if sets_register {
            self.word |= self.hardware_register()?;
            self.cursor.eat(",");
        }
        for operand in self.operands()? {
            match operand.slot.role {
                Role::Dst => self.put(16, operand.code()),
                _ if operand.slot.is_implied_literal() => {}
                Role::Src0 => self.put(0, operand.code()),
                _ => self.put(8, operand.code()),
            }
        }
        self.word |= match op {
            Op::S_SET_GPR_IDX_ON => index_mode(&mut self.cursor)? << 8,
            _ if sets_register || !matches!(form, Form::Sopk | Form::Sopp) || self.row.fixes_bit(0) => 0,
            Op::S_SET_GPR_IDX_MODE => index_mode(&mut self.cursor)?,
            Op::S_GETREG_B32 => self.hardware_register()?,
            Op::S_WAITCNT => counters(&mut self.cursor)?,
            Op::S_SENDMSG | Op::S_SENDMSGHALT => message(&mut self.cursor)?,
            Op::S_ENDPGM if self.cursor.is_done() => 0,
            _ if op.class() == Class::Branch => self.branch_target()?,
            _ => immediate(&mut self.cursor)?,
        };
        self.modifiers()?.finish()
    }

    fn branch_target(&mut self) -> Result<u64> {
        let mut ahead = self.cursor;
        let distance = ahead.expression()?;
        self.symbol = distance.is_none_or(i64::is_negative).then(|| ahead.since(self.cursor.at()));
        if distance.is_some() {
            return immediate(&mut self.cursor);
        }
        self.cursor = ahead;
        Ok(0)
    }

    fn hardware_register(&mut self) -> Result<u64> {
        let cursor = &mut self.cursor;
        if !cursor.eat_call("hwreg") {
            return immediate(cursor);
        }
        let names = Vec::from_iter((0..64).map(|id| hardware_register(self.isa, id).unwrap_or_default()));
        let (id, mut offset, mut width) = (cursor.choice_or_number(&names)?, 0, 32);
        if cursor.eat(",") {
            offset = cursor.integer(0..=31)? as u64;
            cursor.expect(",")?;
            width = cursor.integer(1..=32)? as u64;
        }
        cursor.expect(")").map(|()| id | offset << 6 | (width - 1) << 11)
    }
}

fn immediate(cursor: &mut Cursor) -> Result<u64> {
    Ok(cursor.integer(i16::MIN.into()..=u16::MAX.into())? as u64 & 0xffff)
}

fn counters(cursor: &mut Cursor) -> Result<u64> {
    const NAMES: [&str; 6] = ["vmcnt", "expcnt", "lgkmcnt", "vmcnt_sat", "expcnt_sat", "lgkmcnt_sat"];
    let mut ahead = *cursor;
    if ahead.word().is_none() || !ahead.eat("(") {
        return immediate(cursor);
    }
    let mut waits = Waits::NONE;
    while !cursor.is_done() {
        let place = cursor.choice(&NAMES)? as usize;
        let (counter, saturates) = (place % 3, place >= 3);
        let greatest = Waits::NONE.0[counter].into();
        cursor.expect("(")?;
        waits.0[counter] = cursor.integer(0..=if saturates { i64::MAX } else { greatest })?.min(greatest) as u8;
        cursor.expect(")")?;
        _ = cursor.eat("&") || cursor.eat(",");
    }
    Ok(waits.encode().into())
}

fn message(cursor: &mut Cursor) -> Result<u64> {
    if !cursor.eat_call("sendmsg") {
        return immediate(cursor);
    }
    let id = cursor.choice_or_number(&MESSAGES)?;
    let operations = if MESSAGES[id as usize] == "MSG_SYSMSG" { &SYSTEM_OPERATIONS } else { &GS_OPERATIONS };
    let operation = if cursor.eat(",") { cursor.choice_or_number(operations)? } else { 0 };
    let stream = if cursor.eat(",") { cursor.integer(0..=3)? as u64 } else { 0 };
    cursor.expect(")").map(|()| id | operation << 4 | stream << 8)
}

fn index_mode(cursor: &mut Cursor) -> Result<u64> {
    if !cursor.eat_call("gpr_idx") {
        return Ok(cursor.integer(0..=15)? as u64);
    }
    let mut mode = 0;
    while !cursor.eat(")") {
        let (at, bit) = (cursor.at(), 1 << cursor.choice(&INDEXED_OPERANDS)?);
        if mode & bit != 0 {
            return Err(SyntaxError::new(at, "this operand is named twice"));
        }
        mode |= bit;
        cursor.eat(",");
    }
    Ok(mode)
}
