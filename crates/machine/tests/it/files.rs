use wavetank_machine::{Kind, Machine, Port};

use crate::{SMALL, assert_same, edited, parse};

#[test]
fn ranges_and_patterns_expand() {
    let (machine, warnings) = parse(SMALL);
    assert_eq!(warnings, []);
    let tree = machine.tree();
    assert_eq!((machine.xcd_count(), tree.count(Kind::ComputeUnit), tree.components().len()), (2, 12, 22));
    let port = |port: &Port| format!("{}.{}", tree.path(port.component), port.name);
    let links =
        machine.links().iter().map(|l| format!("{} -> {} in {}", port(&l.source), port(&l.destination), l.latency));
    assert_eq!(
        links.collect::<Vec<_>>(),
        [
            "xcd0.se0.cu2.req -> xcd0.l2.cpl_2 in 7",
            "xcd0.se1.cu2.req -> xcd0.l2.cpl_5 in 7",
            "xcd1.se1.cu2.req -> xcd1.l2.cpl_5 in 7",
            "xcd1.l2.req -> iod.msc.cpl_0 in 1",
        ]
    );
}

#[test]
fn other_peoples_files_load_as_they_are() {
    let Some(folder) = wavetank_testkit::reference("machines") else { return };
    // CUs reported and built are from the folder's SOURCE.md.
    for (file, processor, reported, built, gpus) in [
        ("mi300x_320cu.json", "gfx942", 320, 320, 1),
        ("gfx90a_mi210_kmd.json", "gfx90a", 104, 112, 1),
        ("gfx942_cdna3.json", "gfx942", 304, 320, 1),
        ("gfx942_cdna3_kmd.json", "gfx942", 304, 320, 1),
        ("gfx950_mi355x.json", "gfx950", 256, 288, 1),
        ("gfx950_mi355x_kmd_2gpu.json", "gfx950", 256, 288, 2),
        ("gfx1201_r9700.json", "gfx1201", 64, 64, 1),
    ] {
        let (machine, warnings) = Machine::load(folder.join(file)).unwrap();
        assert_eq!(
            (machine.processor().name, machine.compute_units(), machine.num_gpus()),
            (processor, reported, gpus)
        );
        assert_eq!(machine.tree().count(Kind::ComputeUnit), built);
        let keys: Vec<_> = warnings.iter().map(|warning| warning.key.as_str()).collect();
        assert_eq!(keys, Vec::from_iter((reported != built).then_some("vm.gpu.device.simd_count")), "{file}");
        assert_eq!(machine.isa().is_ok(), processor != "gfx1201");
        assert_same(&machine, &parse(&machine.to_json()).0);
    }
    let (example, _) = Machine::load(folder.join("mi300x_320cu.json")).unwrap();
    assert_eq!((example.links().len(), example.device().local_mem_size >> 30), (640, 192));
    assert_eq!(example.num_threads().map(usize::from), Some(1));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_machine() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 7] = [
        format!("\u{feff}{}", SMALL.replace('\n', "\r\n")).into(),
        utf16(SMALL),
        edited("\"num_threads\": 3,", "\"num_threads\": 3, // a comment\n /* and\n another */").into(),
        edited("\"latency\": 7", "\"latency\": 7,").into(),
        edited("\"value\": \"32\"", "\"value\": 32").into(),
        edited("\"cdna3\"", "\"CDNA3\", \"target\": \"GFX942\"").replace("\"l2_cache\"", "\"L2_Cache\"").into(),
        edited(" -> ", "->").replace("j*3+2", " j * 3 + 2 ").into(),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for variant in variants {
        std::fs::write(&file, variant).unwrap();
        let (machine, warnings) = Machine::load(file.path()).unwrap();
        assert_eq!(warnings, []);
        assert_same(&machine, &parse(SMALL).0);
    }
}

