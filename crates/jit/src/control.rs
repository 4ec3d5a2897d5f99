//! Lays out a program's blocks, with the ways into them and out of them.

use crate::frame::{BUDGET, FRAME, ROWS, SLOTS, field, slot};
use crate::layout::SCC;
use crate::plan::BasicBlock;
use crate::x86::Size::{Byte, Dword, Qword};
use crate::x86::{Alu, Assembler, Condition, Gpr, Label, Mem, R12, R13, R14, R15, RAX, RBP, RBX, RDI, RDX, RSI, RSP};
use crate::{Action, Exit, Member, Plan, Profile, scalar, segment};

/// A field of the member whose address is in RAX.
macro_rules! member {
    ($field:ident) => {
        Mem::at(RAX, std::mem::offset_of!(Member, $field) as i32)
    };
}

const SAVED: [Gpr; 6] = [RBX, RBP, R12, R13, R14, R15];
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

/// It can run at any address that is a multiple of 64.
pub struct Code {
    pub bytes: Vec<u8>,
    /// Each of the plan's entries, in order, and its place among the bytes.
    pub entries: Vec<(u64, usize)>,
}

struct Emitter<'a> {
    plan: &'a Plan,
    profile: &'a Profile,
    code: Assembler,
    blocks: Vec<Label>,
    exit: Label,
    called: Label,
    stopped: Label,
}

impl Plan {
    /// `None` if a segment has more values than there is room for.
    pub fn compile(&self, profile: &Profile) -> Option<Code> {
        let mut code = Assembler::default();
        let (blocks, [exit, called, stopped]) =
            (self.blocks.iter().map(|_| code.label()).collect(), [(); 3].map(|()| code.label()));
        let mut emitter = Emitter { plan: self, profile, code, blocks, exit, called, stopped };
        emitter.enter_and_exit();
        let mut entries = Vec::new();
        for (number, block) in self.blocks.iter().enumerate() {
            let first = &self.steps[block.steps.start];
            entries.extend((!matches!(first.action, Action::Leave)).then_some((first.pc, emitter.code.position())));
            emitter.block(number, block);
        }
        Some(Code { bytes: emitter.code.finish()?, entries })
    }
}

