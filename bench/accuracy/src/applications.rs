//! The applications that were measured on an MI300A. Each runs at its measured size.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::gpus::MI300A;
use crate::plan::{Program, Run, Selection, Work};
use crate::reference::{self, Row};
use crate::results::{Group, Point};

const MAX_US: f64 = 2000.0;
const QUICK_MAX_US: f64 = 11.0;
/// A quick run leaves out the other curves of the applications that have a second parameter.
const QUICK_PARAMETERS: [u64; 4] = [0, 3, 7, 16];
const POINTS: usize = 20;
/// From these sizes on, a launch has tens of millions of instructions, and `--sample` shortens it.
const SAMPLED_FROM: [(&str, u64); 2] = [("simpleconvolution", 1024), ("vectoradd", 1 << 25)];

/// Each benchmark, its program, what its size counts, and its group.
const APPLICATIONS: [(&str, &str, &str, Group); 13] = [
    ("simpleconvolution", "simpleconvolution", "side", Group::Applications),
    ("vectoradd", "vectoradd", "elements", Group::Applications),
    ("matrixtranspose", "matrixtranspose", "side", Group::Applications),
    ("fir", "fir", "outputs", Group::Applications),
    ("nbody", "nbody", "bodies", Group::Applications),
    ("floydwarshall", "floydwarshall", "nodes", Group::Applications),
    ("fastwalshtransform", "fastwalshtransform", "elements", Group::Applications),
    ("memcopy_h2d", "memcopy", "bytes", Group::Applications),
    ("memcopy_d2h", "memcopy", "bytes", Group::Applications),
    ("memcopy_d2d", "memcopy", "bytes", Group::Applications),
    ("kmeans", "kmeans", "points", Group::HeldOut),
    ("spmv", "spmv", "rows", Group::HeldOut),
    ("atax", "atax", "side", Group::HeldOut),
];

pub fn runs(selection: &Selection) -> Result<Vec<Run>> {
    let table = reference::table("timing/mi300a_apps.csv")?;
    let mut runs = Vec::new();
    for (benchmark, program, axis, group) in APPLICATIONS {
        let rows = || table.iter().filter(|row| row.text("benchmark") == benchmark && row.count("runs_agree") == 1);
        // A quick run keeps at least the shortest size.
        let quick_max_us = rows().map(|row| row.number("min_us")).fold(f64::INFINITY, f64::min).max(QUICK_MAX_US);
        let max_us = selection.max_us.unwrap_or(if selection.quick { quick_max_us } else { MAX_US });

        let run = |row: Row| {
            let curve = if row.text("p").is_empty() { String::new() } else { format!("p={}", row.text("p")) };
            let point = Point::new(group, &MI300A, benchmark, &curve, axis, "us");
            let words = [benchmark.strip_prefix("memcopy_").unwrap_or(""), row.text("n"), row.text("p")];
            let arguments = words.into_iter().filter(|word| !word.is_empty()).map(str::to_owned).collect();
            let is_sampled = SAMPLED_FROM.iter().any(|&(name, size)| name == benchmark && row.count("n") >= size);
            let program = Program { name: program, optimisation: "-O2", constants: Vec::new(), arguments, is_sampled };
            let points = vec![point.at(row.number("n"), row.number("min_us"))];
            Run { gpu: &MI300A, work: Work::Program(program), points }
        };
        for p in rows().map(|row| row.count("p")).collect::<BTreeSet<_>>() {
            let curve = rows().filter(|row| row.count("p") == p && row.number("min_us") <= max_us).cloned().collect();
            let chosen = selection.thin(curve, POINTS, |row| row.number("n")).into_iter().map(run);
            runs.extend(chosen.filter(|run| selection.wants(&run.points[0], QUICK_PARAMETERS.contains(&p))));
        }
    }
    Ok(runs)
}
