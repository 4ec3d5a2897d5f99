//! The shape of a launch, and how much of the GPU it can fill.

use std::collections::BTreeMap;

use wavetank_machine::{KernelResources, Occupancy};
use wavetank_recording::{Architecture, Dispatch, Recording};

use super::{Chip, WAVE_SIZE};

#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    pub workgroup_size: Option<f64>,
    pub workgroups: Option<f64>,
    pub scratch_bytes: Option<f64>,
    /// What a workgroup needs and how many fit a CU, if the recording gives its size and registers.
    pub fit: Option<(KernelResources, Occupancy)>,
}

impl Launch {
    /// Of the shapes of these rows, the one with the most weight.
    pub(super) fn dominant(recording: &Recording, weighted_rows: &[(usize, f64)], chip: &Chip) -> Self {
        let mut shapes = BTreeMap::new();
        for &(row, weight) in weighted_rows {
            let dispatch = &recording.dispatches[row];
            let shape = (dispatch.kernel, dispatch.grid_size, dispatch.workgroup_size, dispatch.lds_bytes);
            shapes.entry(shape).or_insert((0.0, dispatch)).0 += weight;
        }
        let heaviest = shapes.into_values().max_by(|a, b| f64::total_cmp(&a.0, &b.0));
        heaviest.map_or_else(Self::default, |(_, dispatch)| Self::of(dispatch, chip))
    }

    fn of(dispatch: &Dispatch, chip: &Chip) -> Self {
        let size = dispatch.workgroup_size.filter(|&size| size > 0);
        let workgroups = dispatch.grid_size.zip(size).map(|(grid, size)| grid.div_ceil(size)).filter(|&n| n > 0);
        let narrow = |value: Option<u64>| u32::try_from(value.unwrap_or(0)).unwrap_or(u32::MAX);
        let (plain, accumulators) = (narrow(dispatch.arch_vgprs), narrow(dispatch.accum_vgprs));
        let split_files = chip.architecture == Architecture::Gfx908;
        let resources = KernelResources {
            workgroup_size: narrow(size),
            vgprs: if split_files { plain.max(accumulators) } else { plain.saturating_add(accumulators) },
            sgprs: narrow(dispatch.sgprs),
            lds_bytes: narrow(dispatch.lds_bytes),
        };
        let fit = size.and(dispatch.arch_vgprs).map(|_| (resources, chip.occupancy(&resources)));
        Self {
            workgroup_size: size.map(|size| size as f64),
            workgroups: workgroups.map(|count| count as f64),
            scratch_bytes: dispatch.scratch_bytes.map(|bytes| bytes as f64),
            // The kernel did run, so figures by which it does not fit are wrong.
            fit: fit.filter(|(_, occupancy)| occupancy.workgroups_per_cu > 0),
        }
    }

    pub fn waves_per_workgroup(&self) -> Option<f64> {
        Some((self.workgroup_size? / WAVE_SIZE).ceil())
    }

    pub fn waves(&self) -> Option<f64> {
        Some(self.workgroups? * self.waves_per_workgroup()?)
    }

    /// The lanes of the mean wave that have a work-item.
    pub fn filled_lanes(&self) -> Option<f64> {
        Some(self.workgroup_size? / self.waves_per_workgroup()?)
    }

    /// How many times over the grid fills the GPU.
    pub fn rounds(&self, chip: &Chip) -> Option<f64> {
        Some(self.workgroups? / (chip.cus * f64::from(self.fit?.1.workgroups_per_cu)))
    }
}
