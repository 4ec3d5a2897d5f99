//! The parts of an AMDGPU ELF file, read the way a loader does: through its program headers.

use std::borrow::Cow;

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Rela64, Sym64};
use object::read::elf::{CompressionHeader, Dyn, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::read::elf::{GnuHashTable, HashTable};
use object::{LittleEndian, Pod, ReadRef, StringTable};

use crate::compression::{Budget, Method};
use crate::error::{Error, Result};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";
pub(crate) const LE: LittleEndian = LittleEndian;
pub(crate) type Header = FileHeader64<LittleEndian>;

/// Linkers write about ten.
const MAX_PROGRAM_HEADERS: usize = 64;
/// More than any GPU's memory.
const MAX_IMAGE_SIZE: u64 = 1 << 40;
const NT_AMDGPU_METADATA: u32 = 32;

/// Where a segment's bytes are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// At its file offset.
    File,
    /// At its virtual address. There are no sections.
    Loaded,
}

pub(crate) struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub entry: &'a Sym64<LittleEndian>,
}

pub(crate) struct Elf<'a> {
    bytes: &'a [u8],
    layout: Layout,
    program_headers: &'a [ProgramHeader64<LittleEndian>],
}

/// The header of a 64-bit little-endian ELF file for any machine.
pub(crate) fn header(bytes: &[u8]) -> Result<&Header> {
    if !bytes.starts_with(MAGIC) {
        return Err(Error::Foreign("not an ELF file".into()));
    }
    if bytes.len() < size_of::<Header>() {
        return Err(Error::Truncated("the ELF header"));
    }
    let header = Header::parse(bytes).ok().filter(|header| header.is_little_endian());
    header.ok_or_else(|| Error::Foreign("not a 64-bit little-endian ELF file, so it holds no AMDHSA code".into()))
}

