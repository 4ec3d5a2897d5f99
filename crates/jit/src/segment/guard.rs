//! Checks, before a segment does anything, that every active lane's accesses lie in one window and in the expected
//! pattern. It leaves a base, and each lane's offset from it. A lane that is switched off gets the offset zero.

use super::for_groups;
use crate::Address;
use crate::frame::{ROWS, field, mask_byte, offsets, row, slot, window};
use crate::layout::EXEC;
use crate::plan::Guard;
use crate::profile::Pattern;
use crate::scalar::load_address;
use crate::x86::Condition::{Greater, Less, NotZero, Overflow};
use crate::x86::Size::{Dword, Qword};
use crate::x86::{Alu, Assembler, Label, Mem, RAX, RBP, RCX, RDX, Rm, Shift, Ymm, avx};

/// So that the offsets of a regular group cannot have wrapped.
const MAX_OFFSET: u64 = u32::MAX as u64 - 256;

const ORIGIN: Ymm = Ymm(0);
const LIMIT: Ymm = Ymm(1);
const HIGH: Ymm = Ymm(2);
const FURTHEST: Ymm = Ymm(3);
const ERRORS: Ymm = Ymm(4);
const ACTIVE: Ymm = Ymm(5);
const OFFSETS: Ymm = Ymm(6);
const SCRATCH: Ymm = Ymm(7);

/// The segment works on so many `groups` at once, even if only one of them has lanes, so each needs its offsets.
pub(super) fn emit(code: &mut Assembler, number: usize, guard: &Guard, pattern: Pattern, is_whole: bool, groups: usize, fail: Label) {
    match guard.address {
        Address::Lds { .. } => bounds_in_lds(code, guard, fail),
        _ => bounds_in_window(code, guard, is_whole, fail),
    }
    code.store(Qword, field!(bases).plus(8 * number), RAX);
    code.splat(ORIGIN, RCX);
    code.splat(LIMIT, RDX);
    code.unary(avx::LOAD, FURTHEST, LIMIT);
    code.binary(avx::XOR, ERRORS, ERRORS, ERRORS);

    let groups = if is_whole { 4 } else { groups };
    for_groups(code, is_whole, groups, |code| {
        (0..groups).for_each(|ahead| check_group(code, number, guard, pattern, is_whole, ahead));
    });
    code.binary(avx::XOR, FURTHEST, FURTHEST, LIMIT);
    code.binary(avx::OR, ERRORS, ERRORS, FURTHEST);
    code.unary(avx::TEST, ERRORS, ERRORS);
    code.jump_if(NotZero, fail);
}

/// This and the next leave the base in RAX, what makes an offset of an address in ECX, and the greatest offset in EDX.
fn bounds_in_lds(code: &mut Assembler, guard: &Guard, fail: Label) {
    code.load(Qword, RAX, field!(lds.start));
    code.load(Qword, RDX, field!(lds.end));
    code.alu(Alu::Sub, Qword, RDX, RAX);
    code.alu_constant(Alu::Sub, Qword, RDX, guard.span.len() as i32);
    code.jump_if(Less, fail);
    code.load_constant(RCX, guard.span.start as u64);
}

fn bounds_in_window(code: &mut Assembler, guard: &Guard, is_whole: bool, fail: Label) {
    if let Address::Based { base, .. } = guard.address {
        load_address(code, RAX, RDX, base);
    } else {
        let mut high = Mem::at(ROWS, 256 * i32::from(guard.address.row() + 1));
        if !is_whole {
            code.lowest_bit(Qword, RAX, slot(EXEC));
            high = high.indexed(RAX, 4);
        }
        code.unary(avx::broadcast(4), HIGH, high);
        code.load(Dword, RAX, high);
        code.shift(Shift::Left, Qword, RAX, 32);
    }
    code.alu_constant(Alu::Add, Qword, RAX, guard.span.start);

    // The low dwords that lie in the window are those from RCX to RDX.
    let [start, end] = window(guard.window());
    code.load(Qword, RCX, start);
    code.load(Qword, RDX, end);
    code.alu(Alu::Sub, Qword, RDX, RCX);
    code.alu_constant(Alu::Sub, Qword, RDX, guard.span.len() as i32);
    code.alu(Alu::Sub, Qword, RCX, RAX);
    code.alu(Alu::Add, Qword, RDX, RCX);
    code.jump_if(Overflow, fail);
    for (bound, constant, if_beyond) in [(RCX, 0, Less), (RDX, MAX_OFFSET, Greater)] {
        code.load_constant(RBP, constant);
        code.alu(Alu::Cmp, Qword, bound, RBP);
        code.move_if(if_beyond, Qword, bound, RBP);
    }
    code.alu(Alu::Sub, Qword, RDX, RCX);
    code.jump_if(Less, fail);
    code.alu(Alu::Add, Qword, RAX, RCX);
    code.plain(Dword, &[0xf7], 3, RCX, &[]);
}

fn check_group(code: &mut Assembler, number: usize, guard: &Guard, pattern: Pattern, is_whole: bool, ahead: usize) {
    let addresses = row(guard.address.row(), ahead);
    if !is_whole {
        let bits = Rm::Constant(std::array::from_fn(|lane| 1 << lane));
        code.unary(avx::broadcast(1), ACTIVE, mask_byte(EXEC, ahead));
        code.binary(avx::AND, ACTIVE, ACTIVE, bits);
        code.binary(avx::EQUAL, ACTIVE, ACTIVE, bits);
    }
    let keep_active = |code: &mut Assembler, lanes: Ymm| {
        if !is_whole {
            code.binary(avx::AND, lanes, lanes, ACTIVE);
        }
    };
    code.binary(avx::ADD, OFFSETS, ORIGIN, addresses);
    keep_active(code, OFFSETS);
    code.unary(avx::STORE, OFFSETS, offsets(number, ahead));
    code.binary(avx::MAX_UNSIGNED, FURTHEST, FURTHEST, OFFSETS);
    if let Address::Wide { row: low } = guard.address {
        code.binary(avx::XOR, SCRATCH, HIGH, row(low + 1, ahead));
        keep_active(code, SCRATCH);
        code.binary(avx::OR, ERRORS, ERRORS, SCRATCH);
    }
    if pattern != Pattern::Scattered {
        code.unary(avx::broadcast(4), SCRATCH, addresses);
        if pattern == Pattern::Consecutive {
            let steps = std::array::from_fn(|lane| lane as u32 * u32::from(guard.bytes));
            code.binary(avx::ADD, SCRATCH, SCRATCH, Rm::Constant(steps));
        }
        code.binary(avx::XOR, SCRATCH, SCRATCH, addresses);
        code.binary(avx::OR, ERRORS, ERRORS, SCRATCH);
    }
}
