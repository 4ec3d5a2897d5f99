//! The opcode table: a row for each form that a mnemonic takes. `data/opcodes.txt` explains the columns.

use crate::{Class, Encoding, Isa, Schedule};

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

/// An encoding, with its SDWA, DPP and scaled extensions told apart. In alphabetical order, as `BY_OPCODE` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Ds,
    Exp,
    Flat,
    Global,
    Mimg,
    Mtbuf,
    Mubuf,
    Scratch,
    Smem,
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Vintrp,
    Vop1,
    Vop1Dpp,
    Vop1Sdwa,
    Vop2,
    Vop2Dpp,
    Vop2Sdwa,
    Vop3,
    Vop3p,
    Vop3pScale,
    Vopc,
    VopcDpp,
    VopcSdwa,
}

impl Form {
    pub(crate) fn encoding(self) -> Encoding {
        match self {
            Form::Ds => Encoding::Ds,
            Form::Exp => Encoding::Exp,
            Form::Flat => Encoding::Flat,
            Form::Global => Encoding::Global,
            Form::Mimg => Encoding::Mimg,
            Form::Mtbuf => Encoding::Mtbuf,
            Form::Mubuf => Encoding::Mubuf,
            Form::Scratch => Encoding::Scratch,
            Form::Smem => Encoding::Smem,
            Form::Sop1 => Encoding::Sop1,
            Form::Sop2 => Encoding::Sop2,
            Form::Sopc => Encoding::Sopc,
            Form::Sopk => Encoding::Sopk,
            Form::Sopp => Encoding::Sopp,
            Form::Vintrp => Encoding::Vintrp,
            Form::Vop1 | Form::Vop1Dpp | Form::Vop1Sdwa => Encoding::Vop1,
            Form::Vop2 | Form::Vop2Dpp | Form::Vop2Sdwa => Encoding::Vop2,
            Form::Vop3 => Encoding::Vop3,
            Form::Vop3p | Form::Vop3pScale => Encoding::Vop3p,
            Form::Vopc | Form::VopcDpp | Form::VopcSdwa => Encoding::Vopc,
        }
    }

    pub(crate) fn is_dpp(self) -> bool {
        matches!(self, Form::Vop1Dpp | Form::Vop2Dpp | Form::VopcDpp)
    }

    pub(crate) fn is_sdwa(self) -> bool {
        matches!(self, Form::Vop1Sdwa | Form::Vop2Sdwa | Form::VopcSdwa)
    }

    /// What a mnemonic may end with to ask for this form.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            _ if self.is_dpp() => "_dpp",
            _ if self.is_sdwa() => "_sdwa",
            Form::Vop3 | Form::Vop3p | Form::Vop3pScale => "_e64",
            _ => "_e32",
        }
    }

    /// The bits that identify it, and the place of its opcode.
    fn identity(self) -> (u64, u32) {
        match self.encoding() {
            Encoding::Sop1 => (0xbe80_0000, 8),
            Encoding::Sop2 => (0x8000_0000, 23),
            Encoding::Sopc => (0xbf00_0000, 16),
            Encoding::Sopk => (0xb000_0000, 23),
            Encoding::Sopp => (0xbf80_0000, 16),
            Encoding::Smem => (0xc000_0000, 18),
            Encoding::Vop1 => (0x7e00_0000, 9),
            Encoding::Vop2 => (0, 25),
            Encoding::Vopc => (0x7c00_0000, 17),
            Encoding::Vop3 => (0xd000_0000, 16),
            Encoding::Vop3p => (0xd380_0000, 16),
            Encoding::Ds => (0xd800_0000, 17),
            Encoding::Flat => (0xdc00_0000, 18),
            Encoding::Scratch => (0xdc00_4000, 18),
            Encoding::Global => (0xdc00_8000, 18),
            Encoding::Mubuf => (0xe000_0000, 18),
            Encoding::Mtbuf => (0xe800_0000, 15),
            Encoding::Mimg => (0xf000_0000, 18),
            Encoding::Vintrp => (0xd400_0000, 16),
            Encoding::Exp => (0xc400_0000, 0),
        }
    }

    /// In bytes, without a literal.
    pub(crate) fn size(self) -> u8 {
        use Form::*;
        match self {
            Sop1 | Sop2 | Sopc | Sopk | Sopp | Vintrp | Vop1 | Vop2 | Vopc => 4,
            Vop3pScale => 16,
            _ => 8,
        }
    }
}

pub(crate) struct Row {
    pub op: Op,
    pub form: Form,
    opcode: u16,
    targets: u16,
    first_slot: u16,
    slot_count: u8,
    schedule: u8,
    modifiers: u64,
    fixed_mask: u64,
    fixed_bits: u64,
}

