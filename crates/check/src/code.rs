//! What can be said of a kernel's instructions before they run. It is worked out once for each.
//!
//! An instruction is another site for each chain of calls that leads to it, as if all functions were inlined.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use wavetank_isa::{Class, Encoding, Fields, Instruction, Isa, MemoryFields, Op, Waits};

use crate::nan::Signature;
use crate::races::MAX_ACCESS_SITES;
use crate::registers::RegisterSet;

pub(crate) type SiteId = u32;

/// In a kernel with more sites, further calls are not told apart.
const MAX_SITES_WITH_CALLS: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// It makes registers from registers.
    Arithmetic,
    Branch,
    Wait(Waits),
    /// A barrier or the end, either of which may let the waves at a barrier go.
    Meeting,
    Access,
    ScalarLoad,
    /// It makes the workgroup's writes visible to the whole device.
    WriteBack,
    /// It lets the workgroup see other workgroups' writes.
    Invalidation,
    WaveSync,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Atomic {
    Update,
    Swap,
    CompareAndSwap,
}

/// For whom an access is coherent. Atomic and volatile ones are so marked; plain ones are not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Wave,
    Workgroup,
    Device,
}

pub(crate) struct Site {
    pub pc: u64,
    pub instruction: Instruction,
    caller: Option<SiteId>,
    pub work: Work,
    /// The registers that it reads or writes.
    pub touched: RegisterSet,
    pub wait_states: u32,
    pub class: Class,
    pub atomic: Option<Atomic>,
    pub is_store: bool,
    pub scope: Scope,
    access_number: OnceCell<Option<u16>>,
    /// Random bits, from which a path's fingerprint is made.
    pub fingerprint: u64,
    /// The fingerprints of the last few paths here that had no hazard.
    pub safe_paths: Cell<[u64; 4]>,
    pub is_poll: OnceCell<bool>,
    pub floats: OnceCell<Signature>,
    /// The last dispatch in which memory was seen to hold this instruction.
    seen_in: u64,
    /// The last two that ran after it.
    successors: [SiteId; 2],
}

#[derive(Default)]
pub(crate) struct Code {
    /// The kernel's own code and constants.
    pub read_only: Vec<Range<u64>>,
    sites: Vec<Site>,
    by_place: HashMap<(u64, Option<SiteId>), SiteId>,
    accesses: RefCell<Vec<SiteId>>,
    dispatch: u64,
}

impl Code {
    pub fn new(read_only: Vec<Range<u64>>) -> Self {
        Self { read_only, ..Self::default() }
    }

    pub fn begin_dispatch(&mut self) {
        self.dispatch += 1;
    }

    pub fn len(&self) -> usize {
        self.sites.len()
    }

    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id as usize]
    }

    pub fn access(&self, number: u16) -> SiteId {
        self.accesses.borrow()[usize::from(number)]
    }

    /// A site's number among those that reach shared memory, which is short enough for a record of each dword.
    pub fn access_number(&self, id: SiteId) -> Option<u16> {
        *self.site(id).access_number.get_or_init(|| {
            let mut accesses = self.accesses.borrow_mut();
            (accesses.len() < MAX_ACCESS_SITES).then(|| {
                accesses.push(id);
                accesses.len() as u16 - 1
            })
        })
    }

    /// The calls that have led to a site, the latest first.
    pub fn callers(&self, id: SiteId) -> impl Iterator<Item = SiteId> {
        std::iter::successors(self.site(id).caller, |&call| self.site(call).caller)
    }

    /// For the instruction at `pc`, when it runs after `previous`. A recursive call counts as the first from its place.
    fn caller(&self, previous: SiteId, pc: u64) -> Option<SiteId> {
        let last = self.sites.get(previous as usize)?;
        let mut calls = self.callers(previous).map(|id| (id, self.site(id)));
        match last.instruction.op {
            Op::S_SWAPPC_B64 | Op::S_CALL_B64 if self.sites.len() < MAX_SITES_WITH_CALLS => {
                Some(calls.find(|(_, call)| call.pc == last.pc).map_or(previous, |(id, _)| id))
            }
            Op::S_SETPC_B64 => {
                let returns_to = calls.find(|(_, call)| call.pc + u64::from(call.instruction.size) == pc);
                returns_to.map_or(last.caller, |(_, call)| call.caller)
            }
            _ => last.caller,
        }
    }

    /// `None` if there is no instruction at `pc`.
    #[inline]
    pub fn find(
        &mut self,
        isa: Isa,
        previous: SiteId,
        pc: u64,
        decode: impl FnOnce() -> Option<Instruction>,
    ) -> Option<SiteId> {
        let is_it =
            |id: &SiteId| self.sites.get(*id as usize).is_some_and(|it| it.pc == pc && it.seen_in == self.dispatch);
        let successors = self.sites.get(previous as usize).map_or([0; 2], |site| site.successors);
        successors.into_iter().find(is_it).or_else(|| Some(self.look_up(isa, previous, pc, decode()?)))
    }

    fn look_up(&mut self, isa: Isa, previous: SiteId, pc: u64, instruction: Instruction) -> SiteId {
        let caller = self.caller(previous, pc);
        let known = self.by_place.get(&(pc, caller)).copied().filter(|&id| self.site(id).instruction == instruction);
        let id = known.unwrap_or_else(|| self.add(isa, pc, caller, instruction));
        self.sites[id as usize].seen_in = self.dispatch;
        if let Some(Site { successors, .. }) = self.sites.get_mut(previous as usize) {
            *successors = [id, successors[0]];
        }
        id
    }

    fn add(&mut self, isa: Isa, pc: u64, caller: Option<SiteId>, instruction: Instruction) -> SiteId {
        let (id, work) = (self.sites.len() as SiteId, work(isa, &instruction));
        let mut touched = RegisterSet::default();
        instruction.reads().chain(instruction.writes()).for_each(|operand| touched.insert(operand.registers()));
        let atomic = atomic(&instruction).filter(|_| work == Work::Access);
        self.sites.push(Site {
            pc,
            instruction,
            caller,
            work,
            touched,
            wait_states: instruction.wait_states(),
            class: instruction.op.class(),
            atomic,
            scope: if atomic.is_some() { Scope::Device } else { scope(isa, &instruction) },
            access_number: OnceCell::new(),
            fingerprint: FixedState::default().hash_one(id) | 1,
            safe_paths: Cell::default(),
            is_store: ["_store", "ds_write"].iter().any(|part| instruction.op.name().contains(part)),
            is_poll: OnceCell::new(),
            floats: OnceCell::new(),
            seen_in: 0,
            successors: [0; 2],
        });
        self.by_place.insert((pc, caller), id);
        id
    }
}

