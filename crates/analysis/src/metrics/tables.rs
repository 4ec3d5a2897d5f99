//! Computed metrics, as the views receive them.

use serde::Serialize;

use super::Cell;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Block {
    /// `17`
    pub id: String,
    pub name: String,
    pub tables: Vec<Table>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Table {
    /// `17.2`
    pub id: String,
    pub name: String,
    /// The headings of each row's cells: `Avg`, `Min`, `Max`, `Peak`, `Pct of Peak`, ...
    pub columns: Vec<String>,
    /// Whether each row is an L2 channel, named by its number.
    pub per_channel: bool,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// `17.2.1`. It differs between architectures.
    pub id: String,
    /// `l2.hit_rate`. It is the same on every architecture, and no two rows share it.
    pub key: String,
    pub name: String,
    /// The true unit, for display: `GB/s`.
    pub unit: String,
    /// The unit as AMD's profiler labels it, for CSV: `Gb/s`.
    pub unit_label: String,
    pub explanation: String,
    /// One for each of the table's columns.
    pub cells: Vec<Cell>,
}

/// Where a metric's value comes from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    pub id: String,
    pub key: String,
    pub name: String,
    pub unit: String,
    pub explanation: String,
    pub formula: String,
    pub value: Cell,
    pub peak: Option<Term>,
    /// The named sub-expressions and other metrics that the formula and the peak use, outermost first.
    pub terms: Vec<Term>,
    pub inputs: Vec<Input>,
    /// How the dispatches were combined, in a sentence.
    pub method: String,
    pub dispatches: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Term {
    pub name: String,
    pub formula: String,
    pub value: Cell,
}

/// A counter or a system figure, over the dispatches selected.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Input {
    pub name: String,
    /// `counter`, `dispatch` or `sysinfo.csv`.
    pub source: &'static str,
    pub mean: Cell,
    pub min: Cell,
    pub max: Cell,
}

/// A metric of one architecture, without values.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MetricRef {
    pub id: String,
    pub key: String,
    pub name: String,
    /// The true unit. That of a normalised count ends in `per kernel`.
    pub unit: String,
    pub explanation: String,
    pub block: String,
    pub table: String,
}

/// No metric has the id, key or name asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownMetric {
    pub query: String,
    /// Each as `key (id, name)`.
    pub nearest: Vec<String>,
}

impl std::fmt::Display for UnknownMetric {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` does not name one metric of this GPU; the nearest are {}", self.query, self.nearest.join(", "))
    }
}

impl std::error::Error for UnknownMetric {}
