//! The loop report as text: for each kernel the answer, a table of its loops, and then each loop in full.

use std::cmp::Reverse;
use std::io::{Result, Write};

use wavetank_mca::loops::Limit;
use wavetank_report::{clip, counted, printable, shorten, wrap};

use super::figures::{CLOCKS_PER_SLOT, Figures, KernelReport, LoopReport, Report, Share, Span, limit_name};
use crate::commands::disasm::source::Source;

const COLUMNS: usize = 100;
const LABEL_COLUMNS: usize = 15;
const MAX_LINKS: usize = 10;
const MAX_NOT_FOLLOWED: usize = 8;

pub fn write(out: &mut dyn Write, report: &Report) -> Result<()> {
    for kernel in &report.kernels {
        write_kernel(out, kernel)?;
        writeln!(out)?;
    }
    if report.kernels.iter().all(|kernel| kernel.sources.is_empty()) {
        writeln!(out, "For source lines, compile with -g or -gline-tables-only.")?;
    }
    paragraph(out, report.model)
}

fn write_kernel(out: &mut dyn Write, kernel: &KernelReport) -> Result<()> {
    writeln!(out, "{}\n{}", shorten(&printable(&kernel.name), COLUMNS), "=".repeat(COLUMNS))?;
    let slots = |it: &LoopReport| it.iteration.as_ref().map_or(0.0, |figures| figures.slots);
    let mut ranked = Vec::from_iter(&kernel.loops);
    ranked.sort_by(|a, b| b.innermost.cmp(&a.innermost).then(slots(b).total_cmp(&slots(a))));
    paragraph(out, &answer(kernel, &ranked))?;
    if kernel.loops.len() > 1 {
        write_table(out, &kernel.loops)?;
    }
    write_not_followed(out, kernel)?;
    if let Some(body) = &kernel.body {
        writeln!(out, "\nWhole body")?;
        write_sources(out, &kernel.sources)?;
        field(out, "Instructions", &on_path(body.instructions, kernel.instructions, "through"))?;
        write_figures(out, body, "Time")?;
    }
    ranked.into_iter().try_for_each(|it| write_loop(out, it))
}

fn answer(kernel: &KernelReport, ranked: &[&LoopReport]) -> String {
    let loops = if ranked.is_empty() { "no loop".into() } else { counted(ranked.len(), "loop", "loops") };
    let found = if kernel.not_followed.is_empty() { "" } else { " in the code that was followed" };
    let size = format!("{}, {}, {loops}{found}.", kernel.target, instructions(kernel.instructions));
    let (subject, figures, each) = match (&kernel.body, ranked.first()) {
        (Some(body), _) => ("The whole body".into(), body, ""),
        (_, Some(it @ LoopReport { iteration: Some(figures), .. })) => {
            let at = it.source.as_ref().map_or_else(|| format!("{:#x}", it.header), place);
            let subject = match ranked.len() {
                1 => format!("The loop at {at}"),
                _ => format!("The costliest innermost loop, number {} at {at},", it.number),
            };
            (subject, figures, " an iteration")
        }
        _ => return size,
    };
    format!("{subject} takes {}{each}, bound by {}. {size}", time(figures.slots), bound(&figures.bound))
}

fn write_table(out: &mut dyn Write, loops: &[LoopReport]) -> Result<()> {
    let mut row = |[name, at, count, slots, bound, matrix, nops]: [&str; 7]| {
        let line = format!("  {name:12} {at:26} {count:>12} {slots:>9}  {bound:17} {matrix:>6} {nops:>6}");
        writeln!(out, "{}", line.trim_end())
    };
    row([""; 7])?;
    row(["Loop", "At", "Instructions", "Slots", "Bound by", "Matrix", "s_nop"])?;
    for it in loops {
        let name = format!("{}{}{}", " ".repeat(it.depth.min(7) - 1), it.number, if it.innermost { "*" } else { "" });
        let at = it.source.as_ref().map_or_else(|| format!("{:#x}", it.header), |at| shorten(&place(at), 26));
        let Some(figures) = &it.iteration else {
            row([&name, &at, &it.instructions.to_string(), "-", "irreducible", "-", "-"])?;
            continue;
        };
        let matrix = if figures.matrix_instructions == 0 { "-".into() } else { percent(figures.matrix_share) };
        let nops = if figures.nops == 0 { "-".into() } else { number(figures.slots_lost_to_nops) };
        let (count, slots) = (figures.instructions.to_string(), number(figures.slots));
        row([&name, &at, &count, &slots, &share(&figures.bound), &matrix, &nops])?;
    }
    writeln!(out, "  * innermost. Figures are for one iteration, in which inner loops do not repeat.")
}

