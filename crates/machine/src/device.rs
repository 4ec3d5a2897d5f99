//! `vm.gpu.device`: what the runtime is told about the GPU.

use serde::{Deserialize, Serialize};
use wavetank_isa::Processor;

use crate::architecture::Architecture;
use crate::diagnostic::{KeyPath, Problem, within};
use crate::file::section;
use crate::limits;
use crate::tree::{ComputeUnit, Kind, Tree};

/// Declares each number once, as `name: type, range => default`, for both the file and the checked [`Device`].
/// A default may use the numbers before it.
macro_rules! device {
    (|$architecture:ident, $processor:ident, $tree:ident| $($(#[$about:meta])* $key:ident: $type:ty, $range:expr => $default:expr;)*) => {
        section! {
            /// What the runtime is told about the GPU.
            DeviceSection {
                required {}
                optional {
                    /// The product's name.
                    marketing_name: String,
                    $(
                        $(#[$about])*
                        #[cfg_attr(test, schemars(range(min = *Allowed::$key().start(), max = *Allowed::$key().end())))]
                        $key: $type,
                    )*
                }
                unused {}
            }
        }

        /// What the runtime is told about the GPU, with every default filled in.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize)]
        pub struct Device {
            /// The product's name.
            pub marketing_name: String,
            $($(#[$about])* pub $key: $type,)*
        }

        struct Allowed;

        impl Allowed {
            $(fn $key() -> std::ops::RangeInclusive<$type> { $range })*
        }

        fn fill_in(
            section: &DeviceSection,
            $architecture: &Architecture,
            $processor: &Processor,
            $tree: &Tree,
        ) -> Result<Device, Problem> {
            $(let $key: $type = match section.$key {
                Some(value) => within(value, Allowed::$key()).map_err(|message| at(stringify!($key)).problem(message))?,
                None => $default,
            };)*
            let marketing_name = section.marketing_name.clone().filter(|name| !name.trim().is_empty());
            Ok(Device { marketing_name: marketing_name.unwrap_or_else(|| format!("AMD {}", $processor.name)), $($key,)* })
        }
    };
}

pub const MAX_LDS_KB: u32 = 1024;
const MAX_COUNT: u32 = limits::COMPONENTS as u32;

device! { |architecture, processor, tree|
    /// The handle by which the driver knows the GPU.
    gpu_id: u32, 1..=u32::MAX - limits::GPUS => 50148;
    /// The processor, as major * 10000 + minor * 100 + stepping: 90010 is gfx90a.
    gfx_target_version: u32, 0..=u32::MAX => 0;
    /// The PCI vendor.
    vendor_id: u32, 0..=0xffff => 0x1002;
    /// The PCI device. The runtime looks up the product's name by it; 29856 is the MI300A, an APU.
    device_id: u32, 0..=0xffff => 0;
    /// The amdgpu driver's number for the family.
    family_id: u32, 0..=0xffff => architecture.family_id;
    /// The serial number.
    unique_id: u64, 0..=u64::MAX => 0;
    /// The N of `/dev/dri/renderDN`.
    drm_render_minor: u32, 128..=255 => 128;
    /// The chip's revision.
    revision_id: u32, 0..=0xff => 0;
    /// The PCI revision.
    pci_revision_id: u32, 0..=0xff => 0;
    /// SIMDs in a CU.
    simd_per_cu: u32, 1..=16 => architecture.simds_per_cu;
    /// Enabled SIMDs in the whole GPU.
    simd_count: u32, 1..=16 * MAX_COUNT => simd_per_cu * tree.count(Kind::ComputeUnit);
    /// Wave slots in a SIMD.
    max_waves_per_simd: u32, 1..=64 => (tree.smallest_compute_unit().num_wf_slots / simd_per_cu).max(1);
    /// Shader engines in each XCD.
    num_shader_engines: u32, 1..=MAX_COUNT => tree.engines().len().div_ceil(tree.xcd_count() as usize) as u32;
    /// Shader arrays in each engine.
    num_shader_arrays_per_engine: u32, 1..=16 => 1;
    /// CUs in each shader array, disabled ones included.
    num_cu_per_sh: u32, 1..=MAX_COUNT => tree.widest_engine().div_ceil(num_shader_arrays_per_engine);
    /// Lanes in a wave.
    wave_front_size: u32, 32..=64 => architecture.wave_size;
    /// Waves in a CU that can hold scratch memory.
    max_slots_scratch_cu: u32, 1..=1024 => 32;
    /// GPU memory, in bytes.
    local_mem_size: u64, 1 << 20..=1 << 46 => 16 << 30;
    /// 6 is HBM, and 9 is GDDR6.
    vram_type: u32, 0..=0xff => 6;
    /// LDS in a CU, in KiB.
    lds_size_kb: u32, 1..=MAX_LDS_KB => tree.smallest_compute_unit().lds_size_kb;
    /// The memory bus, in bits.
    mem_width: u32, 1..=1 << 20 => 4096;
    /// The memory clock, in MHz.
    mem_clk_max: u32, 1..=100_000 => 1200;
    /// The vector L1 cache of a CU, in KiB.
    l1_size_kb: u32, 1..=1 << 20 => architecture.l1_kb;
    /// Bytes in an L1 line.
    l1_line_size: u32, 1..=4096 => architecture.l1_line;
    /// Ways in an L1 set.
    l1_assoc: u32, 1..=4096 => 4;
    /// The L2 cache of an XCD, in KiB.
    l2_size_kb: u32, 1..=1 << 21 => 4096;
    /// Bytes in an L2 line.
    l2_line_size: u32, 1..=4096 => 128;
    /// Ways in an L2 set.
    l2_assoc: u32, 1..=4096 => 16;
    /// Copy engines for the link to the host.
    num_sdma_engines: u32, 0..=64 => 2;
    /// Copy engines for the links to other GPUs.
    num_sdma_xgmi_engines: u32, 0..=64 => 0;
    /// Queues in each copy engine.
    num_sdma_queues_per_engine: u32, 0..=64 => 8;
    /// Compute queues.
    num_cp_queues: u32, 1..=1024 => 128;
    /// The peak shader clock, in MHz.
    max_engine_clk_fcompute: u32, 1..=100_000 => 2100;
    /// The PCI address, as bus * 256 + device * 8 + function.
    location_id: u32, 0..=0xffff => 0x300;
    /// The PCI domain.
    domain: u32, 0..=u32::MAX => 0;
    /// The same for all GPUs that XGMI joins.
    hive_id: u64, 0..=u64::MAX => 0;
    /// The driver's feature bits. 0 derives them from the processor.
    capability: u32, 0..=u32::MAX => 0;
    /// More of the driver's feature bits.
    capability2: u32, 0..=u32::MAX => 0;
    /// The driver's debugger bits.
    debug_prop: u64, 0..=u64::MAX => 0;
}

/// The path of a key of the device section.
pub fn at(key: &str) -> KeyPath {
    KeyPath::of("vm.gpu.device").key(key)
}

impl DeviceSection {
    /// The resources of a CU that sets none of its own.
    pub fn compute_unit(&self, architecture: &Architecture) -> ComputeUnit {
        let waves = self.max_waves_per_simd.unwrap_or(architecture.waves_per_simd);
        ComputeUnit {
            num_wf_slots: waves.saturating_mul(self.simd_per_cu.unwrap_or(architecture.simds_per_cu)),
            sgprs_per_wf: 112,
            vgprs_per_wf: architecture.vgprs,
            lds_size_kb: self.lds_size_kb.unwrap_or(architecture.lds_kb),
        }
    }
}

impl Device {
    pub(crate) fn check(
        section: &DeviceSection,
        architecture: &Architecture,
        processor: &Processor,
        tree: &Tree,
    ) -> Result<Self, Problem> {
        let device = fill_in(section, architecture, processor, tree)?;
        let Self { marketing_name, simd_count, simd_per_cu, wave_front_size, .. } = &device;
        let copy_engines = device.num_sdma_engines + device.num_sdma_xgmi_engines;
        let (key, message) = if marketing_name.len() > 128 || marketing_name.contains(char::is_control) {
            ("marketing_name", "the name must be one line of at most 128 bytes".into())
        } else if simd_count % simd_per_cu != 0 {
            ("simd_count", format!("{simd_count} SIMDs do not make whole CUs of {simd_per_cu}"))
        } else if architecture.wave_size == 64 && *wave_front_size != 64 {
            ("wave_front_size", format!("a wave of {} has 64 lanes, not {wave_front_size}", architecture.name))
        } else if copy_engines > 0 && device.num_sdma_queues_per_engine == 0 {
            ("num_sdma_queues_per_engine", "a copy engine needs at least one queue".into())
        } else {
            return Ok(Self { gfx_target_version: processor.gfx_target_version, ..device });
        };
        Err(at(key).problem(message))
    }

    /// Whether `capability` is given and lacks the bit for SRAM ECC.
    pub(crate) fn turns_sram_ecc_off(&self) -> bool {
        const SRAM_ECC: u32 = 0x0400_0000;
        self.capability != 0 && self.capability & SRAM_ECC == 0
    }

    /// The enabled CUs.
    pub fn compute_units(&self) -> u32 {
        self.simd_count / self.simd_per_cu
    }
}
