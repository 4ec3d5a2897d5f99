//! The grammar of a condition.

use std::ops::Range;

use crate::text::excerpt;

/// This bounds the depth of the tree too.
const MAX_TOKENS: usize = 256;

/// Bytes of the condition's text.
pub type Span = Range<usize>;

pub struct Fault {
    pub at: Span,
    pub cause: String,
}

pub fn fault<T>(at: &Span, cause: impl Into<String>) -> Result<T, Fault> {
    Err(Fault { at: at.clone(), cause: cause.into() })
}

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Span,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// A time is in nanoseconds.
    Number(f64, Dimension),
    Name(String),
    Call(Function, Box<Node>),
    Negation(Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Plain,
    Percent,
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Change,
    Baseline,
    PercentOfPeak,
    Abs,
}

const FUNCTIONS: [(&str, Function); 4] = [
    ("change", Function::Change),
    ("baseline", Function::Baseline),
    ("percent_of_peak", Function::PercentOfPeak),
    ("abs", Function::Abs),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The longer spellings first.
const SYMBOLS: [(&str, Operator); 13] = [
    ("||", Operator::Or),
    ("&&", Operator::And),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("=", Operator::Equal),
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
];

const LOGIC: u8 = 2;
const COMPARISON: u8 = 3;
const TIGHTEST: u8 = 6;

impl Operator {
    fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => LOGIC,
            Self::Add | Self::Subtract => 4,
            Self::Multiply | Self::Divide => 5,
            _ => COMPARISON,
        }
    }
}

impl Node {
    /// Whether it is true or false, rather than a number.
    fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Binary(operator, ..) if operator.precedence() <= COMPARISON)
    }

    fn expect_test(self, wanted: bool) -> Result<Self, Fault> {
        match (self.is_test(), wanted) {
            (false, true) => fault(&self.at, "this is a number, not a test; compare it, as in `l2.hit_rate < 50`"),
            (true, false) => fault(&self.at, "this is a test, not a number; join tests with `and` or `or`"),
            _ => Ok(self),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Quoted(&'a str),
    Operator(Operator),
    Percent,
    Open,
    Close,
    End,
}

fn tokenise(text: &str) -> Result<Vec<(Token<'_>, Span)>, Fault> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let here = start..start + first.len_utf8();
        if tokens.len() == MAX_TOKENS {
            return fault(&here, format!("a condition has at most {MAX_TOKENS} words and signs; give several"));
        }
        let (token, length) = match first {
            '(' => (Token::Open, 1),
            ')' => (Token::Close, 1),
            '%' => (Token::Percent, 1),
            '"' | '\'' => match rest[1..].split_once(first) {
                Some((name, _)) => (Token::Quoted(name), name.len() + 2),
                None => return fault(&here, "this quote is never closed"),
            },
            _ if is_in_word(first) => word(rest),
            _ => match SYMBOLS.iter().find(|(symbol, _)| rest.starts_with(symbol)) {
                Some(&(symbol, operator)) => (Token::Operator(operator), symbol.len()),
                None => return fault(&here, "this sign means nothing here; put a name that has it in quotes"),
            },
        };
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, text.len()..text.len()));
    Ok(tokens)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_.[]".contains(character)
}

fn word(text: &str) -> (Token<'_>, usize) {
    let ends_word = |&(at, character): &(usize, char)| {
        let exponent_sign = "+-".contains(character)
            && text[..at].strip_suffix(['e', 'E']).is_some_and(|mantissa| mantissa.parse::<f64>().is_ok());
        !is_in_word(character) && !exponent_sign
    };
    let length = text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at);
    let token = match &text[..length] {
        word if word.eq_ignore_ascii_case("and") => Token::Operator(Operator::And),
        word if word.eq_ignore_ascii_case("or") => Token::Operator(Operator::Or),
        word => Token::Word(word),
    };
    (token, length)
}

fn nanoseconds_in(unit: &str) -> Option<f64> {
    match unit {
        "ns" => Some(1.0),
        "us" | "\u{b5}s" | "\u{3bc}s" => Some(1e3),
        "ms" => Some(1e6),
        "s" => Some(1e9),
        _ => None,
    }
}

