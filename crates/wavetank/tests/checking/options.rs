//! The report, and the flags that choose findings.

use std::fs;

use serde_json::{Value, json};
use wavetank_testkit::{Clang, HipKit};

use crate::{flawed, outcome, wavetank};

/// What `flawed.hip` ends with.
const OWN_STATUS: i32 = 7;

fn line_of(comment: &str) -> usize {
    include_str!("flawed.hip").lines().position(|line| line.ends_with(comment)).unwrap() + 1
}

fn kinds(stderr: &str) -> Vec<&str> {
    let headlines = stderr.lines().filter(|line| line.starts_with("error: "));
    headlines.filter_map(|line| line.strip_suffix(']')?.rsplit('[').next()).collect()
}

#[test]
fn a_finding_says_what_where_and_how_often() {
    let (Some(program), folder) = (flawed(), tempfile::tempdir().unwrap()) else { return };
    let (status, out, errors) =
        outcome(wavetank("check --report r.json --report r.sarif").arg(program).current_dir(&folder));
    assert_eq!((status, kinds(&errors)), (1, vec!["out-of-bounds", "lds-race", "uninitialized"]), "{errors}");
    assert!(!out.is_empty() && errors.ends_with("wavetank check: 3 findings\n"), "{errors}");
    let overrun = [
        "kernel `overrun(float*, int)` wrote 4 bytes just past the end of a 4,000-byte allocation",
        &format!("  at flawed.hip:{} (overrun+0x", line_of("// overrun")),
        "  in workgroup (3, 0, 0), wave 3, lane 40\n  the allocation has 4,000 bytes at 0x",
        "  this happened 3 times\n",
    ];
    overrun.iter().for_each(|text| assert!(errors.contains(text), "{text}\n{errors}"));

    let read = |name| serde_json::from_slice::<Value>(&fs::read(folder.path().join(name)).unwrap()).unwrap();
    let (report, sarif) = (read("r.json"), read("r.sarif"));
    let (first, race) = (&report["findings"][0], &report["findings"][1]);
    assert_eq!([&report["format_version"], &first["count"], &first["allocation"]["bytes"]], [1, 3, 4000]);
    assert_eq!(first["address"].as_u64(), first["allocation"]["address"].as_u64().map(|start| start + 4000));
    assert!(first["at"]["instruction"].as_str().unwrap().starts_with("global_store_dword "));
    let sides = ["at", "other"].map(|side| json!([race[side]["line"], race[side]["wave"], race[side]["lane"]]));
    assert_eq!(sides, [json!([line_of("// early side"), 0, 0]), json!([line_of("// late side"), 1, 63])]);

    let (run, place) = (&sarif["runs"][0], "/0/physicalLocation/region/startLine");
    let result = &run["results"][1];
    assert_eq!(sarif["version"], "2.1.0");
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], "lds-race");
    let lines = ["locations", "relatedLocations"].map(|key| result[key].pointer(place).unwrap());
    assert_eq!(lines, [line_of("// early side"), line_of("// late side")]);
}

#[test]
fn without_optimisation_a_finding_in_a_header_is_placed_at_its_call() {
    let (Some(kit), folder) = (HipKit::find(), tempfile::tempdir().unwrap()) else { return };
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checking/unoptimised.hip");
    let program = kit.compile(source, &["-O0", "-g", "--offload-arch=gfx942"]);
    let (_, _, errors) = outcome(wavetank("check --report r.json").arg(program).current_dir(&folder));
    let report: Value = serde_json::from_slice(&fs::read(folder.path().join("r.json")).unwrap()).unwrap();
    let found = report["findings"].as_array().unwrap().iter().map(|it| json!([it["kind"], it["at"]["line"]]));
    let marked = (1..).zip(include_str!("unoptimised.hip").lines());
    let marked = marked.filter_map(|(number, line)| Some(json!([line.split_once("// <- ")?.1, number])));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(marked), "{errors}");
}

