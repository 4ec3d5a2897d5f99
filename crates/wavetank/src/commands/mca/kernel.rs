//! `wavetank mca` on compiled code: the loops of each kernel.

mod figures;
mod text;

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use anyhow::{Context, Result, ensure};
use wavetank_isa::TargetId;
use wavetank_object::{CodeObject, Contents, Kernel};

use crate::commands::disasm::default_target;
use crate::commands::disasm::listing::{Lister, cannot_decode};
use crate::commands::inspect::output::printable;
use crate::commands::inspect::select;
use figures::{KernelReport, Report};

/// Reports on the kernels or functions called `kernel`, or on every kernel, of a code object, bundle or executable.
/// The caller names the file in errors.
pub fn report(
    out: &mut dyn Write,
    file: &[u8],
    kernel: Option<&str>,
    target: Option<TargetId>,
    json: bool,
) -> Result<()> {
    let code_objects = Contents::of(file)?.code_objects;
    let target = target.map_or_else(|| default_target(&code_objects, "-mcpu"), Ok)?;
    let code_objects = select::for_target(code_objects, target)?;

    let (mut lister, mut kernels) = (Lister::new(kernel, true), Vec::new());
    for code in &code_objects {
        kernels.extend(analyse(code, &mut lister, kernel)?);
    }
    if let Some(name) = kernel {
        ensure!(!kernels.is_empty(), select::no_such_kernel(name, &code_objects));
    }
    ensure!(!kernels.is_empty(), "it has no kernels; name a function with --kernel");
    let report = Report::new(kernels);
    if json {
        wavetank_report::write_json(out, &report)?
    } else {
        text::write(out, &report)?
    }
    Ok(())
}

fn analyse(code: &CodeObject, lister: &mut Lister, wanted: Option<&str>) -> Result<Vec<KernelReport>> {
    let target = code.target().to_string();
    let isa = code.target().processor.isa.ok_or_else(|| cannot_decode(&target))?;
    let lines = Vec::from_iter(lister.list(code)?.blocks.into_iter().flat_map(|block| block.instructions));
    let (kernels, mut functions) = (code.kernels()?, code.code_symbols()?);
    functions.retain(|symbol| symbol.is_function);

    // A size of zero is unknown: the code then runs on to the next function.
    let mut sizes = BTreeMap::from_iter(kernels.iter().map(|kernel| (kernel.entry_address(), 0)));
    sizes.extend(functions.iter().map(|symbol| (symbol.address, symbol.size)));
    let entries: HashSet<_> = kernels.iter().map(Kernel::entry_address).collect();
    let mut chosen = Vec::from_iter(kernels.iter().map(|kernel| (kernel.entry_address(), &kernel.name)));
    if let Some(wanted) = wanted {
        chosen.extend(functions.iter().map(|symbol| (symbol.address, &symbol.name)));
        chosen.retain(|(_, symbol)| select::is_called(symbol, wanted));
    }
    chosen.sort_by_key(|(start, _)| *start);
    chosen.dedup_by_key(|(start, _)| *start);

    let reports = chosen.into_iter().map(|(start, symbol)| {
        let next = sizes.range(start..).nth(1).map_or(u64::MAX, |(next, _)| *next);
        let end = if sizes[&start] == 0 { next } else { next.min(start.saturating_add(sizes[&start])) };
        let [first, after] = [start, end].map(|address| lines.partition_point(|line| line.address < address));
        let own = lines.get(first..after).filter(|own| own.first().is_some_and(|line| line.address == start));
        own.context("there is no code at its entry")
            .and_then(|own| KernelReport::new(symbol, &target, isa, own, entries.contains(&start)))
            .with_context(|| format!("kernel `{}`", printable(symbol)))
    });
    reports.collect()
}
