//! Symbols' names as people wrote them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, Symbol};

/// Back-references let a short name stand for an exponentially long one.
const MAX_LENGTH: usize = 256 << 10;

/// A real name takes microseconds.
const DEADLINE: Duration = Duration::from_secs(2);

static GAVE_UP: AtomicBool = AtomicBool::new(false);

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_LENGTH { Err(fmt::Error) } else { Ok(()) }
    }
}

/// A C++ name in its source form, such as `scale(float*, int)`; any other name as it is.
///
/// A compiler's suffix, such as `.intern.1f2e`, is dropped. Control characters are replaced, so the result is safe
/// to print.
pub fn demangle(name: &str) -> String {
    // Without the prefix, a C kernel called `f` would pass for the type `float`.
    let mangled = name.split('.').next().filter(|name| name.starts_with("_Z"));
    mangled.and_then(within_deadline).as_deref().unwrap_or(name).replace(char::is_control, "\u{fffd}")
}

/// The parser backtracks, can take for ever on a crafted name, and cannot be interrupted. Its recursion limit is no
/// bound, since the work can double at each level and real names go dozens deep. So it gets a thread that can be
/// abandoned. Once one has been, all names stay mangled, so that no more are.
fn within_deadline(mangled: &str) -> Option<String> {
    if GAVE_UP.load(Ordering::Relaxed) {
        return None;
    }
    let (mangled, (sender, receiver)) = (mangled.to_owned(), mpsc::channel());
    thread::Builder::new().spawn(move || sender.send(source_form(&mangled))).ok()?;
    let outcome = receiver.recv_timeout(DEADLINE);
    GAVE_UP.fetch_or(outcome == Err(RecvTimeoutError::Timeout), Ordering::Relaxed);
    outcome.ok()?
}

fn source_form(mangled: &str) -> Option<String> {
    let mut text = Bounded(String::new());
    Symbol::new(mangled).ok()?.structured_demangle(&mut text, &DemangleOptions::new().no_return_type()).ok()?;
    Some(text.0)
}

/// This is apart from the other tests because giving up lasts as long as the process.
#[cfg(test)]
#[test]
fn gives_up_on_a_name_that_would_take_for_ever() {
    let name = format!("_Z1fIX{}", "nw".repeat(35));
    assert_eq!(demangle(&name), name);
    assert!(GAVE_UP.load(Ordering::Relaxed));
}
