//! Where the device section, which the runtime believes, disagrees with the tree, which executes.

use crate::device::{self, Device};
use crate::diagnostic::Problem;
use crate::tree::{Kind, Tree};

pub fn check(device: &Device, tree: &Tree, warnings: &mut Vec<Problem>) {
    let mut warn = |key, told: String, built: String| {
        warnings.push(device::at(key).problem(format!("the runtime is told of {told}, but the tree has {built}")));
    };

    let (told, built) = (device.compute_units(), tree.count(Kind::ComputeUnit));
    if told != built {
        let outcome = match told < built {
            true => format!("the other {} count as disabled", built - told),
            false => "a kernel that needs all its workgroups resident at once may never finish".into(),
        };
        warn("simd_count", format!("{told} CUs ({} SIMDs)", device.simd_count), format!("{built}; {outcome}"));
    }

    let (told, built, xcds) = (device.num_shader_engines, tree.engines().len(), tree.xcd_count());
    if u64::from(told) * u64::from(xcds) != built as u64 {
        warn("num_shader_engines", format!("{told} shader engines in each XCD"), format!("{built} in {xcds} XCDs"));
    }

    // The device section counts disabled CUs too, so the tree may have fewer.
    let (told, built) = (device.num_cu_per_sh * device.num_shader_arrays_per_engine, tree.widest_engine());
    if told < built {
        warn("num_cu_per_sh", format!("{told} CUs in each shader engine"), format!("an engine of {built}"));
    }

    let compute_units = || tree.components().iter().filter_map(|component| component.compute_unit);
    let told = device.max_waves_per_simd * device.simd_per_cu;
    if let Some(cu) = compute_units().find(|cu| cu.num_wf_slots != told) {
        warn(
            "max_waves_per_simd",
            format!("{told} wave slots in each CU"),
            format!("`num_wf_slots` of {}", cu.num_wf_slots),
        );
    }

    let told = device.lds_size_kb;
    if let Some(cu) = compute_units().find(|cu| cu.lds_size_kb != told) {
        warn("lds_size_kb", format!("{told} KiB of LDS in each CU"), format!("`lds_size_kb` of {}", cu.lds_size_kb));
    }
}
