//! Finds the instruction that makes a NaN or an infinity from finite inputs.
//!
//! Division and the maths library make some on their way and throw them away. So each is followed through the
//! registers, and reported only if it, or one made from it, is stored.

use foldhash::HashMap;
use wavetank_exec::{LANES, Wave, lanes_of};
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

    /// Nearly always there is none. Adding one to an exponent that is all ones carries into the sign, and that vectorises.
    #[inline]
    fn may_be_in(self, values: &[u32]) -> bool {
        let (exponents, ones) = match self {
            Format::F64 => (0x7ff0_0000, 0x0010_0000),
            Format::F32 => (0x7f80_0000, 0x0080_0000),
            Format::F16 => (0x7c00_7c00, 0x0400_0400),
            Format::Bf16 => (0x7f80_7f80, 0x0080_0080),
        };
        let carries = |any: u32, value: &u32| any | (value & exponents).wrapping_add(ones);
        <&[u32; LANES]>::try_from(values).map_or(true, |row| row.iter().fold(0, carries) & (exponents + ones) != 0)
    }

    /// A scalar counts for every lane.
    #[inline]
    fn special_lanes(self, values: &[u32]) -> u64 {
        if !self.may_be_in(values) {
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
    /// These three are the registers that hold exponents.
    results: Vec<(u16, Format)>,
    overwritten_inputs: Vec<(u16, Format)>,
    kept_inputs: Vec<(u16, Format)>,
    /// It moves an f32's high half to the low half, which is how one becomes a bf16.
    may_narrow: bool,
    /// An input is a special constant, or of a kind that is not understood here; or its NaNs are only signals to what follows.
    never_starts: bool,
}

impl Signature {
    pub fn of(instruction: &Instruction) -> Self {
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
        let inputs = operands.enumerate().filter_map(|(place, operand)| Some((operand, input(place)?)));
        let inputs = Vec::from_iter(inputs.filter(|_| result.is_some()));
        let registers = |(operand, format): (Operand, Format)| format.registers(operand).map(move |it| (it, format));
        let is_written = |(register, _): &(u16, _)| instruction.writes().any(|it| it.registers().contains(register));
        let (overwritten_inputs, kept_inputs) = inputs.iter().copied().flat_map(registers).partition(is_written);
        let is_special =
            |it: &(Operand, Format)| matches!(it.0, Operand::Literal(bits) if it.1.special(bits).is_some());
        Self {
            result,
            results: result.into_iter().flat_map(|format| registers((instruction.dst, format))).collect(),
            overwritten_inputs,
            kept_inputs,
            may_narrow: is_named(instruction, &["v_lshrrev_b32", "v_perm_b32", "v_or_b32", "v_alignbit"]),
            never_starts: ["fp8", "bf8", "f8f6f4", "fp6", "bf6", "fp4", "div_scale"].iter().any(|it| name.contains(it))
                || instruction.op == Op::V_PACK_B32_F16
                || inputs.iter().any(is_special),
        }
    }
}

#[inline]
fn special_lanes(registers: &[(u16, Format)], wave: &Wave) -> u64 {
    registers.iter().fold(0, |lanes, &(register, format)| lanes | format.special_lanes(wave.register(register)))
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
    /// The lanes in which an input that the instruction will overwrite is special. Other inputs can wait until needed.
    #[inline]
    pub fn before_arithmetic(signature: &Signature, wave: &Wave) -> u64 {
        special_lanes(&signature.overwritten_inputs, wave)
    }

    #[inline]
    pub fn after_arithmetic(&mut self, step: &Step, signature: &Signature, wave: &Wave, special_before: u64) {
        if !self.marks.is_empty() || special_lanes(&signature.results, wave) != 0 {
            self.follow(step, signature, wave, special_before);
        }
    }

    #[inline(never)]
    fn follow(&mut self, step: &Step, signature: &Signature, wave: &Wave, special_before: u64) {
        let instruction = &step.site.instruction;
        let special = special_before | special_lanes(&signature.kept_inputs, wave);
        let finite_lanes =
            if signature.never_starts || special != 0 && mixes_lanes(instruction) { 0 } else { !special };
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
