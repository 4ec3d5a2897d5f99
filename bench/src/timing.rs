//! Times one kernel on both sides, and compares what they compute.

use std::time::Instant;

use anyhow::{Context, Result};
use wavetank::Gpu;
use wavetank_testkit::HipKit;

use crate::opencl::OpenCl;
use crate::report::KernelTimes;
use crate::simulator::{self, SimulatedKernel};
use crate::workloads::{Launch, Scale, Workload};

/// Untimed runs, in which PoCL generates code and both sides first touch their buffers.
pub const WARM_UP_RUNS: usize = 2;

/// A kernel that is loaded, with its buffers in place.
pub trait Prepared {
    /// Launches it and waits.
    fn run(&mut self) -> Result<()>;
    /// The present contents of its buffers, in the order of the arguments.
    fn buffers(&self) -> Result<Vec<Vec<u8>>>;
}

pub fn measure(workload: &Workload, kit: &HipKit, pocl: &OpenCl, runs: usize) -> Result<KernelTimes> {
    let launch = workload.launch(Scale::USUAL);
    let code_object = simulator::compile(kit, workload);
    let prepare = |threads| {
        SimulatedKernel::prepare(&Gpu::with_threads("mi300x", threads)?, &code_object, workload.name, &launch)
    };
    let (mut theirs, mut on_one, mut on_two) = (pocl.prepare(workload, &launch)?, prepare(1)?, prepare(2)?);
    let [pocl, one_thread, two_threads] = take_turns([&mut theirs, &mut on_one, &mut on_two], runs)?;
    check_outputs(&launch, &on_one, &theirs)?;
    check_outputs(&launch, &on_two, &theirs)?;
    Ok(KernelTimes {
        name: workload.name,
        wavetank_ms: median(&one_thread),
        pocl_ms: median(&pocl),
        ratio: median_ratio(&one_thread, &pocl),
        two_threads_ms: median(&two_threads),
        two_threads_speed_up: median_ratio(&one_thread, &two_threads),
    })
}

/// Each side's times in milliseconds. They take turns, so that a slow spell of the machine falls on all of them.
pub fn take_turns<const N: usize>(mut sides: [&mut dyn Prepared; N], runs: usize) -> Result<[Vec<f64>; N]> {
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
