//! Runs software that other people wrote for ROCm, unmodified, under `wavetank run`.

mod discovery;
mod iree;
mod rocrand;
mod tinygrad;
mod triton;

use std::path::Path;
use std::time::Duration;

use assert_cmd::Command;
use wavetank_testkit::Python;

const WAVETANK: &str = env!("CARGO_BIN_EXE_wavetank");

/// A program in the Python packages' environment, with a time limit against hangs.
fn client(python: &Python, program: impl AsRef<Path>) -> Command {
    let mut command = Command::from_std(python.command(program));
    command.timeout(Duration::from_secs(600));
    command
}

/// The same, under `wavetank run`.
fn client_on(gpu: &str, python: &Python, program: impl AsRef<Path>) -> Command {
    client_under(&["run", "--gpu", gpu], python, program)
}

fn client_under(arguments: &[&str], python: &Python, program: impl AsRef<Path>) -> Command {
    let mut command = client(python, WAVETANK);
    command.args(arguments).arg("--").arg(program.as_ref());
    command
}
