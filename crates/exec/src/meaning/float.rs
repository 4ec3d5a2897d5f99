//! Vector floating-point arithmetic.

use wavetank_isa::Op::{self, *};

use crate::lanewise::{Alu, Denormals, common_float, float, lanes};
use crate::mode::{Mode, Rounding};
use crate::number::division::{div_fixup, div_fmas, div_scale};
use crate::number::{Float, half, transcendental};
use crate::value::{Bf16Pair, F16Pair, Kind};

pub(super) fn meaning(op: Op, mode: Mode) -> Option<Alu> {
    let ordering = if mode.ieee() { ordering::<true> } else { ordering::<false> };
    single(op).or_else(|| double(op)).or_else(|| halves(op, mode)).or_else(|| ordering(op)).or_else(|| cube(op))
}

fn single(op: Op) -> Option<Alu> {
    Some(match op {
        V_ADD_F32 => common_float(|a: f32, b: f32| a + b).rounded(),
        V_SUB_F32 => common_float(|a: f32, b: f32| a - b).rounded(),
        V_SUBREV_F32 => single(V_SUB_F32)?.reversed(),
        V_MUL_F32 => common_float(|a: f32, b: f32| a * b).rounded(),
        V_FMA_F32 | V_FMAMK_F32 | V_FMAAK_F32 => common_float(f32::fma).rounded(),
        V_FMAC_F32 => single(V_FMA_F32)?.accumulating(),
        V_MAD_F32 | V_MADMK_F32 | V_MADAK_F32 => {
            float(|a: f32, b: f32, c: f32| (a * b).flush() + c).rounded().with_denormals(Denormals::Flushed)
        }
        V_MAC_F32 => single(V_MAD_F32)?.accumulating(),
        V_MUL_LEGACY_F32 => float(legacy_product).rounded(),
        V_MAD_LEGACY_F32 => float(|a: f32, b: f32, c: f32| legacy_product(a, b).flush() + c)
            .rounded()
            .with_denormals(Denormals::Flushed),
        V_PK_ADD_F32 => single(V_ADD_F32)?.packed(),
        V_PK_MUL_F32 => single(V_MUL_F32)?.packed(),
        V_PK_FMA_F32 => single(V_FMA_F32)?.packed(),
        V_FMA_MIX_F32 => single(V_FMA_F32)?.mixed(None),
        V_FMA_MIXLO_F16 => single(V_FMA_F32)?.mixed(Some(0)),
        V_FMA_MIXHI_F16 => single(V_FMA_F32)?.mixed(Some(1)),
        V_MAD_MIX_F32 => single(V_MAD_F32)?.mixed(None),
        V_MAD_MIXLO_F16 => single(V_MAD_F32)?.mixed(Some(0)),
        V_MAD_MIXHI_F16 => single(V_MAD_F32)?.mixed(Some(1)),
        V_DOT2_F32_F16 => lanes(|F16Pair(a), F16Pair(b), c: f32| dot2(half::widen, half::flush, a, b, c)),
        V_DOT2_F32_BF16 => lanes(|Bf16Pair(a), Bf16Pair(b), c: f32| dot2(half::widen_bf16, |bits| bits, a, b, c)),
        V_DOT2C_F32_F16 => single(V_DOT2_F32_F16)?.accumulating(),
        V_DOT2C_F32_BF16 => single(V_DOT2_F32_BF16)?.accumulating(),

        V_FLOOR_F32 => float(f32::floor),
        V_CEIL_F32 => float(f32::ceil),
        V_TRUNC_F32 => float(f32::trunc),
        V_RNDNE_F32 => float(f32::round_ties_even),
        V_FRACT_F32 => float(f32::fraction).rounded(),
        V_LDEXP_F32 => float(f32::ldexp).rounded(),
        V_FREXP_MANT_F32 => float(|a: f32| a.frexp().0),
        V_FREXP_EXP_I32_F32 => lanes(|a: f32| a.frexp().1),

        V_RCP_F32 | V_RCP_IFLAG_F32 => float(|a: f32| (1.0 / a.flush()).flush()),
        V_SQRT_F32 => float(|a: f32| a.flush().sqrt()),
        V_RSQ_F32 => float(transcendental::rsq),
        V_EXP_F32 | V_EXP_LEGACY_F32 => float(transcendental::exp2),
        V_LOG_F32 | V_LOG_LEGACY_F32 => float(transcendental::log2),
        V_SIN_F32 => float(transcendental::sin),
        V_COS_F32 => float(transcendental::cos),

        V_DIV_SCALE_F32 => lanes(div_scale::<f32>),
        V_DIV_FMAS_F32 => float(div_fmas::<f32>).rounded(),
        V_DIV_FIXUP_F32 => lanes(div_fixup::<f32>),
        _ => return None,
    })
}

