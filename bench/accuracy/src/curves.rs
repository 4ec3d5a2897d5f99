//! The microbenchmarks. Each is shortened: its figure is the slope between two runs that both reach steady state.

use anyhow::Result;

use crate::gpus::{self, Gpu};
use crate::plan::{Program, Run, Selection, Work};
use crate::reference::{self, Row};
use crate::results::{Group, Point};

/// The streaming kernels, with the arrays of doubles that each touches.
const OCCUPANCY_KERNELS: [(&str, u64); 6] =
    [("init", 1), ("read", 1), ("scale", 2), ("triad", 4), ("stencil3", 2), ("stencil5", 2)];
const FOOTPRINT_KERNELS: [(&str, u64); 4] = [("read", 1), ("scale", 2), ("triad", 4), ("write", 1)];
/// Of the footprint sweep's occupancies: two workgroups of each of these on a CU, which fill a quarter and all of it.
const FOOTPRINT_WORKGROUPS: [u64; 2] = [256, 1024];
/// Of the launch sweep's curves: every other workgroup size in a stream, and the commonest in a graph.
const LAUNCHES: [(&str, u64); 5] = [("stream", 16), ("stream", 64), ("stream", 256), ("stream", 1024), ("graph", 256)];
/// The reference data marks the MI300X's figures beyond this footprint as erratic.
const SAME_BUFFER_MAX_KIB: u64 = 4096;

macro_rules! words {
    ($($word:expr),*) => { vec![$($word.to_string()),*] };
}

pub fn runs(selection: &Selection) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for gpu in gpus::ALL {
        let mut planner = Planner { selection, gpu, runs: &mut runs };
        planner.latency()?;
        planner.occupancy()?;
        planner.footprint()?;
        planner.same_buffer()?;
        planner.l2()?;
        planner.l1_stride()?;
        planner.launch()?;
        planner.power_limited_roofline()?;
    }
    Ok(runs)
}

struct Planner<'a> {
    selection: &'a Selection,
    gpu: &'static Gpu,
    runs: &'a mut Vec<Run>,
}

/// One curve of a reference table, which has the name of its benchmark and of its program.
struct Curve<'a> {
    benchmark: &'static str,
    name: &'a str,
    keep: &'a dyn Fn(&Row) -> bool,
    axis: &'a str,
    x: &'a dyn Fn(&Row) -> f64,
    column: &'a str,
    unit: &'a str,
    points: usize,
    is_quick: bool,
    /// A quick run ends here.
    quick_x: f64,
    /// The column that the program needs at compile time.
    constant: Option<&'a str>,
    /// If given, one process takes these arguments and then those of every point, which share its warm-up.
    shared: Option<Vec<String>>,
}

impl Curve<'_> {
    /// The best bandwidth against the footprint, which the others vary.
    fn of(benchmark: &'static str) -> Self {
        Curve {
            benchmark,
            name: "",
            keep: &|_| true,
            axis: "footprint in bytes",
            x: &|row| (1024.0 * row.number("footprint_kib")).round(),
            column: "best_gbs",
            unit: "GB/s",
            points: 20,
            is_quick: true,
            quick_x: 3e7,
            constant: None,
            shared: None,
        }
    }
}

