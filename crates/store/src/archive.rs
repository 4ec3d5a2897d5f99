//! A workload's own files, in compressed parts.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use wavetank_recording::Recording;

use crate::connection::hexadecimal;

/// Far below what either database takes in one value.
const PART_BYTES: u64 = 4 << 20;

pub struct Archive {
    /// A file's name and its next bytes.
    pub parts: Vec<(String, Vec<u8>)>,
    pub digest: String,
}

fn absorb(digest: &mut Sha256, name: &str, bytes: &[u8]) {
    digest.update(format!("{name}/{}/", bytes.len()));
    digest.update(bytes);
}

pub fn pack(folder: &Path, progress: &dyn Fn(&str)) -> Result<Archive> {
    let (mut parts, mut digest) = (Vec::new(), Sha256::new());
    for (name, path) in Recording::files(folder)? {
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = File::open(&path).with_context(unreadable)?;
        loop {
            progress(&format!("compressing {name}"));
            let (mut bytes, mut packed) = (Vec::new(), GzEncoder::new(Vec::new(), Compression::fast()));
            (&mut file).take(PART_BYTES).read_to_end(&mut bytes).with_context(unreadable)?;
            absorb(&mut digest, &name, &bytes);
            packed.write_all(&bytes)?;
            parts.push((name.clone(), packed.finish()?));
            if (bytes.len() as u64) < PART_BYTES {
                break;
            }
        }
    }
    Ok(Archive { parts, digest: hexadecimal(&digest.finalize()) })
}

impl Archive {
    pub fn unpack(&self) -> Result<TempDir> {
        let (folder, mut digest) = (tempfile::tempdir()?, Sha256::new());
        for (name, packed) in &self.parts {
            // Anyone who can write to the database can choose the name.
            ensure!(
                Path::new(name).file_name().is_some_and(|plain| plain == name.as_str()),
                "it has a file outside its folder"
            );
            let mut bytes = Vec::new();
            GzDecoder::new(&packed[..]).take(PART_BYTES).read_to_end(&mut bytes).context("its files are damaged")?;
            absorb(&mut digest, name, &bytes);
            File::options().create(true).append(true).open(folder.path().join(name))?.write_all(&bytes)?;
        }
        ensure!(hexadecimal(&digest.finalize()) == self.digest, "its files are not those that were imported");
        Ok(folder)
    }
}
