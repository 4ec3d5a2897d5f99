//! Files that list known findings: a line of `KIND:PATTERN` for each.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use wavetank_gpu::{Finding, Kinds, Location};
use wavetank_report::printable;

use crate::commands::launch::files;

const MAX_BYTES: u64 = 1 << 20;

struct Suppression {
    kinds: Kinds,
    pattern: String,
    /// The file and the line.
    origin: String,
    is_used: bool,
}

#[derive(Default)]
pub struct Suppressions(Vec<Suppression>);

impl Suppressions {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Vec::new();
        for path in paths {
            let text = read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
            for (number, line) in (1..).zip(lines) {
                let origin = format!("{}:{number}", path.display());
                all.extend(Suppression::parse(line, &origin).context(origin)?);
            }
        }
        Ok(Self(all))
    }

    pub fn silence(&mut self, finding: &Finding) -> bool {
        let matching = self.0.iter_mut().filter(|suppression| suppression.matches(finding));
        matching.map(|suppression| suppression.is_used = true).count() > 0
    }

    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|suppression| !suppression.is_used).map(|suppression| suppression.origin.as_str())
    }
}

fn read(path: &Path) -> Result<String> {
    let ((mut file, size), mut text) = (files::open(path)?, String::new());
    ensure!(size <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    file.read_to_string(&mut text)?;
    Ok(text)
}

impl Suppression {
    /// `None` for a blank line or a comment.
    fn parse(line: &str, origin: &str) -> Result<Option<Self>> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let line = [" #", "\t#"].iter().fold(line, |line, comment| line.split(comment).next().unwrap_or(line));
        let parts = line.split_once(':').filter(|(_, pattern)| !pattern.trim().is_empty());
        let (kinds, pattern) = parts.ok_or_else(|| {
            anyhow!(
                "expected a kind, a colon and a pattern, as in `race:histogram`, and found `{:.60}`",
                printable(line)
            )
        })?;
        let kinds = kinds.parse().map_err(anyhow::Error::msg)?;
        Ok(Some(Self { kinds, pattern: pattern.trim().into(), origin: origin.into(), is_used: false }))
    }

    fn matches(&self, finding: &Finding) -> bool {
        let names = |at: &Location| {
            let line = at.file.as_ref().zip(at.line).map(|(file, line)| format!("{file}:{line}"));
            at.function.clone().into_iter().chain(line)
        };
        let places = finding.other.iter().map(|other| &other.at).chain([&finding.at]).flat_map(names);
        self.kinds.has(finding.kind) && places.chain([finding.kernel.clone()]).any(|name| self.is_in(&name))
    }

    /// A line's number must be whole: `k.hip:12` is not in `k.hip:120`.
    fn is_in(&self, name: &str) -> bool {
        let has_line = self.pattern.rsplit_once(':').is_some_and(|(_, last)| last.parse::<u32>().is_ok());
        let (pattern, name) = if has_line {
            (format!("{}\n", self.pattern), format!("{name}\n"))
        } else {
            (self.pattern.clone(), name.into())
        };
        let mut pieces = pattern.split('*');
        pieces.try_fold(name.as_str(), |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    }
}
