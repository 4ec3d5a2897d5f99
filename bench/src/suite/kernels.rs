//! Times each OpenCL kernel against PoCL, and against the other peers that can run it.

use std::fmt::{self, Display};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use wavetank::Gpu;
use wavetank_testkit::HipKit;

use crate::native::NativeKernel;
use crate::openblas::OpenBlas;
use crate::opencl::OpenCl;
use crate::report::{figure, geometric_mean, heading, row};
use crate::show_progress;
use crate::simulator::{self, SimulatedKernel};
use crate::timing::{Prepared, check_outputs, median, median_ratio, milliseconds_since, take_turns};
use crate::workloads::{Launch, Scale, Workload};

/// At the usual sizes, Oclgrind would take several minutes.
const OCLGRIND_DIVISOR: u32 = 32;

#[derive(Serialize)]
pub struct Report {
    kernels: Vec<KernelTimes>,
    /// Of the ratios to PoCL.
    geometric_mean: f64,
    /// Of the ratios to native code, where there is some.
    native_geometric_mean: Option<f64>,
    oclgrind_work_divided_by: u32,
}

#[derive(Serialize)]
struct KernelTimes {
    name: &'static str,
    wavetank_ms: f64,
    pocl_ms: f64,
    /// Our time over PoCL's, on one thread each.
    ratio: f64,
    two_threads_ms: f64,
    two_threads_speed_up: f64,
    native: Option<Peer>,
    openblas: Option<Peer>,
    oclgrind: Option<Peer>,
}

#[derive(Clone, Copy, Serialize)]
struct Peer {
    ms: f64,
    /// Our time on one thread over the peer's, for the same work.
    ratio: f64,
}

pub fn measure(
    chosen: &[&Workload],
    kit: &HipKit,
    pocl: &OpenCl,
    oclgrind: Option<&OpenCl>,
    runs: usize,
) -> Result<Report> {
    let measure = |workload: &&Workload| measure_kernel(workload, kit, pocl, oclgrind, runs).context(workload.name);
    let kernels = chosen.iter().map(measure).collect::<Result<Vec<_>>>()?;
    Ok(Report {
        geometric_mean: geometric_mean(kernels.iter().map(|kernel| kernel.ratio)),
        native_geometric_mean: mean_ratio(&kernels, |kernel| kernel.native),
        oclgrind_work_divided_by: OCLGRIND_DIVISOR,
        kernels,
    })
}

fn mean_ratio(kernels: &[KernelTimes], peer: fn(&KernelTimes) -> Option<Peer>) -> Option<f64> {
    let ratios = Vec::from_iter(kernels.iter().filter_map(peer).map(|peer| peer.ratio));
    (!ratios.is_empty()).then(|| geometric_mean(ratios.into_iter()))
}

fn measure_kernel(
    workload: &Workload,
    kit: &HipKit,
    pocl: &OpenCl,
    oclgrind: Option<&OpenCl>,
    runs: usize,
) -> Result<KernelTimes> {
    show_progress(workload.name);
    let (launch, code_object) = (workload.launch(Scale::USUAL), simulator::compile(kit, workload));
    let prepare = |threads, launch: &Launch| {
        SimulatedKernel::prepare(&Gpu::with_threads("mi300x", threads)?, &code_object, workload.name, launch)
    };
    let (mut on_one, mut on_two) = (prepare(1, &launch)?, prepare(2, &launch)?);
    let mut theirs = pocl.prepare(workload, &launch)?;
    let [pocl, one_thread, two_threads] = take_turns([&mut theirs, &mut on_one, &mut on_two], runs)?;
    check_outputs(&launch, &on_one, &theirs)?;
    check_outputs(&launch, &on_two, &theirs)?;
    let wavetank_ms = median(&one_thread);

    // A limit runs by itself, so that its data stays in the host's caches.
    let limit = |peer: &mut dyn Prepared| -> Result<Peer> {
        let [times] = take_turns([&mut *peer], runs)?;
        check_outputs(&launch, &on_one, peer)?;
        Ok(Peer { ms: median(&times), ratio: wavetank_ms / median(&times) })
    };
    let native = NativeKernel::prepare(workload.name, &launch).map(|mut peer| limit(&mut peer).context("native code"));
    let openblas = workload.is_sgemm().then(|| limit(&mut OpenBlas::open()?.prepare(&launch)?).context("OpenBLAS"));
    let oclgrind = oclgrind.map(|oclgrind| {
        let launch = workload.launch(Scale::divided_by(OCLGRIND_DIVISOR));
        let (mut ours, mut theirs) = (prepare(1, &launch)?, oclgrind.prepare(workload, &launch)?);
        against_one_run(&launch, &mut ours, &mut theirs, runs).context("Oclgrind")
    });
    Ok(KernelTimes {
        name: workload.name,
        wavetank_ms,
        pocl_ms: median(&pocl),
        ratio: median_ratio(&one_thread, &pocl),
        two_threads_ms: median(&two_threads),
        two_threads_speed_up: median_ratio(&one_thread, &two_threads),
        native: native.transpose()?,
        openblas: openblas.transpose()?,
        oclgrind: oclgrind.transpose()?,
    })
}

fn against_one_run(launch: &Launch, ours: &mut dyn Prepared, theirs: &mut dyn Prepared, runs: usize) -> Result<Peer> {
    let start = Instant::now();
    theirs.run()?;
    let ms = milliseconds_since(start);
    // Some kernels add to their outputs, so both sides must have run equally often.
    ours.run()?;
    check_outputs(launch, ours, theirs)?;
    let [times] = take_turns([ours], runs)?;
    Ok(Peer { ms, ratio: median(&times) / ms })
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ratio = |peer: Option<Peer>| peer.map(|peer| peer.ratio);
        let inverse = |ratio: Option<f64>| ratio.map_or_else(String::new, |ratio| format!("1/{:.0}", ratio.recip()));
        let titles = ["wavetank, ms", "PoCL, ms", "To PoCL", "To native", "To OpenBLAS", "To Oclgrind", "2 threads"];
        heading(f, &[&["Kernel"][..], &titles].concat())?;
        for kernel in &self.kernels {
            let [ours, pocl, to_pocl] = [kernel.wavetank_ms, kernel.pocl_ms, kernel.ratio].map(figure);
            let [to_native, to_openblas] = [kernel.native, kernel.openblas].map(ratio).map(figure);
            let (to_oclgrind, speed_up) = (inverse(ratio(kernel.oclgrind)), figure(kernel.two_threads_speed_up));
            row(f, kernel.name, &[ours, pocl, to_pocl, to_native, to_openblas, to_oclgrind, speed_up])?;
        }
        let (to_pocl, to_native) = (figure(self.geometric_mean), figure(self.native_geometric_mean));
        let to_oclgrind = inverse(mean_ratio(&self.kernels, |kernel| kernel.oclgrind));
        row(f, "Geometric mean", &["", "", &to_pocl, &to_native, "", &to_oclgrind, ""])?;
        if to_oclgrind.is_empty() {
            return Ok(());
        }
        writeln!(f, "\nAgainst Oclgrind, both sides do about 1/{OCLGRIND_DIVISOR} of the work.")
    }
}
