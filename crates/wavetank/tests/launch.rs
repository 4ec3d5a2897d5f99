//! `wavetank launch`, `wavetank demo` and the Rust API, on kernels that clang compiles.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;
use wavetank::{Argument, ErrorKind, Gpu};
use wavetank_testkit::{Clang, HipKit};

const DEMOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/demos/kernels.bundle");
const SAXPY: &str = "demos --kernel saxpy --grid 1 --block 64";

const HIP_WORDS: &str = "#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))\n";

/// A folder to run commands in. It starts with the demos' bundle in it, as `demos`.
struct Folder(TempDir);

struct Output {
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::copy(DEMOS, folder.path("demos")).unwrap();
        folder
    }

    fn with(name: &str, contents: &[u8]) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: &[u8]) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn words(&self, name: &str) -> Vec<u32> {
        self.read(name).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        let output =
            command.current_dir(&self.0).args(line.split_whitespace()).assert().code(status).get_output().clone();
        Output { stdout: String::from_utf8(output.stdout).unwrap(), stderr: String::from_utf8(output.stderr).unwrap() }
    }

    /// Each word of `arguments` becomes an `--arg`.
    #[track_caller]
    fn launch(&self, options: &str, arguments: &str, status: i32) -> Output {
        let arguments: String = arguments.split_whitespace().map(|argument| format!(" --arg {argument}")).collect();
        self.run(&format!("launch {options}{arguments}"), status)
    }

    #[track_caller]
    fn refuses(&self, options: &str, arguments: &str, cause: &str) {
        let Output { stdout, stderr } = self.launch(options, arguments, 2);
        assert!(stdout.is_empty() && stderr.contains(cause), "expected `{cause}` in: {stderr}");
    }
}

fn hip(clang: Clang, source: &str, target: &str, flags: &[&str]) -> Vec<u8> {
    clang.compile_bare_hip(&format!("{HIP_WORDS}{source}"), target, flags)
}

/// What `numpy.save` writes for an array of `float32`.
fn npy(shape: &str, values: &[f32]) -> Vec<u8> {
    let text = format!("{:117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}"));
    let data: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    [b"\x93NUMPY\x01\x00\x76\x00", text.as_bytes(), &data].concat()
}

#[test]
fn demos_pass_on_each_target() {
    let folder = Folder::new();
    for gpu in ["gfx906", "mi100", "mi210", "mi300x", "mi355x"] {
        let report: Value = serde_json::from_str(&folder.run(&format!("demo --json --gpu {gpu}"), 0).stdout).unwrap();
        assert_eq!((&report["passed"], report["demos"].as_array().unwrap().len()), (&Value::Bool(true), 5));
    }
    let table = folder.run("demo Reduce", 0).stdout;
    assert!(table.contains("MI300X") && table.matches("matches the host").count() == 1, "{table}");
    assert!(folder.run("demo nothing", 2).stderr.contains("saxpy"));
}

#[test]
fn numpy_files_go_in_and_come_out() {
    let (x, y) = (npy("(4,)", &[1.0, 2.0, 3.0, 4.0]), npy("(2, 2)", &[10.0; 4]));
    let folder = Folder::with("x.npy", &x);
    folder.write("y.npy", &y);
    let output = folder.launch(&format!("{SAXPY} --json"), "f32:2.5 in:x.npy inout:y.npy:result.npy u32:4", 0);
    assert_eq!(folder.read("result.npy"), npy("(2, 2)", &[12.5, 15.0, 17.5, 20.0]));
    assert_eq!((folder.read("x.npy"), folder.read("y.npy"), output.stderr), (x, y, String::new()));
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!([&report["format_version"], &report["waves"]], [1, 1]);
    assert_eq!([&report["status"], &report["kernel"], &report["outputs"][0]], ["ok", "saxpy", "result.npy"]);

    folder.launch(SAXPY, "f32:-1 in:x.npy out:result.npy:f32:1x4 u32:3", 0);
    assert_eq!(folder.read("result.npy"), npy("(1, 4)", &[-1.0, -2.0, -3.0, 0.0]));
}

#[test]
fn raw_zero_and_random_buffers() {
    let folder = Folder::with("x.bin", &3.0_f32.to_le_bytes());
    folder.launch(SAXPY, "f32:2 raw:x.bin inout:zeros:f32:2:y.bin u32:1", 0);
    assert_eq!(folder.words("y.bin"), [6.0_f32.to_bits(), 0]);
    let random = |seed: u32| {
        folder.launch(SAXPY, &format!("f32:0 null inout:random:f32:100000:{seed}:-4..-2:y.bin u32:0"), 0);
        folder.words("y.bin")
    };
    let first = random(7);
    assert!(first.len() == 100_000 && first.iter().all(|&bits| (-4.0..-2.0).contains(&f32::from_bits(bits))));
    assert!(first == random(7) && first != random(8));
}

