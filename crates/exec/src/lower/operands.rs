//! Where operands are: rows, scalar slots and constants.

use wavetank_isa::{InlineFloat, Operand, Special, sreg};

use super::{Lowered, Lowerer};
use crate::fault::Cause;
use crate::meaning::scalar::scalar;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::micro_op::{Args, Flow, vector_handler};
use crate::native::Form;
use crate::number::half;
use crate::value::Kind;
use crate::wave::{LANES, Row, TEMPORARY_ROWS, slot};

/// A scalar source, whose value is that of the slot ORed with the constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Uniform {
    pub slot: u8,
    pub constant: u64,
}

impl Uniform {
    pub const ZERO: Uniform = Uniform::constant(0);

    pub const fn constant(constant: u64) -> Uniform {
        Uniform { slot: slot::ZERO, constant }
    }

    pub const fn slot(slot: u8) -> Uniform {
        Uniform { slot, constant: 0 }
    }

    pub fn high_half(self) -> Uniform {
        Uniform { slot: self.slot + 1, constant: self.constant >> 32 }
    }
}

impl Args {
    /// Sets the first two sources, for `Cx::scalar` and `Cx::pair`.
    pub(super) fn with_scalars(mut self, sources: [Uniform; 2]) -> Args {
        for (index, source) in sources.into_iter().enumerate() {
            (self.src[index], self.imm[index]) = (source.slot.into(), source.constant);
        }
        self
    }
}

pub(crate) fn is_vector(operand: Operand) -> bool {
    matches!(operand, Operand::Vgpr { .. } | Operand::Agpr { .. })
}

pub(super) fn register_count(operand: Operand) -> u16 {
    match operand {
        Operand::Scalar { count, .. } | Operand::Vgpr { count, .. } | Operand::Agpr { count, .. } => count.into(),
        _ => 0,
    }
}

/// One register of a tuple. A constant stands for each of them.
pub(super) fn dword_of(operand: Operand, index: u8) -> Operand {
    match operand {
        Operand::Scalar { first, .. } => Operand::Scalar { first: first.wrapping_add(index), count: 1 },
        Operand::Vgpr { first, .. } => Operand::Vgpr { first: first.wrapping_add(index), count: 1 },
        Operand::Agpr { first, .. } => Operand::Agpr { first: first.wrapping_add(index), count: 1 },
        constant => constant,
    }
}

