//! Times Triton's f16 kernels against the same products by OpenBLAS in single precision.

use std::fmt::{self, Display};
use std::{fs, iter};

use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use half::f16;
use serde::{Deserialize, Serialize};
use wavetank::Gpu;
use wavetank_testkit::{Python, workspace_root};

use crate::openblas::{Matrix, OpenBlas};
use crate::report::{figure, heading, row};
use crate::simulator::SimulatedKernel;
use crate::timing::{Prepared, median, median_ratio, take_turns};
use crate::workloads::Agreement::{self, Exact, Halves, Singles};
use crate::workloads::Argument::{self, Buffer, F32, U32};
use crate::workloads::Launch;
use crate::{child, show_progress};

const SIDE: usize = 1024;
const TILE: usize = 128;
const STEP: usize = 64;

const HEADS: usize = 4;
const LENGTH: usize = 1024;
const FEATURES: usize = 64;
const BLOCK: usize = 64;
const SCALE: f32 = 0.125;

#[derive(Serialize)]
pub struct Report(Vec<KernelTimes>);

#[derive(Serialize)]
struct KernelTimes {
    name: &'static str,
    openblas_ms: f64,
    fast_mfma_ms: f64,
    fast_mfma_ratio: f64,
    hardware_mfma_ms: f64,
    hardware_mfma_ratio: f64,
}

/// What `compile_triton.py` prints.
#[derive(Deserialize)]
struct Needs {
    work_items: u32,
    lds_bytes: u32,
}

pub fn measure(runs: usize) -> Result<Report> {
    let (openblas, rng) = (OpenBlas::open()?, &mut Rng::with_seed(1));
    let matmul = matmul(&openblas, rng, runs).context("Triton's matmul")?;
    Ok(Report(vec![matmul, attention(&openblas, rng, runs).context("Triton's attention")?]))
}

fn matmul(openblas: &OpenBlas, rng: &mut Rng, runs: usize) -> Result<KernelTimes> {
    let ([a, b], mut product) = ([(); 2].map(|()| halves(rng, SIDE * SIDE)), vec![0.0; SIDE * SIDE]);
    let case = Case {
        name: "matmul",
        kernel: "matmul",
        constants: [("tile", TILE), ("step", STEP)],
        grid: [SIDE / TILE; 2],
        inputs: &[&a, &b],
        scalars: [SIDE as u32; 3].map(U32).into(),
        agreement: Singles,
    };
    case.measure(&mut product, runs, |product| openblas.multiply(Matrix::of(&a, SIDE), Matrix::of(&b, SIDE), product))
}

/// OpenBLAS is timed on the products alone, and only those that the causal kernel makes. The softmax comes beforehand.
fn attention(openblas: &OpenBlas, rng: &mut Rng, runs: usize) -> Result<KernelTimes> {
    let count = HEADS * LENGTH * FEATURES;
    let ([queries, keys, values], mut out) = ([(); 3].map(|()| halves(rng, count)), vec![0.0; count]);
    // The first row of each block of queries, and the elements of the keys and values that the block sees.
    let blocks = || {
        (0..HEADS * LENGTH).step_by(BLOCK).map(|row| (row, (row - row % LENGTH) * FEATURES..(row + BLOCK) * FEATURES))
    };
    let mut scores = vec![0.0; BLOCK * LENGTH];
    let mut weights = Vec::new();
    let score = |row: usize, seen: &[f32], scores: &mut [f32]| {
        let asking = Matrix::of(&queries[row * FEATURES..][..BLOCK * FEATURES], FEATURES);
        openblas.multiply(asking, Matrix::of(seen, FEATURES).transposed(), scores);
    };
    for (row, seen) in blocks() {
        let width = seen.len() / FEATURES;
        score(row, &keys[seen], &mut scores);
        let rows = scores.chunks(width).zip(row % LENGTH..).take(BLOCK);
        weights.push(Vec::from_iter(rows.flat_map(|(scores, position)| causal_softmax(scores, position))));
    }
    let case = Case {
        name: "attention",
        kernel: "causal_attention",
        constants: [("features", FEATURES), ("block", BLOCK)],
        grid: [LENGTH / BLOCK, HEADS],
        inputs: &[&queries, &keys, &values],
        scalars: vec![U32(LENGTH as u32), F32(SCALE)],
        agreement: Halves,
    };
    case.measure(&mut out, runs, |out| {
        for ((row, seen), weights) in blocks().zip(&weights) {
            score(row, &keys[seen.clone()], &mut scores);
            let weights = Matrix::of(weights, seen.len() / FEATURES);
            openblas.multiply(weights, Matrix::of(&values[seen], FEATURES), &mut out[row * FEATURES..]);
        }
    })
}

