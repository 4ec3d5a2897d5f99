//! The timing model's own rules, on kernels small enough to work out by hand.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};

use wavetank_gpu::{FailureKind, Measurement, Options, Profiled, Profiler, Stall, Timing};
use wavetank_machine::Machine;

use crate::rig::{Rig, words};

#[derive(Clone, Default)]
struct Kept(Arc<Mutex<Vec<(Measurement, bool)>>>);

impl Profiler for Kept {
    fn wants(&self, _: u64, _: &str) -> bool {
        true
    }

    fn record(&self, dispatch: &Profiled) {
        self.0.lock().unwrap().push((dispatch.measurement.clone(), dispatch.is_extrapolated));
    }
}

impl Kept {
    fn last(&self) -> Measurement {
        self.0.lock().unwrap().last().unwrap().0.clone()
    }

    fn cycles(&self) -> u64 {
        self.last().end - self.last().start
    }

    fn counters(&self) -> HashMap<String, u64> {
        self.last().counters().into_iter().collect()
    }
}

fn timed(gpu: &str, timing: Timing) -> Option<Rig> {
    Rig::with(Machine::load(gpu).unwrap().0, Options { timing: Some(timing), ..Options::default() })
}

fn profiled(gpu: &str, sample: bool) -> Option<(Rig, Kept)> {
    let (rig, kept) = (timed(gpu, Timing { sample, ..Timing::default() })?, Kept::default());
    rig.device.set_profiler(Box::new(kept.clone()));
    Some((rig, kept))
}

/// Sums each workgroup's elements through LDS, with a private array that is indexed at run time.
const MIXED: &str = "kernel void mixed(global const uint *in, global uint *out, global uint *total) {
    local uint shared[256];
    uint own[40];
    for (uint i = 0; i < 40; i++) own[(i * 7 + item) % 40] = in[group * 256 + item] + i;
    shared[item] = own[in[item] % 40];
    for (uint half_ = 128; half_ > 0; half_ /= 2) { barrier(); if (item < half_) shared[item] += shared[item + half_]; }
    if (item == 0) { out[group] = shared[0]; __atomic_fetch_add(total, shared[0], __ATOMIC_RELAXED); }
}";

fn run_mixed(rig: &Rig, workgroups: u32) -> Vec<u32> {
    let input: Vec<u32> = (0..256 * workgroups).map(|index| index.wrapping_mul(2_654_435_761)).collect();
    let (input, sums, total) = (rig.buffer(&input), rig.buffer(&vec![0; workgroups as usize]), rig.buffer(&[0]));
    rig.run(&rig.load(&rig.compile(MIXED, &[])), workgroups, 256, &[input.address(), sums.address(), total.address()]);
    [words(&sums), words(&total)].concat()
}

#[test]
fn every_architecture_gives_the_fast_engine_s_results_and_accounts_for_every_cycle() {
    for gpu in ["mi50", "mi100", "mi210", "mi300x", "mi355x"] {
        let Some((rig, kept)) = profiled(gpu, false) else { return };
        assert_eq!(run_mixed(&rig, 150), run_mixed(&Rig::new(gpu).unwrap(), 150), "{gpu}");
        let tallies = kept.last().instructions.into_iter().map(|profile| profile.tally);
        let accounted: u64 = tallies.map(|tally| tally.issue_cycles + tally.stall_cycles.iter().sum::<u64>()).sum();
        let counters = kept.counters();
        assert_eq!(accounted, counters["SQ_LEVEL_WAVES_ACCUM"], "{gpu}");
        assert_eq!(
            counters["SQ_WAVE_CYCLES"],
            counters["SQ_ACTIVE_INST_ANY"] + counters["SQ_WAIT_ANY"] + counters["SQ_WAIT_INST_ANY"]
        );
        assert_eq!(counters["TCC_REQ_sum"], counters["TCC_HIT_sum"] + counters["TCC_MISS_sum"]);
    }
}

