//! A segment's code: its guards, a loop over groups of lanes, and then its stores. There is one version for whole waves
//! and one for the rest, which skips empty groups and keeps the lanes that are switched off.

mod accesses;
mod affine;
mod allocate;
mod body;
mod guard;
mod schedule;
mod stores;

use self::allocate::Surroundings;
use self::body::Body;
use self::schedule::Schedule;
use crate::frame::{GROUP, LANE, REMAINING, WARY_SEGMENTS, field, kept, kept_leader, slot};
use crate::graph::{Graph, Node, Value};
use crate::layout::EXEC;
use crate::plan::Guard;
use crate::profile::Pattern;
use crate::x86::Size::{Byte, Dword, Qword};
use crate::x86::{Alu, Assembler, Condition, Gpr, Label, Mem, RAX, RDI, RDX, RSI, Rm, Shift};
use crate::{Plan, Profile, Task};

/// For pointers, and then for masks.
const SPARE: [Gpr; 6] = [RSI, RDI, Gpr(8), Gpr(9), Gpr(10), Gpr(11)];

/// The waves that run next most likely go on from here, and too much lies between for the host to foresee it.
const LOOK_AHEAD: i32 = 512;

/// After unusual operands, a segment expects more of them for so many runs.
const WARINESS: u8 = 15;

pub(crate) fn emit(code: &mut Assembler, plan: &Plan, number: usize, profile: &Profile, fallback: Label, done: Label) {
    let (task, (has_whole, has_partial)) = (&plan.tasks[number], profile.masks(number));
    let version = |is_whole: bool| {
        let patterns = task.guards.iter().map(|guard| profile.pattern(number, guard, is_whole)).collect();
        let strides = profile.strides(number, task).filter(|_| is_whole);
        let wariness =
            (field!(wariness).plus(number % WARY_SEGMENTS), if profile.expects_anything { 0 } else { WARINESS });
        Version { plan, task, patterns, strides, is_whole, wariness }
    };
    let partial = if has_partial { code.label() } else { fallback };
    code.alu_constant(Alu::Cmp, Qword, slot(EXEC), -1);
    if has_whole {
        code.jump_if(Condition::NotZero, partial);
        version(true).emit(code, fallback);
    } else {
        code.jump_if(Condition::Zero, fallback);
    }
    if has_partial {
        if has_whole {
            code.jump(done);
        }
        code.bind(partial);
        version(false).emit(code, fallback);
    }
}

struct Version<'a> {
    plan: &'a Plan,
    task: &'a Task,
    /// One for each guard.
    patterns: Vec<Pattern>,
    /// One for each root, if they have all been affine.
    strides: Option<Vec<u32>>,
    is_whole: bool,
    /// Where it is counted, and from what number.
    wariness: (Mem, u8),
}

