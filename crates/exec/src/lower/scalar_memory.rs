//! Scalar memory instructions.

use std::sync::atomic::{Ordering, fence};

use wavetank_isa::Op::*;
use wavetank_isa::Operand;

use super::operands::{Uniform, register_count};
use super::vector_memory::Transfer;
use super::{Lowered, Lowerer};
use crate::fault::Cause;
use crate::host::Handler;
use crate::meaning::atomic;
use crate::meaning::scalar::scalar;
use crate::memory::Shape;
use crate::micro_op::{Args, Cx, Flow, vector_handler};
use crate::native::Form;
use crate::value::{Kind, join};

/// The address is `base + offset + immediate`. The hardware drops its two low bits.
fn loader<const N: usize>() -> Handler {
    vector_handler!(|cx| {
        let offset = u64::from(cx.wave.scalar(cx.args.src[1] as u8)).wrapping_add(cx.args.imm[1]);
        match cx.env.memory.load_scalars::<N>(cx.pair(0).wrapping_add(offset) & !3) {
            Ok(words) => {
                cx.wave.scalars[usize::from(cx.args.dst as u8)..][..N].copy_from_slice(&words);
                Flow::Next
            }
            Err(access) => cx.fail(Cause::Memory(access), None),
        }
    })
}

/// The base and the size in bytes of a buffer resource. The stride serves only to find the size.
fn buffer(cx: &Cx) -> (u64, u64) {
    let word = |index: u8| cx.wave.scalar(cx.args.src[0] as u8 + index);
    (join(word(0), word(1) & 0xffff), u64::from(word(2)) * u64::from((word(1) >> 16 & 0x3fff).max(1)))
}

fn load_from_buffer(cx: Cx) -> Flow {
    let (base, size) = buffer(&cx);
    let start = u64::from(cx.wave.scalar(cx.args.src[1] as u8)).wrapping_add(cx.args.imm[1]);
    let (count, mut words) = (usize::from(cx.args.src[2]), [0; 16]);
    for (word, offset) in words[..count].iter_mut().zip((start..size).step_by(4)) {
        match cx.env.memory.load_scalars::<1>(base.wrapping_add(offset) & !3) {
            Ok([value]) => *word = value,
            Err(access) => return cx.fail(Cause::Memory(access), None),
        }
    }
    cx.wave.scalars[usize::from(cx.args.dst as u8)..][..count].copy_from_slice(&words[..count]);
    Flow::Next
}

