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
/// A quicker guard has failed, though the addresses may be good.
const WHOLE_MISSHAPEN: u8 = 4;
const PARTIAL_MISSHAPEN: u8 = 8;
/// What the addresses within a group have been seen not to be.
const NOT_UNIFORM: u8 = 1;
const NOT_CONSECUTIVE: u8 = 2;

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
    /// For each site, with partial and with whole waves.
    patterns: Box<[AtomicU8]>,
    /// One for each root.
    strides: Box<[AtomicU32]>,
    pub(crate) expects_anything: bool,
}

impl Profile {
    /// With `expects_anything`, segments are compiled for all masks and addresses without waiting to meet them.
    pub fn new(plan: &Plan, expects_anything: bool) -> Profile {
        let cells = |count| (0..count).map(|_| AtomicU8::new(if expects_anything { 3 } else { 0 })).collect();
        let patterns = cells(2 * plan.sites);
        let strides = plan.tasks.iter().flat_map(|task| &task.roots).map(|_| AtomicU32::new(UNSEEN)).collect();
        Profile { masks: cells(plan.tasks.len()), patterns, strides, expects_anything }
    }

    /// Takes note of a task that has called back, and says whether that taught anything.
    pub fn learn(&self, plan: &Plan, number: u32, wave: &impl Registers, was_misshapen: bool) -> bool {
        let (task, is_whole) = (plan.task(number), wave.pair(EXEC) == u64::MAX);
        let (seen, misshapen) = if is_whole { (WHOLE, WHOLE_MISSHAPEN) } else { (PARTIAL, PARTIAL_MISSHAPEN) };
        let is_affine = |(&row, cell): (&u16, &AtomicU32)| {
            let stride = wave.row(row)[1].wrapping_sub(wave.row(row)[0]);
            let known =
                cell.try_update(Relaxed, Relaxed, |it| (it == UNSEEN).then_some(stride)).err().unwrap_or(stride);
            stride <= MAX_STRIDE && stride == known && has_stride(wave.row(row), u64::MAX, stride)
        };
        let is_misshapen =
            was_misshapen || is_whole && !task.roots.iter().zip(&self.strides[task.first_root..]).all(is_affine);
        let is_segment = matches!(plan.steps[task.steps[0]].action, Action::Vector(_));
        is_segment && note(&self.masks[number as usize], seen | if is_misshapen { misshapen } else { 0 })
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
            let address = wave.pair(load.base).wrapping_add(load.offset.map_or(0, |it| wave.slot(it).into()));
            let address = address.wrapping_add_signed(load.add.into()) & !3;
            open(Frame::window_of(task.window, false), address, 4 * u64::from(load.dwords), false);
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
        let unless =
            |stride: u8, bit| if has_stride(wave.row(guard.address.row()), exec, stride.into()) { 0 } else { bit };
        let cell = &self.patterns[2 * guard.site + usize::from(exec == u64::MAX)];
        cell.load(Relaxed) != NOT_UNIFORM | NOT_CONSECUTIVE
            && note(cell, unless(0, NOT_UNIFORM) | unless(guard.bytes, NOT_CONSECUTIVE))
    }

    pub(crate) fn strides(&self, number: usize, task: &Task) -> Option<Vec<u32>> {
        (self.masks[number].load(Relaxed) & WHOLE_MISSHAPEN == 0).then_some(())?;
        let strides = self.strides[task.first_root..][..task.roots.len()].iter().map(|cell| cell.load(Relaxed));
        strides.map(|stride| (stride <= MAX_STRIDE).then_some(stride)).collect()
    }

    /// Whether a segment has run with every lane, and whether with fewer.
    pub(crate) fn masks(&self, task: usize) -> (bool, bool) {
        let seen = self.masks[task].load(Relaxed);
        (seen & WHOLE != 0, seen & PARTIAL != 0)
    }

    pub(crate) fn pattern(&self, task: usize, guard: &Guard, is_whole: bool) -> Pattern {
        let ruled_out = self.patterns[2 * guard.site + usize::from(is_whole)].load(Relaxed);
        match () {
            _ if !is_whole && self.masks[task].load(Relaxed) & PARTIAL_MISSHAPEN != 0 => Pattern::Scattered,
            _ if ruled_out & NOT_UNIFORM == 0 && !guard.is_write => Pattern::Uniform,
            _ if ruled_out & NOT_CONSECUTIVE == 0 && guard.bytes >= if guard.is_write { 4 } else { 1 } => {
                Pattern::Consecutive
            }
            _ => Pattern::Scattered,
        }
    }
}

impl Guard {
    fn window_number(&self) -> usize {
        Frame::window_of(self.window, self.is_write)
    }

    /// Its start and its end.
    pub fn window(&self) -> [Mem; 2] {
        if self.address.is_in_lds() { [field!(lds.start), field!(lds.end)] } else { window(self.window_number()) }
    }
}

fn note(cell: &AtomicU8, bits: u8) -> bool {
    cell.load(Relaxed) & bits != bits && cell.fetch_or(bits, Relaxed) & bits != bits
}

fn has_stride(row: &[u32; 64], lanes: u64, stride: u32) -> bool {
    row.as_chunks::<8>().0.iter().zip(lanes.to_le_bytes()).all(|(group, lanes)| {
        let start = |lane: usize| group[lane].wrapping_sub(lane as u32 * stride);
        let first = start(lanes.trailing_zeros() as usize % 8);
        (0..8).fold(0, |errors, lane| errors | u8::from(start(lane) != first) << lane) & lanes == 0
    })
}
