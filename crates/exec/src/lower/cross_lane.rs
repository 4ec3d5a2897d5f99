//! Instructions that move data between lanes.

use wavetank_isa::{Dpp, Op, sreg};

use super::operands::{DESTINATION, Uniform};
use super::{Lowered, Lowerer};
use crate::host::Handler;
use crate::lanewise::lanes;
use crate::micro_op::{Args, Cx, Flow, vector_handler};
use crate::value::{Kind, LaneId, Parameter};
use crate::wave::{LANES, Row, first_lane, lanes_of};

/// A source lane that does not exist.
const NO_LANE: u32 = u32::MAX;

/// The lane that each lane reads under a DPP pattern, or `None` for a reserved pattern.
#[inline(always)]
fn dpp_sources(control: u32) -> Option<Row> {
    #[inline(always)]
    fn each(source: impl Fn(u32) -> u32) -> Option<Row> {
        Some(Row::from_fn(|lane| source(lane as u32)))
    }
    let count = control % 16;
    let only_if = |exists: bool, lane: u32| if exists { lane } else { NO_LANE };
    match control {
        0x000..=0x0ff => each(|lane| lane & !3 | control >> (lane % 4 * 2) & 3),
        0x101..=0x10f => each(|lane| only_if(lane % 16 + count < 16, lane + count)),
        0x111..=0x11f => each(|lane| only_if(lane % 16 >= count, lane.wrapping_sub(count))),
        0x121..=0x12f => each(|lane| lane & !15 | lane.wrapping_sub(count) & 15),
        0x130 => each(|lane| only_if(lane < 63, lane + 1)),
        0x134 => each(|lane| (lane + 1) % 64),
        0x138 => each(|lane| only_if(lane > 0, lane.wrapping_sub(1))),
        0x13c => each(|lane| (lane + 63) % 64),
        0x140 => each(|lane| lane ^ 15),
        0x141 => each(|lane| lane ^ 7),
        0x142 => each(|lane| only_if(lane >= 16, (lane & !15).wrapping_sub(1))),
        0x143 => each(|lane| only_if(lane >= 32, 31)),
        0x150..=0x15f => each(|lane| lane & !15 | count),
        _ => None,
    }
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

/// Each lane's value from its source, or zero where that is missing or inactive; and the lanes that found one.
#[inline(always)]
fn gather(cx: &Cx, values: &Row, sources: &Row) -> (Row, u64) {
    let exec = cx.wave.exec();
    let halves = [exec as u32, (exec >> 32) as u32];
    let found = Row::from_fn(|lane| {
        let half = if sources[lane] < 32 { halves[0] } else { halves[1] };
        if sources[lane] < 64 { (half.wrapping_shr(sources[lane]) & 1).wrapping_neg() } else { 0 }
    });
    let gathered = Row::from_fn(|lane| values[sources[lane] as usize % LANES]);
    (Row::from_fn(|lane| gathered[lane] & found[lane]), cx.host.collect(&found))
}

impl Lowerer<'_> {
    /// Applies DPP to a source, and narrows the instruction's lanes to those that DPP lets write.
    pub(super) fn move_between_lanes(&mut self, row: u16, dwords: u16, dpp: Dpp) -> Lowered<u16> {
        if dpp_sources(dpp.control.into()).is_none() {
            return Err(self.unsupported_with("a reserved DPP pattern"));
        }
        let is_enabled = |lane: &u32| dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0;
        let enabled = (0..64).filter(is_enabled).fold(0, |mask, lane| mask | 1 << lane);
        let handler = vector_handler!(|cx| {
            let [control, enabled, _] = cx.args.imm;
            let sources = dpp_sources(control as u16 as u32).unwrap_or(Row::ZERO);
            let (values, found) = gather(&cx, cx.source(0), &sources);
            let reads_zero = if control >> 16 != 0 { u64::MAX } else { 0 };
            cx.wave.set_pair(cx.args.mask_dst, cx.wave.exec() & enabled & (found | reads_zero));
            *cx.wave.row_mut(cx.args.dst) = values;
            Flow::Next
        });
        let (moved, mask_dst) = (self.temporary_rows(dwords), self.temporary_pair());
        let imm = [u64::from(dpp.control) | u64::from(dpp.bound_ctrl) << 16, enabled, 0];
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
                let (values, _) = gather(&cx, cx.source(0), cx.source(1));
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
