//! Branches, calls, hardware registers, register indexing, waits and messages.

use wavetank_exec::{Cause, PRIVATE_APERTURE, SHARED_APERTURE};
use wavetank_gpu::FailureKind;
use wavetank_isa::{Isa, Op};

use super::memory::bench::{Case, HARDWARE_IDS, check, ops_of};
use super::memory::state::{LDS_BYTES, State};
use crate::rig::{Rig, words};

/// What only a trap handler, a debugger or graphics can use.
const REFUSED: [&str; 6] = [
    "s_rfe_b64 s[4:5]",
    "s_rfe_restore_b64 s[4:5], s6",
    "s_sethalt 1",
    "s_setkill 1",
    "s_sendmsghalt sendmsg(MSG_INTERRUPT)",
    "ds_ordered_count v0, v1 gds",
];
const INDEXING: u32 = 1 << 27;

pub fn refused() -> Vec<Op> {
    REFUSED.iter().map(|text| Op::by_name(text.split(' ').next().unwrap()).unwrap()).collect()
}

pub fn asserted() -> Vec<Op> {
    ops_of(cases())
}

fn cases() -> Vec<Case> {
    [branches(), forks(), hardware_registers(), indexing(), waits_and_messages()].concat()
}

fn branches() -> Vec<Case> {
    type Condition = fn(&State) -> bool;
    let conditions: [(&str, Condition); 11] = [
        ("s_branch", |_| true),
        ("s_cbranch_scc0", |state| !state.scc),
        ("s_cbranch_scc1", |state| state.scc),
        ("s_cbranch_vccz", |state| state.vcc == 0),
        ("s_cbranch_vccnz", |state| state.vcc != 0),
        ("s_cbranch_execz", |state| state.exec == 0),
        ("s_cbranch_execnz", |state| state.exec != 0),
        ("s_cbranch_cdbgsys", |_| false),
        ("s_cbranch_cdbguser", |_| false),
        ("s_cbranch_cdbgsys_or_user", |_| false),
        ("s_cbranch_cdbgsys_and_user", |_| false),
    ];
    let mut cases = Vec::new();
    for (name, is_taken) in conditions {
        let case = Case::new(format!(">{name} 1; s_mov_b32 s20, 1; s_mov_b32 s21, 2"), move |state| {
            (state.s[20], state.s[21]) = (if is_taken(state) { state.s[20] } else { 1 }, 2);
        });
        for flags in [(true, 0, 0), (false, 1 << 63, 0), (false, 0, 1 << 63), (true, 1, 1)] {
            cases.push(case.clone().given(move |state, _| (state.scc, state.vcc, state.exec) = flags));
        }
    }
    let over_one = |case: Case| case.given(|state, _| state.set_pair(8, state.pc + 8));
    let links = |first: usize| move |state: &mut State| state.set_pair(first, state.pc + 4);
    cases.extend([
        Case::new("s_mov_b32 s20, 0; s_add_u32 s20, s20, 3; s_cmp_lt_u32 s20, 20; >s_cbranch_scc1 -3", |state| {
            (state.s[20], state.scc) = (21, false);
        }),
        Case::new("s_getpc_b64 s[20:21]", links(20)),
        Case::new(">s_call_b64 s[20:21], 1; s_mov_b32 s22, 1", links(20)),
        over_one(Case::new(">s_setpc_b64 s[8:9]; s_mov_b32 s22, 1", |_| {})),
        over_one(Case::new(">s_swappc_b64 s[20:21], s[8:9]; s_mov_b32 s22, 1", links(20))),
        over_one(Case::new(">s_swappc_b64 s[8:9], s[8:9]; s_mov_b32 s22, 1", links(8))),
        Case::new("s_setpc_b64 s[8:9]", |state| state.fault = Some(Cause::Fetch))
            .given(|state, _| state.set_pair(8, state.pc + 2)),
    ]);
    cases
}