#[test]
fn structs_small_scalars_and_local_pointers() {
    let Some(clang) = Clang::find() else { return };
    let source = "struct Mixed { char tag; double weight; global int *out; short tail; };
        kernel void k(char small, struct Mixed mixed, local char *bytes, local int4 *vectors, long large) {
            global int *out = mixed.out;
            out[0] = small, out[1] = mixed.tag, out[2] = mixed.weight * 4, out[3] = mixed.tail, out[4] = large >> 32;
            out[5] = (int)(long)bytes, out[6] = (int)(long)vectors;
            out[7] = ((constant int *)__builtin_amdgcn_dispatch_ptr())[7];
        }";
    let folder = Folder::with("k", &clang.compile_opencl(source, "gfx942", &["-cl-std=CL2.0"]));
    let mixed = "struct:i8:-3,f64:2.5,out:out.bin:i32:8,bytes:3412";
    folder.launch("k --grid 1 --block 1 --lds 6", &format!("i8:-1 {mixed} local:5 local:32 i64:0x700000000"), 0);
    assert_eq!(folder.words("out.bin"), [u32::MAX, -3_i32 as u32, 10, 0x1234, 7, 6, 16, 48]);
    folder.refuses(
        "k --grid 1 --block 1",
        "i8:0 struct:i8:0,f64:0 local:1 local:1 i64:0",
        "but got a value of 16 bytes",
    );
    folder.refuses("k --grid 1 --block 1", &format!("i8:0 {mixed} null local:1 i64:0"), "takes a local pointer");
}

#[test]
fn hidden_arguments_and_the_packet_describe_the_launch() {
    let Some(kit) = HipKit::find() else { return };
    let source = "kernel void k(global uint *out) {
        if (get_global_id(0) + get_global_id(1) + get_global_id(2) != 9 + 17 + 27) return;
        for (int axis = 0; axis < 3; axis++) {
            out[axis] = get_num_groups(axis), out[3 + axis] = get_local_size(axis);
            out[6 + axis] = get_global_size(axis) + get_global_offset(axis);
        }
        out[9] = get_work_dim();
    }";
    for version in 4..=6 {
        let folder =
            Folder::with("k", &kit.compile_opencl(source, "gfx942", &[&format!("-mcode-object-version={version}")]));
        folder.launch("k --grid 2,3,4 --block 5,6,7", "out:out.bin:u32:10", 0);
        assert_eq!(folder.words("out.bin"), [2, 3, 4, 5, 6, 7, 10, 18, 28, 3]);
    }
}

#[test]
fn recursion_gets_a_stack_and_flat_pointers_reach_lds() {
    let Some(clang) = Clang::find() else { return };
    let source = "__device__ void sum(int n, int *total) { int own = n; if (n) sum(n - 1, &own); *total += own; }
        __global__ void k(int *out, int n) { extern __shared__ int lds[]; lds[1] = 0; sum(n, &lds[1]); *out = lds[1]; }";
    for (target, version) in [("gfx90a", 4), ("gfx90a", 5), ("gfx942", 6)] {
        let folder =
            Folder::with("k", &hip(clang, source, target, &["-O0", &format!("-mcode-object-version={version}")]));
        let options = format!("k --gpu {target} --grid 1 --block 1 --lds 8");
        folder.launch(&options, "out:out.bin:i32:1 i32:100", 0);
        assert_eq!(folder.words("out.bin"), [5050]);
        if version > 4 {
            folder.launch(&options, "zeros:i32:1 i32:1000", 1);
            folder.launch(&format!("{options} --stack 100000"), "out:out.bin:i32:1 i32:1000", 0);
            assert_eq!(folder.words("out.bin"), [500_500]);
        }
    }
}

#[test]
fn assembly_needs_no_metadata() {
    let Some(clang) = Clang::find() else { return };
    let source = ".text\n.globl k\n.p2align 8\n.type k,@function\nk:
        s_load_dwordx4 s[4:7], s[0:1], 0\n s_waitcnt lgkmcnt(0)\n v_mov_b32 v1, s4
        global_store_dword v0, v1, s[6:7]\n s_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 16
        .amdhsa_next_free_vgpr 2\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel\n";
    let folder = Folder::with("k", &clang.assemble(source, "gfx942"));
    folder.launch("k --grid 1 --block 1", "u32:42 out:out.bin:u32:1", 0);
    assert_eq!(folder.words("out.bin"), [42]);
    folder.refuses("k --grid 1 --block 1", "u32:42", "takes 16 bytes of arguments, but got 4");
}

