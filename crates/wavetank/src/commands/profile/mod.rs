//! `wavetank profile`: runs a program on the timing model, and writes what that measured as a workload folder.

mod collector;
mod filter;
mod local;
mod recorder;
mod roofline;
mod session;
mod system;

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavetank_gpu::Timing;

use self::collector::Collector;
use self::filter::Filter;
pub use self::local::ProfileOptions;
use self::session::{FolderOptions, Session};
pub use self::session::{print_summary, summarise};
pub use self::system::architecture;
use super::analyze::terminal;
use super::options::hiding;
use super::page::PageOptions;
use super::run::{self, Ending, Run};
use super::watch::signals;

/// Predict a program's counters and times, write them as a workload folder, and say what limits each kernel
#[derive(clap::Args)]
#[group(skip)]
#[command(mut_args = hiding(&["timing", "shuffle", "trace"]))]
pub struct Args {
    #[command(flatten)]
    run: run::Args,

    #[command(flatten)]
    folder: FolderOptions,

    #[command(flatten)]
    filter: Filter,

    #[command(flatten)]
    page: PageOptions,
}

pub fn main(Args { run: args, folder, filter, page }: Args) -> Result<ExitCode> {
    let page = page.prepare(&[&(&args.command[0]).into(), &(&args.machine.gpu).into()])?;
    let mut run = Run::prepare(&args, run::Purpose::Profile)?;
    let command = args.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let program = Path::new(&args.command[0]).file_name().unwrap_or_default().to_string_lossy();
    let sampled = run.settings.timing.is_some_and(|timing| Timing::from(timing).sample);
    let session = Session::begin(&folder, &program, &args.machine, &run.machine, sampled, command)?;
    page.iter().try_for_each(|page| page.keep_out_of(session.path()))?;
    let staging = session.stage()?;
    let collector = Collector::start(staging.recorders(filter.clone())).context("cannot listen for the program")?;
    (run.settings.profile, run.keeps_stdout) = (Some(collector.address().into()), true);
    let ending = run.execute()?;

    let processes = collector.finish();
    let why_empty = filter.explain_miss(&processes);
    let folders = staging.finish(processes, trouble(&ending))?;
    session::announce(&folders);
    match folders.first() {
        Some(folder) => print_summary(&folder.path)?,
        None if matches!(ending, Ending::NotStarted(_)) => {}
        None => why_empty.lines().for_each(terminal::say),
    }
    if let Some((page, folder)) = page.zip(folders.first()) {
        signals::stop_catching();
        page.show_folder(&folder.path)?;
    }
    Ok(ending.exit())
}

fn trouble(ending: &Ending) -> Option<String> {
    match ending {
        Ending::NotStarted(_) => Some("did not start".into()),
        Ending::TimedOut => Some("timed out".into()),
        Ending::Exited(status) => match (status.signal(), status.code()) {
            (Some(signal), _) => Some(format!("was ended by signal {signal}")),
            (None, code) => code.filter(|&code| code != 0).map(|code| format!("exited with status {code}")),
        },
    }
}
