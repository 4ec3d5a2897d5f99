//! Finds the instruction that makes a NaN or an infinity from finite inputs.
//!
//! Division and the maths library make some on their way and throw them away. So each is followed through the
//! registers, and reported only if it, or one made from it, is stored.

use foldhash::HashMap;
use wavetank_exec::{Wave, lanes_of};
use wavetank_isa::{Fields, Instruction, Op, Operand};

use crate::Kind;
use crate::code::{SiteId, is_named};
use crate::findings::Step;
use crate::undefined::mixes_lanes;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// The high dword.
    F64,
    F32,
    /// Either half, in these two.
    F16,
    Bf16,
}

impl Format {
    fn exponents(self) -> &'static [u32] {
        match self {
            Format::F64 => &[0x7ff0_0000],
            Format::F32 => &[0x7f80_0000],
            Format::F16 => &[0x7c00, 0x7c00_0000],
            Format::Bf16 => &[0x7f80, 0x7f80_0000],
        }
    }

    /// The exponent's bits, if they are all set.
    fn special(self, value: u32) -> Option<u32> {
        self.exponents().iter().copied().find(|exponent| value & exponent == *exponent)
    }

    fn is_nan(self, value: u32) -> bool {
        let is_half = matches!(self, Format::F16 | Format::Bf16);
        self.special(value).is_some_and(|exponent| {
            let other_half = if is_half && exponent > 0xffff { 0xffff } else { 0 };
            value & ((1 << exponent.trailing_zeros()) - 1) & !other_half != 0
        })
    }

    /// A scalar counts for every lane.
    fn special_lanes(self, values: &[u32]) -> u64 {
        // Nearly always there is none, and this loop vectorises.
        let has = |exponent: u32| values.iter().fold(0, |any, value| any | u32::from(!value & exponent == 0)) != 0;
        if !self.exponents().iter().copied().any(has) {
            return 0;
        }
        let lanes = values.iter().rev().fold(0, |lanes, &value| lanes << 1 | u64::from(self.special(value).is_some()));
        if values.len() == 1 { lanes.wrapping_neg() } else { lanes }
    }

    /// The registers of an operand that hold exponents.
    fn registers(self, operand: Operand) -> impl Iterator<Item = u16> {
        let is_wide = usize::from(self == Format::F64);
        operand.registers().skip(is_wide).step_by(1 + is_wide)
    }
}

/// The floats that an instruction's name says it takes and gives.
pub(crate) struct Signature {
    result: Option<Format>,
    inputs: Vec<(Operand, Format)>,
    /// It moves an f32's high half to the low half, which is how one becomes a bf16.
    may_narrow: bool,
    /// Its inputs are of a kind that is not understood here, or its NaNs are only signals to what follows.
    never_starts: bool,
}

impl Signature {
    fn of(instruction: &Instruction) -> Self {
        let name = instruction.op.name().trim_end_matches("_1k");
        let format = |word: &str| {
            let formats = [("bf16", Format::Bf16), ("f16", Format::F16), ("f32", Format::F32), ("f64", Format::F64)];
            formats.into_iter().find(|(suffix, _)| word.ends_with(suffix)).map(|(_, format)| format)
        };
        let is_type = |word: &&str| format(word).is_some() || ["i16", "u16", "i32", "u32", "u8"].contains(word);
        let result = name.split('_').find(is_type).and_then(format).filter(|_| !name.starts_with("v_cmp"));
        let has_sum = is_named(instruction, &["v_mfma", "v_smfmac", "v_dot"]);
        let input = |place: usize| match instruction.fields {
            _ if has_sum && place >= 2 => result.filter(|_| place == 3 || !instruction.accumulates()),
            _ if name.starts_with("v_div_fixup") && place == 0 || name.starts_with("v_ldexp") && place == 1 => None,
            Fields::Vector(it) if name.contains("_mix") => {
                Some(if it.op_sel_hi >> place & 1 != 0 { Format::F16 } else { Format::F32 })
            }
            _ => format(name),
        };
        let operands = instruction.src.into_iter().chain(instruction.accumulates().then_some(instruction.dst));
        Self {
            result,
            inputs: operands.enumerate().filter_map(|(place, operand)| Some((operand, input(place)?))).collect(),
            may_narrow: is_named(instruction, &["v_lshrrev_b32", "v_perm_b32", "v_or_b32", "v_alignbit"]),
            never_starts: ["fp8", "bf8", "f8f6f4", "fp6", "bf6", "fp4", "div_scale"].iter().any(|it| name.contains(it))
                || instruction.op == Op::V_PACK_B32_F16,
        }
    }
}

