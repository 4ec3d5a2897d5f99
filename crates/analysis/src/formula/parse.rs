//! Text to [`Expr`].

use std::collections::HashMap;

use super::{Binary, Expr, FIELDS, FUNCTIONS, Operator};

/// Evaluation recurses, so these bound the stack. Both are many times what any metric needs.
const MOST_OPERANDS: usize = 256;
const DEEPEST_NESTING: usize = 32;

/// `names` gives the index of each term and metric that the formula may use.
pub(crate) fn parse(text: &str, names: &HashMap<String, usize>) -> Result<Expr, String> {
    let mut parser = Parser { rest: text, names, operands: 0, depth: 0 };
    let expr = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a HashMap<String, usize>,
    operands: usize,
    depth: usize,
}

type Parsed = Result<Expr, String>;

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > DEEPEST_NESTING {
            return Err(format!("the formula is nested more than {DEEPEST_NESTING} deep"));
        }
        let expr = self.chain([('+', Operator::Add), ('-', Operator::Subtract)], Self::product);
        self.depth -= 1;
        expr
    }

    fn product(&mut self) -> Parsed {
        self.chain([('*', Operator::Multiply), ('/', Operator::Divide)], Self::operand)
    }

    fn chain(&mut self, operators: [(char, Operator); 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.into_iter().find(|&(sign, _)| self.eat(sign)) {
            let before = self.rest;
            let right = operand(self)?;
            let right_text = before[..before.len() - self.rest.len()].trim().to_owned();
            left = Expr::Binary(Box::new(Binary { operator, left, right, right_text }));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        self.operands += 1;
        if self.operands > MOST_OPERANDS {
            return Err(format!("the formula has more than {MOST_OPERANDS} operands"));
        }
        if self.eat('-') {
            let (left, right) = (Expr::Number(0.0), self.operand()?);
            let negation = Binary { operator: Operator::Subtract, left, right, right_text: String::new() };
            return Ok(Expr::Binary(Box::new(negation)));
        }
        if self.eat('(') {
            let inner = self.sum()?;
            return self.require(')').map(|()| inner);
        }
        if self.eat('$') {
            return Ok(Expr::System(self.word()?.to_owned()));
        }
        let word = self.word()?;
        if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            self.number(word)
        } else if self.eat('(') {
            self.call(word)
        } else if word.starts_with(|c: char| c.is_ascii_uppercase()) {
            self.counter(word)
        } else {
            self.name(word)
        }
    }

    fn number(&mut self, word: &str) -> Parsed {
        let mut text = word.to_owned();
        if word.ends_with(['e', 'E'])
            && let Some(sign) = ['-', '+'].into_iter().find(|&sign| self.eat(sign))
        {
            text = format!("{word}{sign}{}", self.word()?);
        }
        text.parse().map(Expr::Number).map_err(|_| format!("`{text}` is not a number"))
    }

    fn call(&mut self, name: &str) -> Parsed {
        let Some(&(_, function, count)) = FUNCTIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name)) else {
            let known = FUNCTIONS.map(|(name, ..)| name).join(", ");
            return Err(format!("`{name}` is not a function; there are {known}"));
        };
        let mut arguments = vec![self.sum()?];
        while self.eat(',') {
            arguments.push(self.sum()?);
        }
        self.require(')')?;
        if arguments.len() != count {
            return Err(format!("`{name}` takes {}", if count == 1 { "one argument" } else { "two arguments" }));
        }
        Ok(Expr::Call(function, arguments))
    }

    fn counter(&mut self, name: &str) -> Parsed {
        // The reader gives fabric counters one name, whichever the user knows.
        let name = name.replacen("TCC_EA0_", "TCC_EA_", 1);
        if !self.eat('[') {
            return Ok(Expr::Counter(name));
        }
        let channel = self.word()?;
        self.require(']')?;
        Ok(if channel == "i" { Expr::ChannelCounter(name) } else { Expr::Counter(format!("{name}[{channel}]")) })
    }

    fn name(&self, name: &str) -> Parsed {
        if name == "per" {
            return Ok(Expr::Per);
        }
        let field = FIELDS.iter().find(|field| field.name == name).map(Expr::Field);
        field.or_else(|| self.names.get(name).map(|&index| Expr::Named(index))).ok_or_else(|| {
            let nearest = self.names.keys().min_by_key(|known| (strsim::levenshtein(known, name), *known));
            format!("`{name}` is no metric or term; the nearest is `{}`", nearest.map_or("per", String::as_str))
        })
    }

    fn word(&mut self) -> Result<&'a str, String> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '.')).unwrap_or(text.len());
        if end == 0 {
            return Err(self.expected("a name or a number"));
        }
        self.rest = &text[end..];
        Ok(&text[..end])
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, sign: char) -> Result<(), String> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end of the formula"),
            rest => format!("expected {what} at `{rest:.40}`"),
        }
    }
}
