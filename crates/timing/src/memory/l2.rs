//! The L2 cache of each die: channelled, write-back, and filled a piece at a time.

use wavetank_exec::Home;

use super::Place;
use super::fabric::{Fabric, Passage, Transfer};
use crate::cache::{Cache, deal, scatter};
use crate::counters::ChannelCounter::{self, *};
use crate::counters::{ChannelCounts, Counts};
use crate::hardware::{Hardware, PIECE};
use crate::pipe::{Pipe, Span};

#[derive(Clone, Copy, Default)]
struct Line {
    /// When the last of its fills arrives.
    ready: u64,
    /// A bit for each piece.
    valid: u16,
    dirty: u16,
    home: Home,
}

impl Line {
    /// Returns it as it was.
    fn clean(&mut self) -> Line {
        std::mem::replace(self, Line { dirty: 0, ..*self })
    }
}

#[derive(Clone, Copy)]
pub struct Reply {
    pub done: u64,
    /// It had to go to the fabric.
    pub missed: bool,
}

/// A request that has reached its channel.
#[derive(Clone, Copy)]
struct Request {
    die: usize,
    place: Place,
    channel: usize,
    line: u32,
    set: u32,
    /// Its pieces of the line.
    mask: u16,
    at: u64,
}

pub struct Memory {
    caches: Vec<Cache<Line>>,
    /// Die after die.
    channels: Vec<Pipe>,
    channels_per_die: u32,
    line_shift: u32,
    interleave_shift: u32,
    random_sets: bool,
    dirty_ways: u32,
    atomics_in_l2: bool,
    read_piece: Span,
    write_piece: Span,
    atomic: Span,
    latency: u64,
    store_latency: u64,
    pub fabric: Fabric,
    /// The start of the window that the CUs are working through, from which everything that they share is booked.
    pub window: u64,
}

/// No cache may keep another device's coherent memory.
fn is_uncached(home: Home) -> bool {
    matches!(home, Home::Host { coherent: true } | Home::Peer { coherent: true })
}

impl Memory {
    pub fn new(hardware: &Hardware) -> Memory {
        let (timing, dies) = (&hardware.timing, hardware.dies.len());
        let interleave = u64::from(timing.l2_interleave_bytes.next_power_of_two()) / PIECE;
        Memory {
            caches: (0..dies).map(|_| Cache::new(hardware.l2_lines(), hardware.machine.device().l2_assoc)).collect(),
            channels: vec![Pipe::default(); dies * timing.l2_channels as usize],
            channels_per_die: timing.l2_channels,
            line_shift: hardware.l2_shift,
            interleave_shift: interleave.ilog2().max(hardware.l2_shift),
            random_sets: timing.l2_random_sets,
            dirty_ways: timing.l2_dirty_ways,
            atomics_in_l2: timing.atomics_in_l2,
            read_piece: Span::of(PIECE as f64 / timing.l2_read_bytes_per_cycle),
            write_piece: Span::of(PIECE as f64 / timing.l2_write_bytes_per_cycle),
            atomic: Span::of(timing.atomic_cycles),
            latency: timing.l2_latency_cycles.into(),
            store_latency: timing.l2_store_latency_cycles.into(),
            fabric: Fabric::new(hardware),
            window: 0,
        }
    }

    pub fn channels(&self) -> usize {
        self.channels.len()
    }

    pub fn can_cache(place: Place) -> bool {
        !is_uncached(place.home)
    }

    fn channel_of(&self, die: usize, piece: u32) -> usize {
        die * self.channels_per_die as usize + deal(piece >> self.interleave_shift, self.channels_per_die) as usize
    }

    #[inline]
    fn arrive(&mut self, die: usize, place: Place, pieces: u32, span: Span, at: u64, counts: &mut Counts) -> Request {
        let (channel, line, sets) =
            (self.channel_of(die, place.piece), place.piece >> self.line_shift, self.caches[die].sets());
        let turn = self.channels[channel].book(self.window, span);
        counts.channels[channel][TCC_BUSY] += self.channels[channel].free() - turn;
        let set = if self.random_sets { scatter(line, sets) } else { deal(line, sets) };
        let mask = (((1u32 << pieces) - 1) << (place.piece - (line << self.line_shift))) as u16;
        Request { die, place, channel, line, set, mask, at: at.max(turn) }
    }

