//! `--timeout`, Ctrl-C, progress, `--summary`, `--trace`, `doctor`, and what `run` says when the GPU goes unused.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use wavetank_testkit::{Clang, HipKit, tool};

const WAVETANK: &str = env!("CARGO_BIN_EXE_wavetank");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const SOURCE: &str = include_str!("hip/watched.hip");

fn wavetank(arguments: &[&str]) -> Command {
    let mut command = Command::new(WAVETANK);
    command.args(arguments).env("XDG_CACHE_HOME", SCRATCH).current_dir(SCRATCH).stdin(Stdio::null());
    command
}

fn watched() -> Option<PathBuf> {
    Some(HipKit::find()?.compile(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip/watched.hip"), &["-g"]))
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

fn line_of(text: &str) -> usize {
    SOURCE.lines().position(|line| line.contains(text)).unwrap() + 1
}

#[track_caller]
fn assert_describes_the_stuck_kernel(report: &str) {
    let polling = format!("polling memory that does not change, at watched.hip:{} ", line_of("this loop"));
    let at_barrier = format!(
        "and 2 more: waiting for the rest of the workgroup at the barrier at watched.hip:{} ",
        line_of("__sync")
    );
    for piece in [
        "kernel `stuck(int*)` has run for",
        "finished 0 of 1 workgroups",
        "wave 0 of workgroup (0, 0, 0): ",
        &polling,
        &at_barrier,
    ] {
        assert!(report.contains(piece), "expected `{piece}` in:\n{report}");
    }
}

fn is_alive(process: &str) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|status| !status.contains(") Z "))
}

#[test]
fn a_timeout_says_where_the_waves_are_and_ends_every_process() {
    let Some(program) = watched() else { return };
    ["exec_mode=functional", "exec_mode=clocked"].into_iter().for_each(|mode| assert_times_out(&program, mode));
}

fn assert_times_out(program: &Path, mode: &str) {
    // A loaded host may need more time to reach the kernel.
    let attempt = |seconds| {
        wavetank(&["run", "--set", mode, "--timeout", seconds, "sh", "-c", "\"$0\" hang; sleep 100"])
            .arg(program)
            .output()
            .unwrap()
    };
    let output =
        ["3", "10", "40"].into_iter().map(attempt).find(|output| !stderr(output).contains("no long kernel")).unwrap();
    assert_eq!(output.status.code(), Some(124));
    assert_describes_the_stuck_kernel(&stderr(&output));
    assert_eq!(stderr(&output).contains(" us simulated)"), mode.ends_with("clocked"));
    assert!(!is_alive(String::from_utf8_lossy(&output.stdout).trim()));
}

#[test]
fn a_timeout_kills_a_program_that_ignores_requests() {
    let output =
        wavetank(&["run", "--timeout", "0.3", "sh", "-c", "trap '' TERM; while :; do sleep 1; done"]).output().unwrap();
    assert_eq!(output.status.code(), Some(124));
    assert!(stderr(&output).contains("timed out after 300ms, with no long kernel running"));
    assert_eq!(wavetank(&["run", "--timeout", "0", "true"]).output().unwrap().status.code(), Some(2));
}

/// Starts the endless kernel, and returns `wavetank`'s process and the program's id.
fn start_stuck(program: &Path) -> (std::process::Child, String) {
    // Tests started in the background of a script inherit an ignored SIGINT.
    let mut command = wavetank(&["run", "env", "--default-signal=INT"]);
    let mut child = command
        .arg(program)
        .arg("hang")
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let id = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (child, id)
}

#[test]
fn ctrl_c_says_where_the_waves_are() {
    let Some(program) = watched() else { return };
    let attempt = |seconds| {
        let (child, _) = start_stuck(&program);
        std::thread::sleep(Duration::from_secs(seconds));
        Command::new("sh").args(["-c", &format!("kill -INT -{}", child.id())]).status().unwrap();
        child.wait_with_output().unwrap()
    };
    let output = [1, 4, 15].into_iter().map(attempt).find(|output| !output.stderr.is_empty()).unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
    assert_describes_the_stuck_kernel(&stderr(&output));
}

#[test]
fn killing_wavetank_kills_the_program() {
    let Some(program) = watched() else { return };
    let (mut child, id) = start_stuck(&program);
    child.kill().unwrap();
    // The program holds the other end of stderr for as long as it lives.
    child.wait_with_output().unwrap();
    assert!((0..500).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !is_alive(&id)
    }));
}

