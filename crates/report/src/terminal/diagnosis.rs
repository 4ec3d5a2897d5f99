//! What limits one kernel, and what to try.

use std::io::Result;

use wavetank_analysis::{Analysis, Bound, Diagnosis, Finding, Location, Occupancy, Severity};

use super::page::bar;
use super::summary::Room;
use super::{Fit, Grid, Ink, Line, Page};
use crate::number::{fixed, percent, rounded};
use crate::text::{clip, kernel_name, place, sentence, shorten, width};

pub fn write(page: &mut Page, analysis: &Analysis, diagnosis: &Diagnosis, room: &Room) -> Result<()> {
    write_title(page, analysis, diagnosis.kernel)?;
    let verdict = &diagnosis.verdict;
    page.paragraph("  ", Ink::Yellow, &verdict.headline)?;
    page.paragraph("  ", Ink::Plain, &verdict.explanation)?;
    if !verdict.not_judged.is_empty() {
        page.paragraph("  ", Ink::Dim, &sentence(&format!("not judged: {}", verdict.not_judged.join("; "))))?;
    }
    verdict.locations.iter().take(1).try_for_each(|location| write_location(page, "  Costliest: ", location))?;
    page.gap()?;
    write_bars(page, diagnosis, room)?;

    page.heading("Findings")?;
    if diagnosis.findings.is_empty() {
        let text = match verdict.bound {
            Bound::Unknown => "None, but the recording leaves little to go on.",
            _ => "None: these counters show no common fault.",
        };
        return page.paragraph("  ", Ink::Plain, text);
    }
    for (place, finding) in diagnosis.findings.iter().enumerate().take(room.findings) {
        write_finding(page, place + 1, finding, room)?;
    }
    page.paragraph(Ink::Dim.on("  Also (--all): "), Ink::Plain, &titles(diagnosis.findings.iter().skip(room.findings)))
}

pub fn titles<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    findings.map(|finding| finding.title).collect::<Vec<_>>().join("; ")
}

pub fn write_title(page: &mut Page, analysis: &Analysis, kernel: usize) -> Result<()> {
    let lead = format!("Kernel {kernel}: ");
    page.gap()?;
    page.line(Ink::Bold.on(&lead) + Ink::Bold.on(kernel_name(&analysis.kernels[kernel].name, page.width - lead.len())))
}

pub fn share_of_peak(share: f64, is_impossible: bool) -> Line {
    if is_impossible { Ink::Red.on(format!("!{}", percent(share))) } else { percent(share).into() }
}

fn write_bars(page: &mut Page, diagnosis: &Diagnosis, room: &Room) -> Result<()> {
    let columns = (page.width.saturating_sub(40) / 2).clamp(8, 30);
    let mut grid = Grid::new([("Speed of light", Fit::Left), ("", Fit::Left), ("", Fit::Right), ("", Fit::Wrap)]);
    for unit in diagnosis.speed_of_light.iter().filter(|unit| room.idle_units || unit.percent > 0.0) {
        let ink = if diagnosis.verdict.unit == Some(unit.unit) { Ink::Yellow } else { Ink::Blue };
        let rates = format!("{} of {} {}", rounded(unit.achieved), rounded(unit.peak), unit.rate_unit);
        grid.row([
            unit.name.into(),
            bar(unit.percent, columns, ink),
            share_of_peak(unit.percent, unit.is_impossible),
            Ink::Dim.on(rates),
        ]);
    }
    if let Some(occupancy) = &diagnosis.occupancy {
        let (share, detail) = describe_occupancy(occupancy);
        grid.row(["Occupancy".into(), bar(share, columns, Ink::Blue), percent(share).into(), Ink::Dim.on(detail)]);
    }
    if diagnosis.speed_of_light.is_empty() && diagnosis.occupancy.is_none() { Ok(()) } else { grid.write(page) }
}

pub fn describe_occupancy(occupancy: &Occupancy) -> (f64, String) {
    let (slots, allowed) = (occupancy.max_waves_per_cu, occupancy.theoretical_waves_per_cu);
    let waves = occupancy.achieved_waves_per_cu.unwrap_or(f64::from(allowed));
    let detail = match occupancy.achieved_waves_per_cu {
        Some(_) if allowed < slots => format!("; {allowed} fit ({})", occupancy.limited_by),
        None if allowed < slots => format!(" fit ({})", occupancy.limited_by),
        Some(_) => String::new(),
        None => " fit".into(),
    };
    (100.0 * waves / f64::from(slots.max(1)), format!("{} of {slots} waves per CU{detail}", rounded(waves)))
}

pub fn severity_ink(severity: Severity) -> Ink {
    match severity {
        Severity::High => Ink::Red,
        Severity::Medium => Ink::Yellow,
        Severity::Low => Ink::Cyan,
    }
}

fn write_finding(page: &mut Page, rank: usize, finding: &Finding, room: &Room) -> Result<()> {
    let saving = match finding.saving_percent {
        saving if saving >= 1.0 && page.width >= 72 => format!("  could save about {}%", fixed(saving, 0)),
        _ => String::new(),
    };
    page.line(
        Line::from(format!("{rank:3}. ")) + severity_ink(finding.severity).on(finding.title) + Ink::Dim.on(saving),
    )?;
    page.paragraph("     ", Ink::Plain, &finding.detail)?;
    finding.locations.iter().take(room.places).try_for_each(|location| write_location(page, "     ", location))?;
    page.paragraph(Ink::Green.on("     Try: "), Ink::Plain, &finding.advice)
}

/// On one line, with as much of its text as fits.
pub fn write_location(page: &mut Page, lead: &str, location: &Location) -> Result<()> {
    let name = match (&location.file, location.line) {
        (Some(file), Some(line)) => shorten(&place(file, line), page.width / 3),
        _ => format!("{:#x}", location.address.unwrap_or(0)),
    };
    let lead = format!("{lead}{name} ({:.0}%)  ", location.share_percent);
    let text = clip(location.text.as_deref().unwrap_or_default(), page.width.saturating_sub(width(&lead)));
    page.line(Line::from(lead) + Ink::Cyan.on(text))
}
