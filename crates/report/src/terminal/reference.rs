//! `--list-metrics` and `--explain`.

use std::io::{Result, Write};

use wavetank_analysis::{Cell, Explanation, MetricRef};

use super::tables::write_block_title;
use super::{Fit, Grid, Ink, Line, Page};
use crate::number::{BLANK, counted, fixed};
use crate::text::sentence;
use crate::{FIXED_TABLES, Options};

/// The first `parts` numbers of an id.
fn parent(id: &str, parts: usize) -> String {
    id.split('.').take(parts).collect::<Vec<_>>().join(".")
}

pub fn write_catalogue(out: &mut dyn Write, title: &str, metrics: &[&MetricRef], options: &Options) -> Result<()> {
    let page = &mut Page::new(out, options);
    page.heading(title)?;
    if options.blocks.is_none() {
        page.gap()?;
        FIXED_TABLES.iter().try_for_each(|(id, name)| page.line(format!("{id} {name}")))?;
    }
    for block in metrics.chunk_by(|a, b| a.block == b.block) {
        write_block_title(page, &parent(&block[0].id, 1), &block[0].block)?;
        for table in block.chunk_by(|a, b| parent(&a.id, 2) == parent(&b.id, 2)) {
            page.heading(&format!("{} {}", parent(&table[0].id, 2), table[0].table))?;
            let mut grid = Grid::new([("", Fit::Left), ("", Fit::Wrap), ("", Fit::Left), ("", Fit::Wrap)]);
            for MetricRef { id, name, key, unit, explanation, .. } in table {
                let last = if options.descriptions { explanation } else { unit };
                grid.row([Ink::Dim.on(id), name.into(), Ink::Cyan.on(key), Ink::Dim.on(last)]);
            }
            grid.write(page)?;
        }
    }
    Ok(())
}

/// `run` is named if there are several.
pub fn write_explanation(
    out: &mut dyn Write,
    run: Option<&str>,
    metric: &Explanation,
    options: &Options,
) -> Result<()> {
    let page = &mut Page::new(out, options);
    let number = |cell: &Cell| {
        cell.number()
            .map_or(BLANK.into(), |value| fixed(value, if value.fract() == 0.0 { 0 } else { options.decimals }))
    };
    let outcome = |cell: &Cell, unit: &str| match (&cell.value, &cell.impossible) {
        (Err(blank), _) => format!("blank: {blank}"),
        (_, Some(why)) => format!("{} {unit} (impossible: {why})", number(cell)),
        _ => format!("{} {unit}", number(cell)),
    };
    let place = run.map(|run| format!(" in {run}")).unwrap_or_default();
    page.heading(&format!("{} {} ({}){place}", metric.id, metric.name, metric.key))?;
    page.paragraph("", Ink::Plain, &metric.explanation)?;
    page.gap()?;
    page.paragraph(Ink::Dim.on("  Value    "), Ink::Bold, &outcome(&metric.value, &metric.unit))?;
    page.paragraph(Ink::Dim.on("  Formula  "), Ink::Cyan, &metric.formula)?;
    if let Some(peak) = &metric.peak {
        page.paragraph(
            Ink::Dim.on("  Peak     "),
            Ink::Plain,
            &format!("{} = {}", peak.formula, outcome(&peak.value, &metric.unit)),
        )?;
    }
    let dispatches = counted(metric.dispatches, "dispatch", "dispatches");
    page.paragraph(Ink::Dim.on("  Over     "), Ink::Plain, &format!("{dispatches}. {}", sentence(&metric.method)))?;

    if !metric.terms.is_empty() {
        let mut grid = Grid::new([("Term", Fit::Left), ("Formula", Fit::Wrap), ("Value", Fit::Right)]);
        for term in &metric.terms {
            grid.row([(&term.name).into(), Ink::Cyan.on(&term.formula), number(&term.value).into()]);
        }
        page.gap()?;
        grid.write(page)?;
    }
    if !metric.inputs.is_empty() {
        let numbers = ["Mean", "Min", "Max"].map(|heading| (heading, Fit::Right));
        let mut grid = Grid::new([("Input", Fit::Left)].into_iter().chain(numbers).chain([("From", Fit::Wrap)]));
        for input in &metric.inputs {
            let source = input.mean.value.as_ref().map_or_else(ToString::to_string, |_| input.source.into());
            let cells = [input.name.clone(), number(&input.mean), number(&input.min), number(&input.max)];
            grid.row(cells.map(Line::from).into_iter().chain([Ink::Dim.on(source)]));
        }
        page.gap()?;
        grid.write(page)?;
    }
    Ok(())
}
