//! The long layout: a row for each dispatch and counter, pass after pass.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::config::Multiplexing;
use crate::launch::{Kernels, Launch, LaunchColumns};
use crate::table::{Log, Table};
use crate::wide::Pass;
use crate::{Column, Counters, Dispatch, Error, folder, limits, names};

/// The columns of a counter's name and value, if the table is long.
pub fn columns(table: &Table) -> Option<(usize, usize)> {
    table.column(&["Counter_Name"]).zip(table.column(&["Counter_Value"]))
}

/// A kernel with its grid, workgroup and LDS sizes.
type Shape = (usize, [Option<u64>; 3]);

fn shape(dispatch: &Dispatch) -> Shape {
    (dispatch.kernel, [dispatch.grid_size, dispatch.workgroup_size, dispatch.lds_bytes])
}

/// The rows that belong to one dispatch.
struct Group {
    process: usize,
    first: Launch,
    /// Each pass's duration, and how many rows have it.
    durations: Vec<(f64, u64)>,
}

impl Group {
    fn median_duration(&mut self) -> f64 {
        self.durations.retain(|(duration, _)| !duration.is_nan());
        self.durations.sort_by(|a, b| a.0.total_cmp(&b.0));
        let rows: u64 = self.durations.iter().map(|(_, rows)| rows).sum();
        let at = |rank: u64| {
            let mut seen = 0;
            let found = self.durations.iter().find(|(_, rows)| {
                seen += rows;
                seen > rank
            });
            found.map_or(f64::NAN, |&(duration, _)| duration)
        };
        at(rows.saturating_sub(1) / 2).midpoint(at(rows / 2))
    }
}

/// One counter's values, in the order of the file, and the group of each.
#[derive(Default)]
struct Samples {
    name: String,
    groups: Vec<u32>,
    values: Vec<f64>,
}

/// Collects long rows, from any number of files, into dispatches.
#[derive(Default)]
pub struct Gatherer {
    groups: Vec<Group>,
    group_of: HashMap<(usize, u64, Shape), usize>,
    current_group: usize,
    counters: Vec<Samples>,
    counter_of: HashMap<String, usize>,
    /// The counter, if any, that each spelling in the current file stands for.
    spellings: HashMap<Box<[u8]>, Option<usize>>,
    level: Option<String>,
}

impl Gatherer {
    pub fn start_file(&mut self, path: &Path) {
        self.spellings.clear();
        self.level = names::level(&folder::file_name(path));
    }

    pub fn counter_count(&self) -> usize {
        self.counters.len()
    }

    /// Says which dispatch the next values belong to. Each process numbers its own dispatches.
    pub fn start_launch(&mut self, process: usize, launch: Launch) -> Result<(), String> {
        let key = (process, launch.dispatch.id, shape(&launch.dispatch));
        let (duration, rounding) = (launch.duration_ns, launch.rounding_ns);
        self.current_group = *self.group_of.entry(key).or_insert_with(|| {
            self.groups.push(Group { process, first: launch, durations: Vec::new() });
            self.groups.len() - 1
        });
        let group = &mut self.groups[self.current_group];
        group.first.rounding_ns = group.first.rounding_ns.min(rounding);
        if group.durations.last().is_none_or(|&(last, _)| last != duration) {
            group.durations.push((duration, 0));
        }
        limits::check_size(self.groups.len(), self.counters.len())
    }

    pub fn add_value(&mut self, spelling: &[u8], value: f64) -> Result<(), String> {
        if let Some((_, rows)) = self.groups.get_mut(self.current_group).and_then(|group| group.durations.last_mut()) {
            *rows += 1;
        }
        let counter = match self.spellings.get(spelling) {
            Some(&counter) => counter,
            None => self.learn(spelling)?,
        };
        if let Some(counter) = counter.filter(|_| !value.is_nan()) {
            self.counters[counter].groups.push(self.current_group as u32);
            self.counters[counter].values.push(value);
        }
        Ok(())
    }

    fn learn(&mut self, spelling: &[u8]) -> Result<Option<usize>, String> {
        let counter = names::counter(&String::from_utf8_lossy(spelling), self.level.as_deref()).map(|name| {
            *self.counter_of.entry(name.clone()).or_insert_with(|| {
                self.counters.push(Samples { name, ..Samples::default() });
                self.counters.len() - 1
            })
        });
        self.spellings.insert(spelling.into(), counter);
        limits::check_size(self.groups.len(), self.counters.len().max(self.spellings.len()))?;
        Ok(counter)
    }

