use wavetank_analysis::{Condition, Run, analyse};

use crate::rig::{no_tables, recording};

/// Against a baseline that is 10% quicker, and hits the L2 75% of the time instead of 25%.
fn fails(text: &str) -> Result<bool, String> {
    let slower = [("ns", 11e5), ("TCC_MISS_sum", 225.0), ("SQ_LDS_BANK_CONFLICT", 5.0)];
    let recordings = [recording(&[("k", &[])]), recording(&[("k", &slower)])];
    let analyses = recordings.each_ref().map(|recording| analyse(recording, &no_tables()).unwrap());
    let runs = [0, 1].map(|run| Run { recording: &recordings[run], analysis: &analyses[run] });
    let outcomes = text.parse::<Condition>().and_then(|condition| condition.check(&runs));
    outcomes.map(|outcomes| outcomes[0].failed).map_err(|error| error.to_string())
}

#[test]
fn conditions_are_decided() {
    for (text, expected) in [
        ("l2.hit_rate < 50", true),
        ("baseline(l2.hit_rate) < 50%", false),
        ("change(time) > 5%", true),
        ("change(time) > 15% or change(l2.hit_rate) > -60%", false),
        ("time > 1.05 ms and time < 1.2e+3us", true),
        ("time - baseline(time) > 5% * baseline(time)", true),
        ("change(SQ_LDS_BANK_CONFLICT) > 1000%", true),
        ("kernel.valu_busy > 2 + 3 * 3", false),
    ] {
        assert_eq!(fails(text), Ok(expected), "{text}");
    }
}

#[test]
fn what_cannot_be_decided_is_an_error_with_its_place() {
    for (text, expected) in [
        ("time > 0 or l2.hit_rat < 50", "column 13"),
        ("l2.hit_rat < 50", "l2.hit_rate"),
        ("time > 0 or kernel.remote_share > 1", "is blank"),
        ("time / 0 > 1ms", "divisor is 0"),
        ("time > 5", "needs its unit"),
        ("time > 5%", "no percentage"),
        ("change(time) > 0.05", "write it with %"),
        ("change(time) > 1.05", "write it with %"),
        ("change(duration) > 5%", "nearest are kernel.duration"),
        ("time", "not a test"),
        ("1 < time < 2", "not a number"),
        ("", "column 1"),
        (&"(".repeat(100_000), "at most 256"),
    ] {
        let error = fails(text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
