//! The timing thread: it sends each dispatch to an engine, moves the model on, and gives each ending its times.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use wavetank_exec::{CodeCache, Platform, Runner, Settings};
use wavetank_timing::{Event, Gpu, JobId, Measurement};

use super::doubts::{Basis, Doubts};
use super::repeats::{Kind, Repeats};
use super::{Message, Profiled, Timing};
use crate::device::Shared;
use crate::failure::{Failure, FailureKind};
use crate::job::{Done, Job, Outcome, Statistics};
use crate::threads::lock;

/// Wave instructions between safepoints: a few milliseconds.
const SLICE: u64 = 1 << 15;
/// How often dispatches that wait their turn are looked at, while the fast engine has the one before them.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

struct Entry {
    job: Arc<Job>,
    at: u64,
    done: Done,
    number: u64,
    kernel: Arc<str>,
    stage: Stage,
}

enum Stage {
    Queued,
    OnModel {
        id: JobId,
        census_answered: u64,
    },
    /// It is ending, or the fast engine has the workgroups that its sample left out.
    Measured(Box<Measurement>),
    /// The fast engine has it, and an earlier dispatch stands for it.
    Repeated(Arc<Measurement>),
    Untimed,
}

pub struct Scheduler<'a> {
    shared: &'a Shared,
    options: Timing,
    model: Gpu,
    runner: Runner,
    /// By the key that their submission gave them.
    entries: BTreeMap<u64, Entry>,
    queued: VecDeque<u64>,
    started: u64,
    /// When the last dispatch ended.
    last_end: u64,
    repeats: Repeats,
    doubts: Doubts,
}

impl<'a> Scheduler<'a> {
    pub fn new(shared: &'a Shared, settings: Settings, options: Timing) -> Self {
        Scheduler {
            shared,
            options,
            model: new_model(shared),
            runner: Runner::new(Arc::new(CodeCache::new(Settings {
                watch: wavetank_exec::Watch::Footprints,
                ..settings
            }))),
            entries: BTreeMap::new(),
            queued: VecDeque::new(),
            started: 0,
            last_end: 0,
            repeats: Repeats::default(),
            doubts: Doubts::default(),
        }
    }

    pub(super) fn serve(mut self, inbox: &Receiver<Message>) {
        loop {
            self.options.clock.standstill.wait();
            let patience = match (self.model.is_idle(), self.queued.is_empty()) {
                (false, _) => Duration::ZERO,
                (true, false) => LOOK_AGAIN,
                (true, true) => Duration::MAX,
            };
            match inbox.recv_timeout(patience) {
                Ok(Message::Submitted { job, key, at, done }) => {
                    let kernel = self.shared.name_of(&job);
                    self.entries.insert(key, Entry { job, at, done, number: 0, kernel, stage: Stage::Queued });
                    self.queued.push_back(key);
                }
                Ok(Message::Ended { key, outcome }) => self.conclude(key, outcome),
                Ok(Message::Closed) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => self.advance(),
            }
            while let Some(key) = self.may_start_another().then(|| self.queued.pop_front()).flatten() {
                self.start(key);
            }
        }
    }

    /// A profile takes one dispatch at a time, unless that one waits for something, which may be the next.
    fn may_start_another(&self) -> bool {
        let waits = |entry: &Entry| match entry.stage {
            Stage::Queued => true,
            Stage::OnModel { id, .. } => self.model.has_waited(id),
            _ => entry.job.has_waited(),
        };
        self.shared.profiler.get().is_none() || self.entries.values().all(waits)
    }

    fn start(&mut self, key: u64) {
        let (profiler, megahertz) = (self.shared.profiler.get(), self.megahertz());
        let Some(entry) = self.entries.get_mut(&key) else { return };
        (entry.number, self.started) = (self.started, self.started + 1);
        if profiler.is_some() {
            entry.at = entry.at.max(self.last_end);
        }
        if profiler.is_some_and(|profiler| !profiler.wants(entry.number, &entry.kernel)) {
            entry.stage = Stage::Untimed;
            return self.shared.post(&entry.job);
        }
        let kind = Kind::of(entry.kernel.clone(), &entry.job.grid);
        if let Some(stand_in) = self.options.sample.then(|| self.repeats.stand_in(&kind)).flatten() {
            entry.stage = Stage::Repeated(stand_in);
            return self.shared.post(&entry.job);
        }
        if profiler.is_some() {
            self.model.clean_caches();
        }
        entry.job.join();
        lock(&self.shared.board).timed.push(entry.job.clone());
        match self.model.start(entry.job.grid.clone(), (entry.at * megahertz).div_ceil(1000), self.options.sample) {
            Some(id) => entry.stage = Stage::OnModel { id, census_answered: 0 },
            None => {
                let failure =
                    self.shared.bad_dispatch(entry.job.grid.dispatch(), &wavetank_exec::BadDispatch::Resources);
                entry.fail(self.shared, Some(failure));
            }
        }
    }

