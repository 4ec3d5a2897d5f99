//! What a name in a condition stands for.

use wavetank_recording::Architecture;

use super::Run;
use super::parse::Dimension;
use crate::activity::Meter;
use crate::activity::figures::{self, Figure};
use crate::metrics::{Cell, Evaluator, MetricRef, find_metric};
use crate::text::excerpt;

const TIMES: [(&str, Statistic); 4] = [
    ("time", Statistic::Total),
    ("mean_time", Statistic::Mean),
    ("median_time", Statistic::Median),
    ("dispatches", Statistic::Count),
];

/// Of the durations of the dispatches selected.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    Total,
    Mean,
    Median,
    Count,
}

pub enum Operand {
    Durations(Statistic),
    Figure(&'static Figure),
    Counter(String),
    Metric(MetricRef),
}

impl Operand {
    /// An id means what it does in the first run that has it, so that it is one metric on every architecture.
    pub fn find(name: &str, runs: &[Run]) -> Result<Self, String> {
        let architectures = Vec::from_iter(runs.iter().map(|run| run.recording.system.architecture));
        let counters = Vec::from_iter(runs.iter().flat_map(|run| run.recording.counters.names()));
        Self::find_among(name, &architectures, &counters)
    }

    pub fn find_among(name: &str, architectures: &[Architecture], counters: &[&str]) -> Result<Self, String> {
        if let Some(&(_, statistic)) = TIMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Ok(Self::Durations(statistic));
        }
        if let Some(figure) = figures::ALL.iter().find(|figure| figure.key.eq_ignore_ascii_case(name)) {
            return Ok(Self::Figure(figure));
        }
        if counters.contains(&name) {
            return Ok(Self::Counter(name.into()));
        }
        let mut nearest = None;
        for &architecture in architectures {
            match find_metric(architecture, name) {
                Ok(metric) => return Ok(Self::Metric(metric)),
                Err(unknown) => nearest.get_or_insert(unknown.nearest),
            };
        }
        let counters = counters.iter().copied();
        let others =
            TIMES.iter().map(|time| time.0).chain(figures::ALL.iter().map(|figure| figure.key)).chain(counters);
        let nearest: Vec<_> =
            lookalike(name, others).map(String::from).into_iter().chain(nearest.unwrap_or_default()).collect();
        Err(format!("`{}` does not name one metric; the nearest are {}", excerpt(name), nearest.join(", ")))
    }

    pub fn unit(&self) -> &str {
        match self {
            Self::Durations(Statistic::Count) | Self::Counter(_) => "",
            Self::Durations(_) => "ns",
            Self::Figure(figure) => figure.unit,
            Self::Metric(metric) => &metric.unit,
        }
    }

    pub fn dimension(&self) -> Dimension {
        match self.unit().to_ascii_lowercase().as_str() {
            "ns" => Dimension::Time,
            "%" | "pct" | "percent" => Dimension::Percent,
            _ => Dimension::Plain,
        }
    }

    /// The error is why it is blank.
    pub fn value(&self, run: &Run) -> Result<f64, String> {
        match self {
            Self::Durations(statistic) => statistic.of(run).ok_or_else(|| "a duration is 0 or unknown".into()),
            Self::Figure(figure) => {
                let value = Meter::new(run.recording).activity(&run.analysis.rows).get(figure);
                value.ok_or_else(|| "a counter that it needs was not recorded, or it divides by 0".into())
            }
            Self::Counter(name) => {
                let column = run.recording.counters.column(name);
                let sum: Option<f64> = run.analysis.rows.iter().map(|&row| column?.get(row)).sum();
                let sum = sum.ok_or_else(|| format!("counter {name} was not recorded for every dispatch"))?;
                Ok(sum / run.analysis.rows.len() as f64)
            }
            Self::Metric(metric) => number(evaluator(run).value(&metric.key)),
        }
    }

    pub fn percent_of_peak(&self, run: &Run) -> Result<f64, String> {
        match self {
            Self::Metric(metric) => number(evaluator(run).percent_of_peak(&metric.key)),
            _ => Err("only a metric of the tables has a peak".into()),
        }
    }
}

impl Statistic {
    /// A dispatch without a duration would make a run look faster, so it leaves every time blank.
    fn of(self, run: &Run) -> Option<f64> {
        let dispatches = &run.analysis.dispatches;
        let times = || dispatches.iter().map(|dispatch| dispatch.duration_ns).collect::<Option<Vec<f64>>>();
        let total = || times().map(|times| times.iter().sum::<f64>()).filter(|&total| total > 0.0);
        match self {
            Self::Count => Some(dispatches.len() as f64),
            Self::Total => total(),
            Self::Mean => Some(total()? / dispatches.len() as f64),
            Self::Median => crate::kernels::median(&mut times()?).filter(|&median| median > 0.0),
        }
    }
}

fn evaluator<'a>(run: &Run<'a>) -> Evaluator<'a> {
    Evaluator::new(run.recording, &run.analysis.rows, run.analysis.normalisation, run.analysis.average)
}

fn number(cell: Cell) -> Result<f64, String> {
    cell.value.map_err(|blank| blank.to_string())
}

fn lookalike<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const ALIKE: f64 = 0.6;
    let name = excerpt(name).to_lowercase();
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase());
    let scored = known.map(|known| (likeness(known).max(likeness(known.trim_start_matches("kernel."))), known));
    scored.filter(|&(score, _)| score >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}
