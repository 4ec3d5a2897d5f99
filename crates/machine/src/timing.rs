//! `timing`: the physical quantities of the performance model. `docs/performance-model.md` says where each comes from.

use serde::{Deserialize, Serialize};

use crate::architecture::Architecture;
use crate::diagnostic::{KeyPath, Problem, within};
use crate::file::section;

/// Declares each parameter once, as `name: type, range => [defaults for gcn5, cdna1, cdna2, cdna3, cdna4]`.
macro_rules! timing {
    ($($(#[$about:meta])* $key:ident: $type:ty, $least:literal..=$most:literal => $defaults:expr;)*) => {
        section! {
            /// The parameters of the performance model. Each that is absent has its architecture's default.
            TimingSection {
                required {}
                optional {
                    $($(#[$about])* #[cfg_attr(test, schemars(range(min = $least, max = $most)))] $key: $type,)*
                }
                unused { enabled, clock_mhz, machine }
            }
        }

        /// The parameters of the performance model, with every default filled in. Cycles are the shader clock's.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        pub struct Timing {
            $($(#[$about])* pub $key: $type,)*
        }

        impl Timing {
            pub(crate) fn check(section: &TimingSection, architecture: &Architecture) -> Result<Self, Problem> {
                Ok(Timing {$(
                    $key: within(section.$key.unwrap_or($defaults[architecture.generation]), $least..=$most)
                        .map_err(|message| KeyPath::of("timing").key(stringify!($key)).problem(message))?,
                )*})
            }
        }
    };
}

timing! {
    /// Cycles that a SIMD takes for an operation on 64-bit numbers. One on 32-bit numbers takes 4.
    wide_cycles: u32, 4..=1024 => [8, 8, 4, 4, 4];
    /// Cycles that a SIMD takes for a full 32-bit integer multiplication.
    multiply_cycles: u32, 4..=1024 => [16, 16, 4, 4, 4];
    /// Cycles that a SIMD takes for an exponential, logarithm, reciprocal, root, sine or cosine.
    transcendental_cycles: u32, 4..=1024 => [16, 16, 16, 16, 8];
    /// The matrix pipe's speed, as a multiple of the architecture's.
    matrix_speed: f64, 0.01..=100.0 => [1.0; 5];
    /// Cycles that a wave loses when it takes a branch.
    branch_cycles: u32, 0..=10_000 => [16; 5];
    /// Cycles after a vector instruction writes a scalar register before the wave's next scalar instruction can issue.
    scalar_result_cycles: u32, 0..=10_000 => [16; 5];
    /// Cycles from the last wave's arrival at a barrier until the waves go on.
    barrier_cycles: u32, 0..=10_000 => [16; 5];

    /// Banks of 4 bytes in a CU's LDS. It is rounded up to a power of two.
    lds_banks: u32, 4..=64 => [32, 32, 32, 32, 64];
    /// Bytes a cycle, each way, between the LDS and each pair of SIMDs.
    lds_port_bytes: u32, 4..=4096 => [64, 64, 64, 64, 128];
    /// Cycles from the end of an LDS access until its wave has the result.
    lds_latency_cycles: u32, 0..=100_000 => [52; 5];

    /// CUs that share a scalar cache and an instruction cache.
    cus_per_scalar_cache: u32, 1..=1024 => [2; 5];
    /// The size of a scalar cache, in KiB.
    scalar_cache_kb: u32, 1..=4096 => [16; 5];
    /// Cycles for a scalar load that hits.
    scalar_latency_cycles: u32, 1..=100_000 => [40; 5];
    /// The size of an instruction cache, in KiB.
    instruction_cache_kb: u32, 1..=4096 => [32, 32, 32, 64, 64];
    /// How many lines an instruction cache fetches beyond one that is used for the first time.
    instruction_prefetch_lines: u32, 0..=64 => [1, 1, 1, 2, 2];

    /// Sets of the vector L1 cache, each with a tag memory of its own. It is rounded up to a power of two.
    l1_sets: u32, 1..=1024 => [4; 5];
    /// Cycles that a vector access spends in the CU's memory pipeline, beyond those in which it occupies it.
    l1_latency_cycles: u32, 1..=100_000 => [124, 124, 119, 110, 110];
    /// Bytes a cycle between the vector L1 cache and the SIMDs.
    l1_bytes_per_cycle: f64, 1.0..=4096.0 => [62.0; 5];
    /// Bytes a cycle between a vector L1 cache and the L2.
    l1_fill_bytes_per_cycle: f64, 1.0..=4096.0 => [64.0; 5];
    /// Entries in a CU's translation cache.
    tlb_entries: u32, 1..=1024 => [32; 5];
    /// What one entry of the translation cache covers, in KiB. It is rounded up to a power of two.
    tlb_page_kb: u32, 4..=1_048_576 => [2048; 5];
    /// Cycles that a miss in the translation cache adds.
    tlb_miss_cycles: u32, 0..=100_000 => [90, 90, 108, 100, 100];

    /// Channels of each die's L2 cache.
    l2_channels: u32, 1..=256 => [16, 32, 32, 16, 16];
    /// Bytes of consecutive addresses in one channel. It is rounded up to a power of two, and to a whole line.
    l2_interleave_bytes: u32, 64..=65_536 => [256, 256, 256, 128, 128];
    /// Whether lines fall in the L2's sets at random, so that some sets overflow before the cache is full.
    l2_random_sets: bool, false..=true => [true, true, true, false, false];
    /// How many of a set's most recently used lines may stay dirty. Older ones are written back before they are evicted.
    l2_dirty_ways: u32, 1..=4096 => [9, 9, 8, 10, 10];
    /// Whether the L2 is written back and emptied when a dispatch ends, as it is where each die has its own.
    l2_flushed_by_dispatch: bool, false..=true => [false, false, false, true, true];
    /// Cycles that a read which hits in the L2 adds to one which hits in the L1, apart from the links.
    l2_latency_cycles: u32, 0..=100_000 => [130, 130, 120, 94, 94];
    /// Cycles that the L2 takes to acknowledge a store, apart from the links.
    l2_store_latency_cycles: u32, 0..=100_000 => [200, 200, 190, 145, 145];
    /// Bytes that a channel reads in a cycle.
    l2_read_bytes_per_cycle: f64, 1.0..=4096.0 => [53.0, 53.0, 92.0, 104.0, 104.0];
    /// Bytes that a channel writes in a cycle.
    l2_write_bytes_per_cycle: f64, 1.0..=4096.0 => [26.0, 26.0, 33.0, 33.0, 33.0];
    /// Whether the L2 carries out atomics. Otherwise they go on to the memory side, which all dies share.
    atomics_in_l2: bool, false..=true => [true, true, true, false, false];
    /// Cycles for each of several atomic operations on one address.
    atomic_cycles: f64, 0.1..=10_000.0 => [2.0; 5];

    /// GB/s that one die reads from the fabric.
    fabric_read_gbs: f64, 0.1..=1e6 => [2000.0, 2000.0, 2500.0, 700.0, 1100.0];
    /// GB/s that one die writes to the fabric.
    fabric_write_gbs: f64, 0.1..=1e6 => [2000.0, 2000.0, 2500.0, 560.0, 900.0];
    /// The memory-side cache of the whole GPU, in MiB. 0 means none.
    memory_cache_mb: u32, 0..=8192 => [0, 0, 0, 256, 256];
    /// GB/s of the memory-side cache, for reads alone or writes alone.
    memory_cache_gbs: f64, 0.1..=1e6 => [5600.0, 5600.0, 5600.0, 5600.0, 8800.0];
    /// GB/s of the memory-side cache, for reads and writes together.
    memory_cache_mixed_gbs: f64, 0.1..=1e6 => [4150.0, 4150.0, 4150.0, 4150.0, 6500.0];
    /// Nanoseconds that a hit in the memory-side cache adds to one in the L2, apart from the links.
    memory_cache_latency_ns: f64, 0.0..=1e6 => [0.0, 0.0, 0.0, 113.0, 113.0];
    /// Nanoseconds that reading HBM adds to the last cache.
    hbm_latency_ns: f64, 0.0..=1e6 => [190.0, 190.0, 196.0, 158.0, 158.0];
    /// The share of the memory bus's peak that a stream of reads reaches.
    hbm_read_efficiency: f64, 0.001..=1.0 => [0.78, 0.71, 0.83, 0.755, 0.755];
    /// The share that a stream of writes reaches.
    hbm_write_efficiency: f64, 0.001..=1.0 => [0.75, 0.65, 0.91, 0.83, 0.83];
    /// The share that reads and writes reach together.
    hbm_mixed_efficiency: f64, 0.001..=1.0 => [0.7, 0.63, 0.775, 0.725, 0.725];
    /// Bits of the memory bus in each of its channels.
    hbm_channel_bits: u32, 8..=1_048_576 => [128, 128, 128, 64, 64];
    /// GB/s each way between the GPU and the host's memory.
    host_link_gbs: f64, 0.001..=1e6 => [26.0, 26.0, 26.0, 57.9, 57.9];
    /// Nanoseconds that reaching the host's memory adds to a hit in the L2.
    host_latency_ns: f64, 0.0..=1e7 => [1000.0; 5];
    /// GB/s each way between two GPUs.
    peer_link_gbs: f64, 0.001..=1e6 => [37.0, 37.0, 37.0, 48.0, 58.0];
    /// Nanoseconds that reaching another GPU's memory adds to a hit in the L2.
    peer_latency_ns: f64, 0.0..=1e7 => [700.0; 5];

    /// Cycles that a die's command processor takes to hand out a workgroup.
    workgroup_cycles: f64, 0.01..=10_000.0 => [2.04, 2.04, 2.04, 6.15, 6.15];
    /// Cycles that a shader engine takes to launch a wave.
    wave_launch_cycles: f64, 0.01..=10_000.0 => [4.2, 4.2, 4.2, 4.35, 4.35];
    /// Cycles from when a CU has room until the first instruction of the wave that takes it, apart from the links.
    wave_start_cycles: u32, 128..=100_000 => [200, 200, 200, 180, 180];
    /// Nanoseconds from when a queue reaches a dispatch until its first workgroup is handed out.
    dispatch_start_ns: f64, 0.0..=1e9 => [800.0, 800.0, 800.0, 720.0, 720.0];
    /// Nanoseconds from a dispatch's last write to memory until its queue moves on.
    dispatch_end_ns: f64, 0.0..=1e9 => [450.0, 450.0, 450.0, 400.0, 400.0];
    /// Nanoseconds for a packet that only waits or signals, such as that of an event.
    barrier_packet_ns: f64, 0.0..=1e9 => [1950.0; 5];
    /// Nanoseconds that a copy engine, and the host that drives it, take for a copy of nothing.
    copy_start_ns: f64, 0.0..=1e9 => [8800.0; 5];
}
