//! Metrics, roofline, comparison and advice from a recording.
//!
//! [`analyse`] gives every figure of a report; [`compare`] and [`Condition`] work on its results.

mod activity;
mod analysis;
mod comparison;
mod condition;
mod diagnosis;
mod explorer;
mod filters;
mod flat;
mod formula;
mod hotspots;
mod kernels;
mod metrics;
mod roofline;
mod selection;
mod text;

pub use analysis::{Analysis, Request, analyse};
pub use comparison::{
    Compared, ComparedBlock, ComparedKernel, ComparedParameter, ComparedRow, ComparedTable, Comparison, compare,
    percent_change,
};
pub use condition::{Condition, ConditionError, Outcome, Quantity, Run};
pub use diagnosis::{
    Bound, Diagnosis, Evidence, Finding, FindingKind, Location, Occupancy, Severity, Unit, Utilisation, Verdict,
};
pub use explorer::{Detail, Explorer, KeyFigures, Link, OccupancyCurve, WaveTime};
pub use filters::{DispatchFilter, FilterError, KernelFilter, NamePattern, Ranges};
pub use flat::{Flattener, Reading};
pub use hotspots::{Cost, Hotspots, InstructionCost, KernelHotspots, LineCost, stall_words};
pub use kernels::{DispatchSummary, KernelSummary, plain_name};
pub use metrics::{
    Average, Blank, Block, BlockFilter, Cell, Evaluator, Explanation, Input, MetricRef, Normalisation, Row, Table,
    Term, UnknownMetric, catalogue, find_metric,
};
pub use roofline::{
    BandwidthCeiling, CeilingSource, ComputeCeiling, Intensity, MemoryLevel, Precision, Roofline, RooflinePoint,
};
pub use selection::SelectionError;
