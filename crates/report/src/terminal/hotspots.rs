//! The costliest source lines or instructions of each kernel.

use std::io::{Result, Write};

use wavetank_analysis::{Analysis, Cost, Hotspots, KernelHotspots};

use super::page::bar;
use super::summary::{time, write_header};
use super::{Fit, Grid, Ink, Line, Page, diagnosis};
use crate::number::{compact, counted, percent, rounded};
use crate::text::{clip, place, shorten};
use crate::{Grain, NO_HOTSPOTS, Options};

/// Unless more rows are asked for, one with less of the cycles, in percent, is left out.
const NEGLIGIBLE: f64 = 0.5;

type Column = (&'static str, fn(&Cost) -> Option<String>);

/// Each is shown only where it has something to say.
const FIGURES: [Column; 6] = [
    ("Lanes", |cost| cost.active_lanes.map(rounded)),
    ("Lines/ideal", |cost| {
        (cost.ideal_cache_lines > 0).then(|| rounded(cost.cache_lines as f64 / cost.ideal_cache_lines as f64) + "x")
    }),
    ("L1 miss", |cost| count(cost.l1_misses)),
    ("L2 miss", |cost| count(cost.l2_misses)),
    ("Conflicts", |cost| count(cost.bank_conflict_cycles)),
    ("Scratch", |cost| count(cost.scratch_accesses)),
];

fn count(count: u64) -> Option<String> {
    (count > 0).then(|| compact(count as f64))
}

struct Spot<'a> {
    place: String,
    text: Option<String>,
    cost: &'a Cost,
}

pub fn write_hotspots(out: &mut dyn Write, runs: &[Analysis], grain: Grain, options: &Options) -> Result<()> {
    let page = &mut Page::new(out, options);
    for run in runs {
        page.gap()?;
        write_header(page, std::slice::from_ref(run), options)?;
        let Some(hotspots) = &run.hotspots else {
            page.paragraph("", Ink::Plain, &format!("It {NO_HOTSPOTS}."))?;
            continue;
        };
        for kernel in hotspots.kernels.iter().take(options.listed()) {
            write_kernel(page, run, hotspots, kernel, grain, options)?;
        }
        page.gap()?;
        if let Some(more @ 1..) = hotspots.kernels.len().checked_sub(options.listed()) {
            page.paragraph("", Ink::Dim, &format!("-k picks from {}.", counted(more, "more kernel", "more kernels")))?;
        }
        let legend = "Share is of the time of the kernel's waves, and a wait counts for the access that was waited for. \
                      Lines/ideal is cache lines over the fewest that would do. Conflicts are cycles that the LDS lost.";
        page.paragraph("", Ink::Dim, legend)?;
    }
    Ok(())
}

fn spots<'a>(hotspots: &Hotspots, kernel: &'a KernelHotspots, grain: Grain) -> Vec<Spot<'a>> {
    let source = |file: Option<usize>, line: Option<u32>| Some(place(&hotspots.files[file?].path, line?));
    if grain.is_by_line(kernel) {
        let unplaced = || {
            let costliest = kernel.costliest_instructions().into_iter().find(|instruction| instruction.line.is_none());
            Some(format!("(merged or added by the compiler, such as {})", costliest?.text))
        };
        let lines = kernel.lines.iter().map(|line| Spot {
            place: source(line.file, line.line).unwrap_or("no line".into()),
            text: if line.line.is_some() { line.text.clone() } else { unplaced() },
            cost: &line.cost,
        });
        return lines.collect();
    }
    let instructions = kernel.costliest_instructions().into_iter().map(|instruction| {
        let origin = source(instruction.file, instruction.line).map(|line| format!("  ; {line}")).unwrap_or_default();
        let text = Some(format!("{}{origin}", instruction.text));
        Spot { place: format!("{:#x}", instruction.address), text, cost: &instruction.cost }
    });
    instructions.collect()
}

fn write_kernel(
    page: &mut Page,
    run: &Analysis,
    hotspots: &Hotspots,
    kernel: &KernelHotspots,
    grain: Grain,
    options: &Options,
) -> Result<()> {
    let summary = &run.kernels[kernel.kernel];
    diagnosis::write_title(page, run, kernel.kernel)?;
    let mut lead =
        format!("{} in {}.", time(summary.total_ns, options), counted(summary.count, "dispatch", "dispatches"));
    if let Some(share) = kernel.total.activity_percent() {
        lead += &format!(" Waves spend {share:.0}% of their time {}.", kernel.total.activity());
    }
    if kernel.dispatches > summary.count as u64 {
        lead += &format!(" These figures cover all {} dispatches: to narrow them, profile with -d.", kernel.dispatches);
    }
    page.paragraph("  ", Ink::Plain, &lead)?;

    let mut spots = spots(hotspots, kernel, grain);
    spots.truncate(options.listed());
    let notable = spots.iter().filter(|spot| options.max_rows.is_some() || spot.cost.percent >= NEGLIGIBLE).count();
    spots.truncate(notable.max(1));
    let figures: Vec<_> = FIGURES.iter().filter(|(_, of)| spots.iter().any(|spot| of(spot.cost).is_some())).collect();
    let place = if grain.is_by_line(kernel) { "Line" } else { "Address" };
    let lead = [("Share", Fit::Right), ("", Fit::Left), (place, Fit::Left), ("Main stall", Fit::Left)];
    let mut grid = Grid::new(lead.into_iter().chain(figures.iter().map(|(heading, _)| (*heading, Fit::Right))));
    for Spot { place, text, cost } in &spots {
        let share = bar(cost.percent, if page.width >= 100 { 6 } else { 2 }, Ink::Yellow);
        let lead =
            [Ink::Bold.on(percent(cost.percent)), share, shorten(place, page.width / 4).into(), cost.label().into()];
        grid.row(lead.into_iter().chain(figures.iter().map(|(_, of)| Line::from(of(cost).unwrap_or_default()))));
        if let Some(text) = text {
            grid.caption(Line::from(" ".repeat(9)) + Ink::Cyan.on(clip(text, page.width - 9)));
        }
    }
    page.gap()?;
    grid.write(page)?;
    if kernel.lines.is_empty() {
        page.paragraph(
            "  ",
            Ink::Dim,
            "The code has no line table. If it is yours, compile it with -g to see source lines.",
        )?;
    }
    Ok(())
}
