//! The `wavetank` command line.

mod commands;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use wavetank_report::printable;

use crate::commands::secrets;

/// The exit status for input that we refuse, the same as clap's for a bad flag.
const BAD_INPUT: u8 = 2;

/// An AMD Instinct GPU in software.
#[derive(Parser)]
#[command(version = env!("WAVETANK_VERSION"), max_term_width = 120)]
#[command(
    after_help = "Start with `wavetank demo`. The manual is in the source's docs/, or a package's share/doc/wavetank."
)]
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
    Sweep(commands::sweep::Args),
    #[command(alias = "db")]
    Database(commands::database::Args),
    Inspect(commands::inspect::Args),
    Disasm(commands::disasm::Args),
    Mca(commands::mca::Args),
    Gpu(commands::gpu::Args),
    Targets(commands::targets::Args),
    Doctor(commands::doctor::Args),
    Completions(commands::manual::Completions),
    #[command(hide = true)]
    ManPages(commands::manual::ManPages),
    #[command(hide = true, name = wavetank_sweep::SUBCOMMAND)]
    SweepPoint(commands::sweep::PointArgs),
}

fn parse() -> anyhow::Result<Cli> {
    Cli::try_parse_from(commands::mca::respell(std::env::args_os().collect())?).map_err(|refusal| {
        let text = refusal.to_string();
        if secrets::hide(&text) == text {
            refusal.exit();
        }
        anyhow::anyhow!("{}", text.trim_start_matches("error: ").trim_end())
    })
}

fn run() -> anyhow::Result<ExitCode> {
    match parse()?.command {
        Command::Run(args) => commands::run::main(args),
        Command::Check(args) => commands::check::main(args),
        Command::Profile(args) => commands::profile::main(args),
        Command::Launch(args) => commands::launch::main(args),
        Command::Demo(args) => commands::demo::main(args),
        Command::Analyze(args) => commands::analyze::main(&args),
        Command::Sweep(args) => commands::sweep::main(args),
        Command::Database(args) => commands::database::main(args),
        Command::Inspect(args) => commands::inspect::main(args),
        Command::Disasm(args) => commands::disasm::main(args),
        Command::Mca(args) => commands::mca::main(args),
        Command::Gpu(args) => commands::gpu::main(args),
        Command::Targets(args) => commands::targets::main(args),
        Command::Doctor(args) => commands::doctor::main(args),
        Command::Completions(args) => commands::manual::completions(args, Cli::command()),
        Command::ManPages(args) => commands::manual::man_pages(args, Cli::command()),
        Command::SweepPoint(args) => commands::sweep::run_point(args),
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let closed_pipe = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe;
        if error.downcast_ref().is_some_and(closed_pipe) {
            return ExitCode::SUCCESS;
        }
        // Messages quote users' files, which must not steer the terminal. Tabs keep a quoted line's caret in place.
        let pieces = secrets::hide(&format!("error: {error:#}\n"));
        let pieces = pieces.split_inclusive(['\n', '\t']).map(|piece| {
            let text = piece.trim_end_matches(['\n', '\t']);
            printable(text) + &piece[text.len()..]
        });
        _ = std::io::stderr().write_all(String::from_iter(pieces).as_bytes());
        ExitCode::from(BAD_INPUT)
    })
}
