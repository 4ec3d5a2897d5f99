//! Expected slots are worked out from LLVM's latencies for gfx942: 80 for a global load, 5 for an LDS read, and 8 for
//! the two MFMAs, which hold their unit for as long.

use serde_json::{Value, json};
use wavetank_testkit::{Clang, tool};

use crate::{Folder, items};

const MFMA: &str = "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[4:7]";
const MFMA_F64: &str = "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], a[8:15]";
const ADD: &str = "v_add_f32 v9, v8, v8";

/// The kernel `k`, in the file `k`. A `|` ends a line.
fn assembled(clang: &Clang, code: &str) -> Folder {
    let source = format!(
        ".text|.globl k|.p2align 8|.type k,@function|k:|{code}|s_endpgm|.Lend:|.size k, .Lend-k|.rodata|.p2align 6|\
         .amdhsa_kernel k|.amdhsa_next_free_vgpr 64|.amdhsa_next_free_sgpr 32|.amdhsa_accum_offset 32|\
         .end_amdhsa_kernel|"
    );
    Folder::with("k", clang.assemble(&source.replace('|', "\n"), "gfx942"))
}

fn kernel(clang: &Clang, code: &str) -> Value {
    let folder = assembled(clang, code);
    assert_fits(&folder.wavetank("mca k"));
    folder.json("mca k")["kernels"][0].take()
}

fn iteration(clang: &Clang, body: &str) -> Value {
    kernel(clang, &format!("top:|{body}|s_cbranch_scc1 top"))["loops"][0]["iteration"].take()
}

fn assert_fits(text: &str) {
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert!(text.trim_end().ends_with("profile`."), "{text}");
}

/// The given fields of each item.
fn columns(array: &Value, pointers: &[&str]) -> Value {
    items(array).map(|item| Value::from_iter(pointers.iter().map(|it| json!(item.pointer(it))))).collect()
}

#[test]
fn each_kind_of_bound_is_named() {
    let Some(clang) = Clang::find() else { return };
    let cases = [
        (format!("{ADD}|{ADD}|s_mov_b32 s0, 0"), 4.0, "issue", 1.0, 0.0),
        (format!("{MFMA}|{ADD}|{MFMA}"), 16.0, "HWXDL", 1.0, 1.0),
        (format!("{MFMA_F64}|{ADD}|{ADD}"), 11.0, "HWVALU", 10.0 / 11.0, 8.0 / 11.0),
        ("ds_read_b32 v0, v0".into(), 5.0, "dependency", 1.0, 0.0),
        (
            format!("global_load_dword v1, v[2:3], off|s_waitcnt vmcnt(0)|{MFMA}"),
            83.0,
            "s_waitcnt",
            80.0 / 83.0,
            8.0 / 83.0,
        ),
    ];
    for (body, slots, bound, share, matrix) in cases {
        let it = iteration(&clang, &body);
        assert_eq!(
            [&it["slots"], &it["clocks"], &it["bound"]["name"]],
            [&json!(slots), &json!(4.0 * slots), &json!(bound)]
        );
        let is_near = |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() < 1e-9;
        assert!(is_near(&it["bound"]["share"], share) && is_near(&it["matrix_share"], matrix), "{body}: {it}");
    }
}

#[test]
fn the_chain_skips_what_is_hidden_by_a_wait() {
    let Some(clang) = Clang::find() else { return };
    let it = iteration(
        &clang,
        &format!("global_load_dword v1, v[2:3], off|{ADD}|s_waitcnt vmcnt(0)|ds_read_b32 v4, v1|v_mov_b32 v5, v4"),
    );
    let expected = json!([
        ["global_load_dword v1, v[2:3], off", 1, 80, "s_waitcnt"],
        ["s_waitcnt vmcnt(0)", 1, 1, "issue"],
        ["ds_read_b32 v4, v1", 1, 5, "dependency"],
        ["v_mov_b32_e32 v5, v4", 2, 2, "issue"],
    ]);
    assert_eq!(columns(&it["chain"], &["/text", "/instructions", "/slots", "/limit"]), expected);
}

#[test]
fn a_wait_for_the_lds_is_no_wait_for_a_global_load() {
    let Some(clang) = Clang::find() else { return };
    let it = iteration(&clang, "global_load_dword v1, v[2:3], off|ds_read_b32 v4, v5|s_waitcnt lgkmcnt(0)");
    assert_eq!(it["slots"], 8.0);
}

