//! A sheet of character cells to draw on. What falls outside it is dropped.

use super::page::{Ink, Line};

const BRAILLE: u32 = 0x2800;
/// The bit of each of a Braille cell's dots, by row and column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

pub struct Canvas(Vec<Vec<(char, Ink)>>);

impl Canvas {
    pub fn new(columns: usize, rows: usize) -> Self {
        Self(vec![vec![(' ', Ink::Plain); columns]; rows])
    }

    /// The text is ours, so each character is one column wide.
    pub fn put(&mut self, column: usize, row: usize, text: &str, ink: Ink) {
        let cells = self.0.get_mut(row).into_iter().flatten().skip(column);
        cells.zip(text.chars()).for_each(|(cell, character)| *cell = (character, ink));
    }

    /// Whether a number can go here: over nothing but dots, and without running into another number.
    pub fn is_free(&self, column: usize, row: usize, length: usize) -> bool {
        let Some(cells) = self.0.get(row).filter(|cells| column + length <= cells.len()) else { return false };
        let is_digit = |at: usize| cells.get(at).is_some_and(|(held, _)| held.is_ascii_digit());
        cells[column..][..length].iter().all(|(held, _)| *held == ' ' || dots(*held).is_some())
            && !is_digit(column.wrapping_sub(1))
            && !is_digit(column + length)
    }

    pub fn columns(&self) -> usize {
        self.0[0].len()
    }

    /// The dot at these shares of the width and height, from the bottom left. A cell is 2 dots wide and 4 high.
    fn dot(&self, (x, y): (f64, f64)) -> (usize, usize) {
        let (right, bottom) = (2 * self.columns() - 1, 4 * self.0.len() - 1);
        ((x * right as f64).round() as usize, ((1.0 - y) * bottom as f64).round() as usize)
    }

    pub fn cell(&self, shares: (f64, f64)) -> (usize, usize) {
        let (x, y) = self.dot(shares);
        (x / 2, y / 4)
    }

    /// A dotted line.
    pub fn stroke(&mut self, [from, to]: [(f64, f64); 2], ink: Ink) {
        let steps = 4 * self.columns();
        for along in (0..=steps).map(|step| step as f64 / steps as f64) {
            let (x, y) = self.dot((from.0 + along * (to.0 - from.0), from.1 + along * (to.1 - from.1)));
            let Some(cell) = self.0.get_mut(y / 4).and_then(|cells| cells.get_mut(x / 2)) else { continue };
            let code = BRAILLE | dots(cell.0).unwrap_or(0) | DOTS[y % 4][x % 2];
            *cell = (char::from_u32(code).unwrap_or(' '), ink);
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.0.iter().map(|cells| {
            cells.chunk_by(|left, right| left.1 == right.1).fold(Line::default(), |line, run| {
                line + run[0].1.on(run.iter().map(|(character, _)| character).collect::<String>())
            })
        })
    }
}

fn dots(character: char) -> Option<u32> {
    u32::from(character).checked_sub(BRAILLE).filter(|dots| *dots < 0x100)
}
