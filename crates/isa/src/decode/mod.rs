//! Bytes to instructions.

mod memory;
mod operand;
mod vector;

pub(crate) use self::memory::{NO_SADDR, SCALAR_OFFSET};
pub(crate) use self::operand::{V0, operand};
use crate::table::{Form, Role, Row};
use crate::{Fields, Instruction, Isa, Op, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends in the middle of an instruction")]
    Truncated,
    /// With the instruction's first word.
    #[error("illegal instruction {0:#010x}")]
    Illegal(u32),
}

/// Up to 8 bytes of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Word(pub u64);

impl Word {
    fn read(bytes: &[u8]) -> Word {
        Word(bytes.iter().take(8).rev().fold(0, |word, byte| word << 8 | u64::from(*byte)))
    }

    pub(crate) fn field(self, low: u32, width: u32) -> u16 {
        (self.0 >> low & ((1 << width) - 1)) as u16
    }

    pub(crate) fn byte(self, low: u32, width: u32) -> u8 {
        self.field(low, width) as u8
    }

    pub(crate) fn signed(self, low: u32, width: u32) -> i32 {
        ((self.0 << (64 - low - width)) as i64 >> (64 - width)) as i32
    }

    pub(crate) fn bit(self, at: u32) -> bool {
        self.0 >> at & 1 != 0
    }
}

/// Decodes the instruction at the start of `bytes`, which may go on beyond it.
///
/// An encoding is illegal where LLVM refuses it or marks a part as invalid: reserved bits that are set, a misaligned
/// vector register, an operand of a kind that the instruction does not take.
pub fn decode(isa: Isa, bytes: &[u8]) -> Result<Instruction, DecodeError> {
    let first = u32::from_le_bytes(*bytes.first_chunk().ok_or(DecodeError::Truncated)?);
    let illegal = DecodeError::Illegal(first);
    let word = Word::read(bytes);
    let (form, opcode) = identify(word).ok_or(illegal)?;

    let extended = extension(form, word).and_then(|form| Row::find(isa, form, opcode));
    let row = extended.or_else(|| Row::find(isa, form, opcode)).ok_or(illegal)?;
    if row.op == Op::V_MFMA_LD_SCALE_B32
        && let Some(scaled) = bytes.get(8..16).and_then(|next| vector::scaled_matrix(isa, row, word, Word::read(next)))
    {
        return Ok(scaled);
    }
    if bytes.len() < row.form.size().into() {
        return Err(DecodeError::Truncated);
    }
    let instruction = Decoder { isa, row, word }.instruction().ok_or(illegal)?;
    if bytes.len() < instruction.size.into() { Err(DecodeError::Truncated) } else { Ok(instruction) }
}

/// The encoding and the opcode.
fn identify(word: Word) -> Option<(Form, u16)> {
    let (form, low, width) = match word.field(23, 9) {
        0x000..=0x0f7 => (Form::Vop2, 25, 6),
        0x0f8..=0x0fb => (Form::Vopc, 17, 8),
        0x0fc..=0x0ff => (Form::Vop1, 9, 8),
        0x100..=0x15f => (Form::Sop2, 23, 7),
        0x160..=0x17c => (Form::Sopk, 23, 5),
        0x17d => (Form::Sop1, 8, 8),
        0x17e => (Form::Sopc, 16, 7),
        0x17f => (Form::Sopp, 16, 7),
        0x180..=0x187 => (Form::Smem, 18, 8),
        0x188..=0x18f => (Form::Exp, 0, 0),
        0x1a0..=0x1a6 => (Form::Vop3, 16, 10),
        0x1a7 => (Form::Vop3p, 16, 7),
        0x1a8..=0x1af => (Form::Vintrp, 16, 2),
        0x1b0..=0x1b7 => (Form::Ds, 17, 8),
        0x1b8..=0x1bf => (*[Form::Flat, Form::Scratch, Form::Global].get(usize::from(word.field(14, 2)))?, 18, 7),
        0x1c0..=0x1c7 => (Form::Mubuf, 18, 7),
        0x1d0..=0x1d7 => (Form::Mtbuf, 15, 4),
        0x1e0..=0x1e7 => (Form::Mimg, 18, 7),
        _ => return None,
    };
    Some((form, word.field(low, width)))
}

