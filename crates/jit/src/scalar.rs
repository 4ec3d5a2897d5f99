//! Scalar instructions. They work on the slots where they are, since the host forwards stores to loads.

use wavetank_isa::Op::*;

use crate::frame::{slot, window};
use crate::layout::{EXEC, SCC};
use crate::x86::Condition::*;
use crate::x86::Size::{self, Byte, Dword, Qword};
use crate::x86::{Alu, Assembler, Condition, Gpr, Label, Mem, RAX, RCX, RDX, Shift, Ymm, avx};
use crate::{Frame, Scalar, ScalarLoad, ScalarOp, Set};

pub(crate) fn is_supported(op: &ScalarOp) -> bool {
    compute(&mut Assembler::default(), op, Set::EMPTY).is_some()
}

/// The first source and the result are in RAX, and the second source is in RDX.
struct Unit<'a> {
    code: &'a mut Assembler,
    op: &'a ScalarOp,
    size: Size,
    needs_scc: bool,
}

pub(crate) fn compute(code: &mut Assembler, op: &ScalarOp, live: Set) -> Option<()> {
    let size = if op.op.name().ends_with("64") { Qword } else { Dword };
    let mut unit = Unit { code, op, size, needs_scc: live.meets(Set::slots(SCC, 1)) };
    unit.fetch(RAX, op.sources[0], size);
    match op.op {
        S_MOV_B32 | S_MOVK_I32 | S_MOV_B64 => unit.finish(None),
        S_CSELECT_B32 | S_CSELECT_B64 => {
            unit.second(size).alu_constant(Alu::Cmp, Byte, slot(SCC), 0);
            unit.code.move_if(Zero, size, RAX, RDX);
            unit.finish(None);
        }
        S_ADD_U32 => unit.combine(Alu::Add, Below),
        S_SUB_U32 => unit.combine(Alu::Sub, Below),
        S_ADD_I32 | S_ADDK_I32 => unit.combine(Alu::Add, Overflow),
        S_SUB_I32 => unit.combine(Alu::Sub, Overflow),
        S_ADDC_U32 => unit.with_carry(Alu::Adc),
        S_SUBB_U32 => unit.with_carry(Alu::Sbb),
        S_AND_B32 | S_AND_B64 => unit.combine(Alu::And, NotZero),
        S_OR_B32 | S_OR_B64 => unit.combine(Alu::Or, NotZero),
        S_XOR_B32 | S_XOR_B64 => unit.combine(Alu::Xor, NotZero),
        S_ANDN2_B32 | S_ANDN2_B64 => unit.with_inverse(Alu::And),
        S_ORN2_B32 | S_ORN2_B64 => unit.with_inverse(Alu::Or),
        S_NOT_B32 | S_NOT_B64 => {
            unit.code.alu_constant(Alu::Xor, size, RAX, -1);
            unit.finish(Some(NotZero));
        }
        S_LSHL_B32 | S_LSHL_B64 => unit.shift(Shift::Left),
        S_LSHR_B32 | S_LSHR_B64 => unit.shift(Shift::Right),
        S_ASHR_I32 | S_ASHR_I64 => unit.shift(Shift::Signed),
        S_BFE_U32 => unit.field()?,
        S_MUL_I32 | S_MULK_I32 => {
            unit.second(size).plain(size, &[0x0f, 0xaf], RAX.0, RDX, &[]);
            unit.finish(None);
        }
        S_MUL_HI_U32 | S_MUL_HI_I32 => {
            unit.second(size).plain(size, &[0xf7], 4 + u8::from(op.op == S_MUL_HI_I32), RDX, &[]);
            unit.code.store(size, slot(op.dst), RDX);
        }
        S_MIN_I32 => unit.choose(Less, GreaterOrEqual),
        S_MIN_U32 => unit.choose(Below, AboveOrEqual),
        S_MAX_I32 => unit.choose(GreaterOrEqual, Less),
        S_MAX_U32 => unit.choose(AboveOrEqual, Below),
        S_AND_SAVEEXEC_B64 => unit.save_exec(Alu::And, false),
        S_OR_SAVEEXEC_B64 => unit.save_exec(Alu::Or, false),
        S_XOR_SAVEEXEC_B64 => unit.save_exec(Alu::Xor, false),
        S_ANDN2_SAVEEXEC_B64 => unit.save_exec(Alu::And, true),
        _ => {
            let condition = comparison(op.op.name())?;
            unit.second(size).alu(Alu::Cmp, size, RAX, RDX);
            unit.set_scc(condition);
        }
    }
    Some(())
}

fn comparison(name: &str) -> Option<Condition> {
    let (predicate, kind) = name.strip_prefix("s_cmp_").or(name.strip_prefix("s_cmpk_"))?.split_once('_')?;
    let by_sign = match predicate {
        "eq" => [Zero; 2],
        "lg" => [NotZero; 2],
        "lt" => [Below, Less],
        "le" => [BelowOrEqual, LessOrEqual],
        "gt" => [Above, Greater],
        "ge" => [AboveOrEqual, GreaterOrEqual],
        _ => return None,
    };
    Some(by_sign[usize::from(kind.starts_with('i'))])
}

