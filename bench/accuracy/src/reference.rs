//! Reads tables of measurements.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use wavetank_testkit::workspace_root;

/// The numbers and words of one line, by the names of their columns.
#[derive(Clone)]
pub struct Row(HashMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// NaN if it is missing, which then shows in the results.
    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap_or(f64::NAN)
    }

    pub fn count(&self, column: &str) -> u64 {
        self.number(column) as u64
    }
}

/// A table of the reference data, which is kept beside the checkout.
pub fn table(relative: &str) -> Result<Vec<Row>> {
    let folder = workspace_root().join("../shared/reference");
    ensure!(folder.exists(), "there is nothing to compare with: the measurements in ../shared/reference are absent");
    read(&folder.join(relative))
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    let rows = || csv::Reader::from_path(path)?.deserialize().map(|row| row.map(Row)).collect::<csv::Result<_>>();
    rows().with_context(|| format!("cannot read {}", path.display()))
}
