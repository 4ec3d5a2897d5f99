//! The report of llvm-mca 22, as text and as JSON.

mod json;
mod run;
mod text;

use wavetank_isa::{Assembled, Op, Schedule};

pub use self::json::Target;
use self::run::{Run, Summary, Timeline};
use crate::source::{Program, Region};

/// Instructions times iterations, over all regions.
const MAX_RUNS: u64 = 1_000_000_000;
/// Of each view, over all regions.
const MAX_ROWS: u64 = 10_000_000;
/// Rows times cycles.
const MAX_TIMELINE_CELLS: u64 = 4_000_000_000;

#[derive(Clone, Copy)]
pub struct Views {
    /// At least one.
    pub iterations: u32,
    pub summary: bool,
    pub instruction_info: bool,
    pub encodings: bool,
    pub resource_pressure: bool,
    pub timeline: Option<TimelineLimits>,
}

#[derive(Clone, Copy)]
pub struct TimelineLimits {
    /// At least one.
    pub iterations: u32,
    pub cycles: Option<u32>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    #[error("that is {0} instructions to run, and the limit is {MAX_RUNS}; lower --iterations")]
    Runs(u64),
    #[error("a view would have {0} rows, and the limit is {MAX_ROWS}; lower --timeline-max-iterations, or mark less")]
    Rows(u64),
    #[error("the timeline would have {0} cells, and the limit is {MAX_TIMELINE_CELLS}; set --timeline-max-cycles")]
    Timeline(u64),
}

pub struct Report<'a> {
    views: Views,
    regions: Vec<RegionReport<'a>>,
}

struct RegionReport<'a> {
    name: Option<&'a str>,
    block: &'a [Assembled],
    texts: Vec<String>,
    schedules: Vec<Schedule>,
    summary: Option<Summary>,
    timeline: Option<Timeline>,
}

impl Views {
    fn timeline_iterations(&self) -> u64 {
        self.timeline.map_or(1, |limits| limits.iterations.min(self.iterations)).into()
    }
}

impl<'a> Report<'a> {
    pub fn new(program: &'a Program, views: Views) -> Result<Self, TooLarge> {
        let instructions: u64 = program.regions.iter().map(|region| region.instructions.len() as u64).sum();
        let [runs, rows] =
            [views.iterations.into(), views.timeline_iterations()].map(|it| instructions.saturating_mul(it));
        if runs > MAX_RUNS {
            return Err(TooLarge::Runs(runs));
        }
        if rows > MAX_ROWS {
            return Err(TooLarge::Rows(rows));
        }
        let regions = Vec::from_iter(program.regions.iter().map(|region| RegionReport::new(program, region, views)));
        let timelines = regions.iter().filter_map(|region| region.timeline.as_ref());
        match timelines.map(|timeline| timeline.lives.len() as u64 * timeline.last_cycle).sum() {
            cells if cells > MAX_TIMELINE_CELLS => Err(TooLarge::Timeline(cells)),
            _ => Ok(Self { views, regions }),
        }
    }

    /// llvm-mca's words, for the first call and the first return.
    pub fn warnings(&self) -> Vec<&'static str> {
        const CALL: &str = "warning: found a call in the input assembly sequence.\n\
                            note: call instructions are not correctly modeled. Assume a latency of 100cy.";
        const RETURN: &str = "warning: found a return instruction in the input assembly sequence.\n\
                              note: program counter updates are ignored.";
        let mut warnings = Vec::new();
        for (assembled, schedule) in self.regions.iter().flat_map(|region| region.block.iter().zip(&region.schedules)) {
            let returns =
                matches!(assembled.instruction.op, Op::S_ENDPGM | Op::S_ENDPGM_SAVED | Op::S_ENDPGM_ORDERED_PS_DONE);
            let warning = schedule.calls.then_some(CALL).or(returns.then_some(RETURN));
            warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
        }
        warnings
    }
}

impl<'a> RegionReport<'a> {
    fn new(program: &'a Program, region: &'a Region, views: Views) -> Self {
        let (isa, block) = (program.isa, &program.instructions[region.instructions.clone()]);
        let schedules = Vec::from_iter(block.iter().map(|assembled| assembled.instruction.schedule(isa)));
        let kept = views.timeline_iterations();
        let run =
            (views.summary || views.timeline.is_some()).then(|| Run::new(isa, block, views.iterations.into(), kept));
        Self {
            name: region.name.as_deref(),
            block,
            texts: block.iter().map(|assembled| assembled.display(isa).to_string()).collect(),
            summary: run.as_ref().filter(|_| views.summary).map(|run| Summary::new(run, &schedules)),
            timeline: run
                .zip(views.timeline)
                .map(|(run, it)| Timeline::new(run, kept, it.cycles.map_or(u64::MAX, u64::from))),
            schedules,
        }
    }
}

/// What llvm-mca lists includes the time by which the first source is needed early.
fn listed_latency(schedule: &Schedule) -> u16 {
    schedule.latency + if schedule.reads_early { Schedule::EARLY } else { 0 }
}

fn reciprocal_throughput(schedule: &Schedule) -> u8 {
    schedule.cycles.into_iter().max().filter(|cycles| *cycles > 0).unwrap_or(schedule.micro_ops)
}
