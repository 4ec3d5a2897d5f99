//! The features of HIP that reach the driver's queues, each through a self-checking program on AMD's runtime.

mod timing;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use wavetank_testkit::{HipKit, tool};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const STREAM_CHECKS: [&str; 5] = ["independence", "events", "callbacks", "graphs", "copies"];

fn program(name: &str) -> Option<PathBuf> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip_features").join(name).with_extension("hip");
    let flags: &[&str] =
        if name == "kernels" { &["--offload-arch=gfx942", "--offload-arch=gfx90a", "-lhiprtc"] } else { &[] };
    Some(HipKit::find()?.compile(source, flags))
}

fn run(options: &[&str]) -> Command {
    wavetank("run", options)
}

fn wavetank(verb: &str, options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.env("XDG_CACHE_HOME", SCRATCH).current_dir(SCRATCH).timeout(Duration::from_secs(400));
    command.args([verb, "--timeout", "300"]).args(options).arg("--");
    command
}

#[test]
fn streams_events_callbacks_graphs_and_copies_work_with_each_way_of_waiting_and_copying() {
    let Some(streams) = program("streams") else { return };
    run(&["--threads", "1"]).arg(&streams).args(STREAM_CHECKS).assert().success();
    run(&[]).arg(&streams).arg("blocking").args(STREAM_CHECKS).env("HSA_ENABLE_SDMA", "0").assert().success();
}

#[test]
fn a_hundred_thousand_launches_leave_memory_and_files_flat() {
    let Some(streams) = program("streams") else { return };
    run(&[]).arg(streams).args(["blocking", "many_launches"]).assert().success();
}

#[test]
fn a_copy_queue_wraps() {
    let Some(streams) = program("streams") else { return };
    run(&[]).arg(streams).args(["blocking", "many_copies"]).env("GPU_FORCE_BLIT_COPY_SIZE", "0").assert().success();
}

#[test]
fn eight_threads_on_eight_streams_finish_a_hundred_times() {
    let Some(streams) = program("streams") else { return };
    run(&[]).arg(streams).args(["blocking", "threads"]).assert().success();
}

/// The MI210's grid-wide barrier is an instruction; the MI300X's is built from atomics.
#[test]
fn cooperative_launches_the_heap_deep_stacks_printf_and_modules_work() {
    let Some(kernels) = program("kernels") else { return };
    for gpu in ["mi300x", "mi210"] {
        let checks = ["cooperative", "heap", "stack", "modules", "print"];
        let output = run(&["--gpu", gpu]).arg(&kernels).args(checks).assert().success().get_output().stdout.clone();
        let mut lines: Vec<&str> = str::from_utf8(&output).unwrap().lines().collect();
        lines.sort();
        assert_eq!(
            lines,
            ["lane 5 of 0: 1.25", "lane 5 of 1: 1.25", "lane 69 of 0: 17.25", "lane 69 of 1: 17.25"],
            "{gpu}"
        );
    }
}

/// Without copy engines, the runtime fills and copies with kernels of its own.
#[test]
fn the_checker_finds_nothing_in_the_runtimes_kernels_or_its_device_library() {
    let (Some(kernels), Some(streams)) = (program("kernels"), program("streams")) else { return };
    wavetank("check", &[]).arg(&kernels).args(["cooperative", "heap", "stack", "modules", "print"]).assert().success();
    // In another order, waves contend for the packets that go to the host.
    for options in [&["--gpu", "mi210"][..], &["--gpu", "mi210", "--shuffle", "2"], &["--shuffle", "4"]] {
        wavetank("check", options).arg(&kernels).args(["heap", "print"]).assert().success();
    }
    for engines in ["0", "1"] {
        let mut check = wavetank("check", &["-k", "*"]);
        check.arg(&streams).args(STREAM_CHECKS).env("HSA_ENABLE_SDMA", engines).assert().success();
    }

    // This race is real: all waves clear the heap's header, and the first fills it in with no barrier between.
    let output = wavetank("check", &["-k", "*"]).arg(&kernels).arg("heap").output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let errors = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("error")));
    assert!(errors.len() == 2 && errors.iter().all(|it| it.contains("initHeap` has a race")), "{stderr}");
}

#[test]
fn a_failed_assertion_prints_its_condition_and_ends_the_program() {
    let Some(kernels) = program("kernels") else { return };
    let output = run(&[]).arg(kernels).arg("failed_assertion").output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(!output.status.success() && stdout.starts_with("the first holds"), "{stdout}{stderr}");
    assert!(stderr.contains("`value == 1' failed") && stderr.contains("kernel `insist(int)` aborted"), "{stderr}");
}

#[test]
fn ctest_runs_programs_side_by_side_under_one_command() {
    let (Some(streams), Some(ctest)) = (program("streams"), tool("ctest")) else { return };
    let folder = tempfile::tempdir().unwrap();
    let tests = ["graphs", "events"].map(|check| format!("add_test({check} \"{}\" {check})\n", streams.display()));
    fs::write(folder.path().join("CTestTestfile.cmake"), tests.concat()).unwrap();
    let output =
        run(&[]).arg(ctest).args(["-j2", "--test-dir"]).arg(folder.path()).assert().success().get_output().clone();
    assert!(String::from_utf8_lossy(&output.stdout).contains("0 tests failed out of 2"));
}
