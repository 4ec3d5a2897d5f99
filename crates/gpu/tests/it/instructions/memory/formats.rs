//! Buffer loads and stores that convert their data.

use wavetank_exec::Cause;
use wavetank_isa::{Isa, Op};

use super::bench::Case;
use super::floats::{F16, F32, Float};
use super::moves::aim_m0;
use super::state::{Dice, State, registers};
use super::ways::{Element, Way, in_lds};

/// The data formats from 1 on, as the manuals name them: the highest channel first.
const DATA: [&str; 14] = [
    "8",
    "16",
    "8_8",
    "32",
    "16_16",
    "10_11_11",
    "11_11_10",
    "10_10_10_2",
    "2_10_10_10",
    "8_8_8_8",
    "32_32",
    "16_16_16_16",
    "32_32_32",
    "32_32_32_32",
];
const NUMBERS: [&str; 8] = ["unorm", "snorm", "uscaled", "sscaled", "uint", "sint", "", "float"];

#[derive(Clone)]
struct Format {
    /// The fields of a resource, without its selects.
    word: u32,
    number: &'static str,
    /// The lowest bit and the width of each.
    channels: Vec<(u32, u32)>,
}

fn all_formats() -> Vec<Format> {
    let pairs = (1..).zip(DATA).flat_map(|data| (0..).zip(NUMBERS).map(move |number| (data, number)));
    let formats = pairs.map(|((dfmt, name), (nfmt, number)): ((u32, &str), (u32, _))| {
        let widths = name.rsplit('_').map(|width| width.parse::<u32>().unwrap());
        let channels = widths.scan(0, |low, width| Some((std::mem::replace(low, *low + width), width))).collect();
        Format { word: dfmt << 15 | nfmt << 12, number, channels }
    });
    let has_floats = |format: &Format| format.channels.iter().all(|channel| channel.1 >= 10);
    formats.filter(|format| !format.number.is_empty() && (format.number != "float" || has_floats(format))).collect()
}

impl Format {
    fn element(&self) -> Element {
        Element { bytes: self.channels.iter().map(|channel| channel.1 as usize).sum::<usize>() / 8, is_whole: true }
    }

    fn is_integer(&self) -> bool {
        self.number.ends_with("int")
    }

    fn limits(&self, width: u32) -> (f64, f64) {
        let half = 2f64.powi(width as i32 - 1);
        if self.number.starts_with('s') { (-half, half - 1.0) } else { (0.0, 2.0 * half - 1.0) }
    }

    fn float(width: u32) -> Float {
        match width {
            32 => F32,
            16 => F16,
            _ => Float(5, width - 5),
        }
    }

    fn value(&self, bits: u64, width: u32) -> f64 {
        let greatest = self.limits(width).1;
        let integer = if bits as f64 > greatest { bits as f64 - 2f64.powi(width as i32) } else { bits as f64 };
        match self.number {
            "float" => Format::float(width).value(bits),
            "unorm" | "snorm" => (integer / greatest).max(-1.0),
            _ => integer,
        }
    }

    fn bits(&self, value: f64, width: u32) -> u64 {
        let (least, greatest) = self.limits(width);
        let unsigned = if value == f64::INFINITY { value } else { value.clamp(0.0, 65535.0) };
        let integer = match self.number {
            "float" if width >= 16 => return Format::float(width).bits(value),
            "float" => return Format::float(width).rounded(unsigned, f64::floor),
            "unorm" | "snorm" => (value.clamp(-1.0, 1.0) * greatest).round_ties_even(),
            _ => value.trunc(),
        };
        integer.clamp(least, greatest) as i64 as u64 & ((1 << width) - 1)
    }

    /// What a component's register gets.
    fn load(&self, element: u128, select: u32, is_d16: bool) -> u32 {
        let value = match self.channels.get(select.wrapping_sub(4) as usize) {
            Some(&(low, width)) => self.value((element >> low) as u64 & ((1 << width) - 1), width),
            None => f64::from(select == 1),
        };
        match () {
            () if self.is_integer() => value as i64 as u32,
            () if is_d16 => F16.bits(f64::from(value as f32)) as u32,
            () => F32.bits(value) as u32,
        }
    }

    /// The bits that a component adds to an element.
    fn store(&self, register: u32, select: u32, is_d16: bool) -> u128 {
        let (width, bits) = if is_d16 { (16, register & 0xffff) } else { (32, register) };
        let value =
            if self.is_integer() { self.value(bits.into(), width) } else { Format::float(width).value(bits.into()) };
        let channel = self.channels.get(select.wrapping_sub(4) as usize);
        channel.map_or(0, |&(low, width)| u128::from(self.bits(value, width)) << low)
    }