#[test]
fn counters_do_not_depend_on_where_the_host_put_the_memory() {
    let Some((first, kept)) = profiled("mi300x", false) else { return };
    let (second, kept_again) = profiled("mi300x", false).unwrap();
    let _in_the_way = second.buffer(&[0; 5000]);
    for _ in 0..2 {
        assert_eq!(run_mixed(&first, 100), run_mixed(&second, 100));
        assert_eq!(kept.counters(), kept_again.counters());
    }
}

#[test]
fn a_simd_issues_one_vector_and_one_scalar_instruction_in_four_cycles() {
    let Some((rig, kept)) = profiled("mi210", false) else { return };
    let cycles_each = |body: &str, size: u16| {
        let [short, long] = [100, 300].map(|count| {
            let kernel = rig.load(&rig.assemble(&format!(".rept {count}\n{body}\n.endr"), &[]));
            (0..2).for_each(|_| _ = rig.run(&kernel, 1, size, &[]));
            kept.cycles()
        });
        ((long - short) as f64 / 200.0).round()
    };
    assert_eq!(cycles_each("v_mov_b32 v1, 0", 64), 4.0);
    assert_eq!(cycles_each("v_mov_b32 v1, 0", 256), 4.0);
    assert_eq!(cycles_each("v_mov_b32 v1, 0", 1024), 16.0);
    assert_eq!(cycles_each("v_mov_b32 v1, 0\ns_mov_b32 s4, 0", 512), 8.0);
    assert_eq!(cycles_each("v_exp_f32 v1, v2", 64), 16.0);
    assert_eq!(cycles_each("v_mfma_f32_32x32x8f16 a[0:15], v[2:3], v[4:5], a[0:15]\nv_mov_b32 v1, 0", 512), 128.0);
}

#[test]
fn a_wave_s_clock_shows_the_simulated_cycles() {
    let Some(rig) = timed("mi300x", Timing::default()) else { return };
    let body = "s_load_dwordx2 s[8:9], s[0:1], 0\ns_waitcnt lgkmcnt(0)\ns_memtime s[4:5]\n.rept 50\ns_nop 1\n.endr\n\
        s_memtime s[6:7]\ns_waitcnt lgkmcnt(0)\ns_sub_u32 s4, s6, s4\nv_mov_b32 v1, s4\nv_mov_b32 v0, 0\nglobal_store_dword v0, v1, s[8:9]";
    let (kernel, elapsed) = (rig.load(&rig.assemble(body, &[])), rig.buffer(&[0]));
    (0..2).for_each(|_| _ = rig.run(&kernel, 1, 64, &[elapsed.address()]));
    assert_eq!(words(&elapsed), [4 + 50 * 8]);
}

#[test]
fn a_wait_is_put_down_to_the_load() {
    let Some((rig, kept)) = profiled("mi300x", false) else { return };
    let source = "kernel void copy(global uint *to, global uint *from) { to[item] = from[32 * item]; }";
    let (to, from) = (rig.buffer(&[0; 64]), rig.buffer(&[0; 2048]));
    rig.run(&rig.load(&rig.compile(source, &[])), 1, 64, &[to.address(), from.address()]);
    let waits = |profile: &&wavetank_gpu::InstructionProfile| profile.tally.stall_cycles[Stall::VectorMemory as usize];
    let measurement = kept.last();
    let load = measurement.instructions.iter().max_by_key(waits).unwrap();
    assert_eq!(load.instruction.op.name(), "global_load_dword");
    assert_eq!(
        [load.tally.cache_lines, load.tally.ideal_cache_lines, load.tally.l1_misses, load.tally.l2_misses],
        [64, 2, 64, 64]
    );
}

