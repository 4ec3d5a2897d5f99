//! Any rows of text and numbers, such as a query's or a sweep's.

use std::io::{Result, Write};

use serde_json::{Value, json};

use crate::number::{BLANK, rounded};
use crate::spreadsheet::{inert, io_error, number};
use crate::terminal::{Fit, Grid, Line, Page};
use crate::{FORMAT_VERSION, Options, write_json};

/// Text as short as a date is never wrapped.
const UNBROKEN: usize = 24;

pub struct Listing {
    pub columns: Vec<String>,
    /// Each cell is a string, a number or null.
    pub rows: Vec<Vec<Value>>,
}

impl Listing {
    pub fn write_text(&self, out: &mut dyn Write, options: &Options) -> Result<()> {
        let fit = |at: usize| match self.rows.iter().filter_map(|row| row[at].as_str()).map(str::len).max() {
            None => Fit::Right,
            Some(..=UNBROKEN) => Fit::Left,
            Some(_) => Fit::Wrap,
        };
        let mut grid = Grid::new(self.columns.iter().enumerate().map(|(at, name)| (name, fit(at))));
        for row in &self.rows {
            grid.row(row.iter().map(|cell| Line::from(spell(cell, BLANK, rounded, str::to_owned))));
        }
        grid.write(&mut Page::new(out, options))
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(self.columns.iter().map(|name| inert(name))).map_err(io_error)?;
        for row in &self.rows {
            csv.write_record(row.iter().map(|cell| spell(cell, "", |it| number(Some(it)), inert))).map_err(io_error)?;
        }
        csv.flush()
    }

    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        write_json(out, &json!({ "format_version": FORMAT_VERSION, "columns": self.columns, "rows": self.rows }))
    }
}

fn spell(cell: &Value, blank: &str, real: impl Fn(f64) -> String, text: impl Fn(&str) -> String) -> String {
    match cell {
        Value::Null => blank.into(),
        Value::String(words) => text(words),
        _ => cell.as_f64().filter(|_| cell.is_f64()).map_or_else(|| cell.to_string(), real),
    }
}
