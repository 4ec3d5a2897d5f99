//! The user's private folder for the preload library and the driver's files.
//!
//! Entries are named by their contents, and each file appears whole, so runs share them and have nothing to clean up.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};

use super::system;

const LIBRARY: &str = "libwavetank_preload.so";
/// The linker puts a digest of the whole library, its build id, within this many bytes of the start.
const BUILD_ID_WITHIN: usize = 4096;
const FORGET_AFTER: Duration = Duration::from_hours(30 * 24);

/// Whether an entry of `LD_PRELOAD` is one of our libraries and no more, for spaces separate libraries too.
pub fn is_library(path: &Path) -> bool {
    path.ends_with(LIBRARY) && !path.as_os_str().as_encoded_bytes().contains(&b' ')
}

pub struct Cache(PathBuf);

impl Cache {
    /// In the user's cache, or, as containers often have no home, in the folder for temporary files.
    pub fn open() -> anyhow::Result<Self> {
        let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let own = chosen.or_else(|| Some(env::home_dir()?.join(".cache"))).map(|cache| cache.join("wavetank/run"));
        let temporary = env::temp_dir().join(format!("wavetank-{}", system::user_id()));
        let mut refusals = String::new();
        for folder in own.into_iter().chain([temporary]) {
            match prepare(&folder) {
                Ok(()) => return Ok(Self(folder)),
                Err(cause) => refusals += &format!("\n  {}: {cause}", folder.display()),
            }
        }
        bail!("found no folder for wavetank's driver; set XDG_CACHE_HOME to one{refusals}")
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// The path of a library with these bytes.
    pub fn library(&self, bytes: &[u8]) -> anyhow::Result<PathBuf> {
        let key = (bytes.len(), &bytes[..bytes.len().min(BUILD_ID_WITHIN)]);
        Ok(self.entry("library", key, &[(LIBRARY, bytes)])?.join(LIBRARY))
    }

    /// The path of a folder with these files.
    pub fn tree(&self, files: &BTreeMap<String, String>) -> anyhow::Result<PathBuf> {
        let list: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
        self.entry("machine", files, &list)
    }

    fn entry(&self, kind: &str, key: impl Hash, files: &[(&str, &[u8])]) -> anyhow::Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let entry = self.0.join(format!("{kind}-{:016x}", hasher.finish()));
        let provide = || {
            // A cleaner of temporary files, or a power cut, may have taken part of an entry.
            for &(name, bytes) in files {
                let path = entry.join(name);
                if !path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64) {
                    write_whole(&path, bytes)?;
                }
            }
            File::open(&entry)?.set_modified(SystemTime::now())
        };
        let is_new = !entry.exists();
        provide().with_context(|| format!("cannot write {}", entry.display()))?;
        if is_new {
            // Tidying is no reason to stop a run, and another run may be doing the same.
            self.forget_unused().ok();
        }
        Ok(entry)
    }

    fn forget_unused(&self) -> io::Result<()> {
        for entry in self.0.read_dir()? {
            let entry = entry?;
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|unused| unused > FORGET_AFTER) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}

fn prepare(folder: &Path) -> anyhow::Result<()> {
    let is_plain = folder.is_absolute() && folder.to_str().is_some_and(|path| !path.contains([' ', ':', '$']));
    ensure!(is_plain, "LD_PRELOAD needs an absolute path in UTF-8 with no space, colon or dollar sign");
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let status = folder.symlink_metadata()?;
    let is_private = status.is_dir() && status.uid() == system::user_id() && status.mode() & 0o022 == 0;
    ensure!(is_private, "it is not a folder that only you can change");
    ensure!(system::allows_code(folder)?, "its file system is mounted noexec");
    Ok(())
}

fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("the file is in an entry");
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
