//! The host's vector operations, with the simplifications that lowered code most needs.
//!
//! A mask is all ones or all zeros in each lane. Operators are on dwords as integers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use crate::graph::{Form, Node, Operand, Value};
use crate::x86::{Vex, avx};

pub(crate) const SIGN: u32 = 1 << 31;
const SHIFT: Vex = Vex::new(1, 1, 0x72);
const SIGNED_SHIFT: Form = Form::Shift(4);
const SHUFFLE: Vex = Vex::new(0, 1, 0xc6);
const UNPACK: Vex = Vex::new(0, 1, 0x14);
const PERMUTE_QWORDS: Vex = Vex::new(1, 3, 0x00).with_w(true);

macro_rules! operator {
    ($trait:ident, $method:ident, $vex:expr, $fold:expr, $neutral:expr, $absorbing:expr) => {
        impl<'g, T: Operand<'g>> $trait<T> for Value<'g> {
            type Output = Value<'g>;

            fn $method(self, other: T) -> Value<'g> {
                self.fold($vex, self.like(other), $fold, $neutral, $absorbing)
            }
        }
    };
}

operator!(Add, add, avx::ADD, u32::wrapping_add, 0, None);
operator!(Mul, mul, Vex::new(1, 2, 0x40), u32::wrapping_mul, 1, Some(0));
operator!(BitAnd, bitand, avx::AND, u32::bitand, u32::MAX, Some(0));
operator!(BitOr, bitor, avx::OR, u32::bitor, 0, Some(u32::MAX));
operator!(BitXor, bitxor, avx::XOR, u32::bitxor, 0, None);

impl<'g, T: Operand<'g>> Sub<T> for Value<'g> {
    type Output = Value<'g>;

    fn sub(self, other: T) -> Value<'g> {
        let other = self.like(other);
        other.constant().map_or_else(|| self.binary(avx::SUB, other), |number| self.add(number.wrapping_neg()))
    }
}

impl<'g> Not for Value<'g> {
    type Output = Value<'g>;

    fn not(self) -> Value<'g> {
        self ^ u32::MAX
    }
}

/// A count of 32 or more shifts everything out.
impl<'g, T: Operand<'g>> Shl<T> for Value<'g> {
    type Output = Value<'g>;

    fn shl(self, count: T) -> Value<'g> {
        self.shift(Form::Shift(6), 0x47, self.like(count), u32::unbounded_shl)
    }
}

impl<'g, T: Operand<'g>> Shr<T> for Value<'g> {
    type Output = Value<'g>;

    fn shr(self, count: T) -> Value<'g> {
        self.shift(Form::Shift(2), 0x45, self.like(count), u32::unbounded_shr)
    }
}

/// The predicates of `vcmpps` that have names here.
pub(crate) mod is {
    pub const EQUAL: u8 = 0;
    pub const LESS: u8 = 1;
    pub const UNORDERED: u8 = 3;
    pub const NOT_LESS: u8 = 5;
    pub const ORDERED: u8 = 7;
    pub const AT_LEAST: u8 = 13;
    pub const GREATER: u8 = 14;
}

/// The opcodes of arithmetic on floats. Of two NaNs the first comes out, and an invalid operation gives the GPU's NaN,
/// so keeping the operands in order is enough for the same bits.
#[derive(Clone, Copy)]
pub(crate) enum Float {
    Root = 0x51,
    Add = 0x58,
    Multiply,
    Subtract = 0x5c,
    /// These two give the second operand for a NaN, or for two zeros.
    Least,
    Divide,
    Greatest,
}