#[test]
fn a_fault_is_reported_and_leaves_old_results_alone() {
    let Some(clang) = Clang::find() else { return };
    let source = "#line 12 \"scale.hip\"\n__global__ void scale(float *data, int last) { data[last] = 1; }";
    let folder = Folder::with("k", &hip(clang, source, "gfx942", &["-g"]));
    folder.write("out.npy", b"precious");
    let output = folder.launch("k --grid 1 --block 1 --json", "out:out.npy:f32:1000 i32:1000", 1);
    for part in ["error: ", "scale(float*, int)", "scale.hip:12", "global_store_dword"] {
        assert!(output.stderr.contains(part), "{}", output.stderr);
    }
    assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap()["status"], "fault");
    assert_eq!(folder.read("out.npy"), b"precious");
}

#[test]
fn a_hip_executable_runs_until_it_needs_the_runtime() {
    let Some(kit) = HipKit::find() else { return };
    let source = r#"#include <hip/hip_runtime.h>
        __global__ void talk(int *out, int loud) { *out = 5; if (loud) printf("hello\n"); }
        __global__ void grow(void **out) { *out = malloc(4); }
        int main() {}"#;
    let folder = Folder::with("services.hip", source.as_bytes());
    fs::copy(kit.compile(folder.path("services.hip"), &["--offload-arch=gfx942", "-O2"]), folder.path("app")).unwrap();
    folder.launch("app --kernel talk --grid 1 --block 1", "out:out.bin:i32:1 i32:0", 0);
    assert_eq!(folder.words("out.bin"), [5]);
    let printing = folder.launch("app --kernel talk --grid 1 --block 1", "zeros:i32:1 i32:1", 1).stderr;
    assert!(printing.contains("printf") && printing.contains("wavetank run"), "{printing}");
    let allocating = folder.launch("app --kernel grow --grid 1 --block 1", "zeros:u64:1", 1).stderr;
    assert!(allocating.contains("device heap"), "{allocating}");
}

#[test]
fn wrong_arguments_are_refused() {
    let folder = Folder::with("cut.npy", &npy("(3,)", &[1.0, 2.0]));
    for (arguments, cause) in [
        ("f32:1 null null", "takes 4 arguments, but got 3"),
        ("f64:1 null null u32:0", "takes a value of 4 bytes as argument 1, but got one 64-bit float"),
        ("f32:1 u64:0 null u32:0", "takes a pointer as argument 2"),
        ("f32:1 null null null", "as argument 4, but got a pointer"),
        ("f32:1 null null u32:-1", "argument 4 (u32:-1): -1 is outside the range"),
        ("2.5", "expected a form such as i32:5"),
        ("float:2.5", "`float` is not one of the types"),
        ("out:y.npy:f32", "expected out:FILE:TYPE:SHAPE"),
        ("zeros:f32:1,024", "not a shape"),
        ("zeros:f32:99999999999999", "more than the GPU's"),
        ("zeros:f32:99999999999x99999999999", "too large"),
        ("random:u8:4:1:0..257", "wider than the type"),
        ("bytes:123", "two hexadecimal digits"),
        ("struct:i32:1,local:4", "cannot be `local`"),
        ("in:absent.npy", "absent.npy: No such file"),
        ("in:demos", "raw:FILE"),
        ("raw:.", "not a regular file"),
        ("in:cut.npy", "cut.npy: its header promises 12 bytes of data, but it holds 8"),
    ] {
        folder.refuses(SAXPY, arguments, cause);
    }
    for (sizes, cause) in [
        ("--grid 0 --block 1", "one to three sizes"),
        ("--grid 1,024 --block 1", "one to three sizes"),
        ("--grid 1 --block 33,32", "at most 1024 work-items in a block, not 1056"),
        ("--grid 1,4194304 --block 1,1024", "work-items along y"),
        ("--grid 1 --block 1 --lds 65537", "65537 bytes of LDS"),
    ] {
        folder.refuses(&format!("demos --kernel saxpy {sizes}"), "f32:1 null null u32:0", cause);
    }
}

#[test]
fn names_and_types_come_from_mangled_symbols() {
    let Some(clang) = Clang::find() else { return };
    let source = "namespace ns { template <class T> __global__ void fill(T *out, T value) { *out = value; } }
        template __global__ void ns::fill(int *, int);\n template __global__ void ns::fill(float *, float);";
    let folder = Folder::with("k", &hip(clang, source, "gfx942", &[]));
    let options = |name: &str| format!("k --grid 1 --block 1 --kernel {name}");
    for name in ["fill<int>", "ns::fill<int>(int*,int)", "_ZN2ns4fillIiEEvPT_S1_"] {
        assert!(folder.launch(&options(name), "zeros:i32:1 i32:3", 0).stdout.contains("ns::fill<int>(int*, int)"));
    }
    folder.refuses(&options("fill"), "", "could be any of these kernels:\n  ns::fill<float>");
    folder.refuses(&options("spill"), "", "there is no kernel `spill`");
    folder.refuses("k --grid 1 --block 1", "", "--kernel");
    folder.refuses(&options("fill<float>"), "null i32:3", "takes one 32-bit float (`float`) as argument 2");
    let warning = folder.launch(&options("fill<float>"), "zeros:f64:1 f32:3", 0).stderr;
    assert!(warning.contains("warning: argument 1 (zeros:f64:1): it holds 64-bit floats"), "{warning}");
}

