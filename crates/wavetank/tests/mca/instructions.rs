//! Every compute instruction, alone and in random company.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use wavetank_isa::{Class, Instruction, Isa, Op, Operand, Schedule, assemble, decode};

use crate::{EVERYTHING, LlvmMca, assert_same_regions, candidates, marker};

/// The assembler has rules for these that random operands and modifiers seldom keep.
const STRICT: [&str; 7] = [
    "v_div_fmas_f32 v0, v1, v2, v3",
    "v_div_fmas_f64 v[0:1], v[2:3], v[4:5], v[6:7]",
    "v_dot2_f32_f16 v0, v1, v2, v3",
    "v_dot2_f32_bf16 v0, v1, v2, v3",
    "v_dot2_i32_i16 v0, v1, v2, v3",
    "v_dot2_u32_u16 v0, v1, v2, v3",
    "v_mqsad_pk_u16_u8 v[0:1], v[2:3], v4, v[6:7]",
];

fn is_compute(op: Op) -> bool {
    op.class() != Class::Graphics
}

/// Moves registers to the first few, so that instructions depend on each other.
fn crowded(text: &str) -> String {
    let moved = |word: &str| {
        let (before, rest) = word.split_at(word.find(|it: char| it.is_ascii_digit())?);
        ["v", "s", "a"].contains(&before.trim_start_matches(['-', '|']).trim_end_matches('[')).then_some(())?;
        let (range, after) = rest.split_at(rest.find([']', ',', '|']).unwrap_or(rest.len()));
        let numbers = Vec::from_iter(range.split(':').map(|number| number.parse::<u32>().unwrap()));
        let start = numbers[0] / 4 % 3 * 4 + numbers[0] % 4;
        let range = Vec::from_iter(numbers.iter().map(|number| (number - numbers[0] + start).to_string())).join(":");
        Some(format!("{before}{range}{after}"))
    };
    Vec::from_iter(text.split(' ').map(|word| moved(word).unwrap_or(word.into()))).join(" ")
}

/// Random forms of every compute instruction, as far as LLVM assembles them.
fn forms(llvm: &LlvmMca, isa: Isa) -> Vec<(String, Instruction)> {
    let candidates = candidates::for_every_opcode(isa, 12, &mut Rng::with_seed(isa as u64));
    let decoded = candidates.iter().filter_map(|bytes| decode(isa, bytes).ok()).filter(|it| is_compute(it.op));
    let texts = decoded.map(|it| it.display(isa).to_string()).chain(STRICT.map(String::from));
    let texts = BTreeSet::from_iter(texts.flat_map(|text| [crowded(&text), text]));
    let mut assembler = assert_cmd::Command::new(llvm.0.with_file_name("llvm-mc-22"));
    assembler.args(["-triple=amdgcn-amd-amdhsa", "-mcpu", isa.name()]);
    let listing = assembler.write_stdin(Vec::from_iter(texts).join("\n")).output().unwrap().stdout;
    let lines = std::str::from_utf8(&listing).unwrap().lines().map(str::trim);
    lines.filter_map(|line| Some((line.into(), assemble(isa, line, &|_| None).ok()?.instruction))).collect()
}

/// llvm-mca 22 corrupts its heap on these.
fn crashes_llvm(instruction: &Instruction) -> bool {
    let name = instruction.op.name();
    name.starts_with("buffer_load") && name.contains("_d16") && !name.contains("format")
}

fn compare(isa: Isa) {
    let Some(llvm) = LlvmMca::find() else { return };
    let mut forms = forms(&llvm, isa);
    let seen: HashSet<Op> = forms.iter().map(|(_, instruction)| instruction.op).collect();
    let unseen =
        Vec::from_iter(Op::ALL.iter().filter(|op| op.exists_on(isa) && is_compute(**op) && !seen.contains(op)));
    assert!(unseen.is_empty(), "nothing tried {unseen:?} on {isa}");

    forms.retain(|(_, instruction)| !crashes_llvm(instruction));
    let source = String::from_iter(forms.iter().map(|(text, _)| format!("{text}\n")));
    llvm.assert_agrees(isa.name(), "--instruction-tables", &source);

    let mut rng = Rng::with_seed(isa as u64);
    // llvm-mca hangs if a matrix instruction needs a result that came in the midst of another's several micro-ops.
    let kinds: [fn(Schedule) -> bool; 2] = [|it| !it.reads_early, |it| it.micro_ops == 1];
    let is_read_only = |operand| matches!(operand, Operand::Special(_));
    forms.retain(|(text, it)| crowded(text) == *text && !is_read_only(it.dst) && !is_read_only(it.mask_dst));
    forms.sort_by_key(|(_, instruction)| instruction.op.name());
    let pools = kinds.map(|is_kept| Vec::from_iter(forms.iter().filter(|(_, it)| is_kept(it.schedule(isa)))));
    let opcodes = pools.each_ref().map(|pool| Vec::from_iter(pool.chunk_by(|a, b| a.1.op == b.1.op)));
    let mut source = String::new();
    for opcodes in opcodes.iter().cycle().take(400) {
        let few = Vec::from_iter((0..8).map(|_| *rng.choice(opcodes).unwrap()));
        let mut line = || {
            let forms = *rng.choice(&few).unwrap();
            format!("{}\n", rng.choice(forms).unwrap().0)
        };
        source.extend([marker("BEGIN"), (0..12).map(|_| line()).collect(), marker("END")]);
    }
    assert_same_regions(llvm.both(isa.name(), &format!("--iterations=3 {EVERYTHING}"), &source));
}

#[test]
fn gfx900_and_gfx906() {
    [Isa::Gfx900, Isa::Gfx906].into_iter().for_each(compare);
}

#[test]
fn gfx908_and_gfx90a() {
    [Isa::Gfx908, Isa::Gfx90a].into_iter().for_each(compare);
}

#[test]
fn gfx942_and_gfx950() {
    [Isa::Gfx942, Isa::Gfx950].into_iter().for_each(compare);
}
