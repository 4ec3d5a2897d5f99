//! The flags, which mean what they mean to `rocprof-compute analyze`.

use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueEnum, ValueHint};
use wavetank_analysis::{
    Average, BlockFilter, Condition, DispatchFilter, KernelFilter, Normalisation, Precision, Request,
};
use wavetank_recording::{Architecture, block_id};
use wavetank_report::{Grain, Options, TimeUnit};

use crate::commands::database::DatabaseOption;
use crate::commands::listing::Format;
use crate::commands::page::PageOptions;

const SELECTING: &str = "Selecting";
const SHOWING: &str = "Showing";
const SAVING: &str = "Saving and checking";

/// Say what limits the kernels of a profile, from a real GPU or a simulated one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  wavetank analyze -p workloads/app                   what limits the hottest kernel, on one screen
  wavetank analyze -p DIR -k 0 -b 2 17.1              two tables for the longest kernel
  wavetank analyze -p DIR --hotspots                  the costliest source lines
  wavetank analyze -p DIR --gui                       all of it, in the browser
  wavetank analyze -p OLD -p NEW --fail-if 'change(time) > 5%'")]
pub struct Args {
    /// A workload folder, as with --path
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "path")]
    folder: Vec<PathBuf>,

    /// A workload folder from wavetank profile, rocprof-compute or Omniperf, or db:ID or db:NAME from the database; of several, the first is the baseline
    #[arg(short, long, value_name = "DIR", num_args = 1.., value_hint = ValueHint::DirPath)]
    path: Vec<PathBuf>,

    #[command(flatten)]
    pub database: DatabaseOption,

    #[command(flatten)]
    filters: Filters,

    /// Only these GPUs; or one for each folder
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', help_heading = SELECTING)]
    gpu_id: Vec<u64>,

    /// Print these blocks, tables or metrics, by id (2, 17.1, 17.1.0), alias (vl1d) or key (l2.hit_rate)
    #[arg(short, long, alias = "metric", value_name = "ID", num_args = 1.., value_delimiter = ',', value_parser = block, help_heading = SHOWING)]
    pub block: Vec<String>,

    /// Print every block
    #[arg(long, conflicts_with = "block", help_heading = SHOWING)]
    pub all: bool,

    /// Give each dispatch its own values
    #[arg(long, conflicts_with_all = ["list_stats", "list_metrics", "explain"], help_heading = SHOWING)]
    pub per_dispatch: bool,

    /// Show the costliest source lines of a simulated profile, or its instructions
    #[arg(long, value_name = "BY", num_args = 0..=1, require_equals = true, default_missing_value = "lines", value_parser = grain(),
          conflicts_with_all = ["block", "all", "per_dispatch", "list_stats", "list_metrics", "explain"], help_heading = SHOWING)]
    pub hotspots: Option<Grain>,

    /// Show a metric's formula, and the counters behind its value
    #[arg(long, value_name = "METRIC", conflicts_with_all = ["list_stats", "list_metrics"], help_heading = SHOWING)]
    pub explain: Option<String>,

    /// List every kernel and dispatch, with the numbers that -k and -d take
    #[arg(long, alias = "list-kernels", conflicts_with = "list_metrics", help_heading = SHOWING)]
    pub list_stats: bool,

    /// List the metrics of gfx908, gfx90a, gfx942 or gfx950 [default: the folder's, or gfx942]
    #[arg(long, value_name = "ARCH", conflicts_with_all = ["fail_if", "roofline", "save_dfs", "html", "gui"], help_heading = SHOWING)]
    pub list_metrics: Option<Option<Architecture>>,

    /// What counts are divided by: per_kernel, per_wave, per_cycle or per_second
    #[arg(short, long, value_name = "UNIT", default_value_t, help_heading = SHOWING)]
    normal_unit: Normalisation,

    /// How a ratio is averaged over dispatches: ratio-of-sums, or mean-of-ratios as in rocprof-compute 3.3
    #[arg(long, value_name = "HOW", default_value_t, help_heading = SHOWING)]
    average: Average,

    /// The unit of times [default: ns in tables]
    #[arg(short, long, value_name = "UNIT", value_parser = time_unit(), help_heading = SHOWING)]
    time_unit: Option<TimeUnit>,

    /// Decimal places in tables
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=17), help_heading = SHOWING)]
    decimal: u8,

    /// Only these columns of metric tables; the metric's name is column 0
    #[arg(long, value_name = "N", num_args = 1.., value_delimiter = ',', value_parser = clap::value_parser!(u8).range(..=6), help_heading = SHOWING)]
    cols: Vec<u8>,

    /// Add a column that says what each metric means
    #[arg(long, value_name = "NAME", value_parser = ["Description"], ignore_case = true, help_heading = SHOWING)]
    include_cols: Option<String>,

    /// How many kernels and dispatches to list [default: 10, or 5 in the summary]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = SHOWING)]
    pub max_stat_num: Option<u32>,

    /// The rooflines to draw [default: those that the kernels use]
    #[arg(short = 'R', long, value_name = "TYPE", num_args = 1.., value_delimiter = ',', ignore_case = true, help_heading = SHOWING)]
    roofline_data_type: Vec<DataType>,

    /// The form of the output [default: text, unless the name after -o ends in .csv or .json]
    #[arg(long, default_value_if("json", "true", "json"), help_heading = SAVING)]
    format: Option<Format>,

    /// The same as --format json
    #[arg(long, conflicts_with = "format", help_heading = SAVING)]
    json: bool,

    /// Write the output to a file
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = SAVING)]
    output: Option<PathBuf>,

    /// Also save each table as a CSV file in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = SAVING)]
    pub save_dfs: Option<PathBuf>,

    /// Also draw the roofline as SVG
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = SAVING)]
    pub roofline: Option<PathBuf>,

    /// Exit with status 1 if this holds, such as 'l2.hit_rate < 50' or 'change(time) > 5%'; repeatable
    #[arg(long, value_name = "CONDITION", help_heading = SAVING)]
    pub fail_if: Vec<Condition>,

    /// Print no warnings or progress
    #[arg(short, long)]
    pub quiet: bool,

    #[command(flatten)]
    pub page: PageOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
