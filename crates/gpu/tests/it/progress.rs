//! Everything that hardware would finish, finishes, even on one thread.

use std::num::NonZeroUsize;
use std::sync::mpsc;

use wavetank_gpu::{FailureKind, Options};
use wavetank_machine::Machine;

use crate::rig::{Rig, words};

const AWAIT_LAST: &str = "
    kernel void test(global uint *flag, global uint *seen, ulong last) {
        if (group == last) __atomic_store_n(flag, 7, __ATOMIC_RELEASE);
        uint value;
        while (!(value = __atomic_load_n(flag, __ATOMIC_ACQUIRE))) {}
        seen[group] = value;
    }";

/// An MI300X with one wave slot in each SIMD, and so room for 1,216 workgroups of one wave.
fn small_machine() -> Machine {
    let mut file: serde_json::Value = serde_json::from_str(&Machine::export("mi300x").unwrap()).unwrap();
    fn shrink(value: &mut serde_json::Value) {
        if value.get("key").is_some_and(|key| key == "num_wf_slots") {
            value["value"] = "4".into();
        }
        match value {
            serde_json::Value::Array(items) => items.iter_mut().for_each(shrink),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(shrink),
            _ => {}
        }
    }
    shrink(&mut file);
    file["vm"]["gpu"]["device"]["max_waves_per_simd"] = 1.into();
    Machine::parse(&file.to_string(), "small.json").unwrap().0
}

#[test]
fn workgroups_that_spin_on_the_last_resident_one_finish() {
    for threads in [1, 3] {
        let options = Options { threads: NonZeroUsize::new(threads).unwrap(), ..Options::default() };
        let Some(rig) = Rig::with(small_machine(), options) else { return };
        let (flag, seen) = (rig.buffer(&[0]), rig.buffer(&[0; 3000]));
        rig.run(&rig.load(&rig.compile(AWAIT_LAST, &[])), 3000, 64, &[flag.address(), seen.address(), 1215]);
        assert_eq!(words(&seen), [7; 3000]);
    }
}

/// By then the workers hold claims far beyond what the machine has room for.
#[test]
fn workgroups_that_begin_to_wait_after_many_short_ones_finish() {
    let source = "
        kernel void test(global uint *arrived, global uint *runs, ulong first, ulong count) {
            if (item != 0) return;
            runs[group] += 1;
            if (group < first || group >= first + count) return;
            __atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE);
            while (__atomic_load_n(arrived, __ATOMIC_ACQUIRE) < count) {}
        }";
    let options = Options { threads: NonZeroUsize::new(3).unwrap(), ..Options::default() };
    let Some(rig) = Rig::with(small_machine(), options) else { return };
    let (arrived, runs) = (rig.buffer(&[0]), rig.buffer(&vec![0; 100_000]));
    rig.run(&rig.load(&rig.compile(source, &[])), 100_000, 64, &[arrived.address(), runs.address(), 50_000, 1216]);
    assert!(words(&runs).iter().all(|&count| count == 1));
}

#[test]
fn callers_on_two_threads_may_wait_for_each_other() {
    let source = "
        kernel void test(global uint *arrived) {
            __atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE);
            while (__atomic_load_n(arrived, __ATOMIC_ACQUIRE) < 2) {}
        }";
    let options = Options { threads: NonZeroUsize::MIN, ..Options::default() };
    let Some(rig) = Rig::with(small_machine(), options) else { return };
    let (arrived, kernel) = (rig.buffer(&[0]), rig.load(&rig.compile(source, &[])));
    let (launch, device) = (rig.launch(&kernel, 1, 1, &[arrived.address()]), &rig.device);
    std::thread::scope(|scope| _ = [(); 2].map(|()| scope.spawn(|| device.run(launch.dispatch).unwrap())));
    assert_eq!(words(&arrived), [2]);
}