impl<'g> Value<'g> {
    fn fold(self, vex: Vex, other: Self, fold: fn(u32, u32) -> u32, neutral: u32, absorbing: Option<u32>) -> Self {
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => self.like(fold(a, b)),
            (Some(_), None) => other.fold(vex, self, fold, neutral, absorbing),
            (_, Some(b)) if b == neutral => self,
            (_, Some(b)) if Some(b) == absorbing => other,
            _ => self.commutative(vex, other),
        }
    }

    fn shift(self, form: Form, variable: u8, count: Self, fold: fn(u32, u32) -> u32) -> Self {
        match (self.constant(), count.constant()) {
            (Some(0), _) | (_, Some(0)) => self,
            (Some(value), Some(count)) => self.like(fold(value, count)),
            (_, Some(32..)) if form != SIGNED_SHIFT => self.like(0),
            (_, Some(count)) => self.apply(SHIFT, form, [self; 2], Some(count.min(31) as u8)),
            _ => self.binary(Vex::new(1, 2, variable), count),
        }
    }

    pub fn shift_signed(self, count: impl Operand<'g>) -> Self {
        self.shift(SIGNED_SHIFT, 0x46, self.like(count), |value, count| (value as i32).unbounded_shr(count) as u32)
    }

    /// A value with the same signs as this mask, which may be cheaper.
    pub fn signs(self) -> Self {
        self.made_by(SHIFT, SIGNED_SHIFT, Some(31)).map_or(self, |[signs, ..]| signs)
    }

    /// Chooses by this value's sign.
    pub fn select(self, set: impl Operand<'g>, clear: impl Operand<'g>) -> Self {
        match self.constant() {
            Some(signs) if signs & SIGN != 0 => self.like(set),
            Some(_) => self.like(clear),
            None => self.like(clear).apply(avx::BLEND_BY_SIGN, Form::Select, [self.like(set), self.signs()], None),
        }
    }

    pub fn without(self, bits: Self) -> Self {
        bits.constant().map_or_else(|| bits.binary(avx::AND_NOT, self), |bits| self & !bits)
    }

    pub fn equals(self, other: impl Operand<'g>) -> Self {
        self.commutative(avx::EQUAL, other)
    }

    pub fn exceeds(self, other: impl Operand<'g>, is_signed: bool) -> Self {
        let (other, bias) = (self.like(other), if is_signed { 0 } else { SIGN });
        if self.id == other.id { self.like(0) } else { (self ^ bias).binary(Vex::new(1, 1, 0x66), other ^ bias) }
    }

    pub fn least(self, other: impl Operand<'g>, is_signed: bool) -> Self {
        self.commutative(Vex::new(1, 2, if is_signed { 0x39 } else { 0x3b }), other)
    }

    pub fn greatest(self, other: impl Operand<'g>, is_signed: bool) -> Self {
        self.commutative(Vex::new(1, 2, if is_signed { 0x3d } else { 0x3f }), other)
    }

    pub fn float_as(self, is_double: bool, operation: Float, other: Self) -> Self {
        let vex = Vex::new(is_double.into(), 1, operation as u8);
        if matches!(operation, Float::Root) { self.unary(vex, None) } else { self.binary(vex, other) }
    }

    pub fn float(self, operation: Float, other: impl Operand<'g>) -> Self {
        self.float_as(false, operation, self.like(other))
    }

    pub fn fma_as(self, is_double: bool, factor: Self, addend: Self) -> Self {
        self.apply(Vex::new(1, 2, 0x98).with_w(is_double), Form::MultiplyAdd, [factor, addend], None)
    }

    pub fn fma(self, factor: impl Operand<'g>, addend: impl Operand<'g>) -> Self {
        self.fma_as(false, self.like(factor), self.like(addend))
    }

    pub fn compare_as(self, is_double: bool, predicate: u8, other: Self) -> Self {
        self.apply(Vex::new(is_double.into(), 1, 0xc2), Form::Binary, [other, self], Some(predicate))
    }

    pub fn is(self, predicate: u8, other: impl Operand<'g>) -> Self {
        self.compare_as(false, predicate, self.like(other))
    }

    /// 0 is to nearest even, 1 down, 2 up and 3 towards zero.
    pub fn round_as(self, is_double: bool, direction: u8) -> Self {
        self.unary(Vex::new(1, 3, 8 + u8::from(is_double)), Some(8 | direction))
    }

    pub fn permute_qwords(self, order: u8) -> Self {
        self.unary(PERMUTE_QWORDS, Some(order))
    }

    /// Interleaves the low, and then the high, dwords or qwords of each half of two vectors.
    pub fn interleave(self, other: Self, are_qwords: bool) -> [Self; 2] {
        [0, 1].map(|high| self.binary(Vex::new(are_qwords.into(), 1, 0x14 + high), other))
    }

    /// Turns the group's byte of a mask into a mask.
    pub fn expand(self) -> Self {
        (self << self.graph.add(Node::Constant([31, 30, 29, 28, 27, 26, 25, 24]))).shift_signed(31)
    }
}