fn float_bits(constant: InlineFloat, kind: Kind) -> u64 {
    let value = match constant {
        InlineFloat::Half => 0.5,
        InlineFloat::MinusHalf => -0.5,
        InlineFloat::One => 1.0,
        InlineFloat::MinusOne => -1.0,
        InlineFloat::Two => 2.0,
        InlineFloat::MinusTwo => -2.0,
        InlineFloat::Four => 4.0,
        InlineFloat::MinusFour => -4.0,
        // The hardware's is truncated, one unit below the nearest f64.
        InlineFloat::InverseTwoPi => f64::from_bits(0x3fc4_5f30_6dc9_c882),
    };
    match kind {
        Kind::F16 | Kind::F16Bits | Kind::F16Pair => half::narrow(value as f32).into(),
        Kind::Bf16Bits | Kind::Bf16Pair => ((value as f32).to_bits() >> 16).into(),
        _ if kind.dwords() == 2 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

/// Stands for the destination among the numbers of the sources.
pub(super) const DESTINATION: usize = 3;

impl Lowerer<'_> {
    pub(super) fn uniform(&mut self, operand: Operand, kind: Kind) -> Lowered<Uniform> {
        const APERTURE_LIMIT: u64 = u32::MAX as u64;
        Ok(Uniform::constant(match operand {
            Operand::None | Operand::Scalar { first: sreg::NULL, .. } => 0,
            Operand::Scalar { first, .. } => return Ok(Uniform::slot(first)),
            Operand::Int(value) => i64::from(value) as u64,
            Operand::Float(constant) => float_bits(constant, kind),
            Operand::Literal(bits) if kind == Kind::F64 => u64::from(bits) << 32,
            Operand::Literal(bits) if kind == Kind::Int64 => i64::from(bits as i32) as u64,
            Operand::Literal(bits) => bits.into(),
            Operand::Special(Special::SharedBase) => SHARED_APERTURE,
            Operand::Special(Special::SharedLimit) => SHARED_APERTURE + APERTURE_LIMIT,
            Operand::Special(Special::PrivateBase) => PRIVATE_APERTURE,
            Operand::Special(Special::PrivateLimit) => PRIVATE_APERTURE + APERTURE_LIMIT,
            Operand::Special(Special::Scc) => return Ok(Uniform::slot(slot::SCC)),
            Operand::Special(Special::Vccz) => return Ok(self.is_zero(sreg::VCC)),
            Operand::Special(Special::Execz) => return Ok(self.is_zero(sreg::EXEC)),
            Operand::Special(Special::LdsDirect) => return Ok(self.lds_direct()),
            Operand::Special(Special::PopsExitingWaveId) => return Err(self.unsupported_with("pops_exiting_wave_id")),
            Operand::Vgpr { .. } | Operand::Agpr { .. } => {
                return Err(self.unsupported_with("a vector register in place of a scalar one"));
            }
        }))
    }

    fn is_zero(&mut self, mask: u8) -> Uniform {
        let flag = self.temporary_pair();
        self.emit_scalar(scalar(|mask: u64| u64::from(mask == 0)), flag, [Uniform::slot(mask), Uniform::ZERO]);
        Uniform::slot(flag)
    }

    /// The slot of a lane mask.
    pub(super) fn mask(&mut self, operand: Operand) -> Lowered<u8> {
        let mask = self.uniform(operand, Kind::Uint64)?;
        if mask.constant == 0 {
            return Ok(mask.slot);
        }
        let copy = self.temporary_pair();
        self.copy_pair(copy, mask);
        Ok(copy)
    }

    pub(super) fn copy_pair(&mut self, to: u8, from: Uniform) {
        self.emit_scalar(scalar(|value: u64| value), to, [from, Uniform::ZERO]);
    }

    /// The slot for a scalar result of `dwords`. One that is not wanted goes to a temporary.
    pub(super) fn scalar_destination(&self, operand: Operand, dwords: u16) -> Lowered<u8> {
        match operand {
            Operand::None | Operand::Scalar { first: sreg::NULL, .. } => Ok(slot::TEMPORARY),
            Operand::Scalar { first, .. } if u16::from(first) + dwords <= slot::ZERO.into() => Ok(first),
            _ => Err(self.unsupported_with("a destination that is not a scalar register")),
        }
    }

    /// The first of `dwords` rows of a vector register operand.
    pub(super) fn registers(&self, operand: Operand, dwords: u16) -> Lowered<u16> {
        let registers = self.context.registers;
        let (file, first, base, allocated) = match operand {
            Operand::Vgpr { first, .. } => ('v', first, 0, registers.vgprs),
            Operand::Agpr { first, .. } => ('a', first, registers.vgprs, registers.agprs),
            _ => return Err(self.unsupported_with("a scalar in place of a vector register")),
        };
        let end = u16::from(first) + dwords.max(1);
        if end > allocated {
            return Err(Cause::Register { file, register: end - 1, allocated });
        }
        Ok(TEMPORARY_ROWS + base + u16::from(first))
    }

    /// Like `registers`, for operand `position` of an ALU instruction, which M0 may index.
    /// Out of range, a source is the first register and a result is dropped, as on hardware.
    pub(super) fn indexed(&mut self, operand: Operand, dwords: u16, position: usize) -> Lowered<u16> {
        let (row, index) = (self.registers(operand, dwords)?, self.context.index);
        if index >> 12 >> position & 1 == 0 || !matches!(operand, Operand::Vgpr { .. }) {
            return Ok(row);
        }
        let row = row + (index & 0xff);
        Ok(match row + dwords <= TEMPORARY_ROWS + self.context.registers.vgprs {
            true => row,
            false if position == DESTINATION => self.temporary_rows(dwords),
            false => TEMPORARY_ROWS,
        })
    }

    /// The rows of a source. A scalar is copied to every lane of a temporary.
    pub(super) fn fetch(&mut self, operand: Operand, kind: Kind, position: usize) -> Lowered<u16> {
        if is_vector(operand) {
            return self.indexed(operand, kind.dwords(), position);
        }
        let value = self.uniform(operand, kind)?;
        Ok(self.broadcast(value, kind.dwords()))
    }

    pub(super) fn broadcast(&mut self, value: Uniform, dwords: u16) -> u16 {
        let dst = self.temporary_rows(dwords);
        let handler = if dwords == 1 {
            vector_handler!(|cx| {
                let value = Row([cx.scalar(0); LANES]);
                cx.finish(&value)
            })
        } else {
            vector_handler!(|mut cx| {
                let (low, high, lanes) = (cx.scalar(0), cx.scalar(1), cx.lanes());
                cx.write(cx.args.dst, &Row([low; LANES]), lanes);
                cx.write(cx.args.dst + 1, &Row([high; LANES]), lanes);
                Flow::Next
            })
        };
        self.produce(
            handler,
            Args { dst, lanes: slot::ALL_LANES, ..Args::default() }.with_scalars([value, value.high_half()]),
        );
        self.describe(Form::Broadcast { dwords: dwords as u8 });
        dst
    }
}