fn write_not_followed(out: &mut dyn Write, kernel: &KernelReport) -> Result<()> {
    if !kernel.not_followed.is_empty() {
        writeln!(out, "\nNot followed, so what lies beyond is in no figure:")?;
    }
    for it in kernel.not_followed.iter().take(MAX_NOT_FOLLOWED) {
        let at = it.at.source.as_ref().map(|source| format!("  {}", place(source))).unwrap_or_default();
        writeln!(out, "{}", clip(&format!("  {} at {:#x}: {}{at}", it.kind, it.at.address, it.at.text), COLUMNS))?;
    }
    match kernel.not_followed.len().saturating_sub(MAX_NOT_FOLLOWED) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more"),
    }
}

fn write_loop(out: &mut dyn Write, it: &LoopReport) -> Result<()> {
    let kind = if it.innermost { "innermost" } else { "outer" };
    let edges = if it.back_edges.len() > 1 { format!(", {} back edges", it.back_edges.len()) } else { String::new() };
    writeln!(out, "\nLoop {} at {:#x}: {kind}, depth {}{edges}", it.number, it.header, it.depth)?;
    if let Some(source @ Source { text: Some(text), .. }) = &it.source {
        let statement = format!("{}  {}", place(source), printable(&text.replace('\t', " ")));
        writeln!(out, "  {:LABEL_COLUMNS$}{}", "Statement", clip(&statement, COLUMNS - LABEL_COLUMNS - 2))?;
    }
    write_sources(out, &it.sources)?;
    let Some(figures) = &it.iteration else {
        field(out, "Instructions", &it.instructions.to_string())?;
        return field(out, "Irreducible", "it has several entries, so no one place starts an iteration; not timed");
    };
    let inner = if it.innermost { "" } else { "; inner loops do not repeat" };
    field(out, "Instructions", &(on_path(figures.instructions, it.instructions, "round") + inner))?;
    write_figures(out, figures, "Iteration")
}

fn write_sources(out: &mut dyn Write, spans: &[Span]) -> Result<()> {
    let spans = spans.iter().map(|Span { file, first_line, last_line, .. }| {
        let last = if last_line > first_line { format!("-{last_line}") } else { String::new() };
        format!("{}:{first_line}{last}", file_name(file))
    });
    field(out, "Source lines", &Vec::from_iter(spans).join(", "))
}

fn write_figures(out: &mut dyn Write, it: &Figures, label: &str) -> Result<()> {
    let list = |shares: &[Share]| Vec::from_iter(shares.iter().map(share)).join(", ");
    field(out, label, &time(it.slots))?;
    field(out, "Bound by", &bound(&it.bound))?;
    field(out, "Slots go to", &list(&it.limits))?;
    field(out, "Busy", &list(&it.resources))?;
    if it.matrix_instructions > 0 {
        let (busy, count) = (percent(it.matrix_share), instructions(it.matrix_instructions));
        field(out, "Matrix pipe", &format!("busy {busy}: {} slots, for {count}", it.matrix_slots))?;
    }
    if it.nops > 0 {
        let mut text =
            format!("{} lost, of {} idled by {}", time(it.slots_lost_to_nops), it.nop_slots, instructions(it.nops));
        if it.nop_slots > it.nops as u64 {
            let in_full = number(it.slots_with_full_nops);
            text += &format!(". LLVM charges each one slot whatever its count; in full, the total is {in_full} slots");
        }
        field(out, "s_nop", &text)?;
    }
    if it.barriers > 0 {
        field(out, "s_barrier", &format!("{}, with no wait for other waves counted", it.barriers))?;
    }
    write_chain(out, it)
}

