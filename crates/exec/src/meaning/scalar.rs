//! Scalar ALU instructions. A `bool` among the sources or in the result is SCC.

use wavetank_isa::Op::{self, *};
use wavetank_isa::sreg;

use crate::host::Handler;
use crate::micro_op::Flow;
use crate::number::integer::{add_with_carry, found, low_bits, product, signed_product, subtract_with_borrow};
use crate::value::{Function, Kind, Output, Value};
use crate::wave::slot;

#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    pub handler: Handler,
    pub sources: [Kind; 2],
    /// The destination's old value comes before the other sources.
    pub reads_destination: bool,
}

impl Scalar {
    fn in_place(self) -> Scalar {
        Scalar { reads_destination: true, ..self }
    }
}

pub(crate) fn scalar<S, F: Function<S>>(function: F) -> Scalar {
    let handler = Handler::scalar(move |cx| {
        let source = |index: usize| match F::SOURCES[index] {
            Kind::None => 0,
            Kind::Flag => u64::from(cx.wave.scc()) << 31,
            kind if kind.dwords() == 1 => cx.scalar(index).into(),
            _ => cx.pair(index),
        };
        let (a, b, c) = (Value::from_pair(source(0)), Value::from_pair(source(1)), Value::from_pair(source(2)));
        let (value, flag) = function.apply(a, b, c, Value::from_pair(0)).split();
        match F::RESULT.dwords() {
            0 => {}
            1 => cx.wave.set_scalar(cx.args.dst as u8, value.to_words().0),
            _ => cx.wave.set_pair(cx.args.dst as u8, value.to_pair()),
        }
        if F::Output::HAS_FLAG {
            cx.wave.set_scalar(slot::SCC, flag.into());
        }
        Flow::Next
    });
    Scalar { handler, sources: [F::A::KIND, F::B::KIND], reads_destination: false }
}

/// Sets SCC if the result is not zero.
fn tested<T: Value>(value: T) -> (T, bool) {
    (value, value.to_pair() != 0)
}

/// Changes EXEC, and gives the destination its old value if `SAVE`, else its new one.
fn on_exec<const SAVE: bool>(change: impl Fn(u64, u64) -> u64 + Copy) -> Scalar {
    let handler = Handler::scalar(move |cx| {
        let old = cx.wave.exec();
        let new = change(cx.pair(0), old);
        cx.wave.set_pair(cx.args.dst as u8, if SAVE { old } else { new });
        cx.wave.set_pair(sreg::EXEC, new);
        cx.wave.set_scalar(slot::SCC, (new != 0).into());
        Flow::Next
    });
    Scalar { handler, sources: [Kind::Uint64, Kind::None], reads_destination: false }
}

pub(crate) fn meaning(op: Op) -> Option<Scalar> {
    arithmetic(op).or_else(|| logic(op)).or_else(|| bit_fields(op)).or_else(|| compare(op))
}

