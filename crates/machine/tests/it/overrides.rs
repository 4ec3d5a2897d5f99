//! `--set`.

use wavetank_machine::{Machine, PRESETS};

use crate::{SMALL, assert_same, parse};

fn set(machine: &Machine, overrides: &[&str]) -> Result<(Machine, Vec<String>), String> {
    let overrides: Vec<_> = overrides.iter().map(|text| text.parse().unwrap()).collect();
    machine.with_overrides(&overrides).map_err(|error| error.to_string())
}

/// Also checks that the changes survive being written out, as they must to reach a program.
fn changed(overrides: &[&str]) -> Machine {
    let (machine, warnings) = set(&Machine::preset("mi300x").unwrap(), overrides).unwrap();
    assert_eq!(warnings, [""; 0]);
    let reread = parse(&machine.to_json()).0;
    assert_same(&machine, &reread);
    assert_eq!(machine.timing(), reread.timing());
    machine
}

#[test]
fn a_parameter_goes_by_any_tail_of_its_name() {
    for key in ["l2_size_kb", "device.l2_size_kb", "vm.gpu.device.l2_size_kb", " L2_Size_KB "] {
        assert_eq!(changed(&[&format!("{key}=8192")]).device().l2_size_kb, 8192);
    }
    let machine =
        changed(&["hbm_read_efficiency=0.5", "timing.atomics_in_l2=True", "marketing_name=7", "exec_mode=clocked"]);
    assert_eq!((machine.timing().hbm_read_efficiency, machine.timing().atomics_in_l2), (0.5, true));
    assert!(machine.name() == "7" && machine.is_clocked());
    assert_eq!(changed(&["num_gpus=2", "num_gpus=3"]).num_gpus(), 3);
}

#[test]
fn what_a_file_says_twice_changes_in_both_places() {
    for key in ["lds_size_kb", "device.lds_size_kb", "compute_unit.lds_size_kb"] {
        let machine = changed(&[&format!("{key}=128")]);
        assert_eq!((machine.device().lds_size_kb, machine.lds_bytes()), (128, 128 << 10));
    }
    for slots in ["num_wf_slots=16", "max_waves_per_simd=4"] {
        let machine = changed(&[slots]);
        assert_eq!((machine.device().max_waves_per_simd, machine.compute_unit().num_wf_slots), (4, 16));
    }
    let machine = changed(&["compute_units=152"]);
    assert_eq!((machine.compute_units(), machine.enabled_compute_units().len()), (152, 152));
}

#[test]
fn links_go_by_the_kinds_that_they_join() {
    let machine = changed(&["compute_unit.l2_cache.latency=9"]);
    let slow: Vec<_> = machine.links().iter().filter(|link| link.latency == 9).collect();
    assert_eq!(slow.len(), 304);
    assert!(slow.iter().all(|link| machine.tree()[link.destination.component].name == "l2"));
}

#[test]
fn every_listed_parameter_takes_its_own_value_back() {
    let machine = parse(SMALL).0;
    let texts = machine.parameters().into_iter().map(|parameter| {
        format!("{}={}", parameter.key, parameter.value.as_str().map_or(parameter.value.to_string(), String::from))
    });
    let texts: Vec<String> = texts.collect();
    let (again, warnings) = set(&machine, &Vec::from_iter(texts.iter().map(String::as_str))).unwrap();
    assert!(texts.len() > 80 && warnings.is_empty(), "{warnings:?}");
    assert_same(&machine, &again);
    assert_eq!(machine.timing(), again.timing());
}

#[test]
fn every_preset_can_lose_half_its_compute_units() {
    for machine in PRESETS.iter().filter_map(|preset| Machine::preset(preset.name)) {
        let half = machine.compute_units() / 2;
        let (smaller, warnings) = set(&machine, &[&format!("compute_units={half}")]).unwrap();
        assert_eq!((smaller.enabled_compute_units().len(), warnings.len()), (half as usize, 0));
    }
}

#[test]
fn a_bad_override_is_named_with_its_cause() {
    let machine = Machine::preset("mi300x").unwrap();
    for (text, cause) in [
        ("l2_latncy_cycles=1", "the nearest is `l2_latency_cycles`"),
        ("latency=2", "choose from links.command_processor.compute_unit.latency, "),
        ("l2_size_kb=8MB", "expected a whole number below 2^32"),
        ("l2_size_kb=null", "expected a whole number below 2^32"),
        ("hbm_read_efficiency=2", "timing.hbm_read_efficiency: 2 is out of range"),
        ("num_wf_slots=-1", "-1 is not a whole number"),
        ("num_wf_slots=0", "0 is out of range"),
        ("max_waves_per_simd=18446744073709551615", "expected a whole number below 2^32"),
        ("compute_units=305", "it must be from 1 to 304"),
        ("simd_count=5", "do not make whole CUs"),
    ] {
        let error = set(&machine, &["num_gpus=2", text]).unwrap_err();
        assert!(error.starts_with(&format!("--set {text}: ")) && error.contains(cause), "{error}");
    }
    let (_, warnings) = set(&machine, &["num_shader_engines=2"]).unwrap();
    assert!(matches!(&warnings[..], [only] if only.contains("told of 2 shader engines")), "{warnings:?}");
}
