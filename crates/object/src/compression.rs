//! Decompression, within a limit on how far one file may grow.

use std::io::Read;

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use ruzstd::decoding::StreamingDecoder;

use crate::error::{Error, Result};

const FREE_BYTES: u64 = 256 << 20;
/// A library that repeats its kernels for a dozen targets shrinks about fifty times.
const MAX_GROWTH: u64 = 256;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Zlib,
    Zstd,
}

/// How many more bytes may be decompressed from one file.
pub(crate) struct Budget(u64);

impl Budget {
    pub fn for_file(file: &[u8]) -> Self {
        Self(FREE_BYTES + MAX_GROWTH * file.len() as u64)
    }

    /// Returns exactly `size` bytes, and the length of the stream, which `input` may outlast.
    pub fn decompress(&mut self, method: Method, input: &[u8], size: u64) -> Result<(Vec<u8>, usize)> {
        self.0 = self.0.checked_sub(size).ok_or_else(|| {
            Error::Unsupported(format!("it would decompress to more than 256 MiB plus {MAX_GROWTH} times its size"))
        })?;
        // The output grows as it arrives, since `size` is only a claim.
        let (mut rest, mut output) = (input, Vec::new());
        let outcome = match method {
            Method::Zlib => zlib(&mut rest, size, &mut output),
            Method::Zstd => zstd(&mut rest, size, &mut output),
        };
        outcome.map_err(|cause| Error::Damaged(format!("its compressed data cannot be read ({cause})")))?;
        if output.len() as u64 != size {
            return Err(Error::Damaged(format!("its compressed data does not hold the {size} bytes that it claims")));
        }
        Ok((output, input.len() - rest.len()))
    }
}

fn zstd(input: &mut &[u8], size: u64, output: &mut Vec<u8>) -> std::result::Result<(), String> {
    // The bundler's window spans the whole bundle, which can exceed the decoder's default limit.
    let window = size.saturating_mul(2).max(128 << 20);
    let decoder = StreamingDecoder::new_with_max_window_size(input, window).map_err(|error| error.to_string())?;
    decoder.take(size + 1).read_to_end(output).map(drop).map_err(|error| error.to_string())
}

fn zlib(input: &mut &[u8], size: u64, output: &mut Vec<u8>) -> std::result::Result<(), String> {
    let mut state = InflateState::new_boxed(DataFormat::Zlib);
    let mut chunk = vec![0; 1 << 16];
    while output.len() as u64 <= size {
        let step = inflate(&mut state, input, &mut chunk, MZFlush::None);
        *input = &input[step.bytes_consumed..];
        output.extend_from_slice(&chunk[..step.bytes_written]);
        match step.status {
            Ok(MZStatus::StreamEnd) => break,
            Ok(MZStatus::Ok) => {}
            _ => return Err("the zlib stream is invalid or incomplete".into()),
        }
    }
    Ok(())
}