pub fn parse(text: &str) -> Result<Node, Fault> {
    let mut parser = Parser { text, tokens: tokenise(text)?, next: 0 };
    let node = parser.expression(0)?;
    match parser.take() {
        (Token::End, _) => node.expect_test(true),
        (_, at) => fault(&at, "expected an operator or the end here; put a name that has signs in quotes"),
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Span)>,
    next: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    fn take(&mut self) -> (Token<'a>, Span) {
        let token = self.tokens[self.next].clone();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Node, Fault> {
        let mut left = self.operand()?;
        while let Token::Operator(operator) = self.peek()
            && operator.precedence() > floor
        {
            self.take();
            let joins_tests = operator.precedence() <= LOGIC;
            let right = self.expression(operator.precedence())?.expect_test(joins_tests)?;
            let at = left.at.start..right.at.end;
            left = Node { at, kind: Kind::Binary(operator, left.expect_test(joins_tests)?.into(), right.into()) };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Node, Fault> {
        let (token, at) = self.take();
        match token {
            Token::Quoted(name) => Ok(Node { at, kind: Kind::Name(name.trim().into()) }),
            Token::Open => self.enclosed(&at),
            Token::Operator(Operator::Add) => self.expression(TIGHTEST),
            Token::Operator(Operator::Subtract) => {
                let inner = self.expression(TIGHTEST)?.expect_test(false)?;
                Ok(Node { at: at.start..inner.at.end, kind: Kind::Negation(inner.into()) })
            }
            Token::Word(name) if self.peek() == Token::Open => self.call(name, &at),
            // A metric's id, such as 17.2.1, has two points.
            Token::Word(word) if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
                if word.matches('.').count() > 1 { Ok(self.name(at)) } else { self.number(word, at) }
            }
            Token::Word(_) => Ok(self.name(at)),
            _ => fault(&at, "expected a metric or a number here"),
        }
    }

    /// What follows an opening bracket, up to the closing one.
    fn enclosed(&mut self, opening: &Span) -> Result<Node, Fault> {
        let inner = self.expression(0)?;
        match self.take() {
            (Token::Close, at) => Ok(Node { at: opening.start..at.end, ..inner }),
            (_, at) => fault(&at, "expected `)` here"),
        }
    }

    fn call(&mut self, name: &str, at: &Span) -> Result<Node, Fault> {
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            let known = FUNCTIONS.map(|(name, _)| name).join(", ");
            return fault(at, format!("the functions are {known}; put a name that has brackets in quotes"));
        };
        let (_, opening) = self.take();
        let argument = self.enclosed(&opening)?.expect_test(false)?;
        let whole = at.start..argument.at.end;
        let argument = Node { at: argument.at.start + 1..argument.at.end - 1, ..argument };
        Ok(Node { at: whole, kind: Kind::Call(function, argument.into()) })
    }

    /// A name may be several words.
    fn name(&mut self, mut at: Span) -> Node {
        while let Token::Word(_) = self.peek() {
            at.end = self.take().1.end;
        }
        Node { kind: Kind::Name(self.text[at.clone()].into()), at }
    }

    fn number(&mut self, word: &str, mut at: Span) -> Result<Node, Fault> {
        let digits = word.trim_end_matches(char::is_alphabetic);
        let Some(value) = digits.parse::<f64>().ok().filter(|value| value.is_finite()) else {
            return fault(&at, format!("`{}` is not a number", excerpt(word)));
        };
        let unit = match (&word[digits.len()..], self.peek()) {
            ("", Token::Percent | Token::Word(_)) => {
                let (_, unit) = self.take();
                at.end = unit.end;
                &self.text[unit]
            }
            (unit, _) => unit,
        };
        let kind = match (unit, nanoseconds_in(unit)) {
            ("", _) => Kind::Number(value, Dimension::Plain),
            ("%", _) => Kind::Number(value, Dimension::Percent),
            (_, Some(scale)) => Kind::Number(value * scale, Dimension::Time),
            _ => return fault(&at, "the units are %, ns, us, ms and s; give other numbers bare, in the metric's unit"),
        };
        Ok(Node { at, kind })
    }
}
