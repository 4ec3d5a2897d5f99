//! CSV, at full precision. Text stays text when a spreadsheet opens it.

use std::collections::HashMap;
use std::io::{Error, Result, Write};

use wavetank_analysis::{
    Analysis, Block, BlockFilter, KernelSummary, MetricRef, Run, compare, percent_change, plain_name,
};

use crate::sheet::{self, Field, Sheet, in_time_unit};
use crate::text::{kernel_name, one_line};
use crate::{CEILINGS, DISPATCH_LIST, Options, POINTS, SYSTEM_INFO, TOP_KERNELS, each_dispatch};

const COLUMNS: [&str; 8] = ["normalisation", "metric_id", "block", "table", "metric", "column", "unit", "value"];
/// Every row of a dispatch repeats its kernel's name, so a longer one is whole only in the rows of block 0.
pub(crate) const REPEATED_NAME: usize = 256;
const TOP_STATS: &str = "Top Stats";

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
pub(crate) fn inert(text: &str) -> String {
    let text = one_line(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub(crate) fn number(value: Option<f64>) -> String {
    value.filter(|value| value.is_finite()).map(|value| (value + 0.0).to_string()).unwrap_or_default()
}

/// Keeps the kind of an I/O error, so that a closed pipe is still known as one.
pub(crate) fn io_error(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => Error::other(format!("{other:?}")),
    }
}

/// One row of the long format.
struct Record<'a> {
    id: &'a str,
    /// What the same figure is called in another run.
    key: &'a str,
    block: &'a str,
    table: &'a str,
    metric: &'a str,
    column: &'a str,
    unit: &'a str,
    value: Option<f64>,
}

type Sink<'a> = dyn FnMut(Record) -> Result<()> + 'a;

fn write_record(
    csv: &mut csv::Writer<&mut dyn Write>,
    run: &Analysis,
    record: &Record,
    extra: &[String],
) -> Result<()> {
    let Record { id, block, table, metric, column, unit, value, .. } = *record;
    let (metric, value) = (inert(metric), number(value));
    let fields = [run.normalisation.name(), id, block, table, &metric, column, unit, &value];
    csv.write_record(fields.into_iter().chain(extra.iter().map(String::as_str))).map_err(io_error)
}

/// A row for each value. With a baseline, each run has its rows, under its own ids.
pub fn write_csv(out: &mut dyn Write, runs: &[Analysis], options: &Options) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let extra: &[&str] = if runs.len() > 1 { &["run", "baseline", "change_percent"] } else { &[] };
    csv.write_record(COLUMNS.iter().chain(extra)).map_err(io_error)?;
    let mut baseline: HashMap<_, Option<f64>> = HashMap::new();
    for (place, run) in runs.iter().enumerate() {
        records(run, options, &mut |record| {
            if runs.len() == 1 {
                return write_record(&mut csv, run, &record, &[]);
            }
            let figure = (record.key.to_owned(), record.column.to_owned());
            let before = baseline.get(&figure).copied().flatten().filter(|_| place > 0);
            let change = before.zip(record.value).and_then(|(before, after)| percent_change(before, after));
            if place == 0 {
                baseline.insert(figure, record.value);
            }
            write_record(&mut csv, run, &record, &[inert(&run.path.to_string_lossy()), number(before), number(change)])
        })?;
    }
    csv.flush()
}

pub fn write_dispatches_csv(out: &mut dyn Write, runs: &[Run], blocks: &BlockFilter, options: &Options) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let headings = &["dispatch_id", "gpu_id", "kernel_id", "kernel", "run"][..if runs.len() > 1 { 5 } else { 4 }];
    csv.write_record(COLUMNS.iter().chain(headings)).map_err(io_error)?;
    for run in runs {
        let analysis = run.analysis;
        let all_ns: f64 = analysis.kernels.iter().filter_map(|kernel| kernel.total_ns).sum();
        for (dispatch, tables) in each_dispatch(*run, blocks) {
            let (kernel, time) = (&analysis.kernels[dispatch.kernel], dispatch.duration_ns);
            let [id, gpu, index] = [dispatch.id, dispatch.gpu, kernel.index as u64].map(|id| id.to_string());
            let name = inert(&kernel_name(&kernel.name, REPEATED_NAME));
            let extra = [id, gpu, index, name, inert(&analysis.path.to_string_lossy())];
            let sink: &mut Sink = &mut |record| write_record(&mut csv, analysis, &record, &extra[..headings.len()]);
            if blocks.includes(TOP_KERNELS.0) {
                kernel_records(
                    kernel,
                    [Some(1.0), time, time, time, time.map(|time| time / all_ns * 100.0)],
                    options,
                    sink,
                )?;
            }
            metric_records(&tables, options, sink)?;
        }
    }
    csv.flush()
}

