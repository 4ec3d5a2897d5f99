//! Agreement with the values that release 3.3 of AMD's profiler gives for its own recordings.

use std::collections::BTreeMap;

use wavetank_analysis::{Average, Block, BlockFilter, Cell, Evaluator, Normalisation};
use wavetank_recording::{Architecture, Recording};

use crate::rig::{agree, ask};

pub fn open(workload: &str) -> Option<Recording> {
    let path = wavetank_testkit::reference(&format!("profiles/{workload}"))?;
    Some(Recording::open(&path, &|_, _| ()).unwrap())
}

/// Normalisation, id, block, table, metric, column and unit.
type Place = [String; 7];

fn ours(recording: &Recording, rows: &[usize], normalisation: Normalisation) -> Vec<(Place, (String, Cell))> {
    let mut found = Vec::new();
    for block in Evaluator::new(recording, rows, normalisation, Average::MeanOfRatios).blocks(&BlockFilter::All) {
        for (table, row) in block.tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row))) {
            for (column, cell) in table.columns.iter().zip(&row.cells) {
                let place =
                    [normalisation.name(), &row.id, &block.name, &table.name, &row.name, column, &row.unit_label];
                found.push((place.map(str::to_owned), (row.key.clone(), cell.clone())));
            }
        }
    }
    found
}

/// The kinds of difference in docs/metrics.md. Each has a test of the right value in `corrections`.
fn is_corrected(architecture: Architecture, key: &str, column: &str, theirs: f64) -> bool {
    match (architecture, key) {
        (_, "channels.hit_rate" | "chart.fabric.write_latency") => true,
        (Architecture::Gfx90a, "sol.l2.bandwidth") => column != "Avg",
        (Architecture::Gfx950, "sol.fabric.read_bandwidth") => true,
        (Architecture::Gfx950, _) => column == "Peak" && theirs == 0.0,
        _ => false,
    }
}

fn check(workload: &str, file: &str, select: fn(&Recording) -> Vec<usize>) {
    let Some(recording) = open(workload) else { return };
    let mut reader = csv::Reader::from_path(recording.path.join(file)).unwrap();
    let records = reader.records().map(Result::unwrap).filter(|record| !record[1].starts_with("0."));
    let expected: BTreeMap<Place, Option<f64>> =
        records.map(|record| (std::array::from_fn(|field| record[field].to_owned()), record[7].parse().ok())).collect();
    let rows = select(&recording);
    let wanted = Normalisation::ALL.into_iter().filter(|per| expected.keys().any(|place| place[0] == per.name()));
    let found: BTreeMap<_, _> = wanted.flat_map(|per| ours(&recording, &rows, per)).collect();
    let lacking: Vec<_> = expected.keys().filter(|place| !found.contains_key(*place)).take(10).collect();
    let extra: Vec<_> = found.keys().filter(|place| !expected.contains_key(*place)).take(10).collect();
    assert!(lacking.is_empty() && extra.is_empty(), "we lack {lacking:?}\nand add {extra:?}");

    let (mut finite, mut agreeing, mut unexplained) = (0, 0, Vec::new());
    for (place, theirs) in &expected {
        let Some(theirs) = theirs.filter(|value| value.is_finite()) else { continue };
        let (key, cell) = &found[place];
        finite += 1;
        if cell.number().is_some_and(|ours| agree(ours, theirs)) {
            agreeing += 1;
        } else if !is_corrected(recording.system.architecture, key, &place[5], theirs) {
            unexplained.push(format!("{} {} {key} {}: {:?}, not {theirs}", place[0], place[1], place[5], cell.value));
        }
    }
    println!("{workload}/{file}: {agreeing} of {finite} agree");
    assert!(
        unexplained.is_empty(),
        "{} differ, such as {:#?}",
        unexplained.len(),
        &unexplained[..unexplained.len().min(12)]
    );
    assert!(finite > 1000 && agreeing * 100 >= finite * 99, "only {agreeing} of {finite} agree");
}

fn every_dispatch(recording: &Recording) -> Vec<usize> {
    (0..recording.dispatches.len()).collect()
}

macro_rules! workloads {
    ($($test:ident),*) => {$(
        #[test]
        fn $test() {
            check(&stringify!($test).replace('_', "-"), "expected.csv", every_dispatch);
        }
    )*};
}

workloads!(mi100_vcopy, mi200_vcopy, mi300a_vcopy, mi300x_vcopy, mi300x_vcopy_rocpd, mi350_vcopy, mi200_mixbench);

#[test]
fn mi200_mixbench_longest_kernel() {
    // Each of its kernels is dispatched once.
    check("mi200-mixbench", "expected-kernel0.csv", |recording| {
        let duration = |row: &usize| recording.dispatches[*row].duration_ns();
        every_dispatch(recording).into_iter().max_by(|a, b| duration(a).total_cmp(&duration(b))).into_iter().collect()
    });
}

#[test]
fn the_first_layout_gives_the_same_tables() {
    let (Some(old), Some(new)) = (open("mi200-mixbench-v1"), open("mi200-mixbench")) else { return };
    for (normalisation, average) in Normalisation::ALL.into_iter().zip(Average::ALL.into_iter().cycle()) {
        let rows = |recording| {
            let blocks: Vec<Block> = ask(recording, normalisation, average, |all| all.blocks(&BlockFilter::All));
            blocks.into_iter().flat_map(|block| block.tables).flat_map(|table| table.rows).collect::<Vec<_>>()
        };
        let (old, new) = (rows(&old), rows(&new));
        assert_eq!(old.len(), new.len());
        old.iter().zip(&new).for_each(|(old, new)| assert_eq!(old, new));
    }
}
