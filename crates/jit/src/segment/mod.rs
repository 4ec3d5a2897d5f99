//! A segment's code: its guards, and then a loop over groups of lanes. There is one version for whole waves and one
//! for the rest, which skips empty groups and keeps the lanes that are switched off.

mod accesses;
mod allocate;
mod body;
mod guard;
mod schedule;

use self::allocate::Pointers;
use self::body::Body;
use self::schedule::Schedule;
use crate::frame::{GROUP, LANE, REMAINING, field, offsets, slot};
use crate::layout::EXEC;
use crate::profile::Pattern;
use crate::x86::Size::{Dword, Qword};
use crate::x86::{Alu, Assembler, Condition, Gpr, Label, RAX, RDI, RDX, RSI, Rm, Shift};
use crate::{Plan, Profile, Task};

/// For pointers, and then for masks.
const SPARE: [Gpr; 6] = [RSI, RDI, Gpr(8), Gpr(9), Gpr(10), Gpr(11)];

pub(crate) fn emit(code: &mut Assembler, plan: &Plan, number: usize, profile: &Profile, fallback: Label, done: Label) {
    let (task, (has_whole, has_partial)) = (&plan.tasks[number], profile.masks(number));
    let partial = if has_partial { code.label() } else { fallback };
    code.alu_constant(Alu::Cmp, Qword, slot(EXEC), -1);
    if has_whole {
        code.jump_if(Condition::NotZero, partial);
        let patterns = Vec::from_iter(task.guards.iter().map(|guard| profile.pattern(guard)));
        Version { plan, task, patterns, is_whole: true }.emit(code, fallback);
    } else {
        code.jump_if(Condition::Zero, fallback);
    }
    if has_partial {
        if has_whole {
            code.jump(done);
        }
        code.bind(partial);
        Version { plan, task, patterns: vec![Pattern::Scattered; task.guards.len()], is_whole: false }.emit(code, fallback);
    }
}

struct Version<'a> {
    plan: &'a Plan,
    task: &'a Task,
    /// One for each guard.
    patterns: Vec<Pattern>,
    is_whole: bool,
}

impl Version<'_> {
    fn emit(&self, code: &mut Assembler, fallback: Label) {
        let body = Body::new(self);
        let schedule = Schedule::new(&body);
        let regular = self.patterns.iter().filter(|pattern| **pattern != Pattern::Scattered).count();
        let room = (SPARE.len() + regular - self.patterns.len()).checked_div(regular).unwrap_or(usize::MAX);
        let groups = schedule.interleaving(self.is_whole).min(1 << room.ilog2().min(8));

        let mut spare = SPARE.into_iter();
        let count = |pattern: &Pattern| if *pattern == Pattern::Scattered { 1 } else { groups };
        let guests = Vec::from_iter(self.patterns.iter().map(|it| Vec::from_iter(spare.by_ref().take(count(it)))));
        let in_frame = |number: usize| Rm::from(field!(masks).plus(8 * number));
        let masks = Vec::from_iter((0..body.masks.len()).map(|it| spare.next().map_or(in_frame(it), Rm::from)));

        masks.iter().for_each(|&mask| code.plain(Qword, &[0xc7], 0, mask, &[0; 4]));
        let finished = code.label();
        if !self.is_whole {
            code.alu_constant(Alu::Cmp, Qword, slot(EXEC), 0);
            code.jump_if(Condition::Zero, finished);
        }
        for (number, (guard, &pattern)) in self.task.guards.iter().zip(&self.patterns).enumerate() {
            guard::emit(code, number, guard, pattern, self.is_whole, groups, fallback);
            if pattern == Pattern::Scattered {
                code.load(Qword, guests[number][0], field!(bases).plus(8 * number));
            }
        }
        for_groups(code, self.is_whole, groups, |code| {
            for (number, pointers) in guests.iter().enumerate().filter(|it| self.patterns[it.0] != Pattern::Scattered) {
                for (ahead, &pointer) in pointers.iter().enumerate() {
                    code.load(Dword, pointer, offsets(number, ahead));
                    code.alu(Alu::Add, Qword, pointer, field!(bases).plus(8 * number));
                }
            }
            allocate::emit(code, self, &body, &schedule, groups, Pointers { guests: &guests, masks: &masks });
        });
        code.bind(finished);
        for (&mask, &dst) in masks.iter().zip(&body.masks) {
            code.load(Qword, RAX, mask);
            if !self.is_whole {
                code.alu(Alu::And, Qword, RAX, slot(EXEC));
            }
            code.store(Qword, slot(dst), RAX);
        }
    }
}

/// Runs `body` for so many groups at a time. If the wave is not whole, it must have some lane.
fn for_groups(code: &mut Assembler, is_whole: bool, groups: usize, body: impl FnOnce(&mut Assembler)) {
    let lanes = 8 * groups as i32;
    if is_whole {
        [LANE, GROUP].into_iter().for_each(|counter| code.alu(Alu::Xor, Dword, counter, counter));
        let top = code.here();
        body(code);
        if lanes < 64 {
            code.alu_constant(Alu::Add, Dword, GROUP, groups as i32);
            code.alu_constant(Alu::Add, Dword, LANE, lanes);
            code.alu_constant(Alu::Cmp, Dword, LANE, 64);
            code.jump_if(Condition::Below, top);
        }
        return;
    }
    code.load(Qword, REMAINING, slot(EXEC));
    let top = code.here();
    code.lowest_bit(Qword, LANE, REMAINING);
    code.alu_constant(Alu::And, Dword, LANE, -lanes);
    code.load(Dword, GROUP, LANE);
    code.shift(Shift::Right, Dword, GROUP, 3);
    body(code);
    code.load_constant(RDX, u64::MAX.unbounded_shl(lanes as u32));
    code.shift_by(Shift::Left, Qword, RDX, LANE);
    code.alu(Alu::And, Qword, REMAINING, RDX);
    code.jump_if(Condition::NotZero, top);
}
