//! Instructions that move data between lanes, and DPP.

use std::rc::Rc;

use wavetank_isa::{Isa, Op};

use super::memory::bench::{Case, check, ops_of};
use super::memory::state::State;

pub fn asserted() -> Vec<Op> {
    [single_lanes(), swaps(), crossbar()].into_iter().flat_map(ops_of).collect()
}

/// Gives each active lane of `v12` a lane of `v4`, or zero if that one is inactive.
fn pull(state: &mut State, source: impl Fn(&State, usize) -> usize) {
    for lane in state.lanes() {
        let source = source(state, lane);
        state.v[12][lane] = if state.is_active(source) { state.v[4][source] } else { 0 };
    }
}

fn single_lanes() -> Vec<Case> {
    let first = Case::new("v_readfirstlane_b32 s20, v4", |state| {
        state.s[20] = state.v[4][state.lanes().first().copied().unwrap_or(0)];
    });
    vec![
        Case::new("v_nop", |_| {}),
        Case::new("v_clrexcp", |_| {}),
        Case::new("v_readlane_b32 s20, v4, s8", |state| state.s[20] = state.v[4][state.s[8] as usize % 64]),
        Case::new("v_readlane_b32 s20, v4, m0", |state| state.s[20] = state.v[4][state.m0 as usize % 64]),
        Case::new("v_readlane_b32 s20, v4, 35", |state| state.s[20] = state.v[4][35]),
        Case::new("v_writelane_b32 v12, s8, m0", |state| state.v[12][state.m0 as usize % 64] = state.s[8]),
        Case::new("v_writelane_b32 v12, -3, 35", |state| state.v[12][35] = -3i32 as u32),
        first.clone().given(|state, _| state.exec = 0),
        first.clone().given(|state, _| state.exec <<= 37),
        first,
    ]
}

fn swaps() -> Vec<Case> {
    let mut cases = vec![Case::new("v_swap_b32 v12, v4", |state| {
        for lane in state.lanes() {
            (state.v[12][lane], state.v[4][lane]) = (state.v[4][lane], state.v[12][lane]);
        }
    })];
    for (distance, suffix, source) in
        [(16, "", 4), (32, "", 4), (16, "_e64", 4), (32, "_e64", 4), (16, "", 12), (32, "", 12)]
    {
        let case = Case::new(format!("v_permlane{distance}_swap_b32{suffix} v12, v{source}"), move |state| {
            for low in state.lanes().into_iter().filter(|lane| lane & distance == 0) {
                let high = low + distance;
                (state.v[source][low], state.v[12][high]) = (state.v[12][high], state.v[source][low]);
            }
        });
        // The manual does not say what happens between an active lane and an inactive one.
        cases.push(case.given(|state, _| state.exec = (state.exec & 0xffff) * 0x1_0001_0001_0001));
    }
    cases
}

fn crossbar() -> Vec<Case> {
    let partner = |state: &State, lane: usize| state.v[0][lane].wrapping_add(12) as usize / 4 % 64;
    let mut cases = vec![
        Case::new("ds_bpermute_b32 v12, v0, v4 offset:12", move |state| pull(state, partner)),
        Case::new("ds_permute_b32 v12, v0, v4 offset:12", move |state| {
            let mut received = [0; 64];
            state.lanes().into_iter().for_each(|lane| received[partner(state, lane)] = state.v[4][lane]);
            state.lanes().into_iter().for_each(|lane| state.v[12][lane] = received[lane]);
        }),
    ];
    // The lanes that the first 32 read: from the manual's examples, and from the meaning of LLVM's names.
    let each = |source: fn(usize) -> usize| (0..32).map(source).collect::<Vec<_>>();
    let listed = |list: &str| list.split(',').map(|lane| usize::from_str_radix(lane, 16).unwrap() - 1).collect();
    let swizzles: [(&str, Vec<usize>); 11] = [
        ("swizzle(QUAD_PERM, 2, 0, 3, 3)", each(|lane| lane / 4 * 4 + [2, 0, 3, 3][lane % 4])),
        ("swizzle(SWAP, 4)", each(|lane| if lane % 8 < 4 { lane + 4 } else { lane - 4 })),
        ("swizzle(REVERSE, 16)", each(|lane| lane / 16 * 16 + 15 - lane % 16)),
        ("swizzle(BROADCAST, 8, 5)", each(|lane| lane / 8 * 8 + 5)),
        ("swizzle(BITMASK_PERM, \"01pip\")", each(|lane| 8 + ((lane % 8) ^ 2))),
        ("0xe000", listed("1,11,9,19,5,15,d,1d,3,13,b,1b,7,17,f,1f,2,12,a,1a,6,16,e,1e,4,14,c,1c,8,18,10,20")),
        ("0xe010", listed("1,9,5,d,3,b,7,f,2,a,6,e,4,c,8,10,11,19,15,1d,13,1b,17,1f,12,1a,16,1e,14,1c,18,20")),
        ("0xe01f", each(|lane| lane)),
        ("0xc020", each(|lane| (lane + 1) % 32)),
        ("0xc4a0", each(|lane| (lane + 27) % 32)),
        // The manual's examples of a masked rotation contradict its formula, which this follows.
        ("0xc041", each(|lane| lane % 2 + (lane + 2) % 32 / 2 * 2)),
    ];
    cases.extend(swizzles.map(|(pattern, sources)| {
        Case::new(format!("ds_swizzle_b32 v12, v4 offset:{pattern}"), move |state| {
            pull(state, |_, lane| lane / 32 * 32 + sources[lane % 32]);
        })
    }));
    cases
}

