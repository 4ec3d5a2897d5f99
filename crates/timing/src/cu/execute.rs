//! Runs a wave's instructions on the functional engine, ahead of their issue where that makes no difference.
//!
//! Arithmetic and LDS instructions are seen by no other workgroup and read no clock. Running them in one go, while
//! the wave's registers are in the host's cache, saves coming back for each.

use wavetank_exec::{Progress, Slice, Space, Status, Touch, Wave, Workgroup};

use super::Context;
use super::lds::Lds;
use super::resident::{Executed, Resident};
use crate::cost::{Cost, Effect, LdsAccess};
use crate::counters::Counter::*;
use crate::job::Job;
use crate::site::{Site, SiteId};

/// How far a wave gets ahead, in instructions.
const MOST_AHEAD: usize = 64;

/// The job has the fault.
pub struct Faulted;

/// Runs the wave's first instruction that has not run.
#[inline]
pub fn execute(
    wave: &mut Resident,
    workgroup: &mut Workgroup,
    lds: &Lds,
    cx: &mut Context,
) -> Result<Executed, Faulted> {
    let (job, site) = (&mut cx.jobs[wave.job], wave.frontier);
    let tally = &mut job.sites.all[site].tally;
    tally.executions += 1;
    tally.active_lanes += u64::from(workgroup.waves()[wave.number].exec().count_ones());
    cx.clock.hardware_ids.set(wave.hardware_ids);
    match cx.slice.step(workgroup, wave.number) {
        Ok(Progress::Busy | Progress::Finished) => {}
        Ok(Progress::Waiting) => (wave.is_polling, job.has_waited) = (true, true),
        Ok(Progress::Interrupt(data)) => cx.uncore.interrupts.push(data),
        Err(fault) => {
            job.fault.get_or_insert(fault);
            return Err(Faulted);
        }
    }
    let bank_cycles = match job.sites.all[site].cost.effect {
        Effect::Lds(access) => count_bank_cycles(lds, access, job, site, cx.slice),
        _ => 0,
    };
    Ok(Executed { site: site as u32, bank_cycles })
}

/// Goes on from the instruction that has just run, up to one that must wait for its time.
#[inline]
pub fn run_ahead(wave: &mut Resident, workgroup: &mut Workgroup, lds: &Lds, cx: &mut Context) -> Result<(), Faulted> {
    loop {
        let state = &workgroup.waves()[wave.number];
        wave.frontier = find_site(wave.job, Some(wave.frontier), state, cx);
        let effect = cx.jobs[wave.job].sites.all[wave.frontier].cost.effect;
        let is_seen = matches!(effect, Effect::ScalarMemory | Effect::VectorMemory(_) | Effect::Barrier | Effect::End);
        if is_seen || state.status() != Status::Running || wave.ahead.len() == MOST_AHEAD {
            return Ok(());
        }
        let executed = execute(wave, workgroup, lds, cx)?;
        wave.ahead.push_back(executed);
    }
}

/// The site that a wave has come to, from another or at its start.
#[inline]
pub fn find_site(job: usize, from: Option<SiteId>, wave: &Wave, cx: &mut Context) -> SiteId {
    let (pc, hardware) = (wave.pc(), &cx.uncore.hardware);
    cx.jobs[job].sites.reach(from, pc, || {
        let instruction = cx.slice.next_instruction(wave);
        Site {
            pc,
            physical: pc.wrapping_add(cx.uncore.physical.translate(cx.slice, pc).0),
            size: instruction.map_or(4, |instruction| instruction.size.into()),
            cost: instruction.map_or(Cost::NOTHING, |it| Cost::of(&it, hardware.isa, &hardware.timing)),
            successors: [None; 2],
            tally: Default::default(),
            conflicts: None,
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
