//! The program's allocations, to the byte, and which of their bytes have been written.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use wavetank_exec::{BadAccess, Reason, Region};

use crate::findings::Details;
use crate::pages::{PAGE, was_touched};

pub(crate) const WORDS_IN_PAGE: u64 = PAGE / 4;

/// Who is expected to write an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writers {
    /// Kernels and copies, which we see.
    Device,
    /// The host too, unseen. So all of it counts as written.
    Anyone,
}

/// A bit for each byte that has been written. `None` if the host may have written any.
#[derive(Clone)]
pub(crate) struct Page(Option<Box<[u8; PAGE as usize / 8]>>);

impl Page {
    #[inline]
    pub fn written(&self, word: u64) -> u8 {
        self.0.as_ref().map_or(0xf, |bits| bits[(word % WORDS_IN_PAGE / 2) as usize] >> (word % 2 * 4) & 0xf)
    }

    /// Of `bytes`, those in `written` have a value now, and the rest have none.
    #[inline]
    pub fn write(&mut self, word: u64, bytes: u8, written: u8) {
        if let Some(bits) = &mut self.0 {
            let (pair, shift) = (&mut bits[(word % WORDS_IN_PAGE / 2) as usize], word % 2 * 4);
            *pair = *pair & !(bytes << shift) | (bytes & written) << shift;
        }
    }

    pub fn is_trusted(&self) -> bool {
        self.0.is_none()
    }

    pub fn trust(&mut self) {
        self.0 = None;
    }
}

pub(crate) struct Allocation {
    /// What the program asked for.
    pub region: Region,
    /// The runtime rounds it up to here.
    reserved_end: u64,
    pub is_freed: bool,
    pub writers: Writers,
    pages: HashMap<u64, Page>,
}

impl Allocation {
    /// This must be asked before the GPU first touches the page. If it was touched earlier, that was the host's doing.
    pub fn page(&mut self, number: u64) -> &mut Page {
        self.pages.entry(number).or_insert_with(|| Page((!was_touched(number)).then(|| Box::new([0; _]))))
    }
}

#[derive(Default)]
pub(crate) struct Ledger(BTreeMap<u64, Allocation>);

impl Ledger {
    /// A runtime that carves one page into several allocations has not started them on pages. They get no rounding,
    /// and their neighbours lose theirs.
    pub fn add(&mut self, start: u64, len: u64, writers: Writers) {
        let end = start.saturating_add(len);
        self.0.extract_if(start..end, |_, _| true).for_each(drop);
        if let Some((_, before)) = self.0.range_mut(..start).next_back() {
            before.reserved_end = before.reserved_end.min(start);
        }
        let next = self.0.range(start..).next().map_or(u64::MAX, |(next, _)| *next);
        let region = Region { start, len, writable: true, borrowed: false };
        let reserved_end = end.checked_next_multiple_of(PAGE).unwrap_or(end).min(next);
        self.0.insert(start, Allocation { region, reserved_end, is_freed: false, writers, pages: HashMap::default() });
    }

    /// Gives its size, if it is a live allocation.
    pub fn free(&mut self, start: u64) -> Option<u64> {
        let allocation = self.0.get_mut(&start).filter(|allocation| !allocation.is_freed)?;
        (allocation.is_freed, allocation.pages) = (true, HashMap::default());
        Some(allocation.region.len)
    }

    /// A pool hands an allocation out again, perhaps for fewer bytes. Gives all that was reserved for it.
    pub fn renew(&mut self, start: u64, len: u64) -> Option<Range<u64>> {
        let allocation = self.0.get_mut(&start).filter(|it| len <= it.reserved_end - start)?;
        (allocation.region.len, allocation.is_freed, allocation.pages) = (len, false, HashMap::default());
        Some(start..allocation.reserved_end)
    }

    pub fn forget(&mut self, span: Range<u64>) {
        self.0.extract_if(span, |_, _| true).for_each(drop);
    }

    /// Something has run that we did not watch. What it touched will count as the host's work.
    pub fn lose_track(&mut self) {
        self.0.values_mut().filter(|it| !it.pages.is_empty()).for_each(|it| it.pages = HashMap::default());
    }

    /// A copy engine is about to write this.
    pub fn will_write(&mut self, span: Range<u64>) {
        let (_, Some(allocation @ Allocation { writers: Writers::Device, .. })) = self.around(span.start) else {
            return;
        };
        let end = span.end.min(allocation.reserved_end);
        for page in span.start / PAGE..end.div_ceil(PAGE) {
            let part = span.start.max(page * PAGE)..end.min((page + 1) * PAGE);
            if part.end - part.start == PAGE {
                allocation.pages.remove(&page);
                continue;
            }
            let page = allocation.page(page);
            part.for_each(|byte| page.write(byte / 4, 1 << (byte % 4), 0xf));
        }
    }

    /// The allocation at an address, if any, and the addresses for which the answer is the same.
    pub fn around(&mut self, address: u64) -> (Range<u64>, Option<&mut Allocation>) {
        let before = self.0.range(..=address).next_back().map(|(start, it)| *start..it.reserved_end);
        match before {
            Some(reserved) if reserved.contains(&address) => (reserved.clone(), self.0.get_mut(&reserved.start)),
            before => {
                let next = self.0.range(address..).next().map_or(u64::MAX, |(next, _)| *next);
                (before.map_or(0, |reserved| reserved.end)..next, None)
            }
        }
    }

    /// With the size that the program asked for.
    pub fn region_at(&self, address: u64) -> Option<Region> {
        let (_, allocation) = self.0.range(..=address).next_back()?;
        (address < allocation.reserved_end).then_some(allocation.region)
    }

    /// The address map knows only the pages around an allocation.
    pub fn explain(&self, mut access: BadAccess) -> Details {
        let mut allocation = None;
        if let Reason::Before(region) | Reason::After(region) | Reason::Freed(region) | Reason::ReadOnly(region) =
            &mut access.reason
        {
            *region = self.0.get(&region.start).map_or(*region, |exact| exact.region);
            allocation = Some(*region);
        }
        Details { message: access.to_string(), address: Some(access.address), allocation }
    }
}
