//! Values worked by hand.

use wavetank_analysis::Average::{MeanOfRatios, RatioOfSums};
use wavetank_analysis::Normalisation::{PerCycle, PerKernel, PerSecond, PerWave};
use wavetank_analysis::{Average, Blank, BlockFilter, Evaluator, Normalisation, find_metric};
use wavetank_recording::Architecture;

use crate::rig::{MISSING, ask, assert_value, assert_values, blocks, cells, mi300, recording, value};

#[test]
fn the_two_averages_weigh_dispatches_differently() {
    let recording = mi300(&[1.0; 2], &[("TCC_HIT_sum", &[1.0, 90.0]), ("TCC_MISS_sum", &[9.0, 0.0])]);
    assert_values(&cells(&recording, RatioOfSums, "l2.hit_rate"), &[91.0, 10.0, 100.0]);
    assert_values(&cells(&recording, MeanOfRatios, "l2.hit_rate"), &[55.0, 10.0, 100.0]);
}

#[test]
fn counts_are_normalised_four_ways() {
    let counters: [(_, &[f64]); 3] =
        [("SQ_INSTS_SALU", &[100.0, 900.0]), ("SQ_WAVES", &[10.0, 30.0]), ("GRBM_GUI_ACTIVE", &[400.0, 600.0])];
    let recording = mi300(&[1000.0, 3000.0], &counters);
    for (per, sums, ratios, unit) in [
        (PerKernel, 500.0, 500.0, "per kernel"),
        (PerWave, 25.0, 20.0, "per wave"),
        (PerCycle, 2.0, 1.75, "per cycle"),
        (PerSecond, 2.5e8, 2e8, "per second"),
    ] {
        assert_value(ask(&recording, per, RatioOfSums, |metrics| metrics.value("instructions.salu")), sums);
        assert_value(ask(&recording, per, MeanOfRatios, |metrics| metrics.value("instructions.salu")), ratios);
        let filter = BlockFilter::Only(vec!["instructions.salu".to_owned()]);
        let row = &ask(&recording, per, RatioOfSums, |metrics| metrics.blocks(&filter))[0].tables[0].rows[0];
        assert_eq!((&row.unit, &row.unit_label), (&format!("instructions {unit}"), &format!("Instr {unit}")));
    }
}

#[test]
fn both_sides_of_a_ratio_cover_the_same_dispatches() {
    let recording = mi300(&[64.0, 1e9, 192.0], &[("TCC_REQ_sum", &[1.0, MISSING, 5.0])]);
    assert_value(value(&recording, "l2.bandwidth"), 6.0 * 128.0 / 256.0);
    let apart = mi300(&[1.0; 2], &[("SQ_INSTS", &[1.0, MISSING]), ("SQ_WAVES", &[MISSING, 1.0])]);
    assert_eq!(value(&apart, "wave.instructions").value, Err(Blank::NoCommonDispatch));
}

#[test]
fn a_difference_is_clamped_in_each_dispatch_before_it_is_summed() {
    let counters: [(_, &[f64]); 2] = [("TCC_EA_RDREQ_sum", &[10.0, 10.0]), ("TCC_EA_RDREQ_DRAM_sum", &[14.0, 4.0])];
    assert_value(value(&mi300(&[1.0; 2], &counters), "fabric.remote_read_share"), 30.0);
}

#[test]
fn matrix_rates_and_peaks_follow_the_architecture() {
    // Operations a cycle in a CU, for F16, BF16, I8, F32 and F64, as AMD's profiler takes them.
    for (architecture, rates) in [
        (Architecture::Gfx90a, [1024.0, 1024.0, 1024.0, 256.0, 256.0]),
        (Architecture::Gfx942, [2048.0, 2048.0, 4096.0, 256.0, 256.0]),
        (Architecture::Gfx950, [4096.0, 4096.0, 8192.0, 256.0, 128.0]),
    ] {
        for (key, rate) in ["flops_f16", "flops_bf16", "iops_i8", "flops_f32", "flops_f64"].into_iter().zip(rates) {
            let counter = format!("SQ_INSTS_VALU_MFMA_MOPS_{}", key.split_once('_').unwrap().1.to_uppercase());
            let recording = recording(architecture, &[100.0], &[(&counter, &[250.0])]);
            assert_values(
                &cells(&recording, RatioOfSums, &format!("mfma.{key}")),
                &[1280.0, 20.0 * rate, 6400.0 / rate],
            );
        }
    }
}

