//! User-mode queues: rings of packets that a program fills, and that the device's command processor carries out.
//!
//! No packet ever blocks a thread. Each kind of queue is a state machine that does what it can and says whether it
//! moved, so one thread serves any number of queues that wait on one another.

mod aql;
mod pm4;
mod processor;
mod sdma;
mod signal;
mod standstill;
#[cfg(test)]
mod tests;
mod time;
mod transfer;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use processor::{CommandProcessor, Queue};
pub(crate) use standstill::Standstill;
pub use time::NANOSECONDS_PER_STAMP;

use crate::{AddressMap, BadAccess, Device, Failure, Home};

/// What a queue needs from the system around the device. Any thread may call it.
pub trait System: Send + Sync {
    /// The host's time, in nanoseconds. It stamps signals unless the device is timed.
    fn now(&self) -> u64;
    /// Raises the interrupt that wakes whoever sleeps on an event.
    fn interrupt(&self, event: u32);
    /// The queue has stopped for good.
    fn halt(&self, error: QueueError);
    /// Whose memory an address is, for the direction of a timed copy. Even on an APU, the host's is not the GPU's.
    fn home(&self, _address: u64) -> Home {
        Home::Local
    }
    /// The CPU time that the program's own threads have had, or `None` if they are all asleep.
    fn work_of_host(&self) -> Option<Duration> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    /// Kernel dispatches and barriers. Its pointers count packets.
    Aql,
    /// Copies and fills. Its pointers count bytes.
    Sdma,
}

/// Where a queue lies in memory.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub kind: QueueKind,
    pub base: u64,
    /// In bytes: a power of two, and at least one AQL packet.
    pub size: u64,
    pub read_pointer: u64,
    pub write_pointer: u64,
    pub doorbell: Doorbell,
}

/// A word that the program stores to when it has added packets.
///
/// Programs never read it, so we put a value of our own back after each ring. Rings from several threads can
/// overwrite one another in any order, which is why the write pointer, not the value rung, says how far to go.
#[derive(Clone, Copy, Debug)]
pub struct Doorbell(&'static AtomicU64);

impl Doorbell {
    const SILENT: u64 = u64::MAX;

    pub fn new(word: &'static AtomicU64) -> Self {
        word.store(Self::SILENT, Ordering::SeqCst);
        Self(word)
    }

    fn answer(self) -> bool {
        self.0.load(Ordering::Relaxed) != Self::SILENT && self.0.swap(Self::SILENT, Ordering::SeqCst) != Self::SILENT
    }
}

/// Why a queue stopped.
#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    #[error("{0}")]
    Kernel(Box<Failure>),
    #[error("{actor} {access}")]
    Memory { actor: &'static str, access: BadAccess },
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{0}")]
    Malformed(String),
}

/// Names who made an access that failed.
fn by(actor: &'static str) -> impl Fn(BadAccess) -> QueueError {
    move |access| QueueError::Memory { actor, access }
}

/// What every packet works with.
struct Context {
    device: Arc<Device>,
    system: Arc<dyn System>,
    /// Present if the device is timed.
    simulated: Option<time::Simulated>,
}

impl Context {
    fn memory(&self) -> &AddressMap {
        self.device.memory()
    }

    fn dwords<const N: usize>(&self, address: u64) -> Result<[u32; N], BadAccess> {
        let mut bytes = [[0; 4]; N];
        self.memory().read(address, bytes.as_flattened_mut())?;
        Ok(bytes.map(u32::from_le_bytes))
    }

    /// The test of memory that PM4's `WAIT_REG_MEM` and SDMA's `POLL_REGMEM` share. Passing it moves `time` on.
    fn holds(
        &self,
        address: u64,
        mask: u32,
        function: u32,
        reference: u32,
        time: &mut u64,
    ) -> Result<bool, QueueError> {
        let value = self.memory().load::<u32>(address & !3).map_err(by("a wait packet"))? & mask;
        let holds = match function {
            0 => true,
            1 => value < reference,
            2 => value <= reference,
            3 => value == reference,
            4 => value != reference,
            5 => value >= reference,
            6 => value > reference,
            _ => return Err(QueueError::Malformed(format!("a wait packet asks for unknown comparison {function}"))),
        };
        if holds {
            *time = self.signalled_at(address).max(*time);
        }
        Ok(holds)
    }
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn bits(word: u32, lowest: u32, count: u32) -> u32 {
    word >> lowest & ((1 << count) - 1)
}
