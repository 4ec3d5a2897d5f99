//! Generated code and the handlers give the same bits, the same counts and the same faults.

mod sequences;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use wavetank_exec::{CodeCache, Engine, Fault, Grid, Host, Progress, Runner, Settings};
use wavetank_gpu::Allocation;
use wavetank_isa::{Isa, assemble};

use self::sequences::{SGPRS, Statement, VGPRS, forms, sequence, value};
use crate::rig::{Frozen, Kernel, Launch, Rig};

const DATA_WORDS: usize = 4096;

struct Bench {
    rig: Rig,
    isa: Isa,
    /// Each program is written over the last, so stale code would be noticed too.
    kernel: Kernel,
    data: Allocation,
    values: Vec<u8>,
    launch: Launch,
}

#[derive(PartialEq)]
struct Ending {
    fault: Option<Box<Fault>>,
    /// Scalar instructions may have moved past one that faults, so this is zero then.
    instructions: u64,
    memory: Vec<u8>,
    lds: Vec<u32>,
}

/// Most lines come again and again, and assembling them would be most of the tests' time.
fn encode(isa: Isa, text: &str) -> Vec<u8> {
    thread_local!(static KNOWN: RefCell<HashMap<(Isa, String), Vec<u8>>> = RefCell::default());
    let assemble =
        |line: &str| assemble(isa, line, &|_| None).unwrap_or_else(|error| panic!("{line}: {error:?}")).bytes;
    let bytes =
        |line: &str| KNOWN.with_borrow_mut(|it| it.entry((isa, line.into())).or_insert_with(|| assemble(line)).clone());
    text.split(';').filter(|line| !line.trim().is_empty()).flat_map(bytes).collect()
}

/// Runs the body again and again on other data, and stores a digest of what it leaves in the `observed` registers.
fn program(isa: Isa, body: &[Statement], rounds: u32, observed: u32) -> Vec<u8> {
    let encode = |text: &str| encode(isa, text);
    let each = |line: &dyn Fn(u32) -> String| String::from_iter((0..VGPRS).map(line));
    let start =
        "s_load_dwordx2 s[18:19], s[0:1], 0; s_add_u32 s16, s18, 4096; s_addc_u32 s17, s19, 0; s_mov_b32 s20, 0;
        v_mov_b32 v31, v0; v_lshlrev_b32 v25, 2, v0; s_mov_b32 s21, 0; v_mov_b32 v32, 0;";
    let load = |it| {
        format!(
            "v_mad_u32_u24 v24, s20, {}, v25; v_and_b32 v24, 0x1ffc, v24; global_load_dword v{it}, v24, s[18:19] offset:{}; v_accvgpr_write_b32 a{it}, v{it};",
            4 * it,
            260 * it
        )
    };
    let before = each(&load)
        + &format!(
            "s_and_b32 s13, s20, 0x3ff; s_lshl_b32 s13, s13, 3; s_load_dwordx16 s[0:15], s[18:19], s13; s_mov_b64 vcc, s[12:13];
             s_cmp_gt_u32 s20, {}; s_cselect_b32 s22, 1, 0; s_cmp_eq_u32 s20, {}; s_cselect_b32 s23, 0x80000, 0; s_cmp_lt_i32 s14, 0;",
            rounds * 3 / 4,
            rounds - 1
        );
    let is_observed = |bit: u32| observed >> bit & 1 != 0;
    let mut after = String::from(if is_observed(31) { "s_addc_u32 s21, s21, s21;" } else { "" });
    let scalars =
        (0..SGPRS).map(|it| format!("s{it}")).chain(["vcc_lo", "vcc_hi", "exec_lo", "exec_hi"].map(String::from));
    for (_, name) in (VGPRS..).zip(scalars).filter(|(bit, _)| is_observed(*bit)) {
        after += &format!("s_mul_i32 s21, s21, 33; s_add_u32 s21, s21, {name};");
    }
    after += "s_mov_b64 exec, -1;";
    // The rotation keeps changes of sign from cancelling.
    let digest = |name: String| format!("v_alignbit_b32 v32, v32, v32, 7; v_add_u32 v32, {name}, v32;");
    after += &each(&|it| if is_observed(it) { digest(format!("v{it}")) } else { String::new() });
    after += &format!(
        "v_accvgpr_read_b32 v24, a2; {} s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, {rounds}",
        digest("v24".into())
    );
    let round = [encode(&before), encode(&body.concat().join(";")), encode(&after)].concat();
    let end = "s_barrier; v_xor_b32 v32, s21, v32; global_store_dword v25, v32, s[18:19]; s_endpgm";
    [encode(start), round.clone(), encode(&format!("s_cbranch_scc1 {}; {end}", 0xffff - round.len() / 4))].concat()
}

