//! `--format` and `--json`, for the commands that print rows.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};
use wavetank_report::{Listing, Options};

use super::analyze::terminal;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Csv,
    Json,
}

#[derive(clap::Args)]
pub struct ListingOptions {
    /// The form of the output
    #[arg(long, default_value = "text", default_value_if("json", "true", "json"))]
    format: Format,

    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl ListingOptions {
    pub fn is_text(&self) -> bool {
        self.format == Format::Text
    }

    /// A reader that has seen enough does not change the exit status.
    pub fn print(&self, listing: &Listing) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = match self.format {
            Format::Text => listing.write_text(&mut out, &terminal::adapt(Options::default())),
            Format::Csv => listing.write_csv(&mut out),
            Format::Json => listing.write_json(&mut out),
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the output"),
        }
    }
}
