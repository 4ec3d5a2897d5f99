//! What `inspect` finds. These structures are its JSON format.

use serde::Serialize;
use wavetank_isa::Processor;
use wavetank_machine::{KernelResources, Machine, Occupancy};
use wavetank_object::{ArgumentMetadata, Kernel};

use super::Args;

/// What HIP records for a kernel with no `__launch_bounds__`, so it says nothing about how the kernel is launched.
const UNBOUNDED_WORKGROUP: u32 = 1024;
const USUAL_WORKGROUP: u32 = 256;

#[derive(Serialize)]
pub struct Report {
    pub format_version: u32,
    pub targets: Vec<String>,
    pub code_objects: Vec<CodeReport>,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct CodeReport {
    pub target: String,
    pub processor: &'static str,
    pub executable: bool,
    pub version: u8,
    pub bytes: usize,
    pub kernels: Vec<KernelReport>,
}

/// The optional figures are those that only metadata records.
#[derive(Serialize)]
pub struct KernelReport {
    pub name: String,
    pub symbol: String,
    pub address: u64,
    pub wave_size: u32,
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub requested_vgprs: u32,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub dynamic_stack: bool,
    pub max_workgroup_size: Option<u32>,
    pub required_workgroup_size: Option<[u32; 3]>,
    pub kernarg_bytes: u32,
    pub arguments: Option<Vec<Argument>>,
    pub occupancy: Option<OccupancyReport>,
}

#[derive(Serialize)]
pub struct Argument {
    pub offset: u32,
    pub size: u32,
    pub kind: String,
    pub hidden: bool,
    pub name: Option<String>,
    pub type_name: Option<String>,
    pub address_space: Option<String>,
    pub access: Option<String>,
}

#[derive(Serialize)]
pub struct OccupancyReport {
    pub gpu: String,
    pub workgroup_size: u32,
    pub dynamic_lds_bytes: u32,
    #[serde(flatten)]
    pub figures: Occupancy,
    pub wave_slots_per_cu: u32,
}

impl KernelReport {
    pub fn new(kernel: Kernel, processor: &Processor, machine: Option<&Machine>, args: &Args) -> Self {
        let (descriptor, metadata) = (kernel.descriptor, kernel.metadata.as_ref());
        Self {
            name: kernel.demangled_name(),
            address: kernel.entry_address(),
            wave_size: descriptor.wave_size(processor),
            vgprs: metadata.map(|metadata| metadata.vgprs),
            agprs: metadata.map(|metadata| metadata.agprs),
            sgprs: metadata.map(|metadata| metadata.sgprs),
            requested_vgprs: descriptor.requested_vgprs(processor),
            vgpr_spills: metadata.map(|metadata| metadata.vgpr_spills),
            sgpr_spills: metadata.map(|metadata| metadata.sgpr_spills),
            lds_bytes: descriptor.group_segment_size,
            scratch_bytes: descriptor.private_segment_size,
            dynamic_stack: descriptor.uses_dynamic_stack(),
            max_workgroup_size: metadata.map(|metadata| metadata.max_workgroup_size),
            required_workgroup_size: metadata.and_then(|metadata| metadata.required_workgroup_size),
            kernarg_bytes: metadata.map_or(descriptor.kernarg_size, |metadata| metadata.kernarg_size),
            occupancy: machine.and_then(|machine| OccupancyReport::new(&kernel, machine, args)),
            arguments: kernel.metadata.map(|metadata| metadata.arguments.into_iter().map(Argument::new).collect()),
            symbol: kernel.name,
        }
    }
}

impl Argument {
    fn new(argument: ArgumentMetadata) -> Self {
        Self {
            offset: argument.offset,
            size: argument.size,
            hidden: argument.is_hidden(),
            kind: argument.value_kind,
            name: argument.name,
            type_name: argument.type_name,
            address_space: argument.address_space,
            access: argument.actual_access,
        }
    }
}

impl OccupancyReport {
    fn new(kernel: &Kernel, machine: &Machine, args: &Args) -> Option<Self> {
        let (isa, descriptor) = (machine.isa().ok()?, &kernel.descriptor);
        let workgroup_size = workgroup_size(kernel, args.block);
        let figures = machine.occupancy(&KernelResources {
            workgroup_size,
            vgprs: descriptor.vgprs(isa),
            sgprs: descriptor.sgprs(isa),
            lds_bytes: descriptor.group_segment_size.saturating_add(args.lds),
        });
        let (gpu, wave_slots_per_cu) = (machine.origin().into(), machine.compute_unit().num_wf_slots);
        Some(Self { gpu, workgroup_size, dynamic_lds_bytes: args.lds, figures, wave_slots_per_cu })
    }
}

/// The size nearest to `asked` that the kernel can be launched with.
fn workgroup_size(kernel: &Kernel, asked: Option<u32>) -> u32 {
    let metadata = kernel.metadata.as_ref();
    let bound = metadata.map_or(UNBOUNDED_WORKGROUP, |metadata| metadata.max_workgroup_size);
    match (metadata.and_then(|metadata| metadata.required_workgroup_size), asked) {
        (Some(required), _) if !required.contains(&0) => required.into_iter().fold(1, u32::saturating_mul),
        (_, Some(asked)) => asked.min(bound),
        _ if bound < UNBOUNDED_WORKGROUP => bound,
        _ => USUAL_WORKGROUP,
    }
}
