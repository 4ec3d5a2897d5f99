//! Metrics, roofline, comparison and advice from a recording.

mod metrics;

pub use metrics::{
    Average, Blank, Block, BlockFilter, Cell, Evaluator, Explanation, Input, MetricRef, Normalisation, Row, Table,
    Term, UnknownMetric, catalogue, find_metric,
};
