//! The text of a machine file: reading it, parsing it, and finding the line of a key.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde_json::value::RawValue;

use crate::diagnostic::{Diagnostic, Error, KeyPath, Problem, Step, excerpt};
use crate::file::MachineFile;
use crate::{limits, schema};

/// Reads no more than it takes to know that a file is too long, since it may be a device or a pipe.
pub fn read(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::Read { path: path.into(), cause })?;
    let origin = path.display().to_string();
    check_length(bytes.len(), &origin)?;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(
            unreadable(&origin, line, format!("this is not {} text; a machine file is JSON", encoding.name())).into()
        );
    }
    Ok(text.into_owned())
}

fn check_length(bytes: usize, origin: &str) -> Result<(), Diagnostic> {
    match bytes > limits::FILE_BYTES {
        true => Err(unreadable(origin, 1, format!("the file is over the limit of {} MiB", limits::FILE_BYTES >> 20))),
        false => Ok(()),
    }
}

fn unreadable(origin: &str, line: usize, message: String) -> Diagnostic {
    Diagnostic { origin: origin.into(), line, key: String::new(), message }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

pub struct Source<'a> {
    origin: &'a str,
    /// Strict JSON, with every value on its original line.
    json: String,
}

impl<'a> Source<'a> {
    pub fn new(text: &str, origin: &'a str) -> Result<Self, Diagnostic> {
        check_length(text.len(), origin)?;
        let text = text.trim_start_matches('\u{feff}');
        // rocjitsu's parser takes comments and trailing commas, so they become spaces.
        let mut blanked = text.to_owned();
        if json_strip_comments::strip(&mut blanked).is_err() {
            let last_blanked = text.bytes().zip(blanked.bytes()).rposition(|(was, is)| was != is);
            let line = line_at(text, last_blanked.unwrap_or(0));
            return Err(unreadable(origin, line, "malformed JSON: a `/` that starts no comment".into()));
        }
        // A block comment loses its line breaks too.
        let keep_line_break = |(offset, c)| if text.as_bytes()[offset] == b'\n' { '\n' } else { c };
        Ok(Self { origin, json: blanked.char_indices().map(keep_line_break).collect() })
    }

    /// The file's sections. Each unknown key adds to `warnings`.
    pub fn parse(&self, warnings: &mut Vec<Problem>) -> Result<MachineFile, Diagnostic> {
        if !self.json.trim_start().starts_with('{') {
            let found =
                if self.json.trim().is_empty() { "this file is empty" } else { "this one does not start with `{`" };
            let line = line_at(&self.json, self.json.len() - self.json.trim_start().len());
            return Err(unreadable(self.origin, line, format!("a machine file is a JSON object, but {found}")));
        }
        let mut unknown = Vec::new();
        let mut note = |path: serde_ignored::Path| {
            if unknown.len() <= limits::WARNINGS {
                unknown.push(ignored_path(&path));
            }
        };
        let mut json = serde_json::Deserializer::from_str(&self.json);
        let parsed = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut json, &mut note));
        warnings.extend(unknown.iter().map(schema::unknown_key));
        let file = parsed.map_err(|error| self.json_error(error.inner(), &failed_path(error.path())))?;
        json.end().map_err(|error| self.json_error(&error, &KeyPath::default()))?;
        Ok(file)
    }

    fn json_error(&self, error: &serde_json::Error, at: &KeyPath) -> Diagnostic {
        let text = error.to_string();
        let cause = excerpt(text.rsplit_once(" at line ").map_or(&text, |(cause, _)| cause));
        let message = if error.is_data() {
            in_plain_words(cause)
        } else if cause.starts_with("recursion limit") {
            format!("the nesting is too deep; the tree's limit is {} levels", limits::TREE_DEPTH)
        } else {
            format!("malformed JSON at column {}: {cause}", error.column())
        };
        Diagnostic { origin: self.origin.into(), line: error.line().max(1), key: at.to_string(), message }
    }

    /// Gives a problem the line of its value or, if that is absent, of the nearest value around it.
    pub fn place(&self, problem: Problem) -> Diagnostic {
        let mut value = self.json.trim_start();
        for step in &problem.at.0 {
            let inner = match step {
                Step::Key(key) => {
                    serde_json::from_str::<HashMap<String, &RawValue>>(value).ok().and_then(|mut map| map.remove(key))
                }
                Step::Index(index) => {
                    serde_json::from_str::<Vec<&RawValue>>(value).ok().and_then(|list| list.get(*index).copied())
                }
            };
            let Some(inner) = inner else { break };
            value = inner.get();
        }
        let line = line_at(&self.json, value.as_ptr().addr() - self.json.as_ptr().addr());
        Diagnostic { origin: self.origin.into(), line, key: problem.at.to_string(), message: problem.message }
    }
}

/// serde names the type that it expected as Rust does.
pub fn in_plain_words(cause: String) -> String {
    let plain = [
        ("u32", "a whole number below 2^32"),
        ("u64", "a whole number below 2^64"),
        ("i32", "a 32-bit integer"),
        ("f64", "a number"),
    ];
    let reworded = |(rust, words)| Some(format!("{}{words}", cause.strip_suffix(rust)?));
    plain.into_iter().find_map(reworded).unwrap_or(cause)
}

fn ignored_path(path: &serde_ignored::Path) -> KeyPath {
    use serde_ignored::Path;
    match path {
        Path::Root => KeyPath::default(),
        Path::Seq { parent, index } => ignored_path(parent).index(*index),
        Path::Map { parent, key } => ignored_path(parent).key(key),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => {
            ignored_path(parent)
        }
    }
}

fn failed_path(path: &serde_path_to_error::Path) -> KeyPath {
    use serde_path_to_error::Segment;
    let step = |segment: &Segment| match segment {
        Segment::Seq { index } => Some(Step::Index(*index)),
        Segment::Map { key } => Some(Step::Key(key.clone())),
        Segment::Enum { .. } | Segment::Unknown => None,
    };
    KeyPath(path.iter().filter_map(step).collect())
}
