//! Every matrix instruction against a scalar reference, bit for bit, in both modes and on both kinds of host.

mod arithmetic;
mod case;
mod layout;

use std::num::NonZeroUsize;

use fastrand::Rng;
use wavetank_gpu::{Host, Options};
use wavetank_isa::{Isa, Op};
use wavetank_machine::Machine;

use self::arithmetic::{Format, Values};
use self::case::{Case, FILE, Registers};
use self::layout::Shape;
use crate::rig::{Rig, words};

const TARGETS: [Isa; 4] = [Isa::Gfx908, Isa::Gfx90a, Isa::Gfx942, Isa::Gfx950];
const VARIANTS: usize = 8;
/// Follows every case, where it must change nothing.
const UNUSED_SCALES: Op = Op::V_MFMA_LD_SCALE_B32;

pub fn asserted() -> Vec<Op> {
    TARGETS.into_iter().flat_map(Shape::all_on).map(|shape| shape.op).chain([UNUSED_SCALES]).collect()
}

fn rig(isa: Isa, host: Host, fast_mfma: bool) -> Option<Rig> {
    Rig::with(
        Machine::load(isa.name()).unwrap().0,
        Options { threads: NonZeroUsize::MIN, host, fast_mfma, ..Options::default() },
    )
}

/// For each case: loads all registers, runs the instruction with few lanes on, and stores them in the same place.
fn assemble(rig: &Rig, isa: Isa, cases: &[Case], flushes: bool) -> Vec<u8> {
    let (address, word) = (format!("v{FILE}"), format!("v{}", FILE + 1));
    let each_register = |vgpr: &dyn Fn(usize) -> String, agpr: &dyn Fn(usize) -> String| -> String {
        let moves = (0..FILE).map(vgpr).chain((0..FILE).map(agpr));
        moves.map(|line| format!("{line}\nv_add_u32 {address}, 256, {address}\n")).collect()
    };
    let load = |register: &str| format!("global_load_dword {register}, {address}, s[4:5]\ns_waitcnt vmcnt(0)");
    let store = |register: &str| format!("global_store_dword {address}, {register}, s[4:5]");
    let loads =
        each_register(&|n| load(&format!("v{n}")), &|n| format!("{}\nv_accvgpr_write_b32 a{n}, {word}", load(&word)));
    let stores =
        each_register(&|n| store(&format!("v{n}")), &|n| format!("v_accvgpr_read_b32 {word}, a{n}\n{}", store(&word)));
    let after = if UNUSED_SCALES.exists_on(isa) { format!("{UNUSED_SCALES} v1, v2") } else { String::new() };
    let call = |case| format!("s_call_b64 s[6:7], load\n{case}\n{after}\ns_call_b64 s[6:7], store\n");
    let body = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshlrev_b32 {address}, 2, v0\ns_waitcnt lgkmcnt(0)\n{}s_endpgm\n\
         load:\n{loads}v_subrev_u32 {address}, {}, {address}\ns_mov_b64 exec, 6\ns_setpc_b64 s[6:7]\n\
         store:\ns_mov_b64 exec, -1\n{stores}s_setpc_b64 s[6:7]",
        cases.iter().map(call).collect::<String>(),
        2 * FILE * 256,
    );
    let mut directives = vec![if flushes { "float_denorm_mode_32 0" } else { "float_denorm_mode_32 3" }];
    directives.extend(if isa == Isa::Gfx908 {
        &["next_free_vgpr 100"][..]
    } else {
        &["next_free_vgpr 200", "accum_offset 100"]
    });
    let mut code = rig.assemble(&body, &directives);
    case::encode_constant_scales(&mut code);
    code
}

fn run(rig: &Rig, code: &[u8], inputs: &[u32]) -> Registers {
    let buffer = rig.buffer(inputs);
    rig.run(&rig.load(code), 1, 64, &[buffer.address()]);
    words(&buffer).as_chunks().0.to_vec()
}