/// Each side notes its lanes, and shifts its own digit into `s24`. The side with fewer lanes runs first.
fn forks() -> Vec<Case> {
    let sides = "s_mov_b64 s[20:21], exec; s_lshl4_add_u32 s24, s24, 1; s_branch 2;
        s_mov_b64 s[22:23], exec; s_lshl4_add_u32 s24, s24, 2; >s_cbranch_join s25";
    let model = |state: &mut State| {
        let (fallen, taken) = ((state.exec & !state.pair(8), 20, 1), (state.exec & state.pair(8), 22, 2));
        let order = if fallen.0.count_ones() < taken.0.count_ones() { [fallen, taken] } else { [taken, fallen] };
        if order[0].0 != 0 {
            state.set_pair(0, order[1].0);
            state.set_pair(2, state.pc + if order[1] == taken { 16 } else { 4 });
        }
        for (lanes, register, digit) in order.into_iter().filter(|side| side.0 != 0) {
            state.set_pair(register, lanes);
            (state.s[24], state.exec, state.scc) = (state.s[24] << 4 | digit, lanes, false);
        }
    };
    let forks = ["s_cbranch_i_fork s[8:9], 3", "s_cbranch_g_fork s[8:9], s[10:11]"];
    let masks = [0, u64::MAX, 0xff_0000, !0xff_0000, 0xffff_ffff];
    let case = |fork: &str, mask: u64| {
        Case::new(format!(">{fork}; {sides}"), model).given(move |state, _| {
            state.set_pair(8, mask);
            state.set_pair(10, state.pc + 16);
            state.set_pair(24, 0);
        })
    };
    forks.into_iter().flat_map(|fork| masks.map(|mask| case(fork, mask))).collect()
}

fn hardware_registers() -> Vec<Case> {
    let get = |register: &str, value: fn(&State) -> u32| {
        Case::new(format!("s_getreg_b32 s20, hwreg({register})"), move |state| state.s[20] = value(state))
    };
    let skipping = Case::new(">s_setvskip s8, s9; v_mov_b32 v12, 1; ds_write_b32 v0, v4; s_mov_b32 s20, 1", |state| {
        (state.mode, state.s[20]) = (state.mode | 1 << 28, 1);
    });
    let not_skipping = Case::new(">s_setvskip s8, s9; v_mov_b32 v12, 1", |state| {
        state.mode &= !(1 << 28);
        state.lanes().into_iter().for_each(|lane| state.v[12][lane] = 1);
    });
    // The next instruction already rounds upwards.
    let rounding =
        ">s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1; v_mov_b32 v12, 1.0; v_add_f32 v12, 0x30000000, v12";
    vec![
        get("HW_REG_MODE", |state| state.mode),
        get("HW_REG_MODE, 6, 3", |state| state.mode >> 6 & 7).given(|state, dice| state.mode = dice.rng.u32(..1024)),
        get("HW_REG_STATUS, 0, 1", |state| state.scc.into()),
        get("HW_REG_STATUS, 9, 2", |_| 1).given(|state, _| (state.exec, state.vcc) = (0, 1 << 40)),
        get("HW_REG_STATUS, 9, 2", |_| 2).given(|state, _| state.vcc = 0),
        get("HW_REG_HW_ID", |_| HARDWARE_IDS.0),
        get("HW_REG_XCC_ID, 0, 4", |_| HARDWARE_IDS.1).on(Isa::is_cdna3_or_later),
        get("HW_REG_LDS_ALLOC, 12, 9", |_| LDS_BYTES as u32 / 256),
        get("HW_REG_GPR_ALLOC, 8, 6", |_| 64 / 4 - 1).on(|isa| !isa.has_unified_vgprs()),
        get("HW_REG_IB_STS", |_| 0),
        get("HW_REG_SH_MEM_BASES, 0, 16", |_| (PRIVATE_APERTURE >> 48) as u32),
        get("HW_REG_SH_MEM_BASES, 16, 16", |_| (SHARED_APERTURE >> 48) as u32),
        Case::new("s_setreg_b32 hwreg(HW_REG_MODE, 2, 5), s8", |state| {
            state.mode = state.mode & !(31 << 2) | (state.s[8] & 31) << 2;
        }),
        Case::new(">s_setreg_b32 hwreg(HW_REG_TRAPSTS, 0, 9), s8; >s_getreg_b32 s20, hwreg(HW_REG_TRAPSTS)", |state| {
            state.s[20] = state.s[8] & 511;
        }),
        Case::new(">s_setreg_b32 hwreg(HW_REG_HW_ID), s8; >s_getreg_b32 s20, hwreg(HW_REG_HW_ID)", |state| {
            state.s[20] = HARDWARE_IDS.0;
        }),
        Case::new(rounding, |state| {
            state.mode |= 1;
            state.lanes().into_iter().for_each(|lane| state.v[12][lane] = 1f32.next_up().to_bits());
        }),
        skipping.given(|state, _| (state.s[8], state.s[9], state.v[0]) = (1 << 5, 32 + 5, [0; 64])),
        not_skipping.given(|state, _| (state.s[8], state.s[9], state.mode) = (!(1 << 5), 5, state.mode | 1 << 28)),
    ]
}

