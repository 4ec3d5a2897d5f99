//! Whole programs, on AMD's runtime.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::{Place, assert_has, counter, ids, simulation};

const SCALE: &str = "scale(float*, float)";

#[test]
fn a_program_gets_a_folder_and_a_summary() {
    let Some(place) = Place::with_steps() else { return };
    let outcome = place.run("profile -n first --no-roof --set l2_size_kb=2048 -- ./steps scale gather scale", 0);
    assert!(outcome.stdout.starts_with("first is 2\n"), "{}", outcome.stdout);
    assert_has(&outcome.stdout, "3 dispatches of 2 kernels");
    assert_has(&outcome.stderr, "wrote 3 dispatches to workloads/first/MI300X_A1");
    assert_eq!(place.list("."), ["demos", "steps", "workloads"]);

    let recording = place.open("workloads/first/MI300X_A1");
    let simulation = simulation(&recording);
    assert_eq!((&simulation.overrides[..], &simulation.bad_ending), (&["l2_size_kb=2048".to_owned()][..], &None));
    assert_eq!(recording.system.number("gpu_l2"), Some(2048.0));
    assert_eq!((ids(&recording), &recording.kernels[0][..]), (vec![0, 1, 2], SCALE));
    assert_eq!(counter(&recording, "SQ_WAVES"), [64.0; 3]);
    assert!(counter(&recording, "SQ_LEVEL_WAVES_ACCUM").iter().all(|&sum| sum > 0.0));
    assert!(recording.dispatches.array_windows().all(|[a, b]| a.start_ns < a.end_ns && a.end_ns <= b.start_ns));
    place.run("gpu show workloads/first/MI300X_A1/machine.json", 0);

    let [scale, gather] = &recording.code.kernels[..] else { panic!("{:?}", recording.code.kernels) };
    let executed = counter(&recording, "SQ_INSTS");
    for (code, dispatches, expected) in [(scale, 2, executed[0] + executed[2]), (gather, 1, executed[1])] {
        let executions: u64 = code.instructions.iter().map(|instruction| instruction.tally.executions).sum();
        assert_eq!((code.dispatches, executions as f64), (dispatches, expected));
        assert!(code.instructions.is_sorted_by_key(|instruction| instruction.offset));
    }
    assert!(gather.instructions.iter().any(|instruction| instruction.function == "cubed(float)"));
    let store = scale.instructions.iter().find(|instruction| instruction.text.starts_with("global_store")).unwrap();
    let (tally, source) = (&store.tally, store.source.unwrap());
    assert_eq!((tally.executions, tally.active_lanes, tally.cache_lines), (128, 2 * 4096, 2 * 4096 * 4 / 128));
    let text = recording.code.files[source.file].text.as_ref().unwrap();
    assert_has(text.lines().nth(source.line as usize - 1).unwrap(), "// the scaling");

    let timeline = place.json("workloads/first/MI300X_A1/timeline.json");
    let events = timeline["traceEvents"].as_array().unwrap();
    let spans: Vec<_> = events.iter().filter(|event| event["cat"] == "dispatch").collect();
    assert_eq!((spans.len(), &spans[2]["name"], &spans[2]["ph"]), (3, &SCALE.into(), &"X".into()));
    assert_eq!((spans[1]["dur"].as_f64().unwrap() * 1e3).round(), recording.dispatches[1].duration_ns());
    let copies = |kind: &'static str| recording.copies.iter().filter(move |copy| copy.kind == kind);
    assert_eq!(
        ["host to device", "device to host"].map(|kind| copies(kind).map(|copy| copy.bytes).sum::<u64>()),
        [2 << 20; 2]
    );
    assert!(copies("host to device").all(|copy| copy.start_ns < copy.end_ns && copy.end_ns <= 0.0));
    assert!(copies("device to host").all(|copy| copy.start_ns >= recording.dispatches[2].end_ns));
}

