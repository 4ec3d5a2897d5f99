//! Traces a metric's value back to the counters.

use std::collections::VecDeque;

use super::catalogue::unit_per;
use super::definitions::Statistic;
use super::evaluator::{Evaluator, Subject, figure};
use super::{Average, Explanation, Input, MetricRef, Term};
use crate::formula::{Expr, Series};

impl Evaluator<'_> {
    pub fn explain(&self, metric: &MetricRef) -> Explanation {
        let MetricRef { id, key, name, unit, explanation, .. } = metric.clone();
        let mut result = Explanation {
            value: self.value(&key),
            id,
            key,
            name,
            unit,
            explanation,
            formula: String::new(),
            peak: None,
            terms: Vec::new(),
            inputs: Vec::new(),
            method: self.method().to_owned(),
            dispatches: self.scope.dispatches(),
        };
        if let Ok(subject) = self.subject(&metric.key) {
            self.trace(subject, &mut result);
        }
        result
    }

    fn method(&self) -> &'static str {
        match self.scope.average {
            _ if self.scope.dispatches() == 1 => "The formula is applied to the one dispatch selected.",
            Average::RatioOfSums => "Both sides of each division are summed over the dispatches, and then divided.",
            Average::MeanOfRatios => "The formula is applied to each dispatch, and the results are averaged.",
        }
    }

    fn trace(&self, subject: Subject, result: &mut Explanation) {
        let formula = &self.definitions.library.formulas[subject.formula];
        result.formula = formula.text.to_owned();
        let other_columns = self.other_columns(&result.key);
        let mut pending: VecDeque<_> = std::iter::once(&formula.expr).chain(&other_columns).collect();
        if let Some(metric) = self.definitions.metrics.get(&subject.formula) {
            result.unit = unit_per(metric.unit, metric, self.normalisation);
            if let Some(peak) = &metric.peak {
                let value = self.statistics(subject)(Statistic::Peak);
                result.peak = Some(Term { name: "peak".to_owned(), formula: peak.text.to_owned(), value });
                pending.push_back(&peak.expr);
            }
        }
        while let Some(expr) = pending.pop_front() {
            match expr {
                // The operands of one formula stay together, in the order written.
                Expr::Binary(binary) => [&binary.right, &binary.left].into_iter().for_each(|e| pending.push_front(e)),
                Expr::Call(_, arguments) => arguments.iter().rev().for_each(|e| pending.push_front(e)),
                _ => {}
            }
            if let Some(definition) = self.scope.definition(expr) {
                let name = if matches!(expr, Expr::Per) { "per" } else { definition.name };
                if result.terms.iter().all(|term| term.name != name) {
                    let value = figure(&self.scope.average(expr, subject.channel), Series::mean);
                    result.terms.push(Term { name: name.to_owned(), formula: definition.text.to_owned(), value });
                    pending.push_back(&definition.expr);
                }
            } else if let Some(input) = self.input(expr, subject.channel)
                && result.inputs.iter().all(|known| known.name != input.name)
            {
                result.inputs.push(input);
            }
        }
    }

    /// A channel's row can hold several metrics. Its key stands for the first; these are the rest.
    fn other_columns(&self, key: &str) -> Vec<Expr> {
        let tables = self.definitions.blocks.iter().flat_map(|block| &block.tables);
        let named = tables.filter(|table| table.per_channel && super::options::is_under(key, table.key));
        named.flat_map(|table| &table.entries[1..]).map(|entry| Expr::Named(entry.formula)).collect()
    }

    fn input(&self, expr: &Expr, channel: Option<usize>) -> Option<Input> {
        let (name, source) = match (expr, channel) {
            (Expr::Counter(name), _) => (name.clone(), "counter"),
            (Expr::ChannelCounter(name), Some(channel)) => (format!("{name}[{channel}]"), "counter"),
            (Expr::ChannelCounter(name), None) => (format!("{name}[i], all channels"), "counter"),
            (Expr::System(name), _) => (format!("${name}"), "sysinfo.csv"),
            (Expr::Field(field), _) => (field.name.to_owned(), "dispatch"),
            _ => return None,
        };
        let series = self.scope.series(expr, channel);
        let [mean, min, max] = [Series::mean, Series::min, Series::max].map(|statistic| figure(&series, statistic));
        Some(Input { name, source, mean, min, max })
    }
}
