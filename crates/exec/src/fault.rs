//! Why a wave cannot go on.

use wavetank_isa::{Instruction, Op};

use crate::BadAccess;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    pub pc: u64,
    /// Absent when there was nothing to decode.
    pub instruction: Option<Instruction>,
    pub workgroup: [u32; 3],
    pub wave: u32,
    /// The lowest lane at fault, for a vector access.
    pub lane: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Memory(BadAccess),
    /// The program counter left mapped memory, or is not a multiple of four.
    Fetch,
    MisalignedAtomic {
        address: u64,
        len: u32,
    },
    /// An access beyond the `size` bytes of private memory that each lane has.
    Scratch {
        offset: u32,
        len: u32,
        write: bool,
        size: u32,
    },
    Illegal {
        word: u32,
    },
    /// An instruction that we do not execute, or not with this `feature`.
    Unsupported {
        op: Op,
        feature: Option<&'static str>,
    },
    /// The instruction names `register`, but the kernel descriptor allocates only `allocated` of that `file`.
    Register {
        file: char,
        register: u16,
        allocated: u16,
    },
    Trap {
        id: u8,
    },
}
