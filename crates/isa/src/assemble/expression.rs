//! Integer expressions, with the GNU assembler's operators and precedence.

use std::ops::RangeInclusive;

use super::cursor::{Cursor, Number};
use super::{Result, Symbols, SyntaxError};

const MAX_DEPTH: u32 = 64;

type ApplyPrefix = fn(i64) -> i64;
type Apply = fn(i64, i64) -> Option<i64>;

/// An operator comes before those that are its prefixes. A comparison that holds gives -1.
const OPERATORS: [(&str, u8, Apply); 19] = [
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("<<", 6, |a, b| Some(a.wrapping_shl(b as u32))),
    (">>", 6, |a, b| Some((a as u64).wrapping_shr(b as u32) as i64)),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<>", 3, |a, b| Some(-i64::from(a != b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("|", 5, |a, b| Some(a | b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("&", 5, |a, b| Some(a & b)),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
];

/// The value of a whole text. `None` if it needs a symbol that has none, such as a label.
pub fn evaluate(text: &str, symbols: Symbols) -> Result<Option<i64>> {
    let mut cursor = Cursor::new(text, symbols);
    let value = cursor.expression()?;
    if cursor.is_done() { Ok(value) } else { Err(cursor.unexpected("an operator")) }
}

impl Cursor<'_> {
    pub(super) fn expression(&mut self) -> Result<Option<i64>> {
        self.binary(0, 0)
    }

    /// With no binary operator, which a closing `|` could be taken for.
    pub(super) fn term(&mut self) -> Result<Option<i64>> {
        self.unary(0)
    }

    /// An expression that must have a value now.
    pub(super) fn integer(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let start = self.at();
        let cause = match self.expression()? {
            Some(value) if range.contains(&value) => return Ok(value),
            Some(value) => format!("{value} is outside the range {} to {}", range.start(), range.end()),
            None => format!("`{:.40}` has no value here", self.since(start)),
        };
        Err(SyntaxError::new(start, cause))
    }

    fn binary(&mut self, above: u8, depth: u32) -> Result<Option<i64>> {
        let mut left = self.unary(depth)?;
        while let Some(&(sign, precedence, apply)) = OPERATORS.iter().find(|(sign, ..)| self.rest().starts_with(sign))
            && precedence > above
        {
            let at = self.at();
            self.eat(sign);
            let result = left.zip(self.binary(precedence, depth)?).map(|(left, right)| apply(left, right));
            left = result
                .map(|result| result.ok_or_else(|| SyntaxError::new(at, "this division has no result")))
                .transpose()?;
        }
        Ok(left)
    }

    fn unary(&mut self, depth: u32) -> Result<Option<i64>> {
        const PREFIXES: [(&str, ApplyPrefix); 4] =
            [("-", i64::wrapping_neg), ("+", |a| a), ("~", |a| !a), ("!", |a| (a == 0).into())];
        let start = self.at();
        if depth == MAX_DEPTH {
            return Err(SyntaxError::new(start, format!("the expression is nested more than {MAX_DEPTH} deep")));
        }
        if let Some((_, apply)) = PREFIXES.iter().find(|(sign, _)| self.eat(sign)) {
            return Ok(self.unary(depth + 1)?.map(apply));
        }
        if self.eat("(") {
            let value = self.binary(0, depth + 1)?;
            return self.expect(")").map(|()| value);
        }
        if self.eat_local_label() {
            return Ok(None);
        }
        if let Some(name) = self.word().or_else(|| self.string()) {
            return Ok((self.symbols)(name));
        }
        match self.number().ok_or_else(|| self.unexpected("a number or a symbol"))?? {
            Number::Integer(value) => Ok(Some(value)),
            Number::Float(_) => Err(SyntaxError::new(start, "expected an integer, found a fraction")),
        }
    }
}