#[test]
fn wrong_code_is_refused() {
    let Some(clang) = Clang::find() else { return };
    let source = "kernel __attribute__((reqd_work_group_size(8, 2, 1))) void k() {}";
    let compile = |target| clang.compile_opencl(source, target, &[]);
    for (code, cause) in [
        (
            compile("gfx90a"),
            "k: its code is for gfx90a, but the GPU (mi300x) is gfx942:sramecc+:xnack-; use `--gpu mi2",
        ),
        (compile("gfx1100"), "compile it for gfx942"),
        (compile("gfx942:xnack+"), "its code is for gfx942:xnack+"),
        (compile("gfx942")[..1000].to_vec(), "k: truncated"),
        (compile("gfx942"), "exactly [8, 2, 1], not [1, 1, 1]"),
        (fs::read("/bin/sh").unwrap(), "no AMD GPU code"),
        (source.into(), "must be compiled first"),
    ] {
        Folder::with("k", &code).refuses("k --grid 1 --block 1", "", cause);
    }
}

#[test]
fn results_never_replace_inputs() {
    let x = npy("(1,)", &[1.0]);
    let folder = Folder::with("x.npy", &x);
    std::os::unix::fs::symlink("x.npy", folder.path("soft.npy")).unwrap();
    fs::hard_link(folder.path("x.npy"), folder.path("hard.npy")).unwrap();
    fs::create_dir(folder.path("folder")).unwrap();
    for (buffers, cause) in [
        ("null inout:x.npy:./x.npy", "also an input"),
        ("in:x.npy out:soft.npy:f32:1", "also an input"),
        ("raw:hard.npy out:x.npy:f32:1", "also an input"),
        ("null out:demos:f32:1", "also an input"),
        ("out:y.npy:f32:1 out:folder/../y.npy:f32:1", "two results have this name"),
        ("out:y.npy:f32:1 out:absent/y.npy:f32:1", "its folder"),
        ("null out:folder:f32:1", "not a regular file"),
    ] {
        folder.refuses(SAXPY, &format!("f32:1 {buffers} u32:0"), cause);
    }
    assert_eq!((folder.read("x.npy"), fs::read_dir(&folder.0).unwrap().count()), (x, 5));
}

#[test]
fn the_api_survives_a_fault() {
    let gpu = Gpu::with_threads("mi210", 1).unwrap();
    let saxpy = gpu.load_file(DEMOS).unwrap().kernel("saxpy").unwrap();
    let values: Vec<f32> = (0..20_000).map(|value| value as f32).collect();
    let (x, y) = (gpu.upload(&values).unwrap(), gpu.zeros::<f32>(values.len()).unwrap());
    let launch = saxpy.launch([313], [64]).arg(1.0_f32);
    let kind = |launch: wavetank::Launch| launch.run().unwrap_err().kind();
    assert_eq!(kind(launch.clone()), ErrorKind::Launch);
    assert_eq!(kind(launch.clone().arg(Argument::pointer(values.as_ptr() as u64)).arg(&y).arg(1)), ErrorKind::Fault);
    assert_eq!(launch.arg(&x).arg(&y).arg(20_000).run().unwrap().waves, 313);
    assert_eq!(y.to_vec(), values);
    assert!(gpu.zeros::<u8>(0).unwrap().to_vec().is_empty());
    assert_eq!(gpu.zeros::<u64>(usize::MAX).unwrap_err().kind(), ErrorKind::Memory);
    assert_eq!(gpu.load(b"").unwrap_err().kind(), ErrorKind::Code);
    assert_eq!(Gpu::new("mi301x").unwrap_err().kind(), ErrorKind::Machine);
}

#[test]
fn globals_are_relocated_constructed_and_kept() {
    let Some(clang) = Clang::find() else { return };
    let source = "global int counts[2];\n global int *global volatile second = counts + 1;
        __attribute__((constructor)) void start() { counts[1] = 40; }
        kernel void count(global int *out) { *out = ++*second; }";
    let gpu = Gpu::new("mi300x").unwrap();
    let module = gpu.load(&clang.compile_opencl(source, "gfx942", &["-cl-std=CL2.0"])).unwrap();
    assert_eq!(module.kernel_names(), ["count"]);
    let out = gpu.zeros::<i32>(1).unwrap();
    for expected in [41, 42] {
        module.kernel("count").unwrap().launch([1], [1]).arg(&out).run().unwrap();
        assert_eq!(out.to_vec(), [expected]);
    }
}
