//! Dispatches on the timing model, which one thread drives.
//!
//! Every dispatch of a timed device comes here first. What is not to be timed, because a profile leaves it out or a
//! sample stands for it, goes on to the fast engine's workers.

mod doubts;
mod listing;
mod observer;
mod profiler;
mod repeats;
mod scheduler;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

pub use listing::Listed;
pub use observer::{Observation, ObservedDispatch, Observer};
pub use profiler::{Copied, Direction, Profiled, Profiler};
use wavetank_exec::Settings;

use self::scheduler::Scheduler;
use crate::device::Shared;
use crate::job::{Done, Job, Outcome};
use crate::threads::spawn_quiet;

/// How a device predicts time.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// Time only a part of large dispatches, and of runs of like ones.
    pub sample: bool,
    /// A dispatch fails once it has taken so many cycles.
    pub max_cycles: Option<u64>,
    /// All the GPUs of a process share one.
    pub clock: Arc<SimulatedClock>,
}

/// Simulated time, in nanoseconds from the first use of the GPU.
#[derive(Debug, Default)]
pub struct SimulatedClock {
    latest: AtomicU64,
    pub(crate) standstill: Arc<crate::queue::Standstill>,
}

impl SimulatedClock {
    /// When the last thing ended that the host could have seen end. That is the host's time.
    pub fn now(&self) -> u64 {
        self.latest.load(Ordering::Acquire)
    }

    pub(crate) fn reach(&self, time: u64) {
        self.latest.fetch_max(time, Ordering::AcqRel);
    }
}

enum Message {
    Submitted {
        job: Arc<Job>,
        key: u64,
        at: u64,
        done: Done,
    },
    /// Whichever engine ran it.
    Ended {
        key: u64,
        outcome: Outcome,
    },
    Closed,
}

/// The device's end of the thread.
pub(crate) struct Timed {
    pub options: Timing,
    messages: mpsc::Sender<Message>,
    keys: AtomicU64,
    pub thread: Option<JoinHandle<()>>,
}

impl Timed {
    pub fn start(shared: Arc<Shared>, settings: Settings, options: Timing) -> std::io::Result<Timed> {
        let ((messages, inbox), theirs) = (mpsc::channel(), options.clone());
        let thread = spawn_quiet("wavetank-timing", move || Scheduler::new(&shared, settings, theirs).serve(&inbox))?;
        Ok(Timed { options, messages, keys: AtomicU64::new(0), thread: Some(thread) })
    }

    /// `make_job` is given what its job should do when it ends.
    pub fn submit(&self, at: u64, done: Done, make_job: impl FnOnce(Done) -> Arc<Job>) -> Arc<Job> {
        let (messages, key) = (self.messages.clone(), self.keys.fetch_add(1, Ordering::Relaxed));
        let job = make_job(Box::new(move |outcome| _ = messages.send(Message::Ended { key, outcome })));
        _ = self.messages.send(Message::Submitted { job: job.clone(), key, at, done });
        job
    }

    pub fn close(&self) {
        _ = self.messages.send(Message::Closed);
    }
}
