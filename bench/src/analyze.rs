//! Times `wavetank analyze` against a bare pass of the `csv` crate over the same file.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::footprint::{medians, take_turns};
use crate::report::{FORMAT_VERSION, ProcessCost};
use crate::{cpu_name, recording, show_progress};

const DISPATCHES: [usize; 2] = [1_000, 10_000];
/// The one screen, every table, and every metric for programs.
const FLAGS: [&[&str]; 4] = [&[], &["--all"], &["--format", "csv"], &["--format", "json"]];

#[derive(clap::Args)]
pub struct Options {
    /// Timed runs of each command
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
    /// Write the recordings into this folder and leave them, for profiling
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Be the process that makes the bare pass over this file
    #[arg(long, hide = true)]
    bare_pass: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    format_version: u32,
    cpu: String,
    runs: usize,
    cases: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    command: String,
    dispatches: usize,
    file_mb: f64,
    bare_pass_ms: f64,
    analyze: ProcessCost,
    /// The median of the command's time over that of the bare pass just before it.
    ratio: f64,
}

pub fn main(options: &Options) -> Result<()> {
    if let Some(file) = &options.bare_pass {
        return bare_pass(file);
    }
    let scratch = tempfile::tempdir()?;
    let mut cases = Vec::new();
    for dispatches in DISPATCHES {
        show_progress(&format!("{dispatches} dispatches"));
        let folder = options.keep.as_deref().unwrap_or(scratch.path()).join(dispatches.to_string());
        recording::write(&folder, dispatches)?;
        for flags in FLAGS {
            cases.push(measure(&folder, dispatches, flags, options.runs.get())?);
        }
    }
    let report = Report { format_version: FORMAT_VERSION, cpu: cpu_name()?, runs: options.runs.get(), cases };
    crate::print(&report, options.json)
}

/// The crate's fastest way through a file: one byte record, reused, and nothing converted.
fn bare_pass(file: &Path) -> Result<()> {
    let mut reader = csv::Reader::from_path(file)?;
    let (mut record, mut rows) = (csv::ByteRecord::new(), 0);
    while reader.read_byte_record(&mut record)? {
        rows += 1;
    }
    ensure!(rows > 0, "{} has no rows", file.display());
    Ok(())
}

fn measure(folder: &Path, dispatches: usize, flags: &[&str], runs: usize) -> Result<Case> {
    let file = folder.join("pmc_perf.csv");
    let mut bare = Command::new(env::current_exe()?);
    bare.args(["analyze", "--bare-pass"]).arg(&file);
    let mut analyze = Command::new(env::current_exe()?.with_file_name("wavetank"));
    analyze.args(["analyze", "-p"]).arg(folder).args(flags).stderr(std::process::Stdio::null());

    let (ours, theirs, ratio) = take_turns(&mut analyze, &mut bare, runs)?;
    Ok(Case {
        command: [&["analyze"], flags].concat().join(" "),
        dispatches,
        file_mb: fs::metadata(file)?.len() as f64 / 1e6,
        bare_pass_ms: medians(&theirs).ms,
        analyze: medians(&ours),
        ratio,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}; medians of {} runs\n", self.cpu, self.runs)?;
        writeln!(f, "Command                Dispatches  File MB  Peak MB  csv ms  Our ms  Ratio")?;
        for Case { command, dispatches, file_mb, bare_pass_ms, analyze: ProcessCost { ms, peak_mb }, ratio } in
            &self.cases
        {
            write!(f, "{command:<22} {dispatches:>10} {file_mb:>8.1} {peak_mb:>8.1} ")?;
            writeln!(f, "{bare_pass_ms:>7.0} {ms:>7.0} {ratio:>6.2}")?;
        }
        Ok(())
    }
}
