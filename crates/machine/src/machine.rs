//! A checked machine, and the ways to get one.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use wavetank_isa::{Isa, Processor, ProcessorKind, TargetId};

use crate::architecture::{Architecture, device_target};
use crate::device::Device;
use crate::diagnostic::{Error, KeyPath, Problem, Warning, excerpt, nearest, within};
use crate::file::MachineFile;
use crate::links::Link;
use crate::occupancy::{Allotment, KernelResources, Occupancy};
use crate::overrides::Override;
use crate::presets::{DEFAULT_PRESET, PRESETS, Preset};
use crate::source::Source;
use crate::timing::Timing;
use crate::tree::{ComponentId, ComputeUnit, Kind, Tree};
use crate::{agreement, limits, links, presets, source};

const FORMAT_VERSION: u32 = 1;
const GDDR6: u32 = 9;
const MI300A_DEVICE_ID: u32 = 0x74a0;

/// A GPU, or several alike, as a machine file describes it. Cloning is cheap.
#[derive(Clone)]
pub struct Machine(Arc<Checked>);

#[derive(Clone)]
struct Checked {
    origin: String,
    file: MachineFile,
    architecture: &'static Architecture,
    processor: &'static Processor,
    num_gpus: u32,
    device: Device,
    timing: Timing,
    tree: Tree,
    links: Vec<Link>,
    enabled: Vec<ComponentId>,
    /// The resources of `enabled`, with a count for each run of like CUs.
    enabled_runs: Vec<(ComputeUnit, u64)>,
    smallest_cu: ComputeUnit,
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Machine({}, {}, from {})", self.name(), self.processor().name, self.origin())
    }
}

impl Machine {
    /// A preset in any letter case, a processor such as `gfx90a`, or else a file. `./mi300x` is a file.
    pub fn load(name_or_path: impl AsRef<OsStr>) -> Result<(Self, Vec<Warning>), Error> {
        let path = Path::new(name_or_path.as_ref());
        let name = path.to_string_lossy();
        let unknown_name = match Self::export(&name) {
            Ok(text) => return Self::parse(&text, &name.to_ascii_lowercase()),
            Err(error @ Error::UnknownName { .. }) => error,
            Err(error) => return Err(error),
        };
        match source::read(path) {
            Err(Error::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound && !name.contains(['/', '.']) => {
                Err(unknown_name)
            }
            text => Self::parse(&text?, &name),
        }
    }

    /// The preset of this name, in any letter case.
    pub fn preset(name: &str) -> Option<Self> {
        let preset = Preset::by_name(name)?;
        Some(Self::parse(preset.text, preset.name).expect("presets are valid").0)
    }

    /// The file, laid out for editing, of a preset or a processor.
    pub fn export(name: &str) -> Result<String, Error> {
        if let Some(preset) = Preset::by_name(name) {
            return Ok(preset.text.into());
        }
        let Some(processor) = Processor::by_name(name) else {
            let names: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
            let nearest = nearest(name, names.iter().copied()).unwrap_or(DEFAULT_PRESET);
            return Err(Error::UnknownName { name: excerpt(name), nearest, presets: names.join(", ") });
        };
        presets::text_for(processor)
            .ok_or_else(|| Error::NotExecutable { origin: name.into(), processor: processor.name })
    }

    /// Checks the text of a machine file. Messages call it `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<(Self, Vec<Warning>), Error> {
        let source = Source::new(text, origin)?;
        let mut warnings = Vec::new();
        let checked = source
            .parse(&mut warnings)
            .and_then(|file| Checked::new(file, origin, &mut warnings).map_err(|problem| source.place(problem)));
        if let Some(first_omitted) = warnings.get_mut(limits::WARNINGS) {
            first_omitted.message = "this warning and any later ones are left out".into();
        }
        let warnings = warnings.into_iter().take(limits::WARNINGS + 1).map(|problem| source.place(problem)).collect();
        match checked {
            Ok(checked) => Ok((Self(Arc::new(checked)), warnings)),
            Err(cause) => Err(Error::Invalid { cause, warnings }),
        }
    }

    /// This machine with another number of GPUs. The error says what the number may be.
    pub fn with_gpus(&self, count: u32) -> Result<Self, String> {
        let mut checked = Checked { num_gpus: within(count, 1..=limits::GPUS)?, ..Checked::clone(&self.0) };
        checked.file.vm.gpu.get_or_insert_default().num_gpus = Some(count);
        Ok(Self(Arc::new(checked)))
    }

