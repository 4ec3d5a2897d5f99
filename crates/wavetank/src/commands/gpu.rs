//! `wavetank gpu`: the machines that can be simulated.

mod list;
mod show;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use wavetank_machine::{DEFAULT_PRESET, Machine, SCHEMA};

use super::options::Overrides;

/// The version of the `--json` output of `list` and `show`.
const FORMAT_VERSION: u32 = 1;

/// List, show and export the GPUs that can be simulated
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the presets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check a machine, and draw its tree with its totals
    Show {
        /// A preset, a processor such as gfx90a, or a machine file
        #[arg(value_name = "NAME|FILE", default_value = DEFAULT_PRESET, value_hint = clap::ValueHint::FilePath)]
        gpu: OsString,
        #[command(flatten)]
        overrides: Overrides,
        /// List everything that --set can change, with its value
        #[arg(long, conflicts_with = "json")]
        parameters: bool,
        /// Print JSON, with every component, link and parameter
        #[arg(long)]
        json: bool,
    },
    /// Print a preset's machine file, to edit and pass to --gpu
    Export {
        /// A preset, or a processor such as gfx90a
        #[arg(default_value = DEFAULT_PRESET)]
        name: String,
        #[command(flatten)]
        overrides: Overrides,
        /// Write to this new file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<std::path::PathBuf>,
        /// Replace the file if it exists
        #[arg(long, requires = "output")]
        force: bool,
    },
    /// Print the JSON Schema of machine files
    Schema,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let out = &mut std::io::BufWriter::new(std::io::stdout().lock());
    match args.command {
        Command::List { json: false } => list::text(out)?,
        Command::List { json: true } => writeln!(out, "{:#}", list::json())?,
        Command::Show { gpu, overrides, json: true, .. } => writeln!(out, "{:#}", show::json(&overrides.load(&gpu)?))?,
        Command::Show { gpu, overrides, parameters: true, .. } => show::parameters(out, &overrides.load(&gpu)?)?,
        Command::Show { gpu, overrides, .. } => show::text(out, &overrides.load(&gpu)?)?,
        Command::Export { name, overrides, output: Some(path), force } if path.as_os_str() != "-" => {
            save(&export(&name, &overrides)?, &path, force)?
        }
        Command::Export { name, overrides, .. } => write!(out, "{}", export(&name, &overrides)?)?,
        Command::Schema => write!(out, "{SCHEMA}")?,
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn export(name: &str, overrides: &Overrides) -> anyhow::Result<String> {
    let preset = Machine::export(name)?;
    Ok(if overrides.set.is_empty() { preset } else { overrides.load(name.as_ref())?.to_indented_json() })
}

/// Writes the whole file or none of it. A file that is there may hold someone's edits, so it stays unless `force`.
fn save(text: &str, path: &std::path::Path, force: bool) -> anyhow::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let write = || -> std::io::Result<_> {
        let folder = path.parent().unwrap_or(path);
        let mut file =
            tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        Ok(if force { file.persist(path) } else { file.persist_noclobber(path) }?)
    };
    write().map(drop).map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => anyhow::anyhow!("{} exists; pass --force to replace it", path.display()),
        cause => anyhow::anyhow!("cannot write {}: {cause}", path.display()),
    })
}

/// The figures that both `list` and `show` give. Counts and sizes are for one GPU.
fn summary(machine: &Machine) -> serde_json::Value {
    serde_json::json!({
        "name": machine.origin(),
        "product": machine.name(),
        "architecture": machine.architecture(),
        "processor": machine.processor().name,
        "target_id": machine.target_id().to_string(),
        "executable": machine.isa().is_ok(),
        "apu": machine.is_apu(),
        "gpus": machine.num_gpus(),
        "xcds": machine.xcd_count(),
        "compute_units": machine.compute_units(),
        "clock_mhz": machine.device().max_engine_clk_fcompute,
        "lds_bytes": machine.lds_bytes(),
        "memory_bytes": machine.device().local_mem_size,
        "memory_bytes_per_second": machine.memory_bandwidth(),
    })
}

/// In the largest binary unit that it fills, to two decimals.
fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let hundredths = (bytes as f64 / (1u64 << (10 * power)) as f64 * 100.0).round();
    format!("{} {}", hundredths / 100.0, ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
}

fn bandwidth(machine: &Machine) -> String {
    format!("{:.0} GB/s", machine.memory_bandwidth() as f64 / 1e9)
}

/// Writes rows in left-aligned columns.
fn table<const N: usize>(out: &mut impl Write, rows: &[[String; N]]) -> std::io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    rows.iter().try_for_each(|row| {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())
    })
}
