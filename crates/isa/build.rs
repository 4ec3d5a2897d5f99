//! Turns `data/opcodes.txt` into `Op` and the arrays that `src/table.rs` includes.
//!
//! The arrays hold indices and no pointers, so that loading the program has nothing to relocate.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

const TABLE: &str = "data/opcodes.txt";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Tables<'a> {
    ops: Vec<&'a str>,
    op_infos: Vec<String>,
    names: String,
    rows: Vec<String>,
    keys: Vec<(String, u16, usize)>,
    slots: Vec<String>,
    schedules: Vec<String>,
    first_slots: HashMap<&'a str, usize>,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={TABLE}");
    let text = fs::read_to_string(TABLE)?;
    let mut tables = Tables::default();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
        if !line.is_empty() && !line.starts_with('#') {
            tables.add(line).map_err(|cause| format!("{TABLE}:{number}: {cause}"))?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("opcodes.rs"), tables.source())?)
}

impl<'a> Tables<'a> {
    fn add(&mut self, line: &'a str) -> Result<()> {
        let columns: Vec<&str> = line.split_whitespace().collect();
        let [name, form, opcode, class, targets, operands, modifiers, fixed, schedule, traits] = columns[..] else {
            return Err("expected 10 columns".into());
        };
        if self.ops.last().is_some_and(|last| *last > name) {
            return Err("the mnemonics are not in order".into());
        }
        if self.ops.last() != Some(&name) {
            self.ops.push(name);
            self.op_infos.push(format!("info({}, {}, Class::{})", self.names.len(), self.rows.len(), camel(class)));
            self.names.push_str(name);
        }
        let first_slot = *self.first_slots.entry(operands).or_insert(self.slots.len());
        if first_slot == self.slots.len() {
            self.slots.extend(items(operands).map(slot).collect::<Result<Vec<_>>>()?);
        }
        let (op, form, slot_count) = (name.to_uppercase(), camel(form), items(operands).count());
        let targets = union(items(targets).map(|target| format!("GFX_{}", target.to_uppercase().replace('-', "_"))));
        let modifiers = union(items(modifiers).map(|modifier| format!("has::{}", modifier.to_uppercase())));
        let (mask, value) = fixed.split_once('=').unwrap_or((fixed, "0"));
        let mask = mask.replace('-', "0");
        let schedule = scheduling_class(schedule, traits)?;
        if !self.schedules.contains(&schedule) {
            self.schedules.push(schedule.clone());
        }
        let schedule = self.schedules.iter().take_while(|known| **known != schedule).count();
        self.keys.push((form.clone(), opcode.parse()?, self.rows.len()));
        self.rows.push(format!(
            "Row {{ op: Op::{op}, form: Form::{form}, opcode: {opcode}, targets: {targets}, first_slot: {first_slot}, \
             slot_count: {slot_count}, schedule: {schedule}, modifiers: {modifiers}, \
             fixed_mask: 0x{mask}, fixed_bits: 0x{value} }}"
        ));
        Ok(())
    }

    fn source(mut self) -> String {
        let variants: Vec<String> = self.ops.iter().map(|name| name.to_uppercase()).collect();
        self.op_infos.push(format!("info({}, {}, Class::Control)", self.names.len(), self.rows.len()));
        self.keys.sort();
        let by_opcode: Vec<String> = self.keys.iter().map(|(_, _, row)| row.to_string()).collect();
        let array = |name: &str, item: &str, items: &[String]| {
            format!("static {name}: [{item}; {}] = [\n{}\n];\n", items.len(), items.join(",\n"))
        };
        [
            "/// LLVM's mnemonic, without the suffix that names a form.\n#[allow(non_camel_case_types)]\n".to_owned(),
            "#[allow(clippy::upper_case_acronyms)]\n".to_owned(),
            "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]\n".to_owned(),
            format!("pub enum Op {{\n{}\n}}\n", variants.join(",\n")),
            format!("impl Op {{ pub const ALL: &[Op] = &[Op::{}]; }}\n", variants.join(", Op::")),
            format!("static NAMES: &str = {:?};\n", self.names),
            array("OPS", "OpInfo", &self.op_infos),
            array("ROWS", "Row", &self.rows),
            array("BY_OPCODE", "u16", &by_opcode),
            array("SCHEDULES", "Schedule", &self.schedules),
            array("SLOTS", "Slot", &self.slots),
        ]
        .concat()
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|item| *item != "-")
}

fn union(flags: impl Iterator<Item = String>) -> String {
    flags.reduce(|all, flag| format!("{all} | {flag}")).unwrap_or_else(|| "0".to_owned())
}

fn camel(snake: &str) -> String {
    snake
        .split('_')
        .flat_map(|word| word.split_at_checked(1))
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}

fn scheduling_class(schedule: &str, traits: &str) -> Result<String> {
    const RESOURCES: [&str; 7] = ["branch", "export", "lgkm", "salu", "valu", "vmem", "xdl"];
    let [micro_ops, latency, uses] = schedule.split(':').collect::<Vec<_>>()[..] else {
        return Err(format!("`{schedule}` is not a scheduling class").into());
    };
    let mut cycles = [0_u8; RESOURCES.len()];
    for used in uses.split('+') {
        let (name, count) = used.split_once('*').unwrap_or((used, "1"));
        cycles[RESOURCES.iter().position(|known| *known == name).ok_or("unknown resource")?] = count.parse()?;
    }
    let traits: String = items(traits).map(|name| format!("{name}: true, ")).collect();
    Ok(format!(
        "Schedule {{ micro_ops: {micro_ops}, latency: {latency}, cycles: {cycles:?}, {traits}..Schedule::PLAIN }}"
    ))
}

fn slot(operand: &str) -> Result<String> {
    let (role, accepts, count, constants) = match operand.split(':').collect::<Vec<_>>()[..] {
        [role, "vcc"] => (role, "", "2", "b32"),
        [role, accepts, count] => (role, accepts, count, "b32"),
        [role, accepts, count, constants] => (role, accepts, count, constants),
        _ => return Err(format!("`{operand}` is not an operand").into()),
    };
    let accepts = accepts.chars().map(|letter| {
        Ok(match letter {
            'v' => "accepts::VGPR",
            'a' => "accepts::AGPR",
            'e' => "accepts::ONLY_EVEN",
            's' => "accepts::SCALAR",
            'm' => "accepts::M0",
            'x' => "accepts::EXEC",
            'c' => "accepts::INLINE",
            'k' => "accepts::LITERAL",
            'l' => "accepts::LDS_DIRECT",
            _ => return Err(format!("`{operand}` has the unknown letter `{letter}`").into()),
        })
    });
    let accepts = union(accepts.collect::<Result<Vec<_>>>()?.into_iter().map(str::to_owned));
    let (role, constants) = (camel(role), camel(constants));
    Ok(format!("Slot {{ role: Role::{role}, accepts: {accepts}, count: {count}, constants: Constants::{constants} }}"))
}
