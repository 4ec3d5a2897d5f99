//! Runs a wave's instructions on the functional engine, ahead of their issue where that makes no difference.
//!
//! Arithmetic and LDS instructions are seen by no other workgroup and read no clock. Running them in one go, while
//! the wave's registers are in the host's cache, saves coming back for each.

use wavetank_exec::{Progress, Slice, Space, Status, Touch, Wave, Workgroup};

use super::lds::Lds;
use super::resident::{Executed, Resident};
use super::{Context, Uncore};
use crate::cost::{Cost, Effect, LdsAccess};
use crate::counters::Counter::*;
use crate::job::Job;
use crate::site::{Site, SiteId};

/// The job has the fault.
pub struct Faulted;

/// Runs the wave's first instruction that has not run.
#[inline(always)]
pub fn execute(
    wave: &mut Resident,
    workgroup: &mut Workgroup,
    lds: &Lds,
    (job, uncore, slice): (&mut Job, &mut Uncore, &mut Slice),
) -> Result<Executed, Faulted> {
    let site = &mut job.sites.all[wave.frontier];
    site.tally.executions += 1;
    site.tally.active_lanes += u64::from(count_lanes(workgroup.waves()[wave.number].exec()));
    match slice.step(workgroup, wave.number) {
        Ok(Progress::Busy | Progress::Finished) => {}
        Ok(Progress::Waiting) => (wave.is_polling, job.has_waited) = (true, true),
        Ok(Progress::Interrupt(data)) => uncore.interrupts.push(data),
        Err(fault) => {
            job.fault.get_or_insert(fault);
            return Err(Faulted);
        }
    }
    let bank_cycles = match site.cost.effect {
        Effect::Lds(access) => count_bank_cycles(lds, access, job, wave.frontier, slice),
        _ => 0,
    };
    Ok(Executed { site: wave.frontier as u32, bank_cycles })
}

/// Baseline x86-64 has no instruction that counts bits.
#[inline(always)]
fn count_lanes(mask: u64) -> u32 {
    if mask == u64::MAX { u64::BITS } else { mask.count_ones() }
}

/// Goes on from the instruction that has just run, up to one that must wait for its time.
#[inline(never)]
pub fn run_ahead(wave: &mut Resident, workgroup: &mut Workgroup, lds: &Lds, cx: &mut Context) -> Result<(), Faulted> {
    let job = &mut cx.jobs[wave.job];
    wave.ahead.clear();
    loop {
        let state = &workgroup.waves()[wave.number];
        wave.frontier = find_site(job, Some(wave.frontier), state, cx.uncore, cx.slice);
        let effect = &job.sites.all[wave.frontier].cost.effect;
        let is_seen = matches!(effect, Effect::ScalarMemory | Effect::VectorMemory(_) | Effect::Barrier | Effect::End);
        if is_seen || state.status() != Status::Running || wave.ahead.is_full() {
            return Ok(());
        }
        let executed = execute(wave, workgroup, lds, (job, cx.uncore, cx.slice))?;
        wave.ahead.push(executed);
    }
}

/// The site that a wave has come to, from another or at its start.
#[inline(always)]
pub fn find_site(job: &mut Job, from: Option<SiteId>, wave: &Wave, uncore: &mut Uncore, slice: &mut Slice) -> SiteId {
    let pc = wave.pc();
    job.sites.reach(from, pc, move || {
        let (instruction, hardware) = (slice.next_instruction(wave), &uncore.hardware);
        let next_pc = pc.wrapping_add(instruction.map_or(4, |instruction| instruction.size.into()));
        Site {
            pc,
            next_pc,
            last_byte: next_pc.wrapping_sub(1).wrapping_add(uncore.physical.translate(slice, pc).0),
            cost: instruction.map_or(Cost::NOTHING, |it| Cost::of(&it, hardware.isa, &hardware.timing)),
            successors: [None; 2],
            tally: Default::default(),
            conflicts: None,
            lanes: None,
            instruction,
        }
    })
}

/// What the last instruction touched.
pub fn touches<'a>(slice: &'a Slice) -> &'a [Touch] {
    slice.footprint().map_or(&[], |footprint| &footprint.touches)
}

/// The cycles that the last instruction takes in the LDS's banks.
#[inline]
pub fn count_bank_cycles(lds: &Lds, access: LdsAccess, job: &mut Job, site: SiteId, slice: &Slice) -> u32 {
    let (site, touch) = (&mut job.sites.all[site], touches(slice).iter().find(|touch| touch.space == Space::Lds));
    let cycles = touch.map_or(lds.crossbar_cycles(), |touch| lds.bank_cycles(touch, access, &mut site.conflicts));
    job.counts[SQ_LDS_IDX_ACTIVE] += u64::from(cycles.total);
    job.counts[SQ_LDS_BANK_CONFLICT] += u64::from(cycles.bank_conflicts);
    job.counts[SQ_LDS_ADDR_CONFLICT] += u64::from(cycles.address_conflicts);
    site.tally.bank_conflict_cycles += u64::from(cycles.bank_conflicts + cycles.address_conflicts);
    cycles.total
}
