//! Reads a file of assembly, as people and compilers write it for LLVM.

mod lexer;
mod macros;
mod reader;
mod regions;

use std::fmt;

use wavetank_isa::{Assembled, Isa, is_name_character};

pub use self::regions::Region;

pub const MAX_SOURCE_BYTES: usize = 256 << 20;

type Result<T> = std::result::Result<T, SourceError>;

/// What to do with a line that is no instruction of the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BadLines {
    Refuse,
    Skip,
}

pub struct Program {
    pub isa: Isa,
    pub instructions: Vec<Assembled>,
    /// None is empty.
    pub regions: Vec<Region>,
    pub skipped: Vec<SourceError>,
}

impl Program {
    pub fn read(isa: Isa, source: &str, bad_lines: BadLines) -> Result<Self> {
        reader::Reader::read(isa, &lexer::statements(without_mark(source))?, bad_lines)
    }
}

/// The target ID in an `.amdgcn_target` directive, in the metadata, or in the heading that `wavetank disasm` writes.
pub fn declared_target(source: &str) -> Option<&str> {
    without_mark(source).lines().map(str::trim_start).find_map(|line| {
        let is_heading = line.starts_with("// gfx") && line.contains(", code object version");
        (is_heading || line.starts_with(".amdgcn_target") || line.starts_with("amdhsa.target:")).then_some(())?;
        line[line.find("gfx")?..].split(['"', '\'', ',', ' ', '\r']).next()
    })
}

fn without_mark(source: &str) -> &str {
    source.trim_start_matches('\u{feff}')
}

/// The name that a text starts with, if any, and the rest. Neither has spaces around it.
fn split_name(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (name, rest) = text.split_at(text.find(|character| !is_name_character(character)).unwrap_or(text.len()));
    (name, rest.trim())
}

/// Prints as `line:column: cause`, and then the line with a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceError {
    pub line: usize,
    pub column: usize,
    pub cause: String,
    /// The line before the place, and from there on, as much as fits a terminal.
    excerpt: [String; 2],
    /// The line of the outermost call, if the place is in a macro.
    called_from: Option<usize>,
}

impl SourceError {
    fn new(line: usize, text: &str, offset: usize, cause: String) -> Self {
        const CONTEXT: usize = 120;
        let harmless = |character: char| if character.is_control() { ' ' } else { character };
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let column = before.chars().count() + 1;
        let excerpt = [
            before.chars().skip(column.saturating_sub(CONTEXT)).map(harmless).collect(),
            after.chars().take(CONTEXT).map(harmless).collect(),
        ];
        Self { line, column, cause: cause.chars().map(harmless).collect(), excerpt, called_from: None }
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { line, column, cause, excerpt: [before, after], called_from } = self;
        let call = called_from.map(|line| format!(" (in the macro called on line {line})")).unwrap_or_default();
        write!(f, "{line}:{column}: {cause}{call}\n{before}{after}\n{:>1$}", "^", before.chars().count() + 1)
    }
}

impl std::error::Error for SourceError {}
