//! `topology.links`: patterns and loops, expanded into links between the components of the tree.

use std::fmt::Write;
use std::ops::Range;

use crate::diagnostic::{KeyPath, Problem, excerpt, nearest};
use crate::expression::{Expression, is_word_character};
use crate::file::{LinkRule, Loop};
use crate::limits;
use crate::tree::{ComponentId, Kind, Tree};

/// A connection in one direction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub source: Port,
    pub destination: Port,
    /// In ticks.
    pub latency: u64,
}

/// One end of a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub component: ComponentId,
    /// A port of an I/O die's built-in memory-side cache belongs to the die, and starts with `msc.`.
    pub name: String,
}

pub(crate) fn expand(rules: &[LinkRule], tree: &Tree) -> Result<Vec<Link>, Problem> {
    // All rules are checked before any is expanded, so that a file over the limit is refused at once.
    let mut combinations = 0u64;
    let mut checked = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let rule = Rule::check(rule, KeyPath::of("topology.links").index(index))?;
        combinations = combinations.saturating_add(rule.combinations());
        if combinations > limits::LINK_COMBINATIONS {
            let message =
                format!("these loops take the file over its limit of {} combinations", limits::LINK_COMBINATIONS);
            return Err(rule.at.key("for_ranges").problem(message));
        }
        checked.push(rule);
    }
    let mut links = Vec::new();
    checked.iter().try_for_each(|rule| rule.expand(tree, &mut links))?;
    Ok(links)
}

/// The kinds of the components that a rule's first link joins.
pub(crate) fn kinds_joined(rule: &LinkRule, tree: &Tree) -> Option<[Kind; 2]> {
    let links = expand(std::slice::from_ref(rule), tree).ok()?;
    links.first().map(|link| [&link.source, &link.destination].map(|port| tree[port.component].kind))
}

struct Rule<'a> {
    at: KeyPath,
    variables: Vec<&'a str>,
    ranges: Vec<Range<i32>>,
    condition: Option<Expression>,
    /// The source and the destination, each with the key that it came from.
    ends: [(&'static str, Pattern<'a>); 2],
    latency: u64,
}

impl<'a> Rule<'a> {
    fn check(rule: &'a LinkRule, at: KeyPath) -> Result<Self, Problem> {
        let texts =
            [("pattern", &rule.pattern), ("src", &rule.src), ("dst", &rule.dst), ("where_expr", &rule.where_expr)];
        if let Some((key, _)) =
            texts.iter().find(|(_, text)| text.as_ref().is_some_and(|text| text.len() > limits::PATTERN_BYTES))
        {
            return Err(at.key(key).problem(format!("this is over the limit of {} bytes", limits::PATTERN_BYTES)));
        }
        let [pattern, src, dst, condition] =
            texts.map(|(_, text)| text.as_deref().filter(|text| !text.trim().is_empty()));
        let (variables, ranges) = check_loops(rule.for_ranges.as_deref().unwrap_or_default(), &at)?;

        let [source, destination] = match (pattern.map(|pattern| pattern.split_once("->")), src, dst) {
            (Some(Some((source, destination))), ..) => [("pattern", source), ("pattern", destination)],
            (Some(None), ..) => {
                return Err(at.key("pattern").problem("a pattern has the form `source -> destination`"));
            }
            (None, Some(source), Some(destination)) => [("src", source), ("dst", destination)],
            (None, ..) => return Err(at.problem("a link needs a `pattern`, or both `src` and `dst`")),
        };
        let end = |(key, text): (&'static str, &'a str)| match Pattern::parse(text.trim(), &variables) {
            Ok(pattern) => Ok((key, pattern)),
            Err(message) => Err(at.key(key).problem(message)),
        };
        let ends = [end(source)?, end(destination)?];
        let condition = condition.map(|text| Expression::parse(text, &variables)).transpose();
        let condition = condition.map_err(|message| at.key("where_expr").problem(message))?;
        Ok(Self { at, variables, ranges, condition, ends, latency: rule.latency.unwrap_or(1) })
    }

    fn combinations(&self) -> u64 {
        self.ranges.iter().fold(1, |product: u64, range| product.saturating_mul(range.end.abs_diff(range.start).into()))
    }

