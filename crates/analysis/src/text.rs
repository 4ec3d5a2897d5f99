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
