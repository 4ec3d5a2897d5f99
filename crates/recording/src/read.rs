//! Puts the files of a folder together.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::folder::{self, Folder, Source};
use crate::launch::{self, Kernels};
use crate::long::{self, Gatherer};
use crate::table::{Log, Table};
use crate::wide::Pass;
use crate::{Counters, Error, Layout, Origin, Recording, ceilings, limits, rocpd, stored, sysinfo};

pub fn recording(path: &Path, progress: &dyn Fn(u64, u64)) -> Result<Recording, Error> {
    let folder = Folder::find(path)?;
    let log = Log::new(folder.counter_bytes(), progress);
    let manifest = stored::manifest(&folder.path)?;
    let (system, is_version_1) = sysinfo::read(&folder.sysinfo, &log)?;
    let ceilings = folder.roofline.as_ref().map_or(Ok(Vec::new()), |path| ceilings::read(path, &log))?;
    let config = folder.config.as_ref().map_or(Ok(Config::default()), |path| config::read(path, &log))?;

    let mut reader = Reader { folder: &folder, config: &config, log: &log, kernels: Kernels::default() };
    let ((pass, layout), origin) = match &folder.source {
        Source::Joined(file) => (reader.tables(std::slice::from_ref(file), [Layout::Wide, Layout::Long])?, file),
        Source::Passes(files) => (reader.tables(files, [Layout::WidePasses, Layout::LongPasses])?, &folder.path),
        Source::Databases(files) => ((reader.databases(files)?, Layout::Rocpd), &folder.path),
    };
    if pass.launches.is_empty() {
        return Err(Error::new(
            origin,
            "no dispatch was recorded: the program ran no kernel, or the file is truncated",
        ));
    }
    if pass.counters.names().next().is_none() {
        log.warn(Error::new(origin, "no counter was recorded"));
    }
    let mut dispatches = launch::into_dispatches(pass.launches, origin, &log);
    let kernels = reader.kernels.into_names(&mut dispatches);
    log.advance(u64::MAX);

    let mut recording = Recording {
        name: system.text("workload_name").map_or_else(|| folder::file_name(&folder.path), str::to_owned),
        path: folder.path,
        origin: Origin::Hardware,
        layout: if is_version_1 { Layout::Version1 } else { layout },
        system,
        kernels,
        dispatches,
        counters: pass.counters,
        ceilings,
        shown_blocks: config.shown_blocks,
        machine_file: None,
        code: Default::default(),
        copies: Vec::new(),
        warnings: Vec::new(),
    };
    manifest.into_iter().for_each(|manifest| stored::add(&mut recording, manifest, &log));
    Ok(Recording { warnings: log.warnings.into_inner(), ..recording })
}

struct Reader<'a> {
    folder: &'a Folder,
    config: &'a Config,
    log: &'a Log<'a>,
    kernels: Kernels,
}

impl<'a> Reader<'a> {
    fn open(&self, path: &'a Path) -> Result<Table<'a>, Error> {
        Table::open(path, &launch::ANCHORS, self.log)?.ok_or_else(|| Error::new(path, "the file is empty"))
    }

    /// The header of the first file tells the two layouts apart.
    fn tables(&mut self, files: &'a [PathBuf], [wide, long]: [Layout; 2]) -> Result<(Pass, Layout), Error> {
        let (mut first, others) = (self.open(&files[0])?, &files[1..]);
        if long::columns(&first).is_none() {
            return Ok((self.wide(first, others)?, wide));
        }
        let mut gatherer = Gatherer::default();
        gatherer.read(&mut first, &mut self.kernels)?;
        for path in others {
            gatherer.read(&mut self.open(path)?, &mut self.kernels)?;
        }
        Ok((gatherer.finish(self.config.multiplexing, &self.folder.path, self.log), long))
    }

    fn wide(&mut self, mut first: Table, others: &'a [PathBuf]) -> Result<Pass, Error> {
        let mut pass = Pass::read(&mut first, &Counters::default(), &mut self.kernels)?;
        let mut timed_passes: Vec<u32> = pass.launches.iter().map(|l| u32::from(!l.duration_ns.is_nan())).collect();
        for path in others {
            let (other, rows) = self.join(&mut pass, path)?;
            // A duration is the mean over the passes, as the profiler's own join makes it.
            for ((launch, passes), row) in pass.launches.iter_mut().zip(&mut timed_passes).zip(rows) {
                let Some(same) = row.map(|row| &other.launches[row]).filter(|l| !l.duration_ns.is_nan()) else {
                    continue;
                };
                let sum = if *passes == 0 { 0.0 } else { launch.duration_ns * f64::from(*passes) };
                *passes += 1;
                launch.duration_ns = (sum + same.duration_ns) / f64::from(*passes);
                launch.rounding_ns = launch.rounding_ns.min(same.rounding_ns);
            }
        }
        for path in &self.folder.levels {
            self.join(&mut pass, path)?;
        }

        // The profiler copies the times of `timestamps.csv` into the joined file, and only there.
        let is_untimed = pass.launches.iter().all(|launch| launch.duration_ns.is_nan());
        let is_rounded = launch::rounding(&pass.launches).is_some();
        if let Some(path) = self.folder.timestamps.as_ref().filter(|_| is_untimed || is_rounded || !others.is_empty()) {
            let (other, rows) = self.join(&mut pass, path)?;
            let is_timed = other.launches.iter().any(|launch| !launch.duration_ns.is_nan());
            if is_timed && (is_untimed || launch::rounding(&other.launches).is_none()) {
                for (launch, row) in pass.launches.iter_mut().zip(rows) {
                    let same = row.map(|row| &other.launches[row]);
                    launch.start = same.and_then(|same| same.start);
                    launch.duration_ns = same.map_or(f64::NAN, |same| same.duration_ns);
                    launch.rounding_ns = same.map_or(f64::INFINITY, |same| same.rounding_ns);
                }
                if is_rounded {
                    self.log.warn(Error::new(
                        first.path,
                        "its timestamps look rounded, so those of timestamps.csv are used",
                    ));
                }
            }
        }
        Ok(pass)
    }

    /// Adds the counters that `pass` lacks from another file. Gives that file's row for each dispatch.
    fn join(&mut self, pass: &mut Pass, path: &'a Path) -> Result<(Pass, Vec<Option<usize>>), Error> {
        let other = Pass::read(&mut self.open(path)?, &pass.counters, &mut self.kernels)?;
        let counters = pass.counters.names().count() + other.counters.names().count();
        limits::check_size(pass.launches.len(), counters).map_err(|cause| Error::new(path, cause))?;
        let rows = pass.rows_in(&other, path, self.log);
        pass.add_counters(&other.counters, &rows);
        Ok((other, rows))
    }

    fn databases(&mut self, files: &[PathBuf]) -> Result<Pass, Error> {
        let mut gatherer = Gatherer::default();
        for path in files {
            let known = gatherer.counter_count();
            rocpd::read(path, &mut gatherer, &mut self.kernels, self.log)?;
            if known > 0 && gatherer.counter_count() == known {
                let cause = "it was read as a pass, but has no new counter; if it is another run, name it alone";
                self.log.warn(Error::new(path, cause));
            }
        }
        Ok(gatherer.finish(self.config.multiplexing, &self.folder.path, self.log))
    }
}
