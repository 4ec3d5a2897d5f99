//! Rewrites the figures of `docs/accuracy.md`.

use std::fs;

use anyhow::{Context, Result, ensure};
use wavetank_testkit::workspace_root;

use crate::gpus;
use crate::plot;
use crate::results::{Group, Point, Results};

const START: &str = "<!-- `cargo xtask accuracy --write-docs` writes from here -->\n";
const END: &str = "<!-- to here -->\n";

const APPLICATIONS_CREDIT: &str = "Measured by the Project Akita Authors (sarchlab/mgpusim)";
const CURVES_CREDIT: &str = "Measured by RRZE-HPC (gpu-benches)";

pub fn write(results: &Results) -> Result<()> {
    ensure!(results.settings.is_empty(), "the docs describe the presets, so they are not written after --set");
    let docs = workspace_root().join("docs");
    let page = docs.join("accuracy.md");
    let text = fs::read_to_string(&page)?;
    let (before, rest) = text.split_once(START).context("docs/accuracy.md has lost its first marker")?;
    let (_, after) = rest.split_once(END).context("docs/accuracy.md has lost its second marker")?;

    let mut figures = results.tables();
    fs::create_dir_all(docs.join("accuracy"))?;
    let mut add_plot = |file: &str, title: &str, credit: &str, keep: &dyn Fn(&Point) -> bool| -> Result<()> {
        let benchmarks = results.benchmarks(keep);
        if !benchmarks.is_empty() {
            fs::write(docs.join(format!("accuracy/{file}.svg")), plot::sheet(&benchmarks, credit))?;
            figures += &format!("\n### {title}\n\n![{title}: predicted and measured](accuracy/{file}.svg)\n");
        }
        Ok(())
    };
    add_plot("applications", "MI300A applications", APPLICATIONS_CREDIT, &|point| point.group == Group::Applications)?;
    add_plot("held-out", "MI300A applications, held out", APPLICATIONS_CREDIT, &|point| point.group == Group::HeldOut)?;
    for gpu in gpus::ALL {
        let is_curve = |point: &Point| matches!(point.group, Group::Curves | Group::OtherCurves | Group::PowerLimited);
        let title = format!("{} curves", gpu.name.to_uppercase());
        add_plot(gpu.name, &title, CURVES_CREDIT, &|point| is_curve(point) && point.gpu == gpu.name)?;
    }
    figures += &roofline_table(results);
    Ok(fs::write(page, format!("{before}{START}\n{figures}\n{END}{after}"))?)
}

fn roofline_table(results: &Results) -> String {
    let row = |point: &Point| {
        let Point { curve, unit, measured, predicted, .. } = point;
        format!("| `{curve}` | {unit} | {measured:.0} | {predicted:.0} | {:+.1}% |\n", point.error())
    };
    let rows: String = results.points.iter().filter(|point| point.group == Group::Roofline).map(row).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("\n### MI200 roofline\n\n| Peak | Unit | Measured | Predicted | Error |\n|---|---|--:|--:|--:|\n{rows}")
}