/// A 64-bit value as registers hold it.
#[derive(Clone, Copy)]
pub(crate) struct Dwords<'g> {
    pub low: Value<'g>,
    pub high: Value<'g>,
}

/// The same as the host computes on it: lanes 0, 1, 4 and 5, and then the others. A chain of operations converts only
/// at its ends.
#[derive(Clone, Copy)]
pub(crate) struct Qwords<'g>(pub [Value<'g>; 2]);

impl<'g> Dwords<'g> {
    pub fn join(self) -> Qwords<'g> {
        let Dwords { low, high } = self;
        if let (Some(first), Some(second)) = (low.constant(), high.constant()) {
            return Qwords([low.graph.add(Node::Constant(std::array::from_fn(|at| [first, second][at % 2]))); 2]);
        }
        match (low.made_by(SHUFFLE, Form::Binary, Some(0x88)), high.made_by(SHUFFLE, Form::Binary, Some(0xdd))) {
            (Some([a, b, _]), Some([c, d, _])) if (a.id, b.id) == (c.id, d.id) => Qwords([a, b]),
            _ => Qwords(low.interleave(high, false)),
        }
    }
}

impl<'g> Qwords<'g> {
    /// `sibling` is any value of the same graph.
    pub fn constant(sibling: Value<'g>, value: f64) -> Self {
        Dwords { low: sibling.like(value.to_bits() as u32), high: sibling.like((value.to_bits() >> 32) as u32) }.join()
    }

    pub fn split(self) -> Dwords<'g> {
        let [first, second] = self.0;
        if let (Some([low, high, _]), Some([a, b, _])) =
            (first.made_by(UNPACK, Form::Binary, None), second.made_by(UNPACK.plus(1), Form::Binary, None))
            && (low.id, high.id) == (a.id, b.id)
        {
            return Dwords { low, high };
        }
        let [low, high] = [0x88, 0xdd].map(|order| first.apply(SHUFFLE, Form::Binary, [second, first], Some(order)));
        Dwords { low, high }
    }

    pub fn zip(self, other: Self, combine: impl Fn(Value<'g>, Value<'g>) -> Value<'g>) -> Self {
        Qwords([0, 1].map(|half| combine(self.0[half], other.0[half])))
    }

    pub fn exceeds(self, other: Self, is_signed: bool) -> Value<'g> {
        let zero = self.0[0].like(0);
        let bias = Dwords { low: zero, high: zero.like(if is_signed { 0 } else { SIGN }) }.join().0[0];
        self.zip(other, |a, b| (a ^ bias).binary(Vex::new(1, 2, 0x37), b ^ bias)).split().low
    }

    /// Converts eight dwords with an instruction that makes four qwords of four dwords.
    pub fn widen(value: Value<'g>, conversion: Vex) -> Self {
        Qwords([0b1000, 0b1101].map(|order| value.permute_qwords(order).unary(conversion, None)))
    }

    pub fn narrow(self, conversion: Vex) -> Value<'g> {
        let [first, second] = self.0.map(|half| half.unary(conversion, None).permute_qwords(0b01_0000));
        first.interleave(second, true)[0]
    }
}
