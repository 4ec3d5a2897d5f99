use std::{fmt, io};

use crate::Failure;

#[derive(Debug)]
pub enum Error {
    /// The file is unreadable, or has nothing for this GPU. The message reads well after the file's name.
    Code(String),
    /// The kernel's name, arguments or sizes are wrong. Nothing ran.
    Launch(String),
    Memory(io::Error),
    /// The kernel started, and failed.
    Fault {
        failure: Box<Failure>,
        /// What the kernel was trying to do, if it failed for want of a runtime.
        missing_service: Option<&'static str>,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(message) | Self::Launch(message) => formatter.write_str(message),
            Self::Memory(cause) => write!(formatter, "cannot allocate GPU memory: {cause}"),
            Self::Fault { failure, missing_service: None } => failure.fmt(formatter),
            Self::Fault { failure, missing_service: Some(service) } => write!(
                formatter,
                "{failure}\n  the kernel used {service}, which only the ROCm runtime provides: use `wavetank run`"
            ),
        }
    }
}

impl std::error::Error for Error {}

impl From<wavetank_object::Error> for Error {
    fn from(error: wavetank_object::Error) -> Self {
        Self::Code(error.to_string())
    }
}
