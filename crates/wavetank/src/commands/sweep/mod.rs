//! `wavetank sweep`: a profile for each combination of settings.

mod checks;
mod console;
mod results;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, thread};

use anyhow::{Context, Result};
use clap::ValueHint;
use serde_json::Number;
use wavetank_analysis::Quantity;
use wavetank_report::{Listing, counted};
use wavetank_sweep::{Folder, Host, Interrupted, Point, PointFolder, Slurm, Spec, run_locally};

use self::console::Console;
use self::results::Results;
use super::analyze::terminal::say;
use super::listing::ListingOptions;
use super::watch::signals::{self, Signals};

const SOME_FAILED: u8 = 1;
const ON_SLURM: &str = "On a cluster";

/// Profile a program for each combination of GPUs, parameters, arguments and environment values
#[derive(clap::Args)]
#[command(after_help = r#"A sweep file:
  command = ["./gemm", "{size}"]
  gpu = ["mi300x", "mi210"]
  metrics = ["time", "l2.hit_rate"]   # any name that `analyze --fail-if` takes
  [set]
  l2_size_kb = [2048, 8192]
  [args]
  size = [128, 256, 512]
  [env]
  TILE = [16, 32]

Run it again to resume. The exit status is 1 if a point failed."#)]
pub struct Args {
    /// The sweep file, in TOML
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    file: PathBuf,

    /// The folder for the points, the CSV and the plots [default: sweeps/NAME, for NAME.toml]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: Option<PathBuf>,

    /// How many points run at once [default: as many as the cores hold, or as Slurm allows]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Run the finished points again too
    #[arg(long)]
    force: bool,

    /// Only list the points, and which are finished
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    listing: ListingOptions,

    /// Submit the points to Slurm, as a job array; the flags here take the place of the file's [slurm]
    #[arg(long, help_heading = ON_SLURM)]
    slurm: bool,

    /// The partition
    #[arg(long, value_name = "NAME", requires = "slurm", help_heading = ON_SLURM)]
    partition: Option<String>,

    /// Each point's time limit, as sbatch takes it: 30, or 1:30:00
    #[arg(long, value_name = "TIME", requires = "slurm", help_heading = ON_SLURM)]
    time: Option<String>,

    /// Each point's memory, as sbatch takes it: 4G
    #[arg(long, alias = "mem", value_name = "SIZE", requires = "slurm", help_heading = ON_SLURM)]
    memory: Option<String>,
}

/// Run one point of a sweep
#[derive(clap::Args)]
pub struct PointArgs {
    folder: PathBuf,
}

pub fn run_point(PointArgs { folder }: PointArgs) -> Result<ExitCode> {
    let mut wavetank = Command::new(env::current_exe()?);
    Signals::catch(&[])?.hand_down(&mut wavetank);
    let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
    Ok(if PointFolder(folder).run(wavetank)? { ExitCode::SUCCESS } else { ExitCode::from(SOME_FAILED) })
}

pub fn main(args: Args) -> Result<ExitCode> {
    let mut spec = Spec::read(&args.file, &|name| Quantity::named(name).map(drop))?;
    let slurm = &mut spec.slurm;
    for (flag, key) in
        [(&args.partition, &mut slurm.partition), (&args.time, &mut slurm.time), (&args.memory, &mut slurm.memory)]
    {
        *key = flag.clone().or(key.take());
    }
    slurm.jobs = args.jobs.or(slurm.jobs);
    let name = args.file.file_stem().unwrap_or_default();
    let planned = wavetank_sweep::plan(&spec, &name.to_string_lossy(), env!("WAVETANK_VERSION"));
    let checked = planned.and_then(|points| checks::check(&spec, &points).map(|()| points));
    let points = checked.with_context(|| args.file.display().to_string())?;
    let path = args.output.clone().unwrap_or_else(|| Path::new("sweeps").join(name));
    let sweep = Sweep { spec: &spec, points: &points, path: &path };
    if args.dry_run {
        return args.listing.print(&sweep.plan(args.force, args.listing.is_text())).map(|()| ExitCode::SUCCESS);
    }

    let (folder, mut console) = (Folder::open(&path, &spec.home)?, Console::new(sweep, !args.slurm)?);
    let outcome =
        if args.slurm { on_slurm(&args, &folder, &mut console) } else { locally(&args, &folder, &mut console) };
    let (failures, signal) = console.finish();
    if let Some(signal) = signal {
        if let Some(error) = outcome.err().filter(|error| !error.is::<Interrupted>()) {
            say(&format!("error: {error:#}"));
        }
        let finished = points.iter().filter(|point| sweep.folder(point).is_finished()).count();
        let advice = if args.force { "the same command without --force resumes" } else { "the same command resumes" };
        say(&format!(
            "wavetank: stopped with {finished} of {} finished; {advice}",
            counted(points.len(), "point", "points")
        ));
        signals::die_of(signal);
    }
    outcome?;
    let results = Results::gather(sweep, failures);
    results.save()?;
    args.listing.print(&results.listing(!args.listing.is_text()))?;
    Ok(if results.announce() { ExitCode::SUCCESS } else { ExitCode::from(SOME_FAILED) })
}

