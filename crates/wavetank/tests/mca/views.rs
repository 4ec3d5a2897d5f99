//! Flags, views and the syntax of a file.

use std::fs;

use assert_cmd::Command;
use serde_json::Value;
use wavetank_testkit::tool;

use crate::{EVERYTHING, LlvmMca, ours, wavetank};

const MFMA: &str = include_str!("mfma.s");
const REGIONS: &str = include_str!("regions.s");
const DIRECTIVES: &str = include_str!("directives.s");

#[test]
fn a_filecheck_test_passes_with_either_command() {
    let (Some(llvm), Some(filecheck)) = (LlvmMca::find(), tool("FileCheck-22")) else { return };
    let test = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mca/mfma.s");
    for report in llvm.both("gfx90a", "--timeline --iterations=1 --timeline-max-cycles=0", MFMA) {
        Command::new(&filecheck).arg(test).write_stdin(report).assert().success();
    }
}

#[test]
fn f64_matrix_instructions_use_the_vector_unit() {
    let report = ours("-mtriple=amdgcn -mcpu=gfx90a --timeline --iterations=1 --timeline-max-cycles=0", MFMA);
    let squeezed = Vec::from_iter(report.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    for line in MFMA.lines().filter(|line| line.starts_with("v_mfma")) {
        let (latency, cycles) = if line.contains("4x4x4") { (8, "4.00") } else { (12, "8.00") };
        for row in [format!("1 {latency} {cycles} U {line}"), format!("- - - - {cycles} - - {line}")] {
            assert!(squeezed.contains(&row), "{row}\n{report}");
        }
    }
}

#[test]
fn each_flag_gives_llvms_text() {
    let Some(llvm) = LlvmMca::find() else { return };
    let choices = [
        "",
        EVERYTHING,
        "-timeline",
        "-timeline -iterations 3 -timeline-max-cycles 7",
        "--timeline --iterations=0 --timeline-max-iterations=0 --timeline-max-cycles=1000",
        "--iterations=20000 --instruction-info=false",
        "-summary-view=0 -resource-pressure=false -show-encoding",
        "--all-views=false --summary-view",
        "--instruction-tables",
    ];
    for flags in choices {
        [MFMA, REGIONS, DIRECTIVES, "s_nop 0"].iter().for_each(|source| llvm.assert_agrees("gfx90a", flags, source));
    }
}

#[test]
fn json_has_llvms_values() {
    let Some(llvm) = LlvmMca::find() else { return };
    /// LLVM prints a whole real as an integer, and others with more digits than they need.
    fn as_reals(value: Value) -> Value {
        match value {
            Value::Number(number) => number.as_f64().map(|real| real as f32).into(),
            Value::Array(items) => items.into_iter().map(as_reals).collect(),
            Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, as_reals(value))).collect(),
            other => other,
        }
    }
    for flags in ["--json", "--json --timeline", &format!("--json {EVERYTHING} --summary-view=false")] {
        for source in [MFMA, REGIONS, DIRECTIVES] {
            let [ours, theirs] =
                llvm.both("gfx90a", flags, source).map(|it| as_reals(serde_json::from_str(&it).unwrap()));
            let [ours, theirs] = [ours, theirs].map(|value| format!("{value:#}"));
            assert!(ours == theirs, "{flags}\n{}", crate::differences(&ours, &theirs));
        }
    }
}

#[test]
fn other_line_ends_and_a_byte_order_mark_change_nothing() {
    for source in [REGIONS, DIRECTIVES] {
        let saved = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        for saved in [saved, source.replace('\n', "\r")] {
            assert_eq!(ours(EVERYTHING, &saved), ours(EVERYTHING, source));
        }
    }
}

#[test]
fn a_listing_by_objdump_reads_as_its_instructions() {
    let listing = "\nk.o:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n0000000000001f00 <k>:\n\
                   \ts_nop 0 // 000000001F00: BF800000\n<L0>:\n\ts_nop 1";
    assert_eq!(ours("", listing), ours("", "s_nop 0\ns_nop 1"));
}

#[test]
fn the_target_is_the_flags_or_else_the_files() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx908:xnack-\"\nv_mov_b32 v0, 0";
    let processor =
        |flags, source: &str| serde_json::from_str::<Value>(&ours(flags, source)).unwrap()["TargetInfo"].take();
    assert_eq!(processor("--json", source)["CPUName"], "gfx908");
    assert_eq!(processor("--json -mcpu gfx950", source)["CPUName"], "gfx950");
    assert_eq!(
        processor("--json", &source.replace("amdgcn-amd-amdhsa-", "amdgpu9.08-amd-amdhsa-unknown"))["CPUName"],
        "gfx908"
    );
    for declaration in
        ["// gfx90a, code object version 6", ".amdgpu_metadata\namdhsa.target: a-b--gfx90a\n.end_amdgpu_metadata"]
    {
        assert_eq!(processor("--json", &format!("{declaration}\ns_nop 0"))["CPUName"], "gfx90a");
    }
    assert_eq!(processor("--json -mcpu=gfx940", source)["CPUName"], "gfx942");
    assert_eq!(processor("--json", "s_nop 0")["CPUName"], "gfx942");
}

#[test]
fn output_goes_to_a_file_but_never_over_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("k.s"), REGIONS).unwrap();
    wavetank("k.s -o report").current_dir(&folder).assert().success().stdout("");
    assert_eq!(read("report"), ours("", REGIONS));

    wavetank("k.s -o ./k.s").current_dir(&folder).assert().code(2);
    let mut redirected = std::process::Command::new(env!("CARGO_BIN_EXE_wavetank"));
    redirected.args(["mca", "-o", "k.s"]).stdin(fs::File::open(folder.path().join("k.s")).unwrap());
    assert_eq!(redirected.current_dir(&folder).output().unwrap().status.code(), Some(2));
    wavetank("-o report").current_dir(&folder).write_stdin("nonsense").assert().code(2);
    assert_eq!((read("k.s"), read("report")), (REGIONS.into(), ours("", REGIONS)));
}
