//! `wavetank analyze`: what a recorded profile says.

mod args;
pub mod outputs;
pub mod terminal;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use wavetank_analysis::{Analysis, BlockFilter, Evaluator, Outcome, Run, analyse, catalogue, compare, find_metric};
use wavetank_recording::{Architecture, Recording};
use wavetank_report::{self as report, FIXED_TABLES, FORMAT_VERSION, Options};
use wavetank_store::Store;

pub use args::Args;

use super::database;
use super::listing::Format;
use super::watch::signals::{self, Signals};

/// The exit status when a `--fail-if` holds.
const CONDITION_HELD: u8 = 1;
/// What `--per-dispatch` prints as text if no block is named.
const SPEED_OF_LIGHT: &str = "2";

pub fn main(args: &Args) -> Result<ExitCode> {
    let mut requests = args.requests()?;
    ensure!(
        !requests.is_empty() || args.list_metrics.is_some(),
        "name a workload folder: wavetank analyze -p DIR. After -k, -d or -b, which take several values, it needs its -p"
    );
    ensure!(args.explain.is_none() || args.format() != Format::Csv, "--explain prints text or JSON, not CSV");
    let (recordings, database_file) = open(args)?;
    outputs::check(args, &recordings, database_file.as_ref())?;
    let page = args.page.prepare(&[])?;
    let options = if args.output().is_some() { args.options() } else { terminal::adapt(args.options()) };
    if let Some(named) = args.list_metrics {
        let recorded = recordings.first().map(|recording| recording.system.architecture);
        list_metrics(args, named.or(recorded).unwrap_or(Architecture::Gfx942), &options)?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut analyses = Vec::new();
    for (recording, request) in recordings.iter().zip(&mut requests) {
        request.blocks = blocks(args, recording, &recordings[0], &options);
        let lists_all = args.format() == Format::Json || recordings.len() > 1;
        request.max_diagnoses = (!lists_all).then_some(options.max_rows.unwrap_or(10));
        let mut analysis = analyse(recording, request)?;
        // JSON holds only Unicode.
        analysis.path = analysis.path.to_string_lossy().into_owned().into();
        analyses.push(analysis);
    }
    if args.hotspots.is_some() && analyses.iter().all(|run| run.hotspots.is_none()) {
        bail!("{} {}", analyses[0].path.display(), report::NO_HOTSPOTS);
    }
    let rows =
        || analyses.iter().flat_map(|run| &run.blocks).flat_map(|block| &block.tables).flat_map(|table| &table.rows);
    check_blocks(args, &rows().map(|row| [&row.id, &row.key]).collect::<Vec<_>>())?;
    let runs: Vec<_> =
        recordings.iter().zip(&analyses).map(|(recording, analysis)| Run { recording, analysis }).collect();
    let mut outcomes = Vec::new();
    for condition in &args.fail_if {
        outcomes.extend(condition.check(&runs).context("--fail-if")?);
    }
    if !args.quiet {
        warn(args, &analyses);
    }

    match &args.explain {
        Some(metric) => explain(args, metric, &runs, &options)?,
        None => outputs::deliver(args, |out| write(out, args, &analyses, &runs, &outcomes, &options))?,
    }
    outputs::save_extras(args, &recordings, &analyses, &options)?;
    let failures: Vec<_> = outcomes.iter().filter(|outcome| outcome.failed).collect();
    for Outcome { condition, run, operands, .. } in &failures {
        terminal::say(&format!("failed: `{condition}` holds for {}", analyses[*run].path.display()));
        operands.iter().for_each(|operand| terminal::say(&format!("  {operand}")));
    }
    page.map_or(Ok(()), |page| page.show(&runs, &requests, args.quiet))?;
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(CONDITION_HELD) })
}

