//! `--fail-if`.

use std::str::FromStr;

use serde::Serialize;
use wavetank_recording::Recording;

use crate::analysis::Analysis;

/// A test on metrics or on their change from the baseline, such as `change(time) > 5%`.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
}

/// The condition cannot be read, or cannot be decided. The message shows the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConditionError(String);

/// A recording and what was selected from it.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub recording: &'a Recording,
    pub analysis: &'a Analysis,
}

/// What a condition came to on one run.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub condition: String,
    /// The run's place among those given.
    pub run: usize,
    /// The condition holds, so the command should fail.
    pub failed: bool,
    /// Each operand's value, such as `change(time) = +7.2% (from 15.1 us to 16.2 us)`.
    pub operands: Vec<String>,
}

impl FromStr for Condition {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        Ok(Self { text: text.into() })
    }
}

impl Condition {
    /// Tests the only run or, if there are several, each but the first, which is the baseline.
    pub fn check(&self, _runs: &[Run]) -> Result<Vec<Outcome>, ConditionError> {
        Err(ConditionError(format!("`{}`: conditions are not supported", self.text)))
    }
}
