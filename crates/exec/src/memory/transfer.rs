//! The second half of a memory instruction: moves data between registers and the places that `access` checked.

use super::access::{ADJACENT, Extent, Memory, Part, Refusal, Shape};
use super::view::host_pointer;
use super::{BadAccess, Word};
use crate::fault::Cause;
use crate::host::{Host, Pattern, load, store};
use crate::value::{Value, join};
use crate::wave::{LANES, Row, Wave, first_lane, lanes_of};

/// What one register holds of a lane's memory.
pub(crate) trait Element: Copy {
    fn extend(self) -> u32;
    fn truncate(register: u32) -> Self;

    /// # Safety
    /// Eight elements can be read at `place`, and `into` can be written.
    #[inline(always)]
    unsafe fn load_eight(place: *const u8, into: *mut [u32; 8]) {
        // SAFETY: as the caller promises. A copy of bytes stays one vector, where a copy of values may not.
        unsafe {
            match size_of::<Self>() {
                4 => std::ptr::copy_nonoverlapping(place, into.cast(), 32),
                _ => into.write(place.cast::<[Self; 8]>().read_unaligned().map(Self::extend)),
            }
        }
    }

    /// # Safety
    /// Eight elements can be written at `place`.
    #[inline(always)]
    unsafe fn store_eight(group: &[u32; 8], place: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            match size_of::<Self>() {
                4 => std::ptr::copy_nonoverlapping(group.as_ptr().cast(), place, 32),
                _ => place.cast::<[Self; 8]>().write_unaligned(group.map(Self::truncate)),
            }
        }
    }
}

macro_rules! elements {
    ($($element:ty),*) => {$(
        impl Element for $element {
            #[inline(always)]
            fn extend(self) -> u32 {
                self as u32
            }

            #[inline(always)]
            fn truncate(register: u32) -> Self {
                register as Self
            }
        }
    )*};
}

elements!(u8, i8, u16, i16, u32);

/// The first `N` of `rows`, each as eight groups of lanes.
#[inline(always)]
pub(super) fn row_pointers<const N: usize>(wave: &mut Wave, rows: &[u16; 4]) -> [*mut [u32; 8]; N] {
    let (first, count) = (wave.rows.as_mut_ptr(), wave.rows.len());
    std::array::from_fn(|word| {
        assert!(usize::from(rows[word]) < count, "lowering checks registers");
        first.wrapping_add(rows[word].into()).cast()
    })
}

impl Part {
    #[inline(always)]
    fn at(&self, offset: u32, word: usize) -> *mut u8 {
        self.base.wrapping_add(offset as usize + self.deltas[word] as usize)
    }

    #[inline(always)]
    fn places(&self, offsets: &[u32; 8]) -> [*mut u8; 8] {
        let mut places = [self.base; 8];
        for lane in 0..8 {
            places[lane] = self.at(offsets[lane], 0);
        }
        places
    }

    /// A lane's words follow one another, so that pairs of them can and must move untorn.
    #[inline(always)]
    fn is_packed<const N: usize>(&self) -> bool {
        N > 1 && self.deltas[..N] == ADJACENT[..N]
    }

    /// The place of a lane's byte, for the parts that are not whole.
    fn byte(&self, offset: u32, byte: usize) -> Option<*mut u8> {
        let misalignment = offset as usize % 4;
        match self.extent {
            Extent::Word(word) if usize::from(word) != byte / 4 => None,
            Extent::Word(_) | Extent::Whole => Some(self.at(offset, byte / 4).wrapping_add(byte % 4)),
            Extent::Bytes => {
                let (dword, within) = ((misalignment + byte) / 4, (misalignment + byte) % 4);
                Some(self.at(offset & !3, 0).wrapping_add(dword * self.deltas[1] as usize + within))
            }
        }
    }

    /// # Safety
    /// The part is whole, and `offset` is that of one of its lanes.
    #[inline(always)]
    unsafe fn load_lane<E: Element, const N: usize>(&self, offset: u32) -> [u32; N] {
        let mut words = [0; N];
        for word in 0..N {
            let place = self.at(offset, word);
            if !self.is_packed::<N>() || word == N - 1 && N % 2 == 1 {
                // SAFETY: as the caller promises.
                words[word] = unsafe { load::<E>(place) }.extend();
            } else if word % 2 == 0 {
                // SAFETY: as the caller promises, and the next word follows this one.
                (words[word], words[word + 1]) = unsafe { load::<u64>(place) }.to_words();
            }
        }
        words
    }

