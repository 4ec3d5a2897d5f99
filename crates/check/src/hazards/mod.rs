//! Dependencies that the hardware does not check, and that need so many wait states between two instructions.
//!
//! The rules are those of AMD's manuals. Where LLVM asks for fewer wait states than a manual, LLVM's number holds.

mod matrix;
mod rules;

use std::ops::Range;

use wavetank_isa::{Class, Fields, Instruction, Isa, Operand};

use crate::Kind;
use crate::code::{SiteId, is_named};
use crate::findings::Step;
use crate::registers::{first_shared, overlap};

/// No rule asks for more wait states, and none without a matrix instruction for more than `SHORT_REACH`.
const LONG_REACH: usize = 20;
const SHORT_REACH: usize = 5;

/// How an instruction uses an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Source(usize),
    /// The destination, as a source.
    Accumulator,
    Address,
    /// EXEC, VCC or M0, where it is not named.
    Implied,
    Written,
}

/// One operand of the later of two instructions.
struct Use<'a> {
    isa: Isa,
    instruction: &'a Instruction,
    role: Role,
    operand: Operand,
}

impl Use<'_> {
    fn meets(&self, operand: Operand) -> bool {
        overlap(&self.operand.registers(), &operand.registers())
    }

    fn is_written_by(&self, earlier: &Instruction) -> bool {
        earlier.writes().any(|written| self.meets(written))
    }

    fn is_named_read(&self) -> bool {
        matches!(self.role, Role::Source(_) | Role::Accumulator | Role::Address)
    }
}

fn is_vector_alu(instruction: &Instruction) -> bool {
    matches!(instruction.op.class(), Class::VectorAlu | Class::Transcendental | Class::Matrix)
}

fn is_matrix(instruction: &Instruction) -> bool {
    matches!(instruction.fields, Fields::Matrix(_))
}

fn uses(isa: Isa, instruction: &Instruction) -> impl Iterator<Item = Use<'_>> {
    let sources = (0..).zip(instruction.src).map(|(place, operand)| (Role::Source(place), operand));
    let named = instruction.src.iter().filter(|operand| !operand.registers().is_empty()).count();
    let others = instruction.reads().skip(named).map(|operand| match operand {
        _ if operand == instruction.dst && instruction.accumulates() => (Role::Accumulator, operand),
        _ if [Operand::EXEC, Operand::VCC, Operand::M0, Operand::SCC].contains(&operand) => (Role::Implied, operand),
        _ => (Role::Address, operand),
    });
    let all = sources.chain(others).chain(instruction.writes().map(|operand| (Role::Written, operand)));
    all.filter(|(_, operand)| !operand.registers().is_empty()).map(move |(role, operand)| Use {
        isa,
        instruction,
        role,
        operand,
    })
}

pub(crate) struct Hazard {
    /// How many instructions back the other one is, from zero.
    earlier: usize,
    needed: u32,
    found: u32,
    registers: Range<u16>,
    reason: &'static str,
}

/// The worst hazard between an instruction and those before it, of which the latest comes first.
fn worst<'a>(isa: Isa, later: &Instruction, before: impl Iterator<Item = &'a Instruction> + Clone) -> Option<Hazard> {
    let spaced = before.enumerate().scan(0, |found, (earlier, instruction)| {
        Some((earlier, instruction, std::mem::replace(found, *found + instruction.wait_states())))
    });
    let spaced = spaced.take_while(|(.., found)| *found < LONG_REACH as u32);
    let mut hazards = Vec::new();
    for (earlier, instruction, found) in spaced.clone().filter(|(_, it, _)| is_named(it, &["s_setreg_"])) {
        let rule = rules::after_setreg(instruction, later);
        hazards.extend(rule.map(|(needed, reason)| Hazard { earlier, needed, found, registers: 0..0, reason }));
    }
    for used in uses(isa, later) {
        // Only the last matrix instruction to write a register, and the last to read it, can still be at work on it.
        let (mut is_rewritten, mut is_reread) = (false, false);
        for (earlier, instruction, found) in spaced.clone() {
            let (writes, reads) = (used.meets(instruction.dst), used.meets(matrix::addend(instruction)));
            let rules = [
                rules::needed(instruction, &used),
                matrix::after_write(instruction, &used).filter(|_| !is_rewritten),
                matrix::after_read(instruction, &used).filter(|_| !is_reread),
            ];
            let hazard =
                |(needed, reason)| Hazard { earlier, needed, found, registers: used.operand.registers(), reason };
            hazards.extend(rules.into_iter().flatten().map(hazard));
            is_rewritten |= is_matrix(instruction) && writes;
            is_reread |= is_matrix(instruction) && reads;
        }
    }
    hazards.into_iter().filter(|it| it.found < it.needed).max_by_key(|it| it.needed - it.found)
}

/// A wave's last instructions.
pub(crate) struct History {
    sites: [SiteId; Self::LENGTH],
    count: usize,
    /// Fingerprints of the last six instructions, and of the last 21. Older ones are shifted out.
    short_path: u64,
    long_path: u64,
    since_matrix: u32,
}

impl History {
    const LENGTH: usize = 32;

    pub fn new() -> Self {
        Self { sites: [0; _], count: 0, short_path: 0, long_path: 0, since_matrix: u32::MAX }
    }

    #[inline]
    pub fn check(&mut self, step: &mut Step) {
        let site = step.site;
        let has_matrix = self.since_matrix < LONG_REACH as u32;
        let path = if has_matrix { self.long_path } else { self.short_path } | 1;
        if !site.safe_paths.get().contains(&path) {
            self.check_path(step, path, if has_matrix { LONG_REACH } else { SHORT_REACH });
        }
        self.sites[self.count % Self::LENGTH] = step.id;
        self.count += 1;
        self.short_path = self.short_path << 11 ^ site.fingerprint;
        self.long_path = self.long_path << 3 ^ site.fingerprint;
        self.since_matrix =
            if site.class == Class::Matrix { 0 } else { self.since_matrix.saturating_add(site.wait_states) };
    }

    #[cold]
    fn check_path(&self, step: &mut Step, path: u64, reach: usize) {
        let before = (0..self.count).rev().take(reach).map(|place| self.sites[place % Self::LENGTH]);
        let instructions = before.clone().map(|id| &step.code.site(id).instruction);
        let Some(Hazard { earlier, needed, found, registers, reason }) =
            worst(step.isa, &step.site.instruction, instructions)
        else {
            let [a, b, c, _] = step.site.safe_paths.get();
            return step.site.safe_paths.set([path, a, b, c]);
        };
        let earlier = self.sites[(self.count - 1 - earlier) % Self::LENGTH];
        let other = ("the earlier instruction", step.at(earlier, step.wave, None));
        step.findings.add(Kind::Hazard, step.here(None), Some(other), || {
            let mut operands = other.1.instruction.writes().chain(other.1.instruction.src).map(Operand::registers);
            let register = operands.find(|it| overlap(it, &registers)).map(|it| first_shared(&it, &registers));
            let reason = reason.replace("{}", &register.map(|it| it.to_string()).unwrap_or_default());
            let states = if needed == 1 { "state" } else { "states" };
            format!("{reason}, which needs {needed} wait {states} and has {found}; add `s_nop {}`", needed - found - 1)
        });
    }
}

#[cfg(test)]
mod tests;
