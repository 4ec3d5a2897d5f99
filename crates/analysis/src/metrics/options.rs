//! The choices that shape a table: which blocks, per what, and how averaged.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

/// What counts are divided by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Normalisation {
    #[default]
    PerKernel,
    PerWave,
    PerCycle,
    PerSecond,
}

impl Normalisation {
    pub const ALL: [Self; 4] = [Self::PerKernel, Self::PerWave, Self::PerCycle, Self::PerSecond];

    /// As on the command line: `per_wave`.
    pub fn name(self) -> &'static str {
        match self {
            Self::PerKernel => "per_kernel",
            Self::PerWave => "per_wave",
            Self::PerCycle => "per_cycle",
            Self::PerSecond => "per_second",
        }
    }
}

/// How a ratio is averaged over dispatches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Average {
    #[default]
    RatioOfSums,
    MeanOfRatios,
}

impl Average {
    pub const ALL: [Self; 2] = [Self::RatioOfSums, Self::MeanOfRatios];

    /// As on the command line: `ratio-of-sums`.
    pub fn name(self) -> &'static str {
        match self {
            Self::RatioOfSums => "ratio-of-sums",
            Self::MeanOfRatios => "mean-of-ratios",
        }
    }
}

fn choose<T: Copy>(text: &str, choices: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    let plain = |text: &str| text.to_ascii_lowercase().replace('-', "_");
    choices.iter().copied().find(|&choice| plain(name(choice)) == plain(text)).ok_or_else(|| {
        let names: Vec<_> = choices.iter().copied().map(name).collect();
        format!("`{text}` is not one of {}", names.join(", "))
    })
}

impl FromStr for Normalisation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        choose(text, &Self::ALL, Self::name)
    }
}

impl FromStr for Average {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        choose(text, &Self::ALL, Self::name)
    }
}

impl fmt::Display for Normalisation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Average {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Which metrics to compute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BlockFilter {
    #[default]
    All,
    /// Ids of blocks, tables or metrics (`17`, `17.2`, `17.2.1`), or keys and their prefixes (`l2.hit_rate`, `l2`).
    /// An empty list selects nothing.
    Only(Vec<String>),
}

impl BlockFilter {
    /// Whether the metric, table or block with this id or key is selected.
    pub fn includes(&self, id_or_key: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(items) => items.iter().any(|item| is_under(id_or_key, item)),
        }
    }
}

/// Whether `path` is `parent` or lies below it, as `17.2.1` lies below `17`.
pub(super) fn is_under(path: &str, parent: &str) -> bool {
    path.split_at_checked(parent.len())
        .is_some_and(|(head, rest)| head.eq_ignore_ascii_case(parent) && (rest.is_empty() || rest.starts_with('.')))
}
