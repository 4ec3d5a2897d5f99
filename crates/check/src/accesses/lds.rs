//! Accesses to the LDS.

use std::ops::Range;

use foldhash::HashMap;
use wavetank_exec::{Access, Piece};
use wavetank_isa::Operand;

use super::{Shape, Watcher, beyond, first_byte};
use crate::Kind;
use crate::code::Atomic;
use crate::findings::bytes;
use crate::undefined::{Origin, Source};

/// Which bytes of a workgroup's LDS hold a value.
#[derive(Default)]
pub(crate) struct Lds {
    bytes: u32,
    /// A bit for each byte of a dword.
    written: Vec<u8>,
    /// Of the undefined values that have been stored.
    origins: HashMap<u64, Origin>,
    /// Whether a load has had it as its destination.
    is_loaded_into: bool,
}

impl Lds {
    pub fn reset(&mut self, bytes: u32) {
        (self.bytes, self.is_loaded_into) = (bytes, false);
        self.written.clear();
        self.written.resize(bytes.div_ceil(4) as usize, 0);
        self.origins.clear();
    }
}

impl Watcher<'_, '_> {
    pub(super) fn in_lds(&mut self, access: &mut Access, shape: Shape, pieces: &mut Vec<Piece>) {
        self.route.is_lds = true;
        let (end, site) = (u64::from(self.lds.bytes), self.step.site);
        // One pass clears nearly every access: it is to whole dwords of the LDS, and reads what has been written.
        let reads = site.atomic.map_or(!shape.writes, |atomic| atomic != Atomic::Swap);
        let (whole, needed) = (&self.lds.written[..end as usize / 4], if reads { 0xf } else { 0 });
        let is_plain =
            |it: &Piece| whole.get(it.word as usize).is_some_and(|written| it.bytes & needed & !written == 0);
        if !pieces.iter().all(is_plain) {
            pieces.retain(|&piece| self.keep_in_lds(shape, piece, end));
            for &piece in pieces.iter().filter(|_| reads) {
                let bytes = piece.bytes & !self.lds.written[piece.word as usize] & !beyond(piece, end);
                if bytes != 0 {
                    let stored = self.lds.origins.get(&piece.word).copied();
                    self.take_undefined(piece, bytes, stored.unwrap_or(self.origin(piece, bytes, Source::Lds)));
                }
            }
        }
        if shape.writes {
            self.write_lds(pieces);
        } else if self.lds.is_loaded_into {
            self.await_loads_into_lds(pieces);
        }
        if self.step.findings.kinds.has(Kind::LdsRace) {
            self.races.see_lds(self.step, self.group_races, end.div_ceil(4), pieces, access);
        }
    }

    /// Says whether the piece has a dword.
    fn keep_in_lds(&mut self, shape: Shape, piece: Piece, end: u64) -> bool {
        match beyond(piece, end) {
            0 => {}
            excess if self.may_be_widened(shape, piece, end) => {
                self.cargo.add(piece, excess, self.origin(piece, excess, Source::BeyondLds));
            }
            excess => self.step.findings.add(Kind::LdsOutOfBounds, self.step.here(Some(piece.lane)), None, || {
                let (verb, offset) = (if shape.writes { "wrote" } else { "read" }, first_byte(piece, excess) as i32);
                format!("{verb} byte {offset} of the LDS, of which its workgroups have {}", bytes(end))
            }),
        }
        piece.word < end.div_ceil(4)
    }

    fn write_lds(&mut self, pieces: &[Piece]) {
        let is_doubtful = !self.cargo.is_empty();
        for &piece in pieces {
            let written = &mut self.lds.written[piece.word as usize];
            *written |= piece.bytes;
            if is_doubtful && let Some((bytes, origin)) = self.cargo.undefined(piece) {
                *written &= !bytes;
                self.lds.origins.insert(piece.word, origin);
            }
        }
        let is_load = self.step.site.instruction.src[0] == Operand::None && self.route.is_global;
        if let (true, Some(first), Some(last)) = (is_load, pieces.first(), pieces.last()) {
            (self.route.into_lds, self.lds.is_loaded_into) = (first.word..last.word + 1, true);
        }
    }

    fn await_loads_into_lds(&mut self, pieces: &[Piece]) {
        for (wave, counters) in (0..).zip(self.counters) {
            let reader = |words: &Range<u64>| pieces.iter().find(|piece| words.contains(&piece.word));
            if let Some((load, piece)) = counters.writer_of(reader) {
                let other = ("the load", self.step.at(load, wave, None));
                self.step.findings.add(Kind::Waitcnt, self.step.here(Some(piece.lane)), Some(other), || {
                    let offset = first_byte(*piece, piece.bytes);
                    format!("read byte {offset} of the LDS before the `s_waitcnt vmcnt` that covers a load into it")
                });
            }
        }
    }
}
