//! Reads the files of `data/` for one architecture. docs/metrics.md describes their format.

use std::collections::HashMap;
use std::sync::OnceLock;

use wavetank_recording::Architecture;

use crate::formula::{self, Expr, Formula, Library};

const FILES: [&str; 15] = [
    include_str!("../../data/shared.metrics"),
    include_str!("../../data/02-speed-of-light.metrics"),
    include_str!("../../data/03-memory-chart.metrics"),
    include_str!("../../data/05-command-processor.metrics"),
    include_str!("../../data/06-workgroup-manager.metrics"),
    include_str!("../../data/07-wavefront.metrics"),
    include_str!("../../data/10-instruction-mix.metrics"),
    include_str!("../../data/11-compute-pipeline.metrics"),
    include_str!("../../data/12-lds.metrics"),
    include_str!("../../data/13-instruction-cache.metrics"),
    include_str!("../../data/14-scalar-cache.metrics"),
    include_str!("../../data/15-address-and-data-return.metrics"),
    include_str!("../../data/16-vector-l1.metrics"),
    include_str!("../../data/17-l2.metrics"),
    include_str!("../../data/18-l2-channels.metrics"),
];

/// The percentage of a peak beyond which a value is impossible. The counters of one formula come from
/// different runs of the program, so a little over 100 is noise.
const FIRM_LIMIT: f64 = 120.0;
/// The same for a peak marked `~`, which hardware is known to pass.
const NOMINAL_LIMIT: f64 = 250.0;

type Text = &'static str;

#[derive(Default)]
pub(super) struct Definitions {
    pub library: Library,
    /// By the index of the metric's formula. Terms have no entry.
    pub metrics: HashMap<usize, Metric>,
    pub blocks: Vec<BlockLayout>,
    labels: HashMap<Text, Text>,
}

pub(super) struct Metric {
    pub name: Text,
    pub unit: Text,
    pub explanation: Text,
    pub peak: Option<Peak>,
    pub normalised: bool,
    /// Whether it has a row of its own on this architecture.
    pub listed: bool,
}

pub(super) struct Peak {
    pub text: Text,
    pub expr: Expr,
    pub limit: f64,
}

pub(super) struct BlockLayout {
    pub id: Text,
    pub name: Text,
    pub tables: Vec<TableLayout>,
}

pub(super) struct TableLayout {
    pub id: String,
    pub key: Text,
    pub name: Text,
    pub columns: Vec<(Text, Statistic)>,
    /// Each row is a channel, and shows every column of every entry.
    pub per_channel: bool,
    pub rounded: bool,
    unlabelled: bool,
    listed: bool,
    pub entries: Vec<Entry>,
}

/// A place where a metric is shown.
pub(super) struct Entry {
    pub id: String,
    pub key: String,
    pub name: Text,
    label: Option<Text>,
    target: Text,
    /// The index of the formula of `target`.
    pub formula: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistic {
    Average,
    Min,
    Max,
    /// The first, second or third, from 0.
    Quartile(usize),
    StandardDeviation,
    Peak,
    PercentOfPeak,
}

impl Definitions {
    pub fn of(architecture: Architecture) -> &'static Self {
        static ALL: [OnceLock<Definitions>; Architecture::ALL.len()] = [const { OnceLock::new() }; _];
        // The files are part of the program, and tests read them for every architecture.
        ALL[architecture as usize]
            .get_or_init(|| Self::read(&FILES, architecture).unwrap_or_else(|cause| panic!("data/: {cause}")))
    }

    fn read(files: &[Text], architecture: Architecture) -> Result<Self, String> {
        let mut reader = Reader { architecture, definitions: Self::default(), peaks: Vec::new() };
        let mut lines = files.iter().flat_map(|file| file.lines()).peekable();
        while let Some(line) = lines.next() {
            let explanation = lines.next_if(|next| next.starts_with(' ')).map(str::trim);
            if !line.is_empty() && !line.starts_with('#') {
                reader.line(line, explanation).map_err(|cause| format!("{cause}, in: {line}"))?;
            }
        }
        reader.finish()
    }

