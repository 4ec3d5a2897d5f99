//! A line on the terminal about the kernel that has run longest.

use std::io::{self, IsTerminal, Write};

use wavetank_gpu::Underway;

use super::{WatchOptions, signals};

/// Kernels that end sooner show no progress.
const LONG: f64 = 1.0;

pub struct Progress {
    is_wanted: bool,
    is_shown: bool,
    pace: Pace,
}

impl Progress {
    pub fn new(options: &WatchOptions) -> Progress {
        let is_capable = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let is_wanted = is_capable && options.trace.is_empty() && signals::is_in_foreground();
        Progress { is_wanted, is_shown: false, pace: Pace::default() }
    }

    pub fn show(&mut self, underway: &[Underway]) {
        let longest = underway.iter().filter(|_| self.is_wanted).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let estimated = longest.map(|kernel| (kernel, self.pace.seconds_left(kernel)));
        let line = estimated.filter(|(kernel, _)| kernel.seconds >= LONG).map(|(kernel, left)| line(kernel, left));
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

fn line(kernel: &Underway, seconds_left: Option<f64>) -> String {
    let Underway { kernel: name, seconds, workgroups, finished_workgroups, on_model, .. } = kernel;
    let percent = (100.0 * *finished_workgroups as f64 / *workgroups as f64).floor();
    let simulated = on_model.map(|model| format!(" ({:.1} us simulated)", model.microseconds)).unwrap_or_default();
    let bound = if on_model.is_some_and(|model| model.may_be_sampled) { "at most" } else { "about" };
    let left = seconds_left.map(|left| format!(", {bound} {left:.0} s left")).unwrap_or_default();
    format!("wavetank: {percent:.0}% of {workgroups} workgroups in {seconds:.0} s{simulated}{left}: {name}")
}

/// How fast a dispatch goes.
///
/// The timing model runs all the resident workgroups side by side, so they finish in rounds, with long silences
/// between. The rate is therefore taken up to the last one that finished, and until one has, an earlier dispatch of the
/// same kernel and size is the guide.
#[derive(Default)]
struct Pace {
    last: Option<Underway>,
    /// Seconds and finished workgroups when the present engine took the dispatch over.
    origin: (f64, u64),
    /// How long the whole dispatch is expected to take.
    total: Option<f64>,
}

impl Pace {
    fn seconds_left(&mut self, kernel: &Underway) -> Option<f64> {
        let &Underway { seconds, workgroups, finished_workgroups: finished, .. } = kernel;
        let like = self
            .last
            .replace(kernel.clone())
            .filter(|last| last.kernel == kernel.kernel && last.workgroups == workgroups);
        let mut finished_before = 0;
        match like {
            None => (self.origin, self.total) = ((0.0, 0), None),
            Some(last) if last.seconds > seconds => (self.origin, self.total) = ((0.0, 0), Some(last.seconds)),
            Some(last) if last.on_model.is_some() && kernel.on_model.is_none() => {
                (self.origin, self.total) = ((seconds, finished), None)
            }
            Some(last) => finished_before = last.finished_workgroups,
        }
        let (since, already) = self.origin;
        if finished > finished_before.max(already) {
            self.total = Some(since + (seconds - since) * (workgroups - already) as f64 / (finished - already) as f64);
        }
        self.total.map(|total| total - seconds).filter(|&left| left >= 0.0)
    }
}

#[cfg(test)]
mod tests {
    use wavetank_gpu::OnModel;

    use super::*;

    /// Of 100 workgroups: at each time, how many have finished and whether the model has them.
    fn estimates<const N: usize>(sightings: [(f64, u64, bool); N]) -> [Option<f64>; N] {
        let mut pace = Pace::default();
        sightings.map(|(seconds, finished_workgroups, is_on_model)| {
            let on_model = is_on_model.then_some(OnModel { microseconds: 1.0, may_be_sampled: false });
            let (kernel, waves) = ("k".into(), Vec::new());
            pace.seconds_left(&Underway { kernel, seconds, workgroups: 100, finished_workgroups, waves, on_model })
        })
    }

    #[test]
    fn the_estimate_counts_down_between_rounds_and_learns_from_the_last_dispatch() {
        let sightings = [(5.0, 0, true), (10.0, 50, true), (15.0, 50, true), (20.0, 50, true), (2.0, 0, true)];
        assert_eq!(estimates(sightings), [None, Some(10.0), Some(5.0), Some(0.0), Some(18.0)]);
    }

    #[test]
    fn after_a_sample_the_fast_engine_sets_the_pace() {
        assert_eq!(estimates([(10.0, 10, true), (11.0, 20, false), (12.0, 60, false)]), [Some(90.0), None, Some(1.0)]);
    }
}
