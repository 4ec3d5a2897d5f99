//! Reports a test that cannot run here.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::{env, thread};

/// Names a file that gets a line for each skip, so that `cargo xtask test` can list them at the end.
pub const SKIP_LOG_VARIABLE: &str = "WAVETANK_SKIP_LOG";

/// Says that the running test is skipped, and returns `None`.
///
/// # Panics
/// When `CI=true`, where every test must run.
pub fn skip<T>(reason: &str) -> Option<T> {
    // The test harness names each thread after its test.
    let package = env::var("CARGO_PKG_NAME").map(|name| name + " ").unwrap_or_default();
    let line = format!("{package}{}: {reason}\n", thread::current().name().unwrap_or("unnamed test"));
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "a skip is a failure when CI=true: {line}");

    // The harness would capture `eprintln!`, but not this.
    io::stderr().write_all(format!("SKIPPED {line}").as_bytes()).expect("stderr is writable");
    if let Some(log) = env::var_os(SKIP_LOG_VARIABLE) {
        let log = OpenOptions::new().create(true).append(true).open(log);
        log.and_then(|mut log| log.write_all(line.as_bytes())).expect("the skip log is writable");
    }
    None
}
