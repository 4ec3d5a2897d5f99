//! Stores whose data a segment's loop has left in the frame.

use super::{Version, accesses, for_groups};
use crate::frame::{field, kept, mask_byte};
use crate::graph::Place;
use crate::layout::EXEC;
use crate::profile::Pattern;
use crate::x86::Size::{Byte, Dword, Qword, Word};
use crate::x86::{Alu, Assembler, Condition, Gpr, Mem, RAX, RDX, RSI, Rm, Ymm, avx};

const DATA: Ymm = Ymm(0);
const IDLE: Ymm = Ymm(1);

pub(super) struct Store {
    pub place: Place,
    pub bytes: u8,
    pub adds: bool,
    pub first_row: usize,
}

/// `point` puts the address of a guard's first lane in a register, for a group so far ahead.
pub(super) fn emit(
    code: &mut Assembler,
    version: &Version,
    store: &Store,
    point: impl Fn(&mut Assembler, Gpr, usize, usize),
) {
    let Place { guard, offset } = store.place;
    let target = Mem::at(RSI, 0).plus(offset);
    // No other thread can see the LDS, so there the lanes that are switched off may write back what they find.
    let can_blend = store.bytes == 4 && version.task.guards[guard].address.is_in_lds();
    if version.patterns[guard] != Pattern::Consecutive || !version.is_whole && !can_blend {
        code.load(Qword, RSI, version.task.guards[guard].window()[0]);
        return for_groups(code, version.is_whole, 1, |code| scatter(code, store, target, version.is_whole));
    }
    let groups = if version.is_whole { 4 } else { 1 };
    for_groups(code, version.is_whole, groups, |code| {
        for ahead in 0..groups {
            point(code, RSI, guard, ahead);
            for (row, (offset, distance)) in (store.first_row..).zip(accesses::halves(store.bytes)) {
                code.unary(avx::LOAD, DATA, kept(row, ahead));
                if store.adds {
                    code.binary(avx::ADD, DATA, DATA, target);
                }
                if !version.is_whole {
                    let bits = Rm::Constant(std::array::from_fn(|lane| 1 << lane));
                    code.unary(avx::broadcast(1), IDLE, mask_byte(EXEC, 0));
                    code.binary(avx::AND_NOT, IDLE, IDLE, bits);
                    code.binary(avx::EQUAL, IDLE, IDLE, bits);
                    code.vex(avx::BLEND_BY_SIGN, DATA.0, DATA.0, target, &[IDLE.0 << 4]);
                }
                store_halves(code, DATA, target.plus(offset), distance);
            }
        }
    });
}

pub(super) fn store_halves(code: &mut Assembler, data: Ymm, low: Mem, distance: usize) {
    if distance == 16 {
        return code.unary(avx::STORE, data, low);
    }
    code.unary(avx::STORE.narrow(), data, low);
    code.vex(avx::EXTRACT_HALF, data.0, 0, low.plus(distance), &[1]);
}

/// Where lanes collide, the highest wins.
fn scatter(code: &mut Assembler, store: &Store, target: Mem, is_whole: bool) {
    let vectors = (store.first_row..).zip(accesses::lanes(store.bytes));
    let places = vectors.flat_map(|(row, lanes)| (0..).zip(*lanes).map(move |(position, &lane)| (lane, row, position)));
    let mut places = Vec::from_iter(places);
    places.sort_unstable();
    for (lane, row, position) in places {
        let (from, mut to) = (kept(row, 0).plus(position * usize::from(store.bytes.max(4))), target.indexed(RAX, 1));
        code.load(Dword, RAX, kept(store.place.guard, 0).plus(4 * lane));
        if !is_whole {
            code.address_of(RAX, to);
            code.plain(Byte, &[0xf7], 0, mask_byte(EXEC, 0), &[1 << lane]);
            code.move_if(Condition::Zero, Qword, RAX, field!(sink_address));
            to = Mem::at(RAX, 0);
        }
        let Some(&size) = [Byte, Word, Dword, Qword].get(store.bytes.ilog2() as usize) else {
            code.unary(avx::LOAD.narrow(), DATA, from);
            code.unary(avx::STORE.narrow(), DATA, to);
            continue;
        };
        code.load(if size == Qword { Qword } else { Dword }, RDX, from);
        if store.adds { code.alu_into(Alu::Add, size, to, RDX) } else { code.store(size, to, RDX) }
    }
}
