//! The kernels and their data. To add one, write `kernels/NAME.cl` with a kernel `NAME`, and a row in [`ALL`].

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

pub struct Workload {
    pub name: &'static str,
    pub source: &'static str,
    pub launch: fn(&mut Rng) -> Launch,
}

macro_rules! workload {
    ($name:ident) => {
        Workload {
            name: stringify!($name),
            source: include_str!(concat!("../kernels/", stringify!($name), ".cl")),
            launch: $name,
        }
    };
}

pub const ALL: &[Workload] =
    &[workload!(saxpy), SGEMM, workload!(nbody), workload!(mandelbrot), workload!(histogram), workload!(reduction)];

pub const SGEMM: Workload = workload!(sgemm);

/// The trivial kernel, for measuring start-up and memory.
pub const COUNT_GROUPS: Workload = workload!(count_groups);

pub struct Launch {
    /// In workgroups.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    U32(u32),
    F32(f32),
    /// Its first contents, and how the two sides' last contents must agree.
    Buffer(Vec<u8>, Agreement),
}

#[derive(Clone, Copy)]
pub enum Agreement {
    Exact,
    /// Single-precision values, within this fraction of the greatest magnitude in the buffer.
    Within(f32),
}

use Agreement::{Exact, Within};
use Argument::{Buffer, F32, U32};

const MILLION: u32 = 1 << 20;

fn saxpy(rng: &mut Rng) -> Launch {
    let (x, y) = (floats(rng, MILLION), floats(rng, MILLION));
    line(MILLION, vec![F32(2.5), Buffer(x, Exact), Buffer(y, Within(1e-5)), U32(MILLION)])
}

fn sgemm(rng: &mut Rng) -> Launch {
    sgemm_of(256, rng)
}

pub fn sgemm_of(n: u32, rng: &mut Rng) -> Launch {
    let (a, b) = (floats(rng, n * n), floats(rng, n * n));
    square(n, vec![Buffer(a, Exact), Buffer(b, Exact), Buffer(zeros(n * n), Within(1e-5)), U32(n)])
}

fn nbody(rng: &mut Rng) -> Launch {
    let n = 2048;
    line(n, vec![Buffer(floats(rng, 4 * n), Exact), Buffer(zeros(4 * n), Within(1e-5)), U32(n)])
}

fn mandelbrot(_: &mut Rng) -> Launch {
    let side = 512;
    square(side, vec![Buffer(zeros(side * side), Exact), U32(side), F32(3.0 / side as f32), U32(256)])
}

fn histogram(rng: &mut Rng) -> Launch {
    let values = (0..MILLION).flat_map(|_| rng.u32(..).to_le_bytes()).collect();
    line(MILLION / 16, vec![Buffer(values, Exact), Buffer(zeros(256), Exact), U32(MILLION)])
}

fn reduction(rng: &mut Rng) -> Launch {
    line(MILLION, vec![Buffer(floats(rng, MILLION), Exact), Buffer(zeros(MILLION / 256), Exact)])
}

fn count_groups(_: &mut Rng) -> Launch {
    line(256, vec![Buffer(zeros(1), Exact)])
}

fn line(work_items: u32, arguments: Vec<Argument>) -> Launch {
    Launch { grid: [work_items / 256, 1, 1], block: [256, 1, 1], arguments }
}

fn square(side: u32, arguments: Vec<Argument>) -> Launch {
    Launch { grid: [side / 16, side / 16, 1], block: [16, 16, 1], arguments }
}

fn floats(rng: &mut Rng, count: u32) -> Vec<u8> {
    (0..count).flat_map(|_| rng.f32().to_le_bytes()).collect()
}

fn zeros(words: u32) -> Vec<u8> {
    vec![0; 4 * words as usize]
}

impl Launch {
    pub fn buffers(&self) -> impl Iterator<Item = (&[u8], Agreement)> {
        self.arguments.iter().filter_map(|argument| match argument {
            Buffer(bytes, agreement) => Some((bytes.as_slice(), *agreement)),
            U32(_) | F32(_) => None,
        })
    }
}

impl Agreement {
    pub fn check(self, ours: &[u8], theirs: &[u8]) -> Result<()> {
        ensure!(ours.len() == theirs.len(), "wavetank has {} bytes and PoCL {}", ours.len(), theirs.len());
        match self {
            Exact => {
                if let Some(at) = ours.iter().zip(theirs).position(|(a, b)| a != b) {
                    bail!("byte {at} is {:#04x} on wavetank and {:#04x} on PoCL", ours[at], theirs[at]);
                }
            }
            Within(fraction) => {
                let tolerance = fraction * as_floats(theirs).map(f32::abs).fold(0.0, f32::max);
                for (at, (a, b)) in as_floats(ours).zip(as_floats(theirs)).enumerate() {
                    let close = b.is_finite() && (a - b).abs() <= tolerance;
                    ensure!(close, "element {at} is {a} on wavetank and {b} on PoCL");
                }
            }
        }
        Ok(())
    }
}

fn as_floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_that_differ_are_refused() {
        let bytes = |values: [f32; 2]| values.map(f32::to_le_bytes).concat();
        let check = |agreement: Agreement, second| agreement.check(&bytes([100.0, second]), &bytes([100.0, 1.0]));
        assert!(check(Exact, 1.0).is_ok());
        assert!(check(Exact, 1.0005).is_err());
        assert!(check(Within(1e-5), 1.0005).is_ok());
        assert!(check(Within(1e-5), 1.002).is_err());
        assert!(check(Within(1e-5), f32::NAN).is_err());
        assert!(Exact.check(&[0; 4], &[0; 8]).is_err());
    }
}
