//! Times ten times each kernel's work against the usual amount.

use std::fmt::{self, Display};

use anyhow::{Context, Result};
use serde::Serialize;
use wavetank::Gpu;
use wavetank_testkit::HipKit;

use crate::opencl::OpenCl;
use crate::report::{figure, heading, row};
use crate::show_progress;
use crate::simulator::{self, SimulatedKernel};
use crate::timing::{check_outputs, median_ratio, take_turns};
use crate::workloads::{Scale, Workload};

const FACTOR: f64 = 10.0;

#[derive(Serialize)]
pub struct Report(Vec<Growth>);

#[derive(Serialize)]
struct Growth {
    name: &'static str,
    /// In wave instructions, larger over usual. Sizes are whole workgroups, so it is not exactly ten.
    work: f64,
    /// Time, larger over usual, in proportion to what it would be for exactly ten times the work.
    wavetank: f64,
    /// The same for PoCL, which shows what the host's caches add.
    pocl: f64,
}

pub fn measure(chosen: &[&Workload], kit: &HipKit, pocl: &OpenCl, runs: usize) -> Result<Report> {
    let measure = |workload: &&Workload| measure_kernel(workload, kit, pocl, runs).context(workload.name);
    chosen.iter().map(measure).collect::<Result<_>>().map(Report)
}

fn measure_kernel(workload: &Workload, kit: &HipKit, pocl: &OpenCl, runs: usize) -> Result<Growth> {
    show_progress(&format!("the scaling of {}", workload.name));
    let (gpu, code_object) = (Gpu::with_threads("mi300x", 1)?, simulator::compile(kit, workload));
    let [usual, large] = [Scale::USUAL, Scale(FACTOR)].map(|scale| workload.launch(scale));
    let prepare = |launch| SimulatedKernel::prepare(&gpu, &code_object, workload.name, launch);
    let (mut ours, mut ours_large) = (prepare(&usual)?, prepare(&large)?);
    let (mut theirs, mut theirs_large) = (pocl.prepare(workload, &usual)?, pocl.prepare(workload, &large)?);
    let times = take_turns([&mut ours, &mut ours_large, &mut theirs, &mut theirs_large], runs)?;
    check_outputs(&large, &ours_large, &theirs_large)?;

    let work = ours_large.instructions as f64 / ours.instructions as f64;
    let growth = |usual: &[f64], large: &[f64]| median_ratio(large, usual) * FACTOR / work;
    Ok(Growth { name: workload.name, work, wavetank: growth(&times[0], &times[1]), pocl: growth(&times[2], &times[3]) })
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(f, &["10 x the work", "wavetank", "PoCL"])?;
        self.0.iter().try_for_each(|growth| row(f, growth.name, &[growth.wavetank, growth.pocl].map(figure)))
    }
}
