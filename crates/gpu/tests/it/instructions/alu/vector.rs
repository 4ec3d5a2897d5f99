//! Random uses of a vector instruction: its operands, its modifiers and the mode.

use std::fmt::Write;

use fastrand::Rng;

use super::format::{BF16, F16};
use super::harness::{SCALAR_DESTINATION, SCALAR_SOURCES, Scalars, Trial, VECTOR_DESTINATION, VECTOR_SOURCES};
use super::operands::{inline_constant, lane_mask, literal, register_pair};
use super::reference::Reference;
use super::table::{Row, Slot, Type, registers};

#[derive(Clone, Copy)]
pub enum Place {
    Register(usize),
    /// An SGPR, or a pair of them.
    Scalar(u64),
    Constant(u64),
}

/// The SDWA selectors, with their lowest bits and widths.
pub const PARTS: [(&str, u32, u32); 7] = [
    ("BYTE_0", 0, 8),
    ("BYTE_1", 8, 8),
    ("BYTE_2", 16, 8),
    ("BYTE_3", 24, 8),
    ("WORD_0", 0, 16),
    ("WORD_1", 16, 16),
    ("DWORD", 0, 32),
];
pub const DWORD: usize = 6;
pub const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];

#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    pub kind: Type,
    pub part: usize,
    pub sign_extends: bool,
    pub abs: bool,
    /// For the low and the high half of a packed instruction. Others have only the first.
    pub neg: [bool; 2],
    pub op_sel: [bool; 2],
}

pub struct Case<'a> {
    pub row: &'a Row,
    pub reference: &'a Reference,
    pub processor: &'static str,
    pub trial: Trial,
    pub sources: Vec<Source>,
    /// Whether the mask that is read, and the mask that is written, is VCC.
    pub uses_vcc: [bool; 2],
    pub writes_high_half: bool,
    pub part: usize,
    pub unused: &'static str,
    pub clamp: bool,
    pub omod: usize,
    pub truth_table: u8,
}

#[derive(Clone, Copy)]
pub struct Recipe {
    /// Bit `i` asks for source `i` to be an SGPR or a constant, if it can be.
    pub scalars: usize,
    pub has_modifiers: bool,
    pub mode: u32,
}

/// The sources that hold data, and not a mask.
pub fn data_slots(row: &Row) -> Vec<Slot> {
    row.operands.iter().copied().filter(|slot| slot.role.starts_with("src") && !is_mask(slot)).collect()
}

fn is_mask(slot: &Slot) -> bool {
    slot.role == "mask" || matches!(slot.accepts, "vcc" | "vsx")
}

