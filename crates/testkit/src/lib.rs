//! Finds the compilers, the runtime and the reference data that tests use, and starts their servers.
//!
//! A finder that comes up empty says which test is skipped and why, and returns `None`. With `CI=true` it panics.
//!
//! ```no_run
//! let Some(clang) = wavetank_testkit::Clang::find() else { return };
//! let code_object = clang.compile_opencl("kernel void nothing() {}", "gfx942", &[]);
//! ```

mod clang;
mod daemon;
mod floats;
mod hip_kit;
mod host_program;
mod postgres;
mod python;
pub mod random_cpp;
mod skip;
mod slurm;

use std::env;
use std::path::{Path, PathBuf};

pub use clang::{CLANG_TOOLS, Clang};
pub use daemon::{daemon_path, eventually, humble_user, send_signal, succeed};
pub use floats::FloatFormat;
pub use hip_kit::{COMPLETE_MARKER, HipKit, cache_folder};
pub use host_program::HostProgram;
pub use postgres::Postgres;
pub use python::{Python, Rocrand};
pub use skip::{SKIP_LOG_VARIABLE, skip};
pub use slurm::Slurm;

/// The root of the checkout.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in crates/")
}

/// The profile's folder, such as `target/debug`, that holds the running test or task.
fn build_folder() -> PathBuf {
    let program = env::current_exe().expect("the program has a path");
    let folder = program.ancestors().skip(1).find(|folder| !folder.ends_with("deps"));
    folder.expect("the program is in the target folder").to_owned()
}

/// A program on `PATH`, with no skip if it is absent.
pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// A program on `PATH`, such as `llvm-mc-22`.
pub fn tool(name: &str) -> Option<PathBuf> {
    on_path(name).or_else(|| skip(&format!("{name} is not on PATH")))
}

/// A file or folder of the reference data, which lives beside the checkout in `../shared/reference`.
pub fn reference(relative: &str) -> Option<PathBuf> {
    let path = workspace_root().join("../shared/reference").join(relative);
    path.canonicalize().ok().or_else(|| skip(&format!("../shared/reference/{relative} is absent")))
}
