//! Where a kernel's waves spend their time, by source line and by instruction. Only a simulated recording knows.

mod cost;
mod sites;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use wavetank_recording::{Origin, Recording, SourceFile, SourceLine};

pub use cost::{Cost, stall_words};
pub(crate) use sites::{Listing, Sites, is_vector};

use crate::kernels::KernelSummary;

#[derive(Clone, Debug, Serialize)]
pub struct Hotspots {
    /// The selected kernels, the longest first.
    pub kernels: Vec<KernelHotspots>,
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct KernelHotspots {
    /// Its place in [`Analysis::kernels`](crate::Analysis::kernels).
    pub kernel: usize,
    /// How many the figures are summed over: all that were recorded, whatever the filters.
    pub dispatches: u64,
    pub total: Cost,
    /// Those that ran, the costliest first. Empty if the code has no line table.
    pub lines: Vec<LineCost>,
    /// In address order, with those that never ran.
    pub instructions: Vec<InstructionCost>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LineCost {
    /// A place in [`Hotspots::files`]. `None` gathers the instructions that belong to no line.
    pub file: Option<usize>,
    pub line: Option<u32>,
    /// Without its indentation.
    pub text: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize)]
pub struct InstructionCost {
    /// Counts the different codes that ran under the kernel's name, from 0.
    pub variant: usize,
    pub address: u64,
    pub function: String,
    pub text: String,
    pub file: Option<usize>,
    pub line: Option<u32>,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Hotspots {
    /// `None` for a recording from hardware.
    pub(crate) fn new(recording: &Recording, listing: &Listing, kernels: &[KernelSummary]) -> Option<Self> {
        let selected = kernels.iter().filter(|kernel| kernel.selected);
        let kernels = selected.filter_map(|kernel| Some(KernelHotspots::new(kernel.index, &listing.sites(kernel)?)));
        (recording.origin != Origin::Hardware)
            .then(|| Self { kernels: kernels.collect(), files: recording.code.files.clone() })
    }
}

impl KernelHotspots {
    pub(crate) fn new(kernel: usize, sites: &Sites) -> Self {
        let mut by_line: BTreeMap<Option<SourceLine>, Vec<_>> = BTreeMap::new();
        sites.executed().for_each(|instruction| by_line.entry(instruction.source).or_default().push(instruction));
        if by_line.keys().all(Option::is_none) {
            by_line.clear();
        }
        let lines = by_line.into_iter().map(|(source, instructions)| LineCost {
            file: source.map(|source| source.file),
            line: source.map(|source| source.line),
            text: source.and_then(|source| sites.listing.text(source)),
            cost: Cost::of(instructions, sites.cycles),
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|line| Reverse(line.cost.cycles));
        let instructions = sites.variants.iter().enumerate().flat_map(|(variant, code)| {
            code.instructions.iter().map(move |instruction| InstructionCost {
                variant,
                address: instruction.offset,
                function: instruction.function.clone(),
                text: instruction.text.clone(),
                file: instruction.source.map(|source| source.file),
                line: instruction.source.map(|source| source.line),
                cost: Cost::of([instruction], sites.cycles),
            })
        });
        Self {
            kernel,
            dispatches: sites.dispatches(),
            total: sites.total(),
            lines,
            instructions: instructions.collect(),
        }
    }

    /// Those that ran, the costliest first.
    pub fn costliest_instructions(&self) -> Vec<&InstructionCost> {
        let mut executed: Vec<_> = self.instructions.iter().filter(|it| it.cost.executions > 0).collect();
        executed.sort_by_key(|instruction| Reverse(instruction.cost.cycles));
        executed
    }
}
