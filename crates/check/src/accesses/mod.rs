//! Checks where each access goes, and keeps track of which bytes hold a value.

mod cargo;
mod global;
mod lds;

use foldhash::HashMap;
use wavetank_exec::{Access, Piece, Space};
use wavetank_isa::{Encoding, Operand};

pub(crate) use self::cargo::Cargo;
pub(crate) use self::lds::Lds;
use crate::code::{Work, is_named, memory_fields};
use crate::counters::{Counters, Route};
use crate::deadlock::Standstill;
use crate::findings::Step;
use crate::ledger::Ledger;
use crate::races::{GroupRaces, Races};
use crate::undefined::{Origin, Source};

/// The bytes of a wave's scratch to which undefined values have been stored.
pub(crate) type Scratch = HashMap<u64, (u8, Origin)>;

/// All that one memory instruction's accesses can bear on.
pub(crate) struct Watcher<'a, 's> {
    pub step: &'a mut Step<'s>,
    pub ledger: &'a mut Ledger,
    pub races: &'a mut Races,
    pub group_races: &'a mut GroupRaces,
    pub lds: &'a mut Lds,
    pub scratch: &'a mut Scratch,
    /// Of each wave of the workgroup.
    pub counters: &'a [Counters],
    /// Present if the wave seems stuck.
    pub standstill: Option<&'a mut Standstill>,
    pub cargo: Cargo,
    pub route: Route,
    pub is_in_scratch: bool,
}

/// What an access does to each lane's bytes.
#[derive(Clone, Copy)]
struct Shape {
    len: u8,
    writes: bool,
}

/// Splits pieces where they cross a multiple of so many `words`, a power of two.
#[inline]
pub(crate) fn runs(mut pieces: &[Piece], words: u64) -> impl Iterator<Item = &[Piece]> {
    std::iter::from_fn(move || {
        let first = pieces.first()?.word;
        let count = pieces.iter().position(|piece| piece.word ^ first >= words).unwrap_or(pieces.len());
        pieces.split_off(..count)
    })
}

/// The bytes of a piece from `end` on.
fn beyond(piece: Piece, end: u64) -> u8 {
    piece.bytes & 0xf << end.saturating_sub(4 * piece.word).min(4)
}

fn first_byte(piece: Piece, bytes: u8) -> u64 {
    4 * piece.word + u64::from(bytes.trailing_zeros())
}

fn lane_address(piece: Piece) -> u64 {
    (4 * piece.word).wrapping_add_signed(-i64::from(piece.at))
}

impl Watcher<'_, '_> {
    pub fn see(&mut self, access: &mut Access, pieces: &mut Vec<Piece>) {
        let shape = Shape { len: access.bytes(), writes: access.is_write() };
        let spaces = match self.step.site.instruction.encoding {
            Encoding::Ds => &[Space::Lds][..],
            _ => &[Space::Global, Space::Lds, Space::Scratch],
        };
        for &space in spaces {
            access.pieces(space, pieces);
            match space {
                _ if pieces.is_empty() => {}
                Space::Global => self.in_global(access, shape, pieces),
                Space::Lds => self.in_lds(access, shape, pieces),
                Space::Scratch => self.in_scratch(shape, pieces),
            }
        }
    }

    /// The engine has no first half for these, so their addresses are worked out here.
    pub fn see_scalar_load(&mut self, access: &mut Access, pieces: &mut Vec<Piece>) {
        let instruction = &self.step.site.instruction;
        let (fields, wave) = (memory_fields(instruction), access.wave());
        let dword = |operand: Operand, place: usize| {
            u64::from(operand.registers().nth(place).and_then(|it| wave.register(it).first().copied()).unwrap_or(0))
        };
        let offset = dword(fields.soffset, 0).wrapping_add_signed(fields.offset.into());
        let (high, room) = match (dword(fields.base, 1), is_named(instruction, &["s_buffer_"])) {
            (high, true) => {
                (high & 0xffff, (dword(fields.base, 2) * (high >> 16 & 0x3fff).max(1)).saturating_sub(offset))
            }
            (high, false) => (high, u64::MAX),
        };
        let first = (high << 32 | dword(fields.base, 0)).wrapping_add(offset) / 4;
        let words = (instruction.dst.registers().len() as u64).min(room.div_ceil(4));
        pieces.clear();
        pieces.extend((0..words).map(|word| Piece { word: first + word, bytes: 0xf, lane: 0, at: 4 * word as i8 }));
        if words > 0 {
            self.in_global(access, Shape { len: 4 * words as u8, writes: false }, pieces);
        }
    }

    fn origin(&self, piece: Piece, bytes: u8, source: Source) -> Origin {
        let (site, wave) = (self.step.id, self.step.wave);
        let is_worked_on = matches!(source, Source::BeyondAllocation | Source::BeyondLds);
        Origin { site, wave, lane: piece.lane, source, address: first_byte(piece, bytes), is_worked_on }
    }

    fn may_be_widened(&self, shape: Shape, piece: Piece, end: u64) -> bool {
        let address = lane_address(piece);
        let is_aligned = address.is_multiple_of(shape.len.next_power_of_two().into());
        let is_whole = !is_named(&self.step.site.instruction, &["ds_read2"]);
        !shape.writes && address < end && (self.step.site.work == Work::ScalarLoad || is_aligned && is_whole)
    }

    /// An atomic on a byte or a short takes the whole dword, of which the rest may have no value.
    fn take_undefined(&mut self, piece: Piece, bytes: u8, origin: Origin) {
        match self.step.site.atomic {
            None => self.cargo.add(piece, bytes, origin),
            Some(_) if bytes == piece.bytes => origin.report(self.step, self.ledger, "the atomic that uses it"),
            Some(_) => {}
        }
    }

    fn in_scratch(&mut self, shape: Shape, pieces: &[Piece]) {
        (self.route.is_global, self.is_in_scratch) = (true, true);
        if self.scratch.is_empty() && self.cargo.is_empty() {
            return;
        }
        for &piece in pieces {
            let held = self.scratch.get(&piece.word).copied();
            if shape.writes {
                let kept = held.map(|(bytes, origin)| (bytes & !piece.bytes, origin));
                let stored =
                    self.cargo.undefined(piece).map(|(bytes, origin)| (bytes | kept.map_or(0, |it| it.0), origin));
                match stored.or(kept).filter(|(bytes, _)| *bytes != 0) {
                    Some(undefined) => self.scratch.insert(piece.word, undefined),
                    None => self.scratch.remove(&piece.word),
                };
            } else if let Some((bytes, origin)) = held {
                self.cargo.add(piece, bytes & piece.bytes, origin);
            }
        }
    }
}
