//! `--fail-if`: a test that fails a run. Whatever cannot be decided is an error, never a pass.

mod operand;
mod parse;
mod quantity;

use std::str::FromStr;

use serde::Serialize;
use wavetank_recording::Recording;

use self::operand::Operand;
use self::parse::{Dimension, Fault, Function, Kind, Node, Operator, fault};
pub use self::quantity::Quantity;
use crate::analysis::Analysis;
use crate::comparison::percent_change;
use crate::text::{excerpt, label, significant};

/// A test on metrics or on their change from the baseline, such as `change(time) > 5%`.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    test: Node,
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
    /// Each operand's value, such as `change(time) = +7.5% (from 16 us to 17.2 us)`.
    pub operands: Vec<String>,
}

impl FromStr for Condition {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        let test = parse::parse(text).map_err(|fault| ConditionError::new(text, fault))?;
        Ok(Self { text: text.into(), test })
    }
}

impl ConditionError {
    fn new(text: &str, Fault { at, cause }: Fault) -> Self {
        const CONTEXT: usize = 60;
        let column = text[..at.start].chars().count();
        let skipped = column.saturating_sub(CONTEXT);
        let line = excerpt(&text.chars().skip(skipped).collect::<String>());
        let indent = " ".repeat(column - skipped);
        let marks = "^".repeat(text[at].chars().count().min(line.chars().count() - indent.len()).max(1));
        Self(format!("at column {}: {cause}\n  {line}\n  {indent}{marks}", column + 1))
    }
}

impl Condition {
    /// Tests the only run or, if there are several, each but the first, which is the baseline.
    pub fn check(&self, runs: &[Run]) -> Result<Vec<Outcome>, ConditionError> {
        let outcome = |run| {
            let mut check = Check { text: &self.text, runs, operands: Vec::new() };
            let result = check.evaluate(&self.test, run).map_err(|fault| ConditionError::new(&self.text, fault))?;
            Ok(Outcome { condition: self.text.clone(), run, failed: result.number != 0.0, operands: check.operands })
        };
        (usize::from(runs.len() > 1)..runs.len()).map(outcome).collect()
    }
}

/// A test comes to 1 or 0.
#[derive(Clone, Copy)]
struct Value {
    number: f64,
    dimension: Dimension,
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = |number| significant(number, 5);
        match self.dimension {
            Dimension::Plain => f.write_str(&digits(self.number)),
            Dimension::Percent => write!(f, "{}%", digits(self.number)),
            Dimension::Time if self.number.abs() >= 1e6 => write!(f, "{} ms", digits(self.number / 1e6)),
            Dimension::Time => write!(f, "{} us", digits(self.number / 1e3)),
        }
    }
}

struct Check<'a> {
    text: &'a str,
    runs: &'a [Run<'a>],
    operands: Vec<String>,
}

impl Check<'_> {
    /// Both sides of `and` and `or` are evaluated, so a blank is found whatever the other side comes to.
    fn evaluate(&mut self, node: &Node, run: usize) -> Result<Value, Fault> {
        let value = match &node.kind {
            &Kind::Number(number, dimension) => Value { number, dimension },
            Kind::Name(name) => {
                let operand = self.find(node, name)?;
                let number = self.filled(node, run, operand.value(&self.runs[run]))?;
                self.record(node, Value { number, dimension: operand.dimension() })
            }
            Kind::Call(function, argument) => self.call(node, *function, argument, run)?,
            Kind::Negation(inner) => {
                let value = self.evaluate(inner, run)?;
                Value { number: -value.number, ..value }
            }
            Kind::Binary(operator, left, right) => {
                apply(*operator, (left, self.evaluate(left, run)?), (right, self.evaluate(right, run)?))?
            }
        };
        if value.number.is_nan() { fault(&node.at, "this has no value") } else { Ok(value) }
    }

    fn call(&mut self, node: &Node, function: Function, argument: &Node, run: usize) -> Result<Value, Fault> {
        match (function, &argument.kind) {
            (Function::Abs, _) => {
                let value = self.evaluate(argument, run)?;
                Ok(Value { number: value.number.abs(), ..value })
            }
            (Function::PercentOfPeak, Kind::Name(name)) => {
                let number = self.filled(node, run, self.find(argument, name)?.percent_of_peak(&self.runs[run]))?;
                Ok(self.record(node, Value { number, dimension: Dimension::Percent }))
            }
            (Function::PercentOfPeak, _) => fault(&argument.at, "percent_of_peak takes one metric"),
            _ if self.runs.len() < 2 => fault(&node.at, "this needs a baseline: give -p twice, the baseline first"),
            _ if run == 0 => fault(&node.at, "the baseline has no baseline of its own"),
            (Function::Baseline, _) => {
                let value = self.quietly(argument, 0)?;
                Ok(self.record(node, value))
            }
            (Function::Change, _) => {
                let (before, after) = (self.quietly(argument, 0)?, self.quietly(argument, run)?);
                // Conflicts or spills that were not there before exceed any percentage.
                let number = percent_change(before.number, after.number)
                    .unwrap_or((after.number - before.number) * f64::INFINITY);
                let change = Value { number, dimension: Dimension::Percent };
                let size = if number.is_finite() { change.to_string() } else { "unbounded".into() };
                let sign = if number > 0.0 && number.is_finite() { "+" } else { "" };
                self.note(node, format!("{sign}{size} (from {before} to {after})"));
                Ok(change)
            }
        }
    }

    fn quietly(&mut self, node: &Node, run: usize) -> Result<Value, Fault> {
        Check { operands: Vec::new(), ..*self }.evaluate(node, run)
    }

    fn find(&self, node: &Node, name: &str) -> Result<Operand, Fault> {
        Operand::find(name, self.runs).or_else(|cause| fault(&node.at, cause))
    }

    fn filled(&self, node: &Node, run: usize, value: Result<f64, String>) -> Result<f64, Fault> {
        let recording = self.runs[run].recording;
        let place = label(&recording.path, &recording.name);
        value.or_else(|why| fault(&node.at, format!("this is blank in {place}, so the test cannot be decided: {why}")))
    }

    fn record(&mut self, node: &Node, value: Value) -> Value {
        self.note(node, value.to_string());
        value
    }

    fn note(&mut self, node: &Node, value: String) {
        let note = format!("{} = {value}", self.text[node.at.clone()].trim());
        if !self.operands.contains(&note) {
            self.operands.push(note);
        }
    }
}

