//! The types that an instruction's meaning takes and gives. Lowering reads an operand's treatment off its type.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    None,
    /// One bit for each lane; SCC for a scalar instruction.
    Flag,
    Int16,
    Int32,
    Uint64,
    Int64,
    /// An f16 that the meaning sees as an f32.
    F16,
    F32,
    F64,
    /// An f16 that the meaning sees as bits.
    F16Bits,
    Bf16Bits,
    Int16Pair,
    F16Pair,
    Bf16Pair,
    Parameter,
    LaneId,
}

impl Kind {
    pub const fn dwords(self) -> u16 {
        match self {
            Kind::None | Kind::Parameter | Kind::LaneId => 0,
            Kind::Flag | Kind::Uint64 | Kind::Int64 | Kind::F64 => 2,
            _ => 1,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::F16 | Kind::F32 | Kind::F64)
    }

    pub fn is_16_bits(self) -> bool {
        matches!(self, Kind::Int16 | Kind::F16 | Kind::F16Bits | Kind::Bf16Bits)
    }
}

pub(crate) trait Value: Copy {
    const KIND: Kind;
    fn from_words(low: u32, high: u32) -> Self;
    fn to_words(self) -> (u32, u32);

    #[inline(always)]
    fn from_pair(pair: u64) -> Self {
        Self::from_words(pair as u32, (pair >> 32) as u32)
    }

    #[inline(always)]
    fn to_pair(self) -> u64 {
        let (low, high) = self.to_words();
        join(low, high)
    }
}

/// What a meaning gives: a value, a flag, or both.
pub(crate) trait Output: Copy {
    type Value: Value;
    const HAS_FLAG: bool;
    fn split(self) -> (Self::Value, bool);
}

/// Two numbers that lowering fixes, the same in every lane.
#[derive(Clone, Copy)]
pub(crate) struct Parameter(pub u32, pub u32);

/// A 64-bit integer as its low and high halves, which is how registers hold it. Host vectors work on twice as many.
#[derive(Clone, Copy)]
pub(crate) struct Dwords(pub u32, pub u32);

#[derive(Clone, Copy)]
pub(crate) struct LaneId(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct F16Bits(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct Bf16Bits(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct Int16Pair(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct F16Pair(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct Bf16Pair(pub u32);

#[inline(always)]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
fn halves(pair: u64) -> (u32, u32) {
    (pair as u32, (pair >> 32) as u32)
}

macro_rules! values {
    ($($type:ty: $kind:ident, |$low:pat_param, $high:pat_param| $from:expr, |$value:pat_param| $to:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn from_words($low: u32, $high: u32) -> Self {
                $from
            }

            #[inline(always)]
            fn to_words(self) -> (u32, u32) {
                let $value = self;
                $to
            }
        }
    )*};
}

values! {
    (): None, |_, _| {}, |()| (0, 0);
    bool: Flag, |low, _| low >> 31 != 0, |flag| (u32::from(flag).wrapping_neg(), 0);
    u16: Int16, |low, _| low as u16, |value| (value.into(), 0);
    i16: Int16, |low, _| low as i16, |value| ((value as u16).into(), 0);
    u32: Int32, |low, _| low, |value| (value, 0);
    i32: Int32, |low, _| low as i32, |value| (value as u32, 0);
    u64: Uint64, |low, high| join(low, high), |value| halves(value);
    i64: Int64, |low, high| join(low, high) as i64, |value| halves(value as u64);
    f32: F32, |low, _| f32::from_bits(low), |value| (value.to_bits(), 0);
    f64: F64, |low, high| f64::from_bits(join(low, high)), |value| halves(value.to_bits());
    Dwords: Uint64, |low, high| Dwords(low, high), |value| (value.0, value.1);
    F16Bits: F16Bits, |low, _| F16Bits(low & 0xffff), |value| (value.0, 0);
    Bf16Bits: Bf16Bits, |low, _| Bf16Bits(low & 0xffff), |value| (value.0, 0);
    Int16Pair: Int16Pair, |low, _| Int16Pair(low), |value| (value.0, 0);
    F16Pair: F16Pair, |low, _| F16Pair(low), |value| (value.0, 0);
    Bf16Pair: Bf16Pair, |low, _| Bf16Pair(low), |value| (value.0, 0);
    Parameter: Parameter, |low, high| Parameter(low, high), |value| (value.0, value.1);
    LaneId: LaneId, |low, _| LaneId(low), |value| (value.0, 0);
}

macro_rules! outputs {
    ($($type:ty),*) => {$(
        impl Output for $type {
            type Value = $type;
            const HAS_FLAG: bool = false;

            #[inline(always)]
            fn split(self) -> ($type, bool) {
                (self, false)
            }
        }
    )*};
}

outputs!(u16, i16, u32, i32, u64, i64, f32, f64, Dwords);

impl Output for bool {
    type Value = ();
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> ((), bool) {
        ((), self)
    }
}

impl<T: Value> Output for (T, bool) {
    type Value = T;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (T, bool) {
        self
    }
}

/// A function of one to four values, called as if it took four. `Shape` only tells the implementations apart.
pub(crate) trait Function<Shape>: Copy {
    type A: Value;
    type B: Value;
    type C: Value;
    type D: Value;
    type Output: Output;
    const SOURCES: [Kind; 4] = [Self::A::KIND, Self::B::KIND, Self::C::KIND, Self::D::KIND];
    const RESULT: Kind = <Self::Output as Output>::Value::KIND;

    fn apply(self, a: Self::A, b: Self::B, c: Self::C, d: Self::D) -> Self::Output;
}

macro_rules! function {
    ($($used:ident $value:ident),*; $($unused:ident),*) => {
        impl<F: Fn($($used),*) -> R + Copy, R: Output, $($used: Value),*> Function<($($used,)*)> for F {
            $(type $used = $used;)*
            $(type $unused = ();)*
            type Output = R;

            #[inline(always)]
            fn apply(self, $($value: $used,)* $(_: Self::$unused),*) -> R {
                self($($value),*)
            }
        }
    };
}

function!(A a; B, C, D);
function!(A a, B b; C, D);
function!(A a, B b, C c; D);
function!(A a, B b, C c, D d;);
