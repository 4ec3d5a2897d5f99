//! Cuts assembly into statements, and drops what says nothing about instructions.

use std::borrow::Cow;

use super::{Result, SourceError};

/// Each runs to `.end_` and the rest of its name, and has a syntax of its own.
const FOREIGN_BLOCKS: [&str; 5] =
    ["amdhsa_kernel", "amdgpu_metadata", "amdgpu_pal_metadata", "amd_kernel_code_t", "amd_amdgpu_hsa_metadata"];
pub(super) const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Statement<'a> {
    pub line: usize,
    /// The whole line, for messages.
    pub shown: Cow<'a, str>,
    /// Where `text` starts in `shown`.
    pub start: usize,
    /// With spaces in the place of comments.
    pub text: Cow<'a, str>,
    /// It is a comment that starts with `LLVM-MCA-`.
    pub is_marker: bool,
}

impl Statement<'_> {
    /// `part` is a slice of `text`.
    pub fn error(&self, part: &str, cause: impl Into<String>) -> SourceError {
        let offset = self.start + part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        SourceError::new(self.line, &self.shown, offset, cause.into())
    }
}

pub(super) fn statements(source: &str) -> Result<Vec<Statement<'_>>> {
    let (mut statements, mut open_comment) = (Vec::new(), None);
    let mut lines = (1..).zip(source.lines().flat_map(|line| line.split('\r')));
    while let Some((line, shown)) = lines.next() {
        let error = |offset, cause| SourceError::new(line, shown, offset, cause);
        if shown.len() > MAX_LINE_BYTES {
            return Err(error(0, format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20)));
        }
        let statement = |start, text, is_marker| Statement { line, shown: shown.into(), start, text, is_marker };
        let (code, comments) = split(shown, line, &mut open_comment);
        let code_start = code.len() - code.trim_start().len();
        let directive = code.split_whitespace().next().and_then(|word| word.strip_prefix('.'));
        if let Some(block) = directive.filter(|name| FOREIGN_BLOCKS.contains(name)) {
            let end = format!(".end_{block}");
            let found = lines.find(|(_, text)| text.trim_start().starts_with(&end));
            found.ok_or_else(|| error(code_start, format!("this has no `{end}`")))?;
            continue;
        }
        let mut code = (code_start < code.len() && !is_from_objdump(&code)).then(|| statement(0, code, false));
        for (start, comment) in comments.into_iter().filter(|(_, text)| text.trim_start().starts_with("LLVM-MCA-")) {
            statements.extend(code.take_if(|_| code_start < start));
            statements.push(statement(start, comment.into(), true));
        }
        statements.extend(code);
    }
    match open_comment {
        Some((line, shown, offset)) => Err(SourceError::new(line, shown, offset, "this comment has no `*/`".into())),
        None => Ok(statements),
    }
}

/// The headings and labels of a listing by `llvm-objdump -d`.
fn is_from_objdump(code: &str) -> bool {
    let label = code.trim().trim_start_matches(|digit: char| digit.is_ascii_hexdigit()).trim_start();
    label.starts_with('<') && label.ends_with(">:")
        || code.starts_with("Disassembly of section ")
        || code.contains("file format elf64-amdgpu")
}

/// The line where a `/*` stands: its number, its text and the offset.
type OpenComment<'a> = Option<(usize, &'a str, usize)>;

/// The code of a line, and each comment with its offset.
fn split<'a>(text: &'a str, line: usize, open: &mut OpenComment<'a>) -> (Cow<'a, str>, Vec<(usize, &'a str)>) {
    let (mut code, mut comments) = (Cow::Borrowed(text), Vec::new());
    let (mut at, mut is_in_string, mut has_code) = (0, false, false);
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        if open.is_some() || !is_in_string && rest.starts_with(b"/*") {
            let start = if open.is_some() { at } else { at + 2 };
            let end = text[start..].find("*/").map(|length| start + length);
            *open = if end.is_some() { None } else { open.or(Some((line, text, at))) };
            comments.push((start, &text[start..end.unwrap_or(text.len())]));
            let after = end.map_or(text.len(), |end| end + 2);
            code.to_mut().replace_range(at..after, &" ".repeat(after - at));
            at = after;
            continue;
        }
        match rest {
            [b'\\', ..] if is_in_string => at += 1,
            [b'"', ..] => is_in_string = !is_in_string,
            [b';' | b'#', ..] | [b'/', b'/', ..] if !(is_in_string || rest[0] == b'#' && has_code) => {
                let start = at + if rest[0] == b'/' { 2 } else { 1 };
                comments.push((start, &text[start..]));
                match &mut code {
                    Cow::Borrowed(code) => *code = &code[..at],
                    Cow::Owned(code) => code.truncate(at),
                }
                break;
            }
            _ => {}
        }
        // After a label, a statement starts anew.
        has_code = rest[0] != b':' && (has_code || !rest[0].is_ascii_whitespace());
        at += 1;
    }
    (code, comments)
}