#[test]
fn the_summary_adds_up_every_process() {
    let Some(program) = watched() else { return };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("summary.json");
    let mut command = wavetank(&["run", "--summary", "--summary-json"]);
    let output = command.arg(&file).args(["sh", "-c", "\"$0\" && \"$0\""]).arg(program).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let summary: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let square = summary["kernels"].as_array().unwrap().iter().find(|row| row["kernel"] == "square(float*)").unwrap();
    assert_eq!((&square["dispatches"], &square["waves"]), (&6.into(), &24.into()));

    let (row, instructions) = (stderr(&output), square["instructions"].as_u64().unwrap());
    let row: Vec<&str> =
        row.lines().find(|line| line.ends_with("square(float*)")).unwrap().split_whitespace().collect();
    assert_eq!(row[..3], ["6", "24", &instructions.to_string()]);
}

#[test]
fn a_trace_shows_the_chosen_wave_and_what_it_wrote() {
    let Some(program) = watched() else { return };
    let trace = |more: &[&str]| {
        stderr(
            &wavetank(&["run", "--trace", "1:1", "--trace-kernel", "square"])
                .args(more)
                .arg(&program)
                .output()
                .unwrap(),
        )
    };
    let text = trace(&[]);
    assert!(text.starts_with("trace: `square(float*)`, workgroup (1, 0, 0), wave 1\n"), "{text}");
    assert!(text.contains("= 0x100 + 4 * lane") && text.contains("= [4160.25, 4290.25, "), "{text}");
    assert_eq!(text.matches("s_endpgm").count(), 3, "{text}");

    let lines: Vec<Value> = trace(&["--trace-json"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), text.lines().filter(|line| !line.starts_with("trace:")).count());
    let product = lines.iter().find(|line| line["instruction"].as_str().unwrap().starts_with("v_mul_f32")).unwrap();
    let lanes = product["written"].as_object().unwrap().values().next().unwrap();
    assert_eq!(lanes[63], format!("{:#x}", (127.5f32 * 127.5).to_bits()));
}

fn endless_code_object(folder: &Path) -> Option<PathBuf> {
    let source =
        "kernel void spin(volatile global int *x) { if (__builtin_amdgcn_workgroup_id_x() == 3) for (;;) ++*x; }";
    let file = folder.join("spin.hsaco");
    fs::write(&file, Clang::find()?.compile_opencl(source, "gfx942", &[])).unwrap();
    Some(file)
}

#[test]
fn a_direct_launch_times_out_too_and_shows_progress_on_a_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let (Some(file), Some(script)) = (endless_code_object(folder.path()), tool("script")) else { return };
    let launch =
        format!("'{WAVETANK}' launch '{}' --grid 4 --block 64 --arg zeros:i32:1 --timeout 2.5", file.display());
    let output = Command::new(script)
        .args(["-qec", &launch, "/dev/null"])
        .env("TERM", "xterm")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let screen = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(124), "{screen}");
    for piece in
        ["wavetank: 75% of 4 workgroups", "finished 3 of 4", "wave 0 of workgroup (3, 0, 0): running at spin+0x"]
    {
        assert!(screen.contains(piece), "expected `{piece}` in:\n{screen}");
    }
}