/// With three loads in flight, three iterations take one latency and the two slots from the wait to the next load.
#[test]
fn a_chain_can_span_iterations() {
    let Some(clang) = Clang::find() else { return };
    let it = iteration(&clang, "global_load_dword v1, v[2:3], off|s_waitcnt vmcnt(2)");
    assert!((it["slots"].as_f64().unwrap() - 82.0 / 3.0).abs() < 1e-9 && it["chain_iterations"] == 3, "{it}");
}

#[test]
fn iterations_take_as_long_as_in_llvm_mca() {
    let (Some(clang), Some(_)) = (Clang::find(), tool("llvm-mca-22")) else { return };
    let pool = [MFMA, MFMA_F64, ADD, "v_exp_f32 v0, v9", "ds_read_b32 v8, v0", "flat_load_dword v1, v[2:3]"];
    let pool = [&pool[..], &["s_waitcnt vmcnt(1)", "s_waitcnt lgkmcnt(0)", "s_nop 3", "s_barrier"]].concat();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let body = Vec::from_iter((0..10).map(|_| pool[random.usize(..pool.len())])).join("\n");
        let folder = Folder::with("k.s", format!("top:\n{body}\ns_cbranch_scc1 top\n"));
        let [short, long] = [60, 120].map(|iterations| {
            let text =
                folder.tool("llvm-mca-22", &format!("-mtriple=amdgcn -mcpu=gfx942 -iterations={iterations} k.s"));
            text.lines().find_map(|line| line.strip_prefix("Total Cycles:")).unwrap().trim().parse::<f64>().unwrap()
        });
        let slots = iteration(&clang, &body)["slots"].as_f64().unwrap();
        assert!((slots - (long - short) / 60.0).abs() < 1e-9, "{body}\n{slots} {short} {long}");
    }
}

#[test]
fn nops_are_counted_in_full_beside_llvms_figure() {
    let Some(clang) = Clang::find() else { return };
    let figures = |body: &str| {
        columns(
            &json!([iteration(&clang, body)]),
            &["/slots", "/nop_slots", "/slots_with_full_nops", "/slots_lost_to_nops"],
        )
    };
    assert_eq!(figures(&format!("{ADD}|s_nop 7|s_nop 1")), json!([[4.0, 10, 12.0, 10.0]]));
    assert_eq!(figures(&format!("{MFMA}|s_nop 3")), json!([[8.0, 4, 8.0, 0.0]]));
}

#[test]
fn loops_nest_and_take_the_longest_way_round() {
    let Some(clang) = Clang::find() else { return };
    let it = kernel(
        &clang,
        &format!(
            "outer:|{ADD}|a:|s_cbranch_scc0 else|{ADD}|s_branch join|else:|{ADD}|{ADD}|{ADD}|join:|s_cbranch_vccz a|\
             s_branch b|latch:|s_cbranch_execz out|b:|{ADD}|s_cbranch_scc1 b|s_branch latch|out:|s_cbranch_scc1 outer"
        ),
    );
    let found = columns(&it["loops"], &["/parent", "/innermost", "/instructions", "/iteration/slots"]);
    assert_eq!(found, json!([[null, false, 14, 12.0], [1, true, 7, 5.0], [1, true, 4, 4.0]]));
    assert_eq!(items(&it["loops"][2]["back_edges"]).count(), 2);
}

#[test]
fn a_kernel_with_no_loop_is_timed_whole() {
    let Some(clang) = Clang::find() else { return };
    let code = "s_branch start|end:|s_waitcnt vmcnt(0)|s_endpgm|start:|global_load_dword v1, v[2:3], off|s_branch end";
    let it = kernel(&clang, code);
    assert_eq!((&it["loops"], &it["body"]["slots"]), (&json!([]), &json!(83.0)));
    assert_eq!(columns(&it["body"]["chain"], &["/slots"]), json!([[1], [80], [2]]));
}

