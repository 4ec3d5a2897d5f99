//! Simulated recordings with made-up tallies, whose counters alone show no fault.

use wavetank_analysis::{Analysis, Finding, FindingKind, FindingKind::*, Request, analyse, compare};
use wavetank_machine::Machine;
use wavetank_recording::{
    Code, Instruction, KernelCode, Origin, Recording, Simulation, SourceFile, SourceLine, Stall, Tally,
};

use crate::rig::{Edit, no_tables, recording};

const WAVES: u64 = 32_000;
const SOURCE: &str = "kernel\r\n  x = in[i];\r\n  out[i] = x * x;\r\n";

/// Each wave runs it once, with all its lanes, and then waits for memory for so many cycles.
fn instruction(text: &str, line: u32, wait: u64) -> Instruction {
    let mut tally = Tally { executions: WAVES, active_lanes: 64 * WAVES, issue_cycles: 4 * WAVES, ..Tally::default() };
    tally.stall_cycles[Stall::VectorMemory as usize] = wait * WAVES;
    let source = (line > 0).then_some(SourceLine { file: 0, line });
    Instruction { offset: 0x1000 + wait, function: "k".into(), text: text.into(), source, tally }
}

/// On line 2, where 4 cache lines would do.
fn access(text: &str, lines: u64, misses: u64) -> Instruction {
    let mut access = instruction(text, 2, 284);
    let tally = &mut access.tally;
    (tally.cache_lines, tally.ideal_cache_lines, tally.l1_misses) = (lines * WAVES, 4 * WAVES, misses * WAVES);
    access
}

/// The suspect, then two instructions of line 3 and one that never runs.
fn simulated(suspect: Instruction, edits: &[Edit]) -> Recording {
    let mut scalar = instruction("s_add_u32 s0, s0, 1", 3, 0);
    scalar.tally.active_lanes = 0;
    let unreached = Instruction { tally: Tally::default(), ..instruction("s_trap 2", 1, 1) };
    let instructions = vec![suspect, instruction("v_mul_f32_e32 v0, v0, v0", 3, 104), scalar, unreached];
    let files = vec![SourceFile { path: "/src/k.hip".into(), text: Some(SOURCE.into()) }];
    let code = Code { kernels: vec![KernelCode { kernel: 0, dispatches: 1, instructions }], files };
    Recording { origin: Origin::Simulated(Simulation::default()), code, ..recording(&[("k", edits)]) }
}

fn analysed(recording: &Recording) -> Analysis {
    analyse(recording, &Request { hotspots: true, ..no_tables() }).unwrap()
}

fn finding(kind: FindingKind, recording: &Recording) -> Option<Finding> {
    analysed(recording).diagnoses.remove(0).findings.into_iter().find(|finding| finding.kind == kind)
}

#[test]
fn lines_add_up_their_instructions() {
    let analysis = analysed(&simulated(access("global_load_dword", 8, 6), &[]));
    let kernel = &analysis.hotspots.as_ref().unwrap().kernels[0];
    let lines: Vec<_> = kernel.lines.iter().map(|it| (it.line, it.text.as_deref(), it.cost.percent)).collect();
    assert_eq!(lines, [(Some(2), Some("x = in[i];"), 72.0), (Some(3), Some("out[i] = x * x;"), 28.0)]);
    assert_eq!((kernel.lines[0].cost.l1_misses, kernel.lines[1].cost.executions), (6 * WAVES, 2 * WAVES));
    // A scalar instruction has no lanes to average.
    assert_eq!(kernel.lines[1].cost.active_lanes, Some(64.0));
    let stalls: Vec<_> = kernel.instructions.iter().map(|instruction| instruction.cost.main_stall).collect();
    assert_eq!(stalls, [Some(Stall::VectorMemory), Some(Stall::VectorMemory), None, None]);
    assert_eq!(analysis.diagnoses[0].verdict.locations[0].line, Some(2));
    assert!(analysed(&recording(&[("k", &[])])).hotspots.is_none());
}

#[test]
fn a_small_stride_is_seen_but_misalignment_and_a_few_hits_are_not() {
    let is_blamed = |access| finding(PoorCoalescing, &simulated(access, &[])).map(|found| found.locations[0].line);
    assert_eq!(is_blamed(access("global_load_dword", 8, 8)), Some(Some(2)));
    assert_eq!(is_blamed(access("global_store_dword", 8, 0)), Some(Some(2)));
    assert_eq!(is_blamed(access("global_load_dword", 5, 5)), None);
    for (misses, blamed) in [(0, None), (4, Some(Some(2)))] {
        let mut rows = access("global_load_dword", 4, misses);
        rows.tally.ideal_cache_lines = WAVES;
        assert_eq!(is_blamed(rows), blamed);
    }
}

