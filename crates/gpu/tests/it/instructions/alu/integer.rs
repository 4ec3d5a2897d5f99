//! Vector instructions on integers and bits, from the manual's pseudocode.

use std::cmp::Ordering;

use super::reference::{Lane, Reference, Value};
use super::table::{Name, Type};

const U8: Type = Type::Unsigned(8);
const U16: Type = Type::Unsigned(16);
pub const U32: Type = Type::Unsigned(32);
const U64: Type = Type::Unsigned(64);

/// The Vega manual's table for `v_screen_partition_4se_b32`.
const SCREEN_PARTITIONS: &str = "\
    137f5fff7ffffffff26efafffbffffffdf4cff5fffdfffff9bf8fffafffeffff\
    ffff4cdf6fffeffffffff89bf99ffdffffff7f13ff9fffbfffff6ef26ff6fff7\
    bfffffff23bfaffff7fffffff19df5ffffefffffef8cffaffffdffff67f4fff5\
    9fffdfffffff8ceff66ffefffffff467ff6fff7fffffbf239ff9fffbffff9df1";

/// In the order of the opcodes, whose four bits stand for less, equal, greater and unordered.
pub fn predicate(name: &str) -> Option<impl Fn(Option<Ordering>) -> bool + use<>> {
    let names = "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru";
    let name = match name {
        "ne" => "lg",
        "t" => "tru",
        name => name,
    };
    let accepted = names.split(' ').position(|known| known == name)?;
    Some(move |order: Option<Ordering>| accepted >> order.map_or(3, |order| order as i32 + 1) & 1 != 0)
}

/// How many of `positions` come before a set bit, or all ones if none is set.
pub fn first_bit(value: i128, mut positions: impl Iterator<Item = u32>) -> i128 {
    positions.position(|bit| value >> bit & 1 != 0).map_or(u32::MAX.into(), |count| count as i128)
}

pub fn reversed_bits(value: i128, width: u32) -> i128 {
    (0..width).map(|bit| (value >> bit & 1) << (width - 1 - bit)).sum()
}

/// The low `width` bits, extended as the type is.
pub fn signed_field(value: i128, width: u32, kind: Type) -> i128 {
    match kind {
        _ if width == 0 => 0,
        Type::Signed(_) => Type::Signed(width).read(value),
        _ => Type::Unsigned(width).read(value),
    }
}

/// A register whose elements are `element(0)`, `element(1)` and so on.
fn assembled(kind: Type, count: u32, element: impl Fn(u32) -> i128) -> i128 {
    (0..count).fold(0, |bits, index| bits | Type::Unsigned(kind.width()).read(element(index)) << (index * kind.width()))
}

fn distance(kind: Type, is_masked: bool, a: i128, b: i128) -> i128 {
    let counted = (0..32 / kind.width()).filter(|&index| !is_masked || kind.element(b, index) != 0);
    counted.map(|index| (kind.element(a, index) - kind.element(b, index)).abs()).sum()
}

fn permuted_byte(bytes: i128, selector: i128) -> i128 {
    match selector {
        0..8 => bytes >> (8 * selector),
        8..12 => -(bytes >> (16 * (selector - 8) + 15) & 1),
        12 => 0,
        _ => 0xff,
    }
}

