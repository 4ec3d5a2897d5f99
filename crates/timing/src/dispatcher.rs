//! A die's command processor and workgroup managers: they place workgroups on CUs as room frees up.
//!
//! Workgroups are dealt to the dies in turn. Within a die each goes to the next CU with room, and that order
//! alternates between the shader engines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use wavetank_exec::Workgroup;

use crate::cost::TURN;
use crate::counters::Counter::{self, *};
use crate::counters::Counts;
use crate::cu::{Context, Cu, Exit, Shortage};
use crate::hardware::Hardware;
use crate::job::Jobs;
use crate::pipe::{Pipe, Span};

/// In the order of a [`Shortage`].
const SHORTAGE_COUNTERS: [Counter; 5] = [
    SPI_RA_WAVE_SIMD_FULL_CSN,
    SPI_RA_VGPR_SIMD_FULL_CSN,
    SPI_RA_SGPR_SIMD_FULL_CSN,
    SPI_RA_LDS_CU_FULL_CSN,
    SPI_RA_BAR_CU_FULL_CSN,
];

/// One die's part of a job: the workgroups `first`, `first + stride`, and so on.
pub struct Share {
    pub die: usize,
    first: u64,
    stride: u64,
    pub count: u64,
    /// Fewer than `count` if the rest are left out of a sample.
    pub wanted: u64,
    pub placed: u64,
    /// For each CU of the die, why it was last found full, unless a wave has left it since.
    full: Vec<Option<Shortage>>,
    full_count: usize,
    /// The sum of `full`.
    shortage: Shortage,
    /// When every CU was found full.
    blocked_since: u64,
    /// For each engine, from its first workgroup's placing until its last wave's end.
    pub busy: Vec<Option<Range<u64>>>,
}

impl Share {
    pub fn new(hardware: &Hardware, die: usize, first: u64, stride: u64, workgroups: u64) -> Share {
        let (plan, count) = (&hardware.dies[die], workgroups.saturating_sub(first).div_ceil(stride));
        let (full, shortage, busy) = (vec![None; plan.cus.len()], Shortage::default(), vec![None; plan.engines]);
        Share {
            die,
            first,
            stride,
            count,
            wanted: count,
            placed: 0,
            full,
            full_count: 0,
            shortage,
            blocked_since: 0,
            busy,
        }
    }

    pub fn is_handed_out(&self) -> bool {
        self.placed >= self.wanted
    }

    fn is_blocked(&self) -> bool {
        self.full_count == self.full.len()
    }

    fn mark_full(&mut self, cu: usize, shortage: Shortage) {
        self.shortage.0.iter_mut().zip(shortage.0).for_each(|(sum, part)| *sum += part);
        self.full[cu] = Some(shortage);
        self.full_count += 1;
    }

    /// A wave has left a CU. The workgroup managers try to place a workgroup once in four cycles.
    fn reconsider(&mut self, cu: usize, now: u64, counts: &mut Counts) {
        if self.is_blocked() && !self.is_handed_out() {
            let attempts = (now / TURN).saturating_sub(self.blocked_since / TURN);
            SHORTAGE_COUNTERS.into_iter().zip(self.shortage.0).for_each(|(it, sum)| counts[it] += attempts * sum);
            counts[SPI_RA_REQ_NO_ALLOC] += attempts * self.busy.len() as u64;
            counts[SPI_RA_RES_STALL_CSN] += attempts * self.busy.len() as u64;
        }
        if let Some(shortage) = self.full[cu].take() {
            self.shortage.0.iter_mut().zip(shortage.0).for_each(|(sum, part)| *sum -= part);
            self.full_count -= 1;
        }
    }
}

pub struct Dispatcher {
    die: usize,
    cus: Range<usize>,
    processor: Pipe,
    engines: Vec<Pipe>,
    workgroup: Span,
    wave: Span,
    /// The CU to try first, counted within the die.
    cursor: usize,
    pub exits: BinaryHeap<Reverse<Exit>>,
    now: u64,
}

impl Dispatcher {
    pub fn new(hardware: &Hardware, die: usize) -> Dispatcher {
        Dispatcher {
            die,
            cus: hardware.dies[die].cus.clone(),
            processor: Pipe::default(),
            engines: vec![Pipe::default(); hardware.dies[die].engines],
            workgroup: Span::of(hardware.timing.workgroup_cycles),
            wave: Span::of(hardware.timing.wave_launch_cycles),
            cursor: 0,
            exits: BinaryHeap::new(),
            now: 0,
        }
    }

    /// On an idle GPU, so that a dispatch is placed in the same way whatever ran before it.
    pub fn rewind(&mut self) {
        self.cursor = 0;
    }

    /// The earliest attempt to place a workgroup: its time, job and share. The oldest job wins a tie.
    fn next_attempt(&self, jobs: &Jobs) -> Option<(u64, usize, usize)> {
        let attempts = jobs.iter().filter_map(|(place, job)| {
            let share =
                job.shares.iter().position(|it| it.die == self.die && !it.is_handed_out() && !it.is_blocked())?;
            Some((job.begin.max(self.now).max(self.processor.free()), job.id, place, share))
        });
        attempts.min().map(|(time, _, job, share)| (time, job, share))
    }

