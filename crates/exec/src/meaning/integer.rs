//! Vector instructions on integers and bits.

use wavetank_isa::Op::{self, *};

use crate::lanewise::{Alu, common, lanes};
use crate::number::integer::*;
use crate::value::{Dwords, Int16Pair, LaneId, Parameter};

pub(super) fn meaning(op: Op) -> Option<Alu> {
    bits(op).or_else(|| arithmetic(op)).or_else(|| halves(op)).or_else(|| elements(op))
}

fn bits(op: Op) -> Option<Alu> {
    Some(match op {
        V_MOV_B32 | V_ACCVGPR_READ_B32 | V_ACCVGPR_WRITE_B32 | V_ACCVGPR_MOV_B32 => lanes(|a: u32| a),
        V_MOV_B64 => lanes(|a: Dwords| a),
        V_PK_MOV_B32 => lanes(|low: u32, high: u32| Dwords(low, high)).picking_dwords(),
        V_CNDMASK_B32 => common(|a: u32, b: u32, pick_b: bool| if pick_b { b } else { a }),
        V_NOT_B32 => lanes(|a: u32| !a),
        V_AND_B32 => common(|a: u32, b: u32| a & b),
        V_OR_B32 => common(|a: u32, b: u32| a | b),
        V_XOR_B32 => common(|a: u32, b: u32| a ^ b),
        V_XNOR_B32 => lanes(|a: u32, b: u32| !(a ^ b)),
        V_OR3_B32 => lanes(|a: u32, b: u32, c: u32| a | b | c),
        V_AND_OR_B32 => common(|a: u32, b: u32, c: u32| a & b | c),
        V_BFI_B32 => lanes(|mask: u32, b: u32, c: u32| mask & b | !mask & c),
        V_BITOP3_B32 => lanes(|a: u32, b: u32, c: u32, Parameter(table, _)| bitop3(a, b, c, table)),
        V_LSHLREV_B32 => common(|count: u32, a: u32| a.wrapping_shl(count)),
        V_LSHRREV_B32 => common(|count: u32, a: u32| a.wrapping_shr(count)),
        V_ASHRREV_I32 => common(|count: u32, a: i32| a.wrapping_shr(count)),
        V_LSHLREV_B64 => common(|count: u32, a: Dwords| shift_left(a, count)),
        V_LSHRREV_B64 => lanes(|count: u32, a: u64| a.wrapping_shr(count)),
        V_ASHRREV_I64 => lanes(|count: u32, a: i64| a.wrapping_shr(count)),
        V_LSHL_OR_B32 => common(|a: u32, count: u32, c: u32| a.wrapping_shl(count) | c),
        V_ALIGNBIT_B32 => common(|high: u32, low: u32, count: u32| funnel(high, low, count)),
        V_ALIGNBYTE_B32 => lanes(|high: u32, low: u32, count: u32| funnel(high, low, count << 3)),
        V_BFM_B32 => lanes(|width: u32, offset: u32| low_bits(width).wrapping_shl(offset)),
        V_BFE_U32 => common(|a: u32, offset: u32, width: u32| a.wrapping_shr(offset) & low_bits(width)),
        V_BFE_I32 => lanes(|a: i32, offset: u32, width: u32| {
            let spare = width.wrapping_neg();
            if width.is_multiple_of(32) { 0 } else { a.wrapping_shr(offset).wrapping_shl(spare).wrapping_shr(spare) }
        }),
        V_BFREV_B32 => lanes(u32::reverse_bits),
        V_FFBH_U32 => lanes(|a: u32| found(a.leading_zeros(), 32)),
        V_FFBH_I32 => lanes(|a: i32| found((a ^ a >> 31).leading_zeros(), 32)),
        V_FFBL_B32 => lanes(|a: u32| found(a.trailing_zeros(), 32)),
        V_BCNT_U32_B32 => lanes(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        V_MBCNT_LO_U32_B32 => lanes(|mask: u32, b: u32, LaneId(lane)| {
            (if lane < 32 { mask & low_bits(lane) } else { mask }).count_ones().wrapping_add(b)
        }),
        V_MBCNT_HI_U32_B32 => lanes(|mask: u32, b: u32, LaneId(lane)| {
            (if lane < 32 { 0 } else { mask & low_bits(lane) }).count_ones().wrapping_add(b)
        }),
        V_PERM_B32 => common(
            #[inline(always)]
            |high: u32, low: u32, selectors: u32| permute_bytes(high, low, selectors),
        ),
        V_PRNG_B32 => lanes(|a: u32| a << 1 ^ if a >> 31 != 0 { 197 } else { 0 }),
        V_SCREEN_PARTITION_4SE_B32 => lanes(|corners: u32| SCREEN_PARTITIONS[corners as usize % 256]),
        _ => return None,
    })
}

/// The shader engines that own a rectangle of screen tiles. Its index has two bits of each of `x_max`, `y_max`,
/// `x_min` and `y_min`.
static SCREEN_PARTITIONS: [u32; 256] = {
    let mut table = [0; 256];
    let mut entry: usize = 0;
    while entry < 256 * 16 {
        let (corners, right, down) = (entry / 16, entry % 4, entry / 4 % 4);
        let (x_min, y_min) = (corners >> 4, corners >> 6);
        if right <= (corners - x_min) % 4 && down <= ((corners >> 2) - y_min) % 4 {
            let (x, y) = ((x_min + right) % 4, (y_min + down) % 4);
            table[corners] |= 1 << (x ^ (y >> 1 | (y & 1) << 1));
        }
        entry += 1;
    }
    table
};

fn arithmetic(op: Op) -> Option<Alu> {
    Some(match op {
        V_ADD_U32 => common(u32::wrapping_add).or_saturating(u32::saturating_add),
        V_SUB_U32 => common(u32::wrapping_sub).or_saturating(u32::saturating_sub),
        V_ADD_I32 => arithmetic(V_ADD_U32)?.or_saturating(i32::saturating_add),
        V_SUB_I32 => arithmetic(V_SUB_U32)?.or_saturating(i32::saturating_sub),
        V_ADD_CO_U32 => common(|a: u32, b: u32| add_with_carry(a, b, false))
            .or_saturating(|a: u32, b: u32| or_on_carry(add_with_carry(a, b, false), u32::MAX)),
        V_SUB_CO_U32 => lanes(|a: u32, b: u32| subtract_with_borrow(a, b, false))
            .or_saturating(|a: u32, b: u32| or_on_carry(subtract_with_borrow(a, b, false), 0)),
        V_ADDC_CO_U32 => common(add_with_carry)
            .or_saturating(|a: u32, b: u32, carry: bool| or_on_carry(add_with_carry(a, b, carry), u32::MAX)),
        V_SUBB_CO_U32 => lanes(subtract_with_borrow)
            .or_saturating(|a: u32, b: u32, borrow: bool| or_on_carry(subtract_with_borrow(a, b, borrow), 0)),
        V_SUBREV_U32 => arithmetic(V_SUB_U32)?.reversed(),
        V_SUBREV_CO_U32 => arithmetic(V_SUB_CO_U32)?.reversed(),
        V_SUBBREV_CO_U32 => arithmetic(V_SUBB_CO_U32)?.reversed(),
        V_ADD3_U32 => common(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        V_XAD_U32 => lanes(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        V_ADD_LSHL_U32 => lanes(|a: u32, b: u32, count: u32| a.wrapping_add(b).wrapping_shl(count)),
        V_LSHL_ADD_U32 => common(|a: u32, count: u32, c: u32| a.wrapping_shl(count).wrapping_add(c)),
        V_LSHL_ADD_U64 => common(|a: Dwords, count: u32, c: Dwords| shift_and_add(a, count % 8, c)),

        V_MUL_LO_U32 => common(u32::wrapping_mul),
        V_MUL_HI_U32 => common(|a: u32, b: u32| (product(a, b) >> 32) as u32),
        V_MUL_HI_I32 => lanes(|a: i32, b: i32| (signed_product(a, b) >> 32) as i32),
        V_MUL_U32_U24 => lanes(|a: u32, b: u32| low24(a).wrapping_mul(low24(b)))
            .or_saturating(|a: u32, b: u32| saturate_u32(product(low24(a), low24(b)))),
        V_MUL_I32_I24 => lanes(|a: i32, b: i32| signed24(a).wrapping_mul(signed24(b)))
            .or_saturating(|a: i32, b: i32| saturate_i32(signed_product(signed24(a), signed24(b)))),
        V_MUL_HI_U32_U24 => lanes(|a: u32, b: u32| (product(low24(a), low24(b)) >> 32) as u32),
        V_MUL_HI_I32_I24 => lanes(|a: i32, b: i32| (signed_product(signed24(a), signed24(b)) >> 32) as i32),
        V_MAD_U32_U24 => common(|a: u32, b: u32, c: u32| low24(a).wrapping_mul(low24(b)).wrapping_add(c))
            .or_saturating(|a: u32, b: u32, c: u32| saturate_u32(product(low24(a), low24(b)) + u64::from(c))),
        V_MAD_I32_I24 => lanes(|a: i32, b: i32, c: i32| signed24(a).wrapping_mul(signed24(b)).wrapping_add(c))
            .or_saturating(|a: i32, b: i32, c: i32| {
                saturate_i32(signed_product(signed24(a), signed24(b)) + i64::from(c))
            }),
        V_MAD_U32_U16 => lanes(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c))
            .or_saturating(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).saturating_add(c)),
        V_MAD_I32_I16 => lanes(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c))
            .or_saturating(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).saturating_add(c)),
        V_MAD_U64_U32 => common(|a: u32, b: u32, c: u64| (product(a, b).wrapping_add(c), product(a, b) > !c))
            .or_saturating(|a: u32, b: u32, c: u64| (product(a, b).saturating_add(c), product(a, b) > !c)),
        // The flag is bit 64 of the sum, and so its true sign.
        V_MAD_I64_I32 => {
            lanes(|a: i32, b: i32, c: i64| (signed_product(a, b).wrapping_add(c), c < -signed_product(a, b)))
                .or_saturating(|a: i32, b: i32, c: i64| {
                    (signed_product(a, b).saturating_add(c), c < -signed_product(a, b))
                })
        }

        V_MIN_U32 => lanes(u32::min),
        V_MAX_U32 => lanes(u32::max),
        V_MIN_I32 => lanes(i32::min),
        V_MAX_I32 => lanes(i32::max),
        V_MIN3_U32 => lanes(|a: u32, b: u32, c: u32| a.min(b).min(c)),
        V_MAX3_U32 => lanes(|a: u32, b: u32, c: u32| a.max(b).max(c)),
        V_MIN3_I32 => lanes(|a: i32, b: i32, c: i32| a.min(b).min(c)),
        V_MAX3_I32 => lanes(|a: i32, b: i32, c: i32| a.max(b).max(c)),
        V_MED3_U32 => lanes(median::<u32>),
        V_MED3_I32 => lanes(median::<i32>),
        _ => return None,
    })
}

