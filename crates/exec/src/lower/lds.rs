//! LDS instructions. Their names spell their meaning: `ds_`, an operation, and a type.

use wavetank_isa::{Op, Operand, sreg};

use super::operands::Uniform;
use super::vector_memory::{Transfer, Width};
use super::{Lowered, Lowerer};
use crate::host::Handler;
use crate::meaning::atomic::{self, Atomic};
use crate::memory::ADJACENT;
use crate::micro_op::{Args, Flow, vector_handler};
use crate::value::{Kind, join};
use crate::wave::{Row, first_lane};

impl Lowerer<'_> {
    pub(super) fn lds(&mut self) -> Lowered {
        use Op::*;
        if self.memory_fields().gds {
            return Err(self.unsupported_with("gds"));
        }
        let name = self.instruction.op.name().trim_start_matches("ds_").replace("_rtn", "");
        let (verb, rest) = name.split_once('_').unwrap_or_default();
        let width = Width::parse(rest.trim_start_matches("addtid_")).ok_or_else(|| self.unsupported());
        match (self.instruction.op, verb) {
            (DS_NOP, _) => Ok(()),
            (DS_SWIZZLE_B32 | DS_PERMUTE_B32 | DS_BPERMUTE_B32, _) => self.crossbar(),
            (DS_APPEND, _) => self.count_lanes("add_u32"),
            (DS_CONSUME, _) => self.count_lanes("sub_u32"),
            (_, "read") => self.load(width?, Self::access_one).map(drop),
            (_, "write") => self.store(width?, Self::access_one),
            (_, "read2" | "read2st64") => self.read_two(width?),
            (_, "write2" | "write2st64") => self.write_two(width?),
            (_, "wrxchg2" | "wrxchg2st64") => self.exchange_two(width?, rest),
            _ => {
                let atomic = self.lds_atomic(&name)?;
                let [data, second, _] = self.instruction.src;
                let second = if second == Operand::None { data } else { second };
                let rows = [self.registers(data, atomic.dwords)?, self.registers(second, atomic.dwords)?];
                let returned = self.returned_rows(atomic.dwords)?;
                self.access_one(Transfer::atomic(atomic, rows, returned))
            }
        }
    }

    fn lds_atomic(&self, name: &str) -> Lowered<Atomic> {
        atomic::meaning(name, self.context.mode.flushes_inputs(Kind::F32)).ok_or_else(|| self.unsupported())
    }

    /// Word `w` of a lane is at its address, plus `offset`, plus `deltas[w]`.
    pub(super) fn access_lds(&mut self, transfer: Transfer, addresses: u16, offset: u32, deltas: [u32; 4]) {
        self.shortcut_in_lds(&transfer, addresses, offset, deltas);
        let handler = vector_handler!(|cx| {
            let ([low, high, _], lanes) = (cx.args.imm, cx.lanes());
            let deltas = [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32];
            let offset = u32::from(cx.args.src[1]) | u32::from(cx.args.src[2]) << 16;
            cx.env.memory.begin(cx.args.shape).in_lds(cx.host, cx.wave.row(cx.args.src[0]), offset, deltas, lanes);
            Flow::Next
        });
        let [a, b, c, d] = deltas;
        let src = [addresses, offset as u16, (offset >> 16) as u16, 0];
        self.emit(handler, Args { src, shape: transfer.shape, imm: [join(a, b), join(c, d), 0], ..self.args() });
        self.transfer(transfer);
    }

    fn access_one(&mut self, transfer: Transfer) -> Lowered {
        let fields = self.memory_fields();
        let addresses = match fields.vaddr {
            Operand::None => self.lane_addresses(Uniform::slot(sreg::M0), 0xffff, 4),
            vaddr => self.registers(vaddr, 1)?,
        };
        self.access_lds(transfer, addresses, u32::from(fields.offset as u16), ADJACENT);
        Ok(())
    }

    /// The byte offsets of an instruction with two addresses.
    fn two_offsets(&self, width: Width) -> [u32; 2] {
        let unit = u32::from(width.bytes) * if self.instruction.op.name().contains("st64") { 64 } else { 1 };
        (self.memory_fields().offset as u16).to_le_bytes().map(|offset| u32::from(offset) * unit)
    }

    /// Both addresses make one access, so that the lanes are classified once.
    fn access_two(&mut self, width: Width, transfer: Transfer) -> Lowered {
        let offsets = self.two_offsets(width);
        let lowest = offsets[0].min(offsets[1]);
        let [first, second] = offsets.map(|offset| offset - lowest);
        let deltas = if width.dwords() == 1 { [first, second, 0, 0] } else { [first, first + 4, second, second + 4] };
        self.access_lds(transfer, self.registers(self.memory_fields().vaddr, 1)?, lowest, deltas);
        Ok(())
    }

    fn read_two(&mut self, width: Width) -> Lowered {
        let destination = self.registers(self.instruction.dst, 2 * width.dwords())?;
        self.access_two(width, Transfer::load(2 * width.bytes, false, destination))
    }

    fn two_data(&self, width: Width) -> Lowered<[u16; 2]> {
        let [first, second, _] = self.instruction.src;
        Ok([self.registers(first, width.dwords())?, self.registers(second, width.dwords())?])
    }

    fn write_two(&mut self, width: Width) -> Lowered {
        let ([first, mut second], offsets) = (self.two_data(width)?, self.two_offsets(width));
        // With equal offsets there is one write, of the first data.
        if offsets[0] == offsets[1] {
            second = first;
        }
        let rows = if width.dwords() == 1 { [first, second, 0, 0] } else { [first, first + 1, second, second + 1] };
        self.access_two(width, Transfer::store(2 * width.bytes, rows))
    }

    fn exchange_two(&mut self, width: Width, suffix: &str) -> Lowered {
        let (atomic, dwords) = (self.lds_atomic(&format!("wrxchg_{suffix}"))?, width.dwords());
        let addresses = self.registers(self.memory_fields().vaddr, 1)?;
        let (destination, old) = (self.registers(self.instruction.dst, 2 * dwords)?, self.temporary_rows(2 * dwords));
        for ((data, offset), old) in
            self.two_data(width)?.into_iter().zip(self.two_offsets(width)).zip([old, old + dwords])
        {
            self.access_lds(Transfer::atomic(atomic, [data; 2], old), addresses, offset, ADJACENT);
        }
        [0, dwords].into_iter().for_each(|half| self.deliver(old + half, destination + half, dwords));
        Ok(())
    }

    /// Adds the number of active lanes to a counter, or subtracts it. Every lane gets the old value.
    fn count_lanes(&mut self, operation: &str) -> Lowered {
        let (atomic, destination) = (self.lds_atomic(operation)?, self.registers(self.instruction.dst, 1)?);
        let (ones, old) = (self.broadcast(Uniform::constant(1), 1), self.temporary_rows(1));
        let addresses = self.lane_addresses(Uniform::slot(sreg::M0), 0xffff, 0);
        let transfer = Transfer::atomic(atomic, [ones; 2], old);
        self.access_lds(transfer, addresses, u32::from(self.memory_fields().offset as u16), ADJACENT);
        let spread = Handler::scalar(|cx| {
            let first = Row([cx.source(0)[first_lane(cx.lanes())]; _]);
            cx.finish(&first)
        });
        self.emit(spread, Args { dst: destination, src: [old; 4], ..self.args() });
        Ok(())
    }
}
