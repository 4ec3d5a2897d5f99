//! Writes a simulated recording, a dispatch at a time. Only the profile of the code is kept in memory.

mod code;
mod destination;
mod tables;
mod timeline;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub use self::code::CodeProfile;
pub use self::destination::Destination;
use self::tables::Tables;
use self::timeline::Timeline;
use crate::stored::{self, FORMAT_VERSION, Manifest};
use crate::{Architecture, Dispatch, MeasuredCeilings, Simulation, System, Transfer};

/// AMD's analysis needs this file, and these options in it.
const CONFIG: &str = "filter_blocks: []\nformat_rocprof_output: csv\njoin_type: grid\nspatial_multiplexing: null\n";

pub struct Writer {
    folder: PathBuf,
    architecture: Architecture,
    tables: Option<Tables>,
    timeline: Timeline,
    pub code: CodeProfile,
    dispatches: u64,
    extrapolated: u64,
}

/// A folder that has its dispatches, and lacks its [`Description`].
pub struct Written {
    pub folder: PathBuf,
    pub dispatches: u64,
    extrapolated: u64,
}

/// What is the same for all the dispatches of a command.
pub struct Description {
    pub name: String,
    pub system: System,
    pub simulation: Simulation,
    /// The machine file, with its overrides applied.
    pub machine: String,
    /// One for each GPU, or none.
    pub ceilings: Vec<MeasuredCeilings>,
}

impl Writer {
    pub fn create(folder: PathBuf, architecture: Architecture) -> io::Result<Self> {
        fs::create_dir(&folder)?;
        let (timeline, code) = (Timeline::create(&folder.join(stored::TIMELINE))?, CodeProfile::default());
        Ok(Self { folder, architecture, tables: None, timeline, code, dispatches: 0, extrapolated: 0 })
    }

    /// `names` are the counters' canonical ones, and are the same for every dispatch. [`Dispatch::kernel`] is not used.
    pub fn dispatch(&mut self, kernel: &str, dispatch: &Dispatch, names: &[String], values: &[u64]) -> io::Result<()> {
        let tables = match &mut self.tables {
            Some(tables) => tables,
            none => none.insert(Tables::create(&self.folder, self.architecture, names)?),
        };
        tables.add(kernel, dispatch, values)?;
        self.dispatches += 1;
        self.extrapolated += u64::from(dispatch.is_extrapolated);
        self.timeline.dispatch(kernel, dispatch)
    }

    /// Its times are on the clock of the dispatches that are given here.
    pub fn copy(&mut self, transfer: &Transfer) -> io::Result<()> {
        self.timeline.copy(transfer)
    }

    /// `read_source` gives the text of the file at a path.
    pub fn finish(self, read_source: impl Fn(&str) -> Option<String>) -> io::Result<Written> {
        self.tables.map_or(Ok(()), Tables::finish)?;
        self.timeline.finish()?;
        let mut file = BufWriter::new(File::create(self.folder.join(stored::INSTRUCTIONS))?);
        serde_json::to_writer(&mut file, &self.code.into_stored(read_source))?;
        writeln!(file)?;
        file.flush()?;
        Ok(Written { folder: self.folder, dispatches: self.dispatches, extrapolated: self.extrapolated })
    }
}

impl Written {
    /// Makes the folder whole. `process` is the command line of the one that launched its kernels.
    pub fn describe(&self, description: &Description, process: &[String]) -> io::Result<()> {
        let Description { name, system, simulation, machine, ceilings } = description;
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            simulated: true,
            name: name.clone(),
            simulation: simulation.clone(),
            process: process.to_vec(),
            dispatches: self.dispatches,
            extrapolated_dispatches: self.extrapolated,
        };
        let save = |name: &str, text: &str| fs::write(Path::join(&self.folder, name), text);
        save(stored::MANIFEST, &(serde_json::to_string_pretty(&manifest)? + "\n"))?;
        save(stored::MACHINE, machine)?;
        save("profiling_config.yaml", CONFIG)?;
        if !ceilings.is_empty() {
            save("roofline.csv", &tables::roofline(ceilings))?;
        }
        save("sysinfo.csv", &tables::sysinfo(system))
    }
}
