//! The metric tables, taken apart: their words once for a run, and their values for each set of dispatches.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{Value, json};
use wavetank_analysis::{Block, BlockFilter, Cell, Evaluator, Normalisation, Row, Run};

fn compute(Run { recording, analysis }: Run, rows: &[usize], normalisation: Normalisation) -> Vec<Block> {
    let shown = &recording.shown_blocks;
    let filter = if shown.is_empty() { BlockFilter::All } else { BlockFilter::Only(shown.clone()) };
    Evaluator::new(recording, rows, normalisation, analysis.average).blocks(&filter)
}

fn rows_of(blocks: Vec<Block>) -> impl Iterator<Item = Row> {
    blocks.into_iter().flat_map(|block| block.tables).flat_map(|table| table.rows)
}

/// The rows and columns, which are the same whatever the dispatches.
pub fn layout(run: Run) -> Value {
    let variants = Normalisation::ALL.map(|normalisation| compute(run, &run.analysis.rows[..1], normalisation));
    let blocks = variants[0].clone();
    let mut variants = variants.map(rows_of);
    let (mut texts, mut places) = (Vec::new(), HashMap::new());
    let mut place = |text: String| {
        *places.entry(text).or_insert_with_key(|text| {
            texts.push(text.clone());
            texts.len() - 1
        })
    };
    let mut row = |Row { id, key, name, explanation, .. }| {
        let units: Vec<_> = variants.iter_mut().filter_map(Iterator::next).map(|row| place(row.unit)).collect();
        json!({ "id": id, "key": key, "name": name, "units": units, "explanation": place(explanation) })
    };
    let blocks = blocks.into_iter().map(|Block { id, name, tables }| {
        let tables = tables.into_iter().map(|table| {
            let rows = Vec::from_iter(table.rows.into_iter().map(&mut row));
            json!({ "id": table.id, "name": table.name, "columns": table.columns, "per_channel": table.per_channel, "rows": rows })
        });
        json!({ "id": id, "name": name, "tables": Vec::from_iter(tables) })
    });
    let blocks = Vec::from_iter(blocks);
    json!({ "blocks": blocks, "texts": texts })
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum PackedCell {
    Value(f64),
    Blank(String),
    Impossible(f64, String),
}

impl From<Cell> for PackedCell {
    fn from(cell: Cell) -> Self {
        match (cell.value, cell.impossible) {
            (Ok(value), None) => Self::Value(value),
            (Ok(value), Some(why)) => Self::Impossible(value, why),
            (Err(blank), _) => Self::Blank(blank.to_string()),
        }
    }
}

/// In the order of the layout, for each normalisation.
pub type Cells = BTreeMap<&'static str, Vec<PackedCell>>;

pub fn cells(run: Run, rows: &[usize]) -> Cells {
    let pack = |normalisation: Normalisation| {
        let cells = rows_of(compute(run, rows, normalisation)).flat_map(|row| row.cells);
        (normalisation.name(), cells.map(PackedCell::from).collect())
    };
    std::thread::scope(|scope| {
        let workers = Normalisation::ALL.map(|normalisation| scope.spawn(move || pack(normalisation)));
        workers.into_iter().map(|worker| worker.join().expect("computing tables does not panic")).collect()
    })
}
