//! Symbols' names as people wrote them.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// Back-references let a short name stand for an exponentially long one.
const MAX_LENGTH: usize = 256 << 10;

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_LENGTH { Err(fmt::Error) } else { Ok(()) }
    }
}

/// A C++ name in its source form, such as `scale(float*, int)`; any other name as it is.
///
/// Control characters are replaced, so the result is safe to print.
pub fn demangle(name: &str) -> String {
    let demangled = || {
        // Without the prefix, a C kernel called `f` would pass for the type `float`.
        let symbol = Symbol::new(name.starts_with("_Z").then_some(name)?).ok()?;
        let mut text = Bounded(String::new());
        symbol.structured_demangle(&mut text, &DemangleOptions::new().no_return_type()).ok()?;
        Some(text.0)
    };
    demangled().as_deref().unwrap_or(name).replace(char::is_control, "\u{fffd}")
}
