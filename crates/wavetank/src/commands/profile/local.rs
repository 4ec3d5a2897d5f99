//! `--profile`, for the commands that launch kernels in this process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use wavetank_gpu::{Device, Observation, Observer};

use super::filter::Filter;
use super::session::{FolderOptions, Session};
use crate::commands::options::{MachineOptions, Purpose};

/// The longest name that is made from a kernel's.
const MAX_DERIVED_NAME: usize = 60;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("of_profile").args(["workload", "path", "force", "no_roof"]).multiple(true).requires("profile"))]
pub struct ProfileOptions {
    /// Predict counters and times, write them as a workload folder, and say what limits each kernel
    #[arg(long, help_heading = "The workload folder")]
    pub profile: bool,

    #[command(flatten)]
    folder: FolderOptions,
}

enum Heard {
    Starting { number: u64, kernel: String },
    Observed(Observation),
}

/// These commands launch a few kernels, and Ctrl-C ends them at once. So nothing is written until they have run.
#[derive(Default)]
struct Notes(Mutex<Vec<Heard>>);

impl Notes {
    fn lock(&self) -> MutexGuard<'_, Vec<Heard>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Notes {
    fn wants(&self, _: u64, number: u64, kernel: &str) -> bool {
        self.lock().push(Heard::Starting { number, kernel: kernel.into() });
        true
    }

    fn note(&self, observation: Observation) {
        self.lock().push(Heard::Observed(observation));
    }
}

pub struct LocalProfile {
    session: Session,
    notes: Arc<Notes>,
}

impl ProfileOptions {
    /// Options that write to `path`, and measure no ceilings.
    pub fn quick(path: PathBuf) -> Self {
        Self { profile: true, folder: FolderOptions { path: Some(path), no_roof: true, ..FolderOptions::default() } }
    }

    pub fn purpose(&self) -> Purpose {
        if self.profile { Purpose::Profile } else { Purpose::Run }
    }

    /// Profiles a timed device from now on, if that is asked for. The workload is named after `subject` by default.
    pub fn begin(&self, device: &Device, flags: &MachineOptions, subject: &str) -> Result<Option<LocalProfile>> {
        if !self.profile {
            return Ok(None);
        }
        let function =
            subject.split(['(', '<']).find(|part| !part.is_empty()).and_then(|name| name.split(' ').next_back());
        let name = function.unwrap_or_default().replace(|c: char| !c.is_alphanumeric(), "_");
        let name = if name.is_empty() { "kernel".into() } else { format!("{name:.MAX_DERIVED_NAME$}") };
        let command = command_line();
        let sampled = device.timing().is_some_and(|timing| timing.sample);
        let session = Session::begin(&self.folder, &name, flags, device.machine(), sampled, command)?;
        let notes = Arc::new(Notes::default());
        device.observe(0, notes.clone());
        Ok(Some(LocalProfile { session, notes }))
    }
}

fn command_line() -> Vec<String> {
    std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect()
}

impl LocalProfile {
    pub fn path(&self) -> &Path {
        self.session.path()
    }

    /// Writes the folder, unless no kernel ran to its end.
    pub fn save(self, bad_ending: Option<String>) -> Result<Option<PathBuf>> {
        let staging = self.session.stage()?;
        let mut recorder = staging.recorders(Filter::default()).make(command_line());
        for heard in self.notes.lock().drain(..) {
            match heard {
                Heard::Starting { number, kernel } => _ = recorder.wants(0, number, &kernel),
                Heard::Observed(observation) => recorder.note(observation),
            }
        }
        Ok(staging.finish(vec![recorder.finish()], bad_ending)?.pop().map(|folder| folder.path))
    }
}
