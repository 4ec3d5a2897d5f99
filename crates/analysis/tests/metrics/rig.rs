//! Small recordings, and short ways to ask about them.

use wavetank_analysis::{Average, Block, BlockFilter, Cell, Evaluator, Normalisation};
use wavetank_recording::{Architecture, Column, Counters, Dispatch, Recording, System};

pub const MISSING: f64 = f64::NAN;

/// A GPU of 10 CUs on 2 dies at 2 GHz, with 2 L2 channels and 640 GB/s of HBM.
pub fn recording(architecture: Architecture, durations: &[f64], values: &[(&str, &[f64])]) -> Recording {
    let fields = [
        ("cu_per_gpu", "10"),
        ("num_xcd", "2"),
        ("max_sclk", "2000"),
        ("max_mclk", "1000"),
        ("num_hbm_channels", "20"),
        ("total_l2_chan", "2"),
        ("lds_banks_per_cu", "32"),
        ("max_waves_per_cu", "32"),
        ("wave_size", "64"),
    ];
    let fields = fields.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let system = System { architecture, model: "test".to_owned(), fields };
    let dispatches = durations.iter().map(|&end_ns| Dispatch { end_ns, ..Dispatch::default() }).collect();
    let mut counters = Counters::default();
    values.iter().for_each(|&(name, values)| counters.insert(name, Column::new(values)));
    Recording::new(system, vec!["kernel".to_owned()], dispatches, counters)
}

pub fn mi300(durations: &[f64], values: &[(&str, &[f64])]) -> Recording {
    recording(Architecture::Gfx942, durations, values)
}

/// Asks about all the dispatches.
pub fn ask<T>(recording: &Recording, per: Normalisation, average: Average, question: impl Fn(&Evaluator) -> T) -> T {
    let rows: Vec<_> = (0..recording.dispatches.len()).collect();
    question(&Evaluator::new(recording, &rows, per, average))
}

/// With the default options.
pub fn value(recording: &Recording, key: &str) -> Cell {
    ask(recording, Normalisation::PerKernel, Average::RatioOfSums, |metrics| metrics.value(key))
}

pub fn blocks(recording: &Recording, average: Average, items: &[&str]) -> Vec<Block> {
    let filter = BlockFilter::Only(items.iter().map(|&item| item.to_owned()).collect());
    ask(recording, Normalisation::PerKernel, average, |metrics| metrics.blocks(&filter))
}

/// The cells of one row, by its id or key.
pub fn cells(recording: &Recording, average: Average, row: &str) -> Vec<Cell> {
    blocks(recording, average, &[row]).remove(0).tables.remove(0).rows.remove(0).cells
}

pub fn agree(ours: f64, theirs: f64) -> bool {
    (ours - theirs).abs() <= 1e-6 * theirs.abs()
}

#[track_caller]
pub fn assert_values(cells: &[Cell], expected: &[f64]) {
    let matches = |(cell, &value): (&Cell, &f64)| cell.number().is_some_and(|ours| agree(ours, value));
    assert!(cells.len() == expected.len() && cells.iter().zip(expected).all(matches), "{cells:?} is not {expected:?}");
}

#[track_caller]
pub fn assert_value(cell: Cell, expected: f64) {
    assert_values(&[cell], &[expected]);
}
