//! Predictions beside measurements, and the mean errors of each benchmark and each suite.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::gpus::{self, Gpu};

const FORMAT_VERSION: u32 = 1;
/// Shorter runs are mostly the overhead of a launch and two events.
const LONG_US: f64 = 20.0;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Applications,
    /// Applications that no parameter is tuned to.
    HeldOut,
    Curves,
    /// Curves that run only on request.
    OtherCurves,
    Roofline,
    PowerLimited,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    pub group: Group,
    pub gpu: String,
    pub benchmark: String,
    pub curve: String,
    /// What `x` counts. It is empty for a single figure.
    pub axis: String,
    pub x: f64,
    pub unit: String,
    pub measured: f64,
    pub predicted: f64,
    pub host_seconds: f64,
}

impl Point {
    /// A point with no figures yet.
    pub fn new(group: Group, gpu: &Gpu, benchmark: &str, curve: &str, axis: &str, unit: &str) -> Point {
        let [gpu, benchmark, curve, axis, unit] = [gpu.name, benchmark, curve, axis, unit].map(str::to_owned);
        Point { group, gpu, benchmark, curve, axis, x: 0.0, unit, measured: 0.0, predicted: 0.0, host_seconds: 0.0 }
    }

    pub fn at(&self, x: f64, measured: f64) -> Point {
        Point { x, measured, ..self.clone() }
    }

    /// In percent of the measured figure.
    pub fn error(&self) -> f64 {
        100.0 * (self.predicted / self.measured - 1.0)
    }

    pub fn curve_name(&self) -> String {
        if self.curve.is_empty() { self.benchmark.clone() } else { format!("{}/{}", self.benchmark, self.curve) }
    }

    pub fn title(&self) -> String {
        let x = if self.axis.is_empty() { String::new() } else { self.x.to_string() };
        format!("{:<6} {:<33} {x:>10}", self.gpu, self.curve_name())
    }

    pub fn heading() -> String {
        format!("{:<51} {:>9} {:>9} {:<11} {:>8} {:>7}", "point", "measured", "predicted", "", "error", "host")
    }

    pub fn line(&self) -> String {
        let Point { measured, predicted, unit, host_seconds, .. } = self;
        format!(
            "{} {measured:>9.1} {predicted:>9.1} {unit:<11} {:>+7.1}% {host_seconds:>5.1} s",
            self.title(),
            self.error()
        )
    }
}

#[derive(Serialize, Deserialize)]
pub struct Results {
    format_version: u32,
    pub seconds: f64,
    pub jobs: usize,
    pub settings: Vec<String>,
    pub points: Vec<Point>,
    pub failures: Vec<String>,
}

/// Errors are in percent.
#[derive(Serialize)]
pub struct Suite {
    pub name: String,
    /// The mean of its benchmarks' mean absolute errors.
    pub error: f64,
    pub benchmarks: Vec<Benchmark>,
}

#[derive(Serialize)]
pub struct Benchmark {
    pub name: String,
    pub points: usize,
    pub error: f64,
    /// The mean with signs.
    pub bias: f64,
    pub worst: f64,
}

impl Benchmark {
    pub fn of(points: &[&Point]) -> Benchmark {
        let errors = || points.iter().map(|point| point.error());
        Benchmark {
            name: points[0].benchmark.clone(),
            points: points.len(),
            error: mean(errors().map(f64::abs)),
            bias: mean(errors()),
            worst: errors().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or_default(),
        }
    }
}

impl Results {
    pub fn new(seconds: f64, jobs: usize, settings: Vec<String>) -> Results {
        Results { format_version: FORMAT_VERSION, seconds, jobs, settings, points: Vec::new(), failures: Vec::new() }
    }

    pub fn from_json(text: &str) -> Result<Results> {
        let results: Results = serde_json::from_str(text)?;
        ensure!(results.format_version == FORMAT_VERSION, "its format version is not {FORMAT_VERSION}");
        Ok(results)
    }

    pub fn to_json(&self) -> Result<String> {
        let mut json = serde_json::to_value(self)?;
        json["suites"] = serde_json::to_value(self.suites())?;
        Ok(serde_json::to_string_pretty(&json)?)
    }

