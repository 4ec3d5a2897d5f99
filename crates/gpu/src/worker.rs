//! A thread that runs workgroups, and takes turns between dispatches at safepoints.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use wavetank_exec::{Runner, Workgroup};

use crate::device::Shared;
use crate::job::Job;
use crate::task::Task;
use crate::threads::lock;

/// How long an idle worker watches for work before it sleeps.
const WATCH: Duration = Duration::from_micros(30);
/// Room for a workgroup takes longer to allocate than a short kernel takes to run, so a worker keeps this many.
const SPARES: usize = 4;
/// Room with more bytes of scratch than this for each work-item is too large to keep.
const MAX_SPARE_SCRATCH: u32 = 256;

pub(crate) struct Worker {
    runners: [Runner; 2],
    tasks: Vec<Task>,
    /// The latest last.
    spares: Vec<Workgroup>,
    /// The last posting that it has looked at.
    seen: u64,
    /// It is counted in the board's `returning`.
    is_returning: bool,
}

impl Worker {
    pub fn new(shared: &Shared) -> Worker {
        let runners = [&shared.code, &shared.checked_code].map(|code| Runner::new(code.clone()));
        Worker { runners, tasks: Vec::new(), spares: Vec::new(), seen: 0, is_returning: false }
    }

    /// Works on whatever is posted, until the device is gone.
    pub fn serve(mut self, shared: &Shared) {
        while self.take_up_jobs(shared) {
            self.take_turns(shared, true);
        }
    }

    /// Works on one job that it has joined, until that has nothing more for it.
    pub fn help(&mut self, shared: &Shared, job: Arc<Job>) {
        self.begin(job);
        while !self.tasks.is_empty() {
            self.take_turns(shared, false);
        }
    }

    fn begin(&mut self, job: Arc<Job>) {
        let spare = self.spares.iter().rposition(|spare| job.grid.can_use(spare)).map(|at| self.spares.remove(at));
        self.tasks.push(Task::new(job, spare));
    }

    fn take_turns(&mut self, shared: &Shared, serves_board: bool) {
        let mut is_waiting = true;
        for task in &mut self.tasks {
            match catch_unwind(AssertUnwindSafe(|| task.run_slice(shared, &mut self.runners))) {
                Ok(Ok(progressed)) => is_waiting &= !progressed,
                Ok(Err(fault)) => task.job.stop(Some(shared.fault(task.job.grid.dispatch(), &fault))),
                Err(_) => task.job.stop(Some(shared.defect(task.job.grid.dispatch()))),
            }
        }
        while let Some(at) = self.tasks.iter().position(Task::is_over) {
            let task = &mut self.tasks[at];
            let is_small = task.job.grid.dispatch().private_segment_size <= MAX_SPARE_SCRATCH;
            self.spares.extend(task.take_spare().filter(|_| is_small));
            self.spares.drain(..self.spares.len().saturating_sub(SPARES));
            if let Some(ending) = task.leave(shared) {
                self.is_returning = serves_board && self.tasks.len() == 1;
                shared.end(&self.tasks[at].job, ending, self.is_returning);
            }
            self.tasks.remove(at);
        }
        if is_waiting && !self.tasks.is_empty() {
            std::thread::yield_now();
        }
    }

    /// Joins the jobs that are new to it, and waits for one if there is nothing to do. False once the device is gone.
    fn take_up_jobs(&mut self, shared: &Shared) -> bool {
        let has_news = || shared.postings.load(Ordering::Acquire) != self.seen;
        if !has_news() {
            if !self.tasks.is_empty() {
                return true;
            }
            let started = Instant::now();
            while !has_news() && started.elapsed() < WATCH {
                std::hint::spin_loop();
            }
        }
        let mut board = lock(&shared.board);
        board.returning = board.returning.saturating_sub(std::mem::take(&mut self.is_returning).into());
        loop {
            board.take_places(self.seen).for_each(|job| self.begin(job));
            self.seen = shared.postings.load(Ordering::Acquire);
            if !self.tasks.is_empty() || board.closed {
                return !self.tasks.is_empty();
            }
            board.sleepers += 1;
            board = shared.posted.wait(board).unwrap_or_else(PoisonError::into_inner);
            board.sleepers -= 1;
        }
    }
}
