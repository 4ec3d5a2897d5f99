//! Sweeps, the database, its dashboards and the packages.

mod cluster;
mod dashboards;
mod database;
mod packages;
mod sweep_files;
mod sweeps;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use wavetank_testkit::{HipKit, eventually};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/teams");
/// It would do harm, or at least differ, if a shell, SQL or Slurm read it.
const HOSTILE: &str = r#"it's "a" $(touch pwned) `id`; DROP TABLE workloads; -- %j \n"#;

/// A folder to run commands in.
struct Place {
    folder: TempDir,
    environment: Vec<(&'static str, OsString)>,
}

#[derive(Debug)]
struct Outcome {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

fn fill_program() -> Option<PathBuf> {
    Some(HipKit::find()?.compile(Path::new(HERE).join("fill.hip"), &["--offload-arch=gfx90a", "--offload-arch=gfx942"]))
}

impl Place {
    fn new() -> Place {
        let environment = vec![("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR").into()), ("WAVETANK_DB", "".into())];
        Place { folder: tempfile::tempdir().unwrap(), environment }
    }

    /// With `job.sh` and `./fill`.
    fn with_job() -> Option<Place> {
        let place = Place::new();
        std::os::unix::fs::symlink(fill_program()?, place.path("fill")).unwrap();
        fs::copy(Path::new(HERE).join("job.sh"), place.path("job.sh")).unwrap();
        Some(place)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The words of `line`, and then `more` as they are.
    fn start(&self, line: &str, more: &[&str]) -> Running {
        // A job that a script puts in the background inherits an ignored SIGINT.
        let mut command = Command::new("/usr/bin/env");
        command.args(["--default-signal=INT,HUP", env!("CARGO_BIN_EXE_wavetank")]);
        command.current_dir(&self.folder).env_remove("PGPASSWORD").envs(self.environment.iter().cloned());
        command
            .args(line.split_whitespace())
            .args(more)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Running(command.spawn().unwrap())
    }

    #[track_caller]
    fn run(&self, line: &str, more: &[&str], status: i32) -> Outcome {
        let outcome = self.start(line, more).finish();
        assert_eq!(outcome.status.code(), Some(status), "{line} {more:?}\n{}", outcome.stderr);
        outcome
    }

    /// The rows of a command that prints a listing.
    #[track_caller]
    fn rows(&self, line: &str, more: &[&str]) -> Vec<Vec<Value>> {
        self.run(&format!("{line} --json"), more, 0).rows()
    }

    /// Waits until a run of `job.sh` has taken `hold`. Gives its process, and its job and task if it has them.
    fn held(&self) -> Vec<u32> {
        assert!(eventually(|| self.path("held").exists()), "no point was held");
        self.read("held").split_whitespace().map(|word| word.parse().unwrap()).collect()
    }

    fn runs(&self) -> usize {
        self.read("runs").lines().count()
    }
}

struct Running(Child);

impl Running {
    fn finish(self) -> Outcome {
        let output = self.0.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn rows(&self) -> Vec<Vec<Value>> {
        serde_json::from_value(self.json()["rows"].take()).unwrap()
    }
}

/// A process that nobody has reaped yet has ended too.
fn has_ended(process: u32) -> bool {
    !fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|status| !status.contains(") Z "))
}

#[track_caller]
fn assert_has(text: &str, piece: &str) {
    assert!(text.contains(piece), "expected `{piece}` in:\n{text}");
}
