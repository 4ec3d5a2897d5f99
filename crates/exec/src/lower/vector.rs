//! Vector ALU instructions: the order in which operand selection and modifiers surround the operation.

use wavetank_isa::{Encoding, Modifiers, Op, Operand, Part, Unused, sreg};

use super::operands::{DESTINATION, Uniform, dword_of, is_vector, register_count};
use super::{Lowered, Lowerer};
use crate::lanewise::{Alu, Denormals, Layout};
use crate::micro_op::Args;
use crate::mode::Rounding;
use crate::native::Form;
use crate::value::Kind;

/// A source as the operation should see it.
#[derive(Clone, Copy)]
struct Input {
    operand: Operand,
    kind: Kind,
    /// Its place in the instruction, for register indexing and DPP.
    position: usize,
    part: Part,
    sign_extend: bool,
    abs: bool,
    neg: bool,
}

fn bit(mask: u8, position: usize) -> bool {
    mask >> position & 1 != 0
}

impl Lowerer<'_> {
    pub(super) fn vector_alu(&mut self, alu: Alu) -> Lowered {
        let modifiers = self.modifiers();
        let inputs = self.inputs(&alu, &modifiers);
        let is_move = matches!(self.instruction.op, Op::V_MOV_B32 | Op::V_MOV_B64 | Op::V_ACCVGPR_WRITE_B32);
        let result = match alu.layout {
            Layout::Plain if is_move => self.prepare(inputs[0], &alu)?,
            Layout::Plain => self.compute(&alu, inputs, modifiers.bitop3.into())?,
            Layout::Packed if alu.result == Kind::F32 => return self.packed_dwords(&alu, inputs),
            Layout::Packed => self.packed_words(&alu, inputs)?,
            Layout::PicksDwords => {
                let pick = |input: Input| {
                    let operand = dword_of(input.operand, bit(modifiers.op_sel, input.position).into());
                    Input { operand, abs: false, ..input }
                };
                self.compute(&alu, inputs.map(pick), 0)?
            }
            Layout::EachDword => return self.each_dword(&alu, inputs),
            Layout::Mixed { half } => return self.mixed(&alu, inputs, half),
        };
        if alu.writes_exec {
            let mask = self.scalar_destination(self.instruction.mask_dst, 2)?;
            self.copy_pair(sreg::EXEC, Uniform::slot(mask));
        }
        if alu.result == Kind::None {
            return Ok(());
        }
        let destination = self.indexed(self.instruction.dst, alu.result.dwords(), DESTINATION)?;
        let result = match modifiers.sdwa {
            Some(sdwa) if sdwa.dst_unused == Unused::Preserve => self.insert(result, sdwa.dst_sel, destination),
            Some(sdwa) => self.place(result, sdwa.dst_sel, sdwa.dst_unused == Unused::SignExtend),
            None if !alu.result.is_16_bits() || alu.layout == Layout::Packed => result,
            None if bit(modifiers.op_sel, DESTINATION) => self.insert(result, Part::Word(1), destination),
            None if alu.keeps_other_half => self.insert(result, Part::Word(0), destination),
            None => result,
        };
        self.deliver(result, destination, alu.result.dwords());
        Ok(())
    }

    fn inputs(&self, alu: &Alu, modifiers: &Modifiers) -> [Input; 4] {
        let [a, b, c] = self.instruction.src;
        // The only fourth source is the VCC that `v_div_fmas` implies.
        let operands = [a, b, c, Operand::Scalar { first: sreg::VCC, count: 2 }];
        let mut inputs: [Input; 4] = std::array::from_fn(|position| {
            let kind = alu.sources[if alu.reversed && position < 2 { 1 - position } else { position }];
            let is_high = kind.is_16_bits() && bit(modifiers.op_sel, position);
            let sdwa = modifiers.sdwa.filter(|_| position < 2);
            Input {
                operand: operands[position],
                kind,
                position,
                part: sdwa.map_or(if is_high { Part::Word(1) } else { Part::Dword }, |sdwa| sdwa.src_sel[position]),
                sign_extend: sdwa.is_some_and(|sdwa| sdwa.sign_extend[position]),
                abs: bit(modifiers.abs, position),
                neg: bit(modifiers.neg, position),
            }
        });
        if alu.accumulates {
            inputs[2] = Input { operand: self.instruction.dst, position: DESTINATION, ..inputs[2] };
        }
        inputs
    }

    /// The low or the high half of a packed instruction's source: which half to read, and whether to negate it.
    fn half_of(&self, input: Input, half: u8) -> (u8, bool) {
        let modifiers = self.modifiers();
        match half {
            0 => (bit(modifiers.op_sel, input.position).into(), input.neg),
            _ if self.instruction.encoding != Encoding::Vop3p => (1, input.abs),
            _ => (bit(modifiers.op_sel_hi, input.position).into(), input.abs),
        }
    }

    fn packed_words(&mut self, alu: &Alu, inputs: [Input; 4]) -> Lowered<u16> {
        let mut halves = [0; 2];
        for half in 0..2 {
            let inputs = inputs.map(|input| {
                let (word, neg) = self.half_of(input, half);
                Input { part: Part::Word(word), neg, abs: false, ..input }
            });
            halves[usize::from(half)] = self.compute(alu, inputs, 0)?;
        }
        Ok(self.insert(halves[1], Part::Word(1), halves[0]))
    }

    fn packed_dwords(&mut self, alu: &Alu, inputs: [Input; 4]) -> Lowered {
        let [low, high] = [0, 1].map(|half| {
            inputs.map(|input| {
                let (dword, neg) = self.half_of(input, half);
                Input { operand: dword_of(input.operand, dword), neg, abs: false, ..input }
            })
        });
        let destination = self.indexed(self.instruction.dst, 2, DESTINATION)?;
        let first = dword_of(self.instruction.dst, 0);
        let is_still_needed = self.context.index != 0 || high.iter().any(|input| input.operand == first);
        let low = self.compute(alu, low, 0)?;
        if !is_still_needed {
            self.deliver(low, destination, 1);
        }
        let high = self.compute(alu, high, 0)?;
        self.deliver(high, destination + 1, 1);
        if is_still_needed {
            self.deliver(low, destination, 1);
        }
        Ok(())
    }

    fn each_dword(&mut self, alu: &Alu, mut inputs: [Input; 4]) -> Lowered {
        let (dwords, addends) = (register_count(self.instruction.dst), inputs[2].operand);
        let mut results = Vec::new();
        for dword in 0..dwords {
            inputs[2].operand = dword_of(addends, dword as u8);
            results.push(self.compute(alu, inputs, dword.into())?);
        }
        let destination = self.indexed(self.instruction.dst, dwords, DESTINATION)?;
        (destination..).zip(results).for_each(|(row, result)| self.deliver(result, row, 1));
        Ok(())
    }

    fn mixed(&mut self, alu: &Alu, inputs: [Input; 4], half: Option<u32>) -> Lowered {
        let modifiers = self.modifiers();
        let inputs = inputs.map(|input| match input.position < 3 && bit(modifiers.op_sel_hi, input.position) {
            true => Input { kind: Kind::F16, part: Part::Word(bit(modifiers.op_sel, input.position).into()), ..input },
            false => input,
        });
        let destination = self.indexed(self.instruction.dst, 1, DESTINATION)?;
        let mut result = self.compute(&if half.is_some() { alu.with_half_result() } else { *alu }, inputs, 0)?;
        if let Some(half) = half {
            result = self.insert(result, Part::Word(half as u8), destination);
        }
        self.deliver(result, destination, 1);
        Ok(())
    }

    /// Emits the operation with all that comes before and after it. Returns the temporary that holds the result.
    fn compute(&mut self, alu: &Alu, inputs: [Input; 4], parameter: u64) -> Lowered<u16> {
        let mut inputs = inputs;
        if alu.reversed {
            inputs.swap(0, 1);
        }
        let saturating = alu.saturating.filter(|_| self.modifiers().clamp);
        let is_uniform = |index: usize| self.is_plain_scalar(&inputs[index], alu);
        let uniform = (0..3).filter(|&index| is_uniform(index)).fold(0, |mask, index| mask | 1 << index);
        let form =
            alu.uniform_forms[uniform].and_then(|form| form.on(self.settings.host)).filter(|_| saturating.is_none());
        let handler = saturating.or(form).unwrap_or(alu.handler);
        let (mut src, mut imm) = ([0; 4], [parameter, 0, 0]);
        for (index, input) in inputs.into_iter().enumerate() {
            if form.is_some() && bit(uniform as u8, index) {
                let value = self.uniform(input.operand, input.kind)?;
                (src[index], imm[index]) = (value.slot.into(), value.constant);
            } else {
                src[index] = self.prepare(input, alu)?;
            }
        }
        let dst = self.temporary_rows(alu.result.dwords());
        let mask_dst =
            self.scalar_destination(if alu.makes_mask { self.instruction.mask_dst } else { Operand::None }, 2)?;
        let rounding = if alu.rounds { self.context.mode.rounding(alu.result) } else { Rounding::NearestEven };
        if rounding != Rounding::NearestEven {
            self.set_host_rounding(rounding);
        }
        self.produce(handler, Args { dst, src, mask_dst, imm, ..self.args() });
        if saturating.is_none() {
            self.describe(Form::Meaning { uniform: if form.is_some() { uniform as u8 } else { 0 } });
        }
        if rounding != Rounding::NearestEven {
            self.set_host_rounding(Rounding::NearestEven);
        }
        Ok(match alu.result {
            Kind::F16Pair | Kind::Bf16Pair => self.finish_pair(dst, alu),
            kind if kind.is_float() => self.finish_float(dst, alu, rounding),
            _ => dst,
        })
    }

    /// Whether a source is the same in every lane, and reaches the operation unchanged.
    fn is_plain_scalar(&self, input: &Input, alu: &Alu) -> bool {
        let is_whole = matches!(input.kind, Kind::Int32 | Kind::Uint64 | Kind::Int64 | Kind::F32 | Kind::F64);
        let is_changed = input.abs || input.neg || input.part != Part::Dword || self.flushes_input(input.kind, alu);
        is_whole && !is_changed && !is_vector(input.operand)
    }

    fn flushes_input(&self, kind: Kind, alu: &Alu) -> bool {
        kind.is_float() && alu.denormals.flushes(self.context.mode.flushes_inputs(kind))
    }

    /// Returns the row, or for a mask the slot, that the operation reads.
    fn prepare(&mut self, input: Input, alu: &Alu) -> Lowered<u16> {
        let Input { operand, kind, position, .. } = input;
        match kind {
            Kind::None | Kind::Parameter | Kind::LaneId => return Ok(0),
            Kind::Flag => return self.mask(operand).map(u16::from),
            _ => {}
        }
        let mut row = self.fetch(operand, kind, position)?;
        if let Some(dpp) = self.modifiers().dpp.filter(|_| position == 0 && is_vector(operand)) {
            row = self.move_between_lanes(row, kind.dwords(), dpp)?;
        }
        let flushes = self.flushes_input(kind, alu);
        let mut sign = if kind.is_16_bits() { 1 << 15 } else { 1 << 31 };
        match (kind, input.part) {
            (Kind::F16Pair | Kind::Bf16Pair, _) => return Ok(self.arrange_pair(row, input)),
            (Kind::Int16Pair, _) if self.instruction.encoding == Encoding::Vop3p => {
                return Ok(self.arrange_pair(row, input));
            }
            (Kind::F16, Part::Word(word)) if !flushes => (row, sign) = (self.widen(row, word), 1 << 31),
            (Kind::F16, part) => {
                row = self.extract(row, part, input.sign_extend);
                row = if flushes { self.flush(row, kind) } else { row };
                (row, sign) = (self.widen(row, 0), 1 << 31);
            }
            (_, Part::Word(0)) if kind.is_16_bits() => {}
            (_, part) => {
                row = if kind.dwords() == 1 { self.extract(row, part, input.sign_extend) } else { row };
                row = if flushes { self.flush(row, kind) } else { row };
            }
        }
        Ok(self.change_signs(row, kind.dwords(), sign * u32::from(input.abs), sign * u32::from(input.neg)))
    }

    /// Applies the packed modifiers to a source whose two halves the operation reads at once.
    fn arrange_pair(&mut self, mut row: u16, input: Input) -> u16 {
        let ((low, neg_low), (high, neg_high)) = (self.half_of(input, 0), self.half_of(input, 1));
        if (low, high) != (0, 1) {
            let copy = self.copy(row, 1);
            let (low, high) = (self.extract(copy, Part::Word(low), false), self.extract(row, Part::Word(high), false));
            row = self.insert(high, Part::Word(1), low);
        }
        self.change_signs(row, 1, 0, u32::from(neg_low) << 15 | u32::from(neg_high) << 31)
    }

    fn finish_pair(&mut self, row: u16, alu: &Alu) -> u16 {
        let row = if self.modifiers().clamp { self.clamp(row, alu.result) } else { row };
        let flushes = alu.denormals.flushes(self.context.mode.flushes_results(Kind::F16));
        if flushes && alu.result == Kind::F16Pair { self.flush(row, Kind::F16Pair) } else { row }
    }

    fn finish_float(&mut self, mut row: u16, alu: &Alu, rounding: Rounding) -> u16 {
        let (kind, mode, modifiers) = (alu.result, self.context.mode, self.modifiers());
        let flushes = alu.denormals.flushes(mode.flushes_results(kind));
        if modifiers.omod != 0 && mode.flushes_results(kind) && !mode.ieee() {
            row = self.scale(row, kind, modifiers.omod);
        }
        if modifiers.clamp {
            row = self.clamp(row, kind);
        }
        if kind == Kind::F16 {
            row = self.narrow(row, rounding);
        }
        if flushes { self.flush(row, kind) } else { row }
    }
}

impl Denormals {
    fn flushes(self, by_mode: bool) -> bool {
        self == Denormals::Flushed || self == Denormals::ByMode && by_mode
    }
}
