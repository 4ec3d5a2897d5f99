//! Holds the rules to LLVM: what it compiles has no hazard, and has one as soon as any wait state is taken away.

use std::process::Command;

use wavetank_isa::{Instruction, Isa, assemble};
use wavetank_testkit::Clang;

use super::worst;

/// For each matrix built-in, its types and the first target that has it.
const PRODUCTS: [(&str, &str, &str, Isa); 12] = [
    ("f32_4x4x1f32", "float", "float4", Isa::Gfx908),
    ("f32_16x16x4f32", "float", "float4", Isa::Gfx908),
    ("f32_32x32x2f32", "float", "float16", Isa::Gfx908),
    ("f32_4x4x4f16", "half4", "float4", Isa::Gfx908),
    ("f32_16x16x16f16", "half4", "float4", Isa::Gfx908),
    ("f32_32x32x8f16", "half4", "float16", Isa::Gfx908),
    ("f32_16x16x4f16", "half4", "float16", Isa::Gfx908),
    ("f64_4x4x4f64", "double", "double", Isa::Gfx90a),
    ("f64_16x16x4f64", "double", "double4", Isa::Gfx90a),
    ("i32_16x16x32_i8", "long", "int4", Isa::Gfx942),
    ("f32_16x16x32_f16", "half8", "float4", Isa::Gfx950),
    ("f32_32x32x16_f16", "half8", "float16", Isa::Gfx950),
];

/// Each statement's instructions stay where they are, between scheduling barriers.
const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #define I __builtin_amdgcn_workitem_id_x()
    #define THEN __builtin_amdgcn_sched_barrier(0);
    kernel void dpp(global int *x) { x[I] = __builtin_amdgcn_update_dpp(0, x[I] * 3, 0x111, 15, 15, 1); }
    kernel void divide(global float *x) { x[I] = 3 / (double)x[I] + 1; }
    kernel void trans(global float *x) { x[I] = __builtin_amdgcn_rsqf(x[I]) + 1; }
    kernel void lane(global int *x) { int n = __builtin_amdgcn_readfirstlane(x[I]); x[I] = __builtin_amdgcn_readlane(I, n); }
    kernel void base(global int *x) { ((global int *)(long)__builtin_amdgcn_readfirstlane(x[I] + I))[I] = 1; }
    kernel void first(global int *x) { x[I] += __builtin_amdgcn_readfirstlane(x[I] + I); }
    kernel void wide(global int4 *x) { int4 v = x[I]; x[I + 64] = v; THEN x[I] = v + 1; }
    kernel void dot(global int *x) { x[I] = __builtin_amdgcn_sdot4(x[I], 3, I, 0) ^ 5; }\n";

fn source(isa: Isa) -> String {
    let mut source = String::from(PRELUDE);
    for (name, input, sum, _) in PRODUCTS.iter().filter(|(.., first)| *first as u8 <= isa as u8) {
        let product = |addend| format!("__builtin_amdgcn_mfma_{name}(a[I], a[I + 64], {addend}, 0, 0, 0)");
        let bodies = [
            format!("c[I] = {};", product("c[I]")),
            format!("c[I] = {} + 1;", product("c[I] + 1")),
            format!("{sum} first = {}; THEN c[I] = {};", product("c[I]"), product("first")),
        ];
        for (number, body) in bodies.iter().enumerate() {
            source += &format!("kernel void {name}_{number}(global {input} *a, global {sum} *c) {{ {body} }}\n");
        }
    }
    source
}

fn first_hazard(isa: Isa, code: &[Instruction]) -> Option<(usize, &'static str)> {
    (0..code.len()).find_map(|at| Some((at, worst(isa, &code[at], code[..at].iter().rev())?.reason)))
}

/// Returns how many of LLVM's no-ops were needed in full.
fn compare(isa: Isa) -> usize {
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, source(isa)).unwrap();
    let mut clang = Command::new("clang-22");
    clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-S", "-w", "-o-", &format!("-mcpu={isa}:xnack-")]);
    let output = clang.arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8(output.stdout).unwrap();
    let lines =
        listing.lines().filter(|line| line.strip_prefix('\t').is_some_and(|it| it.starts_with(char::is_lowercase)));
    let lines = Vec::from_iter(lines.map(|line| line.split(';').next().unwrap().trim()));
    let parse = |line: &str| assemble(isa, line, &|_| None).unwrap().instruction;

    let (mut needed, mut spare) = (0, Vec::new());
    for kernel in lines.split(|line| *line == "s_endpgm") {
        let code = Vec::from_iter(kernel.iter().map(|line| parse(line)));
        if let Some((at, reason)) = first_hazard(isa, &code) {
            panic!("{isa}: {reason}\n{}", kernel[..=at].join("\n"));
        }
        for at in (0..code.len()).filter(|&at| kernel[at].starts_with("s_nop")) {
            let shorter = code[at].wait_states().checked_sub(2).map(|count| parse(&format!("s_nop {count}")));
            let changed = [&code[..at], shorter.as_slice(), &code[at + 1..]].concat();
            // LLVM also waits before a lane mask is read, where the manuals need no wait.
            let is_for_mask = ["v_cndmask", "v_addc"].iter().any(|name| kernel[at + 1].starts_with(name));
            match first_hazard(isa, &changed) {
                Some(_) => needed += 1,
                None if is_for_mask => {}
                None => spare.push(kernel[at.saturating_sub(3)..at + 2].join("\n")),
            }
        }
    }
    assert!(spare.is_empty(), "{isa} needs no wait here, by our rules:\n{}", spare.join("\n\n"));
    needed
}

#[test]
fn compiled_code_has_just_the_wait_states_that_it_needs() {
    let Some(_) = Clang::find() else { return };
    for isa in [Isa::Gfx908, Isa::Gfx90a, Isa::Gfx942, Isa::Gfx950] {
        assert!(compare(isa) > 20, "{isa}");
    }
}