fn records(run: &Analysis, options: &Options, sink: &mut Sink) -> Result<()> {
    if options.blocks.is_none() || options.asks_for(TOP_KERNELS) {
        for kernel in run.kernels.iter().take(options.max_rows.unwrap_or(usize::MAX)) {
            let values = [Some(kernel.count as f64), kernel.total_ns, kernel.mean_ns, kernel.median_ns, kernel.percent];
            kernel_records(kernel, values, options, sink)?;
        }
    }
    if options.asks_for(DISPATCH_LIST) {
        dispatch_records(run, options, sink)?;
    }
    if options.asks_for(SYSTEM_INFO) {
        for (at, (name, _)) in run.system.fields.iter().enumerate() {
            let Some(value) = run.system.number(name) else { continue };
            let (id, table) = (&format!("{}.{at}", SYSTEM_INFO.0), SYSTEM_INFO.1);
            sink(Record {
                id,
                key: name,
                block: table,
                table,
                metric: name,
                column: "Info",
                unit: "",
                value: Some(value),
            })?;
        }
    }
    roofline_records(run, options, sink)?;
    metric_records(&run.blocks, options, sink)
}

fn kernel_records(kernel: &KernelSummary, values: [Option<f64>; 5], options: &Options, sink: &mut Sink) -> Result<()> {
    let (time_unit, id) = (options.table_time_unit(), &format!("{}.{}", TOP_KERNELS.0, kernel.index));
    let (key, table, metric) = (plain_name(&kernel.name), TOP_KERNELS.1, kernel.name.as_str());
    for (heading, value) in ["Count", "Sum", "Mean", "Median", "Pct"].into_iter().zip(values) {
        let (column, unit, value) = match heading {
            "Count" => (heading.into(), "", value),
            "Pct" => (heading.into(), heading, value),
            _ => (
                format!("{heading}({})", time_unit.symbol()),
                time_unit.symbol(),
                value.map(|time| time_unit.convert(time)),
            ),
        };
        sink(Record { id, key, block: TOP_STATS, table, metric, column: &column, unit, value })?;
    }
    Ok(())
}

fn dispatch_records(run: &Analysis, options: &Options, sink: &mut Sink) -> Result<()> {
    let time_unit = options.table_time_unit();
    let duration = format!("Duration({})", time_unit.symbol());
    for dispatch in run.dispatches.iter().take(options.max_rows.unwrap_or(usize::MAX)) {
        let id = &format!("{}.{}", DISPATCH_LIST.0, dispatch.id);
        let metric = &kernel_name(&run.kernels[dispatch.kernel].name, REPEATED_NAME);
        let counts = [
            ("Dispatch_ID", Some(dispatch.id)),
            ("GPU_ID", Some(dispatch.gpu)),
            ("Grid", dispatch.grid_size),
            ("Workgroup", dispatch.workgroup_size),
        ];
        let counts = counts.map(|(column, count)| (column, "", count.map(|count| count as f64)));
        let time = (duration.as_str(), time_unit.symbol(), dispatch.duration_ns.map(|time| time_unit.convert(time)));
        for (column, unit, value) in counts.into_iter().chain([time]) {
            sink(Record { id, key: id, block: TOP_STATS, table: DISPATCH_LIST.1, metric, column, unit, value })?;
        }
    }
    Ok(())
}

