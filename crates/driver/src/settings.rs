//! How `wavetank run` passes its options to the driver.

use std::env;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::{Supervision, report};

/// What `wavetank run` tells the driver in the program.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// The folder that holds [`crate::files`].
    pub files: PathBuf,
    pub threads: NonZeroUsize,
    pub fast_mfma: bool,
    pub supervision: Supervision,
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
