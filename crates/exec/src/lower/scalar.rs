//! Scalar ALU instructions.

use wavetank_isa::{Encoding, Op, Operand, sreg};

use super::operands::{Uniform, register_count};
use super::{Lowered, Lowerer};
use crate::host::Handler;
use crate::meaning::scalar::Scalar;
use crate::micro_op::{Args, Flow};
use crate::native::Form;
use crate::value::Kind;

impl Lowerer<'_> {
    pub(super) fn scalar_alu(&mut self, meaning: Scalar) -> Lowered {
        let (dst, [mut first, second, _]) = (self.instruction.dst, self.instruction.src);
        if self.instruction.encoding == Encoding::Sopk {
            let (bits, is_unsigned) = (self.immediate(), self.instruction.op.name().ends_with("_u32"));
            first = Operand::Literal(if is_unsigned { bits.into() } else { bits as i16 as u32 });
        }
        let operands = if meaning.reads_destination { [dst, first] } else { [first, second] };
        let sources = [self.uniform(operands[0], meaning.sources[0])?, self.uniform(operands[1], meaning.sources[1])?];
        self.emit_scalar(meaning, self.scalar_destination(dst, register_count(dst))?, sources);
        self.describe(Form::Meaning { uniform: 0b11 });
        Ok(())
    }

    pub(super) fn emit_scalar(&mut self, meaning: Scalar, dst: u8, sources: [Uniform; 2]) {
        self.emit(meaning.handler, Args { dst: dst.into(), ..Args::default() }.with_scalars(sources));
    }

    /// `s_movrels` and `s_movreld`. Out of range, the source is `s0` and the write is dropped, as on hardware.
    pub(super) fn move_relative(&mut self) -> Lowered {
        let handler = Handler::scalar(|cx| {
            let (dwords, indexes_source) = (u32::from(cx.args.src[2]), cx.args.src[3] != 0);
            let indexed = |slot: u16| {
                let slot = u32::from(slot).saturating_add(cx.wave.scalar(sreg::M0));
                (slot.saturating_add(dwords) <= sreg::FLAT_SCRATCH.into()).then_some(slot as u8)
            };
            let (value, dst) = match indexes_source {
                true => (cx.wave.pair(indexed(cx.args.src[0]).unwrap_or(0)), Some(cx.args.dst as u8)),
                false => (cx.pair(0), indexed(cx.args.dst)),
            };
            match dst {
                Some(dst) if dwords == 1 => cx.wave.set_scalar(dst, value as u32),
                Some(dst) => cx.wave.set_pair(dst, value),
                None => {}
            }
            Flow::Next
        });
        let dwords = register_count(self.instruction.dst);
        let source = self.uniform(self.instruction.src[0], if dwords == 1 { Kind::Int32 } else { Kind::Uint64 })?;
        let indexes_source = matches!(self.instruction.op, Op::S_MOVRELS_B32 | Op::S_MOVRELS_B64);
        let (dst, src) =
            (self.scalar_destination(self.instruction.dst, dwords)?.into(), [0, 0, dwords, indexes_source.into()]);
        self.emit(handler, Args { dst, src, ..Args::default() }.with_scalars([source; 2]));
        Ok(())
    }
}
