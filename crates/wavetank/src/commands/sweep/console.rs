//! Signals, progress and failures, while a sweep runs.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, c_int};
use wavetank_report::{clip, counted};
use wavetank_sweep::{Folder, Host, Interrupted, PointFolder, Progress};

use super::Sweep;
use crate::commands::analyze::terminal::{self, say};
use crate::commands::watch::signals::{self, Signals};

/// How much of a failed point's log is shown, and for how many points.
const LOG_LINES: usize = 6;
const LOG_BYTES: u64 = 4096;
const LOGS_SHOWN: usize = 10;
const LINE_WIDTH: usize = 200;

pub struct Console<'a> {
    pub sweep: Sweep<'a>,
    wavetank: PathBuf,
    signals: Signals,
    signal: Option<c_int>,
    line: terminal::Progress,
    started: Instant,
    finished: usize,
    failures: BTreeMap<usize, String>,
}

impl<'a> Console<'a> {
    /// A lost terminal ends local points, and leaves Slurm's jobs running.
    pub fn new(sweep: Sweep<'a>, is_local: bool) -> Result<Self> {
        let stops = [SIGINT, SIGTERM].into_iter().chain(is_local.then_some(SIGHUP));
        let stops = stops.filter(|&signal| !signals::is_ignored(signal));
        Ok(Console {
            sweep,
            wavetank: env::current_exe()?,
            signals: Signals::catch(&Vec::from_iter(stops.chain([SIGCHLD])))?,
            signal: None,
            line: terminal::Progress::new(false),
            started: Instant::now(),
            finished: 0,
            failures: BTreeMap::new(),
        })
    }

    pub fn begin(&mut self, folder: &Folder, takes_all: bool) -> Result<Vec<(usize, PointFolder)>> {
        let pending = folder.prepare(self.sweep.points, takes_all)?;
        self.finished = self.sweep.points.len() - pending.len();
        let earlier = if self.finished > 0 { format!("; {} finished earlier", self.finished) } else { String::new() };
        self.say(&format!("wavetank: {} to run{earlier}", counted(pending.len(), "point", "points")));
        let busy = pending.iter().filter(|(_, folder)| folder.is_busy()).count();
        if busy > 0 {
            self.say(&format!("note: an earlier run's jobs are still at {busy} of them, which will be waited for"));
        }
        Ok(pending)
    }

    /// The cause of each failure by its point, and the signal that stopped the sweep.
    pub fn finish(self) -> (BTreeMap<usize, String>, Option<c_int>) {
        // A second Ctrl-C would end us before we had said what came of the first.
        if self.signal.is_none() {
            signals::stop_catching();
        }
        (self.failures, self.signal)
    }
}

impl Host for Console<'_> {
    fn wavetank(&self) -> &Path {
        &self.wavetank
    }

    fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        self.signals.hand_down(&mut command);
        command
    }

    fn pause(&mut self, time: Duration, Progress { running, waiting_for }: Progress) -> Result<(), Interrupted> {
        let (all, failed, seconds) = (self.sweep.points.len(), self.failures.len(), self.started.elapsed().as_secs());
        let state = match waiting_for {
            Some(reason) => format!("queued ({})", clip(reason, 24)),
            None => format!("{running} running"),
        };
        let (finished, minutes, seconds) = (self.finished, seconds / 60, seconds % 60);
        self.line.show(format_args!("{finished} of {all} finished, {failed} failed, {state}, {minutes}:{seconds:02}"));
        // The lowest number comes first, so a pending SIGINT is never hidden by a SIGCHLD.
        self.signal = self.signals.wait(time).filter(|&signal| signal != SIGCHLD);
        self.signal.map_or(Ok(()), |_| Err(Interrupted))
    }

    fn conclude(&mut self, number: usize, outcome: Result<(), String>) {
        let Err(cause) = outcome else { return self.finished += 1 };
        let point = &self.sweep.points[number];
        let log = self.sweep.folder(point).log();
        self.say(&format!("failed: {} {cause}", self.sweep.describe(point)));
        if let Ok(text) = tail(&log) {
            let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
            let shown = if self.failures.len() < LOGS_SHOWN { lines.len().min(LOG_LINES) } else { 0 };
            lines[lines.len() - shown..].iter().for_each(|line| say(&format!("  | {}", clip(line, LINE_WIDTH))));
            say(&format!("  its log is {}", log.display()));
        }
        self.failures.insert(number, cause);
    }

    fn say(&mut self, line: &str) {
        self.line.wipe();
        say(line);
    }
}

fn tail(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_BYTES)))?;
    file.take(LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
