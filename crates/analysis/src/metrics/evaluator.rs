//! The values of metrics for a set of dispatches.

use wavetank_recording::{Architecture, Recording};

use super::{Average, Blank, Block, BlockFilter, Cell, Explanation, MetricRef, Normalisation, UnknownMetric};

pub struct Evaluator<'a>(std::marker::PhantomData<&'a Recording>);

impl<'a> Evaluator<'a> {
    /// `rows` are indices into the recording's dispatches.
    pub fn new(_recording: &'a Recording, _rows: &'a [usize], _: Normalisation, _: Average) -> Self {
        Self(std::marker::PhantomData)
    }

    pub fn blocks(&self, _filter: &BlockFilter) -> Vec<Block> {
        Vec::new()
    }

    /// One metric's average, by its key.
    pub fn value(&self, _key: &str) -> Cell {
        Err(Blank::NotDefined).into()
    }

    /// One metric's peak, by its key.
    pub fn peak(&self, _key: &str) -> Cell {
        Err(Blank::NotDefined).into()
    }

    /// One metric's average as a percentage of its peak.
    pub fn percent_of_peak(&self, _key: &str) -> Cell {
        Err(Blank::NotDefined).into()
    }

    /// The average of any formula over counters (`SQ_WAVES`), system figures (`$cu_per_gpu`), shared terms
    /// (`duration`) and metric keys, with `+ - * /`, `min`, `max` and `sum`.
    pub fn evaluate(&self, _formula: &str) -> Cell {
        Err(Blank::NotDefined).into()
    }

    pub fn explain(&self, metric: &MetricRef) -> Explanation {
        let MetricRef { id, key, name, unit, explanation, .. } = metric.clone();
        let (formula, method, terms, inputs) = Default::default();
        let value = self.value(&key);
        Explanation {
            id,
            key,
            name,
            unit,
            explanation,
            formula,
            value,
            peak: None,
            terms,
            inputs,
            method,
            dispatches: 0,
        }
    }
}

/// Every metric of an architecture, in order of id.
pub fn catalogue(_: Architecture) -> &'static [MetricRef] {
    &[]
}

pub fn find_metric(_: Architecture, id_or_key_or_name: &str) -> Result<MetricRef, UnknownMetric> {
    Err(UnknownMetric { query: id_or_key_or_name.to_owned(), nearest: Vec::new() })
}
