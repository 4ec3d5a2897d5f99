//! Conversions of fp8, fp6 and fp4, and those that round at random. Their names spell their meaning:
//! `v_cvt_`, then any of `scalef32_`, `sr_` and a packing, then the result's format and the source's.

use wavetank_isa::{Isa, Operand, Part};

use super::operands::{DESTINATION, Uniform, register_count};
use super::{Lowered, Lowerer};
use crate::lanewise::{Alu, lanes};
use crate::micro_op::Args;
use crate::number::integer::funnel;
use crate::number::minifloat::Format;
use crate::number::{Float, half};
use crate::value::{Kind, Parameter, join};
use crate::wave::slot;

/// Flags for `encode`.
const STOCHASTIC: u32 = 1;
const SATURATES: u32 = 2;
const DIVIDES: u32 = 4;

pub(super) struct Conversion {
    from: Format,
    to: Format,
    elements: u32,
    is_scaled: bool,
    is_stochastic: bool,
}

impl Conversion {
    pub fn parse(name: &str, isa: Isa) -> Option<Conversion> {
        let words: Vec<&str> = name.strip_prefix("v_cvt_")?.split('_').collect();
        let [options @ .., to, from] = words.as_slice() else { return None };
        let format = |name: &str| match name {
            "f32" => Some(Format::F32),
            "f16" => Some(Format::F16),
            "bf16" => Some(Format::BF16),
            "fp8" => Some(if isa == Isa::Gfx950 { Format::FP8 } else { Format::FP8_FNUZ }),
            "bf8" => Some(if isa == Isa::Gfx950 { Format::BF8 } else { Format::BF8_FNUZ }),
            "fp6" => Some(Format::FP6),
            "bf6" => Some(Format::BF6),
            "fp4" => Some(Format::FP4),
            _ => None,
        };
        let elements = match options.last() {
            Some(&"pk") => 2,
            Some(&("pk32" | "2xpk16")) => 32,
            _ => 1,
        };
        let (is_scaled, is_stochastic) = (options.contains(&"scalef32"), options.contains(&"sr"));
        Some(Conversion { from: format(from)?, to: format(to)?, elements, is_scaled, is_stochastic })
    }
}

/// Reads the element that begins `shift` bits into `high:low`.
fn decode(format: Format) -> Alu {
    match format {
        Format::F32 => lanes(|low: u32| low),
        Format::F16 => lanes(|low: u32, _: u32, Parameter(shift, _)| half::widen(low.wrapping_shr(shift))),
        Format::BF16 => lanes(|low: u32, _: u32, Parameter(shift, _)| half::widen_bf16(low.wrapping_shr(shift))),
        _ => lanes(|low: u32, high: u32, Parameter(shift, format)| {
            Format::from_word(format).decode(funnel(high, low, shift))
        }),
    }
}

/// The step of `v_prng_b32`, which gives each element its own random bits.
#[inline(always)]
fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 != 0 { 197 } else { 0 }
}

/// Only the exponent of a scale counts, and its largest is a NaN.
#[inline(always)]
fn encode(value: f32, scale: f32, random: u32, Parameter(format, flags): Parameter) -> u32 {
    let power = scale.exponent() - f32::BIAS;
    let scaled = f64::from(value) * f64::two_to(if flags & DIVIDES != 0 { -power } else { power });
    let scaled = if scale.is_finite() { scaled } else { f64::NAN };
    Format::from_word(format).encode(scaled, (flags & STOCHASTIC != 0).then_some(random), flags & SATURATES != 0)
}

