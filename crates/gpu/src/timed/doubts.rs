//! Warns when what was timed turns out to be unlike what it stands for.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use wavetank_timing::Measurement;

use crate::job::Statistics;

/// Time is scaled by instructions, which holds only while a wave's differ from the timed waves' by less than this factor.
const MOST_UNLIKE: f64 = 2.0;
/// By then the user knows that the program does not suit sampling.
const MAX_WARNINGS: usize = 10;

/// What was timed in a dispatch's place.
#[derive(Clone, Copy)]
pub enum Basis {
    Workgroups,
    Dispatch,
}

/// The kernels that have been warned of.
#[derive(Default)]
pub struct Doubts(HashSet<Arc<str>>);

impl Doubts {
    pub fn check(&mut self, kernel: &Arc<str>, basis: Basis, timed: &Measurement, whole: &Statistics) {
        let each = |instructions: u64, waves: u64| instructions as f64 / waves as f64;
        let (sampled, real) = (each(timed.executed(), timed.waves()), each(whole.instructions, whole.waves));
        let is_unlike = sampled.max(real) > MOST_UNLIKE * sampled.min(real);
        if is_unlike && self.0.len() < MAX_WARNINGS && self.0.insert(kernel.clone()) {
            let basis = match basis {
                Basis::Workgroups => "the workgroups that were timed",
                Basis::Dispatch => "the earlier dispatch that stands for it",
            };
            let warning = format!(
                "warning: the time that --sample gives kernel `{kernel}` may be far off: it ran {real:.0} \
                 instructions a wave, and {basis} ran {sampled:.0}\n"
            );
            _ = std::io::stderr().write_all(warning.as_bytes());
        }
    }
}
