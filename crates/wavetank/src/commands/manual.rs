//! `wavetank completions` and the man pages, both made from the flags themselves.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

/// Print the script that completes wavetank's commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(wavetank completions bash)")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

/// Write a man page for each command
#[derive(clap::Args)]
pub struct ManPages {
    folder: PathBuf,
}

pub fn completions(Completions { shell }: Completions, command: Command) -> Result<ExitCode> {
    // The generators would offer hidden commands too.
    let visible = command.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
    let (mut command, mut script) =
        (Command::new("wavetank").version(env!("WAVETANK_VERSION")).subcommands(visible), Vec::new());
    clap_complete::generate(shell, &mut command, "wavetank", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man_pages(ManPages { folder }: ManPages, command: Command) -> Result<ExitCode> {
    clap_mangen::generate_to(command, &folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
