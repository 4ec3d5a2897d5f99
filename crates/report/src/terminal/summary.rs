//! The one screen that a user sees first.

use std::io::{Result, Write};

use wavetank_analysis::{Analysis, BlockFilter, Bound, Diagnosis, compare};
use wavetank_recording::{Architecture, Origin};

use super::{Fit, Grid, Ink, Line, Page, changes, diagnosis};
use crate::number::{BLANK, TimeUnit, counted, fixed, percent, rounded};
use crate::text::shorten;
use crate::{Options, letter};

const SCREEN: usize = 40;
const LISTED: usize = 5;

/// How much of each part is shown.
#[derive(Clone, Copy)]
pub struct Room {
    pub kernels: usize,
    /// Of the metrics that changed.
    pub changes: usize,
    /// Further findings are only named.
    pub findings: usize,
    /// Of the places to blame for a finding.
    pub places: usize,
    /// Whether a unit that did nothing gets a bar.
    pub idle_units: bool,
}

impl Room {
    pub const AMPLE: Self =
        Self { kernels: LISTED, changes: LISTED, findings: usize::MAX, places: 3, idle_units: true };
    /// The summary takes the first of these with which it fits the screen.
    const STEPS: [Self; 7] = [
        Self::AMPLE,
        Self { idle_units: false, ..Self::AMPLE },
        Self { findings: 3, places: 2, idle_units: false, ..Self::AMPLE },
        Self { kernels: LISTED, changes: 3, findings: 2, places: 2, idle_units: false },
        Self { kernels: 3, changes: 3, findings: 2, places: 1, idle_units: false },
        Self { kernels: 3, changes: 3, findings: 1, places: 1, idle_units: false },
        Self { kernels: 1, changes: 0, findings: 1, places: 1, idle_units: false },
    ];
}

/// The tables that a summary of this many runs draws on.
pub fn summary_blocks(runs: usize) -> BlockFilter {
    BlockFilter::Only(changes::WATCHED.iter().filter(|_| runs > 1).map(|id| id.to_string()).collect())
}

pub fn write_summary(out: &mut dyn Write, runs: &[Analysis], options: &Options) -> Result<()> {
    let comparison = (runs.len() > 1).then(|| compare(&runs[0], &runs[1..]));
    let screen = SCREEN.saturating_add(options.max_rows.unwrap_or(0).saturating_sub(LISTED));
    let mut text = Vec::new();
    for step in Room::STEPS {
        text.clear();
        let (page, room) =
            (&mut Page::new(&mut text, options), Room { kernels: options.max_rows.unwrap_or(step.kernels), ..step });
        write_header(page, runs, options)?;
        match &comparison {
            Some(comparison) => changes::write(page, runs, comparison, &room, options)?,
            None => runs.iter().try_for_each(|run| write_run(page, run, &room, options))?,
        }
        write_hints(page, runs)?;
        if page.lines <= screen {
            break;
        }
    }
    out.write_all(&text)
}

fn write_run(page: &mut Page, run: &Analysis, room: &Room, options: &Options) -> Result<()> {
    write_kernels(page, run, room.kernels, options)?;
    run.diagnoses.first().map_or(Ok(()), |diagnosis| diagnosis::write(page, run, diagnosis, room))
}

fn write_hints(page: &mut Page, runs: &[Analysis]) -> Result<()> {
    let hints = [
        (runs.iter().any(|run| run.kernels.len() > 1), "-k N", "another kernel"),
        (runs.iter().any(|run| run.origin != Origin::Hardware), "--hotspots", "costliest lines"),
        (true, "--all", "every table"),
        (true, "-b 3", "memory chart"),
        (true, "-b 4", "roofline"),
        (true, "--explain METRIC", "a formula"),
        (runs.len() == 1, "-p OLD -p NEW", "what changed"),
        (runs.len() > 1, "--fail-if 'change(time) > 5%'", "catch a regression"),
    ];
    let hints = hints.iter().filter(|(applies, ..)| *applies);
    page.gap()?;
    page.flow("More ", hints.map(|(_, flag, what)| Ink::Cyan.on(flag) + " " + Ink::Dim.on(what)))
}

pub fn time(nanoseconds: Option<f64>, options: &Options) -> String {
    let Some(nanoseconds) = nanoseconds else { return BLANK.into() };
    match (options.time_unit, TimeUnit::fitting(nanoseconds)) {
        (Some(unit), _) => format!("{} {}", fixed(unit.convert(nanoseconds), options.decimals), unit.symbol()),
        (None, unit) => format!("{} {}", rounded(unit.convert(nanoseconds)), unit.symbol()),
    }
}

