//! Holds the assembler to `llvm-mc`, on the text of random encodings of every opcode and on other spellings.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use wavetank_isa::{Class, Isa, Op, assemble, decode};

use crate::candidates;
use crate::llvm::Llvm;

fn symbols(name: &str) -> Option<i64> {
    (name == "four").then_some(4)
}

/// Gives the ops of the lines that both took.
fn compare(isa: Isa, lines: &[&str]) -> Option<HashSet<Op>> {
    let theirs = Llvm::find(isa)?.assemble_with(".set four, 4\n", lines);
    let (mut agreed, mut differences) = (HashSet::new(), BTreeMap::new());
    for (line, theirs) in lines.iter().zip(theirs) {
        let Some(theirs) = theirs else { continue };
        match assemble(isa, line, &symbols) {
            Ok(ours) if (ours.display(isa).to_string(), &ours.bytes) == (theirs.text.clone(), &theirs.bytes) => {
                agreed.insert(ours.instruction.op);
            }
            ours => {
                let ours = ours.map(|ours| format!("{} {:02x?}", ours.display(isa), ours.bytes));
                let difference = format!("{line}\n  ours {ours:?}\n  LLVM     {} {:02x?}\n", theirs.text, theirs.bytes);
                differences.entry(line.split(' ').next()).or_insert(difference);
            }
        }
    }
    let examples: String = differences.values().step_by(differences.len() / 25 + 1).cloned().collect();
    assert!(examples.is_empty(), "{} mnemonics differ on {isa}:\n{examples}", differences.len());
    Some(agreed)
}

fn sweep(isa: Isa) {
    let candidates = candidates::for_every_opcode(isa, 12, &mut Rng::with_seed(isa as u64));
    let is_compute = |op: Op| op.class() != Class::Graphics;
    let decoded = candidates.iter().filter_map(|bytes| decode(isa, bytes).ok()).filter(|it| is_compute(it.op));
    let texts = Vec::from_iter(decoded.map(|instruction| instruction.display(isa).to_string()));
    // The assembler has rules for these that random operands and modifiers seldom keep.
    let strict = [
        "v_div_fmas_f32 v0, v1, v2, v3",
        "v_div_fmas_f64 v[0:1], v[2:3], v[4:5], v[6:7]",
        "v_dot2_f32_f16 v0, v1, v2, v3",
        "v_dot2_f32_bf16 v0, v1, v2, v3",
        "v_dot2_i32_i16 v0, v1, v2, v3",
        "v_dot2_u32_u16 v0, v1, v2, v3",
        "v_mqsad_pk_u16_u8 v[0:1], v[2:3], v4, v[6:7]",
    ];
    let Some(agreed) = compare(isa, &Vec::from_iter(texts.iter().map(String::as_str).chain(strict))) else { return };
    let unseen =
        Vec::from_iter(Op::ALL.iter().filter(|op| op.exists_on(isa) && is_compute(**op) && !agreed.contains(op)));
    assert!(unseen.is_empty(), "nothing tried {unseen:?} on {isa}");
}

#[test]
fn every_opcode_of_gfx9() {
    [Isa::Gfx900, Isa::Gfx906, Isa::Gfx908].into_iter().for_each(sweep);
}

#[test]
fn every_opcode_from_gfx90a() {
    [Isa::Gfx90a, Isa::Gfx942, Isa::Gfx950].into_iter().for_each(sweep);
}

