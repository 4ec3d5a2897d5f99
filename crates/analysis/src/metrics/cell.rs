//! One figure, or the reason why there is none.

use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

/// One figure of a table. In JSON: `{"value": 1.5}` or `{"value": null, "blank": "why"}`, with `impossible` if set.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// Always finite.
    pub value: Result<f64, Blank>,
    /// Why no real GPU could give this value, if so.
    pub impossible: Option<String>,
}

impl Cell {
    pub fn time(known: Option<f64>) -> Self {
        known.ok_or_else(|| Blank::Invalid("the duration is unknown".into())).into()
    }

    pub fn number(&self) -> Option<f64> {
        self.value.as_ref().ok().copied()
    }
}

impl From<Result<f64, Blank>> for Cell {
    fn from(value: Result<f64, Blank>) -> Self {
        Self { value, impossible: None }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("value", &self.number())?;
        if let Err(blank) = &self.value {
            map.serialize_entry("blank", &blank.to_string())?;
        }
        if let Some(reason) = &self.impossible {
            map.serialize_entry("impossible", reason)?;
        }
        map.end()
    }
}

/// Why a cell has no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blank {
    /// The recording lacks this counter for the dispatches selected.
    MissingCounter(String),
    /// `sysinfo.csv` lacks this figure, or gives 0.
    MissingSystemFigure(String),
    /// The recording does not give this figure of a dispatch, such as `accum_vgprs`.
    MissingDispatchFigure(&'static str),
    /// Each input has a value in some dispatch, but no dispatch has them all.
    NoCommonDispatch,
    /// The divisor, given as text, is 0.
    DivisionByZero(String),
    ZeroDuration,
    NoDispatches,
    /// A standard deviation needs two values.
    SingleValue,
    /// The metric has no peak, or does not exist on this architecture.
    NotDefined,
    Overflow,
    /// What is wrong with a formula or key that the caller gave.
    Invalid(String),
}

impl fmt::Display for Blank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingCounter(name) => write!(f, "counter {name} was not recorded"),
            Self::MissingSystemFigure(name) => write!(f, "sysinfo.csv gives no {name}"),
            Self::MissingDispatchFigure(name) => write!(f, "the recording gives no {name}"),
            Self::NoCommonDispatch => f.write_str("no dispatch has a value for every part of the formula"),
            Self::DivisionByZero(divisor) => write!(f, "divides by {divisor}, which is 0"),
            Self::ZeroDuration => f.write_str("the duration is 0"),
            Self::NoDispatches => f.write_str("no dispatch is selected"),
            Self::SingleValue => f.write_str("one value has no standard deviation"),
            Self::NotDefined => f.write_str("not defined for this metric on this GPU"),
            Self::Overflow => f.write_str("the result is too large to represent"),
            Self::Invalid(cause) => f.write_str(cause),
        }
    }
}
