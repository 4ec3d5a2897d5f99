//! The formats of typed buffers: how an element's channels lie in memory, and what their bits stand for.
//!
//! The manuals do not say how a store rounds. Here a value is clamped to its channel's range. Normalised values and
//! halves round to nearest even; scaled values and the floats of 10 and 11 bits round towards zero.

use crate::mode::Rounding;
use crate::number::half;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Normalised,
    Scaled,
    Integer,
    Float,
}

/// The `dst_sel` that gives each component the channel of its own number.
const IDENTITY: u32 = 0xfac;
const SELECT_ONE: u32 = 1;
const SELECT_RED: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// The bits of each channel, from the lowest. An unbound buffer has none.
    widths: &'static [u32],
    number: Number,
    signed: bool,
    selects: u32,
    /// Registers hold 16 bits of each component.
    d16: bool,
}

impl Format {
    /// The last word of a buffer resource that has these formats.
    pub fn word(data_format: u8, number_format: u8) -> u32 {
        IDENTITY | u32::from(number_format) << 12 | u32::from(data_format) << 15
    }

    /// Reads the last word of a buffer resource. `None` for a reserved format.
    pub fn new(word: u32, d16: bool) -> Option<Format> {
        const WIDTHS: [&[u32]; 15] = [
            &[],
            &[8],
            &[16],
            &[8, 8],
            &[32],
            &[16, 16],
            &[11, 11, 10],
            &[10, 11, 11],
            &[2, 10, 10, 10],
            &[10, 10, 10, 2],
            &[8, 8, 8, 8],
            &[32, 32],
            &[16, 16, 16, 16],
            &[32, 32, 32],
            &[32, 32, 32, 32],
        ];
        let (widths, number_format) = (*WIDTHS.get(word as usize >> 15 & 15)?, word >> 12 & 7);
        let number = match number_format {
            0 | 1 => Number::Normalised,
            2 | 3 => Number::Scaled,
            4 | 5 => Number::Integer,
            7 if widths.iter().all(|&width| width >= 10) => Number::Float,
            _ => return None,
        };
        Some(Format { widths, number, signed: number_format % 2 == 1, selects: word, d16 })
    }

    pub fn bytes(self) -> u8 {
        (self.widths.iter().sum::<u32>() / 8) as u8
    }

    fn select(self, component: usize) -> u32 {
        self.selects >> (3 * component) & 7
    }

    /// The lowest bit and the width of the channel that a component selects, if the format has it.
    fn channel(self, component: usize) -> Option<(u32, u32)> {
        let channel = self.select(component).checked_sub(SELECT_RED)? as usize;
        self.widths.get(channel).map(|&width| (self.widths[..channel].iter().sum(), width))
    }

    /// The least and the greatest integer of a channel.
    fn range(self, width: u32) -> (f64, f64) {
        let count = (1u64 << width) as f64;
        if self.signed { (-count / 2.0, count / 2.0 - 1.0) } else { (0.0, count - 1.0) }
    }

    /// What a register gets of an element.
    pub fn unpack(self, element: u128, component: usize) -> u32 {
        let value = match self.channel(component) {
            Some((low, width)) => self.decode((element >> low) as u32, width),
            None if self.select(component) != SELECT_ONE => 0,
            None if self.number == Number::Integer => 1,
            None => 1f32.to_bits(),
        };
        match self.number {
            _ if !self.d16 => value,
            Number::Integer => value & 0xffff,
            _ => half::narrow(f32::from_bits(value)),
        }
    }

    fn decode(self, bits: u32, width: u32) -> u32 {
        let (top, spare) = (bits << (32 - width), 32 - width);
        let integer = if self.signed { i64::from(top as i32 >> spare) } else { i64::from(top >> spare) };
        match (self.number, width) {
            (Number::Integer, _) | (Number::Float, 32) => integer as u32,
            (Number::Scaled, _) => (integer as f32).to_bits(),
            (Number::Normalised, _) => ((integer as f64 / self.range(width).1).max(-1.0) as f32).to_bits(),
            (Number::Float, 16) => half::widen(top >> 16).to_bits(),
            // These are halves with no sign and fewer low bits.
            (Number::Float, _) => half::widen(top >> 17).to_bits(),
        }
    }

    /// An element from its first components. Its other channels are zero, which LLVM relies on.
    pub fn pack(self, components: &[u32]) -> u128 {
        components.iter().enumerate().fold(0, |element, (component, &value)| {
            let Some((low, width)) = self.channel(component) else { return element };
            let mask = ((1 << width) - 1) << low;
            element & !mask | u128::from(self.encode(value, width)) << low & mask
        })
    }

    fn encode(self, value: u32, width: u32) -> u32 {
        let value = match self.number {
            _ if !self.d16 => value,
            Number::Integer if self.signed => value as i16 as u32,
            Number::Integer => value & 0xffff,
            _ => half::widen(value & 0xffff).to_bits(),
        };
        let (float, (least, greatest)) = (f32::from_bits(value), self.range(width));
        let number = match (self.number, width) {
            (Number::Float, 32) => return value,
            (Number::Float, 16) => return half::narrow(float),
            (Number::Float, _) if float < 0.0 => return 0,
            (Number::Float, _) => return half::narrow_toward(float, Rounding::TowardZero) >> (15 - width),
            (Number::Integer, _) if self.signed => f64::from(value as i32),
            (Number::Integer, _) => f64::from(value),
            (Number::Scaled, _) => f64::from(float),
            (Number::Normalised, _) => (f64::from(float).clamp(-1.0, 1.0) * greatest).round_ties_even(),
        };
        number.clamp(least, greatest) as i64 as u32
    }
}
