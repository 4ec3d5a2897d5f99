//! The kernels and their data. To add one, write `kernels/NAME.cl` with a kernel `NAME`, and a row in [`ALL`].

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

pub struct Workload {
    pub name: &'static str,
    pub source: &'static str,
    pub launch: fn(&mut Rng, Shrink) -> Launch,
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

/// Those with these names, or all if there are none.
pub fn chosen(names: &[String]) -> Vec<&'static Workload> {
    ALL.iter().filter(|workload| names.is_empty() || names.iter().any(|name| name == workload.name)).collect()
}

/// What to divide a workload's work by, for a slow peer. The kernel and its workgroups stay the same.
#[derive(Clone, Copy)]
pub struct Shrink(pub u32);

impl Shrink {
    pub const NONE: Self = Self(1);

    /// For work that grows as the size to this `power`: the nearest multiple of `step` that divides it so.
    fn size(self, full: u32, power: u32, step: u32) -> u32 {
        let steps = f64::from(full / step) / f64::from(self.0).powf(f64::from(power).recip());
        (steps.round() as u32).max(1) * step
    }
}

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

fn saxpy(rng: &mut Rng, shrink: Shrink) -> Launch {
    let n = shrink.size(MILLION, 1, 256);
    let (x, y) = (floats(rng, n), floats(rng, n));
    line(n, vec![F32(2.5), Buffer(x, Exact), Buffer(y, Within(1e-5)), U32(n)])
}

fn sgemm(rng: &mut Rng, shrink: Shrink) -> Launch {
    sgemm_of(shrink.size(256, 3, 16), rng)
}

pub fn sgemm_of(n: u32, rng: &mut Rng) -> Launch {
    let (a, b) = (floats(rng, n * n), floats(rng, n * n));
    square(n, vec![Buffer(a, Exact), Buffer(b, Exact), Buffer(zeros(n * n), Within(1e-5)), U32(n)])
}

fn nbody(rng: &mut Rng, shrink: Shrink) -> Launch {
    let n = shrink.size(2048, 2, 256);
    line(n, vec![Buffer(floats(rng, 4 * n), Exact), Buffer(zeros(4 * n), Within(1e-5)), U32(n)])
}

fn mandelbrot(_: &mut Rng, shrink: Shrink) -> Launch {
    let side = shrink.size(512, 2, 16);
    square(side, vec![Buffer(zeros(side * side), Exact), U32(side), F32(3.0 / side as f32), U32(256)])
}

fn histogram(rng: &mut Rng, shrink: Shrink) -> Launch {
    let n = shrink.size(MILLION, 1, 16 * 256);
    let values = (0..n).flat_map(|_| rng.u32(..).to_le_bytes()).collect();
    line(n / 16, vec![Buffer(values, Exact), Buffer(zeros(256), Exact), U32(n)])
}

fn reduction(rng: &mut Rng, shrink: Shrink) -> Launch {
    let n = shrink.size(MILLION, 1, 256);
    line(n, vec![Buffer(floats(rng, n), Exact), Buffer(zeros(n / 256), Exact)])
}

fn count_groups(_: &mut Rng, _: Shrink) -> Launch {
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
        ensure!(ours.len() == theirs.len(), "wavetank has {} bytes and the peer {}", ours.len(), theirs.len());
        match self {
            Exact => {
                if let Some(at) = ours.iter().zip(theirs).position(|(a, b)| a != b) {
                    bail!("byte {at} is {:#04x} on wavetank and {:#04x} on the peer", ours[at], theirs[at]);
                }
            }
            Within(fraction) => {
                let tolerance = fraction * as_floats(theirs).map(f32::abs).fold(0.0, f32::max);
                for (at, (a, b)) in as_floats(ours).zip(as_floats(theirs)).enumerate() {
                    let close = b.is_finite() && (a - b).abs() <= tolerance;
                    ensure!(close, "element {at} is {a} on wavetank and {b} on the peer");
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
    fn shrinking_divides_the_work_not_the_size() {
        let sides = |shrink: Shrink| [shrink.size(MILLION, 1, 256), shrink.size(2048, 2, 256), shrink.size(256, 3, 16)];
        assert_eq!(sides(Shrink::NONE), [MILLION, 2048, 256]);
        assert_eq!(sides(Shrink(4)), [MILLION / 4, 1024, 160]);
    }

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
