//! The `wavetank` command line.

mod commands;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The exit status for input that we refuse, the same as clap's for a bad flag.
const BAD_INPUT: u8 = 2;

/// An AMD Instinct GPU in software.
#[derive(Parser)]
#[command(version = env!("WAVETANK_VERSION"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(commands::run::Args),
    Check(commands::check::Args),
    Profile(commands::profile::Args),
    Launch(commands::launch::Args),
    Demo(commands::demo::Args),
    #[command(alias = "analyse")]
    Analyze(Box<commands::analyze::Args>),
    Inspect(commands::inspect::Args),
    Disasm(commands::disasm::Args),
    Mca(commands::mca::Args),
    Gpu(commands::gpu::Args),
    Targets(commands::targets::Args),
    Doctor(commands::doctor::Args),
}

fn run() -> anyhow::Result<ExitCode> {
    match Cli::parse_from(commands::mca::respell(std::env::args_os().collect())?).command {
        Command::Run(args) => commands::run::main(args),
        Command::Check(args) => commands::check::main(args),
        Command::Profile(args) => commands::profile::main(args),
        Command::Launch(args) => commands::launch::main(args),
        Command::Demo(args) => commands::demo::main(args),
        Command::Analyze(args) => commands::analyze::main(*args),
        Command::Inspect(args) => commands::inspect::main(args),
        Command::Disasm(args) => commands::disasm::main(args),
        Command::Mca(args) => commands::mca::main(args),
        Command::Gpu(args) => commands::gpu::main(args),
        Command::Targets(args) => commands::targets::main(args),
        Command::Doctor(args) => commands::doctor::main(args),
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let closed_pipe = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe;
        if error.downcast_ref().is_some_and(closed_pipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(BAD_INPUT)
    })
}