#[test]
fn scratch_is_a_fault_only_if_it_is_used() {
    let mut reload = access("scratch_load_dword", 4, 0);
    assert!(finding(Spills, &simulated(reload.clone(), &[("scratch", 64.0)])).is_none());
    reload.tally.scratch_accesses = WAVES;
    let spills = finding(Spills, &simulated(reload, &[("scratch", 64.0)])).unwrap();
    assert!(spills.detail.contains("72% of the waves' time") && spills.locations[0].line == Some(2), "{spills:?}");
}

#[test]
fn a_loop_of_few_lanes_diverges_but_one_store_by_one_lane_does_not() {
    for (trips, diverges) in [(10, true), (1, false)] {
        let mut lonely = access("global_store_dword", 4, 0);
        (lonely.tally.executions, lonely.tally.active_lanes) = (trips * WAVES, trips * WAVES);
        assert_eq!(finding(Divergence, &simulated(lonely, &[])).is_some(), diverges);
    }
}

#[test]
fn without_a_line_table_instructions_are_blamed() {
    let mut recording = simulated(access("global_load_dword", 64, 64), &[]);
    recording.code.kernels[0].instructions.iter_mut().for_each(|instruction| instruction.source = None);
    let place = finding(PoorCoalescing, &recording).unwrap().locations.remove(0);
    assert_eq!((place.line, place.address, place.text.unwrap().as_str()), (None, Some(0x111c), "global_load_dword"));
    assert!(analysed(&recording).hotspots.unwrap().kernels[0].lines.is_empty());
}

#[test]
fn tallies_of_all_dispatches_do_not_speak_for_some() {
    let mut recording = simulated(access("global_load_dword", 64, 64), &[]);
    recording.code.kernels[0].dispatches = 2;
    assert!(finding(PoorCoalescing, &recording).is_none());
}

#[test]
fn the_verdict_tells_waits_apart() {
    let mut barrier = instruction("s_barrier", 2, 0);
    barrier.tally.stall_cycles[Stall::Barrier as usize] = 284 * WAVES;
    let verdict = analysed(&simulated(barrier, &[])).diagnoses.remove(0).verdict;
    assert_eq!(verdict.headline, "Latency-bound: waiting at barriers");
    assert!(verdict.explanation.contains("71% of their time"), "{verdict:?}");
}

#[test]
fn waves_that_queue_for_a_unit_are_not_too_few() {
    for (stall, headline, wants_more) in [
        (Stall::VectorMemoryBusy, "Memory-bound: vector L1", false),
        (Stall::VectorMemory, "Occupancy-bound: too few waves", true),
    ] {
        let mut load = instruction("global_load_dword", 2, 0);
        load.tally.stall_cycles[stall as usize] = 284 * WAVES;
        let recording = simulated(load, &[("workgroups", 200.0)]);
        assert_eq!(analysed(&recording).diagnoses[0].verdict.headline, headline);
        assert_eq!(finding(TooFewWorkgroups, &recording).is_some(), wants_more);
    }
}

#[test]
fn the_machine_file_gives_the_occupancy_and_what_differs() {
    let file = Machine::export("mi210").unwrap();
    let larger = file.replace(r#""lds_size_kb": 64"#, r#""lds_size_kb": 128"#);
    let larger = larger.replace(r#""lds_size_kb", "value": "64""#, r#""lds_size_kb", "value": "128""#);
    let [before, after, damaged] = [file, larger, "{".into()].map(|file| {
        analysed(&Recording { machine_file: Some(file), ..simulated(instruction("s_nop", 2, 0), &[("lds", 32768.0)]) })
    });
    let workgroups = |run: &Analysis| run.diagnoses[0].occupancy.as_ref().unwrap().workgroups_per_cu;
    assert_eq!([workgroups(&before), workgroups(&after)], [2, 4]);
    let changed = compare(&before, &[after]).parameters;
    assert!(!changed.is_empty() && changed.iter().all(|it| it.key.ends_with("lds_size_kb")), "{changed:?}");
    assert!(damaged.warnings.iter().any(|warning| warning.contains("machine file is damaged")));
}
