//! Writes a recording with the shape of a full MI300X one, and made-up counts.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;

const SYSINFO: &str = "\
workload_name,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,wave_size,max_waves_per_cu,max_sclk,max_mclk,\
cur_sclk,cur_mclk,total_l2_chan,lds_banks_per_cu,sqc_per_gpu,pipes_per_gpu,num_xcd,num_hbm_channels
benchmark,MI300X_A1,gfx942,304,4,32,64,32,2100,1300,2100,1300,128,32,160,4,8,128
";
const LAUNCH_HEADER: &str = "Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,\
                             Arch_VGPR,Accum_VGPR,SGPR,Kernel_Name,Start_Timestamp,End_Timestamp";
const LEVELS: [&str; 5] =
    ["SQ_LEVEL_WAVES", "SQ_IFETCH_LEVEL", "SQ_INST_LEVEL_LDS", "SQ_INST_LEVEL_SMEM", "SQ_INST_LEVEL_VMEM"];
const L2_CHANNELS: usize = 128;
/// With these two, a row has the 2,718 columns and 16.7 kB of a real one.
const COUNTERS: usize = 2706;
const ZERO_SHARE: f64 = 0.3;
const KERNELS: usize = 10;

pub fn write(folder: &Path, dispatches: usize) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("sysinfo.csv"), SYSINFO)?;
    write_table(&folder.join("pmc_perf.csv"), &counter_names()?, dispatches)?;
    for level in LEVELS {
        let counters = [level, "SQ_ACCUM_PREV_HIRES"].map(String::from);
        write_table(&folder.join(format!("{level}.csv")), &counters, dispatches)?;
    }
    Ok(())
}

/// Every counter that a metric's definition names, so that none is blank; then others, up to the real number.
fn counter_names() -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for file in fs::read_dir(wavetank_testkit::workspace_root().join("crates/analysis/data"))? {
        let text = fs::read_to_string(file?.path())?;
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_[]".contains(c));
        let is_counter = |word: &&str| word.starts_with(char::is_uppercase) && word.contains('_');
        for word in words.filter(is_counter).filter(|word| !word.ends_with("_ACCUM")) {
            match word.split_once('[') {
                Some((name, _)) => names.extend((0..L2_CHANNELS).map(|channel| format!("{name}[{channel}]"))),
                None => names.extend([word.to_owned()]),
            }
        }
    }
    let others = (names.len()..COUNTERS).map(|index| format!("TCC_OTHER_{index}"));
    Ok(names.into_iter().chain(others).collect())
}

fn write_table(path: &Path, counters: &[String], dispatches: usize) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{LAUNCH_HEADER},{}", counters.join(","))?;
    let mut rng = Rng::with_seed(counters.len() as u64);
    // The totals are never 0, since a divisor of 0 could spare the analysis work.
    let typical = counters.iter().map(|name| {
        let is_zero = (name.contains('[') || name.contains("OTHER")) && rng.f64() < ZERO_SHARE;
        if is_zero { 0.0 } else { 10f64.powf(1.4 + 3.0 * rng.f64()) }
    });
    let typical: Vec<f64> = typical.collect();

    let mut launches = Rng::with_seed(1);
    let mut clock = 716_165_268_071_613u64;
    for id in 0..dispatches {
        // One kernel has over half of the dispatches.
        let kernel = if launches.bool() { 0 } else { launches.usize(..KERNELS) };
        let start = clock + launches.u64(2_000..20_000);
        clock = start + launches.u64(10_000..20_000);
        write!(
            file,
            "{id},2,1048576,256,0,0,32,0,32,\"stage<{kernel}>(double*, double*, int) (.kd)\",{start},{clock}"
        )?;
        for typical in &typical {
            write!(file, ",{}.0", (typical * (0.5 + rng.f64())) as u64)?;
        }
        writeln!(file)?;
    }
    Ok(file.flush()?)
}
