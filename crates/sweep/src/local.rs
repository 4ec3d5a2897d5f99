//! Runs points on this machine's cores.

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::point::describe;
use crate::{Host, PointFolder, Progress, SUBCOMMAND};

const TICK: Duration = Duration::from_millis(200);

/// It has a process group of its own, which goes with it.
struct Running<'a> {
    number: usize,
    folder: &'a PointFolder,
    child: Option<Child>,
}

impl Running<'_> {
    /// The child is not reaped yet, so its group's number cannot have gone to another.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.child
            .as_ref()
            .is_none_or(|child| !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None)))
    }

    /// Says how it ended.
    fn stop(&mut self) -> Option<String> {
        let mut child = self.child.take()?;
        _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait().ok().map(describe)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn run(points: &[(usize, PointFolder)], jobs: NonZeroUsize, host: &mut dyn Host) -> Result<()> {
    let (mut waiting, mut running) = (points.iter(), Vec::<Running>::new());
    loop {
        for mut point in running.extract_if(.., |point| point.has_ended()) {
            let ending = point.stop().unwrap_or_default();
            host.conclude(point.number, point.folder.outcome().unwrap_or(Err(ending)));
        }
        while running.len() < jobs.get()
            && let Some((number, folder)) = waiting.next()
        {
            match start(folder, host) {
                Ok(child) => running.push(Running { number: *number, folder, child: Some(child) }),
                Err(error) => host.conclude(*number, Err(format!("could not start: {error}"))),
            }
        }
        if running.is_empty() {
            return Ok(());
        }
        host.pause(TICK, Progress { running: running.len(), waiting_for: None })?;
    }
}

fn start(folder: &PointFolder, host: &dyn Host) -> io::Result<Child> {
    let log = File::options().create(true).append(true).open(folder.log())?;
    let mut command = host.command(host.wavetank().as_os_str());
    command.arg(SUBCOMMAND).arg(&folder.0).process_group(0);
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
}
