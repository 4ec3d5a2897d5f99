//! What a simulated recording has that one from hardware lacks.

use serde::{Deserialize, Serialize};
use wavetank_tally::Tally;

/// How a simulated recording was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Simulation {
    pub wavetank_version: String,
    /// The preset's name or the machine file's path, as it was given.
    pub machine: String,
    /// Each `--set KEY=VALUE`.
    pub overrides: Vec<String>,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Whether sampling was allowed. [`crate::Dispatch::is_extrapolated`] says where it was used.
    pub sampled: bool,
    /// How the program ended, unless that was with status 0: `exited with status 3`, `was ended by signal 2`.
    pub bad_ending: Option<String>,
}

/// The profile of every instruction, and the source that they came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// In order of first dispatch. A name has several entries if different code ran under it, as in autotuning.
    pub kernels: Vec<KernelCode>,
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelCode {
    /// An index into [`crate::Recording::kernels`].
    pub kernel: usize,
    /// How many dispatches the tallies are summed over: all that were recorded of this code.
    pub dispatches: u64,
    /// Those of the kernel and of the functions that it called, in address order. Some may never have run.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// Its address in the code object, as `wavetank disasm` shows it.
    pub offset: u64,
    /// The function whose code holds it, demangled. Empty if there is no symbol.
    pub function: String,
    pub text: String,
    /// For inlined code, the innermost frame that is not in a system header.
    pub source: Option<SourceLine>,
    pub tally: Tally,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    /// An index into [`Code::files`].
    pub file: usize,
    /// From 1.
    pub line: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    /// As it was when the program was profiled, if it could be read.
    pub text: Option<String>,
}

/// A copy or a fill by one of the GPU's copy engines.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Transfer {
    /// Such as `host to device`.
    pub kind: String,
    pub gpu: u64,
    pub bytes: u64,
    /// On the clock of [`crate::Dispatch::start_ns`], so negative before the first dispatch.
    pub start_ns: f64,
    pub end_ns: f64,
}
