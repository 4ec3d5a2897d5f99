//! What a straight run of instructions costs, and why.

use std::collections::{BTreeMap, HashMap};
use std::iter;

use wavetank_isa::{Class, Instruction, Isa, Op, Resource, Schedule};

use crate::{Cause, Issue, Pipeline};

/// A loop that has not begun to repeat itself after so many instructions gets the mean of its later iterations.
const MAX_RUNS: usize = 1 << 16;
/// A resource that is this busy is the bound, since nothing else could gain more than the rest.
const SATURATED: f64 = 0.9;

/// What keeps an instruction from issuing sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// A wave issues one micro-op a slot.
    Issue,
    Dependency,
    Waitcnt,
    WriteOrder,
    Resource(Resource),
}

/// A stretch of the critical chain: `count` instructions from `first`, of which each holds up the next in one way.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub first: usize,
    pub count: usize,
    pub slots: u64,
    pub limit: Limit,
}

/// Figures are for one iteration, in slots.
pub struct Cost {
    pub slots: f64,
    pub bound: Limit,
    /// The chain's slots by limit, the most first.
    pub limits: Vec<(Limit, f64)>,
    pub chain: Vec<Link>,
    /// How many iterations the chain takes to come round.
    pub chain_iterations: usize,
    /// How long each of [`Resource::ALL`] is held.
    pub busy: [u64; Resource::ALL.len()],
    pub matrix_instructions: usize,
    pub matrix_busy: u64,
    pub barriers: usize,
    /// LLVM charges one slot for each.
    pub nops: usize,
    /// The slots that they really take.
    pub nop_slots: u64,
    /// What `slots` would be if they were charged so.
    pub slots_with_full_nops: f64,
    /// How much less than that it would be without them. The rest of their slots would be idle anyway.
    pub slots_lost_to_nops: f64,
}

struct Timing {
    slots: f64,
    /// A link for each instruction.
    chain: Vec<Link>,
    chain_iterations: usize,
}

impl Cost {
    /// Of an iteration in the steady state. `block` must not be empty.
    pub(super) fn repeated(isa: Isa, block: &[&Instruction]) -> Self {
        Self::new(isa, block, time_repeated)
    }

    /// Until the last instruction has issued. `block` must not be empty.
    pub(super) fn once(isa: Isa, block: &[&Instruction]) -> Self {
        Self::new(isa, block, time_once)
    }

    fn new(isa: Isa, block: &[&Instruction], time: fn(Isa, &[&Instruction]) -> Timing) -> Self {
        let Timing { slots, chain, chain_iterations } = time(isa, block);
        let mut totals = BTreeMap::<_, u64>::new();
        chain.iter().for_each(|link| *totals.entry(link.limit).or_default() += link.slots);
        let mut limits = Vec::from_iter(totals.into_iter().map(|(it, sum)| (it, sum as f64 / chain_iterations as f64)));
        limits.sort_by(|a, b| b.1.total_cmp(&a.1));

        let held = |it: &Instruction, resource: Resource| u64::from(it.schedule(isa).cycles[resource as usize]);
        let busy = Resource::ALL.map(|resource| block.iter().map(|it| held(it, resource)).sum::<u64>());
        let busiest = Resource::ALL.into_iter().max_by_key(|&resource| busy[resource as usize]);
        let saturated = busiest.filter(|&resource| busy[resource as usize] as f64 >= SATURATED * slots);

        let of_class = |class| block.iter().filter(move |it| it.op.class() == class);
        let nops = Vec::from_iter(block.iter().filter(|it| it.op == Op::S_NOP).map(|it| u64::from(it.wait_states())));
        let in_full = Vec::from_iter(block.iter().flat_map(|&it| iter::repeat_n(it, it.wait_states() as usize)));
        let slots_with_full_nops = if in_full.len() == block.len() { slots } else { time(isa, &in_full).slots };
        let others = Vec::from_iter(block.iter().copied().filter(|it| it.op != Op::S_NOP));
        let without_nops = match others.len() {
            0 => 0.0,
            _ if nops.is_empty() => slots,
            _ => time(isa, &others).slots,
        };
        Self {
            slots,
            bound: saturated.map_or(limits[0].0, Limit::Resource),
            limits,
            chain: joined(&chain),
            chain_iterations,
            busy,
            matrix_instructions: of_class(Class::Matrix).count(),
            // LLVM books the f64 ones on the vector unit.
            matrix_busy: of_class(Class::Matrix).map(|it| held(it, Resource::Xdl).max(held(it, Resource::Valu))).sum(),
            barriers: of_class(Class::Barrier).count(),
            nops: nops.len(),
            nop_slots: nops.iter().sum(),
            slots_with_full_nops,
            slots_lost_to_nops: (slots_with_full_nops - without_nops).max(0.0),
        }
    }
}

