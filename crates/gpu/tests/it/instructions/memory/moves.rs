//! Loads and stores of every width, in every way of addressing.

use wavetank_exec::{BadAccess, Cause, Reason, Region};
use wavetank_isa::{Isa, Op};

use super::bench::Case;
use super::state::{ARENA, Dice, LDS_BYTES, SCRATCH, State, registers};
use super::ways::{BUFFER_WAYS, Element, OTHER_WAYS, Way, in_lds};

/// The end of a name in vector memory and in LDS, the bytes, and whether they are signed.
const LOADS: [(&str, &str, usize, bool); 8] = [
    ("ubyte", "u8", 1, false),
    ("sbyte", "i8", 1, true),
    ("ushort", "u16", 2, false),
    ("sshort", "i16", 2, true),
    ("dword", "b32", 4, false),
    ("dwordx2", "b64", 8, false),
    ("dwordx3", "b96", 12, false),
    ("dwordx4", "b128", 16, false),
];
const STORES: [(&str, &str, usize); 6] = [
    ("byte", "b8", 1),
    ("short", "b16", 2),
    ("dword", "b32", 4),
    ("dwordx2", "b64", 8),
    ("dwordx3", "b96", 12),
    ("dwordx4", "b128", 16),
];

fn loaded(state: &State, way: Way, lane: usize, bytes: usize, signed: bool) -> u128 {
    let (value, spare) = (state.read(&way.places(state, lane, Element { bytes, is_whole: false })), 128 - 8 * bytes);
    if signed { ((value << spare) as i128 >> spare) as u128 } else { value }
}

fn aimed(case: Case, way: Way, bytes: usize) -> Case {
    case.given(move |state, dice| way.aim(state, dice, Element { bytes, is_whole: false })).on(|isa| way.exists_on(isa))
}

fn load(way: Way, name: &str, bytes: usize, signed: bool, destination: usize) -> Case {
    let (words, is_half, is_high) = (bytes.div_ceil(4), name.contains("d16"), name.ends_with("_hi"));
    let text = format!("{name} {}", way.operands(&registers('v', destination, words), ""));
    let model = move |state: &mut State| {
        for lane in state.lanes() {
            match loaded(state, way, lane, bytes, signed) {
                value if is_half => state.set_half(destination, lane, is_high, value as u32),
                value => state.set(destination, words, lane, value),
            }
        }
    };
    aimed(Case::new(text, model), way, bytes)
}

fn store(way: Way, name: &str, bytes: usize) -> Case {
    let shift = if name.ends_with("_hi") { 16 } else { 0 };
    let text = format!("{name} {}", way.operands("", &registers('v', 4, bytes.div_ceil(4))));
    let model = move |state: &mut State| {
        for lane in state.lanes() {
            state.write(&way.places(state, lane, Element { bytes, is_whole: false }), state.get(4, 4, lane) >> shift);
        }
    };
    aimed(Case::new(text, model), way, bytes)
}

pub fn aim_m0(state: &mut State, dice: &mut Dice) {
    state.m0 = 4 * dice.rng.u32(8..40) + if dice.is_ragged() { LDS_BYTES as u32 - 256 } else { 0 };
}

