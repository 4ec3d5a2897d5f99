//! Finds the file behind a piece of GPU code, the way a debugger does.
//!
//! The runtime loads no debug sections, but it keeps a list, in the form of the dynamic linker's `r_debug`, that says
//! where each code object came from. We read it through `/proc/self/mem`, so a list in mid-change cannot crash us.

use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::iter;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wavetank_object::CodeObject;

const OWN_MEMORY: &str = "/proc/self/mem";
const FIRST_ENTRY: u64 = 8;
const ENTRY_LOAD_BASE: u64 = 0;
const ENTRY_URI: u64 = 8;
const ENTRY_NEXT: u64 = 24;

const MOST_ENTRIES: usize = 1 << 20;
/// The longest path with every byte escaped, and room for the rest.
const LONGEST_URI: usize = 16 << 10;
const LARGEST_OBJECT: u64 = 1 << 32;

#[derive(Default)]
pub(crate) struct LoadedCode {
    rendezvous: AtomicU64,
}

impl LoadedCode {
    pub fn set_rendezvous(&self, address: u64) {
        self.rendezvous.store(address, Ordering::Release);
    }

    /// Whether a runtime keeps the list, and so has loaded all the program's code.
    pub fn is_listed(&self) -> bool {
        self.rendezvous.load(Ordering::Acquire) != 0
    }

    /// The load base and the whole file of the code object that holds `pc`.
    pub fn find(&self, pc: u64) -> Option<(u64, Arc<[u8]>)> {
        let memory = File::open(OWN_MEMORY).ok()?;
        let field = |structure: u64, offset: u64| {
            let mut bytes = [0; 8];
            memory.read_exact_at(&mut bytes, structure.checked_add(offset)?).ok()?;
            Some(u64::from_le_bytes(bytes)).filter(|&address| address != 0)
        };
        let first = field(self.rendezvous.load(Ordering::Acquire), FIRST_ENTRY);
        let (base, entry) = iter::successors(first, |&entry| field(entry, ENTRY_NEXT))
            .take(MOST_ENTRIES)
            .filter_map(|entry| Some((field(entry, ENTRY_LOAD_BASE)?, entry)))
            .filter(|&(base, _)| base <= pc)
            .max()?;
        let mut uri = vec![0; LONGEST_URI];
        memory.read_at(&mut uri, field(entry, ENTRY_URI)?).ok()?;
        let bytes = Place::parse(CStr::from_bytes_until_nul(&uri).ok()?.to_str().ok()?)?.read()?;
        // The runtime's own copy kernels are in no code object.
        let holds_pc = pc - base < CodeObject::parse(&bytes[..]).ok()?.image_size().ok()?;
        holds_pc.then(|| (base, bytes.into()))
    }
}

#[derive(Debug, PartialEq)]
struct Place {
    file: PathBuf,
    offset: u64,
    size: u64,
}

impl Place {
    /// `file://PATH` or `memory://PID`, and perhaps `#offset=N&size=N`.
    fn parse(uri: &str) -> Option<Self> {
        let (resource, range) = uri.split_once('#').unwrap_or((uri, ""));
        let file = match resource.split_once("://")? {
            ("file", path) => unescape(path)?,
            ("memory", _) => OWN_MEMORY.into(),
            _ => return None,
        };
        let number = |key: &str| {
            let text = range.split('&').find_map(|pair| pair.strip_prefix(key))?;
            text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
        };
        Some(Self { file, offset: number("offset=").unwrap_or(0), size: number("size=").unwrap_or(LARGEST_OBJECT) })
    }

    fn read(&self) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.file).ok()?, Vec::new());
        file.seek(SeekFrom::Start(self.offset)).ok()?;
        file.take(self.size.min(LARGEST_OBJECT)).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}

fn unescape(path: &str) -> Option<PathBuf> {
    let mut pieces = path.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(OsString::from_vec(bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_uri_is_understood() {
        let place = |file: &str, offset, size| Some(Place { file: file.into(), offset, size });
        assert_eq!(Place::parse("file:///a%20b/%C3%A9#offset=8192&size=77"), place("/a b/é", 8192, 77));
        assert_eq!(Place::parse("file:///k.hsaco"), place("/k.hsaco", 0, LARGEST_OBJECT));
        assert_eq!(Place::parse("memory://12#offset=0x7f00&size=9"), place(OWN_MEMORY, 0x7f00, 9));
        assert_eq!(Place::parse("file:///cut%2"), None);
    }
}
