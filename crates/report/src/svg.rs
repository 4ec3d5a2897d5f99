//! What all drawings share.

use std::io::{Result, Write};

use crate::text::printable;

/// A generous mean width of a character, since the reader's font is unknown.
pub const CHARACTER: f64 = 7.2;
/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
pub const COLOURS: [&str; 6] = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
pub const INK: &str = "#222";
pub const GREY: &str = "#666";

pub fn write_document(out: &mut dyn Write, title: &str, (width, height): (f64, f64), body: &str) -> Result<()> {
    let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
    let font = r#"font-family="Helvetica, Arial, 'DejaVu Sans', sans-serif" font-size="12""#;
    writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>"#)?;
    writeln!(
        out,
        "<title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>",
        escape(title)
    )
}

/// XML forbids most control characters and the last two of the basic plane, even as references.
pub fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
