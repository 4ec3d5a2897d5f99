//! Counters for each dispatch, and the workload folders that hold them.
//!
//! [`Recording::open`] hides the differences between the generations of AMD's profiler: whatever
//! the layout, a counter, a column of `sysinfo.csv` and a ceiling each have one name.

mod ceilings;
mod config;
mod counters;
mod error;
mod folder;
mod launch;
mod limits;
mod long;
mod names;
mod number;
mod read;
mod rocpd;
mod rows;
mod simulated;
mod stored;
mod sysinfo;
mod system;
mod table;
mod wide;
mod write;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use config::block_id;
pub use counters::{Column, Counters};
pub use error::Error;
pub use simulated::{Code, Instruction, KernelCode, Simulation, SourceFile, SourceLine, Transfer};
pub use system::{Architecture, System};
pub use wavetank_tally::{Stall, Tally};
pub use write::{CodeProfile, Description, Destination, Writer, Written};

/// One profiled run of a program.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The workload's name, or else the folder's.
    pub name: String,
    /// The folder that was read.
    pub path: PathBuf,
    pub origin: Origin,
    pub layout: Layout,
    pub system: System,
    /// Each distinct kernel name as recorded, in order of first dispatch.
    pub kernels: Vec<String>,
    /// Row `i` of every counter belongs to `dispatches[i]`.
    pub dispatches: Vec<Dispatch>,
    pub counters: Counters,
    /// The rows of `roofline.csv`, one for each device.
    pub ceilings: Vec<MeasuredCeilings>,
    /// The blocks that the run was limited to, as ids (`2`, `11.2`). Empty means all.
    pub shown_blocks: Vec<String>,
    /// The text of the machine file that it was simulated on.
    pub machine_file: Option<String>,
    /// Empty unless it is simulated.
    pub code: Code,
    /// The copies of a simulated recording's timeline.
    pub copies: Vec<Transfer>,
    /// What the reader had to assume or leave out.
    pub warnings: Vec<String>,
}

impl Recording {
    /// Reads a workload folder, a folder that holds just one, or the folder of a file in one.
    /// `progress` is told the bytes read so far and their total.
    pub fn open(path: &Path, progress: &dyn Fn(u64, u64)) -> Result<Self, Error> {
        read::recording(path, progress)
    }

    /// The files that [`Self::open`] would read, each with the name that a copy of it should have.
    pub fn files(path: &Path) -> Result<Vec<(String, PathBuf)>, Error> {
        Ok(folder::Folder::find(path)?.files())
    }

    /// A recording that comes from no folder.
    pub fn new(system: System, kernels: Vec<String>, dispatches: Vec<Dispatch>, counters: Counters) -> Self {
        Self {
            name: system.text("workload_name").unwrap_or_default().to_owned(),
            path: PathBuf::new(),
            origin: Origin::Hardware,
            layout: Layout::Wide,
            system,
            kernels,
            dispatches,
            counters,
            ceilings: Vec::new(),
            shown_blocks: Vec::new(),
            machine_file: None,
            code: Code::default(),
            copies: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// What produced the counters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Hardware,
    Simulated(Simulation),
}

/// How the folder stores its counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// Omniperf 1.x: wide, with rocprof's own headers.
    Version1,
    /// A row for each dispatch, a column for each counter.
    Wide,
    /// Wide, with a file for each pass.
    WidePasses,
    /// A row for each dispatch and counter.
    Long,
    /// Long, with a file for each pass.
    LongPasses,
    /// rocpd SQLite databases.
    Rocpd,
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Version1 => "1.x",
            Self::Wide => "wide",
            Self::WidePasses => "wide, a file for each pass",
            Self::Long => "long",
            Self::LongPasses => "long, a file for each pass",
            Self::Rocpd => "rocpd",
        })
    }
}

/// One launch of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Dispatch {
    pub id: u64,
    /// An index into [`Recording::kernels`].
    pub kernel: usize,
    pub gpu: u64,
    /// Counted from the recording's first start, so that single nanoseconds survive in an `f64`.
    pub start_ns: f64,
    /// NaN if the duration is unknown; [`Recording::warnings`] then says why.
    pub end_ns: f64,
    /// In work-items.
    pub grid_size: Option<u64>,
    pub workgroup_size: Option<u64>,
    /// For each workgroup.
    pub lds_bytes: Option<u64>,
    /// For each work-item.
    pub scratch_bytes: Option<u64>,
    pub arch_vgprs: Option<u64>,
    pub accum_vgprs: Option<u64>,
    pub sgprs: Option<u64>,
    /// It was simulated, and a sample of its workgroups or an earlier dispatch like it stands for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_extrapolated: bool,
}

impl Dispatch {
    /// NaN if unknown.
    pub fn duration_ns(&self) -> f64 {
        self.end_ns - self.start_ns
    }
}

/// What the profiler's microbenchmarks reached on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct MeasuredCeilings {
    pub device: u64,
    /// The mean of each, under its header in `roofline.csv`: `HBMBw` and the like in GB/s,
    /// `FP32Flops`, `MFMAI8Ops` and the like in G/s. Those that were not measured are left out.
    pub values: Vec<(String, f64)>,
}

impl MeasuredCeilings {
    /// The ceiling with this header, in any letter case.
    pub fn get(&self, name: &str) -> Option<f64> {
        let found = self.values.iter().find(|(n, _)| n.eq_ignore_ascii_case(name));
        found.map(|&(_, value)| value)
    }
}
