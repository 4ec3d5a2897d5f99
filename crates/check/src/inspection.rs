//! Steps the waves of one dispatch, and shows each instruction to the checks.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wavetank_exec::{Cause, Fault, Piece, Progress, Reason, Slice, Status, Understudy, Wave, Workgroup};
use wavetank_isa::{Class, Isa, Op, Operand};

use crate::accesses::{Cargo, Lds, Scratch, Watcher};
use crate::barriers::Barriers;
use crate::code::{Code, Scope, SiteId, Work};
use crate::counters::{Counters, Route};
use crate::deadlock::{Pulse, Standstill};
use crate::findings::{Findings, Step, bytes};
use crate::hazards::History;
use crate::ledger::Ledger;
use crate::nan::{Signature, Specials};
use crate::races::{GroupRaces, Races};
use crate::undefined::Undefined;
use crate::{Found, Kind, Kinds, Session};

/// A lane whose access would fault is left out, so that the kernel goes on. After so many, the next does fault, since
/// a loop that walks off through memory may never end otherwise.
const MAX_DROPPED_LANES: u64 = 1 << 18;
/// How much longer waves may wait for memory that the host can write.
const PATIENCE_WITH_HOST: u32 = 6;

pub struct Kernel {
    pub isa: Isa,
    /// The same allocation for as long as the code is the same.
    pub name: Arc<str>,
    pub lds_bytes: u32,
}

pub struct Inspection {
    kernel: Kernel,
    code: Code,
    findings: Findings,
    shared: Shared,
}

/// What the steps of a dispatch change, apart from its code and its findings.
#[derive(Default)]
struct Shared {
    races: Races,
    standstill: Standstill,
    live_waves: u64,
    dropped_lanes: u64,
    pieces: Vec<Piece>,
    understudy: Option<Understudy>,
}

/// What is known of a workgroup that has started.
#[derive(Default)]
pub struct Group {
    waves: Vec<WaveState>,
    counters: Vec<Counters>,
    lds: Lds,
    races: GroupRaces,
    barriers: Barriers,
}

struct WaveState {
    last: SiteId,
    history: History,
    undefined: Undefined,
    scratch: Scratch,
    specials: Specials,
    pulse: Pulse,
}

impl Inspection {
    /// `read_only` is asked for the kernel's code and constants, unless the kernel has run before. No session may be held.
    pub fn new(
        checker: &crate::Checker,
        kernel: Kernel,
        kinds: Kinds,
        read_only: impl FnOnce() -> Vec<Range<u64>>,
    ) -> Self {
        let known = checker.session().0.take_code(&kernel.name);
        let mut code = known.unwrap_or_else(|| Code::new(read_only()));
        code.begin_dispatch();
        Self { kernel, code, findings: Findings::new(kinds), shared: Shared::default() }
    }

    pub fn finish(self, Session(state): &mut Session) {
        state.keep_code(self.kernel.name, self.code);
    }

    /// `group` may be that of a workgroup of this dispatch that has ended.
    pub fn start(&mut self, workgroup: &Workgroup, group: &mut Group) {
        let waves = workgroup.waves().len();
        group.waves.clear();
        group.waves.resize_with(waves, || {
            let (undefined, scratch, specials, pulse) = Default::default();
            WaveState { last: SiteId::MAX, history: History::new(), undefined, scratch, specials, pulse }
        });
        group.counters.clear();
        group.counters.resize_with(waves, Counters::default);
        group.lds.reset(self.kernel.lds_bytes);
        group.barriers.clear();
        self.shared.races.start(&mut group.races, workgroup.id(), waves);
        self.shared.live_waves += waves as u64;
        self.shared.standstill.has_moved = true;
    }

    /// Runs a wave for up to `quantum` instructions, of at most a few thousand.
    pub fn turn(
        &mut self,
        Session(state): &mut Session,
        slice: &mut Slice,
        (workgroup, group): (&mut Workgroup, &mut Group),
        index: usize,
        quantum: u32,
    ) -> Result<Progress, Box<Fault>> {
        let Self { kernel: Kernel { isa, .. }, code, findings, shared } = self;
        shared.races.resume(&mut group.races);
        for _ in 0..quantum {
            let (wave, last) = (&workgroup.waves()[index], &mut group.waves[index].last);
            if wave.status() != Status::Running {
                break;
            }
            let Some(id) = code.find(*isa, *last, wave.pc(), || slice.next_instruction(wave)) else {
                return slice.step(workgroup, index);
            };
            (*last, findings.step) = (id, findings.step + 1);
            let (site, exec) = (code.site(id), wave.exec());
            let mut step =
                Step { isa: *isa, code, id, site, workgroup: workgroup.id(), wave: index as u8, exec, findings };
            match shared.step(&mut step, &mut state.ledger, slice, workgroup, group)? {
                Progress::Busy => {}
                progress => return Ok(progress),
            }
        }
        Ok(Progress::Busy)
    }

