//! The columns that describe a dispatch, which every layout has.

use std::collections::HashMap;
use std::path::Path;

use crate::number::Timestamp;
use crate::table::{Log, Table};
use crate::{Dispatch, Error};

/// What marks the header of a file of dispatches.
pub const ANCHORS: [&str; 1] = ["Kernel_Name"];

/// A dispatch as one pass saw it. The times in `dispatch` are not yet set.
#[derive(Clone)]
pub struct Launch {
    pub dispatch: Dispatch,
    pub start: Option<Timestamp>,
    /// NaN if unknown.
    pub duration_ns: f64,
    /// The step to which a spreadsheet may have rounded both times.
    pub rounding_ns: f64,
}

impl Launch {
    pub fn new(dispatch: Dispatch, start: Option<Timestamp>, end: Option<Timestamp>) -> Self {
        let (duration_ns, rounding_ns) = match start.zip(end) {
            Some((start, end)) => (end.since(start), start.rounding.min(end.rounding)),
            None => (f64::NAN, f64::INFINITY),
        };
        Self { dispatch, start, duration_ns, rounding_ns }
    }
}

/// The step to which a spreadsheet has rounded all these times, if it has. Some are round by chance.
pub fn rounding(launches: &[Launch]) -> Option<f64> {
    let finest = launches.iter().map(|launch| launch.rounding_ns).fold(f64::INFINITY, f64::min);
    Some(finest).filter(|&step| step > 0.0 && step.is_finite())
}

/// Gives the dispatches their times, and says which durations cannot be known.
pub fn into_dispatches(mut launches: Vec<Launch>, path: &Path, log: &Log) -> Vec<Dispatch> {
    let total = launches.len();
    let mut forget = |is_lost: &dyn Fn(f64) -> bool| {
        let lost = launches.iter_mut().filter(|launch| is_lost(launch.duration_ns));
        lost.map(|launch| launch.duration_ns = f64::NAN).count()
    };
    let warn = |count: usize, why: &str| {
        if count > 0 {
            log.warn(Error::new(path, format!("{count} of {total} dispatches have no duration, because {why}")));
        }
    };
    warn(forget(&f64::is_nan), "their timestamps are missing");
    let backwards = forget(&|duration| duration < 0.0);
    warn(backwards, "they end before they start");

    if let Some(step) = rounding(&launches) {
        let cause = format!("the timestamps look rounded to {step} ns, as a spreadsheet does to long numbers");
        let mut lost = 0;
        for launch in launches.iter_mut().filter(|launch| launch.duration_ns < 10.0 * step) {
            launch.duration_ns = f64::NAN;
            lost += 1;
        }
        warn(lost, &format!("{cause}; use the original file, or import those columns as text"));
        if lost == 0 {
            log.warn(Error::new(path, format!("{cause}, so durations may be off by that much")));
        }
    }

    let origin = launches.iter().filter_map(|launch| launch.start).reduce(|a, b| if b < a { b } else { a });
    let timed = launches.into_iter().map(|launch| {
        let start_ns = launch.start.zip(origin).map_or(0.0, |(start, origin)| start.since(origin));
        Dispatch { start_ns, end_ns: start_ns + launch.duration_ns, ..launch.dispatch }
    });
    timed.collect()
}

/// Numbers each distinct kernel name.
#[derive(Default)]
pub struct Kernels(HashMap<Box<[u8]>, usize>);

impl Kernels {
    pub fn index(&mut self, name: &[u8]) -> usize {
        let next = self.0.len();
        self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.into()).or_insert(next))
    }

    /// The names that `dispatches` use, in order of first use, which they are renumbered to match.
    pub fn into_names(self, dispatches: &mut [Dispatch]) -> Vec<String> {
        let mut recorded: HashMap<usize, Box<[u8]>> = self.0.into_iter().map(|(name, index)| (index, name)).collect();
        let (mut names, mut renumbered) = (Vec::new(), HashMap::new());
        for dispatch in dispatches {
            dispatch.kernel = *renumbered.entry(dispatch.kernel).or_insert_with(|| {
                let name = recorded.remove(&dispatch.kernel).unwrap_or_default();
                names.push(String::from_utf8_lossy(&name).into_owned());
                names.len() - 1
            });
        }
        names
    }
}

/// The names of each descriptive column, today's first, in the order that [`LaunchColumns::read`] takes them.
const COLUMNS: [&[&str]; 13] = [
    &ANCHORS,
    &["Start_Timestamp", "BeginNs"],
    &["End_Timestamp", "EndNs"],
    &["Dispatch_ID", "Index"],
    &["GPU_ID"],
    &["Grid_Size", "grd"],
    &["Workgroup_Size", "wgr"],
    &["LDS_Per_Workgroup", "lds", "LDS_Block_Size"],
    &["Scratch_Per_Workitem", "scr", "Scratch_Size"],
    &["Arch_VGPR", "vgpr", "VGPR_Count"],
    &["Accum_VGPR", "Accum_VGPR_Count"],
    &["SGPR", "SGPR_Count"],
    &["Extrapolated"],
];

/// Where a table has them.
pub struct LaunchColumns([Option<usize>; COLUMNS.len()]);

impl LaunchColumns {
    pub fn find(table: &Table) -> Self {
        Self(COLUMNS.map(|names| table.column(names)))
    }

    pub fn present(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flatten().copied()
    }

    /// Reads the current row. `position` stands in for the id if the table has none.
    pub fn read(&self, table: &Table, position: usize, kernels: &mut Kernels) -> Result<Launch, Error> {
        let [kernel, start, end, id, gpu, grid, workgroup, lds, scratch, arch_vgprs, accum_vgprs, sgprs, extrapolated] =
            self.0;
        let whole = |column: Option<usize>| column.map_or(Ok(None), |column| table.whole_number(column));
        let time = |column: Option<usize>| column.map_or(Ok(None), |column| table.timestamp(column));

        let name = kernel.map(|column| table.cell(column)).unwrap_or_default();
        if name.is_empty() {
            return Err(table.error("the row has no kernel name, so it is no dispatch"));
        }
        if end.is_some_and(|column| table.may_be_cut(column)) {
            return Err(table.error("the file is truncated in its last timestamp"));
        }
        let dispatch = Dispatch {
            id: whole(id)?.unwrap_or(position as u64),
            kernel: kernels.index(name),
            gpu: whole(gpu)?.unwrap_or(0),
            grid_size: whole(grid)?,
            workgroup_size: whole(workgroup)?,
            lds_bytes: whole(lds)?,
            scratch_bytes: whole(scratch)?,
            arch_vgprs: whole(arch_vgprs)?,
            accum_vgprs: whole(accum_vgprs)?,
            sgprs: whole(sgprs)?,
            is_extrapolated: whole(extrapolated)? == Some(1),
            ..Dispatch::default()
        };
        Ok(Launch::new(dispatch, time(start)?, time(end)?))
    }
}
