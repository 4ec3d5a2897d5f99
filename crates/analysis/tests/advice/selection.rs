use wavetank_analysis::{Ranges, Request, analyse, compare};

use crate::rig::{Edit, no_tables, recording};

fn select(kernels: &[&str], dispatches: &[&str], gpus: &[u64]) -> Result<Vec<usize>, String> {
    let (add, gemm) = ("add(float*, int) [clone .kd]", "gemm<half>.kd");
    let recording = recording(&[(add, &[]), (gemm, &[("ns", 5e6)]), (add, &[]), (add, &[("gpu", 4.0)])]);
    let kernels = kernels.iter().map(|text| text.parse().unwrap()).collect();
    let dispatches = dispatches.iter().map(|text| text.parse().unwrap()).collect();
    let request = Request { kernels, dispatches, gpus: gpus.into(), ..no_tables() };
    analyse(&recording, &request).map(|analysis| analysis.rows).map_err(|error| error.cause)
}

#[test]
fn filters_narrow_each_other_and_say_what_exists() {
    assert_eq!(select(&["0"], &[], &[]).unwrap(), [1]);
    assert_eq!(select(&["0"], &["> 1"], &[]).unwrap(), [2, 3]);
    assert_eq!(select(&["add(float*"], &["0,2-3"], &[0]).unwrap(), [0, 2]);
    assert_eq!(select(&["^(gemm|conv)<half>$"], &[], &[]).unwrap(), [1]);
    assert!(select(&["2"], &[], &[]).unwrap_err().ends_with("0  gemm<half>\n  1  add(float*, int)"));
    assert!(select(&[], &["1", "9"], &[]).unwrap_err().ends_with("ids are 0-3"));
    assert!(select(&[], &[], &[1]).unwrap_err().ends_with("ids are 0, 4"));
    for bad in ["", "7-3", "x", "-1", "< 0", "> 18446744073709551615"] {
        assert!(bad.parse::<Ranges>().is_err(), "{bad}");
    }
}

#[test]
fn ten_thousand_kernels_are_each_diagnosed_and_matched_by_name() {
    let analysis = |suffix: &str, edits: &[Edit]| {
        let names: Vec<_> = (0..10_000).map(|n| format!("k{n}{suffix}")).collect();
        let launches: Vec<_> = names.iter().map(|name| (name.as_str(), edits)).collect();
        analyse(&recording(&launches), &no_tables()).unwrap()
    };
    let baseline = analysis(".kd", &[]);
    assert_eq!(baseline.diagnoses.len(), 10_000);
    let comparison = compare(&baseline, &[analysis(" [clone .kd]", &[("ns", 15e5)])]);
    assert_eq!(comparison.kernels.len(), 10_000);
    assert!(comparison.kernels.iter().all(|kernel| kernel.mean_ns.change_percent == [None, Some(50.0)]));
}
