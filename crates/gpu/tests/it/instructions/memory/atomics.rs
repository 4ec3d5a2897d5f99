//! Every atomic of vector memory and of LDS, with and without its result, under each denormal mode.

use wavetank_exec::Cause;
use wavetank_isa::{Isa, Op};

use super::bench::Case;
use super::floats::{BF16, F16, F32, F64, Float};
use super::state::{Dice, LDS, State, registers};
use super::ways::{Element, Way};

/// An operation and its type, as LDS instructions name them.
#[derive(Clone, Copy)]
pub struct Atomic(pub &'static str, pub &'static str);

/// The name in vector and scalar memory, and the operation on one dword and on two.
pub const INTEGERS: [(&str, &str, [&str; 2]); 13] = [
    ("swap", "wrxchg", ["b32", "b64"]),
    ("cmpswap", "cmpst", ["b32", "b64"]),
    ("add", "add", ["u32", "u64"]),
    ("sub", "sub", ["u32", "u64"]),
    ("smin", "min", ["i32", "i64"]),
    ("umin", "min", ["u32", "u64"]),
    ("smax", "max", ["i32", "i64"]),
    ("umax", "max", ["u32", "u64"]),
    ("and", "and", ["b32", "b64"]),
    ("or", "or", ["b32", "b64"]),
    ("xor", "xor", ["b32", "b64"]),
    ("inc", "inc", ["u32", "u64"]),
    ("dec", "dec", ["u32", "u64"]),
];
const FLOATS: [Atomic; 6] = [
    Atomic("add", "f32"),
    Atomic("add", "f64"),
    Atomic("min", "f64"),
    Atomic("max", "f64"),
    Atomic("pk_add", "f16"),
    Atomic("pk_add", "bf16"),
];
const ONLY_IN_LDS: [Atomic; 10] = [
    Atomic("rsub", "u32"),
    Atomic("rsub", "u64"),
    Atomic("mskor", "b32"),
    Atomic("mskor", "b64"),
    Atomic("wrap", "b32"),
    Atomic("condxchg32", "b64"),
    Atomic("min", "f32"),
    Atomic("max", "f32"),
    Atomic("cmpst", "f32"),
    Atomic("cmpst", "f64"),
];

impl Atomic {
    pub fn words(self) -> usize {
        if self.1.ends_with("64") { 2 } else { 1 }
    }

    fn float(self) -> Option<Float> {
        [("f16", F16), ("bf16", BF16), ("f32", F32), ("f64", F64)]
            .into_iter()
            .find(|row| row.0 == self.1)
            .map(|row| row.1)
    }

    /// Few values, so that comparisons often find them equal.
    pub fn pool(self) -> Vec<u64> {
        let Some(float) = self.float() else {
            let all = u64::MAX >> (64 - 32 * self.words());
            return vec![0, 1, 2, 7, all, all / 2, all / 2 + 1, 0x9e37_79b9_7f4a_7c15 & all, 0x3_8000_0001 & all];
        };
        let (normal, infinity) = (2 * float.quiet_bit(), float.infinity());
        let finite = [0, 3, normal - 1, normal, normal + 2, float.bits(1.0), float.bits(0.3)];
        let mut pool: Vec<u64> = finite.iter().flat_map(|&bits| [bits, bits | float.sign()]).collect();
        pool.extend([infinity, infinity + 5, infinity + float.quiet_bit() + 2]);
        if self.0 == "pk_add" {
            pool = pool.iter().flat_map(|low| pool.iter().map(move |high| low | high << 16)).collect();
        }
        pool
    }

    pub fn prepare(self, state: &mut State, dice: &mut Dice) {
        state.fill(&self.pool(), 4 * self.words(), dice);
    }

    /// Whether denormal inputs and results are flushed.
    fn flushes(self, state: &State, in_lds: bool) -> [bool; 2] {
        let mode = state.mode >> if self.1 == "f32" { 4 } else { 6 };
        match (self.0, self.1) {
            ("add", "f64") => [false; 2],
            _ if in_lds => [mode & 1 == 0, mode & 2 == 0],
            // LLVM uses the instruction for IEEE sums from gfx942 on.
            (_, kind) => [kind == "f32" && !state.isa.is_cdna3_or_later(); 2],
        }
    }

    /// The new value in memory. `data` is what `cmpst` compares with.
    pub fn apply(self, state: &State, in_lds: bool, [old, data, second]: [u128; 3]) -> u128 {
        if let Some(float) = self.float() {
            let on = |shift: u32, mask: u64| {
                let values = [old, data, second].map(|value| value as u64 >> shift & mask);
                u128::from(on_floats(self.0, float, self.flushes(state, in_lds), values)) << shift
            };
            return if self.0 == "pk_add" { on(0, 0xffff) | on(16, 0xffff) } else { on(0, u64::MAX) };
        }
        let sign = if self.1.starts_with('i') { 1 << (32 * self.words() - 1) } else { 0 };
        let exchanged = |shift: u32| {
            (if data >> shift >> 31 & 1 != 0 { data & !(1 << 31 << shift) } else { old }) & 0xffff_ffff << shift
        };
        match self.0 {
            "wrxchg" | "write" => data,
            "cmpst" if old == data => second,
            "cmpst" => old,
            "add" => old + data,
            "sub" => old.wrapping_sub(data),
            "rsub" => data.wrapping_sub(old),
            "min" => (old ^ sign).min(data ^ sign) ^ sign,
            "max" => (old ^ sign).max(data ^ sign) ^ sign,
            "and" => old & data,
            "or" => old | data,
            "xor" => old ^ data,
            "mskor" => old & !data | second,
            "inc" if old >= data => 0,
            "inc" => old + 1,
            "dec" if old == 0 || old > data => data,
            "dec" => old - 1,
            "wrap" if old >= data => old - data,
            "wrap" => old + second,
            "condxchg32" => exchanged(0) | exchanged(32),
            other => panic!("no model of {other}"),
        }
    }
}