pub(crate) fn memory_fields(instruction: &Instruction) -> MemoryFields {
    if let Fields::Memory(fields) = instruction.fields { fields } else { MemoryFields::default() }
}

pub(crate) fn is_named(instruction: &Instruction, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| instruction.op.name().starts_with(prefix))
}

fn work(isa: Isa, instruction: &Instruction) -> Work {
    use Op::*;
    // From CDNA3 on, the cache instructions have a scope.
    let is_for_device = memory_fields(instruction).scc || !isa.is_cdna3_or_later();
    match (instruction.op, instruction.op.class()) {
        (S_BARRIER | S_ENDPGM | S_ENDPGM_SAVED | S_ENDPGM_ORDERED_PS_DONE, _) => Work::Meeting,
        (BUFFER_WBL2, _) if is_for_device => Work::WriteBack,
        (BUFFER_INV | BUFFER_INVL2 | BUFFER_WBINVL1 | BUFFER_WBINVL1_VOL, _) if is_for_device => Work::Invalidation,
        (BUFFER_WBL2 | BUFFER_INV | DS_NOP, _) => Work::Other,
        (DS_SWIZZLE_B32 | DS_PERMUTE_B32 | DS_BPERMUTE_B32, _) => Work::Arithmetic,
        (_, Class::ScalarAlu | Class::VectorAlu | Class::Transcendental | Class::Matrix) => Work::Arithmetic,
        (_, Class::Branch) => Work::Branch,
        (_, Class::Lds) if is_named(instruction, &["ds_gws_"]) => Work::WaveSync,
        (_, Class::Lds | Class::VectorMemory) => Work::Access,
        _ if is_named(instruction, &["s_load_", "s_buffer_load_"]) => Work::ScalarLoad,
        _ if is_named(instruction, &["s_store_", "s_atomic_", "s_buffer_", "s_scratch_"]) => Work::Access,
        _ => instruction.waits().map_or(Work::Other, Work::Wait),
    }
}

fn atomic(instruction: &Instruction) -> Option<Atomic> {
    let has = |parts: &[&str]| parts.iter().any(|part| instruction.op.name().contains(part));
    let is_lds_atomic = instruction.encoding == Encoding::Ds && !has(&["ds_read", "ds_write"]);
    (is_lds_atomic || has(&["_atomic_"])).then(|| match () {
        _ if has(&["cmpswap", "cmpst"]) => Atomic::CompareAndSwap,
        _ if has(&["swap", "wrxchg"]) => Atomic::Swap,
        _ => Atomic::Update,
    })
}

fn scope(isa: Isa, instruction: &Instruction) -> Scope {
    let MemoryFields { glc, slc, scc, .. } = memory_fields(instruction);
    let has_scopes = isa.is_cdna3_or_later() && instruction.encoding != Encoding::Smem;
    match (has_scopes, glc, scc) {
        (true, _, true) => Scope::Device,
        (true, true, false) => Scope::Workgroup,
        // With `slc` too, it only asks not to be cached.
        (false, true, _) if !slc => Scope::Device,
        _ => Scope::Wave,
    }
}
