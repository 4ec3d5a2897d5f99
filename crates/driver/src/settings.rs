//! How `wavetank run` passes its options to the driver.

use std::env;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use wavetank_gpu::{Engine, Timing};

use crate::{CheckSettings, Supervision, report};

/// What `wavetank run` tells the driver in the program.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// The folder that holds [`crate::files`].
    pub files: PathBuf,
    pub threads: NonZeroUsize,
    pub engine: Engine,
    pub fast_mfma: bool,
    /// With this, the GPUs predict time.
    pub timing: Option<TimingSettings>,
    pub check: Option<CheckSettings>,
    pub shuffle: Option<u64>,
    pub supervision: Supervision,
    /// The name of the abstract socket on which `wavetank profile` listens.
    pub profile: Option<String>,
}

/// What [`Timing`] holds besides the process's clock.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct TimingSettings {
    sample: bool,
    max_cycles: Option<u64>,
}

impl From<&Timing> for TimingSettings {
    fn from(&Timing { sample, max_cycles, .. }: &Timing) -> Self {
        Self { sample, max_cycles }
    }
}

impl From<TimingSettings> for Timing {
    fn from(TimingSettings { sample, max_cycles }: TimingSettings) -> Self {
        Self { sample, max_cycles, ..Self::default() }
    }
}

impl Settings {
    /// The environment variable that carries them, as JSON. Writer and reader are always the same build.
    pub const VARIABLE: &str = "WAVETANK_RUN";

    pub(crate) fn of_this_process() -> Option<&'static Self> {
        static SETTINGS: OnceLock<Option<Settings>> = OnceLock::new();
        let read = || {
            serde_json::from_slice(env::var_os(Self::VARIABLE)?.as_bytes())
                .inspect_err(|error| report(format_args!("error: {} is damaged: {error}", Self::VARIABLE)))
                .ok()
        };
        SETTINGS.get_or_init(read).as_ref()
    }
}
