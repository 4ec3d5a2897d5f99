//! The words that assembly has for the values of fields, each list in the order of its values. An unused value is "".

use crate::Isa;

pub(crate) const PARTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub(crate) const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
pub(crate) const INDEXED_OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

pub(crate) const MESSAGES: [&str; 16] = [
    "",
    "MSG_INTERRUPT",
    "MSG_GS",
    "MSG_GS_DONE",
    "MSG_SAVEWAVE",
    "MSG_STALL_WAVE_GEN",
    "MSG_HALT_WAVES",
    "MSG_ORDERED_PS_DONE",
    "MSG_EARLY_PRIM_DEALLOC",
    "MSG_GS_ALLOC_REQ",
    "MSG_GET_DOORBELL",
    "",
    "",
    "",
    "",
    "MSG_SYSMSG",
];
pub(crate) const GS_OPERATIONS: [&str; 8] = ["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT", "", "", "", ""];
pub(crate) const SYSTEM_OPERATIONS: [&str; 8] =
    ["", "SYSMSG_OP_ECC_ERR_INTERRUPT", "SYSMSG_OP_REG_RD", "", "SYSMSG_OP_TTRACE_PC", "", "", ""];

/// After `BUF_DATA_FORMAT_`.
pub(crate) const DATA_FORMATS: [&str; 16] = [
    "INVALID",
    "8",
    "16",
    "8_8",
    "32",
    "16_16",
    "10_11_11",
    "11_11_10",
    "10_10_10_2",
    "2_10_10_10",
    "8_8_8_8",
    "32_32",
    "16_16_16_16",
    "32_32_32",
    "32_32_32_32",
    "RESERVED_15",
];
/// After `BUF_NUM_FORMAT_`.
pub(crate) const NUMBER_FORMATS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];

/// Of the bits that we call `glc`, `slc` and `scc`.
pub(crate) fn cache_policies(isa: Isa) -> [&'static str; 3] {
    if isa.is_cdna3_or_later() { ["sc0", "nt", "sc1"] } else { ["glc", "slc", "scc"] }
}

pub(crate) fn hardware_register(isa: Isa, id: usize) -> Option<String> {
    const FROM_1: [&str; 7] = ["MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"];
    const FROM_15: [&str; 5] = ["SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI"];
    const SNAPSHOTS: [&str; 4] = ["DATA", "DATA1", "PC_LO", "PC_HI"];
    match id {
        1..=7 => Some(format!("HW_REG_{}", FROM_1[id - 1])),
        15..=19 => Some(format!("HW_REG_{}", FROM_15[id - 15])),
        20 if isa.is_cdna3_or_later() => Some("HW_REG_XCC_ID".into()),
        21..=24 if isa.is_cdna3_or_later() => Some(format!("HW_REG_SQ_PERF_SNAPSHOT_{}", SNAPSHOTS[id - 21])),
        _ => None,
    }
}
