//! Names what limits a kernel. The first rule that applies decides.

use super::load::{LAUNCH_NS, Load, MEASURED_UNITS, REMOTE_GB_PER_S, SATURATED};
use super::{Bound, Unit, Utilisation, Verdict, evidence};
use crate::activity::Activity;
use crate::activity::figures::*;
use crate::hotspots::Sites;
use crate::text::{number, time};

/// Four waves on each SIMD hide most latencies; more add little.
pub const ENOUGH_WAVES: f64 = 16.0;
/// With CUs busy for less than this percentage of the time, the duration is mostly not the kernel's waves.
const MOSTLY_IDLE: f64 = 33.0;
/// Launching, with a profiler attached, can leave the CUs idle this long. Longer idleness is the kernel's own.
pub const LONGEST_LAUNCH_NS: f64 = 20_000.0;
/// A second unit is named if it is within this many points of the first.
const CLOSE_SECOND: f64 = 10.0;
/// Without these, low figures elsewhere prove nothing.
const ESSENTIAL_UNITS: [Unit; 2] = [Unit::Valu, Unit::Hbm];

pub fn judge(activity: &Activity, load: &Load, sites: Option<&Sites>) -> Verdict {
    let rules = [
        untimed,
        impossible,
        saturated,
        remote,
        too_short,
        too_few_workgroups,
        unmeasured,
        idle,
        queued,
        too_few_waves,
    ];
    let verdict = rules.iter().find_map(|rule| rule(activity, load)).unwrap_or_else(|| latency(activity, load));
    let locations = sites.map(|sites| sites.blame(|instruction| instruction.tally.cycles() as f64)).unwrap_or_default();
    Verdict { not_judged: not_judged(activity, load), locations, ..verdict }
}

fn verdict(bound: Bound, headline: &str, explanation: String, activity: &Activity, figures: &[&Figure]) -> Verdict {
    let evidence = evidence(activity, figures);
    Verdict {
        bound,
        unit: None,
        headline: headline.into(),
        explanation,
        evidence,
        not_judged: Vec::new(),
        locations: Vec::new(),
    }
}

fn untimed(activity: &Activity, _: &Load) -> Option<Verdict> {
    let explanation = "Its duration is 0 or unknown, so no rate can be set against a peak.";
    activity.ns.is_none().then(|| verdict(Bound::Unknown, "No verdict", explanation.into(), activity, &[]))
}

fn impossible(activity: &Activity, load: &Load) -> Option<Verdict> {
    let bar = load.bars.iter().find(|bar| bar.is_impossible)?;
    let explanation = format!(
        "The counters say that {}. That is impossible, so a counter, the duration or sysinfo.csv is wrong.",
        describe(bar)
    );
    Some(verdict(Bound::Unknown, "No verdict", explanation, activity, &[bar.unit.gauge().0, DURATION]))
}

fn bound_by(unit: Unit) -> (Bound, &'static str) {
    match unit {
        Unit::Valu => (Bound::Compute, "Compute-bound: vector ALU"),
        Unit::Matrix => (Bound::Compute, "Compute-bound: matrix cores"),
        Unit::Scalar => (Bound::Compute, "Compute-bound: scalar unit"),
        Unit::Lds => (Bound::Memory, "Memory-bound: LDS"),
        Unit::L1 => (Bound::Memory, "Memory-bound: vector L1"),
        Unit::L2 => (Bound::Memory, "Memory-bound: L2 bandwidth"),
        Unit::Hbm | Unit::Remote => (Bound::Memory, "Memory-bound: HBM bandwidth"),
    }
}

fn saturated(activity: &Activity, load: &Load) -> Option<Verdict> {
    let saturated = load.saturated();
    let (first, rest) = saturated.split_first()?;
    let (bound, headline) = bound_by(first.unit);
    let mut explanation = capitalised(&describe(first));
    let mut figures = vec![first.unit.gauge().0];
    figures.extend(
        [(Unit::Hbm, HBM_BANDWIDTH), (Unit::L2, L2_BANDWIDTH)].iter().filter(|b| b.0 == first.unit).map(|b| b.1),
    );
    if load.pressure(first.unit) < SATURATED {
        explanation += &format!(", or {:.0}% without the launch", first.percent / (1.0 - load.launch_share));
    }
    let other_side = load.bars.iter().filter(|bar| bar.unit.is_compute() != first.unit.is_compute());
    if let Some(second) = rest.first().filter(|second| first.percent - second.percent <= CLOSE_SECOND) {
        explanation += &format!(". Close behind, {}", describe(second));
        figures.push(second.unit.gauge().0);
    } else if let Some(other) = other_side.max_by(|a, b| a.percent.total_cmp(&b.percent)) {
        explanation += &format!(", while {}", describe(other));
        figures.push(other.unit.gauge().0);
    }
    explanation.push('.');
    if first.unit == Unit::Hbm && activity.chip.has_infinity_cache() {
        explanation += " Hits in the Infinity Cache count as HBM traffic.";
    }
    Some(Verdict { unit: Some(first.unit), ..verdict(bound, headline, explanation, activity, &figures) })
}

