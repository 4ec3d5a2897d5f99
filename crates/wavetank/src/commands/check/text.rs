//! Findings as people read them, in the form of a fault's report.

use std::fmt::Write;

use wavetank_gpu::{Finding, Location, short_name};
use wavetank_report::{counted, printable};

use super::findings::Findings;

/// The rest are only in the report.
const MAX_PRINTED: usize = 100;

pub fn describe(findings: &Findings) -> String {
    let (reported, mut text) = (&findings.reported, String::new());
    reported.iter().take(MAX_PRINTED).for_each(|finding| text += &paragraph(finding));
    if !reported.is_empty() && reported.iter().all(|it| it.at.line.is_none()) {
        text += "note: compile with -g to get source lines\n";
    }
    for origin in findings.suppressions.unused() {
        _ = writeln!(text, "note: {}: this suppression silenced nothing", printable(origin));
    }
    let total = if reported.is_empty() { "no findings".into() } else { counted(reported.len(), "finding", "findings") };
    let shown = (reported.len() > MAX_PRINTED).then(|| format!(", of which {MAX_PRINTED} are shown; --report has all"));
    let suppressed = (findings.suppressed() > 0).then(|| format!(" ({} suppressed)", findings.suppressed()));
    text + &format!("wavetank check: {total}{}{}\n", shown.unwrap_or_default(), suppressed.unwrap_or_default())
}

pub fn headline(finding: &Finding) -> String {
    format!("kernel `{}` {}", finding.kernel, finding.message)
}

fn paragraph(finding: &Finding) -> String {
    let mut lines = vec![format!("error: {} [{}]", headline(finding), finding.kind.name())];
    lines.extend([format!("  at {}", place(&finding.at)), format!("  in {}", wave(&finding.at))]);
    if let Some(other) = &finding.other {
        lines.push(format!("  {} is at {}", other.role, place(&other.at)));
        if (other.at.workgroup, other.at.wave) != (finding.at.workgroup, finding.at.wave) {
            lines.push(format!("  in {}", wave(&other.at)));
        }
    }
    if let Some(allocation) = finding.allocation {
        let size = counted(allocation.bytes as usize, "byte", "bytes");
        lines.push(format!("  the allocation has {size} at {:#x}", allocation.address));
    }
    if finding.count > 1 {
        lines.push(format!("  this happened {}", counted(finding.count as usize, "time", "times")));
    }
    lines.iter().map(|line| printable(line) + "\n").collect::<String>() + "\n"
}

/// For example `scale.hip:12 (scale+0x6c: global_store_dword v[0:1], v2, off)`.
pub fn place(at: &Location) -> String {
    let function = at.function.as_ref().map(|function| format!("{}+", short_name(function))).unwrap_or_default();
    let code = format!("{function}{:#x}: {}", at.offset, at.instruction);
    match at.file.as_ref().zip(at.line) {
        Some((file, line)) => format!("{}:{line} ({code})", file.rsplit(['/', '\\']).next().unwrap_or(file)),
        None => code,
    }
}

pub fn wave(Location { workgroup: [x, y, z], wave, lane, .. }: &Location) -> String {
    let lane = lane.map(|lane| format!(", lane {lane}")).unwrap_or_default();
    format!("workgroup ({x}, {y}, {z}), wave {wave}{lane}")
}