type Source = Rc<dyn Fn(usize) -> Option<usize>>;

fn patterns() -> Vec<(String, Source)> {
    fn pattern(name: impl Into<String>, source: impl Fn(usize) -> Option<usize> + 'static) -> (String, Source) {
        (name.into(), Rc::new(source))
    }
    let row = |lane: usize| lane / 16 * 16;
    let mut patterns = vec![
        pattern("wave_shl:1", |lane| (lane < 63).then_some(lane + 1)),
        pattern("wave_rol:1", |lane| Some(if lane < 63 { lane + 1 } else { 0 })),
        pattern("wave_shr:1", |lane| lane.checked_sub(1)),
        pattern("wave_ror:1", |lane| lane.checked_sub(1).or(Some(63))),
        pattern("row_mirror", move |lane| Some(row(lane) + 15 - lane % 16)),
        pattern("row_half_mirror", |lane| Some(lane / 8 * 8 + 7 - lane % 8)),
        pattern("row_bcast:15", move |lane| row(lane).checked_sub(1)),
        pattern("row_bcast:31", |lane| (lane > 31).then_some(31)),
    ];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [1, 0, 3, 2], [2, 2, 0, 1]] {
        patterns.push(pattern(format!("quad_perm:{order:?}"), move |lane| Some(lane / 4 * 4 + order[lane % 4])));
    }
    for count in 1..16 {
        patterns.extend([
            pattern(format!("row_shl:{count}"), move |lane| (lane % 16 < 16 - count).then_some(lane + count)),
            pattern(format!("row_shr:{count}"), move |lane| (lane % 16 >= count).then(|| lane - count)),
            pattern(format!("row_ror:{count}"), move |lane| Some(row(lane) + (lane + 16 - count) % 16)),
        ]);
    }
    patterns
        .extend((0..16).map(|chosen| pattern(format!("row_newbcast:{chosen}"), move |lane| Some(row(lane) + chosen))));
    patterns
}

/// An instruction, its registers' width in dwords, and its result from its first source, `v8` and its destination.
type Carrier = (&'static str, usize, fn([u64; 3]) -> u64);

fn dpp_cases() -> Vec<Case> {
    let carriers: [Carrier; 5] = [
        ("v_mov_b32_dpp v12, v4", 1, |[moved, ..]| moved),
        ("v_sub_u32_dpp v12, v12, v8", 1, |[moved, other, _]| moved.wrapping_sub(other)),
        ("v_subrev_u32_dpp v12, v4, v8", 1, |[moved, other, _]| other.wrapping_sub(moved)),
        ("v_mov_b64_dpp v[12:13], v[4:5]", 2, |[moved, ..]| moved),
        ("v_fmac_f64_dpp v[12:13], -v[4:5], v[8:9]", 2, |values| {
            let [moved, other, sum] = values.map(f64::from_bits);
            (-moved).mul_add(other, sum).to_bits()
        }),
    ];
    let (mut rng, mut cases) = (fastrand::Rng::with_seed(3), Vec::new());
    for (name, source) in patterns() {
        let is_new = name.contains("newbcast");
        let forms = carriers.into_iter().filter(|carrier| carrier.1 == 1 || is_new);
        for ((text, words, result), reads_zero) in forms.flat_map(|carrier| [(carrier, false), (carrier, true)]) {
            let (rows, banks) = if text.starts_with("v_mov") { (15, 15) } else { (rng.u8(1..16), rng.u8(1..16)) };
            let (source, first) = (source.clone(), if text.contains("v12, v12") { 12 } else { 4 });
            let bound = if reads_zero { " bound_ctrl:1" } else { "" };
            let case = Case::new(format!("{text} {name} row_mask:{rows} bank_mask:{banks}{bound}"), move |state| {
                let before = state.clone();
                let get = |register: usize, lane: usize| before.get(register, words, lane) as u64;
                for lane in
                    before.lanes().into_iter().filter(|lane| rows >> (lane / 16) & banks >> (lane % 16 / 4) & 1 != 0)
                {
                    let moved =
                        source(lane).filter(|&source| before.is_active(source)).map(|source| get(first, source));
                    if let Some(moved) = moved.or(reads_zero.then_some(0)) {
                        state.set(12, words, lane, result([moved, get(8, lane), get(12, lane)]).into());
                    }
                }
            });
            // With a clear bit in their exponents, the doubles are finite.
            let finite = case.given(|state, _| {
                [5, 9, 13].into_iter().for_each(|high| state.v[high] = state.v[high].map(|bits| bits & !(1 << 30)))
            });
            cases.push(finite.on(|isa| !is_new || Isa::is_cdna2_or_later(isa)));
        }
    }
    cases
}

#[test]
fn lanes_are_read_written_and_swapped() {
    check([single_lanes(), swaps()].concat());
}

#[test]
fn the_crossbar_permutes_and_swizzles() {
    check(crossbar());
}

#[test]
fn dpp_patterns_masks_and_bounds() {
    check(dpp_cases());
}
