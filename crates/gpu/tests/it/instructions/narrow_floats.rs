//! Conversions of fp8, fp6 and fp4, and stochastic rounding. The reference lists each format's values, as the
//! manuals define them, and searches the list.

use std::collections::HashMap;
use std::fmt::Write;
use std::num::NonZeroUsize;

use fastrand::Rng;
use wavetank_gpu::{Host, Options};
use wavetank_isa::{Isa, Op};
use wavetank_machine::Machine;

use crate::rig::{Rig, words};

/// The value of each code without its sign bit, up to the largest number.
fn magnitudes(exponent_bits: u32, fraction_bits: u32, bias: i32, largest: f64) -> Vec<f64> {
    let value = |code: u32| {
        let (exponent, fraction) = (code >> fraction_bits, f64::from(code % (1 << fraction_bits)));
        let mantissa = f64::from(u32::from(exponent > 0)) + fraction / f64::from(1 << fraction_bits);
        mantissa * 2f64.powi(exponent.max(1) as i32 - bias)
    };
    let values: Vec<f64> = (0..1 << (exponent_bits + fraction_bits)).map(value).filter(|&v| v <= largest).collect();
    assert_eq!(values.last(), Some(&largest));
    values
}

struct Format {
    bits: u32,
    magnitudes: Vec<f64>,
    has_infinity: bool,
    is_fnuz: bool,
}

fn formats(isa: Isa) -> HashMap<&'static str, Format> {
    let format = |e: u32, m: u32, bias, largest, has_infinity, is_fnuz| Format {
        bits: 1 + e + m,
        magnitudes: magnitudes(e, m, bias, largest),
        has_infinity,
        is_fnuz,
    };
    let ocp = isa == Isa::Gfx950;
    HashMap::from([
        ("f32", Format { bits: 32, magnitudes: Vec::new(), has_infinity: true, is_fnuz: false }),
        ("f16", format(5, 10, 15, 65504.0, true, false)),
        ("bf16", format(8, 7, 127, f32::from_bits(0x7f7f_0000).into(), true, false)),
        ("fp8", if ocp { format(4, 3, 7, 448.0, false, false) } else { format(4, 3, 8, 240.0, false, true) }),
        ("bf8", if ocp { format(5, 2, 15, 57344.0, true, false) } else { format(5, 2, 16, 57344.0, false, true) }),
        ("fp6", format(2, 3, 1, 7.5, false, false)),
        ("bf6", format(3, 2, 3, 28.0, false, false)),
        ("fp4", format(2, 1, 1, 6.0, false, false)),
    ])
}

impl Format {
    fn value(&self, code: u32) -> f64 {
        let (is_negative, magnitude) = (code >> (self.bits - 1) & 1 == 1, code as usize % (1 << (self.bits - 1)));
        let value = match self.magnitudes.get(magnitude) {
            _ if self.bits == 32 => return f32::from_bits(code).into(),
            _ if self.is_fnuz && is_negative && magnitude == 0 => f64::NAN,
            Some(&value) => value,
            None if self.has_infinity && magnitude == self.magnitudes.len() => f64::INFINITY,
            None => f64::NAN,
        };
        if is_negative { -value } else { value }
    }

    fn round(&self, value: f64, random: Option<u32>, saturates: bool) -> f64 {
        let [.., before, largest] = self.magnitudes[..] else { return f64::from(value as f32) };
        if value.is_nan() {
            return if self.bits < 8 { largest.copysign(value) } else { value };
        }
        let below = self.magnitudes.partition_point(|&magnitude| magnitude <= value.abs()) - 1;
        let (low, high) =
            (self.magnitudes[below], self.magnitudes.get(below + 1).copied().unwrap_or(2.0 * largest - before));
        let position = (value.abs() - low) / (high - low);
        let goes_up = match random {
            Some(random) => position + f64::from(random >> 8) / f64::from(1 << 24) >= 1.0,
            None => position > 0.5 || position == 0.5 && below % 2 == 1,
        };
        let rounded = match if goes_up { high } else { low } {
            rounded if rounded <= largest => rounded,
            _ if self.bits < 8 || saturates && (self.bits == 8 || value.is_finite()) => largest,
            _ if self.has_infinity => f64::INFINITY,
            _ => f64::NAN,
        };
        if self.is_fnuz && rounded == 0.0 { 0.0 } else { rounded.copysign(value) }
    }

