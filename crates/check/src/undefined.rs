//! Follows values that nothing wrote, bit by bit, until one is used.
//!
//! No instruction has a rule of its own. One that touches undefined bits is tried with other values in their place,
//! and the bits of its results that change are undefined.

use foldhash::HashMap;
use wavetank_exec::{LANES, Slice, Understudy, Wave, lanes_of};
use wavetank_isa::{FIRST_VGPR, Instruction, Operand};

use crate::Kind;
use crate::code::{SiteId, is_named, memory_fields};
use crate::findings::{Details, Step};
use crate::ledger::Ledger;
use crate::registers::RegisterSet;

/// A scalar register has only the first.
pub(crate) type Bits = [u32; LANES];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Global,
    Lds,
    /// Compilers widen a load where that cannot fault, so an overrun counts only if the excess is used.
    BeyondAllocation,
    BeyondLds,
}

/// The read that an undefined value came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub site: SiteId,
    pub wave: u8,
    pub lane: u8,
    pub source: Source,
    pub address: u64,
    /// It has been more than copied, so storing it where the host can see it is a use.
    pub is_worked_on: bool,
}

#[derive(Clone)]
pub(crate) struct Doubt {
    pub bits: Bits,
    pub origin: Origin,
}

impl Doubt {
    fn is_in(&self, register: u16, lanes: u64) -> bool {
        if register < FIRST_VGPR { self.bits[0] != 0 } else { lanes_of(lanes).any(|lane| self.bits[lane] != 0) }
    }
}

impl Origin {
    /// `role` names the instruction that uses it.
    pub fn report(self, step: &mut Step, ledger: &Ledger, role: &'static str) {
        let (kind, what) = match self.source {
            Source::Global => (Kind::Uninitialized, "of an allocation, which nothing had written"),
            Source::Lds => (Kind::Uninitialized, "of the LDS, which nothing had written"),
            Source::BeyondAllocation => (Kind::OutOfBounds, "of an allocation, which is past its end"),
            Source::BeyondLds => (Kind::LdsOutOfBounds, "of the LDS, which is past its end"),
        };
        let (place, other) = (step.at(self.site, self.wave, Some(self.lane)), (role, step.here(None)));
        step.findings.add(kind, place, Some(other), || {
            let address = matches!(self.source, Source::Global | Source::BeyondAllocation).then_some(self.address);
            let allocation = address.and_then(|address| ledger.region_at(address));
            let offset = self.address - allocation.map_or(0, |region| region.start);
            Details { message: format!("read byte {offset} {what}, and used the value"), address, allocation }
        });
    }
}

/// A wave's registers that have undefined bits.
#[derive(Default)]
pub(crate) struct Undefined {
    registers: HashMap<u16, Doubt>,
    set: RegisterSet,
}

impl Undefined {
    #[inline]
    pub fn concerns(&self, step: &Step) -> bool {
        !self.registers.is_empty() && self.set.meets(&step.site.touched)
    }

    pub fn get(&self, register: u16) -> Option<&Doubt> {
        self.registers.get(&register)
    }

    fn put(&mut self, register: u16, doubt: Option<Doubt>) {
        let doubt = doubt.filter(|doubt| doubt.bits != [0; LANES]);
        self.set.set(register, doubt.is_some());
        match doubt {
            Some(doubt) => self.registers.insert(register, doubt),
            None => self.registers.remove(&register),
        };
    }

    /// These lanes of a register get a new value.
    pub fn overwrite(&mut self, register: u16, lanes: u64, new: Option<Doubt>) {
        let lanes = if register < FIRST_VGPR { 1 } else { lanes };
        let new = new.filter(|new| new.is_in(register, lanes));
        let Some(mut merged) = self.registers.remove(&register).or(new.clone()) else { return };
        lanes_of(lanes).for_each(|lane| merged.bits[lane] = new.as_ref().map_or(0, |new| new.bits[lane]));
        self.put(register, Some(Doubt { origin: new.map_or(merged.origin, |new| new.origin), ..merged }));
    }

    pub fn define_results(&mut self, step: &Step) {
        let written = step.site.instruction.writes().flat_map(Operand::registers);
        written.for_each(|register| self.overwrite(register, step.exec, None));
    }

    /// A value is blamed once.
    pub fn require(&mut self, step: &mut Step, ledger: &Ledger, operand: Operand, role: &'static str) {
        for register in operand.registers() {
            if let Some(doubt) = self.get(register).filter(|doubt| doubt.is_in(register, step.exec)) {
                doubt.origin.report(step, ledger, role);
                self.overwrite(register, step.exec, None);
            }
        }
    }

    pub fn before_access(&mut self, step: &mut Step, ledger: &Ledger) {
        let (fields, [data, second, _]) = (memory_fields(&step.site.instruction), step.site.instruction.src);
        for address in [fields.vaddr, fields.base, fields.soffset] {
            self.require(step, ledger, address, "the access that it addresses");
        }
        if step.site.atomic.is_some() {
            [data, second].into_iter().for_each(|data| self.require(step, ledger, data, "the atomic that uses it"));
        }
    }

    /// One defined lane that is set decides a test of VCC.
    pub fn before_branch(&mut self, step: &mut Step, ledger: &Ledger, wave: &Wave) {
        for operand in step.site.instruction.reads() {
            let has_defined_one = |register| {
                wave.register(register).iter().any(|value| value & !self.get(register).map_or(0, |it| it.bits[0]) != 0)
            };
            if operand != Operand::VCC || !operand.registers().any(has_defined_one) {
                self.require(step, ledger, operand, "the branch that depends on it");
            }
        }
        self.define_results(step);
    }

