//! Gives values registers as it emits them. When none is free, the value that is wanted last gives way.

use foldhash::HashMap;

use super::body::Effect;
use super::schedule::{Schedule, Work};
use super::stores::store_halves;
use crate::frame::{LANE, SPILL_SLOTS, field, kept, mask_byte, row, slot};
use crate::graph::{Form, Id, Load, Node, Operation, Place};
use crate::plan::Guard;
use crate::x86::Size::{Dword, Qword};
use crate::x86::{Alu, Assembler, Condition, Gpr, Label, Mem, RAX, Rm, Shift, Vex, Ymm, avx};

const REGISTERS: usize = 15;
const SCRATCH: Ymm = Ymm(15);

#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub guards: &'a [Guard],
    /// For each guard, its base, or else where each group's first lane is.
    pub guests: &'a [Vec<Gpr>],
    pub masks: &'a [Rm],
    pub fallback: Label,
    pub misshapen: Label,
}

/// One group's value of a node.
#[derive(Clone, Default)]
struct Value {
    register: Option<Ymm>,
    /// The instruction that fetches it.
    home: Option<(Vex, Rm)>,
    /// Other threads may change its home, so it must be read only once.
    is_volatile: bool,
    spill: Option<usize>,
    /// When it is still to be used, the soonest last.
    uses: Vec<usize>,
}

struct Allocator<'a> {
    code: &'a mut Assembler,
    values: Vec<Value>,
    holders: [Option<usize>; REGISTERS],
    /// The registers that the present instruction needs.
    pinned: u16,
    free_spills: Vec<usize>,
    spills: usize,
    around: Surroundings<'a>,
}

pub(super) fn emit(code: &mut Assembler, nodes: &[Node], schedule: &Schedule, groups: usize, around: Surroundings) {
    let number = |id: Id, group: usize| id as usize * groups + if schedule.is_uniform[id as usize] { 0 } else { group };
    let turns = Vec::from_iter(
        schedule.works.iter().flat_map(|&work| (0..schedule.copies(work, groups)).map(move |group| (work, group))),
    );

    let mut values = vec![Value::default(); nodes.len() * groups];
    for (time, &(work, group)) in turns.iter().enumerate().rev() {
        for id in work.operands(nodes) {
            let (node, value) = (&nodes[id as usize], &mut values[number(id, group)]);
            value.uses.push(time);
            value.home = home(node, group, around);
            value.is_volatile = matches!(node, Node::Load(place, _) if !around.guards[place.guard].address.is_in_lds());
        }
    }
    let old_rows = HashMap::from_iter((0..).zip(nodes).filter_map(|(id, node)| match *node {
        Node::Row(row) => Some((row, id)),
        _ => None,
    }));

    let (holders, free_spills) = ([None; REGISTERS], Vec::new());
    let mut allocator = Allocator { code, values, holders, pinned: 0, free_spills, spills: 0, around };
    for (work, group) in turns {
        allocator.pinned = 0;
        match work {
            Work::Compute(id) => match nodes[id as usize] {
                Node::Operation(it) => {
                    allocator.operate(it, it.operands.map(|it| number(it, group)), number(id, group))
                }
                Node::Load(place, load) => allocator.load(place, load, group, number(id, group)),
                _ => unreachable!("other nodes have homes"),
            },
            Work::Effect(effect) => {
                let operand = number(effect.operand(), group);
                let source = allocator.register(operand);
                if let Effect::Row(row, _) = effect {
                    old_rows.get(&row).into_iter().for_each(|&old| allocator.lose_home(number(old, group)));
                }
                allocator.used(&[operand]);
                allocator.apply(effect, source, group);
            }
        }
    }
}

fn home(node: &Node, group: usize, around: Surroundings) -> Option<(Vex, Rm)> {
    Some(match *node {
        Node::Constant(lanes) => (avx::LOAD, Rm::Constant(lanes)),
        Node::Slot(number) => (avx::broadcast(4), slot(number).into()),
        Node::Field(place) => (avx::broadcast(4), place.into()),
        Node::Leader(number, group) => (avx::broadcast(4), row(number, group).into()),
        Node::Group(number, group) => (avx::LOAD, row(number, group).into()),
        Node::Row(number) => (avx::LOAD, row(number, group).into()),
        Node::MaskByte(number) => (avx::broadcast(1), mask_byte(number, group).into()),
        Node::Load(place, Load::Regular(vex)) => (vex, around.first_lane(place, group).into()),
        Node::Load(..) | Node::Operation(_) => return None,
    })
}

impl Surroundings<'_> {
    fn first_lane(self, place: Place, group: usize) -> Mem {
        Mem::at(self.guests[place.guard][group], 0).plus(place.offset)
    }

    /// It holds until RAX changes.
    fn any_lane(self, code: &mut Assembler, place: Place, group: usize, lane: usize) -> Mem {
        code.load(Dword, RAX, kept(place.guard, group).plus(4 * lane));
        self.first_lane(place, 0).indexed(RAX, 1)
    }
}

