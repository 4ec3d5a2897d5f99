//! What a mnemonic says about its matrices.

use wavetank_isa::{Isa, MatrixFields, Op};

use crate::wave::LANES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    I8,
    Fp8Fnuz,
    Bf8Fnuz,
    Fp8,
    Bf8,
    Fp6,
    Bf6,
    Fp4,
}

impl Element {
    pub const fn bits(self) -> u16 {
        use Element::*;
        match self {
            F64 => 64,
            F32 | Xf32 => 32,
            F16 | Bf16 => 16,
            I8 | Fp8Fnuz | Bf8Fnuz | Fp8 | Bf8 => 8,
            Fp6 | Bf6 => 6,
            Fp4 => 4,
        }
    }

    /// The exponent of the least normal number, which denormals share.
    pub fn min_exponent(self) -> i32 {
        use Element::*;
        match self {
            F64 => -1022,
            F32 | Xf32 | Bf16 => -126,
            Bf8Fnuz => -15,
            F16 | Bf8 => -14,
            Fp8Fnuz => -7,
            Fp8 => -6,
            Bf6 => -2,
            Fp6 | Fp4 | I8 => 0,
        }
    }

    /// Whether every product of two is an f32.
    pub fn has_exact_products(self) -> bool {
        self == Element::F16 || self.bits() <= 8
    }

    fn by_name(name: &str, isa: Isa) -> Option<Element> {
        use Element::*;
        Some(match (name, isa) {
            ("f64", _) => F64,
            ("f32", _) => F32,
            ("xf32", _) => Xf32,
            ("f16", _) => F16,
            ("bf16", _) => Bf16,
            ("i8", _) => I8,
            ("fp8", Isa::Gfx950) => Fp8,
            ("bf8", Isa::Gfx950) => Bf8,
            ("fp8", _) => Fp8Fnuz,
            ("bf8", _) => Bf8Fnuz,
            _ => return None,
        })
    }

    fn by_code(code: u8) -> Option<Element> {
        [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4].get(usize::from(code)).copied()
    }
}

/// `blocks` products of a `size` by `depth` matrix A and a `depth` by `size` matrix B.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub size: u16,
    pub depth: u16,
    pub blocks: u16,
    pub a: Element,
    pub b: Element,
    /// A stores two of every four elements.
    pub sparse: bool,
    /// An `f8f6f4` instruction, whose `cbsz` and `blgp` are the formats.
    pub mixed: bool,
}

impl Shape {
    /// `None` if `cbsz` or `blgp` should name a format and does not.
    pub fn of(op: Op, isa: Isa, fields: &MatrixFields) -> Option<Shape> {
        let name = op.name().trim_end_matches("_1k");
        let (_, rest) = name.split_once('x')?;
        let (size, rest) = rest.split_once('x')?;
        let (depth, types) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        let (size, depth): (u16, u16) = (size.parse().ok()?, depth.parse().ok()?);

        let mixed = types == "_f8f6f4";
        let mut types = types.split('_').filter_map(|name| Element::by_name(name, isa));
        let (a, b) = match types.next() {
            Some(a) => (a, types.next().unwrap_or(a)),
            None => (Element::by_code(fields.cbsz)?, Element::by_code(fields.blgp)?),
        };
        // Older mnemonics leave the blocks out. There are as many as fill the lanes with whole registers of A.
        let least_per_lane = match a {
            Element::F16 | Element::I8 => 4,
            Element::Bf16 if isa.is_cdna3_or_later() || op.name().ends_with("_1k") => 4,
            Element::Bf16 => 2,
            _ => 1,
        };
        let blocks = (LANES as u16 * least_per_lane / (size * depth)).max(1);
        Some(Shape { size, depth, blocks, a, b, sparse: name.starts_with("v_smfmac"), mixed })
    }

    /// The products that make each result.
    pub fn terms(&self) -> u16 {
        self.depth >> u16::from(self.sparse)
    }

    /// The elements of A, or of B, that share a k.
    pub fn width(&self) -> u16 {
        self.size * self.blocks
    }

    pub fn result_rows(&self) -> u16 {
        self.size * self.width() / LANES as u16 * if self.a == Element::F64 { 2 } else { 1 }
    }
}
