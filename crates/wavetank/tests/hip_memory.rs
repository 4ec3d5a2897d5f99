//! Each kind of GPU memory, through AMD's own HIP runtime. The programs in `hip_memory/` check their own results.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use wavetank_machine::Machine;
use wavetank_testkit::HipKit;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const MI300X: &[&str] = &[];
const MI300A: &[&str] = &["--gpu", "mi300a"];

fn program() -> Option<PathBuf> {
    Some(HipKit::find()?.compile(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip_memory/memory.hip"), &[]))
}

/// The path of a machine file.
fn machine_with(gpus: u32) -> String {
    let path = format!("{SCRATCH}/{gpus}-gpus.json");
    fs::write(&path, Machine::preset("mi300x").unwrap().with_gpus(gpus).unwrap().to_json()).unwrap();
    path
}

/// Runs a line of shell, in which `$0` is `program`.
fn shell(options: &[&str], line: &str, program: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.env("XDG_CACHE_HOME", SCRATCH).current_dir(SCRATCH).timeout(Duration::from_secs(60));
    command.arg("run").args(options).args(["sh", "-c", &format!("ulimit -c 0; {line}")]).arg(program);
    command
}

fn checks(options: &[&str], variables: &str, names: &str) -> Option<Command> {
    Some(shell(options, &format!(r#"exec env {variables} "$0" {names}"#), &program()?))
}

#[track_caller]
fn assert_passes(options: &[&str], variables: &str, names: &str, stdout: &'static str) {
    let Some(mut command) = checks(options, variables, names) else { return };
    command.assert().success().stdout(stdout).stderr("");
}

#[track_caller]
fn assert_faults(options: &[&str], variables: &str, name: &str, cause: &str) {
    let Some(mut command) = checks(options, variables, name) else { return };
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_reported = ["error: kernel `", cause, "Memory access fault by GPU"].iter().all(|text| stderr.contains(text));
    assert!(is_reported && output.status.signal() == Some(libc::SIGABRT), "{name}: {}\n{stderr}", output.status);
}

#[test]
fn kernels_use_pinned_registered_and_managed_memory() {
    assert_passes(MI300X, "", "pinned registered reshaped managed", "");
    assert_passes(MI300A, "HSA_XNACK=1", "pinned registered reshaped managed", "");
}

#[test]
fn pools_and_virtual_memory_work() {
    assert_passes(MI300X, "", "virtual_memory pools", "");
}

#[test]
fn the_checker_finds_nothing_in_any_kind_of_memory() {
    let Some(program) = program() else { return };
    for (options, xnack) in [(MI300X, "0"), (MI300A, "1")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command.env("XDG_CACHE_HOME", SCRATCH).env("HSA_XNACK", xnack).timeout(Duration::from_secs(120));
        let checks = ["pinned", "registered", "reshaped", "managed", "virtual_memory", "pools", "children"];
        command.arg("check").args(options).arg(&program).args(checks).assert().success();
    }
}

#[test]
fn the_card_runs_out_of_memory() {
    assert_passes(MI300X, "", "exhaustion", "");
}

#[test]
fn processes_share_memory() {
    assert_passes(MI300X, "HSA_ENABLE_IPC_MODE_LEGACY=1", "ipc shared_chunk", "");
    assert_passes(MI300X, "HSA_ENABLE_IPC_MODE_LEGACY=0", "ipc", "");
}

#[test]
fn children_leave_their_parent_alone() {
    assert_passes(MI300X, "", "children", "");
}

#[test]
fn a_gpu_reaches_a_peer_only_once_it_has_access() {
    let two = &["--gpu", &machine_with(2)];
    assert_passes(two, "", "peers managed", "");
    assert_passes(two, "HSA_ENABLE_SDMA=0", "peers", "");
    assert_faults(two, "", "peer_without_access", "wrote 4 bytes");
}

#[test]
fn the_runtimes_variables_choose_gpus() {
    let four = &["--gpu", &machine_with(4)];
    assert_passes(four, "HIP_VISIBLE_DEVICES=1,3", "visible", "4 6 ");
    assert_passes(four, "ROCR_VISIBLE_DEVICES=2", "visible", "5 ");
}

#[test]
fn with_xnack_kernels_use_any_pointer_that_the_host_can() {
    assert_passes(MI300A, "HSA_XNACK=1", "unified", "gfx942:sramecc+:xnack+, integrated 1, pageable 1\n");
    // Any of the workgroups may be the first to fault, so the address varies.
    assert_faults(MI300A, "HSA_XNACK=1", "wild", "00, which is not mapped");
    assert_faults(MI300A, "HSA_XNACK=1", "unmapped", "wrote 4 bytes");
    assert_faults(MI300A, "", "unified", "wrote 4 bytes");
}

#[test]
fn an_allocator_that_unmaps_is_never_called_back() {
    assert_passes(MI300A, "HSA_XNACK=1", "own_allocator", "");
}

#[test]
fn taking_memory_from_under_a_kernel_gives_a_report() {
    for name in ["unmapped", "replaced", "moved", "unmapped_device", "freed"] {
        assert_faults(MI300X, "", name, "that was freed");
    }
    for name in ["protected_registered", "protected_pinned"] {
        assert_faults(MI300X, "", name, "wrote 4 bytes");
    }
}

#[test]
fn access_ends_with_the_mapping_that_gave_it() {
    assert_faults(MI300X, "", "address_reused", "that was freed");
    assert_faults(MI300X, "", "chunk_unmapped", "that was freed");
    assert_faults(MI300X, "", "chunk_without_access", "wrote 4 bytes");
    assert_faults(MI300X, "", "chunk_read_only", "that is read-only");
}

#[test]
fn allocating_and_freeing_leaves_memory_and_descriptors_flat() {
    assert_passes(MI300X, "", "cycles", "");
}

#[test]
fn a_killed_program_leaves_no_file() {
    let Some(mut command) = checks(MI300X, "", "killed") else { return };
    let folder = tempfile::tempdir_in(SCRATCH).unwrap();
    command.current_dir(&folder).env("TMPDIR", folder.path()).env("XDG_RUNTIME_DIR", folder.path());
    // This returns only once every process that holds the program's streams has gone.
    assert_eq!(command.output().unwrap().status.signal(), Some(libc::SIGKILL));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn limits_of_the_shell_are_named() {
    let Some(program) = program() else { return };
    for (limit, check) in [("-f 1", "pinned"), ("-f 2000000", "exhaustion"), ("-v 16000000", "pinned")] {
        let refused = shell(MI300X, &format!(r#"ulimit {limit}; exec "$0" {check}"#), &program).assert().code(1);
        let stderr = String::from_utf8_lossy(&refused.get_output().stderr);
        assert!(stderr.contains(&format!("raise `ulimit {}`", &limit[..2])), "{stderr}");
    }
}

#[test]
fn scripts_find_the_devices() {
    let line = "test -c /dev/kfd -a -w /dev/dri/renderD128 -a ! -e /dev/dri/renderD129 && ls /sys/class/kfd \
        && ls -l /dev/kfd /dev/dri | grep -c '^crw.* \\(/dev/kfd\\|renderD128\\)$' \
        && cd /sys/class/kfd/kfd/topology/nodes && cat 1/name";
    shell(MI300X, line, Path::new("sh")).assert().success().stdout("kfd\n2\ngfx942\n").stderr("");
}
