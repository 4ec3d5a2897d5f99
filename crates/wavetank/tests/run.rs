//! `wavetank run`, with ordinary programs and with AMD's own HIP runtime.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use assert_cmd::Command;
use wavetank_testkit::{HipKit, reference};

const WAVETANK: &str = env!("CARGO_BIN_EXE_wavetank");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// A command whose cache, and any core file, stay in the target folder.
fn isolated(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("XDG_CACHE_HOME", SCRATCH).current_dir(SCRATCH).timeout(Duration::from_secs(120));
    command
}

fn run(options: &[&str]) -> Command {
    let mut command = isolated(WAVETANK);
    command.arg("run").args(options).arg("--");
    command
}

fn shell(script: &str) -> Command {
    let mut command = run(&[]);
    command.args(["sh", "-c", script]);
    command
}

fn hip_source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip").join(name).with_extension("hip")
}

fn hip_program(name: &str, flags: &[&str]) -> Option<PathBuf> {
    Some(HipKit::find()?.compile(hip_source(name), flags))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn stdout_of(command: &mut Command) -> String {
    text(&command.assert().success().get_output().stdout)
}

#[track_caller]
fn assert_stderr_has_in_order(output: &Output, pieces: &[&str]) {
    let stderr = text(&output.stderr);
    let rest = pieces.iter().try_fold(&stderr[..], |rest, piece| Some(rest.split_once(piece)?.1));
    assert!(rest.is_some(), "expected {pieces:?} in:\n{stderr}");
}

#[test]
fn the_version_names_the_commit() {
    let version = stdout_of(isolated(WAVETANK).arg("--version"));
    let git = Command::new("git").args(["log", "-1", "--format=%h", "--abbrev=12", "--", "."]).ok();
    let in_repository = git.is_ok_and(|log| !log.stdout.is_empty());
    let commit = match in_repository {
        true => stdout_of(Command::new("git").args(["rev-parse", "--short=12", "HEAD"])),
        false => "unknown commit".into(),
    };
    assert_eq!(version, format!("wavetank {} ({})\n", env!("CARGO_PKG_VERSION"), commit.trim()));
}

#[test]
fn a_thread_that_waits_for_a_kernel_sleeps() {
    let Some(program) = hip_program("sleeps", &["--offload-arch=gfx942"]) else { return };
    assert_eq!(stdout_of(run(&["--timeout", "60"]).arg(program)), "slept\n".repeat(4));
}

#[test]
fn streams_arguments_and_status_pass_through() {
    let mut command = isolated(WAVETANK);
    command.args(["run", "sh", "-c", r#"cat; echo "$0" "$@" >&2; exit 42"#, "--gpu", "--", "a  b"]);
    command.write_stdin(*b"in\0\xff").assert().code(42).stdout(&b"in\0\xff"[..]).stderr("--gpu -- a  b\n");
}

#[test]
fn signals_reach_the_program_and_its_death_reaches_us() {
    let handled =
        r#""$0" run -- sh -c 'trap "echo caught; exit 7" TERM; kill $0; for i in $(seq 300); do sleep 0.1; done' $$"#;
    isolated("sh").args(["-c", &format!("exec {handled}"), WAVETANK]).assert().code(7).stdout("caught\n");
    assert_eq!(shell("kill -USR1 $$").output().unwrap().status.signal(), Some(libc::SIGUSR1));
}

#[test]
fn a_program_that_never_touches_the_gpu_is_unaffected() {
    let look = "grep -E '^(Threads|Sig(Blk|Ign|Cgt))' /proc/self/status; ls /proc/self/fd /dev/null";
    for prelude in ["", "trap '' PIPE HUP;"] {
        let under = |wrapper| {
            stdout_of(isolated("sh").args(["-c", &format!("{prelude} {wrapper} sh -c \"$1\""), WAVETANK, look]))
        };
        assert_eq!(under(r#""$0" run"#), under(""));
    }
}

#[test]
fn preloaded_libraries_are_kept_and_an_inner_run_wins() {
    let show = "echo $LD_PRELOAD; cat /sys/class/kfd/kfd/topology/nodes/1/name";
    let mut nested = run(&[]);
    nested.env("LD_PRELOAD", "libm.so.6").args([WAVETANK, "run", "--gpu", "mi210", "sh", "-c", show]);
    let shown = stdout_of(&mut nested);
    assert!(shown.starts_with("libm.so.6:/") && shown.ends_with(".so\ngfx90a\n"), "{shown}");
    assert_eq!(shown.matches("libwavetank").count(), 1, "{shown}");
}

#[test]
fn what_cannot_run_is_named() {
    let refusal = |options: &[&str], program, status, message| {
        assert_stderr_has_in_order(run(options).arg(program).assert().code(status).get_output(), &[message]);
    };
    refusal(&[], "no-such-program", 127, "`no-such-program` is not on PATH");
    refusal(&[], "./no-such-program", 127, "cannot run `./no-such-program`");
    refusal(&[], "/dev/null", 126, "cannot run `/dev/null`");
    refusal(&["--gpu", "gfx1100"], "true", 2, "cannot execute gfx1100");
}

#[test]
fn a_cache_that_is_unfit_or_damaged_does_no_harm() {
    let folder = tempfile::tempdir_in(SCRATCH).unwrap();
    let look = |cache: &str| {
        let mut command = shell("cat /sys/module/amdgpu/initstate && echo $LD_PRELOAD");
        command.env("XDG_CACHE_HOME", folder.path().join(cache)).env("TMPDIR", folder.path());
        command
    };
    let shown = stdout_of(&mut look("with space"));
    let library = Path::new(shown.strip_prefix("live\n").unwrap().trim());
    let fallback = library.ancestors().nth(2).unwrap();
    assert_eq!(fallback.parent(), Some(folder.path()));

    fs::write(library, "cut short").unwrap();
    assert_eq!(stdout_of(&mut look("with space")), shown);

    fs::set_permissions(fallback, fs::Permissions::from_mode(0o777)).unwrap();
    assert_stderr_has_in_order(look("with space").assert().code(2).get_output(), &["no space", "only you can change"]);
}

#[test]
fn the_runtime_sees_the_machine_file() {
    let Some(query) = hip_program("query", &[]) else { return };
    let seen = |gpu: &str| stdout_of(run(&["--gpu", gpu]).arg(&query));
    let mi300x = "1 x AMD Instinct MI300X, gfx942:sramecc+:xnack-, 304 CUs, 192 GiB, 2100 MHz, 4096 KiB of L2\n";
    assert_eq!(seen("mi300x"), mi300x);
    let mi210 = "1 x AMD Instinct MI210, gfx90a:sramecc+:xnack-, 104 CUs, 64 GiB, 1700 MHz, 8192 KiB of L2\n";
    assert_eq!(seen("mi210"), mi210);
    assert_eq!(stdout_of(run(&["--gpus", "3"]).arg(&query)), mi300x.replacen('1', "3", 1));
    assert_stderr_has_in_order(run(&["--gpus", "0"]).arg(&query).assert().code(2).get_output(), &["--gpus 0: "]);

    let exported = stdout_of(isolated(WAVETANK).args(["gpu", "export", "mi300x"]));
    let mut file: serde_json::Value = serde_json::from_str(&exported).unwrap();
    file["vm"]["gpu"]["num_gpus"] = 2.into();
    let device = &mut file["vm"]["gpu"]["device"];
    device["marketing_name"] = "Prototype".into();
    device["simd_count"] = 256.into();
    device["local_mem_size"] = (3_u64 << 30).into();
    device["max_engine_clk_fcompute"] = 999.into();
    fs::write(Path::new(SCRATCH).join("prototype.json"), file.to_string()).unwrap();
    assert_eq!(
        seen("prototype.json"),
        "2 x Prototype, gfx942:sramecc+:xnack-, 64 CUs, 3 GiB, 999 MHz, 4096 KiB of L2\n"
    );
}

#[test]
fn the_runtime_sees_a_rocjitsu_machine_file() {
    let (Some(query), Some(file)) = (hip_program("query", &[]), reference("machines/mi300x_320cu.json")) else {
        return;
    };
    let seen = stdout_of(run(&["--gpu", file.to_str().unwrap()]).arg(query));
    assert!(seen.contains("320 CUs, 192 GiB"), "{seen}");
}

#[test]
fn code_object_versions_4_to_6_run() {
    for version in 4..=6 {
        let Some(work) = hip_program("work", &[&format!("-mcode-object-version={version}")]) else { return };
        run(&[]).arg(work).assert().success().stdout("correct\n").stderr("");
    }
}

#[test]
fn copies_and_sleeping_waits_work_with_sdma_on_and_off() {
    let Some(work) = hip_program("work", &["-mcode-object-version=6"]) else { return };
    for sdma in ["1", "0"] {
        let mut command = run(&["--threads", "1"]);
        command.arg(&work).arg("sleep").env("HSA_ENABLE_SDMA", sdma).assert().success().stdout("correct\n").stderr("");
    }
}

#[test]
fn a_machine_of_two_older_gpus_runs() {
    let Some(work) = hip_program("work", &["--offload-arch=gfx90a"]) else { return };
    run(&["--gpu", "mi250x"]).arg(work).assert().success().stdout("correct\n").stderr("");
}

#[track_caller]
fn assert_fault(fault: &str, pieces: &[&str]) {
    let Some(faults) = hip_program("faults", &["-g"]) else { return };
    let output = run(&[]).arg(faults).arg(fault).output().unwrap();
    assert_stderr_has_in_order(&output, pieces);
    assert_eq!((output.status.signal(), text(&output.stdout).contains("survived")), (Some(libc::SIGABRT), false));
}

#[test]
fn a_wild_pointer_is_reported_with_its_source_line() {
    let source = fs::read_to_string(hip_source("faults")).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("The test looks for this line")).unwrap();
    let place = format!("faults.hip:{line}");
    for (fault, address) in [("wild", "0x1234000"), ("host", "0x"), ("freed", "0x")] {
        assert_fault(
            fault,
            &["error: kernel `store(int*)` wrote 4 bytes", &place, "Memory access fault by GPU", address],
        );
    }
}

#[test]
fn an_illegal_instruction_is_reported() {
    assert_fault("illegal", &["error: kernel `illegal()`", "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION"]);
}

#[test]
fn a_trap_is_reported() {
    assert_fault("trap", &["error: kernel `trap()`", "s_trap", "HSA_STATUS_ERROR_EXCEPTION"]);
}

#[test]
fn the_mfma_mode_reaches_the_engine() {
    let Some(program) = hip_program("rounding", &[]) else { return };
    run(&[]).arg(&program).assert().success().stdout("3f800008\n");
    run(&["--mfma", "fast"]).arg(&program).assert().success().stdout("3f800000\n");

    let out = Path::new(SCRATCH).join("rounding.bin");
    let mut launch = isolated(WAVETANK);
    launch.args("launch --mfma fast --grid 1 --block 64 --arg out:rounding.bin:f32:1".split(' '));
    launch.arg(&program).assert().success();
    assert_eq!(fs::read(out).unwrap(), 1f32.to_le_bytes());

    let gpu = wavetank::Gpu::new("mi300x").unwrap();
    for (gpu, bits) in [(gpu.clone(), 0x3f80_0008), (gpu.with_fast_mfma().unwrap(), 0x3f80_0000)] {
        let (kernel, out) =
            (gpu.load_file(&program).unwrap().kernel("add_halves").unwrap(), gpu.zeros::<u32>(1).unwrap());
        kernel.launch([1], [64]).arg(&out).run().unwrap();
        assert_eq!(out.to_vec(), [bits]);
    }
}
