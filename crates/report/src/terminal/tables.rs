//! The numbered blocks and their tables.

use std::io::{Result, Write};

use wavetank_analysis::{Analysis, Blank, Block, BlockFilter, ComparedTable, Run, Table, compare};

use super::summary::{Room, time, write_header};
use super::{Fit, Grid, Ink, Line, Page, changes, diagnosis, memory_chart};
use crate::number::{BLANK, change, fixed, rounded};
use crate::roofline::plot;
use crate::sheet::{self, Field, Sheet};
use crate::text::{kernel_name, width};
use crate::{CEILINGS, DISPATCH_LIST, Options, POINTS, SYSTEM_INFO, each_dispatch, letter};

const MEMORY_CHART: &str = "3.1";
const ROOFLINE_BLOCK: u32 = 4;
/// Each channel has its own counters, and so its own reasons.
const CHANNEL_NOTES: usize = 2;

pub fn write_tables(out: &mut dyn Write, runs: &[Analysis], options: &Options) -> Result<()> {
    let page = &mut Page::new(out, options);
    let comparison = compare(&runs[0], &runs[1..]);
    write_header(page, runs, options)?;
    for (place, run) in runs.iter().enumerate() {
        let Some(factor) = run.cycle_inflation.filter(|_| !run.blocks.is_empty()) else { continue };
        let (factor, of) = (rounded(factor), of_run(place, runs));
        let note = format!(
            "The cycle counts{of} are {factor} times what the durations allow, since they include the profiler's own \
             work. Utilisations and other figures per cycle are that much too low; the summary's are not."
        );
        page.paragraph(Ink::Yellow.on("Note: "), Ink::Plain, &note)?;
    }
    write_block_title(page, "0", "Top Stats")?;
    for (place, run) in runs.iter().enumerate() {
        let dispatches = options.asks_for(DISPATCH_LIST).then(|| sheet::dispatch_list(run, options.listed(), options));
        for mut sheet in [sheet::top_kernels(run, options.listed(), options)].into_iter().chain(dispatches) {
            sheet.name += &of_run(place, runs);
            write_sheet(page, &sheet, options)?;
        }
    }
    if runs.len() > 1 {
        changes::write_times(page, &comparison, options.listed(), options)?;
    }
    if options.asks_for(SYSTEM_INFO) {
        write_block_title(page, "1", SYSTEM_INFO.1)?;
        page.gap()?;
        write_rows(page, &sheet::system_info(runs), options)?;
        changes::write_parameters(page, &comparison, usize::MAX)?;
    }

    let mut is_roofline_due = options.asks_for(CEILINGS) || options.asks_for(POINTS);
    for block in &comparison.blocks {
        if block.id.parse().is_ok_and(|id: u32| id > ROOFLINE_BLOCK) && std::mem::take(&mut is_roofline_due) {
            write_rooflines(page, runs, options)?;
        }
        write_block_title(page, &block.id, &block.name)?;
        let sources: Vec<_> = runs.iter().flat_map(|run| tables(&run.blocks)).collect();
        block.tables.iter().try_for_each(|table| write_table(page, table, &sources, options))?;
    }
    if is_roofline_due {
        write_rooflines(page, runs, options)?;
    }
    if options.blocks == Some(BlockFilter::All) {
        for (place, run) in runs.iter().enumerate() {
            let Some(diagnosis) = run.diagnoses.first() else { continue };
            write_block_title(page, "", &format!("Diagnosis{}", of_run(place, runs)))?;
            diagnosis::write(page, run, diagnosis, &Room::AMPLE)?;
        }
    }
    Ok(())
}

/// Every kernel and every dispatch.
pub fn write_stats(out: &mut dyn Write, runs: &[Analysis], options: &Options) -> Result<()> {
    let page = &mut Page::new(out, options);
    for run in runs {
        page.gap()?;
        write_header(page, std::slice::from_ref(run), options)?;
        write_sheet(page, &sheet::top_kernels(run, usize::MAX, options), options)?;
        write_sheet(page, &sheet::dispatch_list(run, usize::MAX, options), options)?;
    }
    Ok(())
}

