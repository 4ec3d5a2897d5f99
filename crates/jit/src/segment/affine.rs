//! A quicker guard, for addresses that rise evenly within each group. It computes them for the groups' first lanes
//! alone, which make one vector, and checks at the last lanes that no step has broken the pattern.

use foldhash::HashMap;
use wavetank_isa::Op::{self, *};

use super::body::Effect;
use super::{Version, guard};
use crate::graph::{Form, Graph, Node, Value};
use crate::profile::MAX_STRIDE;
use crate::vector::host::{Dwords, SIGN};
use crate::vector::{self, Outcome};
use crate::x86::avx;
use crate::{Address, Arithmetic, Operation, Source, VectorOp};

/// A row in which each group is its first lane plus multiples of the stride, unless there are doubts.
#[derive(Clone, Copy)]
struct Line<'g> {
    first: Value<'g>,
    stride: u32,
    doubts: Value<'g>,
}

impl<'g> Line<'g> {
    fn at(self, lane: u32) -> Value<'g> {
        self.first + lane * self.stride
    }

    fn root(graph: &'g Graph, row: u16, stride: u32) -> Line<'g> {
        let mut line = Line { first: graph.add(Node::Leader(row, 0)), stride, doubts: graph.splat(0) };
        for group in 0..8 {
            let leader = graph.add(Node::Leader(row, group));
            line.doubts = line.doubts | (leader + guard::ramp(graph, stride)) ^ graph.add(Node::Group(row, group));
            if group > 0 {
                line.first = line.first.apply(avx::BLEND_DWORDS, Form::Binary, [leader; 2], Some(1 << group));
            }
        }
        line
    }
}

/// Why a result's stride can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Proof {
    /// The operation is linear, modulo 2^32.
    Linear,
    /// It can stray in only one direction while no input wraps, so it is enough that both ends agree.
    Monotonic,
    /// It works on bits, so both ends must agree and the lanes must differ only in three bits of their own.
    Aligned,
}

#[derive(Default)]
struct Lines<'g> {
    rows: HashMap<u16, Line<'g>>,
    /// Those that are the same throughout each group.
    masks: HashMap<u8, Line<'g>>,
}

pub(super) fn checks(graph: &Graph, version: &Version) -> Option<Vec<Effect>> {
    let Version { task, plan, .. } = version;
    let roots = task.roots.iter().zip(version.strides.as_ref().filter(|_| !task.guards.is_empty())?);
    let mut lines = Lines::default();
    lines.rows.extend(roots.map(|(&row, &stride)| (row, Line::root(graph, row, stride))));
    let (mut effects, mut doubts, mut strays) = (Vec::new(), graph.splat(0), graph.splat(0));
    let mut numbers = task.guard_of_access.iter();
    for op in task.steps.iter().flat_map(|&step| plan.steps[step].vector_ops()) {
        let access = match op {
            VectorOp::Arithmetic(arithmetic) => {
                lines.follow(graph, arithmetic);
                continue;
            }
            VectorOp::Access(access) => access,
        };
        let number = *numbers.next()?;
        if number == effects.len() {
            let (guard, low) = (&task.guards[number], *lines.rows.get(&access.address.row())?);
            let high = match access.address {
                Address::Wide { row } => *lines.rows.get(&(row + 1)).filter(|high| high.stride == 0)?,
                _ => low,
            };
            (version.patterns[number].stride(guard)? == low.stride).then_some(())?;
            let [first, last] = [0, 7].map(|lane| guard::locate(guard, Dwords { low: low.at(lane), high: high.first }));
            (doubts, strays) = (doubts | low.doubts | high.doubts, strays | first.1 | last.1);
            effects.push(Effect::Keep(number, first.0.id));
        }
        let loaded = access.pieces.iter().filter(|_| !access.is_write());
        loaded.flat_map(|it| it.first_row..it.first_row + it.dwords()).for_each(|row| _ = lines.rows.remove(&row));
    }
    effects.extend(
        [(doubts, true), (strays, false)].map(|(it, is_misshapen)| Effect::Fail { if_any: it.id, is_misshapen }),
    );
    Some(effects)
}

impl<'g> Lines<'g> {
    fn follow(&mut self, graph: &'g Graph, arithmetic: &Arithmetic) {
        let results = self.results(graph, arithmetic);
        for (dword, row) in (arithmetic.dst..arithmetic.dst + arithmetic.dwords).enumerate() {
            _ = results.map_or(self.rows.remove(&row), |lines| self.rows.insert(row, lines[dword]));
        }
        if let Some(slot) = arithmetic.mask_dst {
            _ = results.map_or(self.masks.remove(&slot), |lines| self.masks.insert(slot, lines[2]));
        }
    }