impl Lowerer<'_> {
    pub(super) fn convert_narrow(&mut self, conversion: &Conversion) -> Lowered {
        let &Conversion { from, to, elements, is_scaled, is_stochastic } = conversion;
        let operands: Vec<Operand> =
            self.instruction.src.into_iter().filter(|operand| *operand != Operand::None).collect();
        let values = operands.len() - usize::from(is_scaled) - usize::from(is_stochastic);
        // The narrow side of the conversion lives in temporaries, so that the two sides may overlap.
        let is_widening = from.bits() < to.bits();
        let mut sources = Vec::new();
        for (position, &operand) in operands[..values].iter().enumerate() {
            sources.push(self.narrow_source(operand, position, from, is_widening)?);
        }
        let random = if is_stochastic { self.fetch(operands[values], Kind::Int32, values)? } else { sources[0] };
        let random = self.copy(random, 1);
        let scale = match operands.last().filter(|_| is_scaled) {
            Some(&scale) => self.fetch(scale, Kind::F32, operands.len() - 1).map(|row| self.copy(row, 1))?,
            None => self.broadcast(Uniform::constant(1f32.to_bits().into()), 1),
        };

        let dwords = register_count(self.instruction.dst);
        let destination = self.indexed(self.instruction.dst, dwords, DESTINATION)?;
        let results = if is_widening { destination } else { self.temporary_rows(dwords) };
        if !is_widening {
            (0..dwords)
                .for_each(|dword| self.apply(lanes(|old: u32| old), results + dword, [destination + dword; 3], (0, 0)));
        }
        let (first_read, first_written) = (self.first_bit_read(conversion), self.first_bit_written(conversion));
        let flags = STOCHASTIC * u32::from(is_stochastic)
            + SATURATES * u32::from(self.context.mode.saturates_f16() && to != Format::F32 && to != Format::BF16)
            + DIVIDES * u32::from(!is_widening);
        let element = self.temporary_rows(1);
        for index in 0..elements {
            let (position, bit) = (index as usize % values, first_read + index / values as u32 * from.bits());
            let (low, straddles) = (sources[position] + (bit / 32) as u16, bit % 32 + from.bits() > 32);
            self.apply(decode(from), element, [low, low + u16::from(straddles), low], (bit % 32, from.to_word()));
            self.modify_element(element, position, from);
            if is_scaled || to != Format::F32 {
                self.apply(lanes(encode), element, [element, scale, random], (to.to_word(), flags));
            }
            if is_stochastic && index + 1 < elements {
                self.apply(lanes(next_random), random, [random; 3], (0, 0));
            }
            self.deposit(element, results, first_written + index * to.bits(), to.bits());
        }
        if !is_widening {
            (0..dwords).for_each(|dword| self.deliver(results + dword, destination + dword, 1));
        }
        Ok(())
    }

    fn narrow_source(&mut self, operand: Operand, position: usize, format: Format, copies: bool) -> Lowered<u16> {
        let dwords = register_count(operand);
        let row = match format {
            _ if dwords > 1 => self.indexed(operand, dwords, position)?,
            Format::F16 => self.fetch(operand, Kind::F16Bits, position)?,
            Format::BF16 => self.fetch(operand, Kind::Bf16Bits, position)?,
            _ => self.fetch(operand, Kind::Int32, position)?,
        };
        if let Some(dpp) = self.modifiers().dpp {
            return self.move_between_lanes(row, 1, dpp);
        }
        let first = if copies { self.rows } else { row };
        (0..dwords.max(1)).filter(|_| copies).for_each(|dword| _ = self.copy(row + dword, 1));
        Ok(first)
    }

    /// A source narrower than its register is picked by SDWA or by the low bits of `op_sel`.
    fn first_bit_read(&self, conversion: &Conversion) -> u32 {
        let (modifiers, bits) = (self.modifiers(), conversion.elements * conversion.from.bits());
        match (modifiers.sdwa.map(|sdwa| sdwa.src_sel[0]), bits) {
            (Some(Part::Byte(byte)), 8) => 8 * u32::from(byte),
            (Some(Part::Word(word)), 16) => 16 * u32::from(word),
            (None, 8) => 8 * u32::from(modifiers.op_sel & 3),
            (None, 16) => 16 * u32::from(modifiers.op_sel & 1),
            _ => 0,
        }
    }

    /// A result narrower than its register is placed by the high bits of `op_sel`.
    fn first_bit_written(&self, conversion: &Conversion) -> u32 {
        match conversion.elements * conversion.to.bits() {
            8 => 8 * u32::from(self.modifiers().op_sel >> 2),
            16 => 16 * u32::from(self.modifiers().op_sel >> 3),
            _ => 0,
        }
    }

    /// Applies `neg`, `abs` and the denormal mode, which the narrow formats ignore.
    fn modify_element(&mut self, element: u16, position: usize, from: Format) {
        let sign = |mask: u8| u32::from(mask >> position & 1 != 0 && from.bits() > 8) << 31;
        self.change_signs(element, 1, sign(self.modifiers().abs), sign(self.modifiers().neg));
        if from == Format::F32 && self.context.mode.flushes_inputs(Kind::F32) {
            self.flush(element, Kind::F32);
        }
    }

    /// Writes the low `width` bits of `element` at a bit of the rows from `rows`.
    fn deposit(&mut self, element: u16, rows: u16, bit: u32, width: u32) {
        let rotate_into =
            lanes(|new: u32, old: u32, Parameter(shift, mask)| new.rotate_left(shift) & mask | old & !mask);
        let masks = ((1u64 << width) - 1) << (bit % 32);
        for (row, mask) in
            (rows + (bit / 32) as u16..).zip([masks as u32, (masks >> 32) as u32]).filter(|(_, mask)| *mask != 0)
        {
            let imm = [join(bit % 32, mask), 0, 0];
            self.emit(rotate_into.handler, Args { dst: row, src: [element, row, 0, 0], imm, ..self.args() });
        }
        self.producer = None;
    }

    fn apply(&mut self, alu: Alu, dst: u16, [a, b, c]: [u16; 3], (first, second): (u32, u32)) {
        let imm = [join(first, second), 0, 0];
        self.emit(alu.handler, Args { dst, src: [a, b, c, 0], imm, lanes: slot::ALL_LANES, ..Args::default() });
    }
}
