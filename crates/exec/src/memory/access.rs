//! The first half of a memory instruction: finds where each lane's bytes are, and checks them all.
//! The second half, in `transfer`, moves the data and cannot fail.

use wavetank_jit::Window;

use super::view::{View, host_pointer};
use super::{AddressMap, BadAccess, Footprint, Mapping, PRIVATE_APERTURE, SCRATCH_BACKING, SHARED_APERTURE};
use crate::fault::Cause;
use crate::host::{Host, Pattern};
use crate::value::join;
use crate::wave::{LANES, Row, first_lane, lanes_of};

/// The distance between a lane's dwords in scratch.
const SCRATCH_STRIDE: u32 = 4 * LANES as u32;

/// What each lane moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape {
    /// 1, 2, 4, 8, 12 or 16.
    pub bytes: u8,
    pub write: bool,
}

impl Shape {
    pub fn words(self) -> usize {
        usize::from(self.bytes).div_ceil(4)
    }

    fn word_bytes(self) -> u32 {
        self.bytes.min(4).into()
    }

    /// The bytes from a lane's offset to the end of its furthest word.
    #[inline(always)]
    fn span(self, deltas: [u32; 4]) -> u32 {
        let last = (self.words() + 3) % 4;
        deltas[last].max(deltas[last / 2]) + self.word_bytes()
    }
}

/// A cause, and the lane that it befell.
pub(crate) type Refusal = Box<(Cause, Option<u32>)>;

fn refuse(cause: Cause, lane: usize) -> Refusal {
    Box::new((cause, Some(lane as u32)))
}

/// Where a lane's words lie when nothing interleaves them.
pub(crate) const ADJACENT: [u32; 4] = [0, 4, 8, 12];

/// Lanes whose word `w` lies at `base + offsets[lane] + deltas[w]`.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub base: *mut u8,
    pub lanes: u64,
    pub deltas: [u32; 4],
    pub extent: Extent,
    /// Of the offsets, with a word's bytes as the step.
    pub pattern: Pattern,
    /// No other thread can reach it.
    pub private: bool,
}

impl Part {
    pub fn new(base: *mut u8, lanes: u64, deltas: [u32; 4], private: bool) -> Part {
        Part { base, lanes, deltas, extent: Extent::Whole, pattern: Pattern::Scattered, private }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    /// Only this word is in range.
    Word(u8),
    /// The access is misaligned in interleaved memory, whose dwords are `deltas[1]` apart.
    Bytes,
}

/// A buffer resource, and what an instruction adds to it.
pub(crate) struct Buffer<'a> {
    pub resource: [u32; 4],
    pub index: Option<&'a Row>,
    pub offset: &'a Row,
    pub instruction_offset: u32,
    pub scalar_offset: u32,
    /// A lane is in range with all its words or with none.
    pub all_or_nothing: bool,
    /// The instruction converts its data, and so has dealt with the resource's data format.
    pub formatted: bool,
}

/// A wave's way to memory, and the access that it has under way.
pub(crate) struct Memory<'a> {
    pub(super) view: View<'a>,
    /// The running workgroup's, on loan.
    pub(super) lds: Box<[Row]>,
    pub(super) shape: Shape,
    pub(super) offsets: Row,
    pub(super) parts: Vec<Part>,
    /// Lanes with a word out of range, where hardware reads zero and drops writes.
    pub(super) out_of_range: u64,
    /// Set when an access begins, for whoever steps micro-ops to notice and clear.
    pub has_begun: bool,
    /// Present for code that leaves footprints.
    pub footprint: Option<Footprint>,
}

impl<'a> Memory<'a> {
    pub fn new(map: &'a AddressMap, leaves_footprints: bool) -> Self {
        let (shape, lds, parts) = Default::default();
        let footprint = leaves_footprints.then(Footprint::default);
        Memory { view: map.view(), lds, shape, offsets: Row::ZERO, parts, out_of_range: 0, has_begun: false, footprint }
    }

    /// Lends a workgroup's LDS, or takes it back. No access outlives this, since it may point into either LDS or
    /// into the scratch of one of the workgroup's waves.
    pub fn swap_lds(&mut self, lds: &mut Box<[Row]>) {
        self.end_access();
        std::mem::swap(&mut self.lds, lds);
    }