/// With the database's file, if one was read.
fn open(args: &Args) -> Result<(Vec<Recording>, Option<PathBuf>)> {
    let references = Vec::from_iter(args.paths().iter().map(|path| path.to_str().and_then(database::reference)));
    let has_stored = references.iter().any(Option::is_some);
    ensure!(
        has_stored || !args.database.is_given(),
        "--db is given, but no stored workload; name one as -p db:ID or -p db:NAME"
    );
    let location = has_stored.then(|| args.database.location()).transpose()?;
    let mut store = location.as_ref().map(|location| Store::open(location, false)).transpose()?;
    let recordings = args.paths().iter().zip(references).map(|(path, reference)| match reference.zip(store.as_mut()) {
        Some((reference, store)) => {
            let fetched = store.fetch(reference)?;
            // Ctrl-C takes effect once the temporary folder is gone.
            Signals::catch(&[libc::SIGINT, libc::SIGTERM])?;
            let recording = terminal::read(args.quiet, |show| fetched.read(show));
            signals::stop_catching();
            recording
        }
        None => terminal::open(path, args.quiet),
    });
    Ok((recordings.collect::<Result<_>>()?, location.and_then(|location| location.file().map(PathBuf::from))))
}

/// The tables to compute.
fn blocks(args: &Args, recording: &Recording, baseline: &Recording, options: &Options) -> BlockFilter {
    let is_text = args.format() == Format::Text && args.save_dfs.is_none();
    match &options.blocks {
        Some(named @ BlockFilter::Only(_)) if recording.system.architecture == baseline.system.architecture => {
            named.clone()
        }
        Some(BlockFilter::Only(named)) => {
            // A metric's id may mean another metric on another architecture, so the baseline's key stands for it.
            let metrics = catalogue(baseline.system.architecture);
            let key =
                |id: &String| metrics.iter().find(|metric| metric.id == *id).map_or(id, |metric| &metric.key).clone();
            BlockFilter::Only(named.iter().map(key).collect())
        }
        None if args.save_dfs.is_none() && (args.list_stats || args.explain.is_some() || args.hotspots.is_some()) => {
            BlockFilter::Only(Vec::new())
        }
        None if is_text => report::summary_blocks(args.paths().len()),
        // The other blocks of a run that was limited to some would be all blanks.
        _ if recording.shown_blocks.is_empty() => BlockFilter::All,
        _ => BlockFilter::Only(recording.shown_blocks.clone()),
    }
}

/// Refuses a value of `-b` that picks none of these ids and keys.
fn check_blocks(args: &Args, metrics: &[[&String; 2]]) -> Result<()> {
    for wanted in &args.block {
        let filter = BlockFilter::Only(vec![wanted.clone()]);
        let known = metrics.iter().flatten().map(|name| name.as_str());
        if !FIXED_TABLES.iter().map(|(id, _)| *id).chain(known).any(|name| filter.includes(name)) {
            let ids = catalogue(Architecture::Gfx942).iter().map(|metric| metric.id.as_str());
            let ids = ids.chain(FIXED_TABLES.map(|(id, _)| id));
            let blocks: BTreeSet<u32> = ids.filter_map(|id| id.split('.').next()?.parse().ok()).collect();
            let blocks = blocks.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            bail!("-b {wanted} matches no metric; the blocks are {blocks}, and --list-metrics lists what they hold");
        }
    }
    Ok(())
}

fn warn(args: &Args, analyses: &[Analysis]) {
    for analysis in analyses {
        let place = if analyses.len() > 1 { format!("{}: ", analysis.path.display()) } else { String::new() };
        analysis.warnings.iter().for_each(|warning| terminal::say(&format!("warning: {place}{warning}")));
        // The other formats mark these where they stand.
        let rows = analysis.blocks.iter().flat_map(|block| &block.tables).flat_map(|table| &table.rows);
        let mut impossible =
            rows.filter_map(|row| Some((row, row.cells.iter().find_map(|cell| cell.impossible.as_ref())?)));
        if let Some((row, why)) = impossible.next().filter(|_| args.format() == Format::Csv) {
            let others = match impossible.count() {
                0 => String::new(),
                count => format!("; so are {count} more, which --all marks"),
            };
            terminal::say(&format!("warning: {place}{} {} is impossible ({why}){others}", row.id, row.name));
        }
    }
    if analyses.len() > 1 {
        compare(&analyses[0], &analyses[1..])
            .warnings
            .iter()
            .for_each(|warning| terminal::say(&format!("warning: {warning}")));
    }
}

