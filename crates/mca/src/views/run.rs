//! Runs a region through the pipeline, and keeps what llvm-mca's views would see of it.

use wavetank_isa::{Assembled, Isa, Resource, Schedule};

use crate::demands::as_llvm_mca_sees;
use crate::{Issue, Pipeline};

#[derive(Clone, Copy)]
pub(super) struct Life {
    pub issued: u64,
    /// Zero if llvm-mca misses it: see [`Run::new`].
    pub retired: u64,
}

pub(super) struct Run {
    pub iterations: u64,
    pub cycles: u64,
    /// Of the first few iterations, and at least of one.
    pub lives: Vec<Life>,
}

impl Run {
    /// llvm-mca 22 never sees an instruction retire if it finishes while a later one is issuing its further micro-ops.
    /// No cycle count changes, but its summary and timeline do, and ours are to read the same.
    pub fn new(isa: Isa, block: &[Assembled], iterations: u64, kept_iterations: u64) -> Self {
        let length = block.len() as u64;
        let (mut cycles, mut lives, mut unfinished) = (0, Vec::<Life>::new(), Vec::<usize>::new());
        let pipeline = Pipeline::of(as_llvm_mca_sees(isa, block.iter().map(|assembled| &assembled.instruction)));
        for Issue { number, cycle, last_cycle, finish, .. } in pipeline.take((length * iterations) as usize) {
            if last_cycle > cycle {
                for place in unfinished.extract_if(.., |place| lives[*place].retired <= last_cycle).collect::<Vec<_>>()
                {
                    if lives[place].retired > cycle {
                        lives[place].retired = 0;
                    }
                }
            }
            let retired = finish.max(last_cycle);
            cycles = cycles.max(retired + 1);
            if number < length * kept_iterations {
                unfinished.push(lives.len());
                lives.push(Life { issued: cycle, retired });
            }
        }
        Self { iterations, cycles, lives }
    }
}

#[derive(serde::Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Summary {
    pub block_r_throughput: u64,
    pub dispatch_width: u64,
    #[serde(rename = "IPC")]
    pub ipc: f64,
    pub instructions: u64,
    pub iterations: u64,
    pub total_cycles: u64,
    #[serde(rename = "TotaluOps")]
    pub total_micro_ops: u64,
    #[serde(rename = "uOpsPerCycle")]
    pub micro_ops_per_cycle: f64,
}

impl Summary {
    pub fn new(run: &Run, schedules: &[Schedule]) -> Self {
        let seen = || schedules.iter().zip(&run.lives).filter(|(_, life)| life.retired > 0).map(|(it, _)| it);
        let micro_ops: u64 = seen().map(|schedule| u64::from(schedule.micro_ops)).sum();
        let (instructions, total_micro_ops) = (schedules.len() as u64 * run.iterations, micro_ops * run.iterations);
        Self {
            block_r_throughput: pressure(seen()).into_iter().fold(micro_ops, u64::max),
            dispatch_width: 1,
            ipc: instructions as f64 / run.cycles as f64,
            instructions,
            iterations: run.iterations,
            total_cycles: run.cycles,
            total_micro_ops,
            micro_ops_per_cycle: total_micro_ops as f64 / run.cycles as f64,
        }
    }
}

pub(super) type Pressure = [u64; Resource::ALL.len()];

pub(super) fn pressure<'a>(schedules: impl IntoIterator<Item = &'a Schedule>) -> Pressure {
    let add = |sum: Pressure, it: &Schedule| std::array::from_fn(|place| sum[place] + u64::from(it.cycles[place]));
    schedules.into_iter().fold(Pressure::default(), add)
}

pub(super) struct Timeline {
    pub lives: Vec<Life>,
    pub last_cycle: u64,
    pub iterations: u64,
    pub is_truncated: bool,
}

impl Timeline {
    /// It stops at the first instruction that retires in `cycle_limit` or later.
    pub fn new(Run { mut lives, .. }: Run, iterations: u64, cycle_limit: u64) -> Self {
        let events = lives.iter().flat_map(|life| [life.issued, life.retired]);
        let last_cycle = events.filter(|cycle| *cycle < cycle_limit).max().unwrap_or(0);
        let cut = lives.iter().position(|life| life.retired >= cycle_limit);
        lives.truncate(cut.unwrap_or(usize::MAX));
        lives.shrink_to_fit();
        Self { lives, last_cycle, iterations, is_truncated: cut.is_some() }
    }
}