fn double(op: Op) -> Option<Alu> {
    Some(match op {
        V_ADD_F64 => common_float(|a: f64, b: f64| a + b).rounded(),
        V_MUL_F64 => common_float(|a: f64, b: f64| a * b).rounded(),
        V_FMA_F64 => common_float(f64::fma).rounded(),
        V_FMAC_F64 => double(V_FMA_F64)?.accumulating(),
        V_FLOOR_F64 => float(f64::floor),
        V_CEIL_F64 => float(f64::ceil),
        V_TRUNC_F64 => float(f64::trunc),
        V_RNDNE_F64 => float(f64::round_ties_even),
        V_FRACT_F64 => float(f64::fraction).rounded(),
        V_LDEXP_F64 => float(f64::ldexp).rounded(),
        V_FREXP_MANT_F64 => float(|a: f64| a.frexp().0),
        V_FREXP_EXP_I32_F64 => lanes(|a: f64| a.frexp().1),
        V_RCP_F64 => float(f64::recip),
        V_SQRT_F64 => float(f64::sqrt),
        V_RSQ_F64 => float(|a: f64| a.sqrt().recip()),
        V_TRIG_PREOP_F64 => lanes(transcendental::trig_preop),
        V_DIV_SCALE_F64 => lanes(div_scale::<f64>),
        V_DIV_FMAS_F64 => float(div_fmas::<f64>).rounded(),
        V_DIV_FIXUP_F64 => lanes(div_fixup::<f64>),
        _ => return None,
    })
}

fn halves(op: Op, mode: Mode) -> Option<Alu> {
    let (like, on_halves) = (|op| halves(op, mode), |op| single(op).map(Alu::on_halves));
    Some(match op {
        V_ADD_F16 => on_halves(V_ADD_F32)?,
        V_SUB_F16 => on_halves(V_SUB_F32)?,
        V_SUBREV_F16 => on_halves(V_SUBREV_F32)?,
        V_MUL_F16 => on_halves(V_MUL_F32)?,
        // Rounding twice in one direction is harmless.
        V_FMA_LEGACY_F16 if mode.rounding(Kind::F16) != Rounding::NearestEven => on_halves(V_FMA_F32)?,
        V_FMA_LEGACY_F16 => float(half::fma_to_odd).on_halves(),
        V_FMA_F16 => like(V_FMA_LEGACY_F16)?.keeping_other_half(),
        V_MAD_LEGACY_F16 => {
            let by_rounding = [unfused_f16::<0>, unfused_f16::<1>, unfused_f16::<2>, unfused_f16::<3>];
            by_rounding[mode.rounding(Kind::F16) as usize]().rounded().on_halves().with_denormals(Denormals::Flushed)
        }
        V_MAD_F16 | V_MADMK_F16 | V_MADAK_F16 => like(V_MAD_LEGACY_F16)?.keeping_other_half(),
        V_MAC_F16 => like(V_MAD_F16)?.accumulating(),
        V_PK_ADD_F16 => like(V_ADD_F16)?.packed(),
        V_PK_MUL_F16 => like(V_MUL_F16)?.packed(),
        V_PK_FMA_F16 => like(V_FMA_F16)?.packed(),
        V_PK_FMAC_F16 => like(V_PK_FMA_F16)?.accumulating(),

        V_FLOOR_F16 => on_halves(V_FLOOR_F32)?,
        V_CEIL_F16 => on_halves(V_CEIL_F32)?,
        V_TRUNC_F16 => on_halves(V_TRUNC_F32)?,
        V_RNDNE_F16 => on_halves(V_RNDNE_F32)?,
        V_FRACT_F16 => float(|a: f32| a.fraction().clamp(0.0, 1.0 - f32::two_to(-11))).rounded().on_halves(),
        // Here and in `exp`, an overflow must stay finite in f32, for FP16_OVFL to tell it from a true infinity.
        V_LDEXP_F16 => float(|a: f32, power: i16| a * f32::two_to(power.clamp(-64, 64).into())).rounded().on_halves(),
        V_FREXP_MANT_F16 => on_halves(V_FREXP_MANT_F32)?,
        V_FREXP_EXP_I16_F16 => lanes(|a: f32| a.frexp().1 as i16).on_halves(),

        V_RCP_F16 => on_halves(V_RCP_F32)?,
        V_SQRT_F16 => on_halves(V_SQRT_F32)?,
        V_RSQ_F16 => on_halves(V_RSQ_F32)?,
        V_EXP_F16 => float(|a: f32| transcendental::exp2(if a.is_finite() { a.min(64.0) } else { a })).on_halves(),
        V_LOG_F16 => on_halves(V_LOG_F32)?,
        V_SIN_F16 => on_halves(V_SIN_F32)?,
        V_COS_F16 => on_halves(V_COS_F32)?,
        V_DIV_FIXUP_LEGACY_F16 => lanes(div_fixup_f16).on_halves(),
        V_DIV_FIXUP_F16 => like(V_DIV_FIXUP_LEGACY_F16)?.keeping_other_half(),
        _ => return None,
    })
}