    /// Does what happens before `end`, and returns the time of what comes next. `woken` hears of each CU that gets work.
    pub fn run(
        &mut self,
        end: u64,
        cus: &mut [Cu],
        spare: &mut Vec<Workgroup>,
        cx: &mut Context,
        mut woken: impl FnMut(usize),
    ) -> u64 {
        loop {
            let exit = self.exits.peek().map_or(u64::MAX, |exit| exit.0.time);
            match self.next_attempt(cx.jobs).filter(|&(time, ..)| time < exit) {
                Some((time, ..)) if time >= end => return time,
                Some((time, job, share)) => {
                    self.now = time;
                    self.place(job, share, cus, spare, cx).into_iter().for_each(&mut woken);
                }
                None if exit >= end => return exit,
                None => self.exits.pop().into_iter().for_each(|exit| self.leave(exit.0, cus, spare, cx)),
            }
        }
    }

    /// Returns the CU that took the share's next workgroup, if one had room.
    fn place(
        &mut self,
        place: usize,
        share: usize,
        cus: &mut [Cu],
        spare: &mut Vec<Workgroup>,
        cx: &mut Context,
    ) -> Option<usize> {
        let job = &mut cx.jobs[place];
        let share = &mut job.shares[share];
        let chosen = (self.cursor..self.cus.len()).chain(0..self.cursor).find(|&cu| {
            if share.full[cu].is_some() {
                return false;
            }
            cus[self.cus.start + cu].room.shortage(&job.demand).map(|shortage| share.mark_full(cu, shortage)).is_none()
        });
        let Some(chosen) = chosen else {
            share.blocked_since = self.now;
            return None;
        };
        self.cursor = chosen + 1;

        let reused = std::iter::from_fn(|| spare.pop()).find(|workgroup| job.grid.can_use(workgroup));
        let mut workgroup = reused.unwrap_or_else(|| job.grid.allocate());
        job.grid.start(&mut workgroup, share.first + share.placed * share.stride);
        share.placed += 1;
        job.resident += 1;
        job.counts[SPI_CSN_NUM_THREADGROUPS] += 1;
        job.counts[SQ_WAVES] += workgroup.waves().len() as u64;
        job.counts[SQ_ITEMS] += workgroup.waves().iter().map(|wave| u64::from(wave.exec().count_ones())).sum::<u64>();
        job.sampler.iter_mut().for_each(|sampler| sampler.note_placing(share, self.now, job.instructions));

        let (cu, hardware) = (self.cus.start + chosen, &cx.uncore.hardware);
        let plan = &hardware.cus[cu];
        share.busy[plan.engine].get_or_insert(self.now..self.now);
        cus[cu].busy_since.get_or_insert(self.now);
        // The workgroup has room, but its engine is still launching those before it.
        let launching = self.wave.times(job.demand.waves).cycles();
        job.counts[SPI_RA_REQ_NO_ALLOC_CSN] +=
            self.engines[plan.engine].free().saturating_sub(self.now).min(launching) / TURN;
        self.processor.book(self.now, self.workgroup);
        let (engine, latency) =
            (&mut self.engines[plan.engine], u64::from(hardware.timing.wave_start_cycles) + plan.launch_latency);
        cus[cu].admit(place, workgroup, cx, || engine.book(self.now, self.wave) + latency);
        Some(cu)
    }

    fn leave(&mut self, exit: Exit, cus: &mut [Cu], spare: &mut Vec<Workgroup>, cx: &mut Context) {
        self.now = self.now.max(exit.time);
        for (_, job) in cx.jobs.iter_mut() {
            let shares = job.shares.iter_mut().filter(|share| share.die == self.die);
            shares.for_each(|share| share.reconsider(exit.cu - self.cus.start, self.now, &mut job.counts));
        }
        let cu = &mut cus[exit.cu];
        let group = cu.groups[exit.group].as_mut().expect("a workgroup outlives its waves");
        let job = &mut cx.jobs[group.job];
        cu.room.free_wave(exit.simd, exit.slot, &job.demand);
        group.waves -= 1;
        let Some(group) = cu.groups[exit.group].take_if(|group| group.waves == 0) else { return };
        cu.room.free_group(&job.demand);
        spare.push(group.workgroup);
        (job.resident, job.finished, job.last_exit) = (job.resident - 1, job.finished + 1, job.last_exit.max(self.now));
        let engine = cx.uncore.hardware.cus[exit.cu].engine;
        let shares = job.shares.iter_mut().filter(|share| share.die == self.die);
        shares.flat_map(|share| &mut share.busy[engine]).for_each(|busy| busy.end = self.now);
        if let Some(since) = cu.busy_since.take_if(|_| cu.groups.iter().all(Option::is_none)) {
            job.counts[SQ_BUSY_CU_CYCLES] += self.now - since;
        }
    }
}
