//! Recordings that `wavetank profile` makes of `examples/slow_and_fast.hip`.

use std::fs;
use std::process::Command;

use serde_json::Value;
use wavetank_testkit::{HipKit, workspace_root};

use crate::{Folder, assert_finite, assert_fits, assert_line};

/// The slow kernel, its fast twin, the finding, and words of the comment on the line to blame.
const PAIRS: [(&str, &str, &str, &str); 5] = [
    ("gemm_naive", "gemm_tiled", "repeated_loads", "Slow: 16 threads"),
    ("add_strided", "add_coalesced", "poor_coalescing", "Slow: neighbouring"),
    ("rows_conflicting", "rows_padded", "bank_conflicts", "Slow: a whole column"),
    ("filter_spilling", "filter_in_registers", "spills", "Slow: with 64 registers"),
    ("refine_divergent", "refine_uniform", "divergence", "Slow: when only some"),
];

impl Folder {
    /// Compiles an example with these flags, and records it under this name.
    fn profile(&self, name: &str, example: &str, compiling: &[&str], profiling: &str) -> Option<()> {
        let program = HipKit::find()?.compile(workspace_root().join("examples").join(example), compiling);
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command
            .current_dir(&self.0)
            .args(["profile", "--no-roof", "-p", name])
            .args(profiling.split(' '))
            .arg("--")
            .arg(program);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Some(())
    }
}

#[test]
fn each_pair_is_ranked_and_the_fault_is_named_at_its_line() {
    let folder = Folder::new();
    let flags = ["--offload-arch=gfx90a", "-g"];
    let Some(()) = folder.profile("pairs", "slow_and_fast.hip", &flags, "--gpu mi210") else { return };
    let source = fs::read_to_string(workspace_root().join("examples/slow_and_fast.hip")).unwrap();
    let report = folder.json("pairs --hotspots");
    let run = &report["runs"][0];
    let items = |list: &Value| list.as_array().unwrap().clone();
    let place =
        |name: &str| items(&run["kernels"]).iter().position(|it| it["name"].as_str().unwrap().starts_with(name));
    for (slow, fast, kind, comment) in PAIRS {
        let [slow_at, fast_at] = [slow, fast].map(|name| place(name).unwrap());
        let [slow_ns, fast_ns] = [slow_at, fast_at].map(|at| run["kernels"][at]["total_ns"].as_f64().unwrap());
        assert!(slow_ns > 1.2 * fast_ns, "{slow} takes {slow_ns} ns, and {fast} {fast_ns}");

        let line = 1 + source.lines().position(|line| line.contains(comment)).unwrap();
        let found = items(&run["diagnoses"][slow_at]["findings"]);
        let fault = found.iter().find(|finding| PAIRS.iter().any(|pair| finding["kind"] == pair.2));
        assert!(fault.is_some_and(|it| it["kind"] == kind && it["locations"][0]["line"] == line), "{slow}: {found:#?}");
        // Other lines may queue behind the faulty one, and so take longer still.
        let costliest = items(&run["hotspots"]["kernels"][slow_at]["lines"]);
        assert!(costliest[..2].iter().any(|hotspot| hotspot["line"] == line), "{slow}: {costliest:#?}");
        let faults = items(&run["diagnoses"][fast_at]["findings"]);
        assert!(faults.iter().all(|fault| PAIRS.iter().all(|pair| fault["kind"] != pair.2)), "{fast}: {faults:#?}");

        let summary = folder.text(&format!("pairs -k {slow}"));
        assert_line(&summary, "Simulated on mi210: times are predicted, not measured.");
        assert_line(&summary, &format!("slow_and_fast.hip:{line} ("));
        let hotspots = folder.text(&format!("pairs -k {slow} --hotspots"));
        assert_line(&hotspots, &format!("slow_and_fast.hip:{line}"));
        assert_line(&hotspots, source.lines().nth(line - 1).unwrap().split("//").next().unwrap().trim());
        assert_fits(&(summary + &hotspots), 100);
    }
    assert!(folder.text("pairs").lines().count() <= 40);

    // Neighbouring lanes are a row apart, so each of the 64 has a cache line of its own, where 4 would hold them all.
    let accesses = folder.csv("pairs -k add_strided --hotspots=instructions");
    let store = accesses.iter().find(|row| row["text"].starts_with("global_store")).unwrap();
    let figures = ["executions", "active_lanes", "cache_lines", "ideal_cache_lines"].map(|name| store[name].clone());
    assert_eq!(figures, [4096, 64, 64 * 4096, 4 * 4096].map(|count| count.to_string()));
    for rows in [accesses, folder.csv("pairs -k add_strided --hotspots")] {
        let shares: f64 = rows.iter().map(|row| row["percent"].parse::<f64>().unwrap()).sum();
        assert!((shares - 100.0).abs() < 1e-6, "{shares}");
    }
}

#[test]
fn a_simulated_summary_says_how_far_to_trust_it_and_what_was_changed() {
    let folder = Folder::new();
    let (example, flags) = ("stencil.hip", ["--offload-arch=gfx90a"]);
    let Some(()) = folder.profile("plain", example, &flags, "--gpu mi210 -d 1-2") else { return };
    folder.profile("changed", example, &flags, "--gpu mi210 --set branch_cycles=123 --sample");
    let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (plain, changed) = (words(folder.text("plain")), words(folder.text("changed")));
    assert!(!plain.contains("no measurements") && !plain.contains("extrapolated"), "{plain}");
    assert!(changed.contains("with branch_cycles=123") && changed.contains("are extrapolated"), "{changed}");

    assert_line(&folder.text("plain changed"), "timing.branch_cycles");
    let parameters = &folder.json("plain changed")["comparison"]["parameters"];
    assert!(parameters.as_array().unwrap().len() == 1 && parameters[0]["values"][1] == 123, "{parameters}");

    let hotspots = folder.text("plain --hotspots");
    assert_line(&hotspots, "global_load");
    assert_line(&hotspots, "compile it with -g");
    assert_finite(&hotspots);
    assert!(words(folder.text("plain --hotspots -d 1")).contains("cover all 2 dispatches"));
    assert_line(&folder.text("toy plain --hotspots"), "It has no hotspots");

    // The runtime that the tests have does not know gfx950.
    let system = folder.path("plain/sysinfo.csv");
    fs::write(&system, fs::read_to_string(&system).unwrap().replace("gfx90a", "gfx950")).unwrap();
    assert!(words(folder.text("plain")).contains("The timing of gfx950 has no measurements behind it."));
}

#[test]
fn a_real_recording_says_how_to_get_hotspots() {
    let folder = Folder::new();
    for format in ["text", "csv", "json"] {
        folder.refuses(&format!("--hotspots toy --format {format}"), "compile with -g and simulate the program");
    }
}
