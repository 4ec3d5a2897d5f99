//! `wavetank mca`: static analysis of assembly, or of a compiled kernel's loops.

mod flags;
mod kernel;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use wavetank_isa::{Isa, TargetId, TargetIdError, suggestion};
use wavetank_machine::{DEFAULT_PRESET, Machine};
use wavetank_mca::{MAX_SOURCE_BYTES, Program, Report, Target, declared_target};
use wavetank_object::Contents;
use wavetank_report::printable;

pub use self::flags::{Args, respell};
use crate::commands::launch::files;

pub fn main(args: Args) -> Result<ExitCode> {
    let name = if is_standard(&args.file) { "<stdin>".into() } else { args.file.display().to_string() };
    let target = args.mcpu.as_deref().map(parse_target).transpose().context("-mcpu")?;
    let identity = |path: &Path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|it| (it.dev(), it.ino()));
    let input = identity(if is_standard(&args.file) { Path::new("/dev/stdin") } else { &args.file });
    let is_input = !is_standard(&args.output) && input.is_some() && input == identity(&args.output);
    ensure!(!is_input, "{name} is the input; choose another file for -o");

    let file = read(&args.file).with_context(|| format!("cannot read {name}"))?;
    if Contents::is_compiled(&file) {
        ensure!(args.views().timeline.is_none(), "{name}: --timeline takes assembly, such as `wavetank disasm` prints");
        let (mut report, target) = (Vec::new(), target.map(|target| with_features(target, &args.mattr)));
        kernel::report(&mut report, &file, args.kernel.as_deref(), target, args.json).context(name)?;
        write(&args.output, |out| out.write_all(&report))?;
    } else {
        report_on_assembly(&args, &name, &file, target)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn report_on_assembly(args: &Args, name: &str, file: &[u8], target: Option<TargetId>) -> Result<()> {
    ensure!(args.kernel.is_none(), "{name}: --kernel takes compiled code; in assembly, use LLVM-MCA-BEGIN and -END");
    ensure!(file.len() <= MAX_SOURCE_BYTES, "{name}: it is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
    ensure!(!file.contains(&0), "{name}: it is neither assembly in UTF-8 nor a code object, bundle or executable");
    let source = String::from_utf8_lossy(file);
    let processor = match (target, declared_target(&source)) {
        (Some(target), _) => target.processor,
        (_, Some(declared)) => parse_target(declared).with_context(|| format!("{name}: its target"))?.processor,
        _ => Machine::load(DEFAULT_PRESET)?.0.processor(),
    };
    let known = || Isa::ALL.map(Isa::name).join(", ");
    let isa = processor.isa.with_context(|| format!("{} is not supported; these are: {}", processor.name, known()))?;

    let program = Program::read(isa, &source, args.bad_lines()).map_err(|error| anyhow!("{name}:{error}"))?;
    program.skipped.iter().for_each(|error| eprintln!("warning: {name}:{error}"));
    ensure!(!program.regions.is_empty(), "{name}: no assembly instructions found");
    if target.is_none() && declared_target(&source).is_none() {
        eprintln!("note: this is for {}; choose another processor with -mcpu", processor.name);
    }
    let report = Report::new(&program, args.views()).context(name.to_owned())?;
    report.warnings().iter().for_each(|warning| eprintln!("{warning}"));
    let target = Target { triple: &args.mtriple, processor: processor.name };
    write(&args.output, |out| if args.json { report.write_json(out, target) } else { report.write_text(out) })
}

fn parse_target(text: &str) -> Result<TargetId> {
    // LLVM has dropped these early names of the same processor.
    text.replace("gfx940", "gfx942").replace("gfx941", "gfx942").parse().map_err(|error: TargetIdError| {
        let is_unknown = matches!(error, TargetIdError::UnknownProcessor(_));
        let nearest = if is_unknown { suggestion(text, Isa::ALL.map(Isa::name)) } else { String::new() };
        anyhow!("{}{nearest}", printable(&error.to_string()))
    })
}

/// They choose among a bundle's code objects.
fn with_features(mut target: TargetId, features: &[String]) -> TargetId {
    for feature in features {
        match feature.split_at(1) {
            (sign, "xnack") => target.xnack = (sign == "+").into(),
            (sign, "sramecc") => target.sramecc = (sign == "+").into(),
            _ => {}
        }
    }
    target
}

fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Stops just past the limit for assembly, unless it is compiled code.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut input: Box<dyn Read> = if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    input.by_ref().take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if Contents::is_compiled(&bytes) {
        input.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn write(path: &Path, report: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        report(&mut out)?;
        Ok(out.flush()?)
    };
    if is_standard(path) {
        buffered(&mut io::stdout().lock())
    } else if fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir()) {
        // A device or a pipe, such as /dev/null, cannot be replaced.
        buffered(&mut File::create(path).with_context(|| format!("cannot write {}", path.display()))?)
    } else {
        files::save_with(path, |file| buffered(file))
    }
}
