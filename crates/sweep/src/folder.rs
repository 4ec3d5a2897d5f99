//! A sweep's folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::point::{lock, save};
use crate::{FORMAT_VERSION, Point, PointFolder};

const MARKER: &str = "sweep.json";

#[derive(Serialize, Deserialize)]
struct Marker {
    format_version: u32,
    /// The sweep file's folder.
    home: PathBuf,
}

pub struct Folder {
    /// Absolute, with links followed.
    pub(crate) path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Takes a new or empty folder, or that of an earlier sweep from the same `home`.
    pub fn open(path: &Path, home: &Path) -> Result<Folder> {
        let open = || {
            fs::create_dir_all(path)?;
            let (path, home) = (path.canonicalize()?, home.canonicalize()?);
            if path.join(MARKER).exists() {
                let marker: Marker = serde_json::from_slice(&fs::read(path.join(MARKER))?).context(MARKER)?;
                ensure!(marker.format_version <= FORMAT_VERSION, "a later release of wavetank made it");
                // The same command may run other programs there. If that folder is gone, the project has moved.
                let is_others = marker.home.canonicalize().is_ok_and(|theirs| theirs != home);
                ensure!(!is_others, "it holds a sweep from {}; name another folder with -o", marker.home.display());
            } else {
                let is_empty = fs::read_dir(&path)?.next().is_none();
                ensure!(is_empty, "it has files and is no sweep's folder, so it is left alone; name another with -o");
                save(&path.join(MARKER), &Marker { format_version: FORMAT_VERSION, home })?;
            }
            Ok(Folder { _lock: lock(&path, false)?.context("another sweep is running in it")?, path })
        };
        open().with_context(|| format!("cannot use {}", path.display()))
    }

    /// Where a point's folder is in a sweep's.
    pub fn place_in(sweep: &Path, point: &Point) -> PointFolder {
        PointFolder(sweep.join("points").join(&point.name))
    }

    /// Readies the points that have yet to succeed, or all, and gives the number and the folder of each.
    pub fn prepare(&self, points: &[Point], takes_all: bool) -> Result<Vec<(usize, PointFolder)>> {
        let mut pending = Vec::new();
        for (number, point) in points.iter().enumerate() {
            let folder = Folder::place_in(&self.path, point);
            if takes_all || !folder.is_finished() {
                folder
                    .prepare(&point.task, takes_all)
                    .with_context(|| format!("cannot write {}", folder.0.display()))?;
                pending.push((number, folder));
            }
        }
        Ok(pending)
    }
}