impl Bench {
    fn new(gpu: &str, directives: &[&str]) -> Option<Bench> {
        let (rig, mut rng) = (Rig::new(gpu)?, Rng::with_seed(1));
        let kernel =
            rig.load(&rig.assemble(".fill 16384, 4, 0", &[&["group_segment_fixed_size 8192"], directives].concat()));
        let values = (0..DATA_WORDS).flat_map(|_| value(&mut rng).to_le_bytes()).collect();
        let (isa, data) = (rig.device.machine().isa().unwrap(), rig.buffer(&[0; DATA_WORDS]));
        let launch = rig.launch(&kernel, 1, 64, &[data.address()]);
        Some(Bench { rig, isa, kernel, data, values, launch })
    }

    fn cache(&self, engine: Engine) -> Arc<CodeCache> {
        Arc::new(CodeCache::new(Settings { engine, ..Settings::new(self.isa, Host::detect()) }))
    }

    fn run(&self, code: &[u8], runner: &mut Runner) -> Ending {
        let Bench { rig, kernel, data, launch, .. } = self;
        let entry = kernel.object.wrapping_add_signed(kernel.descriptor.entry_offset);
        kernel.image.write(entry - kernel.image.address(), code).unwrap();
        data.write(0, &self.values).unwrap();
        let grid = Grid::new(launch.dispatch, self.isa, 65536, rig.device.memory()).unwrap();
        let (mut workgroup, mut instructions) = (grid.allocate(), 0);
        grid.start(&mut workgroup, 0);
        let fault = loop {
            let mut slice = runner.slice(rig.device.memory(), &Frozen);
            let progress = slice.run(&mut workgroup, 20_000);
            instructions += slice.instructions();
            match progress {
                Ok(Progress::Finished) => break None,
                Ok(_) => {}
                Err(fault) => break Some(fault),
            }
        };
        let instructions = if fault.is_none() { instructions } else { 0 };
        let mut memory = self.values.clone();
        data.read(0, &mut memory).unwrap();
        Ending { fault, instructions, memory, lds: workgroup.lds().collect() }
    }

    /// On a difference, drops what it can of the body and shows the rest.
    fn compare(&self, runners: &mut [Runner; 2], mut body: Vec<Statement>, rounds: u32, observed: u32) {
        let mut differs = |body: &[Statement]| {
            let code = program(self.isa, body, rounds, observed);
            let [expected, found] = runners.each_mut().map(|runner| self.run(&code, runner));
            (expected != found).then(|| [expected, found].map(|it| (it.fault, it.instructions)))
        };
        let Some(mut endings) = differs(&body) else { return };
        for dropped in (0..body.len()).rev() {
            let shorter = [&body[..dropped], &body[dropped + 1..]].concat();
            if let Some(still) = differs(&shorter) {
                (body, endings) = (shorter, still);
            }
        }
        panic!("on {}, observing {observed:#x}, these differ: {endings:?}\n{}", self.isa, body.concat().join("\n"));
    }

    fn runners(&self, engine: Engine) -> ([Runner; 2], Arc<CodeCache>) {
        let compiled = self.cache(engine);
        ([self.cache(Engine::Interpreter), compiled.clone()].map(Runner::new), compiled)
    }
}

fn is_compiled(cache: &CodeCache) -> bool {
    cache.compiled_bytes() > 0 || !Host::detect().runs_generated_code()
}

#[test]
fn each_form_of_each_instruction_gives_the_handlers_bits() {
    let flushing = ["float_denorm_mode_32 0", "ieee_mode 0"];
    for (gpu, mode) in [("mi355x", &[][..]), ("mi210", &flushing)] {
        let Some(bench) = Bench::new(gpu, mode) else { return };
        let ((mut runners, cache), mut rng) = (bench.runners(Engine::Eager), Rng::with_seed(2));
        let (forms, mut tried) = (forms(bench.isa), 0);
        for line in forms.iter().filter_map(|form| form.instance(bench.isa, &mut rng)) {
            bench.compare(&mut runners, vec![vec![line]], 100, u32::MAX);
            tried += 1;
        }
        assert!(is_compiled(&cache) && tried > forms.len() * 9 / 10, "{tried} of {} forms assembled", forms.len());
    }
}

