//! Runs `iree.mlir` through IREE's HIP driver, and compares the result with its CPU backend's.

use std::fs;

use assert_cmd::Command;
use half::f16;
use wavetank_testkit::{Python, workspace_root};

use crate::{client, client_under};

/// Multiples of 1/64 up to 1/2 in size, so that their matrix product is exact in any order.
fn matrix(seed: u64, elements: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..elements).flat_map(|_| f16::from_f32(f32::from(random.i8(-32..=32)) / 64.0).to_le_bytes()).collect()
}

/// Compiles the module with `target`'s options, and gives it to `runner`.
fn evaluate(python: &Python, target: &[&str], runner: &mut Command) -> Vec<f32> {
    let folder = tempfile::tempdir().unwrap();
    let mut compiler = client(python, python.tool("iree-compile"));
    compiler.arg(workspace_root().join("crates/wavetank/tests/clients/iree.mlir")).args(target);
    compiler.args(["-o", "module.vmfb"]).current_dir(&folder).assert().success();

    fs::write(folder.path().join("a.bin"), matrix(1, 64 * 128)).unwrap();
    fs::write(folder.path().join("b.bin"), matrix(2, 128 * 96)).unwrap();
    runner.args(["--module=module.vmfb", "--input=64x128xf16=@a.bin", "--input=128x96xf16=@b.bin"]);
    runner.arg("--output=@result.bin").current_dir(&folder).assert().success();
    let result = fs::read(folder.path().join("result.bin")).unwrap();
    result.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

#[test]
fn a_matmul_and_a_softmax_match_the_cpu_backend() {
    let Some(python) = Python::find() else { return };
    let runner = python.tool("iree-run-module");
    let for_cpu = [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=generic",
    ];
    let expected = evaluate(&python, &for_cpu, client(&python, &runner).arg("--device=local-sync"));
    assert_eq!(expected.len(), 64 * 96);

    for (verb, gpu, processor) in
        [("run", "mi300x", "gfx942"), ("run", "mi210", "gfx90a"), ("check", "mi300x", "gfx942")]
    {
        let for_gpu = ["--iree-hal-target-device=hip", &format!("--iree-rocm-target={processor}")];
        let mut runner = client_under(&[verb, "--gpu", gpu], &python, &runner);
        let result = evaluate(&python, &for_gpu, runner.arg("--device=hip"));
        assert_eq!(result.len(), expected.len());
        // The backends differ in how they compute exp, and in the order of each row's sum.
        for (index, (result, expected)) in result.iter().zip(&expected).enumerate() {
            let close = (result - expected).abs() < 32.0 * f32::EPSILON * expected;
            assert!(close, "{gpu}: element {index} is {result}, not {expected}");
        }
    }
}
