//! Runs many instructions in one kernel, each from a state of its own, on both kinds of host.

use std::fmt::Write;
use std::num::NonZeroUsize;

use wavetank_gpu::{Allocation, Host, Options};
use wavetank_machine::Machine;

use crate::rig::{Rig, words};

/// The first register of each source, and of the destination.
pub const VECTOR_SOURCES: [usize; 3] = [4, 6, 8];
pub const VECTOR_DESTINATION: usize = 12;
pub const SCALAR_SOURCES: [usize; 2] = [32, 34];
pub const SCALAR_DESTINATION: usize = 36;

/// The scalar registers that an instruction may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalars {
    pub destination: u64,
    pub vcc: u64,
    pub exec: u64,
    pub scc: bool,
}

pub struct Trial {
    pub text: String,
    pub mode: u32,
    pub scalar_sources: [u64; 2],
    pub scalars: Scalars,
    /// `v4` to `v15` of each lane. Empty for a scalar instruction.
    pub lanes: Vec<[u64; 6]>,
}

pub struct Outcome<'a> {
    pub scalars: Scalars,
    words: &'a [u32],
}

impl Outcome<'_> {
    pub fn destination(&self, lane: usize) -> u128 {
        let words = &self.words[4 * lane..];
        u128::from(words[0]) | u128::from(words[1]) << 32 | u128::from(words[2]) << 64 | u128::from(words[3]) << 96
    }
}

const INPUT_BYTES: usize = 64 + 64 * 48;
const OUTPUT_WORDS: usize = 8 + 64 * 4;

/// Between two instructions, a subroutine saves the state and loads the next.
fn kernel(trials: &[&Trial], sets_mode: bool) -> String {
    let set_mode = if sets_mode { "s_setreg_b32 hwreg(HW_REG_MODE), s43" } else { "" };
    let mut text = format!(
        "s_load_dwordx4 s[4:7], s[0:1], 0
        s_waitcnt lgkmcnt(0)
        v_mul_u32_u24 v1, 48, v0
        v_lshlrev_b32 v2, 4, v0
        s_call_b64 s[8:9], begin
        s_mov_b64 s[38:39], vcc
        s_mov_b64 s[40:41], exec
        s_cselect_b32 s42, 1, 0
        s_mov_b64 exec, -1
        s_store_dwordx4 s[36:39], s[6:7], 0
        s_store_dwordx4 s[40:43], s[6:7], 16
        global_store_dwordx4 v2, v[12:15], s[6:7] offset:32
        s_add_u32 s6, s6, {}
        s_addc_u32 s7, s7, 0
        s_waitcnt 0
        load:
        s_load_dwordx16 s[32:47], s[4:5], 0
        global_load_dwordx4 v[4:7], v1, s[4:5] offset:64
        global_load_dwordx4 v[8:11], v1, s[4:5] offset:80
        global_load_dwordx4 v[12:15], v1, s[4:5] offset:96
        s_add_u32 s4, s4, {INPUT_BYTES}
        s_addc_u32 s5, s5, 0
        s_waitcnt 0
        {set_mode}
        s_mov_b64 vcc, s[38:39]
        s_mov_b64 exec, s[40:41]
        s_cmp_lg_u32 s42, 0
        s_setpc_b64 s[10:11]
        begin:
        s_call_b64 s[10:11], load\n",
        4 * OUTPUT_WORDS
    );
    trials.iter().for_each(|trial| writeln!(text, "{}\ns_swappc_b64 s[10:11], s[8:9]", trial.text).unwrap());
    text + "s_dcache_wb"
}

fn input(trials: &[&Trial]) -> Vec<u8> {
    // The subroutine loads one state after the last.
    let mut bytes = vec![0; INPUT_BYTES * (trials.len() + 1)];
    for (trial, record) in trials.iter().zip(bytes.chunks_mut(INPUT_BYTES)) {
        let ([a, b], Scalars { destination, vcc, exec, scc }) = (trial.scalar_sources, trial.scalars);
        let header = [a, b, destination, vcc, exec, u64::from(scc) | u64::from(trial.mode) << 32, 0, 0];
        for (place, pair) in record.as_chunks_mut().0.iter_mut().zip(header.iter().chain(trial.lanes.as_flattened())) {
            *place = pair.to_le_bytes();
        }
    }
    bytes
}

/// Returns the complaints of `check`, which gets each trial's index and outcome. With `directives`, the kernel's
/// descriptor sets the mode, and the trials do not.
pub fn run(
    processor: &str,
    directives: &[&str],
    trials: &[&Trial],
    check: impl Fn(usize, &Outcome) -> Result<(), String>,
) -> Vec<String> {
    let rig = |host| {
        Rig::with(
            Machine::load(processor).unwrap().0,
            Options { threads: NonZeroUsize::MIN, host, ..Options::default() },
        )
    };
    let Some((native, portable)) = rig(Host::detect()).zip(rig(Host::PORTABLE)) else { return Vec::new() };
    assert_eq!(native.processor(), processor);
    let (elf, bytes) = (native.assemble(&kernel(trials, directives.is_empty()), directives), input(trials));
    let [native, portable] = [native, portable].map(|rig| {
        let allocate = |bytes: usize| Allocation::new(&rig.device, bytes as u64).unwrap();
        let (input, output) = (allocate(bytes.len()), allocate(4 * OUTPUT_WORDS * trials.len()));
        input.write(0, &bytes).unwrap();
        rig.run(&rig.load(&elf), 1, 64, &[input.address(), output.address()]);
        words(&output)
    });
    let records = native.chunks(OUTPUT_WORDS).zip(portable.chunks(OUTPUT_WORDS));
    let complaints = records.enumerate().filter_map(|(index, (words, portable))| {
        let pair = |at: usize| u64::from(words[at]) | u64::from(words[at + 1]) << 32;
        let scalars = Scalars { destination: pair(0), vcc: pair(2), exec: pair(4), scc: words[6] != 0 };
        let agreement = if words == portable { Ok(()) } else { Err("the two hosts differ".into()) };
        let complaint = check(index, &Outcome { scalars, words: &words[8..] }).and(agreement).err()?;
        Some(format!("{processor}: {} in mode {:#x}: {complaint}", trials[index].text, trials[index].mode))
    });
    complaints.collect()
}
