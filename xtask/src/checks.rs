//! Lints and tests.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::{env, fs};

use anyhow::{Result, ensure};
use wavetank_testkit::{SKIP_LOG_VARIABLE, workspace_root};

use crate::process::{cargo, run};
use crate::setup;

pub fn lint() -> Result<()> {
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "--deny", "warnings"]))
}

/// ruff reads every Python file, and mypy those that `mypy.ini` names.
pub fn lint_python() -> Result<()> {
    let python = setup::python()?;
    let check =
        |tool, arguments: &[&str]| run(python.command(python.tool(tool)).args(arguments).current_dir(workspace_root()));
    check("ruff", &["format", "--check"])?;
    check("ruff", &["check"])?;
    check("mypy", &[])
}

pub fn test(arguments: &[OsString]) -> Result<()> {
    let engine = env::var("WAVETANK_ENGINE").unwrap_or("jit".into());
    ensure!(
        ["jit", "eager", "interpreter"].contains(&&*engine),
        "WAVETANK_ENGINE is `{engine}`, not jit, eager or interpreter"
    );
    setup::install_what_we_can();
    let skip_log = tempfile::NamedTempFile::new()?;
    let mut tests = cargo();
    tests.args(["test", "--workspace", "--no-fail-fast"]).args(arguments).env(SKIP_LOG_VARIABLE, skip_log.path());
    let outcome = run(&mut tests);

    let skip_log = fs::read_to_string(skip_log)?;
    let skips: BTreeSet<&str> = skip_log.lines().collect();
    let mut out = io::stdout();
    if skips.is_empty() {
        writeln!(out, "No test was skipped.")?;
    } else {
        writeln!(out, "These tests were skipped, though counted as passed above:")?;
        skips.iter().try_for_each(|skip| writeln!(out, "  {skip}"))?;
    }
    outcome
}
