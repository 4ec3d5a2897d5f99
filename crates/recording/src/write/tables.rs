//! The CSV files of AMD's wide layout.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::stored::guarded;
use crate::{Architecture, Dispatch, MeasuredCeilings, System};

const LAUNCH_COLUMNS: &str = "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,\
    Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Start_Timestamp,End_Timestamp,Extrapolated";

/// Each level counter has a file of its own, with the counters that AMD's formulas look for beside it.
const LEVELS: [(&str, &[&str]); 5] = [
    ("SQ_LEVEL_WAVES", &["GRBM_COUNT", "GRBM_GUI_ACTIVE", "SQ_WAVES"]),
    ("SQ_IFETCH_LEVEL", &["SQ_IFETCH"]),
    ("SQ_INST_LEVEL_LDS", &["SQ_INSTS_LDS"]),
    ("SQ_INST_LEVEL_SMEM", &["SQ_INSTS_SMEM", "SQ_INSTS_SMEM_NORM"]),
    ("SQ_INST_LEVEL_VMEM", &["SQ_INSTS_VMEM"]),
];

/// Each file that has a row for every dispatch, with the places of its counters among them all.
pub struct Tables(Vec<(BufWriter<File>, Vec<usize>)>);

impl Tables {
    pub fn create(folder: &Path, architecture: Architecture, names: &[String]) -> io::Result<Self> {
        let create = |stem: &str, places: Vec<usize>| {
            let mut file = BufWriter::new(File::create(folder.join(format!("{stem}.csv")))?);
            write!(file, "{LAUNCH_COLUMNS}")?;
            places.iter().try_for_each(|&place| write!(file, ",{}", spelling(&names[place], architecture)))?;
            writeln!(file).map(|()| (file, places))
        };
        let places = |is_wanted: &dyn Fn(&str) -> bool| (0..names.len()).filter(|&at| is_wanted(&names[at])).collect();
        let mut tables = vec![create("pmc_perf", places(&|name| !name.ends_with("_ACCUM")))?];
        tables.push(create("timestamps", Vec::new())?);
        for (level, beside) in LEVELS {
            tables.push(create(
                level,
                places(&|name| name.strip_suffix("_ACCUM") == Some(level) || beside.contains(&name)),
            )?);
        }
        Ok(Self(tables))
    }

    pub fn add(&mut self, kernel: &str, dispatch: &Dispatch, values: &[u64]) -> io::Result<()> {
        let &Dispatch { id, gpu, start_ns, end_ns, is_extrapolated, .. } = dispatch;
        let Dispatch { grid_size, workgroup_size, lds_bytes, scratch_bytes, arch_vgprs, accum_vgprs, sgprs, .. } =
            dispatch;
        let sizes = [grid_size, workgroup_size, lds_bytes, scratch_bytes, arch_vgprs, accum_vgprs, sgprs];
        let sizes = sizes.map(|size| size.map(|size| size.to_string()).unwrap_or_default()).join(",");
        let launch = format!("{id},{},{gpu},{sizes},{start_ns},{end_ns},{}", quoted(kernel), u8::from(is_extrapolated));
        for (file, places) in &mut self.0 {
            file.write_all(launch.as_bytes())?;
            places.iter().try_for_each(|&place| write!(file, ",{}", values[place]))?;
            writeln!(file)?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.into_iter().try_for_each(|(mut file, _)| file.flush())
    }
}

/// A counter's name as AMD's profiler writes it for this architecture.
fn spelling(name: &str, architecture: Architecture) -> String {
    match architecture {
        _ if name.ends_with("_ACCUM") => "SQ_ACCUM_PREV_HIRES".into(),
        Architecture::Gfx908 | Architecture::Gfx90a => name.into(),
        Architecture::Gfx942 | Architecture::Gfx950 => name.replace("TCC_EA_", "TCC_EA0_"),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", guarded(&text.replace(char::is_control, " ")).replace('"', "\"\""))
}

pub fn sysinfo(system: &System) -> String {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._|".contains(c));
    let cell =
        |(name, text): &(String, String)| (name.clone(), if is_plain(text) { text.clone() } else { quoted(text) });
    let (names, cells): (Vec<_>, Vec<_>) = system.fields.iter().map(cell).unzip();
    format!("{}\n{}\n", names.join(","), cells.join(","))
}

/// A simulated rate does not vary, so its low and high bounds are the mean.
pub fn roofline(devices: &[MeasuredCeilings]) -> String {
    let mut text = "device".to_owned();
    for (name, _) in devices.iter().take(1).flat_map(|device| &device.values) {
        text += &match name.as_str() {
            "HBMBw" => ",HBMBw,HBMBwLow,hbmBwHigh".into(),
            "MFMAI8Ops" => ",MFMAI8Ops,MFMAFI8OpsLow,MFMAI8OpsHigh".into(),
            name => format!(",{name},{name}Low,{name}High"),
        };
    }
    for MeasuredCeilings { device, values } in devices {
        text += &format!("\n{device}");
        text.extend(values.iter().map(|(_, rate)| format!(",{rate:.3}").repeat(3)));
    }
    text + "\n"
}
