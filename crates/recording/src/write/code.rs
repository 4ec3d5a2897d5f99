//! Adds up each instruction's tallies over the dispatches.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::stored::{FORMAT_VERSION, Function, Instructions, Kernel, Row};
use crate::{SourceFile, Tally};

/// Code goes by a number that the caller chooses: the same for the same instructions under the same name.
#[derive(Default)]
pub struct CodeProfile {
    kernels: HashMap<u64, Profile>,
    /// In order of first dispatch.
    dispatched: Vec<u64>,
    paths: HashMap<String, usize>,
}

#[derive(Default)]
struct Profile {
    name: String,
    dispatches: u64,
    by_offset: BTreeMap<u64, (Arc<str>, Row)>,
}

impl CodeProfile {
    /// Lists a function's instructions, each as its offset, its text, and its path and line. Known ones are passed over.
    pub fn list(
        &mut self,
        code: u64,
        function: &str,
        listed: impl Iterator<Item = (u64, String, Option<(String, u32)>)>,
    ) {
        let (profile, function) = (self.kernels.entry(code).or_default(), Arc::<str>::from(function));
        for (offset, text, source) in listed {
            let next = self.paths.len();
            let source = source.map(|(path, line)| (*self.paths.entry(path).or_insert(next), line));
            let row = Row { offset, text, source, figures: Vec::new() };
            profile.by_offset.entry(offset).or_insert((function.clone(), row));
        }
    }

    /// Adds one dispatch: for each listed instruction that ran, its offset and its [`Tally::figures`].
    pub fn add(&mut self, code: u64, kernel: &str, tallies: &[(u64, Vec<u64>)]) {
        let profile = self.kernels.entry(code).or_default();
        if profile.dispatches == 0 {
            profile.name = kernel.to_owned();
            self.dispatched.push(code);
        }
        profile.dispatches += 1;
        for (offset, figures) in tallies {
            let Some((_, row)) = profile.by_offset.get_mut(offset) else { continue };
            row.figures.resize(Tally::FIGURES, 0);
            row.figures.iter_mut().zip(figures).for_each(|(sum, figure)| *sum = sum.saturating_add(*figure));
        }
    }

    pub(super) fn into_stored(mut self, read_source: impl Fn(&str) -> Option<String>) -> Instructions {
        let mut files = vec![SourceFile::default(); self.paths.len()];
        self.paths.into_iter().for_each(|(path, index)| files[index].path = path);
        let (mut has_run, mut kernels) = (vec![false; files.len()], Vec::new());
        for Profile { name, dispatches, by_offset } in
            self.dispatched.iter().filter_map(|code| self.kernels.remove(code))
        {
            let mut functions = Vec::<Function>::new();
            for (function, row) in by_offset.into_values() {
                row.source.into_iter().for_each(|(file, _)| has_run[file] |= !row.figures.is_empty());
                match functions.last_mut().filter(|last| *last.name == *function) {
                    Some(last) => last.instructions.push(row),
                    None => functions.push(Function { name: function.to_string(), instructions: vec![row] }),
                }
            }
            kernels.push(Kernel { name, dispatches, functions });
        }
        for (file, _) in files.iter_mut().zip(has_run).filter(|(_, has_run)| *has_run) {
            file.text = read_source(&file.path);
        }
        Instructions { format_version: FORMAT_VERSION, figures: Tally::headers().collect(), kernels, files }
    }
}
