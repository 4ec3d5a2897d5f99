//! Instructions that move data between lanes.

use std::sync::OnceLock;

use wavetank_isa::{Dpp, Op, sreg};

use super::operands::{DESTINATION, Uniform};
use super::{Lowered, Lowerer};
use crate::host::{Handler, Shuffle};
use crate::lanewise::lanes;
use crate::micro_op::{Args, Cx, Flow, vector_handler};
use crate::value::{Kind, LaneId, Parameter};
use crate::wave::{LANES, Row, first_lane, lanes_of};

/// The lane that `lane` reads under a DPP pattern, if it exists.
fn dpp_source(lane: u32, control: u16) -> Option<u32> {
    let count = u32::from(control % 16);
    match control {
        0x000..=0x0ff => Some(lane & !3 | u32::from(control) >> (lane % 4 * 2) & 3),
        0x101..=0x10f => (lane % 16 + count < 16).then_some(lane + count),
        0x111..=0x11f => (lane % 16 >= count).then(|| lane - count),
        0x121..=0x12f => Some(lane & !15 | lane.wrapping_sub(count) & 15),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => (lane & !15).checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(lane & !15 | count),
        _ => None,
    }
}

/// For a pattern that is not reserved.
#[inline(always)]
fn dpp_shuffle(control: u16) -> &'static Shuffle {
    static SHUFFLES: [OnceLock<Box<Shuffle>>; 0x160] = [const { OnceLock::new() }; _];
    SHUFFLES[usize::from(control)].get_or_init(|| Box::new(Shuffle::new(|lane| dpp_source(lane as u32, control))))
}

/// The lane that `lane` reads under a pattern of `ds_swizzle_b32`.
#[inline(always)]
fn swizzle_source(lane: u32, pattern: u32) -> u32 {
    let (low, middle, high) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let within_half = match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> low.count_ones() | lane & low,
        0xc000.. => lane & low | (if high & 1 == 0 { lane + middle } else { lane + 32 - middle }) & !low,
        0x8000.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ => (lane & low | middle) ^ high,
    };
    lane & 32 | within_half & 31
}

/// Zeroes the lanes that EXEC has off, which is how other lanes read them.
#[inline(always)]
fn active_only(cx: &Cx, values: &Row) -> Row {
    let signs = cx.host.expand(cx.wave.exec());
    Row::from_fn(|lane| values[lane] & (signs[lane] as i32 >> 31) as u32)
}