fn arithmetic(op: Op) -> Option<Scalar> {
    Some(match op {
        S_MOV_B32 | S_MOVK_I32 => scalar(|a: u32| a),
        S_MOV_B64 => scalar(|a: u64| a),
        S_CSELECT_B32 => scalar(|a: u32, b: u32, scc: bool| if scc { a } else { b }),
        S_CSELECT_B64 => scalar(|a: u64, b: u64, scc: bool| if scc { a } else { b }),
        S_CMOV_B32 | S_CMOVK_I32 => scalar(|old: u32, new: u32, scc: bool| if scc { new } else { old }).in_place(),
        S_CMOV_B64 => scalar(|old: u64, new: u64, scc: bool| if scc { new } else { old }).in_place(),
        S_ADD_U32 => scalar(u32::overflowing_add),
        S_SUB_U32 => scalar(u32::overflowing_sub),
        S_ADD_I32 => scalar(i32::overflowing_add),
        S_SUB_I32 => scalar(i32::overflowing_sub),
        S_ADDK_I32 => arithmetic(S_ADD_I32)?.in_place(),
        S_ADDC_U32 => scalar(add_with_carry),
        S_SUBB_U32 => scalar(subtract_with_borrow),
        S_LSHL1_ADD_U32 => scalar(shift_and_add::<1>),
        S_LSHL2_ADD_U32 => scalar(shift_and_add::<2>),
        S_LSHL3_ADD_U32 => scalar(shift_and_add::<3>),
        S_LSHL4_ADD_U32 => scalar(shift_and_add::<4>),
        S_MUL_I32 => scalar(u32::wrapping_mul),
        S_MULK_I32 => arithmetic(S_MUL_I32)?.in_place(),
        S_MUL_HI_U32 => scalar(|a: u32, b: u32| (product(a, b) >> 32) as u32),
        S_MUL_HI_I32 => scalar(|a: i32, b: i32| (signed_product(a, b) >> 32) as i32),
        S_MIN_I32 => scalar(|a: i32, b: i32| (a.min(b), a < b)),
        S_MIN_U32 => scalar(|a: u32, b: u32| (a.min(b), a < b)),
        S_MAX_I32 => scalar(|a: i32, b: i32| (a.max(b), a >= b)),
        S_MAX_U32 => scalar(|a: u32, b: u32| (a.max(b), a >= b)),
        S_ABS_I32 => scalar(|a: i32| tested(a.wrapping_abs())),
        S_ABSDIFF_I32 => scalar(|a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs())),
        _ => return None,
    })
}

fn shift_and_add<const COUNT: u32>(a: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << COUNT) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

fn logic(op: Op) -> Option<Scalar> {
    Some(match op {
        S_NOT_B32 => scalar(|a: u32| tested(!a)),
        S_NOT_B64 => scalar(|a: u64| tested(!a)),
        S_AND_B32 => scalar(|a: u32, b: u32| tested(a & b)),
        S_AND_B64 => scalar(|a: u64, b: u64| tested(a & b)),
        S_OR_B32 => scalar(|a: u32, b: u32| tested(a | b)),
        S_OR_B64 => scalar(|a: u64, b: u64| tested(a | b)),
        S_XOR_B32 => scalar(|a: u32, b: u32| tested(a ^ b)),
        S_XOR_B64 => scalar(|a: u64, b: u64| tested(a ^ b)),
        S_ANDN2_B32 => scalar(|a: u32, b: u32| tested(a & !b)),
        S_ANDN2_B64 => scalar(|a: u64, b: u64| tested(a & !b)),
        S_ORN2_B32 => scalar(|a: u32, b: u32| tested(a | !b)),
        S_ORN2_B64 => scalar(|a: u64, b: u64| tested(a | !b)),
        S_NAND_B32 => scalar(|a: u32, b: u32| tested(!(a & b))),
        S_NAND_B64 => scalar(|a: u64, b: u64| tested(!(a & b))),
        S_NOR_B32 => scalar(|a: u32, b: u32| tested(!(a | b))),
        S_NOR_B64 => scalar(|a: u64, b: u64| tested(!(a | b))),
        S_XNOR_B32 => scalar(|a: u32, b: u32| tested(!(a ^ b))),
        S_XNOR_B64 => scalar(|a: u64, b: u64| tested(!(a ^ b))),

        S_AND_SAVEEXEC_B64 => on_exec::<true>(|a, exec| a & exec),
        S_OR_SAVEEXEC_B64 => on_exec::<true>(|a, exec| a | exec),
        S_XOR_SAVEEXEC_B64 => on_exec::<true>(|a, exec| a ^ exec),
        S_ANDN1_SAVEEXEC_B64 => on_exec::<true>(|a, exec| !a & exec),
        S_ANDN2_SAVEEXEC_B64 => on_exec::<true>(|a, exec| a & !exec),
        S_ORN1_SAVEEXEC_B64 => on_exec::<true>(|a, exec| !a | exec),
        S_ORN2_SAVEEXEC_B64 => on_exec::<true>(|a, exec| a | !exec),
        S_NAND_SAVEEXEC_B64 => on_exec::<true>(|a, exec| !(a & exec)),
        S_NOR_SAVEEXEC_B64 => on_exec::<true>(|a, exec| !(a | exec)),
        S_XNOR_SAVEEXEC_B64 => on_exec::<true>(|a, exec| !(a ^ exec)),
        S_ANDN1_WREXEC_B64 => on_exec::<false>(|a, exec| !a & exec),
        S_ANDN2_WREXEC_B64 => on_exec::<false>(|a, exec| a & !exec),
        _ => return None,
    })
}

