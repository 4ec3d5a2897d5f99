//! The integer expressions of link patterns and `where_expr`.

use crate::diagnostic::nearest;

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

use Operator::*;

/// From the loosest to the tightest. A symbol comes before any that it starts with.
const LEVELS: [&[(&str, Operator)]; 5] = [
    &[("||", Or)],
    &[("&&", And)],
    &[("==", Equal), ("!=", NotEqual), ("<=", LessOrEqual), (">=", GreaterOrEqual), ("<", Less), (">", Greater)],
    &[("+", Add), ("-", Subtract)],
    &[("*", Multiply), ("/", Divide), ("%", Remainder)],
];
const COMPARISONS: usize = 2;

#[derive(Debug)]
pub enum Expression {
    Number(i32),
    /// The index of a loop variable.
    Variable(usize),
    Binary(Operator, Box<[Expression; 2]>),
}

impl Expression {
    /// Recursion is as deep as `text` is long, so the caller limits that.
    pub fn parse(text: &str, variables: &[&str]) -> Result<Self, String> {
        let mut parser = Parser { rest: text.trim(), variables };
        let parsed = parser.binary(0).and_then(|expression| match parser.rest {
            "" => Ok(expression),
            _ => Err(parser.expected("an operator")),
        });
        parsed.map_err(|cause| format!("in the expression `{text}`, {cause}"))
    }

    /// `None` on overflow. As in rocjitsu, dividing by zero gives 0.
    pub fn evaluate(&self, values: &[i32]) -> Option<i32> {
        let (operator, [left, right]) = match self {
            Self::Number(number) => return Some(*number),
            Self::Variable(index) => return Some(values[*index]),
            Self::Binary(operator, operands) => (operator, &**operands),
        };
        let (a, b) = (left.evaluate(values)?, || right.evaluate(values));
        Some(match operator {
            Or => (a != 0 || b()? != 0).into(),
            And => (a != 0 && b()? != 0).into(),
            Equal => (a == b()?).into(),
            NotEqual => (a != b()?).into(),
            Less => (a < b()?).into(),
            LessOrEqual => (a <= b()?).into(),
            Greater => (a > b()?).into(),
            GreaterOrEqual => (a >= b()?).into(),
            Add => a.checked_add(b()?)?,
            Subtract => a.checked_sub(b()?)?,
            Multiply => a.checked_mul(b()?)?,
            Divide | Remainder => match (operator, b()?) {
                (_, 0) => 0,
                (Divide, b) => a.checked_div(b)?,
                (_, b) => a.wrapping_rem(b),
            },
        })
    }
}

pub fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Parser<'a> {
    /// Never starts with white space.
    rest: &'a str,
    variables: &'a [&'a str],
}

impl Parser<'_> {
    fn binary(&mut self, level: usize) -> Result<Expression, String> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        let mut chained = false;
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| self.take(symbol)) {
            if chained && level == COMPARISONS {
                return Err("comparisons cannot be chained; join them with `&&`".into());
            }
            chained = true;
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression, String> {
        if self.take("-") {
            return Ok(Expression::Binary(Subtract, Box::new([Expression::Number(0), self.operand()?])));
        }
        if self.take("(") {
            let inner = self.binary(0)?;
            return if self.take(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let word = self.rest.split(|c| !is_word_character(c)).next().unwrap_or_default();
        let operand = if word.is_empty() {
            return Err(self.expected("a number, a variable or `(`"));
        } else if word.starts_with(|c: char| c.is_ascii_digit()) {
            Expression::Number(word.parse().map_err(|_| format!("`{word}` is not a 32-bit decimal integer"))?)
        } else {
            let index = self.variables.iter().position(|&variable| variable == word);
            Expression::Variable(index.ok_or_else(|| match nearest(word, self.variables.iter().copied()) {
                Some(nearest) => format!("`{word}` is not a variable of `for_ranges`; the nearest is `{nearest}`"),
                None => format!("`{word}` is not a variable, since the link has no `for_ranges`"),
            })?)
        };
        self.take(word);
        Ok(operand)
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Expression;

    fn value(text: &str) -> Option<i32> {
        Expression::parse(text, &["i", "j"]).unwrap().evaluate(&[7, -3])
    }

    #[test]
    fn expressions_mean_what_they_do_in_rust() {
        let (i, j): (i32, i32) = (7, -3);
        macro_rules! same {
            ($($expression:expr),*) => {$(assert_eq!(value(stringify!($expression)), Some(i32::from($expression)));)*};
        }
        same!(i * 10 + j, i + j * 10, i - j - 2, 100 / i / 2, i / j, j % 2, -i * -(j + 1), (i + j) * 2, 2 * i % 4);
        same!(i < 7, i <= 7, i > 7, i >= 7, i == j + 10, i != j, i > 0 || j > 0 && i < 0, i < 0 && j < 0 || j == -3);
    }

    #[test]
    fn dividing_by_zero_gives_zero_and_overflow_gives_nothing() {
        assert_eq!([value("i / 0"), value("i % 0"), value("2147483647 + i")], [Some(0), Some(0), None]);
        assert_eq!(value("(-2147483647 - 1) / -1"), None);
    }
}