    pub fn read(&mut self, table: &mut Table, kernels: &mut Kernels) -> Result<(), Error> {
        let no_columns = || table.error("this pass lacks the Counter_Name and Counter_Value columns of the others");
        let (name, value) = columns(table).ok_or_else(no_columns)?;
        if table.column(&["Dispatch_ID"]).is_none() {
            return Err(table.error("there is no Dispatch_ID column, which the long layout needs"));
        }
        self.start_file(table.path);
        let launch_columns = LaunchColumns::find(table);
        // Hundreds of rows in turn describe the same launch, which is parsed once.
        let mut described: Vec<Vec<u8>> = Vec::new();
        while table.next_row()? {
            let cells = || launch_columns.present().map(|column| table.cell(column));
            if !cells().eq(described.iter().map(Vec::as_slice)) {
                described = cells().map(Vec::from).collect();
                let launch = launch_columns.read(table, 0, kernels)?;
                self.start_launch(0, launch).map_err(|cause| table.error(cause))?;
            }
            self.add_value(table.cell(name), table.number(value)?).map_err(|cause| table.error(cause))?;
        }
        Ok(())
    }

    /// Dispatches and GPUs are numbered from 0, and a repeated counter keeps its last value.
    pub fn finish(self, multiplexing: Option<Multiplexing>, path: &Path, log: &Log) -> Pass {
        let mut groups: Vec<(usize, Group)> = self.groups.into_iter().enumerate().collect();
        groups.sort_by_key(|(_, group)| (group.process, group.first.dispatch.id));
        let gpus: Vec<u64> =
            BTreeSet::from_iter(groups.iter().map(|(_, g)| g.first.dispatch.gpu)).into_iter().collect();
        let mut row_of = vec![0; groups.len()];
        let mut launches = Vec::with_capacity(groups.len());
        for (row, (index, mut group)) in groups.into_iter().enumerate() {
            row_of[index] = row;
            group.first.duration_ns = group.median_duration();
            group.first.dispatch.id = row as u64;
            group.first.dispatch.gpu = gpus.partition_point(|&gpu| gpu < group.first.dispatch.gpu) as u64;
            launches.push(group.first);
        }

        let rounds = multiplexing.map(|policy| rounds(&launches, &self.counters, &row_of, policy));
        let mut counters = Counters::default();
        let (mut values, mut incomplete) = (vec![0.0; launches.len()], vec![false; launches.len()]);
        for samples in self.counters.into_iter().filter(|samples| !samples.values.is_empty()) {
            values.fill(f64::NAN);
            for (&group, &value) in samples.groups.iter().zip(&samples.values) {
                values[row_of[group as usize]] = value;
            }
            for (rows, round) in rounds.iter().flatten() {
                share_within_rounds(&mut values, rows, *round);
            }
            incomplete.iter_mut().zip(&values).for_each(|(incomplete, value)| *incomplete |= value.is_nan());
            counters.insert(samples.name, Column::new(&values));
        }

        if rounds.is_some() {
            let note = "the run was multiplexed, so each dispatch borrows counters from its kernel's nearest launches";
            log.warn(Error::new(path, note));
        }
        let incomplete = incomplete.iter().filter(|&&incomplete| incomplete).count();
        if incomplete > 0 {
            let total = launches.len();
            log.warn(Error::new(path, format!("{incomplete} of {total} dispatches lack counters that others have")));
        }
        Pass { launches, counters }
    }
}

/// In a multiplexed run, a kernel's launches take turns at the passes. Gives each kernel's rows, and
/// how many of them make a round of all its passes.
fn rounds(
    launches: &[Launch],
    counters: &[Samples],
    row_of: &[usize],
    policy: Multiplexing,
) -> Vec<(Vec<usize>, usize)> {
    let mut counter_sets = vec![DefaultHasher::new(); launches.len()];
    for (index, samples) in counters.iter().enumerate() {
        samples.groups.iter().for_each(|&group| index.hash(&mut counter_sets[row_of[group as usize]]));
    }
    let mut kernels: HashMap<Shape, Vec<usize>> = HashMap::new();
    for (row, launch) in launches.iter().enumerate() {
        let key = match policy {
            Multiplexing::ByKernel => (launch.dispatch.kernel, [None; 3]),
            Multiplexing::ByLaunchParameters => shape(&launch.dispatch),
        };
        kernels.entry(key).or_default().push(row);
    }
    let with_round = |rows: Vec<usize>| {
        let round = rows.iter().map(|&row| counter_sets[row].finish()).collect::<HashSet<_>>().len();
        (rows, round)
    };
    kernels.into_values().map(with_round).collect()
}

/// Fills each gap from the same round, or from the one before if the last round is incomplete.
fn share_within_rounds(values: &mut [f64], rows: &[usize], round: usize) {
    let mut shared = f64::NAN;
    for rows in rows.chunks(round) {
        shared = rows.iter().map(|&row| values[row]).find(|value| !value.is_nan()).unwrap_or(shared);
        for &row in rows {
            if values[row].is_nan() {
                values[row] = shared;
            }
        }
    }
}
