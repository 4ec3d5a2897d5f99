//! Names and source lines for the addresses in a code object.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::STT_FUNC;
use object::read::elf::Sym;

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
    lines: Option<Lines>,
}

impl Symbolizer {
    /// Reads a whole ELF file. Damaged debugging information costs only the lines.
    pub fn from_file(file: &[u8]) -> Result<Self> {
        let elf = Elf::parse(file, Layout::File)?;
        let mut symbols = elf.static_symbols().unwrap_or_default();
        symbols.extend(elf.dynamic_symbols()?);
        Ok(Self::new(&symbols, elf.image_size()?, Lines::parse(file)))
    }

    /// Reads a loaded image, which starts with its ELF header. It has only the exported names, and no lines.
    pub fn from_image(image: &[u8]) -> Result<Self> {
        let elf = Elf::parse(image, Layout::Loaded)?;
        Ok(Self::new(&elf.dynamic_symbols()?, elf.image_size()?, None))
    }

    /// How much memory a loaded image spans, from its first page, or `None` if that starts no code object.
    pub fn image_size(first_page: &[u8]) -> Option<u64> {
        Elf::parse(first_page, Layout::Loaded).ok()?.image_size().ok()
    }

    fn new(symbols: &[Symbol], image_size: u64, lines: Option<Lines>) -> Self {
        let (mut functions, mut descriptors) = (BTreeMap::new(), BTreeMap::new());
        for symbol @ Symbol { name, entry } in symbols {
            if let Some(kernel) = kernel_name(symbol) {
                descriptors.insert(entry.st_value(LE), kernel.into());
            } else if entry.st_type() == STT_FUNC && !entry.is_undefined(LE) {
                functions.insert(entry.st_value(LE), Function { name: name.to_string(), size: entry.st_size(LE) });
            }
        }
        Self { functions, descriptors, image_size, lines }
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
