//! Lays out a table to fit the page.

use std::collections::HashMap;
use std::io::Result;
use std::ops::Range;

use super::page::{Ink, Line, Page};
use crate::text::{shorten, tidy_name, width, without_parameters, wrap};

const INDENT: usize = 2;
const GUTTER: usize = 2;
/// A column that can give way keeps at least this width.
const NARROWEST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Left,
    Right,
    /// Goes on in further lines when the page is too narrow.
    Wrap,
    /// Holds kernels' names, which are shortened when the page is too narrow.
    Kernel,
}

#[derive(Default)]
pub struct Grid {
    columns: Vec<(String, Fit)>,
    rows: Vec<Vec<Line>>,
    /// By the number of rows above each.
    captions: HashMap<usize, Line>,
}

impl Grid {
    pub fn new<T: Into<String>>(columns: impl IntoIterator<Item = (T, Fit)>) -> Self {
        Self { columns: columns.into_iter().map(|(heading, fit)| (heading.into(), fit)).collect(), ..Self::default() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Line>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// A line below the last row, across all columns.
    pub fn caption(&mut self, line: Line) {
        self.captions.insert(self.rows.len(), line);
    }

    /// Headings wrap first, then the widest columns that can give way do. Numbers are never cut.
    fn widths(&self, page_width: usize) -> Vec<usize> {
        let content = |at: usize| self.rows.iter().filter_map(|row| row.get(at)).map(Line::width).max().unwrap_or(0);
        let (mut widths, mut floors) = (Vec::new(), Vec::new());
        for (at, (heading, _)) in self.columns.iter().enumerate() {
            widths.push(content(at).max(width(heading)).min(page_width));
            floors.push(content(at).max(heading.split(' ').map(width).max().unwrap_or(0)));
        }
        let room = page_width.saturating_sub(INDENT + GUTTER * widths.len().saturating_sub(1));
        let gives_way = |at: usize| matches!(self.columns[at].1, Fit::Wrap | Fit::Kernel);
        while widths.iter().sum::<usize>() > room {
            let widest =
                |can: &dyn Fn(usize) -> bool| (0..widths.len()).filter(|at| can(*at)).max_by_key(|at| widths[*at]);
            let long_heading = widest(&|at| widths[at] > floors[at].max(NARROWEST));
            let text = || widest(&|at| gives_way(at) && widths[at] > NARROWEST);
            let Some(at) = long_heading.or_else(text).or_else(|| widest(&|at| widths[at] > floors[at])) else { break };
            widths[at] -= 1;
        }
        widths
    }

    fn fits(&self, page_width: usize) -> bool {
        self.widths(page_width).iter().map(|width| width + GUTTER).sum::<usize>() + INDENT <= page_width + GUTTER
    }

    /// The first `labels` columns, and then these.
    fn part(&self, labels: usize, range: Range<usize>) -> Self {
        let kept = || (0..labels).chain(range.clone());
        let rows = self.rows.iter().map(|row| kept().map(|at| row[at].clone()).collect());
        Self { columns: kept().map(|at| self.columns[at].clone()).collect(), rows: rows.collect(), ..Self::default() }
    }

    /// A table that cannot fit goes on below, broken before some of the columns in `breaks`, with its labels again.
    pub fn write_in_parts(self, page: &mut Page, labels: usize, breaks: &[usize]) -> Result<()> {
        let (mut start, end) = (labels, self.columns.len());
        while !self.part(labels, start..end).fits(page.width) {
            let later = || breaks.iter().copied().filter(|at| *at > start);
            let fitting = later().rfind(|at| self.part(labels, start..*at).fits(page.width));
            let Some(at) = fitting.or_else(|| later().next()) else { break };
            self.part(labels, start..at).write(page)?;
            page.gap()?;
            start = at;
        }
        self.part(labels, start..end).write(page)
    }

    fn kernels(&mut self, at: usize) -> impl Iterator<Item = &mut Line> {
        self.rows.iter_mut().filter_map(move |row| row.get_mut(at))
    }

    pub fn write(mut self, page: &mut Page) -> Result<()> {
        if let Some(at) = self.columns.iter().position(|(_, fit)| *fit == Fit::Kernel) {
            self.kernels(at).for_each(|name| *name = name.ink().on(tidy_name(&name.text())));
            // A list reads best if all its names have their parameters, or none.
            let room = self.widths(page.width)[at];
            if self.kernels(at).any(|name| name.width() > room) {
                self.kernels(at).for_each(|name| *name = name.ink().on(without_parameters(&name.text())));
            }
        }
        let widths = self.widths(page.width);
        let wrapped = |text: &str, ink: Ink, width| wrap(text, width).into_iter().map(|line| ink.on(line)).collect();
        let headings = self.columns.iter().zip(&widths).map(|((text, _), width)| wrapped(text, Ink::Dim, *width));
        self.write_row(page, &widths, headings.collect())?;
        for (count, row) in (1..).zip(&self.rows) {
            let cells = row.iter().zip(&self.columns).zip(&widths).map(|((cell, (_, fit)), width)| match fit {
                Fit::Wrap if cell.width() > *width => wrapped(&cell.text(), cell.ink(), *width),
                Fit::Kernel => vec![cell.ink().on(shorten(&cell.text(), *width))],
                _ => vec![cell.clone()],
            });
            self.write_row(page, &widths, cells.collect())?;
            self.captions.get(&count).map_or(Ok(()), |caption| page.line(caption.clone()))?;
        }
        Ok(())
    }

    fn write_row(&self, page: &mut Page, widths: &[usize], cells: Vec<Vec<Line>>) -> Result<()> {
        for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = Line::from(" ".repeat(INDENT));
            for ((cell, (_, fit)), width) in cells.iter().zip(&self.columns).zip(widths) {
                let cell = cell.get(at).cloned().unwrap_or_default();
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                line = if *fit == Fit::Right { line + padding + cell } else { line + cell + padding };
                line = line + " ".repeat(GUTTER);
            }
            page.line(line)?;
        }
        Ok(())
    }
}
