//! Recordings from real GPUs.

use wavetank_analysis::{
    Analysis, Bound, CeilingSource, FindingKind, MemoryLevel, Request, Unit, analyse, compare, find_metric,
};
use wavetank_recording::Recording;
use wavetank_testkit::reference;

use crate::rig::no_tables;

fn analysed(name: &str, request: &Request) -> Option<Analysis> {
    let recording = Recording::open(&reference(&format!("profiles/{name}"))?, &|_, _| {}).unwrap();
    Some(analyse(&recording, request).unwrap())
}

fn rows(file: &str) -> Vec<csv::StringRecord> {
    let path = reference(&format!("profiles/mi200-mixbench/{file}")).unwrap();
    csv::Reader::from_path(path).unwrap().records().map(Result::unwrap).collect()
}

fn assert_close(ours: Option<f64>, expected: &str) {
    let expected: f64 = expected.parse().unwrap();
    assert!((ours.unwrap() - expected).abs() <= 1e-9 * expected, "{ours:?} is not {expected}");
}

#[test]
fn mixbench_turns_from_memory_bound_to_compute_bound_once_for_each_type() {
    let Some(analysis) = analysed("mi200-mixbench", &no_tables()) else { return };
    for element in ["float", "HIP_vector_type<float, 2u>", "double", "__half2", "int"] {
        let bound = |n| {
            let name = format!("benchmark_func<{element}, 256, 8u, {n}u>");
            let kernel = analysis.kernels.iter().find(|kernel| kernel.name.contains(&name))?;
            let verdict = &analysis.diagnosis(kernel.index)?.verdict;
            Some((verdict.bound, verdict.unit))
        };
        let mut bounds: Vec<_> = (0..=512).filter_map(bound).collect();
        assert_eq!(bounds.len(), 33);
        bounds.dedup();
        assert_eq!(bounds, [(Bound::Memory, Some(Unit::Hbm)), (Bound::Compute, Some(Unit::Valu))], "{element}");
    }
}

#[test]
fn top_kernels_and_roofline_agree_with_amds_profiler() {
    let Some(analysis) = analysed("mi200-mixbench", &no_tables()) else { return };
    let top: Vec<_> = rows("expected.csv").into_iter().filter(|r| &r[0] == "per_kernel" && &r[5] == "Pct").collect();
    assert_eq!(top.len(), 167);
    for (row, kernel) in top.iter().zip(&analysis.kernels) {
        assert_close(kernel.percent, &row[7]);
    }
    assert_eq!(analysis.roofline.source, CeilingSource::Measured);
    let points = analysis.roofline.points.iter().filter(|point| point.precision.is_none());
    assert_eq!(points.clone().count(), 167);
    for (row, point) in rows("expected-roofline.csv").iter().zip(points) {
        assert_eq!(analysis.kernels[point.kernel].name, &row[0]);
        for (column, level) in [MemoryLevel::L1, MemoryLevel::L2, MemoryLevel::Hbm].into_iter().enumerate() {
            assert_close(point.intensity(level), &row[column + 1]);
        }
        assert_close(Some(point.gflops), &row[4]);
    }
}

#[test]
fn a_copy_is_never_compute_bound_and_is_blamed_only_for_being_small() {
    for name in ["mi100-vcopy", "mi200-vcopy", "mi300a-vcopy", "mi300x-vcopy", "mi300x-vcopy-rocpd", "mi350-vcopy"] {
        let Some(mut analysis) = analysed(name, &no_tables()) else { return };
        let diagnosis = analysis.diagnoses.remove(0);
        assert!(matches!(diagnosis.verdict.bound, Bound::Memory | Bound::Latency | Bound::LaunchOverhead), "{name}");
        let busiest = diagnosis.speed_of_light.iter().max_by(|a, b| a.percent.total_cmp(&b.percent)).unwrap();
        assert_eq!(busiest.unit, Unit::Hbm, "{name}");
        for finding in &diagnosis.findings {
            assert!(matches!(finding.kind, FindingKind::ShortKernel | FindingKind::ShortWaves), "{name}: {finding:?}");
        }
        for metric in diagnosis.verdict.evidence.iter().filter_map(|evidence| evidence.metric) {
            find_metric(analysis.system.architecture, metric).unwrap();
        }
    }
}

#[test]
fn metrics_are_matched_by_key_across_architectures() {
    let Some(old) = analysed("mi100-vcopy", &Request::default()) else { return };
    let comparison = compare(&old, &[analysed("mi300x-vcopy", &Request::default()).unwrap()]);
    assert_eq!(comparison.kernels.len(), 1);
    let mut rows = comparison.blocks.iter().flat_map(|block| &block.tables).flat_map(|table| &table.rows);
    let hits = &rows.find(|row| row.key == "l2.hit_rate").unwrap().cells[0].values;
    assert_eq!(hits.iter().map(|cell| cell.number().unwrap().round()).collect::<Vec<_>>(), [0.0, 33.0]);
}
