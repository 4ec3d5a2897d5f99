//! tinygrad's AMD backend, which uses no ROCm runtime: it talks to the driver and builds its packets itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;
use wavetank_testkit::{Python, tool, workspace_root};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
/// With plain `AMD`, tinygrad would turn to the host's PCI and USB devices if our driver failed.
const GPU: &str = "KFD+AMD";

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients/tinygrad").join(name)
}

fn tinygrad(python: &Python, gpu: &str, device: &str, name: &str) -> Command {
    with_options(python, &["run", "--gpu", gpu], device, name)
}

fn with_options(python: &Python, options: &[&str], device: &str, name: &str) -> Command {
    let mut command = Command::from_std(python.command(env!("CARGO_BIN_EXE_wavetank")));
    command.args(options).arg("--").arg(python.interpreter()).arg(script(name));
    command.timeout(Duration::from_secs(600));
    // It compiles for the host whatever its device, and would start a compiling process for each core.
    command.env("DEV", device).env("CC", "clang-22").env("PARALLEL", "0").env("XDG_CACHE_HOME", SCRATCH);
    command
}

fn losses(command: &mut Command, device: &str) -> Vec<f64> {
    let mut report: Value = serde_json::from_slice(&command.assert().success().get_output().stdout).unwrap();
    assert_eq!(report["device"], device);
    serde_json::from_value(report["losses"].take()).unwrap()
}

#[test]
fn a_convolutional_network_trains_as_it_does_on_the_cpu() {
    let (Some(python), Some(clang)) = (Python::find(), tool("clang-22")) else { return };
    let train = |gpu, device: &str| tinygrad(&python, gpu, device, "train.py");
    let expected = losses(&mut train("mi300x", "CPU"), "CPU");
    assert!(expected[expected.len() - 1] < expected[0] / 2.0, "it did not learn: {expected:?}");

    // The kit's compiler is older than gfx950, so there tinygrad compiles with LLVM.
    let llvm = Command::new(clang).arg("-print-file-name=libLLVM-22.so").assert().success().get_output().stdout.clone();
    let mut with_llvm = train("mi355x", &format!("{GPU}:LLVM"));
    with_llvm.env("LLVM_PATH", String::from_utf8(llvm).unwrap().trim());

    let checked = with_options(&python, &["check"], GPU, "train.py");
    for mut command in [train("mi300x", GPU), with_llvm, checked] {
        let found = losses(&mut command, "AMD");
        let agree = found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(agree, "{command:?} gave {found:?}, and the CPU {expected:?}");
    }
}

/// tinygrad reads the queue's stamps itself, so this checks their unit.
#[test]
fn its_own_timer_gives_the_predicted_time() {
    let Some(python) = Python::find() else { return };
    let file = format!("{SCRATCH}/tinygrad-timed.json");
    let mut command = with_options(&python, &["run", "--timing", "--summary-json", &file], GPU, "timed.py");
    let printed = String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap();
    let summary: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let predicted = summary["kernels"][0]["predicted_ns"].as_f64().unwrap();
    let seconds: f64 = printed.lines().last().unwrap().parse().unwrap();
    assert!(
        (1e9 * seconds / predicted - 1.0).abs() < 0.02,
        "it printed {printed}, and the prediction is {predicted} ns"
    );
}

#[test]
fn two_gpus_share_a_product_and_a_wild_read_raises_an_exception() {
    let Some(python) = Python::find() else { return };
    let preset = fs::read(workspace_root().join("crates/machine/presets/mi300x.json")).unwrap();
    let mut machine: Value = serde_json::from_slice(&preset).unwrap();
    machine["vm"]["gpu"]["num_gpus"] = 2.into();
    let file = format!("{SCRATCH}/tinygrad-two-gpus.json");
    fs::write(&file, machine.to_string()).unwrap();

    let result = tinygrad(&python, &file, GPU, "two_gpus.py").assert().code(1);
    assert!(result.get_output().stdout.starts_with(b"the product is right\n"), "{result}");
    let stderr = String::from_utf8_lossy(&result.get_output().stderr);
    for message in ["at 0x1234000, which is not mapped to the GPU", "RuntimeError: MMU fault: 0x1234000"] {
        assert!(stderr.contains(message), "`{message}` is not in:\n{stderr}");
    }
}
