//! What a use of a vector instruction should leave: the reference, inside the manual's rules for operands and modes.

use wavetank_isa::Op;

use super::format::{BF16, DEFAULT_NAN, Direction, F16, F32, Format, Rounder, quiet, two_to};
use super::harness::{Outcome, VECTOR_DESTINATION, VECTOR_SOURCES};
use super::reference::{ANSWERS, Denormals, Lane, Value};
use super::table::{Type, ones};
use super::vector::{Case, DWORD, PARTS, Place, Source};

pub const DX10_CLAMP: u32 = 1 << 8;
pub const IEEE: u32 = 1 << 9;
pub const FP16_OVERFLOW: u32 = 1 << 23;

/// `old` with `width` bits from `low` replaced.
fn inserted(old: u128, value: u128, low: u32, width: u32) -> u128 {
    old & !(ones(width) << low) | (value & ones(width)) << low
}

impl Case<'_> {
    pub fn check(&self, outcome: &Outcome) -> Result<(), String> {
        let (before, mut mask, mut known) = (self.trial.scalars, 0, u64::MAX);
        for lane in 0..64 {
            let (old, found) = (self.registers(lane, VECTOR_DESTINATION), outcome.destination(lane));
            let answer =
                |answer| if before.exec >> lane & 1 == 0 { Some((old, false)) } else { self.lane_result(lane, answer) };
            let Some((expected, flag)) = answer(0) else {
                known &= !(1 << lane);
                continue;
            };
            mask |= u64::from(flag) << lane;
            if found != expected && (1..ANSWERS).all(|other| answer(other).is_some_and(|(bits, _)| bits != found)) {
                let sources: Vec<_> = self.sources.iter().map(|source| self.bits(source, lane) as u64).collect();
                return Err(format!("lane {lane} makes {found:x} of {sources:x?}, not {expected:x}"));
            }
        }
        let mut expected = before;
        if self.row.slot("mask").is_some() {
            let (written, found) = match self.uses_vcc[1] {
                true => (&mut expected.vcc, outcome.scalars.vcc),
                false => (&mut expected.destination, outcome.scalars.destination),
            };
            *written = mask | found & !known;
        }
        if self.row.op.name().starts_with("v_cmpx") {
            expected.exec = mask;
        }
        if outcome.scalars == expected { Ok(()) } else { Err(format!("{:x?}, not {expected:x?}", outcome.scalars)) }
    }

    /// Four registers of a lane.
    fn registers(&self, lane: usize, first: usize) -> u128 {
        let pairs = &self.trial.lanes[lane][(first - VECTOR_SOURCES[0]) / 2..];
        u128::from(pairs[0]) | u128::from(pairs[1]) << 64
    }

    fn bits(&self, source: &Source, lane: usize) -> u128 {
        match source.place {
            Place::Register(first) => self.registers(lane, first),
            Place::Scalar(bits) | Place::Constant(bits) => bits.into(),
        }
    }

    /// The format's two bits of the MODE field that begins at `low`.
    fn mode_field(&self, low: u32, format: Format) -> u32 {
        self.trial.mode >> (low + if format == F32 { 0 } else { 2 }) & 3
    }

    /// `allowance` is 1 for sources and 2 for results.
    fn flushes(&self, format: Format, allowance: u32) -> bool {
        match self.reference.denormals {
            Denormals::ByMode => format != BF16 && self.mode_field(4, format) & allowance == 0,
            denormals => denormals == Denormals::Flushed,
        }
    }

    /// A source as the operation sees it, for the low or the high half of the result.
    fn operand(&self, source: &Source, lane: usize, half: usize) -> (i128, f64) {
        let (mut bits, width) = (self.bits(source, lane) as i128, source.kind.width());
        let word =
            |half: usize| (bits >> (16 * u32::from(source.op_sel[half])) ^ i128::from(source.neg[half]) << 15) & 0xffff;
        let is_dot = matches!(self.row.op, Op::V_DOT2_I32_I16 | Op::V_DOT2_U32_U16);
        if is_dot || matches!(source.kind, Type::Pair(_)) {
            return (source.kind.read(word(0) | word(1) << 16), 0.0);
        }
        if source.part != DWORD {
            let (_, low, width) = PARTS[source.part];
            bits = if source.sign_extends { Type::Signed(width) } else { Type::Unsigned(width) }.read(bits >> low);
        }
        if source.op_sel[half] && (self.reference.is_packed || width == 16) {
            bits >>= width;
        }
        let sign = 1 << (width - 1);
        bits = bits & if source.abs { !sign } else { -1 } ^ if source.neg[half] { sign } else { 0 };
        let Type::Float(format) = source.kind else { return (source.kind.read(bits), 0.0) };
        let value = format.decode(bits as u64);
        (0, if self.flushes(format, 1) { format.flush(value) } else { value })
    }

    /// The destination's registers and the lane's bit of the mask, unless they are not known.
    fn lane_result(&self, lane: usize, answer: usize) -> Option<(u128, bool)> {
        let (old, width) = (self.registers(lane, VECTOR_DESTINATION), self.reference.result.width());
        let (value, flag) = self.operation(lane, 0, answer)?;
        let Some(value) = value else { return Some((old, flag)) };
        let (_, low, part_width) = PARTS[self.part];
        let registers = match self.unused {
            _ if self.row.op == Op::V_PK_MOV_B32 => {
                inserted(old, value | (self.operand(&self.sources[1], lane, 0).0 as u128) << 32, 0, 64)
            }
            _ if self.reference.is_packed => {
                inserted(old, value | self.operation(lane, 1, answer)?.0? << width, 0, 2 * width)
            }
            _ if width == 16 && self.writes_high_half => inserted(old, value, 16, 16),
            _ if width == 16 && self.reference.keeps_high_half => inserted(old, value, 0, 16),
            _ if width > 32 => inserted(old, value, 0, width),
            "UNUSED_PRESERVE" => inserted(old, value, low, part_width),
            "UNUSED_SEXT" => inserted(old, (Type::Signed(part_width).read(value as i128) << low) as u128, 0, 32),
            _ => inserted(old, (value & ones(part_width)) << low, 0, 32),
        };
        Some((registers, flag))
    }

    fn operation(&self, lane: usize, half: usize, answer: usize) -> Option<(Option<u128>, bool)> {
        let (reference, mode, scalars) = (self.reference, self.trial.mode, self.trial.scalars);
        let mut operands = [(0, 0.0); 3];
        for (index, source) in self.sources.iter().enumerate() {
            operands[if reference.swaps_sources { 1 - index } else { index }] = self.operand(source, lane, half);
        }
        let format = if let Type::Float(format) | Type::Pair(format) = reference.result { format } else { F32 };
        let directions = [Direction::Nearest, Direction::Up, Direction::Down, Direction::Zero];
        let direction = directions[self.mode_field(0, format) as usize];
        let rounder = Rounder { format, direction, saturates: format == F16 && mode & FP16_OVERFLOW != 0 };
        let flag = if self.uses_vcc[0] { scalars.vcc } else { scalars.destination } >> lane & 1 != 0;
        let ([(a, x), (b, y), (c, z)], id, ieee) = (operands, lane as u32, mode & IEEE != 0);
        let (clamp, truth_table) = (self.clamp, self.truth_table);
        let (value, flag) =
            (reference.function)(&Lane { a, b, c, x, y, z, flag, id, truth_table, clamp, ieee, rounder, answer });
        let bits = match value {
            Value::Unknown => return None,
            Value::Nothing => return Some((None, flag)),
            Value::Int(value) if clamp && reference.result.width() <= 64 => reference.result.saturate(value) as u128,
            Value::Int(value) => value as u128,
            Value::Float(value) if value.is_nan() => {
                let nan = [x, y, z].into_iter().find(|source| source.is_nan()).map_or(DEFAULT_NAN, quiet);
                self.finished(nan, format)
            }
            Value::Float(value) | Value::Chosen(value) => self.finished(self.scaled(value, format)?, format),
            Value::Pair(low, high) => self.finished(low, format) | self.finished(high, format) << 16,
        };
        Some((Some(bits & ones(reference.result.width())), flag))
    }

    /// Applies `omod`. The manual does not say whether that comes before or after an overflow or underflow.
    fn scaled(&self, value: f64, format: Format) -> Option<f64> {
        if self.omod == 0 || self.trial.mode & IEEE != 0 || self.mode_field(4, format) & 2 != 0 {
            return Some(value);
        }
        let is_inside = (4.0 * format.min_normal()..two_to(format.bias() - 2)).contains(&value.abs());
        (is_inside || value == 0.0 && format != F16).then(|| value * [1.0, 2.0, 4.0, 0.5][self.omod] + 0.0)
    }

    /// Clamps and flushes.
    fn finished(&self, value: f64, format: Format) -> u128 {
        let value = match value {
            _ if !self.clamp || value.is_nan() && self.trial.mode & DX10_CLAMP == 0 => value,
            1.0.. => 1.0,
            _ if value > 0.0 => value,
            _ => 0.0,
        };
        format.encode(if self.flushes(format, 2) { format.flush(value) } else { value }).into()
    }
}
