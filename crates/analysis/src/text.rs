//! Pieces of messages.

/// A user's text, cut to fit a line.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 100;
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() { start + "..." } else { start }
}

/// A list, cut to fit a line.
pub(crate) fn some_of(items: Vec<String>) -> String {
    const MOST: usize = 8;
    match items.split_at_checked(MOST) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// What a message calls a recording: its folder or, if it has none, its name.
pub(crate) fn label(path: &std::path::Path, name: &str) -> String {
    if path.as_os_str().is_empty() { name.to_owned() } else { path.display().to_string() }
}

/// A time in the unit that suits it.
pub(crate) fn time(ns: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| ns.abs() >= scale).unwrap_or((1.0, "ns"));
    format!("{} {unit}", number(ns / scale))
}

/// At least three significant digits, and no trailing zeros.
pub(crate) fn number(value: f64) -> String {
    significant(value, 3)
}

pub(crate) fn significant(value: f64, digits: i32) -> String {
    let decimals = (f64::from(digits - 1) - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{value:.decimals$}");
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}
