//! Lines of coloured text. Everything bound for a terminal passes through here, and is made printable on the way.

use std::io::{Result, Write};

use crate::Options;
use crate::text::{one_line, width, wrap};

/// The value is the terminal's code for it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ink {
    #[default]
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
    Magenta = 35,
    Cyan = 36,
}

impl Ink {
    pub fn on(self, text: impl AsRef<str>) -> Line {
        Line(vec![(self, one_line(text.as_ref()))])
    }
}

#[derive(Clone, Default)]
pub struct Line(Vec<(Ink, String)>);

impl Line {
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| width(text)).sum()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn ink(&self) -> Ink {
        self.0.first().map_or(Ink::Plain, |(ink, _)| *ink)
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Ink::Plain.on(text)
    }
}

impl<T: Into<Line>> std::ops::Add<T> for Line {
    type Output = Line;

    fn add(mut self, more: T) -> Line {
        self.0.extend(more.into().0);
        self
    }
}

pub struct Page<'a> {
    out: &'a mut dyn Write,
    pub width: usize,
    /// How many have been written.
    pub lines: usize,
    colour: bool,
    is_after_gap: bool,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, options: &Options) -> Self {
        Self { out, width: options.width.max(40), colour: options.colour, lines: 0, is_after_gap: true }
    }

    pub fn line(&mut self, line: impl Into<Line>) -> Result<()> {
        let mut text = String::new();
        for (ink, span) in line.into().0 {
            let is_plain = !self.colour || ink == Ink::Plain || span.trim().is_empty();
            text += &if is_plain { span } else { format!("\x1b[{}m{span}\x1b[0m", ink as u8) };
        }
        (self.lines, self.is_after_gap) = (self.lines + 1, false);
        writeln!(self.out, "{}", text.trim_end())
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_after_gap, true) {
            self.lines += 1;
            writeln!(self.out)?;
        }
        Ok(())
    }

    pub fn heading(&mut self, title: &str) -> Result<()> {
        self.gap()?;
        self.paragraph("", Ink::Bold, title)
    }

    /// Items that are kept whole, in as many lines as they need.
    pub fn flow(&mut self, lead: &str, items: impl Iterator<Item = Line>) -> Result<()> {
        let mut line = Ink::Bold.on(lead);
        for item in items {
            if line.width() + 2 + item.width() > self.text_width() {
                self.line(std::mem::replace(&mut line, " ".repeat(lead.len()).into()))?;
            }
            line = line + "  " + item + " ";
        }
        self.line(line)
    }

    /// Longer lines of prose are hard to read.
    pub fn text_width(&self) -> usize {
        self.width.min(120)
    }

    /// Wrapped text that hangs from its lead.
    pub fn paragraph(&mut self, lead: impl Into<Line>, ink: Ink, text: &str) -> Result<()> {
        let mut lead = lead.into();
        let indent = lead.width();
        for line in wrap(text, self.text_width().saturating_sub(indent).max(20)) {
            self.line(std::mem::replace(&mut lead, " ".repeat(indent).into()) + ink.on(line))?;
        }
        Ok(())
    }
}

/// A bar filled to `percentage`. Any share above zero shows.
pub fn bar(percentage: f64, columns: usize, ink: Ink) -> Line {
    let halves = (percentage.clamp(0.0, 100.0) / 50.0 * columns as f64).round() as usize;
    let halves = halves.max(usize::from(percentage > 0.0));
    let filled = "━".repeat(halves / 2) + &"╸".repeat(halves % 2);
    ink.on(filled) + Ink::Dim.on("·".repeat(columns.saturating_sub(halves.div_ceil(2))))
}