impl Planner<'_> {
    fn latency(&mut self) -> Result<()> {
        let gpu = self.gpu;
        self.add(Curve { column: "ns_median", unit: "ns", ..Curve::of("latency") }, |row| {
            let lines = (8.0 * row.number("footprint_kib")).round() as u64;
            let lap = lines.next_multiple_of(32);
            let warm_up = if gpu.caches_help(128 * lines) { lap } else { 32 };
            // A launch may start with an empty L1 and L2, and then takes a lap to fill them.
            let shorter = if 128 * lines <= 3 * gpu.l2_bytes / gpu.dies { lap } else { 1024 };
            words![lines, warm_up, shorter, shorter + 8192]
        })
    }

    fn occupancy(&mut self) -> Result<()> {
        let gpu = self.gpu;
        for (kernel, arrays) in OCCUPANCY_KERNELS {
            let curve = Curve {
                name: kernel,
                axis: "threads on a CU",
                x: &|row| row.number("workgroup_size") * row.number("workgroups_per_cu"),
                column: &format!("{kernel}_gbs"),
                points: 12,
                is_quick: kernel == "read" || (kernel == "scale" && gpu.dies == 1),
                shared: Some(words![kernel, elements_to_dirty(gpu.last_cache_bytes, kernel, arrays)]),
                ..Curve::of("bandwidth_vs_occupancy")
            };
            self.add(curve, |row| stream_launches(gpu, row, elements_to_dirty(gpu.l2_bytes, kernel, arrays)))?;
        }
        Ok(())
    }

    fn footprint(&mut self) -> Result<()> {
        let gpu = self.gpu;
        for (kernel, arrays) in FOOTPRINT_KERNELS {
            for size in FOOTPRINT_WORKGROUPS {
                let curve = Curve {
                    name: &format!("{kernel}-{size}"),
                    keep: &|row| row.count("workgroup_size") == size && row.count("workgroups_per_cu") == 2,
                    x: &|row| (8 * arrays * row.count("elements")) as f64,
                    column: &format!("{kernel}_gbs"),
                    points: 8,
                    is_quick: kernel == "scale" && size == 1024 && gpu.dies == 1,
                    constant: Some("elements"),
                    ..Curve::of("bandwidth_vs_footprint")
                };
                self.add(curve, |row| {
                    let elements = row.count("elements");
                    let footprint = 8 * arrays * elements;
                    let to_dirty = |bytes| elements_to_dirty(bytes, kernel, arrays);
                    let warm_up = if gpu.caches_help(footprint) { elements } else { to_dirty(gpu.last_cache_bytes) };
                    // Each lap gives an element to another die, so it takes many to fill the L2 of each.
                    let to_fill = (3 * gpu.dies * elements).min(2 * gpu.l2_bytes / (8 * arrays));
                    let settle = if footprint <= 2 * gpu.l2_bytes { to_fill } else { to_dirty(gpu.l2_bytes) };
                    [words![kernel, elements, warm_up], stream_launches(gpu, row, settle)].concat()
                })?;
            }
        }
        Ok(())
    }

    fn same_buffer(&mut self) -> Result<()> {
        let gpu = self.gpu;
        let curve = Curve {
            keep: &|row| row.count("footprint_kib") <= SAME_BUFFER_MAX_KIB,
            quick_x: 1e5,
            constant: Some("footprint_kib"),
            ..Curve::of("bandwidth_same_buffer")
        };
        self.add(curve, |row| {
            let kib = row.count("footprint_kib");
            let steps_in_a_sweep = if kib == 24 { 3 } else { kib.div_ceil(16) };
            // Whole turns of the unrolled loop.
            let sweeps = (32 / steps_in_a_sweep).max(1);
            words![kib, gpu.cus, sweeps, sweeps * if steps_in_a_sweep <= 32 { 3 } else { 2 }]
        })
    }

    fn l2(&mut self) -> Result<()> {
        let resident = 2 * self.gpu.cus;
        self.add(Curve { points: 16, is_quick: false, ..Curve::of("bandwidth_l2") }, |row| {
            let kib = row.count("footprint_kib");
            words![kib, (kib / 512).min(resident), resident, 4 * resident]
        })
    }

    fn l1_stride(&mut self) -> Result<()> {
        const MEASURED_GHZ: f64 = 1.7;
        for (name, bytes) in [("float", 4), ("double", 8)] {
            let curve = Curve {
                name,
                keep: &|row| row.count("element_bytes") == bytes,
                axis: "stride",
                x: &|row| row.number("stride_elements"),
                column: "bytes_per_cycle",
                unit: "bytes/cycle",
                ..Curve::of("l1_stride")
            };
            self.add(curve, |row| words![bytes, row.count("stride_elements"), MEASURED_GHZ, 16, 80])?;
        }
        Ok(())
    }

    fn launch(&mut self) -> Result<()> {
        for (mode, size) in LAUNCHES {
            let curve = Curve {
                name: &format!("{mode}-{size}"),
                keep: &|row| row.text("mode") == mode && row.count("workgroup_size") == size,
                axis: "elements",
                x: &|row| row.number("elements"),
                column: "gbs",
                points: 12,
                is_quick: (mode, size) == ("stream", 256),
                quick_x: 5e5,
                shared: Some(words![mode, size, 3 * self.gpu.last_cache_bytes / 16]),
                ..Curve::of("launch")
            };
            self.add(curve, |row| words![row.count("elements")])?;
        }
        Ok(())
    }

    fn power_limited_roofline(&mut self) -> Result<()> {
        let curve = Curve {
            axis: "steps",
            x: &|row| row.number("fma_steps"),
            column: "gbs",
            points: 10,
            constant: Some("fma_steps"),
            ..Curve::of("roofline")
        };
        self.add(curve, |row| {
            let steps = row.count("fma_steps");
            let shorter = 2 * (64 / steps.max(1)).clamp(1, 8);
            words![steps, row.count("workgroups"), shorter, 2 * shorter]
        })
    }

    fn add(&mut self, curve: Curve, arguments: impl Fn(&Row) -> Vec<String>) -> Result<()> {
        let Planner { selection, gpu, .. } = *self;
        let (group, benchmark) = match (curve.benchmark, gpu.name) {
            ("roofline", _) => (Group::PowerLimited, "power_limited"),
            (benchmark, "mi210" | "mi300x") => (Group::Curves, benchmark),
            (benchmark, _) => (Group::OtherCurves, benchmark),
        };
        let point = Point::new(group, gpu, benchmark, curve.name, curve.axis, curve.unit);
        if !selection.wants(&point, curve.is_quick) {
            return Ok(());
        }
        let mut rows = reference::table(&format!("timing/{}.csv", curve.benchmark))?;
        rows.retain(|row| row.text("gpu") == gpu.name && (curve.keep)(row));
        rows.retain(|row| !selection.quick || (curve.x)(row) <= curve.quick_x);
        let rows = selection.thin(rows, curve.points, curve.x);

        let in_a_run = if curve.shared.is_some() { rows.len().max(1) } else { 1 };
        for together in rows.chunks(in_a_run) {
            let program = Program {
                name: curve.benchmark,
                // HIP's default, which the measured programs were built with.
                optimisation: "-O3",
                is_sampled: false,
                constants: curve.constant.iter().flat_map(|column| rows.iter().map(|row| row.count(column))).collect(),
                arguments: curve.shared.iter().flatten().cloned().chain(together.iter().flat_map(&arguments)).collect(),
            };
            let points = together.iter().map(|row| point.at((curve.x)(row), row.number(curve.column))).collect();
            self.runs.push(Run { gpu, work: Work::Program(program), points });
        }
        Ok(())
    }
}

/// Until a stream has filled a cache, its writes evict nothing and so look too cheap.
fn elements_to_dirty(cache_bytes: u64, kernel: &str, arrays: u64) -> u64 {
    if kernel == "read" { 0 } else { cache_bytes * 5 / 4 / (8 * arrays) }
}

/// A row's occupancy, and the workgroups of two launches that both go on for at least `settle` elements.
fn stream_launches(gpu: &Gpu, row: &Row, settle: u64) -> Vec<String> {
    let (size, per_cu) = (row.count("workgroup_size"), row.count("workgroups_per_cu"));
    let resident = gpu.cus * per_cu;
    let shorter = settle.div_ceil(size).next_multiple_of(resident).max(2 * resident);
    // Enough rounds of workgroups that one more or less at the end hardly shows.
    let rounds = (8192 / (size * per_cu)).clamp(6, 32);
    words![size, per_cu, shorter, shorter + rounds * resident]
}