#[test]
fn no_more_workgroups_start_than_the_machine_holds() {
    let source = "
        kernel void test(global uint *started, global uint *go) {
            if (item == 0) __atomic_fetch_add(started, 1, __ATOMIC_RELAXED);
            while (!__atomic_load_n(go, __ATOMIC_ACQUIRE)) __atomic_store_n(go + 1 + group, 1, __ATOMIC_RELAXED);
        }";
    let Some(rig) = Rig::with(small_machine(), Options::default()) else { return };
    let (started, go) = (rig.buffer(&[0]), rig.buffer(&[0; 1 + 1300]));
    let kernel = rig.load(&rig.compile(source, &[]));
    let launch = rig.launch(&kernel, 1300, 64, &[started.address(), go.address()]);
    let (sender, receiver) = mpsc::channel();
    rig.device.submit(launch.dispatch, 0, move |outcome| sender.send(outcome).unwrap());
    // After everyone has had three more turns, any workgroup that could start would have.
    for _ in 0..4 {
        go.write(4, &[0; 4 * 1300]).unwrap();
        while words(&go)[1..=1216].contains(&0) {
            std::thread::yield_now();
        }
    }
    assert_eq!(words(&started), [1216]);
    go.write(0, &[1]).unwrap();
    receiver.recv().unwrap().unwrap();
    assert_eq!(words(&started), [1300]);
}

#[test]
fn a_spin_with_plain_loads_finishes_too() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let body = "
        s_load_dwordx2 s[0:1], s[0:1], 0
        v_mov_b32 v0, 0
        v_mov_b32 v1, s2
        s_waitcnt lgkmcnt(0)
        global_atomic_or v0, v1, s[0:1]
    again:
        s_dcache_inv
        s_load_dword s4, s[0:1], 0
        s_waitcnt lgkmcnt(0)
        s_cmp_eq_u32 s4, 0
        s_cbranch_scc1 again";
    let flag = rig.buffer(&[0]);
    assert_eq!(rig.run(&rig.load(&rig.assemble(body, &[])), 2, 1, &[flag.address()]).waves, 2);
}

#[test]
fn a_wave_that_spins_on_lds_lets_its_siblings_run() {
    let source = "
        kernel void test(global uint *out) {
            volatile local uint flag;
            flag = 0;
            barrier();
            if (item == 255) flag = 9;
            barrier();
            if (item == 192) flag = 5;
            while (flag != 5) {}
            out[item] = flag;
        }";
    let Some(rig) = Rig::new("mi300x") else { return };
    let out = rig.buffer(&[0; 256]);
    rig.run(&rig.load(&rig.compile(source, &[])), 1, 256, &[out.address()]);
    assert_eq!(words(&out), [5; 256]);
}

#[test]
fn a_dispatch_that_waits_for_a_later_one_finishes() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let (flag, seen) = (rig.buffer(&[0]), rig.buffer(&[0]));
    let kernel = rig.load(&rig.compile(AWAIT_LAST, &[]));
    let waiter = rig.launch(&kernel, 1, 64, &[flag.address(), seen.address(), 99]);
    let (sender, receiver) = mpsc::channel();
    rig.device.submit(waiter.dispatch, 0, move |outcome| sender.send(outcome).unwrap());
    rig.run(&kernel, 1, 64, &[flag.address(), seen.address(), 0]);
    assert_eq!(receiver.recv().unwrap().unwrap().waves, 1);
}

#[test]
fn an_endless_kernel_can_be_cancelled_and_its_buffer_can_be_freed_under_it() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let (flag, seen) = (rig.buffer(&[0]), rig.buffer(&[0]));
    let kernel = rig.load(&rig.compile(AWAIT_LAST, &[]));
    let launch = rig.launch(&kernel, 1, 64, &[flag.address(), seen.address(), 99]);
    let start = || {
        let (sender, receiver) = mpsc::channel();
        (rig.device.submit(launch.dispatch, 0, move |outcome| sender.send(outcome).unwrap()), receiver)
    };

    let (running, outcome) = start();
    running.cancel();
    assert_eq!(outcome.recv().unwrap().unwrap_err().kind, FailureKind::Cancelled);

    let (_running, outcome) = start();
    drop(flag);
    let report = outcome.recv().unwrap().unwrap_err().to_string();
    assert!(report.contains("in a 4-byte allocation that was freed"), "{report}");
}