impl Row {
    pub(crate) fn find(isa: Isa, form: Form, opcode: u16) -> Option<&'static Row> {
        let row = |index: &u16| &ROWS[usize::from(*index)];
        let first = BY_OPCODE.partition_point(|index| (row(index).form, row(index).opcode) < (form, opcode));
        let same_opcode = BY_OPCODE[first..].iter().map(row).take_while(|row| (row.form, row.opcode) == (form, opcode));
        same_opcode.into_iter().find(|row| row.is_on(isa))
    }

    pub(crate) fn is_on(&self, isa: Isa) -> bool {
        self.targets & target(isa) != 0
    }

    /// The operands, in assembly order.
    pub(crate) fn slots(&self) -> &'static [Slot] {
        &SLOTS[self.first_slot.into()..][..self.slot_count.into()]
    }

    /// An instruction with no operand or modifier set.
    pub(crate) fn blank(&self) -> u64 {
        let (identity, opcode_at) = self.form.identity();
        identity | u64::from(self.opcode) << opcode_at | self.fixed_bits
    }

    /// What LLVM prints after the mnemonic.
    pub(crate) fn suffix(&self) -> &'static str {
        if self.has(has::SUFFIX) { self.form.suffix() } else { "" }
    }

    pub(crate) fn schedule(&self) -> Schedule {
        SCHEDULES[usize::from(self.schedule)]
    }

    /// A bit for each source.
    pub(crate) fn source_mask(&self) -> u8 {
        self.slots().iter().filter_map(|slot| slot.role.source_index()).map(|index| 1 << index).sum()
    }

    pub(crate) fn has_role(&self, role: Role) -> bool {
        self.slots().iter().any(|slot| slot.role == role)
    }

    /// Whether it has any of these modifiers.
    pub(crate) fn has(&self, modifiers: u64) -> bool {
        self.modifiers & modifiers != 0
    }

    /// For a modifier that each of `count` operands can have, a bit for each that does.
    pub(crate) fn having(&self, first_operands_modifier: u64, count: u32) -> u8 {
        (self.modifiers >> first_operands_modifier.trailing_zeros()) as u8 & ((1 << count) - 1)
    }

    pub(crate) fn allows(&self, word: u64) -> bool {
        word & self.fixed_mask == self.fixed_bits
    }

    pub(crate) fn fixes_bit(&self, bit: u32) -> bool {
        self.fixed_mask >> bit & 1 != 0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub role: Role,
    pub accepts: u16,
    pub count: u8,
    pub constants: Constants,
}

impl Slot {
    pub(crate) fn accepts(self, any_of: u16) -> bool {
        self.accepts & any_of != 0
    }

    pub(crate) fn is_implied_vcc(self) -> bool {
        self.accepts == 0
    }

    /// The constant of `v_madmk_f32` and its like, which no field announces.
    pub(crate) fn is_implied_literal(self) -> bool {
        self.accepts == accepts::LITERAL
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Dst,
    Mask,
    Src0,
    Src1,
    Src2,
    Vaddr,
    Base,
    Soffset,
}

impl Role {
    pub(crate) fn source_index(self) -> Option<usize> {
        [Role::Src0, Role::Src1, Role::Src2].iter().position(|source| *source == self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Constants {
    B32,
    B64,
    F64,
    I16,
    F16,
    Bf16,
    PkF16,
    PkBf16,
}

/// Gives each name the next bit.
macro_rules! flags {
    ($type:ty, $bit:expr;) => {};
    ($type:ty, $bit:expr; $name:ident $($rest:ident)*) => {
        pub(crate) const $name: $type = 1 << $bit;
        flags!($type, ($bit + 1); $($rest)*);
    };
}

pub(crate) mod accepts {
    flags!(u16, 0; VGPR AGPR ONLY_EVEN SCALAR M0 EXEC INLINE LITERAL LDS_DIRECT);
}

/// Modifiers, named as in the assembly, and these properties:
///
/// - `NEG_LO_HI`: the `neg` and `abs` bits are `neg_lo` and `neg_hi`.
/// - `ANY_LANES`: DPP allows patterns other than `row_newbcast`.
/// - `FORMATS`: `cbsz` and `blgp` are the formats of A and B, and decide their widths.
/// - `COMPARES`: the atomic's data is twice as wide as its result.
/// - `SUFFIX`: the mnemonic ends with the name of its form.
pub(crate) mod has {
    flags!(u64, 0;
        NEG0 NEG1 NEG2 ABS0 ABS1 ABS2 SEXT0 SEXT1 OP_SEL0 OP_SEL1 OP_SEL2 OP_SEL3 OP_SEL_HI NEG_LO_HI CLAMP OMOD
        BITOP3 FI DST_SEL ANY_LANES CBSZ ABID BLGP BLGP_NEGATES FORMATS
        GLC SLC SCC LDS TO_LDS GDS TFE OFFSET TWO_OFFSETS ATOMIC COMPARES SUFFIX
    );
}

const fn target(isa: Isa) -> u16 {
    1 << isa as u16
}

const GFX_900: u16 = target(Isa::Gfx900);
const GFX_904: u16 = target(Isa::Gfx904);
const GFX_906: u16 = target(Isa::Gfx906);
const GFX_908: u16 = target(Isa::Gfx908);
const GFX_90A: u16 = target(Isa::Gfx90a);
const GFX_942: u16 = target(Isa::Gfx942);
const GFX_950: u16 = target(Isa::Gfx950);
const GFX_9_GENERIC: u16 = target(Isa::Gfx9Generic);
const GFX_9_4_GENERIC: u16 = target(Isa::Gfx9_4Generic);
const GFX_ALL: u16 = u16::MAX;

/// An op's name and rows end where the next entry's begin, so `OPS` has one entry more than there are ops.
struct OpInfo {
    name_start: u16,
    first_row: u16,
    class: Class,
}

const fn info(name_start: u16, first_row: u16, class: Class) -> OpInfo {
    OpInfo { name_start, first_row, class }
}

impl Op {
    /// LLVM's mnemonic, in lower case.
    pub fn name(self) -> &'static str {
        &NAMES[OPS[self as usize].name_start.into()..OPS[self as usize + 1].name_start.into()]
    }

    pub fn class(self) -> Class {
        OPS[self as usize].class
    }

    pub(crate) fn rows(self) -> &'static [Row] {
        &ROWS[OPS[self as usize].first_row.into()..OPS[self as usize + 1].first_row.into()]
    }
}
