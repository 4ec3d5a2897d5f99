//! Which addresses each GPU may reach, and why. Nothing else in the driver changes an address map.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use wavetank_gpu::{AddressMap, Home, Region};

use super::ranges::Ranges;
use super::watchlist::Watchlist;
use super::{Attributes, Location, Span};
use crate::kfd::VIRTUAL_MEMORY;
use crate::lock;

/// A buffer's claim on its addresses.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Grant {
    /// Tells it from its neighbours, and from a later buffer at the same address.
    pub id: u64,
    /// One bit for each GPU.
    pub gpus: u64,
    pub writable: bool,
    pub owner: Owner,
    pub location: Location,
}

/// Whose pages are behind a grant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Driver,
    /// Rings and signals are in such pages, and a probe before each use would cost more than the rest of a launch.
    Program,
    /// The program has taken rights away from them, so they are probed.
    ProgramProtected,
}

#[derive(Default)]
struct Records {
    grants: Ranges<Option<Grant>>,
    /// These count only where there is no grant.
    attributes: Ranges<Attributes>,
}

pub(crate) struct Space {
    /// Each with the GPUs whose memory it holds. The first is for all of them, and the last ones are for one each.
    maps: Vec<(u64, Arc<AddressMap>)>,
    records: Mutex<Records>,
    /// The addresses that have a record.
    recorded: Watchlist,
    /// With XNACK, a GPU may reach all that the program can.
    xnack: AtomicBool,
    gpu_ids: Vec<u32>,
    /// The host's memory is then as near as the GPU's own.
    is_apu: bool,
}

impl Space {
    pub fn new(gpu_ids: Vec<u32>, is_apu: bool) -> Self {
        let gpus = gpu_ids.len();
        let each = (0..gpus).filter(|_| gpus > 1).map(|index| 1 << index);
        let maps = [u64::MAX].into_iter().chain(each).map(|gpus| (gpus, Arc::default())).collect();
        Self {
            maps,
            records: Mutex::default(),
            recorded: Watchlist::default(),
            xnack: AtomicBool::new(false),
            gpu_ids,
            is_apu,
        }
    }

    pub fn map_of_all(&self) -> Arc<AddressMap> {
        Arc::clone(&self.maps[0].1)
    }

    pub fn map_of(&self, gpu: usize) -> Arc<AddressMap> {
        Arc::clone(&self.maps.get(gpu + 1).unwrap_or(&self.maps[0]).1)
    }

    pub fn has_xnack(&self) -> bool {
        self.xnack.load(Ordering::Acquire)
    }

    pub fn set_xnack(&self, on: bool) {
        let records = lock(&self.records);
        if self.xnack.swap(on, Ordering::AcqRel) != on {
            self.publish(&records, &(VIRTUAL_MEMORY[0]..VIRTUAL_MEMORY[1] + 1), true);
        }
    }

    /// The span must be mapped in the process, with the rights that the grant gives.
    pub fn grant(&self, span: &Span, grant: Grant) {
        self.edit(span, |records| records.grants.update(span, |_| Some(grant)));
    }

    /// Gives what is left of a grant to these GPUs, which may be none.
    pub fn regrant(&self, span: &Span, id: u64, gpus: u64) {
        let change = |old: Option<Grant>| match old {
            Some(grant) if grant.id == id => (gpus != 0).then_some(Grant { gpus, ..grant }),
            other => other,
        };
        self.edit(span, |records| records.grants.update(span, change));
    }

    pub fn attributes(&self, span: &Span) -> Vec<Attributes> {
        lock(&self.records).attributes.pieces(span).into_iter().map(|(_, attributes)| attributes).collect()
    }

    pub fn change_attributes(&self, span: &Span, change: impl Fn(Attributes) -> Attributes) {
        let mut records = lock(&self.records);
        records.attributes.update(span, change);
        // Publishing a part of a buffer would split it in fault reports.
        let ungranted = records.grants.pieces(span).into_iter().filter(|(_, grant)| grant.is_none());
        ungranted.for_each(|(piece, _)| self.publish(&records, &piece, true));
    }

    /// Whose memory an address is, to a copy engine of this GPU. No page moves for one of those.
    pub fn home(&self, address: u64, gpu_id: u32) -> Home {
        let (records, span) = (lock(&self.records), address..address.saturating_add(1));
        let granted = records.grants.pieces(&span).pop().and_then(|(_, grant)| grant).map(|grant| grant.location);
        let ranged =
            || records.attributes.pieces(&span).pop().map(|(_, range)| Location::of_range(&range, &self.gpu_ids, None));
        granted.or_else(ranged).map_or(Home::Local, |location| location.seen_from(gpu_id))
    }

