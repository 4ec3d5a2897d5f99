//! Scalar memory. The data is in the registers from `s32` on.

use super::atomics::{Atomic, INTEGERS};
use super::bench::{CYCLES, Case, REAL_TIME};
use super::state::{ARENA, SCRATCH, State, registers};

/// The operand, whether it adds `s12` or M0, and its immediate.
const OFFSETS: [(&str, bool, i64); 5] =
    [("24", false, 24), ("s12", true, 0), ("m0", true, 0), ("s12 offset:16", true, 16), ("-8", false, -8)];

/// Cases for each form of offset. The model is given the places of the bytes.
fn accesses(
    name: &str,
    words: usize,
    suffix: &str,
    model: impl Fn(&mut State, &[Option<usize>]) + Copy + 'static,
) -> Vec<Case> {
    let (is_buffer, is_atomic) = (name.contains("buffer"), name.contains("atomic"));
    let (scale, base) =
        (if name.contains("scratch") { 64 } else { 1 }, registers('s', 8, if is_buffer { 4 } else { 2 }));
    let bytes = 4 * if name.contains("cmpswap") { words / 2 } else { words };
    let forms = OFFSETS.into_iter().filter(|form| form.2 >= 0 || !is_buffer).take(if is_atomic { 2 } else { 5 });
    let case = |(operand, adds_register, immediate): (&str, bool, i64)| {
        let case =
            Case::new(format!("{name} {}, {base}, {operand}{suffix}", registers('s', 32, words)), move |state| {
                let offset = immediate + if adds_register { scale * i64::from(state.s[12]) } else { 0 };
                let first = state.global((state.pair(8) & ((1 << 48) - 1)).wrapping_add_signed(offset) & !3);
                let size = i64::from(state.s[10] * (state.s[9] >> 16).max(1));
                let end = |byte: usize| offset / 4 * 4 + if is_atomic { bytes } else { byte / 4 * 4 + 4 } as i64;
                let places: Vec<_> =
                    (0..bytes).map(|byte| (!is_buffer || end(byte) <= size).then_some(first + byte)).collect();
                model(state, &places);
            });
        case.given(move |state, dice| {
            let stride = if is_buffer { dice.pick(&[0, 4]) } else { 0 };
            state.set_pair(8, (state.bases[0] + 64) | u64::from(stride) << 48);
            state.s[10] = if dice.is_ragged() { 4 * dice.rng.u32(3..10) } else { 1000 } / stride.max(1);
            // The two low bits of an address are ignored.
            state.s[12] = 16 + if is_buffer { 0 } else { dice.rng.u32(..4) };
            state.m0 = state.s[12];
        })
    };
    forms.map(case).collect()
}

fn data(state: &State, first: usize, words: usize) -> u128 {
    state.s[first..first + words].iter().rev().fold(0, |value, &word| value << 32 | u128::from(word))
}

fn load(state: &mut State, places: &[Option<usize>]) {
    places.chunks(4).enumerate().for_each(|(word, places)| state.s[32 + word] = state.read(places) as u32);
}

fn atomics(name: &str, atomic: Atomic, returns: bool) -> impl Iterator<Item = Case> + use<> {
    let (words, compares) = (atomic.words(), atomic.0 == "cmpst");
    let cases = accesses(name, words << u8::from(compares), if returns { " glc" } else { "" }, move |state, places| {
        let operands =
            [state.read(places), data(state, if compares { 32 + words } else { 32 }, words), data(state, 32, words)];
        if returns {
            load(state, places);
        }
        state.write(places, atomic.apply(state, false, operands));
    });
    cases.into_iter().map(move |case| {
        case.given(move |state, dice| {
            atomic.prepare(state, dice);
            (0..4).for_each(|word| state.s[32 + word] = state.v[4 + word][0]);
            if compares && dice.rng.bool() {
                let expected = data(state, 32 + words, words).to_le_bytes();
                state.memory[..256].chunks_mut(4 * words).for_each(|word| word.copy_from_slice(&expected[..4 * words]));
            }
        })
    })
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for family in ["s", "s_buffer", "s_scratch"] {
        for (suffix, words) in [("", 1), ("x2", 2), ("x4", 4), ("x8", 8), ("x16", 16)] {
            if words <= 4 || family != "s_scratch" {
                cases.extend(accesses(&format!("{family}_load_dword{suffix}"), words, "", load));
            }
            if words <= 4 {
                let store = move |state: &mut State, places: &[_]| state.write(places, data(state, 32, words));
                cases.extend(accesses(&format!("{family}_store_dword{suffix}"), words, "", store));
            }
        }
    }
    for (family, returns) in [("s", false), ("s", true), ("s_buffer", false), ("s_buffer", true)] {
        for (name, operation, [narrow, wide]) in INTEGERS {
            cases.extend(atomics(&format!("{family}_atomic_{name}"), Atomic(operation, narrow), returns));
            cases.extend(atomics(&format!("{family}_atomic_{name}_x2"), Atomic(operation, wide), returns));
        }
    }
    // A compiler may widen an aligned load past the end of its data. It must not see the host's bytes there.
    let widened = Case::new("s_load_dwordx4 s[32:35], s[8:9], 0", |state| {
        load(state, &(ARENA - 8..ARENA + 8).map(|place| (place < ARENA).then_some(place)).collect::<Vec<_>>());
    });
    cases.push(widened.given(|state, _| state.set_pair(8, state.bases[0] + ARENA as u64 - 8)));
    // The wave's own scratch is seen as it lies in memory: a dword of each lane in turn.
    let of_lanes =
        || (3..5).flat_map(|lane| (8..12).map(move |byte| Some(SCRATCH + 64 * lane + byte))).collect::<Vec<_>>();
    let in_scratch = [
        Case::new("s_scratch_load_dwordx2 s[32:33], flat_scratch, s12 offset:12", move |state| {
            load(state, &of_lanes())
        }),
        Case::new("s_scratch_store_dwordx2 s[32:33], flat_scratch, s12 offset:12", move |state| {
            state.write(&of_lanes(), data(state, 32, 2));
        }),
    ];
    cases.extend(in_scratch.map(|case| case.given(|state, _| state.s[12] = 8).on(|isa| !isa.is_cdna3_or_later())));
    cases.push(Case::new("s_memtime s[32:33]", |state| state.set_pair(32, CYCLES)));
    cases.push(Case::new("s_memrealtime s[32:33]", |state| state.set_pair(32, REAL_TIME)));
    let hints = [
        "s_dcache_inv",
        "s_dcache_inv_vol",
        "s_dcache_wb",
        "s_dcache_wb_vol",
        "s_dcache_discard s[8:9], 0",
        "s_dcache_discard_x2 s[8:9], 0",
        "s_atc_probe 7, s[8:9], 0",
        "s_atc_probe_buffer 7, s[8:11], 0",
    ];
    cases.extend(hints.map(|text| Case::new(text, |_| {})));
    cases
}
