//! `wavetank run --timing`. No test knows a predicted time: they check relations, and figures that they set themselves.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;

use crate::{STREAM_CHECKS, program, run};

const ONE_STREAM: [&str; 3] = ["scaling", "host_time", "clocks"];

fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

#[track_caller]
fn assert_fails_with(command: &mut Command, status: Option<i32>, words: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == status && stderr.contains(words), "{:?}: {stderr}", output.status);
}

#[test]
fn times_scale_with_work_and_repeat_however_timing_is_asked_for() {
    let Some(timing) = program("timing") else { return };
    let by_flag = stdout(run(&["--timing"]).arg(&timing).args(ONE_STREAM));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("clocked.json");
    let mut export = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    export.args(["gpu", "export", "--set", "exec_mode=clocked", "-o"]).arg(&file).assert().success();
    let by_file = stdout(run(&["--gpu", file.to_str().unwrap(), "--threads", "1"]).arg(&timing).args(ONE_STREAM));
    assert_eq!(by_flag, by_file);
}

#[test]
fn kernels_and_copies_overlap_across_streams_and_not_within_one() {
    let Some(timing) = program("timing") else { return };
    run(&["--timing"]).arg(timing).arg("overlap").assert().success();
}

#[test]
fn copies_and_loads_take_the_time_of_the_link_that_they_cross() {
    let Some(timing) = program("timing") else { return };
    let links = ["host_link_gbs=10", "timing.peer_link_gbs=5", "host_latency_ns=20000", "peer_latency_ns=10000"];
    let options: Vec<_> = links.iter().flat_map(|link| ["--set", link]).chain(["--timing", "--gpus", "2"]).collect();
    run(&options).arg(timing).args(["links", "distances"]).assert().success();
}

#[test]
fn streams_that_wait_for_one_another_give_the_same_results() {
    let Some(streams) = program("streams") else { return };
    // That check expects events to include the host's delays.
    let checks = STREAM_CHECKS.iter().filter(|&&check| check != "events");
    run(&["--sample", "--set", "compute_units=16"]).arg(streams).args(checks).assert().success();
}

#[test]
fn the_summary_has_predicted_times_that_follow_the_clock() {
    let Some(timing) = program("timing") else { return };
    let folder = tempfile::tempdir().unwrap();
    let predicted = |clock: &str, file: &Path| {
        let options = ["--timing", "--set", clock, "--summary", "--summary-json", file.to_str().unwrap()];
        let output = run(&options).arg(&timing).arg("clocks").assert().success().get_output().clone();
        assert!(String::from_utf8_lossy(&output.stderr).contains("  Predicted us  Kernel\n"));
        let summary: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        assert_eq!(summary["kernels"][0]["kernel"], "read_clocks(long long*, int)");
        summary["kernels"][0]["predicted_ns"].as_f64().unwrap()
    };
    let slow = predicted("max_engine_clk_fcompute=1000", &folder.path().join("slow.json"));
    let fast = predicted("max_engine_clk_fcompute=2000", &folder.path().join("fast.json"));
    assert!((1.9..2.0).contains(&(slow / fast)), "{slow} and {fast}");
}

#[test]
fn a_fault_and_a_limit_on_ticks_stop_a_timed_program() {
    let Some(timing) = program("timing") else { return };
    assert_fails_with(run(&["--timing"]).arg(&timing).arg("fault"), None, "at 0x1234000, which is not mapped");
    let limited = &mut run(&["--set", "max_ticks=20000", "--max-ticks", "file"]);
    assert_fails_with(limited.arg(&timing).arg("overlap"), None, "was stopped after its limit of 20000 ticks");
    run(&["--timing", "--set", "max_ticks=1"]).arg(&timing).arg("clocks").assert().success();
}

#[test]
fn what_cannot_be_timed_is_refused_before_the_program_starts() {
    for (options, words) in [
        (&["--timing", "--set", "l2_line_size=96"][..], "mi300x cannot be timed: `l2_line_size` is 96"),
        (&["--timing", "--trace", "0"], "--trace does not work on the timing model"),
        (&["--max-ticks", "file"], "mi300x has no `max_ticks`"),
        (&["--max-ticks", "0"], "give a number of cycles above 0"),
        (&["--set", "l2_size=1"], "the nearest is `l2_size_kb`"),
        (&["--set", "l2_size_kb"], "write KEY=VALUE"),
    ] {
        assert_fails_with(run(options).arg("true"), Some(2), words);
    }
}
