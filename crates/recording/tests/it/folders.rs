//! What a path may point at.

use std::cell::RefCell;

use wavetank_recording::Recording;

use crate::rig::*;

fn with_recording(workload: Workload, folder: &str) -> Workload {
    workload.with(&format!("{folder}/sysinfo.csv"), SYSINFO).with(&format!("{folder}/pmc_perf.csv"), WIDE)
}

#[test]
fn a_parent_stands_for_its_only_recording() {
    let workload = with_recording(Workload::bare(), "workloads/demo/MI300A_A1").with("notes.txt", "");
    let workload = workload.without("sysinfo.csv");
    assert_eq!(workload.read().path, workload.path().join("workloads/demo/MI300A_A1"));
    let error = with_recording(workload, "workloads/demo/MI200").error();
    assert!(
        error.ends_with("2 recordings; name one of them:\n  workloads/demo/MI200\n  workloads/demo/MI300A_A1"),
        "{error}"
    );
}

#[test]
fn a_file_stands_for_its_folder() {
    let workload = Workload::small().with("edited.csv", WIDE.replace("64.0", "65.0"));
    for file in ["pmc_perf.csv", "sysinfo.csv", "SQ_LEVEL_WAVES.csv"] {
        assert_same(&open(&workload.path().join(file)).unwrap(), &workload.read(), file);
    }
    assert_eq!(values(&open(&workload.path().join("edited.csv")).unwrap(), "SQ_WAVES")[1], Some(65.0));
}

#[test]
fn names_may_have_another_case_and_stray_files_are_ignored() {
    let workload = Workload::small().without("pmc_perf.csv").with("PMC_PERF.CSV.GZ", gzip(WIDE));
    let strays = ["pmc_kernel_top.csv", "SQ_LEVEL_WAVES - Copy.csv", "._pmc_perf.csv", "Thumbs.db", "pmc_perf_0.csv"];
    let workload = strays.iter().fold(workload, |workload, name| workload.with(name, "?"));
    assert_same(&workload.read(), &Workload::small().read(), "strays");
}

#[test]
fn what_is_missing_is_named() {
    assert!(Workload::bare().error().contains("no counters are here"));
    assert!(Workload::small().without("sysinfo.csv").error().contains("there is no sysinfo.csv"));
}

#[test]
fn progress_rises_to_its_total() {
    let reports = RefCell::new(Vec::new());
    Recording::open(Workload::small().path(), &|done, total| reports.borrow_mut().push((done, total))).unwrap();
    let total = (WIDE.len() + LEVEL.len()) as u64;
    assert!(reports.borrow().is_sorted());
    assert_eq!(reports.borrow().last(), Some(&(total, total)));
}