#[test]
fn kinds_and_kernels_can_be_chosen() {
    let Some(program) = flawed() else { return };
    let cases = [
        ("--only race,UNINITIALISED --skip global-race", vec!["lds-race", "uninitialized"]),
        ("--skip bounds,lds_race", vec!["uninitialized"]),
        ("-k over*n -k accumulate", vec!["out-of-bounds", "uninitialized"]),
    ];
    for (flags, expected) in cases {
        let (status, _, errors) = outcome(wavetank(&format!("check {flags}")).arg(&program));
        assert_eq!((status, kinds(&errors)), (1, expected), "{flags}\n{errors}");
    }
    let (status, _, errors) = outcome(wavetank("check -k absent").arg(&program));
    assert!(status == OWN_STATUS && errors.contains("no kernel matches -k"), "{errors}");
}

#[test]
fn what_an_unchecked_kernel_writes_counts_as_written() {
    let Some(program) = flawed() else { return };
    let (status, _, errors) = outcome(wavetank("check -k accumulate").arg(program).arg("sound"));
    assert_eq!((status, errors.as_str()), (OWN_STATUS, "wavetank check: no findings\n"));
}

#[test]
fn suppressions_silence_only_what_they_name() {
    let (Some(program), folder) = (flawed(), tempfile::tempdir().unwrap()) else { return };
    let check = |list: String| {
        fs::write(folder.path().join("known"), list).unwrap();
        outcome(wavetank("check --suppressions known").arg(&program).current_dir(&folder))
    };
    let (late, unwritten) = (line_of("// late side"), line_of("// unwritten"));
    let (status, _, errors) =
        check(format!("\u{feff}# Known\r\n\r\nBounds: over*(float # why\r\nrace:flawed.hip:{late}\r\n*:accumulate"));
    assert_eq!((status, errors.as_str()), (OWN_STATUS, "wavetank check: no findings (3 suppressed)\n"));

    let (status, _, errors) = check(format!("race:overrun\nrace:reverse\n*:flawed.hip:{}", unwritten / 10));
    assert_eq!((status, kinds(&errors)), (1, vec!["out-of-bounds", "uninitialized"]));
    assert!(errors.contains("known:1: this suppression silenced nothing") && !errors.contains("known:2"), "{errors}");

    let (status, out, errors) = check("race:a\nrase:b".into());
    assert!(status == 2 && out.is_empty() && errors.contains("known:2: there is no kind `rase`; did you mean `race`?"));
}

#[test]
fn what_cannot_work_is_refused_before_the_program_runs() {
    let cases = [
        ("check --only hazzard", "did you mean `hazard`?"),
        ("check --only nan --skip nan", "nothing to look for"),
        ("check --timing", "cannot run while checking"),
        ("check --trace all", "--trace does not work while checking"),
        ("check --report absent/r.json", "cannot write absent/r.json"),
        ("check --suppressions absent", "cannot read absent"),
        ("run --shuffle 1 --timing", "--shuffle"),
    ];
    for (arguments, cause) in cases {
        let (status, out, errors) = outcome(&mut wavetank(&format!("{arguments} -- echo ran")));
        assert!(status == 2 && out.is_empty() && errors.contains(cause), "{arguments}: {errors}");
    }
}

#[test]
fn launch_checks_too_and_goes_on_past_a_bad_access() {
    let (Some(clang), folder) = (Clang::find(), tempfile::tempdir().unwrap()) else { return };
    let source = "kernel void k(global char *x) { int i = __builtin_amdgcn_workitem_id_x();\nx[i] = x[i + 1] + 1; }";
    fs::write(folder.path().join("k"), clang.compile_opencl(source, "gfx942", &["-g"])).unwrap();
    let launch = |flags: &str| {
        let arguments = format!("launch k --grid 1 --arg out:x:u8:5 --json {flags}");
        let (status, out, errors) = outcome(wavetank(&arguments).current_dir(&folder));
        (status, serde_json::from_str::<Value>(&out).map(|mut it| it["status"].take()).unwrap_or_default(), errors)
    };
    assert_eq!(launch("--block 4 --check"), (0, json!("ok"), "wavetank check: no findings\n".into()));
    let (status, word, errors) = launch("--block 5 --check");
    assert!(
        errors.contains("read 1 byte just past the end of a 5-byte allocation [out-of-bounds]\n  at kernel.cl:2"),
        "{errors}"
    );
    assert_eq!((status, word, fs::read(folder.path().join("x")).unwrap()), (1, json!("findings"), vec![1; 5]));
    assert!(launch("--block 4 --nan").2.contains("need --check"));
}
