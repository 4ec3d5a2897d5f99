//! Times a part of a large dispatch.
//!
//! Workgroups are dealt evenly to the dies, so one die stands for all, with its share of the memory's bandwidth. It
//! runs its first workgroups: enough to reach a steady state, and as many as leave the same ragged last round as the
//! whole dispatch. The instructions of the others are then charged at the steady rate.

use crate::dispatcher::Share;
use crate::hardware::Hardware;
use crate::job::Job;

/// A sample has at least this many instructions, which fill the L2 several times over in a kernel that streams.
const LEAST_INSTRUCTIONS: u64 = 1 << 20;

/// Which of a dispatch's workgroups were timed. The caller runs the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The workgroups 0, `stride`, 2 * `stride`, and so on.
    pub stride: u64,
    pub timed: u64,
    pub workgroups: u64,
    /// What an instruction costs the die in its steady state.
    pub(crate) cycles_per_instruction: f64,
}

impl Sample {
    pub fn contains(&self, workgroup: u64) -> bool {
        workgroup.is_multiple_of(self.stride) && workgroup / self.stride < self.timed
    }
}

pub struct Sampler {
    /// The workgroups that the die holds at once.
    round: u64,
    /// As each workgroup was placed: the time, and the instructions issued until then.
    placings: Vec<(u64, u64)>,
}

impl Sampler {
    /// Keeps a job to its first die, unless it is too small to be worth it.
    pub fn apply(job: &mut Job, hardware: &Hardware) {
        if job.grid.workgroups() < hardware.cus.len() as u64 {
            return;
        }
        let on_cu = |cu: usize| crate::cu::Room::new(&hardware.cus[cu].supply, hardware.simds).workgroups(&job.demand);
        let round = hardware.dies[job.shares[0].die].cus.clone().map(on_cu).sum();
        job.shares[1..].iter_mut().for_each(|share| share.wanted = 0);
        job.sampler = Some(Sampler { round, placings: Vec::new() });
    }

    /// For a job whose workgroups turn out to wait for each other.
    pub fn withdraw(job: &mut Job) {
        job.sampler = None;
        job.shares.iter_mut().for_each(|share| share.wanted = share.count);
    }

    /// Ends the sample here, if it is long enough.
    pub fn note_placing(&mut self, share: &mut Share, now: u64, instructions: u64) {
        self.placings.push((now, instructions));
        let is_steady = share.placed > self.round + self.round / 2 && instructions >= LEAST_INSTRUCTIONS;
        if is_steady && (share.count - share.placed).is_multiple_of(self.round) {
            share.wanted = share.placed;
        }
    }

    /// `None` if every workgroup was timed after all.
    pub fn sample(&self, job: &Job) -> Option<Sample> {
        // Over whole rounds, since the workgroups of a round tend to move in step.
        let last = self.placings.len().checked_sub(1)?;
        let rounds = (last / 2 / self.round as usize).max(1);
        let ((from, before), (to, after)) =
            (self.placings[last.saturating_sub(rounds * self.round as usize)], self.placings[last]);
        let cycles_per_instruction = match after - before {
            0 => 0.0,
            instructions => (to - from) as f64 / instructions as f64,
        };
        let (stride, timed, workgroups) = (job.shares.len() as u64, job.shares[0].placed, job.grid.workgroups());
        (timed < workgroups).then_some(Sample { stride, timed, workgroups, cycles_per_instruction })
    }
}