/// Each lane has a dword of LDS, or four if it loads three or four.
fn load_to_lds(way: Way, text: String, bytes: usize, signed: bool) -> Case {
    let model = move |state: &mut State| {
        for lane in state.lanes() {
            let address = state.m0.wrapping_add_signed(way.offset()) + lane as u32 * if bytes > 4 { 16 } else { 4 };
            state.write(&in_lds(address, bytes.max(4)), loaded(state, way, lane, bytes, signed));
        }
    };
    aimed(Case::new(text, model), way, bytes).given(aim_m0).on(|isa| bytes <= 4 || isa == Isa::Gfx950)
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for way in OTHER_WAYS.into_iter().chain(BUFFER_WAYS).chain([Way::Lds]) {
        let name = |verb: &str, lds_verb: &str, suffix: &str, lds_suffix: &str| match way {
            Way::Lds => format!("ds_{lds_verb}_{lds_suffix}"),
            _ => format!("{}_{verb}_{suffix}", way.family()),
        };
        for (suffix, lds_suffix, bytes, signed) in LOADS {
            let whole = name("load", "read", suffix, lds_suffix);
            cases.push(load(way, &whole, bytes, signed, 12));
            if bytes >= 4 {
                // The result may overwrite the address.
                cases.push(load(way, &whole, bytes, signed, 0));
            } else if suffix != "sshort" {
                let halves = ["d16", "d16_hi"].map(|half| format!("{}_{half}", whole.replace("ushort", "short")));
                cases.extend(halves.map(|name| load(way, &name, bytes, signed, 12)));
            }
            if bytes != 8 && !matches!(way, Way::Flat | Way::Lds) {
                let (own, operands) = (format!("{}_load_lds_{suffix}", way.family()), way.operands("", ""));
                let flagged = load_to_lds(way, format!("{whole} {operands} lds"), bytes, signed);
                cases.push(flagged.on(|isa| way.family() == "buffer" || !isa.is_cdna3_or_later()));
                cases.extend(Op::by_name(&own).map(|_| load_to_lds(way, format!("{own} {operands}"), bytes, signed)));
            }
        }
        for (suffix, lds_suffix, bytes) in STORES {
            let whole = name("store", "write", suffix, lds_suffix);
            cases.push(store(way, &whole, bytes));
            cases.extend((bytes < 4).then(|| store(way, &format!("{whole}_d16_hi"), bytes)));
        }
    }
    let caches = ["buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbl2", "buffer_invl2", "buffer_inv"];
    cases.extend(caches.map(|name| Case::new(name, |_| {})));
    cases.extend(special_forms());
    cases.extend(rewritten_addresses());
    cases.extend(faults());
    cases
}

fn special_forms() -> Vec<Case> {
    let from_lds = Case::new("buffer_store_lds_dword s[8:11], s12 offset:8 lds", |state| {
        for lane in state.lanes() {
            let value = state.read(&in_lds(state.m0 + 8 + 4 * lane as u32, 4));
            state.write(&Way::ByLane.places(state, lane, Element { bytes: 4, is_whole: false }), value);
        }
    });
    let dword = |way: Way| {
        move |state: &mut State| {
            state.lanes().into_iter().for_each(|lane| state.v[12][lane] = loaded(state, way, lane, 4, false) as u32);
        }
    };
    let with_tfe = Case::new("buffer_load_dword v[12:13], v0, s[8:11], s12 offen offset:8 tfe", dword(Way::Raw));
    let through_agpr = "global_load_dword a2, v[0:1], off offset:-24; v_accvgpr_read_b32 v12, a2";
    // The resource is the one that a kernel is given for its scratch, and its scalar offset is for the whole wave.
    let private = "s_mov_b64 s[72:73], flat_scratch; s_bitset1_b32 s73, 31; s_mov_b32 s74, -1; s_mov_b32 s75, 0xe00fac;
        s_movk_i32 s76, 4 * 64; >buffer_store_dwordx2 v[4:5], v0, s[72:75], s76 offen offset:4";
    let private = Case::new(private, |state| {
        for lane in state.lanes() {
            let first = SCRATCH + 64 * lane + state.v[0][lane] as usize + 8;
            state.write(&(first..first + 8).map(Some).collect::<Vec<_>>(), state.get(4, 2, lane));
        }
    });
    vec![
        aimed(from_lds, Way::ByLane, 4).given(aim_m0),
        aimed(with_tfe, Way::Raw, 4).on(|isa| !isa.is_cdna2_or_later()),
        aimed(Case::new(through_agpr, dword(Way::Global)), Way::Global, 4).on(Isa::has_unified_vgprs),
        aimed(private, Way::ScratchByVector, 8).on(|isa| !isa.has_architected_flat_scratch()),
    ]
}

