//! The types of scalars and of buffers' elements, by their names on the command line.

use std::num::IntErrorKind;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use half::{bf16, f16};
use wavetank_gpu::direct::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
    BFloat,
}

/// Each with its NumPy type. NumPy has no bfloat16, so that is stored as its bits.
const ELEMENTS: [(&str, Element, &str); 13] = [
    ("i8", Element::Signed(1), "|i1"),
    ("i16", Element::Signed(2), "<i2"),
    ("i32", Element::Signed(4), "<i4"),
    ("i64", Element::Signed(8), "<i8"),
    ("u8", Element::Unsigned(1), "|u1"),
    ("u16", Element::Unsigned(2), "<u2"),
    ("u32", Element::Unsigned(4), "<u4"),
    ("u64", Element::Unsigned(8), "<u8"),
    ("f16", Element::Float(2), "<f2"),
    ("bf16", Element::BFloat, "<u2"),
    ("f32", Element::Float(4), "<f4"),
    ("f64", Element::Float(8), "<f8"),
    ("bool", Element::Bool, "|b1"),
];

impl Element {
    pub fn named(name: &str) -> Result<Self> {
        let found = ELEMENTS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        let names = || ELEMENTS.map(|(name, ..)| name).join(", ");
        found.map(|&(_, element, _)| element).with_context(|| format!("`{name}` is not one of the types {}", names()))
    }

    pub fn of_numpy_type(descr: &str) -> Option<Self> {
        ELEMENTS.iter().find(|&&(.., known)| known == descr).map(|&(_, element, _)| element)
    }

    pub fn numpy_type(self) -> &'static str {
        ELEMENTS.iter().find(|&&(_, element, _)| element == self).expect("elements come from the table").2
    }

    pub fn number(self) -> Number {
        match self {
            Self::Bool => Number::Integer(1),
            Self::Signed(size) | Self::Unsigned(size) => Number::Integer(size),
            Self::Float(size) => Number::Float(size),
            Self::BFloat => Number::Float(2),
        }
    }

    pub fn size(self) -> usize {
        self.number().size() as usize
    }

    /// Every value of an integer type.
    fn integers(self) -> Option<Range<i128>> {
        match self {
            Self::Bool => Some(0..2),
            Self::Signed(size) => Some(-(1 << (8 * size - 1))..1 << (8 * size - 1)),
            Self::Unsigned(size) => Some(0..1 << (8 * size)),
            Self::Float(_) | Self::BFloat => None,
        }
    }

    /// The bits of the nearest value of a float type, and that value.
    fn round(self, value: f64) -> (u64, f64) {
        match self {
            Self::BFloat => (bf16::from_f64(value).to_bits().into(), bf16::from_f64(value).into()),
            Self::Float(2) => (f16::from_f64(value).to_bits().into(), f16::from_f64(value).into()),
            Self::Float(4) => ((value as f32).to_bits().into(), (value as f32).into()),
            _ => (value.to_bits(), value),
        }
    }

    /// The bits of a value, which must be in the type's range.
    pub fn parse(self, text: &str) -> Result<u64> {
        if let Some(range) = self.integers() {
            let value = match (self, text.to_ascii_lowercase().parse::<bool>()) {
                (Self::Bool, Ok(truth)) => truth.into(),
                _ => integer(text)?,
            };
            ensure!(range.contains(&value), "{text} is outside the range {} to {}", range.start, range.end - 1);
            return Ok(value as u64);
        }
        // Going through f64 would round twice.
        let value = if self == Self::Float(4) { text.parse::<f32>().map(f64::from) } else { text.parse() };
        let (bits, rounded) = self.round(value.map_err(|_| anyhow!("`{text}` is not a number"))?);
        let is_numeral = text.contains(|character: char| character.is_ascii_digit());
        ensure!(rounded.is_finite() || !is_numeral, "{text} is too large for the type");
        Ok(bits)
    }
}

