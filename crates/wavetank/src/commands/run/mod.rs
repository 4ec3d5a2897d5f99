//! `wavetank run`: starts the user's program with the stand-in driver preloaded, and ends as it does.

mod cache;
pub mod program;
mod summary;
mod supervisor;
pub mod system;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use wavetank_driver::{Settings, Supervision};
use wavetank_gpu::{Auditor, direct};
use wavetank_machine::Machine;

pub use self::cache::Cache;
pub use self::supervisor::Ending;
use self::supervisor::{News, Supervisor};
use super::launch::files;
use super::options::MachineOptions;
pub use super::options::Purpose;
use super::watch::signals;
use super::watch::{TIMED_OUT, WatchOptions};

/// The statuses that a shell would give.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Each allocation gets new pages of its own, a megabyte from the next, and the host leaves its copies to the GPU.
const FOR_CHECKING: [(&str, &str); 3] =
    [("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1"), ("HSA_SVM_GUARD_PAGES", "256"), ("ROC_ENABLE_LARGE_BAR", "0")];

/// Run an unmodified ROCm program on the simulated GPU
#[derive(clap::Args)]
pub struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,

    #[command(flatten)]
    pub machine: MachineOptions,

    /// How many GPUs the program sees [default: the machine file's `num_gpus`, or 1]
    #[arg(long, value_name = "N")]
    gpus: Option<u32>,

    #[command(flatten)]
    watch: WatchOptions,

    /// Afterwards, list the kernels that ran, on stderr
    #[arg(long)]
    summary: bool,

    /// Write that list to a file, as JSON
    #[arg(long, value_name = "FILE")]
    summary_json: Option<PathBuf>,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    Ok(Run::prepare(&args, Purpose::Run)?.execute()?.exit())
}

/// A program that has passed every check, and has yet to start. A command that builds on `run` may change the fields.
pub struct Run<'a> {
    args: &'a Args,
    pub machine: Machine,
    pub settings: Settings,
    /// Hears from the checker, if the settings turn that on.
    pub auditor: Option<Arc<dyn Auditor>>,
    /// Whether the caller has more to print on stdout afterwards.
    pub keeps_stdout: bool,
    is_static: bool,
    library: PathBuf,
    _cache: Cache,
}

impl<'a> Run<'a> {
    pub fn prepare(args: &'a Args, purpose: Purpose) -> anyhow::Result<Self> {
        let (machine, options) = args.machine.load_for(purpose)?;
        let machine = match args.gpus {
            Some(count) => machine.with_gpus(count).map_err(|reason| anyhow!("--gpus {count}: {reason}"))?,
            None => machine,
        };
        let (name, trace) = (&args.command[0], args.watch.trace(options.timing.is_some(), purpose == Purpose::Check)?);
        let path = program::find(name).unwrap_or_default();
        files::check_outputs(&Vec::from_iter(&args.summary_json), &[&path, &PathBuf::from(&args.machine.gpu)])?;
        let file = program::read(&path).unwrap_or_default();
        // HIP would skip the launches and say nothing.
        if let Some(misfit) = direct::misfit(&file, &machine) {
            bail!("{}: {misfit}", name.display());
        }
        ensure!(
            !program::is_gpu_code(&file),
            "{}: it is GPU code, not a program; `wavetank launch` runs its kernels",
            name.display()
        );
        let is_static = program::is_static(&file);
        drop(file);

        let cache = Cache::open()?;
        let library = cache.library(system::preload_library())?;
        let summary = args.summary || args.summary_json.is_some();
        let supervision = Supervision { address: String::new(), summary, trace };
        let settings = Settings {
            files: cache.tree(&wavetank_driver::files(&machine)?)?,
            threads: options.threads,
            engine: options.engine,
            fast_mfma: options.fast_mfma,
            timing: options.timing.as_ref().map(Into::into),
            check: None,
            shuffle: options.shuffle,
            supervision,
            profile: None,
        };
        Ok(Run { args, machine, settings, auditor: None, keeps_stdout: false, is_static, library, _cache: cache })
    }

