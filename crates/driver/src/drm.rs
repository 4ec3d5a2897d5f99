//! The render node: the little of amdgpu's graphics interface through which libdrm learns what the GPU is.

use wavetank_machine::Machine;

use crate::backing::PAGE;
use crate::ioctl::{Ioctl, Plain, Result, UserPointer, structures, zeroed};
use crate::kfd::{Kfd, VIRTUAL_MEMORY};
use crate::{gem, unsupported};

/// The family letter of its ioctls.
pub(crate) const FAMILY: u8 = b'd';

const VERSION: u8 = 0x00;
const GET_CLIENT: u8 = 0x05;
const AMDGPU_INFO: u8 = 0x45;

const ACCELERATION_WORKS: u32 = 0x00;
const ENGINE_COUNT: u32 = 0x03;
const READ_REGISTERS: u32 = 0x15;
const DEVICE_INFO: u32 = 0x16;
/// The register that says how images are tiled, and the value that we give it: one pipe and one bank.
const GB_ADDR_CONFIG: u32 = 0x263e;
pub(crate) const IMAGE_TILING: u32 = 0;
const SHARES_HOST_MEMORY: u64 = 1;

structures! {
    struct Text { len: u64, bytes: UserPointer }
    struct Version { numbers: [u32; 3], pad: u32, name: Text, date: Text, description: Text }
    struct Client { index: u32, authenticated: u32 }
    struct Query { answer: UserPointer, answer_size: u32, query: u32, detail: [u32; 2] }
    /// The start of `drm_amdgpu_info_device`. Clocks are in kHz.
    struct DeviceInfo {
        device_id: u32,
        chip_revision: u32,
        external_revision: u32,
        pci_revision: u32,
        family: u32,
        shader_engines: u32,
        arrays_per_engine: u32,
        counter_clock: u32,
        engine_clock: u64,
        memory_clock: u64,
        compute_units: u32,
        graphics: [u32; 21],
        flags: u64,
        virtual_memory: [u64; 2],
        address_alignment: u32,
        fragment_size: u32,
        page_size: u32,
        constant_ram_size: u32,
        vram_type: u32,
        vram_width: u32,
    }
}

pub(crate) fn ioctl(kfd: &Kfd, call: Ioctl) -> Result {
    let machine = kfd.machine();
    match call.number() {
        VERSION => call.with(|version: &mut Version| {
            version.numbers = [3, 57, 0];
            version.name.set("amdgpu")?;
            version.date.set("0")?;
            version.description.set("wavetank")
        }),
        GET_CLIENT => call.with(|client: &mut Client| {
            client.authenticated = 1;
            Ok(())
        }),
        AMDGPU_INFO => call.with(|query: &mut Query| match (query.query, query.detail) {
            (ACCELERATION_WORKS, _) => query.reply(1_u32),
            // The render node takes no commands, for any kind of engine.
            (ENGINE_COUNT, _) => query.reply(0_u32),
            (READ_REGISTERS, [GB_ADDR_CONFIG, 1]) => query.reply(IMAGE_TILING),
            (DEVICE_INFO, _) => query.reply(device_info(machine)),
            (other, _) => Err(unsupported(&format!("AMDGPU_INFO query {other:#04x}"))),
        }),
        other => gem::ioctl(kfd, call).unwrap_or_else(|| Err(unsupported(&format!("DRM ioctl {other:#04x}")))),
    }
}

impl Text {
    /// Clients ask twice: for the length, then for the bytes.
    fn set(&mut self, text: &str) -> Result {
        let room = std::mem::replace(&mut self.len, text.len() as u64);
        if self.bytes.is_null() { Ok(()) } else { self.bytes.write_at_most(text.as_bytes(), room as usize) }
    }
}

impl Query {
    fn reply<T: Plain>(&self, value: T) -> Result {
        self.answer.write_at_most(&[value], self.answer_size as usize)
    }
}

fn device_info(machine: &Machine) -> DeviceInfo {
    let device = machine.device();
    DeviceInfo {
        device_id: device.device_id,
        chip_revision: device.revision_id,
        external_revision: device.revision_id,
        pci_revision: device.pci_revision_id,
        family: device.family_id,
        shader_engines: device.num_shader_engines,
        arrays_per_engine: device.num_shader_arrays_per_engine,
        counter_clock: 1000 * wavetank_gpu::REAL_TIME_MEGAHERTZ,
        engine_clock: u64::from(device.max_engine_clk_fcompute) * 1000,
        memory_clock: u64::from(device.mem_clk_max) * 1000,
        compute_units: machine.compute_units(),
        flags: if machine.is_apu() { SHARES_HOST_MEMORY } else { 0 },
        virtual_memory: VIRTUAL_MEMORY,
        address_alignment: PAGE as u32,
        fragment_size: 2 << 20,
        page_size: PAGE as u32,
        vram_type: device.vram_type,
        vram_width: device.mem_width,
        ..zeroed()
    }
}
