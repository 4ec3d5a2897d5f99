//! What each segment has met so far. It only grows, so code is compiled again only a few times.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use crate::frame::{field, window};
use crate::layout::EXEC;
use crate::plan::Guard;
use crate::x86::Mem;
use crate::{Action, Address, Frame, Plan, Scalar, Task};

const WHOLE: u8 = 1;
const PARTIAL: u8 = 2;
const MISSHAPEN: u8 = 4;
/// How the addresses within each group lie. With both bits, they may lie anyhow.
const UNIFORM: u8 = 1;
const CONSECUTIVE: u8 = 2;

pub(crate) const MAX_STRIDE: u32 = 1 << 12;
const UNSEEN: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    Uniform,
    Consecutive,
    Scattered,
}

/// A wave, just before an instruction.
pub trait Registers {
    fn slot(&self, slot: u8) -> u32;
    fn row(&self, row: u16) -> &[u32; 64];

    fn pair(&self, slot: u8) -> u64 {
        u64::from(self.slot(slot)) | u64::from(self.slot(slot + 1)) << 32
    }
}

/// Workers share it, and write only what is new.
pub struct Profile {
    masks: Box<[AtomicU8]>,
    patterns: Box<[AtomicU8]>,
    /// One for each root.
    strides: Box<[AtomicU32]>,
}

impl Profile {
    /// With `expects_anything`, segments are compiled for all masks and addresses without waiting to meet them.
    pub fn new(plan: &Plan, expects_anything: bool) -> Profile {
        let cells = |count| (0..count).map(|_| AtomicU8::new(if expects_anything { 3 } else { 0 })).collect();
        let patterns = cells(plan.tasks.iter().map(|task| task.guards.len()).sum());
        let strides = plan.tasks.iter().flat_map(|task| &task.roots).map(|_| AtomicU32::new(UNSEEN)).collect();
        Profile { masks: cells(plan.tasks.len()), patterns, strides }
    }

    /// Takes note of a task that has called back, and says whether that taught anything.
    pub fn learn(&self, plan: &Plan, number: u32, wave: &impl Registers, was_misshapen: bool) -> bool {
        let task = plan.task(number);
        let mut seen = if wave.pair(EXEC) == u64::MAX { WHOLE } else { PARTIAL };
        for (&row, cell) in
            task.roots.iter().zip(&self.strides[task.first_root..]).filter(|_| wave.pair(EXEC) == u64::MAX)
        {
            let stride = wave.row(row)[1].wrapping_sub(wave.row(row)[0]);
            if stride > MAX_STRIDE
                || !has_stride(wave.row(row), stride)
                || ![UNSEEN, stride].contains(&cell.load(Relaxed))
            {
                seen |= MISSHAPEN;
            } else if cell.load(Relaxed) == UNSEEN {
                cell.store(stride, Relaxed);
            }
        }
        let is_segment = matches!(plan.steps[task.steps[0]].action, Action::Vector(_));
        is_segment && note(&self.masks[number as usize], seen | if was_misshapen { MISSHAPEN } else { 0 })
    }

    /// The same before each of its steps, of which `accesses` have been accesses. `open` is told of the window that
    /// the step needs: its number, an address, the bytes from there, and whether they are written.
    pub fn learn_step(
        &self,
        plan: &Plan,
        (number, step): (u32, usize),
        accesses: &mut usize,
        wave: &impl Registers,
        open: impl FnOnce(usize, u64, u64, bool),
    ) -> bool {
        let (task, exec) = (plan.task(number), wave.pair(EXEC));
        if let Action::LoadScalars(load) = plan.steps[step].action {
            let address = wave.pair(load.base).wrapping_add(wave.slot(load.offset).into());
            let address = address.wrapping_add_signed(load.add.into()) & !3;
            open(Frame::window_of(number as usize, false), address, 4 * u64::from(load.dwords), false);
            return false;
        }
        if exec == 0 || plan.steps[step].access().is_none() {
            return false;
        }
        let guard = &task.guards[task.guard_of_access[std::mem::replace(accesses, *accesses + 1)]];
        let lane = |row: u16| u64::from(wave.row(row)[exec.trailing_zeros() as usize]);
        let address = match guard.address {
            Address::Lds { .. } => None,
            Address::Based { row, base } => Some(wave.pair(base).wrapping_add(lane(row))),
            Address::InBuffer { row, resource, shift } => {
                let shift = match shift {
                    Scalar::Slot(slot) => wave.slot(slot),
                    Scalar::Constant(value) => value as u32,
                };
                Some((wave.pair(resource) << 16 >> 16) + u64::from(shift) + lane(row))
            }
            Address::Wide { row } => Some(lane(row) | lane(row + 1) << 32),
        };
        if let Some(start) = address.map(|it| it.wrapping_add_signed(guard.span.start.into())) {
            open(guard.window_number(), start, guard.span.len() as u64, guard.is_write);
        }
        exec == u64::MAX && note(&self.patterns[guard.site], classify(guard, wave.row(guard.address.row())))
    }

    pub(crate) fn strides(&self, number: usize, task: &Task) -> Option<Vec<u32>> {
        (self.masks[number].load(Relaxed) & MISSHAPEN == 0).then_some(())?;
        let strides = self.strides[task.first_root..][..task.roots.len()].iter().map(|cell| cell.load(Relaxed));
        strides.map(|stride| (stride != UNSEEN).then_some(stride)).collect()
    }

    /// Whether a segment has run with every lane, and whether with fewer.
    pub(crate) fn masks(&self, task: usize) -> (bool, bool) {
        let seen = self.masks[task].load(Relaxed);
        (seen & WHOLE != 0, seen & PARTIAL != 0)
    }

    pub(crate) fn pattern(&self, guard: &Guard) -> Pattern {
        match self.patterns[guard.site].load(Relaxed) {
            UNIFORM => Pattern::Uniform,
            CONSECUTIVE => Pattern::Consecutive,
            _ => Pattern::Scattered,
        }
    }
}

impl Guard {
    /// Scalar loads count upwards from the first window, so these count downwards from the last.
    fn window_number(&self) -> usize {
        Frame::window_of(usize::MAX / 2 - self.site, self.is_write)
    }

    /// Its start and its end.
    pub fn window(&self) -> [Mem; 2] {
        if self.address.is_in_lds() { [field!(lds.start), field!(lds.end)] } else { window(self.window_number()) }
    }
}

fn note(cell: &AtomicU8, bits: u8) -> bool {
    cell.load(Relaxed) & bits != bits && cell.fetch_or(bits, Relaxed) & bits != bits
}

fn has_stride(row: &[u32; 64], stride: u32) -> bool {
    let error = |lane: usize| row[lane].wrapping_sub(row[lane & !7]) ^ (lane as u32 % 8 * stride);
    (0..64).fold(0, |errors, lane| errors | error(lane)) == 0
}

fn classify(guard: &Guard, addresses: &[u32; 64]) -> u8 {
    let is_packable = guard.bytes >= if guard.is_write { 4 } else { 1 };
    match () {
        _ if !guard.is_write && has_stride(addresses, 0) => UNIFORM,
        _ if is_packable && has_stride(addresses, guard.bytes.into()) => CONSECUTIVE,
        _ => UNIFORM | CONSECUTIVE,
    }
}