fn write_chain(out: &mut dyn Write, Figures { chain, chain_iterations, .. }: &Figures) -> Result<()> {
    let mut shown = Vec::from_iter(0..chain.len());
    shown.sort_by_key(|&index| Reverse(chain[index].slots));
    let rest = shown.split_off(MAX_LINKS.min(chain.len()));
    shown.sort_unstable();
    let over = if *chain_iterations > 1 { format!(", over {chain_iterations} iterations") } else { String::new() };
    writeln!(out, "  Critical chain{over}: the slots for which each link holds up the next")?;
    for link in shown.into_iter().map(|index| &chain[index]) {
        let at = link.first.source.as_ref().map(|source| shorten(&place(source), 22)).unwrap_or_default();
        let more = if link.instructions > 1 { format!(" and {} more", link.instructions - 1) } else { String::new() };
        let start = format!("  {:>6} {:11} {:#06x}  ", link.slots, limit_name(link.limit), link.first.address);
        let room = COLUMNS - start.len() - if at.is_empty() { 0 } else { 23 };
        let text = clip(&link.first.text, room - more.len()) + &more;
        writeln!(out, "{}", format!("{start}{text:room$} {at}").trim_end())?;
    }
    if !rest.is_empty() {
        let slots: u64 = rest.iter().map(|&index| chain[index].slots).sum();
        writeln!(out, "  {slots:>6} in {} (--json lists all)", counted(rest.len(), "other link", "other links"))?;
    }
    Ok(())
}

fn paragraph(out: &mut dyn Write, text: &str) -> Result<()> {
    wrap(text, COLUMNS).iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// Nothing, if there is no text.
fn field(out: &mut dyn Write, mut label: &str, text: &str) -> Result<()> {
    for line in wrap(text, COLUMNS - LABEL_COLUMNS - 2).iter().filter(|line| !line.is_empty()) {
        writeln!(out, "  {:LABEL_COLUMNS$}{line}", std::mem::take(&mut label))?;
    }
    Ok(())
}

fn bound(Share { limit, share, .. }: &Share) -> String {
    let share = percent(*share);
    match limit {
        Limit::Resource(resource) => format!("{} (busy {share})", resource.name()),
        Limit::Issue => format!("the issue slots ({share})"),
        Limit::Dependency => format!("a dependency chain ({share})"),
        Limit::Waitcnt => format!("waiting at s_waitcnt ({share})"),
        Limit::WriteOrder => format!("results that must finish in order ({share})"),
    }
}

fn on_path(on_path: usize, all: usize, way: &str) -> String {
    if on_path == all { all.to_string() } else { format!("{on_path} on the longest way {way}, of {all}") }
}

fn share(it: &Share) -> String {
    format!("{} {}", limit_name(it.limit), percent(it.share))
}

fn percent(share: f64) -> String {
    if share < 0.005 { "<1%".into() } else { format!("{:.0}%", 100.0 * share) }
}

fn number(slots: f64) -> String {
    ((slots * 100.0).round() / 100.0).to_string()
}

fn time(slots: f64) -> String {
    let unit = if slots == 1.0 { "slot" } else { "slots" };
    format!("{} {unit} ({} clocks)", number(slots), number(slots * CLOCKS_PER_SLOT))
}

fn instructions(count: usize) -> String {
    counted(count, "instruction", "instructions")
}

fn place(source: &Source) -> String {
    format!("{}:{}", file_name(&source.file), source.line)
}

fn file_name(path: &str) -> String {
    shorten(&printable(path.rsplit('/').next().unwrap_or(path)), 60)
}
