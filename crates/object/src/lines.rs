//! Source lines, from DWARF.

use std::fmt;
use std::sync::{Arc, Mutex};

use gimli::{Dwarf, EndianArcSlice, LittleEndian, SectionId};

use crate::compression::Budget;
use crate::elf;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The path at compile time.
    pub file: String,
    pub line: u32,
}

impl SourceLine {
    pub fn is_in_toolchain(&self) -> bool {
        is_toolchain_header(&self.file)
    }
}

/// Prints the file's name without its folder, as in `scale.hip:12`.
impl fmt::Display for SourceLine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        write!(formatter, "{}:{}", name.replace(char::is_control, "\u{fffd}"), self.line)
    }
}

/// The context parses lazily, and so needs a lock to be shared.
pub(crate) struct Lines(Mutex<addr2line::Context<EndianArcSlice<LittleEndian>>>);

impl Lines {
    /// `None` if the debugging information is unreadable.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let mut budget = Budget::for_file(file);
        let dwarf = Dwarf::load(|id: SectionId| {
            let bytes = elf::section(file, id.name(), &mut budget)?.unwrap_or_default();
            Ok::<_, crate::Error>(EndianArcSlice::new(Arc::from(bytes), LittleEndian))
        });
        addr2line::Context::from_dwarf(dwarf.ok()?).ok().map(|context| Self(Mutex::new(context)))
    }

    pub fn at(&self, address: u64) -> Option<SourceLine> {
        let context = self.0.lock().ok()?;
        let mut frames = context.find_frames(address).skip_all_loads().ok()?;
        let mut innermost = None;
        while let Ok(Some(frame)) = frames.next() {
            let Some(addr2line::Location { file: Some(file), line: Some(line @ 1..), .. }) = frame.location else {
                continue;
            };
            let found = SourceLine { file: file.into(), line };
            if !is_toolchain_header(file) {
                return Some(found);
            }
            innermost.get_or_insert(found);
        }
        innermost
    }
}

/// An inlined `atomicAdd` is best reported where the user called it.
fn is_toolchain_header(path: &str) -> bool {
    const FOLDERS: [&str; 7] =
        ["/usr/include/", "/usr/lib/", "/opt/rocm", "/include/hip/", "/include/c++/", "/lib/clang/", "/device-libs/"];
    FOLDERS.iter().any(|folder| path.contains(folder))
}