#[test]
fn a_fault_or_a_limit_ends_one_dispatch_and_spares_the_next() {
    let Some(rig) = timed("mi300x", Timing { max_cycles: Some(200_000), ..Timing::default() }) else { return };
    let faulty = "kernel void faulty(global uint *to) { barrier(); to[group * 256 + item] = 1; barrier(); to[0] = 2; }";
    let buffer = rig.buffer(&[0; 256 * 3000]);
    let failure =
        rig.finish(&rig.launch(&rig.load(&rig.compile(faulty, &[])), 5000, 256, &[buffer.address()])).unwrap_err();
    assert!(matches!(failure.kind, FailureKind::Memory { write: true, .. }), "{failure}");
    let endless = rig.load(&rig.assemble("again: s_branch again", &[]));
    let failure = rig.finish(&rig.launch(&endless, 3, 128, &[])).unwrap_err();
    assert!(failure.to_string().contains("limit of 200000 ticks"), "{failure}");
    assert_eq!(run_mixed(&rig, 20), run_mixed(&Rig::new("mi300x").unwrap(), 20));
}

#[test]
fn the_limit_is_exact_even_for_a_dispatch_of_few_instructions() {
    let naps = ".rept 20\ns_sleep 127\n.endr";
    let Some((unlimited, kept)) = profiled("mi210", false) else { return };
    unlimited.run(&unlimited.load(&unlimited.assemble(naps, &[])), 1, 64, &[]);
    let passes = |limit| {
        let rig = timed("mi210", Timing { max_cycles: Some(limit), ..Timing::default() }).unwrap();
        rig.finish(&rig.launch(&rig.load(&rig.assemble(naps, &[])), 1, 64, &[])).is_ok()
    };
    assert_eq!([kept.cycles() - 1, kept.cycles()].map(passes), [false, true]);
}

/// A wave that has ended is not waited for, and one of low priority still gets the turns that the others leave.
#[test]
fn barriers_outlast_waves_that_end_or_change_priority() {
    let source = "kernel void dwindle(global uint *out) {
        local uint shared[256];
        uint value = item + group;
        if (item & 64) __builtin_amdgcn_s_setprio(3);
        for (uint left = 256; left > 0; left -= 64) {
            shared[item] = value;
            barrier();
            value = value * 3 + shared[left - 1 - item];
            barrier();
            if (item >= left - 64) break;
        }
        out[group * 256 + item] = value;
    }";
    let Some(rig) = timed("mi300x", Timing::default()) else { return };
    let out = rig.buffer(&[0; 256 * 3]);
    rig.run(&rig.load(&rig.compile(source, &[])), 3, 256, &[out.address()]);
    let expected = (0..3).flat_map(|group| {
        let mut values = Vec::from_iter(group..group + 256);
        for left in [256, 192, 128, 64] {
            let shared = values.clone();
            (0..left).for_each(|item| values[item] = shared[item] * 3 + shared[left - 1 - item]);
        }
        values
    });
    assert_eq!(words(&out), Vec::<u32>::from_iter(expected));
}

const HANDSHAKE: &str = "kernel void handshake(global uint *mine, global uint *theirs) {
    __atomic_store_n(mine, 1, __ATOMIC_SEQ_CST);
    while (!__atomic_load_n(theirs, __ATOMIC_SEQ_CST)) {}
}";

#[test]
fn dispatches_that_wait_for_each_other_finish_even_in_a_profile() {
    let Some((profiled, _)) = profiled("mi300x", false) else { return };
    for rig in [timed("mi300x", Timing::default()).unwrap(), profiled] {
        let (kernel, flags) = (rig.load(&rig.compile(HANDSHAKE, &[])), [rig.buffer(&[0]), rig.buffer(&[0])]);
        let launches = [0, 1].map(|own| rig.launch(&kernel, 1, 64, &[flags[own].address(), flags[1 - own].address()]));
        let (sender, receiver) = mpsc::channel();
        rig.device.submit(launches[0].dispatch, 0, move |outcome| sender.send(outcome).unwrap());
        let [second_start, _] = rig.finish(&launches[1]).unwrap().simulated.unwrap();
        let [_, first_end] = receiver.recv().unwrap().unwrap().simulated.unwrap();
        assert!(second_start < first_end);
    }
}

