//! The right value wherever we differ from AMD's profiler, found without our formulas.

use wavetank_analysis::{Average, Blank, Cell, Evaluator, Normalisation};
use wavetank_recording::{Architecture, Recording};

use crate::reference::open;
use crate::rig::{ask, assert_value, assert_values, cells, recording, value};

const COPIED_BYTES: f64 = (8 << 20) as f64;

fn raw(recording: &Recording, counter: &str, row: usize) -> f64 {
    recording.counters.column(counter).unwrap().get(row).unwrap()
}

fn peak(recording: &Recording, key: &str) -> Cell {
    ask(recording, Normalisation::PerKernel, Average::MeanOfRatios, |metrics: &Evaluator| metrics.peak(key))
}

/// AMD's tool finds half of this on MI350, and nothing on MI100.
#[test]
fn a_copy_of_8_mib_reads_8_mib_through_the_fabric() {
    for workload in ["mi100-vcopy", "mi200-vcopy", "mi300x-vcopy", "mi350-vcopy"] {
        let Some(recording) = open(workload) else { return };
        let time: f64 = recording.dispatches.iter().map(|dispatch| dispatch.duration_ns()).sum();
        let read = value(&recording, "sol.fabric.read_bandwidth").number().unwrap() * time / 3.0;
        // Code and arguments add a little.
        assert!((1.0..1.01).contains(&(read / COPIED_BYTES)), "{workload} reads {read} bytes");
    }
}

#[test]
fn mi350_reads_are_sized_by_their_own_counters_when_it_has_them() {
    let mut counters: Vec<(&str, &[f64])> = vec![("TCC_EA_RDREQ_sum", &[7.0]), ("TCC_EA_RDREQ_32B_sum", &[1.0])];
    assert_value(value(&recording(Architecture::Gfx950, &[1.0], &counters), "fabric.read_bytes"), 32.0 + 6.0 * 128.0);
    counters.extend([("TCC_EA_RDREQ_64B_sum", &[2.0][..]), ("TCC_EA_RDREQ_128B_sum", &[4.0])]);
    assert_value(value(&recording(Architecture::Gfx950, &[1.0], &counters), "fabric.read_bytes"), 32.0 + 128.0 + 512.0);
}

#[test]
fn the_hit_rate_of_all_channels_counts_each_channel_once() {
    for (workload, channels) in
        [("mi100-vcopy", 32), ("mi200-mixbench", 32), ("mi300a-vcopy", 96), ("mi300x-vcopy", 128)]
    {
        let Some(recording) = open(workload) else { return };
        let total = |name, row| (0..channels).map(|i| raw(&recording, &format!("{name}[{i}]"), row)).sum::<f64>();
        let rate = |row| 100.0 / (1.0 + total("TCC_MISS", row) / total("TCC_HIT", row));
        let rates: Vec<f64> = (0..recording.dispatches.len()).map(rate).collect();
        let count = rates.len() as f64;
        let mean = rates.iter().sum::<f64>() / count;
        let deviation = (rates.iter().map(|rate| (rate - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
        let [least, most] = [f64::min, f64::max].map(|pick| rates.iter().copied().reduce(pick).unwrap());
        assert_values(&cells(&recording, Average::MeanOfRatios, "18.1.0"), &[mean, deviation, least, most]);
    }
}

#[test]
fn dispatches_that_write_nothing_do_not_lower_the_write_latency() {
    let Some(recording) = open("mi200-mixbench") else { return };
    let writing = (0..recording.dispatches.len()).filter(|&row| raw(&recording, "TCC_EA_WRREQ_sum", row) > 0.0);
    let latency = |row| raw(&recording, "TCC_EA_WRREQ_LEVEL_sum", row) / raw(&recording, "TCC_EA_WRREQ_sum", row);
    let latencies: Vec<f64> = writing.map(latency).collect();
    let mean = latencies.iter().sum::<f64>() / latencies.len() as f64;
    assert!(mean > 100.0, "AMD's tool gives 2 cycles");
    assert_values(&cells(&recording, Average::MeanOfRatios, "chart.fabric.write_latency"), &[mean.round()]);
}

#[test]
fn mi200_l2_peak_is_above_what_its_microbenchmark_reached() {
    let Some(recording) = open("mi200-vcopy") else { return };
    // A line of 128 B a cycle from each of 32 channels, at 1.7 GHz. AMD's tool takes half of that.
    assert_value(peak(&recording, "l2.bandwidth"), 4096.0 * 1.7);
    let measured = recording.ceilings[0].get("L2Bw").unwrap();
    assert!((2048.0 * 1.7..4096.0 * 1.7).contains(&measured), "{measured}");
}

#[test]
fn a_clock_of_0_gives_no_peak() {
    let Some(recording) = open("mi350-vcopy") else { return };
    let no_clock = Err(Blank::MissingSystemFigure("max_sclk".to_owned()));
    assert_eq!(peak(&recording, "valu.flops").value, no_clock);
    assert_eq!(value(&recording, "l1.bandwidth_utilization").value, no_clock);
}

#[test]
fn four_bit_matrix_operations_run_at_twice_the_rate_of_eight_bit_ones() {
    let recording = recording(Architecture::Gfx950, &[1.0], &[]);
    assert_value(peak(&recording, "mfma.flops_f6f4"), 2.0 * peak(&recording, "mfma.flops_f8").number().unwrap());
}

#[test]
fn mi200_buffer_atomics_have_a_true_maximum() {
    let recording = recording(Architecture::Gfx90a, &[1.0; 2], &[("TA_BUFFER_ATOMIC_WAVEFRONTS_sum", &[1.0, 5.0])]);
    assert_values(&cells(&recording, Average::MeanOfRatios, "ta_counts.buffer.atomics"), &[3.0, 1.0, 5.0]);
}

#[test]
fn scalar_and_instruction_cache_latencies_are_in_cycles() {
    let counters: [(_, &[f64]); 4] = [
        ("SQC_DCACHE_INFLIGHT_LEVEL_ACCUM", &[120.0]),
        ("SQC_DCACHE_REQ", &[3.0]),
        ("SQC_ICACHE_INFLIGHT_LEVEL_ACCUM", &[100.0]),
        ("SQC_ICACHE_REQ", &[4.0]),
    ];
    let recording = recording(Architecture::Gfx942, &[1.0], &counters);
    assert_values(&["scache.latency", "icache.latency"].map(|key| value(&recording, key)), &[40.0, 25.0]);
}
