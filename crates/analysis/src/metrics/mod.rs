//! The profiler's metrics: their definitions (`data/`), and their values for a set of dispatches.

mod catalogue;
mod cell;
mod definitions;
mod evaluator;
mod explain;
mod options;
mod tables;

pub use catalogue::{catalogue, find_metric};
pub use cell::{Blank, Cell};
pub use evaluator::Evaluator;
pub use options::{Average, BlockFilter, Normalisation};
pub use tables::{Block, Explanation, Input, MetricRef, Row, Table, Term, UnknownMetric};
