//! Times `wavetank mca` against llvm-mca, on compiled kernels.

use std::num::NonZeroUsize;
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use wavetank_testkit::{HipKit, workspace_root};

use crate::footprint::{medians, take_turns};
use crate::report::{FORMAT_VERSION, ProcessCost};
use crate::{cpu_name, show_progress};

const INSTRUCTIONS: usize = 10_000;
const EXAMPLES: [&str; 3] = ["gemm", "softmax", "black_scholes"];
const FLAGS: [&[&str]; 4] = [&[], &["--iterations=1"], &["--timeline"], &["--json"]];

#[derive(clap::Args)]
pub struct Options {
    /// Timed runs of each command
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    format_version: u32,
    cpu: String,
    runs: usize,
    instructions: usize,
    cases: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    flags: String,
    wavetank: ProcessCost,
    llvm_mca: ProcessCost,
    ratio: f64,
}

pub fn main(options: &Options) -> Result<()> {
    let source = tempfile::NamedTempFile::new()?;
    fs::write(&source, instructions(&HipKit::installed().map_err(|reason| anyhow!(reason))?)?)?;
    let measure = |flags: &[&str]| {
        show_progress(&[&["mca"], flags].concat().join(" "));
        let (mut ours, mut theirs) =
            (Command::new(env::current_exe()?.with_file_name("wavetank")), Command::new("llvm-mca-22"));
        for command in [ours.arg("mca"), &mut theirs] {
            command.args(["-mtriple=amdgcn", "-mcpu=gfx942"]).args(flags).arg(source.path());
        }
        // The two spell whole numbers differently in JSON.
        ensure!(flags == ["--json"] || ours.output()? == theirs.output()?, "the reports differ with {flags:?}");
        let (ours, theirs, ratio) = take_turns(&mut ours, &mut theirs, options.runs.get())?;
        Ok(Case { flags: flags.join(" "), wavetank: medians(&ours), llvm_mca: medians(&theirs), ratio })
    };
    let cases = FLAGS.into_iter().map(measure).collect::<Result<_>>()?;
    let (format_version, runs) = (FORMAT_VERSION, options.runs.get());
    crate::print(&Report { format_version, cpu: cpu_name()?, runs, instructions: INSTRUCTIONS, cases }, options.json)
}

/// The examples' instructions, over and over.
fn instructions(kit: &HipKit) -> Result<String> {
    let mut assembly = String::new();
    for name in EXAMPLES {
        let source = workspace_root().join(format!("examples/{name}.hip"));
        assembly += &fs::read_to_string(kit.compile(source, &["-S", "--offload-device-only"]))?;
    }
    let is_instruction = |line: &&str| line.strip_prefix('\t').is_some_and(|rest| rest.starts_with(char::is_lowercase));
    let lines = assembly.lines().filter(is_instruction).filter(|line| !line.contains("s_endpgm"));
    Ok(lines.cycle().take(INSTRUCTIONS).flat_map(|line| [line, "\n"]).collect())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}; {} instructions; medians of {} runs\n", self.cpu, self.instructions, self.runs)?;
        writeln!(f, "Flags            LLVM ms  Our ms  Ratio  LLVM MB  Our MB")?;
        for Case { flags, wavetank: ours, llvm_mca: theirs, ratio } in &self.cases {
            write!(f, "{flags:<16} {:>7.0} {:>7.0} {ratio:>6.2} ", theirs.ms, ours.ms)?;
            writeln!(f, "{:>8.1} {:>7.1}", theirs.peak_mb, ours.peak_mb)?;
        }
        Ok(())
    }
}
