//! Flags that several subcommands share.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;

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
}

impl MachineOptions {
    /// A machine that can run code, and the number of threads to run it on.
    pub fn load(&self) -> anyhow::Result<(Machine, NonZeroUsize)> {
        let machine = load_machine(&self.gpu)?;
        machine.isa()?;
        let chosen = self.threads.map_or(machine.num_threads(), |threads| NonZeroUsize::new(threads as usize));
        let threads = chosen.map_or_else(std::thread::available_parallelism, Ok)?;
        Ok((machine, threads))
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
