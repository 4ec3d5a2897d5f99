//! Full analyses, for as many of the costliest kernels and dispatches as the page has room for.

use std::collections::HashMap;
use std::io::Result;

use serde::Serialize;
use wavetank_analysis::{Detail, Explorer, Run};

use super::PAGE_BYTES;
use super::chunks::Chunks;
use super::index::{File, RunIndex};
use super::tables::{self, Cells};

/// Of a run's kernels, and of its dispatches. This bounds the time that a page takes.
const MOST: usize = 200;

pub fn budget() -> String {
    format!(
        "A page has the full analysis of the {MOST} longest kernels and the {MOST} longest dispatches, or of as many \
         as fit in {} MB.",
        PAGE_BYTES / 1_000_000
    )
}

#[derive(Serialize)]
struct Chunk {
    #[serde(flatten)]
    detail: Detail,
    cells: Cells,
}

pub struct Details<'a> {
    run: Run<'a>,
    explorer: Explorer<'a>,
    chunks: &'a mut Chunks,
    progress: &'a dyn Fn(usize),
    /// A kernel that ran once shares a chunk with its dispatch, and the only kernel with its group.
    by_rows: HashMap<Vec<usize>, usize>,
    /// By the kernel's index.
    hotspots: HashMap<usize, usize>,
}

impl<'a> Details<'a> {
    pub fn new(run: Run<'a>, chunks: &'a mut Chunks, progress: &'a dyn Fn(usize)) -> Self {
        let explorer = Explorer::new(run);
        Self { run, explorer, chunks, progress, by_rows: HashMap::new(), hotspots: HashMap::new() }
    }

    /// The groups, the longest kernel and the longest dispatch get theirs even if there is no room.
    pub fn add_to(mut self, index: &mut RunIndex, room: usize) -> Result<()> {
        let start = self.chunks.bytes();
        index.groups.iter().try_for_each(|group| self.analyse(&group.rows))?;

        let mut on_each_gpu = HashMap::<usize, Vec<&[usize]>>::new();
        for kernel in index.groups.iter().flat_map(|group| &group.kernels) {
            on_each_gpu.entry(kernel.summary.index).or_default().push(&kernel.summary.rows);
        }
        for kernel in index.groups[0].kernels.iter().take(MOST).map(|kernel| &kernel.summary) {
            on_each_gpu[&kernel.index].iter().try_for_each(|rows| self.analyse(rows))?;
            self.list(kernel.index, kernel.rows[0], &mut index.files)?;
            if self.chunks.bytes() - start >= room / 3 * 2 {
                break;
            }
        }

        let mut longest: Vec<_> = index.dispatches.iter().collect();
        longest.sort_by(|a, b| b.summary.duration_ns.unwrap_or(-1.0).total_cmp(&a.summary.duration_ns.unwrap_or(-1.0)));
        for dispatch in longest.into_iter().take(MOST) {
            self.analyse(&[dispatch.row])?;
            self.list(dispatch.summary.kernel, dispatch.row, &mut index.files)?;
            if self.chunks.bytes() - start >= room {
                break;
            }
        }

        let chunk = |rows: &[usize]| self.by_rows.get(rows).copied();
        for group in &mut index.groups {
            group.detail = chunk(&group.rows);
            for kernel in &mut group.kernels {
                kernel.detail = chunk(&kernel.summary.rows);
                kernel.hotspots = self.hotspots.get(&kernel.summary.index).copied();
            }
        }
        index.dispatches.iter_mut().for_each(|dispatch| dispatch.detail = chunk(&[dispatch.row]));
        Ok(())
    }

    fn analyse(&mut self, rows: &[usize]) -> Result<()> {
        if !self.by_rows.contains_key(rows) {
            (self.progress)(self.by_rows.len());
            let chunk = Chunk { detail: self.explorer.detail(rows), cells: tables::cells(self.run, rows) };
            self.by_rows.insert(rows.into(), self.chunks.add(&chunk)?);
        }
        Ok(())
    }

    /// Adds a kernel's hotspots, and the source files that they name.
    fn list(&mut self, kernel: usize, row: usize, files: &mut [File]) -> Result<()> {
        if self.hotspots.contains_key(&kernel) {
            return Ok(());
        }
        let Some(hotspots) = self.explorer.hotspots(row) else { return Ok(()) };
        self.hotspots.insert(kernel, self.chunks.add(&hotspots)?);
        for place in hotspots.instructions.iter().filter_map(|instruction| instruction.file) {
            if let (Some(text), None) = (&self.run.recording.code.files[place].text, files[place].text) {
                files[place].text = Some(self.chunks.add(text)?);
            }
        }
        Ok(())
    }
}
