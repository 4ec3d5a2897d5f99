//! Pieces of data that the page unpacks one at a time.

use std::io::{Result, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

/// JSON, gzipped, in base64.
pub fn pack(value: &impl Serialize) -> Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&serde_json::to_vec(value)?)?;
    Ok(BASE64_STANDARD.encode(gzip.finish()?))
}

/// All but the index, which is number 0.
#[derive(Default)]
pub struct Chunks {
    texts: Vec<String>,
    bytes: usize,
}

impl Chunks {
    /// Gives the new chunk's number.
    pub fn add(&mut self, value: &impl Serialize) -> Result<usize> {
        self.bytes += self.texts.push_mut(pack(value)?).len();
        Ok(self.texts.len())
    }

    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