pub fn write_dispatch_tables(out: &mut dyn Write, runs: &[Run], blocks: &BlockFilter, options: &Options) -> Result<()> {
    let page = &mut Page::new(out, options);
    for run in runs {
        page.gap()?;
        write_header(page, std::slice::from_ref(run.analysis), options)?;
        for (dispatch, blocks) in each_dispatch(*run, blocks) {
            let lead = format!("Dispatch {}, {}: ", dispatch.id, time(dispatch.duration_ns, options));
            let name =
                kernel_name(&run.analysis.kernels[dispatch.kernel].name, page.width.saturating_sub(lead.len() + 6));
            write_block_title(page, "", &(lead + &name))?;
            tables(&blocks).try_for_each(|table| write_table(page, &sheet::alone(table), &[table], options))?;
        }
    }
    Ok(())
}

fn tables(blocks: &[Block]) -> impl Iterator<Item = &Table> {
    blocks.iter().flat_map(|block| &block.tables)
}

fn of_run(place: usize, runs: &[Analysis]) -> String {
    if runs.len() > 1 { format!(" of {}", letter(place)) } else { String::new() }
}

pub fn write_block_title(page: &mut Page, id: &str, name: &str) -> Result<()> {
    let title = if id.is_empty() { format!("{name} ") } else { format!("{id}. {name} ") };
    let rule = "─".repeat(page.text_width().saturating_sub(width(&title)));
    page.gap()?;
    page.line(Ink::Bold.on(title) + Ink::Dim.on(rule))
}

fn write_rooflines(page: &mut Page, runs: &[Analysis], options: &Options) -> Result<()> {
    for (place, run) in runs.iter().enumerate() {
        write_block_title(page, &ROOFLINE_BLOCK.to_string(), &format!("Roofline{}", of_run(place, runs)))?;
        plot::write(page, run, options)?;
    }
    Ok(())
}

/// `sources` are the tables that it was made from.
fn write_table(page: &mut Page, table: &ComparedTable, sources: &[&Table], options: &Options) -> Result<()> {
    let mut sheet = sheet::metrics(table, true, options);
    let mut charts = sources.iter().filter(|source| source.id == MEMORY_CHART && table.id == MEMORY_CHART);
    let is_whole = options.blocks.as_ref().is_none_or(|blocks| blocks.includes(MEMORY_CHART));
    let has_room = page.width >= memory_chart::NARROWEST && options.columns.is_empty() && !options.descriptions;
    if let (Some(chart), None, true) = (charts.next(), charts.next(), is_whole && has_room) {
        page.gap()?;
        memory_chart::draw(chart, page.width).into_iter().try_for_each(|line| page.line(line))?;
        page.paragraph(
            "  ",
            Ink::Dim,
            "Arrows count requests. Latencies and wave life are in cycles, and sizes in bytes.",
        )?;
        sheet.rows.iter_mut().zip(&table.rows).for_each(|((label, _), row)| label.clone_from(&row.name));
        return write_notes(page, &sheet);
    }
    if options.descriptions && !table.per_channel {
        sheet.headings.push("Description".into());
        for ((_, fields), row) in sheet.rows.iter_mut().zip(&table.rows) {
            let source = sources.iter().flat_map(|source| &source.rows).find(|source| source.key == row.key);
            fields.push(Field::Text(source.map(|source| source.explanation.clone()).unwrap_or_default()));
        }
    }
    write_sheet(page, &sheet, options)
}

fn write_sheet(page: &mut Page, sheet: &Sheet, options: &Options) -> Result<()> {
    page.heading(&format!("{} {}", sheet.id, sheet.name))?;
    let has_value = |field: &Field| matches!(field, Field::Number(cell) if cell.number().is_some());
    if !sheet.per_channel || sheet.rows.iter().flat_map(|(_, fields)| fields).any(has_value) {
        write_rows(page, sheet, options)?;
    }
    write_notes(page, sheet)
}

