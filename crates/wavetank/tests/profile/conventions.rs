//! What the commands around a recording infer, and what they suggest when a newcomer slips.

use std::fs;

use crate::{Place, SAXPY, assert_has};

#[test]
fn a_recording_is_named_after_its_program() {
    let Some(place) = Place::with_steps() else { return };
    place.run("profile --no-roof -- ./steps scale", 0);
    assert_eq!(place.list("workloads"), ["steps"]);
    fs::remove_file(place.path("steps")).unwrap();
    assert_has(&place.run("analyze -p steps", 2).stderr, "did you mean workloads/steps?");
}

#[test]
fn an_outputs_name_chooses_its_format_unless_a_flag_does() {
    let place = Place::new();
    place.run(&format!("{SAXPY} --profile --no-roof -p a"), 0);
    let printed = |flags: &str| place.run(&format!("analyze -p a -b 2 {flags}"), 0).stdout;
    for (flags, file, format) in [("", "t.csv", "csv"), ("", "t.JSON", "json"), ("--format json", "u.csv", "json")] {
        printed(&format!("{flags} -o {file}"));
        assert_eq!(fs::read_to_string(place.path(file)).unwrap(), printed(&format!("--format {format}")), "{file}");
    }
    assert_eq!(printed("-o -"), printed(""));
    assert_has(&place.run("analyze -p a -o missing/t.csv", 2).stderr, "its folder does not exist");
    assert_eq!(place.list("."), ["a", "demos", "t.JSON", "t.csv", "u.csv"]);
}

#[test]
fn a_timed_launch_says_what_it_predicts() {
    let place = Place::new();
    assert_has(&place.run(&format!("{SAXPY} --timing"), 0).stdout, "us predicted");
    assert!(!place.run(SAXPY, 0).stdout.contains("predicted"));
}

#[test]
fn the_wrong_kind_of_file_is_named_with_what_to_do() {
    let place = Place::new();
    fs::write(place.path("app.hip"), "int main() {}").unwrap();
    assert_has(&place.attempt("run -- ./app.hip", &[]).stderr, "must be compiled first");
    assert_has(&place.run("mca demos -k saxpy --timeline", 2).stderr, "--timeline takes assembly");
}