fn indexing() -> Vec<Case> {
    let mut cases = Vec::new();
    for (words, source, destination) in [(1, "s8", "s32"), (2, "s[8:9]", "s[32:33]")] {
        let case = |name: &str, places: fn(usize) -> Option<(usize, usize)>| {
            Case::new(format!("{name}_b{} {destination}, {source}", 32 * words), move |state| {
                if let Some((from, to)) = places(state.m0 as usize) {
                    state.s.copy_within(from..from + words, to);
                }
            })
        };
        // Out of range, the source is `s0`, and nothing is written.
        let reading = case("s_movrels", |index| Some((if index < 20 { 8 + index } else { 0 }, 32)));
        let writing = case("s_movreld", |index| (index < 20).then_some((8, 32 + index)));
        for index in [0, 6, 200, u32::MAX - 1] {
            cases.extend([&reading, &writing].map(|case| case.clone().given(move |state, _| state.m0 = index)));
        }
    }
    let combine = |state: &mut State, operands: u32| {
        let index = state.s[8] as usize & 0xff;
        state.m0 = state.m0 & !0xf0ff | operands << 12 | index as u32;
        let [a, b, c, to] = [0, 1, 2, 3].map(|place| 4 * place + if operands >> place & 1 != 0 { index } else { 0 });
        for lane in state.lanes().into_iter().filter(|_| to < 16) {
            let [a, b, c] = [a, b, c].map(|register| state.v[if register < 16 { register } else { 0 }][lane]);
            state.v[to][lane] = (a ^ b).wrapping_add(c);
        }
    };
    let (use_them, off) = ("v_xad_u32 v12, v0, v4, v8", ">s_set_gpr_idx_off");
    for operands in 0..16 {
        let at_once = format!(">s_set_gpr_idx_on s8, {operands}; {use_them}; {off}");
        let later =
            format!("s_set_gpr_idx_on 1, 5; >s_set_gpr_idx_idx s8; >s_set_gpr_idx_mode {operands}; {use_them}; {off}");
        for (text, index) in [(&at_once, 0x302), (&later, 3), (&at_once, 200)] {
            cases
                .push(Case::new(text, move |state| combine(state, operands)).given(move |state, _| state.s[8] = index));
        }
    }
    cases.push(Case::new("s_set_gpr_idx_on 3, 9", |state| {
        (state.m0, state.mode) = (state.m0 & !0xf0ff | 0x9003, state.mode | INDEXING);
    }));
    cases
}

fn waits_and_messages() -> Vec<Case> {
    let unseen = [
        "s_nop 7",
        "s_waitcnt 0",
        "s_setprio 2",
        "s_wakeup",
        "s_incperflevel 1",
        "s_decperflevel 1",
        "s_ttracedata",
        "s_icache_inv",
        "s_barrier",
        "s_trap 3",
    ];
    let mut cases: Vec<Case> = unseen.map(|text| Case::new(text, |_| {})).into();
    let ends = ["s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done"];
    cases.extend(ends.map(|name| Case::new(format!(">{name}; s_mov_b32 s20, 1"), |state| state.ended = true)));
    cases.extend([
        Case::new("s_sleep 2", |state| state.gave_way = true),
        Case::new("s_trap 2", |state| state.fault = Some(Cause::Trap { id: 2 })),
        Case::new("s_sendmsg sendmsg(MSG_INTERRUPT)", |state| state.interrupt = Some(state.m0)),
    ]);
    cases
}

#[test]
fn control_instructions() {
    check(cases());
}

/// Each of three waves reads what the next one wrote. A fourth has ended, and is not waited for.
#[test]
fn a_barrier_holds_waves_until_all_have_arrived() {
    let Some(rig) = Rig::new("gfx942") else { return };
    let body =
        "s_load_dwordx2 s[4:5], s[0:1], 0; v_cmp_gt_u32 vcc, 192, v0; s_cbranch_vccz end; v_lshlrev_b32 v1, 2, v0;
        ds_write_b32 v1, v0; s_waitcnt 0; s_barrier; ds_read_b32 v2, v1 offset:256; s_waitcnt 0;
        global_store_dword v1, v2, s[4:5]; end:";
    let kernel = rig.load(&rig.assemble(&body.replace(';', "\n"), &["group_segment_fixed_size 1024"]));
    let out = rig.buffer(&[0; 192]);
    rig.run(&kernel, 1, 256, &[out.address()]);
    assert_eq!(words(&out)[..128], (64..192).collect::<Vec<u32>>());
}

#[test]
fn what_compute_code_cannot_use_is_refused_by_name() {
    let Some(rig) = Rig::new("gfx908") else { return };
    for (text, op) in REFUSED.into_iter().zip(refused()) {
        let kernel = rig.load(&rig.assemble(text, &[]));
        let failure = rig.finish(&rig.launch(&kernel, 1, 64, &[])).unwrap_err();
        assert!(matches!(failure.kind, FailureKind::IllegalInstruction), "{failure}");
        assert!(failure.to_string().contains(&format!("used `{op}`")), "{failure}");
    }
}
