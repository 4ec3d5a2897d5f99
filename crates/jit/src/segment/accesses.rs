//! Moves data between memory, where a lane's dwords lie together, and rows, where they lie apart.

use crate::graph::{Graph, Load, Node, Place, Value};
use crate::profile::Pattern;
use crate::vector::host::{Dwords, Qwords};
use crate::x86::avx;

/// For elements of each size, the lanes that each vector holds, such that no shuffle need cross its halves.
pub(super) fn lanes(bytes: u8) -> &'static [&'static [usize]] {
    match bytes {
        8 => &[&[0, 1, 4, 5], &[2, 3, 6, 7]],
        16 => &[&[0, 4], &[1, 5], &[2, 6], &[3, 7]],
        _ => &[&[0, 1, 2, 3, 4, 5, 6, 7]],
    }
}

/// For consecutive elements: where each of those vectors starts, and how much further on its high half is.
pub(super) fn halves(bytes: u8) -> impl Iterator<Item = (usize, usize)> {
    lanes(bytes).iter().map(move |lanes| (lanes[0] * usize::from(bytes), 4 * usize::from(bytes)))
}

fn transpose<'g>(vectors: &[Value<'g>]) -> Vec<Value<'g>> {
    let ([a, b], [c, d]) = (vectors[0].interleave(vectors[1], false), vectors[2].interleave(vectors[3], false));
    [a.interleave(c, true), b.interleave(d, true)].concat()
}

impl Place {
    pub(super) fn plus(self, bytes: usize) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }
}

/// Returns the rows.
pub(super) fn load(graph: &Graph, place: Place, pattern: Pattern, bytes: u8, is_signed: bool) -> Vec<Value<'_>> {
    let (size, read) = (usize::from(bytes), |place, load| graph.add(Node::Load(place, load)));
    let vectors = Vec::from_iter(lanes(bytes).iter().map(|&lanes| match (pattern, bytes) {
        (Pattern::Scattered, _) => read(place, Load::Gather { bytes, lanes }),
        (Pattern::Uniform, _) => read(place, Load::Regular(avx::broadcast(bytes.min(8)))),
        (Pattern::Consecutive, 1 | 2) => read(place, Load::Regular(avx::extend(bytes, is_signed))),
        (Pattern::Consecutive, 4) => read(place, Load::Regular(avx::LOAD)),
        (Pattern::Consecutive, _) => read(place.plus(lanes[0] * size), Load::Halves(4 * size)),
    }));
    let spare = 32u32.saturating_sub(8 * u32::from(bytes));
    match (pattern, bytes) {
        (Pattern::Consecutive, ..=4) => vectors,
        (_, ..=4) => vec![if is_signed { vectors[0].shift_signed(spare) } else { vectors[0] >> spare }],
        (_, 8) => {
            let Dwords { low, high } = Qwords([vectors[0], vectors[1]]).split();
            vec![low, high]
        }
        (Pattern::Uniform, _) => (0..4).map(|it| read(place.plus(4 * it), Load::Regular(avx::broadcast(4)))).collect(),
        _ => transpose(&vectors),
    }
}

/// Makes the vectors that memory holds, from rows.
pub(super) fn pack<'g>(rows: &[Value<'g>]) -> Vec<Value<'g>> {
    match *rows {
        [low, high] => Dwords { low, high }.join().0.to_vec(),
        [_, _, _, _] => transpose(rows),
        _ => rows.to_vec(),
    }
}