    /// The unit as AMD's profiler labels it, without the normalisation.
    pub fn label(&self, table: &TableLayout, entry: &Entry) -> String {
        if table.unlabelled {
            return String::new();
        }
        let unit = self.metrics[&entry.formula].unit;
        let capitalised = || unit[..1].to_uppercase() + &unit[1..].to_lowercase();
        entry.label.or_else(|| self.labels.get(unit).copied()).map_or_else(capitalised, str::to_owned)
    }
}

/// Formulas may name what comes later, so they are parsed only once every line has been read.
struct Reader {
    architecture: Architecture,
    definitions: Definitions,
    peaks: Vec<(usize, Text)>,
}

impl Reader {
    fn line(&mut self, line: Text, explanation: Option<Text>) -> Result<(), String> {
        let (condition, line) = match line.strip_prefix('@') {
            Some(rest) => rest.split_once(' ').map(|(list, rest)| (Some(list), rest)).ok_or("nothing follows `@`")?,
            None => (None, line),
        };
        let applies = condition.map_or(Ok(true), |list| self.is_among(list))?;
        let fields: Vec<Text> = line.split('|').map(str::trim).collect();
        let (word, rest) = fields[0].split_once(' ').unwrap_or((fields[0], ""));
        let assignment = || rest.split_once(" = ").ok_or("expected `name = value`");
        match (word, &fields[1..]) {
            ("label", []) => {
                let (unit, label) = assignment()?;
                self.definitions.labels.insert(unit, label);
            }
            ("let", []) if applies => {
                let (name, text) = assignment()?;
                match self.definitions.library.index.get(name) {
                    Some(&index) if condition.is_some() => self.definitions.library.formulas[index].text = text,
                    _ => _ = self.define(name, text, true)?,
                }
            }
            ("let", []) => {}
            ("block", &[name]) => self.definitions.blocks.push(BlockLayout { id: rest, name, tables: Vec::new() }),
            ("table", &[name, columns, ref options @ ..]) => self.table(rest, name, columns, options, applies)?,
            (">", &[name, ref label @ ..]) => {
                let key = format!("{}.{rest}", self.current_table()?.key);
                self.show(key, rest, name, label.first().copied(), applies)?;
            }
            (key, &[name, unit, text, ref peak @ ..]) => {
                let (unit, label) =
                    unit.split_once(" [").map_or((unit, None), |(unit, label)| (unit, label.strip_suffix(']')));
                let explanation = explanation.ok_or("the explanation is missing")?;
                let index = self.define(key, text, false)?;
                let listed = self.show(key.to_owned(), key, name, label, applies)?;
                let metric = Metric { name, unit, explanation, peak: None, normalised: false, listed };
                self.definitions.metrics.insert(index, metric);
                let peak = peak.first().copied().or((unit == "%").then_some("100"));
                self.peaks.extend(peak.filter(|&text| text != "none").map(|text| (index, text)));
            }
            _ => return Err("unknown kind of line".to_owned()),
        }
        Ok(())
    }

    fn is_among(&self, list: &str) -> Result<bool, String> {
        list.split(',').try_fold(false, |found, item| {
            let named: Architecture = item.trim_end_matches('+').parse()?;
            Ok(found || named == self.architecture || (item.ends_with('+') && named < self.architecture))
        })
    }

    fn define(&mut self, name: Text, text: Text, shared: bool) -> Result<usize, String> {
        let index = self.definitions.library.formulas.len();
        self.definitions.library.formulas.push(Formula { name, text, expr: Expr::Number(f64::NAN), shared });
        match self.definitions.library.index.insert(name.to_owned(), index) {
            Some(_) => Err(format!("`{name}` is defined twice")),
            None => Ok(index),
        }
    }

    fn table(&mut self, head: Text, name: Text, columns: Text, options: &[Text], listed: bool) -> Result<(), String> {
        let block = self.definitions.blocks.last_mut().ok_or("a table needs a block")?;
        let (number, key) = head.split_once(' ').ok_or("expected `table NUMBER KEY`")?;
        let has = |option| options.iter().flat_map(|list| list.split(", ")).any(|given| given == option);
        block.tables.push(TableLayout {
            id: format!("{}.{number}", block.id),
            key,
            name,
            columns: columns.split(", ").map(|name| Ok((name, statistic(name)?))).collect::<Result<_, String>>()?,
            per_channel: has("per channel"),
            rounded: has("rounded"),
            unlabelled: has("unlabelled"),
            listed,
            entries: Vec::new(),
        });
        Ok(())
    }

