//! Drives the package managers.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use wavetank_testkit::{COMPLETE_MARKER, cache_folder, on_path};

use crate::process::run;

/// Waits until no other process is installing. The turn lasts until the file is dropped.
pub fn take_turn() -> Result<File> {
    let cache = cache_folder();
    let lock = fs::create_dir_all(&cache).and_then(|()| File::create(cache.join("lock")));
    let lock = lock.with_context(|| format!("cannot write to {}", cache.display()))?;
    lock.lock()?;
    Ok(lock)
}

/// Fills a folder of the cache, unless that has been done to the end before.
///
/// Conda prefixes cannot be moved, so `fill` works in place and a marker says that it finished.
pub fn once(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = cache_folder().join(name);
    let _turn = take_turn()?;
    if !folder.join(COMPLETE_MARKER).exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fill(&folder)?;
        File::create(folder.join(COMPLETE_MARKER))?;
    }
    Ok(folder)
}

pub fn apt(packages: &[&str]) -> Result<()> {
    let names = packages.join(" ");
    ensure!(on_path("apt-get").is_some(), "there is no apt-get to install {names}");
    let as_root: &[&str] = if succeeds(&["sh", "-c", "test $(id -u) = 0"]) {
        &[]
    } else if succeeds(&["sudo", "--non-interactive", "true"]) {
        &["sudo", "--non-interactive"]
    } else {
        bail!("it takes root to run `apt-get install {names}`");
    };
    let apt_get = [as_root, &["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes"]].concat();

    eprintln!("Installing {names}");
    // One unreachable source fails the update, though ours may be fine; the installation will tell.
    if let Err(error) = run(installer(&apt_get).arg("update")) {
        eprintln!("warning: {error:#}");
    }
    run(installer(&apt_get).args(["install", "--no-install-recommends"]).args(packages))
}

/// Creates a conda prefix that holds one package.
pub fn conda(prefix: &Path, package: &str, options: &[&str]) -> Result<()> {
    ensure!(on_path("micromamba").is_some(), "micromamba is not on PATH, and {package} comes from conda-forge");
    eprintln!("Installing {package}");
    let mut create = installer(&["micromamba", "create", "--yes", "--quiet", "--override-channels"]);
    run(create.args(["--channel", "conda-forge", "--prefix"]).arg(prefix).args(options).arg(package))
}

/// Unpacks one wheel into `folder`. Nothing in it is run, so it need not suit this machine's Python.
pub fn wheel(folder: &Path, package: &str) -> Result<()> {
    if !succeeds(&["python3", "-m", "pip", "--version"]) {
        apt(&["python3-pip"])?;
    }
    eprintln!("Fetching {package}");
    let mut pip = installer(&["python3", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]);
    pip.args(["--only-binary=:all:", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]);
    run(pip.env("PIP_ROOT_USER_ACTION", "ignore").arg("--target").arg(folder).arg(package))
}

/// A command whose chatter stays out of our own results.
fn installer(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).stdout(io::stderr());
    command
}

fn succeeds(words: &[&str]) -> bool {
    installer(words).stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}
