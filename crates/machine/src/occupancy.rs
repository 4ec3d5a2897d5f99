//! How many workgroups of a kernel a CU holds at once.

use serde::Serialize;

use crate::architecture::Architecture;
use crate::tree::ComputeUnit;

const SGPRS_PER_SIMD: u32 = 800;
const SGPR_GRANULE: u32 = 16;
const BARRIERS_PER_CU: u32 = 16;
/// Where VGPRs and AGPRs have a file each, a wave takes the same share of both.
const SPLIT_FILE_VGPRS: u32 = 256;

/// What one workgroup of a kernel needs. The rule rounds each figure up to its allocation granule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelResources {
    /// Work-items.
    pub workgroup_size: u32,
    /// As allocated for each wave: with the AGPRs where they share the file, and otherwise the larger of the two counts.
    pub vgprs: u32,
    /// For each wave, with VCC and the other special registers.
    pub sgprs: u32,
    /// Static and dynamic together.
    pub lds_bytes: u32,
}

/// A CU's resources, or a workgroup's share of them. Registers and LDS are counted in allocation granules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allotment {
    pub waves: u32,
    /// Of each SIMD, or for each wave.
    pub vgprs: u32,
    /// Of each SIMD, or for each wave.
    pub sgprs: u32,
    pub lds: u32,
    pub barriers: u32,
}

impl Allotment {
    pub(crate) fn supply(cu: &ComputeUnit, architecture: &Architecture) -> Self {
        Self {
            waves: cu.num_wf_slots,
            vgprs: vgpr_file(cu, architecture) / architecture.vgpr_granule,
            sgprs: SGPRS_PER_SIMD / SGPR_GRANULE,
            lds: (cu.lds_size_kb << 10) / architecture.lds_granule,
            barriers: BARRIERS_PER_CU,
        }
    }

    pub(crate) fn demand(kernel: &KernelResources, architecture: &Architecture) -> Self {
        let waves = kernel.workgroup_size.div_ceil(architecture.wave_size).max(1);
        Self {
            waves,
            vgprs: kernel.vgprs.div_ceil(architecture.vgpr_granule).max(1),
            sgprs: kernel.sgprs.div_ceil(SGPR_GRANULE).max(1),
            lds: kernel.lds_bytes.div_ceil(architecture.lds_granule),
            barriers: (waves > 1).into(),
        }
    }
}

fn vgpr_file(cu: &ComputeUnit, architecture: &Architecture) -> u32 {
    if architecture.unified_vgprs { cu.vgprs_per_wf } else { cu.vgprs_per_wf.min(SPLIT_FILE_VGPRS) }
}

/// The resource that runs out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    WaveSlots,
    Vgprs,
    Sgprs,
    Lds,
    Barriers,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::WaveSlots => "wave slots",
            Self::Vgprs => "vector registers",
            Self::Sgprs => "scalar registers",
            Self::Lds => "LDS",
            Self::Barriers => "barriers",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// 0 if not even one workgroup fits.
    pub workgroups_per_cu: u32,
    pub waves_per_cu: u32,
    /// On the fullest SIMD.
    pub waves_per_simd: u32,
    /// Of limits that tie, the first in [`Limit`]'s order.
    pub limited_by: Limit,
}

impl Occupancy {
    pub(crate) fn of(kernel: &KernelResources, cu: &ComputeUnit, simds: u32, architecture: &Architecture) -> Self {
        let (supply, demand) = (Allotment::supply(cu, architecture), Allotment::demand(kernel, architecture));
        let waves = demand.waves;
        // What fits at all fits once, even in an edited CU whose resource is no whole number of granules.
        let shares = |whole: u32, need: u32, fits: bool| whole.checked_div(need).map(|shares| shares.max(fits.into()));
        let over_simds = |waves_per_simd: u32| waves_per_simd * simds / waves;
        let limits = [
            (
                Limit::Vgprs,
                shares(supply.vgprs, demand.vgprs, kernel.vgprs <= vgpr_file(cu, architecture)).map(over_simds),
            ),
            (Limit::Sgprs, shares(supply.sgprs, demand.sgprs, false).map(over_simds)),
            (Limit::Lds, shares(supply.lds, demand.lds, kernel.lds_bytes <= cu.lds_size_kb << 10)),
            (Limit::Barriers, shares(supply.barriers, demand.barriers, false)),
        ];
        let (mut limited_by, mut workgroups_per_cu) = (Limit::WaveSlots, cu.num_wf_slots / waves);
        for (limit, workgroups) in limits {
            if let Some(workgroups) = workgroups.filter(|&workgroups| workgroups < workgroups_per_cu) {
                (limited_by, workgroups_per_cu) = (limit, workgroups);
            }
        }
        let waves_per_cu = workgroups_per_cu * waves;
        Self { workgroups_per_cu, waves_per_cu, waves_per_simd: waves_per_cu.div_ceil(simds), limited_by }
    }
}
