//! What generated code and its caller agree on.

use std::mem::offset_of;

use crate::x86::{Gpr, Mem, R12, R13, R14, R15, RBP, RBX, RCX};

/// A wave's slots are dwords, and its rows have 64 dwords.
pub mod layout {
    pub const EXEC: u8 = wavetank_isa::sreg::EXEC;
    /// It holds 0 or 1. Later slots are temporaries.
    pub const SCC: u8 = 132;
    /// Rows below this number are temporaries.
    pub const TEMPORARY_ROWS: u16 = 36;
}

pub(crate) const MAX_GUARDS: usize = 5;
pub(crate) const MAX_MASKS: usize = 8;
pub(crate) const MAX_INTERLEAVING: usize = 8;
pub(crate) const SPILL_SLOTS: usize = 1024;
const WINDOWS: usize = 256;

/// Addresses that may be touched.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Window {
    pub start: u64,
    pub end: u64,
}

/// Generated code starts with `extern "sysv64" fn(frame: *mut Frame, entry: *const u8) -> Exit`.
#[repr(C, align(64))]
pub struct Frame {
    /// The addresses of the wave's slots and rows.
    pub slots: usize,
    pub rows: usize,
    pub lds: Window,
    /// Instructions and surcharges are taken from it. A loop is left when it is spent.
    pub budget: i64,
    pub surcharge: u64,
    /// Where the wave goes on, after any exit but `Called`.
    pub pc: u64,
    /// An `extern "sysv64" fn(context: usize, task: u32) -> bool`, which does a task and says whether to go on.
    pub callback: usize,
    pub context: usize,
    /// The address of `sink`, where lanes that are switched off store.
    pub(crate) sink_address: usize,
    pub(crate) sink: [u64; 2],
    pub(crate) masks: [u64; MAX_MASKS],
    pub(crate) bases: [u64; MAX_GUARDS],
    pub(crate) vectors: Vectors,
    /// Those with odd numbers must be writable.
    pub windows: [Window; WINDOWS],
}

#[repr(C, align(64))]
pub(crate) struct Vectors {
    /// For each guard, how far each lane is from its base.
    pub offsets: [[u32; 64]; MAX_GUARDS],
    /// Data that is about to be scattered.
    pub staged: [[u32; 32]; MAX_INTERLEAVING],
    pub spills: [[u32; 8]; SPILL_SLOTS],
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Exit {
    Jump,
    Barrier,
    End,
    /// The callback said to stop.
    Called,
}

impl Frame {
    pub fn new() -> Box<Frame> {
        let vectors = Vectors { offsets: [[0; _]; _], staged: [[0; _]; _], spills: [[0; _]; _] };
        let (slots, rows, lds, budget, surcharge, pc, callback, context, sink, masks, bases) = Default::default();
        let (windows, sink_address) = ([Window::default(); _], 0);
        let mut frame = Box::new(Frame {
            slots,
            rows,
            lds,
            budget,
            surcharge,
            pc,
            callback,
            context,
            sink_address,
            sink,
            masks,
            bases,
            vectors,
            windows,
        });
        frame.sink_address = (&raw mut frame.sink).expose_provenance();
        frame
    }

    /// The window that an access uses. Sites share windows, which costs only time.
    pub(crate) fn window_of(site: usize, is_write: bool) -> usize {
        (2 * site + usize::from(is_write)) % WINDOWS
    }
}

pub(crate) const SLOTS: Gpr = RBX;
pub(crate) const ROWS: Gpr = R12;
pub(crate) const FRAME: Gpr = R13;
pub(crate) const BUDGET: Gpr = R15;
/// In a loop over groups: the group's first lane, its number, and the lanes that are still to do.
pub(crate) const LANE: Gpr = RCX;
pub(crate) const GROUP: Gpr = RBP;
pub(crate) const REMAINING: Gpr = R14;

macro_rules! field {
    ($($path:tt)+) => {
        $crate::x86::Mem::at($crate::frame::FRAME, std::mem::offset_of!($crate::Frame, $($path)+) as i32)
    };
}
pub(crate) use field;

pub(crate) fn slot(number: u8) -> Mem {
    Mem::at(SLOTS, 4 * i32::from(number))
}

/// A row's dwords in the group that is `ahead` of the loop's.
pub(crate) fn row(number: u16, ahead: usize) -> Mem {
    Mem::at(ROWS, 256 * i32::from(number) + 32 * ahead as i32).indexed(LANE, 4)
}

pub(crate) fn offsets(guard: usize, ahead: usize) -> Mem {
    field!(vectors.offsets).plus(256 * guard + 32 * ahead).indexed(LANE, 4)
}

/// A mask's byte for a group.
pub(crate) fn mask_byte(number: u8, ahead: usize) -> Mem {
    slot(number).plus(ahead).indexed(GROUP, 1)
}

/// The start and the end.
pub(crate) fn window(number: usize) -> [Mem; 2] {
    let window = field!(windows).plus(number * size_of::<Window>());
    [window, window.plus(offset_of!(Window, end))]
}