    /// This machine with other values for some parameters, and the warnings that only those bring.
    pub fn with_overrides(&self, overrides: &[Override]) -> Result<(Self, Vec<String>), Error> {
        let (mut file, mut before, mut after) = (self.0.file.clone(), Vec::new(), Vec::new());
        let refusal = |overrides: &[&Override], message| Error::Override {
            overrides: Vec::from_iter(overrides.iter().map(ToString::to_string)),
            message,
        };
        let parameters = self.parameters();
        for one in overrides {
            file = one.apply(&file, self, &parameters).map_err(|message| refusal(&[one], message))?;
        }
        let describe = |Problem { at, message }| format!("{at}: {message}");
        let checked = Checked::new(file, self.origin(), &mut after).map_err(|problem| {
            let text = describe(problem);
            let (named, others): (Vec<_>, Vec<_>) = overrides.iter().partition(|one| one.is_named_in(&text));
            refusal(if named.is_empty() { &others } else { &named }, text)
        })?;
        _ = Checked::new(self.0.file.clone(), self.origin(), &mut before);
        let before: Vec<_> = before.into_iter().map(describe).collect();
        // Disabling CUs is the way to ask for fewer.
        let disables = checked.device.compute_units() <= checked.tree.count(Kind::ComputeUnit);
        after.retain(|problem| !(disables && problem.at.to_string().ends_with(".simd_count")));
        Ok((Self(Arc::new(checked)), after.into_iter().map(describe).filter(|new| !before.contains(new)).collect()))
    }

    pub(crate) fn file(&self) -> &MachineFile {
        &self.0.file
    }

    /// A compact machine file, with its ranges and patterns unexpanded, that parses to this machine.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0.file).expect("a parsed file is JSON")
    }

    /// The same, laid out for editing.
    pub fn to_indented_json(&self) -> String {
        serde_json::to_string_pretty(&self.0.file).expect("a parsed file is JSON") + "\n"
    }

    /// The product's name, such as `AMD Instinct MI300X`.
    pub fn name(&self) -> &str {
        &self.0.device.marketing_name
    }

    /// The name of the preset or file that this came from.
    pub fn origin(&self) -> &str {
        &self.0.origin
    }

    /// Such as `cdna3`.
    pub fn architecture(&self) -> &'static str {
        self.0.architecture.name
    }

    pub fn processor(&self) -> &'static Processor {
        self.0.processor
    }

    /// The instruction set, or the refusal to run a machine that can only be shown.
    pub fn isa(&self) -> Result<Isa, Error> {
        let processor = self.processor();
        processor.isa.ok_or_else(|| Error::NotExecutable { origin: self.origin().into(), processor: processor.name })
    }

    /// The target that the runtime reports: XNACK off, and SRAM ECC on unless `capability` turns it off.
    pub fn target_id(&self) -> TargetId {
        device_target(self.processor(), !self.device().turns_sram_ecc_off())
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub fn timing(&self) -> &Timing {
        &self.0.timing
    }

    /// The components of one GPU.
    pub fn tree(&self) -> &Tree {
        &self.0.tree
    }

    /// The links within one GPU, in the file's order.
    pub fn links(&self) -> &[Link] {
        &self.0.links
    }

    pub fn num_gpus(&self) -> u32 {
        self.0.num_gpus
    }

    /// The file's default for `--threads`. `None` means all cores.
    pub fn num_threads(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.0.file.num_threads? as usize)
    }

    /// Whether the file asks for simulated time.
    pub fn is_clocked(&self) -> bool {
        self.0.file.exec_mode.as_deref().is_some_and(|mode| mode.trim().eq_ignore_ascii_case("clocked"))
    }

    /// The file's limit on a dispatch, in cycles of the shader clock.
    pub fn max_ticks(&self) -> Option<u64> {
        self.0.file.max_ticks.filter(|&ticks| ticks > 0)
    }

    pub fn xcd_count(&self) -> u32 {
        self.tree().xcd_count()
    }

    /// The CUs of one GPU, as the runtime sees them.
    pub fn compute_units(&self) -> u32 {
        self.device().compute_units()
    }

    /// The CUs of the tree that hold waves, in order. Any beyond what the device section reports are disabled.
    pub fn enabled_compute_units(&self) -> &[ComponentId] {
        &self.0.enabled
    }

    /// The least of each resource over all CUs.
    pub fn compute_unit(&self) -> &ComputeUnit {
        &self.0.smallest_cu
    }

    /// The most LDS that a workgroup can have.
    pub fn lds_bytes(&self) -> u32 {
        self.compute_unit().lds_size_kb << 10
    }

    /// One GPU's peak, in bytes a second.
    pub fn memory_bandwidth(&self) -> u64 {
        let Device { vram_type, mem_width, mem_clk_max, .. } = *self.device();
        let transfers_per_clock = if vram_type == GDDR6 { 16 } else { self.0.architecture.hbm_transfers_per_clock };
        u64::from(mem_width) * u64::from(mem_clk_max) * transfers_per_clock * 1_000_000 / 8
    }

    /// Whether the GPU shares its memory with the CPU.
    pub fn is_apu(&self) -> bool {
        self.device().device_id == MI300A_DEVICE_ID || self.processor().kind == ProcessorKind::Apu
    }

    /// How much of a kernel one CU holds. If the CUs differ, this is for [`Self::compute_unit`].
    pub fn occupancy(&self, kernel: &KernelResources) -> Occupancy {
        self.occupancy_on(self.compute_unit(), kernel)
    }

    pub fn occupancy_on(&self, cu: &ComputeUnit, kernel: &KernelResources) -> Occupancy {
        Occupancy::of(kernel, cu, self.device().simd_per_cu, self.0.architecture)
    }

    /// What a CU has to give out.
    pub fn supply(&self, cu: &ComputeUnit) -> Allotment {
        Allotment::supply(cu, self.0.architecture)
    }

    /// What one workgroup of a kernel takes of a CU's [`Self::supply`].
    pub fn demand(&self, kernel: &KernelResources) -> Allotment {
        Allotment::demand(kernel, self.0.architecture)
    }

    /// How many workgroups of a kernel one GPU holds at once.
    pub fn resident_workgroups(&self, kernel: &KernelResources) -> u64 {
        let on_each =
            |(cu, count): &(ComputeUnit, u64)| u64::from(self.occupancy_on(cu, kernel).workgroups_per_cu) * count;
        self.0.enabled_runs.iter().map(on_each).sum()
    }
}

