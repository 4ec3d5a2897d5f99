//! Splits CSV text into cells.
//!
//! A recording is millions of short numbers. Finding each one's end a word at a time is faster than
//! the `csv` crate's state machine, and leaves it in place to be converted as a word. A test holds the
//! two to the same cells.

use std::io::{self, BufRead, Read};

use crate::limits;

/// Follows a row's bytes, so that a word can be loaded from the start of any cell.
const PADDING: usize = 8;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// The `\r` of a CRLF stays in the last cell, for the caller to trim.
    pub terminator: u8,
}

pub struct Rows<R> {
    text: R,
    dialect: Dialect,
    bytes: Vec<u8>,
    cells: Vec<(u32, u32)>,
    lines_read: u64,
    /// Where the current row begins.
    pub line: u64,
    /// Whether the text stopped within the current row.
    pub is_unended: bool,
}

impl<R: BufRead> Rows<R> {
    pub fn new(text: R, dialect: Dialect, lines_read: u64) -> Self {
        Self { text, dialect, bytes: Vec::new(), cells: Vec::new(), lines_read, line: lines_read, is_unended: false }
    }

    /// Moves to the next row. False at the end.
    pub fn advance(&mut self) -> io::Result<bool> {
        self.bytes.clear();
        self.cells.clear();
        self.line = self.lines_read + 1;
        let mut row_end = self.append_line(0)?;
        if row_end == 0 && self.is_unended {
            return Ok(false);
        }
        let mut start = 0;
        while start <= row_end {
            let end;
            if self.bytes[start] == b'"' {
                let (content_end, after_quote) = self.unquote(start, &mut row_end)?;
                end = self.find_delimiter(after_quote);
                self.bytes.copy_within(after_quote..end, content_end);
                self.cells.push((start as u32, (content_end + end - after_quote) as u32));
            } else {
                end = self.find_delimiter(start);
                self.cells.push((start as u32, end as u32));
            }
            start = end + 1;
        }
        Ok(true)
    }

    /// Reads a line to follow the first `kept` bytes, and gives its end. Delimiters pad it, which ends any search.
    fn append_line(&mut self, kept: usize) -> io::Result<usize> {
        self.bytes.truncate(kept);
        let room = (limits::LINE_BYTES + 1).saturating_sub(kept as u64);
        self.text.by_ref().take(room).read_until(self.dialect.terminator, &mut self.bytes)?;
        if self.bytes.len() as u64 > limits::LINE_BYTES {
            let limit = limits::LINE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "a row is longer than the limit of {limit} MiB; is a quote unclosed?"
            )));
        }
        self.lines_read += 1;
        self.is_unended = self.bytes[kept..].last() != Some(&self.dialect.terminator);
        let end = self.bytes.len() - usize::from(!self.is_unended);
        self.bytes.truncate(end);
        self.bytes.extend([self.dialect.delimiter; PADDING]);
        Ok(end)
    }

    /// Moves a quoted cell's content over its opening quote. Gives the content's end and the closing quote's.
    fn unquote(&mut self, start: usize, row_end: &mut usize) -> io::Result<(usize, usize)> {
        let (mut to, mut from) = (start, start + 1);
        loop {
            let quote = self.bytes[from..*row_end].iter().position(|&byte| byte == b'"');
            let stop = quote.map_or(*row_end, |offset| from + offset);
            self.bytes.copy_within(from..stop, to);
            to += stop - from;
            if quote.is_some() && self.bytes[stop + 1] == b'"' {
                self.bytes[to] = b'"';
                (to, from) = (to + 1, stop + 2);
            } else if quote.is_some() {
                return Ok((to, stop + 1));
            } else if self.is_unended {
                return Ok((to, stop));
            } else {
                self.bytes[stop] = self.dialect.terminator;
                self.bytes[to] = self.dialect.terminator;
                (to, from) = (to + 1, stop + 1);
                *row_end = self.append_line(from)?;
            }
        }
    }

    #[inline]
    fn find_delimiter(&self, mut at: usize) -> usize {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        loop {
            // The lowest high bit left is that of the first byte that the XOR made 0.
            let word = self.word(at) ^ (ONES * u64::from(self.dialect.delimiter));
            let found = word.wrapping_sub(ONES) & !word & (ONES << 7);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
    }
}

impl<R> Rows<R> {
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Empty past the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |&(start, end)| &self.bytes[start as usize..end as usize])
    }

    /// The eight bytes from a cell's start and the cell's length, if they hold it.
    #[inline]
    pub fn short_cell(&self, column: usize) -> Option<(u64, u32)> {
        let &(start, end) = self.cells.get(column)?;
        (end - start <= 8).then(|| (self.word(start as usize), end - start))
    }

    #[inline]
    fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("the row is padded"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_those_of_the_csv_crate() {
        let mut rng = fastrand::Rng::with_seed(3);
        let pieces = [",", ",", "\"", "\"\"", "\n", "7", "-", "1234567", "\u{e9}"];
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..16)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            let mut expected: Vec<Vec<Vec<u8>>> =
                reader.into_byte_records().map(|row| row.unwrap().iter().map(Vec::from).collect()).collect();

            let mut rows = Rows::new(text.as_bytes(), Dialect { delimiter: b',', terminator: b'\n' }, 0);
            let mut actual: Vec<Vec<Vec<u8>>> = Vec::new();
            while rows.advance().unwrap() {
                actual.push((0..rows.cell_count()).map(|column| rows.cell(column).to_vec()).collect());
            }
            // That crate skips empty lines.
            for table in [&mut expected, &mut actual] {
                table.retain(|row| row != &[b""]);
            }
            assert_eq!(actual, expected, "{text:?}");
        }
    }
}
