//! The report's page and the Grafana dashboards, whose source is in `web/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use wavetank_testkit::{on_path, workspace_root};

use crate::install;
use crate::process::run;

const DASHBOARDS: &str = "grafana/dashboards";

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

pub fn dashboards() -> Result<()> {
    run(script("dashboards")?.arg(workspace_root().join(DASHBOARDS)))
}

pub fn lint() -> Result<()> {
    run(&mut script("lint")?)?;
    for (name, committed, task) in [("build", "web/dist", "bundle"), ("dashboards", DASHBOARDS, "dashboards")] {
        let fresh = tempfile::tempdir()?;
        run(script(name)?.arg(fresh.path()))?;
        for file in fs::read_dir(&fresh)? {
            let (file, folder) = (file?, workspace_root().join(committed));
            let is_current = fs::read(folder.join(file.file_name())).ok() == Some(fs::read(file.path())?);
            ensure!(is_current, "{committed} is not what its source gives; run `cargo xtask {task}` and commit it");
        }
    }
    Ok(())
}