    fn advance(&mut self) {
        let Self { shared, model, runner, entries, options, .. } = self;
        let advance = || model.advance(runner, &shared.memory, shared.platform.wave_sync(), SLICE);
        let Ok(events) = catch_unwind(AssertUnwindSafe(advance)) else {
            *model = new_model(shared);
            let broken = entries.values_mut().filter(|entry| matches!(entry.stage, Stage::OnModel { .. }));
            return broken.for_each(|entry| entry.fail(shared, Some(shared.defect(entry.job.grid.dispatch()))));
        };
        for event in events {
            match event {
                Event::Interrupt(data) => shared.interrupt_handler.get().into_iter().for_each(|handler| handler(data)),
                Event::Finished(id, measurement) => on_model(entries, id).finish(shared, measurement),
                Event::Faulted(id, fault) => {
                    let entry = on_model(entries, id);
                    entry.fail(shared, Some(shared.fault(entry.job.grid.dispatch(), &fault)));
                }
            }
        }
        for entry in entries.values_mut() {
            let Stage::OnModel { id, census_answered } = &mut entry.stage else { continue };
            entry.job.census.note_simulated(model.elapsed(*id), options.sample);
            entry.job.census.answer(census_answered, model.finished_workgroups(*id), model.workgroups(*id));
            let exceeded = options.max_cycles.filter(|&limit| model.elapsed(*id) > limit);
            if entry.job.is_stopped() || exceeded.is_some() {
                model.cancel(*id);
                entry.fail(shared, exceeded.map(|limit| overrun(shared, &entry.job, limit)));
            }
        }
    }

    fn conclude(&mut self, key: u64, outcome: Outcome) {
        let Some(entry) = self.entries.remove(&key) else { return };
        let Ok(statistics) = outcome else { return (entry.done)(outcome) };
        let (kind, megahertz) = (Kind::of(entry.kernel.clone(), &entry.job.grid), self.megahertz());
        let (measurement, is_extrapolated) = match entry.stage {
            Stage::Measured(mut measurement) => {
                self.doubts.check(&entry.kernel, Basis::Workgroups, &measurement, &statistics);
                measurement.extrapolate(statistics.waves, statistics.instructions);
                self.repeats.note_timed(&kind, &measurement);
                let is_sampled = measurement.sample.is_some();
                (*measurement, is_sampled)
            }
            Stage::Repeated(stand_in) => {
                self.doubts.check(&entry.kernel, Basis::Dispatch, &stand_in, &statistics);
                self.repeats.note_untimed(&kind, statistics.instructions);
                (stand_in.repeated((entry.at * megahertz).div_ceil(1000), statistics.instructions), true)
            }
            _ => return (entry.done)(Ok(Statistics { simulated: Some([entry.at; 2]), ..statistics })),
        };
        // It may have passed its limit and ended within one slice, or in the part that was not timed.
        if let Some(limit) = self.options.max_cycles.filter(|&limit| measurement.end - measurement.start > limit) {
            return (entry.done)(Err(overrun(self.shared, &entry.job, limit)));
        }
        // Rounding the two apart would let like dispatches differ by a nanosecond.
        let start = (measurement.start * 1000 / megahertz).max(entry.at);
        let end = start + ((measurement.end - measurement.start) * 1000).div_ceil(megahertz);
        self.last_end = self.last_end.max(end);
        if let Some(profiler) = self.shared.profiler.get() {
            let (number, kernel, grid) = (entry.number, &*entry.kernel, &*entry.job.grid);
            profiler.record(&Profiled { number, kernel, grid, start, end, is_extrapolated, measurement: &measurement });
        }
        (entry.done)(Ok(Statistics { simulated: Some([start, end]), ..statistics }));
    }

    fn megahertz(&self) -> u64 {
        self.shared.machine.device().max_engine_clk_fcompute.into()
    }
}

fn on_model(entries: &mut BTreeMap<u64, Entry>, wanted: JobId) -> &mut Entry {
    let is_wanted = |entry: &&mut Entry| matches!(entry.stage, Stage::OnModel { id, .. } if id == wanted);
    entries.values_mut().find(is_wanted).expect("the model speaks only of dispatches that it has")
}

fn overrun(shared: &Shared, job: &Job, limit: u64) -> Box<Failure> {
    let what = format!("was stopped after its limit of {limit} ticks");
    shared.failure(FailureKind::Cancelled, job.grid.dispatch(), &what)
}

fn new_model(shared: &Shared) -> Gpu {
    Gpu::new(&shared.machine).expect("the device checked its machine")
}

impl Entry {
    fn finish(&mut self, shared: &Shared, measurement: Box<Measurement>) {
        let statistics =
            Statistics { waves: measurement.waves(), instructions: measurement.executed(), simulated: None };
        let sample = measurement.sample;
        self.stage = Stage::Measured(measurement);
        self.leave_board(shared);
        match sample {
            Some(sample) => {
                self.job.hand_over(sample, statistics);
                shared.post(&self.job);
            }
            None => shared.leave(&self.job, self.job.grid.workgroups(), statistics),
        }
    }

    /// With no failure, it was cancelled.
    fn fail(&mut self, shared: &Shared, failure: Option<Box<Failure>>) {
        self.stage = Stage::Untimed;
        self.leave_board(shared);
        self.job.stop(failure);
        shared.leave(&self.job, 0, Statistics::default());
    }

    fn leave_board(&self, shared: &Shared) {
        lock(&shared.board).timed.retain(|job| !Arc::ptr_eq(job, &self.job));
    }
}