/// What was recorded.
pub fn write_header(page: &mut Page, runs: &[Analysis], options: &Options) -> Result<()> {
    for (place, run) in runs.iter().enumerate() {
        let (system, kernels) = (&run.system, run.selected().count());
        let units = system
            .number("cu_per_gpu")
            .map(|units| format!(", {} CU{}", fixed(units, 0), if units == 1.0 { "" } else { "s" }))
            .unwrap_or_default();
        let gpu = format!("{} ({}{units})", shorten(&system.model, 24), system.architecture);
        let work = format!(
            "{} of {}{}{}",
            counted(run.dispatches.len(), "dispatch", "dispatches"),
            counted(kernels, "kernel", "kernels"),
            if kernels < run.kernels.len() {
                format!(" out of {}", fixed(run.kernels.len() as f64, 0))
            } else {
                String::new()
            },
            run.total_ns().map(|total| format!(", {} in all", time(Some(total), options))).unwrap_or_default(),
        );
        if runs.len() == 1 {
            page.paragraph("", Ink::Bold, &format!("{} on {gpu}", shorten(&run.name, 60)))?;
            page.paragraph("", Ink::Plain, &work)?;
        } else {
            let role = if place == 0 { " (baseline)" } else { "" };
            let path = shorten(&run.path.to_string_lossy(), page.width - 16);
            page.line(Ink::Bold.on(format!("{}  {path}", letter(place))) + Ink::Dim.on(role))?;
            page.paragraph("   ", Ink::Plain, &format!("{gpu}, {work}"))?;
        }
        page.paragraph(if runs.len() == 1 { "" } else { "   " }, Ink::Magenta, &caveats(run).join(" "))?;
    }
    Ok(())
}

/// What to know before trusting a simulated recording.
fn caveats(run: &Analysis) -> Vec<String> {
    let Origin::Simulated(simulation) = &run.origin else { return Vec::new() };
    let overrides = Some(simulation.overrides.join(", ")).filter(|text| !text.is_empty());
    let overrides = overrides.map(|text| format!(" with {}", shorten(&text, 60))).unwrap_or_default();
    let extrapolated = run.dispatches.iter().filter(|dispatch| dispatch.is_extrapolated).count();
    let caveats = [
        Some(format!(
            "Simulated on {}{overrides}: times are predicted, not measured.",
            shorten(&simulation.machine, 40)
        )),
        (extrapolated > 0).then(|| {
            format!(
                "The figures of {} are extrapolated from a sample.",
                counted(extrapolated, "dispatch", "dispatches")
            )
        }),
        (run.system.architecture == Architecture::Gfx950)
            .then(|| "The timing of gfx950 has no measurements behind it.".into()),
        simulation.bad_ending.as_ref().map(|ending| format!("The program {}.", shorten(ending, 60))),
    ];
    caveats.into_iter().flatten().collect()
}

/// The verdict in a word or two.
pub fn limit(diagnosis: Option<&Diagnosis>) -> &'static str {
    diagnosis.map_or("", |diagnosis| match (diagnosis.verdict.unit, diagnosis.verdict.bound) {
        (Some(unit), _) => unit.name(),
        (_, Bound::Compute) => "Compute",
        (_, Bound::Memory) => "Memory",
        (_, Bound::Latency) => "Latency",
        (_, Bound::Occupancy) => "Occupancy",
        (_, Bound::LaunchOverhead) => "Launch",
        (_, Bound::Unknown) => "Unknown",
    })
}

fn write_kernels(page: &mut Page, analysis: &Analysis, most: usize, options: &Options) -> Result<()> {
    let headings = [("#", Fit::Right), ("Kernel", Fit::Kernel), ("Share", Fit::Right), ("Mean", Fit::Right)];
    let more = [("Calls", Fit::Right), ("Total", Fit::Right), ("Limit", Fit::Left)];
    let mut grid = Grid::new(headings.into_iter().chain(more).take(if page.width < 72 { 4 } else { 7 }));
    for kernel in analysis.selected().take(most) {
        let cells = [
            kernel.index.to_string(),
            kernel.name.clone(),
            kernel.percent.map_or(BLANK.into(), percent),
            time(kernel.mean_ns, options),
            fixed(kernel.count as f64, 0),
            time(kernel.total_ns, options),
            limit(analysis.diagnosis(kernel.index)).into(),
        ];
        grid.row(cells.map(Line::from));
    }
    page.heading("Top kernels")?;
    grid.write(page)?;
    let rest = || analysis.selected().skip(most);
    if rest().next().is_some() {
        let share = percent(rest().filter_map(|kernel| kernel.percent).sum());
        let more = format!("and {} more, with {share} of the time (--list-stats)", fixed(rest().count() as f64, 0));
        page.paragraph("     ", Ink::Dim, &more)?;
    }
    Ok(())
}
