//! Data races between waves.
//!
//! Each dword has a record of its last write and of one read. An access races with a record if nothing orders the two,
//! and they are not both marked as atomic or volatile. `order` says what orders them.

mod judge;
mod order;
mod record;

use std::ops::Range;

use foldhash::HashMap;
use wavetank_exec::{Access, Piece, Space};
use wavetank_isa::{Encoding, Operand};

use self::judge::Judge;
pub(crate) use self::order::Order;
use self::order::{Channels, Timeline};
pub(crate) use self::record::MAX_ACCESS_SITES;
use self::record::{Record, Stamp};
use crate::code::Scope;
use crate::findings::Step;
use crate::ledger::Ledger;

/// Global memory gets its records for so many dwords at a time.
const CHUNK: u64 = 256;

/// Each is empty until it is needed.
#[derive(Default)]
struct Records {
    writes: Box<[Record]>,
    reads: Box<[Record]>,
}

/// For one dispatch.
#[derive(Default)]
pub(crate) struct Races {
    timeline: Timeline,
    chunks: HashMap<u64, Records>,
}

/// For one workgroup. The next one can take it over as it is, since all its records are then in the past.
#[derive(Default)]
pub(crate) struct GroupRaces {
    pub order: Order,
    lds: Records,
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
            self.chunks = HashMap::default();
        }
        if std::mem::replace(&mut group.era, self.timeline.era) != self.timeline.era {
            group.lds = Records::default();
            group.order.forget();
        }
        self.timeline.resume(&mut group.order);
    }

    pub fn leave_barrier(&mut self, group: &mut GroupRaces) {
        self.timeline.leave_barrier(&mut group.order);
    }

    pub fn write_back(&mut self, group: &mut GroupRaces) {
        self.timeline.write_back(&mut group.order);
    }

    /// A wave arrives at the global wave sync, or tries to leave it.
    pub fn synchronise(&mut self, group: &mut GroupRaces, wave: u8) {
        self.timeline.publish(&mut group.order, wave, Channels::WAVE_SYNC);
        self.timeline.observe(&mut group.order, wave, Channels::WAVE_SYNC);
    }

    /// A load has written these dwords of LDS at some time up to now.
    pub fn land(&self, group: &mut GroupRaces, wave: u8, words: Range<u64>) {
        for record in group.lds.writes.iter_mut().take(words.end as usize).skip(words.start as usize) {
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
        judge.visit(&mut group.lds, 0..words, pieces);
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
        let is_write = site.atomic.is_some() || site.instruction.encoding != Encoding::Smem && access.is_write();
        if site.scope == Scope::Device && site.instruction.dst != Operand::None {
            self.timeline.observe(order, wave, Channels::of(pieces));
        }
        let mut judge = Judge::new(step, &self.timeline, order, Some(ledger), Space::Global, access);
        for run in pieces.chunk_by(|one, other| one.word / CHUNK == other.word / CHUNK) {
            let chunk = run[0].word / CHUNK;
            judge.visit(self.chunks.entry(chunk).or_default(), chunk * CHUNK..(chunk + 1) * CHUNK, run);
        }
        if !is_write {
            return;
        }
        order.has_unflushed_writes = true;
        // Before CDNA3, an atomic store is a plain one.
        if site.scope == Scope::Device || !step.isa.is_cdna3_or_later() && is_flag(pieces) {
            self.timeline.publish(order, wave, Channels::of(pieces));
        } else if is_flag(pieces) {
            self.timeline.tick();
        }
    }
}

/// Whether a store may tell other waves to go on: all its lanes write one place.
fn is_flag(pieces: &[Piece]) -> bool {
    pieces.iter().all(|piece| piece.word / 2 == pieces[0].word / 2)
}