    /// Reads pieces of one line. A read that `continues` the last one, in the same line, counts as a part of it.
    #[inline]
    pub fn read(
        &mut self,
        die: usize,
        place: Place,
        pieces: u32,
        continues: bool,
        at: u64,
        counts: &mut Counts,
    ) -> Reply {
        let request = self.arrive(die, place, pieces, self.read_piece.times(pieces), at, counts);
        let reply = match is_uncached(place.home) {
            true => Reply { done: self.fetch(&request, counts), missed: true },
            false => self.fill(request, 0, counts),
        };
        if !continues {
            count(&mut counts.channels[request.channel], TCC_READ, place, reply.missed);
        }
        reply
    }

    /// Writes a piece, which is not fetched: a line keeps track of its written bytes.
    #[inline]
    pub fn write(&mut self, die: usize, place: Place, is_whole: bool, at: u64, counts: &mut Counts) -> Reply {
        let mut request = self.arrive(die, place, 1, self.write_piece, at, counts);
        let valid = if is_whole { request.mask } else { 0 };
        let missed = if is_uncached(place.home) {
            request.at = self.send(die, place, 1, request.at, counts).done;
            true
        } else if let Some(line) = self.caches[die].find(request.set, request.line) {
            (line.valid, line.dirty) = (line.valid | valid, line.dirty | request.mask);
            false
        } else {
            request.at = self.insert(&request, Line { ready: 0, valid, dirty: request.mask, home: place.home }, counts);
            true
        };
        count(&mut counts.channels[request.channel], TCC_WRITE, place, missed);
        Reply { done: request.at + self.store_latency, missed }
    }

    /// Operates on some dwords of a piece, up to `rounds` times on each.
    pub fn atomic(
        &mut self,
        die: usize,
        place: Place,
        dwords: u16,
        rounds: u32,
        at: u64,
        counts: &mut Counts,
    ) -> Reply {
        let in_l2 = self.atomics_in_l2 && !is_uncached(place.home);
        let span = if in_l2 { self.atomic.times(rounds) } else { self.write_piece };
        let request = self.arrive(die, place, 1, span, at, counts);
        let mut reply = if in_l2 {
            self.fill(request, request.mask, counts)
        } else {
            let done = self.fabric.carry(die, Transfer::Atomic(rounds), place, 1, self.window, request.at).done;
            // The fabric carries atomics 32 bytes at a time.
            let halves = dwords.to_le_bytes().iter().filter(|&&half| half != 0).count() as u64;
            let channel = &mut counts.channels[request.channel];
            count_fabric_writes(channel, place.home, halves, done - request.at);
            channel[TCC_EA_ATOMIC] += halves;
            channel[TCC_EA_ATOMIC_LEVEL] += halves * (done - request.at);
            Reply { done: done + self.latency, missed: true }
        };
        reply.done += self.atomic.times(rounds).cycles();
        count(&mut counts.channels[request.channel], TCC_ATOMIC, place, reply.missed);
        reply
    }

    /// Brings the request's pieces into the cache. A request for pieces that are on their way is a hit.
    #[inline]
    fn fill(&mut self, mut request: Request, dirty: u16, counts: &mut Counts) -> Reply {
        match self.caches[request.die].find(request.set, request.line) {
            Some(line) if line.valid & request.mask == request.mask => {
                line.dirty |= dirty;
                return Reply { done: line.ready.max(request.at + self.latency), missed: false };
            }
            Some(_) => {}
            None => request.at = self.insert(&request, Line { home: request.place.home, ..Line::default() }, counts),
        }
        let done = self.fetch(&request, counts);
        let line = self.caches[request.die].newest(request.set);
        (line.ready, line.valid, line.dirty) = (line.ready.max(done), line.valid | request.mask, line.dirty | dirty);
        Reply { done, missed: true }
    }

    /// Returns when there is room: the line that it evicts has gone, and so has the data of the one that grows too old.
    fn insert(&mut self, request: &Request, line: Line, counts: &mut Counts) -> u64 {
        let cache = &mut self.caches[request.die];
        let evicted = cache.insert(request.set, request.line, line);
        let aged = cache.aged(request.set, self.dirty_ways).map(|(number, line)| (number, line.clean()));
        counts.channels[request.channel][TCC_NORMAL_EVICT] += u64::from(evicted.is_some());
        let at = evicted.map_or(request.at, |(_, evicted)| evicted.ready.max(request.at));
        let mut write_back =
            |(number, line)| self.write_back(request.die, number, line, TCC_NORMAL_WRITEBACK, at, counts).accepted;
        evicted.map_or(at, &mut write_back).max(aged.map_or(at, &mut write_back))
    }

