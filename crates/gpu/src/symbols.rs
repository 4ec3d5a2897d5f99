//! Finds the names and source lines behind addresses, for reports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use wavetank_exec::AddressMap;
use wavetank_isa::Instruction;
use wavetank_object::{SourceLine, Symbolizer};

use crate::device::Shared;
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

    /// The code object that holds an address, and where it is loaded.
    pub fn at(&self, address: u64, memory: &AddressMap) -> Option<(Symbolizer, u64)> {
        let from_file = self.file_at(address).and_then(|(base, elf)| Some((Symbolizer::from_file(&elf).ok()?, base)));
        from_file.or_else(|| image_at(address, memory))
    }

    fn file_at(&self, address: u64) -> Option<(u64, Arc<[u8]>)> {
        let registered = lock(&self.registered);
        let code = registered.range(..=address).next_back().filter(|(base, code)| address - **base < code.len);
        code.map(|(base, code)| (*base, code.elf.clone())).or_else(|| self.finder.get()?(address))
    }
}

impl Shared {
    pub(crate) fn kernel_name(&self, descriptor: u64) -> Option<String> {
        let (symbols, base) = self.symbols.at(descriptor, &self.memory)?;
        symbols.kernel_of_descriptor(descriptor.wrapping_sub(base)).as_deref().map(printable)
    }

    pub(crate) fn places(&self) -> Places<'_> {
        Places { shared: self, last: None }
    }
}

/// Describes addresses in code. It keeps the last code object, which most likely holds the next address too.
pub(crate) struct Places<'a> {
    shared: &'a Shared,
    last: Option<(Symbolizer, u64)>,
}

impl Places<'_> {
    /// The function that holds an address with the offset into it, and the source line.
    pub fn find(&mut self, pc: u64) -> (Option<(String, u64)>, Option<SourceLine>) {
        let function_in = |(symbols, base): &(Symbolizer, u64)| symbols.function_at(pc.wrapping_sub(*base));
        if self.last.as_ref().and_then(function_in).is_none() {
            self.last = self.shared.symbols.at(pc, &self.shared.memory);
        }
        let line = self.last.as_ref().and_then(|(symbols, base)| symbols.line_at(pc.wrapping_sub(*base)));
        (self.last.as_ref().and_then(function_in), line)
    }

    pub fn text(&self, instruction: &Instruction) -> String {
        instruction.display(self.shared.isa).to_string()
    }

    /// For example `scale.hip:12 (scale+0x6c: global_store_dword v[0:1], v2, off)`.
    pub fn describe(&mut self, pc: u64, instruction: Option<&Instruction>) -> String {
        let (function, line) = self.find(pc);
        let place = function.map_or(format!("{pc:#x}"), |(name, offset)| format!("{}+{offset:#x}", short_name(&name)));
        let text = instruction.map(|instruction| format!(": {}", self.text(instruction))).unwrap_or_default();
        printable(&match line {
            Some(line) => format!("{line} ({place}{text})"),
            None => place + &text,
        })
    }
}

/// Names come from the user's files, and must not steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|character| if character.is_control() { char::REPLACEMENT_CHARACTER } else { character }).collect()
}

/// A demangled name without its parameters.
pub fn short_name(function: &str) -> &str {
    let mut depth = 0;
    let is_opening = |&(_, character): &(usize, char)| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0 && character == '('
    };
    let parameters = function.char_indices().rev().find(is_opening).map_or(function.len(), |(index, _)| index);
    function[..parameters].trim_start_matches("void ")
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
