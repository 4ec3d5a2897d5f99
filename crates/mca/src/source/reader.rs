//! Carries out statements: labels, symbols, conditions, repetitions, macros and instructions.

use std::collections::HashMap;
use std::rc::Rc;

use wavetank_isa::{Isa, SyntaxError, assemble, evaluate, is_name_character};

use super::lexer::Statement;
use super::macros::{Bindings, Macro, arguments, substitute, unquoted};
use super::regions::Regions;
use super::{BadLines, Program, Result, SourceError, split_name};

const MAX_INSTRUCTIONS: usize = 1_000_000;
const MAX_DEPTH: usize = 64;
const MAX_EXPANDED_BYTES: usize = 128 << 20;
/// What each expansion, argument and expanded line counts for besides its text, so that empty ones are not free.
const OVERHEAD_BYTES: usize = 32;
const MAX_SKIPPED: usize = 10_000;

const REPEATS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];

#[derive(PartialEq)]
enum Flow {
    Next,
    LeaveMacro,
    EndOfFile,
}

struct Condition<'s, 'a> {
    opening: &'s Statement<'a>,
    holds: bool,
    /// No later branch may be taken.
    is_decided: bool,
    has_else: bool,
}

pub(super) struct Reader<'a> {
    program: Program,
    bad_lines: BadLines,
    regions: Regions,
    /// A label has no value.
    symbols: HashMap<String, Option<i64>>,
    macros: HashMap<String, Rc<Macro<'a>>>,
    macro_calls: usize,
    expanded_bytes: usize,
}

/// Gives the text after the labels.
fn skip_labels<'t>(mut text: &'t str, mut found: impl FnMut(&'t str)) -> &'t str {
    loop {
        let quoted = text.trim_start().strip_prefix('"').and_then(|text| text.split_once('"'));
        let (name, rest) = quoted.unwrap_or_else(|| split_name(text));
        let Some(rest) = rest.strip_prefix(':').filter(|_| !name.is_empty()) else { return text.trim() };
        found(name);
        text = rest;
    }
}

/// Takes the statements up to the one that closes `head`.
fn take_body<'s, 'a>(
    head: &Statement,
    rest: &mut &'s [Statement<'a>],
    openers: &[&str],
    closers: &[&str],
) -> Result<&'s [Statement<'a>]> {
    let mut depth = 1;
    let length = rest.iter().position(|statement| {
        let (word, _) = split_name(skip_labels(&statement.text, drop));
        let is_in = |words: &[&str]| i32::from(words.iter().any(|it| it.eq_ignore_ascii_case(word)));
        depth += is_in(openers) - is_in(closers);
        depth == 0
    });
    let length = length.ok_or_else(|| head.error(head.text.trim(), format!("this has no `{}`", closers[0])))?;
    let body = &rest[..length];
    *rest = &rest[length + 1..];
    Ok(body)
}

fn located(statement: &Statement, text: &str, error: SyntaxError) -> SourceError {
    statement.error(text.get(error.offset..).unwrap_or(text), error.cause)
}