fn remote(activity: &Activity, _: &Load) -> Option<Verdict> {
    let share = activity.get(REMOTE_SHARE).filter(|&share| share >= 50.0)?;
    let rate = activity.get(REMOTE_BANDWIDTH).filter(|rate| 100.0 * rate / REMOTE_GB_PER_S >= SATURATED)?;
    let explanation = format!(
        "{share:.0}% of the traffic beyond the L2, {rate:.0} GB/s, crosses a link to host memory or another GPU."
    );
    let verdict =
        verdict(Bound::Memory, "Memory-bound: remote memory", explanation, activity, &[REMOTE_SHARE, REMOTE_BANDWIDTH]);
    Some(Verdict { unit: Some(Unit::Remote), ..verdict })
}

fn too_short(activity: &Activity, load: &Load) -> Option<Verdict> {
    let ns = activity.mean_ns().filter(|_| load.is_mostly_launch())?;
    let explanation = format!("A dispatch takes {}, and even an empty one takes about {}.", time(ns), time(LAUNCH_NS));
    Some(verdict(
        Bound::LaunchOverhead,
        "Launch-bound: too little work",
        explanation,
        activity,
        &[DURATION, WORKGROUPS],
    ))
}

fn too_few_workgroups(activity: &Activity, _: &Load) -> Option<Verdict> {
    let cus = activity.chip.cus;
    let workgroups = activity.get(WORKGROUPS).filter(|&workgroups| workgroups < cus)?;
    let explanation = format!("The grid has work for only {workgroups} of the {cus} CUs.");
    let figures = [WORKGROUPS, CU_BUSY, ACHIEVED_WAVES];
    Some(verdict(Bound::Occupancy, "Occupancy-bound: too few workgroups", explanation, activity, &figures))
}

fn unmeasured(activity: &Activity, load: &Load) -> Option<Verdict> {
    ESSENTIAL_UNITS.iter().find(|&&unit| load.bar(unit).is_none())?;
    let explanation = match load.busiest() {
        Some(_) => "No unit that was counted is near its peak, but one that was not may be.",
        None => "The recording has none of the counters that show how busy a unit is.",
    };
    let explanation = format!("{explanation} Profile again with all blocks.");
    Some(verdict(Bound::Unknown, "No verdict", explanation, activity, &[DURATION]))
}

fn idle(activity: &Activity, _: &Load) -> Option<Verdict> {
    let (busy, ns) = (activity.get(CU_BUSY).filter(|&busy| busy < MOSTLY_IDLE)?, activity.mean_ns()?);
    let (bound, headline, cause) = if ns * (1.0 - busy / 100.0) <= LONGEST_LAUNCH_NS {
        (Bound::LaunchOverhead, "Launch-bound: the CUs are mostly idle", "starting and ending the dispatch")
    } else {
        (Bound::Occupancy, "Occupancy-bound: the CUs are mostly idle", "waiting for the last workgroups")
    };
    let explanation = format!("A CU holds waves for only {busy:.0}% of the {}. The rest goes to {cause}.", time(ns));
    Some(verdict(bound, headline, explanation, activity, &[CU_BUSY, DURATION, ACHIEVED_WAVES]))
}

/// What holds the waves up most, in a few words and in a sentence.
fn main_stall(load: &Load) -> Option<(&'static str, String)> {
    let waves = load.waves.as_ref().filter(|waves| waves.main_stall.is_some())?;
    let (what, share) = (waves.activity(), waves.activity_percent()?);
    Some((what, format!("Waves spend {share:.0}% of their time {what}.")))
}

