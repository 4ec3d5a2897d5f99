use std::process::Command;

use wavetank_isa::{Feature, Isa, Processor, TargetId};

fn id(text: &str) -> TargetId {
    text.parse().unwrap()
}

#[test]
fn processors_have_the_numbers_and_features_that_llvm_gives_them() {
    let Some(llvm_mc) = wavetank_testkit::tool("llvm-mc-22") else { return };
    for processor in Processor::all().iter().filter(|processor| processor.architecture == "amdgcn") {
        let name = processor.names().last().unwrap();
        let arguments = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={name}"), "-filetype=obj", "/dev/null"];
        let object = Command::new(&llvm_mc).args(arguments).output().unwrap().stdout;
        let [mach, features] = [object[48], object[49]];
        assert_eq!(Processor::by_mach(mach.into()), Processor::by_name(name), "{name}");
        if processor.name.starts_with("gfx125") {
            continue; // Their code objects say "any" for both features, but their target IDs take neither.
        }
        assert_eq!(processor.supports(Feature::Xnack), features & 0b0011 != 0, "{name}");
        assert_eq!(processor.supports(Feature::Sramecc), features & 0b1100 != 0, "{name}");
    }
}

#[test]
fn processors_are_found_by_name_and_version() {
    assert_eq!(Processor::by_name("Oland").unwrap().name, "gfx602");
    assert_eq!(Processor::by_gfx_target_version(90010).unwrap().name, "gfx90a");
    assert_eq!(Processor::by_gfx_target_version(0), None);
    for isa in Isa::ALL {
        assert_eq!(Processor::by_name(isa.name()).unwrap().isa, Some(isa));
    }
}

#[test]
fn target_ids_print_in_canonical_form() {
    assert_eq!(id("GFX90A:xnack-:sramecc+").to_string(), "gfx90a:sramecc+:xnack-");
    assert_eq!(id("carrizo:xnack+").to_string(), "gfx801:xnack+");
}

#[test]
fn bad_target_ids_name_the_cause() {
    let cause = |text: &str| text.parse::<TargetId>().unwrap_err().to_string();
    assert!(cause("gfx999").contains("`gfx999` is not an AMD GPU processor"));
    assert!(cause("gfx942:xnack").contains("`xnack` is not a target feature"));
    assert_eq!(cause("gfx900:sramecc+"), "gfx900 has no sramecc feature");
    assert_eq!(cause("gfx942:xnack+:xnack-"), "xnack is given twice");
}

#[test]
fn code_runs_where_the_processor_and_the_set_features_match() {
    let device = id("gfx942:sramecc+:xnack-");
    for code in ["gfx942", "gfx942:xnack-", "gfx9-4-generic", "gfx9-4-generic:sramecc+"] {
        assert!(id(code).runs_on(&device), "{code}");
    }
    for code in ["gfx950", "gfx942:xnack+", "gfx9-generic", "gfx9-4-generic:sramecc-"] {
        assert!(!id(code).runs_on(&device), "{code}");
    }
    assert!(!id("gfx942:xnack-").runs_on(&id("gfx942")));
}
