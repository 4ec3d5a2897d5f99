//! Carries undefined bits between registers and memory.

use wavetank_exec::{LANES, Piece};

use crate::findings::Step;
use crate::undefined::{Bits, Doubt, Origin, Undefined};

/// A scalar load has at most so many dwords.
const MAX_WORDS: usize = 16;

/// The undefined bits of an access's data, by dword and lane. It is empty while there are none.
#[derive(Default)]
pub(crate) struct Cargo(Vec<Option<Doubt>>);

impl Cargo {
    pub fn add(&mut self, piece: Piece, undefined: u8, origin: Origin) {
        self.0.resize(MAX_WORDS, None);
        for at in (0..4).filter(|byte| undefined >> byte & 1 != 0).map(|byte| (piece.at + byte) as usize) {
            let doubt = self.0[at / 4].get_or_insert(Doubt { bits: [0; LANES], origin });
            doubt.bits[usize::from(piece.lane)] |= 0xff << (at % 4 * 8);
        }
    }

    /// A copied byte has a value if any of its bits has, since a bit-field is set by changing some.
    #[inline]
    pub fn undefined(&self, piece: Piece) -> Option<(u8, Origin)> {
        if self.0.is_empty() {
            return None;
        }
        let doubtful = (0..4).filter(|byte| piece.bytes >> byte & 1 != 0).filter_map(|byte| {
            let at = (piece.at + byte) as usize;
            let Doubt { bits, origin } = self.0.get(at / 4)?.as_ref()?;
            let bits = bits[usize::from(piece.lane)].to_le_bytes()[at % 4];
            (bits == 0xff || bits != 0 && origin.is_worked_on).then_some((1 << byte, *origin))
        });
        doubtful.reduce(|(bytes, origin), (byte, _)| (bytes | byte, origin))
    }

    fn has_registers(step: &Step) -> bool {
        let name = step.site.instruction.op.name();
        !["_format_", "_tr_", "s_store", "s_buffer_store", "s_scratch"].iter().any(|part| name.contains(part))
    }

    fn half_shift(step: &Step) -> u32 {
        if step.site.instruction.op.name().ends_with("_d16_hi") { 16 } else { 0 }
    }

    /// The data of a store.
    pub fn of(step: &Step, undefined: &Undefined) -> Self {
        let [first, second, _] = step.site.instruction.src;
        let registers = first.registers().chain(second.registers()).filter(|_| Self::has_registers(step));
        let lowered = |bits: Bits| bits.map(|bits| bits >> Self::half_shift(step));
        Cargo(
            registers.map(|it| undefined.get(it).map(|doubt| Doubt { bits: lowered(doubt.bits), ..*doubt })).collect(),
        )
    }

    /// Into the destination of a load.
    pub fn unload(self, step: &Step, undefined: &mut Undefined) {
        let is_loaded = step.site.atomic.is_none() && Self::has_registers(step);
        let mut doubts = self.0.into_iter().filter(|_| is_loaded);
        let raised = |doubt: Doubt| Doubt { bits: doubt.bits.map(|bits| bits << Self::half_shift(step)), ..doubt };
        for register in step.site.instruction.dst.registers() {
            undefined.overwrite(register, step.exec, doubts.next().flatten().map(raised));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
