//! `--shuffle`.

use std::collections::BTreeSet;

use crate::{flawed, outcome, wavetank};

#[test]
fn a_seed_decides_the_order_of_waves_and_workgroups() {
    let Some(program) = flawed() else { return };
    let order = |command: &str| {
        let (_, out, _) = outcome(wavetank(command).arg(&program).arg("order"));
        let order = Vec::from_iter(out.split_whitespace().map(|wave| wave.parse::<u32>().unwrap()));
        assert_eq!(BTreeSet::from_iter(order.clone()), (0..32).collect(), "{command}");
        order
    };
    let [first, again, second, checked] =
        ["run --shuffle 1", "run --shuffle 1", "run --shuffle 2", "check --shuffle 2"].map(order);
    assert!(first == again && first != second);
    for order in [first, second, checked] {
        let is_sorted_within = |workgroup| order.iter().filter(|wave| *wave / 4 == workgroup).is_sorted();
        let switches = order.chunk_by(|one, next| one / 4 == next / 4).count();
        assert!(switches > 8 && !(0..8).all(is_sorted_within), "{order:?}");
    }
}

/// The machine holds two of the 33 workgroups.
#[test]
fn workgroups_that_wait_for_earlier_ones_still_finish() {
    let Some(program) = flawed() else { return };
    let small = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/counters/small.json");
    for command in ["run --shuffle 3", "check --shuffle 4"] {
        let (status, out, errors) = outcome(wavetank(command).args(["--gpu", small]).arg(&program).arg("chain"));
        assert_eq!((status, out), (7, "1 ".repeat(32)), "{errors}");
    }
}
