//! Packets written by hand, for what the HIP runtime seldom or never sends. `wavetank run`'s tests cover the rest.
#![allow(unsafe_code)]

use std::sync::Mutex;
use std::time::{Duration, Instant};

use wavetank_machine::Machine;

use super::*;
use crate::{Options, Region};

const ARENA_BYTES: u64 = 8 << 20;
const RING_BYTES: u64 = 256;
const WILD: u64 = 0x1000;

#[derive(Default)]
struct Log {
    interrupts: Mutex<Vec<u32>>,
    errors: Mutex<Vec<String>>,
}

impl System for Log {
    fn now(&self) -> u64 {
        770
    }

    fn interrupt(&self, event: u32) {
        self.interrupts.lock().unwrap().push(event);
    }

    fn halt(&self, error: QueueError) {
        self.errors.lock().unwrap().push(error.to_string());
    }
}

struct Rig {
    device: Arc<Device>,
    processor: CommandProcessor,
    log: Arc<Log>,
    free: AtomicU64,
}

impl Rig {
    fn new() -> Self {
        let memory = Arc::new(AddressMap::new());
        let start = vec![0_u64; ARENA_BYTES as usize / 8].leak().as_mut_ptr() as u64;
        // SAFETY: the memory is leaked, and reached only through the map.
        unsafe { memory.map(Region { start, len: ARENA_BYTES, writable: true, borrowed: false }) };
        let device = Arc::new(Device::new(Machine::preset("mi300x").unwrap(), memory, Options::default()).unwrap());
        Self { device, processor: CommandProcessor::start().unwrap(), log: Arc::default(), free: start.into() }
    }

    fn bytes(&self, bytes: &[u8]) -> u64 {
        let address = self.free.fetch_add(bytes.len().next_multiple_of(8) as u64, Ordering::Relaxed);
        self.device.memory().write(address, bytes).unwrap();
        address
    }

    /// Places `bytes` at a multiple of 64.
    fn aligned(&self, bytes: &[u8]) -> u64 {
        self.free.store(self.free.load(Ordering::Relaxed).next_multiple_of(64), Ordering::Relaxed);
        self.bytes(bytes)
    }

    fn holds(&self, address: u64, expected: &[u8]) -> bool {
        let mut found = vec![0; expected.len()];
        self.device.memory().read(address, &mut found).unwrap();
        found == expected
    }

    fn dwords(&self, dwords: &[u32]) -> u64 {
        self.bytes(&dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect::<Vec<_>>())
    }

    fn signal(&self, value: u32) -> u64 {
        self.dwords(&[1, 0, value, 0, 0, 0, 0, 0, 0, 0, 0, 0])
    }

    fn load(&self, address: u64) -> u64 {
        self.device.memory().load(address).unwrap()
    }

    fn store(&self, address: u64, value: u64) {
        self.device.memory().store(address, value).unwrap();
    }

    fn queue(&self, kind: QueueKind) -> Client<'_> {
        let (base, pointers) = (self.bytes(&[0; RING_BYTES as usize]), self.bytes(&[0; 16]));
        let doorbell = Doorbell::new(Box::leak(Box::default()));
        let ring = Ring { kind, base, size: RING_BYTES, read_pointer: pointers, write_pointer: pointers + 8, doorbell };
        let queue = self.processor.create_queue(Arc::clone(&self.device), self.log.clone(), ring).unwrap();
        Client { rig: self, ring, queue }
    }

    /// Returns once the processor has been round every queue twice.
    fn settle(&self) {
        let probe = self.queue(QueueKind::Sdma);
        for _ in 0..3 {
            probe.send(&[0]).drain();
        }
    }
}

struct Client<'a> {
    rig: &'a Rig,
    ring: Ring,
    queue: Queue,
}

impl Client<'_> {
    fn send(&self, packet: &[u32]) -> &Self {
        let unit = if self.ring.kind == QueueKind::Aql { 64 } else { 1 };
        let write = self.rig.load(self.ring.write_pointer);
        for (offset, &dword) in (write * unit..).step_by(4).zip(packet) {
            self.rig.device.memory().store(self.ring.base + offset % RING_BYTES, dword).unwrap();
        }
        self.rig.store(self.ring.write_pointer, write + 4 * packet.len() as u64 / unit);
        self.ring.doorbell.0.store(write, Ordering::SeqCst);
        self
    }

    fn is_empty(&self) -> bool {
        self.rig.load(self.ring.read_pointer) == self.rig.load(self.ring.write_pointer)
    }

    fn drain(&self) {
        eventually(|| self.is_empty());
    }

    fn is_held_up(&self) -> bool {
        self.rig.settle();
        !self.is_empty()
    }
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::yield_now();
    }
}

fn low(address: u64) -> u32 {
    address as u32
}

fn high(address: u64) -> u32 {
    (address >> 32) as u32
}