pub fn reference(stem: &str, name: &Name) -> Option<Reference> {
    let Name { source, result, .. } = *name;
    let count = move |operand: i128| operand as u32 % source.width();
    let carrying = |sum: fn(&Lane) -> i128| name.flagged(move |l| (Value::Int(sum(l)), sum(l) >> 32 != 0));
    let shift = |reference: Reference| if source.width() == 64 { reference.with_source(0, U32) } else { reference };
    Some(match stem {
        "nop" | "clrexcp" => name.value(|_| Value::Nothing),
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => name.int(|l| l.a),
        // Its low half takes the first source, and its high half the second.
        "pk_mov" => name.int(|l| l.a),
        "cndmask" => name.int(|l| if l.flag { l.b } else { l.a }),
        "not" => name.int(|l| U32.read(!l.a)),
        "and" => name.int(|l| l.a & l.b),
        "or" => name.int(|l| l.a | l.b),
        "xor" => name.int(|l| l.a ^ l.b),
        "xnor" => name.int(|l| U32.read(!l.a ^ l.b)),
        "or3" => name.int(|l| l.a | l.b | l.c),
        "and_or" => name.int(|l| l.a & l.b | l.c),
        "bfi" => name.int(|l| l.a & l.b | !l.a & l.c),
        "bitop3" => name.int(move |l| {
            let entry = |bit| 4 * (l.a >> bit & 1) + 2 * (l.b >> bit & 1) + (l.c >> bit & 1);
            assembled(Type::Unsigned(1), source.width(), |bit| (l.truth_table >> entry(bit)).into())
        }),
        "lshlrev" => shift(name.int(move |l| result.read(l.b << count(l.a)))),
        "lshrrev" | "ashrrev" => shift(name.int(move |l| l.b >> count(l.a))),
        "lshl_or" => name.int(move |l| l.a << count(l.b) | l.c),
        "lshl_add" if source == U64 => name.int(|l| (l.a << (l.b & 7)) + l.c).with_source(1, U32),
        "lshl_add" => name.int(move |l| (l.a << count(l.b)) + l.c),
        "add_lshl" => name.int(move |l| (l.a + l.b) << count(l.c)),
        "alignbit" => name.int(|l| U32.read((l.a << 32 | l.b) >> (l.c & 31))),
        "alignbyte" => name.int(|l| U32.read((l.a << 32 | l.b) >> (8 * (l.c & 3)))),
        "bfm" => name.int(move |l| ((1 << count(l.a)) - 1) << count(l.b)),
        "bfe" => name.int(move |l| signed_field(l.a >> count(l.b), count(l.c), source)),
        "bfrev" => name.int(|l| reversed_bits(l.a, 32)),
        "ffbh" => name.int(|l| first_bit(if l.a < 0 { !l.a } else { l.a }, (0..32).rev())).giving(U32),
        "ffbl" => name.int(|l| first_bit(l.a, 0..32)),
        "bcnt" => name.int(|l| i128::from(l.a.count_ones()) + l.b),
        "mbcnt_lo" => name.int(|l| i128::from((l.a & ((1 << l.id) - 1)).count_ones()) + l.b),
        "mbcnt_hi" => name.int(|l| i128::from((l.a << 32 & ((1 << l.id) - 1)).count_ones()) + l.b),
        "perm" => name.int(|l| assembled(U8, 4, |byte| permuted_byte(l.a << 32 | l.b, U8.element(l.c, byte)))),
        "prng" => name.int(|l| U32.read((l.a << 1) ^ ((l.a >> 31) * 197))),
        "screen_partition_4se" => {
            name.int(|l| char::from(SCREEN_PARTITIONS.as_bytes()[l.a as usize % 256]).to_digit(16).unwrap().into())
        }

        "add" => name.int(|l| l.a + l.b),
        "sub" => name.int(|l| l.a - l.b),
        "add3" => name.int(|l| l.a + l.b + l.c),
        "xad" => name.int(|l| (l.a ^ l.b) + l.c),
        "add_co" => carrying(|l| l.a + l.b),
        "sub_co" => carrying(|l| l.a - l.b),
        "addc_co" => carrying(|l| l.a + l.b + i128::from(l.flag)),
        "subb_co" => carrying(|l| l.a - l.b - i128::from(l.flag)),
        "mul" => name.int(|l| l.a * l.b),
        "mul_lo" => name.int(move |l| result.read(l.a * l.b)),
        "mul_hi" => name.int(|l| (l.a * l.b) >> 32),
        "mad" | "mad_legacy" => {
            name.flagged(|l| (Value::Int(l.a * l.b + l.c), (l.a * l.b + l.c) >> 64 & 1 != 0)).with_source(2, result)
        }
        "min" => name.int(|l| l.a.min(l.b)),
        "max" => name.int(|l| l.a.max(l.b)),
        "min3" => name.int(|l| l.a.min(l.b).min(l.c)),
        "max3" => name.int(|l| l.a.max(l.b).max(l.c)),
        "med3" => name.int(|l| l.a + l.b + l.c - l.a.min(l.b).min(l.c) - l.a.max(l.b).max(l.c)),

        "dot2" | "dot4" | "dot8" => {
            let product = move |l: &Lane, index| source.element(l.a, index) * source.element(l.b, index);
            name.int(move |l| (0..32 / source.width()).map(|index| product(l, index)).sum::<i128>() + l.c)
                .taking([U32, U32, result])
        }
        "sad" | "msad" | "sad_hi" => {
            let (is_masked, shift) = (stem == "msad", if stem == "sad_hi" { 16 } else { 0 });
            name.int(move |l| (distance(source, is_masked, l.a, l.b) << shift) + l.c).taking([U32; 3]).giving(U32)
        }
        "qsad_pk" | "mqsad_pk" | "mqsad" => {
            let (is_masked, sums) = (stem != "qsad_pk", Type::Unsigned(4 * result.width()));
            let sum = move |l: &Lane, step| distance(U8, is_masked, l.a >> (8 * step), l.b) + result.element(l.c, step);
            let limited = move |l: &Lane, sum| if l.clamp { result.saturate(sum) } else { sum };
            name.int(move |l| assembled(result, 4, |step| limited(l, sum(l, step))))
                .taking([U64, U32, sums])
                .giving(sums)
        }
        "lerp" => {
            let mean = |l: &Lane, byte| (U8.element(l.a, byte) + U8.element(l.b, byte) + U8.element(l.c, byte) % 2) / 2;
            name.int(move |l| assembled(U8, 4, |byte| mean(l, byte))).taking([U32; 3]).giving(U32)
        }
        "cvt_pk" => name.int(move |l| assembled(U16, 2, |half| result.saturate([l.a, l.b][half as usize]))).giving(U32),
        "sat_pk" => name
            .int(move |l| assembled(U8, 2, |half| U8.saturate(source.element(l.a, half))))
            .taking([U32; 3])
            .giving(U16),
        "ashr_pk" => name
            .int(move |l| assembled(U8, 2, |byte| result.saturate([l.a, l.b][byte as usize] >> count(l.c))))
            .giving(U16),
        _ => {
            let holds = predicate(stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpx_"))?)?;
            name.flagged(move |l| (Value::Nothing, holds(l.a.partial_cmp(&l.b))))
        }
    })
}
