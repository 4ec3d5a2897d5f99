//! The sizes and peak rates of the GPU that a recording was made on.

use std::sync::OnceLock;

use wavetank_machine::{ComputeUnit, KernelResources, Machine, Occupancy};
use wavetank_recording::{Architecture, Recording};

use crate::roofline::{MemoryLevel, Precision};

pub const WAVE_SIZE: f64 = 64.0;
pub const SIMDS_PER_CU: f64 = 4.0;
/// What one L1 access can deliver: 16 bytes to each of four lanes. An L1 serves one a cycle.
pub const L1_ACCESS_BYTES: f64 = 64.0;

/// Rates are per nanosecond, that is in giga-units a second.
pub struct Chip {
    pub architecture: Architecture,
    pub cus: f64,
    pub dies: f64,
    pub ghz: f64,
    pub l2_channels: f64,
    pub lds_banks: f64,
    pub instruction_caches: f64,
    pub wave_slots: u32,
    hbm_gb_per_s: f64,
    /// What it was simulated on, if the recording says.
    pub simulated: Option<Machine>,
    /// Which figures the recording lacks, and what stands in for them.
    pub assumptions: Option<String>,
}

impl Chip {
    pub fn new(recording: &Recording) -> Self {
        let system = &recording.system;
        let architecture = system.architecture;
        let machine = typical_machine(architecture);
        let given = |name: &str| system.number(name).filter(|&value| value > 0.0);
        let mut assumed = Vec::new();
        let mut or_typical = |value: Option<f64>, typical: f64, what: &str| {
            value.unwrap_or_else(|| {
                assumed.push(format!("{typical:.0} {what}"));
                typical
            })
        };
        let cus = or_typical(given("cu_per_gpu"), machine.compute_units().into(), "CUs");
        let mhz = or_typical(given("max_sclk"), machine.device().max_engine_clk_fcompute.into(), "MHz");
        let hbm = given("hbm_bw").or_else(|| Some(given("max_mclk")? / 1000.0 * 32.0 * given("num_hbm_channels")?));
        let hbm_gb_per_s = or_typical(hbm, machine.memory_bandwidth() as f64 / 1e9, "GB/s of HBM");
        let dies = given("num_xcd").unwrap_or(machine.xcd_count().into());
        let typical_channels = if architecture >= Architecture::Gfx942 { 16.0 * dies } else { 32.0 };
        let l2_channels = or_typical(given("total_l2_chan"), typical_channels, "L2 channels");
        Self {
            architecture,
            cus,
            dies,
            ghz: mhz / 1000.0,
            l2_channels,
            lds_banks: given("lds_banks_per_cu").unwrap_or(32.0),
            instruction_caches: given("sqc_per_gpu").unwrap_or(cus / 2.0),
            wave_slots: given("max_waves_per_cu").map_or(machine.compute_unit().num_wf_slots, |n| n.ceil() as u32),
            hbm_gb_per_s,
            simulated: recording.machine_file.as_ref().and_then(|text| Some(Machine::parse(text, "").ok()?.0)),
            assumptions: (!assumed.is_empty()).then(|| {
                let (figures, model) = (assumed.join(" and "), machine.name());
                format!("sysinfo.csv is incomplete, so verdicts and the roofline assume {figures}, as on an {model}")
            }),
        }
    }

    fn machine(&self) -> &Machine {
        self.simulated.as_ref().unwrap_or_else(|| typical_machine(self.architecture))
    }

    /// Of a CU.
    pub fn lds_bytes(&self) -> u32 {
        self.machine().compute_unit().lds_size_kb << 10
    }

    pub fn occupancy(&self, kernel: &KernelResources) -> Occupancy {
        let machine = self.machine();
        let cu = ComputeUnit { num_wf_slots: self.wave_slots, ..*machine.compute_unit() };
        machine.occupancy_on(&cu, kernel)
    }

    pub fn has_infinity_cache(&self) -> bool {
        self.architecture >= Architecture::Gfx942
    }

    /// The bytes of a read request from L1 to L2. Writes and atomics are 64 everywhere.
    pub fn l2_read_bytes(&self) -> f64 {
        if self.architecture >= Architecture::Gfx942 { 128.0 } else { 64.0 }
    }

    pub fn peak_bandwidth(&self, level: MemoryLevel) -> f64 {
        // AMD's profiler takes 64 bytes a cycle for an MI200 channel too, but its own roofline measures 92.
        let channel_bytes = if self.architecture == Architecture::Gfx908 { 64.0 } else { 128.0 };
        match level {
            MemoryLevel::Hbm => self.hbm_gb_per_s,
            MemoryLevel::L2 => self.l2_channels * channel_bytes * self.ghz,
            MemoryLevel::L1 => self.cus * L1_ACCESS_BYTES * self.ghz,
            MemoryLevel::Lds => self.cus * self.lds_banks * 4.0 * self.ghz,
        }
    }

    /// `None` if the chip has no such instructions. The vector ALU's rates are for plain instructions, since the
    /// counters take a packed one for a plain one.
    pub fn operations_per_cu_cycle(&self, precision: Precision) -> Option<f64> {
        let by_architecture = match precision {
            Precision::Fp16 | Precision::Fp32 => [128, 128, 128, 128],
            Precision::Fp64 => [64, 128, 128, 128],
            Precision::MatrixF6F4 => [0, 0, 0, 16384],
            Precision::MatrixF8 => [0, 0, 4096, 8192],
            Precision::MatrixF16 => [1024, 1024, 2048, 4096],
            Precision::MatrixBf16 => [512, 1024, 2048, 4096],
            Precision::MatrixF32 => [256, 256, 256, 256],
            Precision::MatrixF64 => [0, 256, 256, 128],
            Precision::MatrixI8 => [1024, 1024, 4096, 8192],
        };
        Some(f64::from(by_architecture[self.architecture as usize])).filter(|&operations| operations > 0.0)
    }
}

fn typical_machine(architecture: Architecture) -> &'static Machine {
    static MACHINES: [OnceLock<Machine>; 4] = [const { OnceLock::new() }; 4];
    let preset = ["mi100", "mi210", "mi300x", "mi355x"][architecture as usize];
    MACHINES[architecture as usize].get_or_init(|| Machine::preset(preset).expect("each architecture has a preset"))
}
