//! The profiled instructions of one kernel, as diagnoses question them.

use std::collections::BTreeMap;

use wavetank_recording::{Instruction, KernelCode, Recording, SourceLine};

use super::Cost;
use crate::activity::ratio;
use crate::diagnosis::Location;
use crate::kernels::KernelSummary;

/// A place with less of the blame, in percent, is not named.
const WORTH_NAMING: f64 = 5.0;
const MOST_NAMED: usize = 5;

/// A recording's code by kernel, and its source by line.
pub struct Listing<'a> {
    recording: &'a Recording,
    variants: Vec<Vec<&'a KernelCode>>,
    lines: Vec<Vec<&'a str>>,
}

pub struct Sites<'a> {
    pub(super) listing: &'a Listing<'a>,
    pub(super) variants: &'a [&'a KernelCode],
    /// Of all waves.
    pub cycles: f64,
}

/// Whether it works on lanes.
pub fn is_vector(instruction: &Instruction) -> bool {
    !instruction.text.starts_with("s_")
}

impl<'a> Listing<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let mut variants = vec![Vec::new(); recording.kernels.len()];
        recording.code.kernels.iter().for_each(|code| variants[code.kernel].push(code));
        let lines = recording.code.files.iter().map(|file| file.text.iter().flat_map(|text| text.lines()).collect());
        Self { recording, variants, lines: lines.collect() }
    }

    /// `None` if none of its instructions was profiled.
    pub fn sites(&self, kernel: &KernelSummary) -> Option<Sites<'_>> {
        let variants = &self.variants[self.recording.dispatches[kernel.rows[0]].kernel];
        let instructions = variants.iter().flat_map(|code| &code.instructions);
        let cycles = instructions.map(|instruction| instruction.tally.cycles() as f64).sum();
        (cycles > 0.0).then_some(Sites { listing: self, variants, cycles })
    }

    /// For so many of its dispatches. The tallies cover every dispatch, so they cannot speak for just some.
    pub fn sites_of(&self, kernel: &KernelSummary, dispatches: usize) -> Option<Sites<'_>> {
        self.sites(kernel).filter(|sites| sites.dispatches() <= dispatches as u64)
    }

    pub(super) fn text(&self, source: SourceLine) -> Option<String> {
        Some(self.lines[source.file].get((source.line as usize).checked_sub(1)?)?.trim().to_owned())
    }
}

impl<'a> Sites<'a> {
    pub fn dispatches(&self) -> u64 {
        self.variants.iter().fold(0, |sum, code| code.dispatches.saturating_add(sum))
    }

    pub fn executed(&self) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        let instructions = self.variants.iter().flat_map(|code| &code.instructions);
        instructions.filter(|instruction| instruction.tally.executions > 0)
    }

    pub fn total(&self) -> Cost {
        Cost::of(self.executed(), self.cycles)
    }

    pub fn sum(&self, figure: impl Fn(&Instruction) -> f64) -> f64 {
        self.executed().map(figure).sum()
    }

    /// The percentage of the waves' time in the parts, from 0 to 1, of each instruction that `part` gives.
    pub fn time_in(&self, part: impl Fn(&Instruction) -> f64) -> f64 {
        100.0 * self.sum(|instruction| part(instruction) * instruction.tally.cycles() as f64) / self.cycles
    }

    /// The lines with the most weight. An instruction without a line stands for itself.
    pub fn blame(&self, weight: impl Fn(&Instruction) -> f64) -> Vec<Location> {
        let mut places = BTreeMap::new();
        for instruction in self.executed() {
            let place = instruction.source.ok_or(instruction.offset);
            places.entry(place).or_insert((0.0, instruction)).0 += weight(instruction);
        }
        let mut places: Vec<(f64, &Instruction)> = places.into_values().collect();
        places.sort_by(|a, b| b.0.total_cmp(&a.0));
        let whole = places.iter().map(|(weight, _)| weight).sum();
        let locate = |(rank, (weight, instruction)): (usize, (f64, &Instruction))| {
            let share_percent = ratio(100.0 * weight, whole).filter(|&share| rank == 0 || share >= WORTH_NAMING)?;
            let Instruction { source, offset, text, .. } = instruction;
            Some(Location {
                file: source.map(|source| self.listing.recording.code.files[source.file].path.clone()),
                line: source.map(|source| source.line),
                address: source.is_none().then_some(*offset),
                text: source.map_or_else(|| Some(text.clone()), |source| self.listing.text(source)),
                share_percent,
            })
        };
        places.into_iter().take(MOST_NAMED).enumerate().filter_map(locate).collect()
    }
}
