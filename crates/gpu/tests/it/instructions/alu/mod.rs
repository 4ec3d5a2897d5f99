//! Scalar and vector ALU instructions, in every form that LLVM assembles but DPP, against a reference that works on
//! one lane at a time, in wide integers.

mod expected;
mod float;
mod format;
mod harness;
mod integer;
mod operands;
mod reference;
mod scalar;
mod table;
mod vector;

use fastrand::Rng;
use wavetank_isa::{Class, Op};

use expected::{DX10_CLAMP, FP16_OVERFLOW, IEEE};
use reference::Reference;
use table::{PROCESSORS, Row, Type};
use vector::{Case, Recipe};

/// As compilers set it: to nearest, with denormals.
const USUAL_MODE: u32 = 0xf0 | DX10_CLAMP | IEEE;

pub fn asserted() -> Vec<Op> {
    scalar_rows().iter().chain(vector_rows().iter().map(|(row, _)| row)).map(|row| row.op).collect()
}

fn scalar_rows() -> Vec<Row> {
    table::rows().filter(scalar::is_covered).collect()
}

fn vector_rows() -> Vec<(Row, Reference)> {
    let rows = table::rows().filter(|row| row.form.starts_with("vop"));
    rows.filter_map(|row| Reference::of(row.op).map(|reference| (row, reference))).collect()
}

fn random_mode(random: &mut Rng) -> u32 {
    random.u32(..) & (USUAL_MODE | FP16_OVERFLOW | if random.bool() { 0xf } else { 0 })
}

fn assert_none(complaints: Vec<String>) {
    assert!(
        complaints.is_empty(),
        "{} wrong results:\n{}",
        complaints.len(),
        complaints[..complaints.len().min(40)].join("\n")
    );
}

fn run(processor: &str, directives: &[&str], cases: &[Case]) -> Vec<String> {
    let cases: Vec<_> = cases.iter().filter(|case| case.processor == processor).collect();
    let trials: Vec<_> = cases.iter().map(|case| &case.trial).collect();
    harness::run(processor, directives, &trials, |index, outcome| cases[index].check(outcome))
}

/// Runs each row's recipes, each on one of the row's processors.
fn check_vector_rows(seed: u64, recipes: impl Fn(&mut Rng, &Row, &Reference) -> Vec<Recipe>) {
    let (mut random, rows, mut cases) = (Rng::with_seed(seed), vector_rows(), Vec::new());
    for (row, reference) in &rows {
        for recipe in recipes(&mut random, row, reference) {
            let processor = random.choice(&row.processors).unwrap();
            cases.push(Case::new(&mut random, row, reference, processor, recipe));
        }
    }
    assert_none(PROCESSORS.iter().flat_map(|processor| run(processor, &[], &cases)).collect());
}

#[test]
fn scalar_instructions_follow_the_manual() {
    let mut random = Rng::with_seed(1);
    let rows = scalar_rows();
    for processor in ["gfx900", "gfx950"] {
        let cases: Vec<_> = rows.iter().flat_map(|row| [row; 24]).map(|row| scalar::trial(&mut random, row)).collect();
        let trials: Vec<_> = cases.iter().map(|(trial, _)| trial).collect();
        assert_none(harness::run(processor, &[], &trials, |index, outcome| match &cases[index] {
            (_, expected) if outcome.scalars == *expected => Ok(()),
            (trial, expected) => {
                Err(format!("{:x?} gives {:x?}, not {expected:x?}", trial.scalar_sources, outcome.scalars))
            }
        }));
    }
}

#[test]
fn vector_instructions_follow_the_manual_with_every_mix_of_vector_and_scalar_sources() {
    check_vector_rows(2, |_, row, _| {
        let mixes = 0..1 << vector::data_slots(row).len();
        mixes.map(|scalars| Recipe { scalars, has_modifiers: false, mode: USUAL_MODE }).collect()
    });
}

#[test]
fn vector_instructions_follow_the_manual_with_modifiers_in_any_mode() {
    check_vector_rows(3, |random, row, reference| {
        let count = match (row.slot("dst"), reference.result) {
            (None, _) => 2,
            (_, Type::Float(_) | Type::Pair(_)) => 24,
            _ => 8,
        };
        let recipe =
            |_| Recipe { scalars: random.usize(..) & random.usize(..), has_modifiers: true, mode: random_mode(random) };
        (0..count).map(recipe).collect()
    });
}

#[test]
fn the_descriptor_sets_the_mode() {
    let fields = [
        ("float_round_mode_32", 0, 3),
        ("float_round_mode_16_64", 2, 3),
        ("float_denorm_mode_32", 4, 3),
        ("float_denorm_mode_16_64", 6, 3),
        ("dx10_clamp", 8, 1),
        ("ieee_mode", 9, 1),
        ("fp16_overflow", 23, 1),
    ];
    let (mut random, mut rows) = (Rng::with_seed(4), vector_rows());
    let ops = [Op::V_MUL_F16, Op::V_MUL_F32, Op::V_MUL_F64, Op::V_MAX_F32];
    rows.retain(|(row, _)| ops.contains(&row.op) && row.form == "vop3" && row.processors.contains(&"gfx942"));
    // Each field takes each of its values, and no two fields always agree.
    for mode in [0xe4 | DX10_CLAMP, 0x39 | IEEE, 0x4e | FP16_OVERFLOW, 0x93 | DX10_CLAMP | IEEE | FP16_OVERFLOW] {
        let directives = fields.map(|(name, low, mask)| format!("{name} {}", mode >> low & mask));
        let recipe = Recipe { scalars: 0, has_modifiers: true, mode };
        let uses = rows.iter().flat_map(|row| [row; 12]);
        let cases: Vec<_> =
            uses.map(|(row, reference)| Case::new(&mut random, row, reference, "gfx942", recipe)).collect();
        assert_none(run("gfx942", &directives.each_ref().map(String::as_str), &cases));
    }
}

#[test]
fn only_cross_lane_instructions_and_narrow_floats_are_left_to_other_tests() {
    let (asserted, elsewhere) = (asserted(), ["lane", "swap", "fp8", "bf8", "scalef32", "cvt_sr", "mfma"]);
    let vector_ops = Op::ALL.iter().filter(|op| matches!(op.class(), Class::VectorAlu | Class::Transcendental));
    let is_left_out = |op: &&Op| !asserted.contains(op) && !elsewhere.iter().any(|word| op.name().contains(word));
    assert_eq!(vector_ops.filter(is_left_out).collect::<Vec<_>>(), [] as [&Op; 0]);
}
