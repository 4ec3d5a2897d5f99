//! The language that metrics are written in, and its evaluation over a set of dispatches, a column at a time.

mod parse;
mod scope;
mod series;

use std::collections::HashMap;

use wavetank_recording::Dispatch;

pub(crate) use parse::parse;
pub(crate) use scope::Scope;
pub(crate) use series::Series;

#[derive(Debug)]
pub(crate) enum Expr {
    Number(f64),
    Counter(String),
    /// `NAME[i]`: the counter of the row's L2 channel or, outside such a row, the sum over the channels.
    ChannelCounter(String),
    /// `$name`: a column of `sysinfo.csv`.
    System(String),
    Field(&'static Field),
    /// What the normalisation divides by.
    Per,
    /// An index into [`Library::formulas`].
    Named(usize),
    Binary(Box<Binary>),
    Call(Function, Vec<Expr>),
}

#[derive(Debug)]
pub(crate) struct Binary {
    pub operator: Operator,
    pub left: Expr,
    pub right: Expr,
    /// As written, to say which divisor was 0.
    pub right_text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Min,
    Max,
    Mod,
    Round,
    Floor,
    Avg,
    Sum,
    First,
    ZeroIfIdle,
}

/// Each with its name and number of arguments.
const FUNCTIONS: [(&str, Function, usize); 9] = [
    ("min", Function::Min, 2),
    ("max", Function::Max, 2),
    ("mod", Function::Mod, 2),
    ("round", Function::Round, 1),
    ("floor", Function::Floor, 1),
    ("avg", Function::Avg, 1),
    ("sum", Function::Sum, 1),
    ("first", Function::First, 2),
    ("zero_if_idle", Function::ZeroIfIdle, 1),
];

/// A figure that describes a dispatch and is no counter.
#[derive(Debug)]
pub(crate) struct Field {
    pub name: &'static str,
    read: fn(&Dispatch) -> Option<f64>,
}

const DURATION: &str = "duration";

static FIELDS: [Field; 8] = [
    Field { name: DURATION, read: |d| Some(d.duration_ns()) },
    Field { name: "grid_size", read: |d| d.grid_size.map(|n| n as f64) },
    Field { name: "workgroup_size", read: |d| d.workgroup_size.map(|n| n as f64) },
    Field { name: "lds_bytes", read: |d| d.lds_bytes.map(|n| n as f64) },
    Field { name: "scratch_bytes", read: |d| d.scratch_bytes.map(|n| n as f64) },
    Field { name: "arch_vgprs", read: |d| d.arch_vgprs.map(|n| n as f64) },
    Field { name: "accum_vgprs", read: |d| d.accum_vgprs.map(|n| n as f64) },
    Field { name: "sgprs", read: |d| d.sgprs.map(|n| n as f64) },
];

#[derive(Debug)]
pub(crate) struct Formula {
    pub name: &'static str,
    pub text: &'static str,
    pub expr: Expr,
    /// Whether it is a term that many metrics use, and so is worth keeping once computed.
    pub shared: bool,
}

/// The formulas that other formulas can name.
#[derive(Debug, Default)]
pub(crate) struct Library {
    pub formulas: Vec<Formula>,
    pub index: HashMap<String, usize>,
}

impl Library {
    /// Whether `test` holds anywhere in `expr` or in the formulas that it names.
    pub fn any(&self, expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
        test(expr)
            || match expr {
                Expr::Named(index) => self.any(&self.formulas[*index].expr, test),
                Expr::Binary(binary) => self.any(&binary.left, test) || self.any(&binary.right, test),
                Expr::Call(_, arguments) => arguments.iter().any(|argument| self.any(argument, test)),
                _ => false,
            }
    }
}
