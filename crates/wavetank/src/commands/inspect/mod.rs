//! `wavetank inspect`: what a file of GPU code holds.

pub mod output;
mod report;
pub mod select;
mod text;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use wavetank_isa::{Processor, TargetId};
use wavetank_machine::{Machine, fitting_preset};
use wavetank_object::{CodeObject, Contents};

use super::options::load_machine;
use report::{CodeReport, KernelReport, Report, Skipped};

const FORMAT_VERSION: u32 = 1;

/// List a file's targets and kernels, with their arguments, registers and occupancy
#[derive(clap::Args)]
pub struct Args {
    /// A code object, an offload bundle, or a HIP executable or library
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,

    /// Only the kernels of this name, mangled or not
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,

    /// Only the code for this target, such as gfx1100 or gfx90a:xnack+
    #[arg(long, value_name = "ID")]
    target: Option<TargetId>,

    /// The GPU to work out occupancy on [default: one that fits each target]
    #[arg(long, value_name = "NAME|FILE", value_hint = clap::ValueHint::FilePath)]
    gpu: Option<OsString>,

    /// Work-items in a workgroup, for occupancy [default: the kernel's bound if it has one below 1024, or 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block: Option<u32>,

    /// Dynamic LDS for each workgroup, for occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,

    /// Print JSON, with the hidden arguments too
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let gpu = args.gpu.as_deref().map(load_machine).transpose()?;
    gpu.as_ref().map(Machine::isa).transpose()?;
    let report = inspect(&args, gpu).with_context(|| output::printable(&args.file.to_string_lossy()))?;
    if args.json {
        output::print_json(&report)?;
    } else {
        let mut out = BufWriter::new(io::stdout().lock());
        text::write(&mut out, &report)?;
        out.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn inspect(args: &Args, gpu: Option<Machine>) -> Result<Report> {
    let file = select::read(&args.file)?;
    let Contents { mut code_objects, skipped } = Contents::of(&file)?;
    if let Some(target) = args.target {
        code_objects = select::for_target(code_objects, target)?;
    }
    let machines = machines(&code_objects, gpu)?;

    let mut reports = Vec::new();
    for code in &code_objects {
        let (target, mut kernels) = (code.target(), code.kernels()?);
        kernels.retain(|kernel| args.kernel.as_ref().is_none_or(|wanted| select::is_called(&kernel.name, wanted)));
        let (processor, machine) = (target.processor, machines.get(target.processor));
        reports.push(CodeReport {
            target: target.to_string(),
            processor: processor.name,
            executable: processor.isa.is_some(),
            version: code.version(),
            bytes: code.bytes().len(),
            kernels: kernels.into_iter().map(|kernel| KernelReport::new(kernel, processor, machine, args)).collect(),
        });
    }
    if let Some(wanted) = &args.kernel {
        reports.retain(|report| !report.kernels.is_empty());
        ensure!(!reports.is_empty(), select::no_such_kernel(wanted, &code_objects));
    }
    Ok(Report {
        format_version: FORMAT_VERSION,
        targets: select::targets(&code_objects).iter().map(TargetId::to_string).collect(),
        code_objects: reports,
        skipped: skipped.into_iter().map(|entry| Skipped { id: entry.id, reason: entry.reason.to_string() }).collect(),
    })
}

/// The machine for each processor that has one. XNACK and SRAM ECC make no difference to occupancy.
fn machines(code_objects: &[CodeObject], gpu: Option<Machine>) -> Result<HashMap<&'static Processor, Machine>> {
    let mut machines = HashMap::new();
    for target in select::targets(code_objects).into_iter().map(|target| TargetId::new(target.processor)) {
        let machine = match &gpu {
            Some(gpu) => target.runs_on(&gpu.target_id()).then(|| gpu.clone()),
            None => fitting_preset(&target).map(|name| load_machine(name.as_ref())).transpose()?,
        };
        machines.extend(machine.map(|machine| (target.processor, machine)));
    }
    if let Some(gpu) = gpu {
        let (present, processor) = (select::target_list(code_objects), gpu.processor().name);
        ensure!(!machines.is_empty(), "its code is for {present}, but the GPU ({}) is {processor}", gpu.origin());
    }
    Ok(machines)
}
