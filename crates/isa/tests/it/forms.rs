//! The table comes from probing LLVM's disassembler, which misses a form that needs bits that no probe sets.
//! LLVM's assembler says which forms exist without being shown any bits.

use std::collections::{BTreeSet, HashSet};

use wavetank_isa::{Class, Isa, Op};

use crate::llvm::Llvm;

/// Each mnemonic on `isa`, alone and with the suffix of each of its forms.
fn spellings_in_table(isa: Isa) -> HashSet<String> {
    let mut spellings = HashSet::new();
    for row in include_str!("../../data/opcodes.txt").lines().filter(|line| !line.starts_with('#')) {
        let [mnemonic, form, _, _, targets, ..] = row.split(' ').collect::<Vec<_>>()[..] else { panic!("{row}") };
        if targets == "all" || targets.split(',').any(|target| target == &isa.name()[3..]) {
            let suffix = match form.split_once('_') {
                Some((_, extension @ ("sdwa" | "dpp"))) => extension,
                _ if form.starts_with("vop3") => "e64",
                _ => "e32",
            };
            spellings.extend([mnemonic.to_owned(), format!("{mnemonic}_{suffix}")]);
        }
    }
    spellings
}

/// Other spellings, for the assembler only, of forms that the table has.
fn is_alias(name: &str, isa: Isa) -> bool {
    let has_old_name = |op: &Op| op.class() == Class::Matrix && !op.exists_on(isa) && op.exists_on(Isa::Gfx90a);
    let mnemonic = Op::by_name(name).or_else(|| Op::by_name(name.rsplit_once('_')?.0));
    ["v_readlane_b32_e32", "v_writelane_b32_e32"].contains(&name)
        || isa.is_cdna3_or_later() && mnemonic.as_ref().is_some_and(has_old_name)
}

#[test]
fn every_form_that_llvm_assembles_is_in_the_table() {
    let suffixes =
        |op: &Op| if op.name().starts_with("v_") { &["", "_e32", "_e64", "_sdwa", "_dpp"][..] } else { &[""] };
    let spellings = Op::ALL.iter().flat_map(|op| suffixes(op).iter().map(move |suffix| format!("{op}{suffix}")));
    let spellings: Vec<_> = spellings.collect();
    let mut missing = BTreeSet::new();
    for isa in Isa::ALL {
        let Some(llvm) = Llvm::find(isa) else { return };
        let (ours, known) = (spellings_in_table(isa), llvm.knows(&spellings));
        let theirs = Vec::from_iter(spellings.iter().zip(known).filter_map(|(name, known)| known.then_some(name)));
        assert!(theirs.len() > 1500);
        missing.extend(
            theirs
                .into_iter()
                .filter(|name| !ours.contains(*name) && !is_alias(name, isa))
                .map(|name| format!("{name} on {isa}")),
        );
    }
    assert!(missing.is_empty(), "{missing:#?}");
}
