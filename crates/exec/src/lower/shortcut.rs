//! Puts a shortcut before the two micro-ops of an access that is often regular.

use std::ops::Range;

use super::Lowerer;
use super::operands::Uniform;
use super::vector_memory::Transfer;
use crate::code_cache::Watch;
use crate::host::Handler;
use crate::memory::{SURVEYS, Shortcut};
use crate::micro_op::{Args, Flow, vector_handler};
use crate::wave::TEMPORARY_ROWS;

/// The address registers that a block has surveyed, by slot: the first row, and whether there are two.
pub(crate) struct Surveyed([Option<(u16, bool)>; SURVEYS]);

impl Surveyed {
    pub const NONE: Surveyed = Surveyed([None; SURVEYS]);

    /// A register's slot, and whether it holds its survey already.
    fn claim(&mut self, row: u16, is_wide: bool) -> (u8, bool) {
        let slot = usize::from(row >> u16::from(is_wide)) % SURVEYS;
        (slot as u8, self.0[slot].replace((row, is_wide)) == Some((row, is_wide)))
    }

    pub(super) fn forget(&mut self, written: Range<u16>) {
        let is_intact =
            |&(row, is_wide): &(u16, bool)| !written.contains(&row) && !written.contains(&(row + u16::from(is_wide)));
        self.0.iter_mut().for_each(|known| *known = known.filter(is_intact));
    }
}

fn handler<const N: usize, const IN_LDS: bool, const WRITE: bool>() -> Handler {
    vector_handler!(|cx| {
        let base = (!IN_LDS).then(|| cx.wave.pair(cx.args.dst as u8));
        let (access, rows) = (Shortcut::<N>::of(cx.args, base), &cx.args.src);
        let done = match WRITE {
            true => cx.env.memory.store_by_shortcut(cx.wave, access, rows),
            false => cx.env.memory.load_by_shortcut(cx.host, cx.wave, access, rows),
        };
        done.map_or(Flow::Next, |()| Flow::Skip)
    })
}

impl Lowerer<'_> {
    pub(super) fn shortcut_in_lds(&mut self, transfer: &Transfer, addresses: u16, offset: u32, deltas: [u32; 4]) {
        let handler = match (transfer.shape.bytes, transfer.shape.write) {
            _ if deltas.iter().any(|&delta| delta > u16::MAX.into()) => return,
            (4, false) => handler::<1, true, false>(),
            (8, false) => handler::<2, true, false>(),
            (16, false) => handler::<4, true, false>(),
            (4, true) => handler::<1, true, true>(),
            (8, true) => handler::<2, true, true>(),
            _ => return,
        };
        let deltas = deltas.iter().rev().fold(0, |packed, &delta| packed << 16 | u64::from(delta));
        self.shortcut(handler, transfer, (addresses, false), Uniform::constant(offset.into()), deltas);
    }

    /// Wider accesses have none: their lanes are rarely a dword apart, and a pair of dwords must not tear.
    /// Nor do the loads that may be polling, which need their addresses afterwards.
    pub(super) fn shortcut_in_global(&mut self, transfer: &Transfer, addresses: (u16, bool), base: Uniform) {
        let fields = self.memory_fields();
        let handler = match (transfer.shape.bytes, transfer.shape.write) {
            (4, false) if !fields.glc && !fields.scc => handler::<1, false, false>(),
            (4, true) => handler::<1, false, true>(),
            _ => return,
        };
        self.shortcut(handler, transfer, addresses, base, 0);
    }

    fn shortcut(
        &mut self,
        handler: Handler,
        transfer: &Transfer,
        (row, is_wide): (u16, bool),
        add: Uniform,
        deltas: u64,
    ) {
        if self.settings.watch != Watch::Nothing || transfer.is_atomic || row < TEMPORARY_ROWS {
            return;
        }
        let (slot, is_known) = self.surveyed.claim(row, is_wide);
        if !is_known {
            self.emit(
                if is_wide { survey::<true>() } else { survey::<false>() },
                Args { dst: row, mask_dst: slot, ..Args::default() },
            );
        }
        let imm = [add.constant, deltas, 0];
        self.emit(
            handler,
            Args { dst: add.slot.into(), src: transfer.rows, mask_dst: slot, imm, skips: 2, ..Args::default() },
        );
    }
}

fn survey<const WIDE: bool>() -> Handler {
    vector_handler!(|cx| {
        let (rows, row) = (&cx.wave.rows, usize::from(cx.args.dst));
        cx.wave.surveys[usize::from(cx.args.mask_dst) % SURVEYS].update(
            cx.host,
            &rows[row],
            WIDE.then(|| &rows[row + 1]),
        );
        Flow::Next
    })
}
