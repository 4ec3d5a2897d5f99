//! The profiler's metrics: their definitions (`data/`), and their values for a set of dispatches.

mod cell;
mod evaluator;
mod options;
mod tables;

pub use cell::{Blank, Cell};
pub use evaluator::{Evaluator, catalogue, find_metric};
pub use options::{Average, BlockFilter, Normalisation};
pub use tables::{Block, Explanation, Input, MetricRef, Row, Table, Term, UnknownMetric};
