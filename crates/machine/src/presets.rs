//! The built-in machines.

use wavetank_isa::{Processor, TargetId};

use crate::architecture::{Architecture, device_target};

pub const DEFAULT_PRESET: &str = "mi300x";

/// A machine file inside the executable.
#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    /// Laid out for people to edit.
    pub text: &'static str,
}

macro_rules! presets {
    ($($name:literal),*) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../presets/", $name, ".json")) }),*]
    };
}

/// Oldest first.
pub const PRESETS: &[Preset] = presets!["mi50", "mi100", "mi210", "mi250x", "mi300a", "mi300x", "mi325x", "mi355x"];

impl Preset {
    /// In any letter case.
    pub fn by_name(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }
}

/// The `--gpu` to suggest for a code object: a preset's name or, for a chip that has none, the processor's own.
/// `None` if no machine would run it, as with RDNA or `xnack+`.
pub fn fitting_preset(target: &TargetId) -> Option<&'static str> {
    let (preset, chip) = for_processor(target.processor)?;
    let device = chip.or_else(|| Processor::by_name(Architecture::of(target.processor)?.processor))?;
    target.runs_on(&device_target(device, true)).then_some(chip.map_or(preset.name, |chip| chip.name))
}

/// The preset that stands for `processor`, and the chip to put in it if its own would not run that code.
fn for_processor(processor: &'static Processor) -> Option<(&'static Preset, Option<&'static Processor>)> {
    let architecture = processor.isa.and(Architecture::of(processor))?;
    let runs_as_it_is = processor.name == architecture.processor || processor.is_generic();
    Some((Preset::by_name(architecture.preset?)?, (!runs_as_it_is).then_some(processor)))
}

/// A machine file that runs `processor`'s code.
pub(crate) fn text_for(processor: &'static Processor) -> Option<String> {
    let (preset, chip) = for_processor(processor)?;
    let Some(chip) = chip else { return Some(preset.text.into()) };
    // Without these lines the machine takes its identity from `vm.target`, and claims to be no product.
    let identity = ["\"gfx_target_version\"", "\"marketing_name\"", "\"device_id\""];
    let lines = preset.text.split_inclusive('\n').filter(|line| !identity.iter().any(|key| line.contains(key)));
    Some(lines.collect::<String>().replacen(Architecture::of(chip)?.processor, chip.name, 1))
}
