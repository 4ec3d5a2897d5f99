//! A place in one statement's text, and the words and numbers that stand there.

use super::{Result, Symbols, SyntaxError};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    /// Never at a space.
    at: usize,
    pub symbols: Symbols<'a>,
}

pub(super) enum Number {
    Integer(i64),
    Float(f64),
}

/// Whether a mnemonic, a register or a symbol may hold this character.
pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$@".contains(character)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, symbols: Symbols<'a>) -> Self {
        let mut cursor = Self { text, at: 0, symbols };
        cursor.advance(0);
        cursor
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// What has been read since `start`.
    pub fn since(&self, start: usize) -> &'a str {
        self.text[start..self.at].trim_end()
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest().split_at(length);
        self.at = self.text.len() - rest.trim_start().len();
        taken
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        self.rest().starts_with(punctuation) && !self.advance(punctuation.len()).is_empty()
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.unexpected(&format!("`{punctuation}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> SyntaxError {
        let found = match self.rest().split([' ', '\t', ',']).next() {
            _ if self.is_done() => "the end of the line".into(),
            Some("") | None => "`,`".into(),
            Some(word) => format!("`{word:.40}`"),
        };
        SyntaxError::new(self.at, format!("expected {wanted}, found {found}"))
    }

    fn run_of_name_characters(&self) -> &'a str {
        self.rest().split(|character| !is_name_character(character)).next().unwrap_or_default()
    }

    fn is_at_number(&self) -> bool {
        matches!(self.rest().as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
    }

    pub fn word(&mut self) -> Option<&'a str> {
        let word = self.run_of_name_characters();
        (!word.is_empty() && !self.is_at_number()).then(|| self.advance(word.len()))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.run_of_name_characters() == word && self.eat(word)
    }

    /// Reads `name(`.
    pub fn eat_call(&mut self, name: &str) -> bool {
        self.attempt(|cursor| (cursor.eat_word(name) && cursor.eat("(")).then_some(())).is_some()
    }

    /// Stays where it was unless `read` gives something.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Reads a reference to a numbered label, such as `1b`.
    pub fn eat_local_label(&mut self) -> bool {
        let word = self.run_of_name_characters();
        let digits = word.strip_suffix(['b', 'f']).unwrap_or_default();
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) && self.eat(word)
    }

    /// Without a sign. `None` if no number starts here.
    pub fn number(&mut self) -> Option<Result<Number>> {
        if !self.is_at_number() {
            return None;
        }
        let (start, word) = (self.at, self.run_of_name_characters());
        let prefixed = |letter| word.strip_prefix('0')?.strip_prefix([letter, char::to_ascii_uppercase(&letter)]);
        let (digits, radix) = match (prefixed('x'), word.strip_suffix(['h', 'H']), prefixed('b')) {
            (Some(digits), _, _) | (_, Some(digits), _) => (digits, 16),
            (_, _, Some(digits)) => (digits, 2),
            _ if word.contains(['.', 'e', 'E']) => return Some(self.float(word)),
            _ => (word, if word.starts_with('0') { 8 } else { 10 }),
        };
        self.advance(word.len());
        let value = u64::from_str_radix(digits, radix).map(|value| Number::Integer(value as i64));
        Some(value.map_err(|_| SyntaxError::new(start, format!("`{word:.40}` is not a number of at most 64 bits"))))
    }

    fn float(&mut self, word: &str) -> Result<Number> {
        let exponent = self.rest()[word.len()..].strip_prefix(['+', '-']).filter(|_| word.ends_with(['e', 'E']));
        let more = exponent.map_or(0, |digits| 1 + digits.bytes().take_while(u8::is_ascii_digit).count());
        let (start, text) = (self.at, self.advance(word.len() + more));
        text.parse().map(Number::Float).map_err(|_| SyntaxError::new(start, format!("`{text:.40}` is not a number")))
    }

    /// Text between double quotes.
    pub fn string(&mut self) -> Option<&'a str> {
        let (inside, _) = self.rest().strip_prefix('"')?.split_once('"')?;
        self.advance(inside.len() + 2);
        Some(inside)
    }
}
