//! The parameters of macros, and how arguments take their place.

use std::collections::HashMap;

use wavetank_isa::suggestion;

use super::lexer::{MAX_LINE_BYTES, Statement};
use super::{Result, split_name};

const MAX_PARAMETERS: usize = 256;

pub(super) type Bindings<'a> = HashMap<&'a str, &'a str>;

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    takes_rest: bool,
}

pub(super) struct Macro<'a> {
    parameters: Vec<Parameter>,
    pub body: Vec<Statement<'a>>,
}

/// Commas part them, and so do spaces that stand beside no operator.
pub(super) fn arguments(text: &str) -> Vec<&str> {
    let is_operator = |character| "+-*/%&|^<>=!~,".contains(character);
    let text = text.trim();
    let (mut arguments, mut start, mut depth, mut is_in_string, mut previous) = (Vec::new(), 0, 0, false, ',');
    for (at, character) in text.char_indices() {
        let is_outside = depth == 0 && !is_in_string;
        let follows_gap = text[..at].ends_with(char::is_whitespace) && !is_operator(previous);
        if character.is_whitespace() {
            continue;
        }
        if is_outside && (character == ',' || follows_gap && !is_operator(character)) {
            arguments.push(text[start..at].trim());
            start = at + usize::from(character == ',');
        }
        match character {
            '"' => is_in_string = !is_in_string,
            '(' | '[' if !is_in_string => depth += 1,
            ')' | ']' if !is_in_string && depth > 0 => depth -= 1,
            _ => {}
        }
        previous = character;
    }
    arguments.extend((!text.is_empty()).then(|| text[start..].trim()));
    arguments
}

pub(super) fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

impl<'a> Macro<'a> {
    pub fn new(head: &Statement, parameters: &str, body: &[Statement<'a>]) -> Result<Self> {
        let parameter = |text| {
            let (declared, default) = str::split_once(text, '=').unwrap_or((text, ""));
            let (name, kind) = split_name(declared);
            if name.is_empty() || !["", ":req", ":vararg"].contains(&kind) {
                return Err(head.error(text, "expected a parameter: a name, perhaps with `:req`, `:vararg` or `=`"));
            }
            let (is_required, takes_rest) = (kind == ":req", kind == ":vararg");
            Ok(Parameter { name: name.into(), default: unquoted(default.trim()).into(), is_required, takes_rest })
        };
        let parameters = arguments(parameters);
        if let Some(excess) = parameters.get(MAX_PARAMETERS) {
            return Err(head.error(excess, format!("a macro has at most {MAX_PARAMETERS} parameters")));
        }
        Ok(Self { parameters: parameters.into_iter().map(parameter).collect::<Result<_>>()?, body: body.into() })
    }

    pub fn bind<'b>(&'b self, call: &Statement, text: &'b str) -> Result<Bindings<'b>> {
        let names = || self.parameters.iter().map(|parameter| parameter.name.as_str());
        let mut bindings = Bindings::from_iter(names().zip(self.parameters.iter().map(|it| it.default.as_str())));
        for (place, argument) in arguments(text).into_iter().enumerate() {
            let (name, rest) = split_name(argument);
            let keyed = rest.strip_prefix('=').filter(|value| !name.is_empty() && !value.starts_with('='));
            match (keyed, self.parameters.get(place)) {
                (Some(value), _) if bindings.contains_key(name) => bindings.insert(name, unquoted(value.trim())),
                (Some(_), _) => {
                    let cause = format!("the macro has no parameter `{name:.60}`{}", suggestion(name, names()));
                    return Err(call.error(name, cause));
                }
                (_, Some(parameter)) if parameter.takes_rest => {
                    bindings.insert(&parameter.name, text[argument.as_ptr().addr() - text.as_ptr().addr()..].trim());
                    break;
                }
                (_, Some(_)) if argument.is_empty() => None,
                (_, Some(parameter)) => bindings.insert(&parameter.name, unquoted(argument)),
                (_, None) => return Err(call.error(argument, "this is one argument more than the macro takes")),
            };
        }
        match self.parameters.iter().find(|it| it.is_required && bindings[it.name.as_str()].is_empty()) {
            Some(missing) => Err(call.error(text, format!("the macro needs a value for `{:.60}`", missing.name))),
            None => Ok(bindings),
        }
    }
}

/// Replaces each `\name` that is bound, and drops each `\()`.
pub(super) fn substitute<'a>(statement: &Statement<'a>, bindings: &Bindings) -> Result<Statement<'a>> {
    let Some((first, rest)) = statement.text.split_once('\\') else { return Ok(statement.clone()) };
    let mut text = String::from(first);
    for piece in rest.split('\\') {
        let is_in_name = |character: char| character.is_ascii_alphanumeric() || "_.$".contains(character);
        let rest = piece.strip_prefix(['@', '+']).unwrap_or(piece.trim_start_matches(is_in_name));
        match (piece.strip_prefix("()"), bindings.get(&piece[..piece.len() - rest.len()])) {
            (Some(rest), _) => text.push_str(rest),
            (_, Some(value)) => text.extend([value, rest]),
            _ => text.extend(["\\", piece]),
        }
        if text.len() > MAX_LINE_BYTES {
            return Err(statement.error(piece, format!("the line expands to more than {} MiB", MAX_LINE_BYTES >> 20)));
        }
    }
    Ok(Statement { shown: text.clone().into(), text: text.into(), start: 0, ..*statement })
}
