use std::collections::BTreeSet;

use wavetank_testkit::{Clang, tool};

use crate::{Folder, items};

#[test]
fn look_up_takes_any_name_product_or_value() {
    let folder = Folder::new();
    for (queries, name) in [
        ("gfx602,Hainan,oland,0x03a,0X3A,58", "gfx602"),
        ("0x03b", "gfx705"),
        ("tongapro,0x03c,FirePro S7150", "gfx805"),
        ("mi300x,AMD Instinct MI300A,90402,amdgcn-amd-amdhsa--gfx942:xnack-", "gfx942"),
        ("AMD Instinct MI25", "gfx900"),
        ("AMD Radeon RX 7900 XTX,7900xtx,rx 7900", "gfx1100"),
    ] {
        for query in queries.split(',') {
            let report = folder.json(&format!("targets {query}"));
            assert_eq!(Vec::from_iter(items(&report["targets"]).map(|target| &target["name"])), [name], "{query}");
        }
    }
    let page = folder.wavetank("targets gfx90a:xnack-");
    for fact in ["0x03f (63)", "dGPU", "sramecc (default any)", "xnack (set off)", "MI250X", "yes, with --gpu mi2"] {
        assert!(page.contains(fact), "{page}");
    }
    folder.refuses("targets tahiit", "did you mean `tahiti`?");
    folder.refuses("targets gfx940", "did you mean `gfx942`?");
    folder.refuses("targets 942", "did you mean `gfx942`?");
    folder.refuses("targets 0xfe", "no processor has the EF_AMDGPU_MACH value 0x0fe");
    folder.refuses("targets gfx900:sramecc+", "gfx900 has no sramecc feature");
}

#[test]
fn the_table_has_llvms_processors_and_values() {
    let (Some(_), Some(_), folder) = (tool("llc-22"), tool("llvm-readobj-22"), Folder::with("empty.ll", "")) else {
        return;
    };
    let (report, table) = (folder.json("targets"), folder.wavetank("targets"));
    for architecture in ["r600", "amdgcn"] {
        let mut ours = BTreeSet::new();
        for target in items(&report["targets"]).filter(|target| target["architecture"] == architecture) {
            let (name, mach) = (target["name"].as_str().unwrap(), target["mach"].as_u64().unwrap());
            assert!(table.contains(&format!("\n{name:17}{mach:#05x}")));
            ours.insert(name);
            ours.extend(items(&target["alternative_names"]).map(|name| name.as_str().unwrap()));
            // The tests of the `isa` crate check the values of `amdgcn` processors.
            if architecture == "r600" {
                folder.tool("llc-22", &format!("-mtriple=r600 -mcpu={name} -filetype=obj empty.ll -o empty"));
                let flag = format!("EF_AMDGPU_MACH_R600_{} ({mach:#X})", name.to_uppercase());
                assert!(folder.tool("llvm-readobj-22", "--file-header empty").contains(&flag), "{flag}");
            }
        }
        let (_, _, help) = folder.run("llc-22", &format!("-mtriple={architecture} -mcpu=help"));
        let processors = help.lines().filter_map(|line| line.split_once(" - Select the ")).map(|(name, _)| name.trim());
        let theirs: BTreeSet<_> = processors.filter(|name| !name.starts_with("generic")).collect();
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0].each_ref());
    }
}

#[test]
fn every_executable_target_launches_on_the_gpu_of_its_name() {
    let (Some(clang), folder) = (Clang::find(), Folder::new()) else { return };
    let source = "kernel void k(global int *out, int a) { int at = __builtin_amdgcn_workitem_id_x();\n\
                  volatile int kept[4]; kept[at & 3] = at * a; out[at] = kept[at & 3]; }";
    let expected: Vec<u8> = (0..64_i32).flat_map(|at| (at * 3).to_le_bytes()).collect();
    let report = folder.json("targets");
    let executable = Vec::from_iter(items(&report["targets"]).filter(|target| target["executable"] == true));
    assert_eq!(executable.len(), 12);
    for target in executable {
        let name = target["name"].as_str().unwrap();
        folder.write("k", clang.compile_opencl(source, name, &[]));
        for gpu in items(&target["members"]).chain([&target["name"], &target["gpu"]]) {
            let gpu = gpu.as_str().unwrap();
            folder.write("out.bin", []);
            folder.wavetank(&format!("launch k --gpu {gpu} --grid 1 --block 64 --arg out:out.bin:i32:64 --arg i32:3"));
            assert_eq!(folder.read("out.bin"), expected, "{name} on {gpu}");
        }
    }
}
