//! Runs points as Slurm's job arrays.
//!
//! The jobs are named after the sweep's folder, so they can be found and cancelled whenever a run was cut short.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sha2::{Digest, Sha256};

use crate::plan::short;
use crate::point::unless_absent;
use crate::{Folder, Host, Interrupted, PointFolder, Progress, SUBCOMMAND, SlurmOptions};

/// Slurm's default `MaxArraySize` is 1,001.
const ARRAY: usize = 1000;
/// How long a shared file system may take to show us what a node wrote.
const LAG: Duration = Duration::from_secs(60);
const OUTAGE: Duration = Duration::from_secs(600);
const ENDED: [&str; 9] =
    ["COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"];
/// Reasons for waiting that pass by themselves.
const ROUTINE: [&str; 4] = ["None", "Resources", "Priority", "JobArrayTaskLimit"];

pub struct Slurm<'a> {
    options: &'a SlurmOptions,
    threads: usize,
    /// Holds the script, and for each task a link to its point.
    folder: PathBuf,
    /// The flags that choose this sweep's jobs.
    ours: [String; 2],
    explained: HashSet<String>,
}

/// A line of `squeue`.
struct Task {
    job: String,
    index: usize,
    state: String,
    reason: String,
}

impl Task {
    fn parse(line: &str) -> Option<Task> {
        let [job, index, state, reason] = Vec::from_iter(line.trim().splitn(4, '|')).try_into().ok()?;
        Some(Task { job: job.into(), index: index.parse().ok()?, state: state.into(), reason: reason.into() })
    }

    fn has_ended(&self) -> bool {
        ENDED.contains(&self.state.as_str())
    }
}

impl<'a> Slurm<'a> {
    pub fn new(folder: &Folder, options: &'a SlurmOptions, threads: usize) -> Result<Slurm<'a>> {
        let is_remote = |option: &String| {
            option.starts_with("-M")
                || ["--cluster", "--clusters"].contains(&option.split('=').next().unwrap_or_default())
        };
        ensure!(
            !options.options.iter().any(is_remote),
            "sbatch's --clusters is not supported; submit from that cluster"
        );
        let name = short(Sha256::new_with_prefix(folder.path.as_os_str().as_encoded_bytes()));
        let ours = [format!("--name=wavetank-{name}"), format!("--user={}", rustix::process::getuid().as_raw())];
        Ok(Slurm { options, threads, folder: folder.path.join("slurm"), ours, explained: HashSet::new() })
    }

    /// Waits for the jobs of a run that could not cancel them, as when its terminal was closed.
    pub fn await_earlier(&mut self, host: &mut dyn Host) -> Result<()> {
        let active = self.tasks(host)?.iter().filter(|task| !task.has_ended()).count();
        if active > 0 {
            host.say(&format!("wavetank: waiting for this sweep's earlier jobs, of which Slurm still has {active}"));
            self.watch(host, |tasks, _| tasks.iter().all(Task::has_ended))?;
        }
        Ok(())
    }

    /// One array follows another, so that the cap holds for them all.
    pub fn run(&mut self, points: &[(usize, PointFolder)], host: &mut dyn Host) -> Result<()> {
        for batch in points.chunks(self.options.array_size.map_or(ARRAY, usize::from)) {
            let submitted = self.submit(batch, host);
            // Ctrl-C may have ended sbatch just after it had submitted the jobs.
            host.pause(Duration::ZERO, Progress::default())?;
            // Without its number it cannot be followed, though it may be queued.
            let job = submitted.inspect_err(|_| _ = self.cancel(host))?;
            host.say(&format!("wavetank: submitted them as Slurm's job {job}"));
            let mut open = HashMap::<usize, Option<Instant>>::from_iter((0..batch.len()).map(|index| (index, None)));
            self.watch(host, |tasks, host| {
                let ours = tasks.iter().filter(|task| task.job == job);
                let tasks = HashMap::<_, _>::from_iter(ours.map(|task| (task.index, task)));
                open.retain(|index, ended| {
                    let (number, folder) = &batch[*index];
                    outcome(tasks.get(index).copied(), folder, ended).map(|it| host.conclude(*number, it)).is_none()
                });
                open.is_empty()
            })?;
        }
        Ok(unless_absent(fs::remove_dir_all(&self.folder))?)
    }

    pub fn cancel(&self, host: &dyn Host) -> Result<()> {
        let mut scancel = host.command("scancel".as_ref());
        // A second Ctrl-C must not reach it.
        scancel.args(&self.ours).process_group(0);
        call(scancel)
            .map(drop)
            .with_context(|| format!("the jobs may go on; stop them with `scancel {}`", self.ours.join(" ")))
    }

    fn submit(&self, batch: &[(usize, PointFolder)], host: &dyn Host) -> Result<String> {
        let script = self.folder.join("task.sh");
        let lay_out = || {
            unless_absent(fs::remove_dir_all(&self.folder))?;
            fs::create_dir(&self.folder)?;
            for (index, (_, point)) in batch.iter().enumerate() {
                symlink(&point.0, self.folder.join(index.to_string()))?;
            }
            // Its arguments are wavetank and this folder. No text of the user's is in it.
            let lines = ["#!/bin/sh", "point=\"$2/$SLURM_ARRAY_TASK_ID\"", "exec >>\"$point/log\" 2>&1"];
            fs::write(&script, format!("{}\nexec \"$1\" {SUBCOMMAND} \"$point\"\n", lines.join("\n")))
        };
        lay_out().with_context(|| format!("cannot write {}", self.folder.display()))?;

        let SlurmOptions { partition, time, memory, jobs, options, .. } = self.options;
        let mut flags = [&[format!("--cpus-per-task={}", self.threads)], &options[..]].concat();
        let named = [("partition", partition), ("time", time), ("mem", memory)];
        flags.extend(named.iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))));
        flags.push(format!("--array=0-{}{}", batch.len() - 1, jobs.map(|most| format!("%{most}")).unwrap_or_default()));
        // Slurm would expand a `%` in the name of a log.
        flags.extend([self.ours[0].replacen("--", "--job-", 1), "--output=/dev/null".into(), "--parsable".into()]);
        let mut sbatch = host.command("sbatch".as_ref());
        sbatch.args(flags).args([&script, host.wavetank(), &self.folder]);
        let answer = call(sbatch).map_err(|error| {
            let is_too_large =
                ["job array specification", "SubmitJob"].iter().any(|sign| error.to_string().contains(sign));
            if is_too_large {
                anyhow!("{error}\nif the cluster takes fewer tasks at a time, set `array_size` under [slurm]")
            } else {
                error
            }
        })?;
        let job =
            answer.lines().next_back().and_then(|line| line.split(';').next()).filter(|id| id.parse::<u64>().is_ok());
        job.map(String::from).with_context(|| {
            format!("sbatch gave no job's number, as with --quiet or --test-only, but `{}`", answer.trim())
        })
    }

    fn tasks(&self, host: &dyn Host) -> Result<Vec<Task>> {
        let flags = ["--noheader", "--all", "--array", "--states=all", "--format=%F|%K|%T|%r"];
        let mut squeue = host.command("squeue".as_ref());
        squeue.args(flags).args(&self.ours);
        let answer = call(squeue)?;
        Ok(answer.lines().filter_map(Task::parse).collect())
    }

    /// Asks Slurm until `is_done`, less and less often.
    fn watch(&mut self, host: &mut dyn Host, mut is_done: impl FnMut(&[Task], &mut dyn Host) -> bool) -> Result<()> {
        let (started, mut heard) = (Instant::now(), Instant::now());
        loop {
            let tasks = match self.tasks(host) {
                Ok(tasks) if is_done(&tasks, host) => return Ok(()),
                Ok(tasks) => {
                    heard = Instant::now();
                    tasks
                }
                Err(error) if heard.elapsed() > OUTAGE => {
                    bail!("{error:#}\nthe jobs may go on; run the sweep again to collect them")
                }
                Err(error) => {
                    host.pause(Duration::ZERO, Progress::default())?;
                    self.explain_once(format!("warning: {error:#}; trying again"), host);
                    Vec::new()
                }
            };
            let running = tasks.iter().filter(|task| task.state == "RUNNING").count();
            let waiting_for =
                tasks.iter().find(|task| task.state == "PENDING" && running == 0).map(|task| &*task.reason);
            if let Some(reason) = waiting_for.filter(|reason| !ROUTINE.contains(reason)) {
                self.explain_once(format!("note: Slurm is holding the jobs back: {reason}"), host);
            }
            let interval = (started.elapsed() / 10).clamp(Duration::from_millis(300), Duration::from_secs(20));
            rest(interval, Progress { running, waiting_for }, host)?;
        }
    }

    fn explain_once(&mut self, line: String, host: &mut dyn Host) {
        if self.explained.insert(line.clone()) {
            host.say(&line);
        }
    }
}

