//! Registers and constants: from their text to their operand codes.

use std::mem::discriminant;

use half::{bf16, f16};

use super::cursor::{Cursor, Number};
use super::{Result, SyntaxError, suggestion};
use crate::constant::{FLOATS, inline_equivalent, inline_f64, inline_integer};
use crate::table::{Constants, Slot, accepts};
use crate::{Operand, Special, sreg};

/// Each has a `_lo` and a `_hi` half.
const PAIRS: [(&str, u8); 4] =
    [("vcc", sreg::VCC), ("exec", sreg::EXEC), ("flat_scratch", sreg::FLAT_SCRATCH), ("xnack_mask", sreg::XNACK_MASK)];

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// A register, or `off`.
    Named(Operand),
    Integer(i64),
    Float(f64),
    /// An expression that only the linker could work out.
    Symbolic(&'a str),
}

/// An operand as it is written.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub at: usize,
    pub text: &'a str,
    pub value: Value<'a>,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// `lit(...)`, which keeps a constant from being made inline.
    pub is_literal: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn operand(&mut self) -> Result<Written<'a>> {
        let at = self.at();
        let sext = self.eat_call("sext");
        let calls_neg = self.eat_call("neg");
        // Before a number or a symbol, a minus is part of the value.
        let negates = |ahead: &mut Self| {
            let mut next = ahead.eat("-").then_some(*ahead)?;
            (next.eat("|") || next.eat_call("abs") || !matches!(next.named(), Ok(None))).then_some(())
        };
        let neg = calls_neg || self.attempt(negates).is_some();
        let has_bars = self.eat("|");
        let (calls_abs, is_literal) = (!has_bars && self.eat_call("abs"), self.eat_call("lit"));
        let value = self.value(has_bars)?;
        for (opened, closer) in [(is_literal, ")"), (calls_abs, ")"), (has_bars, "|"), (calls_neg, ")"), (sext, ")")] {
            opened.then(|| self.expect(closer)).transpose()?;
        }
        Ok(Written { at, text: self.since(at), value, neg, abs: has_bars || calls_abs, sext, is_literal })
    }

    fn value(&mut self, has_bars: bool) -> Result<Value<'a>> {
        let start = self.at();
        if self.is_done() || self.rest().starts_with(',') {
            return Err(self.unexpected("an operand"));
        }
        if let Some(operand) = self.named()? {
            return Ok(Value::Named(operand));
        }
        let fraction = self.attempt(|ahead| match (ahead.eat("-"), ahead.number()?) {
            (is_negative, Ok(Number::Float(value))) => Some(if is_negative { -value } else { value }),
            _ => None,
        });
        Ok(match fraction {
            Some(value) => Value::Float(value),
            None => if has_bars { self.term() } else { self.expression() }?
                .map_or(Value::Symbolic(self.since(start)), Value::Integer),
        })
    }

    fn named(&mut self) -> Result<Option<Operand>> {
        let start = self.at();
        if !self.eat("[") {
            return self.register();
        }
        let mut list = self.register()?.ok_or_else(|| self.unexpected("a register"))?;
        while self.eat(",") {
            let joined = self.register()?.and_then(|next| joined(list, next));
            list = joined.ok_or_else(|| SyntaxError::new(start, "the registers of a list must follow each other"))?;
        }
        self.expect("]").map(|()| Some(list))
    }

    fn register(&mut self) -> Result<Option<Operand>> {
        let (start, mut ahead) = (self.at(), *self);
        let Some(word) = ahead.word() else { return Ok(None) };
        let bank = word.trim_end_matches(|character: char| character.is_ascii_digit());
        let (size, make): (i64, fn(u8, u8) -> Operand) = match bank {
            "v" => (256, |first, count| Operand::Vgpr { first, count }),
            "a" | "acc" => (256, |first, count| Operand::Agpr { first, count }),
            "s" => (sreg::FLAT_SCRATCH.into(), |first, count| Operand::Scalar { first, count }),
            "ttmp" => (16, |first, count| Operand::Scalar { first: sreg::TTMP0 + first, count }),
            _ => return Ok(by_name(word).inspect(|_| *self = ahead)),
        };
        let (first, last) = if bank != word {
            let number = word[bank.len()..].parse().unwrap_or(i64::MAX);
            (number, number)
        } else if ahead.eat("[") {
            let first = ahead.integer(0..=i64::MAX)?;
            let last = if ahead.eat(":") { ahead.integer(first..=first.saturating_add(31))? } else { first };
            ahead.expect("]").map(|()| (first, last))?
        } else {
            return Ok(None);
        };
        *self = ahead;
        if last >= size {
            let cause = format!("there is no `{:.40}`; the last is `{bank}{}`", self.since(start), size - 1);
            return Err(SyntaxError::new(start, cause));
        }
        Ok(Some(make(first as u8, (last - first + 1) as u8)))
    }
}

