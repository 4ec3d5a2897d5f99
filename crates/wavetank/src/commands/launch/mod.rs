//! `wavetank launch`: one kernel, with its arguments from the command line.

mod buffers;
mod element;
pub mod files;
mod npy;
mod syntax;

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use wavetank_gpu::direct::{self, DEFAULT_STACK_SIZE, Kernel, Launch, Program};
use wavetank_gpu::{Checker, Device};

use self::syntax::Form;
use super::check::CheckFlags;
use super::options::{MachineOptions, Purpose};
use super::profile::{self, ProfileOptions};
use super::watch::WatchOptions;

const FORMAT_VERSION: u32 = 1;

/// Run one kernel from a file, with no ROCm installed
#[derive(clap::Args)]
#[command(after_help = syntax::FORMS)]
pub struct Args {
    /// A code object, an offload bundle, or a HIP executable or library
    file: PathBuf,

    /// The kernel's name or symbol; needed if the file has several
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,

    /// The number of workgroups
    #[arg(long, value_name = "X[,Y,Z]", value_parser = syntax::dimensions)]
    grid: [u32; 3],

    /// The number of work-items in each workgroup
    #[arg(long, value_name = "X[,Y,Z]", value_parser = syntax::dimensions)]
    block: [u32; 3],

    /// Dynamic LDS for each workgroup
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,

    /// Stack for each work-item, if the compiler could not tell how much it needs
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_STACK_SIZE)]
    stack: u32,

    /// The kernel's next argument, in one of the forms below
    #[arg(long = "arg", value_name = "FORM")]
    arguments: Vec<String>,

    #[command(flatten)]
    machine: MachineOptions,

    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,

    /// Look for bugs, as `wavetank check` does
    #[arg(long, help_heading = "Checking", conflicts_with_all = ["profile", "trace"])]
    check: bool,

    #[command(flatten)]
    check_flags: CheckFlags,

    #[command(flatten)]
    watch: WatchOptions,

    #[command(flatten)]
    profile: ProfileOptions,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let place = |index: usize| format!("argument {} ({})", index + 1, args.arguments[index]);
    let forms = args.arguments.iter().enumerate().map(|(index, text)| Form::parse(text).with_context(|| place(index)));
    let forms = forms.collect::<Result<Vec<_>>>()?;
    let machine_file = PathBuf::from(&args.machine.gpu);
    let (mut inputs, mut outputs) = (vec![&args.file, &machine_file], Vec::new());
    forms.iter().for_each(|form| form.collect_files(&mut inputs, &mut outputs));
    files::check_outputs(&outputs, &inputs)?;

    ensure!(args.check || !args.check_flags.are_given(), "the flags that choose or report findings need --check");
    let audit =
        args.check.then(|| args.check_flags.begin(Vec::new(), &[&inputs[..], &outputs].concat())).transpose()?;
    let (machine, mut options) =
        args.machine.load_for(if args.check { Purpose::Check } else { args.profile.purpose() })?;
    options.checker = audit.as_ref().map(|audit| Arc::new(Checker::new(audit.options)));
    let device = direct::device(machine, options)?;
    audit.iter().for_each(|audit| device.set_auditor(audit.clone()));
    let subject = args.kernel.as_deref().or_else(|| args.file.file_stem()?.to_str()).unwrap_or_default();
    let profile = args.profile.begin(&device, &args.machine, subject)?;
    let watcher = args.watch.watch(&device)?;
    let kernel = match load_kernel(&device, &args) {
        Ok(kernel) => kernel,
        // Loading runs the program's constructors.
        Err(error) => match error.downcast_ref() {
            Some(fault @ direct::Error::Fault { .. }) => return report_fault(fault, args.json),
            _ => return Err(error.context(args.file.display().to_string())),
        },
    };

    let (mut buffers, mut arguments) = (Vec::new(), Vec::new());
    for (index, form) in forms.iter().enumerate() {
        arguments.push(buffers::argument(&device, form, &mut buffers).with_context(|| place(index))?);
        if let (Form::Buffer { .. }, Some(buffer), Some(parameter)) =
            (form, buffers.last(), kernel.parameters().get(index))
            && let Some(mismatch) = buffer.mismatch(parameter)
        {
            eprintln!("warning: {}: {mismatch}", place(index));
        }
    }

    let start = Instant::now();
    let launch = Launch { grid: args.grid, block: args.block, lds: args.lds, stack: args.stack, arguments };
    let outcome = kernel.launch(&launch);
    let seconds = start.elapsed().as_secs_f64();
    drop(watcher);
    let has_findings = audit.map_or(Ok(false), |audit| audit.conclude())?;
    let statistics = match outcome {
        Err(fault @ direct::Error::Fault { .. }) => return report_fault(&fault, args.json),
        outcome => outcome?,
    };
    files::save_results(&buffers)?;
    let folder = profile.map_or(Ok(None), |profile| profile.save(None))?;

    let (mut stdout, gpu) = (io::stdout().lock(), device.machine());
    let (waves, instructions) = (statistics.waves, statistics.instructions);
    let predicted_ns = statistics.simulated.map(|[start, end]| end - start);
    if args.json {
        let mut report = json!({
            "format_version": FORMAT_VERSION,
            "status": if has_findings { "findings" } else { "ok" },
            "gpu": gpu.name(),
            "target": gpu.target_id().to_string(),
            "kernel": kernel.name(),
            "symbol": kernel.symbol(),
            "grid": args.grid,
            "block": args.block,
            "waves": waves,
            "instructions": instructions,
            "host_seconds": seconds,
            "outputs": outputs,
        });
        predicted_ns.into_iter().for_each(|time| report["predicted_ns"] = time.into());
        folder.iter().for_each(|folder| report["profile"] = folder.to_string_lossy().into());
        writeln!(stdout, "{report:#}")?;
    } else {
        let (waves, instructions) = (counted(waves, "wave"), counted(instructions, "instruction"));
        let predicted = predicted_ns.map(|time| format!(", {:.2} us predicted", time as f64 / 1e3)).unwrap_or_default();
        writeln!(stdout, "ran `{}` on {}: {waves}, {instructions}{predicted}", kernel.name(), gpu.name())?;
        outputs.into_iter().chain(&folder).try_for_each(|output| writeln!(stdout, "wrote {}", output.display()))?;
        folder.iter().try_for_each(|folder| profile::print_summary(folder))?;
    }
    Ok(if has_findings { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn load_kernel(device: &Arc<Device>, args: &Args) -> Result<Kernel> {
    let mut bytes = Vec::new();
    files::open(&args.file)?.0.read_to_end(&mut bytes)?;
    Program::new(device, &bytes)?.kernel(args.kernel.as_deref()).map_err(|error| match error {
        direct::Error::Launch(choices) if args.kernel.is_none() => anyhow!("{choices}\nchoose with `--kernel NAME`"),
        other => other.into(),
    })
}

fn report_fault(fault: &direct::Error, json: bool) -> Result<ExitCode> {
    eprintln!("error: {fault}");
    if json {
        let report = json!({ "format_version": FORMAT_VERSION, "status": "fault", "report": fault.to_string() });
        // A closed pipe must not turn the fault into a success.
        let _ = writeln!(io::stdout(), "{report:#}");
    }
    Ok(ExitCode::FAILURE)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
