//! rocpd SQLite databases, whose view `counters_collection` is the long layout.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags, Row, ffi};

use crate::launch::{Kernels, Launch};
use crate::long::Gatherer;
use crate::number::Timestamp;
use crate::table::Log;
use crate::{Dispatch, Error};

type Failure = Box<dyn std::error::Error>;

pub fn read(path: &Path, gatherer: &mut Gatherer, kernels: &mut Kernels, log: &Log) -> Result<(), Error> {
    let mut write_ahead_log = path.as_os_str().to_owned();
    write_ahead_log.push("-wal");
    if fs::metadata(&write_ahead_log).is_ok_and(|log| log.len() > 0) {
        let cause = "part of it is still in the -wal file beside it; once the profiler has ended, \
                     run `PRAGMA wal_checkpoint` on it with sqlite3";
        return Err(Error::new(path, cause));
    }
    gatherer.start_file(path);
    read_rows(path, gatherer, kernels).map_err(|failure| {
        let code = failure.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        match code {
            Some(ErrorCode::DatabaseCorrupt) => Error::new(path, "the database is truncated or damaged"),
            _ => Error::new(path, format!("cannot read it as a rocpd database: {failure}")),
        }
    })?;
    log.advance(fs::metadata(path).map_or(0, |file| file.len()));
    Ok(())
}

/// Opened as immutable, SQLite takes no lock and makes no file beside the database.
fn open(path: &Path) -> Result<Connection, Failure> {
    let absolute = fs::canonicalize(path)?;
    let escape = |&byte: &u8| if byte == b'/' { "/".to_owned() } else { format!("%{byte:02x}") };
    let escaped: String = absolute.as_os_str().as_bytes().iter().map(escape).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Ok(Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?)
}

fn read_rows(path: &Path, gatherer: &mut Gatherer, kernels: &mut Kernels) -> Result<(), Failure> {
    let database = open(path)?;
    let everything = database.prepare("SELECT * FROM counters_collection")?;
    // SQLite misses a cut within the last page, and reads zeros.
    let page_bytes: u32 = database.query_row("PRAGMA page_size", [], |row| row.get(0))?;
    if !fs::metadata(path)?.len().is_multiple_of(page_bytes.into()) {
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None).into());
    }
    let present: Vec<&str> = everything.column_names().collect();
    let optional = ["guid", "agent_id", "grid_size", "workgroup_size", "lds_block_size", "scratch_size"].into_iter();
    let optional = optional.chain(["vgpr_count", "accum_vgpr_count", "sgpr_count", "start", "end"]);
    let optional: Vec<String> =
        optional.map(|name| if present.contains(&name) { format!("`{name}`") } else { "NULL".to_owned() }).collect();
    let query = format!(
        "SELECT counter_name, value, kernel_name, dispatch_id, {} FROM counters_collection",
        optional.join(", ")
    );

    let mut statement = database.prepare(&query)?;
    let mut rows = statement.query([])?;
    let mut processes = HashMap::new();
    let mut previous = None;
    while let Some(row) = rows.next()? {
        let guid = row.get_ref(4)?.as_bytes_or_null()?.unwrap_or_default();
        let next = processes.len();
        let process = processes.get(guid).copied().unwrap_or_else(|| *processes.entry(guid.to_vec()).or_insert(next));
        let identity = Some((process, row.get::<_, i64>(3)?, row.get::<_, Option<i64>>(13)?));
        if identity != previous {
            previous = identity;
            gatherer.start_launch(process, launch(row, kernels)?)?;
        }
        let value: Option<f64> = row.get(1)?;
        gatherer.add_value(row.get_ref(0)?.as_bytes()?, value.filter(|value| value.is_finite()).unwrap_or(f64::NAN))?;
    }
    Ok(())
}

fn launch(row: &Row, kernels: &mut Kernels) -> Result<Launch, Failure> {
    let whole = |column| row.get::<_, Option<i64>>(column).map(|value| value.and_then(|n| u64::try_from(n).ok()));
    let time = |column| whole(column).map(|time| time.map(|ns| Timestamp::exact(ns.into())));
    let dispatch = Dispatch {
        kernel: kernels.index(row.get_ref(2)?.as_bytes()?),
        id: whole(3)?.unwrap_or(0),
        gpu: whole(5)?.unwrap_or(0),
        grid_size: whole(6)?,
        workgroup_size: whole(7)?,
        lds_bytes: whole(8)?,
        scratch_bytes: whole(9)?,
        arch_vgprs: whole(10)?,
        accum_vgprs: whole(11)?,
        sgprs: whole(12)?,
        ..Dispatch::default()
    };
    Ok(Launch::new(dispatch, time(13)?, time(14)?))
}
