//! `wavetank demo`: built-in kernels, checked against the host.

mod kernels;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser};
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;
use wavetank_gpu::direct::{self, Argument, Launch, Number, Program};
use wavetank_gpu::{Device, Options, Timing};

use self::kernels::{DEMOS, Demo, Input};
use super::options::MachineOptions;
use super::page::PageOptions;
use super::profile::{self, ProfileOptions};

const FORMAT_VERSION: u32 = 1;
/// What `--profile` writes into.
const KEPT_FOLDER: &str = "workloads/demo";
const BUNDLE: &[u8] = include_bytes!("../../../demos/kernels.bundle");

/// Run built-in kernels and check their results; this needs nothing else installed
#[derive(clap::Args)]
pub struct Args {
    /// The demo to run [default: all of them]
    #[arg(ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(DEMOS.map(|demo| PossibleValue::new(demo.name).help(demo.description))))]
    name: Option<String>,

    #[command(flatten)]
    machine: MachineOptions,

    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    profile: ProfileOptions,

    #[command(flatten)]
    page: PageOptions,
}

#[derive(Default, Serialize)]
struct Outcome {
    name: &'static str,
    waves: u64,
    instructions: u64,
    host_seconds: f64,
    /// The fault's report, or the first wrong value.
    problem: Option<String>,
}

impl Args {
    fn chosen(&self) -> impl Iterator<Item = &'static Demo> {
        DEMOS.iter().filter(|demo| self.name.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(demo.name)))
    }
}

pub fn main(args: Args) -> Result<ExitCode> {
    let page = args.page.prepare(&[&(&args.machine.gpu).into()])?;
    let (machine, options) = args.machine.load_for(args.profile.purpose())?;
    let device = direct::device(machine, options.clone())?;
    let profile = args.profile.begin(&device, &args.machine, "demo")?;
    page.iter().zip(&profile).try_for_each(|(page, profile)| page.keep_out_of(profile.path()))?;
    let program = Program::new(&device, BUNDLE).context("the demos")?;
    let (mut stdout, gpu) = (io::stdout().lock(), device.machine());
    if !args.json {
        writeln!(stdout, "{} ({}, {} CUs)\n", gpu.name(), gpu.processor().name, gpu.compute_units())?;
        writeln!(stdout, "{:46} {:>6} {:>13} {:>10}  result", "kernel", "waves", "instructions", "host time")?;
    }
    let mut outcomes = Vec::new();
    for demo in args.chosen() {
        let outcome = run(&device, &program, demo)?;
        let Outcome { name, waves, instructions, host_seconds, problem } = &outcome;
        if !args.json {
            let verdict = if problem.is_none() { "matches the host" } else { "FAILED" };
            let (description, time) = (demo.description, host_seconds * 1e3);
            writeln!(stdout, "{name:11} {description:34} {waves:6} {instructions:13} {time:7.1} ms  {verdict}")?;
        }
        problem.iter().for_each(|problem| eprintln!("error: {problem}"));
        outcomes.push(outcome);
    }
    let passed = outcomes.iter().all(|outcome| outcome.problem.is_none());
    let folder = profile.map_or(Ok(None), |profile| profile.save((!passed).then(|| "exited with status 1".into())))?;
    if args.json {
        let mut report =
            json!({ "format_version": FORMAT_VERSION, "gpu": gpu.name(), "passed": passed, "demos": outcomes });
        folder.iter().for_each(|folder| report["profile"] = folder.to_string_lossy().into());
        writeln!(stdout, "{report:#}")?;
    } else if let Some(folder) = &folder {
        writeln!(stdout, "\nwrote {}", folder.display())?;
        profile::print_summary(folder)?;
    } else if passed
        && page.is_none()
        && let Err(error) = show_profile(&args, &device, options.clone())
    {
        eprintln!("note: there is no profile: {error:#}");
    }
    match (page, folder) {
        (Some(page), Some(folder)) => page.show_folder(&folder)?,
        (Some(page), None) => {
            let (temporary, folder) = profile_again(&args, &device, options, DEMOS.len())?;
            page.show_as(&folder, Path::new(KEPT_FOLDER), temporary)?;
        }
        (None, _) => {}
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints the summary of the first demo.
fn show_profile(args: &Args, device: &Device, options: Options) -> Result<()> {
    let (_temporary, folder) = profile_again(args, device, options, 1)?;
    profile::summarise(&folder, &format!("wavetank demo --profile && wavetank analyze -p {KEPT_FOLDER}"))
}

/// Runs the first `count` demos again, on the timing model, and records them in a folder that is not kept.
fn profile_again(args: &Args, device: &Device, options: Options, count: usize) -> Result<(TempDir, PathBuf)> {
    let timing = Some(Timing::default());
    let device = direct::device(device.machine().clone(), Options { timing, ..options })?;
    let temporary = tempfile::tempdir()?;
    let profile = ProfileOptions::quick(temporary.path().join("demo")).begin(&device, &args.machine, "demo")?;
    let program = Program::new(&device, BUNDLE)?;
    args.chosen().take(count).try_for_each(|demo| run(&device, &program, demo).map(drop))?;
    let folder = profile.map_or(Ok(None), |profile| profile.save(None))?;
    Ok((temporary, folder.context("no demo ran to its end")?))
}

fn run(device: &Device, program: &Program, demo: &Demo) -> Result<Outcome> {
    let job = (demo.prepare)(&mut fastrand::Rng::with_seed(1));
    let (mut sources, mut result) = (Vec::new(), None);
    let upload =
        |words: Vec<u32>| direct::upload(device, &Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)));
    let mut launch = Launch { grid: job.grid, block: job.block, ..Launch::default() };
    for input in job.inputs {
        launch.arguments.push(match input {
            Input::Integer(value) => Argument::Number(Number::Integer(4), value.into()),
            Input::Float(value) => Argument::Number(Number::Float(4), value.to_bits().into()),
            Input::Buffer(words) => Argument::Pointer(sources.push_mut(upload(words)?).address()),
            Input::Result(words) => Argument::Pointer(result.insert(upload(words)?).address()),
        });
    }

    let (kernel, start) = (program.kernel(Some(demo.name))?, Instant::now());
    let launched = kernel.launch(&launch);
    let outcome = Outcome { name: demo.name, host_seconds: start.elapsed().as_secs_f64(), ..Outcome::default() };
    let statistics = match launched {
        Err(fault @ direct::Error::Fault { .. }) => return Ok(Outcome { problem: Some(fault.to_string()), ..outcome }),
        launched => launched?,
    };

    let mut found = vec![[0; 4]; job.expected.len()];
    result.expect("each demo has a result").read(0, found.as_flattened_mut()).expect("as long as what is expected");
    let mut pairs = found.into_iter().map(u32::from_le_bytes).zip(job.expected).enumerate();
    let problem = pairs.find(|(_, (found, expected))| found != expected).map(|(index, (found, expected))| {
        format!("element {index} of {}'s result is {found:#010x}, but the host has {expected:#010x}", demo.name)
    });
    Ok(Outcome { waves: statistics.waves, instructions: statistics.instructions, problem, ..outcome })
}
