//! Scalar instructions, from the manual's pseudocode.

use fastrand::Rng;

use super::harness::{SCALAR_DESTINATION, SCALAR_SOURCES, Scalars, Trial};
use super::integer::{first_bit, predicate, reversed_bits, signed_field};
use super::operands::{inline_constant, literal, register_pair};
use super::table::{Name, Row, Type, ones, registers};

struct State {
    a: i128,
    b: i128,
    old: i128,
    scc: bool,
    source: Type,
    result: Type,
}

impl State {
    /// A shift count or the number of a bit.
    fn bit(&self, operand: i128) -> u32 {
        operand as u32 % self.source.width()
    }

    fn carrying(&self, value: i128) -> Effect {
        (Some(value), Some(self.result.read(value) != value))
    }

    fn tested(&self, value: i128) -> Effect {
        (Some(value), Some(self.result.read(value) != 0))
    }

    /// A result whose bit `i` is set if `test(i)`.
    fn bit_by_bit(&self, test: impl Fn(u32) -> bool) -> i128 {
        (0..self.result.width()).map(|bit| i128::from(test(bit)) << bit).sum()
    }
}

/// The destination and SCC, where they are written.
type Effect = (Option<i128>, Option<bool>);

fn plain(value: i128) -> Effect {
    (Some(value), None)
}

fn function(stem: &str) -> Option<fn(&State) -> Effect> {
    Some(match stem {
        "mov" | "movk" | "sext" => |s| plain(s.a),
        "cmov" | "cmovk" => |s| plain(if s.scc { s.a } else { s.old }),
        "cselect" => |s| plain(if s.scc { s.a } else { s.b }),
        "add" => |s| s.carrying(s.a + s.b),
        "addk" => |s| s.carrying(s.old + s.a),
        "addc" => |s| s.carrying(s.a + s.b + i128::from(s.scc)),
        "sub" => |s| s.carrying(s.a - s.b),
        "subb" => |s| s.carrying(s.a - s.b - i128::from(s.scc)),
        "lshl1_add" => |s| s.carrying(2 * s.a + s.b),
        "lshl2_add" => |s| s.carrying(4 * s.a + s.b),
        "lshl3_add" => |s| s.carrying(8 * s.a + s.b),
        "lshl4_add" => |s| s.carrying(16 * s.a + s.b),
        "mul" => |s| plain(s.a * s.b),
        "mulk" => |s| plain(s.old * s.a),
        "mul_hi" => |s| plain((s.a * s.b) >> 32),
        "min" => |s| (Some(s.a.min(s.b)), Some(s.a < s.b)),
        "max" => |s| (Some(s.a.max(s.b)), Some(s.a >= s.b)),
        "abs" => |s| s.tested(s.a.abs()),
        "absdiff" => |s| s.tested(s.result.read(s.a - s.b).abs()),

        "not" => |s| s.tested(!s.a),
        "and" => |s| s.tested(s.a & s.b),
        "or" => |s| s.tested(s.a | s.b),
        "xor" => |s| s.tested(s.a ^ s.b),
        "nand" => |s| s.tested(!s.a | !s.b),
        "nor" => |s| s.tested(!s.a & !s.b),
        "xnor" => |s| s.tested(!s.a ^ s.b),
        "andn1" => |s| s.tested(!s.a & s.b),
        "andn2" => |s| s.tested(s.a & !s.b),
        "orn1" => |s| s.tested(!s.a | s.b),
        "orn2" => |s| s.tested(s.a | !s.b),

        "lshl" => |s| s.tested(s.a << s.bit(s.b)),
        "lshr" | "ashr" => |s| s.tested(s.a >> s.bit(s.b)),
        "bfm" => |s| plain(((1 << s.bit(s.a)) - 1) << s.bit(s.b)),
        "bfe" => |s| s.tested(signed_field(s.a >> s.bit(s.b), (s.b >> 16 & 127) as u32, s.source)),
        "pack_ll" => |s| plain(s.a % 0x10000 + (s.b << 16)),
        "pack_lh" => |s| plain(s.a % 0x10000 + (s.b >> 16 << 16)),
        "pack_hh" => |s| plain((s.a >> 16) + (s.b >> 16 << 16)),
        "brev" => |s| plain(reversed_bits(s.a, s.source.width())),
        "bitset0" => |s| plain(s.old & !(1 << s.bit(s.a))),
        "bitset1" => |s| plain(s.old | 1 << s.bit(s.a)),
        "bitcmp0" => |s| (None, Some(s.a >> s.bit(s.b) & 1 == 0)),
        "bitcmp1" => |s| (None, Some(s.a >> s.bit(s.b) & 1 == 1)),
        "bcnt0" => |s| s.tested((s.source.width() - s.a.count_ones()).into()),
        "bcnt1" => |s| s.tested(s.a.count_ones().into()),
        "ff0" => |s| plain(first_bit(!s.a, 0..s.source.width())),
        "ff1" => |s| plain(first_bit(s.a, 0..s.source.width())),
        "flbit" => |s| plain(first_bit(if s.a < 0 { !s.a } else { s.a }, (0..s.source.width()).rev())),
        "wqm" => |s| s.tested(s.bit_by_bit(|bit| s.a >> (bit / 4 * 4) & 15 != 0)),
        "quadmask" => |s| s.tested(s.bit_by_bit(|bit| bit < 16 && s.a >> (4 * bit) & 15 != 0)),
        "bitreplicate" => |s| plain(s.bit_by_bit(|bit| s.a >> (bit / 2) & 1 != 0)),
        _ => return None,
    })
}