/// Generated code has shorter ways for these while a wave's operands are all of usual size, which random ones never are.
#[test]
fn shortcuts_for_usual_operands_give_the_handlers_bits_at_every_pair_of_exponents() {
    let Some(bench) = Bench::new("mi300x", &[]) else { return };
    let (mut runners, cache) = bench.runners(Engine::Eager);
    // v1 and v2 get the round's two exponents, and v3 the second as a signed number.
    let operands = |signs: u32| {
        format!(
            "s_and_b32 s13, s20, 0xff; s_lshr_b32 s14, s20, 8; v_mov_b32 v3, s14; v_subrev_u32 v3, 128, v3;
             v_and_b32 v1, {signs:#x}, v1; v_lshl_or_b32 v1, s13, 23, v1; v_and_b32 v2, {signs:#x}, v2; v_lshl_or_b32 v2, s14, 23, v2"
        )
    };
    let division = "v_div_scale_f32 v4, s[0:1], v2, v2, v1; v_div_scale_f32 v5, vcc, v1, v2, v1; v_rcp_f32 v6, v4;
        v_mul_f32 v7, v5, v6; v_fma_f32 v0, -v4, v7, v5; v_div_fmas_f32 v0, v0, v6, v7; v_div_fixup_f32 v0, v0, v2, v1";
    let bodies = [
        "v_frexp_mant_f32 v4, v1; v_frexp_exp_i32_f32 v5, v1",
        "v_sub_u32 v4, 0, v3; v_ldexp_f32 v4, v1, v4",
        "v_rcp_f32 v4, v1; v_frexp_mant_f32 v5, v2; v_rcp_f32 v5, v5",
        "v_exp_f32 v4, v1",
        "v_cvt_f32_i32 v4, v3; v_add_f32 v4, v4, v1; v_exp_f32 v4, v4",
        "v_log_f32 v4, v1; v_frexp_mant_f32 v5, v1",
        "v_min_f32 v4, v1, v2; v_max3_f32 v5, v1, v2, 0; v_max_f32 v6, v1, -v1",
        "v_div_scale_f32 v4, vcc, v0, v2, v1",
        "v_cmp_eq_u32 vcc, 0, v3; v_div_fmas_f32 v4, v1, v2, v1",
        "v_div_fixup_f32 v4, v0, v2, v1",
        division,
    ];
    // This gains so much that a segment with it always takes its shortcuts.
    let bait = "v_cvt_f32_i32 v8, v3; v_max3_f32 v8, v8, 1.0, 2.0";
    for body in bodies {
        for (signs, lanes) in [(0x7f_ffff, "-1"), (0x807f_ffff, "-1"), (0x8000_0001, "0x3cf00f01")] {
            let body = [operands(signs), format!("s_mov_b64 exec, {lanes}"), body.into(), bait.into()];
            bench.compare(&mut runners, body.map(|it| vec![it]).into(), 1 << 16, u32::MAX);
        }
    }
    assert!(is_compiled(&cache));
}

/// One lane, another in each round, is unusual. A group that ran twice would divide twice.
#[test]
fn the_full_loop_takes_over_from_the_shortcuts_at_any_group() {
    for mode in [&[][..], &["float_denorm_mode_32 0", "ieee_mode 0"]] {
        let Some(bench) = Bench::new("mi300x", mode) else { return };
        let (mut runners, _) = bench.runners(Engine::Eager);
        for lanes in ["-1", "0xbcf00f01"] {
            let body = format!(
                "v_cvt_f32_u32 v1, v31; v_add_f32 v1, 4.0, v1; s_and_b32 s13, s20, 63; v_cmp_eq_u32 vcc, s13, v31;
                 v_cndmask_b32 v1, v1, v2, vcc; s_mov_b64 exec, {lanes};
                 v_rcp_f32 v1, v1; v_max3_f32 v3, v1, 0, v1; v_cmp_lt_f32 s[2:3], 0.5, v3"
            );
            bench.compare(&mut runners, vec![vec![body]], 4096, u32::MAX);
        }
    }
}

/// `WAVETANK_SEQUENCES` asks for more of them.
fn compare_sequences(engine: Engine, rounds: u32, quick: u64) {
    let Some(bench) = Bench::new("mi300x", &[]) else { return };
    let ((mut runners, cache), forms) = (bench.runners(engine), forms(bench.isa));
    let mut compiled = 0;
    let count = std::env::var("WAVETANK_SEQUENCES").map_or(quick, |text| text.parse().unwrap());
    for seed in 0..count {
        let mut rng = Rng::with_seed(seed);
        bench.compare(&mut runners, sequence(bench.isa, &forms, &mut rng, 0), rounds, rng.u32(..));
        compiled += u64::from(is_compiled(&cache));
    }
    assert!(compiled > count * 3 / 4, "only {compiled} were compiled");
}

#[test]
fn random_sequences_give_the_same_results_when_compiled_at_once() {
    compare_sequences(Engine::Eager, 40, 400);
}

#[test]
fn random_sequences_give_the_same_results_when_compiled_for_what_they_have_met() {
    compare_sequences(Engine::Jit, 2000, 150);
}

/// The waves share data only through the LDS and between barriers, so their order does not matter.
#[test]
fn waves_that_meet_at_barriers_or_end_early_give_the_same_results() {
    let Some(mut bench) = Bench::new("mi300x", &[]) else { return };
    let ((mut runners, cache), forms) = (bench.runners(Engine::Jit), forms(bench.isa));
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        bench.launch = bench.rig.launch(&bench.kernel, 1, 64 * rng.u16(2..=8), &[bench.data.address()]);
        let mut body = sequence(bench.isa, &forms, &mut rng, 0);
        body.retain(|statement| !statement.iter().any(|line| line.contains("v30")));
        for _ in 0..3 {
            let (sent, received, partner) = (rng.u32(..VGPRS), rng.u32(..VGPRS), 4 * rng.u32(..128));
            let exchange = format!(
                "ds_write_b32 v25, v{sent}; s_barrier; v_xor_b32 v24, {partner}, v25; ds_read_b32 v{received}, v24; s_barrier"
            );
            body.insert(rng.usize(..=body.len()), vec![exchange]);
        }
        let leave =
            "v_readfirstlane_b32 s13, v31; s_mul_i32 s13, s13, s22; s_cmp_eq_u32 s13, 64; s_cbranch_scc0 1; s_endpgm";
        body.extend(rng.bool().then(|| vec![leave.into()]));
        bench.compare(&mut runners, body, 1000, rng.u32(..));
    }
    assert!(is_compiled(&cache));
}