enum DataType {
    Fp4,
    Fp6,
    Fp8,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
    I8,
}

impl DataType {
    fn precisions(self) -> &'static [Precision] {
        match self {
            Self::Fp4 | Self::Fp6 => &[Precision::MatrixF6F4],
            Self::Fp8 => &[Precision::MatrixF8],
            Self::Fp16 => &[Precision::Fp16, Precision::MatrixF16],
            Self::Bf16 => &[Precision::MatrixBf16],
            Self::Fp32 => &[Precision::Fp32, Precision::MatrixF32],
            Self::Fp64 => &[Precision::Fp64, Precision::MatrixF64],
            Self::I8 => &[Precision::MatrixI8],
        }
    }
}

fn block(text: &str) -> Result<String, Infallible> {
    Ok(block_id(&text.trim().to_ascii_lowercase()).to_owned())
}

fn grain() -> impl TypedValueParser<Value = Grain> {
    let named = |name: String| if name == "lines" { Grain::Lines } else { Grain::Instructions };
    PossibleValuesParser::new(["lines", "instructions"]).map(named)
}

fn time_unit() -> impl TypedValueParser<Value = TimeUnit> {
    let named = |symbol: String| TimeUnit::ALL.into_iter().find(|unit| unit.symbol() == symbol).ok_or("no such unit");
    PossibleValuesParser::new(TimeUnit::ALL.map(TimeUnit::symbol)).try_map(named)
}

/// The values of each `-k` and each `-d`, kept apart because each may belong to one folder. The derive macro
/// would merge them.
struct Filters {
    kernels: Vec<Vec<KernelFilter>>,
    dispatches: Vec<Vec<DispatchFilter>>,
}

impl clap::Args for Filters {
    fn augment_args(command: Command) -> Command {
        let filter = |name: &'static str, short| {
            Arg::new(name).long(name).short(short).num_args(1..).action(ArgAction::Append).help_heading(SELECTING)
        };
        let kernel = filter("kernel", 'k').value_name("N|NAME").value_parser(str::parse::<KernelFilter>);
        let dispatch = filter("dispatch", 'd').value_name("ID").value_parser(str::parse::<DispatchFilter>);
        command
            .arg(
                kernel.help("Only these kernels, by number or part of the name; give it once, or once for each folder"),
            )
            .arg(dispatch.help("Only these dispatches: 3, 3-7 or '> 3'; give it once, or once for each folder"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Filters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        fn occurrences<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> Vec<Vec<T>> {
            matches.get_occurrences(name).into_iter().flatten().map(|values| values.cloned().collect()).collect()
        }
        Ok(Self { kernels: occurrences(matches, "kernel"), dispatches: occurrences(matches, "dispatch") })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|filters| *self = filters)
    }
}

impl Args {
    pub fn paths(&self) -> &[PathBuf] {
        if self.path.is_empty() { &self.folder } else { &self.path }
    }

    /// `None` is standard output.
    pub fn output(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    pub fn format(&self) -> Format {
        let named = || Format::from_str(self.output()?.extension()?.to_str()?, true).ok();
        self.format.or_else(named).unwrap_or(Format::Text)
    }

    /// One for each folder.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let runs = self.paths().len();
        let request = |run: usize| {
            Ok(Request {
                kernels: share("-k", &self.filters.kernels, run, runs)?,
                dispatches: share("-d", &self.filters.dispatches, run, runs)?,
                gpus: if self.gpu_id.len() == runs { vec![self.gpu_id[run]] } else { self.gpu_id.clone() },
                normalisation: self.normal_unit,
                average: self.average,
                hotspots: self.hotspots.is_some(),
                ..Request::default()
            })
        };
        (0..runs).map(request).collect()
    }

    /// For a file or a pipe.
    pub fn options(&self) -> Options {
        let blocks = (!self.block.is_empty()).then(|| BlockFilter::Only(self.block.clone()));
        let lists = (self.list_stats && self.format() == Format::Csv)
            .then(|| BlockFilter::Only(vec![block_id("top_stats").into()]));
        Options {
            decimals: self.decimal.into(),
            time_unit: self.time_unit,
            max_rows: self.max_stat_num.map(|most| most as usize),
            columns: self.cols.iter().copied().map(usize::from).collect(),
            descriptions: self.include_cols.is_some(),
            precisions: self.roofline_data_type.iter().flat_map(|kind| kind.precisions()).copied().collect(),
            blocks: blocks.or(self.shows_tables().then_some(BlockFilter::All)).or(lists),
            ..Options::default()
        }
    }

    /// A flag that only shapes tables asks for them.
    fn shows_tables(&self) -> bool {
        self.all || self.format() == Format::Text && (!self.cols.is_empty() || self.include_cols.is_some())
    }
}

/// The values of a flag that apply to one run.
fn share<T: Clone>(flag: &str, occurrences: &[Vec<T>], run: usize, runs: usize) -> Result<Vec<T>> {
    if runs == 1 || occurrences.len() <= 1 {
        return Ok(occurrences.concat());
    }
    let given = occurrences.len();
    ensure!(given == runs, "{flag} is given {given} times for {runs} folders; give it once, or once for each");
    Ok(occurrences[run].clone())
}
