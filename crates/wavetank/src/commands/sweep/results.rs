//! A sweep's table, CSV and plots. They are made from the workloads anew, so other metrics need no other run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavetank_analysis::{BlockFilter, Quantity, Request, Run, analyse};
use wavetank_recording::Recording;
use wavetank_report::{Listing, Plot, Variable, counted};

use super::Sweep;
use crate::commands::analyze::terminal::{Progress, say};
use crate::commands::launch::files;

const CSV: &str = "results.csv";
const PLOTS: &str = "plots";

/// Each metric's value, or why it is blank.
type Values = Vec<Result<f64, String>>;

pub struct Results<'a> {
    sweep: Sweep<'a>,
    metrics: Vec<(&'a str, Quantity)>,
    /// For each point. The error is why it failed.
    points: Vec<Result<Values, String>>,
}

impl<'a> Results<'a> {
    pub fn gather(sweep: Sweep<'a>, mut failures: BTreeMap<usize, String>) -> Self {
        let named = |name: &'a String| Some((name.as_str(), Quantity::named(name).ok()?));
        let (metrics, progress) = (Vec::from_iter(sweep.spec.metrics.iter().filter_map(named)), Progress::new(false));
        let read = |(number, point)| {
            progress.show(format_args!("read {number} of {} workloads", sweep.points.len()));
            failures.remove(&number).map_or(Ok(()), Err)?;
            measure(&sweep.folder(point).workload(), &metrics).map_err(|error| {
                progress.wipe();
                say(&format!("failed: {error:#}; delete that folder to have the point run again"));
                "has a damaged workload".into()
            })
        };
        let points = sweep.points.iter().enumerate().map(read).collect();
        Results { sweep, metrics, points }
    }

    /// For people, the folders are left out, and so is the status if all went well.
    pub fn listing(&self, is_whole: bool) -> Listing {
        let (mut listing, has_status) =
            (self.sweep.listing(!is_whole), is_whole || self.points.iter().any(Result::is_err));
        let heading = |(name, quantity): &(&str, Quantity)| match quantity.unit() {
            unit if is_whole || unit.is_empty() => name.to_string(),
            unit => format!("{name} ({unit})"),
        };
        listing.columns.extend(self.metrics.iter().map(heading));
        listing
            .columns
            .extend(has_status.then(|| "status".into()).into_iter().chain(is_whole.then(|| "folder".into())));
        for (number, (row, point)) in listing.rows.iter_mut().zip(self.sweep.points).enumerate() {
            row.extend((0..self.metrics.len()).map(|metric| self.value(number, metric).into()));
            row.extend(
                has_status.then(|| self.points[number].as_ref().err().map_or("finished", String::as_str).into()),
            );
            row.extend(is_whole.then(|| self.sweep.folder(point).workload().to_string_lossy().into()));
        }
        listing
    }

    fn value(&self, point: usize, metric: usize) -> Option<f64> {
        self.points[point].as_ref().ok()?[metric].as_ref().ok().copied()
    }

    /// Each plot's file and metric. Nothing is plotted against a single value.
    fn plots(&self) -> impl Iterator<Item = (PathBuf, usize)> {
        let is_drawn = |&metric: &usize| {
            self.points.len() > 1 && (0..self.points.len()).any(|it| self.value(it, metric).is_some())
        };
        let name =
            |metric: usize| self.metrics[metric].0.replace(|c: char| !c.is_alphanumeric() && !"._".contains(c), "-");
        (0..self.metrics.len())
            .filter(is_drawn)
            .map(move |it| (self.sweep.path.join(PLOTS).join(name(it) + ".svg"), it))
    }

    pub fn save(&self) -> Result<()> {
        save(&self.sweep.path.join(CSV), |out| self.listing(true).write_csv(out))?;
        let variables = self.sweep.spec.variables.iter();
        let variables =
            Vec::from_iter(variables.map(|it| Variable { name: it.name.clone(), values: it.values.clone() }));
        let folder = self.sweep.path.join(PLOTS);
        fs::create_dir_all(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
        let current = Vec::from_iter(self.plots());
        for path in fs::read_dir(&folder)?.flatten().map(|entry| entry.path()) {
            if path.extension() == Some("svg".as_ref()) && current.iter().all(|(plot, _)| *plot != path) {
                fs::remove_file(&path).with_context(|| format!("cannot remove the outdated {}", path.display()))?;
            }
        }
        for (path, metric) in current {
            let points = self.sweep.points.iter().enumerate();
            let points =
                points.filter_map(|(number, point)| Some((&point.places[..], self.value(number, metric)?))).collect();
            let (quantity, unit) = (self.metrics[metric].0, self.metrics[metric].1.unit());
            save(&path, |out| Plot { quantity, unit, variables: &variables, points }.write_svg(out))?;
        }
        Ok(())
    }

    /// Says what was written and what is missing, and whether every point succeeded.
    pub fn announce(&self) -> bool {
        for (metric, (name, _)) in self.metrics.iter().enumerate() {
            let blanks =
                Vec::from_iter(self.points.iter().flatten().filter_map(|values| values[metric].as_ref().err()));
            if let Some(cause) = blanks.first() {
                say(&format!("warning: `{name}` is blank at {}: {cause}", counted(blanks.len(), "point", "points")));
            }
        }
        let (path, plots) = (self.sweep.path, counted(self.plots().count(), "plot", "plots"));
        say(&format!("wavetank: wrote {}, and {plots} in {}", path.join(CSV).display(), path.join(PLOTS).display()));
        let failed = self.points.iter().filter(|point| point.is_err()).count();
        if failed > 0 {
            say(&format!(
                "wavetank: {failed} of {} failed; the same command tries again",
                counted(self.points.len(), "point", "points")
            ));
        }
        failed == 0
    }
}

fn measure(workload: &Path, metrics: &[(&str, Quantity)]) -> Result<Values> {
    let recording = &Recording::open(workload, &|_, _| ())?;
    let request = Request { blocks: BlockFilter::Only(Vec::new()), max_diagnoses: Some(0), ..Request::default() };
    let analysis = &analyse(recording, &request)?;
    Ok(metrics.iter().map(|(_, quantity)| quantity.value(&Run { recording, analysis })).collect())
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    files::save_with(path, |file| {
        let mut out = BufWriter::new(file);
        Ok(write(&mut out).and_then(|()| out.flush())?)
    })
}
