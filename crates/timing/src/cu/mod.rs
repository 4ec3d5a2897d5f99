//! A compute unit: which of its waves issue in each turn.
//!
//! In its turn a SIMD gives each unit to the oldest wave of the highest priority that is ready for it.

mod coalesce;
mod execute;
mod issue;
mod lds;
mod resident;
mod room;
mod scalar_caches;
mod vector_path;
mod warm;

use std::cmp::Reverse;

use wavetank_exec::{Slice, Workgroup};

pub use self::coalesce::{Coalesced, KnownLanes};
pub use self::lds::KnownConflicts;
use self::lds::Lds;
use self::resident::{PARKED, Resident, Slot};
pub use self::room::{Room, Shortage};
pub use self::scalar_caches::ScalarCaches;
use self::vector_path::VectorPath;
pub use self::warm::warm;
use crate::clock::Clock;
use crate::cost::{UNITS, Unit, whole_turns};
use crate::hardware::Hardware;
use crate::job::Jobs;
use crate::memory::{Memory, Physical};

/// What the CUs share.
pub struct Uncore {
    pub hardware: Hardware,
    pub memory: Memory,
    pub physical: Physical,
    pub scalar_caches: Vec<ScalarCaches>,
    /// Room for the access that is being issued.
    pub coalesced: Coalesced,
    /// Room that waves have left, with nothing outstanding.
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    pub vacant: Vec<Box<Resident>>,
    /// The waves that have ended since the dispatchers last looked.
    pub exits: Vec<Exit>,
    pub interrupts: Vec<u32>,
}

/// Everything outside a CU that its waves reach.
pub struct Context<'a, 'slice> {
    pub uncore: &'a mut Uncore,
    pub jobs: &'a mut Jobs,
    pub slice: &'a mut Slice<'slice>,
    pub clock: &'a Clock<'a>,
}

/// A wave gives up its slot. They sort by time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit {
    pub time: u64,
    pub cu: usize,
    pub simd: usize,
    pub slot: u32,
    pub group: usize,
}

pub struct Group {
    pub job: usize,
    pub workgroup: Workgroup,
    /// Its waves that hold a slot.
    pub waves: usize,
}

#[derive(Default)]
struct Simd {
    /// By priority, and then by age.
    slots: Vec<Slot>,
    /// When each unit next takes an instruction.
    free: [u64; UNITS],
    /// No wave can issue before this.
    next: u64,
}

impl Simd {
    #[inline]
    fn issue_time(&self, slot: &Slot) -> u64 {
        slot.ready.max(self.free[slot.unit as usize])
    }

    /// Counted from the slot `from`.
    #[inline(always)]
    fn first_to_issue(&self, from: usize, now: u64) -> Option<usize> {
        self.slots[from..].iter().position(|slot| self.issue_time(slot) <= now)
    }
}

pub struct Cu {
    number: usize,
    simds: Vec<Simd>,
    pub groups: Vec<Option<Group>>,
    pub room: Room,
    lds: Lds,
    vector_path: VectorPath,
    /// No wave can issue before this.
    pub next: u64,
    /// Since when it has held a workgroup.
    pub busy_since: Option<u64>,
}

impl Cu {
    pub fn new(hardware: &Hardware, number: usize) -> Cu {
        let plan = &hardware.cus[number];
        Cu {
            number,
            simds: (0..hardware.simds).map(|_| Simd { next: PARKED, ..Simd::default() }).collect(),
            groups: Vec::new(),
            room: Room::new(&plan.supply, hardware.simds),
            lds: Lds::new(hardware),
            vector_path: VectorPath::new(hardware, plan),
            next: PARKED,
            busy_since: None,
        }
    }

    pub fn invalidate_l1(&mut self) {
        self.vector_path.invalidate();
    }

