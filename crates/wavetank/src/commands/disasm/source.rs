//! The text of source lines, from the files that debugging information names.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;

use serde::Serialize;
use wavetank_object::SourceLine;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// Generated code can be one long line, which every instruction would repeat.
const MAX_LINE_CHARACTERS: usize = 400;

#[derive(Clone, PartialEq, Serialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
    /// Absent if the file is not there.
    pub text: Option<String>,
}

/// Each file's lines, read once.
#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    pub fn at(&mut self, SourceLine { file, line }: SourceLine) -> Source {
        let lines = self.0.entry(file.clone()).or_insert_with_key(|path| read_lines(path).unwrap_or_default());
        let text = line.checked_sub(1).and_then(|index| lines.get(index as usize)).cloned();
        Source { file, line, text }
    }
}

/// A source file's text, with plain line ends.
pub fn read(path: &str) -> Option<String> {
    // The path is not the user's choice, and may be a device or a pipe.
    let size = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?.len();
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(size).read_to_end(&mut bytes).ok()?;
    // Compilers count a lone carriage return as the end of a line.
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn read_lines(path: &str) -> Option<Vec<String>> {
    Some(read(path)?.split('\n').map(|line| line.trim().chars().take(MAX_LINE_CHARACTERS).collect()).collect())
}
