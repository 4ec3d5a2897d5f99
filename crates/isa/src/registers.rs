//! The registers that an instruction reads and writes, those that it does not name included.

use std::ops::Range;

use crate::{Class, Encoding, Fields, Instruction, Op, Operand, Special, sreg};

/// All registers have one numbering: the scalar ones as [`sreg`] has them, and then these.
pub const SCC: u16 = 253;
pub const FIRST_VGPR: u16 = 256;
pub const FIRST_AGPR: u16 = 512;
pub const REGISTERS: usize = 768;

impl Operand {
    pub const VCC: Operand = Operand::Scalar { first: sreg::VCC, count: 2 };
    pub const EXEC: Operand = Operand::Scalar { first: sreg::EXEC, count: 2 };
    pub const M0: Operand = Operand::Scalar { first: sreg::M0, count: 1 };
    pub const SCC: Operand = Operand::Special(Special::Scc);

    /// Empty for a constant.
    #[inline]
    pub fn registers(self) -> Range<u16> {
        let run = |base: u16, first: u8, count: u8| base + u16::from(first)..base + u16::from(first) + u16::from(count);
        match self {
            Operand::Scalar { first, count } => run(0, first, count),
            Operand::Vgpr { first, count } => run(FIRST_VGPR, first, count),
            Operand::Agpr { first, count } => run(FIRST_AGPR, first, count),
            Operand::Special(Special::Scc) => SCC..SCC + 1,
            Operand::Special(Special::Vccz) => Operand::VCC.registers(),
            Operand::Special(Special::Execz) => Operand::EXEC.registers(),
            _ => 0..0,
        }
    }
}

fn when(condition: bool, operand: Operand) -> Operand {
    if condition { operand } else { Operand::None }
}

fn only_registers(operands: impl IntoIterator<Item = Operand>) -> impl Iterator<Item = Operand> {
    operands.into_iter().filter(|operand| !operand.registers().is_empty())
}

impl Instruction {
    fn is_named(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.op.name().starts_with(prefix))
    }

    /// The register field of these SOPK instructions is a source.
    fn only_reads_dst(&self) -> bool {
        self.is_named(&["s_cmpk_", "s_setreg_", "s_cbranch_"])
    }

    /// Whether its result is a function of what the destination held.
    pub fn accumulates(&self) -> bool {
        self.is_named(&[
            "v_mac_",
            "v_fmac_",
            "v_pk_fmac_",
            "v_dot2c_",
            "v_dot4c_",
            "v_dot8c_",
            "v_smfmac_",
            "s_addk_",
            "s_mulk_",
        ]) || self.is_named(&["s_bitset", "s_cmov"])
            || self.swaps()
    }

    fn swaps(&self) -> bool {
        matches!(self.op, Op::V_SWAP_B32 | Op::V_PERMLANE16_SWAP_B32 | Op::V_PERMLANE32_SWAP_B32)
    }

    fn changes_exec(&self) -> bool {
        self.op.name().ends_with("exec_b64") || self.is_named(&["v_cmpx_"])
    }

    fn writes_scc(&self) -> bool {
        match self.encoding {
            Encoding::Sopc => self.is_named(&["s_cmp_", "s_bitcmp"]),
            Encoding::Sopk => self.is_named(&["s_cmpk_", "s_addk_"]),
            Encoding::Sop2 => !self.is_named(&["s_cselect_", "s_bfm_", "s_mul_", "s_pack_", "s_cbranch_", "s_rfe_"]),
            Encoding::Sop1 => {
                self.changes_exec() || self.is_named(&["s_not_", "s_wqm_", "s_bcnt", "s_quadmask_", "s_abs_"])
            }
            _ => false,
        }
    }

    /// Whether EXEC chooses the lanes that it works on.
    pub fn obeys_exec(&self) -> bool {
        use Class::*;
        matches!(self.op.class(), VectorAlu | Transcendental | Matrix | Lds | VectorMemory | Graphics)
            && !matches!(self.op, Op::V_READLANE_B32 | Op::V_WRITELANE_B32)
    }

    fn reads_m0(&self) -> bool {
        matches!(self.fields, Fields::Memory(memory) if memory.lds || memory.gds)
            || self.src.contains(&Operand::Special(Special::LdsDirect))
            || self.op.name().contains("_addtid_")
            || self.is_named(&[
                "s_movrel",
                "v_movrel",
                "v_interp_",
                "s_sendmsg",
                "s_ttracedata",
                "ds_append",
                "ds_consume",
            ])
    }

    /// The sources in assembly order, then addresses, then what is implied. A destination that keeps some of its bits
    /// or lanes is not read for that.
    pub fn reads(&self) -> impl Iterator<Item = Operand> + use<> {
        let others = match self.fields {
            Fields::Memory(memory) => [memory.vaddr, memory.base, memory.soffset],
            Fields::Matrix(matrix) => [matrix.scale[0], matrix.scale[1], Operand::None],
            _ => [Operand::None; 3],
        };
        let implied = [
            when(self.accumulates() || self.only_reads_dst(), self.dst),
            when(self.is_named(&["v_div_fmas_", "s_cbranch_vcc"]), Operand::VCC),
            when(self.is_named(&["s_addc_", "s_subb_", "s_cselect_", "s_cmov", "s_cbranch_scc"]), Operand::SCC),
            when(self.reads_m0(), Operand::M0),
            when(self.obeys_exec() || self.changes_exec() || self.is_named(&["s_cbranch_exec"]), Operand::EXEC),
        ];
        only_registers(self.src.into_iter().chain(others).chain(implied))
    }

    /// The result comes first.
    pub fn writes(&self) -> impl Iterator<Item = Operand> + use<> {
        only_registers([
            when(!self.only_reads_dst(), self.dst),
            self.mask_dst,
            when(self.swaps(), self.src[0]),
            when(self.changes_exec(), Operand::EXEC),
            when(self.is_named(&["s_set_gpr_idx_on", "s_set_gpr_idx_idx", "s_set_gpr_idx_mode"]), Operand::M0),
            when(self.writes_scc(), Operand::SCC),
        ])
    }
}
