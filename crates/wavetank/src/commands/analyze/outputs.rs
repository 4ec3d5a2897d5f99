//! Where results go: standard output, or files that appear whole and never inside a recording.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wavetank_analysis::Analysis;
use wavetank_recording::Recording;
use wavetank_report::{Options, table_files, write_roofline_svg};

use super::Args;
use crate::commands::launch::files;

/// Finds out, before any work is done, whether every result can be saved.
pub fn check(args: &Args, recordings: &[Recording], database: Option<&PathBuf>) -> Result<()> {
    let results: Vec<_> = args.output().into_iter().chain(&args.roofline).chain(&args.page.html).collect();
    results.iter().copied().chain(&args.save_dfs).try_for_each(|path| check_outside(path, &folders(recordings)))?;
    if let Some(folder) = &args.save_dfs {
        ensure!(folder.is_dir() || !folder.exists(), "cannot write {}: it is not a folder", folder.display());
    }
    files::check_outputs(&results, database.as_slice())
}

fn folders(recordings: &[Recording]) -> Vec<&Path> {
    recordings.iter().map(|recording| recording.path.as_path()).collect()
}

pub fn check_outside(path: &Path, recordings: &[&Path]) -> Result<()> {
    let target = resolve(path).with_context(|| format!("cannot write {}", path.display()))?;
    for folder in recordings {
        let (path, input) = (path.display(), folder.display());
        ensure!(
            !target.starts_with(resolve(folder)?),
            "cannot write {path}: it is inside the recording {input}, which is never changed"
        );
    }
    Ok(())
}

/// Follows links as far as the path exists.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    write(&mut out)?;
    out.flush()
}

/// A closed pipe only ends the writing, so that `| head` hides no failed condition.
pub fn deliver(args: &Args, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match args.output() {
        Some(path) => files::save_with(path, |file| Ok(buffered(file, write)?)),
        None => match buffered(io::stdout().lock(), write) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write the output"),
        },
    }
}

pub fn save_extras(args: &Args, recordings: &[Recording], analyses: &[Analysis], options: &Options) -> Result<()> {
    if let Some(path) = &args.roofline {
        files::save_with(path, |file| Ok(buffered(file, |out| write_roofline_svg(out, analyses, options))?))?;
    }
    if let Some(folder) = &args.save_dfs {
        let folder = resolve(folder)?;
        fs::create_dir_all(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
        for (name, bytes) in table_files(analyses, options)? {
            // A file that is already there may be a link.
            check_outside(&folder.join(&name), &folders(recordings))?;
            files::save(&folder.join(name), &bytes)?;
        }
    }
    Ok(())
}