fn write(
    out: &mut dyn Write,
    args: &Args,
    analyses: &[Analysis],
    runs: &[Run],
    outcomes: &[Outcome],
    options: &Options,
) -> std::io::Result<()> {
    let unnamed =
        if args.format() == Format::Text { BlockFilter::Only(vec![SPEED_OF_LIGHT.into()]) } else { BlockFilter::All };
    let blocks = options.blocks.as_ref().unwrap_or(&unnamed);
    match args.format() {
        Format::Json => report::write_json_report(out, analyses, outcomes, args.per_dispatch.then_some((runs, blocks))),
        Format::Csv if let Some(grain) = args.hotspots => report::write_hotspots_csv(out, analyses, grain, options),
        Format::Text if let Some(grain) = args.hotspots => report::write_hotspots(out, analyses, grain, options),
        Format::Csv if args.per_dispatch => report::write_dispatches_csv(out, runs, blocks, options),
        Format::Csv => report::write_csv(out, analyses, options),
        Format::Text if args.list_stats => report::write_stats(out, analyses, options),
        Format::Text if args.per_dispatch => report::write_dispatch_tables(out, runs, blocks, options),
        Format::Text if options.blocks.is_some() => report::write_tables(out, analyses, options),
        Format::Text => report::write_summary(out, analyses, options),
    }
}

fn list_metrics(args: &Args, architecture: Architecture, options: &Options) -> Result<()> {
    let blocks = options.blocks.clone().unwrap_or_default();
    let listed =
        catalogue(architecture).iter().filter(|metric| blocks.includes(&metric.id) || blocks.includes(&metric.key));
    let metrics: Vec<_> = listed.collect();
    check_blocks(args, &metrics.iter().map(|metric| [&metric.id, &metric.key]).collect::<Vec<_>>())?;
    outputs::deliver(args, |out| match args.format() {
        Format::Text => report::write_catalogue(
            out,
            &format!("Metrics of {architecture} ({})", architecture.series()),
            &metrics,
            options,
        ),
        Format::Csv => report::write_catalogue_csv(out, &metrics),
        Format::Json => report::write_json(
            out,
            &json!({ "format_version": FORMAT_VERSION, "architecture": architecture, "metrics": metrics }),
        ),
    })
}

fn explain(args: &Args, query: &str, runs: &[Run], options: &Options) -> Result<()> {
    // An id may mean another metric on another architecture, so the baseline's key finds it in the other runs.
    let key = find_metric(runs[0].analysis.system.architecture, query)?.key;
    let mut explanations = Vec::new();
    for Run { recording, analysis } in runs {
        let metric =
            find_metric(analysis.system.architecture, &key).with_context(|| analysis.path.display().to_string())?;
        explanations
            .push(Evaluator::new(recording, &analysis.rows, analysis.normalisation, analysis.average).explain(&metric));
    }
    outputs::deliver(args, |out| {
        if args.format() == Format::Json {
            return report::write_json(out, &json!({ "format_version": FORMAT_VERSION, "explanations": explanations }));
        }
        for (place, (run, explanation)) in runs.iter().zip(&explanations).enumerate() {
            write!(out, "{}", if place > 0 { "\n" } else { "" })?;
            let path = run.analysis.path.to_string_lossy();
            report::write_explanation(out, (runs.len() > 1).then_some(&path), explanation, options)?;
        }
        Ok(())
    })
}
