//! Runs the programs in `examples/`, which check their own results, on AMD's runtime under `wavetank run`.

use std::collections::BTreeSet;
use std::time::Duration;

use assert_cmd::Command;
use wavetank_testkit::{HipKit, reference, workspace_root};

/// How to run: the command, the value of `--gpu`, and the target to compile for.
struct Gpu {
    command: &'static str,
    name: String,
    target: &'static str,
}

fn mi300x() -> Option<Gpu> {
    Some(Gpu { command: "run", name: "mi300x".to_owned(), target: "gfx942" })
}

fn mi210() -> Option<Gpu> {
    Some(Gpu { command: "run", name: "mi210".to_owned(), target: "gfx90a" })
}

fn machine_file() -> Option<Gpu> {
    Some(Gpu { name: reference("machines/mi300x_320cu.json")?.display().to_string(), ..mi300x()? })
}

/// Any finding is a failure.
fn checked() -> Option<Gpu> {
    Some(Gpu { command: "check", ..mi300x()? })
}

fn checked_mi210() -> Option<Gpu> {
    Some(Gpu { command: "check", ..mi210()? })
}

/// Checks that an example succeeds, and that it prints each of `lines`.
fn run(example: &str, gpu: Option<Gpu>, lines: &[&str]) {
    let (Some(gpu), Some(kit)) = (gpu, HipKit::find()) else { return };
    let source = workspace_root().join("examples").join(example).with_extension("hip");
    let program = kit.compile(source, &[&format!("--offload-arch={}", gpu.target), "-Wall", "-Werror"]);

    let mut wavetank = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    wavetank.args([gpu.command, "--gpu", &gpu.name, "--"]).arg(program).timeout(Duration::from_secs(120));
    let stdout = String::from_utf8(wavetank.assert().success().get_output().stdout.clone()).unwrap();
    assert!(stdout.ends_with(": correct\n"), "{example} did not check its result:\n{stdout}");
    for line in lines {
        assert!(stdout.lines().any(|printed| printed == *line), "{example} did not print `{line}`:\n{stdout}");
    }
}

/// A test for each example on each machine.
macro_rules! examples {
    ($($example:ident on $($gpu:ident),+;)*) => {
        const EXAMPLES: &[&str] = &[$(stringify!($example)),*];
        $(mod $example {
            $(#[test]
            fn $gpu() {
                super::run(stringify!($example), super::$gpu(), &[]);
            })+
        })*
    };
}

examples! {
    bitonic_sort on mi300x, checked, machine_file;
    black_scholes on mi300x, checked, machine_file, mi210;
    gemm on mi300x, checked, machine_file, mi210, checked_mi210;
    histogram on mi300x, checked, machine_file;
    median_filter on mi300x, checked, machine_file, mi210;
    nbody on mi300x, checked, machine_file;
    reduction on mi300x, checked, machine_file, mi210, checked_mi210;
    scan on mi300x, checked, machine_file;
    slow_and_fast on mi300x, checked;
    softmax on mi300x, checked, machine_file;
    spmv on mi300x, checked, machine_file;
    stencil on mi300x, checked, machine_file;
    streams on mi300x, checked, machine_file;
    transpose on mi300x, checked, machine_file;
    tutorial on mi300x, checked;
    vector_add on mi300x, checked, machine_file, mi210;
}

#[test]
fn the_timing_model_prints_what_the_fast_engine_does() {
    let Some(kit) = HipKit::find() else { return };
    for example in ["reduction", "transpose", "vector_add"] {
        let source = workspace_root().join("examples").join(example).with_extension("hip");
        let program = kit.compile(source, &["--offload-arch=gfx942", "-Wall", "-Werror"]);
        let [fast, timed] = ["exec_mode=functional", "exec_mode=clocked"].map(|mode| {
            let mut wavetank = Command::new(env!("CARGO_BIN_EXE_wavetank"));
            wavetank.args(["run", "--set", mode, "--"]).arg(&program).timeout(Duration::from_secs(120));
            String::from_utf8(wavetank.assert().success().get_output().stdout.clone()).unwrap()
        });
        assert_eq!(fast, timed);
    }
}

#[test]
fn hip_describes_the_mi300x() {
    run("device_query", mi300x(), &["name: AMD Instinct MI300X", "compute units: 304", "memory: 192 GiB"]);
}

#[test]
fn hip_describes_the_mi210() {
    run("device_query", mi210(), &["compute units: 104", "memory: 64 GiB"]);
}

#[test]
fn hip_describes_the_machine_file() {
    run("device_query", machine_file(), &["compute units: 320", "memory: 192 GiB"]);
}

#[test]
fn every_example_is_tested() {
    let files = workspace_root().join("examples").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let present: BTreeSet<String> =
        files.filter_map(|name| Some(name.to_str()?.strip_suffix(".hip")?.to_owned())).collect();
    let tested = EXAMPLES.iter().chain(&["device_query"]).map(|name| name.to_string()).collect();
    assert_eq!(present, tested);
}
