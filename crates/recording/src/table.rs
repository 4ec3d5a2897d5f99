//! A CSV file, as the profiler wrote it or as a spreadsheet saved it again.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::error::{Error, excerpt};
use crate::number::{self, Number, Timestamp};
use crate::rows::{Dialect, Rows};
use crate::{limits, names};

/// What all the files of a recording report to as they are read.
pub struct Log<'a> {
    progress: &'a dyn Fn(u64, u64),
    total_bytes: u64,
    read_bytes: Cell<u64>,
    pub warnings: RefCell<Vec<String>>,
}

impl<'a> Log<'a> {
    pub fn new(total_bytes: u64, progress: &'a dyn Fn(u64, u64)) -> Self {
        Self { progress, total_bytes, read_bytes: Cell::new(0), warnings: RefCell::default() }
    }

    pub fn advance(&self, bytes: u64) {
        self.read_bytes.set(self.read_bytes.get().saturating_add(bytes).min(self.total_bytes));
        (self.progress)(self.read_bytes.get(), self.total_bytes);
    }

    pub fn warn(&self, warning: impl ToString) {
        self.warnings.borrow_mut().push(warning.to_string());
    }
}

struct LoggedFile<'a>(File, &'a Log<'a>);

impl Read for LoggedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes as u64))
    }
}

/// A file's content as UTF-8, unpacked if it is named `.gz`.
pub fn open_text<'a>(path: &Path, log: &'a Log) -> Result<impl Read + use<'a>, Error> {
    let file = LoggedFile(File::open(path).map_err(|cause| Error::new(path, cause))?, log);
    let is_packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let bytes: Box<dyn Read> = if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// Gives an error again, once the text that came before it has been read and its line is known.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

pub struct Table<'a> {
    pub path: &'a Path,
    /// Trimmed, and without the empty ones at the end.
    pub headers: Vec<String>,
    log: &'a Log<'a>,
    rows: Rows<BufReader<Box<dyn Read + 'a>>>,
    dialect: Dialect,
    /// With the empty cells at its end.
    header_row: Vec<Vec<u8>>,
    /// The previous row's last cell.
    last_cell_above: Vec<u8>,
    /// The first rows, in which to look for the decimal mark if a cell is ambiguous.
    head: Vec<u8>,
    decimal_mark: OnceCell<Option<char>>,
}

impl<'a> Table<'a> {
    /// The header is the first line that has one of `anchors`; titles may stand above it.
    /// `None` if the file is empty.
    pub fn open(path: &'a Path, anchors: &[&str], log: &'a Log) -> Result<Option<Self>, Error> {
        let mut text = open_text(path, log)?;
        let mut head = Vec::new();
        let failure = text.by_ref().take(limits::HEAD_BYTES).read_to_end(&mut head).err();
        let terminator = if head.contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' };
        let Some((lines_above_header, start, dialect)) = find_header(&head, terminator, anchors) else {
            return match failure {
                Some(cause) => Err(Error::at(path, 1, explain(&cause))),
                None if head.trim_ascii().is_empty() => Ok(None),
                None => Err(Error::at(path, 1, no_header(&head, anchors[0]))),
            };
        };
        head.drain(..start);
        if !head.contains(&terminator) && (start + head.len()) as u64 == limits::HEAD_BYTES {
            let cause = format!("the header is longer than the limit of {} MiB", limits::HEAD_BYTES >> 20);
            return Err(Error::at(path, lines_above_header + 1, cause));
        }
        let text: Box<dyn Read> = Box::new(Cursor::new(head.clone()).chain(Failed(failure)).chain(text));
        let mut table = Self {
            path,
            headers: Vec::new(),
            log,
            rows: Rows::new(BufReader::with_capacity(1 << 16, text), dialect, lines_above_header),
            dialect,
            header_row: Vec::new(),
            last_cell_above: Vec::new(),
            head,
            decimal_mark: OnceCell::new(),
        };
        table.read_row()?;
        let width =
            (0..table.rows.cell_count()).rfind(|&column| !table.cell(column).is_empty()).map_or(0, |last| last + 1);
        if width > limits::COLUMNS {
            return Err(table.error(format!("there are {width} columns; the limit is {}", limits::COLUMNS)));
        }
        table.headers = (0..width).map(|column| table.text(column)).collect();
        table.header_row = table.cells().map(Vec::from).collect();
        Ok(Some(table))
    }

