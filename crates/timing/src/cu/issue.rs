//! Issues one instruction, and works out what it holds up.

use wavetank_exec::{LANES, Space, Status, Workgroup};
use wavetank_tally::Stall;

use super::execute::{Faulted, count_bank_cycles, execute, run_ahead, touches};
use super::resident::{Executed, Operation, PARKED, Slot};
use super::vector_path::Beyond;
use super::{Coalesced, Context, Cu, Group, Uncore};
use crate::cost::{Cost, Effect, LdsAccess, TURN, UNITS, Unit, VectorAccess, Verb, whole_turns};
use crate::counters::Counter::*;
use crate::hardware::Hardware;
use crate::job::Job;
use crate::site::{Site, SiteId};

/// A wave fetches this many bytes of code at a time.
const FETCH_BYTES: u64 = 32;
/// The cycles of work that may be queued for the LDS, and for the vector memory pipeline, before a SIMD must wait.
const LDS_QUEUE: u64 = 32;
const VECTOR_QUEUE: u64 = 64;

/// What becomes of a wave.
pub enum Sequel {
    Stays,
    ChangesPriority,
    Ends,
}

impl Cu {
    /// Most instructions have run already and concern only their own wave and SIMD.
    #[inline(always)]
    pub(super) fn issue(&mut self, simd: usize, position: usize, now: u64, cx: &mut Context) -> Sequel {
        let super::Simd { slots, free, .. } = &mut self.simds[simd];
        let slot = &mut slots[position];
        let (id, job, ran_ahead) = (slot.wave.site, &mut cx.jobs[slot.wave.job], slot.wave.ahead.pop());
        let site = &mut job.sites.all[id];
        if ran_ahead.is_none() || !matches!(site.cost.effect, Effect::None | Effect::ScalarResult) {
            return self.issue_any(simd, position, ran_ahead, now, cx).unwrap_or_else(|Faulted| {
                self.simds[simd].slots[position].ready = PARKED;
                Sequel::Stays
            });
        }
        occupy(slot, free, site, now, &cx.uncore.hardware);
        job.instructions += 1;
        prepare(self.number, slot, Some(id), job, cx.uncore);
        Sequel::Stays
    }

    #[inline(never)]
    fn issue_any(
        &mut self,
        simd: usize,
        position: usize,
        ran_ahead: Option<Executed>,
        now: u64,
        cx: &mut Context,
    ) -> Result<Sequel, Faulted> {
        let super::Simd { slots, free, .. } = &mut self.simds[simd];
        let slot = &mut slots[position];
        let (id, group, job_number) = (slot.wave.site, slot.group as usize, slot.wave.job);
        let job = &mut cx.jobs[job_number];
        let executed = match ran_ahead {
            Some(executed) => executed,
            None => {
                cx.clock.hardware_ids.set(slot.wave.hardware_ids);
                execute(&mut slot.wave, workgroup(&mut self.groups, group), &self.lds, (job, cx.uncore, cx.slice))?
            }
        };
        let site = &mut job.sites.all[id];
        occupy(slot, free, site, now, &cx.uncore.hardware);
        job.instructions += 1;

        let (effect, mut sequel) = (site.cost.effect, Sequel::Stays);
        match effect {
            Effect::None | Effect::ScalarResult | Effect::Barrier => {}
            Effect::Matrix { pipe_cycles } => free[Unit::Matrix as usize] = now + pipe_cycles,
            Effect::Wait { vector, scalar_or_lds } => wait(slot, vector, scalar_or_lds, &mut job.sites.all),
            Effect::Priority(priority) => (slot.wave.priority, sequel) = (priority, Sequel::ChangesPriority),
            Effect::End => {
                wait(slot, 0, 0, &mut job.sites.all);
                job.counts[SQ_LEVEL_WAVES_ACCUM] += slot.ready - slot.wave.started;
                self.release_barrier(group, now, cx);
                return Ok(Sequel::Ends);
            }
            Effect::ScalarMemory => self.access_scalar_memory(simd, position, now, cx),
            Effect::Lds(access) => self.access_lds(simd, position, access, executed.bank_cycles, now, job),
            Effect::VectorMemory(access) => self.access_vector_memory(simd, position, access, now, cx),
        }

        let slot = &mut self.simds[simd].slots[position];
        if ran_ahead.is_none() {
            run_ahead(&mut slot.wave, workgroup(&mut self.groups, group), &self.lds, cx)?;
        }
        prepare(self.number, slot, Some(id), &mut cx.jobs[job_number], cx.uncore);
        if matches!(effect, Effect::Barrier) && workgroup(&mut self.groups, group).waves().len() > 1 {
            slot.wave.parked = (std::mem::replace(&mut slot.ready, PARKED), id);
            self.release_barrier(group, now, cx);
        }
        Ok(sequel)
    }