    /// Comes after each slice, and says whether the dispatch can never end.
    pub fn is_deadlocked(&mut self, Session(state): &mut Session, patience: Duration) -> bool {
        let standstill = &mut self.shared.standstill;
        if standstill.has_moved {
            (*standstill, state.last_movement) = (Standstill::default(), Instant::now());
        }
        let patience = patience.saturating_mul(if standstill.waits_for_host { PATIENCE_WITH_HOST } else { 1 });
        let has_had_its_chance =
            standstill.repeats > 4 * self.shared.live_waves && state.last_movement.elapsed() > patience;
        let place = standstill.place.filter(|_| has_had_its_chance && self.findings.kinds.has(Kind::Deadlock));
        let Some((place, loads)) = place else { return false };
        self.findings.add(Kind::Deadlock, place, None, || {
            let what = if loads { "waits for memory to change" } else { "goes round a loop that changes nothing" };
            format!("{what}, and for {patience:?} no wave has done anything new")
        });
        true
    }

    /// Each finding that has come up since the last call: its number, its first case, and how often.
    pub fn take_news(&mut self) -> impl Iterator<Item = (usize, &Found, u64)> {
        self.findings.take_news()
    }
}

impl Shared {
    #[inline]
    fn step(
        &mut self,
        step: &mut Step,
        ledger: &mut Ledger,
        slice: &mut Slice,
        workgroup: &mut Workgroup,
        group: &mut Group,
    ) -> Result<Progress, Box<Fault>> {
        let (site, index) = (step.site, usize::from(step.wave));
        let (state, counters) = (&mut group.waves[index], &mut group.counters[index]);
        state.pulse.count();
        if step.findings.kinds.has(Kind::Hazard) {
            state.history.check(step);
        }
        counters.check(step);
        if state.undefined.concerns(step) {
            let wave = &workgroup.waves()[index];
            match site.work {
                Work::Arithmetic => {
                    let understudy = self.understudy.get_or_insert_with(|| Understudy::of(wave));
                    state.undefined.before_arithmetic(step, ledger, slice, wave, understudy);
                }
                Work::Branch => state.undefined.before_branch(step, ledger, wave),
                Work::Access | Work::ScalarLoad => state.undefined.before_access(step, ledger),
                _ => state.undefined.define_results(step),
            }
        }
        let progress = match site.work {
            Work::Access | Work::ScalarLoad => return self.access(step, ledger, slice, workgroup, group),
            Work::Arithmetic if step.findings.kinds.has(Kind::Nan) => {
                let floats = site.floats.get_or_init(|| Signature::of(&site.instruction));
                let special_before = Specials::before_arithmetic(floats, &workgroup.waves()[index]);
                let progress = slice.step(workgroup, index)?;
                state.specials.after_arithmetic(step, floats, &workgroup.waves()[index], special_before);
                progress
            }
            _ => slice.step(workgroup, index)?,
        };
        if matches!(site.class, Class::Lds | Class::VectorMemory | Class::ScalarMemory) {
            counters.issue(step, Route::default());
        }
        match site.work {
            Work::Branch | Work::WaveSync if workgroup.waves()[index].pc() <= site.pc => {
                if site.work == Work::WaveSync {
                    self.races.synchronise(&mut group.races, step.wave);
                }
                if state.pulse.look(step, &workgroup.waves()[index], &mut self.standstill) {
                    return Ok(Progress::Waiting);
                }
            }
            Work::WaveSync => self.races.synchronise(&mut group.races, step.wave),
            Work::Wait(waits) => {
                counters.wait(waits, |words| self.races.land(&mut group.races, step.wave, words));
                // Before CDNA3, a write that has finished is in the one L2 cache.
                if waits.0[0] == 0 && !step.isa.is_cdna3_or_later() {
                    self.races.write_back(&mut group.races, step.wave);
                }
            }
            Work::WriteBack => self.races.write_back(&mut group.races, step.wave),
            Work::Invalidation => group.races.order.has_invalidated = true,
            Work::Meeting => self.meet(step, workgroup, group, progress),
            _ => {}
        }
        Ok(progress)
    }