    /// Runs the program to its end.
    pub fn execute(mut self) -> anyhow::Result<Ending> {
        // From here on, signals go to the program.
        let (args, mut supervisor) =
            (self.args, Supervisor::start(self.auditor.clone()).context("cannot listen for the program's drivers")?);
        self.settings.supervision.address = supervisor.address.clone();
        let (name, arguments) = args.command.split_first().expect("clap requires a program");
        let mut command = Command::new(name);
        command.args(arguments).env("LD_PRELOAD", preloads(&self.library));
        command.env(Settings::VARIABLE, serde_json::to_string(&self.settings)?);
        if self.settings.check.is_some() {
            command.envs(FOR_CHECKING.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        }
        system::pass_on_sigpipe(&mut command);
        supervisor.signals.hand_down(&mut command);
        let child = match command.spawn() {
            Ok(child) => child,
            Err(error) => return Ok(Ending::NotStarted(explain_failed_start(name, &error))),
        };
        if !self.keeps_stdout {
            system::let_go_of_streams();
        }
        let ending = supervisor.wait(child.id(), &args.watch)?;

        let news = supervisor.news();
        let note = unused_gpu(&news, name, self.is_static, &self.machine).map(|note| format!("note: {note}\n"));
        let table = args.summary.then(|| news.summary.to_string());
        _ = io::stderr().write_all(note.into_iter().chain(table).collect::<String>().as_bytes());
        if let Some(path) = &args.summary_json {
            files::save(path, news.summary.to_json().as_bytes())?;
        }
        Ok(ending)
    }
}

impl Ending {
    /// Ends this process as the program ended. If a signal killed that, this does not return.
    pub fn exit(self) -> ExitCode {
        ExitCode::from(match self {
            Ending::NotStarted(status) => status,
            Ending::TimedOut => TIMED_OUT,
            Ending::Exited(status) => {
                status.signal().map_or(status.code().unwrap_or(1) as u8, |signal| signals::die_of(signal))
            }
        })
    }
}

/// Why a program that may have wanted the GPU did not get it.
fn unused_gpu(news: &News, name: &OsStr, is_static: bool, machine: &Machine) -> Option<String> {
    let (name, processor) = (name.display(), machine.processor().name);
    let is_hidden =
        ["HIP", "ROCR", "CUDA"].iter().any(|prefix| env::var_os(format!("{prefix}_VISIBLE_DEVICES")).is_some());
    match (news.opened, news.adopted) {
        (false, _) if is_static => Some(format!(
            "`{name}` is statically linked, so it could not see wavetank's GPU; link it dynamically against glibc"
        )),
        (true, false) if !is_hidden => Some(format!(
            "`{name}` opened the GPU but never used it; if it found no device, its ROCm runtime is probably too old \
             for {processor}. `wavetank doctor` checks that"
        )),
        _ => None,
    }
}

fn explain_failed_start(program: &OsStr, error: &io::Error) -> u8 {
    let (name, is_here) = (program.display(), Path::new(program).is_file());
    let is_source =
        is_here && Path::new(program).extension().is_some_and(|it| ["hip", "cpp", "cu"].map(OsStr::new).contains(&it));
    let not_found = error.kind() == ErrorKind::NotFound;
    match (not_found, program.as_encoded_bytes().contains(&b'/')) {
        (true, false) if is_here => eprintln!("error: `{name}` is not on PATH; for the one here, write `./{name}`"),
        (true, false) => eprintln!("error: `{name}` is not on PATH"),
        (true, true) if is_here => eprintln!("error: cannot run `{name}`: the interpreter that it names is missing"),
        _ if is_source => eprintln!("error: cannot run `{name}`: source code must be compiled first"),
        _ => eprintln!("error: cannot run `{name}`: {error}"),
    }
    if not_found { NOT_FOUND } else { CANNOT_EXECUTE }
}

/// The user's own libraries stay first, as sanitizers require. That of an enclosing `wavetank run` gives way to ours.
fn preloads(library: &Path) -> OsString {
    let mut list = OsString::new();
    let existing = env::var_os("LD_PRELOAD").unwrap_or_default();
    for entry in env::split_paths(&existing).filter(|entry| !entry.as_os_str().is_empty() && !cache::is_library(entry))
    {
        list.extend([entry.as_os_str(), ":".as_ref()]);
    }
    list.push(library);
    list
}
