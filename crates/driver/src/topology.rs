//! The files through which a runtime discovers the GPUs: KFD's sysfs topology, and a few beside it.

mod hardware_blocks;
mod kernel_module;

use std::collections::BTreeMap;

use wavetank_machine::Machine;

use crate::{Error, backing};

const TOPOLOGY: &str = "class/kfd/topology";
const DRM_CLASS: &str = "drm";
pub(crate) const KFD_NODE: &str = "kfd";
/// The minor number follows.
pub(crate) const RENDER_NODE: &str = "dri/renderD";
pub(crate) const NAMES_FILE: &str = "amdgpu.ids";
pub(crate) const MACHINE_FILE: &str = "machine.json";

/// The paths that we stand in for, each with everything below it, and where they are among our files. A real GPU's
/// entries are there too, so the program sees only ours.
pub(crate) const STAND_INS: &[(&str, &str)] = &[
    ("/sys/devices/virtual/kfd", "class"),
    ("/sys/class/kfd", "class"),
    ("/sys/class/drm", DRM_CLASS),
    ("/sys/module/amdgpu", kernel_module::FOLDER),
    (kernel_module::LIST, kernel_module::OUR_LIST),
    ("/dev/kfd", KFD_NODE),
    ("/dev/dri", "dri"),
];

const LAST_RENDER_MINOR: u32 = 255;
const CPU_NODE: u64 = 0;

const DOORBELL_KIND: u32 = 0x3000;
const DOORBELLS_OF_64_BITS: u32 = 0x2000;
const SRAM_ECC: u32 = 1 << 26;
/// With this, the program's own memory keeps its address on the GPU.
const SHARED_VIRTUAL_MEMORY: u32 = 1 << 27;
/// With this, the runtime tells us where its list of code objects is, and takes queue errors from us.
const DEBUG_FIRMWARE: u32 = 1 << 29;

const HOST_MEMORY: u64 = 0;
const HOST_VISIBLE_VRAM: u64 = 1;
const GPU_DATA_CACHE: u64 = 9;

/// What tells one GPU of a machine from the next.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub gpu_id: u32,
    index: u32,
    render_minor: u32,
}

impl Identity {
    fn node(&self) -> u64 {
        u64::from(self.index) + 1
    }
}

pub(crate) fn identities(machine: &Machine) -> Result<Vec<Identity>, Error> {
    let (device, count) = (machine.device(), machine.num_gpus());
    if count > u64::BITS || device.drm_render_minor + count - 1 > LAST_RENDER_MINOR {
        return Err(Error::Machine(format!(
            "{}: cannot run {count} GPUs from drm_render_minor {}: the limits are {} and {LAST_RENDER_MINOR}",
            machine.origin(),
            device.drm_render_minor,
            u64::BITS,
        )));
    }
    let identity =
        |index| Identity { gpu_id: device.gpu_id + index, index, render_minor: device.drm_render_minor + index };
    Ok((0..count).map(identity).collect())
}

/// The relative path and the text of each file that the driver needs for this machine on this host.
pub fn files(machine: &Machine) -> Result<BTreeMap<String, String>, Error> {
    let (device, gpus) = (machine.device(), identities(machine)?);
    let name = device.marketing_name.replace(',', " ");
    let mut files = BTreeMap::from([
        (MACHINE_FILE.into(), machine.to_json()),
        (NAMES_FILE.into(), format!("1.0.0\n{:04X},\t{:02X},\t{name}\n", device.device_id, device.pci_revision_id)),
        (KFD_NODE.into(), String::new()),
        (format!("{TOPOLOGY}/generation_id"), "1\n".into()),
        (
            format!("{TOPOLOGY}/system_properties"),
            lines(&[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)]),
        ),
    ]);
    files.extend(kernel_module::files());
    cpu_node(&gpus).add_to(&mut files);
    for gpu in &gpus {
        files.insert(format!("{RENDER_NODE}{}", gpu.render_minor), String::new());
        let folder = format!("{DRM_CLASS}/renderD{}/device", gpu.render_minor);
        files.extend(pci_device(machine).map(|(name, text)| (format!("{folder}/{name}"), text)));
        gpu_node(machine, gpu, &gpus).add_to(&mut files);
    }
    Ok(files)
}

/// What sysfs says of the card behind a render node.
fn pci_device(machine: &Machine) -> impl Iterator<Item = (String, String)> {
    let device = machine.device();
    let identity = [
        ("vendor".into(), format!("{:#06x}\n", device.vendor_id)),
        ("device".into(), format!("{:#06x}\n", device.device_id)),
        ("revision".into(), format!("{:#04x}\n", device.pci_revision_id)),
    ];
    let blocks = hardware_blocks::files(machine.processor().name);
    identity.into_iter().chain(blocks.map(|(name, text)| (format!("ip_discovery/{name}"), text)))
}

