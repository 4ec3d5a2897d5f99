//! `/dev/kfd`, the compute driver, as one process sees it.

mod abi;
mod buffers;
mod events;
mod queues;
mod svm;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use wavetank_gpu::queue::NANOSECONDS_PER_STAMP;
use wavetank_gpu::{AddressMap, Checker, Device, Options, PRIVATE_APERTURE, SHARED_APERTURE};
use wavetank_machine::Machine;

use self::abi::*;
pub(crate) use self::buffers::pages_at;
use self::events::Events;
use crate::backing::{self, Backing};
use crate::drm::IMAGE_TILING;
use crate::ioctl::{Errno, Ioctl, Result};
use crate::loaded_code::LoadedCode;
use crate::memory::{Pool, Space};
use crate::topology::{self, Identity};
use crate::{Error, gem, unsupported};

/// The family letter of its ioctls.
pub(crate) const FAMILY: u8 = b'K';
pub(crate) const VIRTUAL_MEMORY: [u64; 2] = [0x1_0000, (1 << 47) - 1];
pub(crate) const CLOCK_HZ: u64 = 1_000_000_000;
const APERTURE_BYTES: u64 = 1 << 32;
/// Unless the driver takes on core dumps, the runtime attempts one of its own at each failure.
const DRIVER_HANDLES_CORE_DUMPS: u32 = 1 << 31;
const HIGH_PRECISION_MFMA: u32 = 1;

struct Gpu {
    id: u32,
    device: Arc<Device>,
    doorbell_offset: u64,
    doorbells: &'static [AtomicU64],
}

pub(crate) struct Kfd {
    pub backing: Arc<Backing>,
    pub pool: Arc<Pool>,
    pub space: Arc<Space>,
    pub objects: Mutex<gem::Objects>,
    gpus: Vec<Gpu>,
    /// What any of the GPUs can reach.
    memory: Arc<AddressMap>,
    events: Arc<Events>,
    pub code: Arc<LoadedCode>,
    pub checker: Option<Arc<Checker>>,
    buffers: Mutex<buffers::Buffers>,
    queues: Mutex<queues::Queues>,
}

impl Kfd {
    pub fn new(machine: &Machine, options: &Options) -> Result<Self, Error> {
        let backing = Arc::new(Backing::new().map_err(Error::Memory)?);
        let identities = topology::identities(machine)?;
        let space = Space::new(identities.iter().map(|identity| identity.gpu_id).collect(), machine.is_apu());
        let (pool, space) = (Pool::new(Arc::clone(&backing)), Arc::new(space));
        let memory = space.map_of_all();
        let events = Arc::new(Events::new(Arc::clone(&memory)));
        let code = Arc::new(LoadedCode::default());
        let gpu = |(index, identity): (usize, Identity)| {
            let device = Device::new(machine.clone(), space.map_of(index), options.clone())
                .map_err(|error| Error::Machine(error.to_string()))?;
            let (events, code) = (Arc::clone(&events), Arc::clone(&code));
            device.set_interrupt_handler(Box::new(move |event| events.interrupt(event)));
            device.set_code_finder(Box::new(move |pc| code.find(pc)));
            let bytes = queues::DOORBELL_BYTES;
            let doorbell_offset = backing.allocate(bytes).map_err(Error::Memory)?;
            let doorbells = backing.words(doorbell_offset, bytes).map_err(Error::Memory)?;
            Ok(Gpu { id: identity.gpu_id, device: Arc::new(device), doorbell_offset, doorbells })
        };
        let gpus = identities.into_iter().enumerate().map(gpu).collect::<Result<_, Error>>()?;
        let (buffers, objects, queues) = Default::default();
        Ok(Self {
            backing,
            pool,
            space,
            objects,
            gpus,
            memory,
            events,
            code,
            checker: options.checker.clone(),
            buffers,
            queues,
        })
    }

    pub fn devices(&self) -> Vec<Arc<Device>> {
        self.gpus.iter().map(|gpu| Arc::clone(&gpu.device)).collect()
    }

    pub fn machine(&self) -> &Machine {
        self.gpus[0].device.machine()
    }

