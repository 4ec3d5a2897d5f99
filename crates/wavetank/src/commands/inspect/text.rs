//! The report of `inspect`, for people.

use std::io::{Result, Write};

use wavetank_isa::{Isa, Processor};

use super::output::printable;
use super::report::{Argument, CodeReport, KernelReport, OccupancyReport, Report};

pub fn write(out: &mut impl Write, report: &Report) -> Result<()> {
    writeln!(out, "Targets: {}", report.targets.join(", "))?;
    for entry in &report.skipped {
        writeln!(out, "Skipped: {}", printable(&format!("{}: {}", entry.id, entry.reason)))?;
    }
    for CodeReport { target, processor, executable, version, bytes, kernels } in &report.code_objects {
        let note = if *executable { "" } else { " (wavetank does not execute this target)" };
        let count = counted(kernels.len(), "kernel");
        writeln!(out, "\n{target}: code object version {version}, {bytes} bytes, {count}{note}")?;
        let isa = Processor::by_name(processor).and_then(|processor| processor.isa);
        for kernel in kernels {
            writeln!(out, "\n  {}", printable(&kernel.name))?;
            for (heading, text) in rows(kernel, isa) {
                writeln!(out, "    {heading:11}{}", printable(&text))?;
            }
        }
    }
    Ok(())
}

fn rows(kernel: &KernelReport, isa: Option<Isa>) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    if kernel.symbol != kernel.name {
        rows.push(("symbol", kernel.symbol.clone()));
    }
    rows.push(("arguments", arguments(kernel)));
    let explicit = kernel.arguments.iter().flatten().filter(|argument| !argument.hidden);
    rows.extend(explicit.map(|explicit| ("", argument(explicit))));
    rows.push(("registers", registers(kernel, isa)));
    if let Some((vgprs, sgprs)) = kernel.vgpr_spills.zip(kernel.sgpr_spills) {
        let spills = format!("{}, {}", counted(vgprs, "VGPR"), counted(sgprs, "SGPR"));
        rows.push(("spills", if (vgprs, sgprs) == (0, 0) { "none".into() } else { spills }));
    }
    rows.push(("LDS", format!("{} bytes for each workgroup", kernel.lds_bytes)));
    let stack = if kernel.dynamic_stack { ", and a dynamic stack" } else { "" };
    rows.push(("scratch", format!("{} bytes for each work-item{stack}", kernel.scratch_bytes)));
    let size = match (kernel.required_workgroup_size, kernel.max_workgroup_size) {
        (Some([x, y, z]), _) => format!("exactly {x} x {y} x {z}, in "),
        (None, Some(most)) => format!("up to {most}, in "),
        (None, None) => String::new(),
    };
    rows.push(("workgroup", format!("{size}waves of {}", kernel.wave_size)));
    rows.extend(kernel.occupancy.iter().flat_map(occupancy));
    rows
}

fn arguments(kernel: &KernelReport) -> String {
    let bytes = kernel.kernarg_bytes;
    let Some(arguments) = &kernel.arguments else { return format!("{bytes} bytes, with no metadata to list them") };
    let hidden = arguments.iter().filter(|argument| argument.hidden).count();
    format!("{} and {hidden} hidden, in {bytes} bytes", arguments.len() - hidden)
}

fn argument(argument: &Argument) -> String {
    let Argument { offset, size, kind, type_name, name, access, .. } = argument;
    let details: Vec<_> = [type_name, name, access].into_iter().flatten().map(String::as_str).collect();
    format!("at {offset:<4} {size:>3} bytes  {kind:13}  {}", details.join(" ")).trim_end().into()
}

fn registers(kernel: &KernelReport, isa: Option<Isa>) -> String {
    let requested = kernel.requested_vgprs;
    let (Some(vgprs), Some(agprs), Some(sgprs)) = (kernel.vgprs, kernel.agprs, kernel.sgprs) else {
        return format!("{requested} VGPRs requested");
    };
    let agprs = match agprs {
        0 => String::new(),
        _ if isa.is_some_and(Isa::has_unified_vgprs) => format!(" including {}", counted(agprs, "AGPR")),
        _ => format!(", {}", counted(agprs, "AGPR")),
    };
    format!("{} ({requested} requested){agprs}, {}", counted(vgprs, "VGPR"), counted(sgprs, "SGPR"))
}

fn occupancy(report: &OccupancyReport) -> [(&'static str, String); 2] {
    let OccupancyReport { gpu, workgroup_size, figures, wave_slots_per_cu, .. } = report;
    let (waves, limit) = (counted(figures.waves_per_simd, "wave"), figures.limited_by);
    let workgroups = counted(figures.workgroups_per_cu, "workgroup");
    let slots = format!("{} of {wave_slots_per_cu} wave slots", figures.waves_per_cu);
    [
        ("occupancy", format!("{waves} per SIMD on {gpu}, limited by {limit}")),
        ("", format!("{workgroups} of {workgroup_size} per CU, in {slots}")),
    ]
}

fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
