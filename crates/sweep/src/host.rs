//! What a sweep needs of the command that runs it.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

pub trait Host {
    fn wavetank(&self) -> &Path;

    /// A child that gets signals as usual.
    fn command(&self, program: &OsStr) -> Command;

    /// Waits for at most this long, and may return early when a child ends.
    fn pause(&mut self, time: Duration, progress: Progress) -> Result<(), Interrupted>;

    /// The point with this number has ended, well or with a cause such as `exited with status 1`.
    fn conclude(&mut self, point: usize, outcome: Result<(), String>);

    fn say(&mut self, line: &str);
}

#[derive(Clone, Copy, Default)]
pub struct Progress<'a> {
    pub running: usize,
    /// Why nothing is.
    pub waiting_for: Option<&'a str>,
}

/// The user wants the sweep to stop.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
