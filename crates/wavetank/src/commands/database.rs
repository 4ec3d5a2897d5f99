//! `wavetank database`: a team's workloads, kept in SQLite or PostgreSQL.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;
use wavetank_report::Listing;
use wavetank_store::{Date, Imported, Labels, Location, MAX_MEASURED_KERNELS, Store, Workload};

use super::analyze::outputs::check_outside;
use super::analyze::terminal::{self, Progress, say};
use super::listing::ListingOptions;

const VARIABLE: &str = "WAVETANK_DB";
const DEFAULT_FILE: &str = "wavetank.db";
const REFERENCE: &str = "db:";

/// Keep workloads in SQLite or PostgreSQL, and query them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  wavetank database import -p workloads/gemm --team blas --commit $(git rev-parse HEAD)
  wavetank database query 'SELECT workload, kernel, mean_ns FROM kernels'
  wavetank analyze -p db:gemm -p workloads/gemm        the latest stored run as the baseline")]
pub struct Args {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    database: DatabaseOption,
}

#[derive(clap::Args)]
pub struct DatabaseOption {
    /// The database: a SQLite file, or postgresql://USER@HOST/NAME with its password in PGPASSWORD [default: $WAVETANK_DB, or wavetank.db]
    #[arg(long, global = true, value_name = "FILE|URL", value_hint = ValueHint::FilePath)]
    db: Option<OsString>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Store workloads, from real GPUs or simulated ones; storing one again changes nothing
    Import(Import),

    /// List the stored workloads, the oldest first
    List {
        /// Only this team's
        #[arg(long)]
        team: Option<String>,

        /// Only those of this name
        #[arg(short, long)]
        name: Option<String>,

        #[command(flatten)]
        listing: ListingOptions,
    },

    /// Delete stored workloads
    Remove {
        /// An id from `list`, or [TEAM/]NAME[@COMMIT] if that fits only one
        #[arg(required = true, value_name = "WORKLOAD")]
        workloads: Vec<String>,

        #[command(flatten)]
        listing: ListingOptions,
    },

    /// Run one SQL statement, which can only read
    #[command(after_help = "\
The views all start with workload_id, team, workload, date, commit_id, gpu, origin, machine, kernel_id and kernel:
  kernels      dispatches, total_ns, mean_ns, median_ns, min_ns, max_ns, percent, verdict
  dispatches   dispatch_id, gpu_id, start_ns, duration_ns, grid_size, workgroup_size
  metrics      metric (a key, such as l2.hit_rate), metric_name, unit, value, peak, percent_of_peak")]
    Query {
        /// A SELECT on the views `kernels`, `dispatches` and `metrics`
        sql: String,

        #[command(flatten)]
        listing: ListingOptions,
    },
}

#[derive(clap::Args)]
struct Import {
    /// A workload folder, as with --path
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "path", required_unless_present = "path")]
    folder: Vec<PathBuf>,

    /// A workload folder from wavetank profile, rocprof-compute or Omniperf; each is one transaction
    #[arg(short, long, value_name = "DIR", num_args = 1.., value_hint = ValueHint::DirPath)]
    path: Vec<PathBuf>,

    /// The team that it belongs to
    #[arg(long, default_value = "default")]
    team: String,

    /// Its name [default: the workload's own]
    #[arg(short, long)]
    name: Option<String>,

    /// The commit, or any other version, of the code that was profiled
    #[arg(long, value_name = "ID")]
    commit: Option<String>,

    /// Its date, as 2025-03-31 or 2025-03-31T14:05:00+02:00 [default: now]
    #[arg(long)]
    date: Option<Date>,

    #[command(flatten)]
    listing: ListingOptions,
}

impl DatabaseOption {
    pub fn location(&self) -> Result<Location> {
        let named = self.db.clone().or_else(|| env::var_os(VARIABLE).filter(|text| !text.is_empty()));
        Location::parse(&named.unwrap_or(DEFAULT_FILE.into()))
    }

    pub fn is_given(&self) -> bool {
        self.db.is_some()
    }
}

/// What follows `db:`, if a path is a stored workload.
pub fn reference(text: &str) -> Option<&str> {
    text.strip_prefix(REFERENCE)
}

pub fn main(Args { command, database }: Args) -> Result<ExitCode> {
    let location = database.location()?;
    let open = || Store::open(&location, false);
    match command {
        Command::Import(args) => import(args, &location)?,
        Command::List { team, name, listing } => {
            let fits = |wanted: &Option<String>, label: &String| wanted.as_ref().is_none_or(|wanted| wanted == label);
            let workloads = open()?.list()?.into_iter().filter(|it| fits(&team, &it.team) && fits(&name, &it.name));
            listing.print(&list(workloads))?;
        }
        Command::Remove { workloads, listing } => {
            let references = Vec::from_iter(workloads.iter().map(|text| reference(text).unwrap_or(text).to_owned()));
            let removed = open()?.remove(&references)?;
            removed.iter().for_each(|workload| say(&format!("wavetank: removed {workload} from {location}")));
            if !listing.is_text() {
                listing.print(&list(removed))?;
            }
        }
        Command::Query { sql, listing } => {
            let answer = open()?.query(&sql)?;
            let rows = answer.rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()).collect();
            listing.print(&Listing { columns: answer.columns, rows })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn import(Import { folder, path, team, name, commit, date, listing }: Import, location: &Location) -> Result<()> {
    let labels = Labels { team, name, commit: commit.unwrap_or_default(), date: date.unwrap_or_else(Date::now) };
    let mut stored = Vec::new();
    for path in folder.iter().chain(&path) {
        let recording = terminal::open(path, false)?;
        location.file().map_or(Ok(()), |file| check_outside(file, &[&recording.path]))?;
        recording.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
        if recording.kernels.len() > MAX_MEASURED_KERNELS {
            say(&format!(
                "warning: only the {MAX_MEASURED_KERNELS} longest kernels get rows in `metrics`; `analyze` sees all"
            ));
        }
        let progress = Progress::new(false);
        let show = |state: &str| progress.show(format_args!("{}", wavetank_report::clip(state, 60)));
        let Imported { workload, is_new } = Store::import(location, (path, &recording), &labels, &show)?;
        progress.wipe();
        say(&match is_new {
            true => format!("wavetank: stored {} in {location}, as db:{}", path.display(), workload.id),
            false => format!(
                "wavetank: {} is in {location} already, as db:{}; nothing was changed",
                path.display(),
                workload.id
            ),
        });
        stored.push(workload);
    }
    listing.print(&list(stored))
}

fn list(workloads: impl IntoIterator<Item = Workload>) -> Listing {
    let row = |Workload { id, team, name, date, commit, gpu, origin, machine, .. }| {
        [id.into()].into_iter().chain([team, name, date, commit, gpu, origin, machine].map(Into::into)).collect()
    };
    let columns = ["workload_id", "team", "workload", "date", "commit_id", "gpu", "origin", "machine"];
    Listing { columns: columns.map(String::from).into(), rows: workloads.into_iter().map(row).collect() }
}
