//! The counters that diagnoses and the roofline read.

macro_rules! counters {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Counter {
            $($variant,)*
        }

        /// In the order of [`Counter`].
        pub const NAMES: &[&str] = &[$($name,)*];
    };
}

counters! {
    GpuCycles "GRBM_GUI_ACTIVE",
    BusyCuCycles "SQ_BUSY_CU_CYCLES",
    Waves "SQ_WAVES",
    WaveQuads "SQ_WAVE_CYCLES",
    WaveLevel "SQ_LEVEL_WAVES_ACCUM",
    WaitQuads "SQ_WAIT_ANY",
    IssueWaitQuads "SQ_WAIT_INST_ANY",
    Instructions "SQ_INSTS",
    ValuInstructions "SQ_INSTS_VALU",
    ValuQuads "SQ_ACTIVE_INST_VALU",
    ValuLaneQuads "SQ_THREAD_CYCLES_VALU",
    ScalarInstructions "SQ_INSTS_SALU",
    ScalarQuads "SQ_ACTIVE_INST_SCA",
    MatrixCycles "SQ_VALU_MFMA_BUSY_CYCLES",
    AddF16 "SQ_INSTS_VALU_ADD_F16",
    MulF16 "SQ_INSTS_VALU_MUL_F16",
    FmaF16 "SQ_INSTS_VALU_FMA_F16",
    TransF16 "SQ_INSTS_VALU_TRANS_F16",
    AddF32 "SQ_INSTS_VALU_ADD_F32",
    MulF32 "SQ_INSTS_VALU_MUL_F32",
    FmaF32 "SQ_INSTS_VALU_FMA_F32",
    TransF32 "SQ_INSTS_VALU_TRANS_F32",
    AddF64 "SQ_INSTS_VALU_ADD_F64",
    MulF64 "SQ_INSTS_VALU_MUL_F64",
    FmaF64 "SQ_INSTS_VALU_FMA_F64",
    TransF64 "SQ_INSTS_VALU_TRANS_F64",
    MopsF6F4 "SQ_INSTS_VALU_MFMA_MOPS_F6F4",
    MopsF8 "SQ_INSTS_VALU_MFMA_MOPS_F8",
    MopsF16 "SQ_INSTS_VALU_MFMA_MOPS_F16",
    MopsBf16 "SQ_INSTS_VALU_MFMA_MOPS_BF16",
    MopsF32 "SQ_INSTS_VALU_MFMA_MOPS_F32",
    MopsF64 "SQ_INSTS_VALU_MFMA_MOPS_F64",
    MopsI8 "SQ_INSTS_VALU_MFMA_MOPS_I8",
    LdsInstructions "SQ_INSTS_LDS",
    LdsCycles "SQ_LDS_IDX_ACTIVE",
    LdsConflictCycles "SQ_LDS_BANK_CONFLICT",
    InstructionFetches "SQC_ICACHE_REQ",
    InstructionMisses "SQC_ICACHE_MISSES",
    VmemInstructions "SQ_INSTS_VMEM",
    VmemLoads "SQ_INSTS_VMEM_RD",
    VmemStores "SQ_INSTS_VMEM_WR",
    AddressedInstructions "TA_TOTAL_WAVEFRONTS_sum",
    FlatLoads "TA_FLAT_READ_WAVEFRONTS_sum",
    FlatStores "TA_FLAT_WRITE_WAVEFRONTS_sum",
    BufferInstructions "TA_BUFFER_WAVEFRONTS_sum",
    BufferLoads "TA_BUFFER_READ_WAVEFRONTS_sum",
    BufferStores "TA_BUFFER_WRITE_WAVEFRONTS_sum",
    L1Accesses "TCP_TOTAL_CACHE_ACCESSES_sum",
    L2Reads "TCP_TCC_READ_REQ_sum",
    L2Writes "TCP_TCC_WRITE_REQ_sum",
    L2ReturningAtomics "TCP_TCC_ATOMIC_WITH_RET_REQ_sum",
    L2PostedAtomics "TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum",
    FabricReads "TCC_EA_RDREQ_sum",
    FabricReads32 "TCC_EA_RDREQ_32B_sum",
    FabricReads64 "TCC_EA_RDREQ_64B_sum",
    FabricReads128 "TCC_BUBBLE_sum",
    FabricWrites "TCC_EA_WRREQ_sum",
    FabricWrites64 "TCC_EA_WRREQ_64B_sum",
    DramReads "TCC_EA_RDREQ_DRAM_sum",
    DramWrites "TCC_EA_WRREQ_DRAM_sum",
    UncachedReads32 "TCC_EA_RD_UNCACHED_32B_sum",
    UncachedWrites32 "TCC_EA_WR_UNCACHED_32B_sum",
}