type Properties = Vec<(&'static str, u64)>;

macro_rules! properties {
    ($($key:ident: $value:expr),* $(,)?) => { vec![$((stringify!($key), $value as u64)),*] };
}

fn lines(properties: &[(&str, u64)]) -> String {
    properties.iter().map(|(key, value)| format!("{key} {value}\n")).collect()
}

struct Node {
    number: u64,
    gpu_id: u32,
    name: String,
    properties: Properties,
    memory: Properties,
    caches: Vec<Properties>,
    links: Vec<Properties>,
}

impl Node {
    fn add_to(mut self, files: &mut BTreeMap<String, String>) {
        let mut add = |name: &str, text| files.insert(format!("{TOPOLOGY}/nodes/{}/{name}", self.number), text);
        self.properties.extend(properties! {
            mem_banks_count: 1,
            caches_count: self.caches.len(),
            io_links_count: self.links.len(),
            p2p_links_count: 0,
        });
        add("gpu_id", format!("{}\n", self.gpu_id));
        add("name", format!("{}\n", self.name));
        add("properties", lines(&self.properties));
        add("mem_banks/0/properties", lines(&self.memory));
        for (index, cache) in self.caches.iter().enumerate() {
            add(&format!("caches/{index}/properties"), lines(cache) + "sibling_map 1\n");
        }
        for (index, link) in self.links.iter().enumerate() {
            add(&format!("io_links/{index}/properties"), lines(link));
        }
    }
}

fn cpu_node(gpus: &[Identity]) -> Node {
    Node {
        number: CPU_NODE,
        gpu_id: 0,
        name: String::new(),
        properties: properties! { cpu_cores_count: backing::host_cores(), simd_count: 0, cpu_core_id_base: 0 },
        memory: properties! { heap_type: HOST_MEMORY, size_in_bytes: backing::host_memory_bytes(), flags: 0 },
        caches: Vec::new(),
        links: gpus.iter().map(|gpu| link(CPU_NODE, gpu.node())).collect(),
    }
}

fn gpu_node(machine: &Machine, gpu: &Identity, gpus: &[Identity]) -> Node {
    let device = machine.device();
    // Each node has a range of processor ids to itself, and its caches name the first.
    let first_simd = 0x8000_0000 + u64::from(gpu.index) * u64::from(device.simd_count).next_multiple_of(0x1000);
    let cache = |level: u32, kb: u32, line: u32, ways: u32| {
        properties! {
            processor_id_low: first_simd,
            level: level,
            size: kb,
            cache_line_size: line,
            cache_lines_per_tag: 1,
            association: ways,
            latency: 0,
            type: GPU_DATA_CACHE,
        }
    };
    let peers = gpus.iter().map(Identity::node).filter(|&peer| peer != gpu.node());
    Node {
        number: gpu.node(),
        gpu_id: gpu.gpu_id,
        name: machine.processor().name.into(),
        properties: gpu_properties(machine, gpu, first_simd),
        memory: properties! {
            heap_type: HOST_VISIBLE_VRAM,
            size_in_bytes: device.local_mem_size,
            flags: 0,
            width: device.mem_width,
            mem_clk_max: device.mem_clk_max,
        },
        caches: vec![
            cache(1, device.l1_size_kb, device.l1_line_size, device.l1_assoc),
            cache(2, device.l2_size_kb, device.l2_line_size, device.l2_assoc),
        ],
        links: [CPU_NODE].into_iter().chain(peers).map(|to| link(gpu.node(), to)).collect(),
    }
}

fn gpu_properties(machine: &Machine, gpu: &Identity, first_simd: u64) -> Properties {
    let device = machine.device();
    let features = if device.capability == 0 { SRAM_ECC } else { device.capability & !DOORBELL_KIND };
    let arrays_per_xcd = u64::from(device.num_shader_engines) * u64::from(device.num_shader_arrays_per_engine);
    properties! {
        cpu_cores_count: 0,
        cpu_core_id_base: 0,
        simd_count: device.simd_count,
        simd_id_base: first_simd,
        max_waves_per_simd: device.max_waves_per_simd,
        lds_size_in_kb: device.lds_size_kb,
        gds_size_in_kb: 0,
        num_gws: 64,
        wave_front_size: device.wave_front_size,
        array_count: arrays_per_xcd * u64::from(machine.xcd_count()),
        simd_arrays_per_engine: device.num_shader_arrays_per_engine,
        cu_per_simd_array: device.num_cu_per_sh,
        simd_per_cu: device.simd_per_cu,
        max_slots_scratch_cu: device.max_slots_scratch_cu,
        gfx_target_version: device.gfx_target_version,
        vendor_id: device.vendor_id,
        device_id: device.device_id,
        location_id: (device.location_id + (gpu.index << 8)) & 0xffff,
        domain: device.domain,
        drm_render_minor: gpu.render_minor,
        hive_id: device.hive_id.max((machine.num_gpus() > 1).into()),
        num_sdma_engines: device.num_sdma_engines,
        num_sdma_xgmi_engines: device.num_sdma_xgmi_engines,
        num_sdma_queues_per_engine: device.num_sdma_queues_per_engine,
        num_cp_queues: device.num_cp_queues,
        max_engine_clk_fcompute: device.max_engine_clk_fcompute,
        local_mem_size: 0,
        // By this the runtime decides how to reclaim scratch memory. Either way will do, as we never ask for any.
        fw_version: 150,
        sdma_fw_version: 19,
        capability: features | DOORBELLS_OF_64_BITS | SHARED_VIRTUAL_MEMORY | DEBUG_FIRMWARE,
        capability2: device.capability2,
        debug_prop: device.debug_prop,
        unique_id: device.unique_id.wrapping_add(gpu.index.into()),
        num_xcc: machine.xcd_count(),
    }
}

/// PCI Express joins each GPU to the CPU, and XGMI joins it to each other GPU.
fn link(from: u64, to: u64) -> Properties {
    const ENABLED: u64 = 1;
    const NOT_COHERENT: u64 = 2;
    let (kind, weight, megabytes_per_second) =
        if from == CPU_NODE || to == CPU_NODE { (2, 20, 64_000) } else { (11, 15, 50_000) };
    properties! {
        type: kind,
        version_major: 0,
        version_minor: 0,
        node_from: from,
        node_to: to,
        weight: weight,
        min_bandwidth: megabytes_per_second,
        max_bandwidth: megabytes_per_second,
        flags: if from == CPU_NODE { ENABLED | NOT_COHERENT } else { ENABLED },
    }
}
