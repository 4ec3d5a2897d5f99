//! The tools that people and build systems ask which GPU there is.

use std::process::Output;

use assert_cmd::Command;
use wavetank_testkit::{HipKit, tool};

fn run(gpu: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).args(["run", "--gpu", gpu, "--"]);
    command
}

/// Its words, with one space between them.
fn listing(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_lists(command: &mut Command, facts: &[&str]) {
    let listing = listing(command.assert().success().get_output());
    for fact in facts {
        assert!(listing.contains(fact), "`{fact}` is not in: {listing}");
    }
}

#[test]
fn rocminfo_lists_an_mi300x() {
    let (Some(rocminfo), Some(kit)) = (tool("rocminfo"), HipKit::find()) else { return };
    // Debian's own runtime is older than this GPU.
    assert_lists(
        run("mi300x").arg(rocminfo).env("LD_LIBRARY_PATH", kit.runtime().join("lib")),
        &["Marketing Name: AMD Instinct MI300X", "Compute Unit: 304 ", "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"],
    );
}

#[test]
fn rocminfo_lists_an_mi210_with_the_runtime_that_it_came_with() {
    let Some(rocminfo) = tool("rocminfo") else { return };
    assert_lists(
        run("mi210").arg(rocminfo),
        &["Marketing Name: AMD Instinct MI210", "Compute Unit: 104 ", "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"],
    );
}

#[test]
fn lsmod_shows_the_module_without_complaint() {
    let Some(lsmod) = tool("lsmod") else { return };
    assert!(listing(run("mi300x").arg(lsmod).assert().success().stderr("").get_output()).contains(" amdgpu "));
}

#[test]
fn clang_compiles_for_the_native_gpu() {
    let (Some(clang), Some(_)) = (tool("clang-22"), tool("offload-arch-22")) else { return };
    let options = "-x hip --offload-arch=native --offload-device-only -nogpuinc -nogpulib -S -o - /dev/null";
    for (gpu, processor) in [("mi100", "gfx908"), ("mi210", "gfx90a"), ("mi300x", "gfx942"), ("mi355x", "gfx950")] {
        let target = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"");
        assert_lists(run(gpu).arg(&clang).args(options.split(' ')), &[&target]);
    }
}