fn on_floats(operation: &str, float: Float, [inputs, results]: [bool; 2], [old, data, second]: [u64; 3]) -> u64 {
    let flushed = |bits: u64, flushes: bool| if flushes { float.flush(bits) } else { bits };
    let (a, b) = (float.value(flushed(old, inputs)), float.value(flushed(data, inputs)));
    let mut nans = [old, data].into_iter().filter(|&bits| float.value(bits).is_nan());
    match operation {
        "cmpst" if a == b => flushed(second, inputs),
        "cmpst" => old,
        "min" | "max" => match nans.find(|bits| bits & float.quiet_bit() == 0) {
            Some(signalling) => signalling | float.quiet_bit(),
            None if a.is_nan() => data,
            None if b.is_nan() => old,
            None if (if operation == "min" { b.total_cmp(&a) } else { a.total_cmp(&b) }).is_lt() => data,
            None => old,
        },
        _ => nans.next().map_or_else(|| flushed(float.bits(a + b), results), |nan| nan | float.quiet_bit()),
    }
}

/// `operands` are the registers of the model's `data` and `second`.
fn case(atomic: Atomic, way: Way, text: String, operands: [usize; 2], result: Option<usize>) -> Vec<Case> {
    let (words, element) = (atomic.words(), Element { bytes: 4 * atomic.words(), is_whole: true });
    let case = Case::new(text, move |state| {
        for lane in state.lanes() {
            let places = way.places(state, lane, element);
            let (old, [data, second]) = (state.read(&places), operands.map(|first| state.get(first, words, lane)));
            state.write(&places, atomic.apply(state, places[0] >= Some(LDS), [old, data, second]));
            result.into_iter().for_each(|first| state.set(first, words, lane, old));
        }
    });
    let case = case.given(move |state, dice| {
        atomic.prepare(state, dice);
        way.aim(state, dice, element);
    });
    let modes: &[u32] = match (atomic.float(), way) {
        (Some(_), Way::Lds | Way::Flat) => &[0x00, 0x60, 0x90, 0xf0],
        (Some(_), Way::Global) => &[0x00, 0xf0],
        _ => &[0xf0],
    };
    modes.iter().map(|&mode| case.clone().given(move |state, _| state.mode = 0x300 | mode)).collect()
}

fn in_memory(name: &str, atomic: Atomic) -> Vec<Case> {
    let (words, compares) = (atomic.words(), atomic.0 == "cmpst");
    let data = registers('v', 4, if compares { 2 * words } else { words });
    let operands = if compares { [4 + words, 4] } else { [4, 4] };
    let mut cases = Vec::new();
    for way in [Way::Global, Way::GlobalFromBase, Way::Flat, Way::Raw, Way::Structured] {
        let name = format!("{}_atomic_{name}", way.family());
        let (result, text) =
            if way.family() == "buffer" { (4, String::new()) } else { (12, registers('v', 12, words)) };
        cases.extend(case(atomic, way, format!("{name} {}", way.operands("", &data)), operands, None));
        let returning = case(atomic, way, format!("{name} {} glc", way.operands(&text, &data)), operands, Some(result));
        cases.extend(returning.into_iter().map(|case| case.on(|isa| atomic.float().is_none() || isa != Isa::Gfx908)));
    }
    cases
}

fn in_lds(atomic @ Atomic(operation, kind): Atomic) -> Vec<Case> {
    let mut data = registers('v', 4, atomic.words());
    if matches!(operation, "cmpst" | "mskor" | "wrap") {
        data += &format!(", {}", registers('v', 8, atomic.words()));
    }
    let forms = [("", String::new(), None), ("_rtn", registers('v', 12, atomic.words()), Some(12))];
    let forms = forms.into_iter().filter_map(|(infix, text, result)| {
        let op = Op::by_name(&format!("ds_{operation}{infix}_{kind}"))?;
        Some(case(atomic, Way::Lds, format!("{op} {}", Way::Lds.operands(&text, &data)), [4, 8], result))
    });
    forms.flatten().collect()
}

/// The operations of LDS. Some lack one form or another.
pub fn of_lds() -> impl Iterator<Item = Atomic> {
    let integers = INTEGERS.into_iter().flat_map(|(_, operation, kinds)| kinds.map(|kind| Atomic(operation, kind)));
    integers.chain(FLOATS).chain(ONLY_IN_LDS)
}

pub fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = of_lds().flat_map(in_lds).collect();
    for (name, operation, [narrow, wide]) in INTEGERS {
        cases.extend(in_memory(name, Atomic(operation, narrow)));
        cases.extend(in_memory(&format!("{name}_x2"), Atomic(operation, wide)));
    }
    cases.extend(FLOATS.into_iter().flat_map(|atomic| in_memory(&format!("{}_{}", atomic.0, atomic.1), atomic)));
    let misaligned = Case::new("global_atomic_add_x2 v0, v[4:5], s[8:9] offset:-24", |state| {
        state.fault = Some(Cause::MisalignedAtomic { address: state.bases[1] + 4, len: 8 });
    });
    cases.push(misaligned.given(|state, dice| {
        Way::GlobalFromBase.aim(state, dice, Element { bytes: 8, is_whole: true });
        state.v[0][20] = 4;
    }));
    cases
}
