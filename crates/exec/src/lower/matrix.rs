//! Matrix instructions: unpack A and B, copy C to the destination, and add the product to it. EXEC plays no part.

use wavetank_isa::{Fields, Isa, MatrixFields, Op, Operand};

use super::operands::is_vector;
use super::{Lowered, Lowerer};
use crate::host::Handler;
use crate::matrix::unpack::{self, Layout};
use crate::matrix::{Element, Shape, Side, aligned, double, exact, sums, tile};
use crate::micro_op::{Args, Flow, vector_handler};
use crate::value::Kind;
use crate::wave::{LANES, Row};

/// How products are added.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Summation {
    Integer,
    Fused,
    /// CDNA1.
    Exact,
    /// CDNA2.
    Pairwise,
    /// CDNA3 and CDNA4.
    Aligned,
    /// `f8f6f4`.
    Scaled,
}

/// Each lane reads lane `(lane & kept) + offset`, modulo 64.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Permutation {
    kept: u16,
    offset: u16,
}

impl Permutation {
    const NONE: Permutation = Permutation { kept: 63, offset: 0 };

    fn of(shape: &Shape, side: Side, fields: &MatrixFields) -> Permutation {
        let (kept, offset) = match (side, u16::from(fields.blgp)) {
            _ if shape.sparse || shape.mixed => return Permutation::NONE,
            (Side::A, _) => {
                // Neighbouring blocks form groups, and all of a group read the one that `abid` picks.
                let within_group = shape.blocks.min(1 << fields.cbsz) - 1;
                (63 & !(within_group * shape.size), (u16::from(fields.abid) & within_group) * shape.size)
            }
            (Side::B, 0) => return Permutation::NONE,
            (Side::B, half @ 1..=2) => (31, 32 * (half - 1)),
            (Side::B, 3) => (63, 16),
            (Side::B, quarter) => (15, 16 * (quarter - 4)),
        };
        Permutation { kept, offset }
    }
}