fn unfused_f16<const ROUNDING: u32>() -> Alu {
    float(|a: f32, b: f32, c: f32| {
        half::widen(half::flush(half::narrow_toward(a * b, Rounding::from_bits(ROUNDING)))) + c
    })
}

/// Unlike the wider ones, it does not take a NaN quotient for an overflow.
#[inline(always)]
fn div_fixup_f16(quotient: f32, denominator: f32, numerator: f32) -> f32 {
    let unit = div_fixup(1.0, denominator, numerator);
    if unit.abs() == 1.0 { quotient.copysign(unit) } else { unit }
}

fn ordering<const IEEE: bool>(op: Op) -> Option<Alu> {
    let on_halves = |op| ordering::<IEEE>(op).map(Alu::on_halves);
    Some(match op {
        V_MIN_F32 => lanes(f32::lesser::<IEEE>),
        V_MAX_F32 => lanes(f32::greater::<IEEE>),
        V_MIN_F64 => lanes(f64::lesser::<IEEE>),
        V_MAX_F64 => lanes(f64::greater::<IEEE>),
        V_MIN3_F32 => lanes(|a: f32, b: f32, c: f32| a.lesser::<IEEE>(b).lesser::<IEEE>(c)),
        V_MAX3_F32 => lanes(|a: f32, b: f32, c: f32| a.greater::<IEEE>(b).greater::<IEEE>(c)),
        V_MED3_F32 => lanes(f32::median::<IEEE>),
        V_MINIMUM3_F32 => lanes(|a: f32, b: f32, c: f32| minimum(minimum(a, b), c)),
        V_MAXIMUM3_F32 => lanes(|a: f32, b: f32, c: f32| maximum(maximum(a, b), c)),
        V_MIN_F16 => on_halves(V_MIN_F32)?,
        V_MAX_F16 => on_halves(V_MAX_F32)?,
        V_MIN3_F16 => on_halves(V_MIN3_F32)?.keeping_other_half(),
        V_MAX3_F16 => on_halves(V_MAX3_F32)?.keeping_other_half(),
        V_MED3_F16 => on_halves(V_MED3_F32)?.keeping_other_half(),
        V_PK_MIN_F16 => on_halves(V_MIN_F32)?.packed(),
        V_PK_MAX_F16 => on_halves(V_MAX_F32)?.packed(),
        V_PK_MINIMUM3_F16 => on_halves(V_MINIMUM3_F32)?.packed(),
        V_PK_MAXIMUM3_F16 => on_halves(V_MAXIMUM3_F32)?.packed(),
        _ => return None,
    })
}

/// The face of a cube map that a direction points at, and the coordinates on it.
fn cube(op: Op) -> Option<Alu> {
    Some(match op {
        V_CUBEID_F32 => lanes(|x, y, z| by_major_axis([x, y, z], [[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]])),
        V_CUBESC_F32 => lanes(|x: f32, y, z: f32| by_major_axis([x, y, z], [[-z, z], [x, x], [x, -x]])),
        V_CUBETC_F32 => lanes(|x, y: f32, z: f32| by_major_axis([x, y, z], [[-y, -y], [z, -z], [-y, -y]])),
        V_CUBEMA_F32 => lanes(|x, y, z| 2.0 * by_major_axis([x, y, z], [[x, x], [y, y], [z, z]])).rounded(),
        _ => return None,
    })
}

/// Chooses by the longest axis, and then by whether it points backwards.
#[inline(always)]
fn by_major_axis(direction: [f32; 3], choices: [[f32; 2]; 3]) -> f32 {
    let [x, y, z] = direction.map(f32::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    choices[axis][usize::from(direction[axis] < 0.0)]
}

#[inline(always)]
fn minimum(a: f32, b: f32) -> f32 {
    unless_nan(a, b, a.lesser::<true>(b))
}

#[inline(always)]
fn maximum(a: f32, b: f32) -> f32 {
    unless_nan(a, b, a.greater::<true>(b))
}

/// A signalling NaN, which `chosen` already is, comes before a quiet one.
#[inline(always)]
fn unless_nan(a: f32, b: f32, chosen: f32) -> f32 {
    let unless_b = if b.is_nan() & !chosen.is_nan() { b } else { chosen };
    if a.is_nan() & !a.is_signalling() & !b.is_signalling() { a } else { unless_b }
}

/// Zero times anything is zero, as Direct3D 9 wanted.
#[inline(always)]
fn legacy_product(a: f32, b: f32) -> f32 {
    if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b }
}

/// Denormals are flushed on the way in and out, whatever the mode.
#[inline(always)]
fn dot2(widen: impl Fn(u32) -> f32, flush: impl Fn(u32) -> u32, a: u32, b: u32, c: f32) -> f32 {
    let term = |shift: u32| {
        let wide = |pair: u32| f64::from(widen(flush(pair >> shift & 0xffff)).flush());
        wide(a) * wide(b)
    };
    let sum = (term(0) + term(16) + f64::from(c.flush())) as f32;
    if sum.is_nan() { f32::DEFAULT_NAN } else { sum.flush() }
}
