//! The published JSON Schema, which is also the list of known keys.

use serde_json::Value;

use crate::diagnostic::{KeyPath, Problem, Step, excerpt, nearest};

/// The JSON Schema of machine files. A test derives it from the types that parse them.
pub const SCHEMA: &str = include_str!("../machine.schema.json");

/// The warning for the key at `at`, with the nearest key that its object may have.
pub(crate) fn unknown_key(at: &KeyPath) -> Problem {
    let Some((Step::Key(key), parents)) = at.0.split_last() else { return at.problem("this value is ignored") };
    let schema: Value = serde_json::from_str(SCHEMA).expect("the built-in schema is JSON");
    let object = parents.iter().fold(&schema, |outer, step| match step {
        Step::Key(key) => definition(&schema, &outer["properties"][key]),
        Step::Index(_) => definition(&schema, &outer["items"]),
    });
    let known = object["properties"].as_object().into_iter().flat_map(|keys| keys.keys().map(String::as_str));
    at.problem(ignored_key(key, known))
}

pub(crate) fn ignored_key<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let advice = nearest(key, known).map(|known| format!("; the nearest known key is `{known}`"));
    format!("unknown key `{}` is ignored{}", excerpt(key), advice.unwrap_or_default())
}

/// Follows a reference, which for an optional object is the first of two alternatives.
fn definition<'a>(schema: &'a Value, property: &'a Value) -> &'a Value {
    let reference = property["$ref"].as_str().or(property["anyOf"][0]["$ref"].as_str());
    reference.and_then(|reference| schema.pointer(reference.trim_start_matches('#'))).unwrap_or(property)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        let derived = schemars::schema_for!(crate::file::MachineFile);
        let derived = serde_json::to_string_pretty(&derived).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            return std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/machine.schema.json"), derived).unwrap();
        }
        let parse = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert!(parse(&derived) == parse(super::SCHEMA), "run `UPDATE_SCHEMA=1 cargo test -p wavetank-machine --lib`");
    }
}