    pub fn before_arithmetic(
        &mut self,
        step: &mut Step,
        ledger: &Ledger,
        slice: &mut Slice,
        wave: &Wave,
        understudy: &mut Understudy,
    ) {
        let instruction = &step.site.instruction;
        if wave.indexes_registers() || is_named(instruction, &["s_movrel"]) {
            return *self = Self::default();
        }
        let lanes = if mixes_lanes(instruction) { u64::MAX } else { step.exec };
        let sources = instruction.reads().flat_map(Operand::registers);
        let sources = Vec::from_iter(sources.filter(|&it| self.get(it).is_some_and(|doubt| doubt.is_in(it, lanes))));
        let origins = sources.iter().map(|register| self.registers[register].origin);
        let origin = origins.max_by_key(|origin| origin.is_worked_on);
        let is_chosen_by_it = is_named(instruction, &["v_cndmask_", "s_cselect_", "s_cmov"])
            && instruction.reads().skip(2).chain([instruction.src[2], Operand::SCC]).any(|chooser| {
                chooser != instruction.src[0]
                    && chooser != instruction.src[1]
                    && sources.contains(&chooser.registers().start)
            });
        let results = Vec::from_iter(instruction.writes().flat_map(Operand::registers));
        let changes = self.changes(instruction, &results, slice, wave, understudy);
        let is_copy = !is_chosen_by_it && is_copy(instruction, &changes);
        for (register, bits) in results.into_iter().zip(changes) {
            let fresh = origin.map(|origin| Doubt {
                bits,
                origin: Origin { is_worked_on: origin.is_worked_on || !is_copy, ..origin },
            });
            let kept = self.get(register).map(|old| Doubt { bits, ..*old });
            self.put(register, fresh.clone().filter(|it| it.is_in(register, lanes)).or(kept).or(fresh));
        }
        self.require(step, ledger, Operand::EXEC, "the branch that depends on it");
    }

    /// The bits of each result that depend on undefined ones, those that it keeps from before included.
    fn changes(
        &self,
        instruction: &Instruction,
        results: &[u16],
        slice: &mut Slice,
        wave: &Wave,
        understudy: &mut Understudy,
    ) -> Vec<Bits> {
        let operands = instruction.reads().chain(instruction.writes()).chain([Operand::EXEC]);
        let inputs = Vec::from_iter(operands.flat_map(Operand::registers));
        let mut try_with = |stand_in: &dyn Fn(u16, usize, u32) -> u32| {
            for &register in &inputs {
                let values = understudy.register(register);
                values.copy_from_slice(wave.register(register));
                for (lane, (value, bits)) in
                    values.iter_mut().zip(self.get(register).iter().flat_map(|it| it.bits)).enumerate()
                {
                    *value = *value & !bits | stand_in(register, lane, *value) & bits;
                }
            }
            slice.rehearse(wave, understudy);
            Vec::from_iter(results.iter().map(|&register| understudy.register(register).to_vec()))
        };
        let actual = try_with(&|_, _, value| value);
        // Great and small numbers of each sign, in any format; and what would make a comparison equal.
        let stand_ins: [&dyn Fn(u16, usize, u32) -> u32; 5] = [
            &|_, _, value| !value,
            &|_, _, _| 0,
            &|_, _, _| 0x7f7f_7f7f,
            &|_, _, _| 0xc1c1_c1c1,
            &|register, lane, _| compared_with(instruction, wave, register, lane),
        ];
        let mut changes = vec![[0; LANES]; results.len()];
        for stand_in in &stand_ins[..4 + usize::from(is_named(instruction, &["v_cmp", "s_cmp_"]))] {
            for ((bits, tried), actual) in changes.iter_mut().zip(try_with(stand_in)).zip(&actual) {
                bits.iter_mut().zip(tried).zip(actual).for_each(|((bits, tried), actual)| *bits |= tried ^ actual);
            }
        }
        changes
    }
}

fn compared_with(instruction: &Instruction, wave: &Wave, register: u16, lane: usize) -> u32 {
    let [first, second, _] = instruction.src;
    let (own, other) = if first.registers().contains(&register) { (first, second) } else { (second, first) };
    match (other, register.wrapping_sub(own.registers().start)) {
        (Operand::Int(value), dword @ 0..=1) => (i64::from(value) >> (32 * dword)) as u32,
        (Operand::Literal(bits), 0) => bits,
        (_, dword) => {
            let values = other.registers().nth(dword.into()).map_or(&[][..], |other| wave.register(other));
            values.get(lane).or(values.first()).copied().unwrap_or(0)
        }
    }
}

pub(crate) fn mixes_lanes(instruction: &Instruction) -> bool {
    matches!(instruction.fields, wavetank_isa::Fields::Vector(modifiers) if modifiers.dpp.is_some())
        || !instruction.obeys_exec()
        || is_named(instruction, &["v_mfma", "v_smfmac", "ds_", "v_permlane"])
}

/// Compilers copy structures, and set their bit-fields, with these. A shift by less than a byte is arithmetic.
fn is_copy(instruction: &Instruction, changes: &[Bits]) -> bool {
    let verb = instruction.op.name().split_once('_').map_or("", |(_, rest)| rest);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| verb.starts_with(prefix));
    let moves = ["mov", "pk_mov", "accvgpr", "cndmask", "cselect", "cmov", "read", "writelane", "swap", "swizzle"];
    let are_bytes_whole =
        || changes.as_flattened().iter().flat_map(|bits| bits.to_le_bytes()).all(|it| it == 0 || it == 0xff);
    starts(&moves)
        || starts(&["perm", "bpermute", "pack", "and", "or", "bfi", "bitop3", "bitset"])
        || starts(&["lshl_or", "lshl_b", "lshlrev", "lshr", "ashr", "bfe", "align"]) && are_bytes_whole()
}
