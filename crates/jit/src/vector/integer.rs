//! Instructions on integers and bits.

use wavetank_isa::Op::{self, *};

use super::Outcome;
use super::host::{Dwords, Qwords};
use crate::graph::{Node, Value};
use crate::x86::Vex;

const ADD_QWORDS: Vex = Vex::new(1, 1, 0xd4);

pub(super) fn compute<'g>(op: Op, sources: [Dwords<'g>; 4]) -> Option<Outcome<'g>> {
    let [a, b, c, _] = sources.map(|source| source.low);
    narrow(op, a, b, c).map(Outcome::from).or_else(|| wide(op, sources))
}

fn narrow<'g>(op: Op, a: Value<'g>, b: Value<'g>, c: Value<'g>) -> Option<Value<'g>> {
    let is_signed = op.name().ends_with("_i32");
    let (low24, signed24) = (|it: Value<'g>| it & 0xff_ffff, |it: Value<'g>| (it << 8).shift_signed(8));
    Some(match op {
        V_ACCVGPR_READ_B32 | V_ACCVGPR_MOV_B32 => a,
        V_CNDMASK_B32 => c.select(b, a),
        V_NOT_B32 => !a,
        V_AND_B32 => a & b,
        V_OR_B32 => a | b,
        V_XOR_B32 => a ^ b,
        V_XNOR_B32 => !(a ^ b),
        V_OR3_B32 => a | b | c,
        V_AND_OR_B32 => a & b | c,
        V_BFI_B32 => a & b | c.without(a),
        V_LSHLREV_B32 => b << (a & 31),
        V_LSHRREV_B32 => b >> (a & 31),
        V_ASHRREV_I32 => b.shift_signed(a & 31),
        V_LSHL_OR_B32 => a << (b & 31) | c,
        V_ALIGNBIT_B32 => b >> (c & 31) | a << (a.like(32) - (c & 31)),
        V_BFE_U32 => (a >> (b & 31)) & ((a.like(1) << (c & 31)) - 1),
        V_BFE_I32 => {
            let spare = a.like(32) - (c & 31);
            (a.shift_signed(b & 31) << spare).shift_signed(spare)
        }
        V_PERM_B32 => permute_bytes(a, b, c),

        V_ADD_U32 | V_ADD_I32 => a + b,
        V_SUB_U32 | V_SUB_I32 => a - b,
        V_SUBREV_U32 => b - a,
        V_ADD3_U32 => a + b + c,
        V_XAD_U32 => (a ^ b) + c,
        V_ADD_LSHL_U32 => (a + b) << (c & 31),
        V_LSHL_ADD_U32 => (a << (b & 31)) + c,
        V_MUL_LO_U32 => a * b,
        V_MUL_HI_U32 | V_MUL_HI_I32 => product(a, b, is_signed).split().high,
        V_MUL_U32_U24 => low24(a) * low24(b),
        V_MUL_I32_I24 => signed24(a) * signed24(b),
        V_MAD_U32_U24 => low24(a) * low24(b) + c,
        V_MAD_I32_I24 => signed24(a) * signed24(b) + c,
        V_MIN_U32 | V_MIN_I32 => a.least(b, is_signed),
        V_MAX_U32 | V_MAX_I32 => a.greatest(b, is_signed),
        V_MIN3_U32 | V_MIN3_I32 => a.least(b, is_signed).least(c, is_signed),
        V_MAX3_U32 | V_MAX3_I32 => a.greatest(b, is_signed).greatest(c, is_signed),
        V_MED3_U32 | V_MED3_I32 => {
            a.greatest(b, is_signed).least(c, is_signed).greatest(a.least(b, is_signed), is_signed)
        }

        V_ADD_U16 | V_PK_ADD_U16 => (a + b) & 0xffff,
        V_SUB_U16 | V_PK_SUB_U16 => (a - b) & 0xffff,
        V_MUL_LO_U16 | V_PK_MUL_LO_U16 => a.commutative(Vex::new(1, 1, 0xd5), b) & 0xffff,
        V_LSHLREV_B16 | V_PK_LSHLREV_B16 => (b << (a & 15)) & 0xffff,
        V_LSHRREV_B16 | V_PK_LSHRREV_B16 => (b & 0xffff) >> (a & 15),
        _ => return None,
    })
}

