//! Selection, verdicts, findings, the roofline, comparison and conditions.

mod conditions;
mod findings;
mod reference;
mod rig;
mod selection;
