//! The main benchmark: the fast engine against each of its peers.

mod kernels;
mod matrix;
mod scaling;
mod stream;
mod training;

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;
use wavetank_testkit::HipKit;

use crate::report::{FORMAT_VERSION, Footprint};
use crate::{cpu_name, footprint, peers, show_progress, workloads};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Part {
    /// The OpenCL kernels against PoCL, native code and OpenBLAS
    Kernels,
    /// The same, and against Oclgrind on less work
    Oclgrind,
    /// Triton's matmul and attention against OpenBLAS
    Matrix,
    /// A training step against tinygrad's CPU backend
    Training,
    /// Ten times each kernel's work against the usual
    Scaling,
    /// Empty kernels against PoCL's
    Stream,
    /// Start-up and memory
    Footprint,
}

/// A part that was not asked for is absent.
#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    cpu: String,
    pocl_version: String,
    runs: usize,
    runs_of_long_parts: usize,
    #[serde(flatten)]
    kernels: Option<kernels::Report>,
    matrix: Option<matrix::Report>,
    training: Option<training::Report>,
    scaling: Option<scaling::Report>,
    stream: Option<stream::Report>,
    footprint: Option<Footprint>,
}

pub fn measure(parts: &[Part], names: &[String], kit: &HipKit, pocl_prefix: &Path, runs: usize) -> Result<Report> {
    let (chosen, fewer_runs) = (workloads::chosen(names, workloads::ALL), (runs / 4).max(1));
    let wants = |part| parts.contains(&part);
    let footprint = wants(Part::Footprint).then(|| {
        show_progress("start-up and memory");
        footprint::measure(kit, pocl_prefix, runs)
    });
    let footprint = footprint.transpose()?;

    let oclgrind = wants(Part::Oclgrind).then(|| peers::oclgrind(false)).transpose()?;
    let pocl = peers::pocl(pocl_prefix)?;
    let kernels = (wants(Part::Kernels) || oclgrind.is_some())
        .then(|| kernels::measure(&chosen, kit, &pocl, oclgrind.as_ref(), runs));
    Ok(Report {
        format_version: FORMAT_VERSION,
        cpu: cpu_name()?,
        pocl_version: pocl.version()?,
        runs,
        runs_of_long_parts: fewer_runs,
        kernels: kernels.transpose()?,
        matrix: wants(Part::Matrix).then(|| matrix::measure(fewer_runs)).transpose()?,
        training: wants(Part::Training).then(|| training::measure(runs).context("tinygrad")).transpose()?,
        scaling: wants(Part::Scaling).then(|| scaling::measure(&chosen, kit, &pocl, fewer_runs)).transpose()?,
        stream: wants(Part::Stream).then(|| stream::measure(kit, &pocl, fewer_runs)).transpose()?,
        footprint,
    })
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cpu, pocl_version, runs, runs_of_long_parts, .. } = self;
        write!(f, "{cpu}; PoCL {pocl_version}; medians of {runs} runs, or {runs_of_long_parts} in the long parts. ")?;
        writeln!(f, "All outputs agree.")?;
        self.kernels.iter().try_for_each(|part| part.fmt(f))?;
        self.matrix.iter().try_for_each(|part| part.fmt(f))?;
        self.training.iter().try_for_each(|part| part.fmt(f))?;
        self.scaling.iter().try_for_each(|part| part.fmt(f))?;
        self.stream.iter().try_for_each(|part| part.fmt(f))?;
        self.footprint.iter().try_for_each(|part| part.fmt(f))
    }
}
