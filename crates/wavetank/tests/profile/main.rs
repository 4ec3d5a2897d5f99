//! `wavetank profile`, and `--profile`. Times are the model's business, so these assert counts and relations.

mod conventions;
mod direct;
mod folders;
mod programs;
mod tutorial;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;
use wavetank_recording::{Origin, Recording, Simulation};
use wavetank_testkit::HipKit;

const DEMOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/demos/kernels.bundle");
const SAXPY: &str = "launch demos --kernel saxpy --grid 4 --block 256 \
    --arg f32:2 --arg zeros:f32:1024 --arg zeros:f32:1024 --arg u32:1024";

/// A folder to run commands in. The demos' bundle is there as `demos`.
struct Place(TempDir);

struct Outcome {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        fs::copy(DEMOS, place.path("demos")).unwrap();
        place
    }

    /// With `steps.hip` built as `./steps`.
    fn with_steps() -> Option<Self> {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/profile/steps.hip");
        let (program, place) = (HipKit::find()?.compile(source, &["-g"]), Self::new());
        std::os::unix::fs::symlink(program, place.path("steps")).unwrap();
        Some(place)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The words of `line`, and then `more` as they are.
    fn attempt(&self, line: &str, more: &[&str]) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).current_dir(&self.0);
        let output =
            command.args(line.split_whitespace()).args(more).timeout(Duration::from_secs(300)).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Outcome {
        let outcome = self.attempt(line, &[]);
        assert_eq!(outcome.status.code(), Some(status), "{line}\n{}", outcome.stderr);
        outcome
    }

    #[track_caller]
    fn open(&self, folder: &str) -> Recording {
        let recording = Recording::open(&self.path(folder), &|_, _| ()).unwrap();
        assert_eq!(recording.warnings, [""; 0]);
        recording
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(file)).unwrap()).unwrap()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn simulation(recording: &Recording) -> &Simulation {
    match &recording.origin {
        Origin::Simulated(simulation) => simulation,
        Origin::Hardware => panic!("{} does not say that it is simulated", recording.path.display()),
    }
}

fn counter(recording: &Recording, name: &str) -> Vec<f64> {
    let (rows, mut values) = (Vec::from_iter(0..recording.dispatches.len()), Vec::new());
    recording.counters.column(name).unwrap_or_else(|| panic!("no {name}")).gather(&rows, &mut values);
    values
}

fn ids(recording: &Recording) -> Vec<u64> {
    recording.dispatches.iter().map(|dispatch| dispatch.id).collect()
}

#[track_caller]
fn assert_has(text: &str, piece: &str) {
    assert!(text.contains(piece), "expected `{piece}` in:\n{text}");
}
