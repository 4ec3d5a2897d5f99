//! One worker's share of a dispatch.
//!
//! It runs one workgroup to its end, for locality. A workgroup that waits for another is set aside, so everything that
//! hardware would finish, finishes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use wavetank_check::{Group, Session};
use wavetank_exec::{Fault, Progress, Runner, Slice, Workgroup};

use crate::checked::Audit;
use crate::device::Shared;
use crate::job::{Ending, Job, Statistics};
use crate::stepping::{self, INTERLEAVED, Shuffle};
use crate::watch::Tracer;

/// Wave instructions between safepoints: about a tenth of a millisecond.
const SLICE: u64 = 1 << 16;
/// Slices after which a workgroup gives way, in case it waits in a manner that we do not recognise.
const FIRST_PATIENCE: u64 = 64;
/// How long workgroups may wait with no other progress before the user is told.
const SUSPICIOUS_WAIT: Duration = Duration::from_secs(10);

/// A workgroup that has started, and how many whole slices it has had.
struct Resident {
    workgroup: Workgroup,
    slices: u64,
    /// Its last turn was spent waiting.
    waits: bool,
    /// What the checker knows of it.
    group: Option<Box<Group>>,
}

impl Resident {
    fn new(workgroup: Workgroup) -> Box<Resident> {
        Box::new(Resident { workgroup, slices: 0, waits: false, group: None })
    }
}

pub(crate) struct Task {
    pub job: Arc<Job>,
    /// Claimed and not yet started. `None` once the job has no more to hand out.
    claimed: Option<Range<u64>>,
    /// Started and unfinished, in the order of their turns. Moving one unboxed costs as much as a short wave.
    residents: VecDeque<Box<Resident>>,
    /// The last workgroup to run gave way, so a new one should start if the machine has room.
    wants_another: bool,
    /// Room for the next workgroup.
    spare: Option<Box<Resident>>,
    patience: u64,
    /// Finished, and not yet reported to the job.
    finished: u64,
    statistics: Statistics,
    /// How many workgroups finished in the last slice.
    pace: u64,
    /// No workgroup from this number on may start beside another, as far as this worker knows.
    horizon: u64,
    /// When this worker began to wait, and the job's count of useful slices then.
    waiting_since: Option<(Instant, u64)>,
    census_answered: u64,
    /// The rest are looked up on the first slice. The large ones are boxed, since a task is moved for every launch.
    has_begun: bool,
    tracer: Option<Box<Tracer>>,
    audit: Option<Box<Audit>>,
    shuffle: Option<Shuffle>,
}

impl Task {
    /// For a worker that has joined the job.
    pub fn new(job: Arc<Job>, spare: Option<Workgroup>) -> Task {
        Task {
            horizon: job.resident,
            job,
            claimed: Some(0..0),
            residents: VecDeque::new(),
            wants_another: false,
            spare: spare.map(Resident::new),
            patience: FIRST_PATIENCE,
            finished: 0,
            statistics: Statistics::default(),
            pace: 0,
            waiting_since: None,
            census_answered: 0,
            has_begun: false,
            tracer: None,
            audit: None,
            shuffle: None,
        }
    }

    /// Its room for a workgroup, which a later task may be able to use.
    pub fn take_spare(&mut self) -> Option<Workgroup> {
        self.spare.take().map(|resident| resident.workgroup)
    }

    /// Returns how the job ended, if this was the last task of it.
    pub fn leave(&mut self, shared: &Shared) -> Option<Ending> {
        if let Some((audit, checker)) = self.audit.take().zip(shared.checker.as_ref()) {
            audit.inspection.finish(&mut checker.session());
        }
        self.job.leave(self.finished, self.statistics)
    }

    pub fn is_over(&self) -> bool {
        self.job.is_stopped() || self.claimed.is_none() && self.residents.is_empty()
    }

    /// Returns whether any workgroup did more than wait.
    pub fn run_slice(&mut self, shared: &Shared, runners: &mut [Runner; 2]) -> Result<bool, Box<Fault>> {
        if self.job.is_stopped() {
            return Ok(true);
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.tracer = shared.tracer(&self.job).map(Box::new);
            self.audit =
                shared.checker.as_ref().and_then(|checker| Audit::begin(shared, checker, &self.job)).map(Box::new);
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
        self.tracer.iter_mut().for_each(|tracer| tracer.flush());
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
        // Only a worker that waits reads the count, so until one does, the others need not share its cache line.
        if self.job.has_waited() {
            self.job.useful_slices.fetch_add(1, Ordering::Relaxed);
        }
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
        let (Resident { workgroup, group, .. }, shuffle) = (&mut *self.residents[0], self.shuffle.as_mut());
        if let (Some(Audit { inspection, .. }), Some(session), Some(group)) =
            (self.audit.as_deref_mut(), session, group)
        {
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
        let (mut overall, mut waits, mut ended) = (Progress::Waiting, 0, 0);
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
                    (self.finished, ended, overall) = (self.finished + 1, ended + 1, Progress::Busy);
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
        self.pace = ended;
        Ok(overall)
    }

    fn give_way(&mut self) {
        self.residents.rotate_left(1);
        self.wants_another = true;
    }

    fn next_number(&mut self) -> Option<u64> {
        loop {
            if self.claimed.as_ref().is_some_and(Range::is_empty) {
                let pace = self.residents.is_empty().then_some(self.pace);
                self.claimed = self.job.claim(std::mem::take(&mut self.finished), pace);
            }
            let next = self.claimed.as_ref()?.start;
            if next >= self.horizon && !self.residents.is_empty() {
                self.horizon = self.job.horizon(std::mem::take(&mut self.finished));
                if next >= self.horizon {
                    return None;
                }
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
        let mut new = self.spare.take().unwrap_or_else(|| Resident::new(grid.allocate()));
        (new.slices, new.waits) = (0, false);
        grid.start(&mut new.workgroup, number);
        if let Some(audit) = &mut self.audit {
            audit.inspection.start(&new.workgroup, new.group.get_or_insert_default());
        }
        self.statistics.waves += new.workgroup.waves().len() as u64;
        self.residents.push_front(new);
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
