//! The architectures that `vm.arch` can name, and the choice of processor within one.

use wavetank_isa::{Feature, Processor, Setting, TargetId};

use crate::diagnostic::{KeyPath, Problem, excerpt};

#[derive(Debug)]
pub struct Architecture {
    pub name: &'static str,
    /// The processor for a file that names none.
    pub processor: &'static str,
    /// How the names of its processors start.
    members: &'static [&'static str],
    /// The preset that stands for it.
    pub preset: Option<&'static str>,
    /// Which of each timing parameter's defaults it takes.
    pub generation: usize,
    pub family_id: u32,
    pub wave_size: u32,
    pub simds_per_cu: u32,
    pub waves_per_simd: u32,
    /// VGPRs and AGPRs come from one file. Otherwise a wave has at most 256 of either, from files of their own.
    pub unified_vgprs: bool,
    pub vgprs: u32,
    pub vgpr_granule: u32,
    pub lds_kb: u32,
    pub lds_granule: u32,
    pub l1_kb: u32,
    pub l1_line: u32,
    pub hbm_transfers_per_clock: u64,
}

const GCN5: Architecture = Architecture {
    name: "gcn5",
    processor: "gfx906",
    members: &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c", "gfx9-generic"],
    preset: Some("mi50"),
    generation: 0,
    family_id: 141,
    wave_size: 64,
    simds_per_cu: 4,
    waves_per_simd: 10,
    unified_vgprs: false,
    vgprs: 256,
    vgpr_granule: 4,
    lds_kb: 64,
    lds_granule: 512,
    l1_kb: 16,
    l1_line: 64,
    hbm_transfers_per_clock: 2,
};
const CDNA1: Architecture =
    Architecture { generation: 1, ..GCN5.successor("cdna1", "gfx908", &["gfx908"], Some("mi100")) };
const CDNA2: Architecture = Architecture {
    generation: 2,
    waves_per_simd: 8,
    unified_vgprs: true,
    vgprs: 512,
    vgpr_granule: 8,
    ..CDNA1.successor("cdna2", "gfx90a", &["gfx90a"], Some("mi210"))
};
const CDNA3: Architecture = Architecture {
    generation: 3,
    l1_kb: 32,
    l1_line: 128,
    hbm_transfers_per_clock: 4,
    ..CDNA2.successor("cdna3", "gfx942", &["gfx94", "gfx9-4-generic"], Some("mi300x"))
};
const CDNA4: Architecture = Architecture {
    generation: 4,
    lds_kb: 160,
    lds_granule: 1280,
    ..CDNA3.successor("cdna4", "gfx950", &["gfx95"], Some("mi355x"))
};
/// Nothing runs on the wave32 architectures, so their figures serve only as defaults for `gpu show`.
const RDNA1: Architecture = Architecture {
    family_id: 0,
    wave_size: 32,
    simds_per_cu: 2,
    waves_per_simd: 16,
    l1_line: 128,
    ..GCN5.successor("rdna1", "gfx1010", &["gfx101"], None)
};

static ARCHITECTURES: [Architecture; 11] = [
    GCN5,
    CDNA1,
    CDNA2,
    CDNA3,
    CDNA4,
    RDNA1.successor("cdna5", "gfx1250", &["gfx125"], None),
    RDNA1,
    RDNA1.successor("rdna2", "gfx1030", &["gfx103"], None),
    RDNA1.successor("rdna3", "gfx1100", &["gfx110"], None),
    RDNA1.successor("rdna3_5", "gfx1150", &["gfx115"], None),
    RDNA1.successor("rdna4", "gfx1201", &["gfx120"], None),
];

impl Architecture {
    const fn successor(
        self,
        name: &'static str,
        processor: &'static str,
        members: &'static [&'static str],
        preset: Option<&'static str>,
    ) -> Self {
        Self { name, processor, members, preset, ..self }
    }

    pub fn by_name(name: &str) -> Result<&'static Self, Problem> {
        let spelling = name.trim().to_ascii_lowercase().replace('.', "_");
        ARCHITECTURES.iter().find(|architecture| architecture.name == spelling).ok_or_else(|| {
            let names = ARCHITECTURES.each_ref().map(|architecture| architecture.name).join(", ");
            KeyPath::of("vm.arch").problem(format!("`{}` is not a GPU architecture; use one of {names}", excerpt(name)))
        })
    }

    pub fn of(processor: &Processor) -> Option<&'static Self> {
        ARCHITECTURES.iter().find(|architecture| architecture.has(processor))
    }

    fn has(&self, processor: &Processor) -> bool {
        self.members.iter().any(|start| processor.name.starts_with(start))
    }

    /// The processor that `vm.target` and `gfx_target_version` name. They must agree where both are given.
    pub fn choose_processor(&self, target: Option<&str>, version: Option<u32>) -> Result<&'static Processor, Problem> {
        let member = |at: &str, written: String, found: Option<&'static Processor>| {
            let message = match found {
                Some(processor) if self.has(processor) && !processor.is_generic() => return Ok(processor),
                Some(processor) => format!("{} is not a chip of {}, which `vm.arch` names", processor.name, self.name),
                None => format!("{written} is no known processor; for {}, use {}", self.name, self.processor),
            };
            Err(KeyPath::of(at).problem(message))
        };
        let by_name = |at, name: &str| member(at, format!("`{}`", excerpt(name)), Processor::by_name(name.trim()));
        let by_version = |version: u32| {
            let written = format!("{version} (major * 10000 + minor * 100 + stepping)");
            member("vm.gpu.device.gfx_target_version", written, Processor::by_gfx_target_version(version))
        };
        let named = target.map(|name| by_name("vm.target", name)).transpose()?;
        match (named, version.filter(|&version| version != 0).map(by_version).transpose()?) {
            (Some(named), Some(numbered)) if named.name != numbered.name => Err(KeyPath::of("vm.target")
                .problem(format!("this is {}, but `gfx_target_version` means {}", named.name, numbered.name))),
            (Some(processor), _) | (_, Some(processor)) => Ok(processor),
            (None, None) => by_name("vm.arch", self.processor),
        }
    }
}

/// The target that a GPU reports: XNACK is off, and a feature that the processor lacks is left unset.
pub fn device_target(processor: &'static Processor, sram_ecc: bool) -> TargetId {
    let setting = |feature, setting| if processor.supports(feature) { setting } else { Setting::Any };
    TargetId {
        processor,
        sramecc: setting(Feature::Sramecc, sram_ecc.into()),
        xnack: setting(Feature::Xnack, Setting::Off),
    }
}
