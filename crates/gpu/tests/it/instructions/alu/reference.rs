//! What a vector instruction should do in one lane, before operand selection and modifiers.

use wavetank_isa::Op;

use super::format::Rounder;
use super::table::{Name, Type};
use super::{float, integer};

pub struct Lane {
    /// The sources as integers.
    pub a: i128,
    pub b: i128,
    pub c: i128,
    /// The same, where they are floats.
    pub x: f64,
    pub y: f64,
    pub z: f64,
    /// The lane's bit of the mask that the instruction reads.
    pub flag: bool,
    pub id: u32,
    pub truth_table: u8,
    pub clamp: bool,
    pub ieee: bool,
    /// To the result's format, as the mode says.
    pub rounder: Rounder,
    /// Which answer to give, below [`ANSWERS`], where the manual allows several.
    pub answer: usize,
}

pub const ANSWERS: usize = 3;

#[derive(Clone, Copy)]
pub enum Value {
    /// Not yet wrapped or saturated.
    Int(i128),
    /// If it is a NaN, it stands for the first NaN source made quiet, or else the default NaN.
    Float(f64),
    /// A float whose NaN is exactly this one.
    Chosen(f64),
    Pair(f64, f64),
    Nothing,
    /// The manual does not say, so the two hosts only have to agree.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Denormals {
    ByMode,
    Flushed,
    Kept,
}

/// Gives the result, and the lane's bit of the mask that the instruction writes.
type Function = Box<dyn Fn(&Lane) -> (Value, bool)>;

pub struct Reference {
    pub function: Function,
    pub sources: [Type; 3],
    pub result: Type,
    pub denormals: Denormals,
    pub swaps_sources: bool,
    /// The destination is the third source.
    pub accumulates: bool,
    pub is_packed: bool,
    pub keeps_high_half: bool,
}

impl Name {
    pub fn flagged(&self, function: impl Fn(&Lane) -> (Value, bool) + 'static) -> Reference {
        Reference {
            function: Box::new(function),
            sources: [self.source; 3],
            result: self.result,
            denormals: Denormals::ByMode,
            swaps_sources: false,
            accumulates: false,
            is_packed: false,
            keeps_high_half: false,
        }
    }

    pub fn value(&self, function: impl Fn(&Lane) -> Value + 'static) -> Reference {
        self.flagged(move |lane| (function(lane), false))
    }

    pub fn int(&self, function: impl Fn(&Lane) -> i128 + 'static) -> Reference {
        self.flagged(move |lane| (Value::Int(function(lane)), false))
    }

    pub fn float(&self, function: impl Fn(&Lane) -> f64 + 'static) -> Reference {
        self.flagged(move |lane| (Value::Float(function(lane)), false))
    }
}

impl Reference {
    pub fn of(op: Op) -> Option<Reference> {
        let name = Name::of(op);
        let (is_packed, stem) = name.stem.strip_prefix("pk_").map_or((false, &*name.stem), |stem| (true, stem));
        let (swaps_sources, accumulates, stem) = match stem {
            "subrev" => (true, false, "sub"),
            "subrev_co" => (true, false, "sub_co"),
            "subbrev_co" => (true, false, "subb_co"),
            "mac" => (false, true, "mad"),
            "fmac" => (false, true, "fma"),
            "dot2c" | "dot4c" | "dot8c" => (false, true, &stem[..4]),
            "cvt_pkaccum" => (false, true, "cvt_pk"),
            _ if is_packed && stem == "mov" => (false, false, "pk_mov"),
            _ => (false, false, stem),
        };
        let has_floats = matches!(name.source, Type::Float(_)) || matches!(name.result, Type::Float(_));
        let reference = if has_floats { float::reference(stem, &name) } else { integer::reference(stem, &name) }?;
        // The manual says so of the instructions that have `op_sel`, and LLVM found it true of `mac` and its like.
        let kept = ["mad", "madak", "madmk", "fma", "div_fixup", "min3", "max3", "med3", "bitop3", "ashr_pk"];
        let keeps_high_half =
            kept.contains(&stem) || stem.contains("mix") || matches!(op, Op::V_ADD_I16 | Op::V_SUB_I16);
        Some(Reference { swaps_sources, accumulates, is_packed, keeps_high_half, ..reference })
    }

    pub fn with_source(mut self, index: usize, kind: Type) -> Reference {
        self.sources[index] = kind;
        self
    }

    pub fn taking(self, sources: [Type; 3]) -> Reference {
        Reference { sources, ..self }
    }

    pub fn giving(self, result: Type) -> Reference {
        Reference { result, ..self }
    }

    pub fn with_denormals(self, denormals: Denormals) -> Reference {
        Reference { denormals, ..self }
    }
}
