//! LDS instructions. Their names spell their meaning: `ds_`, an operation, and a type.

use wavetank_isa::{Op, Operand, sreg};

use super::operands::Uniform;
use super::vector_memory::{Transfer, Width};
use super::{Lowered, Lowerer};
use crate::host::Handler;
use crate::lanewise::lanes;
use crate::memory::ADJACENT;
use crate::micro_op::{Args, Flow, vector_handler};
use crate::native::Form;
use crate::value::{Parameter, join};
use crate::wave::{LANES, Row, first_lane, slot};

/// Each 16 lanes have read a matrix of 16 columns, row after row, and each of them gets one column.
#[inline(always)]
fn transpose<const DWORDS: usize, const BITS: usize>(read: &[Row]) -> [Row; DWORDS] {
    let per_lane = 32 * DWORDS / BITS;
    let mut columns = [Row::ZERO; DWORDS];
    for lane in 0..LANES {
        let (first, bit) = (lane / 16 * 16 + lane % 16 / per_lane, lane % per_lane * BITS);
        let mut column = 0u128;
        for row in 0..per_lane {
            let source = (first + row * 16 / per_lane) % LANES;
            let next = if 32 % BITS == 0 { 0 } else { read[(bit / 32 + 1) % DWORDS][source] };
            let element = join(read[bit / 32][source], next) >> (bit % 32) & ((1 << BITS) - 1);
            column |= u128::from(element) << (row * BITS);
        }
        for (dword, row) in columns.iter_mut().enumerate() {
            row[lane] = (column >> (32 * dword)) as u32;
        }
    }
    columns
}

