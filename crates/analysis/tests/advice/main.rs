//! Selection, verdicts, findings, the roofline, comparison and conditions.

mod conditions;
mod findings;
mod hotspots;
mod reference;
mod rig;
mod selection;