    fn meet(&mut self, step: &mut Step, workgroup: &Workgroup, group: &mut Group, progress: Progress) {
        if step.site.instruction.op == Op::S_BARRIER {
            group.barriers.arrive(step);
        } else {
            (self.live_waves, self.standstill.has_moved) = (self.live_waves - 1, true);
        }
        if group.barriers.have_left(workgroup.waves()) {
            self.races.leave_barrier(&mut group.races);
        }
        if progress == Progress::Finished {
            group.barriers.judge(step);
        }
    }

    fn access(
        &mut self,
        step: &mut Step,
        ledger: &mut Ledger,
        slice: &mut Slice,
        workgroup: &mut Workgroup,
        group: &mut Group,
    ) -> Result<Progress, Box<Fault>> {
        let (site, index) = (step.site, usize::from(step.wave));
        let state = &mut group.waves[index];
        let is_doubtful = state.undefined.concerns(step);
        let mut watcher = Watcher {
            cargo: if is_doubtful && site.atomic.is_none() {
                Cargo::of(step, &state.undefined)
            } else {
                Cargo::default()
            },
            step,
            ledger,
            races: &mut self.races,
            group_races: &mut group.races,
            lds: &mut group.lds,
            scratch: &mut state.scratch,
            counters: &group.counters,
            standstill: state.pulse.is_stuck.then_some(&mut self.standstill),
            route: Route::default(),
            is_in_scratch: false,
        };
        if site.work == Work::ScalarLoad {
            watcher.see_scalar_load(&mut slice.between_steps(&workgroup.waves()[index]), &mut self.pieces);
        }
        let mut dropped = 0;
        let progress = loop {
            let see = &mut |mut access: wavetank_exec::Access| watcher.see(&mut access, &mut self.pieces);
            let fault = match slice.step_watching(workgroup, index, dropped, see) {
                Ok(progress) => break progress,
                Err(fault) => fault,
            };
            let lanes = fault.lane.map_or(u64::MAX, |lane| 1 << lane);
            self.dropped_lanes += 1;
            if !report(&fault, watcher.step, watcher.ledger)
                || lanes & !dropped == 0
                || self.dropped_lanes > MAX_DROPPED_LANES
            {
                return Err(fault);
            }
            dropped |= lanes;
        };
        let (Watcher { cargo, route, is_in_scratch, .. }, wave) = (watcher, &workgroup.waves()[index]);
        group.counters[index].issue(step, route);
        if is_doubtful || !cargo.is_empty() {
            cargo.unload(step, &mut state.undefined);
        }
        if site.instruction.dst != Operand::None {
            state.pulse.note_load(step, wave);
            group.races.order.has_invalidated |= site.scope == Scope::Device && has_loaded_pointer(step, wave, ledger);
        }
        state.specials.after_access(step, wave, is_in_scratch);
        Ok(progress)
    }
}

/// Lock-free code, such as the device library's heap, loads a pointer atomically and follows it with no fence. What it
/// points to cannot have been read any sooner.
fn has_loaded_pointer(step: &Step, wave: &Wave, ledger: &Ledger) -> bool {
    let (registers, lane) = (step.site.instruction.dst.registers(), step.first_lane().unwrap_or(0));
    let half = |register| wave.register(register).get(usize::from(lane)).map_or(0, |&half| u64::from(half));
    registers.len() == 2 && ledger.region_at(half(registers.start + 1) << 32 | half(registers.start)).is_some()
}

/// Says whether the fault is of a kind that is looked for.
#[cold]
fn report(fault: &Fault, step: &mut Step, ledger: &Ledger) -> bool {
    let place = step.here(fault.lane.map(|lane| lane as u8));
    let kind = match fault.cause {
        Cause::Memory(access) => {
            let kind = match access.reason {
                Reason::Freed(_) => Kind::UseAfterFree,
                Reason::ReadOnly(_) => Kind::ReadOnly,
                _ => Kind::OutOfBounds,
            };
            step.findings.add(kind, place, None, || ledger.explain(access));
            kind
        }
        Cause::Scratch { offset, len, write, size } => {
            step.findings.add(Kind::ScratchOutOfBounds, place, None, || {
                let (verb, len, size) = (if write { "wrote" } else { "read" }, bytes(len), bytes(size));
                format!("{verb} {len} at offset {} of a work-item's {size} of private memory", offset as i32)
            });
            Kind::ScratchOutOfBounds
        }
        _ => return false,
    };
    step.findings.kinds.has(kind)
}
