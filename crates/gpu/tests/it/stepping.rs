//! Stepping one instruction at a time and running whole blocks are the same machine.

use std::sync::Arc;

use wavetank_exec::{CodeCache, Fault, Grid, Host, Platform, Progress, Runner, Settings, Status, Workgroup};

use crate::rig::{Launch, Rig, words};

/// Divergent loops, LDS and barriers, private arrays, a call, atomics, f64, f16 and division. It overruns `out` by
/// `extra` elements.
const KERNEL: &str = "
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __attribute__((noinline)) uint steps(uint n) {
        uint count = 0;
        for (; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
        return count;
    }
    kernel void test(global uint *out, ulong extra) {
        local uint shared[192];
        uint history[24];
        for (uint i = 0; i < 24; i++) history[i] = steps(item + i + 1);
        shared[item] = history[item % 24];
        barrier();
        uint other = shared[191 - item];
        __atomic_fetch_add(out, other, __ATOMIC_RELAXED);
        half small = (half)other * 0.25h + (half)item;
        out[1 + item + extra] = (uint)((double)other / (item + 1) * 1000.0) + (uint)(small / 3.0f) + other % (item + 3);
    }";

fn host_result() -> Vec<u32> {
    let steps =
        |n| std::iter::successors(Some(n), |n: &u32| (*n > 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 }));
    let others: Vec<u32> = (0..192).rev().map(|item| steps(item + item % 24 + 1).count() as u32 - 1).collect();
    let results = others.iter().zip(0..).map(|(&other, item): (_, u32)| {
        // Quarters below 512 are exact in f16.
        let small = other as f32 * 0.25 + item as f32;
        (f64::from(other) / f64::from(item + 1) * 1000.0) as u32 + (small / 3.0) as u32 + other % (item + 3)
    });
    std::iter::once(others.iter().sum()).chain(results).collect()
}

struct Frozen;

impl Platform for Frozen {
    fn cycles(&self) -> u64 {
        0
    }

    fn real_time(&self) -> u64 {
        0
    }

    fn hardware_ids(&self, _: u64, _: u32) -> (u32, u32) {
        (0, 0)
    }
}

#[derive(Debug, PartialEq)]
struct WaveState {
    pc: u64,
    status: Status,
    scc: bool,
    sgprs: Vec<u32>,
    vgprs: Vec<[u32; 64]>,
}

#[derive(Debug, PartialEq)]
struct Ending {
    fault: Option<Box<Fault>>,
    instructions: u64,
    waves: Vec<WaveState>,
    lds: Vec<u8>,
}

/// The order in which whole blocks run: each wave to its next barrier.
fn first_running(workgroup: &Workgroup) -> usize {
    workgroup.waves().iter().position(|wave| wave.status() == Status::Running).unwrap()
}

fn execute(rig: &Rig, launch: &Launch, host: Host, stepped: bool) -> Ending {
    let (isa, memory) = (rig.device.machine().isa().unwrap(), rig.device.memory());
    let grid = Grid::new(launch.dispatch, isa, 65536, memory).unwrap();
    let mut workgroup = grid.allocate();
    grid.start(&mut workgroup, 0);
    let mut runner = Runner::new(Arc::new(CodeCache::new(Settings::new(isa, host))));
    let mut slice = runner.slice(memory, &Frozen);
    let fault = loop {
        let wave = first_running(&workgroup);
        match if stepped { slice.step(&mut workgroup, wave) } else { slice.run(&mut workgroup, u64::MAX) } {
            Ok(Progress::Finished) => break None,
            Ok(_) => {}
            Err(fault) => break Some(fault),
        }
    };
    let waves = workgroup.waves().iter().map(|wave| WaveState {
        pc: wave.pc(),
        status: wave.status(),
        scc: wave.scc(),
        sgprs: wave.sgprs().to_vec(),
        vgprs: wave.vgprs().copied().collect(),
    });
    Ending { fault, instructions: slice.instructions(), waves: waves.collect(), lds: workgroup.lds().to_vec() }
}

#[test]
fn steps_and_blocks_give_the_same_state_and_the_same_fault() {
    for (gpu, level) in [("mi300x", "-O2"), ("mi300x", "-O0"), ("mi210", "-O3"), ("mi100", "-O1"), ("mi355x", "-O2")] {
        let Some(rig) = Rig::new(gpu) else { return };
        let kernel = rig.load(&rig.compile(KERNEL, &[level]));
        let out = rig.buffer(&[0; 193]);
        for extra in [0, 70] {
            let mut launch = rig.launch(&kernel, 1, 192, &[out.address(), extra]);
            launch.dispatch.private_segment_size += 1024;
            let run = |host, stepped| {
                out.write(0, &[0; 4 * 193]).unwrap();
                (execute(&rig, &launch, host, stepped), words(&out))
            };
            let blocks = run(Host::detect(), false);
            match &blocks.0.fault {
                None => assert_eq!((extra, &blocks.1), (0, &host_result()), "{gpu} {level}"),
                Some(fault) => {
                    assert_eq!((extra, fault.wave, fault.lane), (70, 1, Some(58)), "{gpu} {level}: {fault:?}")
                }
            }
            assert!(blocks == run(Host::detect(), true), "{gpu} {level}: stepping differs");
            assert!(blocks == run(Host::PORTABLE, false), "{gpu} {level}: the portable path differs");
        }
    }
}

#[test]
fn steps_and_blocks_stop_alike_at_code_that_cannot_run() {
    let Some(rig) = Rig::new("mi300x") else { return };
    for bad in [".long 0xffffffff", "s_trap 2", "v_mov_b32 v200, 1", "s_setpc_b64 s[4:5]"] {
        let kernel = rig.load(&rig.assemble(&format!("s_mov_b64 s[4:5], 8\n v_mov_b32 v1, 3\n s_nop 0\n{bad}"), &[]));
        let launch = rig.launch(&kernel, 1, 128, &[]);
        let blocks = execute(&rig, &launch, Host::detect(), false);
        assert!(blocks.fault.is_some() && blocks.waves[0].vgprs[1] == [3; 64], "{bad}");
        assert_eq!(blocks, execute(&rig, &launch, Host::detect(), true), "{bad}");
    }
}