/// Section headers come last, so this notices a file that was cut short anywhere.
pub(crate) fn check_whole(header: &Header, bytes: &[u8]) -> Result<()> {
    let size = u64::from(header.e_shnum(LE)) * u64::from(header.e_shentsize(LE));
    let whole = header.e_shoff(LE).saturating_add(size) <= bytes.len() as u64;
    whole.then_some(()).ok_or(Error::Truncated("its ELF section headers"))
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8], layout: Layout) -> Result<Self> {
        let header = header(bytes)?;
        if header.e_machine(LE) != elf::EM_AMDGPU {
            return Err(Error::Foreign("an ELF file that is not for an AMD GPU".into()));
        }
        let program_headers =
            header.program_headers(LE, bytes).map_err(|_| Error::Truncated("its ELF program headers"))?;
        if program_headers.len() > MAX_PROGRAM_HEADERS {
            return Err(Error::Unsupported(format!("it has more than {MAX_PROGRAM_HEADERS} ELF program headers")));
        }
        Ok(Self { bytes, layout, program_headers })
    }

    fn segments(&self, kind: elf::ProgramType) -> impl Iterator<Item = &'a ProgramHeader64<LittleEndian>> + use<'a> {
        self.program_headers.iter().filter(move |segment| segment.p_type(LE) == kind)
    }

    pub fn loadable(&self) -> impl Iterator<Item = &'a ProgramHeader64<LittleEndian>> + use<'a> {
        self.segments(elf::PT_LOAD)
    }

    pub fn segment_bytes(&self, segment: &ProgramHeader64<LittleEndian>) -> Result<&'a [u8]> {
        let start = match self.layout {
            Layout::File => segment.p_offset(LE),
            Layout::Loaded => segment.p_vaddr(LE),
        };
        self.bytes.read_bytes_at(start, segment.p_filesz(LE)).map_err(|_| Error::Truncated("an ELF segment"))
    }

    /// The bytes from address 0 to the end of the last segment.
    pub fn image_size(&self) -> Result<u64> {
        let end = |segment: &ProgramHeader64<_>| {
            segment.p_vaddr(LE).saturating_add(segment.p_memsz(LE).max(segment.p_filesz(LE)))
        };
        match self.loadable().map(end).max() {
            None => Err(Error::Damaged("it has no segment to load".into())),
            Some(size) if size > MAX_IMAGE_SIZE => Err(Error::Unsupported("it would load as more than 1 TiB".into())),
            Some(size) => Ok(size),
        }
    }

    /// The stored bytes from `address` to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<&'a [u8]> {
        self.loadable().find_map(|segment| {
            let offset = usize::try_from(address.checked_sub(segment.p_vaddr(LE))?).ok()?;
            self.segment_bytes(segment).ok()?.get(offset..).filter(|rest| !rest.is_empty())
        })
    }

    fn dynamic_value(&self, tag: elf::DynamicTag) -> Option<u64> {
        let bytes = self.segment_bytes(self.segments(elf::PT_DYNAMIC).next()?).ok()?;
        let entries: &[Dyn64<LittleEndian>] =
            bytes.read_slice_at(0, bytes.len() / size_of::<Dyn64<LittleEndian>>()).ok()?;
        let mut entries = entries.iter().take_while(|entry| entry.d_tag(LE) != elf::DT_NULL);
        entries.find(|entry| entry.d_tag(LE) == tag).map(|entry| entry.d_val(LE))
    }

    fn dynamic_bytes(&self, tag: elf::DynamicTag) -> Option<&'a [u8]> {
        self.bytes_from(self.dynamic_value(tag)?)
    }

    fn dynamic_table<T: Pod>(&self, tag: elf::DynamicTag, count: u64, name: &str) -> Result<&'a [T]> {
        let table = || self.dynamic_bytes(tag)?.read_slice_at(0, count.try_into().ok()?).ok();
        table().ok_or_else(|| Error::Damaged(format!("its {name} lie outside its segments")))
    }

    pub fn dynamic_symbols(&self) -> Result<Vec<Symbol<'a>>> {
        // Only the hash tables record how many symbols there are.
        let classic =
            || Some(HashTable::<Header>::parse(LE, self.dynamic_bytes(elf::DT_HASH)?).ok()?.symbol_table_length());
        let gnu = || {
            let table = GnuHashTable::<Header>::parse(LE, self.dynamic_bytes(elf::DT_GNU_HASH)?).ok()?;
            table.symbol_table_length(LE).or(Some(table.symbol_base()))
        };
        let count =
            classic().or_else(gnu).ok_or_else(|| Error::Damaged("it has no table of dynamic symbols".into()))?;
        let entries = self.dynamic_table(elf::DT_SYMTAB, count.into(), "dynamic symbols")?;
        let names = self.dynamic_bytes(elf::DT_STRTAB).unwrap_or_default();
        self.name_symbols(entries, StringTable::new(names))
    }

    /// The full symbol table, which also has the functions that are not exported. Empty if it was stripped.
    pub fn static_symbols(&self) -> Result<Vec<Symbol<'a>>> {
        let table = header(self.bytes)?.sections(LE, self.bytes)?.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        self.name_symbols(table.symbols(), table.strings())
    }

    fn name_symbols(&self, entries: &'a [Sym64<LittleEndian>], names: StringTable<'a>) -> Result<Vec<Symbol<'a>>> {
        // Symbols may share a name's bytes, so a small file could otherwise describe a huge amount of text.
        let mut allowed = self.bytes.len().saturating_mul(4);
        let named = entries.iter().map(|entry| {
            let name = entry.name(LE, names)?;
            allowed =
                allowed.checked_sub(name.len()).ok_or_else(|| Error::Damaged("its symbols' names overlap".into()))?;
            Ok(Symbol { name: String::from_utf8_lossy(name), entry })
        });
        named.collect()
    }

    pub fn relocations(&self) -> Result<&'a [Rela64<LittleEndian>]> {
        if self.dynamic_value(elf::DT_RELR).or(self.dynamic_value(elf::DT_REL)).is_some() {
            return Err(Error::Unsupported("its dynamic relocations are not in the RELA form that AMDHSA uses".into()));
        }
        match self.dynamic_value(elf::DT_RELASZ).unwrap_or(0) / size_of::<Rela64<LittleEndian>>() as u64 {
            0 => Ok(&[]),
            count => self.dynamic_table(elf::DT_RELA, count, "relocations"),
        }
    }

    /// The MessagePack documents: one for each object file that was linked in.
    pub fn metadata_notes(&self) -> Result<Vec<&'a [u8]>> {
        let mut documents = Vec::new();
        for segment in self.segments(elf::PT_NOTE) {
            let Some(mut notes) = segment.notes(LE, self.bytes)? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == b"AMDGPU" && note.n_type(LE).0 == NT_AMDGPU_METADATA {
                    documents.push(note.desc());
                }
            }
        }
        Ok(documents)
    }
}

/// A section's contents, decompressed if need be, from an ELF file for any machine.
pub(crate) fn section<'a>(bytes: &'a [u8], name: &str, budget: &mut Budget) -> Result<Option<Cow<'a, [u8]>>> {
    let header = header(bytes)?;
    let sections = header.section_headers(LE, bytes)?;
    if sections.is_empty() {
        return Ok(None);
    }
    let names = sections.get(header.section_strings_index(LE, bytes)?.0).map(|names| names.data(LE, bytes));
    let names = names.transpose()?.unwrap_or_default();
    // Comparing in place takes a bounded time for each section, even if the names have no terminators.
    let wanted = format!("{name}\0");
    let is_wanted = |offset: u32| names.get(offset as usize..).is_some_and(|name| name.starts_with(wanted.as_bytes()));
    let Some(section) = sections.iter().find(|section| is_wanted(section.sh_name(LE))) else { return Ok(None) };
    let Some((compression, offset, size)) = section.compression(LE, bytes)? else {
        return Ok(Some(section.data(LE, bytes)?.into()));
    };
    let method = if compression.ch_type(LE) == elf::ELFCOMPRESS_ZSTD { Method::Zstd } else { Method::Zlib };
    let stream = bytes.read_bytes_at(offset, size).map_err(|_| Error::Truncated("a compressed section"))?;
    Ok(Some(budget.decompress(method, stream, compression.ch_size(LE))?.0.into()))
}
