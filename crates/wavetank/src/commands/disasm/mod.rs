//! `wavetank disasm`: a file's GPU code as assembly.

pub mod listing;
pub mod source;
mod text;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use wavetank_isa::TargetId;
use wavetank_machine::{DEFAULT_PRESET, Machine};
use wavetank_object::{CodeObject, Contents};

use super::inspect::output::{print_json, printable};
use super::inspect::select;
use super::options::load_machine;
use listing::{Lister, Listing};

const FORMAT_VERSION: u32 = 1;

/// Disassemble GPU code, in LLVM's syntax
#[derive(clap::Args)]
pub struct Args {
    /// A code object, an offload bundle, or a HIP executable or library
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,

    /// Only the kernels or functions of this name, mangled or not
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,

    /// Show source lines, if the file was compiled with -g or -gline-tables-only
    #[arg(long)]
    source: bool,

    /// Of a file's several targets, this one, such as gfx90a or gfx90a:xnack+
    #[arg(long, value_name = "ID")]
    target: Option<TargetId>,

    /// Of a file's several targets, the one that this GPU runs
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "target", value_hint = clap::ValueHint::FilePath)]
    gpu: Option<OsString>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    format_version: u32,
    code_objects: Vec<Listing>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let gpu = args.gpu.as_deref().map(load_machine).transpose()?;
    let wanted = args.target.or(gpu.as_ref().map(Machine::target_id));
    disassemble(&args, wanted).with_context(|| printable(&args.file.to_string_lossy()))?;
    Ok(ExitCode::SUCCESS)
}

fn disassemble(args: &Args, wanted: Option<TargetId>) -> Result<()> {
    let file = select::read(&args.file)?;
    let code_objects = Contents::of(&file)?.code_objects;
    let wanted = wanted.map_or_else(|| default_target(&code_objects, "--target or --gpu"), Ok)?;
    let code_objects = select::for_target(code_objects, wanted)?;

    let mut lister = Lister::new(args.kernel.as_deref(), args.source);
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut kept, mut found, mut has_lines) = (Vec::new(), false, false);
    for code in &code_objects {
        let listing = lister.list(code)?;
        if listing.blocks.is_empty() && args.kernel.is_some() {
            continue;
        }
        found = true;
        has_lines |= listing.blocks.iter().flat_map(|block| &block.instructions).any(|line| line.source.is_some());
        if args.json { kept.push(listing) } else { text::write(&mut out, &listing)? }
    }
    out.flush()?;
    if let Some(name) = &args.kernel {
        ensure!(found, select::no_such_kernel(name, &code_objects));
    }
    if args.json {
        print_json(&Report { format_version: FORMAT_VERSION, code_objects: kept })?;
    }
    if args.source && !has_lines {
        eprintln!("warning: this code has no source lines; compile it with -gline-tables-only or -g");
    }
    Ok(())
}

/// The only target that we decode, or else the default GPU's. `flags` are those that choose another.
pub fn default_target(code_objects: &[CodeObject], flags: &str) -> Result<TargetId> {
    let (all, present) = (select::targets(code_objects), select::target_list(code_objects));
    let decodable: Vec<_> = all.iter().copied().filter(|target| target.processor.isa.is_some()).collect();
    let default_gpu = load_machine(DEFAULT_PRESET.as_ref())?.target_id();
    let chosen = match decodable[..] {
        [] => return Err(listing::cannot_decode(&present)),
        [only] => only,
        _ if decodable.iter().any(|target| target.runs_on(&default_gpu)) => default_gpu,
        _ => bail!("it has code for {present}; choose with {flags}"),
    };
    if all.len() > 1 {
        eprintln!("note: showing {}, of {present}; choose with {flags}", chosen.processor.name);
    }
    Ok(chosen)
}