impl Lowerer<'_> {
    pub(super) fn matrix(&mut self) -> Lowered {
        // `v_mfma_ld_scale_b32`, with no instruction after it that takes its scales.
        let Fields::Matrix(fields) = self.instruction.fields else {
            return if self.instruction.op == Op::V_MFMA_LD_SCALE_B32 { Ok(()) } else { Err(self.unsupported()) };
        };
        let shape = Shape::of(self.instruction.op, self.settings.isa, &fields);
        let shape = shape.ok_or_else(|| self.unsupported_with("a reserved format in cbsz or blgp"))?;
        let dst = self.registers(self.instruction.dst, shape.result_rows())?;
        if shape.a == Element::F64 {
            return self.double_matrix(&shape, &fields, dst);
        }
        let summation = self.summation(&shape, &fields);
        for side in [Side::A, Side::B] {
            self.unpack_matrix(&shape, side, &fields, summation)?;
        }
        if shape.sparse {
            self.unpack_indices(&shape, &fields)?;
        } else {
            self.copy_accumulator(dst, shape.result_rows(), Kind::F32)?;
        }
        let handler =
            if shape.sparse { self.adder::<true>(&shape, summation) } else { self.adder::<false>(&shape, summation) };
        self.emit(handler, tile::args(&shape, dst));
        Ok(())
    }

    fn summation(&self, shape: &Shape, fields: &MatrixFields) -> Summation {
        match (shape.a, self.settings.isa) {
            (Element::I8, _) => Summation::Integer,
            _ if fields.scale[0] != Operand::None => Summation::Scaled,
            _ if self.settings.fast_mfma => Summation::Fused,
            _ if shape.mixed => Summation::Scaled,
            (Element::F32, _) => Summation::Fused,
            (_, Isa::Gfx908) => Summation::Exact,
            (_, Isa::Gfx90a) => Summation::Pairwise,
            _ => Summation::Aligned,
        }
    }

    fn adder<const SPARSE: bool>(&self, shape: &Shape, summation: Summation) -> Handler {
        // Before CDNA3, a group is what one lane holds.
        let in_pairs = Layout::of(shape, Side::A).items == 2;
        match summation {
            Summation::Integer => sums::integer::<SPARSE>(),
            Summation::Fused => sums::fused::<SPARSE>(shape.a.has_exact_products()),
            Summation::Exact if in_pairs => exact::handler::<2>(),
            Summation::Exact => exact::handler::<4>(),
            Summation::Pairwise if in_pairs => sums::pairwise::<2>(),
            Summation::Pairwise => sums::pairwise::<4>(),
            Summation::Aligned if shape.a.bits() == 8 => aligned::handler::<16, SPARSE>(),
            Summation::Aligned if shape.a == Element::Xf32 || shape.depth == 4 => aligned::handler::<4, false>(),
            Summation::Aligned => aligned::handler::<8, SPARSE>(),
            Summation::Scaled if self.settings.fast_mfma => sums::scaled::<f32>(),
            Summation::Scaled => sums::scaled::<f64>(),
        }
    }

    fn unpack_matrix(&mut self, shape: &Shape, side: Side, fields: &MatrixFields, summation: Summation) -> Lowered {
        let layout = Layout::of(shape, side);
        let mut row = self.registers(self.instruction.src[side as usize], layout.rows())?;
        let permutation = Permutation::of(shape, side, fields);
        if permutation != Permutation::NONE {
            let src = [row, layout.rows(), permutation.kept, permutation.offset];
            row = self.temporary_rows(layout.rows());
            self.emit(unpack::permute(), Args { dst: row, src, ..Args::default() });
        }
        let args = layout.args(row, layout.element.min_exponent() as u64);
        self.emit(unpack::values(layout.element).ok_or_else(|| self.unsupported())?, args);
        match summation {
            Summation::Fused if layout.element == Element::F32 && self.context.mode.flushes_inputs(Kind::F32) => {
                self.emit(unpack::flush(), args);
            }
            Summation::Integer | Summation::Fused | Summation::Aligned => {}
            Summation::Exact => self.emit(unpack::survey(), args),
            Summation::Pairwise => self.emit(unpack::flush(), args),
            Summation::Scaled => {
                const UNIT_SCALE: Operand = Operand::Literal(127);
                let (scale, first_bit) = match fields.scale[side as usize] {
                    Operand::None => (UNIT_SCALE, 0),
                    // A floating-point constant gives its exponent.
                    scale @ Operand::Float(_) => (scale, 23),
                    scale => (scale, 8 * fields.scale_byte[side as usize]),
                };
                let row = if is_vector(scale) { self.registers(scale, 1)? } else { self.fetch(scale, Kind::F32, 0)? };
                self.emit(unpack::scales(), layout.args(row, first_bit.into()));
            }
        }
        Ok(())
    }

    fn unpack_indices(&mut self, shape: &Shape, fields: &MatrixFields) -> Lowered {
        let layout = Layout::of(shape, Side::A);
        let set = if fields.cbsz & 3 == 0 { fields.abid } else { 0 };
        let first_bit = u64::from(set) * 2 * u64::from(layout.items) % 32;
        self.emit(unpack::positions(), layout.args(self.registers(self.instruction.src[2], 1)?, first_bit));
        Ok(())
    }

    fn double_matrix(&mut self, shape: &Shape, fields: &MatrixFields, dst: u16) -> Lowered {
        let mut args = Args { dst, ..Args::default() };
        for side in 0..2 {
            let from = self.registers(self.instruction.src[side], 2)?;
            // Copied if C is about to overwrite it.
            let overlaps = from < dst + shape.result_rows() && dst < from + 2;
            args.src[side] = if overlaps { self.temporary_rows(2) } else { from };
            self.copy_matrix_rows(args.src[side], from, 2);
        }
        self.copy_accumulator(dst, shape.result_rows(), Kind::F64)?;
        args.imm[0] = if self.settings.isa.is_cdna3_or_later() { fields.blgp.into() } else { 0 };
        self.emit(if shape.size == 4 { double::handler::<4>() } else { double::handler::<16>() }, args);
        Ok(())
    }

    fn copy_accumulator(&mut self, dst: u16, rows: u16, kind: Kind) -> Lowered {
        let accumulator = self.instruction.src[2];
        if is_vector(accumulator) {
            self.copy_matrix_rows(dst, self.registers(accumulator, rows)?, rows);
            return Ok(());
        }
        let value = self.uniform(accumulator, kind)?;
        let words = [value, if kind == Kind::F64 { value.high_half() } else { value }];
        let fill = vector_handler!(|cx| {
            for row in 0..cx.args.src[2] {
                *cx.wave.row_mut(cx.args.dst + row) = Row([cx.scalar(usize::from(row % 2)); LANES]);
            }
            Flow::Next
        });
        self.emit(fill, Args { dst, src: [rows; 4], ..Args::default() }.with_scalars(words));
        Ok(())
    }

    /// The two ranges may overlap.
    fn copy_matrix_rows(&mut self, dst: u16, from: u16, rows: u16) {
        let copy = Handler::scalar(|cx| {
            cx.wave.rows.copy_within(usize::from(cx.args.src[0])..usize::from(cx.args.src[1]), cx.args.dst.into());
            Flow::Next
        });
        if dst != from {
            self.emit(copy, Args { dst, src: [from, from + rows, 0, 0], ..Args::default() });
        }
    }
}
