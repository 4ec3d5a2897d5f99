//! Hotspots as CSV: a row for each line or instruction that ran, the costliest of each kernel first.

use std::io::{Result, Write};

use wavetank_analysis::{Analysis, Cost, Hotspots, KernelHotspots};
use wavetank_recording::Stall;

use crate::spreadsheet::{REPEATED_NAME, inert, io_error, number};
use crate::text::kernel_name;
use crate::{Grain, Options};

const PLACE: [&str; 7] = ["run", "kernel_id", "kernel", "file", "line", "address", "text"];

type Column = (&'static str, fn(&Cost) -> String);

const FIGURES: [Column; 12] = [
    ("percent", |cost| number(Some(cost.percent))),
    ("cycles", |cost| cost.cycles.to_string()),
    ("main_stall", |cost| cost.main_stall.map_or("", Stall::name).into()),
    ("executions", |cost| cost.executions.to_string()),
    ("active_lanes", |cost| number(cost.active_lanes)),
    ("cache_lines", |cost| cost.cache_lines.to_string()),
    ("ideal_cache_lines", |cost| cost.ideal_cache_lines.to_string()),
    ("l1_misses", |cost| cost.l1_misses.to_string()),
    ("l2_misses", |cost| cost.l2_misses.to_string()),
    ("bank_conflict_cycles", |cost| cost.bank_conflict_cycles.to_string()),
    ("scratch_accesses", |cost| cost.scratch_accesses.to_string()),
    ("issue_cycles", |cost| cost.issue_cycles.to_string()),
];

pub fn write_hotspots_csv(out: &mut dyn Write, runs: &[Analysis], grain: Grain, options: &Options) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let headings = PLACE.into_iter().chain(FIGURES.map(|(heading, _)| heading)).map(String::from);
    csv.write_record(headings.chain(Stall::ALL.map(|stall| format!("stall_{}", stall.name())))).map_err(io_error)?;
    for (run, hotspots) in runs.iter().filter_map(|run| Some((run, run.hotspots.as_ref()?))) {
        for kernel in &hotspots.kernels {
            let name = kernel_name(&run.kernels[kernel.kernel].name, REPEATED_NAME);
            let lead = [inert(&run.path.to_string_lossy()), kernel.kernel.to_string(), inert(&name)];
            for (place, cost) in rows(hotspots, kernel, grain).into_iter().take(options.max_rows.unwrap_or(usize::MAX))
            {
                let stalls = Stall::ALL.map(|stall| cost.stall_cycles.get(&stall).unwrap_or(&0).to_string());
                let figures = FIGURES.iter().map(|(_, of)| of(cost)).chain(stalls);
                csv.write_record(lead.iter().cloned().chain(place).chain(figures)).map_err(io_error)?;
            }
        }
    }
    csv.flush()
}

fn rows<'a>(hotspots: &Hotspots, kernel: &'a KernelHotspots, grain: Grain) -> Vec<([String; 4], &'a Cost)> {
    let place = |file: Option<usize>, line: Option<u32>, address: Option<u64>, text: Option<&str>| {
        let file = file.map(|file| inert(&hotspots.files[file].path));
        [file, line.map(|line| line.to_string()), address.map(|address| format!("{address:#x}")), text.map(inert)]
            .map(Option::unwrap_or_default)
    };
    if grain.is_by_line(kernel) {
        return kernel.lines.iter().map(|it| (place(it.file, it.line, None, it.text.as_deref()), &it.cost)).collect();
    }
    let instructions = kernel.costliest_instructions().into_iter();
    instructions.map(|it| (place(it.file, it.line, Some(it.address), Some(&it.text)), &it.cost)).collect()
}
