//! Times a step of tinygrad's training on the simulated GPU against the same on its CPU backend.

use std::fmt::{self, Display};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use wavetank_testkit::Python;

use crate::child::{self, Child};
use crate::report::{figure, heading, row};
use crate::show_progress;
use crate::timing::{median, median_ratio, take_turns};

const LOSS_TOLERANCE: f64 = 1e-3;

#[derive(Serialize)]
pub struct Report {
    wavetank_ms: f64,
    cpu_backend_ms: f64,
    ratio: f64,
}

pub fn measure(runs: usize) -> Result<Report> {
    show_progress("a training step");
    let python = Python::installed().map_err(|reason| anyhow!(reason))?;
    let start = |mut command: Command, device| {
        command.arg(child::program("train_step.py")).envs(python.environment());
        // One thread computes, and one process compiles.
        let limits = [("NUM_CPU_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1"), ("PARALLEL", "0")];
        Child::start(command.envs(limits).env("CC", "clang-22").env("DEV", device))
    };
    // With plain `AMD`, tinygrad would turn to the host's own devices if our driver failed.
    let mut ours = start(child::under_wavetank(&python.interpreter())?, "KFD+AMD")?;
    let mut theirs = start(Command::new(python.interpreter()), "CPU")?;
    let [on_cpu, on_gpu] = take_turns([&mut theirs, &mut ours], runs)?;

    for (step, (ours, theirs)) in ours.finish()?.iter().zip(theirs.finish()?).enumerate() {
        let difference = ours.parse::<f64>()? - theirs.parse::<f64>()?;
        ensure!(difference.abs() <= LOSS_TOLERANCE, "loss {step} is {ours} on wavetank and {theirs} on the CPU");
    }
    Ok(Report { wavetank_ms: median(&on_gpu), cpu_backend_ms: median(&on_cpu), ratio: median_ratio(&on_gpu, &on_cpu) })
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(f, &["tinygrad", "wavetank, ms", "Its CPU, ms", "To its CPU"])?;
        row(f, "Training step", &[self.wavetank_ms, self.cpu_backend_ms, self.ratio].map(figure))
    }
}
