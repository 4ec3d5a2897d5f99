//! Width, colour, progress and diagnostics.

use std::cell::Cell;
use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use wavetank_recording::Recording;
use wavetank_report::{Options, printable};

/// How long reading goes on before progress is shown, and between updates.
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

pub fn open(path: &Path, is_quiet: bool) -> Result<Recording> {
    let is_wanted = !is_quiet && is_capable(&io::stderr());
    let (last, is_shown) = (Cell::new(Instant::now()), Cell::new(false));
    let recording = Recording::open(path, &|read, total| {
        if is_wanted && last.get().elapsed() >= PAUSE {
            _ = write!(io::stderr(), "\r\x1b[Kwavetank: read {} of {} MB", read / 1_000_000, total / 1_000_000);
            last.set(Instant::now());
            is_shown.set(true);
        }
    });
    if is_shown.get() {
        _ = write!(io::stderr(), "\r\x1b[K");
    }
    Ok(recording?)
}
