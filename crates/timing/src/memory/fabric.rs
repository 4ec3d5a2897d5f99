//! What lies behind the L2 caches.

use wavetank_exec::Home;

use super::channels::Channels;
use crate::cache::{Cache, deal};
use crate::hardware::{DiePlan, Hardware};
use crate::memory::Place;
use crate::pipe::{Pipe, Span};

const MEMORY_CACHE_WAYS: u32 = 16;
/// An I/O die holds 4 KiB of consecutive addresses.
const PIECES_IN_IO_DIE: u32 = 64;

/// A link to another device.
struct Link {
    inward: Pipe,
    outward: Pipe,
    piece: Span,
    latency: u64,
}

impl Link {
    fn new(hardware: &Hardware, gigabytes_per_second: f64, nanoseconds: f64) -> Link {
        let (inward, outward) = Default::default();
        Link { inward, outward, piece: hardware.piece_at(gigabytes_per_second), latency: hardware.cycles(nanoseconds) }
    }
}

/// A die's way to the fabric.
struct Port {
    inward: Pipe,
    outward: Pipe,
    io_die: u32,
    latency: u64,
}

/// When a request had its turn at the most crowded pipe on its way, and when its answer was back.
#[derive(Clone, Copy)]
pub struct Passage {
    pub accepted: u64,
    pub done: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Read,
    Write,
    /// With the most operations on any one address.
    Atomic(u32),
}

pub struct Fabric {
    ports: Vec<Port>,
    read_piece: Span,
    write_piece: Span,
    io_dies: u32,
    io_die_latency: u64,
    /// Its lines are the L2's, each with whether it is dirty.
    memory_cache: Option<Cache<bool>>,
    /// It is full of lines that a sample left out, though its tags do not show them.
    is_displaced: bool,
    line_shift: u32,
    memory_cache_latency: u64,
    memory_cache_channels: Channels,
    hbm: Channels,
    hbm_latency: u64,
    atomic_units: Vec<Pipe>,
    atomic: Span,
    host: Link,
    peer: Link,
    /// How many dies each working one stands for, when only a sample runs. It gets that share of what they share.
    pub crowding: u32,
}

impl Fabric {
    pub fn new(hardware: &Hardware) -> Fabric {
        let timing = &hardware.timing;
        let channels = (hardware.machine.device().mem_width / timing.hbm_channel_bits).max(1);
        let efficiencies = [timing.hbm_read_efficiency, timing.hbm_write_efficiency, timing.hbm_mixed_efficiency];
        let hbm_gbs = efficiencies.map(|share| share * hardware.machine.memory_bandwidth() as f64 / 1e9);
        let cache_gbs = [timing.memory_cache_gbs, timing.memory_cache_gbs, timing.memory_cache_mixed_gbs];
        let has_cache = hardware.memory_cache_lines() > 0;
        let port = |die: &DiePlan| Port {
            inward: Pipe::default(),
            outward: Pipe::default(),
            io_die: die.io_die,
            latency: die.memory_latency,
        };
        Fabric {
            ports: hardware.dies.iter().map(port).collect(),
            read_piece: hardware.piece_at(timing.fabric_read_gbs),
            write_piece: hardware.piece_at(timing.fabric_write_gbs),
            io_dies: hardware.io_dies,
            io_die_latency: hardware.io_die_latency,
            memory_cache: has_cache.then(|| Cache::new(hardware.memory_cache_lines(), MEMORY_CACHE_WAYS)),
            is_displaced: false,
            line_shift: hardware.l2_shift,
            memory_cache_latency: hardware.cycles(timing.memory_cache_latency_ns),
            memory_cache_channels: Channels::new(hardware, channels, cache_gbs),
            hbm: Channels::new(hardware, channels, hbm_gbs),
            hbm_latency: hardware.cycles(timing.hbm_latency_ns),
            atomic_units: vec![Pipe::default(); channels as usize],
            atomic: Span::of(timing.atomic_cycles),
            host: Link::new(hardware, timing.host_link_gbs, timing.host_latency_ns),
            peer: Link::new(hardware, timing.peer_link_gbs, timing.peer_latency_ns),
            crowding: 1,
        }
    }