    /// Mostly values near the range of the narrow formats, with ties, and now and then any bits at all.
    fn random_code(&self, random: &mut Rng) -> u32 {
        let value =
            (random.i32(-80..80) as f32 + [0.0, 0.0, random.f32()][random.usize(..3)]) * 2f32.powi(random.i32(-14..8));
        let value =
            if random.u8(..16) == 0 { [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY][random.usize(..4)] } else { value };
        match self.bits {
            _ if random.u8(..8) == 0 => random.u32(..),
            32 => value.to_bits(),
            16 if self.magnitudes.len() > 0x7c00 => value.to_bits() >> 16,
            _ => random.u32(..),
        }
    }
}

/// One instruction, with its sources from `v8`, its random bits in `v6`, its scale in `v7` and its result from `v40`.
struct Case<'a> {
    text: String,
    from: &'a Format,
    to: &'a Format,
    elements: u32,
    is_scaled: bool,
    is_stochastic: bool,
    /// Elements come in turn from two sources, the second this many registers after the first.
    second_source: Option<u32>,
    first_read: u32,
    first_written: u32,
    negates: bool,
}

pub fn asserted() -> Vec<Op> {
    let is_narrow = |name: &str| ["fp8", "bf8", "fp6", "bf6", "fp4", "_sr_"].iter().any(|part| name.contains(part));
    Op::ALL.iter().copied().filter(|op| op.name().starts_with("v_cvt_") && is_narrow(op.name())).collect()
}

fn registers(first: u32, count: u32) -> String {
    if count == 1 { format!("v{first}") } else { format!("v[{first}:{}]", first + count - 1) }
}

fn case<'a>(name: &str, formats: &'a HashMap<&str, Format>, random: &mut Rng) -> Case<'a> {
    let parts: Vec<&str> = name.split('_').collect();
    let (to, from) = (&formats[parts[parts.len() - 2]], &formats[parts[parts.len() - 1]]);
    let elements =
        if name.contains("pk32") || name.contains("2xpk16") { 32 } else { 1 + u32::from(name.contains("_pk_")) };
    let (is_scaled, is_stochastic) = (name.contains("scalef32"), name.contains("_sr_"));
    let (read, written) = (elements * from.bits, elements * to.bits);
    let has_two = name.contains("2xpk16") || elements == 2 && from.bits == 32 && !is_stochastic;
    let second_source = has_two.then_some(read / 64);
    let mut sources = match second_source {
        Some(count) => vec![registers(8, count), registers(8 + count, count)],
        None => vec![registers(8, read.div_ceil(32))],
    };
    let negates = from.bits == 32 && elements == 1 && random.bool();
    if negates {
        sources[0].insert(0, '-');
    }
    sources.extend(is_stochastic.then(|| "v6".to_owned()));
    sources.extend(is_scaled.then(|| "v7".to_owned()));

    let mut pick = |bits: u32| if bits < 32 { random.u32(..32 / bits) } else { 0 };
    let (read_part, written_part) = (pick(read), pick(written));
    let mut text = format!("{name} {}, {}", registers(40, written.div_ceil(32)), sources.join(", "));
    if sources.len() == 1 {
        write!(text, " src0_sel:{}_{read_part}", if read == 8 { "BYTE" } else { "WORD" }).unwrap();
    } else if elements < 32 {
        let selects = read_part | written_part << if written == 8 { 2 } else { 3 };
        // The last entry is the destination's. A byte takes two, the third source's among them even if there is none.
        let entries = [0, 1, 2, 3].into_iter().filter(|&bit| bit != 2 || sources.len() == 3 || written == 8);
        write!(text, " op_sel:{:?}", entries.map(|bit| selects >> bit & 1).collect::<Vec<_>>()).unwrap();
    }
    let (first_read, first_written) = (read_part * read, written_part * written);
    Case { text, from, to, elements, is_scaled, is_stochastic, second_source, first_read, first_written, negates }
}

/// A lane's registers.
type Lane = [u32; 72];

fn field(lane: &Lane, register: u32, bit: u32, width: u32) -> u32 {
    (0..width).fold(0, |value, i| value | (lane[(register + (bit + i) / 32) as usize] >> ((bit + i) % 32) & 1) << i)
}

