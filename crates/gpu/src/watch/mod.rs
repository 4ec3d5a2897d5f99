//! Ways to see what a device is doing: its unfinished dispatches, its finished ones, and chosen waves' every step.

mod census;
mod names;
mod trace;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wavetank_exec::Grid;

pub(crate) use census::Census;
pub use names::UNNAMED;
pub(crate) use trace::Tracer;
pub use trace::{Trace, WaveChoice};

use self::names::Names;
use crate::Device;
use crate::device::Shared;
use crate::job::{Done, Job, Statistics};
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
    pub on_model: Option<OnModel>,
}

/// How far the timing model has come with a dispatch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OnModel {
    /// Simulated.
    pub microseconds: f64,
    /// The fast engine may get most of the workgroups, so their rate so far says little of the rest.
    pub may_be_sampled: bool,
}

/// A dispatch that ran to its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub kernel: String,
    pub waves: u64,
    pub instructions: u64,
    pub host_seconds: f64,
    /// On a timed device.
    pub predicted_ns: Option<u64>,
}

pub type Recorder = Box<dyn Fn(Finished) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Watch {
    recorder: OnceLock<Arc<Recorder>>,
    trace: OnceLock<Trace>,
    names: Names,
}

impl Device {
    /// The recorder hears of each dispatch before its submitter does. The first one set stays.
    pub fn set_recorder(&self, recorder: Recorder) {
        self.shared.watch.recorder.get_or_init(|| Arc::new(recorder));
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
            let on_model = job.census.on_model(&self.shared, job);
            Underway { kernel, seconds, workgroups: job.grid.workgroups(), finished_workgroups, waves, on_model }
        };
        jobs.iter().filter(|job| job.workers() > 0).map(describe).collect()
    }
}

impl Shared {
    pub(crate) fn name_of(&self, job: &Job) -> Arc<str> {
        self.watch.names.of(self, &job.grid)
    }

    /// Has the recorder, if there is one, hear of a dispatch before `done` does.
    pub(crate) fn recording(&self, grid: &Grid, done: Done) -> Done {
        let Some(recorder) = self.watch.recorder.get().cloned() else { return done };
        let (kernel, started) = (self.watch.names.of(self, grid).to_string(), Instant::now());
        Box::new(move |outcome| {
            if let Ok(Statistics { waves, instructions, simulated }) = outcome {
                let (host_seconds, predicted_ns) =
                    (started.elapsed().as_secs_f64(), simulated.map(|[start, end]| end - start));
                recorder(Finished { kernel, waves, instructions, host_seconds, predicted_ns });
            }
            done(outcome);
        })
    }

    pub(crate) fn tracer(&self, job: &Job) -> Option<Tracer> {
        self.watch.trace.get()?.tracer(self, job, self.name_of(job))
    }
}