#[test]
fn twenty_lanes_in_one_bank_conflict_nineteen_times() {
    let recording = mi300(&[8.0], &[("SQ_LDS_IDX_ACTIVE", &[21.0]), ("SQ_LDS_BANK_CONFLICT", &[19.0])]);
    assert_value(value(&recording, "lds.conflicts_per_access"), 9.5);
    assert_value(value(&recording, "lds.conflict_rate"), 29.6875);
    assert_value(value(&recording, "lds.bandwidth"), 256.0 / 8.0);
}

#[test]
fn each_channel_has_a_row() {
    let counters: [(_, &[f64]); 4] = [
        ("TCC_HIT[0]", &[4.0, 1.0, 0.0, 3.0, 2.0]),
        ("TCC_MISS[0]", &[6.0, 9.0, 0.0, 7.0, 8.0]),
        ("TCC_READ[1]", &[1.0, 2.0, 3.0, 4.0, 10.0]),
        ("TCC_WRITE[1]", &[7.0; 5]),
    ];
    let recording = mi300(&[1.0; 5], &counters);
    assert_values(&cells(&recording, RatioOfSums, "18.2.0"), &[10.0, 17.5, 25.0, 32.5, 40.0]);
    let table = &blocks(&recording, RatioOfSums, &["18.4"])[0].tables[0];
    assert_eq!(table.columns, ["L2 Read", "L2 Write", "L2 Atomic"]);
    assert_eq!(table.rows.iter().map(|row| &row.name).collect::<Vec<_>>(), ["0", "1"]);
    assert_values(&table.rows[1].cells[..2], &[4.0, 7.0]);
    assert_eq!(table.rows[1].cells[2].value, Err(Blank::MissingCounter("TCC_ATOMIC[1]".to_owned())));
    assert_value(value(&recording, "channel.writes.1"), 7.0);
}

#[test]
fn quartiles_are_those_of_the_sorted_values() {
    let mut random = fastrand::Rng::with_seed(5);
    for count in 1..40 {
        let mut values: Vec<f64> = (0..count).map(|_| random.u8(..20).into()).collect();
        let found = cells(&mi300(&vec![1.0; count], &[("TCC_REQ[0]", &values)]), RatioOfSums, "18.3.0");
        values.sort_by(f64::total_cmp);
        let expected = [0, 1, 2, 3, 4].map(|quarter| {
            let (index, beyond) = (quarter * (count - 1) / 4, (quarter * (count - 1) % 4) as f64 / 4.0);
            values[index] * (1.0 - beyond) + values.get(index + 1).unwrap_or(&0.0) * beyond
        });
        assert_values(&found, &expected);
    }
}

#[test]
fn a_blank_has_its_reason() {
    let counters: [(_, &[f64]); 4] =
        [("TCC_HIT_sum", &[0.0; 2]), ("TCC_MISS_sum", &[0.0; 2]), ("TCC_REQ_sum", &[5.0; 2]), ("SQ_WAVES", &[0.0; 2])];
    let recording = mi300(&[0.0; 2], &counters);
    for average in Average::ALL {
        for (key, per, reason) in [
            ("l2.reads", PerKernel, "counter TCC_READ_sum was not recorded"),
            ("l2.hit_rate", PerKernel, "divides by (TCC_HIT_sum + TCC_MISS_sum), which is 0"),
            ("l2.bandwidth", PerKernel, "the duration is 0"),
            ("l2.requests", PerSecond, "the duration is 0"),
            ("l2.requests", PerWave, "divides by SQ_WAVES, which is 0"),
            ("launch.agprs", PerKernel, "the recording gives no accum_vgprs"),
            ("scalar_cache_peak", PerKernel, "sysinfo.csv gives no sqc_per_gpu"),
            ("l9.hits", PerKernel, "no metric has the key `l9.hits`"),
        ] {
            assert_eq!(ask(&recording, per, average, |all| all.value(key)).value.unwrap_err().to_string(), reason);
        }
        assert_eq!(
            Evaluator::new(&recording, &[], PerKernel, average).value("l2.hits").value,
            Err(Blank::NoDispatches)
        );
    }
}

