//! What a process's dispatches share: its allocations, and what is known of its kernels' code.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::ledger::Ledger;
use crate::{Kinds, Writers};

/// Beyond this many instructions, some 100 MB, all kernels are forgotten.
const MAX_KEPT_SITES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Options {
    pub kinds: Kinds,
    /// How long waves may go round and round, changing nothing, before that is a deadlock.
    pub patience: Duration,
}

pub struct Checker {
    pub options: Options,
    state: Mutex<State>,
    /// Held while waiting for `state`, so that a worker which asks again at once cannot keep others out for ever.
    turnstile: Mutex<()>,
}

pub(crate) struct State {
    pub ledger: Ledger,
    pub last_movement: Instant,
    /// By the address of the kernel's name, which is kept alive beside it.
    kept: HashMap<usize, (Arc<str>, Code)>,
    kept_sites: usize,
}

/// A hold on the checker. A worker keeps it for a slice, so whoever takes it must not hold an address map.
pub struct Session<'a>(pub(crate) MutexGuard<'a, State>);

impl std::fmt::Debug for Checker {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.options.fmt(f)
    }
}

impl Checker {
    pub fn new(options: Options) -> Self {
        let (ledger, kept) = Default::default();
        let state = State { ledger, last_movement: Instant::now(), kept, kept_sites: 0 };
        Self { options, state: Mutex::new(state), turnstile: Mutex::default() }
    }

    pub fn session(&self) -> Session<'_> {
        let _turn = self.turnstile.lock().unwrap_or_else(PoisonError::into_inner);
        Session(self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Session<'_> {
    pub fn allocate(&mut self, start: u64, len: u64, writers: Writers) {
        self.0.ledger.add(start, len, writers);
    }

    /// Any use is now a finding, until the addresses are forgotten. Gives the size, if it was a live allocation.
    pub fn free(&mut self, start: u64) -> Option<u64> {
        self.0.ledger.free(start)
    }

    /// A pool hands an allocation out again. Gives its pages, which the caller is to empty.
    pub fn renew(&mut self, start: u64, len: u64) -> Option<Range<u64>> {
        self.0.ledger.renew(start, len)
    }

    /// The allocations that start here have lost their addresses.
    pub fn forget(&mut self, span: Range<u64>) {
        self.0.ledger.forget(span);
    }

    /// A copy engine is about to write this.
    pub fn will_write(&mut self, span: Range<u64>) {
        self.0.last_movement = Instant::now();
        self.0.ledger.will_write(span);
    }

    /// A kernel has run unchecked, and may have written anything.
    pub fn lose_track(&mut self) {
        self.0.last_movement = Instant::now();
        self.0.ledger.lose_track();
    }
}

impl State {
    pub fn take_code(&mut self, name: &Arc<str>) -> Option<Code> {
        let (_, code) = self.kept.remove(&Arc::as_ptr(name).addr())?;
        self.kept_sites -= code.len();
        Some(code)
    }

    pub fn keep_code(&mut self, name: Arc<str>, code: Code) {
        self.take_code(&name);
        if self.kept_sites > MAX_KEPT_SITES {
            (self.kept, self.kept_sites) = Default::default();
        }
        self.kept_sites += code.len();
        self.kept.insert(Arc::as_ptr(&name).addr(), (name, code));
    }
}
