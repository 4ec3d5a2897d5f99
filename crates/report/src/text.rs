//! Makes users' text safe to print, and makes it fit.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wavetank_analysis::plain_name;

/// Control characters, and those that reorder the text around them.
pub fn steers(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(steers, "\u{fffd}")
}

pub(crate) fn one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\r', '\t'], " "))
}

/// With a capital, unless it starts with a name such as `roofline.csv`, and a full stop.
pub(crate) fn sentence(text: &str) -> String {
    let mut text = text.trim_end_matches('.').to_owned() + ".";
    let is_word = text.split(' ').next().is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    if let Some(first) = text.get_mut(..1).filter(|_| is_word) {
        first.make_ascii_uppercase();
    }
    text
}

/// Columns on a terminal.
pub fn width(text: &str) -> usize {
    text.width()
}

/// As many characters as fit. Marks of no width are charged a little, so that a heap of them is cut too.
fn within(characters: impl Iterator<Item = char>, columns: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= columns
    };
    characters.take(4 * columns).take_while(fits).collect()
}

/// Cuts out the middle, since long names tend to differ at either end.
pub fn shorten(text: &str, columns: usize) -> String {
    if width(text) <= columns && text.len() <= 16 * columns {
        return text.into();
    }
    let room = columns.saturating_sub(1);
    let (head, tail) = (within(text.chars(), room - room / 3), within(text.chars().rev(), room / 3));
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// Cuts off the end, where a line of code has its comment.
pub fn clip(text: &str, columns: usize) -> String {
    let text = one_line(text);
    if within(text.chars(), columns).len() == text.chars().count() {
        return text;
    }
    within(text.chars(), columns.saturating_sub(1)).into_iter().chain(['…']).collect()
}

/// A kernel's name without what the profiler adds and, if it is too long, without its parameters.
pub fn kernel_name(recorded: &str, columns: usize) -> String {
    let name = tidy_name(recorded);
    shorten(if width(&name) > columns { without_parameters(&name) } else { &name }, columns)
}

/// A source line, by the name of its file alone.
pub fn place(path: &str, line: u32) -> String {
    format!("{}:{line}", path.rsplit('/').next().unwrap_or(path))
}

pub fn tidy_name(recorded: &str) -> String {
    let name = plain_name(recorded);
    one_line(name.strip_prefix("void ").unwrap_or(name))
}

pub fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let opening = name.char_indices().rev().find(|(_, character)| {
        depth += i64::from(*character == ')') - i64::from(*character == '(');
        depth <= 0
    });
    match opening {
        Some((at, '(')) if at > 0 && name.ends_with(')') => &name[..at],
        _ => name,
    }
}

/// Breaks at spaces, and inside a word that is longer than a line.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for mut word in text.split_whitespace() {
        if let Some(line) = lines.last_mut().filter(|line| width(line) + 1 + width(word) <= columns) {
            *line += &format!(" {word}");
            continue;
        }
        while !word.is_empty() {
            let piece = String::from_iter(within(word.chars(), columns.max(2)));
            word = &word[piece.len()..];
            lines.push(piece);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernel_names_lose_the_least_telling_part_first() {
        let name = "void sum<float, 8>(float (*)(int), int) [clone .kd]";
        assert_eq!(kernel_name(name, 80), "sum<float, 8>(float (*)(int), int)");
        assert_eq!(kernel_name(name, 20), "sum<float, 8>");
        assert_eq!(kernel_name(name, 10), "sum<fl… 8>");
        assert_eq!(kernel_name("a\nb\x1b[2J", 10), "a b\u{fffd}[2J");
    }

    #[test]
    fn wide_characters_and_marks_fit() {
        for columns in 1..20 {
            assert!(width(&shorten(&"核".repeat(30), columns)) <= columns);
            assert!(width(&clip(&"核\t".repeat(30), columns)) <= columns);
            assert!(shorten(&"\u{301}".repeat(5000), columns).len() < 200);
        }
    }
}
