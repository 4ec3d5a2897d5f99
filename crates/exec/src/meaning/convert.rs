//! Vector conversions between types.

use std::hint::black_box;

use wavetank_isa::Op::{self, *};

use crate::lanewise::{Alu, Denormals, float, lanes};
use crate::mode::{Mode, Rounding};
use crate::number::half;
use crate::number::integer::{element, pack, signed_element, to_i32, to_u32, truncate};
use crate::value::{Bf16Bits, F16Bits, Int16Pair, Kind};

pub(super) fn meaning(op: Op, mode: Mode) -> Option<Alu> {
    let like = |op| meaning(op, mode);
    Some(match op {
        V_CVT_F32_I32 => lanes(|a: i32| a as f32).rounded(),
        V_CVT_F32_U32 if mode.rounding(Kind::F32) == Rounding::NearestEven => lanes(|a: u32| a as f32),
        // The vectorised conversion subtracts, which gives -0 for 0 when rounding down.
        V_CVT_F32_U32 => lanes(|a: u32| black_box(i64::from(a)) as f32).rounded(),
        V_CVT_F64_I32 => lanes(|a: i32| f64::from(a)),
        V_CVT_F64_U32 => lanes(|a: u32| f64::from(a)),
        V_CVT_F16_I16 => lanes(|a: i16| f32::from(a)).rounded().with_half_result(),
        V_CVT_F16_U16 => lanes(|a: u16| f32::from(a)).rounded().with_half_result(),
        V_CVT_F32_UBYTE0 => lanes(byte_to_float::<0>),
        V_CVT_F32_UBYTE1 => lanes(byte_to_float::<1>),
        V_CVT_F32_UBYTE2 => lanes(byte_to_float::<2>),
        V_CVT_F32_UBYTE3 => lanes(byte_to_float::<3>),
        V_CVT_OFF_F32_I4 => lanes(|a: u32| signed_element(a, 4, 0) as f32 / 16.0),

        V_CVT_I32_F32 => lanes(|a: f32| to_i32(a.into())),
        V_CVT_U32_F32 => lanes(|a: f32| to_u32(a.into())),
        V_CVT_I32_F64 => lanes(to_i32),
        V_CVT_U32_F64 => lanes(to_u32),
        V_CVT_FLR_I32_F32 => lanes(|a: f32| to_i32(a.floor().into())),
        V_CVT_RPI_I32_F32 => lanes(|a: f32| to_i32((f64::from(a) + 0.5).floor())),
        V_CVT_I16_F16 => lanes(|a: f32| truncate(a.into(), -32768.0, 32767.0) as u16).with_half_sources(),
        V_CVT_U16_F16 => lanes(|a: f32| truncate(a.into(), 0.0, 65535.0) as u16).with_half_sources(),

        V_CVT_F32_F64 => lanes(|a: f64| a as f32).rounded(),
        V_CVT_F64_F32 => lanes(|a: f32| f64::from(a)),
        V_CVT_F16_F32 => unchanged().rounded().with_half_result(),
        V_CVT_F32_F16 => unchanged().with_half_sources(),
        V_CVT_F32_BF16 => lanes(|Bf16Bits(a)| half::widen_bf16(a)),
        V_CVT_PK_F16_F32 if mode.saturates_f16() => {
            lanes(|a: f32, b: f32| pack(half::saturate(half::narrow(a), a), half::saturate(half::narrow(b), b)))
                .giving(Kind::F16Pair)
        }
        V_CVT_PK_F16_F32 => lanes(|a: f32, b: f32| pack(half::narrow(a), half::narrow(b))).giving(Kind::F16Pair),
        V_CVT_PK_BF16_F32 => {
            lanes(|a: f32, b: f32| pack(half::narrow_bf16(a), half::narrow_bf16(b))).giving(Kind::Bf16Pair)
        }
        V_CVT_PKRTZ_F16_F32 => lanes(|a: f32, b: f32| {
            pack(half::narrow_toward(a, Rounding::TowardZero), half::narrow_toward(b, Rounding::TowardZero))
        })
        .giving(Kind::F16Pair),
        V_PACK_B32_F16 => lanes(|F16Bits(low), F16Bits(high)| pack(low, high))
            .giving(Kind::F16Pair)
            .with_denormals(if mode.flushes_inputs(Kind::F16) { Denormals::Flushed } else { Denormals::ByMode }),

        V_CVT_NORM_I16_F16 => lanes(|a: f32| snorm(a) as u16).with_half_sources(),
        V_CVT_NORM_U16_F16 => lanes(|a: f32| unorm(a) as u16).with_half_sources(),
        V_CVT_PKNORM_I16_F32 => lanes(|a: f32, b: f32| pack(snorm(a), snorm(b))),
        V_CVT_PKNORM_U16_F32 => lanes(|a: f32, b: f32| pack(unorm(a), unorm(b))),
        V_CVT_PKNORM_I16_F16 => like(V_CVT_PKNORM_I16_F32)?.with_half_sources(),
        V_CVT_PKNORM_U16_F16 => like(V_CVT_PKNORM_U16_F32)?.with_half_sources(),
        V_CVT_PK_U16_U32 => lanes(|a: u32, b: u32| pack(a.min(0xffff), b.min(0xffff))),
        V_CVT_PK_I16_I32 => {
            lanes(|a: i32, b: i32| pack(a.clamp(-0x8000, 0x7fff) as u32, b.clamp(-0x8000, 0x7fff) as u32))
        }
        V_CVT_PK_U8_F32 => lanes(|a: f32, byte: u32, others: u32| {
            let shift = byte % 4 * 8;
            others & !(0xff << shift) | truncate(a.round_ties_even().into(), 0.0, 255.0) << shift
        }),
        V_CVT_PKACCUM_U8_F32 => like(V_CVT_PK_U8_F32)?.accumulating(),
        V_SAT_PK_U8_I16 => lanes(|Int16Pair(a)| two_bytes(signed_element(a, 16, 0), signed_element(a, 16, 1), 0)),
        V_ASHR_PK_U8_I32 => {
            lanes(|a: i32, b: i32, count: u32| two_bytes(a.wrapping_shr(count), b.wrapping_shr(count), 0))
                .keeping_other_half()
        }
        V_ASHR_PK_I8_I32 => {
            lanes(|a: i32, b: i32, count: u32| two_bytes(a.wrapping_shr(count), b.wrapping_shr(count), -128))
                .keeping_other_half()
        }
        _ => return None,
    })
}

/// Lowering does the conversion. This only makes a NaN quiet.
fn unchanged() -> Alu {
    float(|a: f32| a)
}

#[inline(always)]
fn byte_to_float<const BYTE: u32>(a: u32) -> f32 {
    element(a, 8, BYTE) as i32 as f32
}

#[inline(always)]
fn snorm(a: f32) -> u32 {
    truncate((f64::from(a) * 32767.0).round_ties_even(), -32767.0, 32767.0)
}

#[inline(always)]
fn unorm(a: f32) -> u32 {
    truncate((f64::from(a) * 65535.0).round_ties_even(), 0.0, 65535.0)
}

/// Saturates two values to the 256 that begin at `min`.
#[inline(always)]
fn two_bytes(low: i32, high: i32, min: i32) -> u16 {
    u16::from_le_bytes([low.clamp(min, min + 255) as u8, high.clamp(min, min + 255) as u8])
}
