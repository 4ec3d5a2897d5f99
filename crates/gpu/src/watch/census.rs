//! Where a dispatch's waves are. Only its workers can look, so they answer at their next safepoints.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use wavetank_exec::{Status, Workgroup};

use super::OnModel;
use crate::device::Shared;
use crate::job::Job;
use crate::threads::lock;

const MAX_LINES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Running,
    Waiting,
    AtBarrier,
}

struct Crowd {
    waves: u64,
    /// The lowest workgroup, and its lowest wave.
    first: ([u32; 3], usize),
}

#[derive(Default)]
struct Answers {
    count: usize,
    unreported: u64,
    started: u64,
    crowds: BTreeMap<(Activity, u64), Crowd>,
}

#[derive(Default)]
pub(crate) struct Census {
    round: AtomicU64,
    answers: Mutex<Answers>,
    /// How long the timing model has had the dispatch, in cycles.
    cycles: AtomicU64,
    may_be_sampled: AtomicBool,
}

impl Census {
    pub(super) fn open(&self) {
        *lock(&self.answers) = Answers::default();
        self.round.fetch_add(1, Ordering::Release);
    }

    pub fn note_simulated(&self, cycles: u64, may_be_sampled: bool) {
        self.cycles.store(cycles, Ordering::Relaxed);
        self.may_be_sampled.store(may_be_sampled, Ordering::Relaxed);
    }

    /// `None` unless the timing model has the dispatch.
    pub(super) fn on_model(&self, shared: &Shared, job: &Job) -> Option<OnModel> {
        let cycles =
            Some(self.cycles.load(Ordering::Relaxed)).filter(|&cycles| cycles > 0 && job.sample.get().is_none())?;
        let microseconds = cycles as f64 / f64::from(shared.machine.device().max_engine_clk_fcompute);
        Some(OnModel { microseconds, may_be_sampled: self.may_be_sampled.load(Ordering::Relaxed) })
    }

    pub(super) fn answers(&self) -> usize {
        lock(&self.answers).count
    }

    /// Counts a worker's workgroups, each with whether it waits, unless the worker has `answered` this round.
    /// `unreported` is how many it has finished that the job does not know of.
    pub fn answer<'a>(
        &self,
        answered: &mut u64,
        unreported: u64,
        workgroups: impl Iterator<Item = (&'a Workgroup, bool)>,
    ) {
        let round = self.round.load(Ordering::Acquire);
        if std::mem::replace(answered, round) == round {
            return;
        }
        let mut answers = lock(&self.answers);
        answers.count += 1;
        answers.unreported += unreported;
        for (workgroup, waits) in workgroups {
            answers.started += 1;
            for (index, wave) in workgroup.waves().iter().enumerate() {
                // A wave at a barrier has already moved past the instruction.
                let key = match wave.status() {
                    Status::Ended => continue,
                    Status::AtBarrier => (Activity::AtBarrier, wave.pc().wrapping_sub(4)),
                    Status::Running => (if waits { Activity::Waiting } else { Activity::Running }, wave.pc()),
                };
                let first = (workgroup.id(), index);
                let crowd = answers.crowds.entry(key).or_insert(Crowd { waves: 0, first });
                (crowd.waves, crowd.first) = (crowd.waves + 1, crowd.first.min(first));
            }
        }
    }

    /// How many workgroups have finished, and a line for each crowd of waves.
    pub(super) fn read(&self, shared: &Shared, job: &Job) -> (u64, Vec<String>) {
        let answers = std::mem::take(&mut *lock(&self.answers));
        let finished = (job.finished() + answers.unreported).min(job.grid.workgroups());
        let mut places = shared.places();
        let mut lines: Vec<String> = (answers.crowds.iter().take(MAX_LINES))
            .map(|(&(activity, pc), Crowd { waves, first: ([x, y, z], wave) })| {
                let doing = match activity {
                    Activity::Running => "running at",
                    Activity::Waiting => "sleeping, or polling memory that does not change, at",
                    Activity::AtBarrier => "waiting for the rest of the workgroup at the barrier at",
                };
                let others = if *waves > 1 { format!(" and {} more", waves - 1) } else { String::new() };
                format!("wave {wave} of workgroup ({x}, {y}, {z}){others}: {doing} {}", places.describe(pc, None))
            })
            .collect();
        if let elsewhere @ 1.. = answers.crowds.values().skip(MAX_LINES).map(|crowd| crowd.waves).sum::<u64>() {
            lines.push(format!("{elsewhere} more waves are elsewhere"));
        }
        if let unstarted @ 1.. = job.grid.workgroups().saturating_sub(finished + answers.started) {
            lines.push(format!("{unstarted} workgroups have not started; the GPU holds {} at once", job.resident));
        }
        (finished, lines)
    }
}
