//! JSON, written as it is made.

use std::io::{Result, Write};

use serde::{Serialize, Serializer};
use wavetank_analysis::{Analysis, Block, BlockFilter, Comparison, DispatchSummary, Outcome, Run, compare};

use crate::each_dispatch;
use crate::text::steers;

pub const FORMAT_VERSION: u32 = 1;

/// The JSON holds names exactly. It escapes more characters than the format demands, so that none steers a terminal.
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(Escaping(out), value)?;
    writeln!(out)
}

/// Relies on serde_json writing whole characters.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        let needs_escape = |character| character != '\n' && steers(character);
        for piece in String::from_utf8_lossy(bytes).split_inclusive(needs_escape) {
            match piece.char_indices().next_back().filter(|(_, last)| needs_escape(*last)) {
                Some((at, last)) => write!(self.0, "{}\\u{:04x}", &piece[..at], u32::from(last))?,
                None => self.0.write_all(piece.as_bytes())?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }
}

#[derive(Serialize)]
struct Report<'a> {
    format_version: u32,
    runs: &'a [Analysis],
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<Comparison>,
    conditions: &'a [Outcome],
    #[serde(skip_serializing_if = "Option::is_none")]
    per_dispatch: Option<PerDispatch<'a>>,
}

struct PerDispatch<'a>(&'a [Run<'a>], &'a BlockFilter);

#[derive(Serialize)]
struct DispatchReport<'a> {
    run: usize,
    #[serde(flatten)]
    dispatch: &'a DispatchSummary,
    blocks: Vec<Block>,
}

impl Serialize for PerDispatch<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().enumerate().flat_map(|(place, run)| {
            each_dispatch(*run, self.1).map(move |(dispatch, blocks)| DispatchReport { run: place, dispatch, blocks })
        }))
    }
}

/// `per_dispatch` adds these blocks for each dispatch of these runs.
pub fn write_json_report(
    out: &mut dyn Write,
    runs: &[Analysis],
    conditions: &[Outcome],
    per_dispatch: Option<(&[Run], &BlockFilter)>,
) -> Result<()> {
    let comparison = (runs.len() > 1).then(|| compare(&runs[0], &runs[1..]));
    let per_dispatch = per_dispatch.map(|(runs, blocks)| PerDispatch(runs, blocks));
    write_json(out, &Report { format_version: FORMAT_VERSION, runs, comparison, conditions, per_dispatch })
}