    /// Wakes a workgroup's waves, if the last of them has now come to the barrier or ended.
    fn release_barrier(&mut self, group: usize, now: u64, cx: &mut Context) {
        let Some(Group { job, workgroup, .. }) = &self.groups[group] else { return };
        let (job, time) = (&mut cx.jobs[*job], now + u64::from(cx.uncore.hardware.timing.barrier_cycles));
        if job.fault.is_some() || workgroup.waves().iter().any(|wave| wave.status() == Status::AtBarrier) {
            return;
        }
        for simd in &mut self.simds {
            for slot in simd.slots.iter_mut().filter(|slot| slot.ready == PARKED && slot.group as usize == group) {
                let barrier;
                (slot.ready, barrier) = slot.wave.parked;
                slot.hold(time, Stall::Barrier, &mut job.sites.all[barrier]);
                simd.next = simd.next.min(slot.ready);
            }
        }
    }

    fn access_scalar_memory(&mut self, simd: usize, position: usize, now: u64, cx: &mut Context) {
        let slot = &mut self.simds[simd].slots[position];
        let (job, id) = (&mut cx.jobs[slot.wave.job], slot.wave.site);
        let Uncore { hardware, memory, physical, scalar_caches, .. } = &mut *cx.uncore;
        let (plan, mut ready) = (&hardware.cus[self.number], now);
        if let Some(address) = cx.slice.footprint().and_then(|footprint| footprint.scalar_load) {
            let (address, misses) =
                (address.wrapping_add(physical.translate(cx.slice, address).0), job.counts[SQC_DCACHE_MISSES]);
            ready = scalar_caches[plan.scalar_cache].load(plan, address, now, memory, &mut job.counts);
            let tally = &mut job.sites.all[id].tally;
            (tally.cache_lines, tally.ideal_cache_lines) = (tally.cache_lines + 1, tally.ideal_cache_lines + 1);
            tally.l1_misses += job.counts[SQC_DCACHE_MISSES] - misses;
        }
        let done = ready + u64::from(hardware.timing.scalar_latency_cycles);
        job.counts[SQ_INST_LEVEL_SMEM_ACCUM] += done - now;
        let overflow = slot.wave.scalar_or_lds.push(Operation { done, reason: Stall::ScalarMemory, site: id });
        slot.wait_for(overflow, &mut job.sites.all);
    }

    fn access_lds(&mut self, simd: usize, position: usize, access: LdsAccess, cycles: u32, now: u64, job: &mut Job) {
        let super::Simd { slots, free, .. } = &mut self.simds[simd];
        let slot = &mut slots[position];
        let id = slot.wave.site;
        let site = &mut job.sites.all[id];
        let (began, done) = self.lds.serve(simd, access, cycles, now);
        job.counts[SQ_INST_LEVEL_LDS_ACCUM] += done - now;
        slot.hold(began.saturating_sub(LDS_QUEUE), Stall::LdsBusy, site);
        free[Unit::Lds as usize] = free[Unit::Lds as usize].max(slot.ready);
        let overflow = slot.wave.scalar_or_lds.push(Operation { done, reason: Stall::Lds, site: id });
        slot.wait_for(overflow, &mut job.sites.all);
    }

    fn access_vector_memory(&mut self, simd: usize, position: usize, access: VectorAccess, now: u64, cx: &mut Context) {
        let super::Simd { slots, free, .. } = &mut self.simds[simd];
        let slot = &mut slots[position];
        let (job_number, id) = (slot.wave.job, slot.wave.site);
        let job = &mut cx.jobs[job_number];
        let site = &mut job.sites.all[id];
        let Uncore { memory, physical, coalesced, .. } = &mut *cx.uncore;
        let (mut lds_bytes, mut reaches_scratch) = (None, false);
        coalesced.clear();
        let touches = touches(cx.slice);
        for touch in touches {
            let (base, home) = match touch.space {
                Space::Lds => {
                    lds_bytes = Some(touch.bytes);
                    continue;
                }
                Space::Scratch => (slot.wave.scratch.wrapping_add(touch.base), Default::default()),
                Space::Global => {
                    let first = touch.offsets[touch.lanes.trailing_zeros() as usize % LANES];
                    let (shift, home) = physical.translate(cx.slice, touch.base.wrapping_add(first.into()));
                    (touch.base.wrapping_add(shift), home)
                }
            };
            reaches_scratch |= touch.space == Space::Scratch;
            let add = |coalesced: &mut Coalesced| {
                coalesced.add(touch, base, home, self.vector_path.banking());
                if access.verb == Verb::Atomic {
                    coalesced.count_rounds(touch);
                }
            };
            match touches {
                [_] => coalesced.recall(&mut site.lanes, touch, (base, home), self.vector_path.banking(), add),
                _ => add(coalesced),
            }
        }
        site.tally.scratch_accesses += u64::from(reaches_scratch);
        let mut beyond = Beyond { memory, counts: &mut job.counts, tally: &mut site.tally };
        let stays_in_lds = lds_bytes.is_some() && coalesced.pieces.is_empty();
        let access_in_l1 = VectorAccess { returns: access.returns && !stays_in_lds, ..access };
        let (began, done) = self.vector_path.serve(access_in_l1, coalesced, now, &mut beyond);
        job.counts[SQ_INST_LEVEL_VMEM_ACCUM] += done - now;

        slot.hold(began.saturating_sub(VECTOR_QUEUE), Stall::VectorMemoryBusy, site);
        free[Unit::VectorMemory as usize] = slot.ready;
        let operation = Operation { done, reason: Stall::VectorMemory, site: id };
        let overflow = slot.wave.vector.push(operation);
        slot.wait_for(overflow, &mut job.sites.all);
        match lds_bytes.filter(|_| access.is_generic) {
            Some(bytes) => {
                job.counts[SQ_INSTS_LDS] += 1;
                job.counts[SQ_INSTS_FLAT_LDS_ONLY] += u64::from(stays_in_lds);
                let dwords = |moves: bool| if moves { u32::from(bytes).div_ceil(4) } else { 0 };
                let (dwords_in, dwords_out) = (dwords(access.verb != Verb::Load), dwords(access.returns));
                let in_lds = LdsAccess { dwords_in, dwords_out, passes: 1, is_atomic: access.verb == Verb::Atomic };
                let cycles = count_bank_cycles(&self.lds, in_lds, job, id, cx.slice);
                self.access_lds(simd, position, in_lds, cycles, now, job);
            }
            // The LDS's counter lets go of it once the address unit has seen where it lands.
            None if access.is_generic => {
                let overflow = slot.wave.scalar_or_lds.push(Operation { done: began + TURN, ..operation });
                slot.wait_for(overflow, &mut job.sites.all);
            }
            None => {}
        }
    }
}

