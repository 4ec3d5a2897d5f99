//! The MODE register. Code is lowered for one value of it, so that handlers never test it.

use crate::value::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mode(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    pub fn from_bits(bits: u32) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero][bits as usize % 4]
    }
}

impl Mode {
    const DX10_CLAMP: u32 = 1 << 8;
    const IEEE: u32 = 1 << 9;
    const FP16_OVERFLOW: u32 = 1 << 23;
    pub const INDEXING: u32 = 1 << 27;
    pub const SKIP_VECTORS: u32 = 1 << 28;
    /// Where the depth of the fork and join stack lies.
    pub const STACK_SHIFT: u32 = 29;

    /// The value that a kernel starts with, from its COMPUTE_PGM_RSRC1.
    pub fn initial(rsrc1: u32) -> Mode {
        let moved = |bit: u32, to: u32| (rsrc1 >> bit & 1) * to;
        Mode(rsrc1 >> 12 & 0xff | moved(21, Self::DX10_CLAMP) | moved(23, Self::IEEE) | moved(26, Self::FP16_OVERFLOW))
    }

    /// f32 has its own two bits of each field; f16 and f64 share the next two.
    fn field(self, first_bit: u32, kind: Kind) -> u32 {
        self.0 >> (first_bit + if kind == Kind::F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, kind: Kind) -> Rounding {
        Rounding::from_bits(self.field(0, kind))
    }

    pub fn flushes_inputs(self, kind: Kind) -> bool {
        self.field(4, kind) & 1 == 0
    }

    pub fn flushes_results(self, kind: Kind) -> bool {
        self.field(4, kind) & 2 == 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.0 & Self::DX10_CLAMP != 0
    }

    pub fn ieee(self) -> bool {
        self.0 & Self::IEEE != 0
    }

    pub fn saturates_f16(self) -> bool {
        self.0 & Self::FP16_OVERFLOW != 0
    }

    pub fn indexes_registers(self) -> bool {
        self.0 & Self::INDEXING != 0
    }

    pub fn skips_vectors(self) -> bool {
        self.0 & Self::SKIP_VECTORS != 0
    }
}
