//! Follows a segment's micro-ops through the registers, to the values that must be stored.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Version, accesses};
use crate::graph::{Graph, Id, Node, Place, Value};
use crate::layout::EXEC;
use crate::{Set, Transfer, VectorOp, vector};

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Row(u16, Id),
    /// Its number in `Body::masks`.
    Mask(usize, Id),
    /// The high half goes so much further on than the low one.
    Store(Place, usize, Id),
    /// Puts a vector among those that the next scatter takes.
    Stage(usize, Id),
    Scatter { place: Place, bytes: u8, adds: bool },
}

impl Effect {
    pub fn operand(self) -> Option<Id> {
        match self {
            Effect::Row(_, id) | Effect::Mask(_, id) | Effect::Store(_, _, id) | Effect::Stage(_, id) => Some(id),
            Effect::Scatter { .. } => None,
        }
    }
}

pub(super) struct Body {
    pub nodes: Vec<Node>,
    pub effects: Vec<Effect>,
    /// The slots of the masks that it makes.
    pub masks: Vec<u8>,
}

impl Body {
    pub fn new(version: &Version) -> Body {
        let (graph, live) = (Graph::default(), version.task.live);
        let mut rows: HashMap<u16, (usize, Value)> = HashMap::default();
        let (mut masks, mut effects) = (BTreeMap::new(), Vec::new());
        let ops = version.task.steps.iter().flat_map(|&step| version.plan.steps[step].vector_ops());
        for (time, op) in ops.enumerate() {
            let row = |row: u16| rows.get(&row).map_or_else(|| graph.add(Node::Row(row)), |(_, value)| *value);
            match op {
                VectorOp::Arithmetic(arithmetic) => {
                    let mask = |slot| masks.get(&slot).map_or_else(|| graph.add(Node::MaskByte(slot)).expand(), |(_, it)| *it);
                    let outcome = vector::compute(&graph, arithmetic, row, mask).expect("the plan has only what is supported");
                    let dwords = [outcome.value.low, outcome.value.high].map(|value| (time, value));
                    rows.extend((arithmetic.dst..arithmetic.dst + arithmetic.dwords).zip(dwords));
                    masks.extend(arithmetic.mask_dst.map(|slot| (slot, (time, outcome.mask))));
                }
                VectorOp::Access(access) => {
                    let guards = &version.task.guards;
                    let guard = guards.iter().position(|guard| guard.covers(access)).expect("each access has a guard");
                    let mut loaded = Vec::new();
                    for &piece in &access.pieces {
                        let place = Place { guard, offset: (piece.offset - guards[guard].span.start) as usize };
                        let (pattern, data) = (version.patterns[guard], piece.first_row..piece.first_row + piece.dwords());
                        if let Transfer::Load { is_signed } = access.transfer {
                            // A load is put off until it is used, so one that is only stored comes last.
                            let values = accesses::load(&graph, place, pattern, piece.bytes, is_signed);
                            loaded.extend(data.zip(values).map(|(row, value)| (row, (usize::MAX / 2 + time, value))));
                        } else {
                            let (data, adds) = (Vec::from_iter(data.map(row)), access.transfer == Transfer::Add);
                            let stores = accesses::store(place, pattern, piece.bytes, adds, &data);
                            effects.extend(stores.into_iter().map(|effect| ((time, 0), effect)));
                        }
                    }
                    rows.extend(loaded);
                }
            }
        }
        for (&row, &(time, mut value)) in rows.iter().filter(|(row, _)| live.active.has_row(**row)) {
            if !version.is_whole && live.inactive.has_row(row) {
                value = graph.add(Node::MaskByte(EXEC)).expand().select(value, graph.add(Node::Row(row)));
            }
            effects.push(((time, row), Effect::Row(row, value.id)));
        }
        masks.retain(|&slot, _| live.active.meets(Set::slots(slot, 2)));
        let outputs = masks.values().enumerate();
        effects.extend(outputs.map(|(number, (time, mask))| ((*time, 0), Effect::Mask(number, mask.signs().id))));
        effects.sort_by_key(|(order, _)| *order);
        let (effects, masks) = (effects.into_iter().map(|(_, effect)| effect).collect(), masks.into_keys().collect());
        drop(rows);
        Body { nodes: graph.into_nodes(), effects, masks }
    }
}
