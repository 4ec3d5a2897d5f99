//! Flags that several subcommands share.

use std::ffi::{OsStr, OsString};
use std::num::{NonZeroU64, NonZeroUsize};

use anyhow::{Context, ensure};
use wavetank_gpu::{Engine, Options, Timing};
use wavetank_machine::{DEFAULT_PRESET, MAX_THREADS, Machine, Override};

/// Which GPU to simulate, how closely, and on how many host threads.
#[derive(clap::Args)]
pub struct MachineOptions {
    /// The GPU to simulate: a preset (see `wavetank gpu list`), a processor such as gfx90a, or a machine file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_PRESET, value_hint = clap::ValueHint::FilePath)]
    pub gpu: OsString,

    #[command(flatten)]
    pub overrides: Overrides,

    /// Host threads that run waves; 0 means all cores [default: the machine file's `num_threads`, or all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_THREADS)))]
    pub threads: Option<u32>,

    /// How matrix instructions round
    #[arg(long, value_name = "MODE", default_value = "hardware")]
    mfma: Mfma,

    /// How kernels are executed, which changes only how long that takes [default: jit]
    #[arg(long)]
    engine: Option<EngineName>,

    /// Vary the order of waves and workgroups, in the same way for the same seed; this takes one thread
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,

    /// Predict time: kernels run on the timing model, and the GPU's clocks and events report simulated time
    #[arg(long)]
    timing: bool,

    /// Time only a part of each large dispatch, and of each run of like ones, and extrapolate; implies --timing
    #[arg(long)]
    sample: bool,

    /// Stop a dispatch after N cycles of the shader clock; `file` takes the machine file's `max_ticks`; implies --timing
    #[arg(long, value_name = "N|file", value_parser = tick_limit)]
    max_ticks: Option<TickLimit>,
}

/// What a command wants of the GPU, whatever the flags say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Run,
    Check,
    Profile,
}

#[derive(clap::Args)]
pub struct Overrides {
    /// Change a parameter of the machine, as in `l2_size_kb=8192`; `wavetank gpu show --parameters` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Override>,
}

impl Overrides {
    /// Loads a machine and changes it, and prints the warnings of both steps.
    pub fn load(&self, name_or_path: &OsStr) -> anyhow::Result<Machine> {
        let machine = load_machine(name_or_path)?;
        if self.set.is_empty() {
            return Ok(machine);
        }
        let (machine, warnings) = machine.with_overrides(&self.set)?;
        warnings.iter().for_each(|warning| eprintln!("warning: after --set, {warning}"));
        Ok(machine)
    }
}

#[derive(Clone, Copy)]
enum TickLimit {
    OfFile,
    Given(NonZeroU64),
}

fn tick_limit(text: &str) -> Result<TickLimit, &'static str> {
    match text.eq_ignore_ascii_case("file") {
        true => Ok(TickLimit::OfFile),
        false => text.parse().map(TickLimit::Given).or(Err("give a number of cycles above 0, or `file`")),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mfma {
    /// As the published model of the GPU does
    Hardware,
    /// Plain f32 sums, which are quicker
    Fast,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum EngineName {
    /// Compile hot code for the host, if that has AVX2
    Jit,
    /// Generate no code
    Interpreter,
}

impl MachineOptions {
    /// A machine that can run code, and how to run it.
    pub fn load(&self) -> anyhow::Result<(Machine, Options)> {
        self.load_for(Purpose::Run)
    }

    pub fn load_for(&self, purpose: Purpose) -> anyhow::Result<(Machine, Options)> {
        let machine = self.overrides.load(&self.gpu)?;
        machine.isa()?;
        let chosen = self.threads.map_or(machine.num_threads(), |threads| NonZeroUsize::new(threads as usize));
        let threads = chosen.map_or_else(std::thread::available_parallelism, Ok)?;
        let max_cycles = self.max_ticks.map(|limit| match limit {
            TickLimit::Given(ticks) => Ok(ticks.get()),
            TickLimit::OfFile => machine
                .max_ticks()
                .with_context(|| format!("--max-ticks file: {} has no `max_ticks`", machine.origin())),
        });
        let timing = Timing { sample: self.sample, max_cycles: max_cycles.transpose()?, ..Timing::default() };
        let asks_for_time = purpose == Purpose::Profile || self.timing || self.sample || self.max_ticks.is_some();
        let is_stepped = purpose == Purpose::Check || self.shuffle.is_some();
        let obstacle = if purpose == Purpose::Check { "while checking" } else { "with --shuffle" };
        ensure!(!asks_for_time || !is_stepped, "the timing model cannot run {obstacle}");
        let is_timed = asks_for_time || machine.is_clocked() && !is_stepped;
        let (timing, fast_mfma) = (is_timed.then_some(timing), self.mfma == Mfma::Fast);
        let engine = match self.engine {
            Some(EngineName::Jit) => Engine::Jit,
            Some(EngineName::Interpreter) => Engine::Interpreter,
            None => Engine::default(),
        };
        let options = Options { threads, engine, fast_mfma, timing, shuffle: self.shuffle, ..Options::default() };
        options.check(&machine)?;
        Ok((machine, options))
    }
}

/// Keeps the shared flags whose ids start so out of a command's help, where they are refused or change nothing.
pub fn hiding(ids: &'static [&str]) -> impl FnMut(clap::Arg) -> clap::Arg {
    |flag| if ids.iter().any(|id| flag.get_id().as_str().starts_with(id)) { flag.hide(true) } else { flag }
}

/// Loads a machine, and prints its warnings.
pub fn load_machine(name_or_path: &OsStr) -> anyhow::Result<Machine> {
    let (machine, warnings) = Machine::load(name_or_path)?;
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    Ok(machine)
}
