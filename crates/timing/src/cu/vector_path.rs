//! A CU's way to memory: the address unit, the translation cache, the vector L1, and the return of data.
//!
//! It works in order. So a load that hits still waits for an earlier one, of any wave, that missed.

use wavetank_tally::Tally;

use super::coalesce::{Banking, Coalesced, Piece};
use crate::cache::Cache;
use crate::cost::{VectorAccess, Verb};
use crate::counters::Counter::*;
use crate::counters::Counts;
use crate::hardware::{CuPlan, Hardware, PIECE};
use crate::memory::{Memory, Place};
use crate::pipe::{Pipe, Span};

/// What an access works on and adds to, outside the CU.
pub struct Beyond<'a> {
    pub memory: &'a mut Memory,
    pub counts: &'a mut Counts,
    pub tally: &'a mut Tally,
}

pub struct VectorPath {
    die: usize,
    /// Each line has the time that its data arrives; and so has each page.
    cache: Cache<u64>,
    translations: Cache<u64>,
    line_shift: u32,
    l2_line_shift: u32,
    page_shift: u32,
    addresses: Pipe,
    requests: Pipe,
    returns: Pipe,
    /// Until when some access is under way.
    busy_until: u64,
    cycle: Span,
    request_piece: Span,
    latency: u64,
    l2_latency: u64,
    translation_latency: u64,
}

/// How far an access has got.
struct Progress {
    /// When the address unit reached the current line.
    at: u64,
    /// The last page, and when its translation is there.
    page: Option<(u32, u64)>,
    /// When the last of its lines is there, or acknowledged.
    ready: u64,
}

impl VectorPath {
    pub fn new(hardware: &Hardware, plan: &CuPlan) -> VectorPath {
        let timing = &hardware.timing;
        let ways = (hardware.l1_lines() / u64::from(hardware.l1_sets())) as u32;
        VectorPath {
            die: plan.die,
            cache: Cache::new(u64::from(ways * hardware.l1_sets()), ways),
            translations: Cache::new(timing.tlb_entries.into(), timing.tlb_entries),
            line_shift: hardware.l1_shift,
            l2_line_shift: hardware.l2_shift,
            page_shift: ((u64::from(timing.tlb_page_kb.next_power_of_two()) << 10) / PIECE).ilog2(),
            addresses: Pipe::default(),
            requests: Pipe::default(),
            returns: Pipe::default(),
            busy_until: 0,
            cycle: Span::of(PIECE as f64 / timing.l1_bytes_per_cycle),
            request_piece: Span::of(PIECE as f64 / timing.l1_fill_bytes_per_cycle),
            latency: timing.l1_latency_cycles.into(),
            l2_latency: plan.l2_latency,
            translation_latency: timing.tlb_miss_cycles.into(),
        }
    }

    pub fn banking(&self) -> Banking {
        Banking { line_shift: self.line_shift + PIECE.ilog2(), set_mask: u64::from(self.cache.sets() - 1) }
    }

    pub fn invalidate(&mut self) {
        self.cache.clear();
    }

    /// Returns when the address unit took the access up, and when its wave hears that it is done.
    pub fn serve(&mut self, access: VectorAccess, lanes: &Coalesced, now: u64, beyond: &mut Beyond) -> (u64, u64) {
        let span = self.cycle.times(lanes.cycles());
        let began = self.addresses.book(now, span);
        let mut progress = Progress { at: began, page: None, ready: began };
        match access.verb {
            Verb::Load => self.load(&lanes.pieces, access.bypasses_l1, &mut progress, beyond),
            Verb::Store | Verb::Atomic => self.write(access, lanes, &mut progress, beyond),
            Verb::InvalidateL1 => self.invalidate(),
            Verb::Fence => {}
        }
        let held_up = progress.at.saturating_sub(self.addresses.free());
        self.addresses.book(progress.at, Span::default());

        let counts = &mut *beyond.counts;
        let mut end = progress.ready.max(self.addresses.free());
        if access.returns {
            let could_return = self.returns.free().max(began);
            let returned = self.returns.book(progress.ready, span);
            counts[TCP_PENDING_STALL_CYCLES] += returned - could_return;
            counts[TD_TC_STALL] += returned - could_return;
            end = self.returns.free();
        }
        let newly_busy = end.saturating_sub(self.busy_until.max(began));
        self.busy_until = self.busy_until.max(end);
        counts[TCP_GATE_EN2] += newly_busy;
        counts[TD_TD_BUSY] += newly_busy;
        counts[TA_TA_BUSY] += self.addresses.free() - began;
        counts[TA_ADDR_STALLED_BY_TC_CYCLES] += held_up;
        counts[TCP_TCP_LATENCY] += end + self.latency - began;
        self.count(access, lanes, beyond);
        (began, end + self.latency)
    }

