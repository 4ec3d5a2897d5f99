//! The summary of a comparison with a baseline.

use std::io::Result;

use serde_json::Value;
use wavetank_analysis::{Analysis, Compared, ComparedParameter, Comparison, Diagnosis, Finding, Unit};

use super::diagnosis::{describe_occupancy, severity_ink, share_of_peak, titles, write_location, write_title};
use super::page::bar;
use super::summary::{Room, time};
use super::{Fit, Grid, Ink, Line, Page};
use crate::number::{BLANK, change, fixed, rounded};
use crate::sheet::side_by_side;
use crate::text::shorten;
use crate::{Options, letter};

/// The tables that are searched for the largest changes: speed of light, launch figures and instruction mix.
pub const WATCHED: [&str; 3] = ["2", "7.1", "10.1"];
/// A smaller change, in percent, is taken for noise.
const NOTICEABLE: f64 = 2.0;

pub fn write(
    page: &mut Page,
    runs: &[Analysis],
    comparison: &Comparison,
    room: &Room,
    options: &Options,
) -> Result<()> {
    write_parameters(page, comparison, room.changes.max(1))?;
    write_times(page, comparison, room.kernels, options)?;

    // The newest run's hottest kernel, beside its namesake in each other run or else the hottest there.
    let last = &runs[runs.len() - 1];
    if let Some(hottest) = last.diagnoses.first() {
        let matched = comparison.kernels.iter().find(|kernel| kernel.places.last() == Some(&Some(hottest.kernel)));
        let namesake = |run: usize| matched.and_then(|kernel| kernel.places[run]);
        let diagnosis = |run: usize| namesake(run).map_or(runs[run].diagnoses.first(), |at| runs[run].diagnosis(at));
        let diagnoses: Vec<_> = (0..runs.len()).map(diagnosis).collect();
        write_title(page, last, hottest.kernel)?;
        for (run, diagnosis) in diagnoses.iter().enumerate() {
            let Some(diagnosis) = diagnosis else { continue };
            let stand_in =
                if namesake(run).is_none() { format!(" (its kernel {})", diagnosis.kernel) } else { String::new() };
            page.paragraph(
                format!("  {}  ", letter(run)),
                Ink::Yellow,
                &format!("{}{stand_in}", diagnosis.verdict.headline),
            )?;
        }
        write_bars(page, &diagnoses, room)?;
        write_findings(
            page,
            diagnoses[0].map_or(&[], |diagnosis| &diagnosis.findings),
            &hottest.findings,
            runs.len(),
            room,
        )?;
    }
    if room.changes > 0 { write_largest(page, comparison, room.changes) } else { Ok(()) }
}

fn value_columns(runs: usize) -> Vec<(String, Fit)> {
    side_by_side(runs, letter, |_| "Change".into()).into_iter().map(|heading| (heading, Fit::Right)).collect()
}

/// Of more than `most`, only the number is given: those machines are different GPUs, not one with a change.
pub fn write_parameters(page: &mut Page, comparison: &Comparison, most: usize) -> Result<()> {
    let count = comparison.parameters.len();
    if count > most {
        return page.paragraph("", Ink::Dim, &format!("The machines differ in {count} parameters, which -b 1 lists."));
    }
    if count == 0 {
        return Ok(());
    }
    let runs = (0..comparison.total_ns.values.len()).map(|run| (letter(run), Fit::Right));
    let mut grid = Grid::new([("Machine parameter".to_owned(), Fit::Wrap)].into_iter().chain(runs));
    for ComparedParameter { key, values } in &comparison.parameters {
        let text = |value: &Option<Value>| match value {
            Some(Value::String(text)) => shorten(text, 24),
            Some(Value::Null) | None => BLANK.into(),
            Some(value) => shorten(&value.to_string(), 24),
        };
        grid.row([key.into()].into_iter().chain(values.iter().map(|value| text(value).into())));
    }
    page.gap()?;
    grid.write(page)
}

pub fn write_times(page: &mut Page, comparison: &Comparison, most: usize, options: &Options) -> Result<()> {
    let runs = comparison.total_ns.values.len();
    let mut grid = Grid::new([("Kernel".to_owned(), Fit::Kernel)].into_iter().chain(value_columns(runs)));
    let mut add = |name: Line, times: &Compared| {
        let changed = |run: usize| match times.change_percent[run] {
            Some(slower) if slower >= NOTICEABLE => Ink::Red.on(change(slower)),
            Some(faster) if faster <= -NOTICEABLE => Ink::Green.on(change(faster)),
            Some(same) => change(same).into(),
            None => Line::default(),
        };
        grid.row([name].into_iter().chain(side_by_side(
            runs,
            |run| time(times.values[run].number(), options).into(),
            changed,
        )));
    };
    // By the most time in any run, so that a kernel that is new or has become slow is not missed.
    let longest = |times: &Compared| times.values.iter().filter_map(|cell| cell.number()).fold(0.0, f64::max);
    let mut kernels: Vec<_> = comparison.kernels.iter().collect();
    kernels.sort_by(|a, b| longest(&b.total_ns).total_cmp(&longest(&a.total_ns)));
    kernels.iter().take(most).for_each(|kernel| add((&kernel.name).into(), &kernel.mean_ns));
    if kernels.len() > 1 {
        add(Ink::Bold.on(format!("Total of all {}", fixed(kernels.len() as f64, 0))), &comparison.total_ns);
    }
    page.heading("Mean time of a dispatch")?;
    grid.write(page)
}

