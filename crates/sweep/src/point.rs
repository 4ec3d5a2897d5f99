//! One point's folder, and running what it asks for.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::FORMAT_VERSION;

/// The subcommand of `wavetank` that calls [`PointFolder::run`].
pub const SUBCOMMAND: &str = "sweep-point";
const TASK: &str = "point.json";
const OUTCOME: &str = "outcome.json";
/// While this is there, a finished point is due to run again. Its results stay until it does.
const AGAIN: &str = ".again";

#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub format_version: u32,
    pub folder: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub stamps: Vec<Stamp>,
}

/// A file as it was when it went into the point's name. A point may wait for hours, and the program be rebuilt meanwhile.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    path: PathBuf,
    bytes: u64,
    modified: i64,
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Stamp> {
        fs::metadata(path).map(|file| Stamp { path: path.into(), bytes: file.len(), modified: file.mtime() })
    }
}

impl Task {
    fn check_files(&self) -> Result<(), String> {
        let changed = self.stamps.iter().find(|stamp| Stamp::of(&stamp.path).ok().as_ref() != Some(stamp));
        changed.map_or(Ok(()), |stamp| Err(format!("found {} changed since the sweep began", stamp.path.display())))
    }
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    format_version: u32,
    failure: Option<String>,
}

#[derive(Clone)]
pub struct PointFolder(pub PathBuf);

impl PointFolder {
    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    pub fn workload(&self) -> PathBuf {
        self.0.join("workload")
    }

    fn last_outcome(&self) -> Option<Result<(), String>> {
        let Outcome { failure, .. } = serde_json::from_slice(&fs::read(self.0.join(OUTCOME)).ok()?).ok()?;
        failure.map(Err).or_else(|| self.workload().is_dir().then_some(Ok(())))
    }

    /// `None` if it has not run to its end since it was prepared.
    pub(crate) fn outcome(&self) -> Option<Result<(), String>> {
        self.last_outcome().filter(|_| !self.0.join(AGAIN).exists())
    }

    pub fn is_finished(&self) -> bool {
        self.last_outcome() == Some(Ok(()))
    }

    /// Whether a job of an earlier run is at it.
    pub fn is_busy(&self) -> bool {
        matches!(lock(&self.0, false), Ok(None))
    }

    pub(crate) fn prepare(&self, task: &Task, repeats: bool) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        if !self.is_busy() && !self.is_finished() {
            [self.0.join(OUTCOME), self.log()].iter().try_for_each(|file| unless_absent(fs::remove_file(file)))?;
        }
        match repeats {
            true => fs::write(self.0.join(AGAIN), "")?,
            false => unless_absent(fs::remove_file(self.0.join(AGAIN)))?,
        }
        save(&self.0.join(TASK), task)
    }

    /// Profiles the point with this `wavetank`, and says whether that succeeded.
    pub fn run(&self, mut wavetank: Command) -> Result<bool> {
        let read = || anyhow::Ok(serde_json::from_slice::<Task>(&fs::read(self.0.join(TASK))?)?);
        let task = read().with_context(|| format!("cannot read {}", self.0.join(TASK).display()))?;
        ensure!(task.format_version <= FORMAT_VERSION, "a later release of wavetank planned this point");
        let _turn = lock(&self.0, true)?;
        if self.outcome() == Some(Ok(())) {
            return Ok(true);
        }
        self.discard_attempts()?;
        wavetank.current_dir(&task.folder).envs(task.environment.iter().cloned());
        wavetank.arg("profile").arg("--path").arg(self.workload()).args(&task.arguments);
        let profile = |()| match wavetank.status() {
            Ok(status) if !status.success() => Err(describe(status)),
            Ok(_) if !self.workload().is_dir() => Err("recorded no kernel".into()),
            Ok(_) => task.check_files(),
            Err(error) => Err(format!("could not start in {}: {error}", task.folder.display())),
        };
        let failure = task.check_files().and_then(profile).err();
        let has_succeeded = failure.is_none();
        save(&self.0.join(OUTCOME), &Outcome { format_version: FORMAT_VERSION, failure })?;
        Ok(has_succeeded)
    }

    /// A failed profile leaves a workload, and a killed one a hidden folder.
    fn discard_attempts(&self) -> io::Result<()> {
        [OUTCOME, AGAIN].iter().try_for_each(|name| unless_absent(fs::remove_file(self.0.join(name))))?;
        File::create(self.log())?;
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() && entry.file_name().as_encoded_bytes().starts_with(b".wavetank-") {
                fs::remove_dir_all(entry.path())?;
            }
        }
        unless_absent(fs::remove_dir_all(self.workload()))
    }
}

pub(crate) fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => format!("was ended by signal {signal}"),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

pub(crate) fn unless_absent(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// `None` if another process has the folder. Some clusters' file systems have no locks, and must do without.
pub(crate) fn lock(folder: &Path, waits: bool) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(folder.join(".lock"))?;
    let is_taken = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    if is_taken && waits {
        file.lock()?;
    }
    Ok((!is_taken || waits).then_some(file))
}

pub(crate) fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".wavetank-").permissions(fs::Permissions::from_mode(0o666));
    let mut file = builder.tempfile_in(path.with_file_name(""))?;
    file.write_all(&serde_json::to_vec_pretty(value)?)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