    /// The low dword, the high dword and the mask.
    fn results(&self, graph: &'g Graph, arithmetic: &Arithmetic) -> Option<[Line<'g>; 3]> {
        let (mut inputs, mut strides) = (Vec::new(), [0; 4]);
        for (source, stride) in arithmetic.sources.iter().zip(&mut strides) {
            match *source {
                Source::Rows { first, dwords } => {
                    inputs.push(*self.rows.get(&first)?);
                    *stride = self.rows[&first].stride;
                    if dwords > 1 {
                        inputs.push(*self.rows.get(&(first + 1)).filter(|high| high.stride == 0)?);
                    }
                }
                Source::Mask(slot) => inputs.push(*self.masks.get(&slot)?),
                Source::Scalar { .. } | Source::None => {}
            }
        }
        let sources =
            |lane| vector::sources(graph, arithmetic, |row| self.rows[&row].at(lane), |it| self.masks[&it].first);
        let (stride, proof) = match arithmetic.operation {
            _ if strides == [0; 4] => (0, Proof::Linear),
            Operation::Copy => (strides[0], Proof::Linear),
            Operation::Instruction { op, .. } => rule(op, strides, sources(0).map(|source| source.low.constant()))?,
            _ => return None,
        };
        (stride <= MAX_STRIDE).then_some(())?;
        let parts = |lane| {
            vector::compute(arithmetic, sources(lane)).map(|Outcome { value, mask }| [value.low, value.high, mask])
        };
        let (first, last) = (parts(0)?, parts(7)?);
        let doubts = inputs.iter().fold(graph.splat(0), |doubts, input| match proof {
            Proof::Monotonic if input.stride > 0 => doubts | input.doubts | (input.first ^ input.at(7)) & SIGN,
            Proof::Aligned => doubts | input.doubts | input.first & (7 * input.stride),
            _ => doubts | input.doubts,
        });
        Some([(0, stride), (1, 0), (2, 0)].map(|(part, stride)| {
            let error = if proof == Proof::Linear { graph.splat(0) } else { (first[part] + 7 * stride) ^ last[part] };
            Line { first: first[part], stride, doubts: doubts | error }
        }))
    }
}

/// The stride of the result's low dword, from those of the sources, and their values where they are constant.
fn rule(op: Op, [a, b, c, _]: [u32; 4], [first, second, third, _]: [Option<u32>; 4]) -> Option<(u32, Proof)> {
    use Proof::*;
    let left = |stride: u32, count: Option<u32>| stride.checked_mul(1u32.checked_shl(count?)?);
    let product = match (a, b) {
        (0, 0) => Some(0),
        (0, _) => first.and_then(|factor| factor.checked_mul(b)),
        (_, 0) => second.and_then(|factor| factor.checked_mul(a)),
        _ => None,
    };
    // The three bits in which the lanes differ.
    let only = |one: u32, other: u32| (one.min(other) == 0 && (one | other).is_power_of_two()).then_some(one | other);
    let masked = |stride: u32, mask: u32| match mask & (7 * stride) {
        0 => Some(0),
        kept => (kept == 7 * stride).then_some(stride),
    };
    let right = |stride: u32, count: u32| masked(only(stride, 0)?, u32::MAX.checked_shl(count)?).map(|it| it >> count);
    Some(match op {
        V_ADD_U32 | V_ADD_I32 => (a + b, Linear),
        V_ADD3_U32 => (a + b + c, Linear),
        V_SUB_U32 | V_SUB_I32 => (a.checked_sub(b)?, Linear),
        V_SUBREV_U32 => (b.checked_sub(a)?, Linear),
        V_LSHLREV_B32 => (left(b, first)?, Linear),
        V_LSHL_ADD_U32 if a == 0 && b == 0 => (c, Linear),
        V_LSHL_ADD_U32 => (left(a, second)?.checked_add(c)?, Linear),
        V_ADD_LSHL_U32 => (left(a + b, third)?, Linear),
        V_MUL_LO_U32 => (product?, Linear),
        V_MUL_U32_U24 | V_MUL_I32_I24 => (product?, Monotonic),
        V_MAD_U32_U24 | V_MAD_I32_I24 | V_MAD_U64_U32 | V_MAD_I64_I32 => (product?.checked_add(c)?, Monotonic),
        V_ADD_CO_U32 | V_ADDC_CO_U32 => (a + b, Monotonic),
        V_LSHLREV_B64 => (left(b, first)?, Monotonic),
        V_LSHL_ADD_U64 => (left(a, second.filter(|count| *count < 8))?.checked_add(c)?, Monotonic),
        V_LSHRREV_B32 | V_ASHRREV_I32 if right(b, first?)? == 0 => (0, Monotonic),
        V_LSHRREV_B32 | V_ASHRREV_I32 => (right(b, first?)?, Aligned),
        V_OR_B32 => (only(a, b)?, Aligned),
        V_LSHL_OR_B32 => (only(left(a, second).filter(|it| *it <= MAX_STRIDE)?, c)?, Aligned),
        V_AND_B32 => (masked(only(a, b)?, first.or(second)?)?, Aligned),
        V_BFE_U32 => (masked(right(a, second?)?, 1u32.checked_shl(third?)? - 1)?, Aligned),
        _ => return None,
    })
}
