//! Errors and warnings, and the key paths that place them in a file.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Why there is no machine to use.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the machine file {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("`{name}` is not a known GPU; the nearest preset is `{nearest}` (of {presets})")]
    UnknownName { name: String, nearest: &'static str, presets: String },
    /// `warnings` are those found on the way, since a misspelt key is often the cause.
    #[error("{cause}{}", warnings.iter().map(|warning| format!("\nwarning: {warning}")).collect::<String>())]
    Invalid { cause: Diagnostic, warnings: Vec<Warning> },
    #[error("--set {}: {message}", overrides.join(" --set "))]
    Override { overrides: Vec<String>, message: String },
    #[error("{origin}: wavetank cannot execute {processor} code; it runs GFX9 processors, which include CDNA 1 to 4")]
    NotExecutable { origin: String, processor: &'static str },
}

impl From<Diagnostic> for Error {
    fn from(cause: Diagnostic) -> Self {
        Self::Invalid { cause, warnings: Vec::new() }
    }
}

/// Something in a file that is probably a mistake, but leaves a usable machine.
pub type Warning = Diagnostic;

/// A message about one place in a machine file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The file's name.
    pub origin: String,
    /// Counted from 1.
    pub line: usize,
    /// Such as `topology.links[0].pattern`; empty for the file as a whole.
    pub key: String,
    pub message: String,
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: line {}: ", self.origin, self.line)?;
        let key = if self.key.is_empty() { String::new() } else { format!("{}: ", self.key) };
        // Both quote the file, which must not reach a terminal as escape sequences.
        key.chars().chain(self.message.chars()).try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

/// The way from the top of a file to one value.
#[derive(Clone, Debug, Default)]
pub(crate) struct KeyPath(pub Vec<Step>);

impl KeyPath {
    pub fn of(dotted: &str) -> Self {
        Self(dotted.split('.').map(|key| Step::Key(key.into())).collect())
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { at: self.clone(), message: message.into() }
    }
}

impl Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if position == 0 => write!(f, "{}", excerpt(key)),
            Step::Key(key) => write!(f, ".{}", excerpt(key)),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// A diagnostic that has yet to be given its file and line.
#[derive(Debug)]
pub(crate) struct Problem {
    pub at: KeyPath,
    pub message: String,
}

/// As much of the user's text as a message should quote.
pub(crate) fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 200;
    match text.char_indices().nth(CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// The known word that takes the fewest edits to reach from `word`.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = excerpt(word).to_lowercase();
    // A word that extends or shortens a known one is nearer to it than its count of edits suggests.
    let distance = |known: &str| {
        (1.0 - strsim::normalized_damerau_levenshtein(&word, known)) + (1.0 - strsim::jaro_winkler(&word, known))
    };
    known.into_iter().map(|known| (distance(known), known)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}

/// `value` if it is in `range`, or else the message that says so.
pub(crate) fn within<T: PartialOrd + Display>(value: T, range: RangeInclusive<T>) -> Result<T, String> {
    match range.contains(&value) {
        true => Ok(value),
        false => Err(format!("{value} is out of range; it must be from {} to {}", range.start(), range.end())),
    }
}
