//! Finds the code and the kernels that `inspect`, `disasm` and `mca` are asked about.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use wavetank_isa::{Setting, TargetId};
use wavetank_object::{CodeObject, demangle, name_rank};

use super::output::printable;

/// How many names an error message lists.
const MAX_LISTED: usize = 12;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    // A pipe or a device may never end.
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    Ok(fs::read(path)?)
}

/// The distinct targets, in the file's order.
pub fn targets(code_objects: &[CodeObject]) -> Vec<TargetId> {
    let mut targets = Vec::new();
    for target in code_objects.iter().map(CodeObject::target) {
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    targets
}

pub fn target_list(code_objects: &[CodeObject]) -> String {
    targets(code_objects).iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ")
}

/// Whether `code` suits `wanted`, in which a feature that is left out matches either setting.
pub fn suits(code: TargetId, wanted: TargetId) -> bool {
    let or_as_built = |wanted, built| if wanted == Setting::Any { built } else { wanted };
    let (xnack, sramecc) = (or_as_built(wanted.xnack, code.xnack), or_as_built(wanted.sramecc, code.sramecc));
    code.runs_on(&TargetId { xnack, sramecc, ..wanted })
}

/// The code for the very processor or, failing that, the generic code that runs on it.
pub fn for_target(mut code_objects: Vec<CodeObject>, wanted: TargetId) -> Result<Vec<CodeObject>> {
    let present = target_list(&code_objects);
    code_objects.retain(|code| suits(code.target(), wanted));
    ensure!(!code_objects.is_empty(), "it has no code for {wanted}, only for {present}");
    let is_specific = |code: &CodeObject| code.target().processor == wanted.processor;
    if code_objects.iter().any(is_specific) {
        code_objects.retain(is_specific);
    }
    Ok(code_objects)
}

/// Whether `wanted` is this symbol, or its source name with or without namespaces, template arguments and parameters.
pub fn is_called(symbol: &str, wanted: &str) -> bool {
    name_rank(symbol, &demangle(symbol), wanted).is_some()
}

/// Lists the kernels that there are, the likeliest first.
pub fn no_such_kernel(wanted: &str, code_objects: &[CodeObject]) -> anyhow::Error {
    let kernels = code_objects.iter().flat_map(|code| code.kernels().unwrap_or_default());
    let mut names = Vec::from_iter(kernels.map(|kernel| kernel.demangled_name()).collect::<BTreeSet<_>>());
    names.sort_by_cached_key(|name| !name.to_lowercase().contains(&wanted.to_lowercase()));
    let rest = match names.len().saturating_sub(MAX_LISTED) {
        _ if names.is_empty() => " none".into(),
        0 => String::new(),
        more => format!("\n  and {more} more"),
    };
    let listed: String = names.iter().take(MAX_LISTED).map(|name| format!("\n  {}", printable(name))).collect();
    anyhow!("there is no kernel `{}`; it has:{listed}{rest}", printable(wanted))
}
