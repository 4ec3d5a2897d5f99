//! Chooses the points to predict. No choice looks at a prediction.

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::gpus::{self, Gpu};
use crate::reference::Row;
use crate::results::{Group, Point};
use crate::{applications, curves, roofline};

const QUICK_POINTS: usize = 3;

/// With none of these, the whole suite runs.
#[derive(Args)]
pub struct Selection {
    /// Benchmarks or single curves, as --list names them, or `applications` or `curves`
    #[arg(long, value_name = "NAME[/CURVE]", value_delimiter = ',')]
    only: Vec<String>,
    /// Only these GPUs. The curves of mi100 and mi300a run only when named here
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(gpus::ALL.map(|gpu| gpu.name)))]
    gpu: Vec<String>,
    /// Points on each curve [default: 8 to 20, by their cost]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    points: Option<u16>,
    /// Leave out the sizes of an application that took longer than this [default: 2000]
    #[arg(long, value_name = "MICROSECONDS")]
    pub max_us: Option<f64>,
    /// A few cheap points of most benchmarks
    #[arg(long)]
    pub quick: bool,
    /// Also run the applications that are kept out of tuning. The whole suite does
    #[arg(long)]
    held_out: bool,
}

/// One process, which predicts some points.
pub struct Run {
    pub gpu: &'static Gpu,
    pub work: Work,
    pub points: Vec<Point>,
}

pub enum Work {
    /// A program that prints a figure for each point.
    Program(Program),
    /// The roofline that `wavetank profile` measures.
    Roofline,
}

pub struct Program {
    pub name: &'static str,
    pub optimisation: &'static str,
    /// The sizes that it must know when it is compiled.
    pub constants: Vec<u64>,
    pub arguments: Vec<String>,
    /// It is too long to time whole.
    pub is_sampled: bool,
}

impl Selection {
    pub fn plan(&self) -> Result<Vec<Run>> {
        let mut runs = applications::runs(self)?;
        runs.extend(curves::runs(self)?);
        runs.extend(roofline::run(self)?);
        for name in &self.only {
            let is_used = runs.iter().flat_map(|run| &run.points).any(|point| is_named(name, point));
            ensure!(is_used, "no chosen point belongs to `{name}`; --list shows the names");
        }
        ensure!(!runs.is_empty(), "these options leave no point to run");
        Ok(runs)
    }

    /// Whether to run the curve that this point is on.
    pub fn wants(&self, point: &Point, is_quick: bool) -> bool {
        let gpu_is_named = self.gpu.contains(&point.gpu);
        let is_named = self.only.iter().any(|name| is_named(name, point));
        let is_due = match point.group {
            Group::HeldOut => self.held_out || self.is_whole_suite(),
            Group::OtherCurves => gpu_is_named,
            Group::PowerLimited => is_named,
            Group::Applications | Group::Curves | Group::Roofline => true,
        };
        is_due
            && (gpu_is_named || self.gpu.is_empty())
            && (is_named || self.only.is_empty())
            && (is_quick || !self.quick)
    }

    fn is_whole_suite(&self) -> bool {
        self.only.is_empty() && self.gpu.is_empty() && self.points.is_none() && self.max_us.is_none() && !self.quick
    }

    /// The rows that lie nearest to even steps in the logarithm of `x`.
    pub fn thin(&self, rows: Vec<Row>, usual_points: usize, x: impl Fn(&Row) -> f64) -> Vec<Row> {
        let count = self.points.map_or(if self.quick { QUICK_POINTS } else { usual_points }, usize::from);
        log_spaced(rows, count, x)
    }
}

fn is_named(name: &str, point: &Point) -> bool {
    match name {
        "applications" => matches!(point.group, Group::Applications | Group::HeldOut),
        "curves" => matches!(point.group, Group::Curves | Group::OtherCurves),
        _ => name == point.benchmark || name == point.curve_name(),
    }
}

fn log_spaced<T: Clone>(mut rows: Vec<T>, count: usize, x: impl Fn(&T) -> f64) -> Vec<T> {
    // A stride or a number of steps may be 0.
    let place = |row: &T| x(row).ln_1p();
    rows.sort_by(|a, b| place(a).total_cmp(&place(b)));
    if rows.len() <= count {
        return rows;
    }
    let (low, high) = (place(&rows[0]), place(&rows[rows.len() - 1]));
    let nearest = |step: usize| {
        let wanted = low + (high - low) * step as f64 / (count - 1).max(1) as f64;
        let distance = |&index: &usize| (place(&rows[index]) - wanted).abs();
        (0..rows.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    let mut chosen: Vec<usize> = (0..count).filter_map(nearest).collect();
    chosen.dedup();
    chosen.into_iter().map(|index| rows[index].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::log_spaced;

    #[test]
    fn points_are_evenly_spaced_in_the_logarithm_and_include_both_ends() {
        assert_eq!(log_spaced((0..1000).rev().collect(), 4, |&x| f64::from(x)), [0, 9, 99, 999]);
    }

    #[test]
    fn no_row_is_chosen_twice() {
        assert_eq!(log_spaced(vec![1, 1000, 1001, 1002, 1003], 4, |&x| f64::from(x)), [1, 1000, 1003]);
        assert_eq!(log_spaced(vec![2, 1], 20, |&x| f64::from(x)), [1, 2]);
    }
}
