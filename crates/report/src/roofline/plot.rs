//! The roofline in a terminal: a plot for each precision, and the points as a table.

use std::collections::BTreeMap;
use std::io::Result;

use wavetank_analysis::{Analysis, MemoryLevel};

use super::{Panel, caption, list_of_kernels, points, precisions};
use crate::Options;
use crate::number::{BLANK, fixed};
use crate::terminal::{Canvas, Fit, Grid, Ink, Line, Page};

const ROWS: usize = 16;
/// Room for the labels of the vertical axis.
const MARGIN: usize = 7;
const MARKS: [(&str, Ink); 4] = [("●", Ink::Red), ("■", Ink::Blue), ("▲", Ink::Green), ("◆", Ink::Magenta)];

pub fn write(page: &mut Page, analysis: &Analysis, options: &Options) -> Result<()> {
    let roofline = &analysis.roofline;
    page.paragraph("  ", Ink::Dim, &caption(roofline))?;
    let shown = precisions(roofline, options);
    let shown = if shown.is_empty() { vec![None] } else { shown.into_iter().map(Some).collect() };
    for precision in shown {
        let panel = Panel::new(roofline, precision, options);
        if !panel.is_empty() {
            page.gap()?;
            let name = precision.map_or("Every precision", |precision| precision.name());
            page.line(Line::from("  ") + Ink::Bold.on(name) + Ink::Dim.on("  GFLOP/s against FLOPs per byte"))?;
            let canvas = draw(&panel, page.width.min(110) - MARGIN - 5);
            write_axes(page, &panel, &canvas)?;
            write_legend(page, &panel)?;
        }
    }
    write_points(page, analysis, options)
}

fn draw(panel: &Panel, columns: usize) -> Canvas {
    let mut canvas = Canvas::new(columns, ROWS);
    let slopes = panel.slopes.iter().map(|slope| (panel.slope_ends(slope), MARKS[slope.level as usize].1));
    for (ends, ink) in slopes.chain(panel.flats.iter().map(|flat| (panel.flat_ends(flat), Ink::Cyan))) {
        canvas.stroke(ends, ink);
    }
    for mark in panel.marks.iter().rev() {
        let (column, row) = canvas.cell(panel.place(mark.intensity, mark.gflops));
        let (symbol, ink) = MARKS[mark.level as usize];
        canvas.put(column, row, symbol, ink);
    }
    // A kernel's marks are in one row, so the outermost alone is numbered.
    let mut crowds: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for marks in panel.marks.chunk_by(|a, b| a.kernel == b.kernel) {
        crowds.entry(canvas.cell(panel.place(marks[0].intensity, marks[0].gflops))).or_default().push(marks[0].kernel);
    }
    for ((column, row), kernels) in crowds {
        let label = list_of_kernels(&kernels);
        let places = [(1, 0), (0, 1), (0, -1), (-(label.len() as isize), 0), (1, 1), (1, -1), (0, 2)];
        let mut places =
            places.iter().filter_map(|(x, y)| column.checked_add_signed(*x).zip(row.checked_add_signed(*y)));
        if let Some((column, row)) = places.find(|(column, row)| canvas.is_free(*column, *row, label.len())) {
            canvas.put(column, row, &label, Ink::Bold);
        }
    }
    canvas
}

fn write_axes(page: &mut Page, panel: &Panel, canvas: &Canvas) -> Result<()> {
    let ticks = panel.y.ticks(ROWS / 2).map(|(share, label)| (canvas.cell((0.0, share)).1, label));
    let ticks: BTreeMap<_, _> = ticks.collect();
    for (row, line) in canvas.lines().enumerate() {
        let axis = ticks.get(&row).map_or(format!("{:MARGIN$} │", ""), |label| format!("{label:>MARGIN$} ┤"));
        page.line(Ink::Dim.on(axis) + line)?;
    }
    let mut axis = Canvas::new(MARGIN + canvas.columns() + 5, 2);
    axis.put(MARGIN + 1, 0, &format!("└{}", "─".repeat(canvas.columns())), Ink::Dim);
    for (share, label) in panel.x.ticks(canvas.columns() / 8) {
        let column = MARGIN + 2 + canvas.cell((share, 0.0)).0;
        axis.put(column, 0, "┬", Ink::Dim);
        axis.put(column - label.len() / 2, 1, &label, Ink::Dim);
    }
    axis.lines().try_for_each(|line| page.line(line))
}

fn write_legend(page: &mut Page, panel: &Panel) -> Result<()> {
    let slopes = panel.slopes.iter().map(|slope| (MARKS[slope.level as usize], &slope.label));
    let flats = panel.flats.iter().map(|flat| (("─", Ink::Cyan), &flat.label));
    page.flow("", flats.chain(slopes).map(|((symbol, ink), label)| ink.on(symbol) + " " + label))
}

fn write_points(page: &mut Page, analysis: &Analysis, options: &Options) -> Result<()> {
    let shown: Vec<_> = points(&analysis.roofline, options).filter(|point| point.precision.is_some()).collect();
    if shown.is_empty() {
        return Ok(());
    }
    let levels =
        MemoryLevel::ALL.into_iter().filter(|level| shown.iter().any(|point| point.intensity(*level).is_some()));
    let columns = [("#", Fit::Right), ("Kernel", Fit::Kernel), ("Precision", Fit::Left), ("GFLOP/s", Fit::Right)];
    let columns = columns.into_iter().map(|(heading, fit)| (heading.to_owned(), fit));
    let mut grid =
        Grid::new(columns.chain(levels.clone().map(|level| (format!("FLOP/B {}", level.name()), Fit::Right))));
    for point in &shown {
        let number = |value: Option<f64>| value.map_or(BLANK.into(), |value| fixed(value, options.decimals));
        let precision = point.precision.map_or("", |precision| precision.name());
        let name = analysis.kernels[point.kernel].name.clone();
        let cells = [point.kernel.to_string(), name, precision.into(), number(Some(point.gflops))];
        grid.row(cells.into_iter().chain(levels.clone().map(|level| number(point.intensity(level)))).map(Line::from));
    }
    page.gap()?;
    grid.write(page)
}
