//! The time of a queue: the host's, or on a timed device a simulated time of the queue's own.
//!
//! Queues run ahead of one another in real time, as a copy of a millisecond is over long before a kernel of a
//! microsecond. So a packet's times follow from what it waited for, never from when it happened to run.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::transfer::Bookings;
use super::{Context, Ring};
use crate::threads::lock;
use crate::{BadAccess, Device, Direction, REAL_TIME_MEGAHERTZ, SimulatedClock};

/// At least this many of the addresses that were signalled last keep their times.
const REMEMBERED: usize = 1 << 15;

/// Queues stamp with the counter behind `s_memrealtime`. Clients that bypass the runtime count on its rate.
pub const NANOSECONDS_PER_STAMP: u64 = 1000 / REAL_TIME_MEGAHERTZ as u64;

/// What the timed queues of a process share.
pub(super) struct Timeline {
    /// The host's time at simulated time 0. The runtime converts stamps from before it started in another way.
    epoch: u64,
    /// When each word was last signalled: the newer half, and the older.
    signalled: Mutex<[HashMap<u64, u64>; 2]>,
    /// By the address of the device.
    links: Mutex<HashMap<(usize, Direction), Bookings>>,
}

impl Timeline {
    pub(super) fn new(epoch: u64) -> Self {
        Self { epoch, signalled: Mutex::default(), links: Mutex::default() }
    }

    pub(super) fn with_link<T>(
        &self,
        device: &Arc<Device>,
        direction: Direction,
        act: impl FnOnce(&mut Bookings) -> T,
    ) -> T {
        act(lock(&self.links).entry((Arc::as_ptr(device).addr(), direction)).or_default())
    }
}

#[derive(Clone)]
pub(super) struct Simulated {
    pub clock: Arc<SimulatedClock>,
    pub timeline: Arc<Timeline>,
}

/// Times are in nanoseconds. Without a timing model they are all 0.
impl Context {
    /// What a program reads for something that happens now, at this simulated time.
    pub(super) fn stamp(&self, time: u64) -> u64 {
        match &self.simulated {
            Some(simulated) => simulated.timeline.epoch / NANOSECONDS_PER_STAMP + time / NANOSECONDS_PER_STAMP,
            None => self.system.now() / NANOSECONDS_PER_STAMP,
        }
    }

    /// Comes before the store that tells of a queue's progress, since the host and other queues may then act on it.
    pub(super) fn announce(&self, address: u64, time: u64) {
        let Some(Simulated { clock, timeline }) = &self.simulated else { return };
        let [newer, older] = &mut *lock(&timeline.signalled);
        if newer.len() >= REMEMBERED {
            *older = std::mem::take(newer);
        }
        // Several queues may count one signal down, and the one that is last to do so need not be the latest.
        let latest = newer.entry(address & !7).or_default();
        *latest = time.max(*latest);
        clock.reach(time);
    }

    /// When a wait that has just been satisfied ended. What no queue wrote, the host did.
    pub(super) fn signalled_at(&self, address: u64) -> u64 {
        let Some(Simulated { clock, timeline }) = &self.simulated else { return 0 };
        let known = lock(&timeline.signalled).iter().find_map(|times| times.get(&(address & !7)).copied());
        known.unwrap_or_else(|| clock.now())
    }

    /// One of the machine's delays.
    pub(super) fn delay(&self, nanoseconds: impl FnOnce(&wavetank_machine::Timing) -> f64) -> u64 {
        self.simulated.as_ref().map_or(0, |_| nanoseconds(self.device.machine().timing()).round() as u64)
    }
}

/// When the host submitted each part of a ring: the write pointer of each ring of the doorbell, and the host's time.
#[derive(Default)]
pub(super) struct Submissions(VecDeque<(u64, u64)>);

impl Submissions {
    /// Brings `write` up to date if the doorbell has rung, and says whether it had.
    pub(super) fn listen(&mut self, context: &Context, ring: &Ring, write: &mut u64) -> Result<bool, BadAccess> {
        let has_rung = ring.doorbell.answer();
        if has_rung {
            *write = context.memory().load(ring.write_pointer)?;
            context.simulated.iter().for_each(|simulated| self.note(*write, simulated.clock.now()));
        }
        Ok(has_rung)
    }

    fn note(&mut self, write: u64, time: u64) {
        self.0.pop_back_if(|&mut (earlier, then)| then == time || earlier > write);
        if self.0.back().is_none_or(|&(earlier, _)| earlier < write) {
            self.0.push_back((write, time));
        }
    }

    /// Positions must be asked for in order.
    pub(super) fn time_of(&mut self, position: u64) -> u64 {
        while self.0.pop_front_if(|&mut (write, _)| write <= position).is_some() {}
        self.0.front().map_or(0, |&(_, time)| time)
    }
}
