//! Watches waves step, and finds their bugs. `docs/check.md` gives the rules.
//!
//! A process has one [`Checker`], which knows its allocations. Each dispatch has an [`Inspection`], and each of its
//! workgroups a [`Group`].

mod accesses;
mod barriers;
mod checker;
mod code;
mod counters;
mod deadlock;
mod findings;
mod hazards;
mod inspection;
mod kind;
mod ledger;
mod nan;
mod pages;
mod races;
mod registers;
mod spin;
mod undefined;

pub use checker::{Checker, Options, Session};
pub use findings::{Found, Place};
pub use inspection::{Group, Inspection, Kernel};
pub use kind::{Kind, Kinds};
pub use ledger::Writers;
