//! Events: how a thread sleeps until the GPU has finished something, or has failed.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use wavetank_gpu::AddressMap;

use super::abi::{CreateEvent, EventData, WaitEvents};
use crate::ioctl::{Errno, Result};
use crate::lock;

const SIGNAL: u32 = 0;
const HARDWARE_EXCEPTION: u32 = 3;
const DEBUG: u32 = 5;
const MEMORY_FAULT: u32 = 8;

/// A signal event's id is the index of its mailbox in the event page. Id 0 is kept back, as in the kernel.
const MAILBOXES: u32 = 4096;
pub(super) const PAGE_BYTES: u64 = 8 * MAILBOXES as u64;
const EMPTY_MAILBOX: u64 = u64::MAX;
const FIRST_OTHER_ID: u32 = 1 << 30;
const MOST_IN_ONE_WAIT: u32 = 1 << 20;

const WAIT_COMPLETE: u32 = 0;
const WAIT_TIMED_OUT: u32 = 1;
const WAIT_FAILED: u32 = 2;

struct Event {
    kind: u32,
    auto_reset: bool,
    signalled: bool,
    /// Rises each time that the event is set, so that a waiter can tell that it has missed one.
    age: u64,
    exception: [u64; 4],
    waiters: Vec<Arc<Condvar>>,
}

impl Event {
    fn set(&mut self) {
        self.signalled = !self.auto_reset || self.waiters.is_empty();
        self.age += 1;
        self.waiters.iter().for_each(|waiter| waiter.notify_one());
    }
}

#[derive(Default)]
struct Table {
    page: Option<u64>,
    events: BTreeMap<u32, Event>,
}

impl Table {
    fn signal(&mut self, id: u32) -> Result<&mut Event> {
        self.events.get_mut(&id).filter(|event| event.kind == SIGNAL).ok_or(Errno::INVALID)
    }
}

pub(super) struct Events {
    memory: Arc<AddressMap>,
    table: Mutex<Table>,
}

impl Events {
    pub fn new(memory: Arc<AddressMap>) -> Self {
        Self { memory, table: Mutex::default() }
    }

    pub fn set_page(&self, address: u64) -> Result {
        self.memory.fill(address, PAGE_BYTES, &EMPTY_MAILBOX.to_le_bytes()).map_err(|_| Errno::INVALID)?;
        lock(&self.table).page = Some(address);
        Ok(())
    }

    pub fn create(&self, args: &mut CreateEvent) -> Result {
        let mut table = lock(&self.table);
        let has_mailbox = matches!(args.kind, SIGNAL | DEBUG);
        let ids = if has_mailbox { 1..MAILBOXES } else { FIRST_OTHER_ID..FIRST_OTHER_ID + MAILBOXES };
        let mut taken = table.events.range(ids.clone()).map(|(&id, _)| id);
        let id = ids.into_iter().find(|&id| taken.next() != Some(id)).ok_or(Errno(libc::ENOSPC))?;
        if has_mailbox {
            // Clients only ask whether this is zero, since the page is their own.
            args.page = table.page.ok_or_else(|| crate::unsupported("a signal event without an event page"))?;
            args.slot = id;
        }
        (args.event_id, args.trigger_data) = (id, id);
        let (kind, auto_reset) = (args.kind, args.auto_reset != 0);
        table
            .events
            .insert(id, Event { kind, auto_reset, signalled: false, age: 1, exception: [0; 4], waiters: vec![] });
        Ok(())
    }

    pub fn destroy(&self, id: u32) -> Result {
        // Its waiters wake, and find it gone.
        lock(&self.table).events.remove(&id).ok_or(Errno::INVALID)?.set();
        Ok(())
    }

    pub fn set(&self, id: u32) -> Result {
        lock(&self.table).signal(id).map(Event::set)
    }

    pub fn reset(&self, id: u32) -> Result {
        lock(&self.table).signal(id).map(|event| event.signalled = false)
    }

    /// The GPU has written to a mailbox. Waves send only the low bits of the id, so it is just a hint at which.
    pub fn interrupt(&self, hint: u32) {
        let Some(page) = lock(&self.table).page else { return };
        let collect = |id: u32| {
            let mail = self.memory.update(page + 8 * u64::from(id), |_| EMPTY_MAILBOX);
            mail.is_ok_and(|mail| mail != EMPTY_MAILBOX) && self.set(id).is_ok()
        };
        if hint < MAILBOXES && collect(hint) {
            return;
        }
        let mut mailboxes = vec![[0; 8]; MAILBOXES as usize];
        if self.memory.read(page, mailboxes.as_flattened_mut()).is_ok() {
            for (id, _) in (0..).zip(mailboxes).filter(|&(_, mail)| mail != EMPTY_MAILBOX.to_le_bytes()) {
                collect(id);
            }
        }
    }

    /// Says whether the program has an event to hear of it by.
    pub fn raise_memory_fault(&self, gpu_id: u32, address: u64, read_only: bool) -> bool {
        let not_present_and_read_only = if read_only { 1 << 32 } else { 1 };
        self.raise(MEMORY_FAULT, [not_present_and_read_only, 0, address, gpu_id.into()])
    }

    /// Says whether the program has an event to hear of it by.
    pub fn raise_hang(&self, gpu_id: u32) -> bool {
        self.raise(HARDWARE_EXCEPTION, [0, u64::from(gpu_id) << 32, 0, 0])
    }

