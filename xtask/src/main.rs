//! The project's chores, run as `cargo xtask TASK`.

mod checks;
mod demos;
mod dist;
mod install;
mod opcodes;
mod process;
mod setup;
mod web;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

const USAGE: &str = "\
Usage: cargo xtask TASK

  setup          Install clang 22, the HIP kit, Chromium, Slurm, PostgreSQL, and the Python and npm packages, as far as it can
  test [ARGS]    Set up, run every test and list those skipped; ARGS go to `cargo test`
  lint           Check formatting and run clippy, ruff, mypy, tsc and eslint, and check that generated files are current
  hipcc ARGS     Compile a HIP program with the kit; ARGS go to clang++
  bench [ARGS]   Compare the engine with its peers, or time `analyze`, `check` or `mca`; see `bench --help`
  accuracy [ARGS]
                 Compare the timing model with measurements on hardware; see `accuracy --help`
  bundle         Rebuild web/dist, the script and the style of the interactive report
  dashboards     Regenerate grafana/dashboards
  dist [EXECUTABLE DIR]
                 Build the tarball and the .deb in target/dist, or pack an executable that is built already
  opcodes        Regenerate the opcode table from LLVM's disassembler
  demos          Recompile the kernels of `wavetank demo` and of the roofline";

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1);
    let task = arguments.next().unwrap_or_else(|| "help".into());
    match run(&task.to_string_lossy(), &arguments.collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: &str, arguments: &[OsString]) -> Result<()> {
    match (task, arguments) {
        ("setup", []) => setup::install_what_we_can(),
        ("test", _) => checks::test(arguments)?,
        ("lint", []) => {
            [checks::lint, lint_fuzz_targets, checks::lint_python, web::lint].iter().try_for_each(|lint| lint())?
        }
        ("hipcc", _) => hipcc(arguments)?,
        ("bench", _) => bench(arguments)?,
        ("accuracy", _) => accuracy(arguments)?,
        ("bundle", []) => web::bundle()?,
        ("dashboards", []) => web::dashboards()?,
        ("dist", _) => dist::main(arguments)?,
        ("opcodes", []) => opcodes::main()?,
        ("demos", []) => demos::main()?,
        ("help" | "--help" | "-h", _) => writeln!(io::stdout(), "{USAGE}")?,
        _ => bail!("no such task, or it takes no arguments: `{task}`\n\n{USAGE}"),
    }
    Ok(())
}

/// They are a package outside the workspace.
fn lint_fuzz_targets() -> Result<()> {
    let manifest = wavetank_testkit::workspace_root().join("fuzz/Cargo.toml");
    process::run(process::cargo().args(["fmt", "--check", "--manifest-path"]).arg(&manifest))?;
    let strictly = ["--no-default-features", "--", "--deny", "warnings"];
    process::run(process::cargo().args(["clippy", "--manifest-path"]).arg(&manifest).args(strictly))
}

fn hipcc(arguments: &[OsString]) -> Result<()> {
    let mut compiler = setup::hip_kit()?.command();
    if !arguments.iter().any(|argument| argument.to_string_lossy().starts_with("--offload-arch")) {
        compiler.arg("--offload-arch=gfx942");
    }
    Err(compiler.arg("-O2").args(arguments).exec().into())
}

fn bench(arguments: &[OsString]) -> Result<()> {
    let mut benchmark = Command::new(env::current_exe()?.with_file_name("../release/wavetank-bench"));
    match arguments.first().and_then(|first| first.to_str()) {
        Some("analyze") => {}
        Some("check") => {
            setup::hip_kit()?;
            setup::oclgrind()?;
        }
        Some("mca") => _ = setup::hip_kit()?,
        _ => {
            setup::python()?;
            // It takes root, and only one part needs it.
            if let Err(error) = setup::oclgrind() {
                eprintln!("warning: {error:#}");
            }
            benchmark.arg("--pocl").arg(setup::pocl()?);
        }
    }
    // One build for both, so that the engine is compiled once.
    process::run(process::cargo().args([
        "build",
        "--release",
        "--package",
        "wavetank",
        "--package",
        "wavetank-bench",
    ]))?;
    Err(benchmark.args(arguments).exec().into())
}

fn accuracy(arguments: &[OsString]) -> Result<()> {
    let has = |flag| arguments.iter().any(|argument| argument.to_string_lossy().split('=').next() == Some(flag));
    // Without the measurements, the harness says so and stops.
    let can_compare = wavetank_testkit::workspace_root().join("../shared/reference").exists();
    if can_compare && !["--help", "-h", "--list", "--from"].into_iter().any(has) {
        setup::hip_kit()?;
        if !has("--wavetank") {
            process::run(process::cargo().args(["build", "--release", "--package", "wavetank"]))?;
        }
    }
    process::run(process::cargo().args(["build", "--package", "wavetank-accuracy"]))?;
    Err(Command::new(env::current_exe()?.with_file_name("wavetank-accuracy")).args(arguments).exec().into())
}
