//! `wavetank mca` on assembly, through the executable and against llvm-mca.

#[path = "../../../isa/tests/it/candidates.rs"]
mod candidates;
mod compiled;
mod instructions;
mod mistakes;
mod views;

use std::path::PathBuf;
use std::time::Duration;

use assert_cmd::Command;
use wavetank_testkit::tool;

/// Every view, with nothing cut off.
const EVERYTHING: &str = "--timeline --timeline-max-cycles=0 --timeline-max-iterations=2 --show-encoding";

/// Spaces separate the flags.
fn wavetank(flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.arg("mca").args(flags.split_whitespace());
    command
}

fn printed(command: &mut Command, source: &str) -> String {
    let output = command.write_stdin(source).timeout(Duration::from_secs(40)).output().unwrap();
    assert!(output.status.success(), "{command:?}: {:.2000}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn ours(flags: &str, source: &str) -> String {
    printed(&mut wavetank(flags), source)
}

struct LlvmMca(PathBuf);

impl LlvmMca {
    fn find() -> Option<Self> {
        tool("llvm-mca-22").map(Self)
    }

    /// Our report and theirs.
    fn both(&self, processor: &str, flags: &str, source: &str) -> [String; 2] {
        let flags = format!("-mtriple=amdgcn-amd-amdhsa -mcpu={processor} {flags}");
        [ours(&flags, source), printed(Command::new(&self.0).args(flags.split_whitespace()), source)]
    }

    fn assert_agrees(&self, processor: &str, flags: &str, source: &str) {
        let [ours, theirs] = self.both(processor, flags, source);
        assert!(ours == theirs, "{processor} {flags}\n{}", differences(&ours, &theirs));
    }
}

/// The first few pairs of lines that differ.
fn differences(ours: &str, theirs: &str) -> String {
    let pairs = Vec::from_iter(ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs));
    let shown = pairs.iter().take(12).map(|(ours, theirs)| format!("ours {ours:.300}\nLLVM {theirs:.300}\n"));
    let [ours, theirs] = [ours, theirs].map(|report| report.lines().count());
    format!("{} of our {ours} lines and LLVM's {theirs} differ:\n{}", pairs.len(), String::from_iter(shown))
}

/// Returns how many regions the reports have.
fn assert_same_regions([ours, theirs]: [String; 2]) -> usize {
    let regions = |report| str::split(report, "] Code Region").skip(1);
    let wrong = Vec::from_iter(regions(&ours).zip(regions(&theirs)).filter(|(ours, theirs)| ours != theirs));
    let first_iteration = |region: &str| Vec::from_iter(region.lines().filter(|it| it.starts_with("[0,"))).join("\n");
    let shown = wrong.iter().take(2).map(|(ours, theirs)| first_iteration(theirs) + "\n" + &differences(ours, theirs));
    assert!(ours == theirs, "{} regions differ:\n{}", wrong.len(), String::from_iter(shown));
    regions(&theirs).count()
}

/// llvm-mca reads a comment twice if it looks ahead from the line before, so a directive comes between.
fn marker(word: &str) -> String {
    format!(".text\n; LLVM-MCA-{word}\n")
}
