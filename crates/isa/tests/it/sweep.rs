//! Sweeps the encoding space against `llvm-mc`. `WAVETANK_SWEEP_ROUNDS=100` makes a longer run, with more seeds.

use std::collections::{BTreeMap, HashSet};
use std::env;

use fastrand::Rng;
use wavetank_isa::{DecodeError, Isa, Op, decode};

use crate::candidates;
use crate::llvm::{Llvm, Reading};

const STEPS_FOR_EACH_OPCODE: usize = 12;

/// The first example for each mnemonic.
#[derive(Default)]
struct Disagreements(BTreeMap<String, String>);

impl Disagreements {
    fn note(&mut self, bytes: &[u8], ours: &str, theirs: &str) {
        let mnemonic = theirs.split(' ').next().unwrap().to_owned() + ours.split(' ').next().unwrap();
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        self.0.entry(mnemonic).or_insert_with(|| format!("{words:08x?}\n  ours {ours}\n  LLVM {theirs}\n"));
    }
}

fn sweep(isa: Isa) {
    let Some(llvm) = Llvm::find(isa) else { return };
    let rounds = env::var("WAVETANK_SWEEP_ROUNDS").map_or(1, |rounds| rounds.parse().expect("a number of rounds"));
    let mut disagreements = Disagreements::default();
    let mut agreed = HashSet::new();
    for round in 0..rounds {
        let mut rng = Rng::with_seed(round << 8 | isa as u64);
        let candidates = candidates::for_every_opcode(isa, STEPS_FOR_EACH_OPCODE, &mut rng);
        agreed.extend(compare(isa, &llvm, &candidates, &mut disagreements));
    }
    let examples: String = disagreements.0.values().take(40).cloned().collect();
    assert!(examples.is_empty(), "{} mnemonics disagree on {isa}:\n{examples}", disagreements.0.len());
    let unseen: Vec<_> = Op::ALL.iter().filter(|op| op.exists_on(isa) != agreed.contains(op)).collect();
    assert!(unseen.is_empty(), "the sweep and the table differ on {unseen:?}");
}

/// Returns the ops that we printed as LLVM does.
fn compare(isa: Isa, llvm: &Llvm, candidates: &[Vec<u8>], disagreements: &mut Disagreements) -> Vec<Op> {
    let readings = llvm.disassemble(candidates);
    let mut agreed = Vec::new();
    let mut only_llvm = Vec::new();
    for (bytes, reading) in candidates.iter().zip(&readings) {
        match (decode(isa, bytes), reading) {
            (Ok(instruction), reading) => {
                let ours = instruction.display(isa).to_string();
                match reading {
                    Some(Reading { text, whole: true }) if without_scale_complaints(text) == ours => {
                        agreed.push(instruction.op)
                    }
                    Some(Reading { text, whole: true }) => disagreements.note(bytes, &ours, text),
                    Some(Reading { text, .. }) => disagreements.note(bytes, &ours, &format!("{text} (another size)")),
                    None => disagreements.note(bytes, &ours, "refused"),
                }
            }
            (Err(_), Some(Reading { text, .. })) if !knows_mnemonic(isa, text) => {
                disagreements.note(bytes, "unknown", text);
            }
            // After an illegal SDWA or DPP word, LLVM starts again and finds a 4-byte `v_nop`.
            (Err(_), Some(Reading { text, whole: false })) if text == "v_nop" => {}
            // In a comment, LLVM marks a part as invalid.
            (Err(_), Some(Reading { text, .. })) if !text.contains("/*") => only_llvm.push((bytes, text.as_str())),
            (Err(_), _) => {}
        }
    }
    // LLVM's disassembler checks less than its assembler, so we may refuse what the assembler does.
    let texts: Vec<&str> = only_llvm.iter().map(|(_, text)| *text).collect();
    for ((bytes, text), assembled) in only_llvm.into_iter().zip(llvm.assemble(&texts)) {
        if assembled.is_some() {
            disagreements.note(bytes, "refused", text);
        }
    }
    agreed
}

/// LLVM 22 marks a constant scale as invalid, but the CDNA4 manual allows one.
fn without_scale_complaints(text: &str) -> String {
    if text.starts_with("v_mfma_scale_") { text.replace("/*Invalid immediate*/", "") } else { text.to_owned() }
}

fn knows_mnemonic(isa: Isa, text: &str) -> bool {
    let word = text.split(' ').next().unwrap();
    let name = ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    Op::by_name(name).is_some_and(|op| op.exists_on(isa))
}

macro_rules! sweeps {
    ($($name:ident $isa:ident,)*) => {$(
        #[test]
        fn $name() {
            sweep(Isa::$isa);
        }
    )*};
}

sweeps! {
    gfx900 Gfx900,
    gfx904 Gfx904,
    gfx906 Gfx906,
    gfx908 Gfx908,
    gfx90a Gfx90a,
    gfx942 Gfx942,
    gfx950 Gfx950,
    gfx9_generic Gfx9Generic,
    gfx9_4_generic Gfx9_4Generic,
}

#[test]
fn any_bytes_decode_or_fail_and_a_cut_instruction_is_truncated() {
    let mut rng = Rng::with_seed(1);
    let mut decoded = 0;
    for isa in Isa::ALL.into_iter().cycle().take(100_000) {
        let bytes = (rng.u128(..) & rng.u128(..) | u128::from(rng.u32(..) & 0xff80_0000)).to_le_bytes();
        let Ok(instruction) = decode(isa, &bytes) else { continue };
        let size = usize::from(instruction.size);
        decoded += 1;
        assert!(instruction.display(isa).to_string().starts_with(instruction.op.name()));
        assert_eq!(decode(isa, &bytes[..size]), Ok(instruction), "{bytes:02x?}");
        assert_eq!(decode(isa, &bytes[..rng.usize(..size)]), Err(DecodeError::Truncated), "{bytes:02x?}");
    }
    assert!(decoded > 10_000);
}
