//! The hardware counters that the model fills, under AMD's names.

use std::ops::{Index, IndexMut};

use wavetank_isa::Isa;

macro_rules! counters {
    ($(#[$about:meta])* $kind:ident { $($name:ident)* }) => {
        $(#[$about])*
        #[expect(non_camel_case_types, reason = "these are AMD's names")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $($name,)* }

        impl $kind {
            pub const ALL: &[($kind, &str)] = &[$(($kind::$name, stringify!($name)),)*];
        }
    };
}

counters! {
    /// Totals over the GPU. The SQ's counts of wave, wait and active cycles tick once in four cycles.
    Counter {
        GRBM_COUNT GRBM_GUI_ACTIVE GRBM_SPI_BUSY

        SPI_CSN_BUSY SPI_CSN_WINDOW_VALID SPI_CSN_NUM_THREADGROUPS SPI_CSN_WAVE
        SPI_RA_REQ_NO_ALLOC SPI_RA_REQ_NO_ALLOC_CSN SPI_RA_RES_STALL_CSN SPI_RA_WAVE_SIMD_FULL_CSN SPI_RA_VGPR_SIMD_FULL_CSN
        SPI_RA_SGPR_SIMD_FULL_CSN SPI_RA_LDS_CU_FULL_CSN SPI_RA_BAR_CU_FULL_CSN SPI_RA_TGLIM_CU_FULL_CSN
        SPI_RA_WVLIM_STALL_CSN

        SQ_CYCLES SQ_BUSY_CYCLES SQ_BUSY_CU_CYCLES SQ_WAVES SQ_ITEMS SQ_WAVES_SAVED SQ_WAVES_RESTORED
        SQ_WAVE_CYCLES SQ_WAIT_ANY SQ_WAIT_INST_ANY SQ_LEVEL_WAVES_ACCUM
        SQ_ACTIVE_INST_ANY SQ_ACTIVE_INST_VALU SQ_ACTIVE_INST_SCA SQ_ACTIVE_INST_VMEM SQ_ACTIVE_INST_FLAT
        SQ_ACTIVE_INST_LDS SQ_ACTIVE_INST_MISC SQ_THREAD_CYCLES_VALU SQ_VALU_MFMA_BUSY_CYCLES
        SQ_INSTS SQ_INSTS_VALU SQ_INSTS_MFMA SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_SMEM_NORM SQ_INSTS_BRANCH
        SQ_INSTS_SENDMSG SQ_INSTS_LDS SQ_INSTS_GDS SQ_INSTS_VSKIPPED
        SQ_INSTS_VMEM SQ_INSTS_VMEM_RD SQ_INSTS_VMEM_WR SQ_INSTS_FLAT SQ_INSTS_FLAT_LDS_ONLY
        SQ_INSTS_VALU_INT32 SQ_INSTS_VALU_INT64 SQ_INSTS_VALU_CVT
        SQ_INSTS_VALU_ADD_F16 SQ_INSTS_VALU_MUL_F16 SQ_INSTS_VALU_FMA_F16 SQ_INSTS_VALU_TRANS_F16
        SQ_INSTS_VALU_ADD_F32 SQ_INSTS_VALU_MUL_F32 SQ_INSTS_VALU_FMA_F32 SQ_INSTS_VALU_TRANS_F32
        SQ_INSTS_VALU_ADD_F64 SQ_INSTS_VALU_MUL_F64 SQ_INSTS_VALU_FMA_F64 SQ_INSTS_VALU_TRANS_F64
        SQ_INSTS_VALU_MFMA_I8 SQ_INSTS_VALU_MFMA_F16 SQ_INSTS_VALU_MFMA_BF16 SQ_INSTS_VALU_MFMA_F32
        SQ_INSTS_VALU_MFMA_F64 SQ_INSTS_VALU_MFMA_F8 SQ_INSTS_VALU_MFMA_F6F4
        SQ_INSTS_VALU_MFMA_MOPS_I8 SQ_INSTS_VALU_MFMA_MOPS_F16 SQ_INSTS_VALU_MFMA_MOPS_BF16
        SQ_INSTS_VALU_MFMA_MOPS_F32 SQ_INSTS_VALU_MFMA_MOPS_F64 SQ_INSTS_VALU_MFMA_MOPS_F8
        SQ_INSTS_VALU_MFMA_MOPS_F6F4
        SQ_INST_LEVEL_VMEM_ACCUM SQ_INST_LEVEL_SMEM_ACCUM SQ_INST_LEVEL_LDS_ACCUM SQ_IFETCH SQ_IFETCH_LEVEL_ACCUM
        SQ_LDS_IDX_ACTIVE SQ_LDS_BANK_CONFLICT SQ_LDS_ADDR_CONFLICT

        SQC_ICACHE_REQ SQC_ICACHE_HITS SQC_ICACHE_MISSES SQC_ICACHE_MISSES_DUPLICATE SQC_TC_INST_REQ
        SQC_DCACHE_REQ SQC_DCACHE_HITS SQC_DCACHE_MISSES SQC_DCACHE_MISSES_DUPLICATE SQC_DCACHE_ATOMIC
        SQC_DCACHE_REQ_READ_1 SQC_DCACHE_REQ_READ_2 SQC_DCACHE_REQ_READ_4 SQC_DCACHE_REQ_READ_8
        SQC_DCACHE_REQ_READ_16 SQC_TC_DATA_READ_REQ SQC_TC_DATA_WRITE_REQ SQC_TC_DATA_ATOMIC_REQ

        TA_TA_BUSY TA_ADDR_STALLED_BY_TC_CYCLES TA_TOTAL_WAVEFRONTS
        TA_FLAT_WAVEFRONTS TA_FLAT_READ_WAVEFRONTS TA_FLAT_WRITE_WAVEFRONTS TA_FLAT_ATOMIC_WAVEFRONTS
        TA_BUFFER_WAVEFRONTS TA_BUFFER_READ_WAVEFRONTS TA_BUFFER_WRITE_WAVEFRONTS TA_BUFFER_ATOMIC_WAVEFRONTS
        TD_TD_BUSY TD_TC_STALL TD_LOAD_WAVEFRONT TD_STORE_WAVEFRONT TD_ATOMIC_WAVEFRONT TD_COALESCABLE_WAVEFRONT

        TCP_GATE_EN1 TCP_GATE_EN2 TCP_PENDING_STALL_CYCLES TCP_TA_TCP_STATE_READ TCP_TCP_LATENCY
        TCP_READ_TAGCONFLICT_STALL_CYCLES TCP_WRITE_TAGCONFLICT_STALL_CYCLES TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES
        TCP_TOTAL_ACCESSES TCP_TOTAL_READ TCP_TOTAL_WRITE TCP_TOTAL_ATOMIC_WITH_RET TCP_TOTAL_ATOMIC_WITHOUT_RET
        TCP_TOTAL_CACHE_ACCESSES TCP_TOTAL_WRITEBACK_INVALIDATES
        TCP_TCC_READ_REQ TCP_TCC_WRITE_REQ TCP_TCC_ATOMIC_WITH_RET_REQ TCP_TCC_ATOMIC_WITHOUT_RET_REQ
        TCP_TCC_READ_REQ_LATENCY TCP_TCC_WRITE_REQ_LATENCY
        TCP_UTCL1_REQUEST TCP_UTCL1_TRANSLATION_HIT TCP_UTCL1_TRANSLATION_MISS
    }
}

counters! {
    /// Kept for each L2 channel. `EA` is the fabric, and a `LEVEL` is a sum of latencies.
    ChannelCounter {
        TCC_CYCLE TCC_BUSY TCC_REQ TCC_READ TCC_WRITE TCC_ATOMIC TCC_HIT TCC_MISS TCC_RW_REQ TCC_UC_REQ
        TCC_WRITEBACK TCC_NORMAL_WRITEBACK TCC_ALL_TC_OP_WB_WRITEBACK TCC_NORMAL_EVICT
        TCC_EA_RDREQ TCC_EA_RDREQ_32B TCC_EA_RDREQ_64B TCC_EA_RDREQ_128B TCC_BUBBLE TCC_EA_RDREQ_DRAM
        TCC_EA_RD_UNCACHED_32B TCC_EA_RDREQ_LEVEL
        TCC_EA_WRREQ TCC_EA_WRREQ_64B TCC_EA_WRREQ_DRAM TCC_EA_WR_UNCACHED_32B TCC_EA_WRREQ_LEVEL
        TCC_EA_ATOMIC TCC_EA_ATOMIC_LEVEL
    }
}

impl ChannelCounter {
    /// AMD's profiler records only the totals of the others.
    fn is_recorded_by_channel(self) -> bool {
        use ChannelCounter::*;
        matches!(
            self,
            TCC_CYCLE
                | TCC_REQ
                | TCC_READ
                | TCC_WRITE
                | TCC_ATOMIC
                | TCC_HIT
                | TCC_MISS
                | TCC_RW_REQ
                | TCC_BUBBLE
                | TCC_EA_RDREQ
                | TCC_EA_RDREQ_32B
                | TCC_EA_RDREQ_LEVEL
                | TCC_EA_WRREQ
                | TCC_EA_WRREQ_64B
                | TCC_EA_WRREQ_LEVEL
                | TCC_EA_ATOMIC
                | TCC_EA_ATOMIC_LEVEL
        )
    }
}

#[derive(Clone, Debug)]
pub struct ChannelCounts(pub [u64; ChannelCounter::ALL.len()]);

#[derive(Clone, Debug)]
pub struct Counts {
    pub totals: [u64; Counter::ALL.len()],
    /// Die after die.
    pub channels: Vec<ChannelCounts>,
}

impl Counts {
    pub fn new(channels: usize) -> Counts {
        Counts { totals: [0; _], channels: vec![ChannelCounts([0; _]); channels] }
    }

    /// As a workload folder's columns name them.
    pub fn named(&self, isa: Isa) -> Vec<(String, u64)> {
        let mut named = Vec::new();
        for &(counter, name) in Counter::ALL.iter().filter(|(_, name)| exists_on(isa, name)) {
            let suffix = if name.starts_with('T') { "_sum" } else { "" };
            named.push((format!("{name}{suffix}"), self[counter]));
        }
        for &(counter, name) in ChannelCounter::ALL.iter().filter(|(_, name)| exists_on(isa, name)) {
            let values = self.channels.iter().map(|channel| channel[counter]);
            named.push((format!("{name}_sum"), values.clone().sum()));
            if counter.is_recorded_by_channel() {
                named.extend(values.enumerate().map(|(channel, value)| (format!("{name}[{channel}]"), value)));
            }
        }
        named
    }
}

fn exists_on(isa: Isa, name: &str) -> bool {
    match name {
        "TCC_EA_RDREQ_64B" | "TCC_EA_RDREQ_128B" => isa == Isa::Gfx950,
        _ if name.ends_with("_F6F4") => isa == Isa::Gfx950,
        _ if name.ends_with("_F8") || name == "TCC_BUBBLE" => isa.is_cdna3_or_later(),
        _ => true,
    }
}

macro_rules! index {
    ($counts:ty, $counter:ty, $field:tt) => {
        impl Index<$counter> for $counts {
            type Output = u64;

            fn index(&self, counter: $counter) -> &u64 {
                &self.$field[counter as usize]
            }
        }

        impl IndexMut<$counter> for $counts {
            fn index_mut(&mut self, counter: $counter) -> &mut u64 {
                &mut self.$field[counter as usize]
            }
        }
    };
}
index!(Counts, Counter, totals);
index!(ChannelCounts, ChannelCounter, 0);
