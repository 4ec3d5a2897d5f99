//! The LDS instructions that have no kin in vector memory.

use wavetank_isa::{Isa, Op};

use super::atomics::{self, Atomic};
use super::bench::Case;
use super::moves::aim_m0;
use super::state::{LDS_BYTES, State, registers};
use super::ways::{Element, Way, in_lds};

/// The instructions with two addresses. Lanes are `step` bytes apart, and never overlap in part.
fn two_addresses(words: usize, infix: &str, offsets: [u32; 2], step: u32) -> [Case; 3] {
    let (bytes, bits) = (4 * words, 32 * words);
    let unit = bytes as u32 * if infix.is_empty() { 1 } else { 64 };
    let places =
        move |state: &State, lane: usize| offsets.map(|offset| in_lds(state.v[0][lane] + offset * unit, bytes));
    let case = |text: String, reads: bool, writes: bool| {
        let case = Case::new(format!("{text} offset0:{} offset1:{}", offsets[0], offsets[1]), move |state| {
            for lane in state.lanes() {
                let [first, second] = places(state, lane);
                if reads {
                    state.set(12, 2 * words, lane, state.read(&first) | state.read(&second) << bits);
                }
                if writes {
                    // With equal offsets, only the first data is written.
                    state.write(&second, state.get(8, words, lane));
                    state.write(&first, state.get(4, words, lane));
                }
            }
        });
        case.given(move |state, dice| {
            let start = if dice.is_ragged() { LDS_BYTES as u32 - 1280 } else { 0 };
            state.v[0] = dice.slots(64).map(|slot| start + slot * step);
        })
    };
    let (result, data) = (registers('v', 12, 2 * words), [4, 8].map(|first| registers('v', first, words)).join(", "));
    [
        case(format!("ds_read2{infix}_b{bits} {result}, v0"), true, false),
        case(format!("ds_write2{infix}_b{bits} v0, {data}"), false, true),
        case(format!("ds_wrxchg2{infix}_rtn_b{bits} {result}, v0, {data}"), true, true),
    ]
}

/// The data is `distance` dwords away, which the offset or the address register says.
fn second_source(atomic: Atomic, distance: i32, is_in_register: bool) -> Option<Case> {
    let op = Op::by_name(&format!("ds_{}_src2_{}", atomic.0, atomic.1))?;
    let (bytes, field) = (4 * atomic.words(), distance as u32 & 0x7fff);
    let case = Case::new(format!("{op} v0 offset:{}", if is_in_register { 0x8000 } else { field }), move |state| {
        for lane in state.lanes() {
            let address = state.v[0][lane] & 0x1_ffff;
            let (own, other) = (in_lds(address, bytes), in_lds(address.wrapping_add_signed(4 * distance), bytes));
            state.write(&own, atomic.apply(state, true, [state.read(&own), state.read(&other), 0]));
        }
    });
    Some(case.given(move |state, dice| {
        atomic.prepare(state, dice);
        state.v[0] =
            dice.slots(64).map(|slot| (1024 + slot * bytes as u32) | if is_in_register { field << 17 } else { 0 });
    }))
}

/// Each 16 lanes name the pieces of a matrix of 16 columns, in reading order, and each receives a column.
fn transposed(name: &str, words: usize, bits: usize) -> Case {
    let element = Element { bytes: 4 * words, is_whole: true };
    let case = Case::new(format!("{name} {}", Way::Lds.operands(&registers('v', 12, words), "")), move |state| {
        for first in (0..64).step_by(16) {
            let pieces = (first..first + 16).map(|lane| state.read(&Way::Lds.places(state, lane, element)));
            let split = |piece: u128| (0..32 * words).step_by(bits).map(move |low| piece >> low & ((1 << bits) - 1));
            let matrix: Vec<u128> = pieces.flat_map(split).collect();
            for column in 0..16 {
                let value = matrix.chunks(16).rev().fold(0, |value, row| value << bits | row[column]);
                state.set(12, words, first + column, value);
            }
        }
    });
    case.given(move |state, dice| {
        state.exec = u64::MAX;
        Way::Lds.aim(state, dice, element);
    })
}

