//! Registers and constants.

use std::fmt::{Display, Formatter, Result};

use crate::table::Constants;
use crate::{InlineFloat, Operand, Special, sreg};

/// An inline float's text and its bits in each format.
struct Float {
    text: &'static str,
    f16: u16,
    f32: u32,
}

/// In the order of [`InlineFloat`].
const FLOATS: [Float; 9] = [
    Float { text: "0.5", f16: 0x3800, f32: 0x3f00_0000 },
    Float { text: "-0.5", f16: 0xb800, f32: 0xbf00_0000 },
    Float { text: "1.0", f16: 0x3c00, f32: 0x3f80_0000 },
    Float { text: "-1.0", f16: 0xbc00, f32: 0xbf80_0000 },
    Float { text: "2.0", f16: 0x4000, f32: 0x4000_0000 },
    Float { text: "-2.0", f16: 0xc000, f32: 0xc000_0000 },
    Float { text: "4.0", f16: 0x4400, f32: 0x4080_0000 },
    Float { text: "-4.0", f16: 0xc400, f32: 0xc080_0000 },
    Float { text: "0.15915494", f16: 0x3118, f32: 0x3e22_f983 },
];

#[derive(Clone, Copy)]
pub(super) struct OperandText {
    pub operand: Operand,
    pub constants: Constants,
}

/// As a 32-bit operand.
impl Display for Operand {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        OperandText { operand: *self, constants: Constants::B32 }.fmt(out)
    }
}

impl Display for OperandText {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self.operand {
            Operand::None => out.write_str("off"),
            Operand::Scalar { first, count } => scalar(out, first, count),
            Operand::Vgpr { first, count } => registers(out, "v", first, count),
            Operand::Agpr { first, count } => registers(out, "a", first, count),
            Operand::Int(value) => write!(out, "{value}"),
            Operand::Float(float) => match (float, self.constants) {
                (_, Constants::I16) => write!(out, "{:#x}", FLOATS[float as usize].f16),
                (InlineFloat::InverseTwoPi, Constants::B64 | Constants::F64) => out.write_str("0.15915494309189532"),
                _ => out.write_str(FLOATS[float as usize].text),
            },
            Operand::Literal(bits) => literal(out, bits, self.constants),
            Operand::Special(special) => out.write_str(match special {
                Special::SharedBase => "src_shared_base",
                Special::SharedLimit => "src_shared_limit",
                Special::PrivateBase => "src_private_base",
                Special::PrivateLimit => "src_private_limit",
                Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
                Special::Vccz => "src_vccz",
                Special::Execz => "src_execz",
                Special::Scc => "src_scc",
                Special::LdsDirect => "src_lds_direct",
            }),
        }
    }
}

fn registers(out: &mut Formatter<'_>, bank: &str, first: u8, count: u8) -> Result {
    if count == 1 {
        write!(out, "{bank}{first}")
    } else {
        write!(out, "{bank}[{first}:{}]", i32::from(first) + i32::from(count) - 1)
    }
}

fn scalar(out: &mut Formatter<'_>, first: u8, count: u8) -> Result {
    let pair = match first {
        ..sreg::FLAT_SCRATCH => return registers(out, "s", first, count),
        sreg::FLAT_SCRATCH..sreg::XNACK_MASK => "flat_scratch",
        sreg::XNACK_MASK..sreg::VCC => "xnack_mask",
        sreg::VCC..sreg::TTMP0 => "vcc",
        sreg::TTMP0..sreg::M0 => return registers(out, "ttmp", first - sreg::TTMP0, count),
        sreg::M0 => return out.write_str("m0"),
        sreg::NULL => return out.write_str("null"),
        sreg::EXEC.. => "exec",
    };
    write!(out, "{pair}{}", if count == 1 { ["_lo", "_hi"][usize::from(first % 2)] } else { "" })
}

fn is_inline_integer(value: impl Into<i64>) -> bool {
    (-16..=64).contains(&value.into())
}

/// `lit(...)` marks a literal that the assembler would otherwise turn into an inline constant.
fn literal(out: &mut Formatter<'_>, bits: u32, constants: Constants) -> Result {
    let low = bits as u16;
    let any_float = |matches: &dyn Fn(&Float) -> bool| FLOATS.iter().any(matches);
    let could_be_inline = match constants {
        Constants::F64 => return high_half_of_f64(out, bits),
        Constants::B64 => is_inline_integer(bits),
        Constants::B32 | Constants::I16 => is_inline_integer(bits as i32) || any_float(&|float| float.f32 == bits),
        Constants::F16 => is_inline_integer(low as i16) || any_float(&|float| float.f16 == low),
        Constants::Bf16 => is_inline_integer(low as i16) || any_float(&|float| float.f32 >> 16 == low.into()),
        Constants::PkF16 => is_inline_integer(bits as i32) || any_float(&|float| bits == float.f16.into()),
        Constants::PkBf16 => is_inline_integer(bits as i32) || any_float(&|float| bits == float.f32 >> 16),
    };
    match constants {
        _ if could_be_inline => write!(out, "lit({bits:#x})"),
        Constants::I16 | Constants::F16 => write!(out, "{low:#x}"),
        _ => write!(out, "{bits:#x}"),
    }
}

fn high_half_of_f64(out: &mut Formatter<'_>, bits: u32) -> Result {
    let value = f64::from_bits(u64::from(bits) << 32);
    match FLOATS.iter().find(|float| f64::from(f32::from_bits(float.f32)) == value) {
        Some(float) => out.write_str(float.text),
        None if bits == 0 => out.write_str("0"),
        None => write!(out, "{bits:#x}"),
    }
}

/// A 32-bit value that is not a source operand: as the inline constant that equals it, or in hexadecimal.
pub(super) struct Immediate(pub u32);

impl Display for Immediate {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match FLOATS.iter().find(|float| float.f32 == self.0) {
            Some(float) => out.write_str(float.text),
            None if is_inline_integer(self.0 as i32) => write!(out, "{}", self.0 as i32),
            None => write!(out, "{:#x}", self.0),
        }
    }
}
