//! The compiled code that a device's workers share. They look here only when its edition has changed.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Native, Routine, discover};
use crate::code_cache::{Context, Settings};
use crate::memory::Memory;

/// Beyond this many instructions, some 400 MB with all that describes them, everything is dropped.
const MAX_INSTRUCTIONS: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct Natives {
    shelf: Mutex<Shelf>,
    edition: AtomicU64,
    /// The address map's edition when code that had been unloaded was last dropped.
    swept: AtomicU64,
    /// Each routine's accesses get the next windows of the frame.
    windows: AtomicUsize,
}

pub(crate) enum Refusal {
    TooLarge,
    Impossible,
}

#[derive(Default)]
struct Shelf {
    entries: HashMap<(u64, Context), Native>,
    routines: Vec<Arc<Routine>>,
}

impl Natives {
    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn edition(&self) -> u64 {
        self.edition.load(Relaxed)
    }

    pub fn find(&self, pc: u64, context: Context) -> Option<Native> {
        (self.edition() > 0).then(|| self.shelf().entries.get(&(pc, context)).cloned())?
    }

    /// The bytes of generated code.
    pub fn size(&self) -> usize {
        let sizes =
            self.shelf().entries.values().map(|it| (Arc::as_ptr(&it.code), it.code.len())).collect::<HashMap<_, _>>();
        sizes.values().sum()
    }

    /// Compiles the code at a hot block, unless another worker has. Returns how many instructions that took.
    pub fn add(
        &self,
        (pc, context): (u64, Context),
        allowance: usize,
        settings: &Settings,
        memory: &mut Memory,
    ) -> Result<usize, Refusal> {
        if self.find(pc, context).is_some() {
            return Ok(0);
        }
        if context.mode.indexes_registers() {
            return Err(Refusal::Impossible);
        }
        let found = discover::from(pc, context, allowance, settings, memory).ok_or(Refusal::TooLarge)?;
        let routine = Arc::new(Routine::new(found, self.windows.load(Relaxed), settings));
        if !routine.plan.entries().any(|entry| entry == pc) {
            return Err(Refusal::Impossible);
        }
        self.windows.fetch_add(routine.plan.windows(), Relaxed);
        if self.shelf().routines.iter().map(|it| it.block.steps.len()).sum::<usize>() > MAX_INSTRUCTIONS {
            self.retain(|_| false);
        }
        self.shelf().routines.push(routine.clone());
        self.compile(&routine).map(|()| routine.block.steps.len())
    }

    pub fn compile(&self, routine: &Arc<Routine>) -> Result<(), Refusal> {
        let natives = routine.compile().ok_or(Refusal::Impossible)?;
        let mut shelf = self.shelf();
        if shelf.routines.iter().any(|known| Arc::ptr_eq(known, routine)) {
            shelf.entries.extend(natives.map(|(pc, native)| ((pc, routine.block.context), native)));
            self.edition.fetch_add(1, Relaxed);
        }
        routine.renew_credit();
        Ok(())
    }

    pub fn retain(&self, mut keeps: impl FnMut(&Arc<Routine>) -> bool) {
        let mut shelf = self.shelf();
        let dropped: HashSet<_> = shelf.routines.extract_if(.., |it| !keeps(it)).map(|it| Arc::as_ptr(&it)).collect();
        if !dropped.is_empty() {
            shelf.entries.retain(|_, native| !dropped.contains(&Arc::as_ptr(&native.routine)));
            self.edition.fetch_add(1, Relaxed);
        }
    }

    /// Drops what was compiled from code objects that have been unloaded since the last call.
    pub fn drop_unloaded(&self, memory: &mut Memory) {
        let now = memory.edition();
        if self.edition() > 0 && self.swept.load(Relaxed) != now && self.swept.swap(now, Relaxed) != now {
            self.retain(|routine| memory.mapping_at(routine.block.pc).is_some());
        }
    }
}