    fn prepare(&self, state: &mut State, dice: &mut Dice, is_d16: bool) {
        if self.number == "float" {
            // A clear bit in every exponent keeps NaNs out, whose payloads no manual follows through a conversion.
            let mask = (!(1u32 << 9 | 1 << 13 | 1 << 18 | 1 << 29)).to_le_bytes();
            state.memory[..1700].iter_mut().zip(mask.iter().cycle()).for_each(|(byte, mask)| *byte &= mask);
        }
        let values = [0.0, 0.25, 1.0, -1.0, 0.3, 2.5, -0.7, 200.6, -77.2, 900.0, -40000.0, 70000.0, 1e-6];
        let float = if is_d16 { F16 } else { F32 };
        let pool = values.map(|value| if self.is_integer() { value as i32 as u32 } else { float.bits(value) as u32 });
        for word in state.v[4..8].as_flattened_mut() {
            *word = if is_d16 { dice.pick(&pool) & 0xffff | dice.pick(&pool) << 16 } else { dice.pick(&pool) };
        }
    }
}

fn case(op: Op, format: &Format, way: Way) -> Case {
    let name = op.name();
    let (is_typed, is_store, is_d16, is_high) =
        (name.starts_with('t'), name.contains("store"), name.contains("d16"), name.contains("_hi"));
    let (components, element) = (name.rsplit('_').next().unwrap().len(), format.element());
    let per_register = if is_d16 { 2 } else { 1 };
    let data = registers('v', if is_store { 4 } else { 12 }, components.div_ceil(per_register));
    let own_format = format!("s12 format:{}", format.word >> 15 | (format.word >> 12 & 7) << 4);
    let text = format!("{name} {}", way.operands(&data, "")).replace("s12", if is_typed { &own_format } else { "s12" });
    let (modelled, prepared) = (format.clone(), format.clone());
    let case = Case::new(text, move |state| {
        let selects =
            [0, 1, 2, 3].map(|component| if is_typed { 4 + component } else { state.s[11] >> (3 * component) & 7 });
        for lane in state.lanes() {
            let places = way.places(state, lane, element);
            let (loaded, mut stored) = (state.read(&places), 0);
            for (component, select) in selects.into_iter().enumerate().take(components) {
                let (register, in_high) = (component / per_register, is_high || component % per_register == 1);
                stored |= modelled.store(state.v[4 + register][lane] >> (16 * u32::from(in_high)), select, is_d16);
                match modelled.load(loaded, select, is_d16) {
                    _ if is_store => {}
                    value if !is_d16 => state.v[12 + register][lane] = value,
                    value if component % 2 == 0 => state.set_half(12 + register, lane, in_high, value),
                    value => state.v[12 + register][lane] = state.v[12 + register][lane] & 0xffff | value << 16,
                }
            }
            if is_store {
                state.write(&places, stored);
            }
        }
    });
    case.given(move |state, dice| {
        way.aim(state, dice, element);
        prepared.prepare(state, dice, is_d16);
        let mut selects = [4, 5, 6, 7, 0, 1];
        if dice.is_ragged() {
            dice.rng.shuffle(&mut selects);
        }
        let selects = (0..4).fold(0, |word, component| word | selects[component] << (3 * component));
        state.s[11] = state.s[11] & !0x7_ffff | selects | if is_typed { 4 << 15 } else { prepared.word };
    })
}

pub fn cases() -> Vec<Case> {
    let (formats, mut cases) = (all_formats(), Vec::new());
    let mut rng = fastrand::Rng::with_seed(7);
    for &op in Op::ALL.iter().filter(|op| op.name().contains("_format_")) {
        for way in [Way::Raw, Way::ByLane, Way::Structured, Way::Swizzled] {
            cases.push(case(op, &formats[rng.usize(..formats.len())], way));
        }
        // Conversion is the same on every target, and for each source of the format.
        if op.name().ends_with("xyzw") && op.name().starts_with('t') == op.name().contains("d16") {
            cases.extend(formats.iter().map(|format| case(op, format, Way::Raw).on(|isa| isa == Isa::Gfx950)));
        }
    }

    let byte = Element { bytes: 1, is_whole: true };
    let with_word = move |case: Case, word: u32| {
        case.given(move |state, dice| {
            Way::Raw.aim(state, dice, byte);
            state.s[11] = word;
        })
    };
    let load = "buffer_load_format_x v12, v0, s[8:11], s12 offen offset:8";
    let to_lds = Case::new(format!("{} lds", load.replace("v12, ", "")), move |state| {
        for lane in state.lanes() {
            let value = state.read(&Way::Raw.places(state, lane, byte)) as f32;
            state.write(&in_lds(state.m0 + 8 + 4 * lane as u32, 4), value.to_bits().into());
        }
    });
    let unbound = Case::new(load, |state| state.lanes().into_iter().for_each(|lane| state.v[12][lane] = 0));
    let reserved = Case::new(load, |state| {
        state.fault =
            Some(Cause::Unsupported { op: Op::BUFFER_LOAD_FORMAT_X, feature: Some("a reserved buffer format") });
    });
    cases.push(with_word(to_lds, 1 << 15 | 2 << 12 | 4).given(aim_m0));
    cases.extend([with_word(unbound, 4), with_word(reserved, 1 << 15 | 6 << 12)]);
    cases
}
