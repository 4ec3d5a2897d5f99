//! A profile, from the choice of its folder to the summary.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavetank_analysis::{Request, analyse};
use wavetank_machine::Machine;
use wavetank_recording::{Description, Destination, MeasuredCeilings, Simulation};
use wavetank_report as report;

use super::filter::Filter;
use super::recorder::{Process, Recorders};
use super::{roofline, system};
use crate::commands::analyze::terminal;
use crate::commands::options::MachineOptions;

/// The longest name of a file.
const MAX_NAME_BYTES: usize = 255;
/// How much of a process's command line says which it is.
const SHOWN_COMMAND: usize = 80;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "The workload folder")]
pub struct FolderOptions {
    /// The workload's name [default: the program's, or the kernel's]
    #[arg(id = "workload", short = 'n', long = "name", value_name = "NAME", value_parser = plain_name)]
    pub name: Option<String>,

    /// Where to write it [default: workloads/NAME/GPU]
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub path: Option<PathBuf>,

    /// Replace a recording that is there
    #[arg(long)]
    pub force: bool,

    /// Leave out roofline.csv, whose microbenchmarks run once for each machine
    #[arg(long)]
    pub no_roof: bool,
}

fn plain_name(name: &str) -> Result<String, &'static str> {
    match name {
        _ if name.trim().is_empty() => Err("it is empty"),
        _ if name.starts_with('.') || name.contains(|c: char| c == '/' || c.is_control()) => {
            Err("it names a folder in workloads/, so it has no `/` and no leading `.`; give a path with -p")
        }
        _ if name.len() > MAX_NAME_BYTES => Err("it is too long for a folder's name"),
        _ => Ok(name.into()),
    }
}

pub struct Session {
    path: PathBuf,
    may_replace: bool,
    description: Description,
}

impl Session {
    /// Refuses whatever would waste the run, and measures the ceilings.
    pub fn begin(
        folder: &FolderOptions,
        default_name: &str,
        flags: &MachineOptions,
        machine: &Machine,
        sampled: bool,
        command: Vec<String>,
    ) -> Result<Session> {
        let name = folder.name.clone().or_else(|| plain_name(default_name).ok()).unwrap_or("program".into());
        let system = system::describe(machine, &name, &command.join(" "), !folder.no_roof)?;
        let path = folder.path.clone().unwrap_or_else(|| PathBuf::from_iter(["workloads", &name, &system.model]));
        drop(Destination::reserve(&path, folder.force)?);
        let rates = (!folder.no_roof).then(|| roofline::rates(machine)).transpose();
        let rates = rates.context("cannot measure the roofline, which --no-roof leaves out")?;
        let of_each_gpu = |values: &Vec<_>| {
            Vec::from_iter(
                (0..machine.num_gpus().into()).map(|device| MeasuredCeilings { device, values: values.clone() }),
            )
        };
        let simulation = Simulation {
            wavetank_version: env!("WAVETANK_VERSION").into(),
            machine: flags.gpu.to_string_lossy().into_owned(),
            overrides: flags.overrides.set.iter().map(ToString::to_string).collect(),
            command,
            sampled,
            bad_ending: None,
        };
        let ceilings = rates.iter().flat_map(of_each_gpu).collect();
        let description = Description { name, system, simulation, machine: machine.to_json() + "\n", ceilings };
        Ok(Session { path, may_replace: folder.force, description })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Until now nothing is on the disk, so Ctrl-C leaves nothing behind.
    pub fn stage(self) -> Result<Staging> {
        Ok(Staging { destination: Destination::reserve(&self.path, self.may_replace)?, description: self.description })
    }
}

pub struct Staging {
    destination: Destination,
    description: Description,
}

impl Staging {
    pub fn recorders(&self, filter: Filter) -> Recorders {
        let (staging, architecture) = (self.destination.staging().into(), self.description.system.architecture);
        Recorders { staging, architecture, filter, made: 0.into() }
    }

    /// Puts the recordings in place, and gives the folder of each with its process's command. There may be none.
    pub fn finish(mut self, processes: Vec<Process>, bad_ending: Option<String>) -> Result<Vec<Folder>> {
        self.description.simulation.bad_ending = bad_ending;
        let (mut staged, failure) = (Vec::new(), || format!("cannot write {}", self.destination.path().display()));
        for Process { command, written, .. } in processes {
            let Some(written) = written.with_context(failure)? else { continue };
            written.describe(&self.description, &command).with_context(failure)?;
            staged.push(Folder { path: written.folder, dispatches: written.dispatches, command });
        }
        if staged.is_empty() {
            return Ok(staged);
        }
        let places = self.destination.publish(&Vec::from_iter(staged.iter().map(|folder| folder.path.as_path())))?;
        Ok(staged.into_iter().zip(places).map(|(folder, path)| Folder { path, ..folder }).collect())
    }
}

/// One process's recording.
pub struct Folder {
    pub path: PathBuf,
    dispatches: u64,
    command: Vec<String>,
}

/// Says on stderr where the recordings are.
pub fn announce(folders: &[Folder]) {
    for Folder { path, dispatches, command } in folders {
        let mut line = format!("wavetank: wrote {dispatches} dispatch{}", if *dispatches == 1 { "" } else { "es" });
        if folders.len() > 1 {
            line += &format!(" of `{:.SHOWN_COMMAND$}`", command.join(" "));
        }
        terminal::say(&format!("{line} to {}", path.display()));
    }
}

/// Prints the one-screen analysis of a folder, after an empty line.
pub fn print_summary(path: &Path) -> Result<()> {
    summarise(path, &format!("wavetank analyze -p {}", terminal::quoted(&report::printable(&path.to_string_lossy()))))
}

/// `command` is the one that takes the flags which the summary offers.
pub fn summarise(path: &Path, command: &str) -> Result<()> {
    let recording = terminal::open(path, false)?;
    let request = Request { blocks: report::summary_blocks(1), max_diagnoses: Some(10), ..Request::default() };
    let analysis = analyse(&recording, &request)?;
    analysis.warnings.iter().for_each(|warning| terminal::say(&format!("warning: {warning}")));
    let mut out = io::BufWriter::new(io::stdout().lock());
    let view = terminal::adapt(report::Options::default());
    match writeln!(out)
        .and_then(|()| report::write_summary(&mut out, &[analysis], &view))
        .and_then(|()| writeln!(out, "       Add these to: {command}"))
        .and_then(|()| out.flush())
    {
        // A reader that has seen enough must not change the program's status.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
