//! Compiles the programs and runs them under wavetank, several at a time.

use std::io::{BufRead, BufReader};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use wavetank_testkit::{HipKit, workspace_root};

use crate::gpus::Gpu;
use crate::plan::{Program, Run, Work};
use crate::reference;
use crate::results::{Point, Results};

#[derive(Args)]
pub struct Runner {
    /// The executable to test [default: the release build, which `cargo xtask` brings up to date]
    #[arg(long, value_name = "PATH")]
    wavetank: Option<PathBuf>,
    /// Override a parameter of the machine, as `wavetank run` does
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Programs to run at once
    #[arg(long, value_name = "N", default_value = "2")]
    jobs: NonZero<usize>,
}

impl Runner {
    /// Each point goes to stderr as soon as it is known. A run that fails does not stop the others.
    pub fn run_all(&self, runs: &[Run]) -> Result<Results> {
        let kit = HipKit::installed().map_err(|reason| anyhow!(reason))?;
        let started = Instant::now();
        let next = AtomicUsize::new(0);
        let work = || {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            turns.map_while(|turn| Some((turn, self.run(&kit, runs.get(turn)?)))).collect::<Vec<_>>()
        };
        eprintln!("{}", Point::heading());
        let mut outcomes: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs.get()).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("the programs compile")).collect()
        });
        outcomes.sort_by_key(|(turn, _)| *turn);

        let mut results = Results::new(started.elapsed().as_secs_f64(), self.jobs.get(), self.set.clone());
        for (turn, outcome) in outcomes {
            match outcome {
                Ok(points) => results.points.extend(points),
                Err(error) => results.failures.push(format!("{}: {error:#}", runs[turn].points[0].title())),
            }
        }
        Ok(results)
    }

    fn run(&self, kit: &HipKit, run: &Run) -> Result<Vec<Point>> {
        match &run.work {
            Work::Program(program) => self.run_program(kit, run, program),
            Work::Roofline => self.measure_roofline(kit, run),
        }
    }

    fn run_program(&self, kit: &HipKit, run: &Run, program: &Program) -> Result<Vec<Point>> {
        let mut command = self.wavetank("run", run.gpu);
        command.args(program.is_sampled.then_some("--sample"));
        command.args(["--timing", "--"]).arg(compile(kit, run.gpu, program)).args(&program.arguments);
        let mut since = Instant::now();
        let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot start {command:?}"))?;
        let lines = BufReader::new(child.stdout.take().context("it has no output")?).lines();
        let read = run.points.iter().zip(lines).map(|(point, line)| {
            let line = line?;
            let figure = line.parse().with_context(|| format!("it printed `{line}`, not a figure"))?;
            predicted(point, figure, &mut since)
        });
        let points = read.collect::<Result<Vec<_>>>();
        let status = child.wait()?;
        let points = points?;
        ensure!(status.success() && points.len() == run.points.len(), "{command:?} failed ({status})");
        Ok(points)
    }

    fn measure_roofline(&self, kit: &HipKit, run: &Run) -> Result<Vec<Point>> {
        let any = Program {
            name: "vectoradd",
            optimisation: "-O2",
            constants: Vec::new(),
            arguments: Vec::new(),
            is_sampled: false,
        };
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("recording");
        let mut command = self.wavetank("profile", run.gpu);
        command.args(["-n", "roofline", "-p"]).arg(&folder).arg("--").arg(compile(kit, run.gpu, &any)).arg("1024");
        // A cached roofline may be an older model's.
        command.env("XDG_CACHE_HOME", scratch.path()).stdout(Stdio::null());
        let mut since = Instant::now();
        let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
        ensure!(status.success(), "{command:?} failed ({status})");
        let table = reference::read(&folder.join("roofline.csv"))?;
        let peaks = table.first().context("its roofline.csv is empty")?;
        run.points.iter().map(|point| predicted(point, peaks.number(&point.curve), &mut since)).collect()
    }

    fn wavetank(&self, subcommand: &str, gpu: &Gpu) -> Command {
        let release_build = || std::env::current_exe().unwrap_or_default().with_file_name("../release/wavetank");
        let mut command = Command::new(self.wavetank.clone().unwrap_or_else(release_build));
        command.args([subcommand, "--gpu", gpu.name, "--threads", "1"]);
        command.args(self.set.iter().flat_map(|setting| ["--set", setting]));
        command
    }
}

fn predicted(point: &Point, figure: f64, since: &mut Instant) -> Result<Point> {
    ensure!(figure.is_finite(), "the prediction is {figure}");
    let point = Point { predicted: figure, host_seconds: since.elapsed().as_secs_f64(), ..point.clone() };
    *since = Instant::now();
    eprintln!("{}", point.line());
    Ok(point)
}

fn compile(kit: &HipKit, gpu: &Gpu, program: &Program) -> PathBuf {
    let source = workspace_root().join("bench/accuracy/programs").join(Path::new(program.name).with_extension("hip"));
    let constants: Vec<_> = program.constants.iter().map(u64::to_string).collect();
    let (target, constants) =
        (format!("--offload-arch={}", gpu.target), format!("-DCONSTANTS={}", constants.join(",")));
    kit.compile(source, &[program.optimisation, &target, &constants])
}