impl<'a> Case<'a> {
    pub fn new(
        random: &mut Rng,
        row: &'a Row,
        reference: &'a Reference,
        processor: &'static str,
        recipe: Recipe,
    ) -> Self {
        let (name, is_sdwa) = (row.op.name(), row.form.ends_with("sdwa"));
        let may = |random: &mut Rng, modifier: &str| recipe.has_modifiers && row.has(modifier) && random.u8(..3) == 0;
        let is_vcc = |random: &mut Rng, role| row.slot(role).is_none_or(|slot| slot.accepts == "vcc" || random.bool());
        let scalars =
            Scalars { destination: random.u64(..), vcc: random.u64(..), exec: lane_mask(random), scc: random.bool() };
        let trial =
            Trial { text: String::new(), mode: recipe.mode, scalar_sources: [0; 2], scalars, lanes: Vec::new() };
        let is_whole = reference.is_packed || !row.has("dst_sel");
        let mut case = Case {
            row,
            reference,
            processor,
            trial,
            sources: Vec::new(),
            uses_vcc: [
                is_vcc(random, "src2") || name.contains("fmas"),
                is_vcc(random, "mask") || name.contains("div_"),
            ],
            writes_high_half: reference.result.width() == 16 && may(random, "op_sel3") || name.contains("mixhi"),
            part: if is_whole { DWORD } else { random.usize(..7) },
            unused: if is_whole { UNUSED[0] } else { UNUSED[random.usize(..3)] },
            clamp: may(random, "clamp"),
            omod: if may(random, "omod") { random.usize(1..4) } else { 0 },
            truth_table: random.u8(..),
        };

        // An instruction reads at most one SGPR or literal.
        let reads_mask = row.slot("src2").is_some_and(|slot| is_mask(&slot)) || name.contains("fmas");
        let mut is_bus_free = !reads_mask && row.operands.iter().all(|slot| slot.accepts != "k");
        let mut texts = Vec::new();
        for (index, slot) in data_slots(row).into_iter().enumerate() {
            let mut source = case.modified_source(random, index, recipe.has_modifiers);
            source.part = if is_sdwa && !reference.is_packed { random.usize(..7) } else { DWORD };
            let is_scalar = recipe.scalars >> index & 1 != 0 && slot.accepts.contains('c');
            let takes_bus = is_scalar && random.u8(..3) > 0 && std::mem::take(&mut is_bus_free);
            let constant = |(text, bits)| (text, Place::Constant(bits));
            let (text, place) = if slot.accepts == "k" || takes_bus && slot.accepts.contains('k') && random.bool() {
                constant(literal(random, if reference.is_packed { Type::Pair(F16) } else { source.kind }))
            } else if takes_bus && (name, processor) != ("v_accvgpr_write_b32", "gfx908") {
                let bits = register_pair(random, source.kind);
                case.trial.scalar_sources[0] = bits;
                (registers('s', SCALAR_SOURCES[0], slot.registers), Place::Scalar(bits))
            } else if is_scalar {
                // What the high dword of a constant holds is not known.
                source.op_sel = if reference.is_packed && slot.registers == 2 { [false; 2] } else { source.op_sel };
                // LLVM cannot parse that.
                source.sign_extends &= name != "v_ldexp_f16";
                constant(inline_constant(random, source.kind))
            } else {
                let overlaps = random.u8(..6) == 0 && !name.contains("qsad");
                let first = if overlaps { VECTOR_DESTINATION } else { VECTOR_SOURCES[index] };
                (registers(if slot.accepts == "a" { 'a' } else { 'v' }, first, slot.registers), Place::Register(first))
            };
            case.sources.push(Source { place, ..source });
            texts.push(text);
        }
        case.trial.text = case.text(texts);
        if reference.accumulates {
            let (place, kind) = (Place::Register(VECTOR_DESTINATION), reference.sources[2]);
            case.sources.push(Source { place, kind, ..Source::PLAIN });
        }
        case.trial.lanes = (0..64).map(|_| case.lane(random)).collect();
        case
    }

    fn modified_source(&self, random: &mut Rng, index: usize, has_modifiers: bool) -> Source {
        let (row, name, kind) = (self.row, self.row.op.name(), self.reference.sources[index]);
        let mut maybe = |is_allowed: bool| has_modifiers && is_allowed && random.u8(..3) == 0;
        let has = |modifier: &str| row.has(&format!("{modifier}{index}"));
        let mut source = Source { kind, sign_extends: maybe(has("sext")), abs: maybe(has("abs")), ..Source::PLAIN };
        source.neg[0] = maybe(has("neg"));
        if name.contains("_mix") {
            source.op_sel = [maybe(true), maybe(true) | maybe(true)];
            source.kind = if source.op_sel[1] { Type::Float(F16) } else { kind };
        } else if row.form == "vop3p" {
            // The manual and LLVM differ on whether a bf16 product's addend can be negated.
            let is_addend = name.contains("dot") && index == 2;
            let negates = matches!(kind, Type::Float(_) | Type::Pair(_))
                && !(is_addend && self.reference.sources[0] == Type::Pair(BF16));
            let selects = has("op_sel") && !is_addend && !(name.contains("dot") && self.processor >= "gfx942");
            source.neg = [maybe(negates), maybe(negates && !is_addend)];
            source.op_sel = [maybe(selects), !maybe(selects)];
        } else if self.reference.is_packed || matches!(kind, Type::Pair(_)) {
            // Outside VOP3P, `abs` stands for `neg_hi`.
            source.neg[1] = std::mem::take(&mut source.abs);
        } else {
            source.op_sel[0] = maybe(has("op_sel") && kind.width() == 16);
        }
        source
    }

