//! Puts the preload library and the git commit into the executable.
//!
//! The library is a dependency, so Cargo builds it, from the same compiled crates as the executable, and relinks the
//! executable whenever it changes. It does not exist yet when this script runs, and never does under `cargo check`.
//! So it is the linker that reads it, through a few lines of assembly.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARY: &str = "libwavetank_preload.so";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let commit = commit().unwrap_or_else(|| "unknown commit".into());
    println!("cargo::rustc-env=WAVETANK_VERSION={} ({commit})", variable("CARGO_PKG_VERSION"));

    let out = PathBuf::from(variable("OUT_DIR"));
    let dependencies = out.ancestors().nth(3).map(|profile| profile.join("deps")).filter(|folder| folder.is_dir());
    let library = dependencies.unwrap_or_else(|| build_again(&out)).join(LIBRARY);
    let assembly = out.join("preload.s");
    fs::write(&assembly, include_file(&library)).expect("OUT_DIR is writable");
    println!("cargo::rustc-link-arg-bins={}", assembly.display());
}

fn include_file(file: &Path) -> String {
    let quoted = file.display().to_string().replace('\\', r"\\").replace('"', "\\\"");
    format!(
        r#"
        .section .rodata.wavetank_preload, "a"
        .globl wavetank_preload_start, wavetank_preload_end
        .hidden wavetank_preload_start, wavetank_preload_end
        wavetank_preload_start:
        .incbin "{quoted}"
        wavetank_preload_end:
        .section .note.GNU-stack, "", %progbits
        "#
    )
}

/// Cargo does not promise where it keeps dependencies. Where it has no `deps` folder, we build a copy of our own.
fn build_again(out: &Path) -> PathBuf {
    for input in ["..", "../../Cargo.toml", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let (folder, target, profile) = (out.join("preload"), variable("TARGET"), variable("PROFILE"));
    let status = Command::new(variable("CARGO"))
        .args(["build", "--package", "wavetank-preload", "--target", &target])
        .args((profile == "release").then_some("--release"))
        // Sharing a folder with the outer build would wait for its lock for ever.
        .envs([("CARGO_TARGET_DIR", &folder), ("CARGO_BUILD_BUILD_DIR", &folder)])
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status();
    assert!(status.expect("Cargo runs").success(), "the preload library did not build");
    folder.join(target).join(profile)
}

fn commit() -> Option<String> {
    // An unpacked archive may lie inside some other project's repository.
    git(&["ls-files", "--error-unmatch", "build.rs"])?;
    let branch = git(&["symbolic-ref", "HEAD"]);
    for name in ["HEAD", "logs/HEAD", "packed-refs"].into_iter().chain(branch.as_deref()) {
        let path = git(&["rev-parse", "--git-path", name]).filter(|path| Path::new(path).exists());
        path.inspect(|path| println!("cargo::rerun-if-changed={path}"));
    }
    git(&["rev-parse", "--short=12", "HEAD"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
