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
}

pub struct Folder {
    /// Absolute, with links followed.
    pub(crate) path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Takes a new or empty folder, or that of an earlier sweep.
    pub fn open(path: &Path) -> Result<Folder> {
        let open = || {
            fs::create_dir_all(path)?;
            let path = path.canonicalize()?;
            if path.join(MARKER).exists() {
                let Marker { format_version } =
                    serde_json::from_slice(&fs::read(path.join(MARKER))?).context(MARKER)?;
                ensure!(format_version <= FORMAT_VERSION, "a later release of wavetank made it");
            } else {
                let is_empty = fs::read_dir(&path)?.next().is_none();
                ensure!(is_empty, "it has files and is no sweep's folder, so it is left alone; name another with -o");
                save(&path.join(MARKER), &Marker { format_version: FORMAT_VERSION })?;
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
                folder.prepare(&point.task).with_context(|| format!("cannot write {}", folder.0.display()))?;
                pending.push((number, folder));
            }
        }
        Ok(pending)
    }
}
