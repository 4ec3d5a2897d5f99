//! The values of `-k` and `-d`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use regex_lite::Regex;

/// Why the text of a filter was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FilterError(String);

/// Picks kernels by name. A name matches if it contains the text, where `*` stands for anything, or if it matches the
/// text as a regular expression. Both readings are needed: C++ names are full of characters that a regular expression
/// takes for syntax.
#[derive(Clone, Debug)]
pub struct NamePattern {
    text: String,
    regex: Option<Regex>,
}

impl NamePattern {
    pub fn matches(&self, name: &str) -> bool {
        let mut pieces = self.text.split('*');
        pieces.try_fold(name, |rest, piece| rest.find(piece).map(|at| &rest[at + piece.len()..])).is_some()
            || self.regex.as_ref().is_some_and(|regex| regex.is_match(name))
    }
}

impl FromStr for NamePattern {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        match text.trim() {
            "" => Err(FilterError("the pattern is empty; give part of a kernel's name".into())),
            text => Ok(Self { text: text.into(), regex: Regex::new(text).ok() }),
        }
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// One value of `analyze -k`.
#[derive(Clone, Debug)]
pub enum KernelFilter {
    /// Places in the top-kernels order, from 0: `2`, `0-4` or `0,3`.
    Indices(Ranges),
    Name(NamePattern),
}

impl FromStr for KernelFilter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let numeric = text.trim_start().starts_with(|first: char| first.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_digit() || ",-: ".contains(c));
        if numeric { text.parse().map(Self::Indices) } else { text.parse().map(Self::Name) }
    }
}

impl fmt::Display for KernelFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Indices(indices) => indices.fmt(f),
            Self::Name(pattern) => pattern.fmt(f),
        }
    }
}

/// One value of `-d`.
pub type DispatchFilter = Ranges;

/// Whole numbers, as a list split by commas of `3`, `3-7` or `3:7` (both ends included), `3-`, `> 3`, `>= 3`, `< 3`
/// and `<= 3`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(Vec<RangeInclusive<u64>>);

impl Ranges {
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// Each item of the list, on its own.
    pub(crate) fn items(&self) -> impl Iterator<Item = &RangeInclusive<u64>> {
        self.0.iter()
    }
}

impl FromStr for Ranges {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        text.split(',').map(|item| parse_range(item.trim())).collect::<Result<_, _>>().map(Self)
    }
}

fn parse_range(item: &str) -> Result<RangeInclusive<u64>, FilterError> {
    let number = |text: &str| {
        let refusal = |_| FilterError(format!("`{item}` is not a number or a range; write `3`, `3-7` or `> 3`"));
        text.trim().parse::<u64>().map_err(refusal)
    };
    let (first, last) = if let Some(rest) = item.strip_prefix(">=") {
        (Some(number(rest)?), Some(u64::MAX))
    } else if let Some(rest) = item.strip_prefix('>') {
        (number(rest)?.checked_add(1), Some(u64::MAX))
    } else if let Some(rest) = item.strip_prefix("<=") {
        (Some(0), Some(number(rest)?))
    } else if let Some(rest) = item.strip_prefix('<') {
        (Some(0), number(rest)?.checked_sub(1))
    } else {
        let (first, last) = item.split_once(['-', ':']).unwrap_or((item, item));
        (Some(number(first)?), Some(if last.is_empty() { u64::MAX } else { number(last)? }))
    };
    match (first, last) {
        (Some(first), Some(last)) if first <= last => Ok(first..=last),
        _ => Err(FilterError(format!("the range `{item}` is empty"))),
    }
}

pub(crate) fn range_text(range: &RangeInclusive<u64>) -> String {
    match (*range.start(), *range.end()) {
        (first, last) if first == last => first.to_string(),
        (0, u64::MAX) => ">= 0".into(),
        (first, u64::MAX) => format!("> {}", first - 1),
        (first, last) => format!("{first}-{last}"),
    }
}

impl fmt::Display for Ranges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(range_text).collect::<Vec<_>>().join(","))
    }
}
