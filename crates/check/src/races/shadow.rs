//! The records of global memory, which are made only where it is touched.

use foldhash::HashMap;

use super::record::Record;

/// Records are made for so many dwords at a time.
pub(super) const CHUNK: u64 = 256;

/// Of the dwords from `first` on. Either may be empty.
pub(super) struct Records<'a> {
    pub first: u64,
    pub writes: &'a mut [Record],
    pub reads: &'a mut [Record],
}

#[derive(Default)]
pub(super) struct Shadow {
    /// Each chunk's places among the writes and the reads.
    chunks: HashMap<u64, [Option<u32>; 2]>,
    writes: Vec<[Record; CHUNK as usize]>,
    reads: Vec<[Record; CHUNK as usize]>,
}

impl Shadow {
    #[inline]
    pub fn around(&mut self, word: u64, needs_writes: bool, needs_reads: bool) -> Records<'_> {
        let [writes, reads] = self.chunks.entry(word / CHUNK).or_default();
        Records {
            first: word - word % CHUNK,
            writes: chunk(&mut self.writes, writes, needs_writes),
            reads: chunk(&mut self.reads, reads, needs_reads),
        }
    }
}

#[inline]
fn chunk<'a>(
    all: &'a mut Vec<[Record; CHUNK as usize]>,
    number: &mut Option<u32>,
    is_needed: bool,
) -> &'a mut [Record] {
    if is_needed && number.is_none() {
        *number = Some(all.len() as u32);
        all.push([Record::NONE; _]);
    }
    number.map_or(&mut [], |number| &mut all[number as usize])
}
