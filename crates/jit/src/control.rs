//! Lays out a program's blocks, with the ways into them and out of them.

use crate::frame::{BUDGET, FRAME, ROWS, SLOTS, field, slot};
use crate::layout::SCC;
use crate::plan::BasicBlock;
use crate::x86::Size::{Byte, Dword, Qword};
use crate::x86::{Alu, Assembler, Condition, Gpr, Label, R12, R13, R14, R15, RAX, RBP, RBX, RDI, RSI, RSP};
use crate::{Action, Exit, Plan, Profile, scalar, segment};

const SAVED: [Gpr; 6] = [RBX, RBP, R12, R13, R14, R15];
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

/// It can run at any address that is a multiple of 64.
pub struct Code {
    pub bytes: Vec<u8>,
    /// Each of the plan's entries, in order, and its place among the bytes.
    pub entries: Vec<(u64, usize)>,
}

/// Code that seldom runs, and so comes after the rest.
enum Cold {
    Call { task: usize, resume: Label },
    Pause { pc: u64 },
}

struct Emitter<'a> {
    plan: &'a Plan,
    profile: &'a Profile,
    code: Assembler,
    blocks: Vec<Label>,
    cold: Vec<(Label, Cold)>,
    exit: Label,
    stopped: Label,
}

impl Plan {
    /// `None` if a segment has more values than there is room for.
    pub fn compile(&self, profile: &Profile) -> Option<Code> {
        let mut code = Assembler::default();
        let (blocks, exit, stopped) = (self.blocks.iter().map(|_| code.label()).collect(), code.label(), code.label());
        let mut emitter = Emitter { plan: self, profile, code, blocks, cold: Vec::new(), exit, stopped };
        emitter.enter_and_exit();
        let mut entries = Vec::new();
        for (number, block) in self.blocks.iter().enumerate() {
            let first = &self.steps[block.steps.start];
            entries.extend((!matches!(first.action, Action::Leave)).then_some((first.pc, emitter.code.position())));
            emitter.block(number, block);
        }
        for (label, cold) in std::mem::take(&mut emitter.cold) {
            emitter.code.bind(label);
            match cold {
                Cold::Call { task, resume } => {
                    emitter.call(task);
                    emitter.code.jump(resume);
                }
                Cold::Pause { pc } => emitter.leave(Exit::Jump, pc),
            }
        }
        Some(Code { bytes: emitter.code.finish()?, entries })
    }
}

impl Emitter<'_> {
    fn enter_and_exit(&mut self) {
        let code = &mut self.code;
        let stack = |code: &mut Assembler, opcode: u8, Gpr(number)| code.raw(&[0x40 | number >> 3, opcode | (number % 8)]);
        SAVED.into_iter().for_each(|register| stack(code, 0x50, register));
        // Calls need the stack at a multiple of 16.
        code.alu_constant(Alu::Sub, Qword, RSP, 8);
        code.load(Qword, FRAME, RDI);
        code.load(Qword, SLOTS, field!(slots));
        code.load(Qword, ROWS, field!(rows));
        code.load(Qword, BUDGET, field!(budget));
        code.plain(Dword, &[0xff], 4, RSI, &[]);

        code.bind(self.stopped);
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
            return self.leave(Exit::Jump, last.pc);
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
            (Action::Barrier, Some(next)) => self.leave(Exit::Barrier, self.plan.steps[next].pc),
            (&Action::Jump { target: next }, _) | (_, Some(next)) => self.go_to(self.plan.block_of(next), number),
            (_, None) => self.leave(Exit::End, last.pc.wrapping_add(4)),
        }
    }

    /// Every loop has a step backwards, and that is where the budget is tested.
    fn go_to(&mut self, target: usize, from: usize) {
        if target <= from {
            let pause = self.later(Cold::Pause { pc: self.plan.steps[self.plan.blocks[target].steps.start].pc });
            self.code.test(Qword, BUDGET);
            self.code.jump_if(Condition::Greater, self.blocks[target]);
            self.code.jump(pause);
        } else if target > from + 1 {
            self.code.jump(self.blocks[target]);
        }
    }

    fn leave(&mut self, exit: Exit, pc: u64) {
        self.code.load_constant(RAX, pc);
        self.code.store(Qword, field!(pc), RAX);
        self.code.load_constant(RAX, exit as u64);
        self.code.jump(self.exit);
    }

    fn later(&mut self, cold: Cold) -> Label {
        let label = self.code.label();
        self.cold.push((label, cold));
        label
    }

    fn task(&mut self, number: usize) {
        let (task, resume) = (&self.plan.tasks[number], self.code.label());
        match &self.plan.steps[task.steps[0]].action {
            Action::Scalar(op) => _ = scalar::compute(&mut self.code, op, task.live.active),
            Action::LoadScalars(load) => {
                let fallback = self.later(Cold::Call { task: number, resume });
                scalar::load(&mut self.code, load, number, fallback);
            }
            Action::Vector(_) if self.profile.masks(number) != (false, false) => {
                let fallback = self.later(Cold::Call { task: number, resume });
                segment::emit(&mut self.code, self.plan, number, self.profile, fallback, resume);
            }
            _ => self.call(number),
        }
        self.code.bind(resume);
    }

    fn call(&mut self, task: usize) {
        self.code.raw(&VZEROUPPER);
        self.code.load(Qword, RDI, field!(context));
        self.code.load_constant(RSI, task as u64);
        self.code.plain(Dword, &[0xff], 2, field!(callback), &[]);
        self.code.test(Byte, RAX);
        self.code.jump_if(Condition::Zero, self.stopped);
    }
}