impl Lowerer<'_> {
    /// Applies DPP to a source, and narrows the instruction's lanes to those that DPP lets write.
    pub(super) fn move_between_lanes(&mut self, row: u16, dwords: u16, dpp: Dpp) -> Lowered<u16> {
        let mask = |test: &dyn Fn(u32) -> bool| (0..64).fold(0, |mask, lane| mask | u64::from(test(lane)) << lane);
        let sourced = mask(&|lane| dpp_source(lane, dpp.control).is_some());
        if sourced == 0 {
            return Err(self.unsupported_with("a reserved DPP pattern"));
        }
        let enabled = mask(&|lane| dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0);
        let handler = vector_handler!(|cx| {
            let ([control, enabled, sourced], exec) = (cx.args.imm, cx.wave.exec());
            let shuffle = dpp_shuffle(control as u16);
            let found = if exec == u64::MAX {
                *cx.wave.row_mut(cx.args.dst) = cx.host.shuffle(cx.source(0), shuffle);
                sourced
            } else {
                *cx.wave.row_mut(cx.args.dst) = cx.host.shuffle(&active_only(&cx, cx.source(0)), shuffle);
                cx.host.collect(&cx.host.shuffle(&cx.host.expand(exec), shuffle))
            };
            let reads_zero = if control >> 16 != 0 { u64::MAX } else { 0 };
            cx.wave.set_pair(cx.args.mask_dst, exec & enabled & (found | reads_zero));
            Flow::Next
        });
        let (moved, mask_dst) = (self.temporary_rows(dwords), self.temporary_pair());
        let imm = [u64::from(dpp.control) | u64::from(dpp.bound_ctrl) << 16, enabled, sourced];
        for dword in 0..dwords {
            self.emit(handler, Args { dst: moved + dword, src: [row + dword; 4], mask_dst, imm, ..Args::default() });
        }
        self.lanes = mask_dst;
        Ok(moved)
    }

    pub(super) fn cross_lane(&mut self) -> Lowered {
        let (dst, [value, lane, _]) = (self.instruction.dst, self.instruction.src);
        match self.instruction.op {
            Op::V_READLANE_B32 => {
                let (row, lane) = (self.fetch(value, Kind::Int32, 0)?, self.uniform(lane, Kind::Int32)?);
                self.read_lane(self.scalar_destination(dst, 1)?, row, lane);
            }
            Op::V_READFIRSTLANE_B32 => {
                let handler = Handler::scalar(|cx| {
                    cx.wave.set_scalar(cx.args.dst as u8, cx.source(0)[first_lane(cx.wave.exec())]);
                    Flow::Next
                });
                let src = [self.fetch(value, Kind::Int32, 0)?; 4];
                self.emit(handler, Args { dst: self.scalar_destination(dst, 1)?.into(), src, ..Args::default() });
            }
            Op::V_WRITELANE_B32 => {
                let handler = Handler::scalar(|cx| {
                    let (value, lane) = (cx.scalar(0), cx.scalar(1));
                    cx.wave.row_mut(cx.args.dst)[lane as usize % LANES] = value;
                    Flow::Next
                });
                let sources = [self.uniform(value, Kind::Int32)?, self.uniform(lane, Kind::Int32)?];
                let dst = self.indexed(dst, 1, DESTINATION)?;
                self.emit(handler, Args { dst, ..Args::default() }.with_scalars(sources));
            }
            Op::V_SWAP_B32 => self.swap(0)?,
            Op::V_PERMLANE16_SWAP_B32 => self.swap(16)?,
            Op::V_PERMLANE32_SWAP_B32 => self.swap(32)?,
            _ => return Err(self.unsupported()),
        }
        Ok(())
    }

    pub(super) fn read_lane(&mut self, dst: u8, row: u16, lane: Uniform) {
        let handler = Handler::scalar(|cx| {
            cx.wave.set_scalar(cx.args.dst as u8, cx.source(2)[cx.scalar(0) as usize % LANES]);
            Flow::Next
        });
        self.emit(handler, Args { dst: dst.into(), src: [row; 4], ..Args::default() }.with_scalars([lane; 2]));
    }

    /// Exchanges lanes of the source with the lanes `distance` higher in the destination.
    fn swap(&mut self, distance: u64) -> Lowered {
        let handler = vector_handler!(|mut cx| {
            let (distance, lanes) = (cx.args.imm[0] as usize, cx.wave.pair(sreg::EXEC));
            let (source, destination) = (cx.source(0), cx.wave.row(cx.args.dst));
            let other = |lane: usize| (lane ^ distance) % LANES;
            let new_source =
                Row::from_fn(|lane| if lane & distance == 0 { destination[other(lane)] } else { source[lane] });
            let new_destination =
                Row::from_fn(|lane| if lane & distance == distance { source[other(lane)] } else { destination[lane] });
            let changed = |high: bool| cx.host.lanes_where(|lane| lane & distance == distance * usize::from(high));
            let (low, high) = (changed(false), changed(true));
            cx.write(cx.args.src[0], &new_source, lanes & low);
            cx.write(cx.args.dst, &new_destination, lanes & high);
            Flow::Next
        });
        let src = [self.indexed(self.instruction.src[0], 1, 0)?; 4];
        let dst = self.indexed(self.instruction.dst, 1, DESTINATION)?;
        self.emit(handler, Args { dst, src, imm: [distance, 0, 0], ..Args::default() });
        Ok(())
    }

    /// The instructions that use LDS's crossbar but not its memory.
    pub(super) fn crossbar(&mut self) -> Lowered {
        let fields = self.memory_fields();
        let (address, dst) = (self.registers(fields.vaddr, 1)?, self.registers(self.instruction.dst, 1)?);
        let is_swizzle = self.instruction.op == Op::DS_SWIZZLE_B32;
        let values = if is_swizzle { address } else { self.registers(self.instruction.src[0], 1)? };
        let partners = if is_swizzle {
            lanes(|LaneId(lane), Parameter(pattern, _)| swizzle_source(lane, pattern))
        } else {
            lanes(|address: u32, Parameter(offset, _)| address.wrapping_add(offset) / 4 % 64)
        };
        let partners = self.stage(partners, [address; 2], Parameter(fields.offset as u16 as u32, 0));
        let handler = if self.instruction.op == Op::DS_PERMUTE_B32 {
            vector_handler!(|cx| {
                let mut received = Row::ZERO;
                lanes_of(cx.lanes())
                    .for_each(|lane| received[cx.source(1)[lane] as usize % LANES] = cx.source(0)[lane]);
                cx.finish(&received)
            })
        } else {
            vector_handler!(|cx| {
                let values = match cx.wave.exec() {
                    u64::MAX => cx.host.permute(cx.source(0), cx.source(1)),
                    _ => cx.host.permute(&active_only(&cx, cx.source(0)), cx.source(1)),
                };
                cx.finish(&values)
            })
        };
        self.emit(handler, Args { dst, src: [values, partners, 0, 0], ..self.args() });
        Ok(())
    }

    /// A row of `start + step * lane`.
    pub(super) fn lane_addresses(&mut self, start: Uniform, mask: u32, step: u32) -> u16 {
        let start = self.broadcast(start, 1);
        let alu = lanes(|start: u32, LaneId(lane), Parameter(mask, step)| (start & mask).wrapping_add(lane * step));
        self.stage(alu, [start; 2], Parameter(mask, step))
    }
}
