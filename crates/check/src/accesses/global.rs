//! Accesses to global memory.

use std::ops::Range;

use wavetank_exec::{Access, BadAccess, Home, Piece, Reason, Region, Space};

use super::{Shape, Watcher, beyond, first_byte, lane_address, runs};
use crate::Kind;
use crate::code::Atomic;
use crate::findings::{Details, bytes};
use crate::ledger::{Allocation, WORDS_IN_PAGE, Writers};
use crate::undefined::Source;

impl Watcher<'_, '_> {
    pub(super) fn in_global(&mut self, access: &mut Access, shape: Shape, pieces: &[Piece]) {
        self.route.is_global = true;
        let mut rest = pieces;
        while let Some(&first) = rest.first() {
            let (span, allocation) = self.ledger.around(4 * first.word);
            let known = allocation.map(|it| (it.region, it.is_freed, it.writers));
            // What lies in `inside` needs no closer look.
            let inside =
                span.start..known.map_or(span.end, |(region, ..)| region.end().min(span.end)).saturating_sub(3);
            let outside = |span: &Range<u64>| {
                let len = span.end.saturating_sub(span.start);
                rest.iter().position(|piece| (4 * piece.word).wrapping_sub(span.start) >= len)
            };
            let near_end = outside(&inside);
            let count = near_end.and_then(|_| outside(&span)).unwrap_or(rest.len());
            let run;
            (run, rest) = rest.split_at(count.max(1));
            match known {
                Some((region, true, _)) => self.report_access(Kind::UseAfterFree, shape, first, Reason::Freed(region)),
                Some((region, false, _)) if near_end.is_some() => self.keep_within(region, shape, run),
                None if shape.writes => self.keep_out_of_code(shape, run, &span),
                _ => {}
            }
            if let Some((region, false, Writers::Device)) = known {
                self.track(access, shape, run, region);
            } else if shape.writes && !self.cargo.is_empty() {
                run.iter().for_each(|&piece| _ = self.leaves_defined(piece));
            }
            if let Some(standstill) = &mut self.standstill {
                let is_hosts = access.mapping_at(4 * first.word).is_some_and(|it| it.home != Home::Local);
                standstill.waits_for_host |= is_hosts || matches!(known, Some((.., Writers::Anyone)));
            }
        }
        if self.step.findings.kinds.has(Kind::GlobalRace) {
            self.races.see_global(self.step, self.group_races, self.ledger, pieces, access);
        }
    }

    fn report_access(&mut self, kind: Kind, shape: Shape, piece: Piece, reason: Reason) {
        let access = BadAccess { address: lane_address(piece), len: shape.len.into(), write: shape.writes, reason };
        self.step.findings.add(kind, self.step.here(Some(piece.lane)), None, || self.ledger.explain(access));
    }

    fn keep_within(&mut self, region: Region, shape: Shape, pieces: &[Piece]) {
        let end = region.end();
        for &piece in pieces.iter().filter(|piece| 4 * piece.word + 4 > end && beyond(**piece, end) != 0) {
            if self.may_be_widened(shape, piece, end) {
                let bytes = beyond(piece, end);
                self.cargo.add(piece, bytes, self.origin(piece, bytes, Source::BeyondAllocation));
            } else {
                return self.report_access(Kind::OutOfBounds, shape, piece, Reason::After(region));
            }
        }
    }

    /// Runtimes load a code object into memory that is all writable.
    fn keep_out_of_code(&mut self, shape: Shape, pieces: &[Piece], span: &Range<u64>) {
        for segment in self.step.code.read_only.iter().filter(|segment| span.contains(&segment.start)) {
            if let Some(&piece) = pieces.iter().find(|piece| segment.contains(&first_byte(**piece, piece.bytes))) {
                self.step.findings.add(Kind::ReadOnly, self.step.here(Some(piece.lane)), None, || {
                    let message = format!("wrote {} to its own code or constants", bytes(shape.len));
                    Details { message, address: Some(lane_address(piece)), allocation: None }
                });
            }
        }
    }

    /// The bytes to which a store to global memory gives a value. A mere copy of nothing is no use of it.
    #[inline]
    fn leaves_defined(&mut self, piece: Piece) -> u8 {
        match self.cargo.undefined(piece) {
            Some((_, origin)) if origin.is_worked_on => {
                origin.report(self.step, self.ledger, "the store of the result")
            }
            Some((bytes, _)) => return !bytes,
            None => {}
        }
        0xf
    }

    fn allocation(&mut self, region: Region) -> &mut Allocation {
        self.ledger.around(region.start).1.expect("it was there a moment ago")
    }

    fn track(&mut self, access: &mut Access, shape: Shape, pieces: &[Piece], region: Region) {
        let reads = self.step.site.atomic.map_or(!shape.writes, |atomic| atomic != Atomic::Swap);
        for run in runs(pieces, WORDS_IN_PAGE) {
            let (number, stores_nothing_undefined) =
                (run[0].word / WORDS_IN_PAGE, !shape.writes || self.cargo.is_empty());
            let page = self.allocation(region).page(number);
            if page.is_trusted() && stores_nothing_undefined {
                continue;
            }
            if reads && run.iter().any(|piece| piece.bytes & !page.written(piece.word) != 0) {
                self.read_unwritten(access, run, region);
            } else if shape.writes && self.cargo.is_empty() {
                let page = self.allocation(region).page(number);
                run.iter().for_each(|piece| page.write(piece.word, piece.bytes, 0xf));
            } else if shape.writes {
                for &piece in run {
                    let written = self.leaves_defined(piece);
                    self.allocation(region).page(number).write(piece.word, piece.bytes, written);
                }
            }
        }
    }

    /// New memory holds zeros. Anything else is the host's work, which may be anywhere on the page.
    #[cold]
    fn read_unwritten(&mut self, access: &mut Access, pieces: &[Piece], region: Region) {
        let page = self.allocation(region).page(pieces[0].word / WORDS_IN_PAGE);
        let unwritten = |piece: Piece| piece.bytes & !page.written(piece.word) & !beyond(piece, region.end());
        let unwritten = Vec::from_iter(pieces.iter().map(|&piece| (piece, unwritten(piece))).filter(|it| it.1 != 0));
        let holds_something = |&(piece, bytes): &(Piece, u8)| {
            let held = access.word(Space::Global, piece.word).to_le_bytes();
            (0..4).any(|byte| bytes >> byte & 1 != 0 && held[byte] != 0)
        };
        if unwritten.iter().any(holds_something) {
            return page.trust();
        }
        for (piece, bytes) in unwritten {
            self.take_undefined(piece, bytes, self.origin(piece, bytes, Source::Global));
        }
        if self.step.site.atomic.is_some() {
            let page = self.allocation(region).page(pieces[0].word / WORDS_IN_PAGE);
            pieces.iter().for_each(|piece| page.write(piece.word, piece.bytes, 0xf));
        }
    }
}
