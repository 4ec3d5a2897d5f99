//! Sorts mnemonics into the classes that counters tell apart.

const TRANSCENDENTAL: &[&str] = &["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"];

/// Every SOPP instruction that no other class claims.
const CONTROL: &[&str] = &[
    "s_endpgm",
    "s_wakeup",
    "s_setkill",
    "s_sethalt",
    "s_setprio",
    "s_sendmsg",
    "s_trap",
    "s_icache_inv",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
];

const SCALAR_MEMORY: &[&str] =
    &["s_load_", "s_store_", "s_buffer_", "s_scratch_", "s_atomic_", "s_dcache_", "s_mem", "s_atc_"];

/// The first class with a matching prefix wins.
const PREFIXES: &[(&str, &[&str])] = &[
    ("graphics", &["image_", "exp", "v_interp_"]),
    ("matrix", &["v_mfma_", "v_smfmac_"]),
    ("transcendental", TRANSCENDENTAL),
    ("vector_alu", &["v_"]),
    ("lds", &["ds_"]),
    ("branch", &["s_branch", "s_cbranch_", "s_call_", "s_setpc_", "s_swappc_", "s_rfe_"]),
    ("wait", &["s_waitcnt", "s_nop", "s_sleep"]),
    ("barrier", &["s_barrier"]),
    ("control", CONTROL),
    ("scalar_memory", SCALAR_MEMORY),
    ("scalar_alu", &["s_"]),
];

pub fn of(mnemonic: &str) -> &'static str {
    let matching = PREFIXES.iter().find(|(_, prefixes)| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix)));
    matching.map_or("vector_memory", |(class, _)| class)
}