fn wide<'g>(op: Op, [a, b, c, _]: [Dwords<'g>; 4]) -> Option<Outcome<'g>> {
    let none = a.low.like(0);
    Some(match op {
        V_PK_MOV_B32 => Dwords { low: a.low, high: b.low }.into(),
        V_ADD_CO_U32 => add(a.low, b.low, none),
        V_ADDC_CO_U32 => add(a.low, b.low, c.low),
        V_SUB_CO_U32 => subtract(a.low, b.low, none),
        V_SUBREV_CO_U32 => subtract(b.low, a.low, none),
        V_SUBB_CO_U32 => subtract(a.low, b.low, c.low),
        V_SUBBREV_CO_U32 => subtract(b.low, a.low, c.low),
        V_LSHLREV_B64 => shift_left(b, a.low & 63).into(),
        V_LSHRREV_B64 => shift_right(b, a.low & 63, none).into(),
        V_ASHRREV_I64 => shift_right(b, a.low & 63, b.high.shift_signed(31)).into(),
        V_LSHL_ADD_U64 => {
            let shifted = shift_left(a, b.low & 7);
            let low = add(shifted.low, c.low, none);
            Dwords { low: low.value.low, high: shifted.high + c.high - low.mask }.into()
        }
        V_MAD_U64_U32 => {
            let sum = product(a.low, b.low, false).zip(c.join(), |a, b| a.commutative(ADD_QWORDS, b));
            Outcome { value: sum.split(), mask: c.join().exceeds(sum, false) }
        }
        V_MAD_I64_I32 => {
            let product = product(a.low, b.low, true);
            let value = product.zip(c.join(), |a, b| a.commutative(ADD_QWORDS, b)).split();
            // The true sign is that of two like operands, and otherwise that of the sum.
            Outcome { value, mask: (product.split().high ^ c.high).select(value.high, c.high).shift_signed(31) }
        }
        _ => return None,
    })
}

/// A carry is a mask, and so -1.
fn add<'g>(a: Value<'g>, b: Value<'g>, carry: Value<'g>) -> Outcome<'g> {
    let sum = a + b - carry;
    let mask = match carry.constant() {
        Some(0) => b.exceeds(sum, false),
        _ => (a & b | (a | b).without(sum)).shift_signed(31),
    };
    Outcome { mask, ..sum.into() }
}

fn subtract<'g>(a: Value<'g>, b: Value<'g>, borrow: Value<'g>) -> Outcome<'g> {
    Outcome { mask: b.exceeds(a, false) | a.equals(b) & borrow, ..(a - b + borrow).into() }
}

fn product<'g>(a: Value<'g>, b: Value<'g>, is_signed: bool) -> Qwords<'g> {
    let multiply = if is_signed { Vex::new(1, 2, 0x28) } else { Vex::new(1, 1, 0xf4) };
    let [a, b] = [a, b].map(|it| Dwords { low: it, high: it }.join());
    a.zip(b, |a, b| a.commutative(multiply, b))
}

/// A count that has gone below zero is huge, and shifts everything out.
fn shift_left<'g>(Dwords { low, high }: Dwords<'g>, count: Value<'g>) -> Dwords<'g> {
    Dwords { low: low << count, high: high << count | low >> (low.like(32) - count) | low << (count - 32) }
}

/// The bits of `fill` come in from the left.
fn shift_right<'g>(value: Dwords<'g>, count: Value<'g>, fill: Value<'g>) -> Dwords<'g> {
    let (low, high) = (value.low ^ fill, value.high ^ fill);
    let low = low >> count | high << (low.like(32) - count) | high >> (count - 32);
    Dwords { low: low ^ fill, high: (high >> count) ^ fill }
}

/// Selectors 0 to 7 pick a byte, 8 to 11 the sign of a word, 12 zero, and the rest ones.
fn permute_bytes<'g>(high: Value<'g>, low: Value<'g>, selectors: Value<'g>) -> Value<'g> {
    const SHUFFLE: Vex = Vex::new(1, 2, 0x00);
    let table = |bytes: [u8; 16]| {
        let dwords = std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at % 4]));
        low.graph.add(Node::Constant(dwords)).binary(SHUFFLE, selectors.commutative(Vex::new(1, 1, 0xda), 0x0d0d_0d0d))
    };
    let lanes = low.graph.add(Node::Constant(std::array::from_fn(|lane| lane as u32 % 4 * 0x0404_0404)));
    const NO: u8 = 0x80;
    let picked = low.binary(SHUFFLE, table([0, 1, 2, 3, NO, NO, NO, NO, 1, 3, NO, NO, NO, NO, NO, NO]) | lanes)
        | high.binary(SHUFFLE, table([NO, NO, NO, NO, 0, 1, 2, 3, NO, NO, 1, 3, NO, NO, NO, NO]) | lanes);
    let signs = low.like(0).binary(Vex::new(1, 1, 0x64), picked);
    let wants_sign = table([0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 255, 255, 0, 0, 0, 0]);
    picked.without(wants_sign) | signs & wants_sign | table([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 0, 0])
}