/// 16-bit instructions, and their packed forms.
fn halves(op: Op) -> Option<Alu> {
    Some(match op {
        V_ADD_U16 => lanes(u16::wrapping_add).or_saturating(u16::saturating_add),
        V_SUB_U16 => lanes(u16::wrapping_sub).or_saturating(u16::saturating_sub),
        V_SUBREV_U16 => halves(V_SUB_U16)?.reversed(),
        V_ADD_I16 => halves(V_ADD_U16)?.or_saturating(i16::saturating_add).keeping_other_half(),
        V_SUB_I16 => halves(V_SUB_U16)?.or_saturating(i16::saturating_sub).keeping_other_half(),
        V_MUL_LO_U16 => lanes(u16::wrapping_mul),
        V_MAD_LEGACY_U16 => lanes(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
            .or_saturating(|a: u16, b: u16, c: u16| (u32::from(a) * u32::from(b) + u32::from(c)).min(0xffff)),
        V_MAD_LEGACY_I16 => halves(V_MAD_LEGACY_U16)?.or_saturating(|a: i16, b: i16, c: i16| {
            (i32::from(a) * i32::from(b) + i32::from(c)).clamp(-0x8000, 0x7fff) as i16
        }),
        V_MAD_U16 => halves(V_MAD_LEGACY_U16)?.keeping_other_half(),
        V_MAD_I16 => halves(V_MAD_LEGACY_I16)?.keeping_other_half(),
        V_LSHLREV_B16 => lanes(|count: u16, a: u16| a << (count % 16)),
        V_LSHRREV_B16 => lanes(|count: u16, a: u16| a >> (count % 16)),
        V_ASHRREV_I16 => lanes(|count: u16, a: i16| a >> (count % 16)),
        V_BITOP3_B16 => {
            lanes(|a: u16, b: u16, c: u16, Parameter(table, _)| bitop3(a.into(), b.into(), c.into(), table) as u16)
                .keeping_other_half()
        }
        V_MIN_U16 => lanes(u16::min),
        V_MAX_U16 => lanes(u16::max),
        V_MIN_I16 => lanes(i16::min),
        V_MAX_I16 => lanes(i16::max),
        V_MIN3_U16 => lanes(|a: u16, b: u16, c: u16| a.min(b).min(c)).keeping_other_half(),
        V_MAX3_U16 => lanes(|a: u16, b: u16, c: u16| a.max(b).max(c)).keeping_other_half(),
        V_MIN3_I16 => lanes(|a: i16, b: i16, c: i16| a.min(b).min(c)).keeping_other_half(),
        V_MAX3_I16 => lanes(|a: i16, b: i16, c: i16| a.max(b).max(c)).keeping_other_half(),
        V_MED3_U16 => lanes(median::<u16>).keeping_other_half(),
        V_MED3_I16 => lanes(median::<i16>).keeping_other_half(),

        V_PK_ADD_U16 => halves(V_ADD_U16)?.packed(),
        V_PK_SUB_U16 => halves(V_SUB_U16)?.packed(),
        V_PK_ADD_I16 => halves(V_ADD_I16)?.packed(),
        V_PK_SUB_I16 => halves(V_SUB_I16)?.packed(),
        V_PK_MUL_LO_U16 => halves(V_MUL_LO_U16)?.packed(),
        V_PK_MAD_U16 => halves(V_MAD_U16)?.packed(),
        V_PK_MAD_I16 => halves(V_MAD_I16)?.packed(),
        V_PK_LSHLREV_B16 => halves(V_LSHLREV_B16)?.packed(),
        V_PK_LSHRREV_B16 => halves(V_LSHRREV_B16)?.packed(),
        V_PK_ASHRREV_I16 => halves(V_ASHRREV_I16)?.packed(),
        V_PK_MIN_U16 => halves(V_MIN_U16)?.packed(),
        V_PK_MAX_U16 => halves(V_MAX_U16)?.packed(),
        V_PK_MIN_I16 => halves(V_MIN_I16)?.packed(),
        V_PK_MAX_I16 => halves(V_MAX_I16)?.packed(),
        _ => return None,
    })
}

/// Instructions that work on the nibbles, bytes or words of a register and sum them.
fn elements(op: Op) -> Option<Alu> {
    Some(match op {
        V_DOT2_U32_U16 => lanes(|Int16Pair(a), Int16Pair(b), c: u32| (dot::<16>(a, b) as u32).wrapping_add(c))
            .or_saturating(|Int16Pair(a), Int16Pair(b), c: u32| saturate_u32(dot::<16>(a, b) + u64::from(c))),
        V_DOT2_I32_I16 => lanes(|Int16Pair(a), Int16Pair(b), c: i32| (signed_dot::<16>(a, b) as i32).wrapping_add(c))
            .or_saturating(|Int16Pair(a), Int16Pair(b), c: i32| saturate_i32(signed_dot::<16>(a, b) + i64::from(c))),
        V_DOT4_U32_U8 => unsigned_dot_product::<8>(),
        V_DOT8_U32_U4 => unsigned_dot_product::<4>(),
        V_DOT4_I32_I8 => signed_dot_product::<8>(),
        V_DOT8_I32_I4 => signed_dot_product::<4>(),
        V_DOT2C_I32_I16 => elements(V_DOT2_I32_I16)?.accumulating(),
        V_DOT4C_I32_I8 => elements(V_DOT4_I32_I8)?.accumulating(),
        V_DOT8C_I32_I4 => elements(V_DOT8_I32_I4)?.accumulating(),

        V_SAD_U32 => distance_plus(u32::abs_diff),
        V_SAD_U16 => distance_plus(|a, b| (a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16)),
        V_SAD_U8 => distance_plus(byte_distance::<false>),
        V_SAD_HI_U8 => distance_plus(|a, b| byte_distance::<false>(a, b) << 16),
        V_MSAD_U8 => distance_plus(byte_distance::<true>),
        V_QSAD_PK_U16_U8 => sliding_distances::<false>(),
        V_MQSAD_PK_U16_U8 => sliding_distances::<true>(),
        V_MQSAD_U32_U8 => lanes(|a: u64, b: u32, c: u32, Parameter(step, _)| {
            byte_distance::<true>((a >> (8 * step)) as u32, b).wrapping_add(c)
        })
        .or_saturating(|a: u64, b: u32, c: u32, Parameter(step, _)| {
            byte_distance::<true>((a >> (8 * step)) as u32, b).saturating_add(c)
        })
        .for_each_dword(),
        V_LERP_U8 => lanes(|a: u32, b: u32, round_up: u32| {
            (a & b) + ((a ^ b) >> 1 & 0x7f7f_7f7f) + ((a ^ b) & round_up & 0x0101_0101)
        }),
        _ => return None,
    })
}

fn unsigned_dot_product<const WIDTH: u32>() -> Alu {
    lanes(|a: u32, b: u32, c: u32| (dot::<WIDTH>(a, b) as u32).wrapping_add(c))
        .or_saturating(|a: u32, b: u32, c: u32| (dot::<WIDTH>(a, b) as u32).saturating_add(c))
}

fn signed_dot_product<const WIDTH: u32>() -> Alu {
    lanes(|a: u32, b: u32, c: i32| (signed_dot::<WIDTH>(a, b) as i32).wrapping_add(c))
        .or_saturating(|a: u32, b: u32, c: i32| (signed_dot::<WIDTH>(a, b) as i32).saturating_add(c))
}

fn distance_plus(distance: impl Fn(u32, u32) -> u32 + Copy) -> Alu {
    lanes(move |a: u32, b: u32, c: u32| distance(a, b).wrapping_add(c))
        .or_saturating(move |a: u32, b: u32, c: u32| distance(a, b).saturating_add(c))
}

/// The distances from `b` of four overlapping dwords of `a`, each added to a word of `c`.
fn sliding_distances<const MASKED: bool>() -> Alu {
    #[inline(always)]
    fn sums<const MASKED: bool>(a: u64, b: u32, c: u64, limit: u32) -> u64 {
        (0..4).fold(0, |sums, step| {
            let sum = byte_distance::<MASKED>((a >> (8 * step)) as u32, b) + u32::from((c >> (16 * step)) as u16);
            sums | u64::from(sum.min(limit) as u16) << (16 * step)
        })
    }
    lanes(|a: u64, b: u32, c: u64| sums::<MASKED>(a, b, c, u32::MAX))
        .or_saturating(|a: u64, b: u32, c: u64| sums::<MASKED>(a, b, c, 0xffff))
}
