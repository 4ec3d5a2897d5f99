//! The instruction sets that we decode, and target IDs.

use std::fmt;
use std::str::FromStr;

use crate::{Feature, Processor};

/// An instruction set that we decode and execute. gfx902, gfx909 and gfx90c use [`Isa::Gfx900`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    Gfx900,
    Gfx904,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx9Generic,
    Gfx9_4Generic,
}

impl Isa {
    pub const ALL: [Isa; 9] = {
        use Isa::*;
        [Gfx900, Gfx904, Gfx906, Gfx908, Gfx90a, Gfx942, Gfx950, Gfx9Generic, Gfx9_4Generic]
    };

    /// The name that LLVM's `-mcpu` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Isa::Gfx900 => "gfx900",
            Isa::Gfx904 => "gfx904",
            Isa::Gfx906 => "gfx906",
            Isa::Gfx908 => "gfx908",
            Isa::Gfx90a => "gfx90a",
            Isa::Gfx942 => "gfx942",
            Isa::Gfx950 => "gfx950",
            Isa::Gfx9Generic => "gfx9-generic",
            Isa::Gfx9_4Generic => "gfx9-4-generic",
        }
    }

    pub const fn wave_size(self) -> u32 {
        64
    }

    /// gfx90a, or a target that builds on it.
    pub const fn is_cdna2_or_later(self) -> bool {
        matches!(self, Isa::Gfx90a) || self.is_cdna3_or_later()
    }

    /// gfx942, or a target that builds on it.
    pub const fn is_cdna3_or_later(self) -> bool {
        matches!(self, Isa::Gfx942 | Isa::Gfx950 | Isa::Gfx9_4Generic)
    }

    pub const fn has_agprs(self) -> bool {
        matches!(self, Isa::Gfx908) || self.is_cdna2_or_later()
    }

    /// Whether VGPRs and AGPRs share one register file.
    pub const fn has_unified_vgprs(self) -> bool {
        self.is_cdna2_or_later()
    }

    /// Whether a wave starts with all three work-item ids in `v0`.
    pub const fn has_packed_workitem_ids(self) -> bool {
        self.is_cdna2_or_later()
    }

    /// Whether the hardware, and not the kernel's prologue, sets `flat_scratch`.
    pub const fn has_architected_flat_scratch(self) -> bool {
        self.is_cdna3_or_later()
    }

    pub const fn has_kernarg_preload(self) -> bool {
        self.is_cdna2_or_later()
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The state of a feature in a target ID. A feature that the processor lacks is `Any`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Setting {
    #[default]
    Any,
    Off,
    On,
}

impl Setting {
    fn accepts(self, device: Setting) -> bool {
        self == Setting::Any || self == device
    }
}

impl From<bool> for Setting {
    fn from(on: bool) -> Self {
        if on { Setting::On } else { Setting::Off }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Setting::Any => "any",
            Setting::Off => "off",
            Setting::On => "on",
        })
    }
}

/// A processor and its features, as in `gfx90a:sramecc+:xnack-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetId {
    pub processor: &'static Processor,
    pub xnack: Setting,
    pub sramecc: Setting,
}

impl TargetId {
    pub const fn new(processor: &'static Processor) -> Self {
        TargetId { processor, xnack: Setting::Any, sramecc: Setting::Any }
    }

    /// Whether code for this target runs on `device`: the processor is the same or a member of this generic one,
    /// and each feature that the code sets is set the same way on the device.
    pub fn runs_on(&self, device: &TargetId) -> bool {
        (self.processor == device.processor || self.processor.members.contains(&device.processor.name))
            && self.xnack.accepts(device.xnack)
            && self.sramecc.accepts(device.sramecc)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetIdError {
    #[error("`{0}` is not an AMD GPU processor")]
    UnknownProcessor(String),
    #[error("`{0}` is not a target feature: expected xnack+, xnack-, sramecc+ or sramecc-")]
    UnknownFeature(String),
    #[error("{processor} has no {} feature", feature.name())]
    UnsupportedFeature { processor: &'static str, feature: Feature },
    #[error("{} is given twice", .0.name())]
    RepeatedFeature(Feature),
}

impl FromStr for TargetId {
    type Err = TargetIdError;

    fn from_str(text: &str) -> Result<Self, TargetIdError> {
        let mut parts = text.split(':');
        let name = parts.next().unwrap_or_default();
        let processor = Processor::by_name(name).ok_or_else(|| TargetIdError::UnknownProcessor(name.to_owned()))?;
        let mut id = TargetId::new(processor);
        for part in parts {
            let (feature, setting) = match part.to_ascii_lowercase().as_str() {
                "xnack+" | "xnack-" => (Feature::Xnack, &mut id.xnack),
                "sramecc+" | "sramecc-" => (Feature::Sramecc, &mut id.sramecc),
                _ => return Err(TargetIdError::UnknownFeature(part.to_owned())),
            };
            if !processor.supports(feature) {
                return Err(TargetIdError::UnsupportedFeature { processor: processor.name, feature });
            }
            if *setting != Setting::Any {
                return Err(TargetIdError::RepeatedFeature(feature));
            }
            *setting = part.ends_with('+').into();
        }
        Ok(id)
    }
}

/// The canonical form: the primary name, then the features in alphabetical order.
impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processor.name)?;
        for (feature, setting) in [(Feature::Sramecc, self.sramecc), (Feature::Xnack, self.xnack)] {
            match setting {
                Setting::Any => {}
                Setting::Off => write!(f, ":{}-", feature.name())?,
                Setting::On => write!(f, ":{}+", feature.name())?,
            }
        }
        Ok(())
    }
}
