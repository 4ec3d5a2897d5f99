//! `s_getreg`, `s_setreg` and the other instructions that change MODE.

use wavetank_isa::Op::*;
use wavetank_isa::{Isa, sreg};

use super::operands::Uniform;
use super::{Lowered, Lowerer, Sequel};
use crate::host::Handler;
use crate::meaning::scalar::scalar;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::micro_op::{Args, Cx, Flow};
use crate::mode::Mode;
use crate::value::{Kind, join};

const MODE: u16 = 1;
const STATUS: u16 = 2;
const TRAP_STATUS: u16 = 3;
const HW_ID: u16 = 4;
const GPR_ALLOC: u16 = 5;
const LDS_ALLOC: u16 = 6;
const IB_STATUS: u16 = 7;
const MEMORY_BASES: u16 = 15;
const XCC_ID: u16 = 20;

/// A handler that writes a field of a register's value. The field's offset and mask are the second immediate.
fn reader(register: impl Fn(&Cx) -> u32 + Copy) -> Handler {
    Handler::scalar(move |cx| {
        let (offset, mask) = (cx.args.imm[1] as u32, (cx.args.imm[1] >> 32) as u32);
        cx.wave.set_scalar(cx.args.dst as u8, (register(&cx) & mask) >> offset);
        Flow::Next
    })
}

/// `old` with a field replaced by the first source.
fn written(cx: &Cx, old: u32) -> u32 {
    let (offset, mask) = (cx.args.imm[1] as u32, (cx.args.imm[1] >> 32) as u32);
    old & !mask | cx.scalar(0) << offset & mask
}

fn field(offset: u32, width: u32) -> Uniform {
    Uniform::constant(join(offset, u32::MAX >> (32 - width) << offset))
}

fn status(cx: &Cx) -> u32 {
    const VALID: u32 = 1 << 16;
    let flags = [(cx.wave.scc(), 0), (cx.wave.exec() == 0, 9), (cx.wave.pair(sreg::VCC) == 0, 10)];
    flags.into_iter().fold(VALID, |status, (is_set, bit)| status | u32::from(is_set) << bit)
}

impl Lowerer<'_> {
    pub(super) fn hardware_registers(&mut self) -> Lowered<Sequel> {
        let [first, second, _] = self.instruction.src;
        let (immediate, indexing) = (self.immediate(), field(Mode::INDEXING.ilog2(), 1));
        let (register, chosen) =
            (immediate & 63, field(u32::from(immediate >> 6 & 31), u32::from(immediate >> 11) + 1));
        match self.instruction.op {
            S_GETREG_B32 => return self.read_register(register, chosen).map(|()| Sequel::Continues),
            S_SETREG_B32 | S_SETREG_IMM32_B32 => {
                let source = if self.instruction.op == S_SETREG_B32 { self.instruction.dst } else { first };
                let value = self.uniform(source, Kind::Int32)?;
                self.write_register(register, chosen, value);
            }
            S_SETVSKIP => {
                let sources = [self.uniform(first, Kind::Int32)?, self.uniform(second, Kind::Int32)?];
                let skips = self.temporary_pair();
                self.emit_scalar(scalar(|bits: u32, bit: u32| bits.wrapping_shr(bit)), skips, sources);
                self.write_register(MODE, field(Mode::SKIP_VECTORS.ilog2(), 1), Uniform::slot(skips));
            }
            S_SET_GPR_IDX_ON => {
                self.set_index()?;
                self.set_indexed_operands();
                self.write_register(MODE, indexing, Uniform::constant(1));
            }
            S_SET_GPR_IDX_OFF => self.write_register(MODE, indexing, Uniform::ZERO),
            S_SET_GPR_IDX_IDX => self.set_index()?,
            S_SET_GPR_IDX_MODE => self.set_indexed_operands(),
            _ => return Err(self.unsupported()),
        }
        Ok(Sequel::Ends)
    }

    fn read_register(&mut self, register: u16, field: Uniform) -> Lowered {
        let fixed = |value: u32| (reader(|cx| cx.scalar(0)), value);
        let (handler, value) = match register {
            MODE => (reader(|cx| cx.wave.mode.0), 0),
            STATUS => (reader(status), 0),
            TRAP_STATUS => (reader(|cx| cx.wave.trap_status), 0),
            HW_ID => (reader(|cx| cx.env.platform.hardware_ids(cx.wave.place.0, cx.wave.place.1).0), 0),
            XCC_ID => (reader(|cx| cx.env.platform.hardware_ids(cx.wave.place.0, cx.wave.place.1).1), 0),
            LDS_ALLOC => (reader(|cx| cx.env.memory.lds_bytes().div_ceil(256) << 12), 0),
            GPR_ALLOC => fixed(self.register_allocation()),
            // No memory access is ever outstanding.
            IB_STATUS => fixed(0),
            MEMORY_BASES => fixed((SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32),
            _ => return Err(self.unsupported_with("a register of the trap handler or the sampler")),
        };
        let dst = self.scalar_destination(self.instruction.dst, 1)?.into();
        self.emit(handler, Args { dst, ..Args::default() }.with_scalars([Uniform::constant(value.into()), field]));
        Ok(())
    }

    /// Every wave is told that its registers begin at 0, and that it has all the SGPRs.
    fn register_allocation(&self) -> u32 {
        const ALL_SGPRS: u32 = 6 << 24;
        let (vgprs, agprs) = (u32::from(self.context.registers.vgprs), u32::from(self.context.registers.agprs));
        match self.settings.isa {
            isa if Isa::has_unified_vgprs(isa) => ALL_SGPRS | ((vgprs + agprs) / 8 - 1) << 6 | (vgprs / 4 - 1) << 12,
            _ => ALL_SGPRS | (vgprs / 4 - 1) << 8,
        }
    }

    /// Outside the trap handler, writes to the other registers are ignored.
    fn write_register(&mut self, register: u16, field: Uniform, value: Uniform) {
        let handler = match register {
            MODE => Handler::scalar(|cx| {
                cx.wave.mode = Mode(written(&cx, cx.wave.mode.0));
                Flow::Next
            }),
            TRAP_STATUS => Handler::scalar(|cx| {
                cx.wave.trap_status = written(&cx, cx.wave.trap_status);
                Flow::Next
            }),
            _ => return,
        };
        self.emit(handler, Args::default().with_scalars([value, field]));
    }

    fn set_index(&mut self) -> Lowered {
        let sources = [Uniform::slot(sreg::M0), self.uniform(self.instruction.src[0], Kind::Int32)?];
        self.emit_scalar(scalar(|m0: u32, index: u32| m0 & !0xff | index & 0xff), sreg::M0, sources);
        Ok(())
    }

    fn set_indexed_operands(&mut self) {
        let sources = [Uniform::slot(sreg::M0), Uniform::constant(self.immediate().into())];
        self.emit_scalar(scalar(|m0: u32, operands: u32| m0 & !0xf000 | (operands & 15) << 12), sreg::M0, sources);
    }
}
