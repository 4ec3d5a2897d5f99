//! Dispatches and copies, in Chrome's trace format, which Perfetto opens.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::stored::FORMAT_VERSION;
use crate::{Dispatch, Transfer};

/// A viewer's process is a GPU, and its threads are tracks.
pub struct Timeline {
    file: BufWriter<File>,
    is_empty: bool,
    gpus: BTreeMap<u64, Vec<Track>>,
}

/// The events of a track may not overlap.
struct Track {
    title: &'static str,
    end_ns: f64,
}

impl Timeline {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        write!(file, r#"{{"traceEvents":["#)?;
        Ok(Self { file, is_empty: true, gpus: BTreeMap::new() })
    }

    pub fn dispatch(&mut self, kernel: &str, dispatch: &Dispatch) -> io::Result<()> {
        let args = json!({
            "dispatch": dispatch.id,
            "grid_size": dispatch.grid_size,
            "workgroup_size": dispatch.workgroup_size,
            "extrapolated": dispatch.is_extrapolated,
        });
        let event = json!({ "cat": "dispatch", "name": kernel, "args": args });
        self.span(event, dispatch.gpu, "Dispatches", [dispatch.start_ns, dispatch.end_ns])
    }

    pub fn copy(&mut self, Transfer { kind, gpu, bytes, start_ns, end_ns }: &Transfer) -> io::Result<()> {
        let event = json!({ "cat": "copy", "name": kind, "args": { "kind": kind, "gpu": gpu, "bytes": bytes } });
        self.span(event, *gpu, "Copies", [*start_ns, *end_ns])
    }

    fn span(
        &mut self,
        mut event: Value,
        gpu: u64,
        title: &'static str,
        [start_ns, end_ns]: [f64; 2],
    ) -> io::Result<()> {
        // Viewers keep the number 0 for the idle task, and take a thread's number to be unique among all processes.
        let (pid, tracks) = (gpu + 1, self.gpus.entry(gpu).or_default());
        let free = tracks.iter().position(|track| track.title == title && track.end_ns <= start_ns);
        let (is_new_gpu, place) = (tracks.is_empty(), free.unwrap_or(tracks.len()));
        let tid = (pid << 16) + place as u64;
        match tracks.get_mut(place) {
            Some(track) => track.end_ns = end_ns,
            None => tracks.push(Track { title, end_ns }),
        }
        if is_new_gpu {
            let args = json!({ "name": format!("GPU {gpu} (simulated)") });
            self.add(&json!({ "ph": "M", "name": "process_name", "pid": pid, "args": args }))?;
        }
        if free.is_none() {
            self.add(&json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": title } }))?;
        }
        (event["ph"], event["pid"], event["tid"]) = ("X".into(), pid.into(), tid.into());
        (event["ts"], event["dur"]) = ((start_ns / 1e3).into(), ((end_ns - start_ns) / 1e3).into());
        self.add(&event)
    }

    fn add(&mut self, event: &Value) -> io::Result<()> {
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        write!(self.file, "{comma}\n{event}")
    }

    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.file, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{{\"format_version\":{FORMAT_VERSION}}}}}")?;
        self.file.flush()
    }
}