#[test]
fn a_sample_gives_the_results_and_nearly_the_time_of_the_whole() {
    let source = "kernel void churn(global float *data) {
        float x = data[group * 64 + item];
        for (int i = 0; i < 100; i++) x = x * x - 0.5f;
        data[group * 64 + item] = x;
    }";
    let mut outcomes = Vec::new();
    for sample in [false, true] {
        let Some((rig, kept)) = profiled("mi210", sample) else { return };
        let data = rig.buffer(&vec![0; 64 * 30_000]);
        rig.run(&rig.load(&rig.compile(source, &[])), 30_000, 64, &[data.address()]);
        assert_eq!(kept.last().sample.map(|sample| sample.timed < 15_000), sample.then_some(true));
        outcomes.push((kept.cycles() as f64, kept.counters(), words(&data)));
    }
    let [(whole, counters, results), (sampled, extrapolated, same_results)] = outcomes.try_into().unwrap();
    assert!(results == same_results);
    assert!((sampled / whole - 1.0).abs() < 0.05, "{sampled} against {whole}");
    for name in ["SQ_WAVES", "SQ_INSTS_VALU", "TCP_TCC_READ_REQ_sum"] {
        assert_eq!(extrapolated[name], counters[name], "{name}");
    }
}

#[test]
fn a_sample_is_given_up_when_workgroups_wait_for_each_other() {
    let source = "kernel void gather(global uint *arrived) {
        if (item == 0) { __atomic_fetch_add(arrived, 1, __ATOMIC_SEQ_CST); while (__atomic_load_n(arrived, __ATOMIC_SEQ_CST) < 400) {} }
    }";
    let Some((rig, kept)) = profiled("mi300x", true) else { return };
    let arrived = rig.buffer(&[0]);
    rig.run(&rig.load(&rig.compile(source, &[])), 400, 64, &[arrived.address()]);
    assert_eq!((words(&arrived), kept.last().sample), (vec![400], None));
}

#[test]
fn of_a_run_of_like_dispatches_only_some_are_timed() {
    let Some((rig, kept)) = profiled("mi300x", true) else { return };
    let (kernel, count) =
        (rig.load(&rig.compile("kernel void count(global uint *n) { n[item]++; }", &[])), rig.buffer(&[0; 64]));
    (0..10).for_each(|_| _ = rig.run(&kernel, 1, 64, &[count.address()]));
    let kept = kept.0.lock().unwrap();
    let timed: Vec<usize> = (0..10).filter(|&number| !kept[number].1).collect();
    assert_eq!((words(&count)[0], timed), (10, vec![0, 1, 3, 7]));
    assert_eq!(kept[9].0.counters(), kept[7].0.counters());
}

#[test]
fn dispatches_that_differ_greatly_are_all_timed() {
    let Some((rig, kept)) = profiled("mi300x", true) else { return };
    let source = "kernel void spin(global float *x, ulong n) { for (ulong i = 0; i < n; i++) x[item] *= x[0]; }";
    let (kernel, data) = (rig.load(&rig.compile(source, &[])), rig.buffer(&[0; 64]));
    (0..10).for_each(|number| _ = rig.run(&kernel, 1, 64, &[data.address(), [1, 100][number % 2]]));
    assert!(kept.0.lock().unwrap().iter().all(|(_, is_extrapolated)| !is_extrapolated));
}

/// An MI300X's recording of a kernel of two lines has one miss and four requests for each instruction cache.
#[test]
fn straight_code_misses_once_and_is_then_prefetched() {
    let Some((rig, kept)) = profiled("mi300x", false) else { return };
    for (lines, requests) in [(2, 4), (50, 52)] {
        let body = format!(".rept {}\nv_mov_b32 v1, 0\n.endr", 16 * lines - 1);
        rig.run(&rig.load(&rig.assemble(&body, &[])), 1, 64, &[]);
        assert_eq!(["SQC_ICACHE_MISSES", "SQC_TC_INST_REQ"].map(|name| kept.counters()[name]), [1, requests]);
    }
}
