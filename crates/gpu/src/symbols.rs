//! Finds the names and source lines behind addresses, for reports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use wavetank_exec::AddressMap;
use wavetank_object::Symbolizer;

use crate::threads::lock;

const PAGE: u64 = 4096;
/// How far below an address we look for the ELF header of its loaded image.
const MAX_IMAGE: u64 = 256 << 20;

/// From an address in a loaded code object, finds where that is loaded and its whole ELF file.
pub type CodeFinder = Box<dyn Fn(u64) -> Option<(u64, Arc<[u8]>)> + Send + Sync>;

struct Registered {
    len: u64,
    elf: Arc<[u8]>,
}

#[derive(Default)]
pub(crate) struct Symbols {
    registered: Mutex<BTreeMap<u64, Registered>>,
    finder: OnceLock<CodeFinder>,
}

impl Symbols {
    pub fn register(&self, base: u64, len: u64, elf: Arc<[u8]>) {
        lock(&self.registered).insert(base, Registered { len, elf });
    }

    pub fn forget(&self, base: u64) {
        lock(&self.registered).remove(&base);
    }

    pub fn set_finder(&self, finder: CodeFinder) {
        self.finder.get_or_init(|| finder);
    }

    /// The code object that holds an address, and the address within it.
    pub fn at(&self, address: u64, memory: &AddressMap) -> Option<(Symbolizer, u64)> {
        let from_file = self.file_at(address).and_then(|(base, elf)| Some((Symbolizer::from_file(&elf).ok()?, base)));
        let (symbolizer, base) = from_file.or_else(|| image_at(address, memory))?;
        Some((symbolizer, address.wrapping_sub(base)))
    }

    fn file_at(&self, address: u64) -> Option<(u64, Arc<[u8]>)> {
        let registered = lock(&self.registered);
        let code = registered.range(..=address).next_back().filter(|(base, code)| address - **base < code.len);
        code.map(|(base, code)| (*base, code.elf.clone())).or_else(|| self.finder.get()?(address))
    }
}

/// A loaded image starts on a page, with its ELF header, and still has its dynamic symbols.
fn image_at(address: u64, memory: &AddressMap) -> Option<(Symbolizer, u64)> {
    let mut page = [0; PAGE as usize];
    for base in (address.saturating_sub(MAX_IMAGE) / PAGE..=address / PAGE).rev().map(|page| page * PAGE) {
        memory.read(base, &mut page).ok()?;
        if let Some(size) = Symbolizer::image_size(&page) {
            let mut image = vec![0; (address - base < size).then_some(size.min(MAX_IMAGE))? as usize];
            memory.read(base, &mut image).ok()?;
            return Some((Symbolizer::from_image(&image).ok()?, base));
        }
    }
    None
}
