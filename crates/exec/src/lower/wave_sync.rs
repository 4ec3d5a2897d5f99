//! The `ds_gws` instructions, which cooperative groups use to synchronise a grid.

use wavetank_isa::{Op, Operand, sreg};

use super::{Lowered, Lowerer};
use crate::fault::Cause;
use crate::host::Handler;
use crate::micro_op::{Args, Cx, Flow};
use crate::wave::first_lane;

const OPS: [Op; 6] = [
    Op::DS_GWS_INIT,
    Op::DS_GWS_BARRIER,
    Op::DS_GWS_SEMA_P,
    Op::DS_GWS_SEMA_V,
    Op::DS_GWS_SEMA_BR,
    Op::DS_GWS_SEMA_RELEASE_ALL,
];

/// The wave acts as one, even with no active lane.
fn synchronise(cx: Cx) -> Flow {
    let (op, platform) = (OPS[cx.args.imm[0] as usize], cx.env.platform);
    let Some(sync) = platform.wave_sync() else { return cx.fail(Cause::Unsupported { op, feature: None }, None) };
    let mut resource = sync.resource((cx.wave.scalar(sreg::M0) >> 16) + cx.args.imm[1] as u32);
    let value = cx.source(0)[first_lane(cx.wave.exec())];
    match (cx.wave.ticket, op) {
        (Some(ticket), _) => cx.wave.ticket = resource.holds(ticket).then_some(ticket),
        (_, Op::DS_GWS_INIT) => resource.initialise(value),
        (_, Op::DS_GWS_BARRIER) => cx.wave.ticket = resource.arrive(value),
        (_, Op::DS_GWS_SEMA_P) => cx.wave.ticket = resource.acquire(),
        (_, Op::DS_GWS_SEMA_V) => resource.signal(1),
        (_, Op::DS_GWS_SEMA_BR) => resource.signal(value),
        _ => resource.release_all(),
    }
    if cx.wave.ticket.is_some() { Flow::Retry } else { Flow::Next }
}

impl Lowerer<'_> {
    pub(super) fn wave_sync(&mut self) -> Lowered {
        let fields = self.memory_fields();
        let op = OPS.iter().position(|&op| op == self.instruction.op).ok_or_else(|| self.unsupported())?;
        let value = if fields.vaddr == Operand::None { 0 } else { self.registers(fields.vaddr, 1)? };
        let imm = [op as u64, u64::from(fields.offset as u16), 0];
        self.emit(Handler::scalar(synchronise), Args { src: [value; 4], imm, ..Args::default() });
        Ok(())
    }
}
