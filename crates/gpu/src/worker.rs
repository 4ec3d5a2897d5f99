//! A thread that runs workgroups.
//!
//! It runs one workgroup to its end, for locality, and takes turns between dispatches at safepoints. A workgroup
//! that waits for another is set aside, so everything that hardware would finish, finishes.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use wavetank_check::{Group, Session};
use wavetank_exec::{Fault, Progress, Runner, Slice, Workgroup};

use crate::checked::Audit;
use crate::device::Shared;
use crate::job::{Job, Statistics};
use crate::stepping::{self, INTERLEAVED, Shuffle};
use crate::threads::lock;
use crate::watch::Tracer;

/// Wave instructions between safepoints: a few hundred microseconds.
const SLICE: u64 = 1 << 16;
/// Slices after which a workgroup gives way, in case it waits in a manner that we do not recognise.
const FIRST_PATIENCE: u64 = 64;
/// How long an idle worker watches for work before it sleeps.
const WATCH: Duration = Duration::from_micros(30);
/// How long workgroups may wait with no other progress before the user is told.
const SUSPICIOUS_WAIT: Duration = Duration::from_secs(10);

pub(crate) fn work(shared: &Shared) {
    let mut runners = [&shared.code, &shared.checked_code].map(|code| Runner::new(code.clone()));
    let (mut tasks, mut seen) = (Vec::new(), 0);
    while take_up_jobs(shared, &mut tasks, &mut seen) {
        let mut is_waiting = true;
        for task in &mut tasks {
            match catch_unwind(AssertUnwindSafe(|| task.run_slice(shared, &mut runners))) {
                Ok(Ok(progressed)) => is_waiting &= !progressed,
                Ok(Err(fault)) => task.job.stop(Some(shared.fault(task.job.grid.dispatch(), &fault))),
                Err(_) => task.job.stop(Some(shared.defect(task.job.grid.dispatch()))),
            }
        }
        tasks.extract_if(.., |task| task.is_over()).for_each(|task| task.leave(shared));
        if is_waiting && !tasks.is_empty() {
            std::thread::yield_now();
        }
    }
}

/// Joins the jobs posted since `seen`, and waits for one if there is nothing to do. False once the device is gone.
fn take_up_jobs(shared: &Shared, tasks: &mut Vec<Task>, seen: &mut u64) -> bool {
    let has_news = |seen: u64| shared.postings.load(Ordering::Acquire) != seen;
    if tasks.is_empty() {
        let started = Instant::now();
        while !has_news(*seen) && started.elapsed() < WATCH {
            std::hint::spin_loop();
        }
    } else if !has_news(*seen) {
        return true;
    }
    let mut board = lock(&shared.board);
    loop {
        tasks.extend(board.jobs.iter().filter(|(posting, _)| posting > seen).map(|(_, job)| Task::join(job)));
        *seen = shared.postings.load(Ordering::Acquire);
        if !tasks.is_empty() || board.closed {
            return !tasks.is_empty();
        }
        board.sleepers += 1;
        board = shared.posted.wait(board).unwrap_or_else(PoisonError::into_inner);
        board.sleepers -= 1;
    }
}

/// A workgroup that has started, and how many whole slices it has had.
struct Resident {
    workgroup: Workgroup,
    slices: u64,
    /// Its last turn was spent waiting.
    waits: bool,
    /// What the checker knows of it.
    group: Option<Box<Group>>,
}

/// One worker's share of a job.
struct Task {
    job: Arc<Job>,
    /// Claimed and not yet started. `None` once the job has no more to hand out.
    claimed: Option<Range<u64>>,
    /// Started and unfinished, in the order of their turns.
    residents: VecDeque<Resident>,
    /// The last workgroup to run gave way, so a new one should start if the machine has room.
    wants_another: bool,
    spare: Option<Resident>,
    patience: u64,
    /// Finished, and not yet reported to the job.
    finished: u64,
    statistics: Statistics,
    /// When this worker began to wait, and the job's count of useful slices then.
    waiting_since: Option<(Instant, u64)>,
    census_answered: u64,
    /// The rest are looked up on the first slice.
    has_begun: bool,
    tracer: Option<Tracer>,
    audit: Option<Audit>,
    shuffle: Option<Shuffle>,
}

