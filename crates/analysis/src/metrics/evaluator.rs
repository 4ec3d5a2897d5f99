//! The values of metrics for a set of dispatches.

use std::cell::{LazyCell, OnceCell};

use wavetank_recording::Recording;

use super::catalogue::{split_channel, unit_per};
use super::definitions::{Definitions, Entry, Metric, Statistic, TableLayout};
use super::{Average, Blank, Block, BlockFilter, Cell, Normalisation, Row, Table};
use crate::formula::{self, Expr, Scope, Series};

/// Making one costs next to nothing, so there can be one for each kernel or dispatch.
pub struct Evaluator<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) definitions: &'static Definitions,
    pub(super) normalisation: Normalisation,
}

/// A metric or term, by the index of its formula, and the L2 channel that it is asked of.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub formula: usize,
    pub channel: Option<usize>,
}

impl<'a> Evaluator<'a> {
    /// `rows` are indices into the recording's dispatches.
    pub fn new(recording: &'a Recording, rows: &'a [usize], normalisation: Normalisation, average: Average) -> Self {
        let definitions = Definitions::of(recording.system.architecture);
        let scope = Scope::new(recording, rows, &definitions.library, normalisation, average);
        Self { scope, definitions, normalisation }
    }

    /// Tables and blocks with no row selected are left out.
    pub fn blocks(&self, filter: &BlockFilter) -> Vec<Block> {
        if matches!(filter, BlockFilter::Only(items) if items.is_empty()) {
            return Vec::new();
        }
        let blocks = self.definitions.blocks.iter().map(|block| {
            let tables = block.tables.iter().map(|table| self.table(table, filter));
            let tables = tables.filter(|table| !table.rows.is_empty()).collect();
            Block { id: block.id.to_owned(), name: block.name.to_owned(), tables }
        });
        blocks.filter(|block| !block.tables.is_empty()).collect()
    }

    /// One metric's average, by its key.
    pub fn value(&self, key: &str) -> Cell {
        self.statistic(key, Statistic::Average)
    }

    /// One metric's peak, by its key.
    pub fn peak(&self, key: &str) -> Cell {
        self.statistic(key, Statistic::Peak)
    }

    /// One metric's average as a percentage of its peak.
    pub fn percent_of_peak(&self, key: &str) -> Cell {
        self.statistic(key, Statistic::PercentOfPeak)
    }

    /// The average of any formula over counters (`SQ_WAVES`), system figures (`$cu_per_gpu`), shared terms
    /// (`cycles`) and metric keys. One that cannot be read gives [`Blank::Invalid`].
    pub fn evaluate(&self, formula: &str) -> Cell {
        let expr = formula::parse(formula, &self.definitions.library.index).map_err(Blank::Invalid);
        figure(&expr.and_then(|expr| self.scope.average(&expr, None)), Series::mean)
    }

    pub(super) fn subject(&self, key: &str) -> Result<Subject, Blank> {
        let (name, channel) = split_channel(key).map_or((key, None), |(name, channel)| (name, Some(channel)));
        match self.definitions.library.index.get(name) {
            Some(&formula) => Ok(Subject { formula, channel }),
            None => Err(Blank::Invalid(format!("no metric has the key `{key}`"))),
        }
    }

    fn statistic(&self, key: &str, statistic: Statistic) -> Cell {
        self.subject(key).map_or_else(|blank| Err(blank).into(), |subject| self.statistics(subject)(statistic))
    }

    fn table(&self, layout: &TableLayout, filter: &BlockFilter) -> Table {
        let columns = match &layout.entries[..] {
            several @ [_, _, ..] if layout.per_channel => several.iter().map(|entry| entry.name.to_owned()).collect(),
            _ => layout.columns.iter().map(|&(name, _)| name.to_owned()).collect(),
        };
        let rows = if layout.per_channel {
            (0..self.scope.channels()).filter_map(|channel| self.channel_row(layout, channel, filter)).collect()
        } else {
            let chosen = layout.entries.iter().filter(|entry| self.is_chosen(entry, filter));
            chosen.map(|entry| self.row(layout, entry, None)).collect()
        };
        Table { id: layout.id.clone(), name: layout.name.to_owned(), columns, per_channel: layout.per_channel, rows }
    }

    /// A metric with no row of its own on this architecture is found in the summaries that repeat it.
    fn is_chosen(&self, entry: &Entry, filter: &BlockFilter) -> bool {
        let original = || self.definitions.library.formulas[entry.formula].name;
        filter.includes(&entry.id)
            || filter.includes(&entry.key)
            || (!self.definitions.metrics[&entry.formula].listed && filter.includes(original()))
    }

