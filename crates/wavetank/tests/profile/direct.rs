//! `launch` and `demo`, which need no runtime.

use std::fs;

use serde_json::Value;
use wavetank_analysis::{Evaluator, catalogue};
use wavetank_recording::Recording;
use wavetank_testkit::{Clang, reference};

use crate::{Place, SAXPY, assert_has, counter};

#[test]
fn launch_and_demo_write_folders_only_when_asked() {
    let place = Place::new();
    assert_has(&place.run("demo reduce", 0).stdout, "Speed of light");
    assert_has(&place.run(&format!("{SAXPY} --force"), 2).stderr, "--profile");
    assert_eq!(place.list("."), ["demos"]);

    assert_has(&place.run(&format!("{SAXPY} --profile --no-roof"), 0).stdout, "Speed of light");
    assert_eq!(counter(&place.open("workloads/saxpy/MI300X_A1"), "SQ_WAVES"), [16.0]);
    let report = place.run("demo reduce --profile --no-roof --json --gpu mi100", 0).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    let executed = counter(&place.open(report["profile"].as_str().unwrap()), "SQ_INSTS");
    assert_eq!(executed, [report["demos"][0]["instructions"].as_f64().unwrap()]);
}

#[test]
fn names_stay_text() {
    let (Some(clang), place) = (Clang::find(), Place::new()) else { return };
    let source =
        r#"__attribute__((global)) void kernel() asm("=sum(1,2)'s"); __attribute__((global)) void kernel() {}"#;
    fs::write(place.path("odd"), clang.compile_bare_hip(source, "gfx942", &[])).unwrap();
    let outcome = place.attempt("launch odd --grid 1 --block 1 --profile --no-roof -p a -n", &["@\"x\", y"]);
    assert!(outcome.status.success(), "{}", outcome.stderr);
    let cell = |file: &str, column: usize| {
        csv::Reader::from_path(place.path(file)).unwrap().records().next().unwrap().unwrap()[column].to_owned()
    };
    assert_eq!([cell("a/pmc_perf.csv", 1), cell("a/sysinfo.csv", 0)], ["'=sum(1,2)'s", "'@\"x\", y"]);
    let recording = place.open("a");
    assert_eq!([&recording.kernels[0], &recording.name], ["=sum(1,2)'s", "@\"x\", y"]);
    assert_eq!(recording.code.kernels.len(), 1);
}

#[test]
fn presets_are_described_as_their_hardware_is_and_have_the_counters_of_the_overview() {
    let (Some(profiles), place) = (reference("profiles"), Place::new()) else { return };
    let figures = "cu_per_gpu simd_per_cu se_per_gpu wave_size max_waves_per_cu max_sclk max_mclk total_l2_chan \
        lds_banks_per_cu sqc_per_gpu pipes_per_gpu num_xcd num_hbm_channels gpu_l1";
    let of_any_mi350 = "simd_per_cu wave_size max_waves_per_cu total_l2_chan num_xcd num_hbm_channels";
    for (gpu, recorded, same) in [
        ("mi100", "mi100", figures),
        ("mi210", "mi200", figures),
        ("mi300x", "mi300x", figures),
        ("mi355x", "mi350", of_any_mi350),
    ] {
        place.run(&format!("{SAXPY} --profile --no-roof --gpu {gpu} -p {gpu}"), 0);
        let (ours, theirs) =
            (place.open(gpu), Recording::open(&profiles.join(format!("{recorded}-vcopy")), &|_, _| ()).unwrap());
        for figure in same.split_whitespace() {
            assert_eq!(ours.system.number(figure), theirs.system.number(figure), "{figure} of {gpu}");
        }
        let header = |recording: &Recording| {
            let text = fs::read_to_string(recording.path.join("pmc_perf.csv")).unwrap();
            text.lines().next().unwrap().contains("TCC_EA0_RDREQ_sum")
        };
        assert_eq!(header(&ours), header(&theirs), "the spelling on {gpu}");

        let evaluator = Evaluator::new(&ours, &[0], Default::default(), Default::default());
        let overview = catalogue(ours.system.architecture).iter().filter(|metric| metric.id.starts_with("2."));
        let inputs: Vec<_> = overview.flat_map(|metric| evaluator.explain(metric).inputs).collect();
        let missing =
            Vec::from_iter(inputs.iter().filter(|input| input.mean.number().is_none()).map(|input| &input.name));
        assert!(inputs.len() > 30 && missing.is_empty(), "{gpu} lacks {missing:?}");
    }
}

#[test]
fn ceilings_are_near_and_below_the_published_peaks() {
    let place = Place::new();
    // Operations or bytes for each CU and cycle, from AMD's CDNA white papers.
    let peaks: [(&str, &[(&str, f64)]); 4] = [
        ("mi100", &[("MFMAF16Flops", 1024.0), ("MFMABF16Flops", 512.0), ("FP64Flops", 64.0), ("LDSBw", 128.0)]),
        ("mi210", &[("MFMAF64Flops", 256.0), ("MFMABF16Flops", 1024.0), ("MFMAI8Ops", 1024.0), ("L1Bw", 64.0)]),
        ("mi300x", &[("MFMAF8Flops", 4096.0), ("MFMAI8Ops", 4096.0), ("MFMAF32Flops", 256.0), ("FP64Flops", 128.0)]),
        ("mi355x", &[("MFMAF16Flops", 4096.0), ("MFMAF8Flops", 8192.0), ("MFMAF6F4Flops", 16384.0)]),
    ];
    for (gpu, peaks) in peaks {
        place.run(&format!("{SAXPY} --profile --gpu {gpu} --set simd_count=32 -p {gpu}"), 0);
        let recording = place.open(gpu);
        let (ceilings, clock) = (&recording.ceilings[0], recording.system.number("max_sclk").unwrap() / 1e3);
        for (name, peak) in peaks {
            let share = ceilings.get(name).unwrap() / (8.0 * clock * peak);
            assert!((0.6..1.01).contains(&share), "{name} of {gpu} is {share} of its peak");
        }
        let levels = ["HBMBw", "L2Bw", "L1Bw"].map(|name| ceilings.get(name).unwrap());
        assert!(levels.iter().all(|&rate| rate <= 8.0 * clock * 128.0), "{levels:?} on {gpu}");
        assert_eq!(ceilings.get("MFMAF64Flops").is_some(), gpu != "mi100");
    }
}
