//! Times all of wavetank's checks against Oclgrind's detection of data races, and measures their shadow memory.

mod launcher;
mod shadow;

use std::fmt;
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use serde::Serialize;
use wavetank_testkit::HipKit;

use self::launcher::CheckedKernel;
use self::shadow::Shadow;
use crate::opencl::OpenCl;
use crate::report::{FORMAT_VERSION, geometric_mean, heading, row};
use crate::timing::{Timed, check_outputs, median, milliseconds_since};
use crate::workloads::{self, Scale, Workload};
use crate::{cpu_name, peers, show_progress};

#[derive(clap::Args)]
pub struct Options {
    /// Run these kernels in place of the first six, and leave out shadow memory
    #[arg(value_parser = PossibleValuesParser::new(workloads::ALL.iter().map(|workload| workload.name)))]
    kernels: Vec<String>,
    /// Timed runs of each kernel on wavetank; Oclgrind has one
    #[arg(long, default_value = "11")]
    runs: NonZeroUsize,
    /// Divide each kernel's work by this, on both sides; 1 gives the sizes of the main benchmark
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=64))]
    shrink: u32,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    format_version: u32,
    cpu: String,
    oclgrind_version: String,
    runs: usize,
    shrink: u32,
    kernels: Vec<KernelTimes>,
    /// Of the kernels' `times_as_fast`.
    geometric_mean: f64,
    /// Absent when only some kernels were asked for.
    shadow_memory: Option<Vec<Shadow>>,
}

#[derive(Serialize)]
struct KernelTimes {
    name: &'static str,
    wavetank_ms: f64,
    oclgrind_ms: f64,
    times_as_fast: f64,
}

pub fn main(options: &Options) -> Result<()> {
    let kit = HipKit::installed().map_err(|reason| anyhow!(reason))?;
    let shadow_memory = options.kernels.is_empty().then(|| shadow::measure(&kit)).transpose()?;

    let oclgrind = peers::oclgrind(true)?;
    let measure = |workload: &Workload| measure(workload, &kit, &oclgrind, options).context(workload.name);
    let kernels = workloads::chosen(&options.kernels, workloads::FIRST_SIX)
        .into_iter()
        .map(measure)
        .collect::<Result<Vec<_>>>()?;
    let report = Report {
        format_version: FORMAT_VERSION,
        cpu: cpu_name()?,
        oclgrind_version: oclgrind.version()?.trim_start_matches("Oclgrind ").to_owned(),
        runs: options.runs.get(),
        shrink: options.shrink,
        geometric_mean: geometric_mean(kernels.iter().map(|kernel| kernel.times_as_fast)),
        kernels,
        shadow_memory,
    };
    crate::print(&report, options.json)
}

fn measure(workload: &Workload, kit: &HipKit, oclgrind: &OpenCl, options: &Options) -> Result<KernelTimes> {
    show_progress(workload.name);
    let launch = workload.launch(Scale::divided_by(options.shrink));
    let (mut ours, mut theirs) =
        (CheckedKernel::prepare(kit, workload, &launch)?, oclgrind.prepare(workload, &launch)?);

    // Our runs lie on both sides of Oclgrind's one, in case the machine changes speed.
    let runs = options.runs.get();
    (0..runs.div_ceil(2)).try_for_each(|_| ours.run())?;
    let start = Instant::now();
    theirs.run()?;
    let oclgrind_ms = milliseconds_since(start);
    (0..runs / 2).try_for_each(|_| ours.run())?;

    check_outputs(&launch, &ours, &theirs)?;
    let wavetank_ms = median(&ours.kernel_ms);
    Ok(KernelTimes { name: workload.name, wavetank_ms, oclgrind_ms, times_as_fast: oclgrind_ms / wavetank_ms })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cpu, oclgrind_version, runs, shrink, .. } = self;
        write!(f, "{cpu}; Oclgrind {oclgrind_version}; work divided by {shrink}; ")?;
        writeln!(f, "our times are medians of {runs} runs. All outputs agree.")?;
        heading(f, &["Kernel", "wavetank, ms", "Oclgrind, ms", "Times as fast"])?;
        for kernel in &self.kernels {
            let figures = [kernel.wavetank_ms, kernel.oclgrind_ms, kernel.times_as_fast];
            row(f, kernel.name, &figures.map(|figure| format!("{figure:.1}")))?;
        }
        row(f, "Geometric mean", &["", "", &format!("{:.1}", self.geometric_mean)])?;

        let Some(shadows) = &self.shadow_memory else { return Ok(()) };
        heading(f, &["Kernel", "Touched, MB", "Unchecked, MB", "Checked, MB", "Shadow ratio"])?;
        shadows.iter().try_for_each(|shadow| {
            let figures = [shadow.touched_mb, shadow.unchecked_peak_mb, shadow.checked_peak_mb, shadow.ratio];
            row(f, shadow.name, &figures.map(|figure| format!("{figure:.2}")))
        })
    }
}
