//! Global wave sync: the barriers and semaphores that all of a device's waves share.

use std::sync::{Mutex, MutexGuard, PoisonError};

const RESOURCES: usize = 64;

/// A counter and a queue of waves. A wave in the queue holds its place as a ticket.
#[derive(Default)]
pub(crate) struct Resource {
    counter: u64,
    queued: u64,
    released: u64,
}

impl Resource {
    /// Also forgets the waves that a failed kernel left in the queue.
    pub fn initialise(&mut self, count: u32) {
        self.counter = count.into();
        self.release_all();
    }

    pub fn release_all(&mut self) {
        self.released = self.queued;
    }

    /// Lets `count` waves through a semaphore, now or as they arrive.
    pub fn signal(&mut self, count: u32) {
        let now = (self.queued - self.released).min(count.into());
        self.released += now;
        self.counter = self.counter.saturating_add(u64::from(count) - now);
    }

    /// Returns a ticket if the wave must wait.
    pub fn acquire(&mut self) -> Option<u64> {
        if self.counter == 0 {
            return Some(self.enqueue());
        }
        self.counter -= 1;
        None
    }

    /// The last wave to reach a barrier opens it, and says how many are to wait at it the next time.
    pub fn arrive(&mut self, next_count: u32) -> Option<u64> {
        if self.counter == 0 {
            self.initialise(next_count);
            return None;
        }
        self.counter -= 1;
        Some(self.enqueue())
    }

    pub fn holds(&self, ticket: u64) -> bool {
        ticket >= self.released
    }

    fn enqueue(&mut self) -> u64 {
        self.queued += 1;
        self.queued - 1
    }
}

pub struct WaveSync([Mutex<Resource>; RESOURCES]);

impl Default for WaveSync {
    fn default() -> WaveSync {
        WaveSync(std::array::from_fn(|_| Mutex::default()))
    }
}

impl WaveSync {
    pub(crate) fn resource(&self, number: u32) -> MutexGuard<'_, Resource> {
        self.0[number as usize % RESOURCES].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
