//! Checks, before a segment changes anything, that every active lane's accesses lie in their window and in the
//! expected pattern. It keeps each lane's offset in the window. A lane that is switched off gets the offset zero if
//! the addresses are scattered. Otherwise it is read along with its group, and so is checked too.

use super::Version;
use super::body::Effect;
use crate::graph::{Graph, Node, Value};
use crate::plan::Guard;
use crate::profile::Pattern;
use crate::vector::host::{Dwords, SIGN};
use crate::x86::avx;
use crate::{Address, Scalar};

pub(super) fn checks<'g>(graph: &'g Graph, version: &Version, addresses: &[Dwords<'g>]) -> Vec<Effect> {
    let active = version.active(graph);
    let (mut effects, mut errors, mut doubts) = (Vec::new(), graph.splat(0), graph.splat(0));
    for (number, (guard, &address)) in version.task.guards.iter().zip(addresses).enumerate() {
        let (offsets, strays) = locate(guard, address);
        errors = errors | strays;
        let Some(stride) = version.patterns[number].stride(guard) else {
            effects.push(Effect::Keep(number, (offsets & active).id));
            continue;
        };
        let irregular = (offsets - offsets.unary(avx::broadcast(4), None)) ^ ramp(graph, stride);
        match version.is_whole {
            true => errors = errors | irregular,
            false => doubts = doubts | irregular | strays,
        }
        effects.push(Effect::Keep(number, offsets.id));
    }
    let failures = [(errors & active, false), (doubts, true)].into_iter().filter(|(it, _)| it.constant() != Some(0));
    effects.extend(failures.map(|(it, is_misshapen)| Effect::Fail { if_any: it.id, is_misshapen }));
    effects
}

pub(super) fn ramp(graph: &Graph, stride: u32) -> Value<'_> {
    if stride == 0 {
        graph.splat(0)
    } else {
        graph.add(Node::Constant(std::array::from_fn(|lane| lane as u32 * stride)))
    }
}

/// The offsets of the guard's span in its window, and something other than zero where that leaves the window.
pub(super) fn locate<'g>(guard: &Guard, Dwords { mut low, mut high }: Dwords<'g>) -> (Value<'g>, Value<'g>) {
    let graph = low.graph;
    let [start, end] = guard.window();
    let [start, page, end] = [start, start.plus(4), end].map(|dword| graph.add(Node::Field(dword)));
    let slot = |number: u8| graph.add(Node::Slot(number));
    let add = |low: Value<'g>, base: Dwords<'g>| (low + base.low, base.high - base.low.exceeds(low + base.low, false));
    let mut refused = graph.splat(0);
    match guard.address {
        Address::Based { base, .. } => (low, high) = add(low, Dwords { low: slot(base), high: slot(base + 1) }),
        Address::InBuffer { resource, shift, .. } => {
            let [base_low, base_high, records, flags] = [0, 1, 2, 3].map(|dword| slot(resource + dword));
            // It is swizzled, adds the lane's number, is unbound, or does not hold the span.
            let end = graph.splat(guard.span.end as u32);
            refused =
                base_high & SIGN | flags & (1 << 23) | (flags & (0xf << 15)).equals(0) | end.exceeds(records, false);
            refused = refused | low.exceeds(records - end, false);
            let shift = match shift {
                Scalar::Slot(number) => slot(number),
                Scalar::Constant(value) => graph.splat(value as u32),
            };
            let (base_low, base_high) = add(shift, Dwords { low: base_low, high: base_high & 0xffff });
            (low, high) = add(low, Dwords { low: base_low, high: base_high });
        }
        Address::Lds { .. } if guard.is_aligned => refused = low & 3,
        Address::Lds { .. } | Address::Wide { .. } => {}
    }
    let (first, len) = (graph.splat(guard.span.start as u32), graph.splat(guard.span.len() as u32));
    let (offsets, elsewhere) = match guard.address {
        Address::Lds { .. } => (low + first, graph.splat(0)),
        _ => (low + (first - start), high ^ page),
    };
    let limit = end - start - len;
    // A window has less than 2 GiB, so the limit is negative if it is too small.
    (offsets, offsets.greatest(limit, false) ^ limit.greatest(0, true) | elsewhere | refused)
}

impl Pattern {
    pub(super) fn stride(self, guard: &Guard) -> Option<u32> {
        match self {
            Pattern::Uniform => Some(0),
            Pattern::Consecutive => Some(guard.bytes.into()),
            Pattern::Scattered => None,
        }
    }
}