    fn row(&self, layout: &TableLayout, entry: &Entry, channel: Option<usize>) -> Row {
        let metric = &self.definitions.metrics[&entry.formula];
        let statistics = self.statistics(Subject { formula: entry.formula, channel });
        let cells = layout.columns.iter().map(|&(_, statistic)| {
            let cell = statistics(statistic);
            if layout.rounded { Cell { value: cell.value.map(f64::round_ties_even), ..cell } } else { cell }
        });
        Row {
            id: entry.id.clone(),
            key: entry.key.clone(),
            name: entry.name.to_owned(),
            unit: unit_per(metric.unit, metric, self.normalisation),
            unit_label: unit_per(&self.definitions.label(layout, entry), metric, self.normalisation),
            explanation: metric.explanation.to_owned(),
            cells: cells.collect(),
        }
    }

    fn channel_row(&self, layout: &TableLayout, channel: usize, filter: &BlockFilter) -> Option<Row> {
        let (id, key) = (format!("{}.{channel}", layout.id), format!("{}.{channel}", layout.key));
        let names_column = |entry: &Entry| filter.includes(&format!("{}.{channel}", entry.key));
        if !(filter.includes(&id) || filter.includes(&key) || layout.entries.iter().any(names_column)) {
            return None;
        }
        let row =
            layout.entries.iter().map(|entry| self.row(layout, entry, Some(channel))).reduce(|mut row, more| {
                row.cells.extend(more.cells);
                Row { explanation: format!("{} {}", row.explanation, more.explanation), ..row }
            })?;
        Some(Row { id, key, name: channel.to_string(), ..row })
    }

    /// Gives any statistic of the subject, and computes only once what several of them share.
    pub(super) fn statistics(&self, subject: Subject) -> impl Fn(Statistic) -> Cell {
        let (expr, channel) = (move || Expr::Named(subject.formula), subject.channel);
        let metric = self.definitions.metrics.get(&subject.formula);
        let series = LazyCell::new(move || self.scope.series(&expr(), channel));
        let peak = LazyCell::new(move || {
            let peak = metric.and_then(|metric| metric.peak.as_ref()).ok_or(Blank::NotDefined)?;
            finite(self.scope.average(&peak.expr, None)?.mean())
        });
        let (average, quartiles) = (OnceCell::new(), OnceCell::new());
        move |statistic| {
            let mut cell = match statistic {
                Statistic::Peak => return (*peak).clone().into(),
                Statistic::Average | Statistic::PercentOfPeak => match self.scope.average {
                    Average::MeanOfRatios => figure(&series, Series::mean),
                    Average::RatioOfSums => {
                        figure(average.get_or_init(|| self.scope.average(&expr(), channel)), Series::mean)
                    }
                },
                Statistic::Min => figure(&series, Series::min),
                Statistic::Max => figure(&series, Series::max),
                Statistic::Quartile(which) => figure(&series, |all| quartiles.get_or_init(|| all.quartiles())[which]),
                Statistic::StandardDeviation => {
                    let deviation = |all: Series| all.standard_deviation(self.scope.dispatches());
                    return (*series).clone().and_then(|all| finite(deviation(all).ok_or(Blank::SingleValue)?)).into();
                }
            };
            if let (Some(metric), Some(value), None) = (metric, cell.number(), &cell.impossible) {
                cell.impossible = impossibility(metric, value, peak.as_ref().ok().copied());
            }
            if statistic == Statistic::PercentOfPeak {
                cell.value = cell.value.and_then(|value| finite(100.0 * value / (*peak).clone()?));
                cell.impossible = cell.impossible.filter(|_| cell.value.is_ok());
            }
            cell
        }
    }
}

pub(super) fn figure(series: &Result<Series, Blank>, statistic: impl Fn(&Series) -> f64) -> Cell {
    match series {
        Ok(series) => Cell {
            value: finite(statistic(series)),
            impossible: series.negative_input.as_ref().map(|name| format!("{name} is negative in the recording")),
        },
        Err(blank) => Err(blank.clone()).into(),
    }
}

fn finite(value: f64) -> Result<f64, Blank> {
    // Adding 0 turns -0 into 0.
    if value.is_finite() { Ok(value + 0.0) } else { Err(Blank::Overflow) }
}

fn impossibility(metric: &Metric, value: f64, peak: Option<f64>) -> Option<String> {
    if value < 0.0 {
        return Some("it is negative; its counters may come from runs that behaved differently".to_owned());
    }
    let percent = 100.0 * value / peak?;
    (percent > metric.peak.as_ref()?.limit).then(|| format!("it is {percent:.0}% of its peak"))
}
