//! The little that the two databases do differently.

use std::time::Duration;

use anyhow::Result;

/// How long a change waits for another to end.
pub const PATIENCE: Duration = Duration::from_secs(120);
pub const BUSY: &str = "another program has been changing it for two minutes; try again when that has ended";

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
}

pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// Sees one state of the database throughout, and can change nothing.
    Read,
    /// Keeps other writers out.
    Write,
}

pub trait Connection {
    fn begin(&mut self, intent: Intent) -> Result<()>;

    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Runs one of our statements, in which `$1`, `$2`... come in that order.
    fn run(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>>;

    /// Runs one statement of the user's, whose columns may have any type.
    fn ask(&mut self, sql: &str) -> Result<Rows>;

    /// Whether our tables are there. It is an error if they never may be.
    fn has_schema(&mut self) -> Result<bool>;
}

impl From<&str> for Value {
    /// PostgreSQL's text cannot hold a NUL.
    fn from(text: &str) -> Value {
        Value::Text(text.replace('\0', "\u{fffd}"))
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Value {
        if number.is_finite() { Value::Real(number) } else { Value::Null }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Value {
        number.try_into().map_or(Value::Null, Value::Integer)
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Value {
        (number as u64).into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

impl From<Value> for serde_json::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(number) => number.into(),
            Value::Real(number) => number.into(),
            Value::Text(text) => text.into(),
            // As PostgreSQL prints it.
            Value::Blob(bytes) => format!("\\x{}", hexadecimal(&bytes)).into(),
        }
    }
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
