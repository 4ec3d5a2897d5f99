//! Compares the timing model's predictions with measurements on hardware. `docs/accuracy.md` gives the method.

mod applications;
mod curves;
mod docs;
mod gpus;
mod plan;
mod plot;
mod reference;
mod results;
mod roofline;
mod runner;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::plan::Selection;
use crate::results::Results;
use crate::runner::Runner;

/// Runs rewritten benchmarks on the timing model, and compares their figures with those measured on hardware.
#[derive(Parser)]
#[command(name = "cargo xtask accuracy", bin_name = "cargo xtask accuracy")]
struct Options {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    runner: Runner,
    /// List the chosen points, and run nothing
    #[arg(long)]
    list: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Run nothing, and report the results that an earlier --json printed
    #[arg(long, value_name = "FILE", conflicts_with = "list")]
    from: Option<PathBuf>,
    /// Rewrite the tables and plots of docs/accuracy.md
    #[arg(long)]
    write_docs: bool,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let mut out = io::stdout();
    let results = if let Some(path) = &options.from {
        let read = || Results::from_json(&fs::read_to_string(path)?);
        read().with_context(|| format!("cannot read {}", path.display()))?
    } else {
        let runs = options.selection.plan()?;
        if options.list {
            let mut points = runs.iter().flat_map(|run| &run.points);
            return Ok(points.try_for_each(|point| writeln!(out, "{}", point.title()))?);
        }
        options.runner.run_all(&runs)?
    };

    if options.json {
        writeln!(out, "{}", results.to_json()?)?;
    } else {
        write!(out, "{}", results.tables())?;
    }
    ensure!(results.failures.is_empty(), "some points have no prediction:\n  {}", results.failures.join("\n  "));
    if options.write_docs {
        docs::write(&results)?;
    }
    Ok(())
}