/// From the run that `issue` waited for, to `issue`.
fn link_to(issue: &Issue, issues: &[Issue], length: usize) -> Link {
    let awaited = issue.awaited as usize;
    let limit = match issue.cause {
        Cause::Order => Limit::Issue,
        Cause::Register => Limit::Dependency,
        Cause::Resource(resource) => Limit::Resource(resource),
        Cause::Counter => Limit::Waitcnt,
        Cause::WriteOrder => Limit::WriteOrder,
    };
    Link { first: awaited % length, count: 1, slots: issue.cycle - issues[awaited].cycle, limit }
}

/// Joins neighbours that only queue, for their turn or for one resource.
fn joined(chain: &[Link]) -> Vec<Link> {
    let queues = chain.chunk_by(|a, b| a.limit == b.limit && matches!(a.limit, Limit::Issue | Limit::Resource(_)));
    queues.map(|run| Link { count: run.len(), slots: run.iter().map(|link| link.slots).sum(), ..run[0] }).collect()
}

fn time_once(isa: Isa, block: &[&Instruction]) -> Timing {
    let issues = Vec::from_iter(Pipeline::new(isa, block.iter().copied()).take(block.len()));
    let last = &issues[block.len() - 1];
    let end = last.last_cycle + 1;
    let mut chain = vec![Link { first: block.len() - 1, count: 1, slots: end - last.cycle, limit: Limit::Issue }];
    let waiters = iter::successors(Some(last), |issue| issues.get(issue.awaited as usize));
    chain.extend(waiters.take_while(|issue| issue.number > 0).map(|issue| link_to(issue, &issues, block.len())));
    chain.reverse();
    Timing { slots: end as f64, chain, chain_iterations: 1 }
}

fn time_repeated(isa: Isa, block: &[&Instruction]) -> Timing {
    let (issues, period) = settle(isa, block);
    let (length, last) = (block.len(), issues.len() - 1);
    let runs = period * length;
    let slots = (issues[last].cycle - issues[last - runs].cycle) as f64 / period as f64;

    // Each run stands for all those a whole period away, so following what each awaited must come round.
    let last_period = &issues[issues.len() - runs..];
    let (mut waiters, mut seen, mut at) = (Vec::new(), HashMap::new(), runs - 1);
    while !seen.contains_key(&at) {
        seen.insert(at, waiters.len());
        let issue = &last_period[at];
        waiters.push(issue);
        at = (at + runs - (issue.number - issue.awaited) as usize % runs) % runs;
    }
    let round = &waiters[seen[&at]..];
    let mut chain = Vec::from_iter(round.iter().rev().map(|issue| link_to(issue, &issues, length)));
    let earliest = (0..chain.len()).min_by_key(|&index| chain[index].first).unwrap_or(0);
    chain.rotate_left(earliest);
    let spanned: u64 = round.iter().map(|issue| issue.number - issue.awaited).sum();
    Timing { slots, chain, chain_iterations: spanned as usize / length }
}

/// Runs the loop until it repeats itself, and says after how many iterations it does.
fn settle(isa: Isa, block: &[&Instruction]) -> (Vec<Issue>, usize) {
    // The pipeline remembers nothing for longer, so a pattern that has lasted so long lasts for ever.
    let lasting = |it: Schedule| it.cycles.into_iter().map(u16::from).fold(it.latency, u16::max) + Schedule::EARLY;
    let memory = block.iter().map(|it| u64::from(lasting(it.schedule(isa)))).max().unwrap_or(0);
    let (mut pipeline, mut issues) = (Pipeline::new(isa, block.iter().copied()), Vec::new());
    let mut iterations = 4;
    loop {
        issues.extend(pipeline.by_ref().take(iterations * block.len() - issues.len()));
        let later = &issues[issues.len() / 2..];
        let repeats = |period: &usize| {
            let shifted = &later[period * block.len()..];
            let shift = shifted[0].cycle - later[0].cycle;
            shifted[shifted.len() - 1].cycle - shifted[0].cycle > memory
                && iter::zip(later, shifted).all(|(a, b)| a.cycle + shift == b.cycle)
        };
        match (1..=iterations / 4).find(repeats) {
            Some(period) => return (issues, period),
            None if issues.len() >= MAX_RUNS => return (issues, iterations / 2),
            None => iterations *= 2,
        }
    }
}
