//! The views for people.

mod canvas;
mod changes;
mod diagnosis;
mod grid;
mod hotspots;
mod memory_chart;
mod page;
mod reference;
mod summary;
mod tables;

pub(crate) use canvas::Canvas;
pub(crate) use grid::{Fit, Grid};
pub use hotspots::write_hotspots;
pub(crate) use page::{Ink, Line, Page};
pub use reference::{write_catalogue, write_explanation};
pub use summary::{summary_blocks, write_summary};
pub use tables::{write_dispatch_tables, write_stats, write_tables};
