//! Each kernel's grid and arguments.

use std::ops::Range;

use fastrand::Rng;

use super::Agreement::{Doubles, Exact, Singles};
use super::Argument::{self, Buffer, F32, U32};
use super::{Launch, Scale};

const MILLION: u32 = 1 << 20;

pub fn saxpy(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(MILLION, 1, 256);
    let (x, y) = (floats(rng, n), floats(rng, n));
    line(n, vec![F32(2.5), Buffer(x, Exact), Buffer(y, Singles), U32(n)])
}

pub fn sgemm(rng: &mut Rng, scale: Scale) -> Launch {
    sgemm_of(scale.size(256, 3, 16), rng)
}

pub fn sgemm_of(n: u32, rng: &mut Rng) -> Launch {
    let (a, b) = (floats(rng, n * n), floats(rng, n * n));
    square(n, vec![Buffer(a, Exact), Buffer(b, Exact), Buffer(zeros(n * n), Singles), U32(n)])
}

pub fn nbody(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(2048, 2, 256);
    line(n, vec![Buffer(floats(rng, 4 * n), Exact), Buffer(zeros(4 * n), Singles), U32(n)])
}

pub fn mandelbrot(_: &mut Rng, scale: Scale) -> Launch {
    let side = scale.size(512, 2, 16);
    square(side, vec![Buffer(zeros(side * side), Exact), U32(side), F32(3.0 / side as f32), U32(256)])
}

pub fn histogram(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(MILLION, 1, 16 * 256);
    line(n / 16, vec![Buffer(random_words(rng, n), Exact), Buffer(zeros(256), Exact), U32(n)])
}

pub fn reduction(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(MILLION, 1, 256);
    line(n, vec![Buffer(floats(rng, n), Exact), Buffer(zeros(n / 256), Exact)])
}

pub fn sgemm_tiled(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(384, 3, 64);
    Launch { grid: [n / 64, n / 64, 1], ..sgemm_of(n, rng) }
}

pub fn stencil(rng: &mut Rng, scale: Scale) -> Launch {
    let side = scale.size(1024, 2, 16);
    let before = (0..side * side).flat_map(|_| rng.f64().to_le_bytes()).collect();
    square(side, vec![Buffer(before, Exact), Buffer(zeros(2 * side * side), Doubles), U32(side)])
}

/// Like a mesh's matrix: 8 to 24 entries in a row, within a band about the diagonal.
pub fn spmv(rng: &mut Rng, scale: Scale) -> Launch {
    const BAND: u32 = 4096;
    let rows = scale.size(1 << 17, 1, 256);
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..rows {
        let first = columns.len();
        columns.extend((0..rng.u32(8..=24)).map(|_| rng.u32(row.saturating_sub(BAND)..rows.min(row + BAND))));
        columns[first..].sort_unstable();
        starts.push(columns.len() as u32);
    }
    let (values, x) = (floats(rng, columns.len() as u32), floats(rng, rows));
    let inputs = [words(starts), words(columns), values, x].map(|bytes| Buffer(bytes, Exact));
    line(rows, inputs.into_iter().chain([Buffer(zeros(rows), Singles), U32(rows)]).collect())
}

pub fn bitonic_sort(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(1 << 17, 1, 512);
    line(n / 2, vec![Buffer(random_words(rng, n), Exact), Buffer(zeros(n), Exact)])
}

pub fn black_scholes(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(1 << 19, 1, 256);
    let inputs = [5.0..30.0, 1.0..100.0, 0.25..10.0].map(|range| Buffer(floats_in(range, rng, n), Exact));
    let rest = [Buffer(zeros(n), Singles), Buffer(zeros(n), Singles), F32(0.02), F32(0.3)];
    line(n, inputs.into_iter().chain(rest).collect())
}

pub fn hash64(rng: &mut Rng, scale: Scale) -> Launch {
    let n = scale.size(1 << 16, 1, 256);
    line(n, vec![Buffer(random_words(rng, 2 * n), Exact), Buffer(zeros(2 * n), Exact), U32(64)])
}

pub fn count_groups(_: &mut Rng, _: Scale) -> Launch {
    line(256, vec![Buffer(zeros(1), Exact)])
}

pub fn empty(_: &mut Rng, _: Scale) -> Launch {
    line(256, Vec::new())
}

fn line(work_items: u32, arguments: Vec<Argument>) -> Launch {
    Launch { grid: [work_items / 256, 1, 1], block: [256, 1, 1], arguments }
}

fn square(side: u32, arguments: Vec<Argument>) -> Launch {
    Launch { grid: [side / 16, side / 16, 1], block: [16, 16, 1], arguments }
}

fn floats(rng: &mut Rng, count: u32) -> Vec<u8> {
    floats_in(0.0..1.0, rng, count)
}

fn floats_in(Range { start, end }: Range<f32>, rng: &mut Rng, count: u32) -> Vec<u8> {
    words((0..count).map(|_| (start + (end - start) * rng.f32()).to_bits()))
}

fn random_words(rng: &mut Rng, count: u32) -> Vec<u8> {
    words((0..count).map(|_| rng.u32(..)))
}

fn words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn zeros(words: u32) -> Vec<u8> {
    vec![0; 4 * words as usize]
}
