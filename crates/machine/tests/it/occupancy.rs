use std::fmt::Write;
use std::process::Command;

use wavetank_machine::{KernelResources, Limit, Machine};

use crate::{edited, parse};

/// Kernels that are each short of one resource, as (work-items, the last register used, LDS bytes).
fn cases(machine: &Machine) -> Vec<(u32, String, u32)> {
    let mut cases = Vec::new();
    // clang does not round a register limit down to whole workgroups, so these put at most one wave on a SIMD.
    for size in [64, 256] {
        let counts = || (1..=256).filter(|count| count % 4 < 2);
        cases.extend(counts().map(|count| (size, format!("\"v{}\"", count - 1), 0)));
        if machine.isa().unwrap().has_agprs() {
            cases.extend(counts().step_by(5).map(|count| (size, format!("\"v42\", \"a{}\"", count - 1), 0)));
        }
    }
    cases.extend((60..100).map(|last| (64, format!("\"s{last}\""), 0)));
    // clang ignores the LDS granule too, and these are whole granules on every chip.
    let lds_sizes = (0..=machine.lds_bytes()).step_by(2560).filter(|bytes| bytes % 12800 == 0 || *bytes < 20_000);
    for bytes in lds_sizes {
        cases.extend([64, 128, 192, 256, 320, 768, 1024].map(|size| (size, "\"v0\"".into(), bytes)));
    }
    cases
}

#[test]
fn waves_per_simd_agree_with_clang() {
    let Some(clang) = wavetank_testkit::tool("clang-22") else { return };
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    for machine in ["mi50", "mi100", "mi210", "mi300x", "mi355x"].map(|name| Machine::preset(name).unwrap()) {
        let cases = cases(&machine);
        let mut source = String::new();
        for (index, (size, registers, lds)) in cases.iter().enumerate() {
            let lds = if *lds == 0 { String::new() } else { format!("volatile local char lds[{lds}]; lds[i] = 1;") };
            let header = format!("__attribute__((reqd_work_group_size({size}, 1, 1))) kernel void k{index}(int i)");
            writeln!(source, "{header} {{ {lds} __asm volatile(\"\" ::: {registers}); }}").unwrap();
        }
        std::fs::write(&file, source).unwrap();
        let output = Command::new(&clang)
            .args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-O1", "-w", "-S", "-o", "-"])
            .arg(format!("-mcpu={}", machine.processor().name))
            .arg(file.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let assembly = String::from_utf8(output.stdout).unwrap();

        let reports: Vec<_> = assembly.split("; Kernel info:").skip(1).collect();
        assert_eq!(reports.len(), cases.len());
        for (&(workgroup_size, ..), report) in cases.iter().zip(reports) {
            let figure = |label| report.split_once(label)?.1.split_whitespace().next()?.parse::<u32>().ok();
            let kernel = KernelResources {
                workgroup_size,
                vgprs: figure("; TotalNumVgprs:").or(figure("; NumVgprs:")).unwrap(),
                sgprs: figure("; TotalNumSgprs:").unwrap(),
                lds_bytes: figure("; LDSByteSize:").unwrap(),
            };
            let (ours, theirs) = (machine.occupancy(&kernel), figure("; Occupancy:").unwrap());
            // The hardware gives out SGPRs in blocks of 16, and clang's table does not round up to them.
            let in_part_of_a_block = ours.limited_by == Limit::Sgprs && matches!(kernel.sgprs, 81..=88 | 97..=100);
            assert_eq!(ours.waves_per_simd, theirs - u32::from(in_part_of_a_block), "{machine:?}, {kernel:?}");
        }
    }
}

#[test]
fn the_scarcest_resource_is_named() {
    let modest = KernelResources { workgroup_size: 256, vgprs: 32, sgprs: 32, lds_bytes: 0 };
    for (preset, kernel, workgroups, limit) in [
        ("mi300x", modest, 8, Limit::WaveSlots),
        ("mi300x", KernelResources { workgroup_size: 1024, vgprs: 96, ..modest }, 1, Limit::Vgprs),
        ("mi300x", KernelResources { workgroup_size: 1024, vgprs: 129, ..modest }, 0, Limit::Vgprs),
        ("mi300x", KernelResources { sgprs: 104, ..modest }, 7, Limit::Sgprs),
        // Three of 21,845 bytes fit in 64 KiB, but not once each is rounded up to 512.
        ("mi300x", KernelResources { lds_bytes: 21_845, ..modest }, 2, Limit::Lds),
        ("mi300x", KernelResources { lds_bytes: 65_537, ..modest }, 0, Limit::Lds),
        ("mi355x", KernelResources { lds_bytes: 32_768, ..modest }, 4, Limit::Lds),
        ("mi100", KernelResources { workgroup_size: 128, vgprs: 24, ..modest }, 16, Limit::Barriers),
    ] {
        let occupancy = Machine::preset(preset).unwrap().occupancy(&kernel);
        assert_eq!((occupancy.workgroups_per_cu, occupancy.limited_by), (workgroups, limit), "{preset}, {kernel:?}");
    }
}

#[test]
fn the_file_sets_how_many_workgroups_are_resident() {
    let kernel = KernelResources { workgroup_size: 256, vgprs: 64, sgprs: 32, lds_bytes: 4096 };
    let small_cu = r#"{ "name": "odd", "type": "compute_unit", "config": [{ "key": "num_wf_slots", "value": "4" }] },
                      { "name": "cu[1:3]""#;
    for (from, to, resident) in [
        ("Small", "Unchanged", 12 * 8),
        ("\"value\": \"32\"", "\"value\": \"8\"", 12 * 2),
        ("\"value\": \"512\"", "\"value\": \"256\"", 12 * 4),
        ("\"value\": \"64\"", "\"value\": \"12\"", 12 * 3),
        ("\"simd_count\": 48", "\"simd_count\": 20", 5 * 8),
        ("{ \"name\": \"cu[0:3]\"", small_cu, 8 * 8 + 4),
    ] {
        assert_eq!(parse(&edited(from, to)).0.resident_workgroups(&kernel), resident, "{to}");
    }
}
