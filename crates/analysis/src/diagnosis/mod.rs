//! What limits a kernel, and what to try. `docs/findings.md` has the rules.

mod findings;
mod load;
mod types;
mod verdict;

pub(crate) use load::Load;
pub use types::*;

use crate::activity::Activity;
use crate::activity::figures::Figure;
use crate::hotspots::Sites;

impl Diagnosis {
    pub(crate) fn new(kernel: usize, activity: &Activity, sites: Option<&Sites>) -> Self {
        let load = Load::new(activity, sites);
        let verdict = verdict::judge(activity, &load, sites);
        let findings = findings::find(activity, &load, &verdict, sites);
        Self { kernel, verdict, speed_of_light: load.bars, occupancy: occupancy(activity), findings }
    }
}

fn occupancy(activity: &Activity) -> Option<Occupancy> {
    let (resources, fit) = activity.launch.fit?;
    Some(Occupancy {
        max_waves_per_cu: activity.chip.wave_slots,
        theoretical_waves_per_cu: fit.waves_per_cu,
        workgroups_per_cu: fit.workgroups_per_cu,
        limited_by: fit.limited_by,
        achieved_waves_per_cu: activity.resident_waves(),
        workgroups: activity.launch.workgroups.map(|count| count as u64),
        workgroup_size: resources.workgroup_size,
        vgprs: resources.vgprs,
        sgprs: resources.sgprs,
        lds_bytes: resources.lds_bytes,
    })
}

/// Those of the figures that have a value.
fn evidence(activity: &Activity, figures: &[&Figure]) -> Vec<Evidence> {
    let cite = |&figure: &&Figure| {
        let &Figure { key, name, unit, metric, .. } = figure;
        Some(Evidence { key, name, value: activity.get(figure)?, unit, metric })
    };
    figures.iter().filter_map(cite).collect()
}
