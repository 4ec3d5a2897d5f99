//! The memory that checking adds to a launch, on buffers so large that fixed costs hardly count.

use anyhow::{Context, Result};
use serde::Serialize;
use wavetank_testkit::HipKit;

use self::Argument::{Random, Scalar, Zeros};
use super::launcher::{self, ALL_CHECKS};
use crate::footprint::cost;
use crate::show_progress;

/// 64 MiB.
const WORDS: u32 = 1 << 24;
const BLOCK: u32 = 256;

/// The worst case: every word has both a reader and a writer to remember.
const IN_PLACE: &str = "kernel void in_place(global float *x) { x[get_global_id(0)] *= 2.5f; }";

#[derive(Serialize)]
pub struct Shadow {
    pub name: &'static str,
    pub touched_mb: f64,
    pub unchecked_peak_mb: f64,
    pub checked_peak_mb: f64,
    /// The difference of the peaks over the memory touched.
    pub ratio: f64,
}

/// The launch itself makes the buffers, so that they are never in this process. The kernel touches all their words.
enum Argument {
    Scalar(String),
    Random(&'static str, u32),
    Zeros(&'static str, u32),
}

/// Must come while this process is small: Linux counts a parent's peak memory into that of a child it spawns.
pub fn measure(kit: &HipKit) -> Result<Vec<Shadow>> {
    let case = |name, source, work_items, arguments: &[Argument]| {
        show_progress(&format!("the shadow memory of {name}"));
        measure_kernel(name, &kit.compile_opencl(source, "gfx942", &[]), work_items, arguments).context(name)
    };
    let (count, half) = (|words| Scalar(format!("u32:{words}")), WORDS / 2);
    let saxpy = [Scalar("f32:2.5".into()), Random("f32", half), Random("f32", half), count(half)];
    let histogram = [Random("u32", WORDS), Zeros("u32", 256), count(WORDS)];
    let reduction = [Random("f32", WORDS), Zeros("f32", WORDS / BLOCK)];
    Ok(vec![
        case("saxpy", include_str!("../../kernels/saxpy.cl"), half, &saxpy)?,
        case("histogram", include_str!("../../kernels/histogram.cl"), WORDS / 16, &histogram)?,
        case("reduction", include_str!("../../kernels/reduction.cl"), WORDS, &reduction)?,
        case("in_place", IN_PLACE, WORDS, &[Random("f32", WORDS)])?,
    ])
}

fn measure_kernel(name: &'static str, code_object: &[u8], work_items: u32, arguments: &[Argument]) -> Result<Shadow> {
    let folder = tempfile::tempdir()?;
    let mut command = launcher::command(folder.path(), code_object, [work_items / BLOCK, 1, 1], [BLOCK, 1, 1])?;
    let mut touched_mb = 0.0;
    for argument in arguments {
        let (form, words) = match argument {
            Scalar(form) => (form.clone(), 0),
            Random(element, words) => (format!("random:{element}:{words}"), *words),
            Zeros(element, words) => (format!("zeros:{element}:{words}"), *words),
        };
        command.arg("--arg").arg(form);
        touched_mb += 4.0 * f64::from(words) / 1e6;
    }
    let unchecked_peak_mb = cost(&mut command)?.peak_mb;
    let checked_peak_mb = cost(command.args(ALL_CHECKS))?.peak_mb;
    let ratio = (checked_peak_mb - unchecked_peak_mb) / touched_mb;
    Ok(Shadow { name, touched_mb, unchecked_peak_mb, checked_peak_mb, ratio })
}