    /// The first column that has the first of these names to be present.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        let letters = |text| str::bytes(text).filter(u8::is_ascii_alphanumeric).map(|b| b.to_ascii_lowercase());
        names.iter().find_map(|&name| self.headers.iter().position(|header| letters(header).eq(letters(name))))
    }

    /// Moves to the next row that is neither empty nor the header again. False at the end.
    pub fn next_row(&mut self) -> Result<bool, Error> {
        let width = self.headers.len();
        self.last_cell_above.clear();
        self.last_cell_above.extend(self.rows.cell(width - 1).trim_ascii());
        while self.read_row()? {
            if self.cells().all(<[u8]>::is_empty) || self.cells().eq(self.header_row.iter().map(Vec::as_slice)) {
                continue;
            }
            let cells = self.rows.cell_count();
            if cells < width && self.rows.is_unended {
                return Err(self.error(format!("the file is truncated: its last row has {cells} of {width} cells")));
            }
            if cells < width || (self.header_row.len()..cells).any(|column| !self.cell(column).is_empty()) {
                let hint = if cells < width { "; is it truncated?" } else { "" };
                return Err(self.error(format!("the row has {cells} cells, but the header has {width}{hint}")));
            }
            // The profiler's counts end in `.0`; where they do, a whole cell shows itself.
            if self.may_be_cut(width - 1) && !self.cell(width - 1).ends_with(b".0") {
                self.log.warn(self.error("the file may be truncated: its last cell is short and no line end follows"));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Whether the file stops dead in this cell, which is shorter than the one above it.
    pub fn may_be_cut(&self, column: usize) -> bool {
        self.rows.is_unended
            && column + 1 == self.rows.cell_count()
            && self.cell(column).len() < self.last_cell_above.len()
            && self.header_row.get(column) != Some(&self.last_cell_above)
    }

    fn read_row(&mut self) -> Result<bool, Error> {
        self.rows.advance().map_err(|cause| self.error(explain(&cause)))
    }

    /// An error on the line where the current row begins.
    pub fn error(&self, cause: impl ToString) -> Error {
        Error::at(self.path, self.rows.line, cause)
    }

    pub fn cell_error(&self, column: usize, problem: &str) -> Error {
        let (header, cell) = (excerpt(self.headers[column].as_bytes()), excerpt(self.cell(column)));
        self.error(format!("`{cell}` in column {} ({header}) {problem}", column + 1))
    }

    pub fn cell(&self, column: usize) -> &[u8] {
        self.rows.cell(column).trim_ascii()
    }

    fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.rows.cell_count()).map(|column| self.cell(column))
    }

    pub fn text(&self, column: usize) -> String {
        String::from_utf8_lossy(self.cell(column)).trim().to_owned()
    }

    /// Appends the [`Self::number`] of each of these columns. Most of the time of reading is spent here.
    pub fn numbers(&self, columns: &[usize], into: &mut Vec<f64>) -> Result<(), Error> {
        let start = into.len();
        into.resize(start + columns.len(), 0.0);
        for (value, &column) in into[start..].iter_mut().zip(columns) {
            *value = match self.rows.short_cell(column).and_then(|(word, length)| number::short(word, length)) {
                Some(value) => value,
                None => self.number(column)?,
            };
        }
        Ok(())
    }

    /// NaN if the cell has no value.
    #[inline(never)]
    pub fn number(&self, column: usize) -> Result<f64, Error> {
        match number::plain(self.cell(column)) {
            Some(value) => Ok(value),
            None => Ok(self.parse(column)?.map_or(f64::NAN, |number| number.value())),
        }
    }

    pub fn whole_number(&self, column: usize) -> Result<Option<u64>, Error> {
        match self.number(column)? {
            value if value.is_nan() => Ok(None),
            value if value >= 0.0 && value.fract() == 0.0 => Ok(Some(value as u64)),
            _ => Err(self.cell_error(column, "is not a whole number from 0 up")),
        }
    }

    pub fn timestamp(&self, column: usize) -> Result<Option<Timestamp>, Error> {
        let too_large = || self.cell_error(column, "is too large for a time in nanoseconds");
        self.parse(column)?.map(|number| Timestamp::new(&number).ok_or_else(too_large)).transpose()
    }

    fn parse(&self, column: usize) -> Result<Option<Number>, Error> {
        let text = String::from_utf8_lossy(self.cell(column));
        if number::is_missing(&text) {
            return Ok(None);
        }
        let number = Number::parse(&text, |mark| self.is_decimal_mark(mark));
        number.map(Some).ok_or_else(|| self.cell_error(column, "is not a number"))
    }

    /// Decides `16,384` by the cells that can be read only one way. Where none has a mark, the file
    /// holds whole numbers, and a mark groups digits, unless it is spelled as the profiler's own are.
    fn is_decimal_mark(&self, mark: char) -> bool {
        let proven = self.decimal_mark.get_or_init(|| {
            let mut rows = Rows::new(self.head.as_slice(), self.dialect, 0);
            let (mut points, mut commas) = (false, false);
            while rows.advance().unwrap_or(false) {
                // The head may stop within a cell.
                for column in 0..rows.cell_count() - usize::from(rows.is_unended) {
                    let cell = String::from_utf8_lossy(rows.cell(column));
                    let proves = Number::parse(&cell, |_| true).and_then(|number| number.proves);
                    points |= proves == Some('.');
                    commas |= proves == Some(',');
                }
            }
            (points != commas).then_some(if points { '.' } else { ',' })
        });
        proven.map_or(mark == '.' && self.dialect.delimiter == b',', |proven| proven == mark)
    }
}

/// The header's line (from 0), offset and dialect.
fn find_header(head: &[u8], terminator: u8, anchors: &[&str]) -> Option<(u64, usize, Dialect)> {
    let anchors: Vec<String> = anchors.iter().map(|anchor| names::fold(anchor)).collect();
    let mut start = 0;
    for (index, line) in head.split_inclusive(|&byte| byte == terminator).take(limits::HEAD_LINES).enumerate() {
        let count = |delimiter: &u8| line.iter().filter(|byte| *byte == delimiter).count();
        let delimiter = b"|\t;,".iter().copied().max_by_key(count)?;
        let mut cells = line.split(|&byte| byte == delimiter);
        if cells.any(|cell| anchors.contains(&names::fold(&String::from_utf8_lossy(cell)))) {
            return Some((index as u64, start, Dialect { delimiter, terminator }));
        }
        start += line.len();
    }
    None
}

fn no_header(head: &[u8], anchor: &str) -> String {
    let hint = match head {
        [b'P', b'K', 3, 4, ..] => "this is a workbook or a zip archive; save it as CSV".to_owned(),
        [0x1f, 0x8b, ..] => "this is compressed, so its name must end in .gz".to_owned(),
        _ => format!("the file begins `{}`", excerpt(head.split(|&byte| byte == b'\n').next().unwrap_or(head))),
    };
    format!("no header with a {anchor} column is in the first {} lines: {hint}", limits::HEAD_LINES)
}

fn explain(cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the file is truncated: its compressed data stops here".to_owned(),
        _ => cause.to_string(),
    }
}
