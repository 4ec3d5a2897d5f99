//! Our side: `wavetank launch`, since the checks are not in the public API.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;
use wavetank_testkit::HipKit;

use crate::simulator;
use crate::timing::{Prepared, Timed};
use crate::workloads::{Argument, Launch, Workload};

pub const ALL_CHECKS: [&str; 2] = ["--check", "--nan"];

/// Saves the code object in `folder`, and returns the command that launches it there on one thread.
pub fn command(folder: &Path, code_object: &[u8], grid: [u32; 3], block: [u32; 3]) -> Result<Command> {
    fs::write(folder.join("kernel.hsaco"), code_object)?;
    let sizes = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
    let mut command = Command::new(env::current_exe()?.with_file_name("wavetank"));
    command.current_dir(folder).args(["launch", "kernel.hsaco", "--gpu", "mi300x", "--threads", "1"]);
    command.args(["--grid", &sizes(grid), "--block", &sizes(block)]);
    Ok(command)
}

/// Each run is a new process, which starts from the buffers' first contents.
pub struct CheckedKernel {
    folder: TempDir,
    command: Command,
    outputs: Vec<String>,
    /// Of each run so far.
    pub kernel_ms: Vec<f64>,
}

#[derive(Deserialize)]
struct Outcome {
    host_seconds: f64,
}

impl CheckedKernel {
    pub fn prepare(kit: &HipKit, workload: &Workload, launch: &Launch) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut command = command(folder.path(), &simulator::compile(kit, workload), launch.grid, launch.block)?;
        command.args(ALL_CHECKS).arg("--json");
        let mut outputs = Vec::new();
        for (index, argument) in launch.arguments.iter().enumerate() {
            command.arg("--arg").arg(match argument {
                Argument::U32(value) => format!("u32:{value}"),
                Argument::F32(value) => format!("f32:{value}"),
                Argument::Buffer(bytes, _) => {
                    fs::write(folder.path().join(format!("{index}.in")), bytes)?;
                    outputs.push(format!("{index}.out"));
                    format!("inout:raw:{index}.in:{index}.out")
                }
            });
        }
        Ok(Self { folder, command, outputs, kernel_ms: Vec::new() })
    }
}

impl Timed for CheckedKernel {
    fn run(&mut self) -> Result<()> {
        let output = self.command.output().with_context(|| format!("cannot start {:?}", self.command))?;
        let findings = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the checked launch made a finding or failed ({})\n{findings}", output.status);
        self.kernel_ms.push(serde_json::from_slice::<Outcome>(&output.stdout)?.host_seconds * 1e3);
        Ok(())
    }
}

impl Prepared for CheckedKernel {
    fn buffers(&self) -> Result<Vec<Vec<u8>>> {
        self.outputs.iter().map(|name| Ok(fs::read(self.folder.path().join(name))?)).collect()
    }
}