    pub fn is_plain_vram(&self, address: u64) -> bool {
        let grant = lock(&self.records).grants.pieces(&(address..address.saturating_add(1))).pop();
        grant.and_then(|(_, grant)| grant).is_some_and(|it| it.owner == Owner::Driver && it.location.is_plain_vram())
    }

    /// Never allocates, and waits for nothing that does.
    pub fn has_record_in(&self, span: &Span) -> bool {
        self.recorded.overlaps(span)
    }

    pub fn is_all_the_drivers(&self, span: &Span) -> bool {
        let pieces = lock(&self.records).grants.pieces(span);
        pieces.iter().all(|(_, grant)| grant.is_some_and(|grant| grant.owner == Owner::Driver))
    }

    /// Drops the records of pages that have gone.
    pub fn forget(&self, span: &Span) {
        self.edit(span, |records| records.forget(span));
    }

    /// Returns once no GPU can touch the spans, or with `readable`, write to them.
    pub fn suspend<'a>(&'a self, spans: &'a [Span], readable: bool) -> Suspension<'a> {
        let records = lock(&self.records);
        for span in spans {
            match readable {
                true => self.publish(&records, span, false),
                false => self.maps.iter().for_each(|(_, map)| map.unmap(span.start, span.end - span.start)),
            }
        }
        Suspension { space: self, records, spans }
    }

    fn edit(&self, span: &Span, edit: impl FnOnce(&mut Records)) {
        let mut records = lock(&self.records);
        edit(&mut records);
        self.publish(&records, span, true);
    }

    /// Brings the maps and the watchlist into line with the records.
    fn publish(&self, records: &Records, span: &Span, may_write: bool) {
        let put = |piece: &Span, gpus: u64, writable: bool, borrowed: bool, locate: &dyn Fn(u32) -> Location| {
            let (start, len, writable) = (piece.start, piece.end - piece.start, writable && may_write);
            for (served, map) in &self.maps {
                if served & gpus == 0 {
                    map.unmap(start, len);
                } else {
                    let gpu_id = self.gpu_ids[served.trailing_zeros() as usize];
                    let home = match locate(gpu_id).seen_from(gpu_id) {
                        Home::Host { .. } if self.is_apu => Home::Local,
                        home => home,
                    };
                    // SAFETY: borrowed pages are probed before use. Others were mapped when they were granted, and the
                    // hooks suspend a span before the program unmaps or protects it.
                    unsafe { map.map_from(home, Region { start, len, writable, borrowed }) }
                }
            }
        };
        for (piece, grant) in records.grants.pieces(span) {
            if let Some(grant) = grant {
                self.recorded.set(&piece, true);
                put(&piece, grant.gpus, grant.writable, grant.owner == Owner::ProgramProtected, &|_| grant.location);
                continue;
            }
            for (piece, attributes) in records.attributes.pieces(&piece) {
                let gpus = if self.has_xnack() { u64::MAX } else { attributes.access | attributes.access_in_place };
                let locate =
                    |gpu_id| Location::of_range(&attributes, &self.gpu_ids, self.has_xnack().then_some(gpu_id));
                put(&piece, gpus, attributes.is_writable(), true, &locate);
                self.recorded.set(&piece, attributes != Attributes::default());
            }
        }
    }
}

impl Records {
    fn forget(&mut self, span: &Span) {
        self.grants.update(span, |_| None);
        self.attributes.update(span, |_| Attributes::default());
    }
}

/// When this is dropped, the GPUs get back whatever is still on record.
pub(crate) struct Suspension<'a> {
    space: &'a Space,
    records: MutexGuard<'a, Records>,
    spans: &'a [Span],
}

impl Suspension<'_> {
    /// For a part of the suspended spans whose pages have gone.
    pub fn forget(&mut self, span: &Span) {
        self.records.forget(span);
    }

    /// For a part of the suspended spans whose pages may have lost rights.
    pub fn distrust(&mut self, span: &Span) {
        self.records.grants.update(span, |old| old.map(|grant| Grant { owner: Owner::ProgramProtected, ..grant }));
    }
}

impl Drop for Suspension<'_> {
    fn drop(&mut self) {
        self.spans.iter().for_each(|span| self.space.publish(&self.records, span, true));
    }
}
