//! Branches, calls, barriers, waits and messages.

use wavetank_isa::Op::*;
use wavetank_isa::sreg;

use super::operands::Uniform;
use super::{Lowered, Lowerer, Sequel};
use crate::fault::Cause;
use crate::host::Handler;
use crate::micro_op::{Args, Cx, Flow};
use crate::mode::Mode;
use crate::value::Kind;
use crate::wave::slot;

/// The trap of `__builtin_debugtrap`, which does nothing without a debugger.
const DEBUG_TRAP: u16 = 3;
const MESSAGE_INTERRUPT: u16 = 1;

impl Lowerer<'_> {
    pub(super) fn control(&mut self) -> Lowered<Sequel> {
        let target = Uniform::constant(self.next_pc().wrapping_add_signed(4 * i64::from(self.immediate() as i16)));
        let [first, second, _] = self.instruction.src;
        match self.instruction.op {
            // Results are ready at once here. The timing model and the checker read these off the instruction.
            S_NOP | S_WAITCNT | S_SETPRIO | S_WAKEUP => {}
            S_INCPERFLEVEL | S_DECPERFLEVEL | S_TTRACEDATA => {}
            // No debugger is attached, so its flags are clear.
            S_CBRANCH_CDBGSYS | S_CBRANCH_CDBGUSER | S_CBRANCH_CDBGSYS_OR_USER | S_CBRANCH_CDBGSYS_AND_USER => {}
            S_TRAP if self.immediate() & 0xff == DEBUG_TRAP => {}
            S_TRAP => return Err(Cause::Trap { id: self.immediate() as u8 }),

            S_CBRANCH_SCC0 => self.branch_if(Handler::scalar(|cx| branch(!cx.wave.scc(), cx)), slot::SCC, target),
            S_CBRANCH_SCC1 => self.branch_if(Handler::scalar(|cx| branch(cx.wave.scc(), cx)), slot::SCC, target),
            S_CBRANCH_VCCZ => self.branch_if(if_zero(), sreg::VCC, target),
            S_CBRANCH_VCCNZ => self.branch_if(if_not_zero(), sreg::VCC, target),
            S_CBRANCH_EXECZ => self.branch_if(if_zero(), sreg::EXEC, target),
            S_CBRANCH_EXECNZ => self.branch_if(if_not_zero(), sreg::EXEC, target),
            S_GETPC_B64 => {
                self.copy_pair(self.scalar_destination(self.instruction.dst, 2)?, Uniform::constant(self.next_pc()));
            }
            S_BRANCH | S_CALL_B64 => return self.jump(target),
            S_SETPC_B64 | S_SWAPPC_B64 => {
                let target = self.uniform(first, Kind::Uint64)?;
                return self.jump(target);
            }
            S_CBRANCH_I_FORK => {
                let taken = self.uniform(self.instruction.dst, Kind::Uint64)?;
                return Ok(self.fork(taken, target));
            }
            S_CBRANCH_G_FORK => {
                let (taken, target) = (self.uniform(first, Kind::Uint64)?, self.uniform(second, Kind::Uint64)?);
                return Ok(self.fork(taken, target));
            }
            S_CBRANCH_JOIN => {
                let depth = self.uniform(first, Kind::Int32)?;
                self.emit(Handler::scalar(join), Args::default().with_scalars([depth; 2]));
                return Ok(Sequel::Ends);
            }

            S_ENDPGM | S_ENDPGM_SAVED | S_ENDPGM_ORDERED_PS_DONE => {
                return Ok(self.stop(Handler::scalar(|_| Flow::End)));
            }
            S_BARRIER => return Ok(self.stop(Handler::scalar(|_| Flow::Barrier))),
            S_SLEEP => return Ok(self.stop(Handler::scalar(|_| Flow::Wait))),
            S_ICACHE_INV => return Ok(self.stop(Handler::scalar(|_| Flow::Refetch))),
            S_SENDMSG if self.immediate() & 0xf == MESSAGE_INTERRUPT => {
                let handler = Handler::scalar(|cx| {
                    cx.env.interrupt = Some(cx.wave.scalar(sreg::M0));
                    Flow::Interrupt
                });
                return Ok(self.stop(handler));
            }
            S_SENDMSG => return Err(self.unsupported_with("a message other than MSG_INTERRUPT")),
            S_MOVRELS_B32 | S_MOVRELS_B64 | S_MOVRELD_B32 | S_MOVRELD_B64 => self.move_relative()?,
            _ => return self.hardware_registers(),
        }
        Ok(Sequel::Continues)
    }

    fn branch_if(&mut self, handler: Handler, condition: u8, target: Uniform) {
        self.emit(handler, Args::default().with_scalars([Uniform::slot(condition), target]));
    }

    /// Leaves the return address in the destination, if there is one.
    fn jump(&mut self, target: Uniform) -> Lowered<Sequel> {
        let handler = Handler::scalar(|cx| {
            let target = cx.pair(0);
            cx.wave.set_pair(cx.args.dst as u8, cx.args.imm[1]);
            cx.jump(target)
        });
        let dst = self.scalar_destination(self.instruction.dst, 2)?.into();
        self.emit(handler, Args { dst, ..Args::default() }.with_scalars([target, Uniform::constant(self.next_pc())]));
        Ok(Sequel::Ends)
    }

    fn stop(&mut self, handler: Handler) -> Sequel {
        self.emit(handler, Args::default());
        Sequel::Ends
    }

    /// Sends the smaller group of lanes its way, and stacks the other in SGPRs for `s_cbranch_join`.
    fn fork(&mut self, taken: Uniform, target: Uniform) -> Sequel {
        let handler = Handler::scalar(|cx| {
            let (exec, next) = (cx.wave.exec(), cx.wave.pair(cx.args.dst as u8));
            let (taken, fallen) = ((exec & cx.pair(0), cx.pair(1)), (exec & !cx.pair(0), next));
            if fallen.0 == 0 || taken.0 == 0 {
                return cx.jump(if fallen.0 == 0 { taken.1 } else { fallen.1 });
            }
            let (now, later) =
                if fallen.0.count_ones() < taken.0.count_ones() { (fallen, taken) } else { (taken, fallen) };
            let entry = 4 * (cx.wave.mode.0 >> Mode::STACK_SHIFT) as u8;
            cx.wave.set_pair(entry, later.0);
            cx.wave.set_pair(entry + 2, later.1);
            cx.wave.mode.0 = cx.wave.mode.0.wrapping_add(1 << Mode::STACK_SHIFT);
            cx.wave.set_pair(sreg::EXEC, now.0);
            cx.jump(now.1)
        });
        let next = self.temporary_pair();
        self.copy_pair(next, Uniform::constant(self.next_pc()));
        self.emit(handler, Args { dst: next.into(), ..Args::default() }.with_scalars([taken, target]));
        Sequel::Ends
    }
}

#[inline(always)]
fn branch(taken: bool, cx: Cx) -> Flow {
    let target = cx.args.imm[1];
    if taken { cx.jump(target) } else { Flow::Next }
}

fn if_zero() -> Handler {
    Handler::scalar(|cx| branch(cx.wave.pair(cx.args.src[0] as u8) == 0, cx))
}

fn if_not_zero() -> Handler {
    Handler::scalar(|cx| branch(cx.wave.pair(cx.args.src[0] as u8) != 0, cx))
}

fn join(cx: Cx) -> Flow {
    if cx.wave.mode.0 >> Mode::STACK_SHIFT == cx.scalar(0) {
        return Flow::Next;
    }
    cx.wave.mode.0 = cx.wave.mode.0.wrapping_sub(1 << Mode::STACK_SHIFT);
    let entry = 4 * (cx.wave.mode.0 >> Mode::STACK_SHIFT) as u8;
    cx.wave.set_pair(sreg::EXEC, cx.wave.pair(entry));
    let target = cx.wave.pair(entry + 2);
    cx.jump(target)
}
