//! Times a long run of empty kernels, which is all the cost of launching.

use std::fmt::{self, Display};

use anyhow::{Result, ensure};
use serde::Serialize;
use wavetank::Gpu;
use wavetank_testkit::HipKit;

use crate::child::{self, Child};
use crate::opencl::OpenCl;
use crate::report::{figure, heading, row};
use crate::show_progress;
use crate::simulator::{self, SimulatedKernel};
use crate::timing::{median, median_ratio, take_turns};
use crate::workloads::{EMPTY, Scale};

const KERNELS: u32 = 100_000;

#[derive(Serialize)]
pub struct Report {
    kernels: u32,
    pocl_ms: f64,
    /// Through the Rust API, which waits for each.
    direct: Ours,
    /// On one stream of a HIP program, under `wavetank run`.
    hip: Ours,
}

#[derive(Serialize)]
struct Ours {
    ms: f64,
    /// Over PoCL's time.
    ratio: f64,
}

pub fn measure(kit: &HipKit, pocl: &OpenCl, runs: usize) -> Result<Report> {
    show_progress("a stream of empty kernels");
    let (launch, gpu) = (EMPTY.launch(Scale::USUAL), Gpu::with_threads("mi300x", 1)?);
    let theirs = pocl.prepare(&EMPTY, &launch)?;
    let ours = SimulatedKernel::prepare(&gpu, &simulator::compile(kit, &EMPTY), EMPTY.name, &launch)?;
    let program = kit.compile(child::program("stream.hip"), &["--offload-arch=gfx942"]);
    let mut hip = Child::start(child::under_wavetank(&program)?.arg(KERNELS.to_string()))?;

    let mut theirs = || (0..KERNELS).try_for_each(|_| theirs.enqueue()).and_then(|()| theirs.finish());
    let mut direct = || ours.launch_times(KERNELS);
    let [pocl, direct, through_hip] = take_turns([&mut theirs, &mut direct, &mut hip], runs)?;
    let answers = hip.finish()?;
    ensure!(answers.iter().all(|status| status == "hipSuccess"), "the HIP program's launches gave {answers:?}");

    let ours = |times: &[f64]| Ours { ms: median(times), ratio: median_ratio(times, &pocl) };
    Ok(Report { kernels: KERNELS, pocl_ms: median(&pocl), direct: ours(&direct), hip: ours(&through_hip) })
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(f, &[&format!("{} empty", self.kernels), "wavetank, ms", "PoCL, ms", "To PoCL"])?;
        [("Rust API", &self.direct), ("HIP", &self.hip)]
            .into_iter()
            .try_for_each(|(name, ours)| row(f, name, &[ours.ms, self.pocl_ms, ours.ratio].map(figure)))
    }
}
