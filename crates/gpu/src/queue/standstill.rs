//! Keeps simulated time still while the host submits work, and while queues act on one another.
//!
//! Otherwise a kernel on one stream could be over, in real time, before the host had launched the one beside it.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use super::System;
use crate::threads::lock;

/// The host has submitted all that it means to once it has worked, or slept, this long without ringing a doorbell.
const LULL: Duration = Duration::from_micros(300);
/// A host that never pauses keeps the GPU waiting no longer than this.
const LONGEST_BURST: Duration = Duration::from_millis(100);
/// The model takes a step this often whatever holds it, so that it can say where its waves are.
const LONGEST_HOLD: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub(crate) struct Standstill {
    holds: Mutex<usize>,
    released: Condvar,
}

/// The timing model stays where it is until this is dropped.
pub(super) struct Hold(Arc<Standstill>);

impl Standstill {
    pub(super) fn hold(self: &Arc<Self>) -> Hold {
        *lock(&self.holds) += 1;
        Hold(Arc::clone(self))
    }

    pub(crate) fn wait(&self) {
        drop(self.released.wait_timeout_while(lock(&self.holds), LONGEST_HOLD, |holds| *holds > 0));
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut holds = lock(&self.0.holds);
        *holds -= 1;
        if *holds == 0 {
            self.0.released.notify_all();
        }
    }
}

/// Returns when the host has stopped ringing. A thread that only waits for a core has not stopped.
pub(super) fn await_lull(system: &dyn System, has_rung: impl Fn() -> bool) {
    let (began, mut since) = (Instant::now(), system.work_of_host());
    while began.elapsed() < LONGEST_BURST {
        std::thread::sleep(LULL);
        let work = system.work_of_host();
        if has_rung() {
            since = work;
        } else if work.is_none_or(|work| work.saturating_sub(*since.get_or_insert(work)) >= LULL / 2) {
            return;
        }
    }
}