    fn current_table(&mut self) -> Result<&mut TableLayout, Text> {
        self.definitions.blocks.last_mut().and_then(|block| block.tables.last_mut()).ok_or("a metric needs a table")
    }

    /// Adds a row to the current table, unless this architecture lacks the one or the other.
    fn show(
        &mut self,
        key: String,
        target: Text,
        name: Text,
        label: Option<Text>,
        applies: bool,
    ) -> Result<bool, Text> {
        let table = self.current_table()?;
        let listed = applies && table.listed;
        if listed {
            let id = if table.per_channel { table.id.clone() } else { format!("{}.{}", table.id, table.entries.len()) };
            table.entries.push(Entry { id, key, name, label, target, formula: 0 });
        }
        Ok(listed)
    }

    fn finish(mut self) -> Result<Definitions, String> {
        let Definitions { library, metrics, blocks, .. } = &mut self.definitions;
        for block in blocks {
            block.tables.retain(|table| !table.entries.is_empty());
            for table in &mut block.tables {
                for entry in &mut table.entries {
                    let target = library.index.get(entry.target).filter(|index| metrics.contains_key(index));
                    entry.formula = *target.ok_or_else(|| format!("`{}` is no metric", entry.target))?;
                    library.index.insert(entry.key.clone(), entry.formula);
                }
                if table.per_channel {
                    library.index.insert(table.key.to_owned(), table.entries[0].formula);
                }
            }
        }
        let parse = |text| formula::parse(text, &library.index).map_err(|cause| format!("{cause}, in: {text}"));
        for formula in &mut library.formulas {
            formula.expr = parse(formula.text)?;
        }
        for (index, text) in self.peaks {
            let (text, limit) = text.strip_prefix('~').map_or((text, FIRM_LIMIT), |text| (text, NOMINAL_LIMIT));
            let peak = Peak { text, expr: parse(text)?, limit };
            metrics.entry(index).and_modify(|metric| metric.peak = Some(peak));
        }
        for (&index, metric) in metrics {
            metric.normalised = library.any(&Expr::Named(index), &|expr| matches!(expr, Expr::Per));
        }
        let by_channel = |formula: &&Formula| library.any(&formula.expr, &|e| matches!(e, Expr::ChannelCounter(_)));
        match library.formulas.iter().filter(|formula| formula.shared).find(by_channel) {
            Some(term) => Err(format!("`{}` is computed once for all channels, so it cannot use `[i]`", term.name)),
            None => Ok(self.definitions),
        }
    }
}

fn statistic(column: &str) -> Result<Statistic, String> {
    Ok(match column {
        "Avg" | "Value" | "Each" => Statistic::Average,
        "Min" => Statistic::Min,
        "Max" => Statistic::Max,
        "Q1" => Statistic::Quartile(0),
        "Median" => Statistic::Quartile(1),
        "Q3" => Statistic::Quartile(2),
        "Std Dev" => Statistic::StandardDeviation,
        "Peak" => Statistic::Peak,
        "Pct of Peak" => Statistic::PercentOfPeak,
        _ => return Err(format!("`{column}` is no column")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_in_the_data_is_named() {
        for (lines, cause) in [
            ("a.b | A | % | 1", "the explanation is missing"),
            ("let a = 1\nlet a = 2", "`a` is defined twice"),
            ("let a = b", "`b` is no metric or term"),
            ("let a = 1\n> a | A", "`a` is no metric"),
            ("@gfx9000 let a = 1", "`gfx9000` is not supported"),
            ("let a = TCC_HIT[i]", "cannot use `[i]`"),
            ("table 2 u | U | Mode", "`Mode` is no column"),
        ] {
            let error = Definitions::read(&["block 1 | B\ntable 1 t | T | Avg", lines], Architecture::Gfx942).err();
            assert!(error.as_ref().is_some_and(|error| error.contains(cause)), "{lines}: {error:?}");
        }
    }
}
