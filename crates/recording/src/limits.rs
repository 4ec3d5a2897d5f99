//! Sizes beyond which a recording is refused. `docs/recordings.md` states them.

/// A line of 2,700 counters takes 17 kB.
pub const LINE_BYTES: u64 = 16 << 20;
/// The header must end within this much of a file's start. The longest real one takes 55 kB.
pub const HEAD_BYTES: u64 = 1 << 20;
/// The header must be among this many first lines.
pub const HEAD_LINES: usize = 20;
pub const COLUMNS: usize = 20_000;
pub const CONFIG_BYTES: u64 = 1 << 20;
/// Rows of `sysinfo.csv` and `roofline.csv`.
pub const DEVICES: usize = 4096;
const DISPATCHES: usize = 10_000_000;
const VALUES: u64 = 4_000_000_000;

pub fn check_size(dispatches: usize, counters: usize) -> Result<(), String> {
    if dispatches > DISPATCHES {
        Err(format!("there are more than {DISPATCHES} dispatches, which is the limit"))
    } else if counters > COLUMNS {
        Err(format!("there are more than {COLUMNS} counters, which is the limit"))
    } else if dispatches as u64 * counters as u64 > VALUES {
        Err(format!("{dispatches} dispatches of {counters} counters are more than the limit of {VALUES} values"))
    } else {
        Ok(())
    }
}
