//! Prints text that came from a file, without letting it steer the terminal.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
pub use wavetank_report::printable;

pub fn print_json(report: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    wavetank_report::write_json(&mut out, report)?;
    out.flush()
}
