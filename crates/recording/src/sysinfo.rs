//! `sysinfo.csv`, of every version.

use std::path::Path;

use crate::error::excerpt;
use crate::number::{self, Number};
use crate::table::{Log, Table};
use crate::{Architecture, Error, System, names};

/// Today's name of each column that holds text, then the names that other releases give it.
const TEXTS: [&[&str]; 18] = [
    &["workload_name"],
    &["command"],
    &["ip_blocks"],
    &["timestamp", "date"],
    &["version"],
    &["hostname"],
    &["cpu_model", "host_cpu"],
    &["sbios"],
    &["linux_distro", "host_distro"],
    &["linux_kernel_version", "host_kernel"],
    &["amd_gpu_kernel_version"],
    &["rocm_version", "host_rocmver"],
    &["vbios"],
    &["compute_partition"],
    &["memory_partition"],
    &["gpu_series"],
    &["gpu_model", "name"],
    &["gpu_arch", "gpu_soc"],
];

/// The same for the columns that hold figures of the GPU.
const FIGURES: [&[&str]; 19] = [
    &["gpu_l1", "L1"],
    &["gpu_l2", "L2"],
    &["cu_per_gpu", "numCU"],
    &["simd_per_cu", "numSIMD"],
    &["se_per_gpu", "numSE"],
    &["wave_size"],
    &["workgroup_max_size", "maxWorkgroupSize"],
    &["max_waves_per_cu"],
    &["max_sclk", "sclk"],
    &["max_mclk", "mclk"],
    &["cur_sclk"],
    &["cur_mclk"],
    &["total_l2_chan", "L2Banks"],
    &["lds_banks_per_cu", "LDSBanks"],
    &["sqc_per_gpu", "numSQC"],
    &["pipes_per_gpu", "numPipes"],
    &["hbm_bw"],
    &["num_xcd"],
    &["num_hbm_channels", "num_memory_channels"],
];

/// Only shown, so they may hold anything.
const UNUSED_FIGURES: [&str; 3] = ["cpu_memory", "gpu_memory", "gpu_chip_id"];

const L2_CHANNELS_PER_XCD: f64 = 16.0;
/// What one channel moves in a cycle of the memory clock.
const HBM_CHANNEL_BYTES: f64 = 32.0;

/// Also says whether Omniperf 1.x wrote the file.
pub fn read(path: &Path, log: &Log) -> Result<(System, bool), Error> {
    let anchors = ["gpu_arch", "gpu_soc", "gpu_model", "cu_per_gpu"];
    let mut table = Table::open(path, &anchors, log)?.ok_or_else(|| Error::new(path, "the file is empty"))?;
    if !table.next_row()? {
        return Err(Error::new(path, "no row follows the header; is the file truncated?"));
    }
    let find = |known: &[&'static [&'static str]]| -> Vec<(usize, &str)> {
        known.iter().filter_map(|names| Some((table.column(names)?, names[0]))).collect()
    };
    let (texts, figures) = (find(&TEXTS), find(&FIGURES));
    let mut fields = Vec::new();
    for (column, header) in table.headers.iter().enumerate().filter(|(_, header)| !header.is_empty()) {
        let name_among = |known: &[(usize, &str)]| known.iter().find(|(at, _)| *at == column).map(|n| n.1.to_owned());
        fields.push(match name_among(&figures) {
            Some(name) => (name, figure(&table, column)?),
            None => {
                let name = name_among(&texts).unwrap_or_else(|| header.to_lowercase().replace(' ', "_"));
                let figure = UNUSED_FIGURES.contains(&name.as_str()).then(|| figure(&table, column).ok());
                (name, figure.flatten().unwrap_or_else(|| table.text(column)))
            }
        });
    }

    let mut system = System { architecture: Architecture::Gfx908, model: String::new(), fields };
    system.architecture = architecture(&system).map_err(|cause| table.error(cause))?;
    let is_version_1 = table.column(&["gpu_soc"]).is_some();
    system.model = system.text("gpu_model").unwrap_or(system.architecture.series()).to_owned();
    if is_version_1 {
        system.model.make_ascii_uppercase();
    }
    let model = system.model.clone();
    set(&mut system, "gpu_model", model);
    fill_in(&mut system);
    if table.next_row()? {
        log.warn(table.error("only the first row is used"));
    }
    Ok((system, is_version_1))
}

