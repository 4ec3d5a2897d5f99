//! What a dispatch has been found to do, with repeats folded.

use foldhash::HashMap;
use wavetank_exec::Region;
use wavetank_isa::{Instruction, Isa};

use crate::code::{Code, Site, SiteId};
use crate::{Kind, Kinds};

/// So many of the calls that led to a finding are kept.
const MAX_CALLS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub(crate) site: SiteId,
    pub pc: u64,
    /// The addresses of the calls that led here, the latest first.
    pub calls: [Option<u64>; MAX_CALLS],
    pub instruction: Instruction,
    pub workgroup: [u32; 3],
    pub wave: u32,
    pub lane: Option<u32>,
}

/// The first of the findings of one kind at one place.
#[derive(Clone, Debug)]
pub struct Found {
    pub kind: Kind,
    /// Continues a sentence whose subject is the kernel.
    pub message: String,
    pub place: Place,
    /// Another instruction that has a part in it, and a name for that part.
    pub other: Option<(&'static str, Place)>,
    /// In global memory.
    pub address: Option<u64>,
    pub allocation: Option<Region>,
}

/// What takes work to say, and so is said only the first time.
#[derive(Default)]
pub(crate) struct Details {
    pub message: String,
    pub address: Option<u64>,
    pub allocation: Option<Region>,
}

impl From<String> for Details {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

struct Entry {
    found: Found,
    unreported: u64,
    /// An instruction counts once, however many of its lanes are at fault.
    last_step: u64,
}

pub(crate) struct Findings {
    pub kinds: Kinds,
    /// Counts the instructions that have run.
    pub step: u64,
    entries: Vec<Entry>,
    numbers: HashMap<(Kind, SiteId, Option<SiteId>), usize>,
}

impl Findings {
    pub fn new(kinds: Kinds) -> Self {
        Self { kinds, step: 0, entries: Vec::new(), numbers: HashMap::default() }
    }

    #[cold]
    pub fn add<D: Into<Details>>(
        &mut self,
        kind: Kind,
        place: Place,
        other: Option<(&'static str, Place)>,
        describe: impl FnOnce() -> D,
    ) {
        if !self.kinds.has(kind) {
            return;
        }
        let number = *self.numbers.entry((kind, place.site, other.map(|(_, other)| other.site))).or_insert_with(|| {
            let Details { message, address, allocation } = describe().into();
            let found = Found { kind, message, place, other, address, allocation };
            self.entries.push(Entry { found, unreported: 0, last_step: u64::MAX });
            self.entries.len() - 1
        });
        let entry = &mut self.entries[number];
        entry.unreported += u64::from(std::mem::replace(&mut entry.last_step, self.step) != self.step);
    }

    /// Each finding that has come up since the last call: its number, its first case, and how often.
    pub fn take_news(&mut self) -> impl Iterator<Item = (usize, &Found, u64)> {
        let news = self.entries.iter_mut().enumerate().filter(|(_, entry)| entry.unreported > 0);
        news.map(|(number, Entry { found, unreported, .. })| (number, &*found, std::mem::take(unreported)))
    }
}

/// The instruction that a wave is about to run, and the means to report on it.
pub(crate) struct Step<'a> {
    pub isa: Isa,
    pub code: &'a Code,
    pub id: SiteId,
    pub site: &'a Site,
    pub workgroup: [u32; 3],
    pub wave: u8,
    pub exec: u64,
    pub findings: &'a mut Findings,
}

impl Step<'_> {
    pub fn here(&self, lane: Option<u8>) -> Place {
        self.at(self.id, self.wave, lane)
    }

    /// In this workgroup.
    pub fn at(&self, site: SiteId, wave: u8, lane: Option<u8>) -> Place {
        let &Site { pc, instruction, .. } = self.code.site(site);
        let lane = lane.filter(|_| instruction.obeys_exec()).map(u32::from);
        let mut callers = self.code.callers(site).map(|call| self.code.site(call).pc);
        let calls = std::array::from_fn(|_| callers.next());
        Place { site, pc, calls, instruction, workgroup: self.workgroup, wave: wave.into(), lane }
    }

    pub fn first_lane(&self) -> Option<u8> {
        (self.exec != 0).then(|| self.exec.trailing_zeros() as u8)
    }
}

pub(crate) fn bytes(count: impl Into<u64>) -> String {
    match count.into() {
        1 => "1 byte".into(),
        count => format!("{count} bytes"),
    }
}