impl Lowerer<'_> {
    pub(super) fn scalar_memory(&mut self) -> Lowered {
        let clock = |read: Handler, lowerer: &mut Self| {
            let dst = lowerer.scalar_destination(lowerer.instruction.dst, 2)?.into();
            lowerer.emit(read, Args { dst, ..Args::default() });
            Ok(())
        };
        match self.instruction.op {
            S_MEMTIME => clock(Handler::scalar(|cx| write_pair(cx.env.platform.cycles(), cx)), self),
            S_MEMREALTIME => clock(Handler::scalar(|cx| write_pair(cx.env.platform.real_time(), cx)), self),
            S_DCACHE_INV | S_DCACHE_INV_VOL | S_DCACHE_WB | S_DCACHE_WB_VOL => {
                self.fence();
                Ok(())
            }
            S_DCACHE_DISCARD | S_DCACHE_DISCARD_X2 | S_ATC_PROBE | S_ATC_PROBE_BUFFER => Ok(()),
            _ => self.scalar_access(),
        }
    }

    /// Caches are not modelled here, so maintaining one only orders the host's accesses.
    pub(super) fn fence(&mut self) {
        let handler = Handler::scalar(|_| {
            fence(Ordering::SeqCst);
            Flow::Next
        });
        self.emit(handler, Args::default());
    }

    fn scalar_access(&mut self) -> Lowered {
        let (fields, name) = (self.memory_fields(), self.instruction.op.name());
        let (base, mut offset) = (self.uniform(fields.base, Kind::Uint64)?, self.uniform(fields.soffset, Kind::Int32)?);
        if name.starts_with("s_scratch_") {
            let scaled = self.temporary_pair();
            self.emit_scalar(scalar(|offset: u32| offset.wrapping_mul(64)), scaled, [offset; 2]);
            offset = Uniform::slot(scaled);
        }
        offset.constant = offset.constant.wrapping_add_signed(fields.offset.into());
        let address = Args::default().with_scalars([base, offset]);
        let is_buffer = name.starts_with("s_buffer_");
        if !name.contains("_load_") {
            return self.scalar_write(address, is_buffer);
        }
        let dwords = register_count(self.instruction.dst);
        if name.starts_with("s_scratch_") {
            let rows = self.temporary_rows(dwords);
            self.access_by_one_lane(Transfer::load(4 * dwords as u8, false, rows), address, false)?;
            return self.read_first_lanes(self.instruction.dst, rows, dwords);
        }
        let handler = match dwords {
            1..=16 if is_buffer => Handler::scalar(load_from_buffer),
            1 => loader::<1>(),
            2 => loader::<2>(),
            4 => loader::<4>(),
            8 => loader::<8>(),
            16 => loader::<16>(),
            _ => return Err(self.unsupported()),
        };
        let dst = self.scalar_destination(self.instruction.dst, dwords)?;
        self.emit(handler, Args { dst: dst.into(), src: [address.src[0], address.src[1], dwords, 0], ..address });
        if !is_buffer {
            self.describe(Form::LoadScalars { dwords: dwords as u8 });
        }
        if fields.glc {
            let value = self.broadcast(Uniform::slot(dst), 1);
            self.notice_polling(value);
        }
        Ok(())
    }

    fn scalar_write(&mut self, address: Args, is_buffer: bool) -> Lowered {
        let data = self.uniform(self.instruction.src[0], Kind::Int32)?;
        let dwords = register_count(self.instruction.src[0]);
        let rows = self.rows;
        (0..dwords).for_each(|dword| _ = self.broadcast(Uniform::slot(data.slot + dword as u8), 1));

        let (transfer, returned) = match self.instruction.op.name().split_once("atomic_") {
            Some((_, operation)) => {
                let atomic = self.atomic(&atomic::lds_name(operation))?;
                let old = self.temporary_rows(atomic.dwords);
                (Transfer::memory_atomic(atomic, rows, dwords, old), Some((old, atomic.dwords)))
            }
            None => (Transfer::store(4 * dwords as u8, [0, 1, 2, 3].map(|dword| rows + dword)), None),
        };
        self.access_by_one_lane(transfer, address, is_buffer)?;
        if let Some((old, dwords)) = returned.filter(|_| self.memory_fields().glc) {
            self.read_first_lanes(self.instruction.src[0], old, dwords)?;
            self.notice_polling(old);
        }
        Ok(())
    }

    fn read_first_lanes(&mut self, destination: Operand, rows: u16, dwords: u16) -> Lowered {
        let dst = self.scalar_destination(destination, dwords)?;
        (0..dwords).for_each(|dword| self.read_lane(dst + dword as u8, rows + dword, Uniform::ZERO));
        Ok(())
    }

    /// Stores, atomics and scratch are rare, so they borrow lane 0 of the vector path.
    fn access_by_one_lane(&mut self, transfer: Transfer, address: Args, is_buffer: bool) -> Lowered {
        self.lanes = self.mask(Operand::Int(1))?;
        let resolve = Handler::scalar(|cx| {
            let offset = u64::from(cx.wave.scalar(cx.args.src[1] as u8)).wrapping_add(cx.args.imm[1]);
            let (base, size) =
                if cx.args.src[2] != 0 { (buffer(&cx).0, Some(buffer(&cx).1)) } else { (cx.pair(0), None) };
            let (address, room) =
                (base.wrapping_add(offset) & !3, size.map_or(u64::MAX, |size: u64| size.saturating_sub(offset)));
            let outcome = cx.env.memory.begin(cx.args.shape).at_one_address(&mut cx.wave.scratch, address, room);
            cx.resolved(outcome)
        });
        let (src, shape): (_, Shape) = ([address.src[0], address.src[1], is_buffer.into(), 0], transfer.shape);
        self.emit(resolve, Args { src, shape, ..address });
        self.transfer(transfer);
        Ok(())
    }
}

fn write_pair(value: u64, cx: Cx) -> Flow {
    cx.wave.set_pair(cx.args.dst as u8, value);
    Flow::Next
}
