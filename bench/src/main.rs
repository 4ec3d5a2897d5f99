//! The benchmark behind `cargo xtask bench`. `docs/performance.md` gives the method.

mod analyze;
mod check;
mod child;
mod footprint;
mod mca;
mod model;
mod native;
mod openblas;
mod opencl;
mod peers;
mod recording;
mod report;
mod simulator;
mod suite;
mod timing;
mod workloads;

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand, ValueEnum};
use wavetank_testkit::HipKit;

use crate::suite::Part;

/// Runs the same kernels on wavetank and on its peers, and compares their outputs, times and memory.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench", args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Options {
    #[command(subcommand)]
    other: Option<OtherBenchmark>,
    /// Run only these OpenCL kernels; without --only, just the `kernels` part
    #[arg(value_parser = PossibleValuesParser::new(workloads::ALL.iter().map(|workload| workload.name)))]
    kernels: Vec<String>,
    /// Run only these parts
    #[arg(long, value_name = "PARTS", value_delimiter = ',', conflicts_with = "timing")]
    only: Vec<Part>,
    /// Time the timing model on the first six kernels, and a sample of a large SGEMM against the whole
    #[arg(long)]
    timing: bool,
    /// Timed runs of each kernel on each side; the matrix, scaling and stream parts have a quarter as many
    #[arg(long, default_value = "21")]
    runs: NonZeroUsize,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    /// PoCL's conda prefix, which the task supplies
    #[arg(long, hide = true)]
    pocl: Option<PathBuf>,
    /// Be the process whose cost is PoCL's start-up
    #[arg(long, hide = true)]
    start_pocl: bool,
}

#[derive(Subcommand)]
enum OtherBenchmark {
    /// Time `wavetank analyze` against a bare pass of the `csv` crate
    Analyze(analyze::Options),
    /// Time `wavetank check` against Oclgrind's detection of data races, and measure its shadow memory
    Check(check::Options),
    /// Time `wavetank mca` against llvm-mca
    Mca(mca::Options),
}

fn main() -> Result<()> {
    let options = Options::parse();
    match &options.other {
        Some(OtherBenchmark::Analyze(options)) => return analyze::main(options),
        Some(OtherBenchmark::Check(options)) => return check::main(options),
        Some(OtherBenchmark::Mca(options)) => return mca::main(options),
        None => {}
    }
    let pocl = options.pocl.as_deref().context("start this with `cargo xtask bench`, which finds PoCL")?;
    if options.start_pocl {
        return footprint::start_pocl(pocl);
    }
    let kit = HipKit::installed().map_err(|reason| anyhow!(reason))?;
    if options.timing {
        return print(&model::measure(&options.kernels, &kit, &peers::pocl(pocl)?, options.runs.get())?, options.json);
    }
    let usual = if options.kernels.is_empty() { Part::value_variants() } else { &[Part::Kernels] };
    let parts = if options.only.is_empty() { usual } else { &options.only };
    print(&suite::measure(parts, &options.kernels, &kit, pocl, options.runs.get())?, options.json)
}

fn print(report: &(impl serde::Serialize + ToString), json: bool) -> Result<()> {
    let text = if json { serde_json::to_string_pretty(report)? + "\n" } else { report.to_string() };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn show_progress(step: &str) {
    if io::stderr().is_terminal() {
        eprintln!("Measuring {step}");
    }
}

fn cpu_name() -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
    let name = cpuinfo.lines().find_map(|line| line.strip_prefix("model name\t: "));
    Ok(name.unwrap_or("unnamed CPU").to_owned())
}
