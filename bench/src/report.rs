//! What the reports share, and their Markdown tables.

use std::fmt::{self, Display};

use serde::Serialize;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Footprint {
    pub wavetank_start_up: ProcessCost,
    pub pocl_start_up: ProcessCost,
    pub memory_by_grid: Vec<GridMemory>,
}

#[derive(Serialize)]
pub struct ProcessCost {
    pub ms: f64,
    pub peak_mb: f64,
}

#[derive(Serialize)]
pub struct GridMemory {
    pub workgroups: u32,
    pub peak_mb: f64,
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

impl Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ours, theirs) = (&self.wavetank_start_up, &self.pocl_start_up);
        heading(f, &["Start-up", "wavetank", "PoCL", "Ratio"])?;
        for (name, ours, theirs) in [("Time, ms", ours.ms, theirs.ms), ("Peak, MB", ours.peak_mb, theirs.peak_mb)] {
            row(f, name, &[format!("{ours:.1}"), format!("{theirs:.1}"), format!("{:.2}", ours / theirs)])?;
        }
        heading(f, &["Workgroups", "Peak, MB"])?;
        for grid in &self.memory_by_grid {
            row(f, &grid.workgroups.to_string(), &[format!("{:.1}", grid.peak_mb)])?;
        }
        Ok(())
    }
}

/// A cell, which is blank if there is no figure.
pub fn figure(value: impl Into<Option<f64>>) -> String {
    value.into().map_or_else(String::new, |value| format!("{value:.2}"))
}

const COLUMN_WIDTH: usize = 14;

pub fn heading(f: &mut fmt::Formatter<'_>, titles: &[&str]) -> fmt::Result {
    writeln!(f)?;
    row(f, titles[0], &titles[1..])?;
    row(f, &"-".repeat(COLUMN_WIDTH), &vec![format!("{:->COLUMN_WIDTH$}", ":"); titles.len() - 1])
}

pub fn row(f: &mut fmt::Formatter<'_>, name: &str, cells: &[impl Display]) -> fmt::Result {
    write!(f, "| {name:COLUMN_WIDTH$} |")?;
    cells.iter().try_for_each(|cell| write!(f, " {cell:>COLUMN_WIDTH$} |"))?;
    writeln!(f)
}
