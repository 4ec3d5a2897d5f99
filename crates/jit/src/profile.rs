//! What each segment has met so far. It only grows, so code is compiled again only a few times.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::layout::EXEC;
use crate::plan::Guard;
use crate::{Action, Address, Frame, Plan};

const WHOLE: u8 = 1;
const PARTIAL: u8 = 2;
/// How the addresses within each group lie. With both bits, they may lie anyhow.
const UNIFORM: u8 = 1;
const CONSECUTIVE: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    Uniform,
    Consecutive,
    Scattered,
}

/// A wave, just before a task.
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
}

impl Profile {
    /// With `expects_anything`, segments are compiled for all masks and addresses without waiting to meet them.
    pub fn new(plan: &Plan, expects_anything: bool) -> Profile {
        let cells = |count| (0..count).map(|_| AtomicU8::new(if expects_anything { 3 } else { 0 })).collect();
        Profile { masks: cells(plan.tasks.len()), patterns: cells(plan.tasks.iter().map(|it| it.guards.len()).sum()) }
    }

    /// Takes note of a task that has called back, and says whether that taught anything. `open` is told of each
    /// window that the task needs: its number, an address, the bytes from there, and whether they are written.
    pub fn learn(
        &self,
        plan: &Plan,
        number: u32,
        wave: &impl Registers,
        mut open: impl FnMut(usize, u64, u64, bool),
    ) -> bool {
        let (task, exec) = (plan.task(number), wave.pair(EXEC));
        match plan.steps[task.steps[0]].action {
            Action::Vector(_) => {}
            Action::LoadScalars(load) => {
                let address = wave.pair(load.base).wrapping_add(wave.slot(load.offset).into());
                let address = address.wrapping_add_signed(load.add.into()) & !3;
                open(Frame::window_of(number as usize, false), address, 4 * u64::from(load.dwords), false);
                return false;
            }
            _ => return false,
        }
        let mut is_news = note(&self.masks[number as usize], if exec == u64::MAX { WHOLE } else { PARTIAL });
        for guard in task.guards.iter().filter(|_| exec != 0) {
            let lane = |row: u16| u64::from(wave.row(row)[exec.trailing_zeros() as usize]);
            if exec == u64::MAX {
                is_news |= note(&self.patterns[guard.site], classify(guard, wave.row(guard.address.row())));
            }
            let address = match guard.address {
                Address::Lds { .. } => continue,
                Address::Based { row, base } => wave.pair(base).wrapping_add(lane(row)),
                Address::Wide { row } => lane(row) | lane(row + 1) << 32,
            };
            let (start, len) = (address.wrapping_add_signed(guard.span.start.into()), guard.span.len() as u64);
            open(guard.window(), start, len, guard.is_write);
        }
        is_news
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
    pub fn window(&self) -> usize {
        Frame::window_of(usize::MAX / 2 - self.site, self.is_write)
    }
}

fn note(cell: &AtomicU8, bits: u8) -> bool {
    cell.load(Relaxed) & bits != bits && cell.fetch_or(bits, Relaxed) & bits != bits
}

fn classify(guard: &Guard, addresses: &[u32; 64]) -> u8 {
    let has_stride = |stride: u32| {
        (0..64).all(|lane| addresses[lane].wrapping_sub(addresses[lane & !7]) == lane as u32 % 8 * stride)
    };
    let is_packable = guard.bytes >= if guard.is_write { 4 } else { 1 };
    match () {
        _ if !guard.is_write && has_stride(0) => UNIFORM,
        _ if is_packable && has_stride(guard.bytes.into()) => CONSECUTIVE,
        _ => UNIFORM | CONSECUTIVE,
    }
}