impl<'a> Reader<'a> {
    pub fn read(isa: Isa, statements: &[Statement<'a>], bad_lines: BadLines) -> Result<Program> {
        let mut reader = Self {
            program: Program { isa, instructions: Vec::new(), regions: Vec::new(), skipped: Vec::new() },
            bad_lines,
            regions: Regions::default(),
            symbols: [".amdgcn.gfx_generation_number", ".option.machine_version_major"]
                .map(|name| (name.into(), Some(9)))
                .into(),
            macros: HashMap::new(),
            macro_calls: 0,
            expanded_bytes: 0,
        };
        reader.run(statements, 0)?;
        Ok(Program { regions: reader.regions.finish(reader.program.instructions.len()), ..reader.program })
    }

    fn run(&mut self, mut rest: &[Statement<'a>], depth: usize) -> Result<Flow> {
        let mut conditions = Vec::new();
        while let Some(statement) = rest.split_off_first() {
            let is_live = conditions.last().is_none_or(|condition: &Condition| condition.holds);
            if statement.is_marker {
                let (comment, count) = (statement.text.trim(), self.program.instructions.len());
                let marked = if is_live { self.regions.mark(comment, count) } else { Ok(()) };
                marked.map_err(|cause| statement.error(comment, cause))?;
                continue;
            }
            let text = skip_labels(&statement.text, |label| {
                if is_live {
                    self.symbols.insert(label.into(), None);
                }
            });
            if !self.branch(statement, text, &mut conditions)? && is_live && !text.is_empty() {
                let flow = self.execute(statement, text, &mut rest, depth)?;
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
        }
        match conditions.pop() {
            Some(Condition { opening, .. }) => Err(opening.error(opening.text.trim(), "this has no `.endif`")),
            None => Ok(Flow::Next),
        }
    }

    /// Says whether the statement was one of a condition's.
    fn branch<'s>(&self, at: &'s Statement<'a>, text: &str, open: &mut Vec<Condition<'s, 'a>>) -> Result<bool> {
        if !text.starts_with('.') {
            return Ok(false);
        }
        let (word, operands) = split_name(text);
        let directive = word.to_ascii_lowercase();
        match (directive.as_str(), open.last_mut()) {
            (".else" | ".elseif" | ".endif", None) => return Err(at.error(word, "no `.if` is open")),
            (".endif", _) => drop(open.pop()),
            (".else" | ".elseif", Some(last)) if last.has_else => return Err(at.error(word, "this follows an `.else`")),
            (".else" | ".elseif", Some(last)) => {
                last.has_else = directive == ".else";
                last.holds = !last.is_decided && (last.has_else || self.test(at, word, "", operands)?);
                last.is_decided |= last.holds;
            }
            (_, last) => {
                let Some(kind) = directive.strip_prefix(".if") else { return Ok(false) };
                let is_live = last.is_none_or(|last| last.holds);
                let holds = is_live && self.test(at, word, kind, operands)?;
                open.push(Condition { opening: at, holds, is_decided: holds || !is_live, has_else: false });
            }
        }
        Ok(true)
    }

    fn test(&self, at: &Statement, word: &str, kind: &str, operands: &str) -> Result<bool> {
        let number = || self.number(at, operands);
        let are_equal = || {
            let pair = operands.split_once(',').ok_or_else(|| at.error(operands, "expected two texts and a comma"));
            pair.map(|(first, second)| first.trim() == second.trim())
        };
        Ok(match kind {
            "" | "ne" => number()? != 0,
            "eq" => number()? == 0,
            "lt" => number()? < 0,
            "le" => number()? <= 0,
            "gt" => number()? > 0,
            "ge" => number()? >= 0,
            "def" => self.symbols.contains_key(operands),
            "ndef" | "notdef" => !self.symbols.contains_key(operands),
            "b" => operands.is_empty(),
            "nb" => !operands.is_empty(),
            "c" | "eqs" => are_equal()?,
            "nc" | "nes" => !are_equal()?,
            _ => return Err(at.error(word, format!("there is no condition `{word:.40}`"))),
        })
    }

    fn value(&self, at: &Statement, text: &str) -> Result<Option<i64>> {
        evaluate(text, &|name| *self.symbols.get(name)?).map_err(|error| located(at, text, error))
    }

    fn number(&self, at: &Statement, text: &str) -> Result<i64> {
        self.value(at, text)?.ok_or_else(|| at.error(text, format!("`{text:.40}` has no value here")))
    }

    fn assign(&mut self, at: &Statement, name: &str, text: &str) -> Result<()> {
        // The compiler counts a kernel's registers with functions, such as `max`, of symbols that come later.
        let has_call = text.match_indices('(').any(|(place, _)| text[..place].ends_with(is_name_character));
        let value = if has_call { None } else { self.value(at, text)? };
        self.symbols.insert(unquoted(name.trim()).into(), value);
        Ok(())
    }

    fn execute(&mut self, at: &Statement, text: &str, rest: &mut &[Statement<'a>], depth: usize) -> Result<Flow> {
        let (word, operands) = split_name(text);
        if let Some(value) = operands.strip_prefix('=').filter(|_| !word.is_empty()) {
            self.assign(at, word, value)?;
        } else if let Some(called) = self.macros.get(word).cloned() {
            let (count, mut bindings) = (self.macro_calls.to_string(), called.bind(at, operands)?);
            bindings.insert("@", &count);
            self.macro_calls += 1;
            let flow = self.expand(at, &called.body, &bindings, depth);
            let flow = flow.map_err(|error| SourceError { called_from: Some(at.line), ..error })?;
            return Ok(if flow == Flow::LeaveMacro { Flow::Next } else { flow });
        } else if word.starts_with('.') {
            return self.directive(at, word, operands, rest, depth);
        } else {
            self.instruction(at, text)?;
        }
        Ok(Flow::Next)
    }

    fn instruction(&mut self, at: &Statement, text: &str) -> Result<()> {
        let Program { isa, instructions, skipped, .. } = &mut self.program;
        if instructions.len() == MAX_INSTRUCTIONS {
            return Err(at.error(text, format!("there are more than {MAX_INSTRUCTIONS} instructions")));
        }
        match assemble(*isa, text, &|name| *self.symbols.get(name)?).map_err(|error| located(at, text, error)) {
            Ok(assembled) => instructions.push(assembled),
            Err(error) if self.bad_lines == BadLines::Refuse => return Err(error),
            Err(error) if skipped.len() < MAX_SKIPPED => skipped.push(error),
            Err(_) => return Err(at.error(text, format!("there are more than {MAX_SKIPPED} lines to skip"))),
        }
        Ok(())
    }

    fn directive(
        &mut self,
        at: &Statement,
        word: &str,
        operands: &str,
        rest: &mut &[Statement<'a>],
        depth: usize,
    ) -> Result<Flow> {
        match word.to_ascii_lowercase().as_str() {
            ".set" | ".equ" | ".equiv" => {
                let parts = operands.split_once(',');
                let (name, value) = parts.ok_or_else(|| at.error(operands, "expected a name, a comma and a value"))?;
                self.assign(at, name, value)?;
            }
            ".macro" => {
                let (name, parameters) = split_name(operands);
                if name.is_empty() || self.macros.contains_key(name) {
                    return Err(at.error(name, "expected a name that no other macro has"));
                }
                let body = take_body(at, rest, &[".macro"], &[".endm", ".endmacro"])?;
                self.macros.insert(name.into(), Macro::new(at, parameters.trim_start_matches(','), body)?.into());
            }
            ".purgem" => {
                drop(self.macros.remove(operands).ok_or_else(|| at.error(operands, "there is no such macro"))?)
            }
            kind if REPEATS.contains(&kind) => {
                return self.repeat(at, kind, operands, take_body(at, rest, &REPEATS, &[".endr"])?, depth);
            }
            ".exitm" if depth > 0 => return Ok(Flow::LeaveMacro),
            ".end" => return Ok(Flow::EndOfFile),
            ".endr" => return Err(at.error(word, "no `.rept` or `.irp` is open")),
            ".endm" | ".endmacro" | ".exitm" => return Err(at.error(word, "no `.macro` is open")),
            ".err" | ".error" | ".abort" => return Err(at.error(word, "the source asks to stop here")),
            ".include" | ".altmacro" => return Err(at.error(word, format!("`{word}` is not supported"))),
            _ => {}
        }
        Ok(Flow::Next)
    }

    fn repeat(
        &mut self,
        at: &Statement,
        kind: &str,
        operands: &str,
        body: &[Statement<'a>],
        depth: usize,
    ) -> Result<Flow> {
        let (name, list) = split_name(operands);
        let list = list.strip_prefix(',').unwrap_or(list).trim();
        let values = match kind {
            ".irp" => arguments(list),
            ".irpc" => unquoted(list).matches(|_| true).collect(),
            _ => Vec::new(),
        };
        let count = if kind.starts_with(".irp") { values.len().max(1) as i64 } else { self.number(at, operands)? };
        for turn in 0..usize::try_from(count).map_err(|_| at.error(operands, "the count is negative"))? {
            let number = turn.to_string();
            let mut bindings = Bindings::from([("+", number.as_str())]);
            if kind.starts_with(".irp") {
                bindings.insert(name, values.get(turn).map_or("", |value| unquoted(value)));
            }
            match self.expand(at, body, &bindings, depth)? {
                Flow::Next => {}
                Flow::LeaveMacro => break,
                Flow::EndOfFile => return Ok(Flow::EndOfFile),
            }
        }
        Ok(Flow::Next)
    }

    fn expand(&mut self, at: &Statement, body: &[Statement<'a>], bindings: &Bindings, depth: usize) -> Result<Flow> {
        if depth == MAX_DEPTH {
            return Err(
                at.error(at.text.trim(), format!("macros and repetitions are nested more than {MAX_DEPTH} deep"))
            );
        }
        let mut charge = |bytes| {
            self.expanded_bytes += bytes + OVERHEAD_BYTES;
            let cause = || format!("macros and repetitions expand to more than {} MiB", MAX_EXPANDED_BYTES >> 20);
            if self.expanded_bytes > MAX_EXPANDED_BYTES { Err(at.error(at.text.trim(), cause())) } else { Ok(()) }
        };
        bindings.keys().try_for_each(|name| charge(name.len()))?;
        let mut expanded = Vec::new();
        for statement in body {
            let result = substitute(statement, bindings)?;
            charge(result.text.len().max(statement.text.len()))?;
            expanded.push(result);
        }
        self.run(&expanded, depth + 1)
    }
}
