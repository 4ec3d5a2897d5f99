//! Every processor that LLVM's AMDGPU back end knows.

mod table;

use std::hash::{Hash, Hasher};

use crate::{Isa, Setting};

#[derive(Debug)]
pub struct Processor {
    pub name: &'static str,
    pub alternative_names: &'static [&'static str],
    /// The `EF_AMDGPU_MACH` field of a code object's `e_flags`.
    pub mach: u32,
    /// The instruction set, if we execute it.
    pub isa: Option<Isa>,
    /// The driver's number for it, 90402 for gfx942. Zero for generic and `r600` processors.
    pub gfx_target_version: u32,
    /// The architecture of the target triple: `amdgcn` or `r600`.
    pub architecture: &'static str,
    pub family: &'static str,
    pub kind: ProcessorKind,
    pub features: &'static [Feature],
    pub products: &'static [&'static str],
    /// The processors that run a generic target's code.
    pub members: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProcessorKind {
    Dgpu,
    Apu,
    Generic,
}

impl ProcessorKind {
    pub const fn name(self) -> &'static str {
        match self {
            ProcessorKind::Dgpu => "dGPU",
            ProcessorKind::Apu => "APU",
            ProcessorKind::Generic => "generic",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Cumode,
    KernargPreload,
    Sramecc,
    Tgsplit,
    Wavefrontsize64,
    Xnack,
}

impl Feature {
    pub const fn name(self) -> &'static str {
        match self {
            Feature::Cumode => "cumode",
            Feature::KernargPreload => "kernarg-preload",
            Feature::Sramecc => "sramecc",
            Feature::Tgsplit => "tgsplit",
            Feature::Wavefrontsize64 => "wavefrontsize64",
            Feature::Xnack => "xnack",
        }
    }

    /// What the compiler assumes when it is not told.
    pub const fn default_setting(self) -> Setting {
        match self {
            Feature::Sramecc | Feature::Xnack => Setting::Any,
            _ => Setting::Off,
        }
    }
}

impl Processor {
    pub fn all() -> &'static [Processor] {
        table::PROCESSORS
    }

    /// Looks up a primary or an alternative name, in any letter case.
    pub fn by_name(name: &str) -> Option<&'static Processor> {
        Self::all().iter().find(|processor| processor.names().any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub fn by_mach(mach: u32) -> Option<&'static Processor> {
        Self::all().iter().find(|processor| processor.mach == mach)
    }

    pub fn by_gfx_target_version(version: u32) -> Option<&'static Processor> {
        Self::all().iter().find(|processor| version != 0 && processor.gfx_target_version == version)
    }

    /// The primary name, then the alternative ones.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.alternative_names.iter().copied())
    }

    pub fn supports(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The major version: 9 for gfx942 and gfx9-generic, 11 for gfx1151, and 0 for `r600` processors.
    pub fn generation(&self) -> u32 {
        let concrete = self.members.first().and_then(|name| Self::by_name(name)).unwrap_or(self);
        concrete.gfx_target_version / 10000
    }

    /// gfx1250 and gfx1251, which unlike the rest of their generation have only waves of 32 and up to 1,024 VGPRs.
    pub fn is_gfx125(&self) -> bool {
        self.gfx_target_version / 100 == 1205
    }

    pub fn is_generic(&self) -> bool {
        self.kind == ProcessorKind::Generic
    }
}

impl PartialEq for Processor {
    fn eq(&self, other: &Self) -> bool {
        self.mach == other.mach
    }
}

impl Eq for Processor {}

impl Hash for Processor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.mach.hash(state);
    }
}
