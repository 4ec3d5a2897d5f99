//! The views as text. Every space counts, since people match them with FileCheck and `diff`.

use std::io::{Result, Write};

use wavetank_isa::Resource;

use super::run::{Life, Pressure, Summary, Timeline, pressure};
use super::{RegionReport, Report, listed_latency, reciprocal_throughput};

const COLUMN: usize = 7;

impl Report<'_> {
    pub fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        for (number, region) in self.regions.iter().enumerate() {
            if let Some(name) = region.name {
                let name = name.replace(|character: char| character.is_control() && character != '\t', " ");
                writeln!(out, "\n[{number}] Code Region{}{name}\n", if name.is_empty() { "" } else { " - " })?;
            }
            if let Some(summary) = &region.summary {
                write_summary(out, summary)?;
            }
            if self.views.instruction_info {
                region.write_info(out, self.views.encodings)?;
            }
            if self.views.resource_pressure {
                region.write_pressure(out)?;
            }
            if let Some(timeline) = &region.timeline {
                region.write_timeline(out, timeline)?;
                region.write_waits(out, timeline.iterations)?;
            }
        }
        Ok(())
    }
}

fn write_summary(out: &mut dyn Write, summary: &Summary) -> Result<()> {
    // Halves go up, where formatting alone would take them to the even neighbour.
    let rounded = |value: f64| (value * 100.0).round() / 100.0;
    writeln!(out, "Iterations:        {}", summary.iterations)?;
    writeln!(out, "Instructions:      {}", summary.instructions)?;
    writeln!(out, "Total Cycles:      {}", summary.total_cycles)?;
    writeln!(out, "Total uOps:        {}\n", summary.total_micro_ops)?;
    writeln!(out, "Dispatch Width:    {}", summary.dispatch_width)?;
    writeln!(out, "uOps Per Cycle:    {:.2}", rounded(summary.micro_ops_per_cycle))?;
    writeln!(out, "IPC:               {:.2}", rounded(summary.ipc))?;
    writeln!(out, "Block RThroughput: {}.0", summary.block_r_throughput)
}

/// A cell that is too wide takes room from the next, but keeps one space.
fn columns(cells: impl IntoIterator<Item = String>) -> String {
    let mut line = String::new();
    for (number, cell) in (1..).zip(cells) {
        line += &cell;
        line.extend(std::iter::repeat_n(' ', (number * COLUMN).saturating_sub(line.len()).max(1)));
    }
    line
}

fn headings(numbers: std::ops::Range<usize>) -> String {
    columns(numbers.map(|number| format!("[{number}]")))
}

fn pressure_row(pressure: Pressure) -> String {
    columns(pressure.map(|cycles| if cycles == 0 { " - ".into() } else { format!("{cycles}.00") }))
}

impl RegionReport<'_> {
    fn write_info(&self, out: &mut dyn Write, has_encodings: bool) -> Result<()> {
        let legend = ["#uOps", "Latency", "RThroughput", "MayLoad", "MayStore", "HasSideEffects (U)", "Encoding Size"];
        let legend = &legend[..legend.len() - usize::from(!has_encodings)];
        writeln!(out, "\n\nInstruction Info:")?;
        (1..).zip(legend).try_for_each(|(number, meaning)| writeln!(out, "[{number}]: {meaning}"))?;
        let encodings = if has_encodings { format!("{:30}", "Encodings:") } else { String::new() };
        writeln!(out, "\n{}{encodings}Instructions:", headings(1..legend.len() + 1))?;
        for ((schedule, assembled), text) in self.schedules.iter().zip(self.block).zip(&self.texts) {
            let throughput = format!("{}.00", reciprocal_throughput(schedule));
            write!(out, " {:<7}{:<6}{throughput:7}", schedule.micro_ops, listed_latency(schedule))?;
            for (is_so, mark) in [(schedule.loads, '*'), (schedule.stores, '*'), (schedule.has_effects, 'U')] {
                write!(out, " {}     ", if is_so { mark } else { ' ' })?;
            }
            if has_encodings {
                let bytes = String::from_iter(assembled.bytes.iter().map(|byte| format!("{byte:02x} ")));
                write!(out, " {:<6}{bytes:29} ", assembled.bytes.len())?;
            }
            writeln!(out, "{text}")?;
        }
        Ok(())
    }

    fn write_pressure(&self, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "\n\nResources:")?;
        for (number, resource) in Resource::ALL.into_iter().enumerate() {
            writeln!(out, "[{number}]   - {}", resource.name())?;
        }
        let (headings, total) = (headings(0..Resource::ALL.len()), pressure_row(pressure(&self.schedules)));
        writeln!(out, "\n\nResource pressure per iteration:\n{headings}\n{total}")?;
        writeln!(out, "\nResource pressure by instruction:\n{headings}Instructions:")?;
        let mut rows = self.schedules.iter().zip(&self.texts);
        rows.try_for_each(|(schedule, text)| writeln!(out, "{}{text}", pressure_row(pressure([schedule]))))
    }

    fn write_timeline(&self, out: &mut dyn Write, timeline: &Timeline) -> Result<()> {
        let last = timeline.last_cycle as usize;
        // The tens take turns on two lines.
        let ruler = |line| {
            let digit = |cycle: usize| if cycle / 10 % 2 == line { b'0' + (cycle % 10) as u8 } else { b' ' };
            String::from_iter((0..=last).map(|cycle| char::from(digit(cycle))))
        };
        writeln!(out, "\n\nTimeline view:")?;
        if last >= 10 {
            writeln!(out, "{:10}{}", "", ruler(1))?;
        }
        writeln!(out, "{:10}{}", "Index", ruler(0))?;
        let latest = timeline.lives.last().map_or(0, |life| life.issued as usize).max(last);
        let before = String::from_iter((0..=latest).map(|cycle| if cycle % 5 == 0 { '.' } else { ' ' }));
        let after = format!("{}.", &before[..last]);
        for (number, &Life { issued, retired }) in timeline.lives.iter().enumerate() {
            let (issued, retired, place) = (issued as usize, retired as usize, number % self.texts.len());
            let index = format!("[{},{place}]", number / self.texts.len());
            let (busy, end) =
                ("e".repeat(retired.saturating_sub(issued + 1)), if retired == issued { "" } else { "E" });
            write!(out, "{}{index:9} {}D{busy}{end}", if number == 0 { "\n" } else { "" }, &before[..issued])?;
            writeln!(out, "{}   {}", &after[retired + 1..], self.texts[place])?;
        }
        if timeline.is_truncated {
            writeln!(out, "Truncated display due to cycle limit")?;
        }
        Ok(())
    }

    /// A wave issues in order, so no instruction waits in a queue or to retire.
    fn write_waits(&self, out: &mut dyn Write, executions: u64) -> Result<()> {
        writeln!(out, "\n\nAverage Wait times (based on the timeline view):\n[0]: Executions")?;
        writeln!(out, "[1]: Average time spent waiting in a scheduler's queue")?;
        writeln!(out, "[2]: Average time spent waiting in a scheduler's queue while ready")?;
        writeln!(out, "[3]: Average time elapsed from WB until retire stage\n")?;
        writeln!(out, "      [0]    [1]    [2]    [3]")?;
        let rows = self.texts.iter().enumerate().map(|(place, text)| (format!("{place}."), text.as_str()));
        let mut rows = rows.chain((self.texts.len() > 1).then(|| (String::new(), "<total>")));
        rows.try_for_each(|(index, text)| writeln!(out, "{index:6} {executions:<5} 0.0    0.0    0.0       {text}"))
    }
}
