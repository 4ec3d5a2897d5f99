//! Compiles the kernels that wavetank carries. The results are committed, so that building wavetank needs no clang.

use std::process::Command;

use anyhow::Result;
use wavetank_testkit::workspace_root;

use crate::process;

const PROFILED: [&str; 4] = ["gfx908", "gfx90a", "gfx942", "gfx950"];

pub fn main() -> Result<()> {
    compile("kernels", &["--offload-arch=gfx9-generic"])?;
    // The counters take a packed operation for one, so the ceiling is that of unpacked ones.
    compile("roofline", &["-fno-slp-vectorize"])
}

fn compile(name: &str, flags: &[&str]) -> Result<()> {
    let mut clang = Command::new("clang++-22");
    clang.current_dir(workspace_root().join("crates/wavetank/demos"));
    clang.args(["-x", "hip", "--offload-device-only", "-nogpuinc", "-nogpulib", "-O2", "-Wall", "-Werror"]);
    clang.args(PROFILED.map(|target| format!("--offload-arch={target}"))).args(flags);
    // The host checks results bit for bit, so the compiler may not fuse operations on its own.
    clang.arg("-ffp-contract=off");
    // By default a symbol's name depends on the source's full path.
    clang.arg("-fuse-cuid=none");
    process::run(clang.args([&format!("{name}.hip"), "-o", &format!("{name}.bundle")]))
}