    /// Moves pieces of one line. Pipes are booked from `window`, and the request leaves the L2 at `at`.
    pub fn carry(
        &mut self,
        die: usize,
        transfer: Transfer,
        place: Place,
        pieces: u32,
        window: u64,
        at: u64,
    ) -> Passage {
        let is_read = transfer == Transfer::Read;
        let port = &mut self.ports[die];
        let is_far = place.piece / PIECES_IN_IO_DIE % self.io_dies != port.io_die;
        let distance = port.latency + if is_far { self.io_die_latency } else { 0 };
        let (pipe, piece) =
            if is_read { (&mut port.inward, self.read_piece) } else { (&mut port.outward, self.write_piece) };
        let mut accepted = at.max(pipe.book(window, piece.times(pieces)));
        if let Transfer::Atomic(rounds) = transfer {
            let unit = deal(place.piece, self.atomic_units.len() as u32) as usize;
            accepted = accepted.max(self.atomic_units[unit].book(window, self.atomic.times(rounds * self.crowding)));
        }
        let (turn, latency) = match place.home {
            Home::Local => self.reach_hbm(transfer, place.piece, pieces, window),
            home => {
                let link = if matches!(home, Home::Host { .. }) { &mut self.host } else { &mut self.peer };
                let pipe = if is_read { &mut link.inward } else { &mut link.outward };
                (pipe.book(window, link.piece.times(pieces * self.crowding)), link.latency)
            }
        };
        accepted = accepted.max(turn);
        Passage { accepted, done: accepted + distance + latency }
    }

    /// Returns when its turn came, and the latency.
    fn reach_hbm(&mut self, transfer: Transfer, piece: u32, pieces: u32, window: u64) -> (u64, u64) {
        let (near, far) = (self.memory_cache_latency, self.memory_cache_latency + self.hbm_latency);
        let (dirties, crowding) = (transfer != Transfer::Read, self.crowding);
        let Some(cache) = &mut self.memory_cache else {
            return (self.hbm.book(piece, pieces * crowding, dirties, window), far);
        };
        let (line, whole_line) = (piece >> self.line_shift, crowding << self.line_shift);
        let set = deal(line, cache.sets());
        let mut turn = self.memory_cache_channels.book(piece, pieces * crowding, dirties, window);
        if let Some(dirty) = cache.find(set, line) {
            *dirty |= dirties;
            return (turn, near);
        }
        // A stream that goes on as it did evicts a dirty line for each that it brings in.
        let unseen = self.is_displaced.then_some((line, dirties));
        if let Some((evicted, true)) = cache.insert(set, line, dirties).or(unseen) {
            turn = turn.max(self.hbm.book(evicted << self.line_shift, whole_line, true, window));
        }
        match transfer {
            Transfer::Write => (turn, near),
            _ => (turn.max(self.hbm.book(piece, whole_line, false, window)), far),
        }
    }

    /// Puts a line in the memory-side cache, if there is one, in no time.
    pub fn keep(&mut self, place: Place) {
        let (Some(cache), line) = (&mut self.memory_cache, place.piece >> self.line_shift) else { return };
        let set = deal(line, cache.sets());
        if cache.find(set, line).is_none() {
            cache.insert(set, line, false);
        }
    }

    /// Empties the memory-side cache, if so many lines of traffic would have pushed out all that it holds.
    pub fn displace(&mut self, lines: u64) {
        self.is_displaced = self.memory_cache.as_ref().is_some_and(|cache| lines > cache.capacity());
        self.memory_cache.iter_mut().filter(|_| self.is_displaced).for_each(Cache::clear);
    }
}