fn roofline_records(run: &Analysis, options: &Options, sink: &mut Sink) -> Result<()> {
    let (roofline, block) = (&run.roofline, "Roofline");
    let slopes = roofline.bandwidths.iter().map(|roof| (roof.level.name(), roof.source, "GB/s", roof.gb_per_s));
    let flats = roofline.rates.iter().map(|roof| (roof.precision.name(), roof.source, "GFLOP/s", roof.gflops));
    for (at, (metric, source, unit, value)) in slopes.chain(flats).enumerate().filter(|_| options.asks_for(CEILINGS)) {
        let (id, table) = (&format!("{}.{at}", CEILINGS.0), CEILINGS.1);
        sink(Record { id, key: metric, block, table, metric, column: source.label(), unit, value: Some(value) })?;
    }
    for point in roofline.points.iter().filter(|_| options.asks_for(POINTS)) {
        let (id, metric) = (&format!("{}.{}", POINTS.0, point.kernel), &run.kernels[point.kernel].name);
        let precision = point.precision.map_or("All", |precision| precision.name());
        let intensities = point.intensities.iter().map(|at| (at.level.name(), "FLOP/B", at.flops_per_byte));
        for (figure, unit, value) in [("rate", "GFLOP/s", point.gflops)].into_iter().chain(intensities) {
            let (key, table, column) = (plain_name(metric), POINTS.1, &format!("{precision} {figure}"));
            sink(Record { id, key, block, table, metric, column, unit, value: Some(value) })?;
        }
    }
    Ok(())
}

fn metric_records(blocks: &[Block], options: &Options, sink: &mut Sink) -> Result<()> {
    for (block, table) in blocks.iter().flat_map(|block| block.tables.iter().map(move |table| (&block.name, table))) {
        for row in &table.rows {
            let (id, key, metric, (unit, scale)) =
                (&row.id, &row.key, &row.name, in_time_unit(&row.unit_label, options));
            for (column, cell) in table.columns.iter().zip(&row.cells) {
                let value = cell.number().map(|value| value / scale);
                sink(Record { id, key, block, table: &table.name, metric, column, unit, value })?;
            }
        }
    }
    Ok(())
}

pub fn write_catalogue_csv(out: &mut dyn Write, metrics: &[&MetricRef]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(["metric_id", "block", "table", "metric", "unit", "key", "explanation"]).map_err(io_error)?;
    for MetricRef { id, block, table, name, unit, key, explanation, .. } in metrics {
        csv.write_record([id, block, table, name, unit, key, explanation]).map_err(io_error)?;
    }
    csv.flush()
}

/// The name and content of a file for each table, named as AMD's profiler names them.
pub fn table_files(runs: &[Analysis], options: &Options) -> Result<Vec<(String, Vec<u8>)>> {
    let baseline = &runs[0];
    let mut sheets =
        vec![sheet::top_kernels(baseline, usize::MAX, options), sheet::dispatch_list(baseline, usize::MAX, options)];
    if options.blocks.is_none() || options.asks_for(SYSTEM_INFO) {
        sheets.push(sheet::system_info(runs));
    }
    let blocks = compare(baseline, &runs[1..]).blocks;
    sheets.extend(blocks.iter().flat_map(|block| &block.tables).map(|table| sheet::metrics(table, false, options)));
    sheets.iter().filter(|sheet| !sheet.headings.is_empty()).map(table_file).collect()
}

fn table_file(sheet: &Sheet) -> Result<(String, Vec<u8>)> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(&sheet.headings)?;
    for (_, fields) in &sheet.rows {
        csv.write_record(fields.iter().map(|field| match field {
            Field::Text(text) | Field::Kernel(text) => inert(text),
            Field::Id(id) => id.to_string(),
            Field::Count(count) => count.map(|count| count.to_string()).unwrap_or_default(),
            Field::Number(cell) => number(cell.number()),
            Field::Change(change) => number(*change),
        }))?;
    }
    let name = format!("{}_{}.csv", sheet.id, sheet.name).replace([' ', '/', '<', '>'], "_");
    Ok((name, csv.into_inner().map_err(|error| error.into_error())?))
}