impl Unit<'_> {
    fn fetch(&mut self, register: Gpr, source: Scalar, size: Size) {
        match source {
            Scalar::Slot(number) => self.code.load(size, register, slot(number)),
            Scalar::Constant(value) => self.code.load_constant(register, value),
        }
    }

    fn second(&mut self, size: Size) -> &mut Assembler {
        self.fetch(RDX, self.op.sources[1], size);
        self.code
    }

    fn set_scc(&mut self, condition: Condition) {
        if self.needs_scc {
            self.code.set_byte_if(condition, slot(SCC));
        }
    }

    fn finish(&mut self, scc: Option<Condition>) {
        self.code.store(self.size, slot(self.op.dst), RAX);
        scc.into_iter().for_each(|condition| self.set_scc(condition));
    }

    fn combine(&mut self, alu: Alu, scc: Condition) {
        match self.op.sources[1] {
            Scalar::Slot(number) => self.code.alu(alu, self.size, RAX, slot(number)),
            Scalar::Constant(value) if self.size == Dword => self.code.alu_constant(alu, Dword, RAX, value as i32),
            Scalar::Constant(_) => self.second(Qword).alu(alu, Qword, RAX, RDX),
        }
        self.finish(Some(scc));
    }

    fn with_carry(&mut self, alu: Alu) {
        self.code.load(Byte, RCX, slot(SCC));
        self.code.alu_constant(Alu::Add, Byte, RCX, -1);
        self.combine(alu, Below);
    }

    fn with_inverse(&mut self, alu: Alu) {
        let size = self.size;
        self.second(size).not(size, RDX);
        self.code.alu(alu, size, RAX, RDX);
        self.finish(Some(NotZero));
    }

    fn shift(&mut self, shift: Shift) {
        let size = self.size;
        self.second(Dword).shift_by(shift, size, RAX, RDX);
        self.code.test(size, RAX);
        self.finish(Some(NotZero));
    }

    fn field(&mut self) -> Option<()> {
        let Scalar::Constant(field) = self.op.sources[1] else { return None };
        let mask = u32::MAX.unbounded_shr(32u32.saturating_sub(field as u32 >> 16 & 0x7f));
        self.code.shift(Shift::Right, Dword, RAX, field as u8 % 32);
        self.code.alu_constant(Alu::And, Dword, RAX, mask as i32);
        self.finish(Some(NotZero));
        Some(())
    }

    fn choose(&mut self, first: Condition, second: Condition) {
        self.second(Dword).alu(Alu::Cmp, Dword, RAX, RDX);
        self.code.move_if(second, Dword, RAX, RDX);
        self.finish(Some(first));
    }

    fn save_exec(&mut self, alu: Alu, inverts_exec: bool) {
        self.code.load(Qword, RDX, slot(EXEC));
        self.code.store(Qword, slot(self.op.dst), RDX);
        if inverts_exec {
            self.code.not(Qword, RDX);
        }
        self.code.alu(alu, Qword, RAX, RDX);
        self.code.store(Qword, slot(EXEC), RAX);
        self.set_scc(NotZero);
    }
}

/// An address is mostly computed a dword at a time, and a load of both would wait for both stores to finish.
fn load_address(code: &mut Assembler, dst: Gpr, scratch: Gpr, first: u8) {
    code.load(Dword, dst, slot(first + 1));
    code.shift(Shift::Left, Qword, dst, 32);
    code.load(Dword, scratch, slot(first));
    code.alu(Alu::Or, Qword, dst, scratch);
}

pub(crate) fn load(code: &mut Assembler, load: &ScalarLoad, number: usize, fallback: Label) {
    let ([start, end], bytes) = (window(Frame::window_of(number, false)), 4 * usize::from(load.dwords));
    load_address(code, RAX, RDX, load.base);
    if let Some(offset) = load.offset {
        code.load(Dword, RDX, slot(offset));
        code.alu(Alu::Add, Qword, RAX, RDX);
    }
    code.alu_constant(Alu::Add, Qword, RAX, load.add);
    code.alu_constant(Alu::And, Qword, RAX, !3);
    code.alu(Alu::Cmp, Qword, RAX, start);
    code.jump_if(Below, fallback);
    code.load(Qword, RDX, end);
    code.alu(Alu::Sub, Qword, RDX, RAX);
    code.jump_if(Below, fallback);
    code.alu_constant(Alu::Cmp, Qword, RDX, bytes as i32);
    code.jump_if(Below, fallback);
    if bytes < 16 {
        let size = if bytes == 4 { Dword } else { Qword };
        code.load(size, RDX, Mem::at(RAX, 0));
        return code.store(size, slot(load.dst), RDX);
    }
    for done in (0..bytes).step_by(16) {
        code.unary(avx::LOAD.narrow(), Ymm(0), Mem::at(RAX, 0).plus(done));
        code.unary(avx::STORE.narrow(), Ymm(0), slot(load.dst).plus(done));
    }
}