impl Checked {
    fn new(file: MachineFile, origin: &str, warnings: &mut Vec<Problem>) -> Result<Self, Problem> {
        check_settings(&file, warnings)?;
        let gpu = file.vm.gpu.clone().unwrap_or_default();
        let num_gpus = within(gpu.num_gpus.unwrap_or(1), 1..=limits::GPUS);
        let num_gpus = num_gpus.map_err(|message| KeyPath::of("vm.gpu.num_gpus").problem(message))?;
        let section = gpu.device.unwrap_or_default();
        let architecture = Architecture::by_name(&file.vm.arch)?;
        let processor = architecture.choose_processor(file.vm.target.as_deref(), section.gfx_target_version)?;

        // Each description fills the gaps of the other.
        let tree = Tree::expand(&file.topology.root, section.compute_unit(architecture), warnings)?;
        let device = Device::check(&section, architecture, processor, &tree)?;
        let timing = Timing::check(&file.timing.clone().unwrap_or_default(), architecture)?;
        let links = links::expand(file.topology.links.as_deref().unwrap_or_default(), &tree)?;
        agreement::check(&device, &tree, warnings);

        let enabled = tree.spread_compute_units(device.compute_units());
        let resources: Vec<_> = enabled.iter().filter_map(|&cu| tree[cu].compute_unit).collect();
        let enabled_runs = resources.chunk_by(PartialEq::eq).map(|run| (run[0], run.len() as u64)).collect();
        let (origin, smallest_cu) = (origin.into(), tree.smallest_compute_unit());
        Ok(Self {
            origin,
            file,
            architecture,
            processor,
            num_gpus,
            device,
            timing,
            tree,
            links,
            enabled,
            enabled_runs,
            smallest_cu,
        })
    }
}

fn check_settings(file: &MachineFile, warnings: &mut Vec<Problem>) -> Result<(), Problem> {
    if let Some(version) = file.format_version.filter(|&version| version != FORMAT_VERSION) {
        let message = format!("this wavetank reads version {FORMAT_VERSION} of the format, not {version}");
        return Err(KeyPath::of("format_version").problem(message));
    }
    within(file.num_threads.unwrap_or(0), 0..=limits::MAX_THREADS)
        .map_err(|message| KeyPath::of("num_threads").problem(message))?;
    let mode = file.exec_mode.as_deref().map(|mode| mode.trim().to_ascii_lowercase());
    let message = match mode.as_deref() {
        None | Some("functional" | "clocked") => return Ok(()),
        Some(other) => format!("`{}` is neither `functional` nor `clocked`, so it means `functional`", excerpt(other)),
    };
    warnings.push(KeyPath::of("exec_mode").problem(message));
    Ok(())
}