/// The counters miss what slows a unit without adding to its work, such as lines that contend for one tag memory.
fn queued(activity: &Activity, load: &Load) -> Option<Verdict> {
    let (unit, (_, explanation)) = (load.queued_for()?, main_stall(load)?);
    let (bound, headline) = bound_by(unit);
    Some(Verdict {
        unit: Some(unit),
        ..verdict(bound, headline, explanation, activity, &[ISSUE_WAITING, unit.gauge().0])
    })
}

fn too_few_waves(activity: &Activity, load: &Load) -> Option<Verdict> {
    let launched = activity.get(LAUNCHED_WAVES)?;
    let fit = activity.launch.fit.map(|(_, fit)| fit).filter(|fit| f64::from(fit.waves_per_cu) <= launched);
    let (waves, limit, cause) = match fit {
        Some(fit) => {
            (fit.waves_per_cu.into(), fit.limited_by.to_string(), format!("its use of {} allows", fit.limited_by))
        }
        None => (launched, "too few waves".into(), "the grid has".into()),
    };
    (waves < ENOUGH_WAVES).then(|| {
        let explanation = format!(
            "{}, and {cause} only {} waves for a CU's {} slots: too few to hide latency.",
            nothing_saturated(load),
            number(waves),
            activity.chip.wave_slots
        );
        let figures = [if fit.is_some() { THEORETICAL_WAVES } else { LAUNCHED_WAVES }, ACHIEVED_WAVES, WAITING];
        verdict(Bound::Occupancy, &format!("Occupancy-bound: {limit}"), explanation, activity, &figures)
    })
}

fn latency(activity: &Activity, load: &Load) -> Verdict {
    let (waiting, issuing) = (activity.get(WAITING), activity.get(ISSUE_WAITING));
    let (headline, cause) = match (waiting, issuing) {
        (_, Some(issuing)) if issuing > waiting.unwrap_or(50.0) => {
            ("Latency-bound: waiting to issue", format!(" Waves spend {issuing:.0}% of their time waiting to issue."))
        }
        (Some(waiting), _) => (
            "Latency-bound: waiting for memory",
            format!(" Waves spend {waiting:.0}% of their time waiting for memory or at barriers."),
        ),
        _ => ("Latency-bound", String::new()),
    };
    let exact = main_stall(load).map(|(what, sentence)| (format!("Latency-bound: {what}"), format!(" {sentence}")));
    let (headline, cause) = exact.unwrap_or((headline.into(), cause));
    let mut figures = vec![WAITING, ISSUE_WAITING, ACHIEVED_WAVES];
    figures.extend(load.busiest().map(|bar| bar.unit.gauge().0));
    verdict(Bound::Latency, &headline, format!("{}.{cause}", nothing_saturated(load)), activity, &figures)
}

fn nothing_saturated(load: &Load) -> String {
    let busiest = load.busiest().map(|bar| format!(" (the nearest: {} at {:.0}%)", bar.name, bar.percent));
    format!("No unit is near its peak{}", busiest.unwrap_or_default())
}

fn describe(bar: &Utilisation) -> String {
    let Utilisation { percent, achieved, .. } = bar;
    match bar.unit {
        Unit::Valu => format!("the vector ALU is busy {percent:.0}% of the time"),
        Unit::Matrix => format!("the matrix cores are busy {percent:.0}% of the time"),
        Unit::Scalar => format!("the scalar unit is busy {percent:.0}% of the time"),
        Unit::Lds => format!("the LDS is busy {percent:.0}% of the time"),
        Unit::L1 => format!("the vector L1 is busy {percent:.0}% of the time"),
        Unit::L2 => format!("the L2 moves {achieved:.0} GB/s, {percent:.0}% of its peak"),
        Unit::Hbm | Unit::Remote => format!("HBM moves {achieved:.0} GB/s, {percent:.0}% of its peak"),
    }
}

fn capitalised(text: &str) -> String {
    text[..1].to_uppercase() + &text[1..]
}

fn not_judged(activity: &Activity, load: &Load) -> Vec<String> {
    if activity.ns.is_none() {
        return vec!["every unit, for want of a duration".into()];
    }
    let gap = |unit: Unit| {
        let cause = unit.gauge().1.iter().find_map(|&counter| activity.lack(counter))?;
        load.bar(unit).is_none().then(|| format!("{}: {cause}", unit.name()))
    };
    let mut gaps: Vec<_> = MEASURED_UNITS.into_iter().filter_map(gap).collect();
    if activity.launch.fit.is_none() {
        gaps.push("Occupancy: the workgroup size or the register count is missing or impossible".into());
    }
    gaps
}