impl Lowerer<'_> {
    pub(super) fn lds(&mut self) -> Lowered {
        use Op::*;
        let name = self.instruction.op.name().trim_start_matches("ds_").replace("_rtn", "");
        let (verb, rest) = name.split_once('_').unwrap_or_default();
        let width = Width::parse(rest.trim_start_matches("addtid_")).ok_or_else(|| self.unsupported());
        match (self.instruction.op, verb) {
            (DS_NOP, _) => Ok(()),
            (DS_SWIZZLE_B32 | DS_PERMUTE_B32 | DS_BPERMUTE_B32, _) => self.crossbar(),
            (DS_APPEND, _) => self.count_lanes("add_u32"),
            (DS_CONSUME, _) => self.count_lanes("sub_u32"),
            (DS_READ_B64_TR_B16, _) => self.read_transposed::<2, 16>(),
            (DS_READ_B64_TR_B8, _) => self.read_transposed::<2, 8>(),
            (DS_READ_B96_TR_B6, _) => self.read_transposed::<3, 6>(),
            (DS_READ_B64_TR_B4, _) => self.read_transposed::<2, 4>(),
            (_, "gws") => self.wave_sync(),
            _ if rest.starts_with("src2_") => self.combine_in_place(&name),
            (_, "read") => self.load(width?, Self::access_one).map(drop),
            (_, "write") => self.store(width?, Self::access_one),
            (_, "read2" | "read2st64") => self.read_two(width?),
            (_, "write2" | "write2st64") => self.write_two(width?),
            (_, "wrxchg2" | "wrxchg2st64") => self.exchange_two(width?, rest),
            _ => {
                let atomic = self.atomic(&name)?;
                let [data, second, _] = self.instruction.src;
                let second = if second == Operand::None { data } else { second };
                let rows = [self.registers(data, atomic.dwords)?, self.registers(second, atomic.dwords)?];
                let returned = self.returned_rows(atomic.dwords)?;
                let form = if self.instruction.op == DS_ADD_U32 { Form::Add } else { Form::Unknown };
                self.access_one(Transfer { form, ..Transfer::atomic(atomic, rows, returned) })
            }
        }
    }

    /// Word `w` of a lane is at its address, plus `offset`, plus `deltas[w]`.
    pub(super) fn access_lds(&mut self, transfer: Transfer, addresses: u16, offset: u32, deltas: [u32; 4]) {
        if self.memory_fields().gds {
            return self.access_gds(transfer);
        }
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
        self.describe(Form::InLds);
        self.transfer(transfer);
    }

    /// HSA gives a kernel no GDS, so every address is out of range. That is a memory violation, which does not trap.
    fn access_gds(&mut self, transfer: Transfer) {
        const MEMORY_VIOLATION: u32 = 1 << 8;
        let handler = Handler::scalar(|cx| {
            let lanes = cx.lanes();
            cx.wave.trap_status |= MEMORY_VIOLATION * u32::from(lanes != 0);
            cx.env.memory.begin(cx.args.shape).nowhere(lanes);
            Flow::Next
        });
        self.emit(handler, Args { shape: transfer.shape, ..self.args() });
        self.transfer(transfer);
    }

    /// The source `lds_direct`: one value, whose address and type are in M0.
    pub(super) fn lds_direct(&mut self) -> Uniform {
        let handler = Handler::scalar(|cx| {
            let m0 = cx.wave.scalar(sreg::M0);
            let bits = cx.env.memory.lds_word(m0 & 0xffff) >> (m0 % 4 * 8);
            let value = match m0 >> 16 & 7 {
                0 => bits & 0xff,
                1 => bits & 0xffff,
                4 => bits as i8 as u32,
                5 => bits as i16 as u32,
                _ => bits,
            };
            cx.wave.set_pair(cx.args.dst as u8, value.into());
            Flow::Next
        });
        let value = self.temporary_pair();
        self.emit(handler, Args { dst: value.into(), ..Args::default() });
        Uniform::slot(value)
    }

    /// The manual requires every lane to be active. Here the others supply their addresses all the same.
    fn read_transposed<const DWORDS: usize, const BITS: usize>(&mut self) -> Lowered {
        let dst = self.registers(self.instruction.dst, DWORDS as u16)?;
        let read = self.temporary_rows(DWORDS as u16);
        let lanes = std::mem::replace(&mut self.lanes, slot::ALL_LANES);
        self.access_one(Transfer::load(4 * DWORDS as u8, false, read))?;
        self.lanes = lanes;
        let handler = vector_handler!(|mut cx| {
            let rows = transpose::<DWORDS, BITS>(&cx.wave.rows[cx.args.src[0].into()..][..DWORDS]);
            for (row, value) in (cx.args.dst..).zip(&rows) {
                cx.write(row, value, cx.lanes());
            }
            Flow::Next
        });
        self.emit(handler, Args { dst, src: [read; 4], ..self.args() });
        Ok(())
    }

    /// The `src2` operations, whose data is in LDS too. Its distance in dwords is the offset's low 15 bits or, if the
    /// offset's top bit is set, the address register's high 15.
    fn combine_in_place(&mut self, name: &str) -> Lowered {
        let atomic = self.atomic(&name.replace("write_", "wrxchg_").replace("_src2", ""))?;
        let (register, offset) = (self.registers(self.memory_fields().vaddr, 1)?, self.memory_fields().offset as u32);
        let first = lanes(|bits: u32, Parameter(offset, _)| if offset >> 15 != 0 { bits & 0x1_ffff } else { bits });
        let second = lanes(|bits: u32, Parameter(offset, _)| {
            let (address, distance) = if offset >> 15 != 0 { (bits & 0x1_ffff, bits) } else { (bits, offset << 17) };
            address.wrapping_add_signed(4 * (distance as i32 >> 17))
        });
        let [first, second] = [first, second].map(|alu| self.stage(alu, [register; 2], Parameter(offset, 0)));
        let data = self.temporary_rows(atomic.dwords);
        self.access_lds(Transfer::load(4 * atomic.dwords as u8, false, data), second, 0, ADJACENT);
        self.access_lds(Transfer::atomic(atomic, [data; 2], data), first, 0, ADJACENT);
        Ok(())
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
        let (atomic, dwords) = (self.atomic(&format!("wrxchg_{suffix}"))?, width.dwords());
        let addresses = self.registers(self.memory_fields().vaddr, 1)?;
        let (destination, old) = (self.registers(self.instruction.dst, 2 * dwords)?, self.temporary_rows(2 * dwords));
        let (data, offsets) = (self.two_data(width)?, self.two_offsets(width));
        self.access_lds(Transfer::atomic(atomic, [data[0]; 2], old), addresses, offsets[0], ADJACENT);
        // With equal offsets there is one exchange, of the first data.
        let second = if offsets[0] == offsets[1] { old } else { old + dwords };
        if second != old {
            self.access_lds(Transfer::atomic(atomic, [data[1]; 2], second), addresses, offsets[1], ADJACENT);
        }
        self.deliver(old, destination, dwords);
        self.deliver(second, destination + dwords, dwords);
        Ok(())
    }

    /// Adds the number of active lanes to a counter, or subtracts it. Every lane gets the old value.
    fn count_lanes(&mut self, operation: &str) -> Lowered {
        let (atomic, destination) = (self.atomic(operation)?, self.registers(self.instruction.dst, 1)?);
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
