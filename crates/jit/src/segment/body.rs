//! Follows a segment's micro-ops through the registers, to the values that must be stored.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::stores::Store;
use super::{Version, accesses};
use crate::frame::MAX_GUARDS;
use crate::graph::{Graph, Id, Node, Place, Value};
use crate::profile::Pattern;
use crate::vector::host::Dwords;
use crate::vector::usual;
use crate::{Access, Arithmetic, Set, Transfer, VectorOp, vector};

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Row(u16, Id),
    /// Its number in `Body::masks`.
    Mask(usize, Id),
    /// The high half goes so much further on than the low one.
    Store(Place, usize, Id),
    /// Puts it in one of the frame's rows, for a later loop.
    Keep(usize, Id),
    /// Leaves the loop, for a slower way.
    Fail {
        if_any: Id,
        is_misshapen: bool,
    },
    /// Only has it computed at this point, so that its operands need not wait.
    Reach(Id),
}

impl Effect {
    pub fn operand(self) -> Id {
        use Effect::*;
        let (Row(_, id) | Mask(_, id) | Store(_, _, id) | Keep(_, id) | Reach(id) | Fail { if_any: id, .. }) = self;
        id
    }
}

#[derive(Default)]
pub(super) struct Body<'g> {
    pub effects: Vec<Effect>,
    /// The slots of the masks that it makes.
    pub masks: Vec<u8>,
    /// One for each guard.
    pub addresses: Vec<Dwords<'g>>,
    /// Those that must wait until every group has done its loads.
    pub stores: Vec<Store>,
    /// The guards through which the loop itself reaches memory.
    pub touched: Vec<usize>,
    /// Whether some of it would be shorter for usual operands.
    pub has_shortcuts: bool,
}

/// Values have the time at which they are best stored.
struct Tracer<'g, 'v> {
    graph: &'g Graph,
    version: &'v Version<'v>,
    rows: HashMap<u16, (usize, Value<'g>)>,
    masks: BTreeMap<u8, (usize, Value<'g>)>,
    effects: Vec<((usize, u16), Effect)>,
    kept_rows: usize,
    may_assume: bool,
    assumptions: Vec<Value<'g>>,
    body: Body<'g>,
}

impl<'g> Body<'g> {
    /// One that `may_assume` usual operands fails, before any other effect, if they are not.
    pub fn new(graph: &'g Graph, version: &Version, may_assume: bool) -> Body<'g> {
        let (rows, masks, effects, assumptions, body) = Default::default();
        let mut tracer =
            Tracer { graph, version, rows, masks, effects, kept_rows: MAX_GUARDS, may_assume, assumptions, body };
        let mut guards = version.task.guard_of_access.iter();
        for (time, op) in version.task.steps.iter().flat_map(|&step| version.plan.steps[step].vector_ops()).enumerate()
        {
            match op {
                VectorOp::Arithmetic(arithmetic) => tracer.compute(time, arithmetic),
                VectorOp::Access(access) => {
                    tracer.access(time, access, *guards.next().expect("each access has a guard"))
                }
            }
        }
        tracer.finish()
    }
}

impl<'g> Tracer<'g, '_> {
    fn row(&self, row: u16) -> Value<'g> {
        self.rows.get(&row).map_or_else(|| self.graph.add(Node::Row(row)), |(_, value)| *value)
    }

    fn mask(&self, slot: u8) -> Value<'g> {
        self.masks.get(&slot).map_or_else(|| self.graph.add(Node::MaskByte(slot)).expand(), |(_, mask)| *mask)
    }

    fn compute(&mut self, time: usize, arithmetic: &Arithmetic) {
        let sources = vector::sources(self.graph, arithmetic, |row| self.row(row), |slot| self.mask(slot));
        let usual = usual::compute(arithmetic, sources, &mut self.assumptions).filter(|_| self.may_assume);
        let outcome =
            usual.or_else(|| vector::compute(arithmetic, sources)).expect("a plan has only what is supported");
        let dwords = [outcome.value.low, outcome.value.high].map(|value| (time, value));
        self.rows.extend((arithmetic.dst..arithmetic.dst + arithmetic.dwords).zip(dwords));
        self.masks.extend(arithmetic.mask_dst.map(|slot| (slot, (time, outcome.mask))));
    }

