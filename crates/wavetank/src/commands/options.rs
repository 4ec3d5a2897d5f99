//! Flags that several subcommands share.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;

use wavetank_gpu::Options;
use wavetank_machine::{DEFAULT_PRESET, MAX_THREADS, Machine};

/// Which GPU to simulate, and on how many host threads.
#[derive(clap::Args)]
pub struct MachineOptions {
    /// The GPU to simulate: a preset (see `wavetank gpu list`), a processor such as gfx90a, or a machine file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_PRESET, value_hint = clap::ValueHint::FilePath)]
    pub gpu: OsString,

    /// Host threads that run waves; 0 means all cores [default: the machine file's `num_threads`, or all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_THREADS)))]
    pub threads: Option<u32>,

    /// How matrix instructions round
    #[arg(long, value_name = "MODE", default_value = "hardware")]
    mfma: Mfma,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mfma {
    /// As the published model of the GPU does
    Hardware,
    /// Plain f32 sums, which are quicker
    Fast,
}

impl MachineOptions {
    /// A machine that can run code, and how to run it.
    pub fn load(&self) -> anyhow::Result<(Machine, Options)> {
        let machine = load_machine(&self.gpu)?;
        machine.isa()?;
        let chosen = self.threads.map_or(machine.num_threads(), |threads| NonZeroUsize::new(threads as usize));
        let threads = chosen.map_or_else(std::thread::available_parallelism, Ok)?;
        Ok((machine, Options { threads, fast_mfma: self.mfma == Mfma::Fast, ..Options::default() }))
    }
}

/// Loads a machine, and prints its warnings.
pub fn load_machine(name_or_path: &OsStr) -> anyhow::Result<Machine> {
    let (machine, warnings) = Machine::load(name_or_path)?;
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    Ok(machine)
}