fn check(isa: Isa, cases: &[Case], fast: bool, flushes: bool) {
    let rigs = [Host::detect(), Host::PORTABLE].map(|host| rig(isa, host, fast));
    let [Some(wide), Some(portable)] = &rigs else { return };
    let code = assemble(wide, isa, cases, flushes);
    let inputs = cases.iter().map(|case| case.before.as_flattened()).collect::<Vec<_>>().concat();
    let results = [("widest", run(wide, &code, &inputs)), ("portable", run(portable, &code, &inputs))];
    for (number, case) in cases.iter().enumerate() {
        for (register, expected) in case.expected(fast, flushes).iter().enumerate() {
            for (host, result) in &results {
                let found = &result[number * 2 * FILE + register];
                assert!(found == expected, "{case}: {host} host, register {register}\n{found:08x?}\n{expected:08x?}");
            }
        }
    }
}

fn cases(isa: Isa, wanted: impl Fn(&Shape) -> bool, variants: impl Iterator<Item = usize> + Clone) -> Vec<Case> {
    let mut rng = Rng::with_seed(isa as u64);
    let pairs = Shape::all_on(isa).filter(wanted).flat_map(|shape| variants.clone().map(move |n| (shape, n)));
    pairs.map(|(shape, variant)| Case::new(shape, variant, &mut rng)).collect()
}

#[test]
fn results_round_as_the_published_models_do() {
    for isa in TARGETS {
        // What gfx950 has from gfx942 differs only in the 8-bit formats.
        let is_new = |shape: &Shape| isa != Isa::Gfx950 || !shape.op.exists_on(Isa::Gfx942);
        check(isa, &cases(isa, is_new, 0..VARIANTS), false, false);
        check(isa, &cases(isa, |shape| !is_new(shape), 3..5), false, false);
    }
}

/// AVX2 has its own way with single blocks whose factors are from 2^-50 and below 2^25, and accumulators from 2^-100.
#[test]
fn rounding_holds_on_both_sides_of_the_limits_of_the_quick_sums() {
    let band = |least, most, floor, zeros, full| Values::Band { least, most, floor, zeros, full };
    let bands = [
        band(0, 0, -100, 0, true),
        band(0, 1, -100, 0, false),
        band(-16, -6, -100, 64, false),
        band(-50, 24, -100, 128, false),
        band(-50, -49, -100, 192, false),
        band(23, 24, -100, 192, false),
        band(-50, -49, -126, 192, false),
        band(-54, -50, -100, 64, false),
        band(-50, 40, -100, 192, false),
    ];
    let mut rng = Rng::with_seed(1);
    for isa in [Isa::Gfx90a, Isa::Gfx942] {
        let is_narrow = |shape: &Shape| ![Format::F64, Format::F32, Format::I8].contains(&shape.a);
        let plain = cases(isa, |shape| is_narrow(shape) && shape.blocks == 1 && !shape.is_sparse(), 0..bands.len());
        let cases = plain.into_iter().zip(bands.iter().cycle()).map(|(case, &band)| case.refilled(band, &mut rng));
        check(isa, &cases.collect::<Vec<_>>(), false, false);
    }
}

#[test]
fn fast_results_are_plain_sums() {
    for isa in TARGETS {
        check(isa, &cases(isa, |_| true, [0, 2, 3].into_iter()), true, false);
    }
}

#[test]
fn any_two_narrow_formats_mix() {
    check(Isa::Gfx950, &cases(Isa::Gfx950, |shape| shape.is_scaled() && shape.size == 16, 0..25), false, false);
}

#[test]
fn every_broadcast_pattern_applies() {
    check(Isa::Gfx942, &cases(Isa::Gfx942, |shape| shape.size == 4, 4..44), false, false);
}

#[test]
fn only_f32_inputs_obey_the_denormal_mode() {
    let is_wide = |shape: &Shape| [Format::F32, Format::XF32, Format::BF16, Format::F64].contains(&shape.a);
    check(Isa::Gfx942, &cases(Isa::Gfx942, is_wide, 1..4), false, true);
}

#[test]
fn a_reserved_format_is_refused_by_name() {
    let Some(rig) = Rig::new("gfx950") else { return };
    // `v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[8:15], v[16:23], 0 cbsz:5`, which the assembler would refuse.
    let kernel = rig.load(&rig.assemble(".long 0xd3ad0500, 0x02022108", &[]));
    let failure = rig.finish(&rig.launch(&kernel, 1, 64, &[])).unwrap_err().to_string();
    assert!(failure.contains("reserved format"), "{failure}");
}
