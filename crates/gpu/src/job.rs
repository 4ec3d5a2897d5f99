//! A dispatch under way: which of its workgroups have been handed out, and how it ends.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::time::Instant;

use wavetank_exec::Grid;
use wavetank_timing::Sample;

use crate::failure::Failure;
use crate::threads::lock;
use crate::watch::Census;

/// The most workgroups that a worker claims at once, unless it gets through more than that in a slice.
const MAX_CLAIM: u64 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub waves: u64,
    /// Each counts once for its whole wave.
    pub instructions: u64,
    /// On a timed device: its start and its end on the simulated clock, in nanoseconds.
    pub simulated: Option<[u64; 2]>,
}

pub(crate) type Outcome = Result<Statistics, Box<Failure>>;
pub(crate) type Done = Box<dyn FnOnce(Outcome) + Send>;

/// A handle on a submitted dispatch.
pub struct Running(pub(crate) Weak<Job>);

impl Running {
    /// Ends the dispatch at its next safepoint, unless it has ended.
    pub fn cancel(&self) {
        if let Some(job) = self.0.upgrade() {
            job.stop(None);
        }
    }
}

pub(crate) struct Job {
    pub grid: Arc<Grid>,
    /// The workgroups that the timing model has run already.
    pub sample: OnceLock<Sample>,
    /// How many workgroups the machine holds at once.
    pub resident: u64,
    /// The user has been told that the dispatch seems stuck.
    pub explained: AtomicBool,
    /// Counts the slices in which a worker did more than wait, once one has waited.
    pub useful_slices: AtomicU64,
    pub started: Instant,
    pub census: Census,
    threads: u64,
    stopped: AtomicBool,
    waited: AtomicBool,
    ledger: Padded<Mutex<Ledger>>,
}

/// Keeps what is written out of the cache lines that every worker reads. Alignment would make allocation slow.
#[repr(C)]
struct Padded<T>([u64; 8], T, [u64; 8]);

#[derive(Default)]
struct Ledger {
    claimed: u64,
    finished: u64,
    /// A claim has reached beyond the horizon.
    ran_ahead: bool,
    workers: usize,
    statistics: Statistics,
    failure: Option<Box<Failure>>,
    done: Option<Done>,
}

/// How a job ended, for the last worker to leave it.
pub(crate) struct Ending {
    pub done: Done,
    /// `Err(None)` if it was cancelled.
    pub outcome: Result<Statistics, Option<Box<Failure>>>,
}

impl Job {
    pub fn new(grid: Grid, resident: u64, threads: usize, done: Done) -> Job {
        let ledger = Padded([0; _], Mutex::new(Ledger { done: Some(done), ..Ledger::default() }), [0; _]);
        let (sample, explained, useful_slices, census, stopped, waited) = Default::default();
        let (grid, started, threads) = (Arc::new(grid), Instant::now(), threads as u64);
        Job { grid, sample, resident, explained, useful_slices, started, census, threads, stopped, waited, ledger }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger.1)
    }

    pub fn useful_threads(&self) -> u64 {
        self.grid.workgroups().clamp(1, self.threads)
    }

    pub fn join(&self) {
        self.ledger().workers += 1;
    }

    /// Reports finished workgroups and claims more. `None` when all are handed out.
    ///
    /// Hardware starts workgroups in order as room frees up, so workgroup `n` may start once `n - resident` others
    /// have finished. Until then the range is empty.
    ///
    /// But many workers with short workgroups would then queue here. So a worker with none under way gives its `pace`,
    /// the number that it finishes in a slice, and gets that many while nothing waits. It must run those beyond the
    /// [`Self::horizon`] one at a time.
    pub fn claim(&self, finished: u64, pace: Option<u64>) -> Option<Range<u64>> {
        let mut ledger = self.ledger();
        ledger.finished += finished;
        let (first, remaining) = (ledger.claimed, self.grid.workgroups() - ledger.claimed);
        // Claims shrink towards the end, so that the workers finish together.
        let share = |workgroups: u64| workgroups / (4 * self.threads);
        let room = (ledger.finished + self.resident).saturating_sub(first);
        let usual = share(remaining.min(self.resident)).clamp(1, MAX_CLAIM).min(remaining);
        let usual = if ledger.ran_ahead && pace.is_some() { usual } else { usual.min(room) };
        let paced = pace.filter(|_| self.threads > 1 && !self.has_waited()).unwrap_or(0).min(share(remaining));
        ledger.ran_ahead |= paced > room;
        ledger.claimed += usual.max(paced);
        (remaining > 0).then_some(first..ledger.claimed)
    }

    /// Reports finished workgroups, and returns the first that hardware would have no room for yet.
    pub fn horizon(&self, finished: u64) -> u64 {
        let mut ledger = self.ledger();
        ledger.finished += finished;
        ledger.finished + self.resident
    }

    /// The timing model leaves the rest of the workgroups to the workers.
    pub fn hand_over(&self, sample: Sample, statistics: Statistics) {
        self.sample.get_or_init(|| sample);
        let mut ledger = self.ledger();
        (ledger.workers, ledger.statistics) = (ledger.workers - 1, statistics);
    }

    /// A worker had nothing to do but wait.
    pub fn note_waiting(&self) {
        if !self.has_waited() {
            self.waited.store(true, Ordering::Relaxed);
        }
    }

    pub fn has_waited(&self) -> bool {
        self.waited.load(Ordering::Relaxed)
    }

    pub fn workers(&self) -> usize {
        self.ledger().workers
    }

    pub fn finished(&self) -> u64 {
        self.ledger().finished
    }

    pub fn unclaimed(&self) -> u64 {
        self.grid.workgroups() - self.ledger().claimed
    }

    /// Only the first failure is reported.
    pub fn stop(&self, failure: Option<Box<Failure>>) {
        let mut ledger = self.ledger();
        ledger.failure = ledger.failure.take().or(failure);
        self.stopped.store(true, Ordering::Release);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// For a worker that has nothing left to do here, because the job has stopped or is all handed out.
    pub fn leave(&self, finished: u64, statistics: Statistics) -> Option<Ending> {
        let mut ledger = self.ledger();
        ledger.workers -= 1;
        ledger.finished += finished;
        ledger.statistics.waves += statistics.waves;
        ledger.statistics.instructions += statistics.instructions;
        if ledger.workers > 0 {
            return None;
        }
        let is_complete = ledger.finished == self.grid.workgroups();
        let outcome = if is_complete { Ok(ledger.statistics) } else { Err(ledger.failure.take()) };
        Some(Ending { done: ledger.done.take()?, outcome })
    }
}