    pub fn ioctl(&self, call: Ioctl) -> Result {
        match call.number() {
            0x01 => call.with(|version| answer(version, Version { major: 1, minor: 16 })),
            0x02 => call.with(|args| self.create_queue(args)),
            0x03 => call.with(|&mut id| self.destroy_queue(id)),
            0x05 => call.with(|args: &mut ClockCounters| {
                // The runtime converts between the three, and gets exact times if they are one clock.
                let stamp = backing::now() / NANOSECONDS_PER_STAMP;
                let host = stamp * NANOSECONDS_PER_STAMP;
                answer(args, ClockCounters { counters: [stamp, host, host], frequency: CLOCK_HZ, ..*args })
            }),
            0x07 => call.with(|args| self.update_queue(args)),
            0x08 => call.with(|args| self.create_event(args)),
            0x09 => call.with(|&mut id| self.events.destroy(id)),
            0x0a => call.with(|&mut id| self.events.set(id)),
            0x0b => call.with(|&mut id| self.events.reset(id)),
            0x0c => call.with(|args| self.events.wait(args)),
            0x12 => call.with(|args: &mut TileConfig| {
                // The tables and counts are for GPUs older than ours.
                answer(
                    args,
                    TileConfig { table_lengths: [0; 2], tiling: IMAGE_TILING, banks_and_ranks: [0; 2], ..*args },
                )
            }),
            0x14 => call.with(|args| self.apertures(args)),
            0x16 => call.with(|args| self.allocate(args)),
            0x17 => call.with(|&mut handle| self.free(handle)),
            0x18 => call.with(|args| self.map(args)),
            0x19 => call.with(|args| self.unmap(args)),
            0x1c => call.with(|args| self.describe_dma_buf(args)),
            0x1d => call.with(|args| self.import_dma_buf(args)),
            0x20 => call.with(|args| self.svm(args, call.after::<Svm>())),
            0x21 => call.with(|mode| self.set_xnack_mode(mode)),
            0x23 => call.with(|args: &mut AvailableMemory| answer(&mut args.bytes, self.available_vram(args.gpu_id)?)),
            0x24 => call.with(|args| self.export_dma_buf(args)),
            0x80 => call.with(|args| self.import_handle(args)),
            0x81 => call.with(|args| self.export_handle(args)),
            0x25 => call.with(|args: &mut RuntimeEnable| {
                self.code.set_rendezvous(args.r_debug);
                answer(&mut args.capabilities, DRIVER_HANDLES_CORE_DUMPS)
            }),

            // These set up what the engine has no use for, and cannot change a result: cache policy, the runtime's
            // scratch memory and trap handler, page tables, a queue's share of the compute units and of the GWS.
            0x04 => call.with(|args: &mut MemoryPolicy| {
                // This flag does change results, but refusing it would stop the runtime from starting.
                if args.flags & HIGH_PRECISION_MFMA != 0 {
                    unsupported("HSA_HIGH_PRECISION_MODE, and ignores it");
                }
                self.gpu_index(args.gpu_id).map(drop)
            }),
            0x11 => call.with(|args: &mut GpuAddress| self.gpu_index(args.gpu_id).map(drop)),
            0x13 => call.with(|args: &mut TrapHandler| self.gpu_index(args.gpu_id).map(drop)),
            0x15 => call.with(|args: &mut AcquireVm| self.gpu_index(args.gpu_id).map(drop)),
            0x1a => call.with(|&mut id| self.check_queue(id)),
            0x1e => call.with(|args: &mut QueueGws| {
                args.first = 0;
                self.check_queue(args.queue_id)
            }),

            // ROCm 5 probes this at start-up, and carries on when Linux's own driver refuses it.
            0x82 => Err(Errno::INVALID),
            number => Err(unsupported(&format!("KFD ioctl {number:#04x} ({})", name_of_unsupported(number)))),
        }
    }

    fn gpu_index(&self, gpu_id: u32) -> Result<usize> {
        self.gpus.iter().position(|gpu| gpu.id == gpu_id).ok_or(Errno::INVALID)
    }

    /// A negative mode asks for the current one.
    fn set_xnack_mode(&self, mode: &mut u32) -> Result {
        if mode.cast_signed() >= 0 {
            self.space.set_xnack(*mode != 0);
        }
        answer(mode, self.space.has_xnack().into())
    }

    fn apertures(&self, args: &mut ProcessApertures) -> Result {
        let of_gpu = |gpu: &Gpu| Apertures {
            lds: [SHARED_APERTURE, SHARED_APERTURE + APERTURE_BYTES - 1],
            scratch: [PRIVATE_APERTURE, PRIVATE_APERTURE + APERTURE_BYTES - 1],
            virtual_memory: VIRTUAL_MEMORY,
            gpu_id: gpu.id,
            pad: 0,
        };
        let room = args.count as usize;
        let apertures: Vec<_> = self.gpus.iter().take(room).map(of_gpu).collect();
        args.count = if room == 0 { self.gpus.len() } else { apertures.len() } as u32;
        args.nodes.write_all(&apertures)
    }

    fn create_event(&self, args: &mut CreateEvent) -> Result {
        // The first call hands over the event page, as a buffer's handle.
        if args.page != 0 {
            self.events.set_page(self.buffer_address(args.page, events::PAGE_BYTES)?)?;
        }
        self.events.create(args)
    }
}

fn answer<T>(place: &mut T, value: T) -> Result {
    *place = value;
    Ok(())
}

fn name_of_unsupported(number: u8) -> &'static str {
    match number {
        0x06 => "GET_PROCESS_APERTURES",
        0x0d..=0x10 | 0x26 => "debugging",
        0x1b => "GET_QUEUE_WAVE_STATE",
        0x1f => "SMI_EVENTS",
        0x22 => "CRIU_OP",
        0x27 => "CREATE_PROCESS",
        0x83 => "CROSS_MEMORY_COPY",
        0x84 => "RLC_SPM",
        0x85 => "PC_SAMPLE",
        0x86 => "PROFILER",
        0x87 => "AIS_OP",
        _ => "unknown",
    }
}