fn joined(mut list: Operand, next: Operand) -> Option<Operand> {
    let range = list.registers();
    let is_next = next.registers() == (range.end..range.end + 1)
        && discriminant(&list) == discriminant(&next)
        && range.len() < 32;
    if let Operand::Scalar { count, .. } | Operand::Vgpr { count, .. } | Operand::Agpr { count, .. } = &mut list {
        *count += 1;
    }
    is_next.then_some(list)
}

fn by_name(word: &str) -> Option<Operand> {
    let pair = PAIRS.iter().find_map(|&(name, first)| match word.strip_prefix(name)? {
        "" => Some(Operand::Scalar { first, count: 2 }),
        "_lo" => Some(Operand::Scalar { first, count: 1 }),
        "_hi" => Some(Operand::Scalar { first: first + 1, count: 1 }),
        _ => None,
    });
    let is_it = |special: &Special| special.name() == word || special.name().strip_prefix("src_") == Some(word);
    match word {
        "off" => Some(Operand::None),
        "m0" => Some(Operand::Scalar { first: sreg::M0, count: 1 }),
        _ => pair.or_else(|| Special::ALL.into_iter().find(is_it).map(Operand::Special)),
    }
}

impl Written<'_> {
    /// What it stands for in this slot. A symbol is a literal of zero.
    pub fn resolve(&self, slot: Slot) -> Result<Operand> {
        let (inline, bits) = match self.value {
            Value::Named(operand) => return Ok(operand),
            Value::Symbolic(_) => (None, Some(0)),
            Value::Integer(value) => integer(value, slot),
            Value::Float(value) => float(value, slot.constants),
        };
        let operand = inline.filter(|_| !self.is_literal && !slot.is_implied_literal()).or(bits.map(Operand::Literal));
        operand.ok_or_else(|| SyntaxError::new(self.at, format!("`{:.40}` does not fit in this operand", self.text)))
    }

    /// Says what the slot takes instead.
    pub fn refusal(&self, slot: Slot, operand: Operand) -> SyntaxError {
        let kinds = [
            (accepts::VGPR, Operand::Vgpr { first: 0, count: slot.count }),
            (accepts::AGPR, Operand::Agpr { first: 0, count: slot.count }),
            (accepts::SCALAR, Operand::Scalar { first: 0, count: slot.count }),
        ];
        let examples = kinds.into_iter().filter(|(kind, _)| slot.accepts(*kind)).map(|(_, example)| example);
        let examples = Vec::from_iter(examples);
        let registers = Vec::from_iter(examples.iter().map(|example| format!("`{example}`"))).join(" or ");
        let wanted = match slot.accepts {
            _ if slot.is_implied_vcc() => "`vcc`".into(),
            _ if slot.is_implied_literal() => "a constant".into(),
            _ if slot.accepts(accepts::LITERAL) => format!("a constant, or registers like {registers}"),
            _ if slot.accepts(accepts::INLINE) => {
                format!("an inline constant (-16 to 64, or ±0.5, 1, 2 or 4), or registers like {registers}")
            }
            _ => format!("registers like {registers}"),
        };
        let hint = match self.value {
            Value::Symbolic(word) => {
                let named =
                    PAIRS.iter().map(|(name, _)| *name).chain(["vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "m0", "off"]);
                let digits = word.trim_start_matches(char::is_alphabetic);
                let numbered = Vec::from_iter(["v", "s", "a"].map(|bank| format!("{bank}{digits}")));
                suggestion(
                    word,
                    named.chain(numbered.iter().map(String::as_str).filter(|_| digits.parse::<u8>().is_ok())),
                )
            }
            Value::Named(Operand::Scalar { first, .. } | Operand::Vgpr { first, .. } | Operand::Agpr { first, .. }) => {
                let same_file = examples.iter().find(|example| discriminant(*example) == discriminant(&operand));
                let nearest = same_file.or(examples.first()).map(|example| moved_near(*example, first.into(), slot));
                nearest.filter(|it| *it != operand).map(|it| format!("; did you mean `{it}`?")).unwrap_or_default()
            }
            _ => String::new(),
        };
        SyntaxError::new(self.at, format!("expected {wanted}, found `{:.40}`{hint}", self.text))
    }
}

/// At the closest aligned place at or below `number`.
fn moved_near(example: Operand, number: u16, slot: Slot) -> Operand {
    let near = |size: u16, alignment: u8| (number.min(size - u16::from(slot.count)) as u8) / alignment * alignment;
    let alignment = if slot.accepts(accepts::ONLY_EVEN) { 2 } else { 1 };
    match example {
        Operand::Vgpr { count, .. } => Operand::Vgpr { first: near(256, alignment), count },
        Operand::Agpr { count, .. } => Operand::Agpr { first: near(256, alignment), count },
        // A half of a named pair, or the whole.
        _ if matches!(number as u8 & !1, sreg::VCC | sreg::EXEC) && slot.count <= 2 => {
            Operand::Scalar { first: number as u8 & !1, count: slot.count }
        }
        _ => Operand::Scalar { first: near(sreg::FLAT_SCRATCH.into(), slot.count.min(4)), count: slot.count },
    }
}

/// The inline constant and the literal that could stand for it.
fn integer(value: i64, slot: Slot) -> (Option<Operand>, Option<u32>) {
    let fits = |width: u32| (-(1 << (width - 1))..1 << width).contains(&value);
    match slot.constants {
        Constants::B64 | Constants::F64 => {
            let high_half = (slot.constants == Constants::F64 && value as u32 == 0).then_some((value >> 32) as u32);
            let inline = inline_integer(value).or_else(|| inline_f64(f64::from_bits(value as u64)));
            (inline, fits(32).then_some(value as u32).or(high_half))
        }
        Constants::I16 | Constants::F16 | Constants::Bf16 => {
            let bits = fits(16).then_some(u32::from(value as u16));
            (inline_integer(value).or_else(|| inline_equivalent(bits?, slot.constants)), bits)
        }
        constants => {
            // The table has the format only of operands that can be literals.
            let unsure =
                [Constants::F16, Constants::Bf16].into_iter().filter(|_| !slot.accepts(accepts::LITERAL) && fits(16));
            let bits = fits(32).then_some(value as u32);
            (std::iter::once(constants).chain(unsure).find_map(|format| inline_equivalent(bits?, format)), bits)
        }
    }
}

fn float(value: f64, constants: Constants) -> (Option<Operand>, Option<u32>) {
    let bits = match constants {
        Constants::F64 => return (inline_f64(value), Some((value.to_bits() >> 32) as u32)),
        Constants::B64 => return (inline_f64(value), None),
        Constants::B32 | Constants::I16 => Some(value as f32).filter(|it| it.is_finite()).map(f32::to_bits),
        Constants::F16 | Constants::PkF16 => {
            Some(f16::from_f64(value)).filter(|it| it.is_finite()).map(|it| it.to_bits().into())
        }
        Constants::Bf16 | Constants::PkBf16 => {
            Some(bf16::from_f64(value)).filter(|it| it.is_finite()).map(|it| it.to_bits().into())
        }
    };
    let exact =
        FLOATS.iter().find(|float| float.f32 == (value as f32).to_bits()).map(|float| Operand::Float(float.inline));
    (exact.or_else(|| inline_equivalent(bits?, constants)), bits)
}
