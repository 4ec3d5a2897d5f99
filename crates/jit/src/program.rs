//! What is compiled: instructions, with their operands and modifiers already lowered to rows and slots.

use wavetank_isa::Op;

use crate::Set;

pub struct Step {
    pub pc: u64,
    pub action: Action,
    /// The number of the step that follows, if any does.
    pub next: Option<usize>,
    /// Those of a scalar instruction or a call. A vector instruction's are read off its micro-ops.
    pub reads: Set,
    pub writes: Set,
    /// What it costs beyond one instruction.
    pub surcharge: u32,
}

pub enum Action {
    Nothing,
    Vector(Vec<VectorOp>),
    Scalar(ScalarOp),
    LoadScalars(ScalarLoad),
    /// The handlers do it. One that `crosses_lanes` may read lanes that are switched off.
    Call {
        crosses_lanes: bool,
    },
    /// Taken if the slots are zero, or if they are not.
    Branch {
        slot: u8,
        if_zero: bool,
        target: usize,
    },
    Jump {
        target: usize,
    },
    Barrier,
    End,
    /// The interpreter takes over before this instruction.
    Leave,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Slot(u8),
    Constant(u64),
}

/// One that works in place has the destination as its first source.
#[derive(Clone, Copy)]
pub struct ScalarOp {
    pub op: Op,
    pub dst: u8,
    pub sources: [Scalar; 2],
}

/// Reads at `base + offset + add`, less the two low bits.
#[derive(Clone, Copy)]
pub struct ScalarLoad {
    pub dst: u8,
    pub dwords: u8,
    pub base: u8,
    pub offset: Option<u8>,
    pub add: i32,
}

pub enum VectorOp {
    Arithmetic(Arithmetic),
    Access(Access),
}

/// It works on the lanes of EXEC.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub operation: Operation,
    /// In the instruction's order.
    pub sources: [Source; 4],
    pub dst: u16,
    pub dwords: u16,
    pub mask_dst: Option<u8>,
}

#[derive(Clone, Copy)]
pub enum Source {
    None,
    Rows { first: u16, dwords: u16 },
    Scalar { value: Scalar, dwords: u16 },
    Mask(u8),
}

#[derive(Clone, Copy)]
pub enum Operation {
    /// The core of an instruction: for one half if it is packed, and in f32 if it is on f16.
    Instruction {
        op: Op,
        is_ieee: bool,
    },
    Copy,
    Shift {
        left: u32,
        right: u32,
        is_signed: bool,
    },
    Insert {
        low: u32,
        mask: u32,
    },
    ChangeSigns {
        clear: u32,
        flip: u32,
    },
    Widen {
        low: u32,
    },
    Narrow,
    FlushF32,
}

pub struct Access {
    pub address: Address,
    pub transfer: Transfer,
    pub pieces: Vec<Piece>,
}

/// Where each lane is, before a piece's offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    Lds {
        row: u16,
    },
    /// A pair of slots, plus an unsigned row.
    Based {
        row: u16,
        base: u8,
    },
    /// A pair of rows.
    Wide {
        row: u16,
    },
    /// An unsigned row in the buffer that four slots describe, which a scalar moves.
    InBuffer {
        row: u16,
        resource: u8,
        shift: Scalar,
    },
}

impl Address {
    pub fn row(self) -> u16 {
        use Address::*;
        let (Lds { row } | Based { row, .. } | Wide { row } | InBuffer { row, .. }) = self;
        row
    }

    pub(crate) fn is_in_lds(self) -> bool {
        matches!(self, Address::Lds { .. })
    }

    pub(crate) fn registers(self) -> Set {
        match self {
            Address::Lds { row } => Set::rows(row, 1),
            Address::Based { row, base } => Set::rows(row, 1) | Set::slots(base, 2),
            Address::Wide { row } => Set::rows(row, 2),
            Address::InBuffer { row, resource, shift } => {
                Set::rows(row, 1) | Set::slots(resource, 4) | Source::Scalar { value: shift, dwords: 1 }.registers()
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Load {
        is_signed: bool,
    },
    Store,
    /// Adds dwords to the LDS, at an offset that is a multiple of four.
    Add,
}

/// 1, 2, 4, 8 or 16 bytes in a row.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: i32,
    pub bytes: u8,
    pub first_row: u16,
}

impl Piece {
    pub(crate) fn dwords(self) -> u16 {
        self.bytes.div_ceil(4).into()
    }
}

impl Access {
    pub(crate) fn is_write(&self) -> bool {
        !matches!(self.transfer, Transfer::Load { .. })
    }
}

impl VectorOp {
    pub(crate) fn reads(&self) -> Set {
        match self {
            VectorOp::Arithmetic(it) => it.sources.iter().fold(Set::EMPTY, |all, source| all | source.registers()),
            VectorOp::Access(it) if it.is_write() => it.address.registers() | data_rows(it),
            VectorOp::Access(it) => it.address.registers(),
        }
    }

    pub(crate) fn writes(&self) -> Set {
        match self {
            VectorOp::Arithmetic(it) => {
                Set::rows(it.dst, it.dwords) | it.mask_dst.map_or(Set::EMPTY, |slot| Set::slots(slot, 2))
            }
            VectorOp::Access(it) if it.is_write() => Set::EMPTY,
            VectorOp::Access(it) => data_rows(it),
        }
    }
}

fn data_rows(access: &Access) -> Set {
    access.pieces.iter().fold(Set::EMPTY, |all, piece| all | Set::rows(piece.first_row, piece.dwords()))
}

impl Source {
    pub(crate) fn registers(self) -> Set {
        match self {
            Source::Rows { first, dwords } => Set::rows(first, dwords),
            Source::Scalar { value: Scalar::Slot(slot), dwords } => Set::slots(slot, dwords),
            Source::Mask(slot) => Set::slots(slot, 2),
            Source::None | Source::Scalar { .. } => Set::EMPTY,
        }
    }
}

impl Action {
    /// Whether there is host code for it. Otherwise it must be a call.
    pub fn is_supported(&self) -> bool {
        match self {
            Action::Vector(ops) => ops.iter().all(|op| match op {
                VectorOp::Arithmetic(arithmetic) => crate::vector::is_supported(arithmetic),
                VectorOp::Access(_) => true,
            }),
            Action::Scalar(op) => crate::scalar::is_supported(op),
            _ => true,
        }
    }
}
