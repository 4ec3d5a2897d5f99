//! The files that only a simulated folder has, and how they are read back.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::table::Log;
use crate::{
    Code, Error, Instruction, KernelCode, Origin, Recording, Simulation, SourceFile, SourceLine, Tally, Transfer,
};

pub const FORMAT_VERSION: u32 = 1;
pub const MANIFEST: &str = "wavetank.json";
pub const MACHINE: &str = "machine.json";
pub const INSTRUCTIONS: &str = "instructions.json";
pub const TIMELINE: &str = "timeline.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub simulated: bool,
    pub name: String,
    #[serde(flatten)]
    pub simulation: Simulation,
    /// The command line of the process that launched these kernels.
    pub process: Vec<String>,
    pub dispatches: u64,
    pub extrapolated_dispatches: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Instructions {
    pub format_version: u32,
    /// The names of each row's figures.
    pub figures: Vec<String>,
    pub kernels: Vec<Kernel>,
    pub files: Vec<SourceFile>,
}

#[derive(Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub dispatches: u64,
    pub functions: Vec<Function>,
}

#[derive(Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub instructions: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub offset: u64,
    pub text: String,
    /// An index into the files, and a line.
    pub source: Option<(usize, u32)>,
    /// Empty if it never ran.
    pub figures: Vec<u64>,
}

#[derive(Deserialize)]
struct Timeline {
    #[serde(rename = "traceEvents")]
    events: Vec<Event>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    cat: Category,
    /// In microseconds.
    ts: f64,
    dur: f64,
    args: Arguments,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Category {
    Dispatch,
    Copy,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    kind: String,
    gpu: u64,
    bytes: u64,
}

fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
}

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
pub fn guarded(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// `None` if there is no such file.
fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.map_err(|cause| Error::new(path, cause))?,
    };
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    serde_json::from_reader(BufReader::new(text)).map_err(|cause| Error::new(path, cause))
}

/// The version is looked at first, since a later one may have any shape.
pub fn manifest(folder: &Path) -> Result<Option<Manifest>, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let path = folder.join(MANIFEST);
    match load(&path)? {
        Some(Versioned { format_version }) if format_version > FORMAT_VERSION => {
            let cause =
                format!("its format is version {format_version}, and this wavetank reads up to {FORMAT_VERSION}");
            Err(Error::new(&path, cause + "; use a later release"))
        }
        _ => load(&path),
    }
}

/// Adds what a simulated folder has beside its counters. Those stay usable if the rest is damaged.
pub fn add(recording: &mut Recording, manifest: Manifest, log: &Log) {
    (recording.name, recording.origin) = (manifest.name, Origin::Simulated(manifest.simulation));
    recording.kernels.iter_mut().for_each(|name| *name = unguarded(name).to_owned());
    match code(&recording.path.join(INSTRUCTIONS), &recording.kernels) {
        Ok(code) => recording.code = code,
        Err(error) => log.warn(error),
    }
    match machine_file(&recording.path.join(MACHINE)) {
        Ok(text) => recording.machine_file = text,
        Err(error) => log.warn(error),
    }
    match load(&recording.path.join(TIMELINE)) {
        Ok(timeline) => recording.copies = timeline.map(copies).unwrap_or_default(),
        Err(error) => log.warn(error),
    }
}

fn machine_file(path: &Path) -> Result<Option<String>, Error> {
    Ok(load::<serde_json::Value>(path)?.map(|file| file.to_string()))
}

fn code(path: &Path, names: &[String]) -> Result<Code, Error> {
    let Some(Instructions { figures: headers, kernels, files, .. }) = load(path)? else { return Ok(Code::default()) };
    let columns: Vec<_> = Tally::headers().map(|name| headers.iter().position(|header| *header == name)).collect();
    let instruction = |function: &str, Row { offset, text, source, figures }| {
        let mut tally = Tally::default();
        for (figure, column) in tally.figures_mut().zip(&columns) {
            *figure = column.and_then(|column| figures.get(column).copied()).unwrap_or(0);
        }
        let source = source.filter(|&(file, line)| file < files.len() && line > 0);
        let source = source.map(|(file, line)| SourceLine { file, line });
        Instruction { offset, function: function.to_owned(), text, source, tally }
    };
    let indices: HashMap<&str, usize> = names.iter().map(|name| name.trim()).zip(0..).collect();
    let kernel = |Kernel { name, dispatches, functions }| {
        let (kernel, mut instructions) = (*indices.get(name.trim())?, Vec::new());
        for function in functions {
            instructions.extend(function.instructions.into_iter().map(|row| instruction(&function.name, row)));
        }
        Some(KernelCode { kernel, dispatches, instructions })
    };
    let kernels = kernels.into_iter().filter_map(kernel).collect();
    Ok(Code { kernels, files })
}

fn copies(Timeline { events }: Timeline) -> Vec<Transfer> {
    let starts = events.iter().filter(|event| event.cat == Category::Dispatch).map(|event| event.ts);
    let origin = starts.reduce(f64::min).unwrap_or(0.0);
    let transfer = |Event { ts, dur, args: Arguments { kind, gpu, bytes }, .. }| {
        let start_ns = ((ts - origin) * 1e3).round();
        Transfer { kind, gpu, bytes, start_ns, end_ns: start_ns + (dur * 1e3).round() }
    };
    events.into_iter().filter(|event| event.cat == Category::Copy).map(transfer).collect()
}
