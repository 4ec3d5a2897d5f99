//! The figures that only pictures need: the memory chart's links, occupancy curves, and the parts of a wave's life.

use serde::Serialize;
use wavetank_machine::KernelResources;
use wavetank_recording::{Architecture, Stall};

use crate::activity::figures::{ISSUE_WAITING, WAITING};
use crate::activity::{Activity, ratio};
use crate::diagnosis::{Diagnosis, Load, Unit};
use crate::hotspots::stall_words;
use crate::roofline::MemoryLevel;

/// The path into a level of memory.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub unit: Unit,
    pub name: &'static str,
    /// For the mean dispatch.
    pub bytes: f64,
    pub read_bytes: Option<f64>,
    pub write_bytes: Option<f64>,
    pub gb_per_s: Option<f64>,
    /// As on the unit's speed-of-light bar.
    pub percent: Option<f64>,
    pub is_saturated: bool,
    /// The verdict names it. Waves can queue for a unit that is not saturated.
    pub is_limit: bool,
}

/// The waves that fit a CU if one resource changes and the others stay.
#[derive(Clone, Debug, Serialize)]
pub struct OccupancyCurve {
    pub resource: &'static str,
    pub name: &'static str,
    /// The kernel's own amount, and its waves.
    pub current: (u32, u32),
    /// Ascending. Each holds for the amounts above the point before it.
    pub points: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WaveTime {
    pub key: &'static str,
    pub name: &'static str,
    pub percent: f64,
}

/// `limiter` is the unit that the verdict names.
pub(super) fn links(activity: &Activity, load: &Load, limiter: Option<Unit>) -> Vec<Link> {
    let (beyond_l2, remote) = (activity.bytes(MemoryLevel::Hbm), activity.remote_bytes());
    let local_reads = activity.fabric_read_bytes().map(|all| all - activity.remote_read_bytes().unwrap_or(0.0));
    let traffic = [
        (Unit::Lds, activity.bytes(MemoryLevel::Lds), None),
        (Unit::L1, activity.bytes(MemoryLevel::L1), None),
        (Unit::L2, activity.bytes(MemoryLevel::L2), activity.l2_read_bytes()),
        (Unit::Hbm, beyond_l2.map(|all| all - remote.unwrap_or(0.0)), local_reads),
        (Unit::Remote, remote, activity.remote_read_bytes()),
    ];
    let saturated = load.saturated();
    let link = |(unit, bytes, reads): (Unit, Option<f64>, Option<f64>)| {
        let bytes = bytes?;
        Some(Link {
            unit,
            name: unit.name(),
            bytes: ratio(bytes, activity.dispatches)?,
            read_bytes: reads.map(|reads| reads / activity.dispatches),
            write_bytes: reads.map(|reads| (bytes - reads).max(0.0) / activity.dispatches),
            gb_per_s: activity.ns.and_then(|ns| ratio(bytes, ns)),
            percent: load.bar(unit).map(|bar| bar.percent),
            is_saturated: saturated.iter().any(|bar| bar.unit == unit && !bar.is_impossible),
            is_limit: limiter == Some(unit),
        })
    };
    traffic.into_iter().filter_map(link).collect()
}

pub(super) fn occupancy_percent(diagnosis: &Diagnosis) -> Option<f64> {
    let occupancy = diagnosis.occupancy.as_ref()?;
    ratio(100.0 * occupancy.achieved_waves_per_cu?, occupancy.max_waves_per_cu.into())
}

pub(super) fn occupancy_curves(activity: &Activity) -> Option<Vec<OccupancyCurve>> {
    /// Finer than any allocation granule.
    const LDS_STEP: u32 = 256;
    let (chip, (own, fit)) = (activity.chip, activity.launch.fit?);
    let curve = |resource, name, (first, last, step), amount: fn(&mut KernelResources) -> &mut u32| {
        let mut changed = own;
        let current = *amount(&mut changed);
        let amounts = (first..=u32::max(last, current.next_multiple_of(step))).step_by(step as usize);
        let points = amounts.map(|value| {
            *amount(&mut changed) = value;
            (value, chip.occupancy(&changed).waves_per_cu)
        });
        OccupancyCurve { resource, name, current: (current, fit.waves_per_cu), points: points.collect() }
    };
    let vgprs = if chip.architecture == Architecture::Gfx908 { (4, 256, 4) } else { (8, 512, 8) };
    let mut lds =
        curve("lds_bytes", "LDS bytes per workgroup", (0, chip.lds_bytes(), LDS_STEP), |it| &mut it.lds_bytes);
    let steps = lds.points[1..].chunk_by(|a, b| a.1 == b.1).map(|step| step[step.len() - 1]);
    lds.points = [lds.points[0]].into_iter().chain(steps).collect();
    Some(vec![
        curve("vgprs", "Vector registers per work-item", vgprs, |it| &mut it.vgprs),
        lds,
        curve("workgroup_size", "Work-items per workgroup", (64, 1024, 64), |it| &mut it.workgroup_size),
        curve("sgprs", "Scalar registers per wave", (16, 112, 16), |it| &mut it.sgprs),
    ])
}

/// The largest part first.
pub(super) fn wave_time(activity: &Activity, load: &Load) -> Vec<WaveTime> {
    let mut parts = Vec::new();
    if let Some(waves) = &load.waves {
        let stalls = waves.stall_cycles.iter().map(|(&stall, &cycles)| (Some(stall), cycles));
        parts.extend(stalls.chain([(None, waves.issue_cycles)]).map(|(stall, cycles)| WaveTime {
            key: stall.map_or("issuing", Stall::name),
            name: stall_words(stall).1,
            percent: 100.0 * cycles as f64 / waves.cycles.max(1) as f64,
        }));
    } else if let Some((waiting, queueing)) = activity.get(WAITING).zip(activity.get(ISSUE_WAITING)) {
        parts.extend([
            WaveTime { key: "waiting", name: "waiting for memory or barriers", percent: waiting },
            WaveTime { key: "issue_waiting", name: "waiting to issue", percent: queueing },
            WaveTime { key: "issuing", name: "issuing", percent: (100.0 - waiting - queueing).max(0.0) },
        ]);
    }
    parts.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    parts
}