impl Version<'_> {
    fn active<'g>(&self, graph: &'g Graph) -> Value<'g> {
        if self.is_whole { graph.splat(u32::MAX) } else { graph.add(Node::MaskByte(EXEC)).expand() }
    }

    fn emit(&self, code: &mut Assembler, fallback: Label) {
        let graph = Graph::default();
        let Body { effects, masks: mask_slots, addresses, stores, touched, has_shortcuts } =
            Body::new(&graph, self, false);
        let usual_effects = has_shortcuts.then(|| Body::new(&graph, self, true).effects);
        let (by_lanes, by_leaders) = (guard::checks(&graph, self, &addresses), affine::checks(&graph, self));
        let nodes = graph.into_nodes();
        let (by_lanes, by_leaders) =
            (Schedule::new(&nodes, &by_lanes), by_leaders.map(|it| Schedule::new(&nodes, &it)));
        let by_leaders = by_leaders.filter(|it| it.cost(1) < by_lanes.cost(8));
        let (has_leaders, checks) = (by_leaders.is_some(), by_leaders.unwrap_or(by_lanes));

        let exact = Schedule::new(&nodes, &effects);
        let usual = usual_effects.map(|effects| Schedule::new(&nodes, &effects));
        // A second loop must save an eighth, beyond what choosing between the two costs.
        let usual = usual.filter(|usual| usual.cost(8) + 16 < exact.cost(8) * 7 / 8);
        let is_regular = |guard: usize| self.patterns[guard] != Pattern::Scattered;
        let regular = touched.iter().filter(|&&guard| is_regular(guard)).count();
        let room = (SPARE.len() + regular - touched.len()).checked_div(regular).unwrap_or(usize::MAX);
        // An empty group has no pattern, so it must not be taken along with its neighbour.
        let room = if self.is_whole || !(0..self.patterns.len()).any(is_regular) { room } else { 1 };
        let groups = usual.as_ref().unwrap_or(&exact).interleaving(self.is_whole).min(1 << room.ilog2().min(8));

        let (mut spare, mut guests) = (SPARE.into_iter(), vec![Vec::new(); self.patterns.len()]);
        touched.iter().for_each(|&it| guests[it].extend(spare.by_ref().take(if is_regular(it) { groups } else { 1 })));
        let in_frame = |number: usize| Rm::from(field!(masks).plus(8 * number));
        let masks = Vec::from_iter((0..mask_slots.len()).map(|it| spare.next().map_or(in_frame(it), Rm::from)));
        let (finished, misshapen) = (code.label(), code.label());
        let around = Surroundings { guards: &self.task.guards, guests: &guests, masks: &masks, fallback, misshapen };

        masks.iter().for_each(|&mask| code.plain(Qword, &[0xc7], 0, mask, &[0; 4]));
        if !self.is_whole {
            let (empty, slots) = (code.label(), mask_slots.clone());
            code.alu_constant(Alu::Cmp, Qword, slot(EXEC), 0);
            code.jump_if(Condition::Zero, empty);
            code.out_of_line(move |code| {
                code.bind(empty);
                slots.into_iter().for_each(|dst| code.plain(Qword, &[0xc7], 0, slot(dst), &[0; 4]));
                code.jump(finished);
            });
        }
        self.check(code, (&nodes, &checks), has_leaders, groups, around);
        for &guard in touched.iter().filter(|&&guard| !is_regular(guard)) {
            code.load(Qword, guests[guard][0], self.task.guards[guard].window()[0]);
        }
        let point = |code: &mut Assembler, pointer: Gpr, guard: usize, ahead: usize| {
            code.load(Dword, pointer, if has_leaders { kept_leader(guard, ahead) } else { kept(guard, ahead) });
            code.alu(Alu::Add, Qword, pointer, self.task.guards[guard].window()[0]);
            let Guard { address, bytes, .. } = self.task.guards[guard];
            let starts_line = (8 * usize::from(bytes) * ahead).is_multiple_of(64);
            if starts_line && !address.is_in_lds() && self.patterns[guard] == Pattern::Consecutive {
                code.prefetch(Mem::at(pointer, LOOK_AHEAD));
            }
        };
        let run = |code: &mut Assembler, schedule: &Schedule, groups: usize, fallback: Label| {
            for_remaining_groups(code, self.is_whole, groups, |code| {
                for &guard in touched.iter().filter(|&&guard| is_regular(guard)) {
                    (0..groups).for_each(|ahead| point(code, guests[guard][ahead], guard, ahead));
                }
                allocate::emit(code, &nodes, schedule, groups, Surroundings { fallback, ..around });
            });
        };
        let done = code.label();
        start_groups(code, self.is_whole);
        if let Some(usual) = &usual {
            self.attempt(code, done, |code, failed| run(code, usual, groups, failed));
        }
        run(code, &exact, exact.interleaving(self.is_whole).min(groups), fallback);
        code.bind(done);
        self.deliver(code, &masks, &mask_slots);
        stores.iter().for_each(|store| stores::emit(code, self, store, point));
        code.bind(finished);
    }

    /// Runs the loop that assumes usual operands, unless it has failed of late. What follows does the groups that it leaves.
    fn attempt(&self, code: &mut Assembler, done: Label, run: impl FnOnce(&mut Assembler, Label)) {
        let ((count, runs), failed, wary) = (self.wariness, code.label(), code.label());
        code.alu_constant(Alu::Cmp, Byte, count, 0);
        code.jump_if(Condition::NotZero, wary);
        run(code, failed);
        code.jump(done);
        code.bind(failed);
        code.plain(Byte, &[0xc7], 0, count, &[runs + 1]);
        code.bind(wary);
        code.alu_constant(Alu::Sub, Byte, count, 1);
    }

    /// The loop takes so many `groups` at once, even if only one of them has lanes, and each needs its offsets.
    fn check(
        &self,
        code: &mut Assembler,
        (nodes, schedule): (&[Node], &Schedule),
        has_leaders: bool,
        groups: usize,
        around: Surroundings,
    ) {
        if schedule.works.is_empty() {
            return;
        }
        if has_leaders {
            code.alu(Alu::Xor, Dword, LANE, LANE);
            allocate::emit(code, nodes, schedule, 1, around);
        } else {
            let groups = if self.is_whole { schedule.interleaving(true).max(2) } else { groups };
            for_groups(code, self.is_whole, groups, |code| allocate::emit(code, nodes, schedule, groups, around));
        }
        let Surroundings { misshapen, fallback, .. } = around;
        code.out_of_line(move |code| {
            code.bind(misshapen);
            code.plain(Byte, &[0xc7], 0, field!(was_misshapen), &[1]);
            code.jump(fallback);
        });
    }

    fn deliver(&self, code: &mut Assembler, masks: &[Rm], slots: &[u8]) {
        for (&mask, &dst) in masks.iter().zip(slots) {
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
    start_groups(code, is_whole);
    for_remaining_groups(code, is_whole, groups, body);
}

fn start_groups(code: &mut Assembler, is_whole: bool) {
    match is_whole {
        true => [LANE, GROUP].into_iter().for_each(|counter| code.alu(Alu::Xor, Dword, counter, counter)),
        false => code.load(Qword, REMAINING, slot(EXEC)),
    }
}

fn for_remaining_groups(code: &mut Assembler, is_whole: bool, groups: usize, body: impl FnOnce(&mut Assembler)) {
    let (lanes, top) = (8 * groups as i32, code.here());
    if is_whole {
        body(code);
        if lanes < 64 {
            code.alu_constant(Alu::Add, Dword, GROUP, groups as i32);
            code.alu_constant(Alu::Add, Dword, LANE, lanes);
            code.alu_constant(Alu::Cmp, Dword, LANE, 64);
            code.jump_if(Condition::Below, top);
        }
        return;
    }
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
