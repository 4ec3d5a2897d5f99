//! Names and source lines for the addresses in a code object.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{PF_W, STT_FUNC};
use object::read::elf::{ProgramHeader, Sym};

use crate::code_object::kernel_name;
use crate::elf::{Elf, LE, Layout, Symbol};
use crate::error::Result;
use crate::lines::Lines;
use crate::{SourceLine, demangle};

struct Function {
    name: String,
    /// Zero if the assembler was not told.
    size: u64,
}

/// Addresses are relative to the base at which the code object is loaded.
pub struct Symbolizer {
    functions: BTreeMap<u64, Function>,
    descriptors: BTreeMap<u64, String>,
    image_size: u64,
    read_only: Vec<Range<u64>>,
    lines: Option<Lines>,
}

impl Symbolizer {
    /// Reads a whole ELF file. Damaged debugging information costs only the lines.
    pub fn from_file(file: &[u8]) -> Result<Self> {
        let elf = Elf::parse(file, Layout::File)?;
        let mut symbols = elf.static_symbols().unwrap_or_default();
        symbols.extend(elf.dynamic_symbols()?);
        Self::new(&elf, &symbols, Lines::parse(file))
    }

    /// Reads a loaded image, which starts with its ELF header. It has only the exported names, and no lines.
    pub fn from_image(image: &[u8]) -> Result<Self> {
        let elf = Elf::parse(image, Layout::Loaded)?;
        Self::new(&elf, &elf.dynamic_symbols()?, None)
    }

    /// How much memory a loaded image spans, from its first page, or `None` if that starts no code object.
    pub fn image_size(first_page: &[u8]) -> Option<u64> {
        Elf::parse(first_page, Layout::Loaded).ok()?.image_size().ok()
    }

    fn new(elf: &Elf, symbols: &[Symbol], lines: Option<Lines>) -> Result<Self> {
        let (mut functions, mut descriptors) = (BTreeMap::new(), BTreeMap::new());
        for symbol @ Symbol { name, entry } in symbols {
            if let Some(kernel) = kernel_name(symbol) {
                descriptors.insert(entry.st_value(LE), kernel.into());
            } else if entry.st_type() == STT_FUNC && !entry.is_undefined(LE) {
                functions.insert(entry.st_value(LE), Function { name: name.to_string(), size: entry.st_size(LE) });
            }
        }
        let read_only = elf.loadable().filter(|segment| !segment.p_flags(LE).contains(PF_W));
        let read_only = read_only.map(|it| it.p_vaddr(LE)..it.p_vaddr(LE).saturating_add(it.p_memsz(LE))).collect();
        Ok(Self { functions, descriptors, image_size: elf.image_size()?, read_only, lines })
    }

    /// The segments of code and constants.
    pub fn read_only(&self) -> &[Range<u64>] {
        &self.read_only
    }

    /// The demangled name of the function that holds `address`, and the offset into it.
    pub fn function_at(&self, address: u64) -> Option<(String, u64)> {
        let (start, function) = self.functions.range(..=address).next_back()?;
        let offset = address - start;
        let inside = if function.size == 0 { address < self.image_size } else { offset < function.size };
        inside.then(|| (demangle(&function.name), offset))
    }

    /// The addresses of the function that holds `address`, if its symbol has a size.
    pub fn function_extent(&self, address: u64) -> Option<Range<u64>> {
        let (&start, function) = self.functions.range(..=address).next_back()?;
        Some(start..start.checked_add(function.size)?).filter(|extent| extent.contains(&address))
    }

    /// The demangled name of the kernel whose descriptor is at `address`.
    pub fn kernel_of_descriptor(&self, address: u64) -> Option<String> {
        self.descriptors.get(&address).map(|name| demangle(name))
    }

    /// For inlined code, the innermost line that is not in a system or ROCm header.
    pub fn line_at(&self, address: u64) -> Option<SourceLine> {
        self.lines.as_ref()?.at(address)
    }
}