impl Emitter<'_> {
    fn enter_and_exit(&mut self) {
        let code = &mut self.code;
        let stack =
            |code: &mut Assembler, opcode: u8, Gpr(number)| code.raw(&[0x40 | number >> 3, opcode | (number % 8)]);
        SAVED.into_iter().for_each(|register| stack(code, 0x50, register));
        // Calls need the stack at a multiple of 16.
        code.alu_constant(Alu::Sub, Qword, RSP, 8);
        code.load(Qword, FRAME, RDI);
        code.load(Qword, BUDGET, field!(budget));
        code.load(Qword, RAX, field!(member));
        resume(code);

        code.bind(self.stopped);
        code.load_constant(RAX, Exit::Stopped as u64);
        code.jump(self.exit);
        code.bind(self.called);
        code.load_constant(RAX, Exit::Called as u64);
        code.bind(self.exit);
        code.store(Qword, field!(budget), BUDGET);
        code.raw(&VZEROUPPER);
        code.alu_constant(Alu::Add, Qword, RSP, 8);
        SAVED.into_iter().rev().for_each(|register| stack(code, 0x58, register));
        code.raw(&[0xc3]);
    }

    fn block(&mut self, number: usize, block: &BasicBlock) {
        self.code.bind(self.blocks[number]);
        let steps = &self.plan.steps[block.steps.clone()];
        let last = &steps[steps.len() - 1];
        if matches!(last.action, Action::Leave) {
            return leave(&mut self.code, last.pc, self.exit);
        }
        let surcharge = steps.iter().map(|step| step.surcharge).sum::<u32>() as i32;
        self.code.alu_constant(Alu::Sub, Qword, BUDGET, steps.len() as i32 + surcharge);
        if surcharge > 0 {
            self.code.alu_constant(Alu::Add, Qword, field!(surcharge), surcharge);
        }
        block.tasks.clone().for_each(|task| self.task(task));
        match (&last.action, last.next) {
            (&Action::Branch { slot: tested, if_zero, target }, Some(next)) => {
                self.code.alu_constant(Alu::Cmp, if tested == SCC { Byte } else { Qword }, slot(tested), 0);
                let conditions = [Condition::NotZero, Condition::Zero];
                let (taken, target) = (usize::from(if_zero), self.plan.block_of(target));
                if target > number {
                    self.code.jump_if(conditions[taken], self.blocks[target]);
                } else {
                    let fallen = self.code.label();
                    self.code.jump_if(conditions[1 - taken], fallen);
                    self.go_to(target, number);
                    self.code.bind(fallen);
                }
                self.go_to(self.plan.block_of(next), number);
            }
            (Action::Barrier, Some(next)) => {
                self.stop(self.plan.steps[next].pc, Some(self.blocks[self.plan.block_of(next)]))
            }
            (&Action::Jump { target: next }, _) | (_, Some(next)) => self.go_to(self.plan.block_of(next), number),
            (_, None) => self.stop(last.pc.wrapping_add(4), None),
        }
    }

    /// Every loop has a step backwards, and that is where the budget is tested.
    fn go_to(&mut self, target: usize, from: usize) {
        if target <= from {
            self.code.test(Qword, BUDGET);
            self.code.jump_if(Condition::Greater, self.blocks[target]);
            leave(&mut self.code, self.plan.steps[self.plan.blocks[target].steps.start].pc, self.exit);
        } else if target > from + 1 {
            self.code.jump(self.blocks[target]);
        }
    }

    /// The running member reaches a barrier, after which it goes on at a label, or else it ends.
    fn stop(&mut self, pc: u64, after: Option<Label>) {
        let (code, others) = (&mut self.code, self.stopped);
        let next = code.label();
        note_pc(code, pc);
        match after {
            Some(after) => code.address_of_label(RDX, after),
            None => {
                code.load_constant(RDX, 0);
                code.store(Dword, field!(released), RDX);
            }
        }
        code.store(Qword, member!(resume), RDX);
        code.alu_constant(Alu::Sub, Dword, field!(running), 1);
        code.jump_if(Condition::NotZero, next);
        // The last to arrive leaves first, while its registers are in the host's cache.
        if let Some(after) = after {
            code.test(Qword, BUDGET);
            code.jump_if(Condition::LessOrEqual, others);
            code.load(Dword, RDX, field!(released));
            code.store(Dword, field!(running), RDX);
            code.test(Dword, RDX);
            code.jump_if(Condition::NotZero, after);
        }
        code.jump(others);
        code.bind(next);
        code.load(Qword, RAX, member!(next));
        code.store(Qword, field!(member), RAX);
        resume(code);
    }

    fn fallback(&mut self, task: usize, resume: Label) -> Label {
        let (label, called) = (self.code.label(), self.called);
        self.code.out_of_line(move |code| {
            code.bind(label);
            call(code, task, called);
            code.jump(resume);
        });
        label
    }

    fn task(&mut self, number: usize) {
        let (task, resume) = (&self.plan.tasks[number], self.code.label());
        match &self.plan.steps[task.steps[0]].action {
            Action::Scalar(op) => _ = scalar::compute(&mut self.code, op, task.live.active),
            Action::LoadScalars(load) => {
                let fallback = self.fallback(number, resume);
                scalar::load(&mut self.code, load, task.window, fallback);
            }
            Action::Vector(_) if self.profile.masks(number) != (false, false) => {
                let fallback = self.fallback(number, resume);
                segment::emit(&mut self.code, self.plan, number, self.profile, fallback, resume);
            }
            _ => call(&mut self.code, number, self.called),
        }
        self.code.bind(resume);
    }
}

fn call(code: &mut Assembler, task: usize, called: Label) {
    code.raw(&VZEROUPPER);
    code.load(Qword, RDI, field!(context));
    code.load_constant(RSI, task as u64);
    code.plain(Dword, &[0xff], 2, field!(callback), &[]);
    code.test(Byte, RAX);
    code.jump_if(Condition::Zero, called);
}

fn resume(code: &mut Assembler) {
    code.load(Qword, SLOTS, member!(slots));
    code.load(Qword, ROWS, member!(rows));
    code.plain(Dword, &[0xff], 4, member!(resume), &[]);
}

fn note_pc(code: &mut Assembler, pc: u64) {
    code.load(Qword, RAX, field!(member));
    code.load_constant(RDX, pc);
    code.store(Qword, member!(pc), RDX);
}

fn leave(code: &mut Assembler, pc: u64, exit: Label) {
    note_pc(code, pc);
    code.load_constant(RAX, Exit::Jump as u64);
    code.jump(exit);
}
