//! A database in a file.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, Statement, ToSql};

use crate::connection::{BUSY, Connection, Intent, PATIENCE, Rows, Value};

pub struct Sqlite(rusqlite::Connection);

impl Sqlite {
    pub fn open(path: &Path, may_create: bool) -> Result<Sqlite> {
        ensure!(may_create || path.exists(), "there is no such file; `wavetank database import` makes one");
        ensure!(path.is_file() || !path.exists(), "it is not a regular file");
        // SQLite gives some relative names a meaning of their own, such as `:memory:` and `file:x`.
        let path = std::path::absolute(path)?;
        ensure!(path.parent().is_some_and(Path::is_dir), "its folder does not exist");
        // Even a reader may have to undo an import that was killed. A file that is write-protected opens all the same.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, may_create);
        let connection = rusqlite::Connection::open_with_flags(path, flags).map_err(explain)?;
        connection.busy_timeout(PATIENCE).map_err(explain)?;
        Ok(Sqlite(connection))
    }
}

impl Connection for Sqlite {
    fn begin(&mut self, intent: Intent) -> Result<()> {
        self.script(match intent {
            Intent::Read => "PRAGMA query_only = ON; BEGIN",
            Intent::Write => "PRAGMA query_only = OFF; PRAGMA foreign_keys = ON; BEGIN IMMEDIATE",
        })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(explain)
    }

    fn run(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        // SQLite would look each `$1` up among all the names before it.
        let mut statement = self.0.prepare(&sql.replace('$', "?")).map_err(explain)?;
        rows(&mut statement, parameters).map_err(explain)
    }

    fn ask(&mut self, sql: &str) -> Result<Rows> {
        let mut statement = self.0.prepare(sql).map_err(explain)?;
        ensure!(statement.readonly(), "a query can only read");
        let columns = statement.column_names().map(String::from).collect();
        Ok(Rows { columns, rows: rows(&mut statement, &[]).map_err(explain)? })
    }

    fn has_schema(&mut self) -> Result<bool> {
        let names = self.run("SELECT name FROM sqlite_master", &[])?.concat();
        let is_ours = names.contains(&"wavetank".into());
        ensure!(is_ours || names.is_empty(), "it is another program's database, so it is left alone");
        Ok(is_ours)
    }
}

fn rows(statement: &mut Statement, parameters: &[Value]) -> rusqlite::Result<Vec<Vec<Value>>> {
    let count = statement.column_count();
    let value = |cell: ValueRef| match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(bytes) => Value::Text(String::from_utf8_lossy(bytes).into()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    };
    let cells = |row: &rusqlite::Row| (0..count).map(|at| row.get_ref(at).map(value)).collect();
    statement.query_map(rusqlite::params_from_iter(parameters), cells)?.collect()
}

impl ToSql for Value {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Value::Null => place.assign_null(),
            Value::Integer(number) => number.to_sql(place),
            Value::Real(number) => number.to_sql(place),
            Value::Text(text) => text.to_sql(place),
            Value::Blob(bytes) => bytes.to_sql(place),
        }
    }
}

fn explain(error: rusqlite::Error) -> anyhow::Error {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::DatabaseBusy), _) => anyhow!(BUSY),
        (Some(ErrorCode::NotADatabase), _) => anyhow!("it is not a SQLite database, so it is left alone"),
        (_, rusqlite::Error::MultipleStatement) => anyhow!("give one statement at a time"),
        (_, error) => anyhow!("{error}"),
    }
}