    /// The points that `keep` accepts, in a list for each benchmark.
    pub fn benchmarks(&self, keep: impl Fn(&Point) -> bool) -> Vec<Vec<&Point>> {
        let points: Vec<_> = self.points.iter().filter(|point| keep(point)).collect();
        points.chunk_by(|a, b| a.benchmark == b.benchmark).map(<[_]>::to_vec).collect()
    }

    pub fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        let mut add = |name: String, keep: &dyn Fn(&Point) -> bool| {
            let benchmarks: Vec<_> = self.benchmarks(keep).iter().map(|points| Benchmark::of(points)).collect();
            if !benchmarks.is_empty() {
                suites.push(Suite {
                    name,
                    error: mean(benchmarks.iter().map(|benchmark| benchmark.error)),
                    benchmarks,
                });
            }
        };
        for (name, group) in [("MI300A applications", Group::Applications), ("MI300A held out", Group::HeldOut)] {
            add(name.to_owned(), &|point| point.group == group);
            add(format!("{name}, above {LONG_US} µs"), &|point| point.group == group && point.measured > LONG_US);
        }
        for gpu in gpus::ALL {
            let is_curve = |point: &Point| matches!(point.group, Group::Curves | Group::OtherCurves);
            add(format!("{} curves", gpu.name.to_uppercase()), &|point| is_curve(point) && point.gpu == gpu.name);
        }
        add("MI200 roofline".to_owned(), &|point| point.group == Group::Roofline);
        add("MI300X at its power limit".to_owned(), &|point| point.group == Group::PowerLimited);
        suites
    }

    /// A Markdown table that also reads well as text.
    pub fn tables(&self) -> String {
        let row = |[suite, name, points, error, bias, worst]: [&str; 6]| {
            format!("| {suite:<32} | {name:<22} | {points:>6} | {error:>10} | {bias:>7} | {worst:>11} |\n")
        };
        let mut table = row(["Suite", "Benchmark", "Points", "Mean error", "Bias", "Worst point"]);
        table += &row([&"-".repeat(32), &"-".repeat(22), "-----:", "---------:", "------:", "----------:"]);
        for suite in self.suites() {
            if suite.benchmarks.len() > 1 {
                let points: usize = suite.benchmarks.iter().map(|benchmark| benchmark.points).sum();
                let error = format!("**{:.1}%**", suite.error);
                table += &row([&suite.name, "**mean of benchmarks**", &points.to_string(), &error, "", ""]);
            }
            let title = if suite.benchmarks.len() > 1 { "" } else { &suite.name };
            for Benchmark { name, points, error, bias, worst } in &suite.benchmarks {
                let (error, bias, worst) = (format!("{error:.1}%"), format!("{bias:+.1}%"), format!("{worst:+.1}%"));
                table += &row([title, name, &points.to_string(), &error, &bias, &worst]);
            }
        }
        format!("{table}\nThe run took {:.1} minutes, with {} programs at a time.\n", self.seconds / 60.0, self.jobs)
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_benchmark_counts_once_and_errors_do_not_cancel() {
        let mut results = Results::new(0.0, 1, Vec::new());
        let figures = [
            (Group::Applications, "a", 10.0, 11.0),
            (Group::Applications, "a", 100.0, 70.0),
            (Group::Applications, "b", 10.0, 14.0),
            (Group::HeldOut, "c", 10.0, 20.0),
        ];
        for (group, name, measured, predicted) in figures {
            results.points.push(Point { measured, predicted, ..Point::new(group, &gpus::MI300A, name, "", "n", "us") });
        }
        let suites = Results::from_json(&results.to_json().unwrap()).unwrap().suites();
        let errors: Vec<_> = suites.iter().map(|suite| (suite.name.as_str(), suite.error.round())).collect();
        let expected =
            [("MI300A applications", 30.0), ("MI300A applications, above 20 µs", 30.0), ("MI300A held out", 100.0)];
        assert_eq!(errors, expected);
        assert_eq!(suites[0].benchmarks[0].bias.round(), -10.0);
        assert_eq!(suites[1].benchmarks.len(), 1);
    }
}
