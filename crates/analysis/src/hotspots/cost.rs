//! The figures of one instruction, or of several together.

use std::collections::BTreeMap;

use serde::Serialize;
use wavetank_recording::{Instruction, Stall, Tally};

use super::is_vector;
use crate::activity::ratio;

/// Counts are sums over all waves. [`Tally`] says what each means.
#[derive(Clone, Debug, Serialize)]
pub struct Cost {
    /// Those that waves spent here, issuing or stalled.
    pub cycles: u64,
    /// Of the cycles of all the kernel's waves.
    pub percent: f64,
    pub executions: u64,
    pub issue_cycles: u64,
    /// Reasons that cost nothing are left out.
    pub stall_cycles: BTreeMap<Stall, u64>,
    /// `None` if issuing took longer than any one stall.
    pub main_stall: Option<Stall>,
    /// The mean over the vector instructions, if any ran.
    pub active_lanes: Option<f64>,
    pub cache_lines: u64,
    pub ideal_cache_lines: u64,
    pub l1_misses: u64,
    pub l2_misses: u64,
    pub bank_conflict_cycles: u64,
    pub scratch_accesses: u64,
}

impl Cost {
    pub(crate) fn of<'a>(instructions: impl IntoIterator<Item = &'a Instruction>, kernel_cycles: f64) -> Self {
        let (mut all, mut vector) = (Tally::default(), Tally::default());
        for instruction in instructions {
            all += &instruction.tally;
            if is_vector(instruction) {
                vector += &instruction.tally;
            }
        }
        let stalls = || Stall::ALL.into_iter().zip(all.stall_cycles).filter(|&(_, cycles)| cycles > 0);
        let longest = stalls().max_by_key(|&(_, cycles)| cycles).filter(|&(_, cycles)| cycles > all.issue_cycles);
        Self {
            cycles: all.cycles(),
            percent: ratio(100.0 * all.cycles() as f64, kernel_cycles).unwrap_or(0.0),
            executions: all.executions,
            issue_cycles: all.issue_cycles,
            stall_cycles: stalls().collect(),
            main_stall: longest.map(|(reason, _)| reason),
            active_lanes: ratio(vector.active_lanes as f64, vector.executions as f64),
            cache_lines: all.cache_lines,
            ideal_cache_lines: all.ideal_cache_lines,
            l1_misses: all.l1_misses,
            l2_misses: all.l2_misses,
            bank_conflict_cycles: all.bank_conflict_cycles,
            scratch_accesses: all.scratch_accesses,
        }
    }

    /// What the waves mostly did here, for a table.
    pub fn label(&self) -> &'static str {
        stall_words(self.main_stall).0
    }

    /// The same, for a sentence.
    pub fn activity(&self) -> &'static str {
        stall_words(self.main_stall).1
    }

    /// The percentage of its cycles that [`Self::activity`] takes.
    pub fn activity_percent(&self) -> Option<f64> {
        let cycles = self.main_stall.map_or(self.issue_cycles, |stall| self.stall_cycles[&stall]);
        ratio(100.0 * cycles as f64, self.cycles as f64)
    }
}

/// For a table, and for a sentence. `None` is issuing.
pub fn stall_words(stall: Option<Stall>) -> (&'static str, &'static str) {
    match stall {
        None => ("issuing", "issuing"),
        Some(Stall::VectorMemory) => ("memory", "waiting for memory"),
        Some(Stall::ScalarMemory) => ("scalar load", "waiting for scalar loads"),
        Some(Stall::Lds) => ("LDS", "waiting for the LDS"),
        Some(Stall::Barrier) => ("barrier", "waiting at barriers"),
        Some(Stall::Fetch) => ("fetch", "fetching instructions"),
        Some(Stall::Dependency) => ("dependency", "waiting for a result"),
        Some(Stall::VectorAluBusy) => ("VALU busy", "queueing for the vector ALU"),
        Some(Stall::MatrixBusy) => ("MFMA busy", "queueing for the matrix cores"),
        Some(Stall::ScalarBusy) => ("SALU busy", "queueing for the scalar unit"),
        Some(Stall::VectorMemoryBusy) => ("L1 busy", "queueing for the vector memory pipeline"),
        Some(Stall::LdsBusy) => ("LDS busy", "queueing for the LDS"),
    }
}
