//! A run's findings, with those at one place folded into the first.

use std::collections::HashMap;

use serde_json::{Value, json};
use wavetank_gpu::{Finding, Kind, Location};

use super::suppressions::Suppressions;

const FORMAT_VERSION: u32 = 1;

/// A source line where there is one, since a loop that is unrolled makes many instructions of it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Line(String, u32),
    Instruction(Option<String>, u64),
}

impl Place {
    fn of(location: &Location) -> Self {
        match location.file.clone().zip(location.line) {
            Some((file, line)) => Place::Line(file, line),
            None => Place::Instruction(location.function.clone(), location.offset),
        }
    }
}

pub struct Findings {
    /// In the order in which they first came up.
    pub reported: Vec<Finding>,
    pub suppressions: Suppressions,
    pub has_checked: bool,
    /// `None` for those that are suppressed.
    numbers: HashMap<(Kind, String, Vec<Place>), Option<usize>>,
}

impl Findings {
    pub fn new(suppressions: Suppressions) -> Self {
        Self { reported: Vec::new(), suppressions, has_checked: false, numbers: HashMap::new() }
    }

    pub fn add(&mut self, finding: Finding) {
        // A race is the same whichever side comes first. Elsewhere, the other instruction only explains the finding.
        let other = finding.other.iter().filter(|_| finding.kind.is_race());
        let mut places = Vec::from_iter(other.map(|other| &other.at).chain([&finding.at]).map(Place::of));
        places.sort();
        let count = finding.count;
        let number = self.numbers.entry((finding.kind, finding.kernel.clone(), places)).or_insert_with(|| {
            (!self.suppressions.silence(&finding)).then(|| {
                self.reported.push(Finding { count: 0, ..finding });
                self.reported.len() - 1
            })
        });
        number.iter().for_each(|&number| self.reported[number].count += count);
    }

    pub fn suppressed(&self) -> usize {
        self.numbers.len() - self.reported.len()
    }

    pub fn to_json(&self) -> Value {
        json!({ "format_version": FORMAT_VERSION, "findings": self.reported, "suppressed": self.suppressed() })
    }
}
