//! Opens inputs, and writes results without harming anything.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use super::buffers::Buffer;

/// The file and its size.
pub fn open(path: &Path) -> Result<(File, u64)> {
    // A pipe or a device has no size, and may never end.
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    Ok((File::open(path)?, metadata.len()))
}

/// Finds out, before the kernel runs, whether every result can be saved.
pub fn check_outputs(outputs: &[&PathBuf], inputs: &[&PathBuf]) -> Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let mut taken = Vec::new();
    for output in outputs {
        let mut check = || {
            let (folder, target) = destination(output)?;
            if let Some(input) =
                inputs.iter().find(|input| identity(input).is_some_and(|id| Some(id) == identity(output)))
            {
                bail!("it is also an input ({}), and inputs are never overwritten", input.display());
            }
            ensure!(!taken.contains(&target), "two results have this name");
            taken.push(target);
            Ok(tempfile::tempfile_in(folder).map(drop)?)
        };
        check().with_context(|| format!("cannot write {}", output.display()))?;
    }
    Ok(())
}

/// The folder and the file that a result goes to, once links are followed.
fn destination(path: &Path) -> Result<(PathBuf, PathBuf)> {
    ensure!(!path.as_os_str().as_encoded_bytes().ends_with(b"/"), "it names a folder");
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    ensure!(path.is_file() || !path.exists(), "it is not a regular file");
    let (folder, name) = path.parent().zip(path.file_name()).context("it names a folder")?;
    ensure!(folder.exists(), "its folder does not exist");
    let folder = folder.canonicalize().context("its folder")?;
    Ok((folder.clone(), folder.join(name)))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Writes every result in full before any takes its name.
pub fn save_results(buffers: &[Buffer]) -> Result<()> {
    let mut staged = Vec::new();
    for buffer in buffers {
        let Some(path) = buffer.result else { continue };
        staged.push(stage(path, |file| {
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
                file.write_all(&buffer.header.bytes)?;
            }
            buffer.drain(|chunk| Ok(file.write_all(chunk)?))
        })?);
    }
    staged.into_iter().try_for_each(persist)
}

pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    save_with(path, |file| Ok(file.write_all(bytes)?))
}

pub fn save_with(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    persist(stage(path, write)?)
}

fn stage(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<(TempPath, PathBuf)> {
    let staged = destination(path).and_then(|(folder, target)| {
        let permissions = fs::metadata(&target).map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let mut file = tempfile::Builder::new().prefix(".wavetank-").permissions(permissions).tempfile_in(folder)?;
        write(file.as_file_mut())?;
        Ok((file.into_temp_path(), target))
    });
    staged.with_context(|| cannot_write(path))
}

fn persist((file, target): (TempPath, PathBuf)) -> Result<()> {
    file.persist(&target).with_context(|| cannot_write(&target))
}