fn workgroup(groups: &mut [Option<Group>], group: usize) -> &mut Workgroup {
    &mut groups[group].as_mut().expect("a wave's workgroup is in its CU").workgroup
}

/// Takes up the wave and its unit for as long as an instruction needs to issue.
#[inline(always)]
fn occupy(slot: &mut Slot, free: &mut [u64; UNITS], site: &mut Site, now: u64, hardware: &Hardware) {
    let Cost { unit, cycles, .. } = site.cost;
    // As `Slot::hold`, with no branch, since the host cannot predict whether the wave had to wait.
    site.tally.stall_cycles[contention(unit) as usize] +=
        if now > slot.ready { whole_turns(now) - slot.ready } else { 0 };
    site.tally.issue_cycles += cycles;
    slot.ready = now + cycles;
    match unit {
        Unit::Internal => {}
        Unit::VectorAlu | Unit::Matrix => {
            free[Unit::VectorAlu as usize] = slot.ready;
            free[Unit::Matrix as usize] = free[Unit::Matrix as usize].max(slot.ready);
        }
        _ => free[unit as usize] = slot.ready,
    }
    if matches!(site.cost.effect, Effect::ScalarResult) {
        slot.wave.scalar_result = now + u64::from(hardware.timing.scalar_result_cycles);
    }
}

#[inline(always)]
fn contention(unit: Unit) -> Stall {
    match unit {
        Unit::VectorAlu => Stall::VectorAluBusy,
        Unit::Matrix => Stall::MatrixBusy,
        Unit::Lds => Stall::LdsBusy,
        Unit::VectorMemory => Stall::VectorMemoryBusy,
        Unit::Scalar | Unit::Branch | Unit::Internal => Stall::ScalarBusy,
    }
}

#[inline]
fn wait(slot: &mut Slot, vector: usize, scalar_or_lds: usize, sites: &mut [Site]) {
    for operation in [slot.wave.scalar_or_lds.leave(scalar_or_lds), slot.wave.vector.leave(vector)] {
        slot.wait_for(operation, sites);
    }
}

/// Fetches a wave's next instruction, after the one at `from` or at its start.
#[inline(always)]
pub(super) fn prepare(cu: usize, slot: &mut Slot, from: Option<SiteId>, job: &mut Job, uncore: &mut Uncore) {
    let Uncore { hardware, memory, scalar_caches, .. } = uncore;
    let id = slot.wave.ahead.first().map_or(slot.wave.frontier, |executed| executed.site as SiteId);
    let (pc, sites) = (job.sites.all[id].pc, &mut job.sites.all);
    if let Some(branch) = from.map(|from| &mut sites[from]).filter(|from| from.next_pc != pc) {
        slot.hold(slot.ready + whole_turns(hardware.timing.branch_cycles.into()), Stall::Fetch, branch);
        slot.wave.fetched = u64::MAX;
    }
    let site = &mut sites[id];
    let last_byte = site.last_byte;
    if last_byte / FETCH_BYTES != slot.wave.fetched {
        slot.wave.fetched = last_byte / FETCH_BYTES;
        let plan = &hardware.cus[cu];
        let ready = scalar_caches[plan.scalar_cache].fetch(plan, last_byte, slot.ready, memory, &mut job.counts);
        job.counts[SQ_IFETCH_LEVEL_ACCUM] += ready - slot.ready + u64::from(hardware.timing.branch_cycles);
        slot.hold(ready, Stall::Fetch, site);
    }
    (slot.wave.site, slot.unit) = (id, site.cost.unit);
    if matches!(slot.unit, Unit::Scalar | Unit::Branch) {
        slot.hold(slot.wave.scalar_result, Stall::Dependency, site);
    }
}
