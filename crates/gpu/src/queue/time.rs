//! The time of a queue: the host's, or on a timed device a simulated time of the queue's own.
//!
//! Queues run ahead of one another in real time, as a copy of a millisecond is over long before a kernel of a
//! microsecond. So a packet's times follow from what it waited for, never from when it happened to run.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::Context;
use crate::SimulatedClock;
use crate::threads::lock;

/// At least this many of the addresses that were signalled last keep their times.
const REMEMBERED: usize = 1 << 15;

/// What the timed queues of a process share.
pub(super) struct Timeline {
    /// The stamp of simulated time 0. The runtime discards stamps from before it started.
    epoch: u64,
    /// When each word was last signalled: the newer half, and the older.
    signalled: Mutex<[HashMap<u64, u64>; 2]>,
}

impl Timeline {
    pub(super) fn new(epoch: u64) -> Self {
        Self { epoch, signalled: Mutex::default() }
    }
}

#[derive(Clone)]
pub(super) struct Simulated {
    pub clock: Arc<SimulatedClock>,
    pub timeline: Arc<Timeline>,
}

/// Times are in nanoseconds. Without a timing model all but stamps are 0.
impl Context {
    /// What a program reads for something that happens now, at this simulated time.
    pub(super) fn stamp(&self, time: u64) -> u64 {
        self.simulated.as_ref().map_or_else(|| self.system.now(), |simulated| simulated.timeline.epoch + time)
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

    pub(super) fn host_time(&self) -> u64 {
        self.simulated.as_ref().map_or(0, |simulated| simulated.clock.now())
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
    pub(super) fn note(&mut self, write: u64, time: u64) {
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
