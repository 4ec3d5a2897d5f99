//! Terminal, CSV, JSON, SVG and HTML views of an analysis.
//!
//! Each view takes the analyses of one or more runs. With several, the first is the baseline.

mod hotspot_sheet;
mod html;
mod json;
mod listing;
mod number;
mod plot;
mod roofline;
mod sheet;
mod spreadsheet;
mod svg;
mod terminal;
mod text;

use wavetank_analysis::{Block, BlockFilter, DispatchSummary, Evaluator, KernelHotspots, Precision, Run};

pub use hotspot_sheet::write_hotspots_csv;
pub use html::{Commands, write_html};
pub use json::{FORMAT_VERSION, write_json, write_json_report};
pub use listing::Listing;
pub use number::{TimeUnit, counted};
pub use plot::{Plot, Variable};
pub use roofline::svg::write as write_roofline_svg;
pub use spreadsheet::{table_files, write_catalogue_csv, write_csv, write_dispatches_csv};
pub use terminal::{
    summary_blocks, write_catalogue, write_dispatch_tables, write_explanation, write_hotspots, write_stats,
    write_summary, write_tables,
};
pub use text::{clip, printable, shorten, wrap};

/// The tables that come from no formula, and so are in no catalogue.
pub const FIXED_TABLES: [(&str, &str); 5] = [TOP_KERNELS, DISPATCH_LIST, SYSTEM_INFO, CEILINGS, POINTS];
const TOP_KERNELS: (&str, &str) = ("0.1", "Top Kernels");
const DISPATCH_LIST: (&str, &str) = ("0.2", "Dispatch List");
const SYSTEM_INFO: (&str, &str) = ("1.1", "System Info");
const CEILINGS: (&str, &str) = ("4.1", "Roofline Ceilings");
const POINTS: (&str, &str) = ("4.2", "Roofline Points");

/// What to say of a recording from hardware, after its name.
pub const NO_HOTSPOTS: &str = "has no hotspots: it was recorded on a GPU, whose counters cover whole dispatches. To get \
                               them, compile with -g and simulate the program: wavetank profile -n NAME -- PROGRAM";

/// What hotspots are listed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// Or instructions, where the code has no line table.
    Lines,
    Instructions,
}

impl Grain {
    fn is_by_line(self, kernel: &KernelHotspots) -> bool {
        self == Self::Lines && !kernel.lines.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Of the terminal.
    pub width: usize,
    pub colour: bool,
    pub decimals: usize,
    /// `None` is nanoseconds in tables, and whatever reads best in the summary.
    pub time_unit: Option<TimeUnit>,
    /// How many kernels and dispatches to list. `None` is 5 in the summary, and 10 elsewhere.
    pub max_rows: Option<usize>,
    /// Which columns of a metric table to show, counting its names as 0. Empty means all.
    pub columns: Vec<usize>,
    /// Whether tables say what each metric means.
    pub descriptions: bool,
    /// The rooflines to draw. Empty means those that the kernels use.
    pub precisions: Vec<Precision>,
    /// The blocks that the user asked for, if any.
    pub blocks: Option<BlockFilter>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            width: 100,
            colour: false,
            decimals: 2,
            time_unit: None,
            max_rows: None,
            columns: Vec::new(),
            descriptions: false,
            precisions: Vec::new(),
            blocks: None,
        }
    }
}

impl Options {
    fn listed(&self) -> usize {
        self.max_rows.unwrap_or(10)
    }

    fn table_time_unit(&self) -> TimeUnit {
        self.time_unit.unwrap_or(TimeUnit::Nanoseconds)
    }

    fn asks_for(&self, (id, _): (&str, &str)) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.includes(id))
    }
}

/// Computes the tables of one dispatch at a time, so that memory does not grow with the output.
fn each_dispatch<'a>(run: Run<'a>, blocks: &'a BlockFilter) -> impl Iterator<Item = (&'a DispatchSummary, Vec<Block>)> {
    let Run { recording, analysis } = run;
    analysis.dispatches.iter().zip(analysis.rows.chunks(1)).map(move |(dispatch, row)| {
        (dispatch, Evaluator::new(recording, row, analysis.normalisation, analysis.average).blocks(blocks))
    })
}

/// A run's name in headings: A is the baseline.
fn letter(run: usize) -> String {
    ('A'..='Z').nth(run).map_or_else(|| (run + 1).to_string(), String::from)
}
