//! The model's counters, through `wavetank profile` and `analyze`, against those that AMD published for real GPUs in
//! the tutorial and the test recordings of ROCm Compute Profiler 3.3.

mod experiments;
mod vcopy;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;
use wavetank_testkit::HipKit;

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/counters").join(name)
}

/// One dispatch's metrics by their keys, and its counters by their names. A blank is absent.
type Figures = HashMap<String, f64>;

/// Each kernel's dispatches, in order.
type Profile = HashMap<String, Vec<Figures>>;

fn profile(source: &str, target: &str, options: &[&str], arguments: &[&str]) -> Option<Profile> {
    let program = HipKit::find()?.compile(file(source), &["-O3", &format!("--offload-arch={target}")]);
    let scratch = tempfile::tempdir().unwrap();
    let wavetank = |words: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        command.current_dir(&scratch).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.timeout(Duration::from_secs(400)).args(words.split(' '));
        command
    };
    let mut profile = wavetank("profile -p recording --no-roof --mfma fast");
    profile.args(options).arg("--").arg(program).args(arguments).assert().success();
    let analysis = wavetank("analyze recording --per-dispatch --json -b 6 7 10 11 12 16 17").assert().success();
    let analysis: Value = serde_json::from_slice(&analysis.get_output().stdout).unwrap();

    let mut kernels = Profile::new();
    let mut counters = csv::Reader::from_path(scratch.path().join("recording/pmc_perf.csv")).unwrap();
    for row in counters.deserialize::<HashMap<String, String>>().map(Result::unwrap) {
        let mut figures: Figures =
            row.iter().filter_map(|(name, text)| Some((name.clone(), text.parse().ok()?))).collect();
        let dispatch = items(&analysis["per_dispatch"]).find(|it| it["id"].as_f64() == Some(figures["Dispatch_ID"]));
        let tables = items(&dispatch.unwrap()["blocks"]).flat_map(|block| items(&block["tables"]));
        let metric = |row: &Value| Some((row["key"].as_str()?.to_owned(), row["cells"][0]["value"].as_f64()?));
        figures.extend(tables.flat_map(|table| items(&table["rows"])).filter_map(metric));
        kernels.entry(row["Kernel_Name"].trim_end_matches(".kd").to_owned()).or_default().push(figures);
    }
    Some(kernels)
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

/// What hardware gave, and how near the model must come.
#[derive(Clone, Copy, Debug)]
enum Hardware {
    Exactly(u64),
    /// Within 5 points.
    Percent(f64),
    /// The second is the tolerance, in percent of the first.
    Near(f64, f64),
    Blank,
}

impl Hardware {
    fn admits(self, model: Option<f64>) -> bool {
        match (self, model) {
            (Hardware::Exactly(count), Some(model)) => model == count as f64,
            (Hardware::Percent(percent), Some(model)) => (model - percent).abs() <= 5.0,
            (Hardware::Near(value, percent), Some(model)) => (model - value).abs() <= value * percent / 100.0,
            (hardware, model) => matches!((hardware, model), (Hardware::Blank, None)),
        }
    }
}

/// Gathers every figure that the model misses, so that one run shows them all.
#[derive(Default)]
struct Differences(Vec<(String, Hardware, Option<f64>)>);

impl Differences {
    fn compare(&mut self, case: &str, figures: &Figures, key: &str, hardware: Hardware) {
        let model = figures.get(key).copied();
        if !hardware.admits(model) {
            self.0.push((format!("{case}: {key}"), hardware, model));
        }
    }

    fn compare_all(&mut self, case: &str, figures: &Figures, expected: &[(&str, Hardware)]) {
        expected.iter().for_each(|&(key, hardware)| self.compare(case, figures, key, hardware));
    }

    /// Fails on a difference that is not known, and on a known one that has gone.
    fn are_just(self, known: &[&str]) {
        let new = self.0.iter().filter(|(name, ..)| !known.contains(&name.as_str()));
        let new = new.map(|(name, hardware, model)| format!("{name} is {model:?}, and {hardware:?} on hardware"));
        let gone = known.iter().filter(|&known| self.0.iter().all(|(name, ..)| name != known));
        let gone = gone.map(|name| format!("{name} now agrees, so it is no longer a known difference"));
        let surprises: Vec<_> = new.chain(gone).collect();
        assert!(surprises.is_empty(), "\n{}", surprises.join("\n"));
    }
}
