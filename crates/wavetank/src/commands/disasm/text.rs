//! A listing as assembly. All that is not code is a comment, so LLVM can assemble it again.

use std::io::{Result, Write};

use super::listing::{Line, Listing, Name};
use super::source::Source;
use crate::commands::inspect::output::printable;

pub fn write(out: &mut impl Write, listing: &Listing) -> Result<()> {
    writeln!(out, "// {}, code object version {}", listing.target, listing.version)?;
    for block in &listing.blocks {
        writeln!(out)?;
        for Name { symbol, name } in &block.symbols {
            if name != symbol {
                writeln!(out, "// {}", printable(name))?;
            }
            writeln!(out, "{}:", quoted(symbol))?;
        }
        let mut shown = None;
        for line in &block.instructions {
            if let Some(label) = &line.label {
                writeln!(out, "{label}:")?;
            }
            if let Some(source) = line.source.as_ref().filter(|source| shown != Some(*source)) {
                writeln!(out, "// {}", printable(&place(source)))?;
                shown = Some(source);
            }
            instruction(out, line)?;
        }
    }
    writeln!(out)
}

fn instruction(out: &mut impl Write, line: &Line) -> Result<()> {
    write!(out, "\t{:58} // {:012X}", line.text, line.address)?;
    if let Some(encoding) = &line.encoding {
        write!(out, ": {encoding}")?;
    }
    if let Some(function) = &line.refers_to {
        write!(out, " <{}>", printable(function))?;
    }
    writeln!(out)
}

/// The folder is worth its width only where the text is missing.
fn place(Source { file, line, text }: &Source) -> String {
    match text {
        Some(text) => format!("{}:{line}  {}", file.rsplit('/').next().unwrap_or(file), text.replace('\t', " ")),
        None => format!("{file}:{line}"),
    }
}

fn quoted(symbol: &str) -> String {
    let is_plain = symbol.starts_with(|first: char| !first.is_ascii_digit())
        && symbol.chars().all(|character| character.is_ascii_alphanumeric() || "_.$".contains(character));
    if is_plain {
        symbol.into()
    } else {
        format!("\"{}\"", printable(symbol).replace('\\', "\\\\").replace('"', "\\\""))
    }
}
