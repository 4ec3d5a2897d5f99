//! Recordings from real GPUs.

use std::fs;

use wavetank_recording::{Architecture, Layout};

use crate::rig::*;

#[test]
fn every_cell_of_the_wide_recordings_is_read() {
    for (name, architecture) in [
        ("mi100-vcopy", Architecture::Gfx908),
        ("mi200-vcopy", Architecture::Gfx90a),
        ("mi200-mixbench", Architecture::Gfx90a),
        ("mi300a-vcopy", Architecture::Gfx942),
        ("mi300x-vcopy", Architecture::Gfx942),
        ("mi350-vcopy", Architecture::Gfx950),
    ] {
        let Some(folder) = reference(name) else { return };
        let recording = open(&folder).unwrap();
        assert_eq!((recording.system.architecture, recording.layout), (architecture, Layout::Wide));
        assert_eq!(recording.warnings, [""; 0]);

        let rows = parse(&fs::read_to_string(folder.join("pmc_perf.csv")).unwrap());
        let column = |header: &str| -> Vec<f64> {
            let at = rows[0].iter().position(|h| h == header).unwrap();
            rows[1..].iter().map(|row| row[at].parse().unwrap()).collect()
        };
        let blocks = ["SQ_", "SQC_", "TA_", "TD_", "TCC_", "TCP_", "SPI_", "CPC_", "CPF_", "GRBM_"];
        for header in rows[0].iter().filter(|header| blocks.iter().any(|block| header.starts_with(block))) {
            let expected: Vec<_> = column(header).into_iter().map(Some).collect();
            assert_eq!(values(&recording, &header.replace("EA0", "EA")), expected, "{name}: {header}");
        }
        let times = column("End_Timestamp").into_iter().zip(column("Start_Timestamp"));
        assert_eq!(durations(&recording), times.map(|(end, start)| end - start).collect::<Vec<_>>(), "{name}");
    }
}

#[test]
fn version_1_reads_as_its_conversion_does() {
    let Some((old, new)) = reference("mi200-mixbench-v1").zip(reference("mi200-mixbench")) else { return };
    let old = open(&old).unwrap();
    assert_eq!((old.layout, old.dispatches.len()), (Layout::Version1, 167));
    assert_same(&old, &open(&new).unwrap(), "1.x");
}

#[test]
fn long_durations_are_those_of_the_profiler() {
    let Some(folder) = reference("mi300x-vcopy-rocpd") else { return };
    let expected = parse(&fs::read_to_string(folder.join("expected.csv")).unwrap());
    let total = expected.iter().find(|row| row[1] == "0.1.0" && row[5].starts_with("Sum")).unwrap();
    assert_eq!(durations(&open(&folder).unwrap()).iter().sum::<f64>(), total[7].parse::<f64>().unwrap());
}

#[test]
fn memory_channels_follow_from_the_rest_of_sysinfo() {
    for (name, channels) in
        [("mi100-vcopy", 32.0), ("mi200-vcopy", 32.0), ("mi300x-vcopy", 128.0), ("mi350-vcopy", 128.0)]
    {
        let Some(folder) = reference(name) else { return };
        let workload = Workload::copy_of(&folder);
        let older = keep_columns(&workload.text("sysinfo.csv"), |_, h| h != "num_hbm_channels" && h != "num_xcd");
        let system = workload.with("sysinfo.csv", older).read().system;
        assert_eq!(system.number("num_hbm_channels"), Some(channels), "{name}");
        assert_eq!(system.number("num_xcd"), open(&folder).unwrap().system.number("num_xcd"), "{name}");
    }
}
