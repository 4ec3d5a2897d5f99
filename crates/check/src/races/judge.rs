//! Compares one access with the records of its dwords, and leaves its own.

use wavetank_exec::{Access, Piece, Space};
use wavetank_isa::{Encoding, Operand};

use super::order::{Gap, Order, Timeline};
use super::record::{Record, Stamp, Visitor};
use super::shadow::Records;
use crate::code::{Atomic, Scope, Site, Work};
use crate::findings::{Details, Step};
use crate::ledger::Ledger;
use crate::{Kind, Place};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Ordered,
    /// They may be at the same time: the program has marked them so.
    Allowed {
        is_sibling: bool,
    },
    Race(Option<Gap>),
}

/// One side of a possible race.
#[derive(Clone, Copy)]
struct Party<'a> {
    site: &'a Site,
    writes: bool,
}

impl Party<'_> {
    fn verb(self) -> &'static str {
        match (self.site.atomic, self.writes) {
            (Some(_), _) => "changed atomically",
            (None, true) => "wrote",
            (None, false) => "read",
        }
    }
}

pub(super) struct Judge<'a, 's, 'w, 'm> {
    step: &'a mut Step<'s>,
    timeline: &'a Timeline,
    order: &'a mut Order,
    ledger: Option<&'a Ledger>,
    space: Space,
    access: &'a mut Access<'w, 'm>,
    writes: bool,
    visitor: Visitor,
    /// Neighbouring dwords mostly have the same record. One verdict is for reads, and one for writes.
    last: [(Stamp, u16, Verdict); 2],
}

impl<'a, 's, 'w, 'm> Judge<'a, 's, 'w, 'm> {
    pub fn new(
        step: &'a mut Step<'s>,
        timeline: &'a Timeline,
        order: &'a mut Order,
        ledger: Option<&'a Ledger>,
        space: Space,
        access: &'a mut Access<'w, 'm>,
    ) -> Self {
        let own = if space == Space::Lds { Stamp::NONE } else { Stamp::new(order.resumed, 0) };
        let visitor =
            Visitor { stamp: Stamp::new(timeline.now, step.wave), own, barrier: Stamp::new(order.barrier, 0) };
        let last = [(Stamp::NONE, 0, Verdict::Ordered); 2];
        let writes = step.site.work != Work::ScalarLoad && access.is_write();
        Self { step, timeline, order, ledger, space, access, writes, visitor, last }
    }

    /// All the pieces lie within `records`.
    pub fn visit(&mut self, Records { first, writes, reads }: Records, mut pieces: &[Piece]) {
        let (ours, theirs) = if self.writes { (writes, reads) } else { (reads, writes) };
        let (visitor, site) = (self.visitor, self.step.code.access_number(self.step.id));
        let may_know_more = self.space == Space::Global && self.timeline.has_releases();
        let is_atomic = self.writes && self.step.site.atomic.is_some();
        loop {
            pieces = match site {
                Some(site) if is_atomic => visitor.sweep::<true, false>(site, first, ours, theirs, pieces),
                Some(site) if self.writes || may_know_more => {
                    visitor.sweep::<false, false>(site, first, ours, theirs, pieces)
                }
                Some(site) => visitor.sweep::<false, true>(site, first, ours, theirs, pieces),
                None => pieces,
            };
            let Some(&piece) = pieces.split_off_first() else { return };
            let index = (piece.word - first) as usize;
            let (same, opposite) = (ours[index], theirs.get(index).copied().unwrap_or(Record::NONE));
            let mut stamp = visitor.stamp;
            if self.writes {
                if !visitor.is_after(same) && self.meet(same, true, piece, opposite) {
                    stamp = stamp.replicated();
                } else if !visitor.is_after(opposite) {
                    self.meet(opposite, false, piece, Record::NONE);
                }
                // Others' atomics do not race with this one, but may with the store before it, so that must be kept.
                if is_atomic && Some(same.site()) != site && visitor.is_after(opposite) && self.is_store(same) {
                    theirs[index] = same;
                }
            } else {
                if !visitor.is_after(opposite) && !opposite.stamp().is_replicated() {
                    self.meet(opposite, true, piece, Record::NONE);
                }
                // A read that may be at the same time as ours is as likely to race with a later write.
                if !(visitor.is_after(same) || may_know_more && self.verdict(same, false) == Verdict::Ordered) {
                    continue;
                }
            }
            if let Some(site) = site {
                ours[index] = Record::new(stamp, site, piece).after(same);
            }
        }
    }

    /// Says whether our write only repeats theirs, which is harmless. `reader` is the dword's, if both write it.
    #[inline(never)]
    fn meet(&mut self, record: Record, is_write: bool, piece: Piece, reader: Record) -> bool {
        if record.bytes() & piece.bytes == 0 {
            return false;
        }
        let (site, other) = (self.step.site, self.party(record, is_write));
        match self.verdict(record, is_write) {
            Verdict::Allowed { is_sibling: true } if is_write && (!self.writes || site.atomic.is_some()) => {
                self.order.follow(self.step.wave, record.stamp(), site.instruction.dst != Operand::None);
            }
            Verdict::Race(gap) => {
                let are_stores = self.writes && is_write && site.atomic.or(other.site.atomic).is_none();
                if are_stores && self.access.changes_nothing(self.space, piece) {
                    return true;
                }
                if !(are_stores && self.may_be_atomic_variable(reader)) {
                    self.report(record, other, piece, gap);
                }
            }
            _ => {}
        }
        false
    }

