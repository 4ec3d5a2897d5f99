//! Derives `crates/isa/data/opcodes.txt` by asking LLVM's disassembler and llvm-mca about every opcode of every target.

mod class;
mod describe;
mod disassembler;
mod forms;
mod schedule;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result};

use describe::{Row, describe};
use disassembler::Disassembler;

/// In the order of `Isa::ALL`.
const TARGETS: [&str; 9] =
    ["gfx900", "gfx904", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-generic", "gfx9-4-generic"];

const HEADER: &str = "\
# The GFX9 and CDNA opcodes, as LLVM 22 knows them. `cargo xtask opcodes` writes this file.
#
# Columns: mnemonic, form, opcode, class, targets, operands, modifiers, fixed bits, schedule, traits.
# `-` is an empty list.
#
# Operands are in assembly order, each as role:accepts:registers[:constants], or role:vcc where VCC is implied.
#   accepts    v VGPR, a AGPR, e only from an even one, s scalar register, m M0, x EXEC, c inline constant,
#              k literal, l lds_direct
#   constants  how a constant reads, where LLVM shows that it is not as 32 bits
# Fixed bits are mask or mask=value: the first 8 bytes hold that value (or zero) under the mask.
# The schedule is llvm-mca's, as micro-ops:latency:resource*cycles+resource. `Schedule` explains the traits.
";

pub fn main() -> Result<()> {
    let path = table_path();
    let table = table()?;
    let draft = path.with_extension("new");
    fs::write(&draft, table).and_then(|()| fs::rename(&draft, &path)).with_context(|| format!("{}", path.display()))
}

fn table_path() -> PathBuf {
    wavetank_testkit::workspace_root().join("crates/isa/data/opcodes.txt")
}

fn table() -> Result<String> {
    let tables = thread::scope(|scope| {
        TARGETS.map(|target| scope.spawn(move || rows_of(target))).map(|job| job.join().expect("a probe panicked"))
    });
    let mut targets_of = BTreeMap::<Row, Vec<&str>>::new();
    for (target, rows) in TARGETS.iter().zip(tables) {
        for row in rows? {
            targets_of.entry(row).or_default().push(target.trim_start_matches("gfx"));
        }
    }
    let mut text = HEADER.to_owned();
    for (row, targets) in targets_of {
        let Row { mnemonic, form, opcode, operands, modifiers, fixed, schedule } = row;
        let class = class::of(&mnemonic);
        let targets = if targets.len() == TARGETS.len() { "all".to_owned() } else { targets.join(",") };
        writeln!(text, "{mnemonic} {form} {opcode} {class} {targets} {operands} {modifiers} {fixed} {schedule}")?;
    }
    Ok(text)
}

/// Each pass gets one step further with every opcode, and LLVM answers all of a pass's questions in one run.
fn rows_of(target: &str) -> Result<Vec<Row>> {
    let forms = forms::all();
    let mut llvm = Disassembler::new(target);
    loop {
        let opcodes = forms.iter().flat_map(|form| form.opcodes.clone().map(move |opcode| (form, opcode)));
        let (rows, examples): (Vec<Row>, Vec<_>) =
            opcodes.filter_map(|(form, opcode)| describe(form, opcode, &mut llvm)).unzip();
        if llvm.open_questions() == 0 {
            let schedules = schedule::columns(target, &examples).with_context(|| format!("scheduling for {target}"))?;
            return Ok(rows.into_iter().zip(schedules).map(|(row, schedule)| Row { schedule, ..row }).collect());
        }
        llvm.answer().with_context(|| format!("disassembling for {target}"))?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checked_in_table_is_what_llvm_gives() {
        if wavetank_testkit::tool("llvm-mc-22").and(wavetank_testkit::tool("llvm-mca-22")).is_some() {
            let checked_in = fs::read_to_string(table_path()).unwrap();
            assert!(checked_in.lines().eq(table().unwrap().lines()), "run `cargo xtask opcodes`");
        }
    }
}
