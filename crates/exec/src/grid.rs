//! A dispatch's workgroups, and the state that their waves start in.

use wavetank_isa::{Isa, sreg};
use wavetank_object::KernelDescriptor;

use crate::code_cache::Registers;
use crate::memory::{AddressMap, BadAccess, SCRATCH_BACKING};
use crate::mode::Mode;
use crate::wave::{LANES, PollHistory, Row, Status, TEMPORARY_ROWS, Wave, slot};

const MAX_WORKGROUP_SIZE: u32 = 1024;
/// What the 13-bit size field of the scratch ring allows each lane.
const MAX_PRIVATE_BYTES: u32 = 8191 * 1024 / LANES as u32;
const MAX_USER_SGPRS: usize = 32;
const FIRST_WAVE: u32 = 1 << 31;
/// A kernel that preloads arguments begins with this much code for firmware that cannot.
const PRELOAD_PROLOGUE: u64 = 256;

/// The fields of a kernel dispatch packet, and where the packet is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    /// The address of the kernel descriptor.
    pub kernel_object: u64,
    pub kernarg: u64,
    /// In work-items.
    pub grid: [u32; 3],
    pub workgroup: [u16; 3],
    /// Bytes of LDS, static and dynamic.
    pub group_segment_size: u32,
    /// Bytes of scratch for each work-item.
    pub private_segment_size: u32,
    pub packet: u64,
    /// The address of the queue's `amd_queue_t`.
    pub queue: u64,
    pub id: u64,
}

/// Continues a sentence whose subject is the dispatch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadDispatch {
    #[error("{0} in place of its kernel descriptor")]
    Descriptor(BadAccess),
    #[error("{0} in place of its arguments")]
    Arguments(BadAccess),
    #[error("has workgroups of {} x {} x {} work-items; a workgroup holds 1 to {MAX_WORKGROUP_SIZE}", .0[0], .0[1], .0[2])]
    WorkgroupSize([u16; 3]),
    #[error("has more than 2^64 workgroups")]
    GridSize,
    #[error("needs {0} bytes of scratch for each work-item; the limit is {MAX_PRIVATE_BYTES}")]
    Scratch(u32),
    #[error("needs {needed} bytes of LDS for each workgroup; a compute unit has {available}")]
    Lds { needed: u32, available: u32 },
    #[error("needs more registers or wave slots for one workgroup than a compute unit has")]
    Resources,
}

/// A dispatch, made ready for starting workgroups quickly.
pub struct Grid {
    dispatch: Dispatch,
    descriptor: KernelDescriptor,
    isa: Isa,
    entry: u64,
    registers: Registers,
    lds_bytes: u32,
    /// Workgroups in each dimension.
    counts: [u32; 3],
    user_sgprs: [u32; MAX_USER_SGPRS],
    /// The first vector registers of each wave of a whole workgroup.
    work_item_ids: Vec<Row>,
}

pub struct Workgroup {
    pub(crate) waves: Vec<Wave>,
    /// Fewer than all at the ragged edge of a grid.
    pub(crate) active_waves: usize,
    pub(crate) lds: Box<[Row]>,
    pub(crate) id: [u32; 3],
    /// The wave whose turn is next.
    pub(crate) turn: usize,
}

impl Workgroup {
    pub fn id(&self) -> [u32; 3] {
        self.id
    }

    pub fn waves(&self) -> &[Wave] {
        &self.waves[..self.active_waves]
    }

    pub fn lds(&self) -> impl Iterator<Item = u32> {
        self.lds.iter().flat_map(|row| row.0)
    }

    pub fn is_finished(&self) -> bool {
        self.waves().iter().all(|wave| wave.status == Status::Ended)
    }

    /// Lets the waves at a barrier go on, if all that have not ended are there.
    pub(crate) fn release_barrier(&mut self) -> bool {
        let waves = &mut self.waves[..self.active_waves];
        if waves.iter().any(|wave| wave.status == Status::Running) {
            return false;
        }
        let waiting = waves.iter_mut().filter(|wave| wave.status == Status::AtBarrier);
        waiting.map(|wave| wave.status = Status::Running).count() > 0
    }
}