/// A block surveys an address register once. Whatever writes it between two loads, the second must see that.
fn rewritten_addresses() -> Vec<Case> {
    type Change = fn(&mut State);
    let changes: [(&str, Change); 6] = [
        ("v_mov_b32 v0, v2", |state| state.v[0] = state.v[2]),
        ("v_swap_b32 v2, v0", |state| state.v.swap(0, 2)),
        ("v_swap_b32 v0, v2", |state| state.v.swap(0, 2)),
        ("v_lshlrev_b64 v[0:1], 0, v[2:3]", |state| (state.v[0], state.v[1]) = (state.v[2], state.v[3])),
        ("v_readlane_b32 s20, v2, 9; v_writelane_b32 v0, s20, 9", |state| {
            (state.s[20], state.v[0][9]) = (state.v[2][9], state.v[2][9]);
        }),
        ("ds_swizzle_b32 v0, v2 offset:0x1f", |state| state.v[0] = state.v[2]),
    ];
    let ways =
        [(Way::Lds, "ds_read_b32"), (Way::Global, "global_load_dword"), (Way::GlobalFromBase, "global_load_dword")];
    let mut cases = Vec::new();
    for ((way, name), (text, change)) in ways.into_iter().flat_map(|way| changes.map(|change| (way, change))) {
        let loads =
            |first: usize| (first..first + 4).map(|row| format!("{name} {};", way.operands(&format!("v{row}"), "")));
        let text = format!("{} {text}; {}", loads(8).collect::<String>(), loads(12).collect::<String>());
        let read = move |state: &State| std::array::from_fn(|lane| loaded(state, way, lane, 4, false) as u32);
        let case = Case::new(text, move |state| {
            let first = read(state);
            change(state);
            let second = read(state);
            state.v[8..12].fill(first);
            state.v[12..].fill(second);
        });
        cases.push(aimed(case, way, 4).given(|state, _| {
            state.exec = u64::MAX;
            (state.v[2], state.v[3]) = (state.v[0].map(|address| address + 64), state.v[1]);
        }));
    }
    // A run of reads is fused. It gives up at the last, after one of them has overwritten its own address.
    let fused = "ds_read_b32 v8, v2; ds_read_b32 v9, v0 offset:8; ds_read_b32 v10, v0 offset:8;
        ds_read_b32 v0, v0 offset:8; ds_read_b32 v8, v2 offset:4096";
    let fused = Case::new(fused, |state| {
        for lane in state.lanes() {
            let value = loaded(state, Way::Lds, lane, 4, false) as u32;
            for (row, value) in [(8, 0), (9, value), (10, value), (0, value)] {
                state.v[row][lane] = value;
            }
        }
    });
    cases.push(aimed(fused, Way::Lds, 4).given(|state, _| state.v[2] = [0; 64]));
    cases
}

/// One lane goes too far, and then no lane has written anything.
fn faults() -> Vec<Case> {
    let overrun = Case::new("global_store_dwordx2 v0, v[4:5], s[8:9] offset:-24", |state| {
        let region = Region { start: state.bases[1], len: ARENA as u64, writable: true, borrowed: false };
        let reason = Reason::Freed(Region { start: region.end(), len: super::bench::MARGIN, ..region });
        state.fault = Some(Cause::Memory(BadAccess { address: region.end() - 4, len: 8, write: true, reason }));
    });
    let overflow = Case::new("scratch_load_dwordx2 v[12:13], v0, off offset:8", |state| {
        state.fault = Some(Cause::Scratch { offset: 57, len: 8, write: false, size: 64 });
    });
    vec![
        aimed(overrun, Way::GlobalFromBase, 8).given(|state, _| state.v[0][20] = ARENA as u32 - 4),
        aimed(overflow, Way::ScratchByVector, 8).given(|state, _| state.v[0][20] = 49),
    ]
}
