//! What follows the operands: flags, and `name:value`.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use super::{Result, SyntaxError, suggestion};
use crate::Isa;
use crate::names::cache_policies;

/// An instruction has fewer than a dozen.
const MAX_MODIFIERS: usize = 32;

struct Modifier<'a> {
    at: usize,
    name: &'a str,
    /// At what follows the colon.
    value: Option<Cursor<'a>>,
}

/// Each is taken out by the part of the encoder that knows it.
pub(super) struct Modifiers<'a> {
    left: Vec<Modifier<'a>>,
    /// The names that this instruction could have had.
    known: Vec<&'static str>,
    end: usize,
}

impl<'a> Modifiers<'a> {
    pub fn read(mut cursor: Cursor<'a>) -> Result<Self> {
        let mut left = Vec::<Modifier>::new();
        while !cursor.is_done() {
            let at = cursor.at();
            if cursor.eat("#") {
                return Err(SyntaxError::new(at, "after an instruction, a comment starts with `;` or `//`"));
            }
            let name = cursor.word().ok_or_else(|| SyntaxError::new(at, "there are too many operands"))?;
            let name = if name == "inst_offset" { "offset" } else { name };
            if left.len() == MAX_MODIFIERS || left.iter().any(|earlier| earlier.name == name) {
                return Err(SyntaxError::new(at, format!("`{name:.40}` is one modifier too many")));
            }
            let value = cursor.eat(":").then_some(cursor);
            value.map(|_| skip_value(&mut cursor)).transpose()?;
            left.push(Modifier { at, name, value });
            cursor.eat(",");
        }
        Ok(Self { left, known: Vec::new(), end: cursor.at() })
    }

    fn take(&mut self, name: &'static str) -> Option<Modifier<'a>> {
        self.known.push(name);
        self.left.iter().position(|modifier| modifier.name == name).map(|index| self.left.remove(index))
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        self.left.retain(|modifier| modifier.name.strip_prefix("no") != Some(name));
        match self.take(name) {
            Some(Modifier { at, value: Some(_), .. }) => Err(SyntaxError::new(at, format!("`{name}` takes no value"))),
            modifier => Ok(modifier.is_some()),
        }
    }

    /// A cursor at its value, if it is there.
    pub fn value(&mut self, name: &'static str) -> Result<Option<Cursor<'a>>> {
        let lacking = |at| SyntaxError::new(at, format!("`{name}` needs a colon and a value"));
        self.take(name).map(|modifier| modifier.value.ok_or_else(|| lacking(modifier.at))).transpose()
    }

    pub fn integer(&mut self, name: &'static str, range: RangeInclusive<i64>) -> Result<Option<i64>> {
        self.value(name)?.map(|mut cursor| cursor.integer(range)).transpose()
    }

    /// A list such as `[1,0,1]`, packed from the lowest bit with `width` bits for each item.
    pub fn list(&mut self, name: &'static str, width: u32) -> Result<Option<u64>> {
        let Some(mut cursor) = self.value(name)? else { return Ok(None) };
        cursor.expect("[")?;
        let mut packed = 0;
        for index in 0..4 {
            packed |= cursor.integer(0..=(1 << width) - 1)? << (index * width);
            if index == 3 || !cursor.eat(",") {
                break;
            }
        }
        cursor.expect("]").map(|()| Some(packed as u64))
    }

    /// The place of its value among `names`.
    pub fn choice(&mut self, name: &'static str, names: &[&str]) -> Result<Option<u64>> {
        self.value(name)?.map(|mut cursor| cursor.choice(names)).transpose()
    }

    pub fn lack(&self, what: &str) -> SyntaxError {
        SyntaxError::new(self.end, format!("expected {what}"))
    }

    pub fn finish(self) -> Result<()> {
        let Some(Modifier { at, name, .. }) = self.left.first() else { return Ok(()) };
        let [old, new] = [Isa::Gfx90a, Isa::Gfx942].map(cache_policies);
        let mut renamings = old.into_iter().zip(new).chain(new.into_iter().zip(old));
        let renamed = renamings.find(|(from, to)| from == name && self.known.contains(to)).map(|(_, to)| to);
        let hint = suggestion(renamed.unwrap_or(name), self.known.iter().copied());
        Err(SyntaxError::new(*at, format!("this instruction takes no `{name:.40}` here{hint}")))
    }
}

fn skip_value(cursor: &mut Cursor) -> Result<()> {
    let closer = match cursor.eat_call("swizzle") {
        true => ")",
        false if cursor.eat("[") => "]",
        false => return cursor.expression().map(drop),
    };
    while !cursor.eat(closer) {
        cursor.expression()?;
        cursor.eat(",");
    }
    Ok(())
}

impl Cursor<'_> {
    /// The place of the next word among `names`.
    pub(super) fn choice<S: AsRef<str>>(&mut self, names: &[S]) -> Result<u64> {
        let (at, names) = (self.at(), || names.iter().map(AsRef::as_ref));
        let word = self.word().ok_or_else(|| self.unexpected("a name"))?;
        let unknown = || SyntaxError::new(at, format!("`{word:.40}` means nothing here{}", suggestion(word, names())));
        names().position(|name| name == word).map(|place| place as u64).ok_or_else(unknown)
    }

    /// A name among `names`, or its place as an expression.
    pub(super) fn choice_or_number<S: AsRef<str>>(&mut self, names: &[S]) -> Result<u64> {
        let mut ahead = *self;
        match ahead.expression() {
            Ok(None) => self.choice(names),
            _ => Ok(self.integer(0..=names.len() as i64 - 1)? as u64),
        }
    }
}
