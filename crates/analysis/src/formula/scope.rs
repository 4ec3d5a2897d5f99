//! Evaluation: what names stand for in one recording, and how dispatches are averaged.

use std::cell::RefCell;
use std::collections::BTreeMap;

use wavetank_recording::Recording;

use super::{Binary, DURATION, Expr, Field, Formula, Function, Library, Operator, Series};
use crate::metrics::{Average, Blank, Normalisation};

/// A bound on a `sysinfo.csv` gone wrong. The largest GPU has 128.
const MOST_CHANNELS: usize = 1024;

type Outcome = Result<Series, Blank>;

/// The L2 channel that `NAME[i]` refers to, if any.
type Channel = Option<usize>;

pub(crate) struct Scope<'a> {
    recording: &'a Recording,
    rows: &'a [usize],
    library: &'static Library,
    /// The formula that `per` stands for.
    per: usize,
    pub average: Average,
    shared_terms: RefCell<BTreeMap<usize, Outcome>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        recording: &'a Recording,
        rows: &'a [usize],
        library: &'static Library,
        normalisation: Normalisation,
        average: Average,
    ) -> Self {
        let per = library.index[normalisation.name()];
        Self { recording, rows, library, per, average, shared_terms: RefCell::default() }
    }

    pub fn dispatches(&self) -> usize {
        self.rows.len()
    }

    pub fn channels(&self) -> usize {
        let stated = self.recording.system.number("total_l2_chan").filter(|&count| count >= 1.0);
        let recorded = || self.recording.counters.names().filter(|name| name.starts_with("TCC_HIT[")).count();
        stated.map_or_else(recorded, |count| count as usize).min(MOST_CHANNELS)
    }

    /// The formula that `expr` names, if it is a name.
    pub fn definition(&self, expr: &Expr) -> Option<&'static Formula> {
        match expr {
            Expr::Named(index) => Some(&self.library.formulas[*index]),
            Expr::Per => Some(&self.library.formulas[self.per]),
            _ => None,
        }
    }

    /// The value in each dispatch. At least one dispatch has one, or else the error says why none does.
    pub fn series(&self, expr: &Expr, channel: Channel) -> Outcome {
        match expr {
            Expr::Number(value) => Ok((*value).into()),
            Expr::Counter(name) => self.counter(name),
            Expr::ChannelCounter(name) => self.channel_counter(name, channel),
            Expr::System(name) => {
                let figure = self.recording.system.number(name).filter(|&value| value > 0.0);
                figure.map(Series::from).ok_or_else(|| Blank::MissingSystemFigure(name.clone()))
            }
            Expr::Field(field) => self.field(field),
            Expr::Per => self.named(self.per, channel),
            Expr::Named(index) => self.named(*index, channel),
            Expr::Binary(binary) => {
                self.combine(binary, self.series(&binary.left, channel)?, &self.series(&binary.right, channel)?)
            }
            Expr::Call(function, arguments) => self.call(*function, arguments, channel),
        }
    }

    /// One value for all the dispatches.
    pub fn average(&self, expr: &Expr, channel: Channel) -> Outcome {
        if self.average == Average::MeanOfRatios || self.rows.len() == 1 {
            return self.series(expr, channel).map(|series| series.summarised(series.mean()));
        }
        let mut parts = Vec::new();
        self.collect_parts(expr, channel, &mut parts)?;
        // Both sides of a ratio must be summed over the same dispatches.
        let keep_gaps = |value: f64, other: f64| if other.is_nan() { other } else { value };
        let gaps = parts.iter().filter(|part| part.has_gaps()).cloned().reduce(|all, part| all.zip(&part, keep_gaps));
        if let Some(gaps) = gaps {
            parts = parts.into_iter().map(|part| present(part.zip(&gaps, keep_gaps))).collect::<Result<_, _>>()?;
        }
        self.combine_parts(expr, &mut parts.iter().map(|part| part.summarised(part.mean())))
    }

    /// Evaluates the largest pieces of `expr` that hold no division. These are what a ratio of sums sums.
    fn collect_parts(&self, expr: &Expr, channel: Channel, parts: &mut Vec<Series>) -> Result<(), Blank> {
        match self.ratio(expr) {
            Some(binary) => {
                self.collect_parts(&binary.left, channel, parts)?;
                self.collect_parts(&binary.right, channel, parts)
            }
            None => self.series(expr, channel).map(|part| parts.push(part)),
        }
    }

    fn combine_parts(&self, expr: &Expr, parts: &mut impl Iterator<Item = Series>) -> Outcome {
        match self.ratio(expr) {
            Some(binary) => {
                let left = self.combine_parts(&binary.left, parts)?;
                self.combine(binary, left, &self.combine_parts(&binary.right, parts)?)
            }
            None => parts.next().ok_or(Blank::NotDefined),
        }
    }

    /// The outermost operation of `expr`, if it is a division or has one below it. Functions hide theirs.
    fn ratio<'e>(&self, expr: &'e Expr) -> Option<&'e Binary> {
        match expr {
            Expr::Binary(binary) => {
                let divides = binary.operator == Operator::Divide
                    || self.ratio(&binary.left).is_some()
                    || self.ratio(&binary.right).is_some();
                divides.then_some(binary)
            }
            Expr::Call(Function::ZeroIfIdle, arguments) => self.ratio(&arguments[0]),
            _ => self.ratio(&self.definition(expr)?.expr),
        }
    }

    fn named(&self, index: usize, channel: Channel) -> Outcome {
        let formula = &self.library.formulas[index];
        if !formula.shared || self.rows.len() == 1 {
            return self.series(&formula.expr, channel);
        }
        if let Some(known) = self.shared_terms.borrow().get(&index) {
            return known.clone();
        }
        let outcome = self.series(&formula.expr, None);
        self.shared_terms.borrow_mut().insert(index, outcome.clone());
        outcome
    }

    fn counter(&self, name: &str) -> Outcome {
        let missing = || Blank::MissingCounter(name.to_owned());
        let column = self.recording.counters.column(name).ok_or_else(missing)?;
        let series = if let [row] = self.rows {
            column.get(*row).unwrap_or(f64::NAN).into()
        } else {
            let mut values = Vec::new();
            column.gather(self.rows, &mut values);
            values.into()
        };
        self.input(name, series, missing)
    }

    fn channel_counter(&self, name: &str, channel: Channel) -> Outcome {
        let of = |channel: usize| self.counter(&format!("{name}[{channel}]"));
        match channel {
            Some(channel) => of(channel),
            None => present((1..self.channels()).try_fold(of(0)?, |sum, next| Ok(sum.zip(&of(next)?, |a, b| a + b)))?),
        }
    }

    fn field(&self, field: &Field) -> Outcome {
        let read = |&row: &usize| self.recording.dispatches.get(row).and_then(field.read).unwrap_or(f64::NAN);
        let series = match self.rows {
            [row] => read(row).into(),
            rows => rows.iter().map(read).collect::<Vec<_>>().into(),
        };
        self.input(field.name, series, || Blank::MissingDispatchFigure(field.name))
    }

    fn input(&self, name: &str, mut series: Series, missing: impl Fn() -> Blank) -> Outcome {
        if series.is_blank() {
            return Err(if self.rows.is_empty() { Blank::NoDispatches } else { missing() });
        }
        series.negative_input = (series.min() < 0.0).then(|| name.into());
        Ok(series)
    }

    fn combine(&self, binary: &Binary, left: Series, right: &Series) -> Outcome {
        let result = match binary.operator {
            Operator::Add => left.zip(right, |a, b| a + b),
            Operator::Subtract => left.zip(right, |a, b| a - b),
            Operator::Multiply => left.zip(right, |a, b| a * b),
            Operator::Divide => left.zip(right, |a, b| if b == 0.0 { f64::NAN } else { a / b }),
        };
        if binary.operator == Operator::Divide && result.is_blank() && right.min() <= 0.0 {
            return Err(self.zero_divisor(binary));
        }
        present(result)
    }

    fn zero_divisor(&self, division: &Binary) -> Blank {
        let per = matches!(division.right, Expr::Per).then(|| &self.library.formulas[self.per]);
        let (divisor, text) = per.map_or((&division.right, &*division.right_text), |per| (&per.expr, per.text));
        let is_duration = |expr: &Expr| matches!(expr, Expr::Field(field) if field.name == DURATION);
        let took_no_time = || self.rows.iter().any(|&row| self.recording.dispatches[row].duration_ns() == 0.0);
        if self.library.any(divisor, &is_duration) && took_no_time() {
            Blank::ZeroDuration
        } else {
            Blank::DivisionByZero(text.to_owned())
        }
    }

    fn call(&self, function: Function, arguments: &[Expr], channel: Channel) -> Outcome {
        let argument = |index: usize| self.series(&arguments[index], channel);
        // `f64::min` and `f64::max` would fill a gap with the other argument.
        let pairwise = |combine: fn(f64, f64) -> f64| {
            let unless_gap = |a: f64, b: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { combine(a, b) };
            present(argument(0)?.zip(&argument(1)?, unless_gap))
        };
        match function {
            Function::Min => pairwise(f64::min),
            Function::Max => pairwise(f64::max),
            Function::Mod => pairwise(f64::rem_euclid),
            Function::Round => Ok(argument(0)?.map(f64::round_ties_even)),
            Function::Floor => Ok(argument(0)?.map(f64::floor)),
            Function::Avg => self.average(&arguments[0], channel),
            Function::Sum => argument(0).map(|all| all.summarised(all.mean() * all.count(self.rows.len()) as f64)),
            Function::First => match argument(0) {
                Err(Blank::MissingCounter(_)) => argument(1),
                outcome => outcome,
            },
            Function::ZeroIfIdle => match self.ratio(&arguments[0]) {
                Some(Binary { operator: Operator::Divide, left, right, .. })
                    if self.average == Average::MeanOfRatios =>
                {
                    let divide = |a: f64, b: f64| if b == 0.0 { 0.0 } else { a / b };
                    present(self.series(left, channel)?.zip(&self.series(right, channel)?, divide))
                }
                _ => argument(0),
            },
        }
    }
}

fn present(series: Series) -> Outcome {
    if series.is_blank() { Err(Blank::NoCommonDispatch) } else { Ok(series) }
}