    /// Takes in a workgroup that fits. `start_time` is asked once for each wave.
    pub fn admit(&mut self, job: usize, workgroup: Workgroup, cx: &mut Context, mut start_time: impl FnMut() -> u64) {
        let (demand, scratch, waves) = (cx.jobs[job].demand, cx.jobs[job].scratch, workgroup.waves().len());
        let group = self.groups.iter().position(Option::is_none).unwrap_or(self.groups.len());
        self.groups.resize_with(self.groups.len().max(group + 1), || None);
        self.room.take_group(&demand);
        for (number, wave) in workgroup.waves().iter().enumerate() {
            let ((simd, slot), started) = (self.room.take_wave(&demand), whole_turns(start_time()));
            let entry = execute::find_site(&mut cx.jobs[job], None, wave, cx.uncore, cx.slice);
            let plan = &cx.uncore.hardware.cus[self.number];
            let hardware_id = (slot % 16)
                | (simd as u32 % 4) << 4
                | (plan.position as u32 % 16) << 8
                | (plan.engine as u32 % 8) << 13;
            let mut resident = cx.uncore.vacant.pop().unwrap_or_default();
            *resident = Resident {
                job,
                number,
                slot,
                hardware_ids: (hardware_id, plan.die as u32),
                scratch: scratch.of_wave(self.number, slot as usize * self.simds.len() + simd),
                started,
                priority: 0,
                site: entry,
                ahead: Default::default(),
                frontier: entry,
                fetched: u64::MAX,
                scalar_result: 0,
                parked: (0, 0),
                is_polling: false,
                vector: std::mem::take(&mut resident.vector),
                scalar_or_lds: std::mem::take(&mut resident.scalar_or_lds),
            };
            let mut slot = Slot { ready: started, unit: Unit::Internal, group: group as u32, wave: resident };
            issue::prepare(self.number, &mut slot, None, &mut cx.jobs[job], cx.uncore);
            let simd = &mut self.simds[simd];
            simd.next = simd.next.min(slot.ready);
            self.next = self.next.min(slot.ready);
            simd.slots.push(slot);
        }
        self.groups[group] = Some(Group { job, workgroup, waves });
    }

    /// Issues every instruction that issues before `end`.
    pub fn run(&mut self, end: u64, cx: &mut Context) {
        while self.next < end {
            let now = self.next;
            cx.clock.now.set(now);
            for simd in 0..self.simds.len() {
                if self.simds[simd].next <= now {
                    self.take_turn(simd, now, cx);
                }
            }
            self.next = self.simds.iter().fold(PARKED, |next, simd| next.min(simd.next));
        }
    }

    #[inline]
    fn take_turn(&mut self, simd: usize, now: u64, cx: &mut Context) {
        let (mut position, mut reorders) = (0, false);
        while let Some(skipped) = self.simds[simd].first_to_issue(position, now) {
            position += skipped;
            match self.issue(simd, position, now, cx) {
                issue::Sequel::Stays => {}
                issue::Sequel::ChangesPriority => reorders = true,
                issue::Sequel::Ends => {
                    let slot = self.simds[simd].slots.remove(position);
                    cx.uncore.exits.push(self.exit(simd, &slot, slot.ready));
                    cx.uncore.vacant.push(slot.wave);
                    continue;
                }
            }
            position += 1;
        }
        let simd = &mut self.simds[simd];
        if reorders {
            simd.slots.sort_by_key(|slot| (Reverse(slot.wave.priority), slot.wave.started));
        }
        simd.next = simd.slots.iter().fold(PARKED, |next, slot| next.min(simd.issue_time(slot)));
    }

    fn exit(&self, simd: usize, slot: &Slot, time: u64) -> Exit {
        Exit { time, cu: self.number, simd, slot: slot.wave.slot, group: slot.group as usize }
    }

    /// Ends a job's waves where they are.
    pub fn abandon(&mut self, job: usize, now: u64, exits: &mut Vec<Exit>) {
        for simd in 0..self.simds.len() {
            let theirs: Vec<Slot> = self.simds[simd].slots.extract_if(.., |slot| slot.wave.job == job).collect();
            exits.extend(theirs.iter().map(|slot| self.exit(simd, slot, now)));
        }
    }

    /// A job's workgroups, each with whether a wave of it is polling.
    pub fn workgroups(&self, job: usize) -> impl Iterator<Item = (&Workgroup, bool)> {
        let slots = || self.simds.iter().flat_map(|simd| &simd.slots);
        let polls = move |group: usize| slots().any(|slot| slot.group as usize == group && slot.wave.is_polling);
        let groups = self.groups.iter().enumerate().filter_map(|(place, group)| Some((place, group.as_ref()?)));
        let ours = groups.filter(move |(_, group)| group.job == job);
        ours.map(move |(place, group)| (&group.workgroup, polls(place)))
    }
}
