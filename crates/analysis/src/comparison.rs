//! Sets runs beside a baseline. Metrics are matched by key and kernels by name, since ids and places differ.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::Value;

use crate::analysis::Analysis;
use crate::kernels::{KernelSummary, plain_name};
use crate::metrics::{Blank, Cell, Row, Table};

/// Every list of runs in here starts with the baseline.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The time of all selected dispatches.
    pub total_ns: Compared,
    /// Those selected in any run: the baseline's in its order, then the others'.
    pub kernels: Vec<ComparedKernel>,
    /// The baseline's tables, with the rows and tables that only other runs have at their ends.
    pub blocks: Vec<ComparedBlock>,
    /// Those in which the simulated runs' machines differ.
    pub parameters: Vec<ComparedParameter>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedParameter {
    pub key: String,
    /// `None` for a run whose machine lacks it, or is real.
    pub values: Vec<Option<Value>>,
}

/// One figure in each run.
#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    pub values: Vec<Cell>,
    /// From the baseline. `None` for the baseline itself, for a blank, and for a rise from 0.
    pub change_percent: Vec<Option<f64>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedKernel {
    /// Its [`plain_name`].
    pub name: String,
    /// Its place in each run's kernels.
    pub places: Vec<Option<usize>>,
    pub total_ns: Compared,
    pub mean_ns: Compared,
    pub median_ns: Compared,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedBlock {
    pub id: String,
    pub name: String,
    pub tables: Vec<ComparedTable>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedTable {
    pub id: String,
    pub name: String,
    pub columns: Vec<String>,
    pub per_channel: bool,
    pub rows: Vec<ComparedRow>,
}

/// The id, name and unit are those of the first run that has the metric.
#[derive(Clone, Debug, Serialize)]
pub struct ComparedRow {
    pub id: String,
    pub key: String,
    pub name: String,
    pub unit: String,
    /// One for each of the table's columns.
    pub cells: Vec<Compared>,
}

impl Compared {
    fn new(values: Vec<Cell>) -> Self {
        let baseline = values[0].number();
        let change = |(run, cell): (usize, &Cell)| percent_change(baseline.filter(|_| run > 0)?, cell.number()?);
        Self { change_percent: values.iter().enumerate().map(change).collect(), values }
    }
}

/// `None` for a rise from 0.
pub fn percent_change(baseline: f64, value: f64) -> Option<f64> {
    if value == baseline {
        Some(0.0)
    } else {
        Some((value - baseline) / baseline.abs() * 100.0).filter(|c| c.is_finite())
    }
}

pub fn compare(baseline: &Analysis, others: &[Analysis]) -> Comparison {
    let runs: Vec<&Analysis> = [baseline].into_iter().chain(others).collect();
    let total = |run: &&Analysis| Cell::time(run.total_ns());
    let kernels = compare_kernels(&runs);
    let mut warnings = Vec::new();
    for (run, other) in runs.iter().enumerate().skip(1) {
        let unmatched = kernels.iter().filter(|kernel| kernel.places[0].is_some() != kernel.places[run].is_some());
        match unmatched.count() {
            0 => {}
            count => warnings.push(format!(
                "{} and the baseline differ in {count} of the kernels selected, so their averages cover different work",
                crate::text::label(&other.path, &other.name)
            )),
        }
    }
    let total_ns = Compared::new(runs.iter().map(total).collect());
    Comparison { total_ns, kernels, blocks: compare_blocks(&runs), parameters: compare_parameters(&runs), warnings }
}

fn compare_parameters(runs: &[&Analysis]) -> Vec<ComparedParameter> {
    let machines: Vec<_> = runs.iter().map(|run| &run.parameters).filter(|machine| !machine.is_empty()).collect();
    let keys: BTreeSet<&String> = machines.iter().flat_map(|machine| machine.keys()).collect();
    let differing =
        keys.into_iter().filter(|key| machines.iter().any(|other| other.get(*key) != machines[0].get(*key)));
    let values = |key| runs.iter().map(|run| run.parameters.get::<String>(key).cloned()).collect();
    differing.map(|key| ComparedParameter { key: key.clone(), values: values(key) }).collect()
}

fn compare_kernels(runs: &[&Analysis]) -> Vec<ComparedKernel> {
    let mut matched: Vec<(&str, Vec<Option<&KernelSummary>>)> = Vec::new();
    let mut by_name: HashMap<&str, usize> = HashMap::new();
    for (run, analysis) in runs.iter().enumerate() {
        for kernel in analysis.selected() {
            let name = plain_name(&kernel.name);
            let at = by_name.get(name).copied().filter(|&at| matched[at].1[run].is_none()).unwrap_or_else(|| {
                by_name.entry(name).or_insert(matched.len());
                matched.push((name, vec![None; runs.len()]));
                matched.len() - 1
            });
            matched[at].1[run] = Some(kernel);
        }
    }
    let compare = |(name, kernels): (&str, Vec<Option<&KernelSummary>>)| {
        let figure = |of: fn(&KernelSummary) -> Option<f64>| {
            let cell =
                |kernel: &Option<_>| kernel.map_or(Err(Blank::NoDispatches).into(), |kernel| Cell::time(of(kernel)));
            Compared::new(kernels.iter().map(cell).collect())
        };
        ComparedKernel {
            name: name.to_owned(),
            places: kernels.iter().map(|kernel| kernel.map(|kernel| kernel.index)).collect(),
            total_ns: figure(|kernel| kernel.total_ns),
            mean_ns: figure(|kernel| kernel.mean_ns),
            median_ns: figure(|kernel| kernel.median_ns),
        }
    };
    matched.into_iter().map(compare).collect()
}

type RowsByKey<'a> = HashMap<&'a str, (&'a Table, &'a Row)>;

fn compare_blocks(runs: &[&Analysis]) -> Vec<ComparedBlock> {
    let by_key: Vec<RowsByKey> = runs
        .iter()
        .map(|run| {
            let tables = run.blocks.iter().flat_map(|block| &block.tables);
            tables.flat_map(|table| table.rows.iter().map(move |row| (row.key.as_str(), (table, row)))).collect()
        })
        .collect();
    let mut blocks: Vec<ComparedBlock> = Vec::new();
    for (run, analysis) in runs.iter().enumerate() {
        let is_new = |row: &&Row| !by_key[..run].iter().any(|earlier| earlier.contains_key(row.key.as_str()));
        for (block, table) in analysis.blocks.iter().flat_map(|block| block.tables.iter().map(move |t| (block, t))) {
            let mut rows = table.rows.iter().filter(is_new).peekable();
            if rows.peek().is_none() {
                continue;
            }
            let new_block = ComparedBlock { id: block.id.clone(), name: block.name.clone(), tables: Vec::new() };
            let tables = &mut find_or_push(&mut blocks, |known| known.id == block.id, new_block).tables;
            let new_table = ComparedTable {
                id: table.id.clone(),
                name: table.name.clone(),
                columns: table.columns.clone(),
                per_channel: table.per_channel,
                rows: Vec::new(),
            };
            let into =
                find_or_push(tables, |known| known.name == table.name && known.columns == table.columns, new_table);
            into.rows.extend(rows.map(|row| compare_row(table, row, &by_key)));
        }
    }
    blocks
}

fn find_or_push<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> &mut T {
    let at = items.iter().position(is_it).unwrap_or(items.len());
    if at == items.len() {
        items.push(new);
    }
    &mut items[at]
}

fn compare_row(table: &Table, row: &Row, runs: &[RowsByKey]) -> ComparedRow {
    let cell = |run: &RowsByKey, column: &String| {
        let (table, found) = run.get(row.key.as_str())?;
        found.cells.get(table.columns.iter().position(|heading| heading == column)?).cloned()
    };
    let compare = |column| {
        Compared::new(runs.iter().map(|run| cell(run, column).unwrap_or(Err(Blank::NotDefined).into())).collect())
    };
    ComparedRow {
        id: row.id.clone(),
        key: row.key.clone(),
        name: row.name.clone(),
        unit: row.unit.clone(),
        cells: table.columns.iter().map(compare).collect(),
    }
}