    /// # Safety
    /// The part is whole and writable, and `offset` is that of one of its lanes.
    #[inline(always)]
    unsafe fn store_lane<E: Element, const N: usize>(&self, offset: u32, rows: &[&Row; N], lane: usize) {
        for word in 0..N {
            let place = self.at(offset, word);
            if !self.is_packed::<N>() || word == N - 1 && N % 2 == 1 {
                // SAFETY: as the caller promises.
                unsafe { store(place, E::truncate(rows[word][lane])) };
            } else if word % 2 == 0 {
                // SAFETY: as the caller promises, and the next word follows this one.
                unsafe { store(place, join(rows[word][lane], rows[word + 1][lane])) };
            }
        }
    }

    /// # Safety
    /// The part is whole, it has these eight lanes, and they lie in `pattern`. Each of `into` has room for them.
    #[inline(always)]
    unsafe fn load_group<E: Element, const N: usize>(
        &self,
        host: Host,
        pattern: Pattern,
        offsets: &[u32; 8],
        into: [*mut [u32; 8]; N],
    ) {
        // SAFETY: as the caller promises. Checked offsets are below 2^31, so consecutive ones have not wrapped.
        unsafe {
            let put = |groups: &[[u32; 8]]| into.iter().zip(groups).for_each(|(into, group)| into.write(*group));
            match pattern {
                Pattern::Uniform => {
                    let words = self.load_lane::<E, N>(offsets[0]);
                    (0..N).for_each(|word| into[word].write([words[word]; 8]));
                }
                Pattern::Consecutive => (0..N).for_each(|word| E::load_eight(self.at(offsets[0], word), into[word])),
                Pattern::Scattered if N == 2 && self.is_packed::<N>() => put(&host.load_pairs(self.places(offsets))),
                Pattern::Scattered if N == 4 && self.is_packed::<N>() => put(&host.load_quads(self.places(offsets))),
                Pattern::Scattered => {
                    for (word, into) in into.into_iter().enumerate() {
                        let mut group = [0; 8];
                        for lane in 0..8 {
                            group[lane] = self.at(offsets[lane], word).cast::<E>().read_unaligned().extend();
                        }
                        into.write(group);
                    }
                }
            }
        }
    }

    /// # Safety
    /// The part is whole and writable, it has the eight lanes of `group`, and they lie in `pattern`.
    #[inline(always)]
    unsafe fn store_group<E: Element, const N: usize>(
        &self,
        host: Host,
        pattern: Pattern,
        offsets: &[u32; 8],
        rows: &[&Row; N],
        group: usize,
    ) {
        // SAFETY: as the caller promises. Checked offsets are below 2^31, so consecutive ones have not wrapped.
        unsafe {
            if pattern == Pattern::Consecutive && !self.is_packed::<N>() {
                (0..N).for_each(|word| E::store_eight(&rows[word].groups()[group], self.at(offsets[0], word)));
            } else if N == 4 && self.is_packed::<N>() {
                host.store_quads(self.places(offsets), [0, 1, 2, 3].map(|word| &rows[word % N].groups()[group]));
            } else {
                for (lane, &offset) in offsets.iter().enumerate() {
                    self.store_lane::<E, N>(offset, rows, 8 * group + lane);
                }
            }
        }
    }

    /// Visits the groups that the part has whole, and then its other lanes. Most waves are whole, and for them the
    /// pattern is tested once.
    #[inline(always)]
    fn visit(&self, mut group: impl FnMut(Pattern, usize), mut lane: impl FnMut(usize)) {
        macro_rules! every_group {
            ($pattern:expr) => {
                for index in 0..8 {
                    group($pattern, index);
                }
            };
        }
        match self.pattern {
            _ if self.lanes != u64::MAX => {
                let mut rest = self.lanes;
                while rest != 0 {
                    let (index, lanes) = (first_lane(rest) / 8, 0xff << (first_lane(rest) & !7));
                    match rest & lanes == lanes {
                        true => group(self.pattern, index),
                        false => lanes_of(rest & lanes).for_each(&mut lane),
                    }
                    rest &= !lanes;
                }
            }
            Pattern::Uniform => every_group!(Pattern::Uniform),
            Pattern::Consecutive => every_group!(Pattern::Consecutive),
            Pattern::Scattered => every_group!(Pattern::Scattered),
        }
    }
}

