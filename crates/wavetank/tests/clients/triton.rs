//! Runs the tests of `examples/triton`, which compare Triton's kernels with NumPy.

use std::env;
use std::path::Path;

use assert_cmd::Command;
use wavetank_testkit::{Python, workspace_root};

use crate::{WAVETANK, client, client_on, client_under};

/// Checks pytest's count too, so that no kernel is skipped unnoticed.
fn check(pytest: &mut Command, outcome: &str) {
    // Triton warns unless this is set.
    pytest.env("TRITON_DEFAULT_FP_FUSION", "1");
    pytest.args(["--quiet", "--tb=short", "-p", "no:cacheprovider"]).arg(workspace_root().join("examples/triton"));
    let output = pytest.output().unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && report.contains(&format!("\n{outcome} in ")), "{report}");
}

#[test]
fn kernels_match_numpy_on_the_mi300x() {
    let Some(python) = Python::find() else { return };
    check(&mut client_on("mi300x", &python, python.tool("pytest")), "16 passed");
}

#[test]
fn kernels_match_numpy_on_the_mi210_which_lacks_fp8() {
    let Some(python) = Python::find() else { return };
    check(&mut client_on("mi210", &python, python.tool("pytest")), "12 passed, 4 skipped");
}

#[test]
fn the_checker_finds_nothing() {
    let Some(python) = Python::find() else { return };
    check(&mut client_under(&["check"], &python, python.tool("pytest")), "16 passed");
    check(&mut client_under(&["check", "--gpu", "mi210"], &python, python.tool("pytest")), "12 passed, 4 skipped");
}

#[test]
fn kernels_compiled_ahead_of_time_match_numpy_on_the_mi355x() {
    let Some(python) = Python::find() else { return };
    let path = format!("{}:{}", Path::new(WAVETANK).parent().unwrap().display(), env::var("PATH").unwrap());
    check(client(&python, python.tool("pytest")).env("PATH", path).arg("--ahead-of-time=gfx950"), "16 passed");
}
