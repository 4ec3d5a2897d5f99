//! The scalar cache and the instruction cache that neighbouring CUs share.
//!
//! Both treat all memory as the GPU's own: the command processor prefetches kernel arguments wherever they are.

use crate::cache::{Cache, divide};
use crate::counters::Counter::{self, *};
use crate::counters::Counts;
use crate::hardware::{CuPlan, Hardware, PIECE};
use crate::memory::{Memory, Place};
use crate::pipe::{Pipe, Span};

const WAYS: u32 = 4;

/// Requests, hits, misses, and misses on lines that are on their way.
type Counters = [Counter; 4];
const DATA: Counters = [SQC_DCACHE_REQ, SQC_DCACHE_HITS, SQC_DCACHE_MISSES, SQC_DCACHE_MISSES_DUPLICATE];
const CODE: Counters = [SQC_ICACHE_REQ, SQC_ICACHE_HITS, SQC_ICACHE_MISSES, SQC_ICACHE_MISSES_DUPLICATE];

#[derive(Clone, Copy, Default)]
struct Line {
    ready: u64,
    is_used: bool,
}

pub struct ScalarCaches {
    data: Cache<Line>,
    code: Cache<Line>,
    data_port: Pipe,
    prefetch_lines: u64,
}

impl ScalarCaches {
    pub fn new(hardware: &Hardware) -> ScalarCaches {
        let timing = &hardware.timing;
        let cache = |kilobytes: u32| Cache::new((u64::from(kilobytes) << 10) / PIECE, WAYS);
        let (data, code) = (cache(timing.scalar_cache_kb), cache(timing.instruction_cache_kb));
        ScalarCaches {
            data,
            code,
            data_port: Pipe::default(),
            prefetch_lines: timing.instruction_prefetch_lines.into(),
        }
    }

    pub fn invalidate_data(&mut self) {
        self.data.clear();
    }

    /// Returns when the line is in the cache.
    pub fn load(&mut self, cu: &CuPlan, address: u64, now: u64, memory: &mut Memory, counts: &mut Counts) -> u64 {
        let (place, at) = (Place::local(address), self.data_port.book(memory.window, Span::whole(1)).max(now));
        let line = look_up(&mut self.data, DATA, place, at, counts).map(|line| line.ready);
        line.unwrap_or_else(|| {
            counts[SQC_TC_DATA_READ_REQ] += 1;
            fill(&mut self.data, cu, place, at, memory, counts).ready
        })
        .max(at)
    }

    /// Returns when the line is in the cache.
    #[inline]
    pub fn fetch(&mut self, cu: &CuPlan, address: u64, now: u64, memory: &mut Memory, counts: &mut Counts) -> u64 {
        match look_up(&mut self.code, CODE, Place::local(address), now, counts) {
            Some(line) if line.is_used => line.ready.max(now),
            _ => self.fetch_anew(cu, address, now, memory, counts).max(now),
        }
    }

    /// The first use of a line brings in those after it.
    #[cold]
    fn fetch_anew(&mut self, cu: &CuPlan, address: u64, now: u64, memory: &mut Memory, counts: &mut Counts) -> u64 {
        let mut ready = now;
        for ahead in 0..=self.prefetch_lines {
            let place = Place::local(address.wrapping_add(ahead * PIECE));
            let set = place.piece % self.code.sets();
            if self.code.find(set, place.piece).is_none() {
                counts[SQC_TC_INST_REQ] += 1;
                // Code reached the GPU through the memory-side cache, and is taken to be still there.
                memory.fabric.keep(place);
                fill(&mut self.code, cu, place, now, memory, counts);
            }
            if ahead == 0 {
                let line = self.code.newest(set);
                (ready, line.is_used) = (line.ready, true);
            }
        }
        ready
    }
}

#[inline]
fn look_up(cache: &mut Cache<Line>, counters: Counters, place: Place, at: u64, counts: &mut Counts) -> Option<Line> {
    let [requests, hits, misses, duplicates] = counters;
    let line = cache.find(divide(place.piece, cache.sets()).1, place.piece).copied();
    counts[requests] += 1;
    counts[line.map_or(misses, |line| if line.ready > at { duplicates } else { hits })] += 1;
    line
}

fn fill(cache: &mut Cache<Line>, cu: &CuPlan, place: Place, at: u64, memory: &mut Memory, counts: &mut Counts) -> Line {
    let line = Line { ready: memory.read(cu.die, place, 1, false, at, counts).done + cu.l2_latency, is_used: false };
    cache.insert(place.piece % cache.sets(), place.piece, line);
    line
}