#[test]
fn every_run_gives_the_same_bytes() {
    let Some(place) = Place::with_steps() else { return };
    for threads in [1, 2, 5] {
        place.run(&format!("profile -p {threads} --no-roof --threads {threads} ./steps gather scale scale gather"), 0);
    }
    for file in place.list("1") {
        let [one, two, five] = [1, 2, 5].map(|threads| fs::read(place.path(&format!("{threads}/{file}"))).unwrap());
        assert!(one == two && one == five, "{file} differs");
    }
}

#[test]
fn filters_keep_the_programs_numbers() {
    let Some(place) = Place::with_steps() else { return };
    let steps = "--no-roof -- ./steps scale gather scale gather scale";
    assert_has(&place.run(&format!("profile -p a -k ^sc -d 1- {steps}"), 0).stdout, "first is 2");
    assert_eq!(ids(&place.open("a")), [2, 4]);

    let missed = place.run(&format!("profile -n b -k scatter {steps}"), 0).stderr;
    assert_has(&missed, "no dispatch matches -k 'scatter'");
    assert_has(&missed, &format!("{SCALE}: 3 dispatches, from 0 to 4"));
    assert_has(&place.run("profile -n c --no-roof -- ./steps fail", 7).stderr, "launched no kernel");
    assert_eq!(place.list("."), ["a", "demos", "steps"]);
}

#[test]
fn sampling_marks_what_it_extrapolates() {
    let Some(place) = Place::with_steps() else { return };
    place.run("profile -p a --no-roof --sample -- ./steps scale scale scale", 0);
    let recording = place.open("a");
    let marks: Vec<_> = recording.dispatches.iter().map(|dispatch| dispatch.is_extrapolated).collect();
    assert_eq!((simulation(&recording).sampled, marks), (true, vec![false, false, true]));
}

#[test]
fn a_sample_that_is_unlike_the_whole_gets_one_warning() {
    let Some(place) = Place::with_steps() else { return };
    let warnings = |steps: &str| {
        let stderr = place.run(&format!("run --sample -- ./steps {steps}"), 0).stderr;
        Vec::from_iter(stderr.lines().filter(|line| line.contains("may be far off")).map(str::to_owned))
    };
    assert_eq!(warnings("scale scale scale long long long"), [""; 0]);
    for (steps, basis) in [("short short long short long", "earlier dispatch"), ("lopsided", "workgroups")] {
        let [warning] = &warnings(steps)[..] else { panic!("{steps} did not get one warning") };
        assert_has(warning, "kernel `lopsided(");
        assert_has(warning, basis);
    }
}

#[test]
fn a_bad_ending_keeps_the_finished_dispatches() {
    let Some(place) = Place::with_steps() else { return };
    let endings = [
        ("fail", None),
        ("crash", Some(libc::SIGKILL)),
        ("interrupt", Some(libc::SIGINT)),
        ("fault", Some(libc::SIGABRT)),
    ];
    for (step, signal) in endings {
        let outcome = place.attempt(&format!("profile -p {step} --no-roof -- ./steps scale gather {step} scale"), &[]);
        assert_eq!((outcome.status.signal(), outcome.status.code()), (signal, signal.is_none().then_some(7)), "{step}");
        let recording = place.open(step);
        assert_eq!(ids(&recording), [0, 1]);
        assert_has(simulation(&recording).bad_ending.as_ref().unwrap(), &signal.unwrap_or(7).to_string());
    }
}

#[test]
fn each_process_has_a_recording_and_each_gpu_a_number() {
    let Some(place) = Place::with_steps() else { return };
    let script = "./steps; ./steps scale second-gpu scale gather; ./steps gather";
    let outcome = place.attempt("profile -p a --no-roof --gpus 2 -- sh -c", &[script]);
    assert_has(&outcome.stderr, "wrote 1 dispatch of `./steps gather` to a/process-2");
    let first = place.open("a");
    assert_eq!(Vec::from_iter(first.dispatches.iter().map(|it| (it.id, it.gpu))), [(0, 0), (1, 1), (2, 1)]);
    assert_eq!(Vec::from_iter(first.code.kernels.iter().map(|code| code.dispatches)), [2, 1]);
    assert_eq!(ids(&place.open("a/process-2")), [0]);

    place.run("profile -p a --no-roof --force -- ./steps scale", 0);
    assert!(!place.path("a/process-2").exists());
}
