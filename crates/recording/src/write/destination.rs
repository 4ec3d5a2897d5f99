//! Where a recording goes. It is written in a hidden folder, and moves only when it is whole.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Error, folder};

const STAGING_PREFIX: &str = ".wavetank-";
const PROCESS_PREFIX: &str = "process-";

pub struct Destination {
    path: PathBuf,
    may_replace: bool,
    staging: TempDir,
}

impl Destination {
    /// Fails if the recording could not be put at `path`, so that no run is wasted.
    pub fn reserve(path: &Path, may_replace: bool) -> Result<Self, Error> {
        check(path, may_replace)?;
        let cannot_write = |cause: io::Error| Error::new(path, format!("cannot write here: {}", cause.kind()));
        // The folders on the way are made only once there is something to put in them.
        let absolute = std::path::absolute(path).map_err(cannot_write)?;
        let nearest = absolute.ancestors().find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(&absolute);
        let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(nearest).map_err(cannot_write)?;
        Ok(Self { path: path.to_owned(), may_replace, staging })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder on the same file system, which goes when this does.
    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// Moves whole recordings from the staging folder: the first to the path, and the others into it. Gives their places.
    /// If that fails, what has not moved is kept.
    pub fn publish(self, staged: &[&Path]) -> Result<Vec<PathBuf>, Error> {
        let moved = check(&self.path, self.may_replace)
            .and_then(|()| self.move_in(staged).map_err(|cause| Error::new(&self.path, cause)));
        moved.map_err(|error| {
            let cause = format!("{}\nthe new recording is in {}", error.cause, self.staging.keep().display());
            Error { cause, ..error }
        })
    }

    fn move_in(&self, staged: &[&Path]) -> io::Result<Vec<PathBuf>> {
        let Some((first, others)) = staged.split_first() else { return Ok(Vec::new()) };
        if self.path.exists() {
            // The folder itself stays: it may be someone's working directory, or hold their notes.
            clear(&self.path)?;
            move_files(first, &self.path)?;
        } else {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(first, self.path.components().as_path())?;
        }
        let mut places = vec![self.path.clone()];
        for (other, number) in others.iter().zip(2..) {
            let place = places.push_mut(self.path.join(format!("{PROCESS_PREFIX}{number}")));
            fs::create_dir_all(&place)?;
            move_files(other, place)?;
        }
        Ok(places)
    }
}

fn entries(path: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect()
}

fn check(path: &Path, may_replace: bool) -> Result<(), Error> {
    let is_staging = |entry: &PathBuf| folder::file_name(entry).starts_with(STAGING_PREFIX);
    let cause = match entries(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => &format!("cannot write here: {}", error.kind()),
        Ok(entries) if entries.iter().all(is_staging) => return Ok(()),
        Ok(_) if !folder::is_workload(path) => {
            "it has files and is no workload folder, so it is left alone; name another"
        }
        Ok(_) if may_replace => return Ok(()),
        Ok(_) => "a recording is here already; name another folder, or replace it with --force",
    };
    Err(Error::new(path, cause))
}

fn move_files(from: &Path, to: &Path) -> io::Result<()> {
    entries(from)?.iter().try_for_each(|file| fs::rename(file, to.join(folder::file_name(file))))
}

/// Removes a recording's files and those of its other processes, and nothing else.
fn clear(path: &Path) -> io::Result<()> {
    for entry in entries(path)? {
        let is_process =
            folder::file_name(&entry).strip_prefix(PROCESS_PREFIX).is_some_and(|n| n.parse::<u32>().is_ok());
        if !entry.symlink_metadata()?.is_dir() {
            folder::is_recorded(&entry).then(|| fs::remove_file(&entry)).transpose()?;
        } else if is_process && folder::is_workload(&entry) {
            clear(&entry)?;
            // It stays if it holds anything else.
            _ = fs::remove_dir(&entry);
        }
    }
    Ok(())
}
