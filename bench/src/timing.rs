//! Times one kernel on both sides, and compares what they compute.

use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use wavetank_testkit::HipKit;

use crate::pocl::Pocl;
use crate::report::KernelTimes;
use crate::simulator::{self, SimulatedKernel};
use crate::workloads::Workload;

/// Untimed runs, in which PoCL generates code and both sides first touch their buffers.
pub const WARM_UP_RUNS: usize = 2;

/// A kernel that is loaded, with its buffers in place.
pub trait Prepared {
    /// Launches it and waits.
    fn run(&mut self) -> Result<()>;
    /// The present contents of its buffers, in the order of the arguments.
    fn buffers(&self) -> Result<Vec<Vec<u8>>>;
}

pub fn measure(workload: &Workload, kit: &HipKit, pocl: &Pocl, runs: usize) -> Result<KernelTimes> {
    let launch = (workload.launch)(&mut Rng::with_seed(1));
    let code_object = simulator::compile(kit, workload);
    let mut sides: [Box<dyn Prepared>; 3] = [
        Box::new(pocl.prepare(workload, &launch)?),
        Box::new(SimulatedKernel::prepare(&code_object, workload.name, &launch, 1)?),
        Box::new(SimulatedKernel::prepare(&code_object, workload.name, &launch, 2)?),
    ];

    // The sides take turns, so that a slow spell of the machine falls on all of them.
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..WARM_UP_RUNS + runs {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            let start = Instant::now();
            side.run()?;
            samples.push(milliseconds_since(start));
        }
    }

    let expected = sides[0].buffers()?;
    for ours in &sides[1..] {
        let actual = ours.buffers()?;
        for (index, (_, agreement)) in launch.buffers().enumerate() {
            agreement.check(&actual[index], &expected[index]).with_context(|| format!("buffer {index} differs"))?;
        }
    }

    let [pocl, one_thread, two_threads] = samples.each_ref().map(|samples| &samples[WARM_UP_RUNS..]);
    let [pocl_ms, wavetank_ms, two_threads_ms] = [pocl, one_thread, two_threads].map(median);
    Ok(KernelTimes {
        name: workload.name,
        wavetank_ms,
        pocl_ms,
        ratio: median_ratio(one_thread, pocl),
        two_threads_ms,
        two_threads_speed_up: median_ratio(one_thread, two_threads),
    })
}

pub fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Pairs the times of each round, since a shared machine changes speed from one second to the next.
fn median_ratio(above: &[f64], below: &[f64]) -> f64 {
    median(&above.iter().zip(below).map(|(above, below)| above / below).collect::<Vec<_>>())
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}