#[test]
fn a_program_that_cannot_use_the_gpu_is_told_why() {
    let (Some(kit), Some(program), Some(cc)) = (HipKit::find(), watched(), tool("cc")) else { return };
    let output = wavetank(&["run", "--gpu", "mi210"]).arg(&program).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        stderr(&output).contains("is for gfx942, but the GPU (mi210) is gfx90a")
            && stderr(&output).contains("`--gpu mi300x`")
    );

    let for_gfx950 =
        kit.compile(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip/watched.hip"), &["--offload-arch=gfx950"]);
    let output = wavetank(&["run", "--gpu", "mi355x"]).arg(for_gfx950).output().unwrap();
    assert!(stderr(&output).contains("runtime is probably too old for gfx950"), "{}", stderr(&output));
    assert_eq!(stderr(&wavetank(&["run"]).arg(&program).output().unwrap()), "");

    let folder = tempfile::tempdir().unwrap();
    let (source, fixed) = (folder.path().join("main.c"), folder.path().join("main"));
    fs::write(&source, "int main() { return 3; }").unwrap();
    assert!(Command::new(cc).arg("-static").arg(source).arg("-o").arg(&fixed).status().unwrap().success());
    let output = wavetank(&["run"]).arg(fixed).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(stderr(&output).contains("is statically linked"), "{}", stderr(&output));
}

#[test]
fn doctor_tries_the_runtime_and_says_what_is_missing() {
    let Some(kit) = HipKit::find() else { return };
    let examine = |command: &mut Command| {
        let output = command.output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let about = |subject| {
            report["findings"].as_array().unwrap().iter().find(|finding| finding["subject"] == subject).cloned()
        };
        (output.status.success(), about("runtime").unwrap(), about("compiler").unwrap())
    };
    let (is_well, runtime, compiler) = examine(wavetank(&["doctor", "--json"]).env("ROCM_PATH", kit.runtime()));
    assert!(is_well && runtime["found"].as_str().unwrap().starts_with("HIP 6.3"), "{runtime}");
    assert_eq!(compiler["status"], "ok");

    let mut command = wavetank(&["doctor", "--json", "--gpu", "mi355x"]);
    let (is_well, runtime, compiler) = examine(command.env("ROCM_PATH", kit.runtime()).env("PATH", ""));
    assert!(!is_well && runtime["advice"].as_str().unwrap().contains("too old for gfx950"), "{runtime}");
    assert_eq!(compiler["status"], if Path::new("/opt/rocm/llvm").exists() { "ok" } else { "missing" });
}

/// Runs a script under `run` as a process group, and waits until it has printed a line.
fn start_script(script: &str) -> (std::process::Child, impl Iterator<Item = String> + use<>) {
    let mut child = wavetank(&["run", "sh", "-c", script]).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.next().unwrap();
    (child, lines)
}

fn kill(arguments: String) {
    assert!(Command::new("sh").args(["-c", &format!("kill {arguments}")]).status().unwrap().success());
}

#[test]
fn a_signal_reaches_the_program_once_whether_sent_to_wavetank_or_to_its_group() {
    for group in ["", "-"] {
        let script = "trap 'echo got' ABRT; trap 'exit 0' USR1; echo ready; while :; do :; done";
        let (mut child, mut lines) = start_script(script);
        kill(format!("-ABRT {group}{}", child.id()));
        assert_eq!(lines.next().unwrap(), "got");
        // Signals are passed on in order, so a second ABRT would come before this.
        kill(format!("-USR1 {}", child.id()));
        assert!(child.wait().unwrap().success());
        assert_eq!(lines.count(), 0, "sent to `{group}`");
    }
}

#[test]
fn wavetank_stops_and_continues_with_the_program() {
    let (mut child, mut lines) = start_script("echo ready; kill -STOP $$; echo resumed");
    let is_stopped = || fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap().contains(") T ");
    assert!((0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        is_stopped()
    }));
    kill(format!("-CONT {}", child.id()));
    assert_eq!(lines.next().unwrap(), "resumed");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_timeout_ends_orphans_too() {
    let script = "(sleep 100 >/dev/null 2>&1 & echo $!); sleep 100";
    let output = wavetank(&["run", "--timeout", "1", "sh", "-c", script]).output().unwrap();
    assert_eq!(output.status.code(), Some(124));
    assert!(!is_alive(String::from_utf8_lossy(&output.stdout).trim()));
}