impl Allocator<'_> {
    fn next_use(&self, value: usize) -> usize {
        self.values[value].uses.last().copied().unwrap_or(usize::MAX)
    }

    fn free_register(&self) -> Option<usize> {
        (0..REGISTERS).find(|&it| self.holders[it].is_none() && self.pinned >> it & 1 == 0)
    }

    /// A register that nothing else needs.
    fn take_register(&mut self) -> Ymm {
        let number = self.free_register().unwrap_or_else(|| {
            let candidates = (0..REGISTERS).filter(|it| self.pinned >> it & 1 == 0);
            let worth =
                |&it: &usize| self.holders[it].map(|value| (self.values[value].home.is_some(), self.next_use(value)));
            candidates.max_by_key(worth).expect("an instruction has few operands")
        });
        self.evict(number);
        self.pinned |= 1 << number;
        Ymm(number as u8)
    }

    fn evict(&mut self, number: usize) {
        let Some(value) = self.holders[number].take().map(|value| &mut self.values[value]) else { return };
        value.register = None;
        if value.home.is_none() {
            let spill = self.free_spills.pop().unwrap_or(self.spills);
            self.spills = self.spills.max(spill + 1);
            self.code.is_spoilt |= spill >= SPILL_SLOTS;
            let place = field!(vectors.spills).plus(32 * spill);
            (value.spill, value.home, value.is_volatile) = (Some(spill), Some((avx::LOAD, place.into())), false);
            self.code.unary(avx::STORE, Ymm(number as u8), place);
        }
    }

    fn hold(&mut self, value: usize, register: Ymm) {
        (self.holders[usize::from(register.0)], self.values[value].register) = (Some(value), Some(register));
    }

    fn register(&mut self, value: usize) -> Ymm {
        if let Some(register) = self.values[value].register {
            self.pinned |= 1 << register.0;
            return register;
        }
        let (register, it) = (self.take_register(), &mut self.values[value]);
        let (fetch, place) = it.home.expect("a value is computed before it is used");
        it.home.take_if(|_| it.is_volatile);
        self.code.unary(fetch, register, place);
        self.hold(value, register);
        register
    }

    fn is_in_memory(&self, value: usize) -> bool {
        self.values[value].register.is_none() && self.values[value].home.is_some_and(|(fetch, _)| fetch == avx::LOAD)
    }

    /// An operand stays in memory, unless it is wanted again and there is room for it.
    fn anywhere(&mut self, value: usize) -> Rm {
        let it = &self.values[value];
        match it.home.filter(|_| self.is_in_memory(value)) {
            Some((_, place)) if it.uses.len() == 1 || !it.is_volatile && self.free_register().is_none() => place,
            _ => self.register(value).into(),
        }
    }

    /// Frees what the present instruction uses for the last time, so that its result can go there.
    fn used(&mut self, operands: &[usize]) {
        for &operand in operands {
            let value = &mut self.values[operand];
            value.uses.pop();
            if value.uses.is_empty() {
                self.free_spills.extend(value.spill.take());
                if let Some(Ymm(register)) = value.register.take() {
                    (self.holders[usize::from(register)], self.pinned) = (None, self.pinned & !(1 << register));
                }
            }
        }
    }

    /// A row is about to be overwritten.
    fn lose_home(&mut self, value: usize) {
        if !self.values[value].uses.is_empty() && self.values[value].spill.is_none() {
            self.register(value);
            self.values[value].home = None;
        }
    }

    /// A register for the result. It is taken while the operands still hold their spill slots.
    fn result(&mut self, operands: &[usize], result: usize) -> Ymm {
        let dies = |&&it: &&usize| self.values[it].uses.len() == operands.iter().filter(|&&other| other == it).count();
        let register = operands
            .iter()
            .filter(dies)
            .find_map(|&it| self.values[it].register)
            .unwrap_or_else(|| self.take_register());
        self.used(operands);
        self.hold(result, register);
        register
    }

    fn operate(&mut self, Operation { vex, form, immediate, .. }: Operation, [a, b, c]: [usize; 3], result: usize) {
        // Those that are in registers must stay there while the others are fetched.
        [a, b, c].iter().filter_map(|&it| self.values[it].register).for_each(|it| self.pinned |= 1 << it.0);
        let immediate = immediate.as_slice();
        match form {
            Form::Unary => {
                let (source, dst) = (self.anywhere(a), self.result(&[a], result));
                self.code.vex(vex, dst.0, 0, source, immediate);
            }
            Form::Shift(extension) => {
                let (source, dst) = (self.register(a), self.result(&[a], result));
                self.code.vex(vex, extension, dst.0, source, immediate);
            }
            Form::Narrowing => {
                let (source, dst) = (self.register(a), self.result(&[a], result));
                self.code.vex(vex, source.0, 0, dst, immediate);
            }
            Form::Binary | Form::Commutative => {
                let (a, b) = if form == Form::Commutative && self.is_in_memory(a) { (b, a) } else { (a, b) };
                let (first, second, dst) = (self.register(a), self.anywhere(b), self.result(&[a, b], result));
                self.code.vex(vex, dst.0, first.0, second, immediate);
            }
            Form::Select => {
                let (clear, signs, set) = (self.register(a), self.register(c), self.anywhere(b));
                let dst = self.result(&[a, b, c], result);
                self.code.vex(vex, dst.0, clear.0, set, &[signs.0 << 4]);
            }
            Form::MultiplyAdd => self.multiply_add(vex, [a, b, c], result),
        }
    }

    /// The host overwrites one operand. Each of its three orders keeps the precedence of NaNs.
    fn multiply_add(&mut self, vex: Vex, [a, b, c]: [usize; 3], result: usize) {
        let dies = |it: usize| self.values[it].uses.len() == 1 && self.values[it].register.is_some();
        let (order, [overwritten, second, third]) = match () {
            _ if dies(c) => (0x20, [c, a, b]),
            _ if dies(a) => (0, [a, c, b]),
            _ if dies(b) => (0x10, [b, a, c]),
            _ => (0x20, [c, a, b]),
        };
        let is_free = dies(overwritten);
        let (second, third) = (self.register(second), self.anywhere(third));
        let dst = match self.values[overwritten] {
            Value { register: Some(register), .. } if is_free => register,
            Value { register: None, is_volatile: true, .. } | Value { register: Some(_), .. } => {
                let (source, dst) = (self.register(overwritten), self.take_register());
                self.code.unary(avx::LOAD, dst, source);
                dst
            }
            Value { home, .. } => {
                let (dst, (fetch, place)) = (self.take_register(), home.expect("it is in no register"));
                self.code.unary(fetch, dst, place);
                dst
            }
        };
        self.used(&[a, b, c]);
        self.hold(result, dst);
        self.code.binary(vex.plus(order), dst, second, third);
    }

    fn load(&mut self, place: Place, load: Load, group: usize, result: usize) {
        let dst = self.result(&[], result);
        let (code, around) = (&mut *self.code, self.around);
        match load {
            Load::Halves(distance) => {
                code.unary(avx::LOAD.narrow(), dst, around.first_lane(place, group));
                code.vex(avx::INSERT_HALF, dst.0, dst.0, around.first_lane(place, group).plus(distance), &[1]);
            }
            // The host's own gather is slower.
            Load::Gather { bytes, lanes } => {
                for (position, &lane) in lanes.iter().enumerate() {
                    let (element, dwords) = (around.any_lane(code, place, group, lane), 8 / lanes.len());
                    match (bytes, position) {
                        (16, 0) => code.unary(avx::LOAD.narrow(), dst, element),
                        (16, _) => code.vex(avx::INSERT_HALF, dst.0, dst.0, element, &[1]),
                        (_, 0) => code.unary(avx::broadcast(bytes), dst, element),
                        _ => {
                            code.unary(avx::broadcast(bytes), SCRATCH, element);
                            code.vex(
                                avx::BLEND_DWORDS,
                                dst.0,
                                dst.0,
                                SCRATCH,
                                &[((1 << dwords) - 1) << (position * dwords)],
                            );
                        }
                    }
                }
            }
            Load::Regular(_) => unreachable!("it has a home"),
        }
    }

    fn apply(&mut self, effect: Effect, source: Ymm, group: usize) {
        let (code, around) = (&mut *self.code, self.around);
        match effect {
            Effect::Row(number, _) => code.unary(avx::STORE, source, row(number, group)),
            Effect::Keep(number, _) => code.unary(avx::STORE, source, kept(number, group)),
            Effect::Store(place, distance, _) => store_halves(code, source, around.first_lane(place, group), distance),
            Effect::Mask(number, _) => {
                code.vex(avx::SIGNS, RAX.0, 0, source, &[]);
                code.shift_by(Shift::Left, Qword, RAX, LANE);
                if group > 0 {
                    code.shift(Shift::Left, Qword, RAX, 8 * group as u8);
                }
                code.alu_into(Alu::Or, Qword, around.masks[number], RAX);
            }
            Effect::Fail { is_misshapen, .. } => {
                code.unary(avx::TEST, source, source);
                code.jump_if(Condition::NotZero, if is_misshapen { around.misshapen } else { around.fallback });
            }
            Effect::Reach(_) => {}
        }
    }
}
