//! The rules that find faults, and the estimate that ranks them. A rule that lacks a counter is silent.

mod compute;
mod culprits;
mod launch;
mod memory;

use super::load::Load;
use super::{Bound, Finding, FindingKind, Severity, Unit, Verdict, evidence};
use crate::activity::Activity;
use crate::activity::figures::Figure;
use crate::hotspots::Sites;

/// The savings, in percent, from which a finding is of high and of medium severity.
const HIGH_SAVING: f64 = 25.0;
const MEDIUM_SAVING: f64 = 10.0;
/// From this pressure on, a unit is worth relieving even if it is not the limit.
const NOTABLE_PRESSURE: f64 = 40.0;
/// From this pressure on, more or longer waves would only queue for the unit.
const FULL_PRESSURE: f64 = 80.0;
/// A wave that loads this often is in a loop, and may be reading data that it or others have read before.
const MANY_LOADS: f64 = 64.0;
/// How many times the pieces of a contiguous access an instruction must touch.
const SCATTER: f64 = 1.5;
/// The percentage of the waves' time from which faulty instructions are worth a finding.
const COSTLY: f64 = 10.0;

const GLOBAL_MEMORY: &[Unit] = &[Unit::L1, Unit::L2, Unit::Hbm];

type Rule = fn(&Case) -> Option<Finding>;

pub fn find(activity: &Activity, load: &Load, verdict: &Verdict, sites: Option<&Sites>) -> Vec<Finding> {
    let case = Case { activity, load, verdict, sites };
    let rules = launch::RULES.iter().chain(memory::RULES).chain(compute::RULES);
    let mut findings: Vec<_> = rules.filter_map(|rule| rule(&case)).collect();
    findings.sort_by(|a, b| b.saving_percent.total_cmp(&a.saving_percent));
    findings
}

/// All that a rule may look at.
struct Case<'a> {
    activity: &'a Activity<'a>,
    load: &'a Load,
    verdict: &'a Verdict,
    /// Only a simulated recording has them.
    sites: Option<&'a Sites<'a>>,
}

/// A finding as a rule states it.
struct Draft<'a> {
    kind: FindingKind,
    title: &'static str,
    detail: String,
    advice: &'a str,
    saving: f64,
    figures: &'a [&'static Figure],
}

impl Case<'_> {
    fn get(&self, figure: &Figure) -> Option<f64> {
        self.activity.get(figure)
    }

    fn at_least(&self, figure: &Figure, threshold: f64) -> Option<f64> {
        self.get(figure).filter(|&value| value >= threshold)
    }

    /// The percentage of the time that would go if every unit but these were the limit.
    fn room_beside(&self, units: &[Unit]) -> f64 {
        (100.0 - self.load.highest_pressure(|unit| !units.contains(&unit))).min(self.running())
    }

    /// The percentage of the time that would go if the busiest unit never waited.
    fn headroom(&self) -> f64 {
        self.room_beside(&[])
    }

    fn has_headroom(&self) -> bool {
        let has_every_cu = self.activity.launch.workgroups.is_some_and(|count| count >= self.activity.chip.cus);
        self.load.highest_pressure(|_| true) < FULL_PRESSURE && !(has_every_cu && self.load.queued_for().is_some())
    }

    /// The percentage of the time that is not the launch's fixed cost.
    fn running(&self) -> f64 {
        100.0 * (1.0 - self.load.launch_share)
    }

    /// The percentage of the time that would go if these units were spared this part, from 0 to 1, of their work.
    fn relief(&self, units: &[Unit], part: f64) -> f64 {
        let room = self.room_beside(units);
        let pressure = self.load.highest_pressure(|unit| units.contains(&unit));
        // When nothing is saturated, the time that no unit explains is mostly spent waiting for memory.
        let waits = matches!(self.verdict.bound, Bound::Latency | Bound::Occupancy) && units.contains(&Unit::L2);
        let is_queued = self.load.queued_for().is_some_and(|unit| units.contains(&unit));
        (part * if waits || is_queued { room.max(pressure) } else { pressure }).min(room)
    }

    fn report(&self, draft: Draft) -> Option<Finding> {
        let Draft { kind, title, detail, advice, saving, figures } = draft;
        let saving_percent = saving.clamp(0.0, 100.0);
        let severity = match saving_percent {
            HIGH_SAVING.. => Severity::High,
            MEDIUM_SAVING.. => Severity::Medium,
            _ => Severity::Low,
        };
        let (advice, evidence) = (advice.into(), evidence(self.activity, figures));
        let locations =
            self.sites.map(|sites| sites.blame(|instruction| self.guilt(kind, instruction))).unwrap_or_default();
        Some(Finding { kind, severity, saving_percent, title, detail, advice, evidence, locations })
    }
}