impl Case<'_> {
    fn inputs(&self, random: &mut Rng) -> Lane {
        let mut lane: Lane = std::array::from_fn(|_| random.u32(..));
        for register in &mut lane[8..40] {
            let [low, high] = [(); 2].map(|()| self.from.random_code(random));
            *register = if self.from.bits == 16 { low & 0xffff | high << 16 } else { low };
        }
        if random.u8(..8) > 0 {
            lane[7] = (random.f32() + 1.0).to_bits() - (6 << 23) + (random.u32(..12) << 23);
        }
        lane
    }

    fn check(&self, before: &Lane, after: &Lane, saturates: bool) {
        let (mut random, power) = (before[6], (before[7] >> 23 & 0xff) as i32 - 127);
        let scale =
            if power == 128 { f64::NAN } else { 2f64.powi(if self.from.bits < self.to.bits { power } else { -power }) };
        for index in 0..self.elements {
            let (register, place) = self.second_source.map_or((8, index), |apart| (8 + index % 2 * apart, index / 2));
            let source =
                self.from.value(field(before, register, self.first_read + place * self.from.bits, self.from.bits));
            let source = if self.negates { -source } else { source };
            let exact = if self.is_scaled { source * scale } else { source };
            let is_f16_or_less = self.to.magnitudes.len() <= 0x7c00;
            let expected = self.to.round(exact, self.is_stochastic.then_some(random), saturates && is_f16_or_less);
            let actual = self.to.value(field(after, 40, self.first_written + index * self.to.bits, self.to.bits));
            let agrees = actual.to_bits() == expected.to_bits()
                || actual.is_nan() && expected.is_nan()
                || exact.is_nan() && actual.abs() == expected.abs();
            assert!(
                agrees,
                "{}: element {index} of {source:e} times {scale:e} is {actual:e}, not {expected:e}",
                self.text
            );
            random = (random << 1) ^ ((random >> 31) * 197);
        }
        let written = self.first_written..self.first_written + self.elements * self.to.bits;
        let is_kept = |bit| field(before, 40, bit, 1) == field(after, 40, bit, 1);
        assert!((0..32).filter(|bit| !written.contains(bit)).all(is_kept), "{} changed other bits", self.text);
    }
}

#[test]
fn each_conversion_gives_the_nearest_or_the_randomly_chosen_value() {
    const WAVE_BYTES: usize = 72 * 256;
    let mut random = Rng::with_seed(8);
    for (gpu, saturates) in [("mi300x", false), ("mi300x", true), ("mi355x", false), ("mi355x", true)] {
        let machine = Machine::load(gpu).unwrap().0;
        let formats = formats(machine.isa().unwrap());
        let ops = asserted().into_iter().filter(|op| op.exists_on(machine.isa().unwrap()));
        let cases: Vec<Case> = ops.flat_map(|op| [op; 3]).map(|op| case(op.name(), &formats, &mut random)).collect();
        let before: Vec<[Lane; 64]> =
            cases.iter().map(|case| std::array::from_fn(|_| case.inputs(&mut random))).collect();

        // Each lane's registers are together in memory. Lane 0 is inactive during the conversion.
        let each_quad = |text: fn(u32) -> String| (1..18).map(|quad| text(4 * quad)).collect::<String>();
        let load = each_quad(|v| format!("global_load_dwordx4 v[{v}:{}], v0, s[0:1] offset:{}\n", v + 3, 4 * v));
        let store = each_quad(|v| format!("global_store_dwordx4 v0, v[{v}:{}], s[0:1] offset:{}\n", v + 3, 4 * v));
        let mut body = "s_load_dwordx2 s[0:1], s[0:1], 0\n v_mul_u32_u24 v0, 288, v0\n s_waitcnt 0\n".to_owned();
        for case in &cases {
            let next = format!("v_add_u32 v0, {WAVE_BYTES}, v0");
            writeln!(
                body,
                "{load}s_waitcnt 0\n s_mov_b64 exec, -2\n {}\n s_mov_b64 exec, -1\n{store}{next}",
                case.text
            )
            .unwrap();
        }

        let mut results = Vec::new();
        for host in [Host::detect(), Host::PORTABLE] {
            let Some(rig) =
                Rig::with(machine.clone(), Options { threads: NonZeroUsize::MIN, host, ..Options::default() })
            else {
                return;
            };
            let buffer = rig.buffer(before.as_flattened().as_flattened());
            let overflow = format!("fp16_overflow {}", u8::from(saturates));
            rig.run(&rig.load(&rig.assemble(&body, &["accum_offset 72", &overflow])), 1, 64, &[buffer.address()]);
            results.push(words(&buffer));
        }
        assert!(results[0] == results[1], "{gpu}: the portable path differs");
        for ((case, before), after) in cases.iter().zip(&before).zip(results[0].as_chunks().0.chunks(64)) {
            assert_eq!(before[0], after[0], "{} wrote an inactive lane", case.text);
            before.iter().zip(after).skip(1).for_each(|(before, after)| case.check(before, after, saturates));
        }
    }
}
