//! A decoded instruction. Operands stand by role, so that readers need not know the encodings.

use crate::{Class, Op};

/// Numbers in the scalar register file, as the operand fields encode them.
pub mod sreg {
    pub const FLAT_SCRATCH: u8 = 102;
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    pub const TTMP0: u8 = 108;
    pub const M0: u8 = 124;
    pub const NULL: u8 = 125;
    pub const EXEC: u8 = 126;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    /// Absent, or `off`.
    #[default]
    None,
    /// `count` scalar registers from `first`, which is an SGPR or one of [`sreg`].
    Scalar {
        first: u8,
        count: u8,
    },
    Vgpr {
        first: u8,
        count: u8,
    },
    Agpr {
        first: u8,
        count: u8,
    },
    /// An inline integer, -16 to 64.
    Int(i8),
    Float(InlineFloat),
    Literal(u32),
    Special(Special),
}

/// An inline constant, whose bits depend on the operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineFloat {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}

/// A source that is computed and not stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

impl Special {
    pub(crate) const ALL: [Special; 9] = {
        use Special::*;
        [SharedBase, SharedLimit, PrivateBase, PrivateLimit, PopsExitingWaveId, Vccz, Execz, Scc, LdsDirect]
    };

    pub(crate) fn code(self) -> u16 {
        [235, 236, 237, 238, 239, 251, 252, 253, 254][self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Special::SharedBase => "src_shared_base",
            Special::SharedLimit => "src_shared_limit",
            Special::PrivateBase => "src_private_base",
            Special::PrivateLimit => "src_private_limit",
            Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
            Special::Vccz => "src_vccz",
            Special::Execz => "src_execz",
            Special::Scc => "src_scc",
            Special::LdsDirect => "src_lds_direct",
        }
    }
}

/// How many operations an `s_waitcnt` leaves in flight: `vmcnt`, `expcnt` and `lgkmcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits(pub [u8; 3]);

impl Waits {
    /// A counter at its greatest value is not waited for.
    pub const NONE: Waits = Waits([63, 7, 15]);

    pub fn decode(field: u16) -> Self {
        Waits([field & 15 | field >> 14 << 4, field >> 4 & 7, field >> 8 & 15].map(|count| count as u8))
    }

    pub(crate) fn encode(self) -> u16 {
        let [vector, export, lgkm] = self.0.map(u16::from);
        vector & 15 | vector >> 4 << 14 | export << 4 | lgkm << 8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Mimg,
    Vintrp,
    Exp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    pub encoding: Encoding,
    /// Length in bytes, with any literal.
    pub size: u8,
    /// The result: of an ALU instruction, a load or a returning atomic. Also the register field of every SOPK
    /// instruction, even one that only reads it.
    pub dst: Operand,
    /// The lane mask that a compare, a carry-out or `v_div_scale` writes. VCC where the encoding implies it.
    pub mask_dst: Operand,
    /// For ALU instructions, the sources in assembly order, with an implied VCC and the constant of `v_madmk` and
    /// `v_madak` in their places. An accumulating destination is not repeated here. The literal of
    /// `s_setreg_imm32_b32` is `src[0]`. For stores and atomics, the data (and the second data of LDS operations).
    pub src: [Operand; 3],
    pub fields: Fields,
    /// The first 8 bytes, zero beyond `size`, for spellings that make no difference to execution.
    pub word: u64,
}

impl Instruction {
    /// Where a branch or call with a relative target goes, if this instruction is at `pc`.
    pub fn branch_target(&self, pc: u64) -> Option<u64> {
        match (self.op.class(), self.fields) {
            (Class::Branch, Fields::Immediate(words)) => Some(pc.wrapping_add_signed(4 + 4 * i64::from(words as i16))),
            _ => None,
        }
    }

    /// What it waits for, if it is an `s_waitcnt`.
    pub fn waits(&self) -> Option<Waits> {
        match (self.op, self.fields) {
            (Op::S_WAITCNT, Fields::Immediate(field)) => Some(Waits::decode(field)),
            _ => None,
        }
    }

    /// The wait states that it provides: one, unless it is an `s_nop`.
    pub fn wait_states(&self) -> u32 {
        match (self.op, self.fields) {
            (Op::S_NOP, Fields::Immediate(field)) => u32::from(field & 15) + 1,
            _ => 1,
        }
    }
}

/// What an encoding holds besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fields {
    None,
    /// The 16-bit field of SOPK and SOPP, and the mode of `s_set_gpr_idx_on`.
    Immediate(u16),
    /// Every vector ALU instruction but the matrix ones.
    Vector(Modifiers),
    Matrix(MatrixFields),
    Memory(MemoryFields),
}

/// In each mask, bit `i` belongs to `src[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// `neg`, or `neg_lo` of a packed instruction.
    pub neg: u8,
    /// `abs`, or `neg_hi` of a packed instruction: the same bits, which the `mix` instructions read as `abs`.
    pub abs: u8,
    /// Bit 3 belongs to the destination.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub clamp: bool,
    /// 0 for none, then `mul:2`, `mul:4`, `div:2`.
    pub omod: u8,
    /// The truth table of `v_bitop3`, which takes the place of `neg`, `abs` and `omod`.
    pub bitop3: u8,
    pub dpp: Option<Dpp>,
    pub sdwa: Option<Sdwa>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The 9-bit lane pattern.
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub bound_ctrl: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub src_sel: [Part; 2],
    pub sign_extend: [bool; 2],
    pub dst_sel: Part,
    pub dst_unused: Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Byte(u8),
    Word(u8),
    Dword,
}

/// What becomes of the destination's bits outside `dst_sel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    Pad,
    SignExtend,
    Preserve,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatrixFields {
    pub cbsz: u8,
    pub abid: u8,
    /// The f64 instructions of gfx942 and later read this as `neg`.
    pub blgp: u8,
    /// The scales of A and B, for `v_mfma_scale_*`.
    pub scale: [Operand; 2],
    /// The byte of each scale register: its `op_sel` bit, plus twice its `op_sel_hi` bit.
    pub scale_byte: [u8; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryFields {
    /// The vector address, offset, index, or index and offset.
    pub vaddr: Operand,
    /// `saddr`, `sbase` or the buffer resource.
    pub base: Operand,
    pub soffset: Operand,
    /// Sign-extended where the encoding is signed. LDS operations have `offset0` in its low byte, `offset1` above.
    pub offset: i32,
    pub offen: bool,
    pub idxen: bool,
    /// `sc0` from gfx942 on.
    pub glc: bool,
    /// `nt` from gfx942 on.
    pub slc: bool,
    /// `sc1` from gfx942 on.
    pub scc: bool,
    /// The data goes to or comes from LDS, not a register.
    pub lds: bool,
    pub gds: bool,
    pub tfe: bool,
    /// The data and number formats of a typed buffer access.
    pub dfmt: u8,
    pub nfmt: u8,
}
