//! Under sampling, lets one dispatch stand for later ones of the same kernel and shape.

use std::collections::HashMap;
use std::sync::Arc;

use wavetank_exec::Grid;
use wavetank_timing::Measurement;

/// The first finds the caches cold, so it cannot stand for the others.
const ALWAYS_TIMED: u64 = 2;
/// After those, one is timed whenever their count has doubled, and at least one in this many.
const LONGEST_GAP: u64 = 256;
/// A dispatch whose instructions differ from its stand-in's by more than this share has the next one timed.
const TOLERANCE: f64 = 0.02;
/// Once two dispatches of a kind differ by this factor, none stands for another.
const IRREGULAR: f64 = 2.0;
/// Measurements are some kilobytes each. Beyond this many kinds, all are forgotten.
const MAX_KINDS: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kind {
    kernel: Arc<str>,
    code: u64,
    grid: [u32; 3],
    workgroup: [u16; 3],
    lds_bytes: u32,
}

impl Kind {
    pub fn of(kernel: Arc<str>, grid: &Grid) -> Kind {
        let dispatch = grid.dispatch();
        Kind {
            kernel,
            code: dispatch.kernel_object,
            grid: dispatch.grid,
            workgroup: dispatch.workgroup,
            lds_bytes: dispatch.group_segment_size,
        }
    }
}

#[derive(Default)]
struct Run {
    count: u64,
    last_timed: Option<Arc<Measurement>>,
    /// Of the last dispatch, timed or not.
    instructions: Option<u64>,
    is_irregular: bool,
}

impl Run {
    fn note(&mut self, instructions: u64) {
        let last = self.instructions.replace(instructions).unwrap_or(instructions);
        self.is_irregular |= last.max(instructions) as f64 > IRREGULAR * last.min(instructions) as f64;
    }
}

#[derive(Default)]
pub struct Repeats(HashMap<Kind, Run>);

impl Repeats {
    /// The measurement that stands for the next dispatch of a kind, unless that one should be timed.
    pub fn stand_in(&mut self, kind: &Kind) -> Option<Arc<Measurement>> {
        if self.0.len() > MAX_KINDS {
            self.0.clear();
        }
        let run = self.0.entry(kind.clone()).or_default();
        run.count += 1;
        let is_due = run.count <= ALWAYS_TIMED || run.count.is_power_of_two() || run.count.is_multiple_of(LONGEST_GAP);
        run.last_timed.clone().filter(|_| !is_due && !run.is_irregular)
    }

    pub fn note_timed(&mut self, kind: &Kind, measurement: &Measurement) {
        let Some(run) = self.0.get_mut(kind) else { return };
        run.note(measurement.executed());
        run.last_timed = Some(Arc::new(measurement.clone()));
    }

    pub fn note_untimed(&mut self, kind: &Kind, instructions: u64) {
        let is_unlike =
            |timed: &mut Arc<Measurement>| (instructions as f64 / timed.executed() as f64 - 1.0).abs() > TOLERANCE;
        let Some(run) = self.0.get_mut(kind) else { return };
        run.note(instructions);
        run.last_timed.take_if(is_unlike);
    }
}
