//! The roofline.

mod types;

pub use types::*;
