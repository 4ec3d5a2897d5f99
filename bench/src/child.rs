//! A program of `bench/programs` that stays alive between runs: for each line that it reads, it works and prints one.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use wavetank_testkit::workspace_root;

use crate::timing::Timed;

pub fn program(name: &str) -> PathBuf {
    workspace_root().join("bench/programs").join(name)
}

/// On an MI300X with one worker.
pub fn under_wavetank(program: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?.with_file_name("wavetank"));
    command.args(["run", "--gpu", "mi300x", "--threads", "1", "--"]).arg(program);
    Ok(command)
}

pub struct Child {
    process: process::Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    answers: Vec<String>,
}

impl Child {
    pub fn start(command: &mut Command) -> Result<Self> {
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = process.with_context(|| format!("cannot start {command:?}"))?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        Ok(Self { process, input, output: BufReader::new(output), answers: Vec::new() })
    }

    /// Lets it end, and returns the line that it printed for each run.
    pub fn finish(mut self) -> Result<Vec<String>> {
        drop(self.input);
        let status = self.process.wait()?;
        ensure!(status.success(), "the program failed ({status})");
        Ok(self.answers)
    }
}

impl Timed for Child {
    fn run(&mut self) -> Result<()> {
        let mut answer = String::new();
        self.input.write_all(b"\n").context("the program ended early")?;
        ensure!(self.output.read_line(&mut answer)? > 0, "the program ended early");
        self.answers.push(answer.trim_end().to_owned());
        Ok(())
    }
}