    fn expand(&self, tree: &Tree, links: &mut Vec<Link>) -> Result<(), Problem> {
        let mut values: Vec<i32> = self.ranges.iter().map(|range| range.start).collect();
        let mut path = String::new();
        for _ in 0..self.combinations() {
            let problem = |key, message: String| self.at.key(key).problem(message + &self.describe(&values));
            let keep = self.condition.as_ref().map_or(Some(1), |condition| condition.evaluate(&values));
            if keep.ok_or_else(|| problem("where_expr", OVERFLOW.into()))? != 0 {
                if links.len() == limits::LINKS {
                    return Err(self
                        .at
                        .problem(format!("this takes the file over its limit of {} links", limits::LINKS)));
                }
                let [source, destination] = self.ends.each_ref().map(|(key, pattern)| {
                    pattern.write(&values, &mut path).ok_or_else(|| problem(key, OVERFLOW.into()))?;
                    find_port(tree, &path).map_err(|message| problem(key, message))
                });
                links.push(Link { source: source?, destination: destination?, latency: self.latency });
            }
            // Count like an odometer, the last variable fastest.
            for (value, range) in values.iter_mut().zip(&self.ranges).rev() {
                *value += 1;
                if *value < range.end {
                    break;
                }
                *value = range.start;
            }
        }
        Ok(())
    }

    fn describe(&self, values: &[i32]) -> String {
        let settings: Vec<_> =
            self.variables.iter().zip(values).map(|(name, value)| format!("{name} = {value}")).collect();
        if settings.is_empty() { String::new() } else { format!(" (with {})", settings.join(", ")) }
    }
}

const OVERFLOW: &str = "an expression overflows 32 bits";

fn check_loops<'a>(loops: &'a [Loop], link: &KeyPath) -> Result<(Vec<&'a str>, Vec<Range<i32>>), Problem> {
    if loops.len() > limits::LOOPS_PER_LINK {
        return Err(link
            .key("for_ranges")
            .problem(format!("a link may have at most {} loops", limits::LOOPS_PER_LINK)));
    }
    let (mut variables, mut ranges) = (Vec::new(), Vec::new());
    for (index, Loop { var_name, start, end }) in loops.iter().enumerate() {
        let (name, range) = (var_name.trim(), start.unwrap_or(0)..*end);
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_word_character);
        let (key, message) = if !is_name || name.len() > limits::NAME_BYTES {
            ("var_name", format!("`{}` is not a variable's name, such as `i` or `xcd_2`", excerpt(name)))
        } else if variables.contains(&name) {
            ("var_name", format!("an earlier loop already has the variable `{name}`"))
        } else if range.end < range.start {
            ("end", format!("the end, {end}, is below the start, {}", range.start))
        } else {
            variables.push(name);
            ranges.push(range);
            continue;
        };
        return Err(link.key("for_ranges").index(index).key(key).problem(message));
    }
    Ok((variables, ranges))
}

/// A path with holes: literal text and an expression in turn, then the text after the last one.
struct Pattern<'a> {
    parts: Vec<(&'a str, Expression)>,
    tail: &'a str,
}

impl<'a> Pattern<'a> {
    fn parse(text: &'a str, variables: &[&str]) -> Result<Self, String> {
        let unbalanced = || format!("the brackets in `{text}` do not pair up");
        let mut pattern = Self { parts: Vec::new(), tail: text };
        while let Some((literal, rest)) = pattern.tail.split_once('[') {
            let (inside, rest) = rest.split_once(']').ok_or_else(unbalanced)?;
            if inside.contains(':') {
                return Err(format!("a link cannot hold the range `[{inside}]`; use a variable from `for_ranges`"));
            }
            pattern.parts.push((literal, Expression::parse(inside, variables)?));
            pattern.tail = rest;
        }
        if text.matches(']').count() != pattern.parts.len() {
            Err(unbalanced())
        } else if text.contains("->") {
            Err("a link has one `->`; write each hop as a link of its own".into())
        } else {
            Ok(pattern)
        }
    }

    fn write(&self, values: &[i32], path: &mut String) -> Option<()> {
        path.clear();
        for (literal, expression) in &self.parts {
            write!(path, "{literal}{}", expression.evaluate(values)?).ok()?;
        }
        path.push_str(self.tail);
        Some(())
    }
}

fn find_port(tree: &Tree, path: &str) -> Result<Port, String> {
    let (mut component, mut rest) = (Tree::ROOT, path);
    while let Some((name, below)) = rest.split_once('.') {
        match tree.child(component, name) {
            Some(child) => (component, rest) = (child, below),
            None if tree[component].kind == Kind::Iod && name == "msc" && !below.contains('.') => break,
            None => {
                let names = tree[component].children.iter().map(|&child| tree[child].written_name.as_str());
                let advice = nearest(name, names).map(|nearest| format!("; the nearest is `{nearest}`"));
                let parent = &tree[component].name;
                return Err(format!("in `{path}`, `{parent}` has no component `{name}`{}", advice.unwrap_or_default()));
            }
        }
    }
    if component == Tree::ROOT || rest.is_empty() || rest.ends_with('.') {
        return Err(format!("`{path}` must name a component and then its port, as in `xcd0.l2.req`"));
    }
    Ok(Port { component, name: rest.into() })
}
