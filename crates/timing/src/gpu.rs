//! The whole GPU, moved on a window of time at once.
//!
//! Within a window each CU runs on its own, which keeps its waves in the host's caches. Nothing that one CU does can
//! start a wave on another sooner than that, and windows in which nothing happens are skipped.

use std::cell::Cell;
use std::cmp::Reverse;
use std::sync::Arc;

use wavetank_exec::{AddressMap, Fault, Grid, Runner, WaveSync, Workgroup};
use wavetank_machine::Machine;

use crate::clock::Clock;
use crate::cu::{Context, Cu, ScalarCaches, Uncore, warm};
use crate::dispatcher::Dispatcher;
use crate::hardware::{Hardware, PIECE, Unmodelled};
use crate::job::{Job, Jobs};
use crate::measurement::Measurement;
use crate::memory::Memory;
use crate::sample::Sampler;

/// In cycles: the least `wave_start_cycles` that a machine file may give.
const WINDOW: u64 = 128;

/// Later dispatches have greater ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(u64);

#[derive(Debug)]
pub enum Event {
    Finished(JobId, Box<Measurement>),
    Faulted(JobId, Box<Fault>),
    /// A wave sent this to the host.
    Interrupt(u32),
}

/// The timing model of one GPU. Its caches stay warm from one dispatch to the next.
pub struct Gpu {
    uncore: Uncore,
    dispatchers: Vec<Dispatcher>,
    cus: Vec<Cu>,
    /// The CUs that have a wave to issue, sooner or later.
    awake: Vec<usize>,
    is_awake: Vec<bool>,
    jobs: Jobs,
    started: u64,
    /// Room that workgroups have left.
    spare: Vec<Workgroup>,
    /// The start of the next window, and the time of the next thing to happen.
    now: u64,
    next: u64,
}

impl Gpu {
    pub fn new(machine: &Machine) -> Result<Gpu, Unmodelled> {
        let hardware = Hardware::new(machine)?;
        Ok(Gpu {
            dispatchers: (0..hardware.dies.len()).map(|die| Dispatcher::new(&hardware, die)).collect(),
            cus: (0..hardware.cus.len()).map(|cu| Cu::new(&hardware, cu)).collect(),
            awake: Vec::new(),
            is_awake: vec![false; hardware.cus.len()],
            jobs: Jobs::default(),
            started: 0,
            spare: Vec::new(),
            now: 0,
            next: u64::MAX,
            uncore: Uncore {
                memory: Memory::new(&hardware),
                physical: Default::default(),
                scalar_caches: (0..hardware.scalar_caches).map(|_| ScalarCaches::new(&hardware)).collect(),
                coalesced: Default::default(),
                vacant: Vec::new(),
                exits: Vec::new(),
                interrupts: Vec::new(),
                hardware,
            },
        })
    }

