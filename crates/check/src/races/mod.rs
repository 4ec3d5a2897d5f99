//! Data races between waves.
//!
//! Each dword has a record of its last write and of one read. An access races with a record if nothing orders the two,
//! and they are not both marked as atomic or volatile. `order` says what orders them.

mod judge;
mod order;
mod record;
mod shadow;

use std::ops::Range;

use wavetank_exec::{Access, Home, Piece, Region, Space};
use wavetank_isa::Operand;

use self::judge::Judge;
pub(crate) use self::order::Order;
use self::order::{Channels, Timeline};
pub(crate) use self::record::MAX_ACCESS_SITES;
use self::record::{Record, Stamp};
use self::shadow::{CHUNK, Records, Shadow};
use crate::accesses::runs;
use crate::code::{Scope, Work, memory_fields};
use crate::findings::Step;
use crate::ledger::Ledger;

/// For one dispatch.
#[derive(Default)]
pub(crate) struct Races {
    timeline: Timeline,
    shadow: Shadow,
    /// The host orders accesses to these where we cannot see it, as when it hands a packet of `printf` to another wave.
    shared_with_host: Vec<Region>,
}

/// For one workgroup. The next one can take it over as it is, since all its records are then in the past.
#[derive(Default)]
pub(crate) struct GroupRaces {
    pub order: Order,
    lds_writes: Vec<Record>,
    lds_reads: Vec<Record>,
    /// The timeline's, when these records were made.
    era: u64,
}

impl Races {
    pub fn start(&mut self, group: &mut GroupRaces, id: [u32; 3], waves: usize) {
        self.timeline.start(&mut group.order, id, waves);
    }

    /// Comes before each turn of one of the group's waves.
    pub fn resume(&mut self, group: &mut GroupRaces) {
        if self.timeline.begin_era_if_full() {
            self.shadow = Shadow::default();
        }
        if std::mem::replace(&mut group.era, self.timeline.era) != self.timeline.era {
            group.lds_writes.clear();
            group.lds_reads.clear();
            group.order.forget();
        }
        self.timeline.resume(&mut group.order);
    }

    pub fn leave_barrier(&mut self, group: &mut GroupRaces) {
        self.timeline.leave_barrier(&mut group.order);
    }

    pub fn write_back(&mut self, group: &mut GroupRaces, wave: u8) {
        self.timeline.write_back(&mut group.order, wave);
    }

    /// A wave arrives at the global wave sync, or tries to leave it.
    pub fn synchronise(&mut self, group: &mut GroupRaces, wave: u8) {
        self.timeline.publish(&mut group.order, wave, Channels::WAVE_SYNC);
        self.timeline.observe(&mut group.order, wave, Channels::WAVE_SYNC);
    }

    /// A load has written these dwords of LDS at some time up to now.
    pub fn land(&self, group: &mut GroupRaces, wave: u8, words: Range<u64>) {
        for record in group.lds_writes.iter_mut().take(words.end as usize).skip(words.start as usize) {
            if record.stamp().wave() == wave {
                record.restamp(Stamp::new(self.timeline.now, wave));
            }
        }
    }

    pub fn see_lds(
        &mut self,
        step: &mut Step,
        group: &mut GroupRaces,
        words: u64,
        pieces: &[Piece],
        access: &mut Access,
    ) {
        let mut judge = Judge::new(step, &self.timeline, &mut group.order, None, Space::Lds, access);
        let (writes, reads) = (&mut group.lds_writes, &mut group.lds_reads);
        writes.resize(words as usize, Record::NONE);
        reads.resize(words as usize, Record::NONE);
        judge.visit(Records { first: 0, writes, reads }, pieces);
        if access.is_write() && (step.site.atomic.is_some() || is_flag(pieces)) {
            self.timeline.tick();
        }
    }

    pub fn see_global(
        &mut self,
        step: &mut Step,
        group: &mut GroupRaces,
        ledger: &Ledger,
        pieces: &[Piece],
        access: &mut Access,
    ) {
        let (site, wave, order) = (step.site, step.wave, &mut group.order);
        let is_write = site.atomic.is_some() || site.work != Work::ScalarLoad && access.is_write();
        if site.scope == Scope::Device && site.instruction.dst != Operand::None {
            let channels = Channels::of(pieces);
            self.timeline.observe(order, wave, channels);
            self.timeline.listen(order, wave, pieces, is_flag(pieces).then_some(channels));
        }
        // Before CDNA3, an atomic store is a plain one.
        let may_be_atomic = is_write && !step.isa.is_cdna3_or_later() && access.bytes() <= 8;
        let in_host = || {
            let mapping = access.mapping_at(4 * pieces[0].word)?;
            matches!(mapping.home, Home::Host { coherent: true }).then_some(mapping.region)
        };
        if may_have_system_scope(step) {
            self.shared_with_host.extend(in_host().filter(|region| !self.shared_with_host.contains(region)));
        }
        let is_signal = may_be_atomic && is_flag(pieces) && in_host().is_some();
        let mut judge = Judge::new(step, &self.timeline, order, Some(ledger), Space::Global, access);
        for run in runs(pieces, CHUNK).filter(|_| !is_signal) {
            let word = run[0].word;
            if !self.shared_with_host.iter().any(|region| (region.start..region.end()).contains(&(4 * word))) {
                // An atomic may move a store's record among the reads.
                judge.visit(self.shadow.around(word, is_write, !is_write || site.atomic.is_some()), run);
            }
        }
        if !is_write {
            return;
        }
        let (may_release, writes_flag) = (order.note_write(wave), is_flag(pieces));
        if site.scope == Scope::Device || may_be_atomic && (may_release || writes_flag) {
            self.timeline.publish(order, wave, Channels::of(pieces));
            if writes_flag {
                self.timeline.signal(order, wave, pieces[0].word);
            }
        } else if writes_flag {
            self.timeline.tick();
        }
    }
}

/// Before CDNA3 it looks like the device's. Then only loads count, or a mere `atomicAdd` would hide races.
fn may_have_system_scope(&Step { site, isa, .. }: &Step) -> bool {
    let (fields, is_atomic) = (memory_fields(&site.instruction), site.atomic.is_some());
    site.scope == Scope::Device
        && if isa.is_cdna3_or_later() { fields.scc && (is_atomic || fields.glc) } else { !is_atomic }
}

/// Whether a store may tell other waves to go on: all its lanes write one place.
fn is_flag(pieces: &[Piece]) -> bool {
    pieces.iter().all(|piece| piece.word / 2 == pieces[0].word / 2)
}