impl Memory<'_> {
    /// The places were checked for one shape. Lowering pairs the halves, and this makes a slip there safe.
    #[inline(always)]
    fn expect(&self, bytes: usize, write: bool) {
        assert!(self.shape == Shape { bytes: bytes as u8, write }, "the halves of an access disagree");
    }

    /// Reads `N` elements for each lane, into the given rows.
    #[inline(always)]
    pub fn load<E: Element, const N: usize>(&self, host: Host, wave: &mut Wave, rows: &[u16; 4]) {
        self.expect(N * size_of::<E>(), false);
        if self.out_of_range != 0 {
            self.clear_out_of_range(wave, &rows[..N]);
        }
        for part in &self.parts {
            if part.extent != Extent::Whole {
                self.load_bytes::<E>(part, wave, &rows[..N]);
                continue;
            }
            let (part, rows) = (*part, row_pointers::<N>(wave, rows));
            part.visit(
                #[inline(always)]
                |pattern, group| {
                    let into = rows.map(|row| row.wrapping_add(group));
                    // SAFETY: the part is whole and has the group, and a row holds eight groups.
                    unsafe { part.load_group::<E, N>(host, pattern, &self.offsets.groups()[group], into) }
                },
                #[inline(always)]
                // SAFETY: the part is whole and has the lane, and a row holds every lane.
                |lane| unsafe {
                    let words = part.load_lane::<E, N>(self.offsets[lane]);
                    (0..N).for_each(|word| rows[word].cast::<u32>().add(lane).write(words[word]));
                },
            );
        }
    }

    #[cold]
    fn clear_out_of_range(&self, wave: &mut Wave, rows: &[u16]) {
        for &row in rows {
            lanes_of(self.out_of_range).for_each(|lane| wave.row_mut(row)[lane] = 0);
        }
    }

    #[cold]
    fn load_bytes<E: Element>(&self, part: &Part, wave: &mut Wave, rows: &[u16]) {
        for lane in lanes_of(part.lanes) {
            for (word, &row) in rows.iter().enumerate() {
                let value = (0..size_of::<E>()).try_fold(0, |value, byte| {
                    let place = part.byte(self.offsets[lane], 4 * word + byte)?;
                    // SAFETY: the part has this lane, and the byte is within its extent.
                    Some(value | u32::from(unsafe { load::<u8>(place) }) << (8 * byte))
                });
                if let Some(value) = value {
                    wave.row_mut(row)[lane] = E::truncate(value).extend();
                }
            }
        }
    }

    /// Writes `N` elements for each lane. Where lanes collide, the highest wins.
    #[inline(always)]
    pub fn store<E: Element, const N: usize>(&self, host: Host, wave: &Wave, rows: &[u16; 4]) {
        self.expect(N * size_of::<E>(), true);
        let rows: [&Row; N] = std::array::from_fn(|word| wave.row(rows[word]));
        for &part in &self.parts {
            if part.extent != Extent::Whole {
                self.store_bytes(&part, &rows);
                continue;
            }
            part.visit(
                #[inline(always)]
                // SAFETY: the part is whole and writable, and has the group.
                |pattern, group| unsafe {
                    part.store_group::<E, N>(host, pattern, &self.offsets.groups()[group], &rows, group)
                },
                #[inline(always)]
                // SAFETY: the part is whole and writable, and has the lane.
                |lane| unsafe { part.store_lane::<E, N>(self.offsets[lane], &rows, lane) },
            );
        }
    }

    #[cold]
    fn store_bytes(&self, part: &Part, rows: &[&Row]) {
        for lane in lanes_of(part.lanes) {
            for byte in 0..usize::from(self.shape.bytes) {
                if let Some(place) = part.byte(self.offsets[lane], byte) {
                    // SAFETY: the part is writable and has this lane, and the byte is within its extent.
                    unsafe { store(place, rows[byte / 4][lane].to_le_bytes()[byte % 4]) };
                }
            }
        }
    }

    /// Loads or stores each lane's bytes, whatever their number. The elements of other lanes stay as they are.
    pub fn move_elements(&self, elements: &mut [u128; LANES]) {
        for (part, lane) in self.parts.iter().flat_map(|part| lanes_of(part.lanes).map(move |lane| (part, lane))) {
            let mut bytes = elements[lane].to_le_bytes();
            for (number, byte) in bytes[..self.shape.bytes.into()].iter_mut().enumerate() {
                let Some(place) = part.byte(self.offsets[lane], number) else { continue };
                // SAFETY: the part has this lane, was checked for this shape, and has the byte within its extent.
                unsafe { if self.shape.write { store(place, *byte) } else { *byte = load(place) } }
            }
            elements[lane] = u128::from_le_bytes(bytes);
        }
    }

    /// Changes each lane's word in turn, and gives `found` its old value. Lanes out of range find zero.
    /// `change` is told whether the word is the workgroup's own.
    #[inline(always)]
    pub fn update<T: Word + Value>(
        &self,
        host: Host,
        change: impl Fn(usize, T, bool) -> T,
        mut found: impl FnMut(usize, T),
    ) -> Result<(), Refusal> {
        self.expect(size_of::<T>(), true);
        let len = size_of::<T>() as u32;
        let parts = self.parts.iter().filter(|part| !matches!(part.extent, Extent::Word(_)));
        for part in parts.clone() {
            let is_split = part.extent == Extent::Bytes || len == 8 && !part.is_packed::<2>();
            let base = part.at(0, 0).addr() as u32;
            let misaligned = host.lanes_where(|lane| !base.wrapping_add(self.offsets[lane]).is_multiple_of(len));
            if let Some(lane) = lanes_of(part.lanes & if is_split { u64::MAX } else { misaligned }).next() {
                let offset = self.offsets[lane];
                let address = if part.private { offset.into() } else { part.at(offset, 0).addr() as u64 };
                return Err(Box::new((Cause::MisalignedAtomic { address, len }, Some(lane as u32))));
            }
        }
        lanes_of(self.out_of_range).for_each(|lane| found(lane, T::from_words(0, 0)));
        for &part in parts {
            for lane in lanes_of(part.lanes) {
                let place = part.at(self.offsets[lane], 0);
                // SAFETY: the part is whole and writable, it has this lane, and the word is aligned.
                let old = unsafe {
                    if part.private {
                        let old = load(place);
                        store(place, change(lane, old, true));
                        old
                    } else {
                        T::update(place, |old| change(lane, old, false))
                    }
                };
                found(lane, old);
            }
        }
        Ok(())
    }

    /// Reads dwords for the scalar unit.
    #[inline(always)]
    pub fn load_scalars<const N: usize>(&mut self, address: u64) -> Result<[u32; N], BadAccess> {
        if let Some(footprint) = &mut self.footprint {
            footprint.scalar_load.get_or_insert(address);
        }
        if self.view.window(address, 4 * N as u64, false).is_err() {
            let mut words = [0; N];
            return self.load_widened(address, &mut words).map(|()| words);
        }
        // SAFETY: the range was checked, and stays mapped while the view lives.
        Ok(unsafe { host_pointer(address).cast::<[u32; N]>().read_unaligned() })
    }

    /// Compilers widen an aligned load past the end of the data, knowing that it stays in its page. What lies there is
    /// not the GPU's, and reads as zero.
    #[cold]
    fn load_widened(&mut self, address: u64, words: &mut [u32]) -> Result<(), BadAccess> {
        let len = size_of_val(words) as u64;
        let needed = if address.is_multiple_of(len) { 1 } else { len };
        let window = self.view.window(address, needed, false).or_else(|_| self.view.window(address, len, false))?;
        let count = len.min(window.end - address) as usize;
        // SAFETY: these bytes lie in the window, and `words` has room for them.
        unsafe { std::ptr::copy_nonoverlapping(host_pointer(address), words.as_mut_ptr().cast(), count) };
        Ok(())
    }
}