    /// Says whether a machine can be timed, without building its caches.
    pub fn check(machine: &Machine) -> Result<(), Unmodelled> {
        Hardware::new(machine).map(drop)
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Starts a dispatch that its queue reaches in cycle `at`, or now if the model is past that.
    ///
    /// With `sample`, a large dispatch that has the GPU to itself runs only some of its workgroups.
    /// Returns `None` if no CU can hold one of them.
    pub fn start(&mut self, grid: Arc<Grid>, at: u64, sample: bool) -> Option<JobId> {
        let overhead = self.uncore.hardware.cycles(self.uncore.hardware.timing.dispatch_start_ns);
        let start = at.max(self.now.saturating_sub(overhead + 2 * WINDOW));
        let begin = (start + overhead).next_multiple_of(WINDOW).max(self.now);
        let mut job = Job::new(JobId(self.started), grid, start, begin, &mut self.uncore)?;
        if self.is_idle() {
            self.dispatchers.iter_mut().for_each(Dispatcher::rewind);
            if sample {
                Sampler::apply(&mut job, &self.uncore.hardware);
            }
        }
        self.uncore.memory.fabric.crowding = if job.sampler.is_some() { job.shares.len() as u32 } else { 1 };
        // These caches are not coherent, so a dispatch begins by emptying them.
        self.cus.iter_mut().for_each(Cu::invalidate_l1);
        self.uncore.scalar_caches.iter_mut().for_each(ScalarCaches::invalidate_data);
        let id = job.id;
        (self.started, self.next) = (self.started + 1, self.next.min(begin));
        self.jobs.add(job);
        Some(id)
    }

    /// What a profiler's fence does between dispatches: the L2 keeps its lines, but none is left for the next to write back.
    pub fn clean_caches(&mut self) {
        self.uncore.memory.clean();
    }

    /// Ends a dispatch where it is. No event comes of it.
    pub fn cancel(&mut self, id: JobId) {
        let Some((place, _)) = self.jobs.find(id) else { return };
        let job = &mut self.jobs[place];
        (job.is_abandoned, job.sampler) = (true, None);
        job.shares.iter_mut().for_each(|share| share.wanted = 0);
        self.cus.iter_mut().for_each(|cu| cu.abandon(place, self.now, &mut self.uncore.exits));
        self.next = self.now;
    }

    pub fn finished_workgroups(&self, id: JobId) -> u64 {
        self.jobs.find(id).map_or(0, |(_, job)| job.finished)
    }

    /// The cycles since a dispatch started.
    pub fn elapsed(&self, id: JobId) -> u64 {
        self.jobs.find(id).map_or(0, |(_, job)| self.now.saturating_sub(job.start))
    }

    /// Whether a wave of a dispatch has slept, or polled memory that did not change.
    pub fn has_waited(&self, id: JobId) -> bool {
        self.jobs.find(id).is_some_and(|(_, job)| job.has_waited)
    }

    /// A dispatch's resident workgroups, each with whether it has been polling memory.
    pub fn workgroups(&self, id: JobId) -> impl Iterator<Item = (&Workgroup, bool)> {
        self.jobs.find(id).into_iter().flat_map(|(place, _)| self.cus.iter().flat_map(move |cu| cu.workgroups(place)))
    }

    /// Runs until there is an event, or nothing to do, or about `instructions` have issued. Where it stops changes
    /// nothing in the outcome. The runner's code must leave footprints.
    pub fn advance(
        &mut self,
        runner: &mut Runner,
        memory: &AddressMap,
        wave_sync: Option<&WaveSync>,
        instructions: u64,
    ) -> Vec<Event> {
        let clock = Clock {
            now: Cell::new(0),
            hardware_ids: Cell::default(),
            megahertz: self.uncore.hardware.megahertz,
            wave_sync,
        };
        let mut slice = runner.slice(memory, &clock);
        self.uncore.physical.begin_slice();
        let mut events = Vec::new();
        while events.is_empty() && self.next != u64::MAX && slice.instructions() < instructions {
            self.run_window(&mut slice, &clock);
            events.extend(self.uncore.interrupts.drain(..).map(Event::Interrupt));
            self.attend_to_jobs(&mut events);
        }
        events
    }

    fn run_window(&mut self, slice: &mut wavetank_exec::Slice, clock: &Clock) {
        self.uncore.memory.window = self.now.max(self.next / WINDOW * WINDOW);
        self.now = self.uncore.memory.window + WINDOW;
        let cx = &mut Context { uncore: &mut self.uncore, jobs: &mut self.jobs, slice, clock };
        for (turn, &cu) in self.awake.iter().enumerate() {
            warm(&self.cus, &self.awake[turn..], self.now);
            self.cus[cu].run(self.now, cx);
        }
        self.awake.retain(|&cu| {
            self.is_awake[cu] = self.cus[cu].next != u64::MAX;
            self.is_awake[cu]
        });
        for exit in cx.uncore.exits.drain(..) {
            self.dispatchers[cx.uncore.hardware.cus[exit.cu].die].exits.push(Reverse(exit));
        }
        self.next = u64::MAX;
        for dispatcher in &mut self.dispatchers {
            let wake = |cu: usize| self.awake.extend((!std::mem::replace(&mut self.is_awake[cu], true)).then_some(cu));
            self.next = self.next.min(dispatcher.run(self.now, &mut self.cus, &mut self.spare, cx, wake));
        }
        self.next = self.awake.iter().fold(self.next, |next, &cu| next.min(self.cus[cu].next));
    }

    fn attend_to_jobs(&mut self, events: &mut Vec<Event>) {
        let mut faulted = Vec::new();
        for (_, job) in self.jobs.iter_mut() {
            faulted.extend(job.fault.take().map(|fault| (job.id, fault)));
            if job.has_waited && job.sampler.is_some() {
                Sampler::withdraw(job);
                (self.uncore.memory.fabric.crowding, self.next) = (1, self.now);
            }
        }
        for (id, fault) in faulted {
            self.cancel(id);
            events.push(Event::Faulted(id, fault));
        }
        while let Some(job) = self.jobs.take_one_that_is_over() {
            events.extend((!job.is_abandoned).then(|| self.finish(job)));
        }
    }

    fn finish(&mut self, mut job: Job) -> Event {
        let Uncore { hardware, memory, physical, .. } = &mut self.uncore;
        let lines_allocated = (physical.take_touched_bytes() / PIECE) >> hardware.l2_shift;
        let written = match hardware.timing.l2_flushed_by_dispatch {
            true => memory.flush(job.last_exit, &mut job.counts),
            false => job.last_exit,
        };
        let (id, end) = (job.id, written + hardware.cycles(hardware.timing.dispatch_end_ns));
        let measurement = Measurement::of(job, end, hardware);
        if let Some(sample) = measurement.sample {
            // Lines that miss again and again take no more room than their allocations have.
            let lines_missed = measurement.lines_missed().saturating_mul(sample.workgroups / sample.timed - 1);
            memory.displace(lines_missed.min(lines_allocated));
            memory.fabric.crowding = 1;
        }
        Event::Finished(id, Box::new(measurement))
    }
}