/// `None` if it is too early to say. Slurm forgets a task some minutes after it has ended.
fn outcome(task: Option<&Task>, folder: &PointFolder, ended: &mut Option<Instant>) -> Option<Result<(), String>> {
    task.is_none_or(Task::has_ended).then_some(())?;
    let (state, since) = (task.map(|task| task.state.as_str()), ended.get_or_insert_with(Instant::now));
    match (folder.outcome(), state) {
        (Some(Ok(())), _) => Some(Ok(())),
        (Some(failure), None | Some("COMPLETED" | "FAILED")) => Some(failure),
        (None, None | Some("COMPLETED")) if since.elapsed() < LAG => None,
        (None, Some("FAILED")) if !folder.log().exists() => {
            Some(Err("failed and left no log; the nodes must see the sweep's folder at the same path".into()))
        }
        (_, Some(state)) => Some(Err(format!("ended in Slurm's state {state}"))),
        (None, None) => Some(Err("left Slurm's queue without a result".into())),
    }
}

/// Our own calls to Slurm end pauses early.
fn rest(time: Duration, progress: Progress, host: &mut dyn Host) -> Result<(), Interrupted> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        host.pause(left.min(Duration::from_secs(1)), progress)?;
    }
    Ok(())
}

fn call(mut command: Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    // These would narrow the choice of jobs.
    for (name, _) in env::vars_os() {
        if [&b"SQUEUE_"[..], b"SCANCEL_"].iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    let output = match command.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("`{program}` is not on PATH; --slurm needs Slurm's commands")
        }
        output => output.with_context(|| format!("cannot run `{program}`"))?,
    };
    ensure!(output.status.success(), "`{program}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
