//! Applies `--gpu-id`, `-d` and `-k`, in that order, as AMD's profiler does.

use std::collections::BTreeSet;

use wavetank_recording::Recording;

use crate::analysis::Request;
use crate::filters::{KernelFilter, range_text};
use crate::kernels::{DispatchSummary, KernelSummary, plain_name, top_kernels};
use crate::text::{excerpt, label, some_of};

/// A filter that matches nothing. The message says what exists.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{recording}: {cause}")]
pub struct SelectionError {
    /// Its folder or, if it has none, its name.
    pub recording: String,
    pub cause: String,
}

pub(crate) struct Selection {
    pub kernels: Vec<KernelSummary>,
    /// Ascending.
    pub rows: Vec<usize>,
    pub warnings: Vec<String>,
}

impl Selection {
    pub fn new(recording: &Recording, request: &Request) -> Result<Self, SelectionError> {
        let mut selection =
            Self { kernels: Vec::new(), rows: (0..recording.dispatches.len()).collect(), warnings: Vec::new() };
        let refusal = |cause| SelectionError { recording: label(&recording.path, &recording.name), cause };
        selection.narrow(recording, request).map_err(refusal)?;
        Ok(selection)
    }

    pub fn dispatches(&self, recording: &Recording) -> Vec<DispatchSummary> {
        let mut places = vec![0; recording.kernels.len()];
        for kernel in &self.kernels {
            places[recording.dispatches[kernel.rows[0]].kernel] = kernel.index;
        }
        let dispatches = self.rows.iter().map(|&row| &recording.dispatches[row]);
        dispatches.map(|dispatch| DispatchSummary::new(dispatch, places[dispatch.kernel])).collect()
    }

    fn narrow(&mut self, recording: &Recording, request: &Request) -> Result<(), String> {
        if self.rows.is_empty() {
            return Err("the recording has no dispatches".into());
        }
        self.keep_gpus(recording, request)?;
        self.keep_dispatches(recording, request)?;
        self.kernels = top_kernels(recording, &self.rows);
        self.keep_kernels(request)?;
        let gpus: BTreeSet<_> = self.rows.iter().map(|&row| recording.dispatches[row].gpu).collect();
        if gpus.len() > 1 && request.gpus.is_empty() {
            self.warnings.push(format!("dispatches of GPUs {} are averaged together; --gpu-id picks one", runs(&gpus)));
        }
        Ok(())
    }

    fn keep_gpus(&mut self, recording: &Recording, request: &Request) -> Result<(), String> {
        if request.gpus.is_empty() {
            return Ok(());
        }
        let existing: BTreeSet<_> = recording.dispatches.iter().map(|dispatch| dispatch.gpu).collect();
        if let Some(absent) = request.gpus.iter().find(|gpu| !existing.contains(gpu)) {
            return Err(format!("--gpu-id {absent} matches no dispatch; the GPU ids are {}", runs(&existing)));
        }
        self.rows.retain(|&row| request.gpus.contains(&recording.dispatches[row].gpu));
        Ok(())
    }

    fn keep_dispatches(&mut self, recording: &Recording, request: &Request) -> Result<(), String> {
        if request.dispatches.is_empty() {
            return Ok(());
        }
        let existing: BTreeSet<_> = self.rows.iter().map(|&row| recording.dispatches[row].id).collect();
        let mut wanted = BTreeSet::<u64>::new();
        for range in request.dispatches.iter().flat_map(|filter| filter.items()) {
            let mut matches = existing.range(range.clone()).peekable();
            if matches.peek().is_none() {
                let scope = if request.gpus.is_empty() { "" } else { " on the GPUs selected" };
                let (range, ids) = (range_text(range), runs(&existing));
                return Err(format!("-d {range} matches no dispatch; the dispatch ids{scope} are {ids}"));
            }
            wanted.extend(matches);
        }
        self.rows.retain(|&row| wanted.contains(&recording.dispatches[row].id));
        Ok(())
    }

    fn keep_kernels(&mut self, request: &Request) -> Result<(), String> {
        if request.kernels.is_empty() {
            return Ok(());
        }
        let narrowed = !request.gpus.is_empty() || !request.dispatches.is_empty();
        let scope = if narrowed { " of the dispatches selected" } else { "" };
        self.kernels.iter_mut().for_each(|kernel| kernel.selected = false);
        for filter in &request.kernels {
            let missed = match filter {
                KernelFilter::Indices(indices) => {
                    self.mark(|kernel| indices.contains(kernel.index as u64));
                    indices.items().find(|range| *range.start() >= self.kernels.len() as u64).map(range_text)
                }
                KernelFilter::Name(pattern) => {
                    let names = |name: &str| pattern.matches(plain_name(name)) || pattern.matches(name);
                    (!self.mark(|kernel| names(&kernel.name))).then(|| format!("`{}`", excerpt(&pattern.to_string())))
                }
            };
            if let Some(missed) = missed {
                return Err(format!("-k {missed} matches no kernel{scope}; {}", self.existing_kernels()));
            }
        }
        let selected = self.kernels.iter().filter(|kernel| kernel.selected);
        self.rows = selected.flat_map(|kernel| &kernel.rows).copied().collect();
        self.rows.sort_unstable();
        Ok(())
    }

    /// Whether any was marked.
    fn mark(&mut self, wanted: impl Fn(&KernelSummary) -> bool) -> bool {
        let mut any = false;
        for kernel in self.kernels.iter_mut().filter(|kernel| wanted(kernel)) {
            (kernel.selected, any) = (true, true);
        }
        any
    }

    fn existing_kernels(&self) -> String {
        const LISTED: usize = 10;
        let line = |kernel: &KernelSummary| format!("\n  {}  {}", kernel.index, excerpt(plain_name(&kernel.name)));
        let lines: String = self.kernels.iter().take(LISTED).map(line).collect();
        match self.kernels.len() {
            1 => format!("the only one is:{lines}"),
            count @ ..=LISTED => format!("there are {count}:{lines}"),
            count => {
                format!("there are {count}, numbered 0-{}, which --list-stats lists. The longest:{lines}", count - 1)
            }
        }
    }
}

/// Numbers with their runs folded: `0-4, 7`.
fn runs(numbers: &BTreeSet<u64>) -> String {
    let numbers: Vec<u64> = numbers.iter().copied().collect();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| range_text(&(run[0]..=run[run.len() - 1])));
    some_of(runs.collect())
}
