//! `wavetank check`, and `launch --check`: runs kernels under the checker, and reports what it finds.

mod findings;
mod sarif;
mod suppressions;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use wavetank_analysis::NamePattern;
use wavetank_driver::CheckSettings;
use wavetank_gpu::{Auditor, CheckOptions, Finding, Kind, Kinds, RUNTIME_KERNELS};

use self::findings::Findings;
use self::suppressions::Suppressions;
use super::launch::files;
use super::options::hiding;
use super::run::{self, Ending, Run};
use super::watch::seconds;

/// Find a program's bugs: bad accesses, unwritten memory, races, missing waits and barriers, and deadlocks
#[derive(clap::Args)]
#[group(skip)]
#[command(mut_args = hiding(&["timing", "sample", "max_ticks", "trace"]), after_help = kinds())]
pub struct Args {
    #[command(flatten)]
    run: run::Args,

    #[command(flatten)]
    flags: CheckFlags,

    /// Only kernels whose names contain this, where `*` is anything, or match it as a regular expression; may be repeated
    #[arg(short = 'k', long = "kernel", value_name = "PATTERN", help_heading = "Checking")]
    kernels: Vec<NamePattern>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Checking")]
pub struct CheckFlags {
    /// Also find the instructions that make a NaN or an infinity from finite inputs
    #[arg(long)]
    nan: bool,

    /// Look only for these kinds; `wavetank check --help` lists them
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    only: Vec<Kinds>,

    /// Do not look for these kinds
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    skip: Vec<Kinds>,

    /// Silence the findings that a file lists, with a line such as `race:histogram` for each; may be repeated
    #[arg(long, value_name = "FILE")]
    suppressions: Vec<PathBuf>,

    /// Also write the findings to a file: SARIF if its name has `.sarif`, and otherwise JSON; may be repeated
    #[arg(long, value_name = "FILE")]
    report: Vec<PathBuf>,

    /// How long waves may wait with nothing changing before that is a deadlock [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    patience: Option<Duration>,
}

fn kinds() -> String {
    let lines = Kind::all().map(|kind| format!("  {:23}{}\n", kind.name(), kind.summary()));
    format!("Kinds:\n{}  {:23}Groups of the above", String::from_iter(lines), "bounds, race")
}

pub fn main(Args { run: args, flags, kernels }: Args) -> Result<ExitCode> {
    let program = run::program::find(&args.command[0]).unwrap_or_default();
    let chooses_kernels = !kernels.is_empty();
    let audit = flags.begin(kernels, &[&program, &PathBuf::from(&args.machine.gpu)])?;
    let mut run = Run::prepare(&args, run::Purpose::Check)?;
    run.settings.check = Some(CheckSettings { options: audit.options, chooses_kernels });
    run.auditor = Some(audit.clone());
    let ending = run.execute()?;
    if matches!(ending, Ending::NotStarted(_)) {
        return Ok(ending.exit());
    }
    Ok(if audit.conclude()? { ExitCode::FAILURE } else { ending.exit() })
}

impl CheckFlags {
    pub fn are_given(&self) -> bool {
        let has_files = !self.suppressions.is_empty() || !self.report.is_empty();
        self.nan || has_files || !self.only.is_empty() || !self.skip.is_empty() || self.patience.is_some()
    }

    /// Finds out now whether the suppressions can be read and the reports written. `others` are the run's other files.
    pub fn begin(&self, kernels: Vec<NamePattern>, others: &[&PathBuf]) -> Result<Arc<Audit>> {
        let is_in = |lists: &[Kinds], kind| lists.iter().any(|kinds| kinds.has(kind));
        let is_wanted = |&kind: &Kind| match kind {
            Kind::Nan if self.nan => true,
            _ if self.only.is_empty() => kind != Kind::Nan,
            _ => is_in(&self.only, kind),
        };
        let kinds = Kinds::from_iter(Kind::all().filter(is_wanted).filter(|&kind| !is_in(&self.skip, kind)));
        ensure!(kinds != Kinds::default(), "--only and --skip leave nothing to look for");
        let inputs = Vec::from_iter(others.iter().copied().chain(&self.suppressions));
        files::check_outputs(&Vec::from_iter(&self.report), &inputs)?;
        Ok(Arc::new(Audit {
            options: CheckOptions { kinds, patience: self.patience.unwrap_or(Duration::from_secs(5)) },
            kernels,
            reports: self.report.clone(),
            findings: Mutex::new(Findings::new(Suppressions::read(&self.suppressions)?)),
        }))
    }
}

/// Gathers the findings of all of a run's processes.
pub struct Audit {
    pub options: CheckOptions,
    kernels: Vec<NamePattern>,
    reports: Vec<PathBuf>,
    findings: Mutex<Findings>,
}

impl Auditor for Audit {
    fn wants(&self, kernel: &str) -> bool {
        let is_wanted = self.kernels.is_empty() || self.kernels.iter().any(|pattern| pattern.matches(kernel));
        self.findings().has_checked |= is_wanted;
        is_wanted
    }

    fn hear(&self, finding: Finding) {
        // Only the runtime's authors can mend a race among its own waves.
        let is_theirs =
            finding.kernel.starts_with(RUNTIME_KERNELS) && finding.kind.is_race() && self.kernels.is_empty();
        if !is_theirs {
            self.findings().add(finding);
        }
    }
}

impl Audit {
    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Prints the findings and writes the reports. Says whether there was any.
    pub fn conclude(&self) -> Result<bool> {
        let findings = self.findings();
        let mut printed = text::describe(&findings);
        if !self.kernels.is_empty() && !findings.has_checked {
            printed += "note: no kernel matches -k, so nothing was checked\n";
        }
        // A closed stderr must not cost the reports.
        _ = io::stderr().write_all(printed.as_bytes());
        for path in &self.reports {
            let is_sarif =
                path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(".sarif"));
            let report = if is_sarif { sarif::log(&findings.reported) } else { findings.to_json() };
            let mut bytes = Vec::new();
            wavetank_report::write_json(&mut bytes, &report)?;
            files::save(path, &bytes)?;
        }
        Ok(!findings.reported.is_empty())
    }
}