#[test]
fn the_tree_and_the_architecture_fill_in_an_absent_device_section() {
    let (machine, warnings) = parse(
        r#"{ "vm": { "arch": "cdna4" }, "topology": { "root": { "name": "soc", "children": [
             { "name": "se[0:3]", "type": "shader_engine", "children": [{ "name": "cu[0:5]", "type": "compute_unit" }] }] } } }"#,
    );
    assert_eq!(warnings, []);
    let device = machine.device();
    assert_eq!((device.gfx_target_version, device.simd_count, device.max_waves_per_simd), (90500, 60, 8));
    assert_eq!((device.num_shader_engines, device.num_cu_per_sh, device.lds_size_kb), (3, 5, 160));
    assert_eq!((machine.xcd_count(), machine.num_threads()), (1, None));
}

#[test]
fn the_capability_bits_set_sram_ecc() {
    for (capability, target) in [(0x2000, "gfx942:sramecc-:xnack-"), (0x0400_2000, "gfx942:sramecc+:xnack-")] {
        let (machine, _) = parse(&edited("\"simd_count\": 48", &format!("\"capability\": {capability}")));
        assert_eq!(machine.target_id().to_string(), target);
    }
}

#[test]
fn disabled_cus_are_spread_over_dies_and_engines() {
    let (machine, _) = parse(&edited("\"simd_count\": 48", "\"simd_count\": 40"));
    let tree = machine.tree();
    let disabled = tree.of_kind(Kind::ComputeUnit).filter(|cu| !machine.enabled_compute_units().contains(cu));
    assert_eq!(disabled.map(|cu| tree.path(cu)).collect::<Vec<_>>(), ["xcd0.se1.cu2", "xcd1.se1.cu2"]);
}

#[test]
fn warnings_name_the_line_the_key_and_the_remedy() {
    for (from, to, line, key, words) in [
        ("num_threads", "threads", 2, "threads", "nearest known key is `num_threads`"),
        ("simd_count", "simd_cuont", 9, "vm.gpu.device.simd_cuont", "nearest known key is `simd_count`"),
        ("\"latency\"", "\"Latency\"", 42, "topology.links[0].Latency", "nearest known key is `latency`"),
        ("\"type\": \"l2_cache\"", "\"typ\": \"l2_cache\"", 23, "children[1].children[0].typ", "is `type`"),
        ("vgprs_per_wf", "vgprs", 27, "config[1].key", "nearest known key is `vgprs_per_wf`"),
        ("\"simd_count\": 48", "\"simd_count\": 64", 9, "simd_count", "16 CUs (64 SIMDs), but the tree has 12"),
        ("\"value\": \"32\"", "\"value\": \"16\"", 10, "max_waves_per_simd", "`num_wf_slots` of 16"),
        ("engines\": 2", "engines\": 4", 11, "num_shader_engines", "4 shader engines in each XCD"),
        ("per_sh\": 3", "per_sh\": 2", 12, "num_cu_per_sh", "an engine of 3"),
        ("\"value\": \"64\"", "\"value\": \"32\"", 13, "device.lds_size_kb", "`lds_size_kb` of 32"),
        ("\"num_threads\": 3", "\"exec_mode\": \"cycle\"", 2, "exec_mode", "means `functional`"),
    ] {
        let (_, warnings) = parse(&edited(from, to));
        let [warning] = &warnings[..] else { panic!("{to}: {warnings:?}") };
        assert!(warning.line == line && warning.key.ends_with(key) && warning.message.contains(words), "{warning}");
    }
}

#[test]
fn a_flood_of_warnings_is_cut_short_and_cannot_drive_the_terminal() {
    let keys: String = (0..5000).map(|index| format!("\"\\u001b[2J{index}\": 0,")).collect();
    let (_, warnings) = parse(&edited("\"num_threads\": 3,", &keys));
    assert_eq!(warnings.len(), 21);
    assert!(warnings[20].message.contains("left out") && !warnings[0].to_string().contains('\u{1b}'));
}
