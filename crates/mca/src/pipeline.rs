//! One wave that issues a block of instructions over and over, in order.
//!
//! Nothing that an instruction waits for can come undone, so it issues at the latest of a few times, and no cycle is
//! simulated.

use std::ops::Range;

use wavetank_isa::{Instruction, Isa, Resource, Schedule};

use crate::demands::Demands;

/// What an instruction waited for last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Only its turn.
    Order,
    Register,
    Resource(Resource),
    /// It is an `s_waitcnt`.
    Counter,
    /// It would have finished before an instruction that must finish first.
    WriteOrder,
}

/// One run of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Issue {
    /// Counts all runs of all instructions, from zero.
    pub number: u64,
    pub cycle: u64,
    /// The cycle of its last micro-op.
    pub last_cycle: u64,
    /// When its latency has passed. It retires then, or in `last_cycle` if that is later.
    pub finish: u64,
    pub cause: Cause,
    /// The number of the run that it waited for. The first run waits for itself.
    pub awaited: u64,
}

#[derive(Clone, Copy, Default)]
struct Event {
    cycle: u64,
    number: u64,
}

/// A result that some reader could still have to wait for.
struct Write {
    registers: Range<u16>,
    ready: Event,
    /// Where later writes have covered it. LLVM tracks each tuple of registers, so a read is free of this write only
    /// if a single later one covers all that the two share.
    covered: Vec<Range<u16>>,
}

/// Gives an [`Issue`] for each run, for ever unless the block is empty.
pub struct Pipeline {
    block: Vec<Demands>,
    last: Option<Issue>,
    writes: Vec<Write>,
    /// When each resource is free, and who held it last.
    resources: [Event; Resource::ALL.len()],
    /// For each counter, when its operations finish, in order.
    in_flight: [Vec<Event>; 3],
    last_in_order: Event,
}

fn shared(a: &Range<u16>, b: &Range<u16>) -> Range<u16> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl Pipeline {
    pub fn new<'a>(isa: Isa, block: impl IntoIterator<Item = &'a Instruction>) -> Self {
        Self::of(block.into_iter().map(|instruction| Demands::of(instruction, isa)).collect())
    }

    pub(crate) fn of(block: Vec<Demands>) -> Self {
        Self {
            block,
            last: None,
            writes: Vec::new(),
            resources: Default::default(),
            in_flight: Default::default(),
            last_in_order: Event::default(),
        }
    }

    fn last_obstacle(&self, demands: &Demands, turn: Event) -> (Event, Cause) {
        let mut last = (turn, Cause::Order);
        let mut wait_for = |event: Event, cycle, cause| {
            if cycle > last.0.cycle {
                last = (Event { cycle, ..event }, cause);
            }
        };
        for write in &self.writes {
            for (registers, early) in &demands.reads {
                let both = shared(registers, &write.registers);
                if !both.is_empty() && !write.covered.iter().any(|cover| shared(cover, &both) == both) {
                    wait_for(write.ready, write.ready.cycle + early, Cause::Register);
                }
            }
        }
        for ((resource, free), cycles) in Resource::ALL.into_iter().zip(self.resources).zip(demands.schedule.cycles) {
            wait_for(free, if cycles > 0 { free.cycle } else { 0 }, Cause::Resource(resource));
        }
        for (finishes, allowed) in self.in_flight.iter().zip(demands.waits.iter().flat_map(|waits| waits.0)) {
            finishes.iter().nth_back(allowed.into()).inspect(|it| wait_for(**it, it.cycle, Cause::Counter));
        }
        if demands.schedule.in_order {
            let soonest = demands.writes.iter().map(|(_, latency)| *latency).fold(demands.duration, u64::min);
            wait_for(self.last_in_order, self.last_in_order.cycle.saturating_sub(soonest), Cause::WriteOrder);
        }
        last
    }

    fn book(&mut self, place: usize, Issue { number, cycle, finish, .. }: Issue) {
        let (demands, at) = (&self.block[place], |cycle| Event { cycle, number });
        self.writes.retain(|write| write.ready.cycle + u64::from(Schedule::EARLY) > cycle);
        for (registers, latency) in &demands.writes {
            self.writes.retain_mut(|write| {
                let both = shared(registers, &write.registers);
                if !both.is_empty() && !write.covered.contains(&both) {
                    write.covered.push(both.clone());
                }
                both != write.registers
            });
            self.writes.push(Write { registers: registers.clone(), ready: at(cycle + latency), covered: Vec::new() });
        }
        for (free, cycles) in self.resources.iter_mut().zip(demands.schedule.cycles).filter(|(_, cycles)| *cycles > 0) {
            *free = at(cycle + u64::from(cycles));
        }
        for (finishes, _) in self.in_flight.iter_mut().zip(demands.counters).filter(|(_, counts)| *counts) {
            finishes.drain(..finishes.partition_point(|it| it.cycle <= cycle));
            finishes.insert(finishes.partition_point(|it| it.cycle <= finish), at(finish));
        }
        if demands.schedule.in_order {
            self.last_in_order = at(finish);
        }
    }
}

impl Iterator for Pipeline {
    type Item = Issue;

    fn next(&mut self) -> Option<Issue> {
        let number = self.last.map_or(0, |last| last.number + 1);
        let place = number.checked_rem(self.block.len() as u64)? as usize;
        let demands = &self.block[place];
        let micro_ops = u64::from(demands.schedule.micro_ops);
        let first_slot = self.last.map_or(0, |last| last.last_cycle + 1);
        // An instruction of several micro-ops may start in the cycle of the one before, though its micro-ops follow.
        let turn = Event { cycle: first_slot.saturating_sub((micro_ops > 1).into()), number: number.saturating_sub(1) };
        let (Event { cycle, number: awaited }, cause) = self.last_obstacle(demands, turn);
        let last_cycle = cycle.max(first_slot) + micro_ops - 1;
        let issue = Issue { number, cycle, last_cycle, finish: cycle + demands.duration, cause, awaited };
        self.book(place, issue);
        self.last = Some(issue);
        self.last
    }
}
