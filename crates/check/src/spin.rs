//! Recognises a load that waits for a flag. In the LDS, and for a workgroup before CDNA3, nothing else marks it.

use wavetank_exec::Access;
use wavetank_isa::{Instruction, Isa, Op, Operand, decode};

use crate::code::{Site, memory_fields};
use crate::registers::overlap;

/// In instructions. Compilers may peel a loop's first load, which then comes a little before the loop.
const LOOK_AHEAD: usize = 48;
const LONGEST_LOOP_BYTES: u64 = 256;

impl Site {
    pub fn polls(&self, isa: Isa, memory: &mut Access) -> bool {
        *self.is_poll.get_or_init(|| {
            let ahead = Vec::from_iter(instructions(isa, memory, self.pc).take(LOOK_AHEAD));
            ahead.into_iter().any(|(pc, branch)| {
                let top = branch.branch_target(pc).filter(|&top| top <= pc && pc - top < LONGEST_LOOP_BYTES);
                top.is_some_and(|top| {
                    let body = instructions(isa, memory, top).take_while(|(at, _)| *at < pc);
                    is_spin(&Vec::from_iter(body.map(|(_, instruction)| instruction)), &self.instruction)
                })
            })
        })
    }
}

fn instructions(isa: Isa, memory: &mut Access, mut pc: u64) -> impl Iterator<Item = (u64, Instruction)> {
    std::iter::from_fn(move || {
        let mut bytes = [0; 16];
        let instruction = decode(isa, memory.read(pc, &mut bytes).then_some(&bytes)?).ok()?;
        pc += u64::from(instruction.size);
        Some((pc - u64::from(instruction.size), instruction))
    })
}

/// A compiler would have hoisted a plain load whose address the loop does not change, in a loop that stores nothing.
fn is_spin(body: &[Instruction], like: &Instruction) -> bool {
    let writers = |operand: Operand| {
        body.iter().filter(move |it| it.writes().any(|written| overlap(&written.registers(), &operand.registers())))
    };
    let is_copy = |it: &Instruction| matches!(it.op, Op::V_MOV_B32 | Op::V_MOV_B64 | Op::S_MOV_B32 | Op::S_MOV_B64);
    let is_fixed = |load: &Instruction| {
        let fields = memory_fields(load);
        let mut changes = [fields.vaddr, fields.base, fields.soffset].into_iter().flat_map(writers);
        changes.all(|it| it == load || is_copy(it) && writers(it.src[0]).next().is_none())
            && (writers(fields.vaddr).all(|it| it != load) || writers(fields.vaddr).any(is_copy))
    };
    let changes_others =
        |it: &Instruction| ["ds_write", "_store", "s_barrier"].iter().any(|part| it.op.name().contains(part));
    let form = |it: &Instruction| (it.op, memory_fields(it).offset, memory_fields(it).glc, memory_fields(it).scc);
    let is_like = |it: &&Instruction| form(it) == form(like);
    !body.iter().any(changes_others) && body.iter().filter(is_like).any(is_fixed)
}
