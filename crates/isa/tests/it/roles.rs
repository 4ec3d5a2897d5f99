//! What text cannot show: which role each operand has, and the values that the engine reads.

use wavetank_isa::{Class, Fields, Instruction, Isa, MemoryFields, Modifiers, Op, Operand, decode};

use crate::llvm::Llvm;

fn assembled<const N: usize>(isa: Isa, lines: [&str; N]) -> Option<[Instruction; N]> {
    let encodings = Llvm::find(isa)?.assemble(&lines);
    Some(std::array::from_fn(|n| decode(isa, &encodings[n].as_ref().expect(lines[n]).bytes).expect(lines[n])))
}

fn memory(instruction: Instruction) -> MemoryFields {
    let Fields::Memory(fields) = instruction.fields else { panic!("{instruction:?}") };
    fields
}

fn modifiers(instruction: Instruction) -> Modifiers {
    let Fields::Vector(modifiers) = instruction.fields else { panic!("{instruction:?}") };
    modifiers
}

fn roles(instruction: Instruction) -> String {
    let Instruction { dst, mask_dst, src: [src0, src1, src2], .. } = instruction;
    let mut named = vec![("dst", dst), ("mask", mask_dst), ("src0", src0), ("src1", src1), ("src2", src2)];
    if let Fields::Memory(memory) = instruction.fields {
        named.extend([("vaddr", memory.vaddr), ("base", memory.base), ("soffset", memory.soffset)]);
    }
    named.retain(|(_, operand)| *operand != Operand::None);
    named.iter().map(|(role, operand)| format!("{role}={operand}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn operands_stand_by_role() {
    let cases = [
        ("s_setpc_b64 s[2:3]", "src0=s[2:3]"),
        ("s_cmpk_eq_i32 s1, 5", "dst=s1"),
        ("s_setreg_imm32_b32 hwreg(1), 0x1234", "src0=0x1234"),
        ("s_load_dwordx4 s[4:7], s[2:3], s9", "dst=s[4:7] base=s[2:3] soffset=s9"),
        ("s_atomic_cmpswap s[4:5], s[2:3], 0 glc", "dst=s4 src0=s[4:5] base=s[2:3]"),
        ("v_readfirstlane_b32 s1, v2", "dst=s1 src0=v2"),
        ("v_readlane_b32 s1, v2, s3", "dst=s1 src0=v2 src1=s3"),
        ("v_cmpx_lt_f64_e32 vcc, s[2:3], v[4:5]", "mask=vcc src0=s[2:3] src1=v[4:5]"),
        ("v_cmp_lt_f32_e64 s[0:1], v2, 1.0", "mask=s[0:1] src0=v2 src1=1.0"),
        ("v_cmp_eq_u32_sdwa s[0:1], v2, s3 src0_sel:BYTE_1", "mask=s[0:1] src0=v2 src1=s3"),
        ("v_addc_co_u32_dpp v1, vcc, v2, v3, vcc row_shr:1", "dst=v1 mask=vcc src0=v2 src1=v3 src2=vcc"),
        ("v_mad_u64_u32 v[0:1], s[2:3], v4, v5, v[6:7]", "dst=v[0:1] mask=s[2:3] src0=v4 src1=v5 src2=v[6:7]"),
        ("v_fmamk_f32 v1, v2, 0x1234, v3", "dst=v1 src0=v2 src1=0x1234 src2=v3"),
        ("v_fmaak_f32 v1, v2, v3, 0x1234", "dst=v1 src0=v2 src1=v3 src2=0x1234"),
        ("v_fmac_f32_e64 v1, v2, v3", "dst=v1 src0=v2 src1=v3"),
        ("v_accvgpr_write_b32 a1, v2", "dst=a1 src0=v2"),
        (
            "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[4:9], v[252:255], a[0:3] cbsz:2 blgp:4",
            "dst=a[0:3] src0=v[4:9] src1=v[252:255] src2=a[0:3]",
        ),
        ("ds_write2_b64 v1, v[2:3], v[4:5]", "src0=v[2:3] src1=v[4:5] vaddr=v1"),
        ("ds_read2_b32 a[2:3], v1", "dst=a[2:3] vaddr=v1"),
        ("global_atomic_add v[2:3], v4, off", "src0=v4 vaddr=v[2:3]"),
        ("global_atomic_cmpswap v1, v2, v[4:5], s[6:7] sc0", "dst=v1 src0=v[4:5] vaddr=v2 base=s[6:7]"),
        ("scratch_store_dword v1, v2, s3", "src0=v2 vaddr=v1 base=s3"),
        (
            "buffer_store_dwordx3 v[2:4], v[0:1], s[4:7], 0 idxen offen",
            "src0=v[2:4] vaddr=v[0:1] base=s[4:7] soffset=0",
        ),
        ("buffer_atomic_cmpswap_x2 v[0:3], off, s[4:7], s8 sc0", "dst=v[0:1] src0=v[0:3] base=s[4:7] soffset=s8"),
        ("buffer_load_dword v1, s[4:7], 0 offen lds", "vaddr=v1 base=s[4:7] soffset=0"),
    ];
    let Some(instructions) = assembled(Isa::Gfx950, cases.map(|(line, _)| line)) else { return };
    for (instruction, (line, expected)) in instructions.into_iter().zip(cases) {
        assert_eq!(roles(instruction), expected, "{line}");
    }
}

#[test]
fn fields_hold_what_the_engine_reads() {
    let lines = [
        "global_load_lds_dwordx4 v[2:3], off offset:-8 sc1",
        "v_pk_add_f16 v0, v1, v2 neg_hi:[0,1]",
        "v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], v[16:23], v[24:31], 0, v40, v41 op_sel:[1,0,0] op_sel_hi:[0,1,0]",
        "s_cbranch_scc0 -3",
        "s_call_b64 s[0:1], 2",
        "s_setpc_b64 s[0:1]",
    ];
    let Some([to_lds, packed, scaled, back, call, indirect]) = assembled(Isa::Gfx950, lines) else { return };
    let load = memory(to_lds);
    assert_eq!((load.lds, load.offset, load.glc, load.scc), (true, -8, false, true));
    assert_eq!(modifiers(packed), Modifiers { abs: 0b10, op_sel_hi: 0b11, ..Modifiers::default() });
    let Fields::Matrix(matrix) = scaled.fields else { panic!("{scaled:?}") };
    assert_eq!((scaled.size, matrix.scale_byte, matrix.abid), (16, [1, 2], 0));
    assert_eq!([back, call, indirect].map(|branch| branch.branch_target(0x100)), [Some(0xf8), Some(0x10c), None]);
}

#[test]
fn ops_have_classes() {
    let cases = [
        (Op::S_ADD_U32, Class::ScalarAlu),
        (Op::S_MEMTIME, Class::ScalarMemory),
        (Op::S_SWAPPC_B64, Class::Branch),
        (Op::S_WAITCNT, Class::Wait),
        (Op::S_ENDPGM, Class::Control),
        (Op::V_FREXP_EXP_I32_F32, Class::VectorAlu),
        (Op::V_EXP_F32, Class::Transcendental),
        (Op::V_SMFMAC_F32_16X16X32_F16, Class::Matrix),
        (Op::DS_BPERMUTE_B32, Class::Lds),
        (Op::TBUFFER_LOAD_FORMAT_X, Class::VectorMemory),
        (Op::EXP, Class::Graphics),
    ];
    for (op, class) in cases {
        assert_eq!(op.class(), class, "{op}");
    }
}
