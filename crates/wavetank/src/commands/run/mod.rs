//! `wavetank run`: becomes the user's program, with the stand-in driver preloaded.

mod cache;
mod system;

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use wavetank_driver::Settings;

use self::cache::Cache;
use super::options::MachineOptions;

/// The statuses that a shell would give.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run an unmodified ROCm program on the simulated GPU
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    machine: MachineOptions,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, threads) = args.machine.load()?;
    let files = wavetank_driver::files(&machine)?;
    let cache = Cache::open()?;
    let library = cache.library(system::preload_library())?;
    let settings = Settings { files: cache.tree(&files)?, threads };

    let (program, arguments) = args.command.split_first().expect("clap requires a program");
    let mut command = Command::new(program);
    command.args(arguments).env("LD_PRELOAD", preloads(&library));
    command.env(Settings::VARIABLE, serde_json::to_string(&settings)?);
    system::pass_on_sigpipe(&mut command);
    // The program takes over this process, so its streams, signals and status need no forwarding.
    let error = command.exec();

    let (name, is_here) = (program.display(), Path::new(program).is_file());
    let not_found = error.kind() == ErrorKind::NotFound;
    match (not_found, program.as_encoded_bytes().contains(&b'/')) {
        (true, false) if is_here => eprintln!("error: `{name}` is not on PATH; for the one here, write `./{name}`"),
        (true, false) => eprintln!("error: `{name}` is not on PATH"),
        (true, true) if is_here => eprintln!("error: cannot run `{name}`: the interpreter that it names is missing"),
        _ => eprintln!("error: cannot run `{name}`: {error}"),
    }
    Ok(ExitCode::from(if not_found { NOT_FOUND } else { CANNOT_EXECUTE }))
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
