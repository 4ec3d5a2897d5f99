//! Tables in the shape that AMD's profiler gives them, ready for the terminal or for `--save-dfs`.

use wavetank_analysis::{Analysis, Blank, Cell, Compared, ComparedRow, ComparedTable, Table};

use crate::number::TimeUnit;
use crate::{DISPATCH_LIST, Options, SYSTEM_INFO, TOP_KERNELS, letter};

pub enum Field {
    Text(String),
    Kernel(String),
    /// An id, or any number that takes no commas.
    Id(u64),
    Count(Option<u64>),
    Number(Cell),
    /// From the baseline, in percent.
    Change(Option<f64>),
}

pub struct Sheet {
    pub id: String,
    pub name: String,
    pub headings: Vec<String>,
    /// Each with its id.
    pub rows: Vec<(String, Vec<Field>)>,
    pub per_channel: bool,
}

impl Sheet {
    fn new((id, name): (&str, &str), headings: Vec<String>, rows: impl Iterator<Item = (String, Vec<Field>)>) -> Self {
        Self { id: id.into(), name: name.into(), headings, rows: rows.collect(), per_channel: false }
    }
}

pub fn timed(nanoseconds: Option<f64>, unit: TimeUnit) -> Cell {
    Cell::time(nanoseconds.map(|time| unit.convert(time)))
}

/// The unit that a row's values are shown in, and what they are divided by.
pub fn in_time_unit<'a>(unit: &'a str, options: &Options) -> (&'a str, f64) {
    match options.time_unit.filter(|wanted| *wanted != TimeUnit::Nanoseconds && unit.eq_ignore_ascii_case("ns")) {
        Some(wanted) => (wanted.symbol(), wanted.nanoseconds()),
        None => (unit, 1.0),
    }
}

/// The first `most` kernels, and any later ones that `-k` picked.
pub fn top_kernels(analysis: &Analysis, most: usize, options: &Options) -> Sheet {
    let unit = options.table_time_unit();
    let times = ["Sum", "Mean", "Median"].map(|heading| format!("{heading}({})", unit.symbol()));
    let headings = ["Kernel_Name".into(), "Count".into()].into_iter().chain(times).chain(["Pct".into()]);
    let is_filtered = analysis.kernels.iter().any(|kernel| !kernel.selected);
    let picked = analysis.kernels.iter().skip(most).filter(|kernel| is_filtered && kernel.selected).take(most);
    let rows = analysis.kernels.iter().take(most).chain(picked).map(|kernel| {
        let mut fields = vec![Field::Kernel(kernel.name.clone()), Field::Count(Some(kernel.count as u64))];
        fields.extend([kernel.total_ns, kernel.mean_ns, kernel.median_ns].map(|time| Field::Number(timed(time, unit))));
        fields.push(Field::Number(kernel.percent.ok_or(Blank::ZeroDuration).into()));
        (format!("{}{}", if is_filtered && kernel.selected { "* " } else { "" }, kernel.index), fields)
    });
    Sheet::new(TOP_KERNELS, headings.collect(), rows)
}

pub fn dispatch_list(analysis: &Analysis, most: usize, options: &Options) -> Sheet {
    let unit = options.table_time_unit();
    let duration = format!("Duration({})", unit.symbol());
    let headings = ["Dispatch_ID", "Kernel_Name", "GPU_ID", "Grid", "Workgroup", &duration].map(String::from);
    let rows = analysis.dispatches.iter().take(most).map(|dispatch| {
        let fields = vec![
            Field::Id(dispatch.id),
            Field::Kernel(analysis.kernels[dispatch.kernel].name.clone()),
            Field::Id(dispatch.gpu),
            Field::Count(dispatch.grid_size),
            Field::Count(dispatch.workgroup_size),
            Field::Number(timed(dispatch.duration_ns, unit)),
        ];
        (String::new(), fields)
    });
    Sheet::new(DISPATCH_LIST, headings.into(), rows)
}

