//! Prints text that came from a file, without letting it steer the terminal.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

/// Control characters, and those that reorder the text around them.
fn steers(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    text.replace(steers, "\u{fffd}")
}

/// The JSON holds names exactly. It escapes more characters than the format demands.
pub fn print_json(report: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let needs_escape = |character| character != '\n' && steers(character);
    for piece in serde_json::to_string_pretty(report)?.split_inclusive(needs_escape) {
        match piece.char_indices().next_back().filter(|(_, last)| needs_escape(*last)) {
            Some((at, last)) => write!(out, "{}\\u{:04x}", &piece[..at], u32::from(last))?,
            None => write!(out, "{piece}")?,
        }
    }
    writeln!(out)?;
    out.flush()
}
