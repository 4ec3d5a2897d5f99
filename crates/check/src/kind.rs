//! The kinds of finding, and their names.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wavetank_isa::suggestion;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    LdsOutOfBounds,
    ScratchOutOfBounds,
    ReadOnly,
    Uninitialized,
    LdsRace,
    GlobalRace,
    Waitcnt,
    Hazard,
    Barrier,
    Deadlock,
    Nan,
}

const KINDS: [(Kind, &str, &str); 13] = [
    (Kind::OutOfBounds, "out-of-bounds", "An access outside every allocation"),
    (Kind::UseAfterFree, "use-after-free", "An access to an allocation that was freed"),
    (Kind::LdsOutOfBounds, "lds-out-of-bounds", "An access beyond the workgroup's LDS"),
    (Kind::ScratchOutOfBounds, "scratch-out-of-bounds", "An access beyond a work-item's private memory"),
    (Kind::ReadOnly, "read-only", "A write to memory that may only be read"),
    (Kind::Uninitialized, "uninitialized", "A use of LDS or device memory that nothing wrote"),
    (Kind::LdsRace, "lds-race", "A data race between waves in the LDS"),
    (Kind::GlobalRace, "global-race", "A data race between waves in global memory"),
    (Kind::Waitcnt, "waitcnt", "A use of a load's destination before the s_waitcnt that covers it"),
    (Kind::Hazard, "hazard", "Too few wait states between two instructions"),
    (Kind::Barrier, "barrier", "A barrier that only some waves reach"),
    (Kind::Deadlock, "deadlock", "Waves that wait for something that never comes"),
    (Kind::Nan, "nan", "A NaN or an infinity that is made from finite inputs"),
];

const GROUPS: [(&str, &[Kind]); 4] = [
    ("bounds", &[Kind::OutOfBounds, Kind::LdsOutOfBounds, Kind::ScratchOutOfBounds]),
    ("race", &[Kind::LdsRace, Kind::GlobalRace]),
    ("uninitialised", &[Kind::Uninitialized]),
    ("uninit", &[Kind::Uninitialized]),
];

impl Kind {
    pub fn all() -> impl Iterator<Item = Kind> {
        KINDS.iter().map(|(kind, ..)| *kind)
    }

    pub fn is_race(self) -> bool {
        matches!(self, Kind::LdsRace | Kind::GlobalRace)
    }

    pub fn name(self) -> &'static str {
        KINDS[self as usize].1
    }

    pub fn summary(self) -> &'static str {
        KINDS[self as usize].2
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kinds(u16);

impl Kinds {
    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u16 & 1 != 0
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        Kinds(kinds.into_iter().fold(0, |set, kind| set | 1 << kind as u16))
    }
}

/// The name of a kind or of a group of them, or `*`.
impl FromStr for Kinds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        let group = GROUPS.iter().find(|(group, _)| *group == name).map_or(&[][..], |(_, kinds)| kinds);
        let kinds = Kinds::from_iter(Kind::all().filter(|it| name == "*" || it.name() == name || group.contains(it)));
        if kinds != Kinds::default() {
            return Ok(kinds);
        }
        let names = Vec::from_iter(Kind::all().map(Kind::name).chain(["bounds", "race"]));
        let nearest = suggestion(&name, names.iter().copied());
        let hint = if nearest.is_empty() { format!("; the kinds are {}", names.join(", ")) } else { nearest };
        Err(format!("there is no kind `{:.40}`{hint}", name.escape_debug().to_string()))
    }
}