/// In the place of the first source, these announce a second word.
pub(crate) const SDWA: u16 = 0xf9;
pub(crate) const DPP: u16 = 0xfa;

fn extension(form: Form, word: Word) -> Option<Form> {
    match (form, word.field(0, 9)) {
        (Form::Vop1, SDWA) => Some(Form::Vop1Sdwa),
        (Form::Vop2, SDWA) => Some(Form::Vop2Sdwa),
        (Form::Vopc, SDWA) => Some(Form::VopcSdwa),
        (Form::Vop1, DPP) => Some(Form::Vop1Dpp),
        (Form::Vop2, DPP) => Some(Form::Vop2Dpp),
        (Form::Vopc, DPP) => Some(Form::VopcDpp),
        _ => None,
    }
}

/// Its methods give `None` for an illegal encoding.
#[derive(Clone, Copy)]
struct Decoder {
    isa: Isa,
    row: &'static Row,
    word: Word,
}

impl Decoder {
    fn instruction(self) -> Option<Instruction> {
        use crate::Encoding::*;
        let Decoder { row, word, .. } = self;
        if !row.allows(word.0) {
            return None;
        }
        let mut instruction = Instruction {
            op: row.op,
            encoding: row.form.encoding(),
            size: row.form.size(),
            dst: Operand::None,
            mask_dst: Operand::None,
            src: [Operand::None; 3],
            fields: Fields::None,
            word: word.0,
        };
        match instruction.encoding {
            Sop1 | Sop2 | Sopc | Sopk | Sopp => self.scalar(&mut instruction)?,
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp => self.vector(&mut instruction)?,
            Smem | Ds | Flat | Global | Scratch | Mubuf | Mtbuf | Mimg => self.memory(&mut instruction)?,
            Exp => {}
        }
        if instruction.src.iter().any(|source| matches!(source, Operand::Literal(_))) {
            instruction.size += 4;
        }
        if instruction.size == 4 {
            instruction.word &= u64::from(u32::MAX);
        }
        Some(instruction)
    }

    fn scalar(self, instruction: &mut Instruction) -> Option<()> {
        for &slot in self.row.slots() {
            let code = match slot.role {
                Role::Dst => self.word.field(16, 7),
                Role::Src0 => self.word.field(0, 8),
                _ => self.word.field(8, 8),
            };
            instruction.set(slot.role, self.operand(slot, code, false)?);
        }
        if matches!(self.row.form, Form::Sopk | Form::Sopp) {
            instruction.fields = Fields::Immediate(self.word.field(0, 16));
        } else if self.row.op == Op::S_SET_GPR_IDX_ON {
            instruction.fields = Fields::Immediate(self.word.field(8, 8));
        }
        Some(())
    }
}

impl Instruction {
    fn set(&mut self, role: Role, operand: Operand) {
        match (role, &mut self.fields) {
            (Role::Dst, _) => self.dst = operand,
            (Role::Mask, _) => self.mask_dst = operand,
            (Role::Src0, _) => self.src[0] = operand,
            (Role::Src1, _) => self.src[1] = operand,
            (Role::Src2, _) => self.src[2] = operand,
            (Role::Vaddr, Fields::Memory(memory)) => memory.vaddr = operand,
            (Role::Base, Fields::Memory(memory)) => memory.base = operand,
            (Role::Soffset, Fields::Memory(memory)) => memory.soffset = operand,
            (Role::Vaddr | Role::Base | Role::Soffset, _) => {}
        }
    }
}