fn random_bytes(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn aql(quads: [u64; 8]) -> Vec<u32> {
    quads.into_iter().flat_map(|quad| [low(quad), high(quad)]).collect()
}

fn pm4(address: u64, dwords: u64) -> Vec<u32> {
    aql([1 << 16, address, dwords, 0, 0, 0, 0, 0])
}

#[test]
fn barriers_hold_their_queue_and_no_other() {
    let rig = Rig::new();
    let [first, second, value, done] = [1, 1, 0x12, 3].map(|value| rig.signal(value));
    let [all, any, at_least] = [QueueKind::Aql; 3].map(|kind| rig.queue(kind));
    all.send(&aql([3, first, 0, second, 0, 0, 0, done]));
    any.send(&aql([5, first, second, 0, 0, 0, 0, done]));
    at_least.send(&aql([2 << 16, value, 3, 0xf, 3, 0, 0, done]));
    assert!(all.is_held_up() && any.is_held_up() && at_least.is_held_up());

    rig.store(second + 8, 0);
    rig.store(value + 8, 3);
    eventually(|| rig.load(done + 8) == 1);
    assert!(all.is_held_up());

    rig.store(second + 8, 1);
    rig.store(first + 8, 0);
    eventually(|| rig.load(done + 8) == 0);
}

#[test]
fn rings_wrap_even_within_a_packet() {
    let rig = Rig::new();
    let (compute, copy, count) = (rig.queue(QueueKind::Aql), rig.queue(QueueKind::Sdma), rig.signal(0));
    for _ in 0..40 {
        copy.send(&[0, 10 | 47 << 25, low(count + 8), high(count), 5, 0, 0, 0, 0]).drain();
        compute.send(&aql([3, 0, 0, 0, 0, 0, 0, count])).drain();
    }
    eventually(|| rig.load(count + 8) == 40 * (5 - 1));
}

#[test]
fn a_paused_queue_waits() {
    let rig = Rig::new();
    let copy = rig.queue(QueueKind::Sdma);
    copy.queue.set_paused(true);
    rig.settle();
    assert!(copy.send(&[0]).is_held_up());
    copy.queue.set_paused(false);
    copy.drain();
}

#[test]
fn long_copies_and_fills_are_exact_to_the_byte() {
    let rig = Rig::new();
    let data = random_bytes(1, (2 << 20) + 3);
    let (from, to, len) = (rig.bytes(&data), rig.bytes(&vec![9; 3 << 20]), data.len() as u32);
    let copy = rig.queue(QueueKind::Sdma);
    copy.send(&[1, len - 1, 0, low(from), high(from), low(to + 1), high(to + 1)]);
    copy.send(&[11 | 2 << 30, low(to + 8), high(to + 8), 0x0403_0201, (1 << 20) + 4]).drain();

    let mut expected = [&[9], &data[..], &[9; 8]].concat();
    expected[8..(1 << 20) + 16].chunks_mut(4).for_each(|dword| dword.copy_from_slice(&[1, 2, 3, 4]));
    assert!(rig.holds(to, &expected));
}

#[test]
fn a_broadcast_fills_both_destinations_and_the_next_packet_runs() {
    let rig = Rig::new();
    let data = random_bytes(3, (1 << 20) + 5);
    let (from, count, done) = (rig.bytes(&data), data.len() as u32 - 1, rig.dwords(&[0, 0]));
    let [first, second] = [(); 2].map(|()| rig.aligned(&vec![9; data.len() + 2]) + 1);
    let copy = rig.queue(QueueKind::Sdma);
    copy.send(&[0x0800_0001, count, 0, low(from), high(from), low(first), high(first), low(second), high(second)]);
    copy.send(&[5, low(done), high(done), 42]).drain();

    let expected = [&[9], &data[..], &[9]].concat();
    assert!(rig.holds(first - 1, &expected) && rig.holds(second - 1, &expected));
    assert_eq!(rig.load(done), 42);
}

#[test]
fn a_swap_exchanges_its_bytes_once_and_no_others() {
    let rig = Rig::new();
    let len = (1 << 20) + 67;
    let [left, right] = [4, 5].map(|seed| random_bytes(seed, len + 8));
    let (a, b, done) = (rig.aligned(&left), rig.aligned(&right), rig.dwords(&[0, 0]));
    let copy = rig.queue(QueueKind::Sdma);
    copy.send(&[0x0901, len as u32 - 1, 0, low(a), high(a), low(b), high(b)]);
    copy.send(&[5, low(done), high(done), 42]).drain();

    assert!(rig.holds(a, &[&right[..len], &left[len..]].concat()));
    assert!(rig.holds(b, &[&left[..len], &right[len..]].concat()));
    assert_eq!(rig.load(done), 42);
}

#[test]
fn pm4_waits_for_memory_then_writes_and_interrupts() {
    let rig = Rig::new();
    let (flag, result) = (rig.dwords(&[4, 0]), rig.dwords(&[0, 0]));
    let wait = [0xc005_3c00, 1 << 4 | 5, low(flag), high(flag), 5, u32::MAX, 0];
    let release = [0xc006_4900, 0, 2 << 29 | 2 << 24, low(result), high(result), 1, 2, 42];
    let compute = rig.queue(QueueKind::Aql);
    assert!(compute.send(&pm4(rig.dwords(&[&wait[..], &release].concat()), 15)).is_held_up());
    assert_eq!(rig.load(result), 0);
    rig.store(flag, 6);
    compute.drain();
    assert_eq!((rig.load(result), rig.log.interrupts.lock().unwrap().clone()), (2 << 32 | 1, vec![42]));
}

#[test]
fn a_bad_packet_stops_its_queue_with_the_reason() {
    let rig = Rig::new();
    let good = rig.aligned(&[0; 64]);
    let copy = |header, to| vec![header, 15, 0, low(good), high(good), low(to), high(to)];
    let cases = [
        (QueueKind::Aql, aql([3, WILD, 0, 0, 0, 0, 0, 0]), "read 8 bytes at 0x1008"),
        (QueueKind::Aql, aql([3, 0, 0, 0, 0, 0, 0, u64::MAX]), "completing its signal"),
        (QueueKind::Aql, aql([2 | 1 << 16 | 1 << 32 | 1 << 48, 1 << 32 | 1, 1 << 32 | 1, 0, WILD, 0, 0, 0]), "0x1000"),
        (QueueKind::Aql, aql([4, 0, 0, 0, 0, 0, 0, 0]), "an agent dispatch is not supported"),
        (QueueKind::Aql, aql([6, 0, 0, 0, 0, 0, 0, 0]), "AQL packet type 6 is not supported"),
        (QueueKind::Aql, aql([3 << 16, 0, 0, 0, 0, 0, 0, 0]), "an extended (cluster) dispatch is not supported"),
        (QueueKind::Aql, pm4(WILD, 2), "a PM4 buffer read"),
        (QueueKind::Aql, pm4(rig.dwords(&[0xc000_1500, 0]), 2), "PM4 command 0x15 is not supported"),
        (QueueKind::Sdma, copy(1, WILD), "a copy wrote 16 bytes at 0x1000"),
        (QueueKind::Sdma, [copy(0x0800_0001, good), vec![low(WILD), 0]].concat(), "a copy wrote 16 bytes at 0x1000"),
        (QueueKind::Sdma, copy(0x0800_0001, good), "in the middle of a packet"),
        (QueueKind::Sdma, copy(0x0901, WILD), "a swap read 16 bytes at 0x1000"),
        (QueueKind::Sdma, copy(0x0901, good + 32), "is not a multiple of 64"),
        (QueueKind::Sdma, copy(0x8000_0001, good), "a copy with flags"),
        (QueueKind::Sdma, copy(0x8000_0901, good), "a copy with flags"),
        (QueueKind::Sdma, copy(0x0a01, good), "a multicast copy"),
        (QueueKind::Sdma, vec![0x0205], "a 64-bit fence"),
        (QueueKind::Sdma, vec![0x0508], "a 64-bit poll"),
        (QueueKind::Sdma, vec![1, 15, 0], "in the middle of a packet"),
        (QueueKind::Sdma, vec![17 | 1 << 8], "SDMA packet 17.1"),
    ];
    for (kind, packet, reason) in cases {
        let client = rig.queue(kind);
        client.send(&packet);
        eventually(|| !rig.log.errors.lock().unwrap().is_empty());
        assert!(client.send(&aql([3, 0, 0, 0, 0, 0, 0, 0])).is_held_up());
        let errors = std::mem::take(&mut *rig.log.errors.lock().unwrap());
        assert!(matches!(&errors[..], [error] if error.contains(reason)), "{errors:?}");
    }
}

#[test]
fn random_packets_cause_no_panic() {
    let rig = Rig::new();
    let mut random = fastrand::Rng::with_seed(2);
    let commands = rig.bytes(&[0; 64]);
    for round in 0..600 {
        let mut packet: Vec<u32> = (0..16).map(|_| [0, 1, u32::MAX, random.u32(..)][random.usize(..4)]).collect();
        let client = rig.queue(if round % 3 == 0 { QueueKind::Sdma } else { QueueKind::Aql });
        packet[0] = packet[0] & !0xffff | random.u32(..14) | random.u32(..2) << 10;
        if round % 12 == 0 {
            packet[0] = [1, 0x0800_0001, 0x0901][random.usize(..3)];
        }
        if round % 3 == 1 {
            packet[0] = 0xc000_0000 | random.u32(..8) << 16 | [0x10, 0x3c, 0x49, 0x58][random.usize(..4)] << 8;
            (commands..).step_by(4).zip(&packet).for_each(|(at, &dword)| rig.device.memory().store(at, dword).unwrap());
            packet = pm4(commands, 16);
        }
        client.send(&packet).is_held_up();
    }
    let errors = rig.log.errors.lock().unwrap();
    assert!(errors.len() > 100 && errors.iter().all(|error| !error.contains("defect")), "{errors:?}");
}
