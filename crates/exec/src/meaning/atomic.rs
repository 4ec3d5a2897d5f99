//! Atomic operations: the new value of a word, from its old one and the instruction's one or two data operands.
//! The same expression serves LDS, vector memory and scalar memory.

use crate::host::Handler;
use crate::memory::Word;
use crate::micro_op::{Flow, vector_handler};
use crate::number::integer::pack;
use crate::number::{Float, half};
use crate::value::Value;
use crate::wave::Row;

#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    /// The second half of an access. Its sources are the low and high rows of each data operand.
    pub handler: Handler,
    pub dwords: u16,
}

/// `W` is the word in memory, and `T` is how the operation sees it.
fn atomic<W: Word + Value, T: Value>(change: impl Fn(T, T, T) -> T + Copy) -> Atomic {
    let handler = vector_handler!(|mut cx| {
        let rows = cx.args.src.map(|row| cx.wave.row(row));
        let operand = |first: usize, lane: usize| T::from_words(rows[first][lane], rows[first + 1][lane]);
        let (mut low, mut high) = (Row::ZERO, Row::ZERO);
        let outcome = cx.env.memory.update::<W>(
            cx.host,
            |lane, old| W::from_pair(change(T::from_pair(old.to_pair()), operand(0, lane), operand(2, lane)).to_pair()),
            |lane, old| (low[lane], high[lane]) = old.to_words(),
        );
        if let Err(refusal) = outcome {
            return cx.fail(refusal.0, refusal.1);
        }
        if size_of::<W>() == 8 {
            cx.write(cx.args.dst + 1, &high, cx.lanes());
        }
        cx.write(cx.args.dst, &low, cx.lanes());
        Flow::Next
    });
    Atomic { handler, dwords: W::KIND.dwords() }
}

/// Finds an operation by its name in the LDS instructions, without `_rtn`.
pub(crate) fn meaning(name: &str, flush_f32: bool) -> Option<Atomic> {
    Some(match name.rsplit_once('_')? {
        ("add", "f32") if flush_f32 => atomic::<u32, f32>(|old, data, _| sum(old.flush(), data.flush()).flush()),
        ("pk_add", "f16") => atomic::<u32, u32>(|old, data, _| add_halves(old, data, half::widen, half::narrow)),
        ("pk_add", "bf16") => {
            atomic::<u32, u32>(|old, data, _| add_halves(old, data, half::widen_bf16, half::narrow_bf16))
        }
        ("wrap", "b32") => {
            atomic::<u32, u32>(|old, step, raise| old.checked_sub(step).unwrap_or(old.wrapping_add(raise)))
        }
        ("condxchg32", "b64") => atomic::<u64, u64>(|old, data, _| {
            let replaced = (data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
            old & !replaced | data & replaced & 0x7fff_ffff_7fff_ffff
        }),
        (operation, "i32") => signed::<u32, i32>(operation)?,
        (operation, "i64") => signed::<u64, i64>(operation)?,
        (operation, "f32") => on_floats::<u32, f32>(operation)?,
        (operation, "f64") => on_floats::<u64, f64>(operation)?,
        (operation, "u32" | "b32") => unsigned::<u32>(operation)?,
        (operation, "u64" | "b64") => unsigned::<u64>(operation)?,
        _ => return None,
    })
}

/// A narrow word is zero-extended for the operation, and its result is truncated.
fn unsigned<W: Word + Value>(operation: &str) -> Option<Atomic> {
    fn narrow<W: Word + Value>(change: impl Fn(u64, u64, u64) -> u64 + Copy) -> Atomic {
        atomic::<W, W>(move |old, data, second| W::from_pair(change(old.to_pair(), data.to_pair(), second.to_pair())))
    }
    Some(match operation {
        "wrxchg" => narrow::<W>(|_, data, _| data),
        "add" => narrow::<W>(|old, data, _| old.wrapping_add(data)),
        "sub" => narrow::<W>(|old, data, _| old.wrapping_sub(data)),
        "rsub" => narrow::<W>(|old, data, _| data.wrapping_sub(old)),
        "inc" => narrow::<W>(|old, limit, _| if old >= limit { 0 } else { old + 1 }),
        "dec" => narrow::<W>(|old, limit, _| if old == 0 || old > limit { limit } else { old - 1 }),
        "min" => narrow::<W>(|old, data, _| old.min(data)),
        "max" => narrow::<W>(|old, data, _| old.max(data)),
        "and" => narrow::<W>(|old, data, _| old & data),
        "or" => narrow::<W>(|old, data, _| old | data),
        "xor" => narrow::<W>(|old, data, _| old ^ data),
        "mskor" => narrow::<W>(|old, mask, data| old & !mask | data),
        "cmpst" => narrow::<W>(|old, expected, new| if old == expected { new } else { old }),
        _ => return None,
    })
}

fn signed<W: Word + Value, T: Value + Ord>(operation: &str) -> Option<Atomic> {
    Some(match operation {
        "min" => atomic::<W, T>(|old, data, _| old.min(data)),
        "max" => atomic::<W, T>(|old, data, _| old.max(data)),
        _ => return None,
    })
}

fn on_floats<W: Word + Value, T: Float>(operation: &str) -> Option<Atomic> {
    Some(match operation {
        "add" => atomic::<W, T>(|old, data, _| sum(old, data)),
        "min" => atomic::<W, T>(|old, data, _| old.lesser::<true>(data)),
        "max" => atomic::<W, T>(|old, data, _| old.greater::<true>(data)),
        "cmpst" => atomic::<W, T>(|old, expected, new| if old == expected { new } else { old }),
        _ => return None,
    })
}

/// The LDS name of an operation of vector or scalar memory, given the part of its name after `atomic_`.
pub(crate) fn lds_name(name: &str) -> String {
    let (operation, bits) = name.strip_suffix("_x2").map_or((name, 32), |operation| (operation, 64));
    match operation {
        "swap" => format!("wrxchg_b{bits}"),
        "cmpswap" => format!("cmpst_b{bits}"),
        "smin" | "smax" => format!("{}_i{bits}", &operation[1..]),
        "umin" | "umax" => format!("{}_u{bits}", &operation[1..]),
        _ if operation.contains('_') => operation.to_owned(),
        _ => format!("{operation}_u{bits}"),
    }
}

#[inline(always)]
fn sum<T: Float>(a: T, b: T) -> T {
    (a + b).repair_nan(a, b, b)
}

#[inline(always)]
fn add_halves(a: u32, b: u32, widen: impl Fn(u32) -> f32, narrow: impl Fn(f32) -> u32) -> u32 {
    let add = |shift: u32| narrow(sum(widen(a >> shift & 0xffff), widen(b >> shift & 0xffff)));
    pack(add(0), add(16))
}
