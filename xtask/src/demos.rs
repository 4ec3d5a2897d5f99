//! Compiles the kernels that `wavetank demo` carries. The result is committed, so that building wavetank needs no clang.

use std::process::Command;

use anyhow::Result;
use wavetank_testkit::workspace_root;

use crate::process;

const TARGETS: [&str; 5] = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-generic"];

pub fn main() -> Result<()> {
    let mut clang = Command::new("clang++-22");
    clang.current_dir(workspace_root().join("crates/wavetank/demos"));
    clang.args(["-x", "hip", "--offload-device-only", "-nogpuinc", "-nogpulib", "-O2", "-Wall", "-Werror"]);
    clang.args(TARGETS.map(|target| format!("--offload-arch={target}")));
    // The host checks results bit for bit, so the compiler may not fuse operations on its own.
    clang.arg("-ffp-contract=off");
    // By default a symbol's name depends on the source's full path.
    clang.arg("-fuse-cuid=none");
    process::run(clang.args(["kernels.hip", "-o", "kernels.bundle"]))
}