fn write_rows(page: &mut Page, sheet: &Sheet, options: &Options) -> Result<()> {
    let Some((first_id, first)) = sheet.rows.first() else { return Ok(()) };
    let fits = first.iter().map(|field| match field {
        Field::Text(_) => Fit::Wrap,
        Field::Kernel(_) => Fit::Kernel,
        _ => Fit::Right,
    });
    let id_column = (String::new(), if first_id.contains('.') { Fit::Left } else { Fit::Right });
    let skipped = usize::from(first_id.is_empty() || sheet.per_channel);
    let mut grid = Grid::new([id_column].into_iter().chain(sheet.headings.iter().cloned().zip(fits)).skip(skipped));
    for (id, fields) in &sheet.rows {
        let cells = fields.iter().map(|field| match field {
            Field::Text(text) | Field::Kernel(text) => Line::from(text),
            Field::Id(id) => id.to_string().into(),
            Field::Count(count) => count.map_or(BLANK.into(), |count| fixed(count as f64, 0)).into(),
            Field::Change(percentage) => percentage.map(change).unwrap_or_default().into(),
            Field::Number(cell) => match (&cell.value, &cell.impossible) {
                (Ok(value), Some(_)) => Ink::Red.on(format!("!{}", fixed(*value, options.decimals))),
                (Ok(value), None) => fixed(*value, options.decimals).into(),
                (Err(_), _) => Ink::Dim.on(BLANK),
            },
        });
        grid.row([Ink::Dim.on(id)].into_iter().chain(cells).skip(skipped));
    }
    // A figure stays with its baseline and its change.
    let is_change = |at: usize| matches!(first.get(at), Some(Field::Change(_)));
    let starts_figure = |at: &usize| matches!(first[*at], Field::Number(_)) && !is_change(at + 1);
    let figures: Vec<_> = (0..first.len()).filter(starts_figure).map(|at| at + 1 - skipped).collect();
    grid.write_in_parts(page, figures.first().copied().unwrap_or(0), &figures)
}

/// Why cells are blank or marked, each reason once with the rows that it applies to.
fn write_notes(page: &mut Page, sheet: &Sheet) -> Result<()> {
    let mut notes: Vec<(bool, String, Vec<&str>)> = Vec::new();
    for (id, fields) in &sheet.rows {
        let cells =
            || fields.iter().filter_map(|field| if let Field::Number(cell) = field { Some(cell) } else { None });
        // A metric without a peak needs no excuse.
        let is_defined = cells().next().is_some_and(|cell| cell.value != Err(Blank::NotDefined));
        let blanks = cells().filter_map(|cell| cell.value.as_ref().err());
        let blanks = blanks.filter(|blank| !(is_defined && **blank == Blank::NotDefined)).map(Blank::to_string);
        let impossible = cells().find_map(|cell| cell.impossible.clone());
        for (is_impossible, reason) in
            impossible.map(|why| (true, why)).into_iter().chain(blanks.map(|why| (false, why)))
        {
            match notes.iter_mut().find(|(_, known, _)| *known == reason) {
                Some((_, _, rows)) if rows.last() == Some(&id.as_str()) => {}
                Some((_, _, rows)) => rows.push(id),
                None => notes.push((is_impossible, reason, vec![id])),
            }
        }
    }
    notes.sort_by_key(|(is_impossible, ..)| !is_impossible);
    let shown = if sheet.per_channel { CHANNEL_NOTES } else { usize::MAX };
    for (is_impossible, reason, rows) in notes.iter().take(shown) {
        let (mark, ink) = if *is_impossible { ("!", Ink::Red) } else { (BLANK, Ink::Dim) };
        let rows = match rows.len() {
            _ if rows[0].is_empty() => String::new(),
            count @ 9.. => format!("{} and {} more: ", rows[..3].join(", "), count - 3),
            _ => rows.join(", ") + ": ",
        };
        page.paragraph(ink.on(format!("  {mark} ")), ink, &format!("{rows}{reason}"))?;
    }
    if notes.len() > shown {
        page.paragraph("    ", Ink::Dim, &format!("and {} more such notes (--format json)", notes.len() - shown))?;
    }
    Ok(())
}
