//! Stepping one instruction at a time and running whole blocks are the same machine.

use std::sync::Arc;

use wavetank_exec::{CodeCache, Engine, Fault, Grid, Host, Progress, Runner, Settings, Status};

use crate::rig::{Frozen, Launch, Rig, words};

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
    lds: Vec<u32>,
}

/// Generated code leaves dead registers unwritten, so it has tests of its own.
fn execute(rig: &Rig, launch: &Launch, host: Host, stepped: bool) -> Ending {
    let (isa, memory) = (rig.device.machine().isa().unwrap(), rig.device.memory());
    let grid = Grid::new(launch.dispatch, isa, 65536, memory).unwrap();
    let mut workgroup = grid.allocate();
    grid.start(&mut workgroup, 0);
    let mut runner =
        Runner::new(Arc::new(CodeCache::new(Settings { engine: Engine::Interpreter, ..Settings::new(isa, host) })));
    let mut slice = runner.slice(memory, &Frozen);
    let mut wave = 0;
    let fault = loop {
        // The order in which whole blocks run: each wave until it stops, and then the next.
        while workgroup.waves()[wave].status() != Status::Running {
            wave = (wave + 1) % workgroup.waves().len();
        }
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
    Ending { fault, instructions: slice.instructions(), waves: waves.collect(), lds: workgroup.lds().collect() }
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
                    assert_eq!((extra, fault.wave, fault.lane), (70, 2, Some(0)), "{gpu} {level}: {fault:?}")
                }
            }
            assert!(blocks == run(Host::detect(), true), "{gpu} {level}: stepping differs");
            assert!(blocks == run(Host::PORTABLE, false), "{gpu} {level}: the portable path differs");
        }
    }
}

/// Only blocks fuse runs of LDS reads and of multiply-adds. These must give way to NaNs, ragged waves and odd strides.
#[test]
fn fused_runs_give_what_their_instructions_give() {
    let source = "
        kernel void test(global float *data, ulong stride, ulong active) {
            local float a[1024], b[1024];
            for (uint i = item; i < 1024; i += 64) a[i] = data[i], b[i] = data[1024 + i];
            barrier();
            float sum = 0;
            if (item < active) {
                #pragma unroll
                for (uint i = 0; i < 16; i++) sum = __builtin_fmaf(a[item / 16 * 16 + i], b[item * stride + 40 * i], sum);
            }
            data[2048 + item] = sum;
        }";
    let Some(rig) = Rig::new("mi300x") else { return };
    let kernel = rig.load(&rig.compile(source, &[]));
    let mut random = fastrand::Rng::with_seed(1);
    for (stride, active, nan) in [(1, 64, false), (1, 64, true), (1, 37, false), (3, 64, false), (0, 64, true)] {
        let mut data: Vec<f32> = (0..2048 + 64).map(|_| random.f32() - 0.5).collect();
        if nan {
            data[21] = f32::from_bits(0x7fc0_1234);
        }
        let expected = (0..64).map(|item| {
            let terms = (0..16)
                .filter(|_| item < active)
                .map(|i| (data[item / 16 * 16 + i], data[1024 + item * stride + 40 * i]));
            terms.fold(0.0, |sum, (a, b)| a.mul_add(b, sum)).to_bits()
        });
        let buffer = rig.buffer(&data.iter().map(|value| value.to_bits()).collect::<Vec<_>>());
        let launch = rig.launch(&kernel, 1, 64, &[buffer.address(), stride as u64, active as u64]);
        let blocks = execute(&rig, &launch, Host::detect(), false);
        assert_eq!(words(&buffer)[2048..], expected.collect::<Vec<_>>(), "stride {stride}, {active} lanes");
        assert!(blocks == execute(&rig, &launch, Host::detect(), true), "stride {stride}, {active} lanes");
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
