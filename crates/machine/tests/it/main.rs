mod bad_input;
mod files;
mod occupancy;
mod overrides;
mod presets;

use wavetank_machine::{Machine, Warning};

/// Two XCDs of two engines of three CUs. Tests count its lines.
const SMALL: &str = include_str!("small.json");

/// [`SMALL`] with one piece of text replaced.
fn edited(from: &str, to: &str) -> String {
    assert!(SMALL.contains(from), "the sample has no {from}");
    SMALL.replacen(from, to, 1)
}

fn parse(text: &str) -> (Machine, Vec<Warning>) {
    Machine::parse(text, "small.json").unwrap_or_else(|error| panic!("{error}"))
}

fn assert_same(a: &Machine, b: &Machine) {
    let settings = |m: &Machine| (m.target_id(), m.num_gpus(), m.num_threads(), m.device().clone());
    assert_eq!(settings(a), settings(b));
    assert!(a.tree() == b.tree() && a.links() == b.links(), "the topologies differ");
}
