//! The wide layout: a row for each dispatch, a column for each counter.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::counters::CHUNK_ROWS;
use crate::launch::{Kernels, Launch, LaunchColumns};
use crate::table::{Log, Table};
use crate::{Column, Counters, Error, folder, limits, names};

/// Dispatches and their counters, from one file or joined from several.
#[derive(Default)]
pub struct Pass {
    pub launches: Vec<Launch>,
    pub counters: Counters,
}

impl Pass {
    /// Reads every counter that is not among the `known`.
    pub fn read(table: &mut Table, known: &Counters, kernels: &mut Kernels) -> Result<Self, Error> {
        let level = names::level(&folder::file_name(table.path));
        let mut seen = HashSet::new();
        let (positions, names): (Vec<usize>, Vec<String>) = (table.headers.iter().enumerate())
            .filter_map(|(position, header)| Some((position, names::counter(header, level.as_deref())?)))
            .filter(|(_, name)| known.column(name).is_none() && seen.insert(name.clone()))
            .unzip();

        let launch_columns = LaunchColumns::find(table);
        let mut pass = Self::default();
        let mut columns = vec![Column::default(); names.len()];
        // Rows gather here first: appending each value to its own column would miss the cache every time.
        let mut block = Vec::new();
        while table.next_row()? {
            pass.launches.push(launch_columns.read(table, pass.launches.len(), kernels)?);
            limits::check_size(pass.launches.len(), names.len()).map_err(|cause| table.error(cause))?;
            table.numbers(&positions, &mut block)?;
            if pass.launches.len().is_multiple_of(CHUNK_ROWS) {
                move_to_columns(&mut block, &mut columns);
            }
        }
        move_to_columns(&mut block, &mut columns);
        for (name, column) in names.into_iter().zip(columns).filter(|(_, column)| !column.is_blank()) {
            pass.counters.insert(name, column);
        }
        Ok(pass)
    }

    /// For each of these dispatches, the row of `other` that is the same launch in another run of the
    /// program: the one with the same kernel, grid and order of occurrence.
    pub fn rows_in(&self, other: &Self, other_path: &Path, log: &Log) -> Vec<Option<usize>> {
        let theirs: HashMap<_, _> = other.occurrences().into_iter().zip(0..).collect();
        let rows: Vec<_> = self.occurrences().iter().map(|key| theirs.get(key).copied()).collect();
        let (unmatched, total) = (rows.iter().filter(|row| row.is_none()).count(), rows.len());
        let same_grids = || {
            let grid = |launch: &Launch| launch.dispatch.grid_size;
            self.launches.iter().map(grid).eq(other.launches.iter().map(grid))
        };
        if unmatched == 0 {
            rows
        } else if same_grids() {
            // Some releases demangle or shorten the names in one file only.
            (0..total).map(Some).collect()
        } else {
            let cause = format!("{unmatched} of {total} dispatches are not in this pass, and lack what it recorded");
            log.warn(Error::new(other_path, cause));
            rows
        }
    }

    fn occurrences(&self) -> Vec<(usize, Option<u64>, usize)> {
        // By id, since someone may have sorted the rows.
        let mut order: Vec<usize> = (0..self.launches.len()).collect();
        order.sort_by_key(|&row| self.launches[row].dispatch.id);
        let (mut counts, mut keys) = (HashMap::new(), vec![(0, None, 0); order.len()]);
        for row in order {
            let dispatch = &self.launches[row].dispatch;
            let count = counts.entry((dispatch.kernel, dispatch.grid_size)).or_insert(0);
            keys[row] = (dispatch.kernel, dispatch.grid_size, *count);
            *count += 1;
        }
        keys
    }

    /// Takes the counters of another pass; `rows` is from [`Self::rows_in`].
    pub fn add_counters(&mut self, other: &Counters, rows: &[Option<usize>]) {
        let rows: Vec<usize> = rows.iter().map(|row| row.unwrap_or(usize::MAX)).collect();
        let mut values = Vec::new();
        for (name, column) in other.names().filter_map(|name| Some((name, other.column(name)?))) {
            column.gather(&rows, &mut values);
            self.counters.insert(name, Column::new(&values));
        }
    }
}

/// Empties a block of whole rows into the columns.
fn move_to_columns(block: &mut Vec<f64>, columns: &mut [Column]) {
    /// Columns that share a cache line move together.
    const TILE: usize = 8;
    if block.is_empty() {
        return;
    }
    let (width, mut tile) = (columns.len(), [[0.0; CHUNK_ROWS]; TILE]);
    for (columns, first) in columns.chunks_mut(TILE).zip((0..).step_by(TILE)) {
        for (index, row) in block.chunks_exact(width).enumerate() {
            tile.iter_mut().zip(&row[first..]).for_each(|(values, &value)| values[index] = value);
        }
        for (column, values) in columns.iter_mut().zip(&tile) {
            column.push_chunk(&values[..block.len() / width]);
        }
    }
    block.clear();
}
