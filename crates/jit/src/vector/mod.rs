//! Vector arithmetic in the host's operations. Each must give its handler's bits, NaNs included.

mod compare;
mod float;
pub(crate) mod host;
mod integer;
pub(crate) mod usual;

use self::host::Dwords;
use crate::graph::{Form, Graph, Node, Value};
use crate::x86::{Vex, avx};
use crate::{Arithmetic, Operation, Scalar, Source};

/// What an operation gives, of which the instruction takes what it has a place for.
pub(crate) struct Outcome<'g> {
    pub value: Dwords<'g>,
    pub mask: Value<'g>,
}

impl<'g> From<Value<'g>> for Outcome<'g> {
    fn from(value: Value<'g>) -> Self {
        Outcome { value: Dwords { low: value, high: value }, mask: value }
    }
}

impl<'g> From<Dwords<'g>> for Outcome<'g> {
    fn from(value: Dwords<'g>) -> Self {
        Outcome { value, mask: value.low }
    }
}

pub(crate) fn is_supported(arithmetic: &Arithmetic) -> bool {
    let graph = Graph::default();
    let sources = sources(&graph, arithmetic, |row| graph.add(Node::Row(row)), |slot| graph.add(Node::MaskByte(slot)));
    compute(arithmetic, sources).is_some()
}

pub(crate) fn sources<'g>(
    graph: &'g Graph,
    arithmetic: &Arithmetic,
    row: impl Fn(u16) -> Value<'g>,
    mask: impl Fn(u8) -> Value<'g>,
) -> [Dwords<'g>; 4] {
    arithmetic.sources.map(|source| {
        let dword = |index: u8| match source {
            Source::Rows { first, dwords } if dwords > index.into() => row(first + u16::from(index)),
            Source::Scalar { value: Scalar::Slot(slot), dwords } if dwords > index.into() => {
                graph.add(Node::Slot(slot + index))
            }
            Source::Scalar { value: Scalar::Constant(value), .. } => graph.splat((value >> (32 * index)) as u32),
            Source::Mask(slot) => mask(slot),
            _ => graph.splat(0),
        };
        Dwords { low: dword(0), high: dword(1) }
    })
}

pub(crate) fn compute<'g>(arithmetic: &Arithmetic, sources: [Dwords<'g>; 4]) -> Option<Outcome<'g>> {
    let Dwords { low: value, high } = sources[0];
    Some(match arithmetic.operation {
        Operation::Instruction { op, is_ieee } => {
            return integer::compute(op, sources)
                .or_else(|| float::compute(op, is_ieee, sources))
                .or_else(|| compare::compute(op, sources).map(Outcome::from));
        }
        Operation::Copy => sources[0].into(),
        Operation::Shift { left, right, is_signed: false } => (value << left >> right).into(),
        Operation::Shift { left, right, is_signed: true } => (value << left).shift_signed(right).into(),
        Operation::Insert { low, mask } => ((value << low) & mask | sources[1].low & !mask).into(),
        Operation::ChangeSigns { clear, flip } if arithmetic.dwords == 1 => (value & !clear ^ flip).into(),
        Operation::ChangeSigns { clear, flip } => {
            let [clear, flip] = [!clear, flip].map(|bits| value.like(bits));
            let (kept, flipped) =
                (Dwords { low: value.like(u32::MAX), high: clear }, Dwords { low: value.like(0), high: flip });
            Dwords { low: value, high }
                .join()
                .zip(kept.join(), |a, b| a & b)
                .zip(flipped.join(), |a, b| a ^ b)
                .split()
                .into()
        }
        // This makes a signalling NaN quiet, so no instruction that would tell the difference is compiled.
        Operation::Widen { low } => {
            let half = if low == 0 { value & 0xffff } else { value >> low };
            half.binary(Vex::new(1, 2, 0x2b), half).permute_qwords(0b1000).unary(Vex::new(1, 2, 0x13), None).into()
        }
        Operation::Narrow => {
            let halves = value.apply(Vex::new(1, 3, 0x1d), Form::Narrowing, [value; 2], Some(0));
            halves.unary(avx::extend(2, false), None).into()
        }
        Operation::FlushF32 => float::flush(value).into(),
    })
}