fn causal_softmax(scores: &[f32], position: usize) -> impl Iterator<Item = f32> {
    let weights = scores[..=position].iter().map(|score| (score * SCALE).exp());
    let total: f32 = weights.clone().sum();
    weights.map(move |weight| weight / total).chain(iter::repeat(0.0)).take(scores.len())
}

/// Of either sign, and exact in f16.
fn halves(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| f16::from_f32(2.0 * rng.f32() - 1.0).to_f32()).collect()
}

/// A kernel of `examples/triton`, whose arguments are f16 inputs, an f32 output and scalars.
struct Case<'a> {
    name: &'static str,
    kernel: &'static str,
    constants: [(&'static str, usize); 2],
    grid: [usize; 2],
    inputs: &'a [&'a [f32]],
    scalars: Vec<Argument>,
    agreement: Agreement,
}

impl Case<'_> {
    fn measure(self, expected: &mut [f32], runs: usize, mut peer: impl FnMut(&mut [f32])) -> Result<KernelTimes> {
        show_progress(&format!("Triton's {}", self.name));
        let (code_object, needs) = self.compile()?;
        let narrowed = |input: &&[f32]| input.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect();
        let inputs = self.inputs.iter().map(|input| Buffer(narrowed(input), Exact));
        let launch = Launch {
            grid: [self.grid[0] as u32, self.grid[1] as u32, 1],
            block: [needs.work_items, 1, 1],
            arguments: inputs.chain([Buffer(vec![0; size_of_val(expected)], Exact)]).chain(self.scalars).collect(),
        };
        let prepare = |gpu: Gpu| {
            SimulatedKernel::prepare(&gpu, &code_object, self.kernel, &launch).map(|it| it.of_triton(needs.lds_bytes))
        };
        let gpu = Gpu::with_threads("mi300x", 1)?;
        let (mut fast, mut hardware) = (prepare(gpu.clone().with_fast_mfma()?)?, prepare(gpu)?);
        let mut theirs = || {
            peer(expected);
            Ok(())
        };
        let [theirs, fast_ms, hardware_ms] = take_turns([&mut theirs, &mut fast, &mut hardware], runs)?;
        for ours in [fast, hardware] {
            self.agreement.check(&ours.buffers()?[self.inputs.len()], bytemuck::cast_slice(expected))?;
        }
        Ok(KernelTimes {
            name: self.name,
            openblas_ms: median(&theirs),
            fast_mfma_ms: median(&fast_ms),
            fast_mfma_ratio: median_ratio(&fast_ms, &theirs),
            hardware_mfma_ms: median(&hardware_ms),
            hardware_mfma_ratio: median_ratio(&hardware_ms, &theirs),
        })
    }

    fn compile(&self) -> Result<(Vec<u8>, Needs)> {
        let (python, file) = (Python::installed().map_err(|reason| anyhow!(reason))?, tempfile::NamedTempFile::new()?);
        let mut command = python.command(python.interpreter());
        command.arg("-B").arg(child::program("compile_triton.py")).arg(file.path()).arg(self.kernel);
        command.args(self.inputs.iter().map(|_| "float16")).arg("float32");
        command.args(self.scalars.iter().filter_map(|scalar| match scalar {
            U32(value) => Some(value.to_string()),
            F32(value) => Some(format!("{value:?}")),
            Buffer(..) => None,
        }));
        command.args(self.constants.map(|(name, value)| format!("{name}={value}")));
        let output = command.env("PYTHONPATH", workspace_root().join("examples/triton")).output()?;
        ensure!(output.status.success(), "it did not compile\n{}", String::from_utf8_lossy(&output.stderr));
        Ok((fs::read(file)?, serde_json::from_slice(&output.stdout)?))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(f, &["Triton, f16", "OpenBLAS, ms", "Fast, ms", "To OpenBLAS", "Hardware, ms", "To OpenBLAS"])?;
        self.0.iter().try_for_each(|it| {
            let times =
                [it.openblas_ms, it.fast_mfma_ms, it.fast_mfma_ratio, it.hardware_mfma_ms, it.hardware_mfma_ratio];
            row(f, it.name, &times.map(figure))
        })
    }
}
