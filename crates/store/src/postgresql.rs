//! A database on a server.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, anyhow};
use postgres::error::SqlState;
use postgres::types::private::BytesMut;
use postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, SimpleQueryMessage};

use crate::connection::{BUSY, Connection, Intent, PATIENCE, Rows, Value};
use crate::labels::Date;
use crate::tls::Tls;

const CONNECTING: Duration = Duration::from_secs(15);
/// The advisory lock that writers hold: `wavetank` in ASCII.
const WRITERS: i64 = i64::from_be_bytes(*b"wavetank");

type Failure = Box<dyn Error + Send + Sync>;

pub struct Postgresql(Client);

impl Postgresql {
    pub fn open(mut config: Config, tls: &Tls) -> Result<Postgresql> {
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        let (connector, patience) = (tls.apply(&mut config)?, *config.get_connect_timeout().unwrap_or(&CONNECTING));
        // The library's own timeout does not cover a server that accepts and then says nothing.
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(config.connect(connector).map_err(explain)).ok());
        let silence = |_| {
            anyhow!("the server did not answer in {} s; `connect_timeout` in the URL changes that", patience.as_secs())
        };
        let mut database = Postgresql(receiver.recv_timeout(patience).map_err(silence)??);
        database.script(&format!(
            "SET lock_timeout = {}; SET DateStyle = ISO; SET extra_float_digits = 3",
            PATIENCE.as_millis()
        ))?;
        Ok(database)
    }
}

impl Connection for Postgresql {
    fn begin(&mut self, intent: Intent) -> Result<()> {
        match intent {
            Intent::Read => self.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
            Intent::Write => {
                self.script(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({WRITERS})"))
            }
        }
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.batch_execute(sql).map_err(explain)
    }

    fn run(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let parameters = Vec::from_iter(parameters.iter().map(|value| value as &(dyn ToSql + Sync)));
        let rows = self.0.query(sql, &parameters).map_err(explain)?;
        rows.iter().map(|row| (0..row.len()).map(|at| row.try_get(at).map_err(explain)).collect()).collect()
    }

    /// Preparing it gives the types, and refuses a second statement. The server can spell a value of any type as text.
    fn ask(&mut self, sql: &str) -> Result<Rows> {
        let statement = self.0.prepare(sql).map_err(explain)?;
        let value = |(text, kind): (Option<&str>, &Type)| {
            let parsed = |text: &str| match *kind {
                Type::BOOL => Some(Value::Integer((text == "t").into())),
                Type::INT2 | Type::INT4 | Type::INT8 | Type::NUMERIC if let Ok(number) = text.parse() => {
                    Some(Value::Integer(number))
                }
                Type::FLOAT4 | Type::FLOAT8 | Type::NUMERIC => text.parse().ok().map(Value::Real),
                _ => None,
            };
            text.map_or(Value::Null, |text| parsed(text).unwrap_or_else(|| text.into()))
        };
        let columns = statement.columns();
        let rows = self.0.simple_query(sql).map_err(explain)?.into_iter().filter_map(|message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            Some((0..row.len()).map(|at| row.get(at)).zip(columns.iter().map(|it| it.type_())).map(value).collect())
        });
        Ok(Rows { rows: rows.collect(), columns: columns.iter().map(|column| column.name().into()).collect() })
    }

    fn has_schema(&mut self) -> Result<bool> {
        // Unlike `to_regclass`, this sees a table that was made while we waited for the lock.
        let sql = "SELECT 1 FROM pg_tables WHERE tablename = 'wavetank' AND schemaname = ANY (current_schemas(false))";
        Ok(!self.run(sql, &[])?.is_empty())
    }
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match (self, kind) {
            (Value::Null, _) => Ok(IsNull::Yes),
            (Value::Integer(number), &Type::INT4) => i32::try_from(*number)?.to_sql_checked(kind, out),
            (Value::Integer(number), _) => number.to_sql_checked(kind, out),
            (Value::Real(number), _) => number.to_sql_checked(kind, out),
            (Value::Text(text), &Type::TIMESTAMP) => text.parse::<Date>()?.instant().to_sql_checked(kind, out),
            (Value::Text(text), _) => text.to_sql_checked(kind, out),
            (Value::Blob(bytes), _) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Value, Failure> {
        Ok(match *kind {
            Type::INT4 => Value::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Value::Integer(i64::from_sql(kind, raw)?),
            Type::BYTEA => Value::Blob(raw.into()),
            _ => Value::Text(String::from_sql(kind, raw)?),
        })
    }

    fn accepts(kind: &Type) -> bool {
        [Type::INT4, Type::INT8, Type::BYTEA, Type::TEXT].contains(kind)
    }
}

fn explain(error: postgres::Error) -> anyhow::Error {
    if let Some(refusal) = error.as_db_error() {
        return match *refusal.code() {
            SqlState::LOCK_NOT_AVAILABLE => anyhow!(BUSY),
            SqlState::READ_ONLY_SQL_TRANSACTION => anyhow!("a query can only read: {}", refusal.message()),
            _ => anyhow!("{}{}", refusal.message(), refusal.hint().map(|hint| format!(". {hint}")).unwrap_or_default()),
        };
    }
    let text = format!("{:#}", anyhow::Error::new(error));
    let advice = [
        ("password missing", "put it in PGPASSWORD"),
        ("UnknownIssuer", "name the certificate of the server's authority with `?sslrootcert=FILE`"),
        ("does not support TLS", "`?sslmode=disable` connects without it"),
    ];
    match advice.iter().find(|(sign, _)| text.contains(sign)) {
        Some((_, advice)) => anyhow!("{text}; {advice}"),
        None => anyhow!(text),
    }
}
