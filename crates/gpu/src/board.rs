//! Where unfinished dispatches are posted, for workers to join.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::device::Shared;
use crate::failure::FailureKind;
use crate::job::{Ending, Job, Statistics};
use crate::threads::lock;

#[derive(Default)]
pub(crate) struct Board {
    postings: Vec<Posting>,
    /// The dispatches that the timing model has, and workers leave alone.
    pub timed: Vec<Arc<Job>>,
    pub sleepers: u64,
    /// Workers that have ended their last job and are about to look here. Each saves the next posting a wake-up.
    pub returning: u64,
    pub closed: bool,
}

struct Posting {
    number: u64,
    job: Arc<Job>,
    /// How many more workers may join.
    places: u64,
}

impl Board {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.postings.iter().map(|posting| &posting.job).chain(&self.timed)
    }

    pub fn posted(&self) -> u64 {
        self.postings.len() as u64
    }

    /// Joins each job that was posted after number `seen` and has a place left.
    pub fn take_places(&mut self, seen: u64) -> impl Iterator<Item = Arc<Job>> + use<'_> {
        let open = self.postings.iter_mut().filter(move |posting| posting.number > seen && posting.places > 0);
        open.map(|posting| {
            posting.places -= 1;
            posting.job.join();
            posting.job.clone()
        })
    }
}

impl Shared {
    /// Gives a job to the workers.
    pub fn post(&self, job: &Arc<Job>) {
        self.post_for(job, job.useful_threads());
    }

    /// With no `places` for workers, it is there only to be watched.
    pub fn post_for(&self, job: &Arc<Job>, places: u64) {
        let mut board = lock(&self.board);
        let number = if places == 0 { 0 } else { self.postings.fetch_add(1, Ordering::Release) + 1 };
        board.postings.push(Posting { number, job: job.clone(), places });
        let awake = places.min(board.returning);
        board.returning -= awake;
        let (to_wake, sleepers) = (places - awake, board.sleepers);
        drop(board);
        if sleepers > 0 && to_wake >= sleepers {
            self.posted.notify_all();
        } else {
            (0..to_wake.min(sleepers)).for_each(|_| self.posted.notify_one());
        }
    }

    /// For a thread that has done its part of a job. The last to leave ends it.
    pub fn leave(&self, job: &Arc<Job>, finished: u64, statistics: Statistics) {
        job.leave(finished, statistics).into_iter().for_each(|ending| self.end(job, ending, false));
    }

    /// Tells the submitter, who may well post another job at once.
    pub fn end(&self, job: &Arc<Job>, ending: Ending, is_returning: bool) {
        let mut board = lock(&self.board);
        board.postings.retain(|posting| !Arc::ptr_eq(&posting.job, job));
        board.returning += u64::from(is_returning);
        drop(board);
        let cancelled = || self.failure(FailureKind::Cancelled, job.grid.dispatch(), "was cancelled");
        (ending.done)(ending.outcome.map_err(|failure| failure.unwrap_or_else(cancelled)));
    }
}