fn write_bars(page: &mut Page, diagnoses: &[Option<&Diagnosis>], room: &Room) -> Result<()> {
    let columns = ((page.width - 18) / diagnoses.len()).saturating_sub(10).clamp(4, 24);
    let headings = (0..diagnoses.len()).flat_map(|run| [(letter(run), Fit::Left), (String::new(), Fit::Right)]);
    let mut grid = Grid::new([("Speed of light".to_owned(), Fit::Left)].into_iter().chain(headings));
    let mut add = |name: &str, share: &dyn Fn(&Diagnosis) -> Option<f64>, unit: Option<Unit>| {
        let cells = diagnoses.iter().flat_map(|diagnosis| match diagnosis.and_then(share).zip(*diagnosis) {
            Some((share, diagnosis)) => {
                let ink = if unit.is_some() && diagnosis.verdict.unit == unit { Ink::Yellow } else { Ink::Blue };
                let is_impossible =
                    diagnosis.speed_of_light.iter().any(|bar| Some(bar.unit) == unit && bar.is_impossible);
                [bar(share, columns, ink), share_of_peak(share, is_impossible)]
            }
            None => [Line::default(), BLANK.into()],
        });
        grid.row([name.into()].into_iter().chain(cells));
    };
    let mut units: Vec<_> = diagnoses.iter().flatten().flat_map(|run| &run.speed_of_light).collect();
    units.retain(|bar| room.idle_units || bar.percent > 0.0);
    units.sort_by_key(|bar| bar.unit as usize);
    units.dedup_by_key(|bar| bar.unit);
    for (name, unit) in units.iter().map(|bar| (bar.name, bar.unit)) {
        add(name, &|run| run.speed_of_light.iter().find(|bar| bar.unit == unit).map(|bar| bar.percent), Some(unit));
    }
    add("Occupancy", &|run| run.occupancy.as_ref().map(|occupancy| describe_occupancy(occupancy).0), None);
    page.gap()?;
    grid.write(page)
}

fn write_findings(page: &mut Page, before: &[Finding], after: &[Finding], runs: usize, room: &Room) -> Result<()> {
    let is_in = |finding: &Finding, findings: &[Finding]| findings.iter().any(|other| other.kind == finding.kind);
    if before.len() + after.len() > 0 {
        page.heading(&format!("Findings in {}", letter(runs - 1)))?;
    }
    let new = || after.iter().filter(|finding| !is_in(finding, before));
    for finding in new().take(room.findings) {
        let text = format!("{}. {}", finding.title, finding.detail);
        page.paragraph(severity_ink(finding.severity).on("  New    "), Ink::Plain, &text)?;
        finding.locations.iter().take(1).try_for_each(|location| write_location(page, "         ", location))?;
    }
    page.paragraph(Ink::Cyan.on("  New    "), Ink::Plain, &titles(new().skip(room.findings)))?;
    page.paragraph(Ink::Dim.on("  Still  "), Ink::Plain, &titles(after.iter().filter(|it| is_in(it, before))))?;
    page.paragraph(Ink::Green.on("  Gone   "), Ink::Plain, &titles(before.iter().filter(|it| !is_in(it, after))))
}

/// These divide by a cycle count, which the profiler can inflate by a different factor in each run. The bars show
/// the same things over the duration.
fn is_per_cycle(key: &str) -> bool {
    [".utilization", ".occupancy", ".active_cus"].iter().any(|ending| key.ends_with(ending))
}

fn write_largest(page: &mut Page, comparison: &Comparison, most: usize) -> Result<()> {
    // Relative to the larger value, so that a halving counts as much as a doubling, and a rise from 0 counts at all.
    let size = |figure: &Compared| {
        let (before, after) = (figure.values.first()?.number()?, figure.values.last()?.number()?);
        Some(100.0 * (after - before).abs() / before.abs().max(after.abs())).filter(|size| *size >= NOTICEABLE)
    };
    let rows = comparison.blocks.iter().flat_map(|block| &block.tables).flat_map(|table| &table.rows);
    let rows = rows.filter(|row| !is_per_cycle(&row.key));
    let mut changed: Vec<_> = rows.filter_map(|row| Some((size(row.cells.first()?)?, row))).collect();
    changed.sort_by(|a, b| b.0.total_cmp(&a.0));
    page.heading("Largest changes")?;
    if changed.is_empty() {
        return page.paragraph("  ", Ink::Plain, &format!("No headline metric changed by {NOTICEABLE}% or more."));
    }
    let runs = comparison.total_ns.values.len();
    let lead = [(String::new(), Fit::Left), ("Metric".to_owned(), Fit::Wrap)];
    let mut grid = Grid::new(lead.into_iter().chain(value_columns(runs)).chain([("Unit".to_owned(), Fit::Wrap)]));
    for (_, row) in changed.iter().take(most) {
        let Compared { values, change_percent } = &row.cells[0];
        let value = |run: usize| match (values[run].number(), &values[run].impossible) {
            (Some(value), Some(_)) => Ink::Red.on(format!("!{}", rounded(value))),
            (value, _) => value.map_or(BLANK.into(), rounded).into(),
        };
        let figures = side_by_side(runs, value, |run| change_percent[run].map(change).unwrap_or_default().into());
        grid.row([Ink::Dim.on(&row.id), (&row.name).into()].into_iter().chain(figures).chain([Ink::Dim.on(&row.unit)]));
    }
    grid.write(page)
}