impl Task {
    fn join(job: &Arc<Job>) -> Task {
        job.join();
        Task {
            job: job.clone(),
            claimed: Some(0..0),
            residents: VecDeque::new(),
            wants_another: false,
            spare: None,
            patience: FIRST_PATIENCE,
            finished: 0,
            statistics: Statistics::default(),
            waiting_since: None,
            census_answered: 0,
            has_begun: false,
            tracer: None,
            audit: None,
            shuffle: None,
        }
    }

    fn leave(self, shared: &Shared) {
        if let Some((audit, checker)) = self.audit.zip(shared.checker.as_ref()) {
            audit.inspection.finish(&mut checker.session());
        }
        shared.leave(&self.job, self.finished, self.statistics);
    }

    fn is_over(&self) -> bool {
        self.job.is_stopped() || self.claimed.is_none() && self.residents.is_empty()
    }

    /// Returns whether any workgroup did more than wait.
    fn run_slice(&mut self, shared: &Shared, runners: &mut [Runner; 2]) -> Result<bool, Box<Fault>> {
        if self.job.is_stopped() {
            return Ok(true);
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.tracer = shared.tracer(&self.job);
            self.audit = shared.checker.as_ref().and_then(|checker| Audit::begin(shared, checker, &self.job));
            self.shuffle = shared.shuffle.map(Shuffle::new);
        }
        let mut session = shared.checker.as_ref().map(|checker| checker.session());
        let mut slice = runners[usize::from(self.audit.is_some())].slice(&shared.memory, &shared.platform);
        let progress = self.run_workgroups(&mut slice, session.as_mut());
        self.statistics.instructions += slice.instructions();
        // The handler and the report may need the address map.
        drop(slice);
        if let Some((session, checker)) = session.zip(shared.checker.as_ref()) {
            self.settle_with_checker(shared, session, checker.options.patience);
        }
        self.tracer.iter_mut().for_each(Tracer::flush);
        let residents = self.residents.iter().map(|resident| (&resident.workgroup, resident.waits));
        self.job.census.answer(&mut self.census_answered, self.finished, residents);
        match progress? {
            Progress::Interrupt(data) => shared.interrupt_handler.get().into_iter().for_each(|handler| handler(data)),
            Progress::Waiting => {
                self.job.note_waiting();
                self.explain_long_wait(shared);
                return Ok(false);
            }
            Progress::Busy | Progress::Finished => {}
        }
        self.job.useful_slices.fetch_add(1, Ordering::Relaxed);
        Ok(true)
    }

    fn settle_with_checker(&mut self, shared: &Shared, mut session: Session, patience: Duration) {
        let Some(audit) = &mut self.audit else { return session.lose_track() };
        let is_deadlocked = audit.inspection.is_deadlocked(&mut session, patience);
        drop(session);
        audit.report(shared);
        if is_deadlocked {
            self.job.stop(Some(shared.deadlock(self.job.grid.dispatch())));
        }
    }

    /// Runs the first resident workgroup for a while.
    fn run_first(&mut self, slice: &mut Slice, session: Option<&mut Session>) -> Result<Progress, Box<Fault>> {
        let (Resident { workgroup, group, .. }, shuffle) = (&mut self.residents[0], self.shuffle.as_mut());
        if let (Some(Audit { inspection, .. }), Some(session), Some(group)) = (&mut self.audit, session, group) {
            let turn =
                |workgroup: &mut _, wave, quantum| inspection.turn(session, slice, (workgroup, group), wave, quantum);
            return stepping::round(workgroup, shuffle, turn);
        }
        match self.tracer.as_mut().filter(|tracer| tracer.follows(workgroup)) {
            Some(tracer) => tracer.run(slice, workgroup),
            None if shuffle.is_none() => slice.run(workgroup, SLICE),
            None => {
                stepping::round(workgroup, shuffle, |it, wave, quantum| stepping::plain_turn(slice, it, wave, quantum))
            }
        }
    }

