//! The KFD and DRM ioctls and the sysfs tree, over the simulated device.
//!
//! `wavetank run` writes out [`files`] and puts [`Settings`] in the environment. Inside the program, the preloaded
//! hooks ask [`route`] about each path and [`ioctl`] about each ioctl. Nothing starts until a device node is opened.

mod backing;
pub mod checking;
mod drm;
mod gem;
mod host_threads;
mod ioctl;
mod kfd;
mod loaded_code;
pub mod mappings;
mod memory;
mod process;
mod profiling;
mod settings;
mod supervision;
mod topology;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use checking::CheckSettings;
pub use ioctl::{Errno, Ioctl};
pub use process::{Route, ioctl, open_device, route};
pub use profiling::ProfileMessage;
pub use settings::{Settings, TimingSettings};
pub use supervision::{Message, Supervision};
pub use topology::files;

/// Why the driver cannot start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Machine(String),
    #[error("cannot make the GPU's memory: {0}")]
    Memory(io::Error),
    #[error("{0}")]
    Settings(String),
    #[error("the runtime reserves {} GiB of addresses for this machine, beyond the limit of {} MiB; raise `ulimit -v`", .needed >> 30, .limit >> 20)]
    AddressLimit { needed: u64, limit: u64 },
}

/// Writes a line to the program's stderr in one piece. If that is closed, there is nobody to tell.
fn report(line: std::fmt::Arguments) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

fn report_once(line: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&SAID).insert(line.clone()) {
        report(format_args!("{line}"));
    }
}

/// Refuses a request, and names it the first time.
fn unsupported(what: &str) -> Errno {
    report_once(format!("warning: wavetank does not support {what}"));
    Errno(libc::EOPNOTSUPP)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
