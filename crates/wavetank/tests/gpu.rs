//! `wavetank gpu`, through the executable.

use std::path::Path;

use serde_json::Value;

/// The exit status, standard output and standard error of `wavetank gpu ARGS`, run in `folder`.
fn gpu(folder: &Path, args: &[&str]) -> (i32, String, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_wavetank"));
    let output = command.current_dir(folder).arg("gpu").args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn quietly(folder: &Path, args: &[&str]) -> String {
    let (status, out, errors) = gpu(folder, args);
    assert_eq!((status, errors.as_str()), (0, ""));
    out
}

fn json(folder: &Path, args: &[&str]) -> Value {
    serde_json::from_str(&quietly(folder, args)).unwrap()
}

fn has_row(text: &str, words: &str) -> bool {
    text.lines().any(|line| line.split_whitespace().eq(words.split(' ')))
}

#[test]
fn list_gives_the_presets_in_both_forms() {
    let here = Path::new(".");
    let text = quietly(here, &["list"]);
    assert!(has_row(&text, "mi300x AMD Instinct MI300X gfx942 8 304 2100 MHz 192 GiB 5325 GB/s default"), "{text}");
    let list = json(here, &["list", "--json"]);
    assert_eq!((&list["format_version"], &list["default"]), (&1.into(), &"mi300x".into()));
    let names: Vec<_> = list["presets"].as_array().unwrap().iter().map(|preset| &preset["name"]).collect();
    assert_eq!(names, ["mi50", "mi100", "mi210", "mi250x", "mi300a", "mi300x", "mi325x", "mi355x"]);
}

#[test]
fn show_lists_the_parameters_that_set_changes() {
    let here = Path::new(".");
    let show = |more: &[&str]| {
        quietly(here, &[&["show", "--set", "compute_units=76", "--set", "l2_channels=8"], more].concat())
    };
    let text = show(&[]);
    assert!(has_row(&text, "Compute units 76 (the tree has 304)") && text.contains(" l2_channels=8"), "{text}");
    assert!(has_row(&show(&["--parameters"]), "vm.gpu.device.simd_count 304"));
    let report: Value = serde_json::from_str(&show(&["--json"])).unwrap();
    assert_eq!((&report["timing"]["l2_channels"], &report["parameters"]["compute_units"]), (&8.into(), &76.into()));
}

#[test]
fn show_draws_the_tree_with_its_totals() {
    let here = Path::new(".");
    let text = quietly(here, &["show", "MI300X"]);
    for row in [
        "└─ xcd[0:8] xcd x8",
        "│ └─ cu[0:10] compute_unit x160 32 wave slots, 512 VGPRs, 64 KiB LDS",
        "└─ cu[0:9] compute_unit x144 32 wave slots, 512 VGPRs, 64 KiB LDS",
        "Compute units 304",
        "Memory 192 GiB at 5325 GB/s",
    ] {
        assert!(has_row(&text, row), "no `{row}` in\n{text}");
    }
    let report = json(here, &["show", "gfx90a", "--json"]);
    assert_eq!(report["component_counts"]["compute_unit"], 104);
    assert_eq!(report["device"]["simd_count"], 416);
    assert_eq!(report["links"][0]["dst"], "xcd0.se0.cu0.cpl");
    assert_eq!(report["tree"]["children"][1]["children"][2]["children"][12]["name"], "cu12");
}

#[test]
fn an_exported_file_loads_and_keeps_its_edits() {
    let folder = tempfile::tempdir().unwrap();
    let (here, file) = (folder.path(), folder.path().join("mine.json"));
    quietly(here, &["export", "mi210", "-o", "mine.json"]);
    let exported = std::fs::read_to_string(&file).unwrap();
    assert_eq!(exported, quietly(here, &["export", "mi210"]));
    assert_eq!(quietly(here, &["show", "mine.json"]), quietly(here, &["show", "mi210"]));

    std::fs::write(&file, exported.replace("mem_width", "mem_widht")).unwrap();
    let (status, _, errors) = gpu(here, &["export", "mi210", "-o", "mine.json"]);
    assert_eq!((status, errors.as_str()), (2, "error: mine.json exists; pass --force to replace it\n"));
    let (status, _, errors) = gpu(here, &["show", "mine.json"]);
    assert!(
        status == 0 && errors.starts_with("warning: mine.json: line ") && errors.contains("`mem_width`"),
        "{errors}"
    );

    quietly(here, &["export", "mi210", "-o", "mine.json", "--force"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), exported);
}

#[test]
fn schema_prints_the_published_file() {
    let schema = json(Path::new("."), &["schema"]);
    assert_eq!(schema["required"], serde_json::json!(["vm", "topology"]));
}

#[test]
fn bad_input_exits_with_2_and_says_why() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.json"), "{\n  \"vm\": { \"arch\": 3 }\n}").unwrap();
    std::fs::write(folder.path().join("binary"), b"\x7fELF\n\xff\xfe").unwrap();
    std::fs::File::create(folder.path().join("huge.json")).unwrap().set_len(1 << 30).unwrap();
    for (args, words) in [
        (["show", "bad.json"], "bad.json: line 2: vm.arch: "),
        (["show", "binary"], "binary: line 2: this is not UTF-8 text"),
        (["show", "huge.json"], "over the limit of 4 MiB"),
        (["show", "absent.json"], "cannot read the machine file absent.json: No such file"),
        (["show", "."], "Is a directory"),
        (["show", "mi250"], "the nearest preset is `mi250x`"),
        (["show", "gfx1100"], "cannot execute gfx1100 code"),
        (["export", "mi-355x"], "the nearest preset is `mi355x`"),
    ] {
        let (status, out, errors) = gpu(folder.path(), &args);
        assert!(status == 2 && out.is_empty() && errors.starts_with("error: ") && errors.contains(words), "{errors}");
    }
}
