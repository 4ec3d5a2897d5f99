/// Why a file cannot be used. Each message reads well after the file's name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is some other kind of file.
    #[error("{0}")]
    Foreign(String),
    /// It ends before the named part does.
    #[error("truncated: it ends before the end of {0}")]
    Truncated(&'static str),
    #[error("damaged: {0}")]
    Damaged(String),
    /// It is valid, but of a version or size that we do not read.
    #[error("{0}")]
    Unsupported(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
