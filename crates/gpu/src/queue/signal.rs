//! HSA signals, as AMD's runtime lays them out (`amd_signal_t`).

use super::{Context, QueueError, by};
use crate::BadAccess;

const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

#[derive(Clone, Copy)]
pub(super) struct Signal(u64);

impl Signal {
    /// A packet's handle of 0 means that it has no signal.
    pub(super) fn new(handle: u64) -> Option<Self> {
        (handle != 0).then_some(Self(handle))
    }

    fn field(self, offset: u64) -> u64 {
        self.0.saturating_add(offset)
    }

    pub(super) fn value(self, context: &Context) -> Result<i64, QueueError> {
        let value = context.memory().load::<u64>(self.field(VALUE));
        value.map(u64::cast_signed).map_err(by("a barrier packet, looking at its signal,"))
    }

    pub(super) fn changed_at(self, context: &Context) -> u64 {
        context.signalled_at(self.field(VALUE))
    }

    /// Stamps the signal, takes one from its value, and wakes whoever sleeps on it. `started` is a stamp already.
    pub(super) fn complete(self, context: &Context, started: u64, end: u64) -> Result<(), QueueError> {
        let memory = context.memory();
        let complete = || -> Result<(), BadAccess> {
            // The program may reuse the signal as soon as its value changes, so everything else comes first.
            let mailbox = memory.load::<u64>(self.field(MAILBOX))?;
            let event = memory.load::<u32>(self.field(EVENT))?;
            memory.store(self.field(START_TIME), started)?;
            memory.store(self.field(END_TIME), context.stamp(end))?;
            context.announce(self.field(VALUE), end);
            memory.update(self.field(VALUE), |value: u64| value.wrapping_sub(1))?;
            if mailbox != 0 {
                memory.store(mailbox, u64::from(event))?;
                context.system.interrupt(event);
            }
            Ok(())
        };
        complete().map_err(by("a packet, completing its signal,"))
    }
}