impl Grid {
    pub fn new(dispatch: Dispatch, isa: Isa, lds_available: u32, memory: &AddressMap) -> Result<Grid, BadDispatch> {
        let mut bytes = [0; KernelDescriptor::SIZE];
        memory.read(dispatch.kernel_object, &mut bytes).map_err(BadDispatch::Descriptor)?;
        let descriptor = KernelDescriptor::from_bytes(&bytes);

        let size = dispatch.workgroup.map(u32::from);
        if !(1..=MAX_WORKGROUP_SIZE).contains(&(size[0] * size[1]).saturating_mul(size[2])) {
            return Err(BadDispatch::WorkgroupSize(dispatch.workgroup));
        }
        let counts = [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(size[axis]));
        (u64::from(counts[0]) * u64::from(counts[1])).checked_mul(counts[2].into()).ok_or(BadDispatch::GridSize)?;
        if dispatch.private_segment_size > MAX_PRIVATE_BYTES {
            return Err(BadDispatch::Scratch(dispatch.private_segment_size));
        }
        if dispatch.group_segment_size > lds_available {
            return Err(BadDispatch::Lds { needed: dispatch.group_segment_size, available: lds_available });
        }

        let preloads = isa.has_kernarg_preload() && descriptor.kernarg_preload & 0x7f != 0;
        let entry = dispatch.kernel_object.wrapping_add_signed(descriptor.entry_offset);
        let allocated = descriptor.vgprs(isa) as u16;
        let vgprs = if isa.has_unified_vgprs() { allocated.min(descriptor.accum_offset() as u16) } else { allocated };
        let agprs = if isa == Isa::Gfx908 { allocated } else { allocated - vgprs };
        let mut grid = Grid {
            dispatch,
            descriptor,
            isa,
            entry: entry.wrapping_add(if preloads { PRELOAD_PROLOGUE } else { 0 }),
            registers: Registers { vgprs, agprs },
            lds_bytes: dispatch.group_segment_size.next_multiple_of(if isa == Isa::Gfx950 { 1280 } else { 512 }),
            counts,
            user_sgprs: [0; _],
            work_item_ids: Vec::new(),
        };
        grid.work_item_ids = grid.work_item_ids(size);
        grid.user_sgprs = grid.user_sgprs(preloads, memory).map_err(BadDispatch::Arguments)?;
        Ok(grid)
    }

    pub fn dispatch(&self) -> &Dispatch {
        &self.dispatch
    }

    pub fn descriptor(&self) -> &KernelDescriptor {
        &self.descriptor
    }

