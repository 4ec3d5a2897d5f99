//! Times several sides in turn, and compares what they compute.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::workloads::Launch;

/// Untimed runs, in which PoCL generates code and both sides first touch their buffers.
pub const WARM_UP_RUNS: usize = 2;

pub trait Timed {
    /// Does the work once, and waits for it.
    fn run(&mut self) -> Result<()>;
}

impl<F: FnMut() -> Result<()>> Timed for F {
    fn run(&mut self) -> Result<()> {
        self()
    }
}

/// A kernel that is loaded, with its buffers in place.
pub trait Prepared: Timed {
    /// The present contents of its buffers, in the order of the arguments.
    fn buffers(&self) -> Result<Vec<Vec<u8>>>;
}

/// Each side's times in milliseconds. They take turns, so that a slow spell of the machine falls on all of them.
pub fn take_turns<const N: usize>(mut sides: [&mut dyn Timed; N], runs: usize) -> Result<[Vec<f64>; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..WARM_UP_RUNS + runs {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            let start = Instant::now();
            side.run()?;
            samples.push(milliseconds_since(start));
        }
    }
    Ok(samples.map(|mut samples| samples.split_off(WARM_UP_RUNS)))
}

pub fn check_outputs(launch: &Launch, ours: &dyn Prepared, theirs: &dyn Prepared) -> Result<()> {
    let (actual, expected) = (ours.buffers()?, theirs.buffers()?);
    launch.buffers().enumerate().try_for_each(|(index, (_, agreement))| {
        agreement.check(&actual[index], &expected[index]).with_context(|| format!("buffer {index} differs"))
    })
}

pub fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Pairs the times of each round, since a shared machine changes speed from one second to the next.
pub fn median_ratio(above: &[f64], below: &[f64]) -> f64 {
    median(&above.iter().zip(below).map(|(above, below)| above / below).collect::<Vec<_>>())
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}