/// In decimal, or in hexadecimal after `0x`.
pub fn integer(text: &str) -> Result<i128> {
    let parsed = match text.to_ascii_lowercase().split_once("0x") {
        Some((sign @ ("" | "-"), digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16),
        _ => text.parse(),
    };
    parsed.map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => anyhow!("{text} is too large"),
        _ => anyhow!("`{text}` is not a whole number"),
    })
}

/// Evenly spread values of one type, from the start of a range up to but not including its end.
#[derive(Clone, Debug, PartialEq)]
pub enum Uniform {
    Integers(Range<i128>),
    Floats(Element, Range<f64>),
}

impl Uniform {
    /// With no `LOW..HIGH`, integers take any value and floats lie in `0..1`.
    pub fn parse(element: Element, range: Option<&str>) -> Result<Self> {
        let ends = range.map(|range| range.split_once("..").context("a range is written LOW..HIGH")).transpose()?;
        if let Some(all) = element.integers() {
            let Some((low, high)) = ends else { return Ok(Self::Integers(all)) };
            let range = integer(low)?..integer(high)?;
            ensure!(!range.is_empty(), "the range is empty, since HIGH is not included");
            ensure!(all.start <= range.start && range.end <= all.end, "the range is wider than the type");
            return Ok(Self::Integers(range));
        }
        let (low, high) = ends.unwrap_or(("0", "1"));
        match [low, high].map(|end| end.parse().map(|end| element.round(end).1)) {
            [Ok(low), Ok(high)] if low < high && (high - low).is_finite() => Ok(Self::Floats(element, low..high)),
            _ => bail!("the range's ends must be finite numbers of the type, with LOW below HIGH"),
        }
    }

    /// The bits of the next value.
    pub fn draw(&self, random: &mut SplitMix) -> u64 {
        match self {
            Self::Integers(range) => {
                let step = (u128::from(random.next()) * range.end.abs_diff(range.start)) >> 64;
                (range.start + step as i128) as u64
            }
            Self::Floats(element, range) => loop {
                let fraction = (random.next() >> 11) as f64 / (1_u64 << 53) as f64;
                let (bits, value) = element.round(range.start + fraction * (range.end - range.start));
                if value < range.end {
                    break bits;
                }
            },
        }
    }
}

/// SplitMix64. It is written out because a seed must give the same data in every release.
pub struct SplitMix(pub u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, text: &str) -> Option<u64> {
        Element::named(name).unwrap().parse(text).ok()
    }

    #[test]
    fn scalars_keep_to_their_range() {
        assert_eq!(parse("i8", "-128"), Some(-128_i64 as u64));
        assert_eq!(parse("U64", "0xFFFFffffFFFFffff"), Some(u64::MAX));
        assert_eq!(parse("bool", "True"), Some(1));
        assert_eq!(parse("f16", "-2"), Some(0xc000));
        assert_eq!(parse("bf16", "1"), Some(0x3f80));
        assert_eq!(parse("f32", "-inf"), Some(0xff80_0000));
        let refused = [("i8", "128"), ("u32", "-1"), ("i32", "2.5"), ("bool", "2"), ("f16", "1e5"), ("f32", "1e39")];
        for (name, text) in refused.into_iter().chain([("f32", "2,5"), ("f64", ""), ("f64", "1e999")]) {
            assert_eq!(parse(name, text), None, "{name}:{text}");
        }
    }

    #[test]
    fn a_seed_gives_the_published_sequence() {
        let (all, mut random) = (Uniform::parse(Element::Unsigned(8), None).unwrap(), SplitMix(0));
        assert_eq!([all.draw(&mut random), all.draw(&mut random)], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    }

    #[test]
    fn draws_fill_the_range_and_leave_out_its_end() {
        let drawn = |element, range| {
            let (uniform, mut random) = (Uniform::parse(element, Some(range)).unwrap(), SplitMix(1));
            std::collections::BTreeSet::from_iter((0..200).map(|_| uniform.draw(&mut random) as i64))
        };
        assert_eq!(drawn(Element::Signed(4), "-2..2"), [-2, -1, 0, 1].into());
        assert_eq!(drawn(Element::BFloat, "128..130"), [0x4300, 0x4301].into());
    }
}