#[test]
fn lds_additions_reach_every_lane_and_must_be_aligned() {
    let Some(bench) = Bench::new("mi300x", &[]) else { return };
    let (mut runners, _) = bench.runners(Engine::Jit);
    for (address, offset, faults) in [("0", 0, false), ("s22", 0, true), ("3", 1, false), ("2", 4, true)] {
        let body = vec![vec![format!("v_add_u32 v30, {address}, v25; ds_add_u32 v30, v1 offset:{offset}")]];
        let code = program(bench.isa, &body, 8000, 0);
        let [expected, found] = runners.each_mut().map(|runner| bench.run(&code, runner));
        assert!(expected == found && found.fault.is_some() == faults, "{body:?}: {:?}", found.fault);
    }
}

#[test]
fn large_code_is_compiled_only_once_it_has_run_long_enough_to_pay() {
    let Some(bench) = Bench::new("mi300x", &[]) else { return };
    let body = vec![vec!["v_add_u32 v1, v2, v1".to_owned()]; 4000];
    for (rounds, is_worth_it) in [(50, false), (1000, true)] {
        let (mut runners, cache) = bench.runners(Engine::Jit);
        bench.compare(&mut runners, body.clone(), rounds, u32::MAX);
        assert_eq!(cache.compiled_bytes() > 0, is_worth_it && Host::detect().runs_generated_code());
    }
}

#[test]
fn generated_code_is_never_writable_and_goes_with_its_code_object() {
    let Some(bench) = Bench::new("mi300x", &[]) else { return };
    let ([mut interpreter, mut compiler], cache) = bench.runners(Engine::Jit);
    let code = program(bench.isa, &[], 2000, u32::MAX);
    assert!(bench.run(&code, &mut interpreter) == bench.run(&code, &mut compiler) && is_compiled(&cache));
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!mappings.contains(" rwx"), "{mappings}");

    let Bench { rig, kernel, .. } = bench;
    drop(kernel);
    drop(compiler.slice(rig.device.memory(), &Frozen));
    assert_eq!(cache.compiled_bytes(), 0);
}
