//! One name for each thing that the profiler's generations name differently.

/// The hardware blocks whose names begin those of counters.
const BLOCKS: [&str; 14] =
    ["CPC", "CPF", "CPG", "GDS", "GRBM", "SPI", "SQ", "SQC", "SQG", "TA", "TCA", "TCC", "TCP", "TD"];

/// Sums, over time, the level counter that precedes it in its pass.
const ACCUMULATOR: &str = "SQ_ACCUM_PREV_HIRES";

/// A header without case or punctuation, so that `gpu-id`, `GPU_ID` and `Gpu Id` are one.
pub fn fold(header: &str) -> String {
    header.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The canonical name of a counter, or `None` for any other column. `level` is what its pass accumulates.
pub fn counter(header: &str, level: Option<&str>) -> Option<String> {
    let mut name = header.trim().to_ascii_uppercase().replace([' ', '-'], "_").replace("_EA0_", "_EA_");
    let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_[]".contains(&b));
    if !is_plain || !BLOCKS.contains(&name.split_once('_')?.0) {
        return None;
    }
    if name.starts_with(ACCUMULATOR) {
        return level.map(|level| format!("{level}_ACCUM"));
    }
    if ["_SUM", "_AVR", "_MIN", "_MAX"].iter().any(|reduction| name.ends_with(reduction)) {
        let start = name.len() - 3;
        name[start..].make_ascii_lowercase();
    }
    Some(name)
}

/// The level counter that a pass is named for, as in `SQ_LEVEL_WAVES.csv` and
/// `results_pmc_perf_SQ_LEVEL_WAVES_ACCUM.csv.gz`.
pub fn level(file_name: &str) -> Option<String> {
    let stem = file_name.split('.').next()?.to_ascii_uppercase();
    let stem = stem.trim_start_matches("RESULTS_").trim_start_matches("PMC_PERF_").trim_end_matches("_ACCUM");
    let is_plain = stem.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_');
    (is_plain && stem.starts_with("SQ") && stem.contains("_LEVEL")).then(|| stem.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_have_one_name() {
        for (header, name) in [
            ("TCC_EA0_RDREQ_sum", Some("TCC_EA_RDREQ_sum")),
            (" tcc_ea0_rdreq[3]", Some("TCC_EA_RDREQ[3]")),
            ("TCC_HIT_SUM", Some("TCC_HIT_sum")),
            ("SQ_WAVES_EQ_64", Some("SQ_WAVES_EQ_64")),
            ("SQ_ACCUM_PREV_HIRES_3", None),
            ("XCC_Index_3", None),
            ("wave_size_1", None),
        ] {
            assert_eq!(counter(header, None).as_deref(), name, "{header}");
        }
        let level = level("results_pmc_perf_SQ_LEVEL_WAVES_ACCUM.csv.gz");
        assert_eq!(counter(ACCUMULATOR, level.as_deref()).unwrap(), "SQ_LEVEL_WAVES_ACCUM");
    }
}
