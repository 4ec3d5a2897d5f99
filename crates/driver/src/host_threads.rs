//! What the program's own threads are doing, which tells a timed queue whether more work is on its way.

use std::fs;
use std::time::Duration;

use crate::backing;

/// The CPU time that they have had, or `None` if they are all asleep.
pub(crate) fn work() -> Option<Duration> {
    let (mut nanoseconds, mut is_awake) = (0, false);
    for entry in fs::read_dir("/proc/self/task").ok()?.flatten() {
        let Some((id, state)) = fs::read(entry.path().join("stat")).ok().and_then(|stat| of_program(&stat)) else {
            continue;
        };
        // Linux's id for the precise CPU clock of a thread.
        nanoseconds += backing::read_clock(!id << 3 | 6);
        is_awake |= matches!(state, 'R' | 'D');
    }
    is_awake.then(|| Duration::from_nanos(nanoseconds))
}

/// A thread's id and state, from a line such as `41 (name) R ...`, unless the thread is one of ours.
fn of_program(stat: &[u8]) -> Option<(i32, char)> {
    let stat = String::from_utf8_lossy(stat);
    let (id, rest) = stat.split_once(" (").filter(|(_, name)| !name.starts_with("wavetank-"))?;
    Some((id.parse().ok()?, rest.rsplit_once(") ")?.1.chars().next()?))
}