    fn load(&mut self, pieces: &[Piece], bypasses: bool, progress: &mut Progress, beyond: &mut Beyond) {
        let (shift, mut last_missed) = (self.line_shift, None);
        for pieces in pieces.chunk_by(|a, b| a.place.piece >> shift == b.place.piece >> shift) {
            let (line, home) = (pieces[0].place.piece >> shift, pieces[0].place.home);
            let (place, set) = (Place { piece: line << shift, home }, line & (self.cache.sets() - 1));
            let is_kept = !bypasses && Memory::can_cache(place);
            let translated = self.translate(place, progress, beyond.counts);
            if let Some(&mut ready) = is_kept.then(|| self.cache.find(set, line)).flatten() {
                progress.ready = progress.ready.max(ready).max(translated);
                continue;
            }
            // A line cannot be evicted before it has arrived, and everything behind waits for that.
            if is_kept {
                progress.at = progress.at.max(self.cache.victim(set).unwrap_or(0));
            }
            let sent = self.requests.book(progress.at, self.request_piece.times(1 << shift)).max(translated);
            let l2_line = Some(place.piece >> self.l2_line_shift);
            let continues = std::mem::replace(&mut last_missed, l2_line) == l2_line;
            let reply = beyond.memory.read(self.die, place, 1 << shift, continues, sent, beyond.counts);
            let ready = reply.done + self.l2_latency;
            if is_kept {
                self.cache.insert(set, line, ready);
            }
            progress.ready = progress.ready.max(ready);
            beyond.counts[TCP_TCC_READ_REQ] += 1;
            beyond.counts[TCP_TCC_READ_REQ_LATENCY] += ready - sent;
            beyond.tally.l1_misses += 1;
            beyond.tally.l2_misses += u64::from(reply.missed);
        }
    }

    /// Stores and atomics go through to the L2, a piece at a time, and bring no line in.
    fn write(&mut self, access: VectorAccess, lanes: &Coalesced, progress: &mut Progress, beyond: &mut Beyond) {
        // Lanes on one address are in one piece, so the rounds are shared out among the pieces that could hold them.
        let rounds =
            lanes.rounds.min(lanes.accesses.max(lanes.rounds).div_ceil(lanes.pieces.len().max(1) as u32)).max(1);
        for &Piece { place, dwords } in &lanes.pieces {
            let translated = self.translate(place, progress, beyond.counts);
            let sent = self.requests.book(progress.at, self.request_piece).max(translated);
            let done = if access.verb == Verb::Store {
                let done = beyond.memory.write(self.die, place, dwords == u16::MAX, sent, beyond.counts).done;
                beyond.counts[TCP_TCC_WRITE_REQ] += 1;
                beyond.counts[TCP_TCC_WRITE_REQ_LATENCY] += done + self.l2_latency - sent;
                done
            } else {
                let reply = beyond.memory.atomic(self.die, place, dwords, rounds, sent, beyond.counts);
                let (requests, latency) = match access.returns {
                    true => (TCP_TCC_ATOMIC_WITH_RET_REQ, TCP_TCC_READ_REQ_LATENCY),
                    false => (TCP_TCC_ATOMIC_WITHOUT_RET_REQ, TCP_TCC_WRITE_REQ_LATENCY),
                };
                beyond.counts[requests] += 1;
                beyond.counts[latency] += reply.done + self.l2_latency - sent;
                beyond.tally.l1_misses += 1;
                beyond.tally.l2_misses += u64::from(reply.missed);
                reply.done
            };
            progress.ready = progress.ready.max(done + self.l2_latency);
        }
    }

    /// Returns when the translation of a place is there.
    #[inline]
    fn translate(&mut self, place: Place, progress: &mut Progress, counts: &mut Counts) -> u64 {
        let page = place.piece >> self.page_shift;
        if let Some((_, ready)) = progress.page.filter(|(last, _)| *last == page) {
            return ready;
        }
        let ready = self.translations.find(0, page).copied().unwrap_or_else(|| {
            counts[TCP_UTCL1_TRANSLATION_MISS] += 1;
            let ready = progress.at + self.translation_latency;
            self.translations.insert(0, page, ready);
            ready
        });
        progress.page.insert((page, ready)).1
    }

    fn count(&self, access: VectorAccess, lanes: &Coalesced, Beyond { counts, tally, .. }: &mut Beyond) {
        let (kind, conflicts) = match access.verb {
            Verb::Load => (TCP_TOTAL_READ, TCP_READ_TAGCONFLICT_STALL_CYCLES),
            Verb::Store => (TCP_TOTAL_WRITE, TCP_WRITE_TAGCONFLICT_STALL_CYCLES),
            _ if access.returns => (TCP_TOTAL_ATOMIC_WITH_RET, TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES),
            _ => (TCP_TOTAL_ATOMIC_WITHOUT_RET, TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES),
        };
        counts[kind] += u64::from(lanes.accesses);
        counts[TCP_TOTAL_ACCESSES] += u64::from(lanes.accesses);
        counts[conflicts] += u64::from(lanes.conflict_cycles);
        counts[TCP_TOTAL_CACHE_ACCESSES] += u64::from(lanes.lookups);
        counts[TD_COALESCABLE_WAVEFRONT] += u64::from(lanes.is_fast);
        let shift = self.line_shift;
        tally.cache_lines +=
            lanes.pieces.chunk_by(|a, b| a.place.piece >> shift == b.place.piece >> shift).count() as u64;
        let bytes: u64 = lanes.pieces.iter().map(|piece| 4 * u64::from(piece.dwords.count_ones())).sum();
        tally.ideal_cache_lines += bytes.div_ceil(PIECE << shift);
    }
}
