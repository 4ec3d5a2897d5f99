//! Bad input, and input beyond the limits.

use crate::{ours, wavetank};

fn refusal(flags: &str, source: &str) -> String {
    let output = wavetank(flags).write_stdin(source).output().unwrap();
    assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{source:.200}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_mistake_is_shown_in_its_line() {
    assert_eq!(
        refusal("", "s_nop 0\r\ntop: /* é */ v_ad_f32 v0, v1, v2 ; why\r\n"),
        "error: <stdin>:2:14: there is no instruction `v_ad_f32`; did you mean `v_add_f32`?\n\
         top: /* é */ v_ad_f32 v0, v1, v2 ; why\n             ^\n"
    );
}

#[test]
fn each_mistake_has_its_place_and_cause() {
    let mistakes = [
        ("\n  v_mad_f32 v0, v1, v2, v3", "2:3: gfx942 lacks `v_mad_f32`"),
        ("v_add_f32 v0, v1, w2", "1:19: "),
        (".macro m r\nv_mov_b32 v\\r, 0\n.endm\nm 999", "2:11: "),
        (".macro m r\nv_mov_b32 \\r, 0\n.endm\nm v0\nm s0", "(in the macro called on line 5)"),
        ("; LLVM-MCA-START\ns_nop 0", "1:3: the markers are"),
        (".amdgcn_target \"gfx90a\"\nv_mfma_f32_4x4x4_16b_f16", "did you mean `v_mfma_f32_4x4x4f16`?"),
        (".amdgcn_target \"gfx90a\"\nv_mfma_f32_16x16x16_bf16", "did you mean `v_mfma_f32_16x16x16bf16_1k`?"),
        (".macro m a\n.endm\nm 1, 2", "3:6: this is one argument more"),
        (".macro m a:req\n.endm\nm", "needs a value for `a`"),
        (".macro m\nm\n.endm\nm", "nested more than 64 deep"),
        (".rept 3\ns_nop 0", "1:1: this has no `.endr`"),
        (".rept missing\n.endr", "1:7: `missing` has no value here"),
        (".rept 1 << 60\n.endr", "expand to more than 128 MiB"),
        (".if 1\ns_nop 0", "1:1: this has no `.endif`"),
        (".else", "1:1: no `.if` is open"),
        ("s_nop 0 /* open", "1:9: this comment has no `*/`"),
        (".include \"other.s\"", "`.include` is not supported"),
        ("# LLVM-MCA-BEGIN inner\ns_nop 0\n# LLVM-MCA-END iner", "3:3: no open region is named `iner`; did you mean"),
        ("; nothing", "no assembly instructions found"),
        ("s_nop 0\0", "neither assembly in UTF-8 nor a code object"),
    ];
    for (source, cause) in mistakes {
        let message = refusal("", source);
        assert!(message.contains("<stdin>:") && message.contains(cause), "{source}\n{message}");
    }
}

#[test]
fn flags_that_cannot_be_honoured_are_named() {
    let mistakes = [
        ("-mcpu=gfx9422", "did you mean `gfx942`?"),
        ("-mcpu=gfx1100", "gfx1100 is not supported"),
        ("-mtriple=x86_64", "only amdgcn"),
        ("-bottleneck-analysis", "--bottleneck-analysis is not supported"),
        ("--kernel k", "--kernel takes compiled code"),
        ("--iterations=4000000000", "lower --iterations"),
        ("absent.s", "cannot read absent.s"),
    ];
    for (flags, cause) in mistakes {
        let message = refusal(flags, "s_nop 0");
        assert!(message.contains(cause), "{flags}\n{message}");
    }
}

#[test]
fn bad_lines_can_be_skipped() {
    assert_eq!(ours("--skip-unsupported-instructions=any", "s_nop 0\nnonsense\ns_nop 1"), ours("", "s_nop 0\ns_nop 1"));
}