fn apply(operator: Operator, left: (&Node, Value), right: (&Node, Value)) -> Result<Value, Fault> {
    let (a, b) = (left.1.number, right.1.number);
    let dimensions = (left.1.dimension, right.1.dimension);
    if matches!(operator, Operator::Multiply | Operator::Divide) {
        // `5% * x` is a twentieth of x.
        let factor = |(node, value): (&Node, Value)| match node.kind {
            Kind::Number(_, Dimension::Percent) => (value.number / 100.0, Dimension::Plain),
            _ => (value.number, value.dimension),
        };
        let ((a, first), (b, second)) = (factor(left), factor(right));
        return match (operator, first, second) {
            (Operator::Divide, ..) if b == 0.0 => {
                fault(&right.0.at, "this divisor is 0, so the test cannot be decided")
            }
            (Operator::Divide, dimension, Dimension::Plain) => Ok(Value { number: a / b, dimension }),
            (Operator::Divide, ..) => Ok(Value { number: a / b, dimension: Dimension::Plain }),
            (_, dimension, Dimension::Plain) | (_, Dimension::Plain, dimension) => {
                Ok(Value { number: a * b, dimension })
            }
            _ => Ok(Value { number: a * b, dimension: Dimension::Plain }),
        };
    }
    agree(left, right)?;
    agree(right, left)?;
    let dimension = if dimensions.0 == Dimension::Plain { dimensions.1 } else { dimensions.0 };
    let holds = match operator {
        Operator::Add => return Ok(Value { number: a + b, dimension }),
        Operator::Subtract => return Ok(Value { number: a - b, dimension }),
        Operator::Or => a != 0.0 || b != 0.0,
        Operator::And => a != 0.0 && b != 0.0,
        Operator::Less => a < b,
        Operator::AtMost => a <= b,
        Operator::Greater => a > b,
        Operator::AtLeast => a >= b,
        Operator::Equal => a == b,
        _ => a != b,
    };
    Ok(Value { number: f64::from(holds), dimension: Dimension::Plain })
}

/// Refuses a number whose unit is not that of the other side, since the test would not mean what it seems to.
fn agree((node, value): (&Node, Value), (other_node, other): (&Node, Value)) -> Result<(), Fault> {
    let is_number = |node: &Node| match &node.kind {
        Kind::Negation(inner) => matches!(inner.kind, Kind::Number(..)),
        kind => matches!(kind, Kind::Number(..)),
    };
    if !is_number(node) || is_number(other_node) {
        return Ok(());
    }
    let is_change = matches!(other_node.kind, Kind::Call(Function::Change, _));
    match (value.dimension, other.dimension) {
        (Dimension::Plain, _) if is_change && value.number != 0.0 && value.number.abs() < 2.0 => fault(
            &node.at,
            "a change is a percentage, and this could be a fraction or a factor; write it with %, as in 5%",
        ),
        (Dimension::Plain, Dimension::Time) if value.number != 0.0 => {
            fault(&node.at, "a time needs its unit: ns, us, ms or s")
        }
        (Dimension::Percent, Dimension::Plain | Dimension::Time) => {
            fault(&node.at, "the other side is no percentage; use change(...) or percent_of_peak(...) for one")
        }
        (Dimension::Time, Dimension::Plain | Dimension::Percent) => fault(&node.at, "the other side is no time"),
        _ => Ok(()),
    }
}