    fn fetch(&mut self, request: &Request, counts: &mut Counts) -> u64 {
        let pieces = request.mask.count_ones();
        let done = self.fabric.carry(request.die, Transfer::Read, request.place, pieces, self.window, request.at).done;
        let (wide, narrow) = (u64::from(pieces / 2), u64::from(pieces % 2));
        let channel = &mut counts.channels[request.channel];
        channel[TCC_EA_RDREQ] += wide + narrow;
        channel[TCC_EA_RDREQ_64B] += narrow;
        channel[TCC_EA_RDREQ_128B] += wide;
        channel[TCC_BUBBLE] += wide;
        channel[TCC_EA_RDREQ_LEVEL] += (wide + narrow) * (done - request.at);
        channel[TCC_EA_RDREQ_DRAM] += if request.place.home == Home::Local { wide + narrow } else { 0 };
        channel[TCC_EA_RD_UNCACHED_32B] += if is_uncached(request.place.home) { 2 * u64::from(pieces) } else { 0 };
        done + self.latency
    }

    fn write_back(
        &mut self,
        die: usize,
        number: u32,
        line: Line,
        cause: ChannelCounter,
        at: u64,
        counts: &mut Counts,
    ) -> Passage {
        if line.dirty == 0 {
            return Passage { accepted: at, done: at };
        }
        let place = Place { piece: number << self.line_shift, home: line.home };
        let channel = &mut counts.channels[self.channel_of(die, place.piece)];
        channel[TCC_WRITEBACK] += 1;
        channel[cause] += 1;
        self.send(die, place, line.dirty.count_ones(), at, counts)
    }

    fn send(&mut self, die: usize, place: Place, pieces: u32, at: u64, counts: &mut Counts) -> Passage {
        let passage = self.fabric.carry(die, Transfer::Write, place, pieces, self.window, at);
        let channel = &mut counts.channels[self.channel_of(die, place.piece)];
        // A channel starts a write only when the fabric has room for it.
        count_fabric_writes(channel, place.home, pieces.into(), passage.done - passage.accepted);
        channel[TCC_EA_WRREQ_64B] += u64::from(pieces);
        passage
    }

    /// Writes every dirty line back and empties the caches. Returns when the last write is done.
    pub fn flush(&mut self, at: u64, counts: &mut Counts) -> u64 {
        let (window, mut done) = (std::mem::replace(&mut self.window, at), at);
        for die in 0..self.caches.len() {
            let mut dirty = Vec::new();
            self.caches[die].for_each(|number, line| dirty.extend((line.dirty != 0).then_some((number, *line))));
            for (number, line) in dirty {
                done = done.max(self.write_back(die, number, line, TCC_ALL_TC_OP_WB_WRITEBACK, at, counts).done);
            }
            self.caches[die].clear();
        }
        self.window = window;
        done
    }

    /// Writes every dirty line back, in no time.
    pub fn clean(&mut self) {
        self.caches.iter_mut().for_each(|cache| cache.for_each(|_, line| line.dirty = 0));
    }

    /// Empties the caches from which so many lines of traffic, which were not simulated, would have pushed everything.
    pub fn displace(&mut self, lines: u64) {
        let on_each_die = lines / self.caches.len() as u64;
        self.caches.iter_mut().filter(|cache| on_each_die > cache.capacity()).for_each(Cache::clear);
        self.fabric.displace(lines);
    }
}

#[inline]
fn count(channel: &mut ChannelCounts, kind: ChannelCounter, place: Place, missed: bool) {
    let sharing = if is_uncached(place.home) { TCC_UC_REQ } else { TCC_RW_REQ };
    for counter in [TCC_REQ, kind, sharing, if missed { TCC_MISS } else { TCC_HIT }] {
        channel[counter] += 1;
    }
}

fn count_fabric_writes(channel: &mut ChannelCounts, home: Home, requests: u64, latency: u64) {
    channel[TCC_EA_WRREQ] += requests;
    channel[TCC_EA_WRREQ_LEVEL] += requests * latency;
    channel[TCC_EA_WRREQ_DRAM] += if home == Home::Local { requests } else { 0 };
    channel[TCC_EA_WR_UNCACHED_32B] += if is_uncached(home) { requests } else { 0 };
}