fn locally(args: &Args, folder: &Folder, console: &mut Console) -> Result<()> {
    let fitting = thread::available_parallelism()?.get() / console.sweep.spec.threads;
    let jobs = args.jobs.or(NonZeroUsize::new(fitting)).unwrap_or(NonZeroUsize::MIN);
    run_locally(&console.begin(folder, args.force)?, jobs, console)
}

fn on_slurm(args: &Args, folder: &Folder, console: &mut Console) -> Result<()> {
    let spec = console.sweep.spec;
    let mut slurm = Slurm::new(folder, &spec.slurm, spec.threads.get())?;
    let outcome = slurm.await_earlier(console).and_then(|()| slurm.run(&console.begin(folder, args.force)?, console));
    if outcome.as_ref().is_err_and(|error| error.is::<Interrupted>()) {
        slurm.cancel(console)?;
        console.say("wavetank: cancelled the jobs");
    }
    outcome
}

#[derive(Clone, Copy)]
struct Sweep<'a> {
    spec: &'a Spec,
    points: &'a [Point],
    /// As the user gave it.
    path: &'a Path,
}

impl<'a> Sweep<'a> {
    fn folder(&self, point: &Point) -> PointFolder {
        Folder::place_in(self.path, point)
    }

    /// Each variable's name and value.
    fn settings(&self, point: &'a Point) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.spec.variables.iter().zip(&point.places).map(|(it, &place)| (it.name.as_str(), it.values[place].as_str()))
    }

    fn describe(&self, point: &'a Point) -> String {
        Vec::from_iter(self.settings(point).map(|(name, value)| format!("{name}={value}"))).join(", ")
    }

    /// A column for each variable, and a row for each point. A variable has numbers if they keep all its values'
    /// spelling, so not if they have fractions and are `to_be_rounded`.
    fn listing(&self, to_be_rounded: bool) -> Listing {
        let is_kept = |number: &Number, text: &str| number.to_string() == text && !(to_be_rounded && number.is_f64());
        let number = |text: &str| text.parse().ok().filter(|number| is_kept(number, text));
        let is_numeric =
            Vec::from_iter(self.spec.variables.iter().map(|it| it.values.iter().all(|value| number(value).is_some())));
        let cell = |((_, value), &is_numeric): ((&str, &str), &bool)| {
            if is_numeric { number(value).into() } else { value.into() }
        };
        Listing {
            columns: self.spec.variables.iter().map(|variable| variable.name.clone()).collect(),
            rows: self.points.iter().map(|point| self.settings(point).zip(&is_numeric).map(cell).collect()).collect(),
        }
    }

    fn plan(&self, takes_all: bool, is_text: bool) -> Listing {
        let mut listing = self.listing(is_text);
        listing.columns.push("status".into());
        for (row, point) in listing.rows.iter_mut().zip(self.points) {
            row.push(if !takes_all && self.folder(point).is_finished() { "finished" } else { "to run" }.into());
        }
        listing
    }
}
