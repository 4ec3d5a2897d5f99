//! What `run` and `launch` show of the kernels under way: progress, a trace, and where they were when stopped.

pub mod signals;

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wavetank_gpu::{Device, Trace, Underway, WaveChoice};

use self::signals::Signals;

/// The status that timeout(1) gives.
pub const TIMED_OUT: u8 = 124;
/// How often we look at the clock and redraw.
pub const TICK: Duration = Duration::from_millis(200);
/// Kernels that end sooner show no progress.
const LONG: f64 = 1.0;

#[derive(clap::Args)]
#[command(next_help_heading = "Watching")]
pub struct WatchOptions {
    /// Stop after this long, say where each unfinished wave is, and exit with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,

    /// Print these waves' instructions and what they wrote: a workgroup or `all`, then perhaps a wave, as in `3,0:1`
    #[arg(long, value_name = "X[,Y,Z][:WAVE]")]
    trace: Vec<WaveChoice>,

    /// Trace only the kernels whose names contain this
    #[arg(long, value_name = "TEXT", requires = "trace")]
    trace_kernel: Option<String>,

    /// Print the trace as JSON Lines
    #[arg(long, requires = "trace")]
    trace_json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0")
}

impl WatchOptions {
    pub fn trace(&self) -> Option<Trace> {
        let trace = Trace { waves: self.trace.clone(), kernel: self.trace_kernel.clone(), json: self.trace_json };
        (!trace.waves.is_empty()).then_some(trace)
    }

    /// Watches a device of this process from now on. A timeout or Ctrl-C ends the process.
    pub fn watch(&self, device: &Arc<Device>) -> io::Result<Watcher> {
        self.trace().into_iter().for_each(|trace| device.set_trace(trace));
        let signals = Signals::catch(if signals::is_ignored(libc::SIGINT) { &[] } else { &[libc::SIGINT] })?;
        let (device, timeout, started) = (device.clone(), self.timeout, Instant::now());
        let progress = Arc::new(Mutex::new(Some(Progress::new(self))));
        let watcher = Watcher(progress.clone());
        std::thread::Builder::new().spawn(move || {
            loop {
                let signal =
                    signals.wait(timeout.map_or(TICK, |timeout| TICK.min(timeout.saturating_sub(started.elapsed()))));
                let underway = device.underway(Duration::ZERO);
                let Ok(mut progress) = progress.lock() else { return };
                let timeout = timeout.filter(|timeout| started.elapsed() >= *timeout && progress.is_some());
                progress.iter_mut().for_each(|progress| progress.show(&underway));
                if signal.is_some() || timeout.is_some() {
                    *progress = None;
                    report_stop(timeout, &underway);
                    match signal {
                        Some(signal) => signals::die_of(signal),
                        None => std::process::exit(TIMED_OUT.into()),
                    }
                }
            }
        })?;
        Ok(watcher)
    }
}

/// Dropping it clears the progress line and calls off the timeout.
pub struct Watcher(Arc<Mutex<Option<Progress>>>);

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.lock().into_iter().for_each(|mut progress| *progress = None);
    }
}

/// A line on the terminal about the kernel that has run longest.
pub struct Progress {
    is_wanted: bool,
    is_shown: bool,
}

impl Progress {
    pub fn new(options: &WatchOptions) -> Progress {
        let is_capable = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        Progress { is_wanted: is_capable && options.trace.is_empty() && signals::is_in_foreground(), is_shown: false }
    }

    pub fn show(&mut self, underway: &[Underway]) {
        let longest =
            underway.iter().filter(|kernel| kernel.seconds >= LONG).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let line = longest.filter(|_| self.is_wanted).map(progress_line);
        if line.is_some() || self.is_shown {
            // With no wrapping, and the cursor back at the start, the program's next output replaces the line.
            _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h\r", line.as_deref().unwrap_or_default());
        }
        self.is_shown = line.is_some();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show(&[]);
    }
}

fn progress_line(kernel: &Underway) -> String {
    let Underway { kernel: name, seconds, workgroups, finished_workgroups: finished, .. } = kernel;
    let share = *finished as f64 / *workgroups as f64;
    let left = if *finished > 0 { format!(", about {:.0} s left", seconds / share - seconds) } else { String::new() };
    format!("wavetank: {:.0}% of {workgroups} workgroups in {seconds:.0} s{left}: {name}", (100.0 * share).floor())
}

/// Says what the GPU was doing at a timeout, or else at an interruption.
pub fn report_stop(timeout: Option<Duration>, underway: &[Underway]) {
    let mut report = match timeout {
        Some(timeout) if underway.is_empty() => {
            format!("error: timed out after {timeout:?}, with no long kernel running\n")
        }
        Some(timeout) => format!("error: timed out after {timeout:?}\n"),
        None if underway.is_empty() => return,
        None => "\nnote: interrupted\n".into(),
    };
    for Underway { kernel, seconds, workgroups, finished_workgroups, waves } in underway {
        report += &format!(
            "kernel `{kernel}` has run for {seconds:.1} s, and finished {finished_workgroups} of {workgroups} workgroups\n"
        );
        report.extend(waves.iter().map(|line| format!("  {line}\n")));
    }
    // A full pipe must not hold up the stop.
    let (written, is_written) = std::sync::mpsc::channel();
    _ = std::thread::Builder::new().spawn(move || written.send(io::stderr().write_all(report.as_bytes())));
    _ = is_written.recv_timeout(Duration::from_secs(1));
}