const SPELLINGS: &str = "
    V_ADD_F32 v0, v1, v2
    v_add_f32 v0 v1 s2
    v_add_f32 v0, -v1, abs(v2) mul:2
    v_add_f32 v[four], v[four + 1:5], -|s[2*four]| clamp div:2
    v_add_f32 v0, 3.25, v1
    v_add_f32 v0, -1.5e-3, v1
    v_add_f32 v0, 0x3f800000, v1
    v_add_f32 v0, 0.15915494, v1
    v_add_f32 v0, v1, v2 row_shr:1 bound_ctrl:0
    v_add_f32 v0, v1, v2 src0_sel:WORD_1
    v_add_f16 v0, 3.25, v1
    v_add_f16 v0, v1, 0x3c00
    v_add_f64 v[0:1], [v2, v3], 0.5
    v_add_f64 v[0:1], [s2, s3], 0x3ff0000000000000
    v_ceil_f64 v[0:1], 2.5
    v_add_u16 v0, 0xffff, v1
    v_add_u32 v0, 1 << four | 0b11 + 017 * 0ah, v1
    v_add_u32 v0, ~0, v1
    v_add_u32 v0, -four, v1
    v_cmp_lt_u32 v0, v1
    v_cmp_lt_u32 s[2:3], v0, v1
    v_cndmask_b32 v0, v1, v2
    v_cndmask_b32 v0, v1, 0, vcc
    v_mov_b32 v0, shared_base
    v_mov_b32 v0, scc
    v_mov_b32 v0, lit(1)
    v_pk_add_f16 v0, v1, 1.0 op_sel_hi:[1,0]
    v_accvgpr_write acc1, v0
    v_accvgpr_read v0, a[1]
    v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
    v_mfma_f32_4x4x1f32 a[0:3], v0, v1, 0
    v_mfma_f32_16x16x16bf16_1k a[0:3], v[0:1], v[2:3], a[0:3]
    v_mfma_f64_4x4x4f64 v[0:1], v[0:1], v[2:3], v[0:1]
    v_smfmac_f32_16x16x32f16 a[0:3], v[0:1], v[2:5], v6
    s_mov_b32 s0, table@rel32@lo+4
    s_add_u32 s0, s0, (.Lend-.Lstart)&4294967295
    s_mov_b64 s[0:1], -1
    s_mov_b64 [exec_lo, exec_hi], 0x12345
    s_movk_i32 s0, -2
    s_branch .LBB0_1
    s_cbranch_scc1 -3
    s_waitcnt 0
    s_waitcnt vmcnt(1) & lgkmcnt(four)
    s_waitcnt lgkmcnt_sat(100), expcnt(0)
    s_getreg_b32 s0, hwreg(1, 0, four)
    s_load_dword s0, s[0:1]
    s_load_dwordx2 s[0:1], s[0:1], 4 * four
    global_load_dword v0, v[0:1], off glc, offset:-8
    global_load_dword v0, v[0:1], off offset:four noglc
    buffer_load_dword v0, v1, s[0:3], 0 offen offset:four
    ds_read2_b32 v[0:1], v2 offset1:four
    tbuffer_load_format_x v0, off, s[0:3], 0 format:77";

#[test]
fn other_spellings() {
    let lines = Vec::from_iter(SPELLINGS.lines().skip(1).map(str::trim));
    for isa in [Isa::Gfx90a, Isa::Gfx942] {
        assert!(compare(isa, &lines).is_none_or(|agreed| agreed.len() > 20));
    }
}

/// `^` marks the place that is blamed.
const MISTAKES: [(&str, &str); 22] = [
    ("s_and_b32 s0, ^vcc, s1", "did you mean `vcc_lo`?"),
    ("s_mov_b64 s[0:1], ^exec_lo", "did you mean `exec`?"),
    ("global_load_dword v0, v[2:3], off ^glc", "did you mean `sc0`?"),
    ("s_nop 0 ^# why", "a comment starts with `;`"),
    ("^v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[4:19]", "lie apart"),
    ("^v_ad_f32 v0, v1, v2", "there is no instruction `v_ad_f32`; did you mean `v_add_f32`?"),
    ("^v_mad_f32 v0, v1, v2, v3", "gfx942 lacks `v_mad_f32`, which is on gfx900"),
    ("^v_fma_f32_e32 v0, v1, v2, v3", "gfx942 has no `v_fma_f32_e32`, only `v_fma_f32`"),
    ("v_add_f32 v0, v1^", "expected an operand, found the end of the line"),
    ("v_add_f32 v0, v1, v2, ^v3", "takes no `v3`"),
    ("v_add_f32 v0, v1, ^v256", "the last is `v255`"),
    ("v_add_f32 ^s0, v1, v2", "did you mean `v0`?"),
    ("v_add_f32 v0, v1, ^w2", "did you mean `v2`?"),
    ("v_add_f32 v0, v1, ^1234", "expected an inline constant"),
    ("v_add_f32 v0, s1, ^s2", "at most one scalar register or literal"),
    ("v_add_f32 v0, v1, v2 ^clmap", "did you mean `clamp`?"),
    ("v_add_f64 v[0:1], ^v[3:4], v[4:5]", "did you mean `v[2:3]`?"),
    ("s_load_dwordx4 ^s[2:5], s[0:1], 0", "did you mean `s[0:3]`?"),
    ("s_waitcnt ^vmcmt(0)", "did you mean `vmcnt`?"),
    ("s_waitcnt lgkmcnt(^16)", "16 is outside the range 0 to 15"),
    ("global_load_dword v0, ^v2, off", "did you mean `v[2:3]`?"),
    ("global_load_dword v0, v[2:3], off offset:^4096", "outside the range -4096 to 4095"),
];

#[test]
fn a_mistake_gets_its_place_and_the_nearest_spelling() {
    let lines = MISTAKES.map(|(marked, _)| marked.replace('^', ""));
    for ((marked, cause), line) in MISTAKES.iter().zip(&lines) {
        let error = assemble(Isa::Gfx942, line, &symbols).expect_err(line);
        assert!(Some(error.offset) == marked.find('^') && error.cause.contains(cause), "{marked}: {error:?}");
    }
    let Some(llvm) = Llvm::find(Isa::Gfx942) else { return };
    assert!(llvm.assemble(&lines.each_ref().map(String::as_str)).iter().all(Option::is_none));
}
