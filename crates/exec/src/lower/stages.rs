//! The small steps that come before and after an operation: picking bits, converting halves, flushing, clamping.
//! Each takes a row and returns the temporary that holds its result.

use wavetank_isa::Part;

use super::Lowerer;
use crate::host::{self, Handler};
use crate::lanewise::{Alu, lanes};
use crate::micro_op::{Args, Flow};
use crate::mode::Rounding;
use crate::native::Form;
use crate::number::integer::pack;
use crate::number::{Float, half};
use crate::value::{Dwords, Kind, Parameter, join};
use crate::wave::{TEMPORARY_ROWS, slot};

/// The lowest bit and the width.
fn bits_of(part: Part) -> (u32, u32) {
    match part {
        Part::Byte(index) => (8 * u32::from(index % 4), 8),
        Part::Word(index) => (16 * u32::from(index % 2), 16),
        Part::Dword => (0, 32),
    }
}

/// An `Alu` from a generic function, for f64 or else for f32.
macro_rules! by_width {
    ($kind:expr, $function:ident) => {
        if $kind == Kind::F64 { lanes($function::<f64>) } else { lanes($function::<f32>) }
    };
}

impl Lowerer<'_> {
    /// Emits a micro-op that fills the temporary `args.dst`.
    pub(super) fn produce(&mut self, handler: Handler, args: Args) {
        self.producer = Some(self.ops.len());
        self.emit(handler, args);
    }

    /// Moves a result to the instruction's lanes of its destination.
    pub(super) fn deliver(&mut self, result: u16, destination: u16, dwords: u16) {
        if self.producer.is_none_or(|producer| self.ops[producer].args.dst != result) {
            self.copy(result, dwords);
        }
        if let Some(producer) = self.producer.take() {
            let args = &mut self.ops[producer].args;
            (args.dst, args.lanes) = (destination, self.lanes);
        }
    }

    /// Copies rows to new temporaries.
    pub(super) fn copy(&mut self, row: u16, dwords: u16) -> u16 {
        let dst = self.temporary_rows(dwords);
        let alu = if dwords == 1 { lanes(|value: u32| value) } else { lanes(|value: Dwords| value) };
        self.produce(alu.handler, Args { dst, src: [row; 4], lanes: slot::ALL_LANES, ..Args::default() });
        self.describe(Form::Copy { dwords: dwords as u8 });
        dst
    }

    /// Works in place on a temporary, so a chain of stages needs only one.
    pub(super) fn stage(&mut self, alu: Alu, rows: [u16; 2], Parameter(first, second): Parameter) -> u16 {
        let dst = if rows[0] < TEMPORARY_ROWS { rows[0] } else { self.temporary_rows(alu.result.dwords()) };
        let (src, imm) = ([rows[0], rows[1], 0, 0], [join(first, second), 0, 0]);
        self.produce(alu.handler, Args { dst, src, imm, lanes: slot::ALL_LANES, ..Args::default() });
        dst
    }

    fn known_stage(&mut self, form: Form, alu: Alu, rows: [u16; 2], parameter: Parameter) -> u16 {
        let result = self.stage(alu, rows, parameter);
        self.describe(form);
        result
    }

    fn plain_stage(&mut self, form: Form, alu: Alu, row: u16) -> u16 {
        self.known_stage(form, alu, [row; 2], Parameter(0, 0))
    }

    /// Shifts left and then right.
    fn shift(&mut self, row: u16, left: u32, right: u32, signed: bool) -> u16 {
        let alu = match signed {
            _ if left | right == 0 => return row,
            false => lanes(|bits: u32, Parameter(left, right)| bits.wrapping_shl(left).wrapping_shr(right)),
            true => lanes(|bits: i32, Parameter(left, right)| bits.wrapping_shl(left).wrapping_shr(right)),
        };
        self.known_stage(Form::Shift { is_signed: signed }, alu, [row; 2], Parameter(left, right))
    }

    pub(super) fn extract(&mut self, row: u16, part: Part, signed: bool) -> u16 {
        let (low, width) = bits_of(part);
        self.shift(row, 32 - low - width, 32 - width, signed)
    }

    /// Puts the low bits of `row` in a part of `others`.
    pub(super) fn insert(&mut self, row: u16, part: Part, others: u16) -> u16 {
        let (low, width) = bits_of(part);
        let alu = lanes(|new: u32, old: u32, Parameter(low, mask)| new.wrapping_shl(low) & mask | old & !mask);
        self.known_stage(Form::Insert, alu, [row, others], Parameter(low, u32::MAX >> (32 - width) << low))
    }

    /// Moves the low bits of `row` to a part, with zeros below it, and zeros or its sign above.
    pub(super) fn place(&mut self, row: u16, part: Part, signed: bool) -> u16 {
        let (low, width) = bits_of(part);
        self.shift(row, 32 - width, 32 - width - low, signed)
    }

    /// Clears and then flips bits of a value's highest dword.
    pub(super) fn change_signs(&mut self, row: u16, dwords: u16, clear: u32, flip: u32) -> u16 {
        let alu = match dwords {
            _ if clear | flip == 0 => return row,
            1 => lanes(|bits: u32, Parameter(clear, flip)| bits & !clear ^ flip),
            _ => lanes(|Dwords(low, high), Parameter(clear, flip)| Dwords(low, high & !clear ^ flip)),
        };
        self.known_stage(Form::ChangeSigns { dwords: dwords as u8 }, alu, [row; 2], Parameter(clear, flip))
    }

    /// For an f16, this works on its bits.
    pub(super) fn flush(&mut self, row: u16, kind: Kind) -> u16 {
        #[inline(always)]
        fn flush<T: Float>(value: T) -> T {
            value.flush()
        }
        let alu = match kind {
            Kind::F16 => lanes(half::flush),
            Kind::F16Pair => lanes(|pair: u32| pack(half::flush(pair), half::flush(pair >> 16))),
            _ => by_width!(kind, flush),
        };
        self.plain_stage(if kind == Kind::F32 { Form::FlushF32 } else { Form::Unknown }, alu, row)
    }

    pub(super) fn widen(&mut self, row: u16, word: u8) -> u16 {
        let alu = lanes(|bits: u32, Parameter(low, _)| half::widen(bits.wrapping_shr(low)));
        self.known_stage(Form::Widen, alu, [row; 2], Parameter(16 * u32::from(word), 0))
    }

    pub(super) fn narrow(&mut self, row: u16, rounding: Rounding) -> u16 {
        let saturates = self.context.mode.saturates_f16();
        if rounding == Rounding::NearestEven && !saturates {
            return self.plain_stage(Form::Narrow, lanes(half::narrow), row);
        }
        let alu = lanes(|value: f32, Parameter(rounding, saturates)| {
            let narrowed = half::narrow_toward(value, Rounding::from_bits(rounding));
            if saturates != 0 { half::saturate(narrowed, value) } else { narrowed }
        });
        self.stage(alu, [row; 2], Parameter(rounding as u32, saturates.into()))
    }

    /// Applies `mul:2`, `mul:4` or `div:2`, which also turns -0 into +0.
    pub(super) fn scale(&mut self, row: u16, kind: Kind, omod: u8) -> u16 {
        #[inline(always)]
        fn scale<T: Float>(value: T, Parameter(power, _): Parameter) -> T {
            (value * T::two_to(power as i32)).flush() + T::ZERO
        }
        let power = [0, 1, 2, -1][usize::from(omod % 4)];
        self.stage(by_width!(kind, scale), [row; 2], Parameter(power as u32, 0))
    }

    pub(super) fn clamp(&mut self, row: u16, kind: Kind) -> u16 {
        #[inline(always)]
        fn clamp<T: Float>(value: T, Parameter(nan_to_zero, _): Parameter) -> T {
            value.clamp_to_unit(nan_to_zero != 0)
        }
        let nan_to_zero = self.context.mode.clamps_nan_to_zero().into();
        let (alu, infinity) = match kind {
            Kind::F16Pair | Kind::Bf16Pair => {
                let alu = lanes(|pair: u32, Parameter(nan_to_zero, infinity)| {
                    let clamp = |bits: u32| half::clamp_to_unit(bits, infinity, nan_to_zero != 0);
                    pack(clamp(pair & 0xffff), clamp(pair >> 16))
                });
                (alu, if kind == Kind::F16Pair { half::INFINITY } else { half::BF16_INFINITY })
            }
            _ => (by_width!(kind, clamp), 0),
        };
        self.stage(alu, [row; 2], Parameter(nan_to_zero, infinity))
    }

    pub(super) fn set_host_rounding(&mut self, rounding: Rounding) {
        let handler = Handler::scalar(|cx| {
            host::set_rounding(Rounding::from_bits(cx.args.imm[0] as u32));
            Flow::Next
        });
        self.emit(handler, Args { imm: [rounding as u64, 0, 0], ..Args::default() });
    }
}