    fn run_workgroups(&mut self, slice: &mut Slice, mut session: Option<&mut Session>) -> Result<Progress, Box<Fault>> {
        let (mut overall, mut waits) = (Progress::Waiting, 0);
        while slice.spent() < SLICE && waits <= self.residents.len() {
            if (std::mem::take(&mut self.wants_another) || self.residents.is_empty()) && self.start_workgroup() {
                overall = Progress::Busy;
            }
            if self.residents.is_empty() {
                break;
            }
            let had_whole_slice = slice.spent() == 0;
            let progress = self.run_first(slice, session.as_deref_mut())?;
            let resident = &mut self.residents[0];
            resident.waits = progress == Progress::Waiting;
            match progress {
                Progress::Finished => {
                    // Workgroups this long do finish unaided, so the others need not crowd in.
                    self.patience = self.patience.max(2 * resident.slices);
                    self.spare = self.residents.pop_front();
                    (self.finished, overall) = (self.finished + 1, Progress::Busy);
                }
                Progress::Busy if had_whole_slice => {
                    resident.slices += 1;
                    if resident.slices.is_multiple_of(self.patience) {
                        self.give_way();
                    }
                    overall = Progress::Busy;
                }
                Progress::Busy => {}
                Progress::Waiting => {
                    waits += 1;
                    self.give_way();
                }
                interrupt @ Progress::Interrupt(_) => return Ok(interrupt),
            }
            if self.shuffle.is_some() && progress == Progress::Busy && !self.wants_another {
                self.residents.rotate_left(1);
                self.wants_another = self.residents.len() < INTERLEAVED;
            }
        }
        Ok(overall)
    }

    fn give_way(&mut self) {
        self.residents.rotate_left(1);
        self.wants_another = true;
    }

    fn next_number(&mut self) -> Option<u64> {
        loop {
            if self.claimed.as_ref().is_some_and(Range::is_empty) {
                self.claimed = self.job.claim(std::mem::take(&mut self.finished));
            }
            let number = self.claimed.as_mut()?.next()?;
            if self.job.sample.get().is_none_or(|sample| !sample.contains(number)) {
                return Some(number);
            }
            self.finished += 1;
        }
    }

    fn start_workgroup(&mut self) -> bool {
        let Some(number) = self.next_number() else { return false };
        let Job { grid, resident, .. } = &*self.job;
        let number = self.shuffle.as_mut().map_or(number, |it| it.workgroup(number, *resident, grid.workgroups()));
        let (mut workgroup, mut group) =
            self.spare.take().map_or_else(|| (grid.allocate(), None), |it| (it.workgroup, it.group));
        grid.start(&mut workgroup, number);
        if let Some(audit) = &mut self.audit {
            audit.inspection.start(&workgroup, group.get_or_insert_default());
        }
        self.statistics.waves += workgroup.waves().len() as u64;
        self.residents.push_front(Resident { workgroup, slices: 0, waits: false, group });
        true
    }

    fn explain_long_wait(&mut self, shared: &Shared) {
        let useful_slices = self.job.useful_slices.load(Ordering::Relaxed);
        self.waiting_since.take_if(|(_, then)| *then != useful_slices);
        let (since, _) = *self.waiting_since.get_or_insert_with(|| (Instant::now(), useful_slices));
        let Some(resident) = self.residents.front().filter(|_| since.elapsed() > SUSPICIOUS_WAIT) else { return };
        if !self.job.explained.swap(true, Ordering::Relaxed) {
            shared.note_long_wait(&self.job, &resident.workgroup, SUSPICIOUS_WAIT);
        }
    }
}
