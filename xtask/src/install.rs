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
    let apt_get = updated_apt_get(&packages.join(" "))?;
    run(installer(&apt_get).args(["install", "--no-install-recommends"]).args(packages))
}

/// Unpacks one Debian package into `folder`, without its dependencies.
pub fn deb(folder: &Path, package: &str) -> Result<()> {
    if !succeeds(&["apt-cache", "show", package]) {
        updated_apt_get(package)?;
    }
    eprintln!("Fetching {package}");
    let download = tempfile::tempdir_in(folder)?;
    // apt's own user could not write to the cache.
    let mut apt_get = installer(&["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package]);
    run(apt_get.current_dir(&download))?;
    let file = fs::read_dir(&download)?.next().context("apt-get downloaded nothing")??;
    run(installer(&["dpkg-deb", "--extract"]).arg(file.path()).arg(folder))
}

/// Refreshes apt's lists, and returns the words that run it as root.
fn updated_apt_get(names: &str) -> Result<Vec<&'static str>> {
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
    Ok(apt_get)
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

/// Installs wheels, with their dependencies, for the Python of a conda prefix.
pub fn pip(prefix: &Path, packages: &[&str]) -> Result<()> {
    eprintln!("Installing {}", packages.join(" "));
    let python = prefix.join("bin/python");
    let mut pip = installer(&[&python.to_string_lossy(), "-m", "pip", "install", "--quiet", "--no-compile"]);
    run(pip.env("PIP_ROOT_USER_ACTION", "ignore").arg("--only-binary=:all:").args(packages))
}

/// Installs exactly what the folder's lock file names.
pub fn npm(folder: &Path) -> Result<()> {
    ensure!(on_path("npm").is_some(), "npm is not on PATH, and the report's page is checked with it");
    eprintln!("Installing the npm packages");
    run(installer(&["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
        .current_dir(folder))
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
