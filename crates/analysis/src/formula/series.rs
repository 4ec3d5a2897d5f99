//! A value for each dispatch, and its statistics.

use std::rc::Rc;

/// NaN marks a dispatch that has no value; statistics pass over those.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    values: Values,
    /// An input that was below 0 in some dispatch, which no count or time can be.
    pub negative_input: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
enum Values {
    /// Constants, and everything about a single dispatch, so that these cost no allocation.
    Same(f64),
    Each(Rc<Vec<f64>>),
}

impl From<f64> for Series {
    fn from(value: f64) -> Self {
        Self { values: Values::Same(value), negative_input: None }
    }
}

impl From<Vec<f64>> for Series {
    fn from(values: Vec<f64>) -> Self {
        Self { values: Values::Each(Rc::new(values)), negative_input: None }
    }
}

impl Series {
    fn values(&self) -> &[f64] {
        match &self.values {
            Values::Same(value) => std::slice::from_ref(value),
            Values::Each(values) => values,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.values().iter().all(|value| value.is_nan())
    }

    pub fn has_gaps(&self) -> bool {
        self.reduce(0.0, |sum, value| sum + value).is_nan()
    }

    pub fn map(mut self, change: impl Fn(f64) -> f64) -> Self {
        match &mut self.values {
            Values::Same(value) => *value = change(*value),
            Values::Each(values) => Rc::make_mut(values).iter_mut().for_each(|value| *value = change(*value)),
        }
        self
    }

    pub fn zip(mut self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        self.negative_input = self.negative_input.or_else(|| other.negative_input.clone());
        match (&mut self.values, &other.values) {
            (_, &Values::Same(right)) => return self.map(|left| combine(left, right)),
            (&mut Values::Same(left), Values::Each(rights)) => {
                self.values = Values::Each(Rc::new(rights.iter().map(|&right| combine(left, right)).collect()));
            }
            (Values::Each(lefts), Values::Each(rights)) => {
                let pairs = Rc::make_mut(lefts).iter_mut().zip(rights.iter());
                pairs.for_each(|(left, &right)| *left = combine(*left, right));
            }
        }
        self
    }

    /// A figure worked out from this series, which stays as suspect as its inputs.
    pub fn summarised(&self, value: f64) -> Self {
        Self { values: Values::Same(value), negative_input: self.negative_input.clone() }
    }

    /// How many of the `dispatches` have a value.
    pub fn count(&self, dispatches: usize) -> usize {
        dispatches.saturating_sub(self.values().iter().filter(|value| value.is_nan()).count())
    }

    pub fn mean(&self) -> f64 {
        let sum = self.reduce(0.0, |sum, value| sum + value);
        if !sum.is_nan() {
            return sum / self.values().len() as f64;
        }
        let sum = self.reduce(0.0, |sum, value| sum + if value.is_nan() { 0.0 } else { value });
        sum / self.count(self.values().len()) as f64
    }

    pub fn min(&self) -> f64 {
        self.reduce(f64::INFINITY, |least, value| if value < least { value } else { least })
    }

    pub fn max(&self) -> f64 {
        self.reduce(f64::NEG_INFINITY, larger)
    }

    /// That of a sample, which needs two values.
    pub fn standard_deviation(&self, dispatches: usize) -> Option<f64> {
        let (mean, count) = (self.mean(), self.count(dispatches) as f64);
        let variance = self.clone().map(|value| (value - mean).powi(2)).mean();
        (count > 1.0).then(|| (variance * count / (count - 1.0)).sqrt())
    }

    /// Interpolated between the two nearest values. Selecting them takes linear time, which sorting would not.
    pub fn quartiles(&self) -> [f64; 3] {
        let mut values = self.values().to_vec();
        if self.has_gaps() {
            values.retain(|value| !value.is_nan());
        }
        let Some(last) = values.len().checked_sub(1) else { return [f64::NAN; 3] };
        let [third, second, first] = [0.75, 0.5, 0.25].map(|share| {
            let position = share * last as f64;
            let rank = position.ceil() as usize;
            let (below, &mut upper, _) = values.select_nth_unstable_by(rank, f64::total_cmp);
            let lower = if below.is_empty() { upper } else { reduce(below, f64::NEG_INFINITY, larger) };
            values.truncate(rank + 1);
            upper - (upper - lower) * (rank as f64 - position)
        });
        [first, second, third]
    }

    fn reduce(&self, start: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
        reduce(self.values(), start, combine)
    }
}

/// Passes over a `value` of NaN, in one instruction where `f64::max` takes several.
fn larger(most: f64, value: f64) -> f64 {
    if value > most { value } else { most }
}

/// A fold in several independent lanes, which the compiler may not make of a floating-point loop by itself.
fn reduce(values: &[f64], start: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    const LANES: usize = 8;
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in chunks {
        for (lane, &value) in lanes.iter_mut().zip(chunk) {
            *lane = combine(*lane, value);
        }
    }
    lanes.iter().chain(rest).fold(start, |result, &value| combine(result, value))
}