pub fn system_info(runs: &[Analysis]) -> Sheet {
    let mut names: Vec<&String> = Vec::new();
    for (name, _) in runs.iter().flat_map(|run| &run.system.fields) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let rows = names.into_iter().map(|name| {
        let values = runs.iter().map(|run| run.system.text(name).unwrap_or_default());
        (String::new(), [name.as_str()].into_iter().chain(values).map(|text| Field::Text(text.into())).collect())
    });
    let values = (0..runs.len()).map(|run| if runs.len() > 1 { letter(run) } else { "Info".into() });
    Sheet::new(SYSTEM_INFO, ["Field".into()].into_iter().chain(values).collect(), rows)
}

/// One run's table, as a comparison with no other.
pub fn alone(table: &Table) -> ComparedTable {
    let rows = table.rows.iter().map(|row| ComparedRow {
        id: row.id.clone(),
        key: row.key.clone(),
        name: row.name.clone(),
        unit: row.unit.clone(),
        cells: row
            .cells
            .iter()
            .map(|cell| Compared { values: vec![cell.clone()], change_percent: vec![None] })
            .collect(),
    });
    let Table { id, name, columns, per_channel, .. } = table;
    ComparedTable {
        id: id.clone(),
        name: name.clone(),
        columns: columns.clone(),
        per_channel: *per_channel,
        rows: rows.collect(),
    }
}

#[derive(Clone, Copy)]
enum Column {
    Name,
    Unit,
    Value(usize),
}

/// In the order that `--cols` counts.
fn columns(table: &ComparedTable) -> Vec<Column> {
    let mut columns: Vec<_> = [Column::Name].into_iter().chain((0..table.columns.len()).map(Column::Value)).collect();
    if !table.per_channel && table.rows.iter().any(|row| !row.unit.is_empty()) {
        let peak = table.columns.iter().position(|heading| heading == "Peak");
        columns.insert(peak.map_or(columns.len(), |peak| peak + 1), Column::Unit);
    }
    columns
}

/// With `is_brief`, a comparison leaves out the spread, for want of room.
pub fn metrics(table: &ComparedTable, is_brief: bool, options: &Options) -> Sheet {
    let runs = table.rows.first().and_then(|row| row.cells.first()).map_or(1, |cell| cell.values.len());
    let is_shown = |(place, column): &(usize, Column)| match column {
        _ if !options.columns.is_empty() => options.columns.contains(place),
        Column::Value(at) if is_brief && runs > 1 => {
            !["Min", "Max", "Q1", "Q3", "Std Dev", "Peak", "Pct of Peak"].contains(&table.columns[*at].as_str())
        }
        _ => true,
    };
    let shown: Vec<_> = columns(table).into_iter().enumerate().filter(is_shown).map(|(_, column)| column).collect();
    let headings = shown.iter().flat_map(|column| match column {
        Column::Name => vec![if table.per_channel { "Channel" } else { "Metric" }.into()],
        Column::Unit => vec!["Unit".into()],
        Column::Value(at) if runs == 1 => vec![table.columns[*at].clone()],
        Column::Value(at) => {
            side_by_side(runs, |run| format!("{} {}", table.columns[*at], letter(run)), |_| "Change".into())
        }
    });
    let rows = table.rows.iter().map(|row| {
        let (unit, scale) = in_time_unit(&row.unit, options);
        let fields = shown.iter().flat_map(|column| match column {
            Column::Name => vec![Field::Text(row.name.clone())],
            Column::Unit => vec![Field::Text(unit.into())],
            Column::Value(at) => {
                let Compared { values, change_percent } = &row.cells[*at];
                let scaled =
                    |cell: &Cell| Cell { value: cell.value.clone().map(|value| value / scale), ..cell.clone() };
                side_by_side(runs, |run| Field::Number(scaled(&values[run])), |run| Field::Change(change_percent[run]))
            }
        });
        (row.id.clone(), fields.collect())
    });
    Sheet { per_channel: table.per_channel, ..Sheet::new((&table.id, &table.name), headings.collect(), rows) }
}

/// The baseline's value, then each other run's with its change.
pub fn side_by_side<T>(runs: usize, value: impl Fn(usize) -> T, change: impl Fn(usize) -> T) -> Vec<T> {
    [value(0)].into_iter().chain((1..runs).flat_map(|run| [value(run), change(run)])).collect()
}
