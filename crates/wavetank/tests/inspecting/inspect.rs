use serde_json::{Value, json};
use wavetank_testkit::Clang;

use crate::{Folder, items};

/// Kernels that each run out of something else.
const HUNGRY: &str = r#"
#define KERNEL kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
KERNEL light(global float *out, short value) { *out = value; }
KERNEL vectors() { __asm volatile("" ::: "v100", "s20"); }
KERNEL shared(global float *out, int at) { volatile local float tile[6000]; tile[at] = 1; *out = tile[0]; }
KERNEL __attribute__((amdgpu_num_vgpr(24))) spilling(volatile global float16 *p) {
  float16 a = p[0], b = p[1], c = p[2], d = p[3]; p[4] = d; p[5] = c; p[6] = b; p[7] = a;
}
KERNEL private_array(global float *out, int at) { volatile float array[100]; array[at] = 1; *out = array[0]; }
"#;

fn kernels(report: &Value) -> impl Iterator<Item = &Value> {
    items(&report["code_objects"]).flat_map(|code| items(&code["kernels"]))
}

/// The figure that the compiler's remark gives for a kernel.
fn remark(remarks: &str, kernel: &str, figure: &str) -> u32 {
    let (_, own) = remarks.split_once(&format!("Function Name: {kernel} ")).unwrap();
    let (_, rest) = own.split_once(&format!(" {figure}: ")).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn figures_are_the_compilers_on_every_generation() {
    let (Some(_), folder) = (Clang::find(), Folder::with("k.cl", HUNGRY)) else { return };
    for (target, wave_size, granule) in [
        ("gfx700", 64, 4),
        ("gfx803", 64, 4),
        ("gfx906", 64, 4),
        ("gfx908", 64, 4),
        ("gfx90a", 64, 8),
        ("gfx942", 64, 8),
        ("gfx950", 64, 8),
        ("gfx1030", 32, 8),
        ("gfx1100 -mwavefrontsize64", 64, 4),
        ("gfx11-generic", 32, 8),
        ("gfx1201", 32, 8),
        ("gfx1250", 32, 16),
    ] {
        let flags = "--target=amdgcn-amd-amdhsa -nogpulib -O2 -Rpass-analysis=kernel-resource-usage k.cl -o k";
        let (status, _, remarks) = folder.run("clang-22", &format!("{flags} -mcpu={target}"));
        assert_eq!(status, 0, "{remarks}");
        let report = folder.json("inspect k");
        assert_eq!(kernels(&report).count(), 5);
        assert!(target != "gfx906" || remark(&remarks, "spilling", "VGPRs Spill") > 0);
        for kernel in kernels(&report) {
            let name = kernel["name"].as_str().unwrap();
            let figure = |figure| remark(&remarks, name, figure);
            let vgprs = match target {
                "gfx908" => figure("VGPRs").max(figure("AGPRs")),
                "gfx90a" | "gfx942" | "gfx950" if figure("AGPRs") > 0 => {
                    figure("VGPRs").next_multiple_of(4) + figure("AGPRs")
                }
                _ => figure("VGPRs"),
            };
            let expected = [
                ("/wave_size", wave_size),
                ("/vgprs", vgprs),
                ("/sgprs", figure("TotalSGPRs")),
                ("/lds_bytes", figure("LDS Size [bytes/block]")),
                ("/scratch_bytes", figure("ScratchSize [bytes/lane]")),
                ("/vgpr_spills", figure("VGPRs Spill")),
            ];
            let requested = (name == "vectors").then(|| ("/requested_vgprs", 101_u32.next_multiple_of(granule)));
            let waves =
                target.starts_with("gfx9").then(|| ("/occupancy/waves_per_simd", figure("Occupancy [waves/SIMD]")));
            assert_eq!(kernel["occupancy"].is_null(), waves.is_none());
            for (key, value) in expected.into_iter().chain(requested).chain(waves) {
                assert_eq!(kernel.pointer(key), Some(&json!(value)), "{target} {name} {key}");
            }
        }
    }
}

#[test]
fn occupancy_names_its_limit() {
    let Some(clang) = Clang::find() else { return };
    let folder = Folder::with("k", clang.compile_opencl(HUNGRY, "gfx942", &[]));
    for (arguments, line) in [
        ("light", "8 waves per SIMD on mi300x, limited by wave slots"),
        ("light --lds 20000", "3 waves per SIMD on mi300x, limited by LDS"),
        ("vectors --gpu mi300a", "4 waves per SIMD on mi300a, limited by vector registers"),
        ("shared", "2 workgroups of 256 per CU, in 8 of 32 wave slots"),
        ("light", "at 8      2 bytes  by_value       short"),
    ] {
        let text = folder.wavetank(&format!("inspect k --kernel {arguments}"));
        assert!(text.contains(line), "{text}");
    }
    folder.refuses("inspect k --gpu mi210", "its code is for gfx942, but the GPU (mi210) is gfx90a");
    folder.refuses("inspect k --kernel heavy", "no kernel `heavy`");
}

#[test]
fn a_library_lists_every_target() {
    let Some(clang) = Clang::find() else { return };
    let flags = "-shared -fPIC -no-hip-rt -nostdlib --offload-compress --offload-arch=gfx1100,gfx90a:xnack+";
    let folder = Folder::hip(clang, flags);
    let report = folder.json("inspect k --kernel sum --block 128");
    assert_eq!(report["targets"], json!(["gfx1100", "gfx90a:xnack+"]));
    let [rdna, cdna] = Vec::from_iter(kernels(&report))[..] else { panic!("{report}") };
    assert_eq!((&rdna["name"], &rdna["occupancy"]), (&json!("maths::sum<float>(float*, int)"), &Value::Null));
    assert_eq!(cdna["occupancy"]["workgroup_size"], 128);
    assert_eq!(folder.json("inspect k --target gfx1100")["targets"], json!(["gfx1100"]));
}
