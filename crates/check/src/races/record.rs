//! Who accessed a dword, when and where, in seven bytes. So the two records of a dword take 3.5 times its size.

use wavetank_exec::Piece;

pub(crate) const MAX_ACCESS_SITES: usize = 1 << 14;
pub(super) const MAX_TIME: u32 = 1 << 27;

/// A time and a wave of the workgroup that was running then. Later stamps are greater, and zero is none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(u32);

impl Stamp {
    pub const NONE: Stamp = Stamp(0);
    const REPLICATED: u32 = 16;

    pub fn new(time: u32, wave: u8) -> Self {
        Stamp(time << 5 | u32::from(wave))
    }

    pub fn time(self) -> u32 {
        self.0 >> 5
    }

    pub fn wave(self) -> u8 {
        self.0 as u8 % 16
    }

    /// Of a write that others had made too, with the same value.
    pub fn replicated(self) -> Self {
        Stamp(self.0 | Self::REPLICATED)
    }

    pub fn is_replicated(self) -> bool {
        self.0 & Self::REPLICATED != 0
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Record {
    stamp: u32,
    /// The site's number, and above it two bits of the lane.
    site: u16,
    /// A bit for each byte, and above them the rest of the lane.
    bytes: u8,
}

impl Record {
    pub const NONE: Record = Record { stamp: 0, site: 0, bytes: 0 };

    #[inline]
    pub fn new(stamp: Stamp, site: u16, Piece { bytes, lane, .. }: Piece) -> Self {
        Record { stamp: stamp.0, site: site | u16::from(lane >> 4) << 14, bytes: bytes | lane << 4 }
    }

    /// Takes the place of `old`, and keeps its bytes if it is by the same instruction.
    #[inline]
    pub fn after(self, old: Record) -> Self {
        let is_same = self.stamp() == old.stamp() && self.site() == old.site();
        Record { bytes: self.bytes | if is_same { old.bytes() } else { 0 }, ..self }
    }

    #[inline]
    pub fn stamp(self) -> Stamp {
        Stamp(self.stamp)
    }

    pub fn restamp(&mut self, stamp: Stamp) {
        self.stamp = stamp.0;
    }

    #[inline]
    pub fn site(self) -> u16 {
        self.site % MAX_ACCESS_SITES as u16
    }

    #[inline]
    pub fn bytes(self) -> u8 {
        self.bytes % 16
    }

    pub fn lane(self) -> u8 {
        self.bytes >> 4 | (self.site >> 14 << 4) as u8
    }
}

/// A wave that is making an access.
#[derive(Clone, Copy)]
pub(super) struct Visitor {
    pub stamp: Stamp,
    /// From `own` on, stamps are its workgroup's. Up to `barrier`, they are in its past.
    pub own: Stamp,
    pub barrier: Stamp,
}

impl Visitor {
    /// Whether that is plain to see. Flags may order the two even so.
    #[inline]
    pub fn is_after(self, record: Record) -> bool {
        self.follows(record.stamp())
    }

    #[inline]
    fn follows(self, it: Stamp) -> bool {
        it >= self.own && (it < self.barrier || it.wave() == self.stamp.wave()) || it == Stamp::NONE
    }

    /// Leaves its records for as long as nothing needs judging, and gives the pieces that remain.
    /// With `YIELDS`, a record of its own kind that may be at the same time just stays.
    #[inline(never)]
    pub fn sweep<'p, const IS_ATOMIC: bool, const YIELDS: bool>(
        self,
        site: u16,
        first: u64,
        ours: &mut [Record],
        theirs: &[Record],
        pieces: &'p [Piece],
    ) -> &'p [Piece] {
        // Records are read a field at a time, since putting seven bytes together is slow.
        for (done, piece) in pieces.iter().enumerate() {
            let index = piece.word.wrapping_sub(first) as usize;
            let (same, opposite) = (&mut ours[index], theirs.get(index).map_or(0, |opposite| opposite.stamp));
            if !self.follows(Stamp(opposite)) || IS_ATOMIC && same.site % MAX_ACCESS_SITES as u16 != site {
                return &pieces[done..];
            }
            if self.follows(Stamp(same.stamp)) {
                let record = Record::new(self.stamp, site, *piece);
                if piece.bytes == 0xf {
                    (same.stamp, same.site, same.bytes) = (record.stamp, record.site, record.bytes);
                } else {
                    // As a branch, this spares a whole dword the wait for its last record.
                    std::hint::cold_path();
                    *same = record.after(*same);
                }
            } else if !YIELDS {
                return &pieces[done..];
            }
        }
        &[]
    }
}
