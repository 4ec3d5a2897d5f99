//! Which dispatches are profiled.

use std::collections::BTreeMap;

use wavetank_analysis::{NamePattern, Ranges};

use super::recorder::Process;

/// How many kernels a message lists.
const MAX_LISTED: usize = 20;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Choosing dispatches (the others run on the fast engine)")]
pub struct Filter {
    /// Only kernels whose names contain this, where `*` is anything, or match it as a regular expression; may be repeated
    #[arg(short = 'k', long = "kernel", value_name = "PATTERN")]
    kernels: Vec<NamePattern>,

    /// Only these dispatches, counted from 0 over all kernels: `3`, `3-7`, `3-` or a list; may be repeated
    #[arg(short = 'd', long = "dispatch", value_name = "RANGE")]
    dispatches: Vec<Ranges>,
}

impl Filter {
    pub fn passes(&self, id: u64, kernel: &str) -> bool {
        (self.dispatches.is_empty() || self.dispatches.iter().any(|ranges| ranges.contains(id)))
            && (self.kernels.is_empty() || self.kernels.iter().any(|pattern| pattern.matches(kernel)))
    }

    /// Why nothing was recorded, if that is so.
    pub fn explain_miss(&self, processes: &[Process]) -> String {
        let mut launched = BTreeMap::new();
        for (name, seen) in processes.iter().flat_map(|process| &process.launched) {
            launched.entry(name).and_modify(|all: &mut Launched| all.merge(seen)).or_insert(*seen);
        }
        if launched.is_empty() {
            return "note: the program launched no kernel, so no folder was written".into();
        }
        if processes.iter().any(|process| process.has_chosen) {
            return "note: no profiled kernel ran to its end, so no folder was written".into();
        }
        let patterns = self.kernels.iter().map(|pattern| format!("-k '{pattern}'"));
        let flags: Vec<_> = patterns.chain(self.dispatches.iter().map(|ranges| format!("-d '{ranges}'"))).collect();
        let mut text = format!("note: no dispatch matches {}, so no folder was written; these ran:", flags.join(" "));
        let mut launched = Vec::from_iter(launched);
        launched.sort_by_key(|(_, seen)| seen.first);
        for (name, Launched { count, first, last }) in launched.iter().take(MAX_LISTED) {
            text += &match count {
                1 => format!("\n  {name}: dispatch {first}"),
                _ => format!("\n  {name}: {count} dispatches, from {first} to {last}"),
            };
        }
        if launched.len() > MAX_LISTED {
            text += &format!("\n  and {} more kernels", launched.len() - MAX_LISTED);
        }
        text
    }
}

/// The dispatches of one kernel.
#[derive(Clone, Copy)]
pub struct Launched {
    pub count: u64,
    pub first: u64,
    pub last: u64,
}

impl Launched {
    pub fn merge(&mut self, other: &Launched) {
        let (first, last) = (self.first.min(other.first), self.last.max(other.last));
        *self = Launched { count: self.count + other.count, first, last };
    }
}
