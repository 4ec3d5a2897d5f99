//! Programs with one planted bug each, and their corrected twins. `planted/planted.h` explains the marks in them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;
use std::{fs, slice};

use assert_cmd::Command;
use serde::Deserialize;
use wavetank_testkit::HipKit;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const FAMILIES: [&str; 5] = ["memory", "values", "races", "assembly", "waiting"];
const KINDS: [&str; 13] = [
    "out-of-bounds",
    "use-after-free",
    "lds-out-of-bounds",
    "scratch-out-of-bounds",
    "read-only",
    "uninitialized",
    "lds-race",
    "global-race",
    "waitcnt",
    "hazard",
    "barrier",
    "deadlock",
    "nan",
];

#[derive(Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    kind: String,
    at: Place,
    other: Option<Place>,
}

#[derive(Deserialize)]
struct Place {
    file: Option<PathBuf>,
    line: Option<usize>,
}

#[derive(Debug, Default)]
struct Program {
    name: String,
    kind: String,
    line: usize,
    other_line: Option<usize>,
    side_effects: Vec<String>,
}

impl Program {
    fn is_found_by(&self, finding: &Finding, source: &Path) -> bool {
        let line_of = |place: &Place| place.line.filter(|_| place.file.as_deref() == Some(source));
        let found = (line_of(&finding.at), self.other_line.and(finding.other.as_ref()).and_then(line_of));
        let is_symmetric = self.kind.ends_with("-race") || self.kind == "barrier";
        let (line, other) = (Some(self.line), self.other_line);
        finding.kind == self.kind && (found == (line, other) || is_symmetric && found == (other, line))
    }

    fn may_cause(&self, finding: &Finding) -> bool {
        finding.kind == self.kind || self.side_effects.contains(&finding.kind)
    }
}

fn source_of(family: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/checking/planted/{family}.hip"))
}

fn programs_of(family: &str) -> Vec<Program> {
    let mut programs = Vec::new();
    for (line, text) in (1..).zip(fs::read_to_string(source_of(family)).unwrap().lines()) {
        if let Some((name, _)) = text.strip_prefix("PROGRAM(").and_then(|rest| rest.split_once(')')) {
            programs.push(Program { name: name.into(), ..Program::default() });
        }
        for word in text.split_once("// <- ").into_iter().flat_map(|(_, mark)| mark.split(' ')) {
            let program = programs.last_mut().expect("a mark is within a program");
            match word.strip_prefix('+') {
                Some(kind) => program.side_effects.push(kind.into()),
                None if word == "other" => program.other_line = Some(line),
                None => (program.kind, program.line) = (word.into(), line),
            }
        }
    }
    programs
}

/// Runs all of a family's programs before it fails, so that one run shows every miss.
fn assert_family(family: &str, (gpu, isa): (&str, &str), options: &[&str]) {
    let Some(kit) = HipKit::find() else { return };
    let (source, programs) = (source_of(family), programs_of(family));
    let executable = kit.compile(&source, &["-g", &format!("--offload-arch={isa}")]);
    let check = |version: &str, programs: &[Program]| {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command.env("XDG_CACHE_HOME", SCRATCH).current_dir(&folder).timeout(Duration::from_secs(60));
        command.args(["check", "--gpu", gpu, "--report", "report.json"]).args(options);
        command.arg("--").arg(&executable).arg(version).args(programs.iter().map(|it| &it.name));
        let output = command.output().unwrap();
        let json = fs::read(folder.path().join("report.json")).unwrap_or_else(|_| panic!("no report: {output:?}"));
        (output, serde_json::from_slice::<Report>(&json).unwrap().findings)
    };

    let mut failures = Vec::new();
    for program in &programs {
        let (output, findings) = check("bug", slice::from_ref(program));
        let is_found = findings.iter().any(|finding| program.is_found_by(finding, &source));
        if !(is_found && output.status.code() == Some(1) && findings.iter().all(|it| program.may_cause(it))) {
            failures.push(format!("{program:?}: {}", describe(&output)));
        }
    }
    // The twins share a process, since starting the runtime takes most of a run's time.
    let (output, findings) = check("fixed", &programs);
    let all_right = String::from_iter(programs.iter().map(|it| format!("{} is right\n", it.name)));
    if !(output.status.success() && findings.is_empty() && output.stdout == all_right.as_bytes()) {
        failures.push(format!("The twins: {}", describe(&output)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn describe(output: &Output) -> String {
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    format!("{}\n{stdout}{stderr}", output.status)
}

const MI300X: (&str, &str) = ("mi300x", "gfx942");
const MI210: (&str, &str) = ("mi210", "gfx90a");

#[test]
fn forty_programs_cover_every_kind() {
    let programs = Vec::from_iter(FAMILIES.into_iter().flat_map(programs_of));
    assert!(programs.len() >= 40, "there are only {}", programs.len());
    assert_eq!(BTreeSet::from_iter(programs.iter().map(|it| it.kind.as_str())), BTreeSet::from(KINDS));
}

#[test]
fn bad_accesses_are_found() {
    assert_family("memory", MI300X, &[]);
}

#[test]
fn bad_values_are_found() {
    assert_family("values", MI300X, &["--nan"]);
}

#[test]
fn races_are_found_on_cdna3() {
    assert_family("races", MI300X, &[]);
}

#[test]
fn races_are_found_on_cdna2() {
    assert_family("races", MI210, &[]);
}

#[test]
fn missing_waits_in_assembly_are_found() {
    assert_family("assembly", MI300X, &[]);
}

#[test]
fn missed_barriers_and_deadlocks_are_found() {
    assert_family("waiting", MI300X, &["--patience", "0.2"]);
}
