//! The scalar cache and the instruction cache that neighbouring CUs share.
//!
//! Both treat all memory as the GPU's own: the command processor prefetches kernel arguments wherever they are.

use crate::cache::Cache;
use crate::counters::Counter::{self, *};
use crate::counters::Counts;
use crate::hardware::{CuPlan, Hardware, PIECE};
use crate::memory::{Memory, Place};
use crate::pipe::{Pipe, Span};

const WAYS: u32 = 4;

/// Requests, hits, misses, misses on lines that are on their way, and requests to the L2.
type Counters = [Counter; 5];
const DATA: Counters =
    [SQC_DCACHE_REQ, SQC_DCACHE_HITS, SQC_DCACHE_MISSES, SQC_DCACHE_MISSES_DUPLICATE, SQC_TC_DATA_READ_REQ];
const CODE: Counters =
    [SQC_ICACHE_REQ, SQC_ICACHE_HITS, SQC_ICACHE_MISSES, SQC_ICACHE_MISSES_DUPLICATE, SQC_TC_INST_REQ];

pub struct ScalarCaches {
    /// Each line has the time that it arrives.
    data: Cache<u64>,
    code: Cache<u64>,
    data_port: Pipe,
}

impl ScalarCaches {
    pub fn new(hardware: &Hardware) -> ScalarCaches {
        let cache = |kilobytes: u32| Cache::new((u64::from(kilobytes) << 10) / PIECE, WAYS);
        let (data, code) = (cache(hardware.timing.scalar_cache_kb), cache(hardware.timing.instruction_cache_kb));
        ScalarCaches { data, code, data_port: Pipe::default() }
    }

    pub fn invalidate_data(&mut self) {
        self.data.clear();
    }

    /// Returns when the line is in the cache.
    pub fn load(&mut self, cu: &CuPlan, address: u64, now: u64, memory: &mut Memory, counts: &mut Counts) -> u64 {
        let at = self.data_port.book(memory.window, Span::whole(1)).max(now);
        read(&mut self.data, DATA, cu, address, at, memory, counts)
    }

    /// Returns when the line is in the cache.
    pub fn fetch(&mut self, cu: &CuPlan, address: u64, now: u64, memory: &mut Memory, counts: &mut Counts) -> u64 {
        read(&mut self.code, CODE, cu, address, now, memory, counts)
    }
}

#[inline]
fn read(
    cache: &mut Cache<u64>,
    counters: Counters,
    cu: &CuPlan,
    address: u64,
    at: u64,
    memory: &mut Memory,
    counts: &mut Counts,
) -> u64 {
    let [requests, hits, misses, duplicates, passed_on] = counters;
    let place = Place::local(address);
    let set = place.piece % cache.sets();
    counts[requests] += 1;
    if let Some(&mut ready) = cache.find(set, place.piece) {
        counts[if ready > at { duplicates } else { hits }] += 1;
        return ready.max(at);
    }
    counts[misses] += 1;
    counts[passed_on] += 1;
    let ready = memory.read(cu.die, place, 1, false, at, counts).done + cu.l2_latency;
    cache.insert(set, place.piece, ready);
    ready
}
