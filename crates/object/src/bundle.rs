//! Clang's offload bundles, plain and compressed, one after another.

use std::borrow::Cow;

use crate::compression::{Budget, Method};
use crate::error::{Error, Result};

const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

pub(crate) struct Entry<'a> {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub id: String,
    pub bytes: Cow<'a, [u8]>,
}

pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN_MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// The entries of every bundle in `bytes`. A linker leaves one bundle for each source file, with padding between.
pub(crate) fn entries<'a>(mut bytes: &'a [u8], budget: &mut Budget) -> Result<Vec<Entry<'a>>> {
    let mut found = Vec::new();
    while let Some(start) = (0..bytes.len()).find(|&start| is_bundle(&bytes[start..])) {
        bytes = &bytes[start..];
        let length = if bytes.starts_with(PLAIN_MAGIC) {
            plain(bytes, |id, bytes| found.push(Entry { id, bytes: bytes.into() }))?
        } else {
            let (inner, length) = decompress(bytes, budget)?;
            if !inner.starts_with(PLAIN_MAGIC) {
                return Err(Error::Damaged("its compressed data is not an offload bundle".into()));
            }
            plain(&inner, |id, bytes| found.push(Entry { id, bytes: bytes.to_vec().into() }))?;
            length
        };
        bytes = &bytes[length..];
    }
    Ok(found)
}

/// Reads the fields of a header in order.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, length: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or(Error::Truncated("an offload bundle's header"))
    }

    fn integer(&mut self, length: u64) -> Result<u64> {
        Ok(self.bytes(length)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

/// Visits the entries that are not empty, and returns the bundle's length.
fn plain<'a>(bundle: &'a [u8], mut visit: impl FnMut(String, &'a [u8])) -> Result<usize> {
    let mut fields = Fields(&bundle[PLAIN_MAGIC.len()..]);
    let (mut end, mut total) = (0, 0);
    for _ in 0..fields.integer(8)? {
        let (offset, size, id_length) = (fields.integer(8)?, fields.integer(8)?, fields.integer(8)?);
        let id = String::from_utf8_lossy(fields.bytes(id_length)?);
        if size == 0 {
            continue;
        }
        let range = offset as usize..offset.saturating_add(size) as usize;
        end = end.max(range.end);
        let bytes = bundle.get(range).ok_or(Error::Truncated("an offload bundle's entry"))?;
        total += bytes.len();
        if total > end {
            return Err(Error::Damaged("the entries of an offload bundle overlap".into()));
        }
        visit(id.escape_debug().to_string(), bytes);
    }
    Ok(end.max(bundle.len() - fields.0.len()))
}

/// Returns the plain bundle, and the compressed one's length.
fn decompress(bundle: &[u8], budget: &mut Budget) -> Result<(Vec<u8>, usize)> {
    let mut fields = Fields(&bundle[COMPRESSED_MAGIC.len()..]);
    let (format, method) = (fields.integer(2)?, fields.integer(2)?);
    let (length, size) = match format {
        1 => (None, fields.integer(4)?),
        2 => (Some(fields.integer(4)?), fields.integer(4)?),
        3 => (Some(fields.integer(8)?), fields.integer(8)?),
        _ => return Err(Error::Unsupported(format!("compressed bundle format {format} is not one of 1 to 3"))),
    };
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(Error::Unsupported(format!("compression method {method} is neither zlib nor zstd"))),
    };
    let hash = fields.bytes(8)?;
    if length.is_some_and(|length| length > bundle.len() as u64) {
        return Err(Error::Truncated("a compressed offload bundle"));
    }
    let (inner, stream_length) = budget.decompress(method, fields.0, size)?;
    // LLVM's zstd frames have no checksum, so this is all that stands between a flipped bit and a wrong instruction.
    if md5::compute(&inner)[..8] != *hash {
        return Err(Error::Damaged("a compressed offload bundle does not match its checksum".into()));
    }
    Ok((inner, bundle.len() - fields.0.len() + stream_length))
}
