//! Vector ALU and matrix instructions.

use super::modifiers::Modifiers;
use super::{Encoder, Placed, Result, SyntaxError};
use crate::decode::{DPP, SDWA, V0};
use crate::names::{PARTS, UNUSED};
use crate::table::{Constants, Form, Role, Slot, accepts, has};
use crate::{Op, Operand, Special, sreg};

/// `v_mfma_ld_scale_b32`, without its operands.
const LOAD_SCALE: u64 = 0xd3ac_0000;
const SCALE: Slot =
    Slot { role: Role::Src0, accepts: accepts::VGPR | accepts::INLINE, count: 1, constants: Constants::B32 };

/// Where a form keeps the `neg`, `abs` and `sext` of each source.
const LONG_SIGNS: [[u32; 3]; 3] = [[61, 8, 0], [62, 9, 0], [63, 10, 0]];
const SDWA_SIGNS: [[u32; 3]; 3] = [[52, 53, 51], [60, 61, 59], [0; 3]];
const DPP_SIGNS: [[u32; 3]; 3] = [[52, 53, 0], [54, 55, 0], [0; 3]];

impl Encoder<'_> {
    pub(super) fn vector(&mut self) -> Result<()> {
        let (form, operands) = (self.row.form, self.operands()?);
        let is_long = matches!(form, Form::Vop3 | Form::Vop3p | Form::Vop3pScale);
        for operand in &operands {
            if is_long { self.long_operand(operand) } else { self.short_operand(operand) }
        }
        let scales =
            (form == Form::Vop3pScale).then(|| Ok([self.operand(SCALE)?, self.operand(SCALE)?])).transpose()?;
        let mut modifiers = self.modifiers()?;
        match form {
            _ if self.row.has(has::CBSZ) => self.matrix(&mut modifiers, scales)?,
            Form::Vop3 => self.vop3(&mut modifiers)?,
            Form::Vop3p => self.packed(&mut modifiers)?,
            _ if form.is_sdwa() => self.sdwa(&mut modifiers)?,
            _ if form.is_dpp() => return self.dpp(modifiers, &operands),
            _ => {}
        }
        self.signs(&operands, if form.is_sdwa() { SDWA_SIGNS } else { LONG_SIGNS });
        modifiers.finish()?;
        self.check_constant_bus(&operands)
    }

    fn short_operand(&mut self, operand: &Placed) {
        let (form, code) = (self.row.form, operand.code());
        let is_scalar = form.is_sdwa() && code < V0;
        match operand.slot.role {
            _ if operand.slot.is_implied_vcc() || operand.slot.is_implied_literal() => {}
            Role::Dst => self.put(17, code % V0),
            Role::Mask if code == sreg::VCC.into() => {}
            Role::Mask => self.put(40, code | 0x80),
            Role::Src0 if !form.is_sdwa() && !form.is_dpp() => self.put(0, code),
            Role::Src0 => self.word |= u64::from(code % V0) << 32 | u64::from(is_scalar) << 55,
            _ => self.word |= u64::from(code % V0) << 9 | u64::from(is_scalar) << 63,
        }
    }

    fn long_operand(&mut self, operand: &Placed) {
        let (role, code) = (operand.slot.role, operand.code());
        let source = role.source_index();
        match source {
            Some(index) => self.put(32 + 9 * index as u32, code),
            None => self.put(if role == Role::Mask && self.row.has_role(Role::Dst) { 8 } else { 0 }, code % V0),
        }
        self.put(source.map_or(15, |index| [59, 60, 15][index]), operand.chooses_agprs());
    }

    fn signs(&mut self, operands: &[Placed], places: [[u32; 3]; 3]) {
        for Placed { slot, written, .. } in operands {
            let places = slot.role.source_index().map_or([0; 3], |index| places[index]);
            places
                .into_iter()
                .zip([written.neg, written.abs, written.sext])
                .for_each(|(bit, is_set)| self.put(bit, is_set));
        }
    }

    fn sources(&self) -> u64 {
        self.row.source_mask().into()
    }

    fn clamp_and_omod(&mut self, modifiers: &mut Modifiers, clamp: u32, omod: u32) -> Result<()> {
        self.flag(modifiers, has::CLAMP, "clamp", clamp)?;
        if self.row.has(has::OMOD) {
            let times = match modifiers.value("mul")? {
                Some(mut cursor) => (cursor.at(), cursor.integer(1..=4)?),
                None => (0, 1),
            };
            let code = match (times, modifiers.integer("div", 1..=2)?) {
                ((_, 1), Some(2)) => 3,
                ((_, times @ (1 | 2 | 4)), None | Some(1)) => times.ilog2(),
                ((at, _), _) => return Err(SyntaxError::new(at, "expected one of `mul:2`, `mul:4` and `div:2`")),
            };
            self.put(omod, code);
        }
        Ok(())
    }

    fn vop3(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        self.clamp_and_omod(modifiers, 15, 59)?;
        if self.row.has(has::BITOP3) {
            let table = modifiers.integer("bitop3", 0..=255)?.unwrap_or(0) as u64;
            self.word |= (table & 7) << 61 | (table >> 3 & 7) << 8 | table >> 6 << 59;
        }
        if self.row.has(has::FI) {
            self.put(11, modifiers.integer("fi", 0..=1)? == Some(1));
            self.put(12, modifiers.integer("bound_ctrl", 0..=1)?.is_some());
            return Ok(());
        }
        self.op_sel(modifiers)
    }

    /// The list has an item for each bit that the instruction has, so the destination's may be the second or third.
    fn op_sel(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        let present = self.row.having(has::OP_SEL0, 4);
        if present != 0 {
            let list = modifiers.list("op_sel", 1)?.unwrap_or(0);
            for (item, bit) in (0..4).filter(|bit| present >> bit & 1 != 0).enumerate() {
                self.put(11 + bit, list >> item & 1);
            }
        }
        Ok(())
    }

    fn packed(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        self.flag(modifiers, has::CLAMP, "clamp", 15)?;
        self.op_sel(modifiers)?;
        let mixes_precisions = self.row.has(has::NEG0);
        // The bits of absent sources are set.
        let mut high = 7;
        if self.row.has(has::OP_SEL_HI) {
            high = modifiers.list("op_sel_hi", 1)?.unwrap_or(if mixes_precisions { 0 } else { 7 }) | !self.sources();
        }
        self.word |= (high & 3) << 59 | (high >> 2 & 1) << 14;
        if self.row.has(has::NEG_LO_HI) {
            self.put(61, modifiers.list("neg_lo", 1)?.unwrap_or(0) & self.sources());
            self.put(8, modifiers.list("neg_hi", 1)?.unwrap_or(0) & self.sources());
        }
        Ok(())
    }

    fn matrix(&mut self, modifiers: &mut Modifiers, scales: Option<[Placed; 2]>) -> Result<()> {
        for (modifier, name, greatest, low) in
            [(has::CBSZ, "cbsz", 7, 8), (has::ABID, "abid", 15, 11), (has::BLGP, "blgp", 7, 61)]
        {
            if self.row.has(modifier) {
                self.put(low, modifiers.integer(name, 0..=greatest)?.unwrap_or(0) as u64);
            }
        }
        if self.row.has(has::BLGP_NEGATES) {
            self.put(61, modifiers.list("neg", 1)?.unwrap_or(0) & 7);
        }
        if let Some([a, b]) = scales {
            let [low, high] =
                [modifiers.list("op_sel", 1)?, modifiers.list("op_sel_hi", 1)?].map(|list| list.unwrap_or(0) & 3);
            self.prefix =
                Some(LOAD_SCALE | low << 11 | u64::from(a.code()) << 32 | u64::from(b.code()) << 41 | high << 59);
        }
        Ok(())
    }

    fn sdwa(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        const WHOLE: u64 = 6;
        const PRESERVE: u64 = 2;
        self.put(0, SDWA);
        self.clamp_and_omod(modifiers, 45, 46)?;
        if self.row.has(has::DST_SEL) {
            self.put(40, modifiers.choice("dst_sel", &PARTS)?.unwrap_or(WHOLE));
            self.put(43, modifiers.choice("dst_unused", &UNUSED)?.unwrap_or(PRESERVE));
        }
        for (role, name, low) in [(Role::Src0, "src0_sel", 48), (Role::Src1, "src1_sel", 56)] {
            if self.row.has_role(role) {
                self.put(low, modifiers.choice(name, &PARTS)?.unwrap_or(WHOLE));
            }
        }
        Ok(())
    }

    fn dpp(&mut self, mut modifiers: Modifiers, operands: &[Placed]) -> Result<()> {
        let control = self.lane_pattern(&mut modifiers)?;
        self.put(0, DPP);
        self.put(40, control.unwrap_or(0));
        self.put(51, modifiers.integer("bound_ctrl", 0..=1)?.is_some());
        self.put(56, modifiers.integer("bank_mask", 0..=15)?.unwrap_or(15) as u64);
        self.put(60, modifiers.integer("row_mask", 0..=15)?.unwrap_or(15) as u64);
        self.signs(operands, DPP_SIGNS);
        let lack = modifiers.lack("a pattern of lanes, such as `row_shr:1`");
        modifiers.finish().and(control.map(drop).ok_or(lack))
    }

    fn lane_pattern(&self, modifiers: &mut Modifiers) -> Result<Option<u64>> {
        let shifts = [("row_shl", 0x100, 15), ("row_shr", 0x110, 15), ("row_ror", 0x120, 15)].into_iter();
        let shifts = shifts.chain([
            ("wave_shl", 0x12f, 1),
            ("wave_rol", 0x133, 1),
            ("wave_shr", 0x137, 1),
            ("wave_ror", 0x13b, 1),
        ]);
        if self.isa.is_cdna2_or_later()
            && let Some(lane) = modifiers.integer("row_newbcast", 0..=15)?
        {
            return Ok(Some(0x150 + lane as u64));
        }
        if !self.row.has(has::ANY_LANES) {
            return Ok(None);
        }
        for (name, base, greatest) in shifts {
            if let Some(amount) = modifiers.integer(name, 1..=greatest)? {
                return Ok(Some(base + amount as u64));
            }
        }
        for (name, control) in [("row_mirror", 0x140), ("row_half_mirror", 0x141)] {
            if modifiers.flag(name)? {
                return Ok(Some(control));
            }
        }
        let Some(mut lane) = modifiers.value("row_bcast")? else { return modifiers.list("quad_perm", 2) };
        match (lane.at(), lane.integer(15..=31)?) {
            (_, 15) => Ok(Some(0x142)),
            (_, 31) => Ok(Some(0x143)),
            (at, _) => Err(SyntaxError::new(at, "expected 15 or 31")),
        }
    }

    /// A vector instruction can read one scalar register or literal.
    fn check_constant_bus(&self, operands: &[Placed]) -> Result<()> {
        let is_on_bus = |operand: &&Placed| match operand.operand {
            _ if operand.slot.role.source_index().is_none() => false,
            Operand::M0 if self.row.op == Op::V_WRITELANE_B32 => false,
            Operand::Special(special) => special != Special::LdsDirect,
            operand => matches!(operand, Operand::Scalar { .. } | Operand::Literal(_)),
        };
        let reads_vcc = matches!(self.row.op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64);
        let mut only = reads_vcc.then_some(Operand::VCC);
        let Some(second) = operands.iter().filter(is_on_bus).find(|it| *only.get_or_insert(it.operand) != it.operand)
        else {
            return Ok(());
        };
        let cause = format!(
            "a vector instruction reads at most one scalar register or literal, and `{}` is a second",
            second.operand
        );
        Err(SyntaxError { is_certain: true, ..SyntaxError::new(second.written.at, cause) })
    }
}