fn bit_fields(op: Op) -> Option<Scalar> {
    Some(match op {
        S_LSHL_B32 => scalar(|a: u32, count: u32| tested(a.wrapping_shl(count))),
        S_LSHL_B64 => scalar(|a: u64, count: u32| tested(a.wrapping_shl(count))),
        S_LSHR_B32 => scalar(|a: u32, count: u32| tested(a.wrapping_shr(count))),
        S_LSHR_B64 => scalar(|a: u64, count: u32| tested(a.wrapping_shr(count))),
        S_ASHR_I32 => scalar(|a: i32, count: u32| tested(a.wrapping_shr(count))),
        S_ASHR_I64 => scalar(|a: i64, count: u32| tested(a.wrapping_shr(count))),
        S_BFM_B32 => scalar(|width: u32, offset: u32| low_bits(width).wrapping_shl(offset)),
        S_BFM_B64 => scalar(|width: u32, offset: u32| (1u64.wrapping_shl(width) - 1).wrapping_shl(offset)),
        S_BFE_U32 => scalar(|a: u32, field: u32| tested(keep(a.wrapping_shr(field).into(), field) as u32)),
        S_BFE_U64 => scalar(|a: u64, field: u32| tested(keep(a.wrapping_shr(field), field))),
        S_BFE_I32 => scalar(|a: i32, field: u32| tested(keep_signed(a.wrapping_shr(field).into(), field) as i32)),
        S_BFE_I64 => scalar(|a: i64, field: u32| tested(keep_signed(a.wrapping_shr(field), field))),
        S_SEXT_I32_I8 => scalar(|a: u32| i32::from(a as i8)),
        S_SEXT_I32_I16 => scalar(|a: u32| i32::from(a as i16)),
        S_PACK_LL_B32_B16 => scalar(|a: u32, b: u32| a & 0xffff | b << 16),
        S_PACK_LH_B32_B16 => scalar(|a: u32, b: u32| a & 0xffff | b & !0xffff),
        S_PACK_HH_B32_B16 => scalar(|a: u32, b: u32| a >> 16 | b & !0xffff),
        S_BREV_B32 => scalar(u32::reverse_bits),
        S_BREV_B64 => scalar(u64::reverse_bits),
        S_BITSET0_B32 => scalar(|old: u32, bit: u32| old & !1u32.wrapping_shl(bit)).in_place(),
        S_BITSET0_B64 => scalar(|old: u64, bit: u32| old & !1u64.wrapping_shl(bit)).in_place(),
        S_BITSET1_B32 => scalar(|old: u32, bit: u32| old | 1u32.wrapping_shl(bit)).in_place(),
        S_BITSET1_B64 => scalar(|old: u64, bit: u32| old | 1u64.wrapping_shl(bit)).in_place(),
        S_BCNT0_I32_B32 => scalar(|a: u32| tested(a.count_zeros())),
        S_BCNT0_I32_B64 => scalar(|a: u64| tested(a.count_zeros())),
        S_BCNT1_I32_B32 => scalar(|a: u32| tested(a.count_ones())),
        S_BCNT1_I32_B64 => scalar(|a: u64| tested(a.count_ones())),
        S_FF0_I32_B32 => scalar(|a: u32| found(a.trailing_ones(), 32)),
        S_FF0_I32_B64 => scalar(|a: u64| found(a.trailing_ones(), 64)),
        S_FF1_I32_B32 => scalar(|a: u32| found(a.trailing_zeros(), 32)),
        S_FF1_I32_B64 => scalar(|a: u64| found(a.trailing_zeros(), 64)),
        S_FLBIT_I32_B32 => scalar(|a: u32| found(a.leading_zeros(), 32)),
        S_FLBIT_I32_B64 => scalar(|a: u64| found(a.leading_zeros(), 64)),
        S_FLBIT_I32 => scalar(|a: i32| found((a ^ a >> 31).leading_zeros(), 32)),
        S_FLBIT_I32_I64 => scalar(|a: i64| found((a ^ a >> 63).leading_zeros(), 64)),
        S_WQM_B32 => scalar(|a: u32| tested(regroup(a.into(), 4, 4) as u32)),
        S_WQM_B64 => scalar(|a: u64| tested(regroup(a, 4, 4))),
        S_QUADMASK_B32 => scalar(|a: u32| tested(regroup(a.into(), 4, 1) as u32)),
        S_QUADMASK_B64 => scalar(|a: u64| tested(regroup(a, 4, 1))),
        S_BITREPLICATE_B64_B32 => scalar(|a: u32| regroup(a.into(), 1, 2)),
        _ => return None,
    })
}