type Reference = Box<dyn Fn(&State) -> Effect>;

fn reference(stem: &str) -> Option<Reference> {
    Some(match stem.split_once('_') {
        Some(("cmp", name)) => {
            let holds = predicate(name)?;
            Box::new(move |s| (None, Some(holds(s.a.partial_cmp(&s.b)))))
        }
        Some(("cmpk", name)) => {
            let holds = predicate(name)?;
            Box::new(move |s| (None, Some(holds(s.old.partial_cmp(&s.a)))))
        }
        Some((logic, "saveexec" | "wrexec")) => Box::new(function(logic)?),
        _ => Box::new(function(stem)?),
    })
}

pub fn is_covered(row: &Row) -> bool {
    row.form.starts_with("sop") && reference(&Name::of(row.op).stem).is_some()
}

/// A random use of an instruction, and what it should leave.
pub fn trial(random: &mut Rng, row: &Row) -> (Trial, Scalars) {
    let Name { stem, result, source } = Name::of(row.op);
    let source = if stem.starts_with("pack") { result } else { source };
    let mut pair = || register_pair(random, source);
    let (mut sources, destination, vcc, exec) = ([pair(), pair()], pair(), pair(), pair());
    if random.u8(..4) == 0 {
        sources[1] = sources[0];
    }
    let before = Scalars { destination, vcc, exec, scc: random.bool() };
    let (mut operands, mut values, mut has_literal) = (Vec::new(), Vec::new(), false);
    for slot in &row.operands {
        let index = values.len();
        let kind = if slot.registers == 2 { source } else { Type::Unsigned(32) };
        let (text, bits) = match random.u8(..8) {
            _ if slot.role == "dst" => (registers('s', SCALAR_DESTINATION, slot.registers), 0),
            0 => inline_constant(random, kind),
            1 if !std::mem::replace(&mut has_literal, true) => literal(random, kind),
            2 => (registers('s', SCALAR_DESTINATION, slot.registers), destination),
            _ => (registers('s', SCALAR_SOURCES[index], slot.registers), sources[index]),
        };
        operands.push(text);
        values.extend((slot.role != "dst").then(|| source.read(bits.into())));
    }
    let mut before = before;
    if row.form == "sopk" {
        let bits = random.u16(..);
        let value = if let Type::Signed(_) = source { (bits as i16).into() } else { i128::from(bits) };
        before.destination = if random.u8(..4) == 0 { value as u64 } else { destination };
        operands.push(format!("{bits:#x}"));
        values.push(value);
    }
    let (a, b) = (values[0], values.get(1).copied().unwrap_or(exec.into()));
    let state = State { a, b, old: result.read(before.destination.into()), scc: before.scc, source, result };
    let (value, scc) = reference(&stem).unwrap()(&state);

    let mut after = Scalars { scc: scc.unwrap_or(before.scc), ..before };
    if let Some(value) = value {
        let written = ones(result.width()) as u64;
        after.destination = before.destination & !written | value as u64 & written;
    }
    if stem.ends_with("exec") {
        after.exec = after.destination;
    }
    if stem.ends_with("saveexec") {
        after.destination = exec;
    }
    let text = format!("{} {}", row.op, operands.join(", "));
    (Trial { text, mode: 0, scalar_sources: sources, scalars: before, lanes: Vec::new() }, after)
}
