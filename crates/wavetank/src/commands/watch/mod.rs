//! What `run` and `launch` show of the kernels under way: progress, a trace, and where they were when stopped.

mod progress;
pub mod signals;

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wavetank_gpu::{Device, Trace, Underway, WaveChoice};

pub use self::progress::Progress;
use self::signals::Signals;

/// The status that timeout(1) gives.
pub const TIMED_OUT: u8 = 124;
/// How often we look at the clock and redraw.
pub const TICK: Duration = Duration::from_millis(200);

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

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0")
}

impl WatchOptions {
    pub fn trace(&self, is_timed: bool, is_checked: bool) -> anyhow::Result<Option<Trace>> {
        let trace = Trace { waves: self.trace.clone(), kernel: self.trace_kernel.clone(), json: self.trace_json };
        anyhow::ensure!(
            trace.waves.is_empty() || !is_timed,
            "--trace does not work on the timing model, which --timing, a profile and a `clocked` machine use"
        );
        anyhow::ensure!(trace.waves.is_empty() || !is_checked, "--trace does not work while checking");
        Ok((!trace.waves.is_empty()).then_some(trace))
    }

    /// Watches a device of this process from now on. A timeout or Ctrl-C ends the process.
    pub fn watch(&self, device: &Arc<Device>) -> anyhow::Result<Watcher> {
        self.trace(device.timing().is_some(), false)?.into_iter().for_each(|trace| device.set_trace(trace));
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
    for Underway { kernel, seconds, workgroups, finished_workgroups, waves, on_model } in underway {
        let simulated = on_model.map(|model| format!(" ({:.1} us simulated)", model.microseconds)).unwrap_or_default();
        report += &format!(
            "kernel `{kernel}` has run for {seconds:.1} s{simulated}, and finished {finished_workgroups} of {workgroups} workgroups\n"
        );
        report.extend(waves.iter().map(|line| format!("  {line}\n")));
    }
    // A full pipe must not hold up the stop.
    let (written, is_written) = std::sync::mpsc::channel();
    _ = std::thread::Builder::new().spawn(move || written.send(io::stderr().write_all(report.as_bytes())));
    _ = is_written.recv_timeout(Duration::from_secs(1));
}
