//! The ceilings of `roofline.csv`: what the kernels of `demos/roofline.hip` reach on a machine.
//!
//! Each runs at two lengths, and the difference gives its rate, without the launch or the first misses. What a CU has
//! to itself is measured on one CU, and multiplied.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wavetank_gpu::direct::{self, Argument, Launch, Number, Program};
use wavetank_gpu::{Device, Options, Timing};
use wavetank_machine::{KernelResources, Machine};

use crate::commands::launch::files;
use crate::commands::run::Cache;

const BUNDLE: &[u8] = include_bytes!("../../../demos/roofline.bundle");
/// The bytes that a work-item of `read` loads at once, and how often it does so in a round.
const PIECE: u64 = 16;
const LOADS: u64 = 4;
/// No kernel here needs more.
const MAX_VGPRS: u32 = 80;

/// In AMD's order: each column, and how it is measured.
const BENCHMARKS: [(&str, Benchmark); 13] = [
    ("HBMBw", Benchmark::Hbm),
    ("L2Bw", Benchmark::L2),
    ("L1Bw", Benchmark::L1),
    ("LDSBw", Benchmark::OneCu("read_lds")),
    ("FP32Flops", Benchmark::OneCu("fma_f32")),
    ("FP64Flops", Benchmark::OneCu("fma_f64")),
    ("MFMAF6F4Flops", Benchmark::OneCu("mfma_f4")),
    ("MFMAF8Flops", Benchmark::OneCu("mfma_f8")),
    ("MFMABF16Flops", Benchmark::OneCu("mfma_bf16")),
    ("MFMAF16Flops", Benchmark::OneCu("mfma_f16")),
    ("MFMAF32Flops", Benchmark::OneCu("mfma_f32")),
    ("MFMAF64Flops", Benchmark::OneCu("mfma_f64")),
    ("MFMAI8Ops", Benchmark::OneCu("mfma_i8")),
];

#[derive(Clone, Copy)]
enum Benchmark {
    Hbm,
    L2,
    L1,
    /// A kernel that touches no memory. It is absent where the architecture lacks its instruction.
    OneCu(&'static str),
}

/// Each ceiling under its header, in GB/s or G/s. They are measured once for each machine and build of wavetank.
pub fn rates(machine: &Machine) -> Result<Vec<(String, f64)>> {
    let build = fs::metadata("/proc/self/exe").and_then(|file| Ok((file.len(), file.modified()?))).ok();
    let one_gpu = machine.with_gpus(1).map_err(anyhow::Error::msg)?;
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((env!("WAVETANK_VERSION"), build, one_gpu.to_json()));
    let folder = Cache::open()?.folder().join(format!("roofline-{key:016x}"));
    // Runs that start together wait for the first.
    let lock =
        fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).and_then(|lock| lock.lock().map(|()| lock));
    let _lock = lock.with_context(|| format!("cannot write {}", folder.display()))?;
    let path = folder.join("rates.json");
    if let Some(rates) = fs::read(&path).ok().and_then(|text| serde_json::from_slice(&text).ok()) {
        return Ok(rates);
    }
    let rates = measure_all(one_gpu);
    show_progress("");
    let rates = rates?;
    files::save(&path, &serde_json::to_vec(&rates)?)?;
    Ok(rates)
}

fn show_progress(line: &str) {
    if io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb") {
        _ = write!(io::stderr(), "\r\x1b[K{line}");
    }
}

fn measure_all(machine: Machine) -> Result<Vec<(String, f64)>> {
    let options = Options { fast_mfma: true, timing: Some(Timing::default()), ..Options::default() };
    let device = direct::device(machine, options)?;
    let bench = Bench { program: Program::new(&device, BUNDLE)?, device };
    let (kernels, mut rates) = (bench.program.kernel_names(), Vec::new());
    for (done, (header, benchmark)) in BENCHMARKS.into_iter().enumerate() {
        show_progress(&format!(
            "wavetank: measuring this machine's roofline, once: {}%",
            100 * done / BENCHMARKS.len()
        ));
        if !matches!(benchmark, Benchmark::OneCu(name) if !kernels.iter().any(|kernel| kernel == name)) {
            // Rounded as in the file, so that the cache gives the same.
            rates.push((header.to_owned(), (bench.measure(benchmark).context(header)? * 1e3).round() / 1e3));
        }
    }
    Ok(rates)
}

