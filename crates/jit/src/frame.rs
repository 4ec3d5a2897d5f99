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

pub(crate) const MAX_GUARDS: usize = 12;
/// Each has a register of the host.
pub(crate) const MAX_GUARDS_OF_LOADS: usize = 5;
pub(crate) const MAX_STORED_ROWS: usize = 36;
pub(crate) const MAX_MASKS: usize = 8;
pub(crate) const MAX_INTERLEAVING: usize = 8;
pub(crate) const SPILL_SLOTS: usize = 1024;
pub(crate) const WARY_SEGMENTS: usize = 256;
const WINDOWS: usize = 4096;
const MAX_WAVES: usize = 16;

/// Addresses that may be touched.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Window {
    pub start: u64,
    pub end: u64,
}

impl Window {
    /// The part that generated code can use for an address. It reckons in dwords, so a window has less than 2 GiB, and
    /// keeps further from a multiple of 4 GiB than any instruction's offset reaches.
    pub fn around(self, address: u64) -> Window {
        const MARGIN: u64 = 1 << 13;
        const REACH: u64 = 1 << 29;
        let page = address >> 32 << 32;
        let start = self.start.max(page + MARGIN).max(address.saturating_sub(REACH));
        let end = self.end.min(page | ((1 << 32) - MARGIN)).min(address.saturating_add(REACH));
        if start < end { Window { start, end } } else { Window::default() }
    }
}

/// One of the waves that take turns inside generated code, from one barrier to the next.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Member {
    /// The addresses of its slots, its rows and the next member.
    pub slots: usize,
    pub rows: usize,
    pub next: usize,
    /// Where it goes on, in generated code and in its own. The first is zero once it has ended.
    pub resume: usize,
    pub pc: u64,
}

/// Generated code starts with `extern "sysv64" fn(frame: *mut Frame) -> Exit`.
#[repr(C, align(64))]
pub struct Frame {
    pub crew: [Member; MAX_WAVES],
    /// The address of the member that is running.
    pub member: usize,
    /// How many have yet to reach the barrier, counting that one.
    pub running: u32,
    /// How many then leave it, which is zero if the caller must decide that.
    pub released: u32,
    pub lds: Window,
    /// Instructions and surcharges are taken from it. A loop is left when it is spent.
    pub budget: i64,
    pub surcharge: u64,
    /// Set when a segment calls back because its addresses are not affine after all.
    pub was_misshapen: bool,
    /// An `extern "sysv64" fn(context: usize, task: u32) -> bool`, which does a task and says whether to go on.
    pub callback: usize,
    pub context: usize,
    /// The address of `sink`, where lanes that are switched off store.
    pub(crate) sink_address: usize,
    pub(crate) sink: [u64; 2],
    pub(crate) masks: [u64; MAX_MASKS],
    /// For how many more runs each segment assumes nothing of its operands. Those with distant numbers share a count.
    pub(crate) wariness: [u8; WARY_SEGMENTS],
    pub(crate) vectors: Vectors,
    /// Those with odd numbers must be writable.
    pub(crate) windows: [Window; WINDOWS],
    /// All from this number on are closed.
    pub(crate) opened: usize,
    /// The caller's note of how long they hold.
    pub lease: Option<u64>,
}

#[repr(C, align(64))]
pub(crate) struct Vectors {
    /// For each guard, how far each lane is from the start of its window. Then data that is about to be stored.
    pub kept: [[u32; 64]; MAX_GUARDS + MAX_STORED_ROWS],
    pub spills: [[u32; 8]; SPILL_SLOTS],
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Exit {
    /// The running member goes on elsewhere.
    Jump,
    /// Every member has ended or is at a barrier.
    Stopped,
    /// The callback said to stop.
    Called,
}

impl Frame {
    pub fn new() -> Box<Frame> {
        let mut frame = Box::new(Frame {
            crew: Default::default(),
            member: 0,
            running: 0,
            released: 0,
            lds: Window::default(),
            budget: 0,
            surcharge: 0,
            was_misshapen: false,
            callback: 0,
            context: 0,
            sink_address: 0,
            sink: [0; _],
            masks: [0; _],
            wariness: [0; _],
            vectors: Vectors { kept: [[0; _]; _], spills: [[0; _]; _] },
            windows: [Window::default(); _],
            opened: 0,
            lease: None,
        });
        frame.sink_address = (&raw mut frame.sink).expose_provenance();
        frame
    }

    pub fn open(&mut self, number: usize, window: Window) {
        self.windows[number] = window;
        self.opened = self.opened.max(number + 1);
    }

    pub fn close_windows(&mut self) {
        self.windows[..std::mem::take(&mut self.opened)].fill(Window::default());
    }

    /// The window of an access to global memory. Those with distant numbers share one, which costs only time.
    pub(crate) fn window_of(access: usize, is_write: bool) -> usize {
        (2 * access + usize::from(is_write)) % WINDOWS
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

pub(crate) fn kept(number: usize, ahead: usize) -> Mem {
    field!(vectors.kept).plus(256 * number + 32 * ahead).indexed(LANE, 4)
}

/// The same where only each group's first lane is kept.
pub(crate) fn kept_leader(number: usize, ahead: usize) -> Mem {
    field!(vectors.kept).plus(256 * number + 4 * ahead).indexed(GROUP, 4)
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
