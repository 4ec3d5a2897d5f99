//! Width, colour, progress and diagnostics.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fmt};

use anyhow::{Result, anyhow};
use wavetank_recording::Recording;
use wavetank_report::{Options, printable};

/// How long work goes on before progress is shown, and between updates.
const PAUSE: Duration = Duration::from_millis(200);

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Fits the options to standard output.
pub fn adapt(options: Options) -> Options {
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    let width = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).or_else(measured);
    let colour = is_capable(&io::stdout()) && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    Options { width: width.filter(|width| *width > 0).map_or(options.width, usize::from), colour, ..options }
}

/// A line on standard error, which may be a closed pipe.
pub fn say(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

/// A line on a terminal's standard error, which is wiped when this is dropped.
pub struct Progress {
    is_wanted: bool,
    last: Cell<Instant>,
    is_shown: Cell<bool>,
}

impl Progress {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_wanted: !is_quiet && is_capable(&io::stderr()), last: Instant::now().into(), is_shown: false.into() }
    }

    pub fn show(&self, line: fmt::Arguments) {
        if self.is_wanted && self.last.get().elapsed() >= PAUSE {
            _ = write!(io::stderr(), "\r\x1b[Kwavetank: {line}");
            self.last.set(Instant::now());
            self.is_shown.set(true);
        }
    }

    pub fn wipe(&self) {
        if self.is_shown.take() {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.wipe();
    }
}

pub fn open(path: &Path, is_quiet: bool) -> Result<Recording> {
    let usual = Path::new("workloads").join(path);
    let advice = match path.to_str() {
        _ if path.exists() => String::new(),
        _ if usual.is_dir() => format!("; did you mean {}?", usual.display()),
        Some("lines" | "instructions") => format!("; did you mean --hotspots={}?", path.display()),
        _ => String::new(),
    };
    read(is_quiet, |show| Recording::open(path, show).map_err(|error| anyhow!("{error}{advice}")))
}

/// Gives `reader` a way to show how many bytes it has read, and of how many.
pub fn read(is_quiet: bool, reader: impl FnOnce(&dyn Fn(u64, u64)) -> Result<Recording>) -> Result<Recording> {
    let progress = Progress::new(is_quiet);
    reader(&|read, total| progress.show(format_args!("read {} of {} MB", read / 1_000_000, total / 1_000_000)))
}

/// As one word of a shell command.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