struct Bench {
    device: Arc<Device>,
    program: Program,
}

/// How `read` walks through its buffer, in pieces.
struct Walk {
    spacing: u64,
    stride: u64,
    /// A power of two.
    span: u64,
}

impl Bench {
    fn measure(&self, benchmark: Benchmark) -> Result<f64> {
        let machine = self.device.machine();
        let (block, cus) = (u64::from(self.block()), u64::from(machine.compute_units()));
        let pieces_in = |kibibytes: u32| (u64::from(kibibytes) << 10) / PIECE;
        let (l1, l2) = (pieces_in(machine.device().l1_size_kb), pieces_in(machine.device().l2_size_kb));
        let at_most = |pieces: u64| 1 << pieces.max(1).ilog2();
        match benchmark {
            // Nothing is read twice.
            Benchmark::Hbm => {
                let (stride, rounds) = (cus * block, [1, 3]);
                let span = (stride * LOADS * rounds[1]).next_power_of_two();
                let span = span.min(at_most(machine.device().local_mem_size / PIECE));
                self.rate("read", cus, rounds, Some(Walk { spacing: block, stride, span }))
            }
            // Each CU goes round a buffer that its L1 cannot hold, and the first round of them all fills the L2s.
            Benchmark::L2 => {
                let per_die = cus.div_ceil(machine.xcd_count().into());
                let span = at_most((per_die * block * LOADS).max(8 * l1).min(l2 / 2));
                let spacing = (span / cus).max(1).next_multiple_of(64);
                let filling = span.div_ceil(per_die * block * LOADS) + 1;
                self.rate("read", cus, [filling, filling + 4], Some(Walk { spacing, stride: block, span }))
            }
            Benchmark::L1 => {
                let walk = Walk { spacing: 0, stride: 64, span: at_most(l1 / 2) };
                Ok(self.rate("read", 1, [16, 48], Some(walk))? * cus as f64)
            }
            Benchmark::OneCu(kernel) => Ok(self.rate(kernel, 1, [16, 48], None)? * cus as f64),
        }
    }

    /// The largest workgroup that a CU holds.
    fn block(&self) -> u32 {
        let fits = |&workgroup_size: &u32| {
            let needs = KernelResources { workgroup_size, vgprs: MAX_VGPRS, sgprs: 32, lds_bytes: 0 };
            self.device.machine().resident_workgroups(&needs) > 0
        };
        [1024, 512, 256, 128].into_iter().find(fits).unwrap_or(64)
    }

    /// Bytes or operations in a nanosecond.
    fn rate(&self, kernel: &str, workgroups: u64, rounds: [u64; 2], walk: Option<Walk>) -> Result<f64> {
        let (kernel, result) = (self.program.kernel(Some(kernel))?, direct::allocate(&self.device, 8)?);
        let integer = |value: u64| Argument::Number(Number::Integer(4), value);
        // Each launch has a buffer of its own, so that all find the caches cold.
        let mut buffers = Vec::new();
        let mut launch = |block: u32, rounds: u64| {
            let mut arguments = vec![Argument::Pointer(result.address()), integer(rounds)];
            if let Some(Walk { spacing, stride, span }) = walk {
                let data = buffers.push_mut(direct::allocate(&self.device, span * PIECE)?);
                arguments.extend([
                    Argument::Pointer(data.address()),
                    integer(spacing),
                    integer(stride),
                    integer(span - 1),
                ]);
            }
            let (grid, block) = ([workgroups as u32, 1, 1], [block, 1, 1]);
            let statistics = kernel.launch(&Launch { grid, block, arguments, ..Launch::default() })?;
            let [start, end] = statistics.simulated.expect("the device is timed");
            anyhow::Ok((statistics.waves * rounds, end - start))
        };
        // The first launch brings the code in.
        launch(64, 1)?;
        let (short, long) = (launch(self.block(), rounds[0])?, launch(self.block(), rounds[1])?);
        ensure!(long.1 > short.1, "the longer run took no longer");
        let mut work = [0; 4];
        result.read(0, &mut work).expect("the result has two words");
        Ok(f64::from(u32::from_le_bytes(work)) * (long.0 - short.0) as f64 / (long.1 - short.1) as f64)
    }
}
