//! Ways to see what a device is doing: its unfinished dispatches, its finished ones, and chosen waves' every step.

mod census;
mod names;
mod trace;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub(crate) use census::Census;
pub use names::UNNAMED;
pub(crate) use trace::Tracer;
pub use trace::{Trace, WaveChoice};

use self::names::Names;
use crate::Device;
use crate::device::Shared;
use crate::job::{Job, Statistics};
use crate::threads::lock;

/// How long workers get to reach a safepoint and answer a census.
const CENSUS_WAIT: Duration = Duration::from_millis(300);

/// A dispatch that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Underway {
    pub kernel: String,
    pub seconds: f64,
    pub workgroups: u64,
    pub finished_workgroups: u64,
    /// A line for each place where waves are, and what they do there.
    pub waves: Vec<String>,
}

/// A dispatch that ran to its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub kernel: String,
    pub waves: u64,
    pub instructions: u64,
    pub host_seconds: f64,
}

pub type Recorder = Box<dyn Fn(Finished) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Watch {
    recorder: OnceLock<Recorder>,
    trace: OnceLock<Trace>,
    names: Names,
}

impl Device {
    /// The recorder hears of each dispatch before its submitter does. The first one set stays.
    pub fn set_recorder(&self, recorder: Recorder) {
        self.shared.watch.recorder.get_or_init(|| recorder);
    }

    /// Prints the chosen waves' instructions on stderr from now on. The first choice stays.
    pub fn set_trace(&self, trace: Trace) {
        self.shared.watch.trace.get_or_init(|| trace);
    }

    /// The dispatches that have run for `at_least` and go on. This waits for their workers' next safepoints.
    pub fn underway(&self, at_least: Duration) -> Vec<Underway> {
        let jobs: Vec<Arc<Job>> = lock(&self.shared.board).all().cloned().collect();
        let jobs: Vec<Arc<Job>> = jobs.into_iter().filter(|job| job.started.elapsed() >= at_least).collect();
        jobs.iter().for_each(|job| job.census.open());
        let asked = Instant::now();
        while jobs.iter().any(|job| job.census.answers() < job.workers()) && asked.elapsed() < CENSUS_WAIT {
            std::thread::sleep(Duration::from_millis(1));
        }
        let describe = |job: &Arc<Job>| {
            let (finished_workgroups, waves) = job.census.read(&self.shared, job);
            let (kernel, seconds) = (self.shared.name_of(job).to_string(), job.started.elapsed().as_secs_f64());
            Underway { kernel, seconds, workgroups: job.grid.workgroups(), finished_workgroups, waves }
        };
        jobs.iter().filter(|job| job.workers() > 0).map(describe).collect()
    }
}

impl Shared {
    pub(crate) fn name_of(&self, job: &Job) -> Arc<str> {
        self.watch.names.of(self, &job.grid)
    }

    pub(crate) fn record(&self, job: &Job, Statistics { waves, instructions, .. }: Statistics) {
        if let Some(recorder) = self.watch.recorder.get() {
            let host_seconds = job.started.elapsed().as_secs_f64();
            recorder(Finished { kernel: self.name_of(job).to_string(), waves, instructions, host_seconds });
        }
    }

    pub(crate) fn tracer(&self, job: &Job) -> Option<Tracer> {
        self.watch.trace.get()?.tracer(self, job, self.name_of(job))
    }
}
