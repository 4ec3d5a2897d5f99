//! Where a recording may go, and what happens to what is there.

use std::fs;

use wavetank_recording::Recording;

use crate::{Place, SAXPY, assert_has, counter};

#[test]
fn nothing_is_replaced_unless_it_is_a_recording_and_that_is_asked_for() {
    let place = Place::new();
    let record = |flags: &str, status| place.run(&format!("{SAXPY} --profile --no-roof {flags}"), status);
    record("-p deep/er/", 0);
    let before = fs::read(place.path("deep/er/pmc_perf.csv")).unwrap();
    fs::write(place.path("deep/er/notes.csv"), "mine").unwrap();
    fs::write(place.path("deep/er/roofline.csv"), "stale").unwrap();

    let refuse = |flags: &str| place.run(&format!("profile --no-roof {flags} -- touch ran"), 2).stderr;
    assert_has(&refuse("-p deep/er"), "--force");
    assert_has(&refuse("-p deep --force"), "no workload folder");
    assert_has(&refuse("-p demos --force"), "not a directory");
    assert_has(&refuse("-p demos/below"), "not a directory");
    for name in ["..", "../up", "/tmp/x", "a/b"] {
        assert_has(&refuse(&format!("-n {name}")), "-p");
    }
    assert_has(&refuse("-n old --gpu mi50"), "gfx906");
    assert_eq!(place.list("."), ["deep", "demos"]);

    place.run("profile -p deep/er --force --no-roof -- false", 1);
    assert_eq!(fs::read(place.path("deep/er/pmc_perf.csv")).unwrap(), before);
    record("-p deep/er --force --gpu mi210", 0);
    assert_eq!(place.open("deep/er").system.model, "MI210");
    assert!(place.path("deep/er/notes.csv").exists() && !place.path("deep/er/roofline.csv").exists());
    assert!(place.list("deep/er").iter().all(|name| !name.starts_with('.')));

    fs::create_dir(place.path("empty")).unwrap();
    record("-p empty", 0);
    assert_eq!(counter(&place.open("empty"), "SQ_WAVES"), [16.0]);
}

#[test]
fn counters_outlive_damage_to_our_own_files_but_not_a_later_format() {
    let place = Place::new();
    place.run(&format!("{SAXPY} --profile --no-roof -p a"), 0);
    let open = || Recording::open(&place.path("a"), &|_, _| ());
    let manifest = fs::read_to_string(place.path("a/wavetank.json")).unwrap();
    fs::write(place.path("a/wavetank.json"), format!("\u{feff}{}", manifest.replace('\n', "\r\n"))).unwrap();
    fs::write(place.path("a/instructions.json"), "{\"format_version\":1,").unwrap();
    let damaged = open().unwrap();
    assert_eq!((counter(&damaged, "SQ_WAVES"), damaged.code.kernels.len()), (vec![16.0], 0));
    assert_has(&damaged.warnings[0], "instructions.json");

    fs::write(place.path("a/wavetank.json"), r#"{"format_version": 2}"#).unwrap();
    assert_has(&open().unwrap_err().to_string(), "version 2");
}

#[test]
fn a_machine_whose_recording_could_not_be_read_is_refused_before_the_run() {
    let place = Place::new();
    place.run(&format!("{SAXPY} --profile --no-roof -p widest --set l2_channels=128"), 0);
    assert_eq!(counter(&place.open("widest"), "TCC_REQ[1023]").len(), 1);
    assert_has(&place.run("profile -p wider --set l2_channels=129 -- touch ran", 2).stderr, "1032 L2 channels");
    assert_eq!(place.list("."), ["demos", "widest"]);
}

#[test]
fn the_command_that_goes_on_can_be_pasted_into_a_shell() {
    let outcome = Place::new().attempt(&format!("{SAXPY} --profile --no-roof -p"), &["it's $HOME"]);
    let (_, word) = outcome.stdout.rsplit_once("wavetank analyze -p ").unwrap();
    let echoed = std::process::Command::new("sh").args(["-c", &format!("printf %s {word}")]).output().unwrap();
    assert_eq!(echoed.stdout, b"it's $HOME");
}

#[test]
fn a_page_inside_the_new_folder_is_refused_before_anything_runs() {
    let place = Place::new();
    std::fs::create_dir(place.path("out")).unwrap();
    for command in [
        "profile --no-roof -p out --html out/page.html -- touch ran",
        "demo --profile --no-roof -p out --html out/page.html",
    ] {
        let outcome = place.run(command, 2);
        assert_has(&outcome.stderr, "cannot write out/page.html: it is inside the recording out");
        assert_eq!((outcome.stdout.as_str(), place.path("ran").exists()), ("", false));
    }
}
