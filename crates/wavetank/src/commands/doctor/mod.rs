//! `wavetank doctor`: what this host has for running GPU programs, and what to do about the rest.

mod probe;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use serde::Serialize;
use wavetank_gpu::Host;
use wavetank_machine::Machine;

use super::options::{MachineOptions, hiding};
use super::run::{Cache, program};

const FORMAT_VERSION: u32 = 1;
const HIP_LIBRARY: &str = "libamdhip64.so";
const PROBE_SECONDS: &str = "30";

/// Check this host's runtime, compiler and processor
#[derive(clap::Args)]
#[command(mut_args = hiding(&["mfma", "engine", "shuffle", "timing", "sample", "max_ticks"]))]
pub struct Args {
    #[command(flatten)]
    machine: MachineOptions,

    /// Print the findings as JSON
    #[arg(long)]
    json: bool,

    /// Be the program that asks this HIP library what it sees
    #[arg(long, hide = true)]
    probe: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    /// Some uses of wavetank need it.
    Missing,
    /// It is there, and does not work.
    Problem,
}

#[derive(Serialize)]
struct Finding {
    subject: &'static str,
    status: Verdict,
    found: String,
    advice: Option<String>,
}

fn ok(subject: &'static str, found: String) -> Finding {
    Finding { subject, status: Verdict::Ok, found, advice: None }
}

fn amiss(subject: &'static str, status: Verdict, found: impl Into<String>, advice: impl Into<String>) -> Finding {
    Finding { subject, status, found: found.into(), advice: Some(advice.into()) }
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(library) = &args.probe {
        return probe::report(library).map(|()| ExitCode::SUCCESS);
    }
    let (machine, options) = args.machine.load()?;
    let findings =
        [processor(options.threads.get()), cache(), runtime(&args.machine.gpu, &machine), compiler(&machine)];

    let mut stdout = io::stdout().lock();
    if args.json {
        writeln!(stdout, "{:#}", serde_json::json!({ "format_version": FORMAT_VERSION, "findings": findings }))?;
    } else {
        for Finding { subject, status, found, advice } in &findings {
            let status = ["ok", "missing", "problem"][*status as usize];
            writeln!(stdout, "{status:<8} {subject:<10} {found}")?;
            advice.iter().try_for_each(|advice| writeln!(stdout, "{:20}{advice}", ""))?;
        }
    }
    Ok(ExitCode::from(u8::from(findings.iter().any(|finding| finding.status == Verdict::Problem))))
}

fn processor(threads: usize) -> Finding {
    match Host::detect() {
        Host::PORTABLE => amiss(
            "processor",
            Verdict::Missing,
            format!("no AVX2 and FMA; threads: {threads}"),
            "Results are the same, but several times slower. In a virtual machine, pass the host's features through.",
        ),
        host => ok("processor", format!("{}, 8 lanes at a time; threads: {threads}", host.name())),
    }
}

fn cache() -> Finding {
    match Cache::open() {
        Ok(cache) => ok("cache", cache.folder().display().to_string()),
        Err(error) => {
            amiss("cache", Verdict::Problem, format!("{error:#}"), "Set XDG_CACHE_HOME to a folder of your own.")
        }
    }
}

/// The installations that the environment names, and then the usual one.
fn prefixes() -> impl Iterator<Item = PathBuf> {
    ["ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from)
        .chain(["/opt/rocm".into()])
}

/// The files in a folder whose names begin so, the last in order of version first.
fn named_like(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
        .map(|entry| entry.path())
        .collect();
    files.sort_by_key(|file| std::cmp::Reverse((file.as_os_str().len(), file.clone())));
    files
}

fn runtime(gpu: &OsStr, machine: &Machine) -> Finding {
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let system = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/local/lib", "/usr/lib"].map(PathBuf::from);
    let folders = env::split_paths(&search_path).chain(prefixes().map(|prefix| prefix.join("lib"))).chain(system);
    let Some(library) = folders.flat_map(|folder| named_like(&folder, HIP_LIBRARY)).next() else {
        return amiss(
            "runtime",
            Verdict::Missing,
            format!("no {HIP_LIBRARY} in LD_LIBRARY_PATH, ROCM_PATH, the conda environment or the system's folders"),
            "HIP programs need one, unless they bring their own: install ROCm, or conda-forge's hip-runtime-amd. If you have one, set ROCM_PATH.",
        );
    };
    let asked = env::current_exe().and_then(|this| {
        let run = ["run".as_ref(), "--timeout".as_ref(), PROBE_SECONDS.as_ref(), "--gpu".as_ref(), gpu, "--".as_ref()];
        Command::new(&this).args::<[&OsStr; 6], _>(run).arg(&this).args(["doctor", "--probe"]).arg(&library).output()
    });
    let (name, processor) = (library.display(), machine.processor().name);
    let answer = asked.map_err(|error| error.to_string()).and_then(|output| {
        let said =
            || String::from_utf8_lossy(&output.stderr).lines().next().map_or(output.status.to_string(), str::to_owned);
        serde_json::from_slice::<probe::Answer>(&output.stdout).map_err(|_| said())
    });
    match answer {
        Ok(probe::Answer { version, devices: devices @ 1.. }) => {
            ok("runtime", format!("HIP {version} ({name}) sees {devices} x {}", machine.name()))
        }
        Ok(probe::Answer { version, .. }) => amiss(
            "runtime",
            Verdict::Problem,
            format!("HIP {version} ({name}) finds no device"),
            format!(
                "It may be too old for {processor}: use a newer ROCm or another `--gpu`. Check HIP_VISIBLE_DEVICES too."
            ),
        ),
        Err(cause) => amiss(
            "runtime",
            Verdict::Problem,
            format!("{name} fails: {cause}"),
            "Add its folder to LD_LIBRARY_PATH, or reinstall it.",
        ),
    }
}

fn compiler(machine: &Machine) -> Finding {
    let path = env::var_os("PATH").unwrap_or_default();
    let in_rocm = prefixes().map(|prefix| prefix.join("llvm/bin/clang")).filter(|clang| clang.is_file());
    let on_path = ["amdclang", "clang"].into_iter().filter_map(|name| program::find(name.as_ref()));
    let is_numbered = |clang: &PathBuf| {
        clang.to_string_lossy().rsplit_once("/clang-").is_some_and(|(_, rest)| rest.parse::<u32>().is_ok())
    };
    let numbered = env::split_paths(&path).flat_map(|folder| named_like(&folder, "clang-")).filter(is_numbered);
    let processor = machine.processor().name;
    let knows_it = |clang: &PathBuf| {
        let mut check = Command::new(clang);
        check.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-fsyntax-only", "-x", "c", "/dev/null"]);
        check.arg(format!("-mcpu={processor}")).output().is_ok_and(|output| output.status.success())
    };
    match in_rocm.chain(on_path).chain(numbered).find(knows_it) {
        Some(clang) => ok("compiler", format!("{} compiles for {processor}", clang.display())),
        None => amiss(
            "compiler",
            Verdict::Missing,
            format!("no clang on PATH or in ROCM_PATH knows {processor}"),
            "Programs that are already built need none, nor does Triton. To build HIP, install ROCm or a recent clang.",
        ),
    }
}