#[test]
fn a_dispatch_of_no_duration_is_passed_over() {
    let recording = mi300(&[0.0, 64.0], &[("TCC_REQ_sum", &[5.0, 1.0])]);
    assert_values(&cells(&recording, MeanOfRatios, "l2.bandwidth"), &[2.0; 3]);
}

#[test]
fn only_mean_of_ratios_counts_no_atomics_as_no_latency() {
    let recording = mi300(&[1.0; 2], &[("TCC_EA_ATOMIC_LEVEL[0]", &[0.0, 600.0]), ("TCC_EA_ATOMIC[0]", &[0.0, 2.0])]);
    assert_values(&cells(&recording, MeanOfRatios, "18.8.0"), &[0.0, 75.0, 150.0, 225.0, 300.0]);
    assert_values(&cells(&recording, RatioOfSums, "18.8.0"), &[300.0; 5]);
}

#[test]
fn without_counters_only_what_describes_the_gpu_has_a_value() {
    for (architecture, per) in Architecture::ALL.into_iter().zip(Normalisation::ALL) {
        let recording = recording(architecture, &[0.0; 2], &[]);
        let blocks = ask(&recording, per, MeanOfRatios, |metrics| metrics.blocks(&BlockFilter::All));
        let rows = blocks.iter().flat_map(|block| &block.tables).flat_map(|table| &table.rows);
        let with_value: Vec<_> = rows.filter(|row| row.cells[0].value.is_ok()).map(|row| &row.key).collect();
        assert_eq!(with_value, ["gpu.cus", "kernel.time", "hbm.peak_bandwidth"]);
    }
}

#[test]
fn impossible_values_are_flagged() {
    // The peak is one request a cycle in each of 2 channels, so 4 a nanosecond.
    let flag = |requests: &[f64]| value(&mi300(&[100.0; 2], &[("TCC_REQ_sum", requests)]), "l2.bandwidth").impossible;
    assert_eq!(flag(&[420.0; 2]), None);
    assert_eq!(flag(&[1200.0; 2]).unwrap(), "it is 300% of its peak");
    assert_eq!(flag(&[-1.0, 50.0]).unwrap(), "TCC_REQ_sum is negative in the recording");
    let counters: [(_, &[f64]); 4] =
        [("SQ_INSTS_VALU", &[1.0]), ("SQ_INSTS_MFMA", &[2.0]), ("SQ_INSTS", &[679.0]), ("SQ_BUSY_CU_CYCLES", &[100.0])];
    let recording = mi300(&[1.0], &counters);
    assert!(value(&recording, "instructions.valu").impossible.unwrap().starts_with("it is negative"));
    // A kernel of no-ops reaches this on hardware.
    assert_eq!(value(&recording, "cu.ipc").impossible, None);
}

#[test]
fn an_explanation_leads_back_to_the_counters() {
    let recording = mi300(&[100.0, 300.0], &[("TCC_REQ_sum", &[50.0, 150.0])]);
    let explain = |query| {
        let metric = find_metric(Architecture::Gfx942, query).unwrap();
        ask(&recording, PerWave, RatioOfSums, |metrics| metrics.explain(&metric))
    };
    let bandwidth = explain("L2 Cache BW");
    assert_eq!((&*bandwidth.formula, &*bandwidth.unit, bandwidth.dispatches), ("l2_bytes / duration", "GB/s", 2));
    assert_value(bandwidth.value, 64.0);
    assert_value(bandwidth.peak.unwrap().value, 512.0);
    let terms: Vec<_> = bandwidth.terms.iter().map(|term| (&*term.name, term.value.number().unwrap())).collect();
    assert_eq!(terms, [("l2_bytes", 12800.0), ("l2_peak", 512.0), ("l2_line", 128.0), ("clock_ghz", 2.0)]);
    let requests = bandwidth.inputs.into_iter().find(|input| input.name == "TCC_REQ_sum").unwrap();
    assert_values(&[requests.mean, requests.min, requests.max], &[100.0, 50.0, 150.0]);

    let channel = explain("18.4.1");
    assert_eq!(channel.unit, "requests per wave");
    let inputs: Vec<_> = channel.inputs.iter().map(|input| &input.name).collect();
    assert_eq!(inputs, ["TCC_READ[1]", "SQ_WAVES", "TCC_WRITE[1]", "TCC_ATOMIC[1]"]);
}
