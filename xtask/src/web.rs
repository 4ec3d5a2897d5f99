//! The report's page, whose source is in `web/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use wavetank_testkit::{on_path, workspace_root};

use crate::install;
use crate::process::run;

fn folder() -> PathBuf {
    workspace_root().join("web")
}

/// Runs a script of `package.json`.
fn script(name: &str) -> Result<Command> {
    install_packages()?;
    let mut npm = Command::new("npm");
    npm.current_dir(folder()).args(["run", "--silent", name, "--"]);
    Ok(npm)
}

/// Does nothing if they were installed from the present lock file.
pub fn install_packages() -> Result<()> {
    let (lock, installed) = (folder().join("package-lock.json"), folder().join("node_modules/.installed-lock.json"));
    if fs::read(&installed).ok() != Some(fs::read(&lock)?) {
        install::npm(&folder())?;
        fs::copy(lock, installed)?;
    }
    Ok(())
}

pub fn install_chromium() -> Result<()> {
    if on_path("chromium").is_some() {
        return Ok(());
    }
    let _turn = install::take_turn()?;
    install::apt(&["chromium"])
}

pub fn bundle() -> Result<()> {
    run(&mut script("build")?)
}

pub fn lint() -> Result<()> {
    run(&mut script("lint")?)?;
    let fresh = tempfile::tempdir()?;
    run(script("build")?.arg(fresh.path()))?;
    for name in ["report.js", "report.css"] {
        let is_current = fs::read(fresh.path().join(name))? == fs::read(folder().join("dist").join(name))?;
        ensure!(is_current, "web/dist/{name} is not what web/src gives; run `cargo xtask bundle` and commit it");
    }
    Ok(())
}