#[test]
fn what_cannot_be_followed_is_named() {
    let Some(clang) = Clang::find() else { return };
    let code = format!(
        "s_cbranch_scc0 b|a:|{ADD}|b:|s_cbranch_scc1 a|s_swappc_b64 s[30:31], s[0:1]|s_cbranch_scc1 1000|\
         s_cbranch_scc0 bad|s_setpc_b64 s[30:31]|bad:|.long 0xffffffff"
    );
    let it = kernel(&clang, &code);
    assert_eq!(columns(&it["loops"], &["/irreducible", "/iteration"]), json!([[true, null]]));
    let kinds = json!([["call"], ["branch out of the code"], ["indirect jump"], ["no instruction"]]);
    assert_eq!(columns(&it["not_followed"], &["/kind"]), kinds);
}

#[test]
fn a_long_kernel_loops_by_a_far_jump() {
    let Some(clang) = Clang::find() else { return };
    let code = format!(
        "top:|.rept 50000|{ADD}|.endr|.rept 100|1:|.rept 499|{ADD}|.endr|s_cbranch_scc1 1b|.endr|s_getpc_b64 s[0:1]|\
         here:|s_add_u32 s0, s0, (top-here)&0xffffffff|s_addc_u32 s1, s1, -1|s_setpc_b64 s[0:1]"
    );
    let it = assembled(&clang, &code).json("mca k")["kernels"][0].take();
    assert_eq!((items(&it["loops"]).count(), &it["loops"][0]["iteration"]["slots"]), (101, &json!(100_004.0)));
}

#[test]
fn nesting_has_a_limit() {
    let Some(clang) = Clang::find() else { return };
    let nest =
        |depth| (0..depth).fold(ADD.into(), |inner: String, n| format!("l{n}:|{ADD}|{inner}|s_cbranch_scc1 l{n}"));
    assert_eq!(kernel(&clang, &nest(64))["loops"][63]["depth"], 64);
    assembled(&clang, &nest(65)).refuses("mca k", "kernel `k`: its loops nest more than 64 deep");
}

#[test]
fn targets_kernels_and_functions_are_chosen_as_in_disasm() {
    let Some(clang) = Clang::find() else { return };
    let folder = Folder::hip(clang, "--offload-device-only --offload-arch=gfx90a --offload-arch=gfx908 -g");
    folder.refuses("mca k", "choose with -mcpu");
    folder.refuses("mca k -mcpu=gfx90a --kernel absent", "there is no kernel `absent`");
    let kernels = |flags| folder.json(&format!("mca k -mcpu=gfx908 {flags}"))["kernels"].take();
    assert_eq!(items(&kernels("")).count(), 2);
    let found = columns(&kernels("--kernel sum"), &["/target", "/loops/0/source/line", "/not_followed/0/kind"]);
    assert_eq!(found, json!([["gfx908", 6, "call"]]));
    assert_eq!(columns(&kernels("--kernel twice"), &["/name", "/not_followed"]), json!([["twice(float)", []]]));
}

#[test]
fn a_compiled_matrix_loop_shows_its_source() {
    let Some(_) = Clang::find() else { return };
    let source = "typedef float Four __attribute__((ext_vector_type(4)));
        __attribute__((global)) void product(const float *a, const float *b, Four *c, int depth) {
            Four sum = 0;
            for (int k = __builtin_amdgcn_workitem_id_x(); k < depth; k += 64)
                sum = __builtin_amdgcn_mfma_f32_16x16x4f32(a[k], b[k], sum, 0, 0, 0);
            c[__builtin_amdgcn_workitem_id_x()] = sum;
        }";
    let folder = Folder::with("k.hip", source);
    folder
        .tool("clang++-22", "-x hip -nogpuinc -nogpulib -O2 -g --offload-device-only --offload-arch=gfx942 k.hip -o k");
    assert_fits(&folder.wavetank("mca k"));
    let report = folder.json("mca k");
    let loops = items(&report["kernels"]).flat_map(|kernel| items(&kernel["loops"]));
    let matrix = Vec::from_iter(loops.filter(|it| it["iteration"]["matrix_share"].as_f64() > Some(0.0)));
    assert!(!matrix.is_empty());
    for it in matrix {
        assert!(it["source"]["text"].as_str().unwrap().starts_with("for ("), "{it}");
        let chain: f64 = items(&it["iteration"]["chain"]).map(|link| link["slots"].as_f64().unwrap()).sum();
        assert_eq!(chain / it["iteration"]["chain_iterations"].as_f64().unwrap(), it["iteration"]["slots"]);
    }
}