fn counter(name: &str, step: i128) -> Case {
    let case = Case::new(format!("{name} v12 offset:8"), move |state| {
        let places = in_lds(state.m0 + 8, 4);
        let old = state.read(&places);
        state.write(&places, old.wrapping_add_signed(step * i128::from(state.exec.count_ones())));
        state.lanes().into_iter().for_each(|lane| state.set(12, 1, lane, old));
    });
    case.given(aim_m0)
}

/// `kind` is the type that M0 names.
fn direct(kind: u32, bytes: usize, signed: bool) -> Case {
    let case = Case::new("v_add_u32 v12, src_lds_direct, v4", move |state| {
        let (bits, spare) = (state.read(&in_lds(state.m0 & 0xffff, bytes)) as u32, 32 - 8 * bytes);
        let value = if signed { ((bits << spare) as i32 >> spare) as u32 } else { bits };
        state.lanes().into_iter().for_each(|lane| state.v[12][lane] = state.v[4][lane].wrapping_add(value));
    });
    case.given(aim_m0).given(move |state, _| state.m0 |= kind << 16).on(|isa| !isa.is_cdna2_or_later())
}

pub fn direct_cases() -> Vec<Case> {
    vec![direct(0, 1, false), direct(1, 2, false), direct(2, 4, false), direct(4, 1, true), direct(5, 2, true)]
}

/// A kernel has no GDS: reads give zero, writes are dropped, and TRAPSTS notes a memory violation.
fn global_data_share() -> [Case; 3] {
    let forms = [("ds_read_b64 v[12:13], v0", 2), ("ds_write_b32 v0, v4", 0), ("ds_add_rtn_u32 v12, v0, v4", 1)];
    forms.map(|(text, words)| {
        let case = Case::new(format!(">{text} gds; s_getreg_b32 s20, hwreg(HW_REG_TRAPSTS)"), move |state| {
            state.lanes().into_iter().for_each(|lane| state.set(12, words, lane, 0));
            state.s[20] = 1 << 8;
        });
        let aimed = case.given(|state, dice| Way::Lds.aim(state, dice, Element { bytes: 4, is_whole: true }));
        aimed.on(|isa| !Isa::is_cdna2_or_later(isa))
    })
}

pub fn cases() -> Vec<Case> {
    let by_lane = |state: &State, lane: usize| in_lds((state.m0 & 0xffff) + 8 + 4 * lane as u32, 4);
    let read_by_lane = Case::new("ds_read_addtid_b32 v12 offset:8", move |state| {
        state.lanes().into_iter().for_each(|lane| state.set(12, 1, lane, state.read(&by_lane(state, lane))));
    });
    let write_by_lane = Case::new("ds_write_addtid_b32 v4 offset:8", move |state| {
        state.lanes().into_iter().for_each(|lane| state.write(&by_lane(state, lane), state.get(4, 1, lane)));
    });
    let mut cases = vec![
        Case::new("ds_nop", |_| {}),
        counter("ds_append", 1),
        counter("ds_consume", -1),
        transposed("ds_read_b64_tr_b16", 2, 16),
        transposed("ds_read_b64_tr_b8", 2, 8),
        transposed("ds_read_b96_tr_b6", 3, 6),
        transposed("ds_read_b64_tr_b4", 2, 4),
    ];
    cases.extend([read_by_lane, write_by_lane].map(|case| case.given(aim_m0).given(|state, _| state.m0 |= 7 << 16)));
    for words in [1, 2] {
        let bytes = 4 * words as u32;
        let forms = [
            ("", [0, 1], 2),
            ("", [3, 2], 2),
            ("", [5, 5], 1),
            ("", [140, 2], 1),
            ("st64", [1, 3], 1),
            ("st64", [2, 0], 1),
        ];
        cases.extend(
            forms.into_iter().flat_map(|(infix, offsets, step)| two_addresses(words, infix, offsets, step * bytes)),
        );
    }
    for atomic in atomics::of_lds().chain([Atomic("write", "b32"), Atomic("write", "b64")]) {
        let forms = [(200, false), (-200, false), (-130, true), (300, true)];
        cases.extend(
            forms.into_iter().filter_map(|(distance, in_register)| second_source(atomic, distance, in_register)),
        );
    }
    cases.extend(global_data_share());
    cases
}