/// Where a register's special value came from.
#[derive(Clone, Copy)]
struct Mark {
    site: SiteId,
    lane: u8,
    was_nan: bool,
    /// What the register holds now.
    format: Format,
}

#[derive(Default)]
pub(crate) struct Specials {
    marks: HashMap<u16, Mark>,
    /// The last that was spilled, which any special value from scratch is taken to be.
    spilled: Option<Mark>,
}

impl Specials {
    /// The lanes in which an instruction's inputs are all finite.
    pub fn finite_lanes(step: &Step, wave: &Wave) -> u64 {
        let instruction = &step.site.instruction;
        let signature = step.site.floats.get_or_init(|| Signature::of(instruction));
        if signature.result.is_none() {
            return 0;
        }
        let special = signature.inputs.iter().fold(0, |lanes, &(operand, format)| match operand {
            Operand::Literal(bits) => lanes | format.special_lanes(&[bits]),
            _ => format.registers(operand).fold(lanes, |lanes, it| lanes | format.special_lanes(wave.register(it))),
        });
        if signature.never_starts || special != 0 && mixes_lanes(instruction) { 0 } else { !special }
    }

    pub fn after_arithmetic(&mut self, step: &Step, wave: &Wave, finite_lanes: u64) {
        let instruction = &step.site.instruction;
        let Some(signature) = step.site.floats.get().filter(|it| it.result.is_some() || !self.marks.is_empty()) else {
            return;
        };
        let is_ordinary = |format: Format| {
            format.registers(instruction.dst).all(|register| format.special_lanes(wave.register(register)) == 0)
        };
        if self.marks.is_empty() && signature.result.is_some_and(is_ordinary) {
            return;
        }
        let inherited = instruction.reads().flat_map(Operand::registers).find_map(|it| self.marks.get(&it).copied());
        let lanes = if instruction.obeys_exec() { step.exec } else { u64::MAX };
        for register in instruction.dst.registers() {
            let values = wave.register(register);
            let format = signature.result.filter(|format| format.registers(instruction.dst).any(|it| it == register));
            let made = format.and_then(|format| {
                let lane = lanes_of(format.special_lanes(values) & lanes & finite_lanes).next()?;
                Some(Mark {
                    site: step.id,
                    lane: lane as u8,
                    was_nan: format.is_nan(values[lane % values.len()]),
                    format,
                })
            });
            let passed_on = inherited.filter(|_| format.is_some() || signature.result.is_none()).map(|mark| {
                let moved = if signature.may_narrow && mark.format == Format::F32 { Format::Bf16 } else { mark.format };
                Mark { format: format.unwrap_or(moved), ..mark }
            });
            self.settle(register, values, lanes, made.or(passed_on));
        }
    }

    /// A mark stays for as long as some lane that it speaks for is special.
    fn settle(&mut self, register: u16, values: &[u32], lanes: u64, new: Option<Mark>) {
        let holds = |mark: &Mark, lanes: u64| mark.format.special_lanes(values) & lanes != 0;
        let kept = self.marks.remove(&register).filter(|old| holds(old, !lanes));
        if let Some(mark) = new.filter(|new| holds(new, lanes)).or(kept) {
            self.marks.insert(register, mark);
        }
    }

    pub fn after_access(&mut self, step: &mut Step, wave: &Wave, is_in_scratch: bool) {
        if self.marks.is_empty() && self.spilled.is_none() {
            return;
        }
        let instruction = &step.site.instruction;
        for register in instruction.src.into_iter().flat_map(Operand::registers) {
            let is_stored = |mark: &Mark| mark.format.special_lanes(wave.register(register)) & step.exec != 0;
            match self.marks.get(&register).copied().filter(is_stored) {
                Some(mark) if is_in_scratch => self.spilled = Some(mark),
                Some(Mark { site, lane, was_nan, .. }) => {
                    let (place, other) = (step.at(site, step.wave, Some(lane)), ("the store of it", step.here(None)));
                    let what = if was_nan { "a NaN" } else { "an infinity" };
                    step.findings.add(Kind::Nan, place, Some(other), || format!("made {what} from finite inputs"));
                }
                None => {}
            }
        }
        for register in instruction.dst.registers() {
            self.settle(register, wave.register(register), step.exec, self.spilled.filter(|_| is_in_scratch));
        }
    }
}