    fn raise(&self, kind: u32, exception: [u64; 4]) -> bool {
        let mut heard = false;
        for event in lock(&self.table).events.values_mut().filter(|event| event.kind == kind) {
            event.exception = exception;
            event.set();
            heard = true;
        }
        heard
    }

    pub fn wait(&self, args: &mut WaitEvents) -> Result {
        args.result = WAIT_FAILED;
        if args.count > MOST_IN_ONE_WAIT {
            return Err(Errno::INVALID);
        }
        let mut wanted: Vec<EventData> = args.events.read_all(args.count as usize)?;
        let timeout = (args.timeout_ms != u32::MAX).then(|| Duration::from_millis(args.timeout_ms.into()));
        let complete = self.wait_for(&mut wanted, args.wait_for_all != 0, timeout)?;
        args.events.write_all(&wanted)?;
        args.result = if complete { WAIT_COMPLETE } else { WAIT_TIMED_OUT };
        Ok(())
    }

    fn wait_for(&self, wanted: &mut [EventData], all: bool, timeout: Option<Duration>) -> Result<bool> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let waiter = Arc::new(Condvar::new());
        let mut table = lock(&self.table);
        if !wanted.iter().all(|data| table.events.contains_key(&data.event_id)) {
            return Err(Errno::INVALID);
        }
        // For each event, the age at which it has not yet fired. No event has age 0, so that means that it has.
        let mut quiet_ages = Vec::with_capacity(wanted.len());
        for data in wanted.iter() {
            let event = table.events.get_mut(&data.event_id).expect("checked above");
            let last_seen = if event.kind == SIGNAL && data.payload[0] != 0 { data.payload[0] } else { event.age };
            quiet_ages.push(if event.signalled { 0 } else { last_seen });
            event.signalled &= !event.auto_reset;
            event.waiters.push(Arc::clone(&waiter));
        }
        let outcome = loop {
            let fired = wanted.iter().zip(&quiet_ages).try_fold(0, |fired, (data, &quiet_age)| {
                Some(fired + usize::from(table.events.get(&data.event_id)?.age != quiet_age))
            });
            let Some(fired) = fired else { break Err(Errno::INPUT_OUTPUT) };
            if fired == wanted.len() || (fired > 0 && !all) {
                break Ok(true);
            }
            table = match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                None => waiter.wait(table).unwrap_or_else(PoisonError::into_inner),
                Some(Duration::ZERO) => break Ok(false),
                Some(left) => waiter.wait_timeout(table, left).unwrap_or_else(PoisonError::into_inner).0,
            };
        };
        for (data, quiet_age) in wanted.iter_mut().zip(quiet_ages) {
            let Some(event) = table.events.get_mut(&data.event_id) else { continue };
            event.waiters.retain(|other| !Arc::ptr_eq(other, &waiter));
            match event.kind {
                _ if outcome != Ok(true) || event.age == quiet_age => {}
                SIGNAL if data.payload[0] == 0 => {}
                SIGNAL => data.payload[0] = event.age,
                _ => data.payload = event.exception,
            }
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ioctl::zeroed;

    const NO_WAIT: Option<Duration> = Some(Duration::ZERO);

    fn events() -> Events {
        let memory = Arc::new(AddressMap::new());
        let page = vec![0_u64; MAILBOXES as usize].leak().as_mut_ptr() as u64;
        crate::backing::lend(&memory, page, PAGE_BYTES, true);
        let events = Events::new(memory);
        events.set_page(page).unwrap();
        events
    }

    fn create(events: &Events) -> CreateEvent {
        let mut args = CreateEvent { kind: SIGNAL, auto_reset: 1, ..zeroed() };
        events.create(&mut args).unwrap();
        args
    }

    fn wanted(event_id: u32, age: u64) -> EventData {
        EventData { event_id, payload: [age, 0, 0, 0], ..zeroed() }
    }

    #[test]
    fn a_waiter_that_passes_an_age_hears_of_a_setting_that_another_consumed() {
        let events = events();
        let id = create(&events).event_id;
        events.set(id).unwrap();
        assert_eq!(events.wait_for(&mut [wanted(id, 0)], false, NO_WAIT), Ok(true));
        assert_eq!(events.wait_for(&mut [wanted(id, 0)], false, NO_WAIT), Ok(false));
        let mut late = [wanted(id, 1)];
        assert_eq!(events.wait_for(&mut late, false, NO_WAIT), Ok(true));
        assert_eq!(events.wait_for(&mut late, false, NO_WAIT), Ok(false));
    }

    #[test]
    fn an_interrupt_with_a_cut_off_id_wakes_the_event_whose_mailbox_is_full() {
        let events = events();
        let event = (0..300).map(|_| create(&events)).last().unwrap();
        let (id, namesake) = (event.event_id, event.event_id & 0xff);
        std::thread::scope(|scope| {
            let sleeper = scope.spawn(|| events.wait_for(&mut [wanted(id, 1)], false, Some(Duration::from_secs(60))));
            events.memory.store(event.page + 8 * u64::from(event.slot), u64::from(id)).unwrap();
            events.interrupt(namesake);
            assert_eq!(sleeper.join().unwrap(), Ok(true));
        });
        assert_eq!(events.wait_for(&mut [wanted(namesake, 1), wanted(id, 1)], true, NO_WAIT), Ok(false));
    }
}
