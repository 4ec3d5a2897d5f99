//! Lists metrics, and finds the one that a user means.

use std::sync::OnceLock;

use wavetank_recording::Architecture;

use super::definitions::{Definitions, Metric};
use super::{MetricRef, Normalisation, UnknownMetric};

const SUGGESTIONS: usize = 5;

/// Every metric of an architecture, in order of id. A metric of each L2 channel appears once, with its table's id.
pub fn catalogue(architecture: Architecture) -> &'static [MetricRef] {
    static ALL: [OnceLock<Vec<MetricRef>>; Architecture::ALL.len()] = [const { OnceLock::new() }; _];
    ALL[architecture as usize].get_or_init(|| {
        let definitions = Definitions::of(architecture);
        let mut all = Vec::new();
        for block in &definitions.blocks {
            for table in &block.tables {
                all.extend(table.entries.iter().map(|entry| MetricRef {
                    id: entry.id.clone(),
                    block: block.name.to_owned(),
                    table: table.name.to_owned(),
                    ..describe(&entry.key, entry.name, &definitions.metrics[&entry.formula])
                }));
            }
        }
        all
    })
}

/// Letter case does not matter. A name must belong to one metric only, though that may be in several tables.
pub fn find_metric(architecture: Architecture, id_or_key_or_name: &str) -> Result<MetricRef, UnknownMetric> {
    let (all, definitions) = (catalogue(architecture), Definitions::of(architecture));
    let query = id_or_key_or_name.trim().to_lowercase();
    let formula_of = |key: &str| definitions.library.index.get(key).copied();
    if let Some(found) = all.iter().find(|metric| metric.id == query || metric.key == query) {
        return Ok(found.clone());
    }
    if let Some(found) = of_channel(definitions, all, &query) {
        return Ok(found);
    }
    // A key also works where this architecture shows the metric only in a summary, or in no table.
    if let Some(metric) = formula_of(&query).and_then(|index| definitions.metrics.get(&index)) {
        let shown = all.iter().find(|shown| formula_of(&shown.key) == formula_of(&query));
        return Ok(shown.cloned().unwrap_or_else(|| describe(&query, metric.name, metric)));
    }
    let mut candidates: Vec<_> = all.iter().filter(|metric| metric.name.to_lowercase() == query).collect();
    match candidates[..] {
        [first, ..] if candidates.iter().all(|other| formula_of(&other.key) == formula_of(&first.key)) => {
            return Ok(first.clone());
        }
        [] => {
            candidates = all.iter().collect();
            candidates.sort_by_cached_key(|metric| distance(metric, &query));
            candidates.truncate(SUGGESTIONS);
        }
        _ => {}
    }
    let nearest = candidates.iter().map(|metric| format!("{} ({}, {})", metric.key, metric.id, metric.name)).collect();
    Err(UnknownMetric { query: id_or_key_or_name.to_owned(), nearest })
}

/// The row of one channel, given as `18.2.5` or `channel.hit_rate.5`.
fn of_channel(definitions: &Definitions, all: &[MetricRef], query: &str) -> Option<MetricRef> {
    let (head, channel) = split_channel(query)?;
    let tables = definitions.blocks.iter().flat_map(|block| &block.tables).filter(|table| table.per_channel);
    let (key, entry) = tables.into_iter().find_map(|table| {
        let whole_row = (table.id == head || table.key == head).then(|| (table.key, &table.entries[0]));
        whole_row.or_else(|| table.entries.iter().find(|entry| entry.key == head).map(|entry| (head, entry)))
    })?;
    let metric = all.iter().find(|metric| metric.key == entry.key)?;
    Some(MetricRef {
        id: format!("{}.{channel}", metric.id),
        key: format!("{key}.{channel}"),
        name: format!("{}, channel {channel}", metric.name),
        ..metric.clone()
    })
}

pub(super) fn split_channel(id_or_key: &str) -> Option<(&str, usize)> {
    let (head, last) = id_or_key.rsplit_once('.')?;
    Some((head, last.parse().ok()?))
}

/// Those that contain the query come first, then those with the fewest edits.
fn distance(metric: &MetricRef, query: &str) -> (bool, usize) {
    let query: String = query.chars().take(80).collect();
    let to = |text: &str| (!text.contains(&query), strsim::levenshtein(text, &query));
    to(&metric.id).min(to(&metric.key)).min(to(&metric.name.to_lowercase()))
}

fn describe(key: &str, name: &str, metric: &Metric) -> MetricRef {
    MetricRef {
        id: String::new(),
        key: key.to_owned(),
        name: name.to_owned(),
        unit: unit_per(metric.unit, metric, Normalisation::PerKernel),
        explanation: metric.explanation.to_owned(),
        block: String::new(),
        table: String::new(),
    }
}

/// `requests per wave`, if the metric is a normalised count.
pub(super) fn unit_per(unit: &str, metric: &Metric, normalisation: Normalisation) -> String {
    if metric.normalised && !unit.is_empty() {
        format!("{unit} {}", normalisation.name().replace('_', " "))
    } else {
        unit.to_owned()
    }
}
