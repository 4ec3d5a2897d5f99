//! Counter values, stored by column in less space than their text.

use std::collections::BTreeMap;

/// The rows in each [`Chunk`] but a column's last.
pub(crate) const CHUNK_ROWS: usize = 128;

/// Every counter of a recording, by its canonical name: `TCC_EA_RDREQ_sum` and `TCC_EA_RDREQ[3]`
/// (never `EA0`), and `SQ_LEVEL_WAVES_ACCUM` for the sum over time of `SQ_LEVEL_WAVES`.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    columns: BTreeMap<String, Column>,
}

impl Counters {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.get(name)
    }

    /// In alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// Adds or replaces a counter.
    pub fn insert(&mut self, name: impl Into<String>, column: Column) {
        self.columns.insert(name.into(), column);
    }

    pub fn remove(&mut self, name: &str) -> Option<Column> {
        self.columns.remove(name)
    }
}

/// One counter's value for each dispatch.
#[derive(Clone, Debug, Default)]
pub struct Column {
    chunks: Vec<Chunk>,
    rows: usize,
}

impl Column {
    /// NaN stands for a missing value.
    pub fn new(values: &[f64]) -> Self {
        let mut column = Self::default();
        values.chunks(CHUNK_ROWS).for_each(|chunk| column.push_chunk(chunk));
        column
    }

    pub fn get(&self, row: usize) -> Option<f64> {
        Some(self.value(row)).filter(|value| !value.is_nan())
    }

    /// Replaces the content of `into` with the values of `rows`, NaN where one is missing.
    pub fn gather(&self, rows: &[usize], into: &mut Vec<f64>) {
        into.clear();
        for run in rows.chunk_by(|a, b| a / CHUNK_ROWS == b / CHUNK_ROWS) {
            match self.chunks.get(run[0] / CHUNK_ROWS) {
                Some(Chunk::U8(values)) => pick(values, run, into),
                Some(Chunk::U16(values)) => pick(values, run, into),
                Some(Chunk::U32(values)) => pick(values, run, into),
                Some(Chunk::F64(values)) => pick(values, run, into),
                Some(&Chunk::Same(value)) => {
                    into.extend(run.iter().map(|&row| if row < self.rows { value } else { f64::NAN }))
                }
                None => into.resize(into.len() + run.len(), f64::NAN),
            }
        }
    }

    /// Whether no row has a value.
    pub(crate) fn is_blank(&self) -> bool {
        self.chunks.iter().all(|chunk| matches!(chunk, Chunk::Same(value) if value.is_nan()))
    }

    /// Appends [`CHUNK_ROWS`] values, or fewer if they are the last.
    pub(crate) fn push_chunk(&mut self, values: &[f64]) {
        debug_assert!(self.rows.is_multiple_of(CHUNK_ROWS) && values.len() <= CHUNK_ROWS);
        self.chunks.push(Chunk::new(values));
        self.rows += values.len();
    }

    #[inline]
    fn value(&self, row: usize) -> f64 {
        if row >= self.rows {
            return f64::NAN;
        }
        let index = row % CHUNK_ROWS;
        match &self.chunks[row / CHUNK_ROWS] {
            Chunk::Same(value) => *value,
            Chunk::U8(values) => values[index].into(),
            Chunk::U16(values) => values[index].into(),
            Chunk::U32(values) => values[index].into(),
            Chunk::F64(values) => values[index],
        }
    }
}

fn pick<T: Copy + Into<f64>>(chunk: &[T], rows: &[usize], into: &mut Vec<f64>) {
    into.extend(rows.iter().map(|row| chunk.get(row % CHUNK_ROWS).map_or(f64::NAN, |&value| value.into())));
}

/// Neighbouring values in the narrowest type that holds them all, so that one large kernel does not
/// widen a whole column.
#[derive(Clone, Debug)]
enum Chunk {
    Same(f64),
    U8(Box<[u8]>),
    U16(Box<[u16]>),
    U32(Box<[u32]>),
    F64(Box<[f64]>),
}

impl Chunk {
    fn new(values: &[f64]) -> Self {
        let first = values.first().copied().unwrap_or(f64::NAN);
        if values.iter().all(|value| value.to_bits() == first.to_bits()) {
            return Self::Same(first);
        }
        // Adding 2^52 leaves a small whole number in the low bits. Unlike a cast, this vectorises.
        const SHIFT: f64 = (1u64 << 52) as f64;
        let whole = |value: f64| (value + SHIFT).to_bits() ^ SHIFT.to_bits();
        let (bits, exact) = values
            .iter()
            .fold((0, true), |(bits, exact), &value| (bits | whole(value), exact & (value + SHIFT - SHIFT == value)));
        let wholes = values.iter().map(|&value| whole(value));
        match bits {
            0..=0xff if exact => Self::U8(wholes.map(|n| n as u8).collect()),
            0..=0xffff if exact => Self::U16(wholes.map(|n| n as u16).collect()),
            0..=0xffff_ffff if exact => Self::U32(wholes.map(|n| n as u32).collect()),
            _ => Self::F64(values.into()),
        }
    }
}
