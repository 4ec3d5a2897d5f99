//! One worker's table of the code that it has run lately, so that its hot path takes no lock.

use std::sync::Arc;

use crate::block::Block;
use crate::code_cache::{CodeCache, Context};
use crate::fault::Cause;
use crate::memory::Memory;
use crate::native::{Engine, Ledger, Native, Refusal, Routine};
use crate::wave::Wave;

const PLACES: usize = 1024;

pub(crate) struct Recent {
    /// The address, the context's key, and the epoch in which the code was last compared with memory.
    tag: [u64; 3],
    pub block: Arc<Block>,
    pub native: Option<Native>,
    /// The edition of compiled code in which `native` was sought.
    edition: u64,
    /// How many more instructions the block runs before it is compiled.
    pub patience: u64,
}

pub(crate) struct RecentCode {
    pub shared: Arc<CodeCache>,
    places: Box<[Option<Recent>; PLACES]>,
    epoch: u64,
    edition: u64,
    /// Those that have been compared with memory in this epoch. Many entries lead into each.
    trusted: Vec<Arc<Routine>>,
}

impl RecentCode {
    pub fn new(shared: Arc<CodeCache>) -> RecentCode {
        RecentCode { shared, places: Box::new([const { None }; PLACES]), epoch: 0, edition: 0, trusted: Vec::new() }
    }

    /// From now on, code is compared with memory again before it runs, and the latest compilation is used.
    pub fn distrust(&mut self) {
        self.epoch += 1;
        self.trusted.clear();
        let edition = self.shared.natives.edition();
        if std::mem::replace(&mut self.edition, edition) != edition {
            self.places.iter_mut().flatten().for_each(|recent| recent.native = None);
        }
    }

    #[inline(always)]
    pub fn at(&mut self, wave: &Wave, memory: &mut Memory) -> &mut Recent {
        let (pc, key) = (wave.pc, Context::of(wave).key());
        let place = (pc / 4 + (key >> 48) * 97) as usize % PLACES;
        let is_hit = |recent: &Recent| recent.tag[0] == pc && recent.tag[1] == key && recent.tag[2] == self.epoch;
        if !self.places[place].as_ref().is_some_and(is_hit) {
            return self.refill(place, wave, memory);
        }
        self.places[place].as_mut().expect("it was a hit")
    }

    #[cold]
    fn refill(&mut self, place: usize, wave: &Wave, memory: &mut Memory) -> &mut Recent {
        let (pc, context) = (wave.pc, Context::of(wave));
        let tag = [pc, context.key(), self.epoch];
        let known = self.places[place].take().filter(|it| it.tag[..2] == tag[..2] && it.block.is_current(memory));
        let mut recent = known.unwrap_or_else(|| {
            let block = self.shared.block(pc, context, memory);
            // One that could not be fetched is made anew each time, so it would be hot for ever.
            let patience = if block.refusal == Some(Cause::Fetch) { u64::MAX } else { self.shared.settings.patience() };
            Recent { tag, block, native: None, edition: 0, patience }
        });
        if std::mem::replace(&mut recent.edition, self.edition) != self.edition {
            recent.native = self.shared.natives.find(pc, context);
        }
        recent.native.take_if(|native| !self.trusts(&native.routine, memory));
        self.places[place].insert(Recent { tag, ..recent })
    }

    fn trusts(&mut self, routine: &Arc<Routine>, memory: &mut Memory) -> bool {
        if self.trusted.iter().any(|trusted| Arc::ptr_eq(trusted, routine)) {
            return true;
        }
        let is_current = routine.is_current(memory);
        match is_current {
            true => self.trusted.push(routine.clone()),
            false => self.shared.natives.retain(|other| !Arc::ptr_eq(other, routine)),
        }
        is_current
    }

    /// If that fails, the last compilation stays.
    #[cold]
    pub fn compile_again(&mut self, routine: &Arc<Routine>, ledger: &mut Ledger) {
        _ = self.shared.natives.compile(routine);
        ledger.forgive();
        self.distrust();
    }

    /// Compiles the code that a wave is at, if the ledger allows. What cannot be compiled is not tried again.
    #[cold]
    pub fn compile(&mut self, wave: &Wave, ledger: &mut Ledger, memory: &mut Memory) {
        let CodeCache { settings, natives, .. } = &*self.shared;
        let allowance = if settings.engine == Engine::Eager { usize::MAX } else { ledger.allowance() };
        let outcome = natives.add((wave.pc, Context::of(wave)), allowance, settings, memory);
        let patience = if matches!(outcome, Err(Refusal::Impossible)) { u64::MAX } else { settings.patience() };
        self.at(wave, memory).patience = patience;
        match outcome {
            Ok(instructions) => {
                ledger.pay(instructions);
                self.distrust();
            }
            Err(Refusal::TooLarge) => ledger.save_up(),
            Err(Refusal::Impossible) => {}
        }
    }
}
