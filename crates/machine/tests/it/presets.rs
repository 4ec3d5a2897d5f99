use wavetank_isa::{Processor, TargetId};
use wavetank_machine::{DEFAULT_PRESET, Kind, Machine, PRESETS, fitting_preset};

use crate::{assert_same, parse};

#[test]
fn presets_have_the_published_figures() {
    // From AMD's data sheets: CUs, GiB and GB/s, all for the whole card.
    let sheets = [
        ("mi50", "gfx906", 60, 32, 1024),
        ("mi100", "gfx908", 120, 32, 1229),
        ("mi210", "gfx90a", 104, 64, 1638),
        ("mi250x", "gfx90a", 220, 128, 3277),
        ("mi300a", "gfx942", 228, 128, 5300),
        ("mi300x", "gfx942", 304, 192, 5300),
        ("mi325x", "gfx942", 304, 256, 6000),
        ("mi355x", "gfx950", 256, 288, 8000),
    ];
    assert_eq!(sheets.len(), PRESETS.len());
    for (name, processor, cus, gib, bandwidth) in sheets {
        let machine = Machine::preset(name).unwrap();
        let gpus = machine.num_gpus();
        assert_eq!((machine.processor().name, machine.compute_units() * gpus), (processor, cus));
        assert_eq!(machine.tree().count(Kind::ComputeUnit) * gpus, cus);
        assert_eq!((machine.device().local_mem_size * u64::from(gpus)) >> 30, gib);
        let ours = machine.memory_bandwidth() * u64::from(gpus) / 1_000_000_000;
        assert!(ours.abs_diff(bandwidth) * 40 < bandwidth, "{name}: {ours} GB/s");
        assert_eq!(machine.is_apu(), name == "mi300a");
    }
    assert_eq!(Machine::preset(DEFAULT_PRESET).unwrap().target_id().to_string(), "gfx942:sramecc+:xnack-");
}

#[test]
fn presets_give_no_warnings_and_survive_both_written_forms() {
    for preset in PRESETS {
        let machine = Machine::preset(&preset.name.to_uppercase()).unwrap();
        assert!(machine.to_json().len() < 4096);
        for text in [Machine::export(preset.name).unwrap(), machine.to_json()] {
            let (again, warnings) = parse(&text);
            assert_eq!(warnings, []);
            assert_same(&machine, &again);
        }
    }
}

#[test]
fn every_cu_of_a_preset_is_linked_to_its_own_die() {
    for machine in PRESETS.iter().map(|preset| Machine::preset(preset.name).unwrap()) {
        let tree = machine.tree();
        for cu in tree.of_kind(Kind::ComputeUnit) {
            let ends = machine.links().iter().map(|link| (link.source.component, link.destination.component));
            let peers: Vec<_> =
                ends.filter(|&(a, b)| a == cu || b == cu).map(|(a, b)| if a == cu { b } else { a }).collect();
            assert_eq!(
                peers.iter().map(|&id| tree[id].kind).collect::<Vec<_>>(),
                [Kind::CommandProcessor, Kind::L2Cache]
            );
            assert!(peers.iter().all(|&peer| tree[peer].parent == tree.ancestor(cu, Kind::Xcd)));
        }
    }
}

#[test]
fn each_executable_processor_selects_a_machine_that_runs_its_code() {
    for processor in Processor::all() {
        let target = TargetId::new(processor);
        let Some(suggestion) = fitting_preset(&target) else {
            assert!(processor.isa.is_none(), "{} has no machine", processor.name);
            assert!(Machine::load(processor.name).unwrap_err().to_string().contains("cannot execute"));
            continue;
        };
        for name in [suggestion, processor.name] {
            let (machine, warnings) = Machine::load(name).unwrap();
            assert!(warnings.is_empty() && target.runs_on(&machine.target_id()), "{name}");
            assert_eq!(machine.device().gfx_target_version, machine.processor().gfx_target_version);
        }
    }
    assert_eq!(fitting_preset(&"gfx90a:xnack-".parse().unwrap()), Some("mi210"));
    assert_eq!(fitting_preset(&"gfx90a:xnack+".parse().unwrap()), None);
}

#[test]
fn another_number_of_gpus_is_kept_in_the_file() {
    let one = Machine::preset("mi300x").unwrap();
    let four = one.with_gpus(4).unwrap();
    assert_eq!((four.num_gpus(), four.device()), (4, one.device()));
    crate::assert_same(&four, &crate::parse(&four.to_json()).0);
    for count in [0, 65] {
        assert!(one.with_gpus(count).unwrap_err().contains("from 1 to 64"));
    }
}