/// A figure in plain spelling. None has three decimals, so the mark in `1.700` groups digits.
fn figure(table: &Table, column: usize) -> Result<String, Error> {
    let text = table.text(column);
    if number::is_missing(&text) {
        return Ok(String::new());
    }
    match Number::parse(&text, |_| false).map(|number| number.value()) {
        Some(value) if value >= 0.0 => Ok(value.to_string()),
        Some(_) => Err(table.cell_error(column, "is negative")),
        None => Err(table.cell_error(column, "is not a number")),
    }
}

fn architecture(system: &System) -> Result<Architecture, String> {
    if let Some(target) = system.text("gpu_arch") {
        return excerpt(target.as_bytes()).parse();
    }
    let model = names::fold(system.text("gpu_model").or(system.text("gpu_series")).unwrap_or_default());
    let prefixes = [
        ("mi100", Architecture::Gfx908),
        ("mi2", Architecture::Gfx90a),
        ("mi35", Architecture::Gfx950),
        ("mi3", Architecture::Gfx942),
    ];
    let found = prefixes.into_iter().find(|(prefix, _)| model.starts_with(prefix));
    found
        .map(|(_, architecture)| architecture)
        .ok_or_else(|| "neither gpu_arch nor gpu_model says which GPU this is".into())
}

fn set(system: &mut System, name: &str, value: String) {
    match system.fields.iter_mut().find(|(field, _)| field == name) {
        Some((_, old)) => *old = value,
        None => system.fields.push((name.to_owned(), value)),
    }
}

/// Adds what older files lack, where the architecture or the other figures settle it.
fn fill_in(system: &mut System) {
    let architecture = system.architecture;
    for (name, value) in [("gpu_arch", architecture.name()), ("gpu_series", architecture.series())] {
        if system.text(name).is_none() {
            set(system, name, value.to_owned());
        }
    }

    let known = |name| system.number(name).filter(|&value| value > 0.0);
    let is_one_die = matches!(architecture, Architecture::Gfx908 | Architecture::Gfx90a);
    let (dies, l2_channels) = if is_one_die {
        (Some(1.0), Some(32.0))
    } else {
        (
            known("total_l2_chan").map(|n| (n / L2_CHANNELS_PER_XCD).ceil()),
            known("num_xcd").map(|n| n * L2_CHANNELS_PER_XCD),
        )
    };
    let from_bandwidth =
        known("hbm_bw").zip(known("max_mclk")).map(|(gb_s, mhz)| gb_s * 1000.0 / mhz / HBM_CHANNEL_BYTES);
    let hbm_channels = from_bandwidth.map(f64::round).unwrap_or_else(|| {
        let partition = names::fold(system.text("memory_partition").unwrap_or_default());
        let partitions = partition.strip_prefix("nps").and_then(|count| count.parse::<u8>().ok()).unwrap_or(1);
        if is_one_die { 32.0 } else { 128.0 / f64::from(partitions.max(1)) }
    });
    let defaults = [
        ("simd_per_cu", Some(4.0)),
        ("wave_size", Some(64.0)),
        ("max_waves_per_cu", Some(if architecture == Architecture::Gfx908 { 40.0 } else { 32.0 })),
        ("total_l2_chan", l2_channels),
        ("lds_banks_per_cu", Some(32.0)),
        ("pipes_per_gpu", Some(4.0)),
        ("num_xcd", dies),
        ("num_hbm_channels", Some(hbm_channels)),
    ];
    for (name, value) in defaults {
        if let (None, Some(value)) = (system.text(name), value) {
            set(system, name, value.to_string());
        }
    }
}
