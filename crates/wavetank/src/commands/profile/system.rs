//! A machine, as `sysinfo.csv` describes a GPU.

use anyhow::{Result, anyhow, ensure};
use wavetank_machine::Machine;
use wavetank_recording::{Architecture, System};

/// The names that AMD's profiler has for PCI devices.
const MODELS: [(u32, &str); 10] = [
    (0x738c, "MI100"),
    (0x7408, "MI250X"),
    (0x740c, "MI250"),
    (0x740f, "MI210"),
    (0x74a0, "MI300A_A1"),
    (0x74a1, "MI300X_A1"),
    (0x74a2, "MI308X"),
    (0x74a5, "MI325X"),
    (0x75a0, "MI350"),
    (0x75a3, "MI355"),
];
/// What the formulas take one channel to move in a cycle of the memory clock.
const HBM_CHANNEL_BYTES: f64 = 32.0;
/// Each has 17 columns in `pmc_perf.csv`, and a file of more than 20,000 is not read.
const MAX_L2_CHANNELS: u32 = 1024;

pub fn architecture(machine: &Machine) -> Result<Architecture> {
    let (origin, processor) = (machine.origin(), machine.processor().name);
    processor.parse().map_err(|_| {
        anyhow!("{origin} cannot be profiled: there are no metrics for {processor}, only for MI100 (gfx908) and later")
    })
}

pub fn describe(machine: &Machine, name: &str, command: &str, has_roofline: bool) -> Result<System> {
    let (architecture, device, timing) = (architecture(machine)?, machine.device(), machine.timing());
    let known = MODELS.iter().find(|(id, _)| *id == device.device_id);
    let model = known.map_or(architecture.series(), |(_, model)| model);
    let (dies, cus) = (machine.xcd_count(), machine.compute_units());
    let l2_channels = timing.l2_channels * dies;
    ensure!(
        l2_channels <= MAX_L2_CHANNELS,
        "{} cannot be profiled: it has {l2_channels} L2 channels in all, and a recording holds up to {MAX_L2_CHANNELS}; \
         lower `l2_channels`, or use `wavetank run --timing --summary`",
        machine.origin()
    );
    let engines = device.num_shader_engines * dies;
    let blocks = format!("SQ|LDS|SQC|TA|TD|TCP|TCC|SPI|CPC|CPF{}", if has_roofline { "|roofline" } else { "" });
    let [compute_partition, memory_partition] =
        if architecture >= Architecture::Gfx942 { ["SPX", "NPS1"] } else { ["NA", "NA"] };
    let texts = [
        ("workload_name", name),
        ("command", command),
        ("ip_blocks", &blocks),
        ("timestamp", ""),
        ("version", "3"),
        ("hostname", "simulated"),
        ("cpu_model", ""),
        ("sbios", ""),
        ("linux_distro", ""),
        ("linux_kernel_version", ""),
        ("amd_gpu_kernel_version", ""),
        ("cpu_memory", ""),
        ("gpu_memory", ""),
        ("rocm_version", ""),
        ("vbios", ""),
        ("compute_partition", compute_partition),
        ("memory_partition", memory_partition),
        ("gpu_series", architecture.series()),
        ("gpu_model", model),
        ("gpu_arch", architecture.name()),
    ];
    let figures = [
        ("gpu_chip_id", device.device_id),
        ("gpu_l1", device.l1_size_kb),
        ("gpu_l2", device.l2_size_kb),
        ("cu_per_gpu", cus),
        ("simd_per_cu", device.simd_per_cu),
        ("se_per_gpu", engines),
        ("wave_size", device.wave_front_size),
        ("workgroup_max_size", 1024),
        ("max_waves_per_cu", machine.compute_unit().num_wf_slots),
        ("max_sclk", device.max_engine_clk_fcompute),
        ("max_mclk", device.mem_clk_max),
        ("cur_sclk", device.max_engine_clk_fcompute),
        ("cur_mclk", device.mem_clk_max),
        ("total_l2_chan", l2_channels),
        ("lds_banks_per_cu", timing.lds_banks.next_power_of_two()),
        ("sqc_per_gpu", cus.div_ceil(engines).div_ceil(timing.cus_per_scalar_cache) * engines),
        ("pipes_per_gpu", 4),
        ("num_xcd", dies),
    ];
    let hbm_channels = machine.memory_bandwidth() as f64 / (f64::from(device.mem_clk_max) * 1e6 * HBM_CHANNEL_BYTES);
    let fields = (texts.into_iter().map(|(name, text)| (name, text.to_owned())))
        .chain(figures.map(|(name, figure)| (name, figure.to_string())))
        .chain([("num_hbm_channels", hbm_channels.to_string())]);
    Ok(System { architecture, model: model.into(), fields: fields.map(|(name, value)| (name.into(), value)).collect() })
}
