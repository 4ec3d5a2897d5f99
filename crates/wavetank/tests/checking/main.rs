//! `wavetank check`, `launch --check` and `--shuffle`, through the executable.

mod options;
mod planted;
mod shuffle;

use std::path::PathBuf;
use std::time::Duration;

use assert_cmd::Command;
use wavetank_testkit::HipKit;

/// `flawed.hip`, which has a few bugs of different kinds.
fn flawed() -> Option<PathBuf> {
    Some(HipKit::find()?.compile(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checking/flawed.hip"),
        &["-g", "--offload-arch=gfx942", "--offload-arch=gfx90a"],
    ))
}

/// Spaces separate the arguments.
fn wavetank(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.args(arguments.split_whitespace()).timeout(Duration::from_secs(120));
    command
}

/// The exit status, standard output and standard error.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap_or(-1), text(output.stdout), text(output.stderr))
}
