//! Making queues, and telling the runtime when one has failed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use wavetank_gpu::queue::{CommandProcessor, Doorbell, Queue, QueueError, QueueKind, Ring, System};
use wavetank_gpu::{AddressMap, FailureKind, Home};

use super::Kfd;
use super::abi::{CreateQueue, UpdateQueue};
use super::events::Events;
use crate::ioctl::{Errno, Result};
use crate::memory::Space;
use crate::{backing, host_threads, lock, report};

/// Each GPU has this many bytes of doorbells, aligned to their size. A queue's id is the index of its 8 bytes.
pub(super) const DOORBELL_BYTES: u64 = 8192;
const MOST_QUEUES: u32 = DOORBELL_BYTES as u32 / 8;

/// Where the header of the context-save area has the address for a queue's errors, and the event that announces them.
const ERROR_ADDRESS: u64 = 24;
const ERROR_EVENT: u64 = 32;

/// The kernel's exception codes. The runtime gets them as a mask, in which code 1 is bit 0.
#[derive(Clone, Copy)]
enum Exception {
    Trap = 2,
    IllegalInstruction = 4,
    BadDispatch = 16,
    BadPacket = 20,
}

#[derive(Default)]
pub(super) struct Queues {
    /// Started with the first queue, so that a program which only asks about the GPU gets no thread.
    processor: Option<CommandProcessor>,
    by_id: BTreeMap<u32, (Queue, Ring)>,
}

impl Kfd {
    pub(super) fn create_queue(&self, args: &mut CreateQueue) -> Result {
        let gpu = &self.gpus[self.gpu_index(args.gpu_id)?];
        let kind = match args.kind {
            0 => return Err(crate::unsupported("a compute queue of raw PM4")),
            2 => QueueKind::Aql,
            1 | 3 | 4 => QueueKind::Sdma,
            _ => return Err(Errno::INVALID),
        };
        let mut queues = lock(&self.queues);
        let id = (0..MOST_QUEUES).find(|id| !queues.by_id.contains_key(id)).ok_or(Errno::NO_MEMORY)?;
        let ring = Ring {
            kind,
            base: args.ring,
            size: args.ring_size.into(),
            read_pointer: args.read_pointer,
            write_pointer: args.write_pointer,
            doorbell: Doorbell::new(&gpu.doorbells[id as usize]),
        };
        let system = Arc::new(Owner {
            events: Arc::clone(&self.events),
            memory: Arc::clone(&self.memory),
            space: Arc::clone(&self.space),
            gpu_id: gpu.id,
            context_save_area: args.context_save_area,
        });
        let processor = match &mut queues.processor {
            Some(processor) => processor,
            none => none.insert(CommandProcessor::start()?),
        };
        let queue = processor.create_queue(Arc::clone(&gpu.device), system, ring).map_err(|error| {
            report(format_args!("error: {error}"));
            Errno::INVALID
        })?;
        queue.set_paused(is_paused(args.percentage));
        queues.by_id.insert(id, (queue, ring));
        args.queue_id = id;
        args.doorbell_offset = gpu.doorbell_offset + 8 * u64::from(id);
        Ok(())
    }

    pub(super) fn update_queue(&self, args: &UpdateQueue) -> Result {
        let queues = lock(&self.queues);
        let (queue, ring) = queues.by_id.get(&args.queue_id).ok_or(Errno::INVALID)?;
        if args.ring != 0 && (args.ring, args.ring_size.into()) != (ring.base, ring.size) {
            return Err(crate::unsupported("moving a queue's ring"));
        }
        queue.set_paused(args.ring == 0 || is_paused(args.percentage));
        Ok(())
    }

    pub(super) fn destroy_queue(&self, id: u32) -> Result {
        lock(&self.queues).by_id.remove(&id).map(drop).ok_or(Errno::INVALID)
    }

    pub(super) fn check_queue(&self, id: u32) -> Result {
        lock(&self.queues).by_id.get(&id).map(drop).ok_or(Errno::INVALID)
    }
}

/// The upper bits of a queue's share of the GPU name a die.
fn is_paused(percentage: u32) -> bool {
    percentage & 0xff == 0
}

/// The process, as one of its queues sees it.
struct Owner {
    events: Arc<Events>,
    memory: Arc<AddressMap>,
    space: Arc<Space>,
    gpu_id: u32,
    context_save_area: u64,
}

impl Owner {
    /// Tells the queue's own error handler, if it has one, or else whoever listens for a hung GPU.
    fn raise(&self, exception: Exception) -> bool {
        let tell_handler = || {
            let address = self.memory.load::<u64>(self.context_save_area.checked_add(ERROR_ADDRESS)?).ok()?;
            let event = self.memory.load::<u32>(self.context_save_area.checked_add(ERROR_EVENT)?).ok()?;
            self.memory.update(address, |mask: u64| mask | 1 << (exception as u32 - 1)).ok()?;
            self.events.set(event).ok()
        };
        tell_handler().is_some() || self.events.raise_hang(self.gpu_id)
    }

    fn fault(&self, address: u64, read_only: bool) -> bool {
        self.events.raise_memory_fault(self.gpu_id, address & !(backing::PAGE - 1), read_only)
    }
}

impl System for Owner {
    fn now(&self) -> u64 {
        backing::now()
    }

    fn interrupt(&self, event: u32) {
        self.events.interrupt(event);
    }

    fn home(&self, address: u64) -> Home {
        self.space.home(address, self.gpu_id)
    }

    fn work_of_host(&self) -> Option<Duration> {
        host_threads::work()
    }

    fn halt(&self, error: QueueError) {
        report(format_args!("error: {}", error.to_string().trim_end()));
        let heard = match error {
            QueueError::Kernel(failure) => match failure.kind {
                FailureKind::Memory { address, read_only, .. } => self.fault(address, read_only),
                FailureKind::IllegalInstruction => self.raise(Exception::IllegalInstruction),
                FailureKind::Trap | FailureKind::Cancelled => self.raise(Exception::Trap),
                FailureKind::BadDispatch => self.raise(Exception::BadDispatch),
            },
            QueueError::Memory { access, .. } => {
                let read_only = self.memory.region_at(access.address).is_some_and(|region| !region.writable);
                self.fault(access.address, access.write && read_only)
            }
            QueueError::Unsupported(_) | QueueError::Malformed(_) => self.raise(Exception::BadPacket),
        };
        // The kernel too ends a process that listens for no failure, which would otherwise wait for ever.
        if !heard {
            std::process::abort();
        }
    }
}
