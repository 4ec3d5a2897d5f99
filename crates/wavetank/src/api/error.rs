use std::fmt;

use wavetank_gpu::direct;

/// Why something failed. It prints as the message that the command line gives.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What was at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The GPU's name or machine file.
    Machine,
    /// The code: it is unreadable, or not for this GPU.
    Code,
    /// A kernel's name, arguments or sizes. Nothing ran.
    Launch,
    /// There was not enough memory.
    Memory,
    /// The kernel started, and then made a bad access, trapped or met an illegal instruction.
    Fault,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub(super) fn direct(error: direct::Error) -> Self {
        let kind = match error {
            direct::Error::Code(_) => ErrorKind::Code,
            direct::Error::Launch(_) => ErrorKind::Launch,
            direct::Error::Memory(_) => ErrorKind::Memory,
            direct::Error::Fault { .. } => ErrorKind::Fault,
        };
        Self::new(kind, error)
    }

    /// What was at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// The message as it is, so that a report keeps its lines after `unwrap` or `?` in `main`.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
