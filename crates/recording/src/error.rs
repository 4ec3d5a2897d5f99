use std::path::{Path, PathBuf};

/// Why a recording cannot be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
pub struct Error {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: String,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string() }
    }
}