/// The width that bits 16 to 22 of a field's description give.
fn width(field: u32) -> u32 {
    (field >> 16 & 0x7f).min(64)
}

fn keep(value: u64, field: u32) -> u64 {
    value & u64::MAX.unbounded_shr(64 - width(field))
}

fn keep_signed(value: i64, field: u32) -> i64 {
    value.unbounded_shl(64 - width(field)).unbounded_shr(64 - width(field))
}

/// Each group of `from` bits becomes `to` bits, all set if any of the group was.
fn regroup(value: u64, from: u32, to: u32) -> u64 {
    let set_groups = (0..64 / from.max(to)).filter(|group| value >> (group * from) & ((1 << from) - 1) != 0);
    set_groups.fold(0, |result, group| result | ((1 << to) - 1) << (group * to))
}

fn compare(op: Op) -> Option<Scalar> {
    let with_constant = |op| compare(op).map(Scalar::in_place);
    Some(match op {
        S_CMP_EQ_I32 | S_CMP_EQ_U32 => scalar(|a: u32, b: u32| a == b),
        S_CMP_LG_I32 | S_CMP_LG_U32 => scalar(|a: u32, b: u32| a != b),
        S_CMP_EQ_U64 => scalar(|a: u64, b: u64| a == b),
        S_CMP_LG_U64 => scalar(|a: u64, b: u64| a != b),
        S_CMP_LT_I32 => scalar(|a: i32, b: i32| a < b),
        S_CMP_LE_I32 => scalar(|a: i32, b: i32| a <= b),
        S_CMP_GT_I32 => scalar(|a: i32, b: i32| a > b),
        S_CMP_GE_I32 => scalar(|a: i32, b: i32| a >= b),
        S_CMP_LT_U32 => scalar(|a: u32, b: u32| a < b),
        S_CMP_LE_U32 => scalar(|a: u32, b: u32| a <= b),
        S_CMP_GT_U32 => scalar(|a: u32, b: u32| a > b),
        S_CMP_GE_U32 => scalar(|a: u32, b: u32| a >= b),
        S_BITCMP0_B32 => scalar(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        S_BITCMP1_B32 => scalar(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        S_BITCMP0_B64 => scalar(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        S_BITCMP1_B64 => scalar(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        S_CMPK_EQ_I32 | S_CMPK_EQ_U32 => with_constant(S_CMP_EQ_U32)?,
        S_CMPK_LG_I32 | S_CMPK_LG_U32 => with_constant(S_CMP_LG_U32)?,
        S_CMPK_LT_I32 => with_constant(S_CMP_LT_I32)?,
        S_CMPK_LE_I32 => with_constant(S_CMP_LE_I32)?,
        S_CMPK_GT_I32 => with_constant(S_CMP_GT_I32)?,
        S_CMPK_GE_I32 => with_constant(S_CMP_GE_I32)?,
        S_CMPK_LT_U32 => with_constant(S_CMP_LT_U32)?,
        S_CMPK_LE_U32 => with_constant(S_CMP_LE_U32)?,
        S_CMPK_GT_U32 => with_constant(S_CMP_GT_U32)?,
        S_CMPK_GE_U32 => with_constant(S_CMP_GE_U32)?,
        _ => return None,
    })
}
