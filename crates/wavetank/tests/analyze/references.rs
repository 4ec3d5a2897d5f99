//! Recordings from real GPUs, against the values of AMD's profiler.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;

use crate::{Folder, Row, assert_finite, assert_fits, assert_line, contents, rows};

const WORKLOADS: [&str; 7] = [
    "mi100-vcopy",
    "mi200-vcopy",
    "mi300a-vcopy",
    "mi300x-vcopy",
    "mi300x-vcopy-rocpd",
    "mi350-vcopy",
    "mi200-mixbench",
];

/// With the references linked as `real`.
fn folder() -> Option<Folder> {
    let folder = Folder::new();
    symlink(wavetank_testkit::reference("profiles")?, folder.path("real")).unwrap();
    Some(folder)
}

fn assert_agrees(folder: &Folder, arguments: &str, expected: &str) {
    let expected = fs::read_to_string(folder.path(expected)).unwrap();
    let label = |row: &Row| {
        // The profiler leaves kernels of equal time in no fixed order, so they are matched by name alone.
        let id = if row["block"] == "Top Stats" { "block" } else { "metric_id" };
        ["normalisation", id, "block", "table", "metric", "column", "unit"].map(|field| row[field].clone())
    };
    let mut ours = HashMap::new();
    for unit in ["per_kernel", "per_wave"] {
        let csv = folder.text(&format!("{arguments} -n {unit} --average mean-of-ratios --format csv"));
        assert_eq!(csv.lines().next(), expected.lines().next());
        assert_finite(&csv);
        ours.extend(rows(&csv).iter().map(|row| (label(row), row["value"].parse::<f64>().ok())));
    }
    let finite = |row: &Row| Some((label(row), row["value"].parse::<f64>().ok().filter(|value| value.is_finite())?));
    let expected: Vec<_> = rows(&expected).iter().filter_map(finite).collect();
    let agrees = |label, value: f64| {
        ours.get(label).copied().flatten().is_some_and(|ours| (ours - value).abs() <= 1e-6 * value.abs())
    };
    let wrong: Vec<_> = expected.iter().filter(|(label, value)| !agrees(label, *value)).collect();
    assert!(
        100 * wrong.len() < expected.len(),
        "{arguments}: {} of {} differ, such as {:?}",
        wrong.len(),
        expected.len(),
        wrong.first()
    );
}

#[test]
fn the_csv_holds_the_expected_values_and_the_input_is_unchanged() {
    let Some(folder) = folder() else { return };
    for workload in WORKLOADS.map(|name| format!("real/{name}")) {
        let before = contents(&folder.path(&workload));
        assert_agrees(&folder, &workload, &format!("{workload}/expected.csv"));
        assert!(contents(&folder.path(&workload)) == before, "{workload} changed");
    }
    assert_agrees(&folder, "real/mi200-mixbench -k 0", "real/mi200-mixbench/expected-kernel0.csv");
    assert_agrees(&folder, "real/mi200-mixbench-v1", "real/mi200-mixbench/expected.csv");
}

#[test]
fn the_summary_is_one_screen_and_the_tables_fit_it() {
    let Some(folder) = folder() else { return };
    for workload in WORKLOADS {
        let summary = folder.text(&format!("real/{workload}"));
        assert!(summary.lines().count() <= 40, "{summary}");
        assert_line(&summary, "Speed of light");
        let text = summary + &folder.text(&format!("real/{workload} --all --roofline roofline.svg"));
        assert_fits(&text, 100);
        let svg = fs::read_to_string(folder.path("roofline.svg")).unwrap();
        roxmltree::Document::parse(&svg).unwrap();
        assert_finite(&(text + &svg));
    }
}

#[test]
fn architectures_can_be_compared() {
    let Some(folder) = folder() else { return };
    let arguments = "-p real/mi100-vcopy -p real/mi300x-vcopy";
    let summary = folder.text(arguments);
    assert_line(&summary, "14.9 us");
    // The MI300X recording counts ten times too many cycles, which is no change in the kernel.
    assert!(!summary.contains("Utilization"), "{summary}");
    for folders in ["real/mi350-vcopy real/mi200-mixbench", "real/mi200-mixbench real/mi100-vcopy real/mi350-vcopy"] {
        let summary = folder.text(folders);
        assert!(summary.lines().count() <= 40, "{summary}");
    }
    // On MI300, this id is that of another metric.
    assert_line(&folder.text("-p real/mi200-vcopy -p real/mi300x-vcopy -b 2.1.7"), "Active CUs 71.00 27.00 -62.0%");
    assert_fits(&(summary + &folder.text(&format!("{arguments} --all"))), 100);
}