    #[inline(always)]
    fn end_access(&mut self) {
        if self.footprint.is_some() && !self.parts.is_empty() {
            self.leave_footprint();
        }
        self.parts.clear();
    }

    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        self.view.regions.mapping_at(address)
    }

    pub fn lds_bytes(&self) -> u32 {
        size_of_val(&*self.lds) as u32
    }

    /// The dword that holds a byte of LDS, or zero out of range.
    pub fn lds_word(&self, address: u32) -> u32 {
        let word = address as usize / 4;
        self.lds.get(word / LANES).map_or(0, |row| row[word % LANES])
    }

    pub(super) fn lds_base(&mut self) -> *mut u8 {
        self.lds.as_mut_ptr().cast()
    }

    pub fn lds_window(&mut self) -> Window {
        let start = self.lds_base().expose_provenance() as u64;
        Window { start, end: start + u64::from(self.lds_bytes()) }
    }

    /// Addresses around an access, which may be touched in the same way for as long as this value lives.
    pub fn window(&mut self, address: u64, len: u64, write: bool) -> Option<Window> {
        self.view.window(address, len, write).ok().map(|window| Window { start: window.start, end: window.end })
    }

    pub fn edition(&self) -> u64 {
        self.view.regions.edition
    }

    /// The edition of the address map in which all windows so far hold, if they outlast this value.
    pub fn lease(&self) -> Option<u64> {
        (!self.view.has_borrowed).then(|| self.edition())
    }

    pub fn read(&mut self, address: u64, into: &mut [u8]) -> Result<(), BadAccess> {
        self.view.read(address, into)
    }

    /// Starts an access. Then each lane is given to one of the methods below.
    #[inline(always)]
    pub fn begin(&mut self, shape: Shape) -> &mut Self {
        self.end_access();
        self.shape = shape;
        (self.out_of_range, self.has_begun) = (0, true);
        self
    }

    #[inline(always)]
    fn add(&mut self, host: Host, offsets: &Row, part: Part) {
        if self.parts.is_empty() {
            self.offsets = *offsets
        } else {
            host.merge(&mut self.offsets, offsets, part.lanes)
        }
        self.parts.push(Part { pattern: host.pattern(offsets, self.shape.word_bytes()), ..part });
    }

    /// Word `w` of a lane is at `addresses[lane] + offset + deltas[w]`. Within each half, deltas rise.
    #[inline(always)]
    pub fn in_lds(&mut self, host: Host, addresses: &Row, offset: u32, deltas: [u32; 4], lanes: u64) {
        let offsets = Row::from_fn(|lane| addresses[lane].wrapping_add(offset));
        let starts = (self.lds_bytes() + 1).saturating_sub(self.shape.span(deltas));
        let part = Part::new(self.lds_base(), lanes, deltas, true);
        if offsets.max() < starts {
            return self.add(host, &offsets, part);
        }
        let outside = lanes & host.lanes_where(|lane| offsets[lane] >= starts);
        self.add(host, &offsets, part);
        if outside != 0 {
            self.partly_in_lds(outside);
        }
    }

    #[cold]
    fn partly_in_lds(&mut self, outside: u64) {
        let Some(whole) = self.parts.last_mut() else { return };
        whole.lanes &= !outside;
        let part = Part { lanes: outside, ..*whole };
        self.out_of_range |= part.lanes;
        for word in 0..self.shape.words() {
            let end = |lane| u64::from(self.offsets[lane]) + u64::from(part.deltas[word] + self.shape.word_bytes());
            let lanes = part.lanes & Host::PORTABLE.lanes_where(|lane| end(lane) <= self.lds_bytes().into());
            self.parts.push(Part { lanes, extent: Extent::Word(word as u8), ..part });
        }
    }

    /// A lane is at `high:low + add`.
    #[inline(always)]
    pub fn in_global(&mut self, host: Host, (low, high): (&Row, &Row), add: u64, lanes: u64) -> Result<(), Refusal> {
        let part = Part::new(host_pointer(0), lanes, ADJACENT, false);
        self.place(host, (low, high), add, self.shape.bytes.into(), part)
    }

    pub fn nowhere(&mut self, lanes: u64) {
        self.out_of_range = lanes;
    }

    /// Lane 0 alone is at `address`, and `room` bytes from there are in range.
    pub fn at_one_address(&mut self, scratch: &mut [u32], address: u64, room: u64) -> Result<(), Refusal> {
        let (within, bytes) = (address.wrapping_sub(SCRATCH_BACKING), u64::from(self.shape.bytes));
        if room >= bytes && within.saturating_add(bytes) <= size_of_val(scratch) as u64 {
            let part = Part::new(scratch.as_mut_ptr().cast(), 1, ADJACENT, true);
            self.add(Host::PORTABLE, &Row([within as u32; LANES]), part);
            return Ok(());
        }
        let outcome = if room >= bytes {
            self.in_global(Host::PORTABLE, (&Row::ZERO, &Row::ZERO), address, 1)
        } else {
            self.nowhere(1);
            self.partly_in_buffer(&Row::ZERO, address, &Row::ZERO, room as u32, 1)
        };
        outcome.map_err(|refusal| Box::new((refusal.0, None)))
    }

    /// Adds the lanes of `part`, split by the windows that they fall in. Each needs `span` bytes.
    #[inline(always)]
    fn place(&mut self, host: Host, (low, high): (&Row, &Row), add: u64, span: u32, part: Part) -> Result<(), Refusal> {
        let mut remaining = part.lanes;
        while remaining != 0 {
            let leader = first_lane(remaining);
            let address = join(low[leader], high[leader]).wrapping_add(add);
            let window = self.view.window(address, span.into(), self.shape.write);
            let window = window.map_err(|access| refuse(Cause::Memory(access), leader))?;
            // A part's lanes share the leader's high half, and their offsets from its base stay below 2^31.
            let behind = (address - window.start).min(low[leader].min(1 << 30).into()) as u32;
            let (base, origin) = (address - u64::from(behind), low[leader] - behind);
            let furthest = (window.end - base - u64::from(span)).min((!origin).min(i32::MAX as u32).into()) as u32;
            let offsets = Row::from_fn(|lane| low[lane].wrapping_sub(origin));
            let strays = high.0.iter().fold(0, |strays, other| strays | other ^ high[leader]);
            let mut lanes = remaining;
            if strays != 0 || offsets.max() > furthest {
                lanes &= host.lanes_where(|lane| (high[lane] == high[leader]) & (offsets[lane] <= furthest));
            }
            self.add(host, &offsets, Part { base: host_pointer(base), lanes, ..part });
            remaining &= !lanes;
        }
        Ok(())
    }

    /// A lane is at `addresses[lane] + offset` of its private memory.
    #[inline(always)]
    pub fn in_scratch(
        &mut self,
        host: Host,
        scratch: &mut [u32],
        addresses: &Row,
        offset: u32,
        lanes: u64,
    ) -> Result<(), Refusal> {
        let private = Row::from_fn(|lane| addresses[lane].wrapping_add(offset));
        let (size, Shape { bytes, write }) = ((scratch.len() / LANES * 4) as u32, self.shape);
        let starts = (size + 1).saturating_sub(bytes.into());
        let outside = lanes & host.lanes_where(|lane| private[lane] >= starts);
        if outside != 0 {
            let lane = first_lane(outside);
            return Err(refuse(Cause::Scratch { offset: private[lane], len: bytes.into(), write, size }, lane));
        }
        let offsets =
            Row::from_fn(|lane| (private[lane] / 4).wrapping_mul(SCRATCH_STRIDE) + 4 * lane as u32 + private[lane] % 4);
        let straddling = lanes & self.straddling(host, &private);
        let part =
            Part::new(scratch.as_mut_ptr().cast(), lanes, ADJACENT.map(|delta| delta / 4 * SCRATCH_STRIDE), true);
        self.add(host, &offsets, Part { lanes: lanes & !straddling, ..part });
        if straddling != 0 {
            self.add(host, &offsets, Part { lanes: straddling, extent: Extent::Bytes, ..part });
        }
        Ok(())
    }

    /// The lanes whose words would cross from one dword into the next.
    #[inline(always)]
    fn straddling(&self, host: Host, offsets: &Row) -> u64 {
        let spare = 4 - self.shape.word_bytes();
        host.lanes_where(|lane| offsets[lane] % 4 > spare)
    }

    /// A lane is at `high:low + offset`, in the space that its aperture chooses.
    #[inline(always)]
    pub fn in_any_space(
        &mut self,
        host: Host,
        scratch: &mut [u32],
        (low, high): (&Row, &Row),
        offset: u32,
        lanes: u64,
    ) -> Result<(), Refusal> {
        let shared = lanes & host.lanes_where(|lane| high[lane] == (SHARED_APERTURE >> 32) as u32);
        let private = lanes & host.lanes_where(|lane| high[lane] == (PRIVATE_APERTURE >> 32) as u32);
        self.in_global(host, (low, high), offset.into(), lanes & !shared & !private)?;
        if shared != 0 {
            self.in_lds(host, low, offset, ADJACENT, shared);
        }
        if private != 0 {
            self.in_scratch(host, scratch, low, offset, private)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn in_buffer(&mut self, host: Host, scratch: &mut [u32], buffer: &Buffer, lanes: u64) -> Result<(), Refusal> {
        let [base_low, base_high, records, flags] = buffer.resource;
        let base = join(base_low, base_high & 0xffff).wrapping_add(buffer.scalar_offset.into());
        let (swizzled, adds_lane) = (base_high >> 31 != 0, flags >> 23 & 1 != 0);
        let data_format = flags >> 15 & 0xf;
        let stride = base_high >> 16 & 0x3fff | if adds_lane && !buffer.formatted { data_format << 14 } else { 0 };
        let offsets = Row::from_fn(|lane| buffer.offset[lane].wrapping_add(buffer.instruction_offset));
        let given = buffer.index.unwrap_or(&Row::ZERO);
        let indices = Row::from_fn(|lane| given[lane].wrapping_add(if adds_lane { lane as u32 } else { 0 }));

        let mut partial = 0;
        let in_range = if adds_lane && buffer.index.is_none() {
            lanes
        } else if data_format == 0 && !adds_lane && !buffer.formatted {
            // The resource is unbound.
            0
        } else if buffer.index.is_some() && stride != 0 {
            lanes & host.lanes_where(|lane| indices[lane] < records)
        } else {
            let starts = (u64::from(records) + 1).saturating_sub(self.shape.bytes.into()) as u32;
            let whole = lanes & host.lanes_where(|lane| offsets[lane] < starts);
            if whole != lanes && !buffer.all_or_nothing && !swizzled {
                partial = lanes & !whole & host.lanes_where(|lane| offsets[lane] < records);
            }
            whole
        };
        self.out_of_range = lanes & !in_range;

        if swizzled {
            let shift = 3 + (flags >> 21 & 3);
            let swizzle = |lane: usize| {
                let element = (indices[lane] >> shift).wrapping_mul(stride).wrapping_add(offsets[lane] & !3);
                (element << shift).wrapping_add(indices[lane] % (1 << shift) * 4 + offsets[lane] % 4)
            };
            return self.in_swizzled(host, scratch, &Row::from_fn(swizzle), base, 4 << shift, in_range);
        }
        let linear = Row::from_fn(|lane| indices[lane].wrapping_mul(stride).wrapping_add(offsets[lane]));
        self.in_global(host, (&linear, &Row::ZERO), base, in_range)?;
        if partial != 0 { self.partly_in_buffer(&linear, base, &offsets, records, partial) } else { Ok(()) }
    }

    /// The lanes that run over the end of a raw buffer keep the words that are in it.
    #[cold]
    fn partly_in_buffer(&mut self, at: &Row, base: u64, offsets: &Row, size: u32, lanes: u64) -> Result<(), Refusal> {
        for lane in lanes_of(lanes) {
            let words = (size - offsets[lane]) / 4;
            for word in 0..words {
                let part =
                    Part { extent: Extent::Word(word as u8), ..Part::new(host_pointer(0), 1 << lane, ADJACENT, false) };
                self.place(Host::PORTABLE, (at, &Row::ZERO), base, 4 * words, part)?;
            }
        }
        Ok(())
    }

    /// A lane starts at `base + offsets[lane]`, and its dwords are `stride` apart.
    #[inline(always)]
    fn in_swizzled(
        &mut self,
        host: Host,
        scratch: &mut [u32],
        offsets: &Row,
        base: u64,
        stride: u32,
        lanes: u64,
    ) -> Result<(), Refusal> {
        let Some(within) = base.checked_sub(SCRATCH_BACKING) else {
            return self.in_swizzled_global(offsets, base, stride, lanes);
        };
        // Our own scratch resource: undo its interleaving, which `in_scratch` does again.
        let private = Row::from_fn(|lane| {
            let offset = offsets[lane].wrapping_add(within as u32);
            offset / SCRATCH_STRIDE * 4 + offset % 4
        });
        self.in_scratch(host, scratch, &private, 0, lanes)
    }

    #[cold]
    fn in_swizzled_global(&mut self, offsets: &Row, base: u64, stride: u32, lanes: u64) -> Result<(), Refusal> {
        let (host, deltas) = (Host::PORTABLE, ADJACENT.map(|delta| delta / 4 * stride));
        // Hardware needs these accesses aligned, and ignores the low bits.
        let aligned = Row::from_fn(|lane| offsets[lane] & !(self.shape.word_bytes() - 1));
        let part = Part::new(host_pointer(0), lanes, deltas, false);
        self.place(host, (&aligned, &Row::ZERO), base, self.shape.span(deltas), part)
    }

    /// Tells one place that a wave polls from another.
    pub fn fingerprint(&self) -> u64 {
        self.parts.first().map_or(0, |part| part.base.addr() as u64 + u64::from(self.offsets[first_lane(part.lanes)]))
    }
}