    pub fn workgroups(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).product()
    }

    /// Work-items in a whole workgroup.
    pub fn workgroup_size(&self) -> u32 {
        self.dispatch.workgroup.iter().map(|&size| u32::from(size)).product()
    }

    fn user_sgprs(&self, preloads: bool, memory: &AddressMap) -> Result<[u32; MAX_USER_SGPRS], BadAccess> {
        /// All components, dwords, 64 lanes interleaved, and the lane's number added to the index.
        const SCRATCH_FORMAT: u32 = 0xfac | 3 << 21 | 1 << 23;
        const SWIZZLED: u64 = 1 << 63;
        let Dispatch { packet, queue, kernarg, id, private_segment_size, .. } = self.dispatch;
        let (mut values, mut next) = ([0; MAX_USER_SGPRS], 0);
        let scratch_resource = [SCRATCH_BACKING | SWIZZLED, u64::from(SCRATCH_FORMAT) << 32 | u64::from(u32::MAX)];
        let size = private_segment_size.next_multiple_of(4).into();
        // Each value has the bit that enables it, and its number of dwords.
        let pairs =
            [(0, scratch_resource[0]), (0, scratch_resource[1]), (1, packet), (2, queue), (3, kernarg), (4, id)];
        let choices =
            pairs.map(|(bit, value)| (bit, value, 2)).into_iter().chain([(5, SCRATCH_BACKING, 2), (6, size, 1)]);
        for (_, value, dwords) in choices.filter(|(bit, ..)| self.descriptor.properties >> bit & 1 != 0) {
            (values[next], values[next + 1], next) = (value as u32, (value >> 32) as u32, next + dwords);
        }
        if preloads {
            let (dwords, first) = (self.descriptor.kernarg_preload & 0x7f, self.descriptor.kernarg_preload >> 7);
            let preloaded = &mut [[0; 4]; 0x7f][..dwords.into()];
            memory.read(kernarg.wrapping_add(4 * u64::from(first)), preloaded.as_flattened_mut())?;
            values[next..].iter_mut().zip(preloaded).for_each(|(value, dword)| *value = u32::from_le_bytes(*dword));
        }
        Ok(values)
    }

    /// How many registers of each wave hold work-item ids.
    fn id_rows(&self) -> usize {
        if self.isa.has_packed_workitem_ids() { 1 } else { self.id_dimensions() }
    }

    fn id_dimensions(&self) -> usize {
        (self.descriptor.rsrc2 as usize >> 11 & 3).min(2) + 1
    }

    fn work_item_ids(&self, size: [u32; 3]) -> Vec<Row> {
        let (id_rows, dimensions) = (self.id_rows(), self.id_dimensions());
        let mut rows = vec![Row::ZERO; (size[0] * size[1] * size[2]).div_ceil(LANES as u32) as usize * id_rows];
        // A run of work-items along x at a time, as far as the end of its wave.
        let mut item = 0;
        for (y, z) in (0..size[2]).flat_map(|z| (0..size[1]).map(move |y| (y, z))) {
            let others = [if dimensions > 1 { y } else { 0 }, if dimensions > 2 { z } else { 0 }];
            let packed = if id_rows == 1 { others[0] << 10 | others[1] << 20 } else { 0 };
            let mut x = 0;
            while x < size[0] {
                let (wave, lane) = (&mut rows[item / LANES * id_rows..][..id_rows], item % LANES);
                let run = (LANES - lane).min((size[0] - x) as usize);
                wave[0].0[lane..][..run].iter_mut().zip(x..size[0]).for_each(|(id, x)| *id = packed | x);
                wave[1..].iter_mut().zip(others).for_each(|(row, id)| row.0[lane..][..run].fill(id));
                (x, item) = (x + run as u32, item + run);
            }
        }
        rows
    }

    /// Room for one of this grid's workgroups.
    pub fn allocate(&self) -> Workgroup {
        let waves = self.workgroup_size().div_ceil(LANES as u32);
        let waves = (0..waves).map(|_| Wave::new(self.registers, self.dispatch.private_segment_size)).collect();
        Workgroup {
            waves,
            active_waves: 0,
            lds: vec![Row::ZERO; self.lds_bytes as usize / size_of::<Row>()].into(),
            id: [0; 3],
            turn: 0,
        }
    }

    /// Whether room that another grid allocated is what this one would allocate.
    pub fn can_use(&self, workgroup: &Workgroup) -> bool {
        let scratch = self.dispatch.private_segment_size.div_ceil(4) as usize * LANES;
        workgroup.waves.len() == self.workgroup_size().div_ceil(LANES as u32) as usize
            && size_of_val(&*workgroup.lds) == self.lds_bytes as usize
            && workgroup
                .waves
                .first()
                .is_some_and(|wave| wave.registers == self.registers && wave.scratch.len() == scratch)
    }

    /// Starts workgroup `number` in room that this grid can use. As on hardware, registers, LDS and scratch
    /// hold whatever was last there.
    pub fn start(&self, workgroup: &mut Workgroup, number: u64) {
        let divide = |it: u64, by: u32| if it < by.into() { (0, it) } else { (it / u64::from(by), it % u64::from(by)) };
        let (rest, x) = divide(number, self.counts[0]);
        let (z, y) = divide(rest, self.counts[1]);
        let id = [x as u32, y as u32, z as u32];
        let whole = |axis: usize| u32::from(self.dispatch.workgroup[axis]);
        let size = |axis: usize| whole(axis).min(self.dispatch.grid[axis] - id[axis] * whole(axis));
        let items = size(0) * size(1) * size(2);
        let ragged = (items != self.workgroup_size()).then(|| self.work_item_ids([size(0), size(1), size(2)]));
        let items = items as usize;
        let waves = items.div_ceil(LANES);
        (workgroup.id, workgroup.active_waves, workgroup.turn) = (id, waves, 0);

        let rsrc2 = self.descriptor.rsrc2;
        let ids = ragged.as_ref().unwrap_or(&self.work_item_ids).chunks(self.id_rows());
        for (index, (wave, ids)) in workgroup.waves.iter_mut().zip(ids).enumerate() {
            wave.scalars[..MAX_USER_SGPRS].copy_from_slice(&self.user_sgprs);
            wave.scalars[MAX_USER_SGPRS..][..8].fill(0);
            let (info, mut next) = (waves as u32 | if index == 0 { FIRST_WAVE } else { 0 }, rsrc2 as usize >> 1 & 31);
            // The last is the offset of the wave's scratch, and each wave has its own at zero.
            for (bit, value) in [(7, id[0]), (8, id[1]), (9, id[2]), (10, info), (0, 0)] {
                if rsrc2 >> bit & 1 != 0 {
                    (wave.scalars[next], next) = (value, next + 1);
                }
            }
            wave.set_pair(sreg::EXEC, u64::MAX >> LANES.saturating_sub(items - index * LANES));
            wave.set_pair(sreg::FLAT_SCRATCH, SCRATCH_BACKING);
            wave.set_scalar(slot::SCC, 0);
            (TEMPORARY_ROWS..).zip(ids).for_each(|(row, ids)| *wave.row_mut(row) = *ids);
            (wave.pc, wave.mode, wave.status) = (self.entry, Mode::initial(self.descriptor.rsrc1), Status::Running);
            (wave.trap_status, wave.polls, wave.cursor) = (0, PollHistory::default(), None);
            wave.place = (number, index as u32);
        }
    }
}