    fn access(&mut self, time: usize, access: &Access, guard: usize) {
        let Version { task, patterns, is_whole, .. } = self.version;
        if guard == self.body.addresses.len() {
            let [low, high] = [0, 1].map(|dword| self.row(access.address.row() + dword));
            self.body.addresses.push(Dwords { low, high });
        }
        // Groups take turns, so a store must wait if it could meet another group's access.
        let is_alike = |other: &&usize| task.guards[**other].address.is_in_lds() == access.address.is_in_lds();
        let is_alone = task.guard_of_access.iter().filter(is_alike).count() == 1;
        let waits = access.is_write()
            && !(is_alone
                && *is_whole
                && patterns[guard] == Pattern::Consecutive
                && access.transfer == Transfer::Store);
        if !waits && !self.body.touched.contains(&guard) {
            self.body.touched.push(guard);
        }
        for &piece in &access.pieces {
            let place = Place { guard, offset: (piece.offset - task.guards[guard].span.start) as usize };
            let rows = piece.first_row..piece.first_row + piece.dwords();
            if let Transfer::Load { is_signed } = access.transfer {
                // A load is put off until it is used, so one that is only stored comes last.
                let values = accesses::load(self.graph, place, patterns[guard], piece.bytes, is_signed);
                self.rows.extend(rows.zip(values).map(|(row, value)| (row, (usize::MAX / 2 + time, value))));
                continue;
            }
            if waits {
                let adds = access.transfer == Transfer::Add;
                self.body.stores.push(Store { place, bytes: piece.bytes, adds, first_row: self.kept_rows });
            }
            let vectors = accesses::pack(&Vec::from_iter(rows.map(|row| self.row(row))));
            for (vector, (offset, distance)) in vectors.into_iter().zip(accesses::halves(piece.bytes)) {
                self.kept_rows += usize::from(waits);
                let kept = Effect::Keep(self.kept_rows - 1, vector.id);
                self.effects.push((
                    (time, 0),
                    if waits { kept } else { Effect::Store(place.plus(offset), distance, vector.id) },
                ));
            }
        }
    }

    fn test_assumptions(&self) -> Vec<Effect> {
        let (mut seen, mut effects, mut greatest) = (HashSet::default(), Vec::new(), self.graph.splat(usual::LIMIT));
        let holds = |assumption: &Value| assumption.constant().is_some_and(|number| number <= usual::LIMIT);
        for &assumption in self.assumptions.iter().filter(|it| !holds(it) && seen.insert(it.id)) {
            greatest = greatest.greatest(assumption, false);
            effects.push(Effect::Reach(greatest.id));
        }
        let if_any = ((greatest ^ usual::LIMIT) & self.version.active(self.graph)).id;
        effects.extend((!effects.is_empty()).then_some(Effect::Fail { if_any, is_misshapen: false }));
        effects
    }

    fn finish(mut self) -> Body<'g> {
        let (graph, live) = (self.graph, self.version.task.live);
        for (&row, &(time, mut value)) in self.rows.iter().filter(|(row, _)| live.active.has_row(**row)) {
            if !self.version.is_whole && live.inactive.has_row(row) {
                value = self.version.active(graph).select(value, graph.add(Node::Row(row)));
            }
            self.effects.push(((time, row), Effect::Row(row, value.id)));
        }
        self.masks.retain(|&slot, _| live.active.meets(Set::slots(slot, 2)));
        let masks = self.masks.values().enumerate();
        self.effects.extend(masks.map(|(number, (time, mask))| ((*time, 0), Effect::Mask(number, mask.signs().id))));
        self.effects.sort_by_key(|(order, _)| *order);
        let mut effects = if self.may_assume { self.test_assumptions() } else { Vec::new() };
        effects.extend(self.effects.into_iter().map(|(_, effect)| effect));
        let has_shortcuts = !self.assumptions.is_empty();
        Body { effects, has_shortcuts, masks: self.masks.into_keys().collect(), ..self.body }
    }
}