    /// Before CDNA3, only its loads show that a variable is atomic.
    fn may_be_atomic_variable(&self, reader: Record) -> bool {
        let is_marked = reader.stamp() != Stamp::NONE && self.party(reader, false).site.scope == Scope::Device;
        is_marked && !self.step.isa.is_cdna3_or_later()
    }

    /// A store is among the reads if an atomic has taken its place.
    fn party(&self, record: Record, is_write: bool) -> Party<'s> {
        let site = self.step.code.site(self.step.code.access(record.site()));
        Party { site, writes: is_write || site.is_store }
    }

    fn is_store(&self, write: Record) -> bool {
        write.stamp() != Stamp::NONE && !write.stamp().is_replicated() && self.party(write, true).site.atomic.is_none()
    }

    #[inline]
    fn verdict(&mut self, record: Record, is_write: bool) -> Verdict {
        let (stamp, site, _) = self.last[usize::from(is_write)];
        if (stamp, site) != (record.stamp(), record.site()) {
            self.last[usize::from(is_write)] = (record.stamp(), record.site(), self.weigh(record, is_write));
        }
        self.last[usize::from(is_write)].2
    }

    fn weigh(&mut self, record: Record, is_write: bool) -> Verdict {
        let (ours, theirs) = (Party { site: self.step.site, writes: self.writes }, self.party(record, is_write));
        let (wave, stamp) = (self.step.wave, record.stamp());
        let is_sibling = stamp >= self.visitor.own || self.timeline.workgroup_at(stamp.time()) == self.step.workgroup;
        let gap = (!is_sibling).then(|| {
            let is_plain = |party: Party| party.site.scope < Scope::Device;
            self.timeline.gap(
                self.order,
                wave,
                stamp,
                is_write && is_plain(theirs),
                is_write && !self.writes && is_plain(ours),
            )
        });
        let scope = if is_sibling { Scope::Workgroup } else { Scope::Device };
        if gap.map_or_else(|| self.order.has_seen(wave, stamp), |gap| gap == Gap::Nothing) {
            Verdict::Ordered
        } else if !theirs.writes && !self.writes || self.allows(ours, theirs, scope) || self.allows(theirs, ours, scope)
        {
            Verdict::Allowed { is_sibling }
        } else {
            Verdict::Race(gap)
        }
    }

    fn is_marked(&mut self, party: Party, scope: Scope) -> bool {
        party.site.scope >= scope || scope == Scope::Workgroup && self.is_poll(party)
    }

    fn is_poll(&mut self, party: Party) -> bool {
        !party.writes && party.site.polls(self.step.isa, self.access)
    }

    /// Some atomic accesses compile to plain ones, and are told only by what they meet.
    fn allows(&mut self, one: Party, other: Party, scope: Scope) -> bool {
        let is_lock = matches!(other.site.atomic, Some(Atomic::Swap | Atomic::CompareAndSwap));
        match one.writes {
            _ if self.is_marked(one, scope) && self.is_marked(other, scope) => true,
            // A compare-and-swap loop starts with a plain load.
            false => other.site.atomic == Some(Atomic::CompareAndSwap),
            true if one.site.instruction.encoding == Encoding::Ds => is_lock || self.is_poll(other),
            true => !self.step.isa.is_cdna3_or_later() && (is_lock || !other.writes && self.is_marked(other, scope)),
        }
    }

    fn report(&mut self, record: Record, other: Party, piece: Piece, gap: Option<Gap>) {
        let (ours, step, stamp) =
            (Party { site: self.step.site, writes: self.writes }, &mut *self.step, record.stamp());
        let workgroup = if gap.is_some() { self.timeline.workgroup_at(stamp.time()) } else { step.workgroup };
        let place = Place { workgroup, ..step.at(step.code.access(record.site()), stamp.wave(), Some(record.lane())) };
        let kind = if self.space == Space::Lds { Kind::LdsRace } else { Kind::GlobalRace };
        step.findings.add(kind, step.here(Some(piece.lane)), Some(("the other access", place)), || {
            let address = 4 * piece.word + u64::from((piece.bytes & record.bytes()).trailing_zeros());
            let allocation = self.ledger.and_then(|ledger| ledger.region_at(address));
            let allocation = allocation.or_else(|| Some(self.access.mapping_at(self.ledger.map(|_| address)?)?.region));
            let what = match allocation {
                _ if self.space == Space::Lds => format!("byte {address} of the LDS"),
                Some(region) => format!("byte {} of an allocation", address - region.start),
                None => format!("{address:#x}"),
            };
            let (who, cause) = match gap {
                None => ("wave", "with no barrier between"),
                _ if ours.site.scope.min(other.site.scope) == Scope::Workgroup => {
                    ("workgroup", "and the scope of one of them is only the workgroup")
                }
                Some(Gap::Release) => {
                    ("workgroup", "with no fence of the device's scope between that write and its flag")
                }
                Some(Gap::Acquire) => ("workgroup", "with no fence of the device's scope before this read"),
                Some(_) => ("workgroup", "with nothing to order the two"),
            };
            let (did, other_did) = (ours.verb(), other.verb());
            let message = format!("has a race on {what}: one {who} {did} what another {other_did}, {cause}");
            Details { message, address: self.ledger.map(|_| address), allocation }
        });
    }
}