    /// `v4` to `v15`. Sources are often equal or opposite.
    fn lane(&self, random: &mut Rng) -> [u64; 6] {
        let kind = |index: usize| self.sources.get(index).map_or(Type::Unsigned(64), |source| source.kind);
        let mut pairs = [0; 6];
        for (index, source) in [0, 1, 2, 2, 2, 2].into_iter().enumerate() {
            pairs[index] = match random.u8(..12) {
                _ if source >= self.sources.len() => random.u64(..),
                0 | 1 if index > 0 => pairs[random.usize(..index)],
                2 if index > 0 => pairs[random.usize(..index)] ^ 1 << (kind(source).width().min(64) - 1),
                _ => register_pair(random, kind(source)),
            };
        }
        pairs
    }

    fn text(&self, sources: Vec<String>) -> String {
        let row = self.row;
        let has_lists = row.has("neg_lo_hi");
        let mut sources = sources.into_iter().zip(&self.sources).map(|(text, source)| {
            let abs = source.abs || source.neg[1] && !has_lists;
            let wrappers = [(source.sign_extends, "sext"), (abs, "abs"), (source.neg[0] && !has_lists, "neg")];
            wrappers.into_iter().fold(text, |text, (is_on, name)| if is_on { format!("{name}({text})") } else { text })
        });
        let mask = |is_vcc| if is_vcc { "vcc".into() } else { registers('s', SCALAR_DESTINATION, 2) };
        let operands = row.operands.iter().map(|slot| match slot.role {
            "dst" => registers(if slot.accepts == "a" { 'a' } else { 'v' }, VECTOR_DESTINATION, slot.registers),
            role if is_mask(slot) => mask(self.uses_vcc[usize::from(role == "mask")]),
            _ => sources.next().unwrap(),
        });
        let suffix = match row.form {
            _ if !row.has("suffix") => "",
            "vop3" => "_e64",
            "vop1" | "vop2" | "vopc" => "_e32",
            _ => "_sdwa",
        };
        let text = format!("{}{suffix} {}{}", row.op, operands.collect::<Vec<_>>().join(", "), self.modifiers());
        if !row.op.name().contains("accvgpr") {
            return text;
        }
        // The AGPRs mirror the VGPRs that the harness loads and saves.
        let copy_back = if row.operands[0].accepts == "a" { "v_accvgpr_read_b32 v12, a12" } else { "" };
        format!("v_accvgpr_write_b32 a4, v4\nv_accvgpr_write_b32 a12, v12\n{text}\n{copy_back}")
    }

    fn modifiers(&self) -> String {
        let (row, mut text) = (self.row, String::new());
        if row.has("bitop3") {
            write!(text, " bitop3:{:#x}", self.truth_table).unwrap();
        }
        let mut list = |name: &str, bit: fn(&Source) -> bool, last: Option<bool>, default: bool| {
            let bits: Vec<_> = self.sources.iter().map(bit).chain(last).map(u8::from).collect();
            if bits.contains(&u8::from(!default)) {
                write!(text, " {name}:{bits:?}").unwrap();
            }
        };
        list("op_sel", |source| source.op_sel[0], row.has("op_sel3").then_some(self.writes_high_half), false);
        if row.has("op_sel_hi") {
            list("op_sel_hi", |source| source.op_sel[1], None, !row.op.name().contains("_mix"));
        }
        if row.has("neg_lo_hi") {
            list("neg_lo", |source| source.neg[0], None, false);
            list("neg_hi", |source| source.neg[1], None, false);
        }
        text += if self.clamp { " clamp" } else { "" };
        text += ["", " mul:2", " mul:4", " div:2"][self.omod];
        if row.has("dst_sel") {
            write!(text, " dst_sel:{} dst_unused:{}", PARTS[self.part].0, self.unused).unwrap();
        }
        for (index, source) in self.sources.iter().enumerate().filter(|_| row.form.ends_with("sdwa")) {
            write!(text, " src{index}_sel:{}", PARTS[source.part].0).unwrap();
        }
        text
    }
}

impl Source {
    const PLAIN: Source = Source {
        place: Place::Constant(0),
        kind: Type::Unsigned(32),
        part: DWORD,
        sign_extends: false,
        abs: false,
        neg: [false; 2],
        op_sel: [false, true],
    };
}
