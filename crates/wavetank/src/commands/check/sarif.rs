//! Findings in SARIF 2.1.0, which code-scanning services and editors show beside the source.

use std::path::Path;

use serde_json::{Value, json};
use wavetank_gpu::{Finding, Kind, Location};

use super::text;

pub fn log(findings: &[Finding]) -> Value {
    let rules = Kind::all().map(|kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.summary() } }));
    let driver = json!({ "name": "wavetank", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules) });
    let here = std::env::current_dir().unwrap_or_default();
    let results = Vec::from_iter(findings.iter().map(|finding| result(finding, &here)));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": results }],
    })
}

fn result(finding: &Finding, here: &Path) -> Value {
    let related = finding.other.iter().map(|other| location(&other.at, &format!("{}, in ", other.role), here));
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": finding.kind as usize,
        "level": "error",
        "message": message(&text::headline(finding)),
        "locations": [location(&finding.at, "in ", here)],
        "relatedLocations": Vec::from_iter(related),
        "occurrenceCount": finding.count,
        "properties": { "address": finding.address, "allocation": finding.allocation },
    })
}

/// Square brackets would make links, and braces placeholders.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}") })
}

fn location(at: &Location, lead: &str, here: &Path) -> Value {
    let mut location = json!({ "message": message(&format!("{lead}{}: {}", text::wave(at), text::place(at))) });
    if let Some(function) = &at.function {
        location["logicalLocations"] = json!([{ "fullyQualifiedName": function, "kind": "function" }]);
    }
    if let Some((file, line)) = at.file.as_ref().zip(at.line) {
        location["physicalLocation"] =
            json!({ "artifactLocation": { "uri": uri(file, here) }, "region": { "startLine": line } });
    }
    location
}

/// Services want a path within the checkout, which is where CI runs.
fn uri(file: &str, here: &Path) -> String {
    let path = Path::new(file).strip_prefix(here).unwrap_or(Path::new(file));
    let escaped = path.as_os_str().as_encoded_bytes().iter().map(|&byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    format!("{}{}", if path.is_absolute() { "file://" } else { "" }, String::from_iter(escaped))
}
