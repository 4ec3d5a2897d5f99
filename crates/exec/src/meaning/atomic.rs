//! Atomic operations: the new value of a word, from its old one and the instruction's one or two data operands.
//! The same expression serves LDS, vector memory and scalar memory.

use wavetank_isa::Isa;

use crate::host::Handler;
use crate::memory::Word;
use crate::micro_op::{Flow, vector_handler};
use crate::mode::Mode;
use crate::number::integer::pack;
use crate::number::{Float, half};
use crate::value::{Kind, Value};
use crate::wave::Row;

#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    /// The second half of an access. Its sources are the low and high rows of each data operand.
    pub handler: Handler,
    pub dwords: u16,
    /// The handler's immediates: the `Flush` of the L2 cache, and that of LDS. A flat access may reach both.
    pub flushes: [u64; 2],
}

/// Which denormals count as zero.
#[derive(Clone, Copy)]
struct Flush(u64);

impl Flush {
    const INPUTS: u64 = 1;
    const RESULTS: u64 = 2;

    #[inline(always)]
    fn apply<T>(self, which: u64, flush: impl Fn(T) -> T, value: T) -> T {
        if self.0 & which != 0 { flush(value) } else { value }
    }

    #[inline(always)]
    fn input<T: Float>(self, value: T) -> T {
        self.apply(Flush::INPUTS, T::flush, value)
    }
}

fn flushes(name: &str, mode: Mode, isa: Isa) -> [u64; 2] {
    let kind = if name.ends_with("f32") { Kind::F32 } else { Kind::F64 };
    let by_mode =
        Flush::INPUTS * u64::from(mode.flushes_inputs(kind)) + Flush::RESULTS * u64::from(mode.flushes_results(kind));
    match name {
        // The manuals say that every L2 cache flushes, but from gfx942 on LLVM relies on its keeping denormals.
        "add_f32" if !isa.is_cdna3_or_later() => [Flush::INPUTS | Flush::RESULTS, by_mode],
        "add_f64" => [0, 0],
        _ => [0, by_mode],
    }
}

fn atomic<W: Word + Value, T: Value>(change: impl Fn(T, T, T) -> T + Copy) -> Atomic {
    flushing::<W, T>(move |old, data, second, _| change(old, data, second))
}

/// `W` is the word in memory, and `T` is how the operation sees it.
fn flushing<W: Word + Value, T: Value>(change: impl Fn(T, T, T, Flush) -> T + Copy) -> Atomic {
    let handler = vector_handler!(|mut cx| {
        let rows = cx.args.src.map(|row| cx.wave.row(row));
        let operand = |first: usize, lane: usize| T::from_words(rows[first][lane], rows[first + 1][lane]);
        let (mut low, mut high) = (Row::ZERO, Row::ZERO);
        let outcome = cx.env.memory.update::<W>(
            cx.host,
            |lane, old, is_private| {
                let flush = Flush(cx.args.imm[usize::from(is_private)]);
                W::from_pair(change(T::from_pair(old.to_pair()), operand(0, lane), operand(2, lane), flush).to_pair())
            },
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
    Atomic { handler, dwords: W::KIND.dwords(), flushes: [0; 2] }
}

/// Finds an operation by its name in the LDS instructions, without `_rtn`.
pub(crate) fn meaning(name: &str, mode: Mode, isa: Isa) -> Option<Atomic> {
    let atomic = match name.rsplit_once('_')? {
        ("pk_add", "f16") => flushing::<u32, u32>(|old, data, _, flush| {
            add_halves([old, data], flush, half::flush, half::widen, half::narrow)
        }),
        ("pk_add", "bf16") => flushing::<u32, u32>(|old, data, _, flush| {
            let to_zero = |bits: u32| half::widen_bf16(bits).flush().to_bits() >> 16;
            add_halves([old, data], flush, to_zero, half::widen_bf16, half::narrow_bf16)
        }),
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
    };
    Some(Atomic { flushes: flushes(name, mode, isa), ..atomic })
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
        "add" => flushing::<W, T>(|old, data, _, flush| {
            flush.apply(Flush::RESULTS, T::flush, sum(flush.input(old), flush.input(data)))
        }),
        "min" => flushing::<W, T>(|old, data, _, flush| select(old, data, flush, T::lesser::<true>)),
        "max" => flushing::<W, T>(|old, data, _, flush| select(old, data, flush, T::greater::<true>)),
        "cmpst" => flushing::<W, T>(
            |old, expected, new, flush| {
                if flush.input(old) == flush.input(expected) { flush.input(new) } else { old }
            },
        ),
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

/// Chooses between the flushed values, but returns the chosen one as it was.
#[inline(always)]
fn select<T: Float>(old: T, data: T, flush: Flush, choose: impl Fn(T, T) -> T) -> T {
    let chosen = choose(flush.input(old), flush.input(data));
    [old, data].into_iter().find(|&value| flush.input(value).to_pair() == chosen.to_pair()).unwrap_or(chosen)
}

#[inline(always)]
fn add_halves(
    [a, b]: [u32; 2],
    flush: Flush,
    to_zero: impl Fn(u32) -> u32 + Copy,
    widen: impl Fn(u32) -> f32,
    narrow: impl Fn(f32) -> u32,
) -> u32 {
    let input = |bits: u32| widen(flush.apply(Flush::INPUTS, to_zero, bits & 0xffff));
    let add = |shift: u32| flush.apply(Flush::RESULTS, to_zero, narrow(sum(input(a >> shift), input(b >> shift))));
    pack(add(0), add(16))
}
